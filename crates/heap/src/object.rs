//! Addresses of objects, and of the references inside them.

use std::fmt;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::layout::*;
use crate::{Shape, ShapeKind};

/// The address of an object. `Option<ObjPtr>` is one word, and zero is null.
///
/// It is *valid* from when its shape word (and length, or mirror words) is written until the next collection.
#[repr(transparent)]
#[derive(Copy, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjPtr(NonZeroUsize);

impl ObjPtr {
    /// The object at `address`, or `None` for zero.
    #[inline(always)]
    pub const fn from_address(address: usize) -> Option<Self> {
        match NonZeroUsize::new(address) {
            Some(address) => Some(Self(address)),
            None => None,
        }
    }

    /// The plain address.
    #[inline(always)]
    pub const fn address(self) -> usize {
        self.0.get()
    }

    /// Expands a reference as the heap stores it.
    #[inline(always)]
    pub const fn decode(narrow: u32) -> Option<Self> {
        Self::from_address(expand(narrow))
    }

    /// Compresses a reference for storing in the heap.
    #[inline(always)]
    pub fn encode(object: Option<Self>) -> u32 {
        compress(object.map_or(0, Self::address))
    }

    /// The object's shape.
    ///
    /// # Safety
    /// The object is valid, and its class stays loaded for `'a`.
    #[inline(always)]
    pub unsafe fn shape<'a>(self) -> &'a Shape {
        // SAFETY: a valid object's shape word is the address of a shape.
        unsafe { &*(self.word(SHAPE_OFFSET) as usize as *const Shape) }
    }

    /// The mark word.
    ///
    /// # Safety
    /// The object stays valid for `'a`.
    #[inline(always)]
    pub unsafe fn mark<'a>(self) -> &'a AtomicU32 {
        // SAFETY: every object starts with an aligned mark word.
        unsafe { AtomicU32::from_ptr((self.address() + MARK_OFFSET) as *mut u32) }
    }

    /// An array's length.
    ///
    /// # Safety
    /// The object is a valid array.
    #[inline(always)]
    pub unsafe fn length(self) -> u32 {
        // SAFETY: every array has a length word.
        unsafe { self.word(LENGTH_OFFSET) }
    }

    /// The object's size in bytes, a multiple of 8.
    ///
    /// # Safety
    /// The object is valid.
    #[inline(always)]
    pub unsafe fn size(self) -> usize {
        // SAFETY: the caller's promise.
        unsafe { self.size_as(self.shape()) }
    }

    /// Reads the reference at `offset`.
    ///
    /// # Safety
    /// The object is valid, and has a reference at `offset`.
    #[inline(always)]
    pub unsafe fn load_ref(self, offset: usize) -> Option<ObjPtr> {
        // SAFETY: the caller's promise. The load is atomic because Java programs may race on fields.
        Self::decode(unsafe { AtomicU32::from_ptr((self.address() + offset) as *mut u32) }.load(Ordering::Relaxed))
    }

    /// # Safety
    /// `address` is not zero.
    #[inline(always)]
    pub(crate) unsafe fn at(address: usize) -> Self {
        // SAFETY: the caller's promise.
        Self(unsafe { NonZeroUsize::new_unchecked(address) })
    }

    /// # Safety
    /// The object has a word at `offset` that no other thread is writing.
    #[inline(always)]
    pub(crate) unsafe fn word(self, offset: usize) -> u32 {
        // SAFETY: the caller's promise.
        unsafe { *self.slot(offset) }
    }

    #[inline(always)]
    pub(crate) fn slot(self, offset: usize) -> *mut u32 {
        (self.address() + offset) as *mut u32
    }

    /// # Safety
    /// The object is valid, and `shape` is its shape.
    #[inline(always)]
    pub(crate) unsafe fn size_as(self, shape: &Shape) -> usize {
        // SAFETY: the kind says which words the object has.
        unsafe {
            match shape.kind {
                ShapeKind::Instance | ShapeKind::Reference => shape.aligned_size(),
                ShapeKind::RefArray | ShapeKind::PrimitiveArray => shape.array_size(self.length()),
                ShapeKind::Mirror => (self.word(MIRROR_SIZE_OFFSET) as usize).next_multiple_of(OBJECT_ALIGNMENT),
            }
        }
    }

    /// The addresses of the references that follow the fields: an array's elements, or a mirror's statics.
    ///
    /// # Safety
    /// The object is valid, and `shape` is its shape.
    #[inline(always)]
    pub(crate) unsafe fn tail(self, shape: &Shape) -> Range<usize> {
        // SAFETY: the kind says which words the object has.
        let (offset, count) = unsafe {
            match shape.kind {
                ShapeKind::RefArray => (ELEMENTS_OFFSET, self.length()),
                ShapeKind::Mirror => (shape.instance_size as usize, self.word(MIRROR_STATIC_REFS_OFFSET)),
                _ => (0, 0),
            }
        };
        let start = self.address() + offset;
        start..start + count as usize * REF_SIZE
    }

    /// Visits every reference slot of the object, referents included.
    ///
    /// # Safety
    /// The object is valid, and `shape` is its shape.
    #[inline(always)]
    pub(crate) unsafe fn for_each_slot(self, shape: &Shape, mut visit: impl FnMut(*mut u32)) {
        shape.for_each_field(|offset| visit(self.slot(offset)));
        // SAFETY: the caller's promise.
        slots_in(unsafe { self.tail(shape) }).for_each(visit);
    }
}

impl fmt::Debug for ObjPtr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x}", self.address())
    }
}

#[inline(always)]
pub(crate) const fn compress(address: usize) -> u32 {
    (address >> REF_SHIFT) as u32
}

#[inline(always)]
pub(crate) const fn expand(narrow: u32) -> usize {
    (narrow as usize) << REF_SHIFT
}

/// The reference slots in a range of addresses.
#[inline(always)]
pub(crate) fn slots_in(range: Range<usize>) -> impl DoubleEndedIterator<Item = *mut u32> {
    (0..range.len() / REF_SIZE).map(move |index| (range.start + index * REF_SIZE) as *mut u32)
}

/// Takes the next piece of the last range, so that a long array never floods a work stack.
#[inline]
pub(crate) fn take_piece(ranges: &mut Vec<Range<usize>>) -> Option<Range<usize>> {
    let range = ranges.last_mut()?;
    if range.len() <= PIECE_SIZE {
        return ranges.pop();
    }
    range.start += PIECE_SIZE;
    Some(range.start - PIECE_SIZE..range.start)
}

/// How many bytes of an array are traced at a time.
pub(crate) const PIECE_SIZE: usize = 64 * REF_SIZE;
