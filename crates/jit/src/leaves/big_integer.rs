//! The inner loops of `BigInteger`, on 64-bit limbs. Its magnitudes are arrays of `int`, most significant first.

use smallvec::{SmallVec, smallvec};

use super::arguments::Array;

/// Least significant first.
type Limbs = SmallVec<[u64; 64]>;

/// Writes the `x_len + y_len` words of the product to the start of `product`.
pub(super) fn multiply(x: Array<u32>, x_len: usize, y: Array<u32>, y_len: usize, product: Array<u32>) -> Option<()> {
    write(&multiply_limbs(&read(x, x_len)?, &read(y, y_len)?), product, x_len + y_len)
}

pub(super) fn square(x: Array<u32>, len: usize, product: Array<u32>) -> Option<()> {
    multiply(x, len, x, len, product)
}

/// Writes `a * b / 2^(32 * len)` modulo `modulus` to `product`. `inverse` is minus the modulus's inverse modulo 2^64.
pub(super) fn montgomery(
    a: Array<u32>,
    b: Array<u32>,
    modulus: Array<u32>,
    len: usize,
    inverse: u64,
    product: Array<u32>,
) -> Option<()> {
    let modulus = read(modulus, len).filter(|_| len.is_multiple_of(2))?;
    write(&reduce(multiply_limbs(&read(a, len)?, &read(b, len)?), &modulus, inverse), product, len)
}

pub(super) fn montgomery_square(
    a: Array<u32>,
    modulus: Array<u32>,
    len: usize,
    inverse: u64,
    product: Array<u32>,
) -> Option<()> {
    montgomery(a, a, modulus, len, inverse, product)
}

fn read(array: Array<u32>, len: usize) -> Option<Limbs> {
    let limb = |pair: &[u32]| pair.iter().fold(0, |limb, &word| limb << 32 | u64::from(word));
    Some(array.part(0, len).filter(|_| len > 0)?.read(|words| words.rchunks(2).map(limb).collect()))
}

fn write(limbs: &[u64], array: Array<u32>, len: usize) -> Option<()> {
    array.part(0, len)?.fill((0..len).rev().map(|index| (limbs[index / 2] >> (index % 2 * 32)) as u32));
    Some(())
}

/// Adds `factor * x` to the start of `sum`, and gives the carry.
fn add_multiple(sum: &mut [u64], x: &[u64], factor: u64) -> u64 {
    sum.iter_mut().zip(x).fold(0, |carry, (limb, &x)| {
        let (low, high) = x.carrying_mul_add(factor, *limb, carry);
        *limb = low;
        high
    })
}

fn multiply_limbs(x: &[u64], y: &[u64]) -> Limbs {
    let (long, short) = if x.len() >= y.len() { (x, y) } else { (y, x) };
    let mut product: Limbs = smallvec![0; x.len() + y.len()];
    for (index, &factor) in short.iter().enumerate() {
        product[index + long.len()] = add_multiple(&mut product[index..], long, factor);
    }
    product
}

/// Montgomery's reduction of a number with twice the modulus's limbs.
fn reduce(mut number: Limbs, modulus: &[u64], inverse: u64) -> Limbs {
    let (len, mut overflow) = (modulus.len(), false);
    for index in 0..len {
        let factor = number[index].wrapping_mul(inverse);
        let carry = add_multiple(&mut number[index..], modulus, factor);
        (number[index + len], overflow) = number[index + len].carrying_add(carry, overflow);
    }
    number.drain(..len);
    while overflow || number.iter().rev().ge(modulus.iter().rev()) {
        let mut borrow = false;
        for (limb, &other) in number.iter_mut().zip(modulus) {
            (*limb, borrow) = limb.borrowing_sub(other, borrow);
        }
        overflow &= !borrow;
    }
    number
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reduction_divides_by_the_radix() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..1000 {
            let modulus = random.u64(3..) | 1;
            let (a, b) = (random.u64(..modulus), random.u64(..modulus));
            let inverse = (0..6).fold(1u64, |x, _| x.wrapping_mul(2u64.wrapping_sub(modulus.wrapping_mul(x))));
            let reduced = reduce(multiply_limbs(&[a], &[b]), &[modulus], inverse.wrapping_neg());
            assert!(reduced[0] < modulus);
            assert_eq!(
                (u128::from(reduced[0]) << 64) % u128::from(modulus),
                u128::from(a) * u128::from(b) % u128::from(modulus)
            );
        }
    }
}
