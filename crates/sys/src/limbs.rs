//! The inner loop of arithmetic on long numbers.

/// Adds `factor * x` to the start of `sum`, and gives the carry. Both start with their least significant limbs.
#[inline(always)]
pub fn add_multiple(sum: &mut [u64], x: &[u64], factor: u64) -> u64 {
    let (sum, mut carry) = (&mut sum[..x.len()], 0);
    #[cfg(target_arch = "x86_64")]
    let (sum, x) = crate::arch::limbs::add_start(sum, x, factor, &mut carry);
    for (limb, &x) in sum.iter_mut().zip(x) {
        (*limb, carry) = x.carrying_mul_add(factor, *limb, carry);
    }
    carry
}

#[cfg(test)]
mod tests {
    #[test]
    fn carries_run_through_every_length() {
        for length in 1..30 {
            // (2^n - 1) * (2^64 - 1) + (2^n - 1) is 2^64 * (2^n - 1).
            let mut sum = vec![u64::MAX; length];
            assert_eq!(super::add_multiple(&mut sum, &vec![u64::MAX; length], u64::MAX), u64::MAX);
            assert_eq!(sum, [vec![0], vec![u64::MAX; length - 1]].concat());
        }
    }
}
