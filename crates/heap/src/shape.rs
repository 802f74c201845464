//! What the collector knows about a class.

use std::sync::atomic::AtomicU32;

use crate::encoding::align;
use crate::layout::*;

/// How an object's size and references are found.
#[repr(u8)]
#[derive(Copy, Clone, Debug, PartialEq, Eq)]
pub enum ShapeKind {
    /// A plain object.
    Instance,
    /// An instance of a subclass of `java.lang.ref.Reference`; see [`Shape::strength`].
    Reference,
    /// A `java.lang.Class` object, followed by its class's static fields.
    Mirror,
    /// An array of references.
    RefArray,
    /// An array of a primitive type.
    PrimitiveArray,
}

/// How firmly an object holds its referent.
#[repr(u8)]
#[derive(Copy, Clone, Debug, PartialEq, Eq)]
pub enum Strength {
    /// The object is not a `Reference`.
    Strong,
    /// Cleared when it has long been unused, or memory is short.
    Soft,
    /// Cleared once nothing stronger holds the referent.
    Weak,
    /// Never cleared by the collector: the referent is kept for its finalizer.
    Final,
    /// Cleared once not even a finalizer can reach the referent.
    Phantom,
}

/// The layout of a class's objects. One that a header names lies at a multiple of [`SHAPE_ALIGNMENT`].
#[repr(C)]
#[derive(Debug)]
pub struct Shape {
    /// How to find the size and the references.
    pub kind: ShapeKind,
    /// `Strong` unless the kind is `Reference`.
    pub strength: Strength,
    /// For arrays, the logarithm of the element size.
    pub element_shift: u8,
    /// The size given to the constructor, header included. For a mirror, where its static references start.
    pub instance_size: u32,
    /// The compressed mirror that is marked along with any object of this shape, or zero.
    pub owner: AtomicU32,
    aligned_size: u32,
    /// Bit `63 - i` is set when offset `4 * i` holds a reference.
    near_fields: u64,
    /// The offsets that `near_fields` cannot express, or null. They come last first, and end with a zero.
    far_fields: *const u32,
}

// SAFETY: the list of far fields never changes.
unsafe impl Send for Shape {}
// SAFETY: as above.
unsafe impl Sync for Shape {}

/// Stores a list outside the shape, which only a class with very many fields needs.
pub trait Keep: FnOnce(&[u32]) -> &'static [u32] {}

impl<F: FnOnce(&[u32]) -> &'static [u32]> Keep for F {}

const NEAR_LIMIT: u32 = u64::BITS * REF_SIZE as u32;
const _: () = assert!(size_of::<Shape>() <= 32);

impl Shape {
    /// A plain object of `size` bytes, header included, with references at `ref_offsets`.
    ///
    /// # Panics
    /// If an offset is misaligned, or outside the object's fields.
    pub fn instance(size: u32, ref_offsets: &[u32], keep: impl Keep) -> Self {
        Self::with_fields(ShapeKind::Instance, size, ref_offsets, keep)
    }

    /// A `java.lang.ref.Reference`. The offsets include `referent` and `discovered`.
    pub fn reference(size: u32, ref_offsets: &[u32], strength: Strength, keep: impl Keep) -> Self {
        let kind = if strength == Strength::Strong { ShapeKind::Instance } else { ShapeKind::Reference };
        Self { strength, ..Self::with_fields(kind, size, ref_offsets, keep) }
    }

    /// A `java.lang.Class` object, whose static references start at offset `size`.
    pub fn mirror(size: u32, ref_offsets: &[u32], keep: impl Keep) -> Self {
        Self::with_fields(ShapeKind::Mirror, size, ref_offsets, keep)
    }

    /// An array of references.
    pub fn ref_array() -> Self {
        Self { kind: ShapeKind::RefArray, ..Self::primitive_array(REF_SIZE.ilog2() as u8) }
    }

    /// An array whose elements take `1 << element_shift` bytes.
    pub fn primitive_array(element_shift: u8) -> Self {
        Self { element_shift, ..Self::with_fields(ShapeKind::PrimitiveArray, ELEMENTS_OFFSET as u32, &[], |_| &[]) }
    }

    /// The size of an array of this shape, a multiple of the alignment.
    #[inline(always)]
    pub fn array_size(&self, length: u32) -> usize {
        align(ELEMENTS_OFFSET + ((length as usize) << self.element_shift))
    }

    /// `instance_size`, rounded up to a multiple of the alignment: what an instance takes in the heap.
    #[inline(always)]
    pub fn aligned_size(&self) -> usize {
        self.aligned_size as usize
    }

    /// Visits the offset of each reference field. The last comes first, so a stack hands them back in order.
    #[inline(always)]
    pub fn for_each_field(&self, mut visit: impl FnMut(usize)) {
        let mut far = self.far_fields;
        // SAFETY: the pointer is null, or leads along a list that ends with a zero.
        while let Some(&offset @ 1..) = unsafe { far.as_ref() } {
            visit(offset as usize);
            far = far.wrapping_add(1);
        }
        let mut fields = self.near_fields;
        while fields != 0 {
            visit((63 - fields.trailing_zeros() as usize) * REF_SIZE);
            fields &= fields - 1;
        }
    }

    /// The length of the list that a shape with these references asks to be [kept](Keep).
    pub fn kept_len(ref_offsets: &[u32]) -> usize {
        match ref_offsets.iter().filter(|&&offset| offset >= NEAR_LIMIT).count() {
            0 => 0,
            far => far + 1,
        }
    }

    fn with_fields(kind: ShapeKind, size: u32, ref_offsets: &[u32], keep: impl Keep) -> Self {
        let mut near_fields = 0;
        let mut far = Vec::new();
        for &offset in ref_offsets {
            let inside = offset as usize >= HEADER_SIZE && offset as usize + REF_SIZE <= size as usize;
            assert!(inside && offset.is_multiple_of(REF_SIZE as u32), "reference at {offset} in {size} bytes");
            if offset < NEAR_LIMIT {
                near_fields |= 1 << (63 - offset / REF_SIZE as u32);
            } else {
                far.push(offset);
            }
        }
        far.push(0);
        far.sort_unstable_by(|a, b| b.cmp(a));
        far.dedup();
        let kept = (far.len() > 1).then(|| keep(&far)).inspect(|&kept| assert_eq!(kept, far));
        Self {
            kind,
            strength: Strength::Strong,
            element_shift: 0,
            instance_size: size,
            owner: AtomicU32::new(0),
            aligned_size: align(HEADER_SIZE.max(size as usize)) as u32,
            near_fields,
            far_fields: kept.map_or(std::ptr::null(), <[u32]>::as_ptr),
        }
    }
}
