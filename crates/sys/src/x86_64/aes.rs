//! The rounds of AES, for a key that has been expanded already. No crate takes such a schedule.

use std::arch::x86_64::*;
use std::mem::transmute;

pub type Block = [u8; 16];

/// Proof that the processor has the instructions.
#[derive(Clone, Copy)]
pub struct Aes(());

impl Aes {
    #[inline]
    pub fn detect() -> Option<Aes> {
        (is_x86_feature_detected!("aes") && is_x86_feature_detected!("ssse3")).then_some(Aes(()))
    }

    /// The round `keys` are in big-endian words. For decryption the last comes first.
    #[inline(always)]
    pub fn apply<const DECRYPT: bool, const N: usize>(self, keys: &[Block], blocks: [Block; N]) -> [Block; N] {
        // SAFETY: `detect` found the instructions.
        unsafe { rounds::<DECRYPT, N>(keys, blocks) }
    }
}

#[target_feature(enable = "aes,ssse3")]
fn rounds<const DECRYPT: bool, const N: usize>(keys: &[Block], blocks: [Block; N]) -> [Block; N] {
    // SAFETY: both types are any 16 bytes.
    let vector = |block: Block| unsafe { transmute::<Block, __m128i>(block) };
    let swap_words = vector([3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12]);
    let key = |index: usize| _mm_shuffle_epi8(vector(keys[index]), swap_words);
    let (first, last) = if DECRYPT { (1, 0) } else { (0, keys.len() - 1) };
    let mut states = [key(first); N];
    states.iter_mut().zip(blocks).for_each(|(state, block)| *state = _mm_xor_si128(*state, vector(block)));
    for key in (first + 1..first + keys.len() - 1).map(key) {
        for state in &mut states {
            *state = if DECRYPT { _mm_aesdec_si128(*state, key) } else { _mm_aesenc_si128(*state, key) };
        }
    }
    let mut result = blocks;
    for (block, state) in result.iter_mut().zip(states) {
        let state =
            if DECRYPT { _mm_aesdeclast_si128(state, key(last)) } else { _mm_aesenclast_si128(state, key(last)) };
        // SAFETY: as above.
        *block = unsafe { transmute::<__m128i, Block>(state) };
    }
    result
}
