//! The instructions for [AES](crate::aes).

use std::arch::x86_64::*;
use std::cell::Cell;

use crate::aes::{Aes, Block, Lanes, Mode, steps, vector};
use crate::avx512::Avx512;

pub(crate) type Vector = __m128i;

#[inline]
pub(crate) fn is_supported() -> bool {
    is_x86_feature_detected!("aes") && is_x86_feature_detected!("ssse3")
}

macro_rules! compile_for_aes {
    ($function:item) => {
        #[target_feature(enable = "aes,ssse3")]
        $function
    };
}
pub(crate) use compile_for_aes;

/// # Safety
/// The processor [has the instructions](is_supported).
#[inline]
pub(crate) unsafe fn run<M: Mode>(lanes: Option<Avx512>, aes: Aes, mode: &mut M, from: &[Cell<u8>], to: &[Cell<u8>]) {
    #[target_feature(enable = "avx512bw,vaes")]
    fn wide<M: Mode>(lanes: Avx512, aes: Aes, mode: &mut M, from: &[Cell<u8>], to: &[Cell<u8>]) {
        let done = steps(lanes, aes, mode, from, to);
        steps(Narrow, aes, mode, &from[done..], &to[done..]);
    }
    #[target_feature(enable = "aes,ssse3")]
    fn narrow<M: Mode>(aes: Aes, mode: &mut M, from: &[Cell<u8>], to: &[Cell<u8>]) {
        steps(Narrow, aes, mode, from, to);
    }
    // SAFETY: the caller's promise, and `lanes` proves that the wide ones are there.
    unsafe {
        match lanes {
            Some(lanes) if from.len() >= Avx512::BYTES => wide(lanes, aes, mode, from, to),
            _ => narrow(aes, mode, from, to),
        }
    }
}

/// It is used only where an [`Aes`] is at hand.
#[derive(Clone, Copy)]
pub(crate) struct Narrow;

impl Lanes for Narrow {
    type Vector = __m128i;

    #[inline(always)]
    fn splat(self, block: __m128i) -> __m128i {
        block
    }

    #[inline(always)]
    fn xor(self, a: __m128i, b: __m128i) -> __m128i {
        // SAFETY: `self` proves that the instruction is there.
        unsafe { _mm_xor_si128(a, b) }
    }

    #[inline(always)]
    fn shuffle(self, blocks: __m128i, order: Block) -> __m128i {
        // SAFETY: as above.
        unsafe { _mm_shuffle_epi8(blocks, vector(order)) }
    }

    #[inline(always)]
    fn count(self, blocks: __m128i, start: i64) -> __m128i {
        // SAFETY: as above.
        unsafe { _mm_add_epi64(blocks, _mm_set_epi64x(0, start)) }
    }

    #[inline(always)]
    fn shift_in(self, previous: __m128i, _: __m128i) -> __m128i {
        previous
    }

    #[inline(always)]
    fn round<const DECRYPT: bool, const LAST: bool>(self, blocks: __m128i, key: __m128i) -> __m128i {
        // SAFETY: as above.
        unsafe {
            match (DECRYPT, LAST) {
                (false, false) => _mm_aesenc_si128(blocks, key),
                (false, true) => _mm_aesenclast_si128(blocks, key),
                (true, false) => _mm_aesdec_si128(blocks, key),
                (true, true) => _mm_aesdeclast_si128(blocks, key),
            }
        }
    }
}

impl Lanes for Avx512 {
    type Vector = __m512i;

    #[inline(always)]
    fn splat(self, block: __m128i) -> __m512i {
        // SAFETY: `self` proves that the instruction is there.
        unsafe { _mm512_broadcast_i32x4(block) }
    }

    #[inline(always)]
    fn xor(self, a: __m512i, b: __m512i) -> __m512i {
        // SAFETY: as above.
        unsafe { _mm512_xor_si512(a, b) }
    }

    #[inline(always)]
    fn shuffle(self, blocks: __m512i, order: Block) -> __m512i {
        // SAFETY: as above.
        unsafe { _mm512_shuffle_epi8(blocks, self.splat(vector(order))) }
    }

    #[inline(always)]
    fn count(self, blocks: __m512i, start: i64) -> __m512i {
        // SAFETY: as above.
        unsafe { _mm512_add_epi64(blocks, _mm512_setr_epi64(start, 0, start + 1, 0, start + 2, 0, start + 3, 0)) }
    }

    #[inline(always)]
    fn shift_in(self, previous: __m512i, next: __m512i) -> __m512i {
        // SAFETY: as above.
        unsafe { _mm512_alignr_epi64::<6>(next, previous) }
    }

    #[inline(always)]
    fn round<const DECRYPT: bool, const LAST: bool>(self, blocks: __m512i, key: __m512i) -> __m512i {
        // SAFETY: as above.
        unsafe {
            match (DECRYPT, LAST) {
                (false, false) => _mm512_aesenc_epi128(blocks, key),
                (false, true) => _mm512_aesenclast_epi128(blocks, key),
                (true, false) => _mm512_aesdec_epi128(blocks, key),
                (true, true) => _mm512_aesdeclast_epi128(blocks, key),
            }
        }
    }
}
