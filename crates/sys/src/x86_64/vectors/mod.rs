//! Machine code for [routines](crate::vectors), with AVX2 or AVX-512.

mod arithmetic;
mod conversions;
mod encode;
mod masks;
mod moves;

pub(crate) use self::encode::{AREA, Instruction, POINTERS, SPARE, Scalar, encode};
pub(crate) use self::masks::Test;
use crate::vectors::Shape;

/// An instruction set that the processor has.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Unit {
    has_avx512: bool,
}

impl Unit {
    /// The widest whose vectors have at most `max_bytes`.
    ///
    /// The first processors with AVX-512 slow down when it is used. They are those without its byte permutations.
    pub fn detect(max_bytes: usize) -> Option<Unit> {
        macro_rules! has {
            ($($feature:tt)*) => { $(is_x86_feature_detected!($feature))&&* };
        }
        let has_avx512 = has!("avx512f" "avx512bw" "avx512dq" "avx512vl" "avx512cd")
            && has!("avx512vbmi" "avx512vbmi2" "avx512vpopcntdq" "avx512bitalg");
        (max_bytes >= 32 && has!("avx2" "fma" "popcnt")).then_some(Unit { has_avx512: has_avx512 && max_bytes >= 64 })
    }

    /// The size of its widest vectors.
    pub fn bytes(self) -> usize {
        if self.has_avx512 { 64 } else { 32 }
    }

    /// Whether an access under a mask costs about as much as a plain one.
    pub fn has_cheap_masks(self) -> bool {
        self.has_avx512
    }

    pub fn can_mask_access(self, shape: Shape) -> bool {
        self.has_avx512 || (shape.lane.bytes() >= 4 && shape.bytes() >= 16)
    }

    /// The instruction sets, as Linux lists them.
    pub fn features(self) -> &'static str {
        if self.has_avx512 { "avx, avx2, avx512f, avx512dq" } else { "avx, avx2" }
    }

    pub(crate) fn registers(self) -> u8 {
        if self.has_avx512 { 32 } else { 16 }
    }
}
