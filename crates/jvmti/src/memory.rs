//! The memory that agents get from the VM, and the places where they want results.

use std::ffi::c_char;
use std::ptr::NonNull;

use jvm_sys::allocator;

use crate::error::{Error, Result};

/// A `jobject`.
pub(crate) type JObject = *mut usize;

/// Where an agent wants a result.
pub(crate) struct Out<T>(NonNull<T>);

impl<T> Out<T> {
    /// # Safety
    /// `place` is null, or can be written while the result lives.
    pub(crate) unsafe fn new(place: *mut T) -> Option<Out<T>> {
        NonNull::new(place).map(Out)
    }

    pub(crate) fn set(&self, value: T) -> Result {
        // SAFETY: by the promise of `new`.
        unsafe { self.0.write(value) };
        Ok(())
    }

    pub(crate) fn place(&self) -> *mut T {
        self.0.as_ptr()
    }
}

/// An array that an agent passes, without its length.
pub(crate) struct Array<T>(NonNull<T>);

impl<T: Copy> Array<T> {
    /// # Safety
    /// `start` is null, or has as many elements as the function's specification says.
    pub(crate) unsafe fn new(start: *mut T) -> Option<Array<T>> {
        NonNull::new(start).map(Array)
    }

    /// `length` is the one that the agent has given for it.
    pub(crate) fn read(&self, length: i32) -> Result<Vec<T>> {
        let length = usize::try_from(length).map_err(|_| Error::IllegalArgument)?;
        // SAFETY: by the promise of `new`.
        Ok(unsafe { std::slice::from_raw_parts(self.0.as_ptr(), length) }.to_vec())
    }

    /// There are no more `values` than the agent has room for.
    pub(crate) fn fill(&self, values: &[T]) {
        // SAFETY: by the promise of `new`.
        unsafe { self.0.as_ptr().copy_from_nonoverlapping(values.as_ptr(), values.len()) };
    }
}

/// Memory that the agent will deallocate. It is null for a size of zero.
pub(crate) fn allocate(size: usize) -> Result<*mut u8> {
    if size == 0 {
        return Ok(std::ptr::null_mut());
    }
    // SAFETY: `malloc` takes any size.
    NonNull::new(unsafe { allocator::malloc(size) }).map(|memory| memory.cast().as_ptr()).ok_or(Error::OutOfMemory)
}

/// # Safety
/// `memory` is null or came from [`allocate`], and is not used again.
pub(crate) unsafe fn deallocate(memory: *mut u8) {
    // SAFETY: by the caller's promise.
    unsafe { allocator::free(memory.cast()) };
}

pub(crate) fn copy<T: Copy>(values: &[T]) -> Result<*mut T> {
    // Agents take null for a failure, even if there is nothing to list.
    let copy = allocate(size_of_val(values).max(1))?.cast::<T>();
    // SAFETY: there is room, and `malloc` aligns for every type of C.
    unsafe { copy.copy_from_nonoverlapping(values.as_ptr(), values.len()) };
    Ok(copy)
}

pub(crate) fn text(text: &[u8]) -> Result<*mut c_char> {
    copy(&[text, &[0]].concat()).map(<*mut u8>::cast)
}

/// Null stands for `None`.
pub(crate) fn optional_text(given: Option<&[u8]>) -> Result<*mut c_char> {
    given.map_or(Ok(std::ptr::null_mut()), text)
}

/// Sets a text that the agent may not want.
pub(crate) fn set_text(place: Option<Out<*mut c_char>>, given: Option<&[u8]>) -> Result {
    place.map_or(Ok(()), |place| place.set(optional_text(given)?))
}

pub(crate) fn set_list<T: Copy>(count: Out<i32>, list: Out<*mut T>, values: &[T]) -> Result {
    list.set(copy(values)?)?;
    count.set(values.len() as i32)
}
