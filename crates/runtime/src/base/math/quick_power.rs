//! `pow` for ordinary operands, in about half the time that `pxfm` takes.
//!
//! It computes `exp(y ln x)` to about 60 bits, and answers only if every number within its error bound rounds to the same
//! `double`. So it never gives another result than the correctly rounded one.

use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E};

use super::fixed::{ONE, product, split};

/// The entries of each table.
const STEPS: usize = 256;
/// The bits of a `double`'s fraction that lie below the index into a table.
const BELOW_INDEX: u32 = 52 - STEPS.ilog2();
/// A base is scaled by a power of two into the range from this number to twice it.
const LOWEST_SCALED: u64 = FRAC_1_SQRT_2.to_bits() >> BELOW_INDEX << BELOW_INDEX;

/// Bounds on the error of a result between 1 and 2: that of the exponential, and what the logarithm adds for each unit of
/// the exponent.
const EXPONENTIAL_ERROR: f64 = 1.5 / (1_u128 << 60) as f64;
const LOGARITHM_ERROR: f64 = 1.0 / (1_u128 << 66) as f64;
/// With a larger exponent the bound is too often too wide.
const MAX_EXPONENT: f64 = 1024.0;
/// The largest logarithm of a result that is sure to be a normal number.
const MAX_LOGARITHM: f64 = 700.0;

#[inline]
pub(super) fn pow(base: f64, exponent: f64) -> Option<f64> {
    jvm_sys::processor::with_fused_multiply_add(
        #[inline(always)]
        move || fused_pow(base, exponent),
    )?
}

#[inline(always)]
fn fused_pow(base: f64, exponent: f64) -> Option<f64> {
    if !((f64::MIN_POSITIVE..=f64::MAX).contains(&base) && exponent.abs() <= MAX_EXPONENT) {
        return None;
    }
    let (high, low) = ln(base);
    let product = exponent * high;
    if product.abs() > MAX_LOGARITHM {
        return None;
    }
    let (scale, high, low) = exp(product, exponent.mul_add(low, exponent.mul_add(high, -product)));
    let error = exponent.abs().mul_add(LOGARITHM_ERROR, EXPONENTIAL_ERROR);
    let (least, most) = (high + (low - error), high + (low + error));
    (least == most).then(|| f64::from_bits(least.to_bits().wrapping_add_signed(scale << 52)))
}

/// The logarithm as a sum, to within 2^-67.
#[inline(always)]
fn ln(x: f64) -> (f64, f64) {
    const LN_2: (f64, f64) = split(fixed_ln(2, 1), 42);
    let offset = x.to_bits().wrapping_sub(LOWEST_SCALED) as i64;
    let (scale, index) = (offset >> 52, (offset >> BELOW_INDEX) as usize % STEPS);
    let scaled = f64::from_bits(x.to_bits().wrapping_add_signed(-scale << 52));
    let (reciprocal, (high, low)) = LOGARITHMS[index];
    // These two are exact, and `r` is below 2^-8.
    let r = scaled.mul_add(reciprocal, -1.0);
    let whole = (scale as f64).mul_add(LN_2.0, high);

    let square = r * r;
    let rest = square.mul_add(square.mul_add(-1.0 / 8.0, r.mul_add(1.0 / 7.0, -1.0 / 6.0)), r.mul_add(0.2, -0.25));
    let series = square.mul_add(rest, r.mul_add(1.0 / 3.0, -0.5));
    let (high, carry) = exact_sum(whole, r);
    exact_sum(high, square.mul_add(series, carry + (scale as f64).mul_add(LN_2.1, low)))
}

/// The exponential of a sum, as a power of two and a sum between 1 and 2.
#[inline(always)]
fn exp(high: f64, low: f64) -> (i64, f64, f64) {
    const STEP: (f64, f64) = split(fixed_ln(2, 1) / STEPS as i128, 42);
    /// Adding this rounds to an integer, and leaves that in the low bits.
    const SHIFT: f64 = (3_u64 << 51) as f64;
    let shifted = high.mul_add(STEPS as f64 * LOG2_E, SHIFT);
    let (steps, count) = (shifted - SHIFT, shifted.to_bits() as i32);
    let r = steps.mul_add(-STEP.0, high) + steps.mul_add(-STEP.1, low);

    let square = r * r;
    let series = square.mul_add(r.mul_add(1.0 / 120.0, 1.0 / 24.0), r.mul_add(1.0 / 6.0, 0.5));
    let (high, low) = POWERS[count as usize % STEPS];
    ((count >> STEPS.ilog2()).into(), high, high.mul_add(square.mul_add(series, r), low))
}

/// The rounded sum and its error, if `large` is a multiple of the last place of `small`.
#[inline(always)]
fn exact_sum(large: f64, small: f64) -> (f64, f64) {
    let sum = large + small;
    (sum, large - sum + small)
}

/// For each range of scaled bases: a reciprocal of nine bits, and the logarithm of that one's inverse.
static LOGARITHMS: [(f64, (f64, f64)); STEPS] = {
    let mut table = [(0.0, (0.0, 0.0)); STEPS];
    let mut index = 0;
    while index < STEPS {
        let middle = f64::from_bits(LOWEST_SCALED + ((2 * index as u64 + 1) << (BELOW_INDEX - 1)));
        let denominator = if middle < 1.0 { 256 } else { 512 };
        let numerator = (denominator as f64 / middle + 0.5) as i128;
        table[index] = (numerator as f64 / denominator as f64, split(fixed_ln(denominator, numerator), 42));
        index += 1;
    }
    table
};

/// Two to the power of each `index / STEPS`.
static POWERS: [(f64, f64); STEPS] = {
    let mut table = [(0.0, 0.0); STEPS];
    let (mut index, step) = (0, fixed_ln(2, 1) / STEPS as i128);
    while index < STEPS {
        table[index] = split(fixed_exp(step * index as i128), 52);
        index += 1;
    }
    table
};

/// By the series of `2 atanh((n - d) / (n + d))`.
const fn fixed_ln(numerator: i128, denominator: i128) -> i128 {
    let (difference, total) = (numerator - denominator, numerator + denominator);
    let (mut sum, mut power, mut odd) = (0, ONE * difference / total, 1);
    while power != 0 {
        sum += power / odd;
        (power, odd) = (power * difference / total * difference / total, odd + 2);
    }
    2 * sum
}

/// By Taylor's series, for a number between 0 and 1.
const fn fixed_exp(x: i128) -> i128 {
    let (mut sum, mut term, mut count) = (0, ONE, 1);
    while term != 0 {
        (sum, term, count) = (sum + term, product(term, x) / count, count + 1);
    }
    sum
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_nearly_always_answers_and_agrees_with_pxfm() {
        if !jvm_sys::processor::has_fused_multiply_add() {
            return;
        }
        const CASES: usize = 500_000;
        let mut random = fastrand::Rng::with_seed(1);
        // The spreads of the base's binary logarithm, and of the exponent.
        for (bases, exponents) in [(1.0, 1.0), (10.0, 30.0), (1000.0, 1.0), (1.0, 1000.0), (0.01, 1000.0), (1e-9, 5.0)]
        {
            let mut answered = 0;
            for _ in 0..CASES {
                let base = pxfm::f_exp2((2.0 * random.f64() - 1.0) * bases);
                let exponent = (2.0 * random.f64() - 1.0) * exponents;
                if let Some(power) = pow(base, exponent) {
                    assert_eq!(power, pxfm::f_pow(base, exponent), "{base:e} to the {exponent:e}");
                    answered += 1;
                }
            }
            assert!(answered > CASES * 9 / 10, "{answered} answers for {bases} and {exponents}");
        }
    }
}
