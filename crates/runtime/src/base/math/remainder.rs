//! The remainder of floating-point numbers (JVMS §6.5, `drem`), without a long division where the quotient is small.

#[inline]
pub fn remainder(x: f64, y: f64) -> f64 {
    let quick = jvm_sys::processor::with_fused_multiply_add(
        #[inline(always)]
        move || {
            let (dividend, divisor) = (x.abs(), y.abs());
            // Rounding may make it too large by one. Either way, what is left is a `double`.
            let quotient = (dividend / divisor).trunc();
            let left = quotient.mul_add(-divisor, dividend);
            (quotient < (1_u64 << 52) as f64 && divisor.is_finite())
                .then(|| if left < 0.0 { left + divisor } else { left }.copysign(x))
        },
    );
    quick.flatten().unwrap_or_else(|| x % y)
}

#[cfg(test)]
mod tests {
    #[test]
    fn it_is_exact_near_multiples_and_at_the_ends() {
        let mut random = fastrand::Rng::with_seed(1);
        let ends = [0.0, 5e-324, f64::MIN_POSITIVE, 0.1, 1.0, 3.0, f64::MAX, f64::INFINITY, f64::NAN];
        let near_multiples = (0..500_000).map(|case| {
            let y = f64::from_bits(random.u64(..));
            let multiple = y * (random.u64(..) >> (8 + case % 56)) as f64;
            (f64::from_bits(multiple.to_bits().wrapping_add_signed(random.i64(-2..=2))), y)
        });
        for (x, y) in ends.iter().flat_map(|&x| ends.map(|y| (x, y))).chain(near_multiples) {
            for x in [x, -x] {
                let (quick, exact) = (super::remainder(x, y), x % y);
                assert!(quick.to_bits() == exact.to_bits() || quick.is_nan() && exact.is_nan(), "{x:e} % {y:e}");
            }
        }
    }
}
