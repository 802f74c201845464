//! Poly1305 (RFC 8439), with a block in each of eight lanes. A number is three limbs that start 44 bits apart.

use super::*;

impl Avx512 {
    /// Adds groups of sixteen blocks to `sum`, whose limbs are below 2^45. Those of the result are below 2^48.
    #[inline]
    pub fn poly1305(self, sum: [u64; 3], key: [u64; 3], groups: &[[u8; 256]]) -> [u64; 3] {
        // SAFETY: `self` proves that the instructions are there.
        unsafe { update(sum, key, groups.as_flattened().as_chunks().0) }
    }
}

type Numbers = [__m512i; 3];

#[target_feature(enable = "avx512bw,avx512ifma,bmi2")]
fn update(sum: [u64; 3], key: [u64; 3], rows: &[[u8; 2 * WIDTH]]) -> [u64; 3] {
    let [start, middle @ .., last] = rows else { return sum };
    let splat = |limbs: [u64; 3]| each(|i| _mm512_set1_epi64(limbs[i] as i64));
    let blend = |mask, a: Numbers, b: Numbers| each(|i| _mm512_mask_mov_epi64(a[i], mask, b[i]));
    let broadcast = |numbers: Numbers| each(|i| _mm512_broadcastq_epi64(_mm512_castsi512_si128(numbers[i])));
    let (zero, one) = (splat([0; 3]), splat([1, 0, 0]));
    // The powers of the key from the eighth down.
    let mut powers = splat(key);
    for lanes in [0x55, 0x33, 0x0f] {
        powers = Product::new(zero).add(powers, blend(lanes, one, broadcast(powers))).reduce();
    }
    let eighth = broadcast(powers);
    let sixteenth = Product::new(zero).add(eighth, eighth).reduce();

    let (before, start) = (blend(1, zero, splat(sum)), read(start));
    let mut sums = each(|i| _mm512_add_epi64(before[i], start[i]));
    for [a, b] in middle.as_chunks().0 {
        sums = Product::new(read(b)).add(read(a), eighth).add(sums, sixteenth).reduce();
    }
    sums = Product::new(read(last)).add(sums, eighth).reduce();
    sums = Product::new(zero).add(sums, powers).reduce();
    each(|i| _mm512_reduce_add_epi64(sums[i]) as u64)
}

#[inline(always)]
fn each<T>(limb: impl Fn(usize) -> T) -> [T; 3] {
    [limb(0), limb(1), limb(2)]
}

#[inline]
#[target_feature(enable = "avx512f")]
fn low_bits(limbs: __m512i, count: u32) -> __m512i {
    _mm512_and_si512(limbs, _mm512_set1_epi64((1 << count) - 1))
}

#[inline]
#[target_feature(enable = "avx512bw,bmi2")]
fn read(blocks: &[u8; 2 * WIDTH]) -> Numbers {
    let (a, b) = (load(blocks), load(&blocks[WIDTH..]));
    let low = _mm512_permutex2var_epi64(a, load(&table!(8, |i| 2 * i as u64)), b);
    let high = _mm512_permutex2var_epi64(a, load(&table!(8, |i| 2 * i as u64 + 1)), b);
    let middle = _mm512_or_si512(_mm512_srli_epi64::<44>(low), _mm512_slli_epi64::<20>(high));
    let top = _mm512_or_si512(_mm512_srli_epi64::<24>(high), _mm512_set1_epi64(1 << 40));
    [low_bits(low, 44), low_bits(middle, 44), top]
}

/// A sum of products: for each limb the low 52 bits of its terms, and the rest.
struct Product {
    low: Numbers,
    high: Numbers,
}

impl Product {
    #[inline]
    #[target_feature(enable = "avx512f")]
    fn new(value: Numbers) -> Product {
        Product { low: value, high: [_mm512_setzero_si512(); 3] }
    }

    #[inline]
    #[target_feature(enable = "avx512ifma")]
    fn add(mut self, a: Numbers, b: Numbers) -> Product {
        // A fourth limb would start at 2^132, which is 20.
        let wrap = |limb| _mm512_add_epi64(_mm512_slli_epi64::<4>(limb), _mm512_slli_epi64::<2>(limb));
        let factors = [wrap(b[1]), wrap(b[2]), b[0], b[1], b[2]];
        for (from, limb) in a.into_iter().enumerate() {
            for to in 0..3 {
                self.low[to] = _mm512_madd52lo_epu64(self.low[to], limb, factors[2 + to - from]);
                self.high[to] = _mm512_madd52hi_epu64(self.high[to], limb, factors[2 + to - from]);
            }
        }
        self
    }

    #[inline]
    #[target_feature(enable = "avx512f")]
    fn reduce(self) -> Numbers {
        let Product { low, high } = self;
        let add = |a, b| _mm512_add_epi64(a, b);
        let (middle, top) =
            (add(low[1], _mm512_slli_epi64::<8>(high[0])), add(low[2], _mm512_slli_epi64::<8>(high[1])));
        let excess = add(_mm512_slli_epi64::<10>(high[2]), _mm512_srli_epi64::<42>(top));
        let bottom = add(add(low[0], excess), _mm512_slli_epi64::<2>(excess));
        [
            low_bits(bottom, 44),
            add(low_bits(middle, 44), _mm512_srli_epi64::<44>(bottom)),
            add(low_bits(top, 42), _mm512_srli_epi64::<44>(middle)),
        ]
    }
}
