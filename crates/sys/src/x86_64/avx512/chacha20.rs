//! ChaCha20 (RFC 8439), with a block in each of sixteen lanes.

use super::*;

impl Avx512 {
    /// Adds the key stream that starts at `state` to whole blocks.
    #[inline]
    pub fn chacha20(self, state: &[u32; 16], from: &[Cell<u8>], to: &[Cell<u8>]) {
        // SAFETY: `self` proves that the instructions are there.
        unsafe { apply(*state, from.as_chunks().0, to.as_chunks().0) }
    }
}

type Block = [Cell<u8>; WIDTH];
const COUNTER: usize = 12;

#[target_feature(enable = "avx512bw,bmi2")]
fn apply(mut state: [u32; 16], mut from: &[Block], mut to: &[Block]) {
    while !from.is_empty() && !to.is_empty() {
        // A second set of blocks runs while the first waits for its own results.
        let done = if from.len() > 16 { sets::<2>(&state, from, to) } else { sets::<1>(&state, from, to) };
        (from, to) = (from.get(done..).unwrap_or_default(), to.get(done..).unwrap_or_default());
        state[COUNTER] = state[COUNTER].wrapping_add(done as u32);
    }
}

/// Does up to `N` sets of sixteen blocks, and gives their greatest number.
#[inline(never)]
#[target_feature(enable = "avx512bw,bmi2")]
fn sets<const N: usize>(state: &[u32; 16], from: &[Block], to: &[Block]) -> usize {
    let mut starts = [[_mm512_setzero_si512(); 16]; N];
    for (set, start) in starts.iter_mut().enumerate() {
        for (vector, &word) in start.iter_mut().zip(state) {
            *vector = _mm512_set1_epi32(word as i32);
        }
        start[COUNTER] = _mm512_add_epi32(start[COUNTER], load(&table!(32, |i| i as u32)[16 * set..]));
    }
    let mut sets = starts;
    macro_rules! quarter_rounds {
        ($([$a:tt $b:tt $c:tt $d:tt])*) => {$(
            for x in &mut sets {
                mix::<16>(x, $a, $b, $d);
                mix::<12>(x, $c, $d, $b);
                mix::<8>(x, $a, $b, $d);
                mix::<7>(x, $c, $d, $b);
            }
        )*};
    }
    for _ in 0..10 {
        quarter_rounds!([0 4 8 12] [1 5 9 13] [2 6 10 14] [3 7 11 15] [0 5 10 15] [1 6 11 12] [2 7 8 13] [3 4 9 14]);
    }
    for (((mut x, start), from), to) in sets.into_iter().zip(&starts).zip(from.chunks(16)).zip(to.chunks(16)) {
        for (word, &start) in x.iter_mut().zip(start) {
            *word = _mm512_add_epi32(*word, start);
        }
        for ((from, to), stream) in from.iter().zip(to).zip(interleave(interleave(interleave(interleave(x))))) {
            store(to, _mm512_xor_si512(load(from), stream));
        }
    }
    16 * N
}

#[inline]
#[target_feature(enable = "avx512f")]
fn mix<const ROTATION: i32>(x: &mut [__m512i; 16], sum: usize, term: usize, mixed: usize) {
    x[sum] = _mm512_add_epi32(x[sum], x[term]);
    x[mixed] = _mm512_rol_epi32::<ROTATION>(_mm512_xor_si512(x[mixed], x[sum]));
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
