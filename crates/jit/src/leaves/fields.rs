//! The arithmetic of elliptic curves' fields, on the library's own limbs. Its time does not depend on them.

use std::hint::black_box;

use super::arguments::Array;

const BITS: u32 = 52;
const MASK: u64 = (1 << BITS) - 1;
/// 2^256 - 2^224 + 2^192 + 2^96 - 1.
const P256: [u64; 5] = [MASK, (1 << 44) - 1, 0, 1 << 36, (1 << 48) - (1 << 16)];

/// `condition` is 0 or 1.
pub(super) fn assign_if(condition: i32, to: Array<u64>, from: Array<u64>) -> Option<()> {
    let mask = black_box(i64::from(condition.wrapping_neg()) as u64);
    for (to, from) in to.0.iter().zip(from.part(0, to.len())?.values()) {
        to.set(to.get() ^ mask & (to.get() ^ from));
    }
    Some(())
}

/// Writes `a * b / 2^260` modulo the prime.
pub(super) fn multiply_p256(_field: u64, a: Array<u64>, b: Array<u64>, product: Array<u64>) -> Option<()> {
    let (a, b) = (a.get::<5>(0)?, b.get::<5>(0)?);
    let (mut factors, mut result, mut sum) = ([0; 5], [0; 5], 0_u128);
    let times = |a: u64, b: u64| u128::from(a) * u128::from(b);
    macro_rules! columns {
        ($($column:literal)*) => {$(
            let mut terms = 0_u128;
            for i in 0..5 {
                if let Some(j @ ..5) = usize::checked_sub($column, i) {
                    terms = terms.wrapping_add(times(a[i], b[j]));
                    // The prime's two lowest limbs are 2^96 - 1. Its -1 clears the column that gave the factor.
                    terms = terms.wrapping_add(times(factors[i], [0, 1 << 44, 0, P256[3], P256[4]][j]));
                }
            }
            sum = (sum >> BITS).wrapping_add(terms);
            [&mut factors, &mut result][$column / 5][$column % 5] = sum as u64 & MASK;
        )*};
    }
    columns!(0 1 2 3 4 5 6 7 8);
    result[4] = (sum >> BITS) as u64;

    let (mut reduced, mut borrow) = ([0; 5], 0);
    for i in 0..5 {
        let difference = (result[i].wrapping_sub(P256[i]) as i64).wrapping_add(borrow);
        (reduced[i], borrow) = (difference as u64 & if i < 4 { MASK } else { !0 }, difference >> BITS);
    }
    let keep = black_box(borrow >> 63) as u64;
    product.part(0, 5)?.fill((0..5).map(|i| result[i] & keep | reduced[i] & !keep));
    Some(())
}
