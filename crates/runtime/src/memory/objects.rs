//! Allocating objects and arrays.

use jvm_heap::{ObjPtr, Request, ShapeKind, Tlab, layout};

use crate::throw::NEGATIVE_ARRAY_SIZE;
use crate::{BasicType, ClassRef, Local, Obj, Result, Thread, emit, flags, meta, throw, upward, vm};

/// HotSpot's limit, which programs probe for.
const MAX_ARRAY_LENGTH: i32 = i32::MAX - 2;

/// Allocates a zeroed instance of a class that is initialised, or being initialised.
pub fn new_object(thread: &mut Thread, class: ClassRef) -> Result<Local> {
    assert!(!class.is_array() && class.shape().kind != ShapeKind::Mirror, "{class:?} needs a size");
    let object = allocate_object(thread, class, class.instance_size(), 0)?;
    if class.is_loader {
        emit!(LoaderAllocated { thread, object: thread.obj(object) });
    }
    Ok(object)
}

pub fn new_array(thread: &mut Thread, array_class: ClassRef, length: i32) -> Result<Local> {
    assert!(array_class.is_array());
    if length < 0 {
        return Err(throw::new(thread, &NEGATIVE_ARRAY_SIZE, &length.to_string()));
    }
    if length > MAX_ARRAY_LENGTH {
        return Err(throw::out_of_memory(thread, "Requested array size exceeds VM limit"));
    }
    allocate_object(thread, array_class, array_class.shape().array_size(length as u32), length as u32)
}

pub fn new_primitive_array(thread: &mut Thread, element: BasicType, length: i32) -> Result<Local> {
    new_array(thread, meta::primitive_array_class(element), length)
}

/// An array whose elements are of class `component`.
pub fn new_array_of(thread: &mut Thread, component: ClassRef, length: i32) -> Result<Local> {
    let array_class = upward::array_class(thread, component)?;
    new_array(thread, array_class, length)
}

/// JVMS §6.5, `multianewarray`. The class has at least as many dimensions as there are lengths.
pub fn new_multi_array(thread: &mut Thread, array_class: ClassRef, lengths: &[i32]) -> Result<Local> {
    if let Some(&negative) = lengths.iter().find(|&&length| length < 0) {
        return new_array(thread, array_class, negative);
    }
    let array = new_array(thread, array_class, lengths[0])?;
    if let Some(component) = array_class.component().filter(|_| lengths.len() > 1) {
        for index in 0..lengths[0] as usize {
            thread.scope(|thread| {
                let row = new_multi_array(thread, component, &lengths[1..])?;
                thread.set_element(array, index, Some(row));
                Ok(())
            })?;
        }
    }
    Ok(array)
}

/// The inline path: bumps the allocation buffer, or gives up. `length` is zero for an instance.
///
/// # Safety
/// `class` is initialised and may have instances, and `size` is that of one with this length.
#[inline(always)]
pub unsafe fn try_allocate(thread: &Thread, class: ClassRef, size: usize, length: u32) -> Option<Obj<'_>> {
    debug_assert_eq!(size, if class.is_array() { class.shape().array_size(length) } else { class.instance_size() });
    let top = thread.loan.tlab.top.get();
    if size > thread.loan.tlab.end.get() - top {
        return None;
    }
    thread.loan.tlab.top.set(top + size);
    // SAFETY: the range is zeroed and was just taken from this thread's buffer, which is never at address zero.
    Some(unsafe { format_object(ObjPtr::from_address(top).unwrap_unchecked(), class, length) })
}

/// # Safety
/// `memory` is zeroed, unused, and large enough.
#[inline(always)]
pub(crate) unsafe fn format_object<'t>(memory: ObjPtr, class: ClassRef, length: u32) -> Obj<'t> {
    // SAFETY: the caller's promise. Only arrays have a length that is not zero.
    unsafe {
        memory.set_shape(class.shape());
        let object = Obj::new(memory);
        if length != 0 {
            object.store(layout::LENGTH_OFFSET, length);
        }
        object
    }
}

#[inline]
fn allocate_object(thread: &mut Thread, class: ClassRef, size: usize, length: u32) -> Result<Local> {
    let object = allocate_quietly(thread, class, size, length)?;
    emit!(Allocated { thread, object });
    Ok(object)
}

#[inline(always)]
fn allocate_quietly(thread: &mut Thread, class: ClassRef, size: usize, length: u32) -> Result<Local> {
    // SAFETY: the callers pass the size of such an object.
    if let Some(object) = unsafe { try_allocate(thread, class, size, length) } {
        return Ok(thread.local(object));
    }
    // Until the object exists, nothing else may be keeping its class loaded.
    thread.mirror(class);
    let has_references = class.shape().kind != ShapeKind::PrimitiveArray;
    let attempt = |thread: &Thread| thread.with_open_tlab(|tlab| vm().heap.allocate(tlab, size, has_references));
    let memory = allocate_memory(thread, Request { needed: size, ..Request::default() }, &attempt)?;
    // SAFETY: the heap has just handed the memory out.
    let object = thread.local(unsafe { format_object(memory, class, length) });
    let new_buffer =
        |tlab: &Tlab| (tlab.top.get() == memory.address() + size).then(|| tlab.end.get() - memory.address());
    emit!(BufferOverflowed { thread, class, size, new_buffer: thread.with_open_tlab(new_buffer) });
    Ok(object)
}

/// Zeroed memory that never moves, which the caller formats before it next polls.
pub(crate) fn allocate_pinned(thread: &mut Thread, size: usize) -> Result<ObjPtr> {
    allocate_memory(thread, Request { needed: size, pinned: true, ..Request::default() }, &|_| {
        vm().heap.allocate_pinned(size)
    })
}

#[cold]
fn allocate_memory(
    thread: &mut Thread,
    request: Request,
    attempt: &dyn Fn(&Thread) -> Option<ObjPtr>,
) -> Result<ObjPtr> {
    if flags().gc_stress_interval != 0 {
        upward::stress_point(thread);
    }
    upward::help_cycle(thread);
    let mut memory = attempt(thread).or_else(|| upward::collect_and_retry(thread, request, attempt));
    if memory.is_none() && upward::freeze_for_room(thread) {
        memory = upward::collect_and_retry(thread, request, attempt);
    }
    if memory.is_some() {
        thread.carrier().usage.granted.update(|granted| granted.wrapping_add(request.needed));
    }
    memory.ok_or_else(|| throw::out_of_memory(thread, "Java heap space"))
}
