//! Machine code for [routines](crate::vectors), with AVX2 or AVX-512.

mod allocate;
mod arithmetic;
mod conversions;
mod encode;
mod masks;
mod select;
#[cfg(test)]
mod tests;

use self::select::Selector;
use crate::vectors::{Operation, Routine, Shape, Step};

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

    pub fn can_compute(self, operation: Operation, operands: &[Shape], result: Shape) -> bool {
        let mut routine = Routine::default();
        let ids: Vec<_> = operands.iter().map(|&shape| routine.add_value(shape)).collect();
        let result = routine.add_value(result);
        routine.steps = ids.iter().map(|&id| Step::Input(id, 0)).collect();
        routine.steps.push(Step::Compute(result, operation, ids));
        Selector::select(self, &routine).is_some()
    }

    /// The code of a C function that takes the area's address, unless the unit cannot do one of the steps. It may be
    /// put at any multiple of [`Routine::ALIGNMENT`].
    pub fn assemble(self, routine: &Routine) -> Option<Vec<u8>> {
        let program = Selector::select(self, routine)?;
        Some(encode::encode(self, &program, &allocate::allocate(self, &program)))
    }
}
