//! Montgomery's multiplication, on limbs of 52 bits.

use super::*;

const BITS: usize = 52;
const MASK: u64 = (1 << BITS) - 1;
/// The 32-bit words that fill the limbs of one vector.
const WORDS: usize = 8 * BITS / 32;

impl Avx512 {
    /// Calls `finish` with `a * b / 2^(32 * modulus.len())`, which may be too large by one modulus. `inverse` is minus the
    /// modulus's inverse modulo 2^64. The operands are equally long, and start with their most significant words; the result
    /// starts with its least, and has a word to spare. Returns false for lengths that it does not take.
    #[inline]
    pub fn montgomery(self, [a, b, modulus]: [&[Cell<u32>]; 3], inverse: u64, finish: impl FnOnce(&[u64])) -> bool {
        macro_rules! with_vectors {
            ($($count:literal)*) => {
                match modulus.len() {
                    ..20 => return false,
                    $(length if length <= $count * WORDS => {
                        // SAFETY: `self` proves that the instructions are there.
                        finish(unsafe { multiply::<$count>(a, b, modulus, inverse) }.as_flattened())
                    },)*
                    _ => return false,
                }
            };
        }
        with_vectors!(2 3 4 5 6 8 10);
        true
    }
}

#[target_feature(enable = "avx512bw,avx512ifma,bmi2")]
fn multiply<const N: usize>(a: &[Cell<u32>], b: &[Cell<u32>], modulus: &[Cell<u32>], inverse: u64) -> [[u64; 8]; N] {
    // Each step divides by a whole limb, and shifting `b` makes up for the excess.
    let steps = (32 * modulus.len()).div_ceil(BITS);
    let (a, b, modulus) = (limbs::<N>(a, 0), limbs::<N>(b, steps * BITS - 32 * modulus.len()), limbs::<N>(modulus, 0));
    let ([a0, ..], [modulus0, modulus1, ..]) = (words(a[0]), words(modulus[0]));
    let zero = _mm512_setzero_si512();
    let (mut sums, mut highs) = ([zero; N], [zero; N]);
    // Each step waits for the lowest limb, so scalars compute that ahead of the vectors.
    let mut lowest = 0;
    for &digit in &b.map(words).as_flattened()[..steps] {
        let column = u128::from(lowest) + u128::from(a0) * u128::from(digit);
        let factor = (column as u64).wrapping_mul(inverse) & MASK;
        let (digits, factors) = (_mm512_set1_epi64(digit as i64), _mm512_set1_epi64(factor as i64));
        let mut above = zero;
        for i in (0..N).rev() {
            let sum = _mm512_add_epi64(sums[i], _mm512_madd52lo_epu64(highs[i], a[i], digits));
            if i == 0 {
                let carry = (column + u128::from(modulus0) * u128::from(factor)) >> BITS;
                lowest = words(sum)[1] + carry as u64 + (modulus1.wrapping_mul(factor) & MASK);
            }
            let sum = _mm512_madd52lo_epu64(sum, modulus[i], factors);
            (sums[i], above) = (_mm512_alignr_epi64::<1>(above, sum), sum);
            highs[i] = _mm512_madd52hi_epu64(_mm512_madd52hi_epu64(zero, a[i], digits), modulus[i], factors);
        }
    }
    let mut result = [[0; 8]; N];
    for i in 0..N {
        result[i] = words(_mm512_add_epi64(sums[i], highs[i]));
    }
    result[0][0] = lowest;
    pack(result.as_flattened_mut());
    result
}

/// The limbs of a number that is shifted left by less than one.
#[inline]
#[target_feature(enable = "avx512bw,bmi2")]
fn limbs<const N: usize>(number: &[Cell<u32>], shift: usize) -> [__m512i; N] {
    // A vector's limbs come from sixteen words, of which the two lowest are there for the shift.
    let starts = _mm512_add_epi64(load(&table!(8, |i| (i * BITS) as u64)), _mm512_set1_epi64(64 - shift as i64));
    let (word, bit) = (_mm512_srli_epi64::<5>(starts), _mm512_and_si512(starts, _mm512_set1_epi64(31)));
    let low = _mm512_sub_epi32(_mm512_set1_epi64(14 << 32 | 15), _mm512_shuffle_epi32::<_MM_PERM_CCAA>(word));
    let (high, rest) = (_mm512_sub_epi32(low, _mm512_set1_epi32(2)), _mm512_sub_epi64(_mm512_set1_epi64(64), bit));
    let mut limbs = [_mm512_setzero_si512(); N];
    for (index, limbs) in limbs.iter_mut().enumerate() {
        let before = WORDS * (index + 1) + 1;
        let inside = first(before) & !first(before.saturating_sub(number.len()));
        // SAFETY: the mask leaves out what is outside the slice.
        let window =
            unsafe { _mm512_maskz_loadu_epi32(inside as u16, number.as_ptr_range().end.wrapping_sub(before).cast()) };
        let low = _mm512_srlv_epi64(_mm512_permutexvar_epi32(low, window), bit);
        let high = _mm512_sllv_epi64(_mm512_permutexvar_epi32(high, window), rest);
        *limbs = _mm512_and_si512(_mm512_or_si512(low, high), _mm512_set1_epi64(MASK as i64));
    }
    limbs
}

/// Turns limbs that have not been carried into the first words of the same slice.
#[inline(always)]
fn pack(limbs: &mut [u64]) {
    let (mut pending, mut bits, mut done) = (0, 0, 0);
    for index in 0..limbs.len() {
        pending += u128::from(limbs[index]) << (bits % 64);
        bits += BITS;
        if bits >= 64 {
            limbs[done] = pending as u64;
            (pending, bits, done) = (pending >> 64, bits - 64, done + 1);
        }
    }
    limbs[done] = pending as u64;
}
