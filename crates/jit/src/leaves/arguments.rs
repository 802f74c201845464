//! The checked forms in which kernels receive their arguments.

use std::cell::Cell;

use jvm_runtime::Obj;

/// A kernel's parameter. `None` refuses the call.
pub(super) trait Argument: Sized {
    /// # Safety
    /// `word` holds a value of the parameter's Java type, and nothing collects while the result lives.
    unsafe fn from_word(word: u64) -> Option<Self>;
}

impl Argument for i32 {
    unsafe fn from_word(word: u64) -> Option<i32> {
        Some(word as i32)
    }
}

impl Argument for u64 {
    unsafe fn from_word(word: u64) -> Option<u64> {
        Some(word)
    }
}

/// An `int` that is an index or a length, and so not negative.
impl Argument for usize {
    unsafe fn from_word(word: u64) -> Option<usize> {
        usize::try_from(word as i32).ok()
    }
}

impl Argument for Obj<'_> {
    unsafe fn from_word(word: u64) -> Option<Self> {
        // SAFETY: the caller's promise.
        unsafe { Obj::from_word(word) }
    }
}

impl<T: Element> Argument for Array<'_, T> {
    #[inline(always)]
    unsafe fn from_word(word: u64) -> Option<Self> {
        // SAFETY: the caller's promise.
        Array::of(unsafe { Obj::from_word(word) }?)
    }
}

/// An integer of at most 8 bytes, of which every bit pattern is a value.
pub(super) trait Element: Copy {}
impl Element for u8 {}
impl Element for i8 {}
impl Element for u16 {}
impl Element for i16 {}
impl Element for u32 {}
impl Element for i32 {}
impl Element for u64 {}

/// The content of any primitive array, seen as `T`s. That is how strings keep characters in a `byte[]`.
#[derive(Clone, Copy)]
pub(super) struct Array<'a, T>(&'a [Cell<T>]);

impl<'a, T: Element> Array<'a, T> {
    #[inline(always)]
    pub(super) fn of(array: Obj<'a>) -> Option<Self> {
        let class = array.class();
        (class.is_array() && !class.is_reference_array()).then(|| {
            let length = (array.length() << class.shape().element_shift) / size_of::<T>();
            // SAFETY: the array has that many bytes, which start at a multiple of 8 and hold no reference.
            Array(unsafe { std::slice::from_raw_parts(array.elements().cast(), length) })
        })
    }

    pub(super) fn len(self) -> usize {
        self.0.len()
    }

    /// The `length` elements from `start`, if there are so many.
    #[inline(always)]
    pub(super) fn part(self, start: usize, length: usize) -> Option<Self> {
        self.0.get(start..start + length).map(Array)
    }

    pub(super) fn values(self) -> impl DoubleEndedIterator<Item = T> + ExactSizeIterator {
        self.0.iter().map(Cell::get)
    }

    /// Calls `read` with the elements as a plain slice. It must not write to any array.
    #[inline(always)]
    pub(super) fn read<R>(self, read: impl FnOnce(&[T]) -> R) -> R {
        // SAFETY: a cell has the layout of its content, and this thread does not write meanwhile.
        read(unsafe { std::slice::from_raw_parts(self.0.as_ptr().cast(), self.0.len()) })
    }

    /// A copy of the `N` elements from `start`.
    #[inline(always)]
    pub(super) fn get<const N: usize>(self, start: usize) -> Option<[T; N]> {
        self.0.get(start..)?.first_chunk().map(|cells: &[_; N]| cells.each_ref().map(Cell::get))
    }

    /// Stores `values` from the first element on, as far as both go.
    #[inline(always)]
    pub(super) fn fill(self, values: impl IntoIterator<Item = T>) {
        self.0.iter().zip(values).for_each(|(cell, value)| cell.set(value));
    }
}
