//! What the collector knows about a class.

use std::sync::atomic::AtomicU32;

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

/// The layout of a class's objects. An object's shape word points here, so a shape lives below 2 GB.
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
    /// The compressed mirror that a full collection marks along with any object of this shape, or zero.
    pub owner: AtomicU32,
    aligned_size: u32,
    /// Bit `63 - i` is set when offset `4 * i` holds a reference.
    near_fields: u64,
    /// The reference offsets that `near_fields` cannot express.
    far_fields: Option<Box<FarFields>>,
}

/// Boxed a second time, to take one word of the shape.
#[derive(Debug)]
struct FarFields(Box<[u32]>);

const NEAR_LIMIT: u32 = u64::BITS * REF_SIZE as u32;
const _: () = assert!(size_of::<Shape>() <= 32);

impl Shape {
    /// A plain object of `size` bytes, header included, with references at `ref_offsets`.
    ///
    /// # Panics
    /// If an offset is misaligned, or outside the object's fields.
    pub fn instance(size: u32, ref_offsets: &[u32]) -> Self {
        Self::with_fields(ShapeKind::Instance, size, ref_offsets)
    }

    /// A `java.lang.ref.Reference`. The offsets include `referent` and `discovered`.
    pub fn reference(size: u32, ref_offsets: &[u32], strength: Strength) -> Self {
        let kind = if strength == Strength::Strong { ShapeKind::Instance } else { ShapeKind::Reference };
        Self { strength, ..Self::with_fields(kind, size, ref_offsets) }
    }

    /// A `java.lang.Class` object, whose static references start at offset `size`.
    pub fn mirror(size: u32, ref_offsets: &[u32]) -> Self {
        Self::with_fields(ShapeKind::Mirror, size, ref_offsets)
    }

    /// An array of references.
    pub fn ref_array() -> Self {
        Self { kind: ShapeKind::RefArray, ..Self::primitive_array(REF_SIZE.ilog2() as u8) }
    }

    /// An array whose elements take `1 << element_shift` bytes.
    pub fn primitive_array(element_shift: u8) -> Self {
        Self { element_shift, ..Self::with_fields(ShapeKind::PrimitiveArray, ELEMENTS_OFFSET as u32, &[]) }
    }

    /// The size of an array of this shape, a multiple of 8.
    #[inline(always)]
    pub fn array_size(&self, length: u32) -> usize {
        (ELEMENTS_OFFSET + ((length as usize) << self.element_shift) + OBJECT_ALIGNMENT - 1) & !(OBJECT_ALIGNMENT - 1)
    }

    /// `instance_size`, rounded up to a multiple of 8: what an instance takes in the heap.
    #[inline(always)]
    pub fn aligned_size(&self) -> usize {
        self.aligned_size as usize
    }

    /// Visits the offset of each reference field. The last comes first, so a stack hands them back in order.
    #[inline(always)]
    pub fn for_each_field(&self, mut visit: impl FnMut(usize)) {
        if let Some(far) = &self.far_fields {
            far.0.iter().rev().for_each(|&offset| visit(offset as usize));
        }
        let mut fields = self.near_fields;
        while fields != 0 {
            visit((63 - fields.trailing_zeros() as usize) * REF_SIZE);
            fields &= fields - 1;
        }
    }

    fn with_fields(kind: ShapeKind, size: u32, ref_offsets: &[u32]) -> Self {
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
        far.sort_unstable();
        far.dedup();
        Self {
            kind,
            strength: Strength::Strong,
            element_shift: 0,
            instance_size: size,
            owner: AtomicU32::new(0),
            aligned_size: size.max(HEADER_SIZE as u32).next_multiple_of(OBJECT_ALIGNMENT as u32),
            near_fields,
            far_fields: (!far.is_empty()).then(|| Box::new(FarFields(far.into()))),
        }
    }
}
