//! The offsets and bit fields that the engines and the collector share.
//!
//! An object starts with a header of 64 bits:
//!
//! | Bits | Content |
//! |---|---|
//! | 0-1 | Lock |
//! | 2-5 | Age |
//! | 6-36 | Identity hash, zero until it is asked for |
//! | 37 | Whether the lock is contended |
//! | 38-63 | The index of its [`Shape`](crate::Shape), in steps of [`SHAPE_ALIGNMENT`] from the base of all shapes |

/// The half of the header that has the lock and the age.
pub const MARK_OFFSET: usize = 0;
/// The other half. Masked with [`SHAPE_MASK`], it is the distance of the shape from the base.
pub const SHAPE_OFFSET: usize = 4;
pub const SHAPE_ALIGNMENT: usize = 64;
pub const SHAPE_MASK: u32 = !(SHAPE_ALIGNMENT as u32 - 1);
/// Where an instance's fields start.
pub const HEADER_SIZE: usize = 8;
/// An array's 32-bit length.
pub const LENGTH_OFFSET: usize = 8;
/// An array's first element.
pub const ELEMENTS_OFFSET: usize = 16;
/// The bounds of [`object_alignment`](crate::encoding::object_alignment).
pub const LEAST_ALIGNMENT: usize = 8;
pub const LARGEST_ALIGNMENT: usize = 1 << CARD_SHIFT;

/// A mirror's total size in bytes, as a 32-bit word.
pub const MIRROR_SIZE_OFFSET: usize = 8;
/// How many static reference fields a mirror holds. They lie together from its shape's `instance_size`.
pub const MIRROR_STATIC_REFS_OFFSET: usize = 12;
/// Where the fields of `java.lang.Class` start.
pub const MIRROR_FIELDS_OFFSET: usize = 16;

/// The size of a reference in the heap.
pub const REF_SIZE: usize = 4;

/// One card covers `1 << CARD_SHIFT` bytes.
pub const CARD_SHIFT: u32 = 9;
/// One byte of the summary of the cards covers `1 << SUMMARY_SHIFT` bytes.
pub const SUMMARY_SHIFT: u32 = 21;
/// What the write barrier stores.
pub const CARD_DIRTY: u8 = 1;

/// The lock bits of the header.
pub const LOCK_MASK: u32 = 3;
/// Lock bits: nobody holds the lock.
pub const UNLOCKED: u32 = 0;
/// Lock bits: the object is on its owner's lock stack.
pub const LOCKED: u32 = 1;
/// A bit of the header: whoever releases the lock must wake a thread that wants it.
pub const CONTENDED_BIT: u32 = 37;
/// Lock bits: this is no object, but a gap.
pub(crate) const GAP: u32 = 2;
/// Lock bits, during a young collection: the upper half holds the compressed address of the copy.
pub(crate) const FORWARDED: u32 = 3;

pub(crate) const AGE_SHIFT: u32 = 2;
pub(crate) const AGE_MASK: u32 = 0xf;
pub const HASH_SHIFT: u32 = 6;
/// The bits of an identity hash.
pub const HASH_MASK: u32 = i32::MAX as u32;
