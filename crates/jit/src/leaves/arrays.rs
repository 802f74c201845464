//! Copying, comparing and hashing arrays.

use jvm_heap::layout::ELEMENTS_OFFSET;
use jvm_runtime::Obj;
use jvm_sys::processor::with_wide_vectors;

use super::arguments::{Array, Element};

pub(super) fn copy(from: Obj, start: i32, to: Obj, at: i32, count: i32) -> Option<()> {
    jvm_runtime::object::try_copy_array(from, start, to, at, count).then_some(())
}

pub(super) fn equals(a: Array<u8>, b: Array<u8>) -> Option<bool> {
    Some(a.read(|a| b.read(|b| a == b)))
}

/// The first index at which two ranges of `1 << shift`-byte elements differ, or the complement of how many were left
/// unchecked. The ranges are given as `Unsafe` takes them.
pub(super) fn mismatch(a: Array<u8>, a_at: u64, b: Array<u8>, b_at: u64, length: usize, shift: usize) -> Option<i32> {
    let start = |offset: u64| (offset as usize).checked_sub(ELEMENTS_OFFSET).filter(|&start| start < 1 << 40);
    let (a, b) = (a.part(start(a_at)?, length << (shift & 3))?, b.part(start(b_at)?, length << (shift & 3))?);
    Some(a.read(|a| b.read(|b| first_difference(a, b))).map_or(!0, |index| (index >> shift) as i32))
}

/// As far as the shorter goes.
#[inline(always)]
pub(super) fn first_difference<T: Element + Eq>(a: &[T], b: &[T]) -> Option<usize> {
    let pairs = a.as_chunks::<16>().0.iter().zip(b.as_chunks::<16>().0);
    let same = 16 * pairs.take_while(|(x, y)| x == y).count();
    a[same..].iter().zip(&b[same..]).position(|(x, y)| x != y).map(|index| same + index)
}

pub(super) fn hash_from_zero<T: Element + Into<i32>>(array: Array<T>) -> Option<i32> {
    Some(hash(0, array))
}

pub(super) fn hash_from_one<T: Element + Into<i32>>(array: Array<T>) -> Option<i32> {
    Some(hash(1, array))
}

/// `element_type` is as for `newarray` (JVMS §6.5), where `boolean` stands for an unsigned byte.
pub(super) fn hash_part(array: Obj, start: usize, length: usize, initial: i32, element_type: i32) -> Option<i32> {
    match element_type {
        4 => Some(hash::<u8>(initial, Array::of(array)?.part(start, length)?)),
        5 => Some(hash::<u16>(initial, Array::of(array)?.part(start, length)?)),
        8 => Some(hash::<i8>(initial, Array::of(array)?.part(start, length)?)),
        9 => Some(hash::<i16>(initial, Array::of(array)?.part(start, length)?)),
        10 => Some(hash::<i32>(initial, Array::of(array)?.part(start, length)?)),
        _ => None,
    }
}

/// The polynomial in 31 that the library uses. Each lane sums every 32nd term, so no multiplication waits for another.
fn hash<T: Element + Into<i32>>(initial: i32, array: Array<T>) -> i32 {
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
