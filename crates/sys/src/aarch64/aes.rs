//! The instructions for [AES](crate::aes).

use std::arch::aarch64::*;
use std::cell::Cell;

use crate::aes::{Aes, Block, Lanes, Mode, steps, vector};
use crate::avx512::Avx512;

pub(crate) type Vector = uint8x16_t;

#[inline]
pub(crate) fn is_supported() -> bool {
    std::arch::is_aarch64_feature_detected!("aes")
}

macro_rules! compile_for_aes {
    ($function:item) => {
        #[target_feature(enable = "aes")]
        $function
    };
}
pub(crate) use compile_for_aes;

/// # Safety
/// The processor [has the instructions](is_supported).
#[target_feature(enable = "aes")]
pub(crate) unsafe fn run<M: Mode>(_: Option<Avx512>, aes: Aes, mode: &mut M, from: &[Cell<u8>], to: &[Cell<u8>]) {
    steps(Narrow, aes, mode, from, to);
}

/// It is used only where an [`Aes`] is at hand.
#[derive(Clone, Copy)]
pub(crate) struct Narrow;

impl Lanes for Narrow {
    type Vector = Vector;

    #[inline(always)]
    fn splat(self, block: Vector) -> Vector {
        block
    }

    #[inline(always)]
    fn xor(self, a: Vector, b: Vector) -> Vector {
        // SAFETY: `self` proves that the instruction is there.
        unsafe { veorq_u8(a, b) }
    }

    #[inline(always)]
    fn shuffle(self, blocks: Vector, order: Block) -> Vector {
        // SAFETY: as above.
        unsafe { vqtbl1q_u8(blocks, vector(order)) }
    }

    #[inline(always)]
    fn count(self, blocks: Vector, start: i64) -> Vector {
        let [blocks, start] = [blocks, vector(u128::from(start as u64).to_le_bytes())];
        // SAFETY: as above.
        unsafe { vreinterpretq_u8_u64(vaddq_u64(vreinterpretq_u64_u8(blocks), vreinterpretq_u64_u8(start))) }
    }

    #[inline(always)]
    fn shift_in(self, previous: Vector, _: Vector) -> Vector {
        previous
    }

    /// The instructions add their key first. The compiler moves each key into the next round's.
    #[inline(always)]
    fn round<const DECRYPT: bool, const LAST: bool>(self, blocks: Vector, key: Vector) -> Vector {
        #[inline]
        #[target_feature(enable = "aes")]
        fn mix<const DECRYPT: bool, const LAST: bool>(blocks: Vector) -> Vector {
            let none = vector([0; _]);
            match (DECRYPT, LAST) {
                (false, false) => vaesmcq_u8(vaeseq_u8(blocks, none)),
                (false, true) => vaeseq_u8(blocks, none),
                (true, false) => vaesimcq_u8(vaesdq_u8(blocks, none)),
                (true, true) => vaesdq_u8(blocks, none),
            }
        }
        // SAFETY: as above.
        self.xor(unsafe { mix::<DECRYPT, LAST>(blocks) }, key)
    }
}
