//! The polynomials of ML-KEM (FIPS 203) and ML-DSA (FIPS 204). No time depends on their coefficients.
//!
//! Results are congruent to the library's, and no larger than its own may be. The loops are written to be vectorised.

use super::arguments::Array;
use super::{Wide, vectorised};

const N: usize = 256;
type Polynomial = [i32; N];

/// The integers modulo `Q`, in which `ROOT` has the order `2 << LAYERS`.
struct Ring<const Q: i32, const ROOT: i32, const LAYERS: usize>;
type Kem = Ring<3329, 17, 7>;
type Dsa = Ring<8380417, 1753, 8>;

impl<const Q: i32, const ROOT: i32, const LAYERS: usize> Ring<Q, ROOT, LAYERS> {
    /// Modulo 2^32, by Newton's method.
    const Q_INVERSE: i32 = {
        let mut inverse = Q;
        while inverse.wrapping_mul(Q) != 1 {
            inverse = inverse.wrapping_mul(2_i32.wrapping_sub(inverse.wrapping_mul(Q)));
        }
        inverse
    };
    const FORWARD: [[i32; N / 2]; LAYERS] = Self::twiddles(false);
    const BACKWARD: [[i32; N / 2]; LAYERS] = Self::twiddles(true);

    /// What [`Self::times`] takes to multiply by `base` to that power.
    const fn factor(base: i32, mut exponent: usize) -> i32 {
        let (mut power, mut square) = ((1 << 32) % Q as i64, base as i64);
        while exponent > 0 {
            power = if exponent % 2 == 1 { power * square % Q as i64 } else { power };
            (square, exponent) = (square * square % Q as i64, exponent / 2);
        }
        if power as i32 > Q / 2 { power as i32 - Q } else { power as i32 }
    }

    const fn reversed(index: usize) -> usize {
        index.reverse_bits() >> (usize::BITS as usize - LAYERS)
    }

    const fn twiddles(is_inverse: bool) -> [[i32; N / 2]; LAYERS] {
        let (mut twiddles, mut index) = ([[0; N / 2]; LAYERS], 0);
        while index < LAYERS * N / 2 {
            let (layer, pair) = (index / (N / 2), index % (N / 2));
            let exponent = Self::reversed((1 << layer) + pair % (1 << layer));
            twiddles[layer][pair] = Self::factor(ROOT, if is_inverse { (2 << LAYERS) - exponent } else { exponent });
            index += 1;
        }
        twiddles
    }

    /// `a * b / 2^32`.
    #[inline(always)]
    fn times(a: i32, b: i32) -> i32 {
        let high = |a: i32, b: i32| ((i64::from(a) * i64::from(b)) >> 32) as i32;
        high(a, b).wrapping_sub(high(a.wrapping_mul(b).wrapping_mul(Self::Q_INVERSE), Q))
    }

    /// Every layer pairs the two halves, and interleaves its results. After eight, each is back in its place.
    #[inline(always)]
    fn transform(mut values: Polynomial) -> Polynomial {
        for layer in 0..8 {
            let before = values;
            for pair in 0..N / 2 {
                let (a, b) = (before[pair], before[pair + N / 2]);
                (values[2 * pair], values[2 * pair + 1]) = match Self::FORWARD.get(layer) {
                    Some(twiddles) => {
                        let b = Self::times(b, twiddles[pair]);
                        (a.wrapping_add(b), a.wrapping_sub(b))
                    }
                    None => (a, b),
                };
            }
        }
        values
    }

    /// The inverse, times `1 << LAYERS`.
    #[inline(always)]
    fn transform_back(mut values: Polynomial) -> Polynomial {
        for layer in (0..8).rev() {
            let before = values;
            for pair in 0..N / 2 {
                let (a, b) = (before[2 * pair], before[2 * pair + 1]);
                (values[pair], values[pair + N / 2]) = match Self::BACKWARD.get(layer) {
                    Some(twiddles) => (a.wrapping_add(b), Self::times(a.wrapping_sub(b), twiddles[pair])),
                    None => (a, b),
                };
            }
        }
        values
    }
}

#[inline(always)]
fn each<T: Copy + Default>(mut coefficient: impl FnMut(usize) -> T) -> [T; N] {
    let mut values = [T::default(); N];
    for (index, value) in values.iter_mut().enumerate() {
        *value = coefficient(index);
    }
    values
}

/// Stores what the expression gives, and answers as the library's methods do.
macro_rules! store {
    ($wide:expr, $to:expr, $values:expr) => {
        vectorised(
            $wide,
            N,
            #[inline(always)]
            || {
                $to.part(0, N)?.fill($values);
                Some(1)
            },
        )
    };
}

#[inline(always)]
fn widened(values: Array<i16>) -> Option<Polynomial> {
    let values = values.part(0, N)?;
    Some(each(|index| values.0[index].get().into()))
}

#[inline(always)]
fn scaled(values: Polynomial, factor: i32) -> [i16; N] {
    each(|index| Kem::times(values[index], factor) as i16)
}

#[inline(always)]
pub(super) fn kem_transform(wide: Wide, values: Array<i16>, _twiddles: u64) -> Option<i32> {
    store!(wide, values, scaled(Kem::transform(widened(values)?), const { Kem::factor(1, 0) }))
}

#[inline(always)]
pub(super) fn kem_transform_back(wide: Wide, values: Array<i16>, _twiddles: u64) -> Option<i32> {
    const HALF: i32 = 1665;
    store!(wide, values, scaled(Kem::transform_back(widened(values)?), const { Kem::factor(HALF, 7) }))
}

/// Each pair of coefficients is a polynomial modulo `x^2` less a root.
#[inline(always)]
pub(super) fn kem_multiply(wide: Wide, product: Array<i16>, a: Array<i16>, b: Array<i16>, _roots: u64) -> Option<i32> {
    static ROOTS: [i32; N / 2] = {
        let (mut roots, mut pair) = ([0; N / 2], 0);
        while pair < N / 2 {
            roots[pair] = Kem::factor(17, 2 * Kem::reversed(pair) + 1);
            pair += 1;
        }
        roots
    };
    store!(wide, product, {
        let (a, b, mut values) = (widened(a)?, widened(b)?, [0; N]);
        for (pair, &root) in ROOTS.iter().enumerate() {
            let (a0, a1, b0, b1) = (a[2 * pair], a[2 * pair + 1], b[2 * pair], b[2 * pair + 1]);
            values[2 * pair] = a0 * b0 + Kem::times(a1 * b1, root);
            values[2 * pair + 1] = (a0 * b1).wrapping_add(a1 * b0);
        }
        scaled(values, const { Kem::factor(1, 0) })
    })
}

#[inline(always)]
pub(super) fn dsa_transform(wide: Wide, values: Array<i32>, _twiddles: u64) -> Option<i32> {
    store!(wide, values, Dsa::transform(values.get(0)?))
}

#[inline(always)]
pub(super) fn dsa_transform_back(wide: Wide, values: Array<i32>, _twiddles: u64) -> Option<i32> {
    store!(wide, values, Dsa::transform_back(values.get(0)?))
}

#[inline(always)]
pub(super) fn dsa_multiply(wide: Wide, product: Array<i32>, a: Array<i32>, b: Array<i32>) -> Option<i32> {
    let (a, b) = (a.part(0, N)?.0, b.part(0, N)?.0);
    store!(
        wide,
        product,
        each(|index| Dsa::times(a[index].get(), Dsa::times(b[index].get(), const { Dsa::factor(2, 32) })))
    )
}

/// Multiplies by `factor / 2^32`.
#[inline(always)]
pub(super) fn dsa_scale(wide: Wide, values: Array<i32>, factor: i32) -> Option<i32> {
    let values = values.part(0, N)?;
    store!(wide, values, each(|index| Dsa::times(values.0[index].get(), factor)))
}
