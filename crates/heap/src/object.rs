//! Addresses of objects, and of the references inside them.

use std::fmt;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use crate::encoding::{align, compress, expand, shape_base};
use crate::layout::*;
use crate::{Shape, ShapeKind};

/// The address of an object. `Option<ObjPtr>` is one word, and zero is null.
///
/// It is *valid* from when its header (and length, or mirror words) is written until the next collection.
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
    pub fn decode(narrow: u32) -> Option<Self> {
        Self::from_address(if narrow == 0 { 0 } else { expand(narrow) })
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
        // SAFETY: the caller's promise.
        unsafe { shape_in(self.header().load(Ordering::Relaxed)) }
    }

    /// Makes zeroed memory an object of this shape.
    ///
    /// # Safety
    /// The memory is the caller's own, and the shape is aligned and within reach of the base.
    #[inline(always)]
    pub unsafe fn set_shape(self, shape: &Shape) {
        let address = std::ptr::from_ref(shape).addr();
        debug_assert_eq!(shape_base() | (address as u32 & SHAPE_MASK) as usize, address);
        // SAFETY: the caller's promise.
        unsafe { self.header() }.store((address as u64) << 32, Ordering::Relaxed);
    }

    /// # Safety
    /// The object stays valid for `'a`.
    #[inline(always)]
    pub unsafe fn header<'a>(self) -> &'a AtomicU64 {
        // SAFETY: every object starts with an aligned header.
        unsafe { AtomicU64::from_ptr(self.address() as *mut u64) }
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

    /// The object's size in bytes, a multiple of the alignment.
    ///
    /// # Safety
    /// The object is valid.
    #[inline(always)]
    pub unsafe fn size(self) -> usize {
        // SAFETY: the caller's promise.
        unsafe { self.size_as(self.shape()) }
    }

    /// # Safety
    /// `address` is not zero.
    #[inline(always)]
    pub(crate) unsafe fn at(address: usize) -> Self {
        // SAFETY: the caller's promise.
        Self(unsafe { NonZeroUsize::new_unchecked(address) })
    }

    /// # Safety
    /// The object has a word at `offset`.
    #[inline(always)]
    pub(crate) unsafe fn word(self, offset: usize) -> u32 {
        // SAFETY: the caller's promise.
        unsafe { read(self.slot(offset)) }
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
                ShapeKind::Mirror => align(self.word(MIRROR_SIZE_OFFSET) as usize),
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

    /// Visits the reference slots of the object that lie in `range`.
    ///
    /// # Safety
    /// The object is valid, and `shape` is its shape.
    #[inline(always)]
    pub(crate) unsafe fn for_each_slot_in(self, shape: &Shape, range: &Range<usize>, mut visit: impl FnMut(*mut u32)) {
        shape.for_each_field(
            #[inline(always)]
            |offset| {
                if range.contains(&(self.address() + offset)) {
                    visit(self.slot(offset));
                }
            },
        );
        if shape.kind != ShapeKind::Instance {
            // SAFETY: the caller's promise.
            let tail = unsafe { self.tail(shape) };
            for slot in slots_in(tail.start.max(range.start)..tail.end.min(range.end)) {
                visit(slot);
            }
        }
    }
}

impl fmt::Debug for ObjPtr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x}", self.address())
    }
}

/// # Safety
/// It is the header of a valid object that is not forwarded, whose class stays loaded for `'a`.
#[inline(always)]
pub(crate) unsafe fn shape_in<'a>(header: u64) -> &'a Shape {
    // SAFETY: the caller's promise.
    unsafe { &*((shape_base() | ((header >> 32) as u32 & SHAPE_MASK) as usize) as *const Shape) }
}

/// Reads a word that the program may be writing.
///
/// # Safety
/// It is a word of a valid object.
#[inline(always)]
pub(crate) unsafe fn read(slot: *mut u32) -> u32 {
    // SAFETY: the caller's promise.
    unsafe { AtomicU32::from_ptr(slot) }.load(Ordering::Acquire)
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
