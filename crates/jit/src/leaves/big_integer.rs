//! The inner loops of `BigInteger`, on 64-bit limbs. Its magnitudes are arrays of `int`, most significant first.

use jvm_runtime::Obj;
use smallvec::{SmallVec, smallvec};

/// Least significant first.
type Limbs = SmallVec<[u64; 64]>;

/// Writes the `x_len + y_len` words of the product to the start of `product`. Gives zero if an argument is invalid.
pub(super) extern "C" fn multiply(x: Option<Obj>, x_len: i32, y: Option<Obj>, y_len: i32, product: Option<Obj>) -> i32 {
    let attempt = || write(&multiply_limbs(&read(x?, x_len)?, &read(y?, y_len)?), product?, x_len.checked_add(y_len)?);
    attempt().is_some().into()
}

/// Writes `a * b / 2^(32 * len)` modulo `modulus` to `product`. `inverse` is minus the modulus's inverse modulo 2^64.
pub(super) extern "C" fn montgomery(
    a: Option<Obj>,
    b: Option<Obj>,
    modulus: Option<Obj>,
    len: i32,
    inverse: u64,
    product: Option<Obj>,
) -> i32 {
    let attempt = || {
        let modulus = read(modulus?, len).filter(|_| len % 2 == 0)?;
        write(&reduce(multiply_limbs(&read(a?, len)?, &read(b?, len)?), &modulus, inverse), product?, len)
    };
    attempt().is_some().into()
}

fn read(array: Obj, len: i32) -> Option<Limbs> {
    let words = array.as_slice::<i32>().get(..usize::try_from(len).ok()?).filter(|words| !words.is_empty())?;
    Some(words.rchunks(2).map(|pair| pair.iter().fold(0, |limb, &word| limb << 32 | u64::from(word as u32))).collect())
}

fn write(limbs: &[u64], array: Obj, len: i32) -> Option<()> {
    let words: SmallVec<[i32; 128]> =
        (0..len as usize).rev().map(|index| (limbs[index / 2] >> (index % 2 * 32)) as i32).collect();
    (words.len() <= array.length()).then(|| array.write_slice(0, &words))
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
