//! Reading, writing and copying the elements of arrays.

use std::ops::Range;

use jvm_heap::layout::{ELEMENTS_OFFSET, LENGTH_OFFSET, REF_SIZE};

use super::obj::{Obj, Primitive};
use crate::vm;

impl<'t> Obj<'t> {
    /// An array's length.
    #[inline]
    pub fn length(self) -> usize {
        assert!(self.class().is_array(), "a {:?} is not an array", self.class());
        // SAFETY: it is an array.
        unsafe { self.load::<u32>(LENGTH_OFFSET) as usize }
    }

    /// The address of an array's first element.
    #[inline]
    pub fn elements(self) -> *mut u8 {
        (self.address() + ELEMENTS_OFFSET) as *mut u8
    }

    /// The length of a primitive array, whose elements must be as wide as `T`.
    #[inline]
    fn length_in<T: Primitive>(self) -> usize {
        let class = self.class();
        assert!(!class.is_reference_array() && 1 << class.shape().element_shift == size_of::<T>(), "{class:?}");
        self.length()
    }

    /// The elements of a primitive array whose elements are as wide as `T`.
    #[inline]
    pub fn raw_elements<T: Primitive>(self) -> *mut [T] {
        std::ptr::slice_from_raw_parts_mut(self.elements().cast(), self.length_in::<T>())
    }

    /// The same, as a slice.
    ///
    /// # Safety
    /// Nothing writes them while the result is used.
    #[inline]
    pub unsafe fn as_slice<T: Primitive>(self) -> &'t [T] {
        // SAFETY: the array has that many elements of this width, and every bit pattern is a `T`.
        unsafe { &*self.raw_elements() }
    }

    /// A copy of the elements of such an array. Java code may be writing them meanwhile.
    pub fn to_vec<T: Primitive>(self) -> Vec<T> {
        self.read_range(0..self.length()).expect("the range is the whole")
    }

    /// The same for some of them, or `None` if the range is out of bounds.
    pub fn read_range<T: Primitive>(self, range: Range<usize>) -> Option<Vec<T>> {
        if range.start > range.end || range.end > self.length_in::<T>() {
            return None;
        }
        let mut values = Vec::<T>::with_capacity(range.len());
        // SAFETY: the width and the range were checked, and every bit pattern is a `T`.
        unsafe {
            values.as_mut_ptr().copy_from_nonoverlapping(self.elements().cast::<T>().add(range.start), range.len());
            values.set_len(range.len());
        }
        Some(values)
    }

    /// Copies `values` into a primitive array, from index `start`.
    pub fn write_slice<T: Primitive>(self, start: usize, values: &[T]) {
        assert!(start.checked_add(values.len()).is_some_and(|end| end <= self.length_in::<T>()));
        // SAFETY: the width and the range were checked.
        unsafe { std::ptr::copy(values.as_ptr(), self.elements().cast::<T>().add(start), values.len()) };
    }

    #[inline]
    fn element_offset(self, index: usize) -> usize {
        assert!(self.class().is_reference_array() && index < self.length());
        ELEMENTS_OFFSET + index * REF_SIZE
    }

    #[inline]
    pub fn element(self, index: usize) -> Option<Obj<'t>> {
        // SAFETY: `element_offset` checks the type and the index.
        unsafe { self.load_ref(self.element_offset(index)) }
    }

    /// Stores an element, whose class the array must admit.
    #[inline]
    pub fn set_element(self, index: usize, value: Option<Obj<'_>>) {
        assert!(value.is_none_or(|value| self.admits(value)));
        // SAFETY: `element_offset` checks the type and the index.
        unsafe { self.store_ref(self.element_offset(index), value) }
    }

    /// Whether `value` may be stored in this array of references.
    #[inline(always)]
    pub fn admits(self, value: Obj<'_>) -> bool {
        self.class().component().is_some_and(|component| value.is_instance_of(component))
    }
}

/// The most elements that are copied between two polls. It takes under a millisecond.
pub const LONGEST_COPY: i32 = 1 << 20;

/// `System.arraycopy`, which returns false where that throws. It never collects, so compiled code may call it as a leaf.
#[inline]
pub fn try_copy_array(from: Obj, from_index: i32, to: Obj, to_index: i32, count: i32) -> bool {
    let (from_class, to_class) = (from.class(), to.class());
    let fits = |array: Obj, index: i32| index as usize + count as usize <= array.length();
    let are_references = || from_class.is_reference_array() && to_class.is_reference_array();
    if !(from_class == to_class && to_class.is_array() || are_references()) {
        return false;
    }
    if from_index | to_index | count < 0 || !fits(from, from_index) || !fits(to, to_index) {
        return false;
    }
    if from_class != to_class && !from_class.is_subtype_of(to_class) {
        return copy_admitted(from, from_index as usize, to, to_index as usize, count as usize);
    }
    let shift = to_class.shape().element_shift;
    let source = from.elements().wrapping_add((from_index as usize) << shift);
    let target = to.elements().wrapping_add((to_index as usize) << shift);

    if to_class.is_reference_array() {
        // SAFETY: both ranges were checked, and the target admits every element of the source.
        unsafe { jvm_heap::access::copy(&vm().heap, source.addr(), target.addr(), count as usize) };
    } else {
        // SAFETY: both ranges were checked.
        unsafe { std::ptr::copy(source, target, (count as usize) << shift) };
    }
    true
}

/// Copies between different arrays, up to the first element that the target does not admit.
#[inline(never)]
fn copy_admitted(from: Obj, start: usize, to: Obj, at: usize, count: usize) -> bool {
    (0..count).all(|index| {
        let element = from.element(start + index);
        element.is_none_or(|element| to.admits(element)).then(|| to.set_element(at + index, element)).is_some()
    })
}
