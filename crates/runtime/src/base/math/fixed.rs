//! The fixed-point numbers in which tables are computed at compile time.

pub(super) const FRACTION: u32 = 110;
pub(super) const ONE: i128 = 1 << FRACTION;

/// A number's first `bits` bits of fraction, and the rest.
pub(super) const fn split(fixed: i128, bits: u32) -> (f64, f64) {
    let dropped = FRACTION - bits;
    let high = (fixed + (1 << (dropped - 1))) >> dropped << dropped;
    (high as f64 / ONE as f64, (fixed - high) as f64 / ONE as f64)
}

/// Of two numbers between 0 and 2.
pub(super) const fn product(a: i128, b: i128) -> i128 {
    const HALF: u32 = FRACTION / 2;
    let crossed = (a >> HALF) * (b % (1 << HALF)) + (a % (1 << HALF)) * (b >> HALF);
    (a >> HALF) * (b >> HALF) + (crossed >> HALF)
}
