//! Machine code for [routines](crate::vectors), with NEON. Every instruction works on all 128 bits.

mod arithmetic;
mod conversions;
mod encode;
mod masks;

pub(crate) use self::encode::{AREA, Instruction, POINTERS, SPARE, Scalar, encode};
pub(crate) use self::masks::Test;
use crate::vectors::Shape;

/// An instruction set that the processor has.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Unit(());

impl Unit {
    /// Every processor has NEON, and there is nothing narrower.
    pub fn detect(_max_bytes: usize) -> Option<Unit> {
        Some(Unit(()))
    }

    /// The size of its widest vectors.
    pub fn bytes(self) -> usize {
        16
    }

    /// Whether an access under a mask costs about as much as a plain one.
    pub fn has_cheap_masks(self) -> bool {
        false
    }

    pub fn can_mask_access(self, _: Shape) -> bool {
        false
    }

    /// The instruction sets, as Linux lists them.
    pub fn features(self) -> &'static str {
        "asimd"
    }

    /// A routine leaves alone the eight that a callee must preserve.
    pub(crate) fn registers(self) -> u8 {
        24
    }
}
