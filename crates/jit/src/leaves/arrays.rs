//! Copying, comparing and hashing arrays.

use jvm_heap::layout::ELEMENTS_OFFSET;
use jvm_runtime::Obj;
use jvm_runtime::object::{LONGEST_COPY, try_copy_array};
use jvm_sys::numbers::Unit;
use jvm_sys::processor::with_wide_vectors;

use super::Wide;
use super::arguments::{Array, Element};

pub(super) fn copy(from: Obj, start: i32, to: Obj, at: i32, count: i32) -> Option<()> {
    (count <= LONGEST_COPY && try_copy_array(from, start, to, at, count)).then_some(())
}

#[inline(always)]
pub(super) fn equals(a: Array<u8>, b: Array<u8>) -> Option<bool> {
    /// Compares the first and the last `N` bytes, which cover all.
    #[inline(always)]
    fn ends<const N: usize>(a: &[u8], b: &[u8]) -> bool {
        (a.first_chunk::<N>() == b.first_chunk()) & (a.last_chunk::<N>() == b.last_chunk())
    }
    let is_same = |a: &[u8], b: &[u8]| match a.len() {
        length if length != b.len() => false,
        16..=32 => ends::<16>(a, b),
        33..=64 => ends::<32>(a, b),
        _ => a == b,
    };
    Some(a.read(|a| b.read(|b| is_same(a, b))))
}

/// The first index at which two ranges of `1 << shift`-byte elements differ, or the complement of how many were left
/// unchecked. The ranges are given as `Unsafe` takes them.
#[inline(always)]
pub(super) fn mismatch(
    wide: Wide,
    a: Array<u8>,
    a_at: u64,
    b: Array<u8>,
    b_at: u64,
    length: usize,
    shift: usize,
) -> Option<i32> {
    let start = |offset: u64| (offset as usize).checked_sub(ELEMENTS_OFFSET).filter(|&start| start < 1 << 40);
    let (a, b) = (a.part(start(a_at)?, length << (shift & 3))?, b.part(start(b_at)?, length << (shift & 3))?);
    Some(a.read(|a| b.read(|b| first_difference(wide, a, b))).map_or(!0, |index| (index >> shift) as i32))
}

/// The same for ranges of bytes, or -1.
#[inline(always)]
pub(super) fn mismatch_bytes(
    wide: Wide,
    a: Array<u8>,
    a_start: usize,
    b: Array<u8>,
    b_start: usize,
    length: usize,
) -> Option<i32> {
    let (a, b) = (a.part(a_start, length)?, b.part(b_start, length)?);
    Some(a.read(|a| b.read(|b| first_difference(wide, a, b))).map_or(-1, |index| index as i32))
}

/// As far as the shorter goes.
#[inline(always)]
fn first_difference(wide: Wide, a: &[u8], b: &[u8]) -> Option<usize> {
    match wide {
        Some(wide) => wide.first_difference(a, b),
        None => first_pair(a, b, |x, y| x != y),
    }
}

/// The first index at which the units pass the test, as far as the shorter slice goes.
///
/// It tests a group at a time, without a branch inside it, which lets the compiler use vectors.
#[inline(never)]
pub(super) fn first_pair<A: Unit, B: Unit>(a: &[A], b: &[B], test: impl Fn(A, B) -> bool) -> Option<usize> {
    #[inline(always)]
    fn skip<A: Copy, B: Copy, const N: usize>(a: &[A], b: &[B], test: impl Fn(A, B) -> bool) -> usize {
        let mut skipped = 0;
        for (a, b) in a.as_chunks::<N>().0.iter().zip(b.as_chunks::<N>().0) {
            if (0..N).fold(false, |any, index| any | test(a[index], b[index])) {
                break;
            }
            skipped += N;
        }
        skipped
    }
    let mut start = with_wide_vectors(
        a.len(),
        #[inline(always)]
        || skip::<A, B, 32>(a, b, &test),
    );
    start += skip::<A, B, 8>(&a[start..], &b[start..], &test);
    a[start..].iter().zip(&b[start..]).position(|(&x, &y)| test(x, y)).map(|index| start + index)
}

/// An element that can be hashed.
pub(super) trait Term: Element + Into<i32> {
    const IS_SIGNED: bool = false;
}
impl Term for u8 {}
impl Term for u16 {}
impl Term for i8 {
    const IS_SIGNED: bool = true;
}
impl Term for i16 {
    const IS_SIGNED: bool = true;
}
impl Term for i32 {
    const IS_SIGNED: bool = true;
}

#[inline(always)]
pub(super) fn hash_from_zero<T: Term>(wide: Wide, array: Array<T>) -> Option<i32> {
    Some(hash(wide, 0, array))
}

#[inline(always)]
pub(super) fn hash_from_one<T: Term>(wide: Wide, array: Array<T>) -> Option<i32> {
    Some(hash(wide, 1, array))
}

/// `element_type` is as for `newarray` (JVMS §6.5), where `boolean` stands for an unsigned byte.
#[inline(always)]
pub(super) fn hash_part(
    wide: Wide,
    array: Obj,
    start: usize,
    length: usize,
    initial: i32,
    element_type: i32,
) -> Option<i32> {
    match element_type {
        4 => Some(hash::<u8>(wide, initial, Array::of(array)?.part(start, length)?)),
        5 => Some(hash::<u16>(wide, initial, Array::of(array)?.part(start, length)?)),
        8 => Some(hash::<i8>(wide, initial, Array::of(array)?.part(start, length)?)),
        9 => Some(hash::<i16>(wide, initial, Array::of(array)?.part(start, length)?)),
        10 => Some(hash::<i32>(wide, initial, Array::of(array)?.part(start, length)?)),
        _ => None,
    }
}

/// The polynomial in 31 that the library uses.
#[inline(always)]
fn hash<T: Term>(wide: Wide, initial: i32, array: Array<T>) -> i32 {
    match wide.filter(|_| array.len() >= 4) {
        Some(wide) => array.read(|values| wide.hash(initial, values, T::IS_SIGNED)),
        None => hash_in_lanes(initial, array),
    }
}

/// Each lane sums every 32nd term, so no multiplication waits for another.
#[inline(never)]
fn hash_in_lanes<T: Term>(initial: i32, array: Array<T>) -> i32 {
    const LANES: usize = 32;
    const STEP: i32 = 31i32.wrapping_pow(LANES as u32);
    let add = |hash: i32, term: i32| hash.wrapping_mul(31).wrapping_add(term);
    array.read(|values| {
        let (groups, rest) = values.as_chunks::<LANES>();
        let mut hash = initial;
        if !groups.is_empty() {
            hash = with_wide_vectors(
                values.len(),
                #[inline(always)]
                || {
                    let mut lanes = [0i32; LANES];
                    lanes[LANES - 1] = initial;
                    for group in groups {
                        lanes = std::array::from_fn(|i| lanes[i].wrapping_mul(STEP).wrapping_add(group[i].into()));
                    }
                    let weights: [i32; LANES] = std::array::from_fn(|i| 31i32.wrapping_pow((LANES - 1 - i) as u32));
                    (0..LANES).fold(0i32, |sum, i| sum.wrapping_add(lanes[i].wrapping_mul(weights[i])))
                },
            );
        }
        let (fours, rest) = rest.as_chunks::<4>();
        for four in fours {
            hash = hash.wrapping_mul(31 * 31 * 31 * 31).wrapping_add(four.map(Into::into).into_iter().fold(0, add));
        }
        rest.iter().map(|&value| value.into()).fold(hash, add)
    })
}
