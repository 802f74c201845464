//! Arrays and direct buffers.

use std::ffi::c_void;

use jvm_heap::ObjPtr;
use jvm_runtime::throw::{ARRAY_INDEX_OUT_OF_BOUNDS, ARRAY_STORE, ILLEGAL_ARGUMENT};
use jvm_runtime::{
    ClassRef, KnownClass, KnownField, KnownMethod, Local, Obj, Primitive, Result, Thread, memory, throw,
};

use super::{copy_raw_for_c, report_copy};
use crate::entry::{Env, JObject, entry, running_leaf};

use crate::leaf::{Reference, Refusal, leaf, new_local};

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
    pub(super) fn new_object_array(thread, length: i32, component: ClassRef, initial: Option<Local>) -> Local {
        let array = memory::new_array_of(thread, component, length)?;
        if let Some(initial) = initial {
            let stored = (0..length).try_for_each(|index| store(thread.obj(array), index, Some(thread.obj(initial))));
            stored.map_err(|refusal| refusal.throw(thread))?;
        }
        Ok(array)
    }

    pub(super) fn new_array<T: Primitive>(thread, length: i32) -> Local {
        memory::new_primitive_array(thread, T::TYPE, length)
    }

    pub(super) fn new_direct_buffer(thread, address: *mut c_void, capacity: i64) -> Local {
        new_direct_byte_buffer(thread, address, capacity)
    }
}

leaf! {
    pub(super) fn length(thread, array: Reference) -> i32 {
        require(array.non_null(thread)?, |class| class.is_array()).map(|length| length as i32)
    }

    pub(super) fn get_element(thread, array: Reference, index: i32) -> JObject {
        let array = array.non_null(thread)?;
        checked_index(array, index).map(|index| new_local(thread, array.element(index)))
    }

    pub(super) fn set_element(thread, array: Reference, index: i32, value: Reference) {
        store(array.non_null(thread)?, index, value.get(thread))
    }

    pub(super) fn get_elements<T: Primitive>(thread, array: Reference, is_copy: *mut u8) -> *mut T {
        let array = array.non_null(thread)?;
        let length = primitive_length::<T>(array)?;
        // SAFETY: C passes null or a flag.
        unsafe { report_copy(is_copy, length != 0) };
        if length == 0 {
            return Ok(std::ptr::dangling_mut());
        }
        // SAFETY: the thread is running, so the array stays put.
        unsafe { copy_raw_for_c(array.raw_elements::<T>()) }.ok_or_else(Refusal::out_of_c_heap)
    }

    pub(super) fn release_elements<T: Primitive>(thread, array: Reference, elements: *mut T, mode: i32) {
        let array = array.non_null(thread)?;
        let length = primitive_length::<T>(array)?;
        if length == 0 {
            return Ok(());
        }
        if matches!(mode, COMMIT_AND_FREE | COMMIT) {
            // SAFETY: `get_elements` made the copy, of this array.
            array.write_slice(0, unsafe { std::slice::from_raw_parts(elements, length) });
        }
        if matches!(mode, COMMIT_AND_FREE | ABORT) {
            // SAFETY: it came from `malloc`.
            unsafe { jvm_sys::allocator::free(elements.cast()) };
        }
        Ok(())
    }

    pub(super) fn get_region<T: Primitive>(thread, array: Reference, start: i32, count: i32, buffer: *mut T) {
        let (region, bytes) = region::<T>(array.non_null(thread)?, start, count)?;
        // SAFETY: the range was checked, and C supplies a buffer of that size.
        unsafe { std::ptr::copy(region, buffer.cast(), bytes) };
        Ok(())
    }

    pub(super) fn set_region<T: Primitive>(thread, array: Reference, start: i32, count: i32, buffer: *const T) {
        let (region, bytes) = region::<T>(array.non_null(thread)?, start, count)?;
        // SAFETY: as in `get_region`.
        unsafe { std::ptr::copy(buffer.cast(), region, bytes) };
        Ok(())
    }

    /// The array stays where it is until the release.
    pub(super) fn get_critical(thread, array: Reference, is_copy: *mut u8) -> *mut u8 {
        let array = array.non_null(thread)?;
        require(array, |class| class.is_array() && !class.is_reference_array())?;
        // SAFETY: C passes null or a flag.
        unsafe { report_copy(is_copy, false) };
        thread.carrier().pinned_arrays.borrow_mut().push(array.ptr());
        Ok(array.elements())
    }

    pub(super) fn direct_buffer_address(thread, buffer: Reference) -> usize {
        let buffer = buffer.get(thread).filter(|&buffer| buffer.is_a(&DIRECT_BUFFER));
        Ok(buffer.map_or(0, |buffer| buffer.get(&ADDRESS) as usize))
    }

    pub(super) fn direct_buffer_capacity(thread, buffer: Reference) -> i64 {
        let buffer = buffer.get(thread).filter(|&buffer| buffer.is_a(&DIRECT_BUFFER));
        Ok(buffer.map_or(-1, |buffer| i64::from(buffer.get(&CAPACITY))))
    }
}

pub(super) unsafe extern "C" fn release_critical(env: Env, _array: JObject, elements: *mut u8, _mode: i32) {
    let release = |thread: &Thread| {
        let pinned = &mut *thread.carrier().pinned_arrays.borrow_mut();
        // Some code passes an address that it has advanced.
        let holds = |array: &ObjPtr| {
            // SAFETY: a pinned array is valid.
            let end = array.address() + unsafe { array.size() };
            (array.address() + 1..=end).contains(&elements.addr())
        };
        if let Some(index) = pinned.iter().rposition(holds).or(pinned.len().checked_sub(1)) {
            pinned.remove(index);
        }
    };
    // SAFETY: C passes the calling thread's environment.
    unsafe { running_leaf(env, release) }
}

pub fn new_direct_byte_buffer(thread: &mut Thread, address: *mut c_void, capacity: i64) -> Result<Local> {
    let Ok(capacity) = i32::try_from(capacity) else {
        return Err(throw::new(thread, &ILLEGAL_ARGUMENT, &format!("capacity {capacity} is out of range")));
    };
    WRAP_MEMORY.construct(thread, &[(address as i64).into(), capacity.into()])
}

/// The length of an array whose class passes `test`.
#[inline(always)]
fn require(array: Obj<'_>, test: impl Fn(ClassRef) -> bool) -> Result<usize, Refusal> {
    let class = array.class();
    let message = move || format!("{} is not an array of the expected type", class.source_name());
    if test(class) { Ok(array.length()) } else { Err(Refusal::new(&ILLEGAL_ARGUMENT, message)) }
}

#[inline(always)]
fn primitive_length<T>(array: Obj<'_>) -> Result<usize, Refusal> {
    require(array, |class| {
        class.is_array() && !class.is_reference_array() && 1 << class.shape().element_shift == size_of::<T>()
    })
}

/// The address and the size in bytes of a range of elements.
#[inline(always)]
fn region<T>(array: Obj<'_>, start: i32, count: i32) -> Result<(*mut u8, usize), Refusal> {
    let length = primitive_length::<T>(array)?;
    let end = i64::from(start) + i64::from(count);
    if count < 0 || start < 0 || end > length as i64 {
        return Err(Refusal::new(&ARRAY_INDEX_OUT_OF_BOUNDS, move || match count {
            ..0 => format!("Length {count} is negative"),
            _ => format!("Array region {start}..{end} out of bounds for length {length}"),
        }));
    }
    Ok((array.elements().wrapping_add(start as usize * size_of::<T>()), count as usize * size_of::<T>()))
}

#[inline]
fn checked_index(array: Obj<'_>, index: i32) -> Result<usize, Refusal> {
    let length = require(array, |class| class.is_reference_array())?;
    if (index as usize) < length {
        Ok(index as usize)
    } else {
        Err(Refusal::by(move |thread| throw::index_out_of_bounds(thread, index, length as i32)))
    }
}

fn store(array: Obj<'_>, index: i32, value: Option<Obj<'_>>) -> Result<(), Refusal> {
    let index = checked_index(array, index)?;
    if let Some(value) = value.filter(|&value| !array.admits(value)) {
        let (array, value) = (array.class(), value.class());
        return Err(Refusal::new(&ARRAY_STORE, move || {
            let target = array.source_name().replacen("[]", &format!("[{index}]"), 1);
            format!("type mismatch: can not store {value:?} to {target}")
        }));
    }
    array.set_element(index, value);
    Ok(())
}
