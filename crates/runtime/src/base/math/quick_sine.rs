//! `sin` and `cos` for ordinary angles, in about half the time that `pxfm` takes.
//!
//! As in [`super::quick_power`], it answers only if every number within its error bound rounds to the same `double`.

use std::f64::consts::TAU;

use super::fixed::{FRACTION, ONE, product, split};

/// The entries of the table, which goes once round the circle.
const STEPS: usize = 256;
const QUARTER: usize = STEPS / 4;
/// The angle between two entries. The number is pi times 2^124.
const STEP: i128 = (0x3243_f6a8_885a_308d_3131_98a2_e037_0734 >> (124 - FRACTION)) / (STEPS as i128 / 2);

/// Bounds on the error: as a share of the result, and what each step of the angle adds.
const SERIES_ERROR: f64 = 1.0 / (1_u128 << 62) as f64;
const STEP_ERROR: f64 = 1.0 / (1_u128 << 106) as f64;
const ANGLES: std::ops::Range<f64> = 1.0 / (1 << 26) as f64..(1 << 24) as f64;

/// The sine of `angle` and `QUARTERS` right angles.
#[inline]
pub(super) fn sin<const QUARTERS: usize>(angle: f64) -> Option<f64> {
    jvm_sys::processor::with_fused_multiply_add(
        #[inline(always)]
        move || fused_sin(angle, QUARTERS * QUARTER),
    )?
}

#[inline(always)]
fn fused_sin(angle: f64, ahead: usize) -> Option<f64> {
    const PARTS: (f64, f64) = split(STEP, 58);
    /// Adding this rounds to an integer, and leaves that in the low bits.
    const SHIFT: f64 = (3_u64 << 51) as f64;
    if !ANGLES.contains(&angle.abs()) {
        return None;
    }
    let shifted = angle.mul_add(STEPS as f64 / TAU, SHIFT);
    let (steps, index) = (shifted - SHIFT, shifted.to_bits() as usize % STEPS + ahead);
    let ((sine, sine_rest), (cosine, cosine_rest)) = (SINES[index % STEPS], SINES[(index + QUARTER) % STEPS]);
    // What is left of the angle. The first part is exact.
    let (near, rest) = (steps.mul_add(-PARTS.0, angle), steps * -PARTS.1);
    let (r, high) = (near + rest, cosine.mul_add(near, sine));
    let carry = cosine.mul_add(near, sine - high);

    let square = r * r;
    let even = square.mul_add(square.mul_add(-1.0 / 720.0, 1.0 / 24.0), -0.5);
    let odd = square.mul_add(square.mul_add(-1.0 / 5040.0, 1.0 / 120.0), -1.0 / 6.0);
    let small = carry + cosine.mul_add(rest, cosine_rest.mul_add(r, sine_rest));
    let low = square.mul_add(sine.mul_add(even, cosine * r * odd), small);
    let error = high.abs().mul_add(SERIES_ERROR, steps.abs() * STEP_ERROR);
    let (least, most) = (high + (low - error), high + (low + error));
    (least == most).then_some(least)
}

/// Each is the nearest `double`, and the rest.
static SINES: [(f64, f64); STEPS] = {
    let mut table = [(0.0, 0.0); STEPS];
    let mut index = 1;
    while index <= QUARTER {
        let sine = fixed_sin(STEP * index as i128);
        let (high, low) = split(sine, 52 + FRACTION - sine.ilog2());
        (table[index], table[2 * QUARTER - index]) = ((high, low), (high, low));
        (table[2 * QUARTER + index], table[STEPS - index]) = ((-high, -low), (-high, -low));
        index += 1;
    }
    table[QUARTER] = split(ONE, 52);
    table[3 * QUARTER] = split(-ONE, 52);
    table
};

/// By Taylor's series, for an angle between 0 and 2.
const fn fixed_sin(x: i128) -> i128 {
    let (mut sum, mut term, mut count) = (0, x, 1);
    while term != 0 {
        sum += if count % 4 == 1 { term } else { -term };
        (term, count) = (product(product(term, x) / (count + 1), x) / (count + 2), count + 2);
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
        // The spread of a multiple of a right angle, and that of the distance from it.
        for (quarters, spread) in [(0, 1e-4), (0, 0.04), (0, 7.0), (0, 1e7), (8, 0.04), (8, 1e-9), (1 << 23, 1e-4)] {
            let mut answered = 0;
            for _ in 0..CASES {
                let angle =
                    f64::from(random.i32(-quarters..=quarters)) * TAU / 4.0 + (2.0 * random.f64() - 1.0) * spread;
                for (quick, exact) in [(sin::<0>(angle), pxfm::f_sin(angle)), (sin::<1>(angle), pxfm::f_cos(angle))] {
                    assert_eq!(quick.unwrap_or(exact), exact, "for {angle:e}");
                    answered += usize::from(quick.is_some());
                }
            }
            assert!(answered > 2 * CASES * 9 / 10, "{answered} answers for {quarters} and {spread}");
        }
    }
}
