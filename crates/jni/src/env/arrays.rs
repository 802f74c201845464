//! Arrays and direct buffers.

use std::ffi::c_void;

use jvm_runtime::throw::{ARRAY_INDEX_OUT_OF_BOUNDS, ARRAY_STORE, ILLEGAL_ARGUMENT};
use jvm_runtime::{ClassRef, KnownClass, KnownField, KnownMethod, Local, Primitive, Result, Thread, memory, throw};

use super::{copy_raw_for_c, report_copy};
use crate::entry::{Env, JObject, entry, running_leaf};
use crate::environment::Environment;

pub(super) const COMMIT_AND_FREE: i32 = 0;
pub(super) const COMMIT: i32 = 1;
pub(super) const ABORT: i32 = 2;

static BUFFER: KnownClass = KnownClass::new("java/nio/Buffer");
static ADDRESS: KnownField<i64> = KnownField::new(&BUFFER, "address");
static CAPACITY: KnownField<i32> = KnownField::new(&BUFFER, "capacity");
static DIRECT_BUFFER: KnownClass = KnownClass::new("sun/nio/ch/DirectBuffer");
static DIRECT_BYTE_BUFFER: KnownClass = KnownClass::new("java/nio/DirectByteBuffer");
static WRAP_MEMORY: KnownMethod = KnownMethod::new(&DIRECT_BYTE_BUFFER, "<init>", "(JI)V");

entry! {
    pub(super) fn length(thread, array: Local) -> i32 {
        require(thread, array, |class| class.is_array()).map(|length| length as i32)
    }

    pub(super) fn new_object_array(thread, length: i32, component: ClassRef, initial: Option<Local>) -> Local {
        let array = memory::new_array_of(thread, component, length)?;
        if initial.is_some() {
            (0..length).try_for_each(|index| store(thread, array, index, initial))?;
        }
        Ok(array)
    }

    pub(super) fn get_element(thread, array: Local, index: i32) -> Option<Local> {
        checked_index(thread, array, index).map(|index| thread.element(array, index))
    }

    pub(super) fn set_element(thread, array: Local, index: i32, value: Option<Local>) {
        store(thread, array, index, value)
    }

    pub(super) fn new_array<T: Primitive>(thread, length: i32) -> Local {
        memory::new_primitive_array(thread, T::TYPE, length)
    }

    pub(super) fn get_elements<T: Primitive>(thread, array: Local, is_copy: *mut u8) -> *mut T {
        let length = primitive_length::<T>(thread, array)?;
        // SAFETY: C passes null or a flag.
        unsafe { report_copy(is_copy, length != 0) };
        if length == 0 {
            return Ok(std::ptr::dangling_mut());
        }
        let values = thread.obj(array).raw_elements::<T>();
        // SAFETY: the thread is running, so the array stays put.
        unsafe { copy_raw_for_c(values) }.ok_or_else(|| throw::out_of_memory(thread, "C heap space"))
    }

    pub(super) fn release_elements<T: Primitive>(thread, array: Local, elements: *mut T, mode: i32) {
        let length = primitive_length::<T>(thread, array)?;
        if length == 0 {
            return Ok(());
        }
        if matches!(mode, COMMIT_AND_FREE | COMMIT) {
            // SAFETY: `get_elements` made the copy, of this array.
            thread.obj(array).write_slice(0, unsafe { std::slice::from_raw_parts(elements, length) });
        }
        if matches!(mode, COMMIT_AND_FREE | ABORT) {
            // SAFETY: it came from `malloc`.
            unsafe { jvm_sys::allocator::free(elements.cast()) };
        }
        Ok(())
    }

    pub(super) fn get_region<T: Primitive>(thread, array: Local, start: i32, count: i32, buffer: *mut T) {
        let (region, bytes) = region::<T>(thread, array, start, count)?;
        // SAFETY: the range was checked, and C supplies a buffer of that size.
        unsafe { std::ptr::copy(region, buffer.cast(), bytes) };
        Ok(())
    }

    pub(super) fn set_region<T: Primitive>(thread, array: Local, start: i32, count: i32, buffer: *const T) {
        let (region, bytes) = region::<T>(thread, array, start, count)?;
        // SAFETY: as in `get_region`.
        unsafe { std::ptr::copy(buffer.cast(), region, bytes) };
        Ok(())
    }

    /// The thread stays running until the release, which holds off collections.
    pub(super) fn get_critical(thread, array: Local, is_copy: *mut u8) -> *mut u8 {
        require(thread, array, |class| class.is_array() && !class.is_reference_array())?;
        // SAFETY: C passes null or a flag.
        unsafe { report_copy(is_copy, false) };
        Environment::of(thread).critical_depth.update(|depth| depth + 1);
        Ok(thread.obj(array).elements())
    }

    pub(super) fn new_direct_buffer(thread, address: *mut c_void, capacity: i64) -> Local {
        new_direct_byte_buffer(thread, address, capacity)
    }

    pub(super) fn direct_buffer_address(thread, buffer: Option<Local>) -> usize {
        let buffer = buffer.map(|buffer| thread.obj(buffer)).filter(|&buffer| buffer.is_a(&DIRECT_BUFFER));
        Ok(buffer.map_or(0, |buffer| buffer.get(&ADDRESS) as usize))
    }

    pub(super) fn direct_buffer_capacity(thread, buffer: Option<Local>) -> i64 {
        let buffer = buffer.map(|buffer| thread.obj(buffer)).filter(|&buffer| buffer.is_a(&DIRECT_BUFFER));
        Ok(buffer.map_or(-1, |buffer| buffer.get(&CAPACITY).into()))
    }
}

pub(super) unsafe extern "C" fn release_critical(env: Env, _array: JObject, _elements: *mut u8, _mode: i32) {
    // SAFETY: C passes the calling thread's environment.
    unsafe {
        running_leaf(env, |thread| Environment::of(thread).critical_depth.update(|depth| depth.saturating_sub(1)))
    }
}

pub fn new_direct_byte_buffer(thread: &mut Thread, address: *mut c_void, capacity: i64) -> Result<Local> {
    let Ok(capacity) = i32::try_from(capacity) else {
        return Err(throw::new(thread, &ILLEGAL_ARGUMENT, &format!("capacity {capacity} is out of range")));
    };
    WRAP_MEMORY.construct(thread, &[(address as i64).into(), capacity.into()])
}

/// The length of an array whose class passes `test`.
#[inline]
fn require(thread: &mut Thread, array: Local, test: fn(ClassRef) -> bool) -> Result<usize> {
    let class = thread.class_of(array);
    if test(class) { Ok(thread.obj(array).length()) } else { Err(throw_wrong_type(thread, class)) }
}

#[cold]
fn throw_wrong_type(thread: &mut Thread, class: ClassRef) -> jvm_runtime::Thrown {
    throw::new(thread, &ILLEGAL_ARGUMENT, &format!("{} is not an array of the expected type", class.source_name()))
}

#[inline]
fn primitive_length<T>(thread: &mut Thread, array: Local) -> Result<usize> {
    require(thread, array, |class| {
        class.is_array() && !class.is_reference_array() && 1 << class.shape().element_shift == size_of::<T>()
    })
}

/// The address and the size in bytes of a range of elements.
fn region<T>(thread: &mut Thread, array: Local, start: i32, count: i32) -> Result<(*mut u8, usize)> {
    let length = primitive_length::<T>(thread, array)?;
    let end = i64::from(start) + i64::from(count);
    if count < 0 {
        return Err(throw::new(thread, &ARRAY_INDEX_OUT_OF_BOUNDS, &format!("Length {count} is negative")));
    }
    if start < 0 || end > length as i64 {
        let message = format!("Array region {start}..{end} out of bounds for length {length}");
        return Err(throw::new(thread, &ARRAY_INDEX_OUT_OF_BOUNDS, &message));
    }
    Ok((thread.obj(array).elements().wrapping_add(start as usize * size_of::<T>()), count as usize * size_of::<T>()))
}

fn checked_index(thread: &mut Thread, array: Local, index: i32) -> Result<usize> {
    let length = require(thread, array, |class| class.is_reference_array())?;
    if (index as usize) < length {
        Ok(index as usize)
    } else {
        Err(throw::index_out_of_bounds(thread, index, length as i32))
    }
}

fn store(thread: &mut Thread, array: Local, index: i32, value: Option<Local>) -> Result<()> {
    let index = checked_index(thread, array, index)?;
    if let Some(value) = value.filter(|&value| !thread.obj(array).admits(thread.obj(value))) {
        let target = thread.class_of(array).source_name().replacen("[]", &format!("[{index}]"), 1);
        let message = format!("type mismatch: can not store {:?} to {target}", thread.class_of(value));
        return Err(throw::new(thread, &ARRAY_STORE, &message));
    }
    thread.set_element(array, index, value);
    Ok(())
}
