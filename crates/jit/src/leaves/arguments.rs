//! The checked forms in which kernels receive their arguments.

use std::cell::Cell;

use jvm_heap::layout::LENGTH_OFFSET;
use jvm_runtime::{KnownField, Obj, Reference};
use jvm_sys::numbers::Plain;

use super::Wide;

/// A kernel's parameter. `None` refuses the call.
pub(super) trait Argument: Sized {
    /// # Safety
    /// `word` holds a value of the parameter's Java type, and nothing collects while the result lives. An
    /// `element_shift` is given only if that type is a primitive array, and is the logarithm of its elements' size.
    unsafe fn from_word(word: u64, element_shift: Option<u8>) -> Option<Self>;
}

impl Argument for i32 {
    unsafe fn from_word(word: u64, _: Option<u8>) -> Option<i32> {
        Some(word as i32)
    }
}

impl Argument for u64 {
    unsafe fn from_word(word: u64, _: Option<u8>) -> Option<u64> {
        Some(word)
    }
}

/// An `int` that is an index or a length, and so not negative.
impl Argument for usize {
    unsafe fn from_word(word: u64, _: Option<u8>) -> Option<usize> {
        usize::try_from(word as i32).ok()
    }
}

impl Argument for Option<Obj<'_>> {
    unsafe fn from_word(word: u64, _: Option<u8>) -> Option<Self> {
        // SAFETY: the caller's promise.
        Some(unsafe { Obj::from_word(word) })
    }
}

impl Argument for Obj<'_> {
    unsafe fn from_word(word: u64, _: Option<u8>) -> Option<Self> {
        // SAFETY: the caller's promise.
        unsafe { Obj::from_word(word) }
    }
}

impl<T: Element> Argument for Array<'_, T> {
    #[inline(always)]
    unsafe fn from_word(word: u64, element_shift: Option<u8>) -> Option<Self> {
        // SAFETY: the caller's promise.
        unsafe {
            let array = Obj::from_word(word)?;
            match element_shift {
                Some(shift) => Some(Array::with_shift(array, shift)),
                None => Array::of(array),
            }
        }
    }
}

#[inline(always)]
pub(super) fn is_primitive_array(object: Obj) -> bool {
    object.class().is_array() && !object.class().is_reference_array()
}

/// An integer of at most 8 bytes, of which every bit pattern is a value.
pub(super) trait Element: Plain + Copy {}
impl Element for u8 {}
impl Element for i8 {}
impl Element for u16 {}
impl Element for i16 {}
impl Element for u32 {}
impl Element for i32 {}
impl Element for u64 {}
impl Element for i64 {}

/// The content of any primitive array, seen as `T`s. That is how strings keep characters in a `byte[]`.
#[derive(Clone, Copy)]
pub(super) struct Array<'a, T>(pub(super) &'a [Cell<T>]);

impl<'a, T: Element> Array<'a, T> {
    #[inline(always)]
    pub(super) fn of(array: Obj<'a>) -> Option<Self> {
        let class = array.class();
        // SAFETY: it has just been checked.
        is_primitive_array(array).then(|| unsafe { Array::with_shift(array, class.shape().element_shift) })
    }

    /// # Safety
    /// It is a primitive array, whose elements have `1 << shift` bytes.
    #[inline(always)]
    unsafe fn with_shift(array: Obj<'a>, shift: u8) -> Self {
        // SAFETY: the array has that many bytes, which start at a multiple of 8 and hold no reference.
        unsafe {
            let bytes = (*((array.address() + LENGTH_OFFSET) as *const u32) as usize) << shift;
            Array(std::slice::from_raw_parts(array.elements().cast(), bytes / size_of::<T>()))
        }
    }

    #[inline(always)]
    pub(super) fn in_field(object: Obj<'a>, field: &KnownField<Reference>) -> Option<Self> {
        Array::of(object.get_ref(field)?)
    }

    pub(super) fn len(self) -> usize {
        self.0.len()
    }

    /// The `length` elements from `start`, if there are so many.
    #[inline(always)]
    pub(super) fn part(self, start: usize, length: usize) -> Option<Self> {
        self.0.get(start..start + length).map(Array)
    }

    /// The elements from `start` up to `end`.
    #[inline(always)]
    pub(super) fn range(self, start: usize, end: usize) -> Option<Self> {
        self.0.get(start..end).map(Array)
    }

    pub(super) fn split_at(self, index: usize) -> (Self, Self) {
        let (first, second) = self.0.split_at(index);
        (Array(first), Array(second))
    }

    /// Whether writing these in order would change one of `from` before it is read.
    pub(super) fn is_ahead_of(self, from: Self) -> bool {
        self.0.as_ptr() > from.0.as_ptr() && self.0.as_ptr() < from.0.as_ptr_range().end
    }

    pub(super) fn overlaps<U>(self, other: Array<U>) -> bool {
        let (these, those) = (self.0.as_ptr_range(), other.0.as_ptr_range());
        these.start.addr() < those.end.addr() && those.start.addr() < these.end.addr()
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
        for (cell, value) in self.0.iter().zip(values) {
            cell.set(value);
        }
    }

    /// Copies as many elements as both have. They may overlap.
    #[inline(always)]
    pub(super) fn copy_from(self, wide: Wide, from: Self) {
        let size = size_of_val(self.0).min(size_of_val(from.0));
        // SAFETY: both have that many bytes, and cells may be written.
        unsafe { super::memory::move_bytes(wide, from.0.as_ptr().cast(), self.0.as_ptr().cast_mut().cast(), size) }
    }
}
