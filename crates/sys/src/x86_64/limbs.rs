//! The inner loop of arithmetic on long numbers.

use std::arch::asm;

/// Does as much of [`add_multiple`](crate::limbs::add_multiple) as it can do faster, and gives the rest.
#[inline(always)]
pub(crate) fn add_start<'a, 'b>(
    sum: &'a mut [u64],
    x: &'b [u64],
    factor: u64,
    carry: &mut u64,
) -> (&'a mut [u64], &'b [u64]) {
    if x.len() >= 4 && is_x86_feature_detected!("adx") && is_x86_feature_detected!("bmi2") {
        // SAFETY: the processor has the instructions.
        return unsafe {
            let (sum, x) = add_groups::<8>(sum, x, factor, carry);
            add_groups::<4>(sum, x, factor, carry)
        };
    }
    (sum, x)
}

/// Does the whole groups of `N` limbs, with two chains of carries, which compilers never use. Gives the rest.
///
/// # Safety
/// The processor has ADX and BMI2.
#[inline(always)]
unsafe fn add_groups<'a, 'b, const N: usize>(
    sum: &'a mut [u64],
    x: &'b [u64],
    factor: u64,
    carry: &mut u64,
) -> (&'a mut [u64], &'b [u64]) {
    let ((sums, sum_rest), (groups, rest)) = (sum.as_chunks_mut::<N>(), x.as_chunks::<N>());
    for (sum, x) in sums.iter_mut().zip(groups) {
        // SAFETY: it touches `N` limbs of each, and the caller promises the instructions.
        unsafe {
            asm!(
                "xor {low:e}, {low:e}",
                ".irp pair, 0, 1, 2, 3",
                ".if 2 * \\pair < {count}",
                "mulx {high}, {low}, [{x} + 16 * \\pair]",
                "adcx {low}, {carry}",
                "adox {low}, [{sum} + 16 * \\pair]",
                "mov [{sum} + 16 * \\pair], {low}",
                "mulx {carry}, {low}, [{x} + 16 * \\pair + 8]",
                "adcx {low}, {high}",
                "adox {low}, [{sum} + 16 * \\pair + 8]",
                "mov [{sum} + 16 * \\pair + 8], {low}",
                ".endif",
                ".endr",
                "mov {low:e}, 0",
                "adcx {carry}, {low}",
                "adox {carry}, {low}",
                count = const N, x = in(reg) x.as_ptr(), sum = in(reg) sum.as_mut_ptr(), in("rdx") factor,
                carry = inout(reg) *carry, low = out(reg) _, high = out(reg) _, options(nostack),
            );
        }
    }
    (sum_rest, rest)
}
