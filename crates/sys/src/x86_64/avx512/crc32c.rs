//! CRC-32C, by folding with carry-less multiplication.

use super::*;

impl Avx512 {
    /// Continues a checksum, without complementing it before or after.
    #[inline]
    pub fn crc32c(self, crc: u32, bytes: &[u8]) -> u32 {
        // SAFETY: `self` proves that the instructions are there.
        unsafe { update(crc, bytes) }
    }
}

#[inline]
#[target_feature(enable = "avx512bw,vpclmulqdq,bmi2")]
fn update(mut crc: u32, mut bytes: &[u8]) -> u32 {
    if let ([start, groups @ ..], rest) = bytes.as_chunks::<{ 4 * WIDTH }>() {
        let mut sums = [_mm512_zextsi128_si512(_mm_cvtsi32_si128(crc as i32)); 4];
        sums[0] = _mm512_xor_si512(sums[0], load(start));
        for index in 1..4 {
            sums[index] = load(&start[index * WIDTH..]);
        }
        for group in groups {
            for (sum, next) in sums.iter_mut().zip(group.as_chunks::<WIDTH>().0) {
                *sum = fold::<{ 4 * WIDTH }>(*sum, load(next));
            }
        }
        let mut sum = fold::<{ 2 * WIDTH }>(fold::<WIDTH>(sums[0], sums[1]), fold::<WIDTH>(sums[2], sums[3]));
        let (vectors, rest) = rest.as_chunks::<WIDTH>();
        for next in vectors {
            sum = fold::<WIDTH>(sum, load(next));
        }
        (crc, bytes) = (0, rest);
        for word in words(sum) {
            crc = _mm_crc32_u64(crc.into(), word) as u32;
        }
    }
    let (words, rest) = bytes.as_chunks();
    for &word in words {
        crc = _mm_crc32_u64(crc.into(), u64::from_le_bytes(word)) as u32;
    }
    for &byte in rest {
        crc = _mm_crc32_u8(crc, byte);
    }
    crc
}

/// What has the checksum of `sum` and, `DISTANCE` bytes on, `next`.
#[inline]
#[target_feature(enable = "avx512f,vpclmulqdq")]
fn fold<const DISTANCE: usize>(sum: __m512i, next: __m512i) -> __m512i {
    let (low, high) = const { (power(8 * DISTANCE + 31), power(8 * DISTANCE - 33)) };
    let factors = _mm512_broadcast_i32x4(_mm_set_epi64x(high.into(), low.into()));
    xor3(_mm512_clmulepi64_epi128::<0x00>(sum, factors), _mm512_clmulepi64_epi128::<0x11>(sum, factors), next)
}

/// `x` to that power, modulo Castagnoli's polynomial, with its bits reversed.
const fn power(mut exponent: usize) -> u32 {
    let mut power = 1 << 31;
    while exponent > 0 {
        (power, exponent) = ((power >> 1) ^ ((power & 1) * 0x82f6_3b78), exponent - 1);
    }
    power
}
