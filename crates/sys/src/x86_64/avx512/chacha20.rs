//! ChaCha20 (RFC 8439), with a block in each of sixteen lanes.

use super::*;

impl Avx512 {
    /// Adds the key stream that starts at `state` to whole blocks.
    #[inline]
    pub fn chacha20(self, state: &[u32; 16], from: &[Cell<u8>], to: &[Cell<u8>]) {
        // SAFETY: `self` proves that the instructions are there.
        unsafe { apply(state, from.as_chunks().0, to.as_chunks().0) }
    }
}

type Block = [Cell<u8>; WIDTH];
const COUNTER: usize = 12;

#[target_feature(enable = "avx512bw,bmi2")]
fn apply(state: &[u32; 16], from: &[Block], to: &[Block]) {
    let mut counters = _mm512_add_epi32(_mm512_set1_epi32(state[COUNTER] as i32), load(&table!(16, |i| i as u32)));
    for (from, to) in from.chunks(16).zip(to.chunks(16)) {
        let start = |index: usize| if index == COUNTER { counters } else { _mm512_set1_epi32(state[index] as i32) };
        let mut x = [counters; 16];
        for (index, word) in x.iter_mut().enumerate() {
            *word = start(index);
        }
        for _ in 0..10 {
            round::<0>(&mut x);
            round::<1>(&mut x);
        }
        for (index, word) in x.iter_mut().enumerate() {
            *word = _mm512_add_epi32(*word, start(index));
        }
        let streams = interleave(interleave(interleave(interleave(x))));
        for ((from, to), stream) in from.iter().zip(to).zip(streams) {
            store(to, _mm512_xor_si512(load(from), stream));
        }
        counters = _mm512_add_epi32(counters, _mm512_set1_epi32(16));
    }
}

/// Four quarter rounds: on the columns with a `SLANT` of 0, and on the diagonals with 1.
#[inline]
#[target_feature(enable = "avx512f")]
fn round<const SLANT: usize>(x: &mut [__m512i; 16]) {
    // Each step's rows, of which it adds the second to the first and mixes that into the third; and its rotation.
    for (rows, rotation) in [([0, 1, 3], 16), ([2, 3, 1], 12), ([0, 1, 3], 8), ([2, 3, 1], 7)] {
        for column in 0..4 {
            let at = |which: usize| rows[which] * 4 + (column + rows[which] * SLANT) % 4;
            x[at(0)] = _mm512_add_epi32(x[at(0)], x[at(1)]);
            x[at(2)] = _mm512_rolv_epi32(_mm512_xor_si512(x[at(2)], x[at(0)]), _mm512_set1_epi32(rotation));
        }
    }
}

/// Interleaves the words of the first eight vectors with those of the others. Doing so four times transposes them.
#[inline]
#[target_feature(enable = "avx512bw,bmi2")]
fn interleave(x: [__m512i; 16]) -> [__m512i; 16] {
    let order = table!(32, |i| (i / 2 + i % 2 * 16) as u32);
    let mut result = x;
    for (index, vector) in result.iter_mut().enumerate() {
        *vector = _mm512_permutex2var_epi32(x[index / 2], load(&order[index % 2 * 16..]), x[index / 2 + 8]);
    }
    result
}
