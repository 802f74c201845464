//! The inner loops of `BigInteger`. Its magnitudes are arrays of `int`, most significant first, and these loops work on
//! limbs of 64 bits, least significant first.

use std::cell::Cell;
use std::hint::black_box;

use jvm_sys::limbs::add_multiple;
use jvm_sys::processor::with_wide_vectors;

use super::Wide;
use super::arguments::Array;

/// Writes the `x_len + y_len` words of the product to the start of `product`.
pub(super) fn multiply(x: Array<u32>, x_len: usize, y: Array<u32>, y_len: usize, product: Array<u32>) -> Option<()> {
    let (x, y, product) = (x.part(0, x_len)?, y.part(0, y_len)?, product.part(0, x_len + y_len)?);
    with_product(x, y, 0, |limbs, _| write(limbs, product));
    Some(())
}

pub(super) fn square(x: Array<u32>, len: usize, product: Array<u32>, _product_len: i32) -> Option<()> {
    multiply(x, len, x, len, product)
}

/// Writes `a * b / 2^(32 * len)` modulo `modulus` to `product`. `inverse` is minus the modulus's inverse modulo 2^64, and
/// both factors are below the modulus.
pub(super) fn montgomery(
    wide: Wide,
    a: Array<u32>,
    b: Array<u32>,
    modulus: Array<u32>,
    len: usize,
    inverse: u64,
    product: Array<u32>,
) -> Option<()> {
    let (a, b, product) = (a.part(0, len)?, b.part(0, len)?, product.part(0, len)?);
    let (modulus, count) = (modulus.part(0, len).filter(|_| len.is_multiple_of(2))?, len / 2);
    let finish = |limbs: &[u64]| write_reduced(&limbs[..count], limbs[count] != 0, modulus, product);
    if wide.is_some_and(|wide| wide.montgomery([a.0, b.0, modulus.0], inverse, finish)) {
        return Some(());
    }
    // The commonest short lengths get loops that are unrolled.
    match len {
        8 => reduce_product([a, b, modulus, product], 8, inverse),
        12 => reduce_product([a, b, modulus, product], 12, inverse),
        16 => reduce_product([a, b, modulus, product], 16, inverse),
        _ => reduce_product([a, b, modulus, product], len, inverse),
    }
}

#[inline(always)]
fn reduce_product([a, b, modulus, product]: [Array<u32>; 4], len: usize, inverse: u64) -> Option<()> {
    let (modulus, product, count) = (modulus.part(0, len)?, product.part(0, len)?, len / 2);
    with_product(
        a.part(0, len)?,
        b.part(0, len)?,
        count,
        #[inline(always)]
        |number, limbs| {
            let (limbs, mut overflow) = (read(modulus, limbs), false);
            for index in 0..count {
                let factor = number[index].wrapping_mul(inverse);
                let carry = add_multiple(&mut number[index..], limbs, factor);
                (number[index + count], overflow) = number[index + count].carrying_add(carry, overflow);
            }
            write_reduced(&number[count..], overflow, modulus, product);
        },
    );
    Some(())
}

pub(super) fn montgomery_square(
    wide: Wide,
    a: Array<u32>,
    modulus: Array<u32>,
    len: usize,
    inverse: u64,
    product: Array<u32>,
) -> Option<()> {
    montgomery(wide, a, a, modulus, len, inverse, product)
}

/// Adds a multiple of `len` words of `x` to those of `sum` that end `offset` before its end. Gives the carry.
pub(super) fn multiply_and_add(sum: Array<u32>, x: Array<u32>, offset: usize, len: usize, factor: i32) -> Option<i32> {
    add_word_multiple(sum.part(sum.len().checked_sub(offset + len)?, len)?, x.part(0, len)?, factor as u32, 0)
}

/// Subtracts a multiple of `len` words of `x` from those of `number` that follow `offset`. Gives the borrow.
pub(super) fn multiply_and_subtract(
    _dividend: u64,
    number: Array<u32>,
    x: Array<u32>,
    factor: i32,
    len: usize,
    offset: usize,
) -> Option<i32> {
    add_word_multiple(number.part(offset + 1, len)?, x.part(0, len)?, factor as u32, !0)
}

/// Complements the bits `flipped` of the sum before and after. If that is all of them, it subtracts.
#[inline(always)]
fn add_word_multiple(sum: Array<u32>, x: Array<u32>, factor: u32, flipped: u64) -> Option<i32> {
    (!sum.overlaps(x)).then_some(())?;
    let ((top, pairs), (x_top, x_pairs), mut carry) = (sum.0.as_rchunks(), x.0.as_rchunks(), 0);
    for (pair, x) in pairs.iter().zip(x_pairs).rev() {
        let (low, high) = limb(x).carrying_mul(factor.into(), limb(pair) ^ flipped);
        let (low, overflow) = low.overflowing_add(carry);
        set_limb(pair, low ^ flipped);
        carry = high + u64::from(overflow);
    }
    if let ([word], [x]) = (top, x_top) {
        let (low, high) = x.get().carrying_mul_add(factor, word.get() ^ flipped as u32, carry as u32);
        word.set(low ^ flipped as u32);
        carry = high.into();
    }
    Some(carry as i32)
}

/// Writes `count` words from `at`, each made of two neighbours in `from`.
pub(super) fn shift_left(to: Array<u32>, from: Array<u32>, at: usize, bits: i32, count: usize) -> Option<()> {
    let (to, from) = (to.part(at, count)?, from.part(0, count + 1)?);
    ((1..32).contains(&bits) && !to.is_ahead_of(from)).then(|| shift::<false>(to, from, bits as u32))
}

/// Likewise, from the last word backwards. `at` is 0 or 1, and the words end before `end + at`.
pub(super) fn shift_right(to: Array<u32>, from: Array<u32>, at: usize, bits: i32, end: usize) -> Option<()> {
    let (to, from) = (to.part(at, end)?, from.part(0, end + 1)?);
    let is_in_order = !to.overlaps(from) || to.is_ahead_of(from);
    ((1..32).contains(&bits) && at <= 1 && is_in_order).then(|| shift::<true>(to, from, 32 - bits as u32))
}

/// It reads a group before it writes it, so it can work in place.
#[inline(always)]
fn shift<const BACKWARDS: bool>(to: Array<u32>, from: Array<u32>, left: u32) {
    #[inline(always)]
    fn group<const N: usize>(to: Array<u32>, from: Array<u32>, left: u32, start: usize) -> Option<()> {
        let (high, low) = (from.get::<N>(start)?, from.get::<N>(start + 1)?);
        to.part(start, N)?.fill((0..N).map(|i| high[i] << left | low[i] >> (32 - left)));
        Some(())
    }
    let (count, grouped) = (to.len(), to.len() / 8 * 8);
    with_wide_vectors(
        count,
        #[inline(always)]
        || {
            for done in (0..grouped).step_by(8) {
                group::<8>(to, from, left, if BACKWARDS { count - 8 - done } else { done });
            }
            for done in grouped..count {
                group::<1>(to, from, left, if BACKWARDS { count - 1 - done } else { done });
            }
        },
    );
}

#[inline(always)]
fn limb([high, low]: &[Cell<u32>; 2]) -> u64 {
    (u64::from(low.get()) << 32 | u64::from(high.get())).rotate_left(32)
}

#[inline(always)]
fn set_limb(pair: &[Cell<u32>; 2], limb: u64) {
    // SAFETY: the pair has eight bytes, and cells may be written.
    unsafe { pair.as_ptr().cast_mut().cast::<u64>().write_unaligned(limb.rotate_left(32).to_le()) }
}

/// Gives the part of `limbs` that it fills.
#[inline(always)]
fn read<'a>(words: Array<u32>, limbs: &'a mut [u64]) -> &'a [u64] {
    let (top, pairs) = words.0.as_rchunks();
    for (to, pair) in limbs.iter_mut().zip(pairs.iter().rev()) {
        *to = limb(pair);
    }
    if let [word] = top {
        limbs[pairs.len()] = word.get().into();
    }
    &limbs[..words.len().div_ceil(2)]
}

#[inline(always)]
fn write(limbs: &[u64], words: Array<u32>) {
    let (top, pairs) = words.0.as_rchunks();
    for (pair, &limb) in pairs.iter().rev().zip(limbs) {
        set_limb(pair, limb);
    }
    if let [word] = top {
        word.set(limbs[pairs.len()] as u32);
    }
}

/// Writes a number that is below twice the modulus, less that if it is not below it. `overflow` is its top bit.
#[inline(always)]
fn write_reduced(number: &[u64], overflow: bool, modulus: Array<u32>, to: Array<u32>) {
    let (modulus, to) = (modulus.0.as_chunks().0.iter().rev(), to.0.as_chunks().0.iter().rev());
    let is_below = number.iter().zip(modulus.clone()).fold(false, |borrow, (x, y)| x.borrowing_sub(limb(y), borrow).1);
    let (mask, mut borrow) = (black_box(u64::from(is_below & !overflow).wrapping_sub(1)), false);
    for ((x, y), pair) in number.iter().zip(modulus).zip(to) {
        let difference;
        (difference, borrow) = x.borrowing_sub(limb(y) & mask, borrow);
        set_limb(pair, difference);
    }
}

/// Calls `work` with the product's limbs, and with `spare` more.
#[inline(always)]
fn with_product(x: Array<u32>, y: Array<u32>, spare: usize, work: impl FnOnce(&mut [u64], &mut [u64])) {
    let (long, short) = if x.len() >= y.len() { (x, y) } else { (y, x) };
    let (long_len, count) = (long.len().div_ceil(2), long.len().div_ceil(2) + short.len().div_ceil(2));
    let (mut small, mut medium, mut large);
    let scratch: &mut [u64] = match 2 * count + spare {
        ..=40 => {
            small = [0; 40];
            &mut small
        }
        41..=160 => {
            medium = [0; 160];
            &mut medium
        }
        size => {
            large = vec![0; size];
            &mut large
        }
    };
    let (product, rest) = scratch.split_at_mut(count);
    let (first, second) = rest.split_at_mut(long_len);
    if std::ptr::eq(x.0, y.0) && long_len >= MIN_SQUARED {
        square_limbs(read(x, first), product);
    } else {
        let long = read(long, first);
        for (index, &factor) in read(short, second).iter().enumerate() {
            product[index + long.len()] = add_multiple(&mut product[index..], long, factor);
        }
    }
    work(product, rest);
}

/// The limbs from which it pays to multiply each pair of them only once.
const MIN_SQUARED: usize = 12;

fn square_limbs(x: &[u64], product: &mut [u64]) {
    for (index, &factor) in x.iter().enumerate() {
        product[index + x.len()] = add_multiple(&mut product[2 * index + 1..], &x[index + 1..], factor);
    }
    let (mut shifted_out, mut carry) = (0, false);
    for ([low, high], &x) in product.as_chunks_mut().0.iter_mut().zip(x) {
        let sum;
        let pair = u128::from(*high) << 64 | u128::from(*low);
        (sum, carry) = (pair << 1 | shifted_out).carrying_add(u128::from(x) * u128::from(x), carry);
        (*low, *high, shifted_out) = (sum as u64, (sum >> 64) as u64, pair >> 127);
    }
}
