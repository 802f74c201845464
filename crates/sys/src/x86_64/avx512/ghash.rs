//! The hash of GCM, computed as POLYVAL of reversed blocks (RFC 8452, appendix A).

use super::*;

impl Avx512 {
    /// Adds whole blocks to a hash. It and the key are blocks read as big-endian numbers.
    #[inline]
    pub fn ghash(self, hash: u128, key: u128, blocks: &[u8]) -> u128 {
        // SAFETY: `self` proves that the instructions are there.
        unsafe { update(hash, key, blocks) }
    }
}

/// The high word of the field's polynomial.
const POLYNOMIAL: u64 = 0xc2 << 56;

#[target_feature(enable = "avx512bw,vpclmulqdq,bmi2")]
fn update(hash: u128, key: u128, blocks: &[u8]) -> u128 {
    let vector = |number: u128| _mm_set_epi64x((number >> 64) as i64, number as i64);
    let overflow = std::hint::black_box((key as i128 >> 127) as u128) & (u128::from(POLYNOMIAL) << 64 | 1);
    let (key, mut hash) = (_mm512_broadcast_i32x4(vector(key << 1 ^ overflow)), _mm512_zextsi128_si512(vector(hash)));
    let read = |bytes: &[u8]| reverse_blocks(load(bytes));
    let (vectors, rest) = blocks.as_chunks::<WIDTH>();
    if let [start, vectors @ ..] = vectors {
        // Each lane sums every fourth block.
        let second = multiply(key, key);
        let (third, fourth) = (multiply(second, key), multiply(second, second));
        let mut sums = _mm512_xor_si512(hash, read(start));
        let (groups, vectors) = vectors.as_chunks::<4>();
        if !groups.is_empty() {
            let eighth = multiply(fourth, fourth);
            let (twelfth, sixteenth) = (multiply(eighth, fourth), multiply(eighth, eighth));
            for [a, b, c, d] in groups {
                let product = Product::new(read(d)).add(read(c), fourth).add(read(b), eighth).add(read(a), twelfth);
                sums = product.add(sums, sixteenth).reduce();
            }
        }
        for next in vectors {
            sums = Product::new(read(next)).add(sums, fourth).reduce();
        }
        let (early, late) = (_mm512_mask_mov_epi64(fourth, 0x0c, third), _mm512_mask_mov_epi64(second, 0xc0, key));
        hash = multiply(sums, _mm512_mask_mov_epi64(early, 0xf0, late));
        hash = _mm512_xor_si512(hash, _mm512_alignr_epi64::<4>(hash, hash));
        hash = _mm512_xor_si512(hash, _mm512_alignr_epi64::<2>(hash, hash));
    }
    for block in rest.as_chunks::<16>().0 {
        hash = multiply(_mm512_xor_si512(hash, read(block)), key);
    }
    let [low, high, ..] = words(hash);
    u128::from(high) << 64 | u128::from(low)
}

#[inline]
#[target_feature(enable = "avx512f,vpclmulqdq")]
fn multiply(a: __m512i, b: __m512i) -> __m512i {
    Product::new(_mm512_setzero_si512()).add(a, b).reduce()
}

/// In each lane, a sum of products, as three parts that start 64 bits apart. By Karatsuba's method, the middle part has the
/// other two added to it.
struct Product {
    low: __m512i,
    middle: __m512i,
    high: __m512i,
}

impl Product {
    /// What reduces to `value`.
    #[inline]
    #[target_feature(enable = "avx512f")]
    fn new(value: __m512i) -> Product {
        Product { low: _mm512_setzero_si512(), middle: value, high: value }
    }

    #[inline]
    #[target_feature(enable = "avx512f,vpclmulqdq")]
    fn add(self, a: __m512i, b: __m512i) -> Product {
        let (a_sum, b_sum) = (_mm512_xor_si512(a, swap_halves(a)), _mm512_xor_si512(b, swap_halves(b)));
        Product {
            low: _mm512_xor_si512(self.low, _mm512_clmulepi64_epi128::<0x00>(a, b)),
            middle: _mm512_xor_si512(self.middle, _mm512_clmulepi64_epi128::<0x00>(a_sum, b_sum)),
            high: _mm512_xor_si512(self.high, _mm512_clmulepi64_epi128::<0x11>(a, b)),
        }
    }

    /// Divides by `x^128`.
    #[inline]
    #[target_feature(enable = "avx512f,vpclmulqdq")]
    fn reduce(self) -> __m512i {
        let fold = |part, next| {
            xor3(next, swap_halves(part), _mm512_clmulepi64_epi128::<0x00>(part, _mm512_set1_epi64(POLYNOMIAL as i64)))
        };
        fold(fold(self.low, xor3(self.low, self.middle, self.high)), self.high)
    }
}

#[inline]
#[target_feature(enable = "avx512f")]
fn swap_halves(blocks: __m512i) -> __m512i {
    _mm512_shuffle_epi32::<_MM_PERM_BADC>(blocks)
}
