//! Comparing, searching and encoding the content of strings: Latin-1 bytes, or UTF-16 in the processor's byte order.

use jvm_sys::avx512::Avx512;
use jvm_sys::numbers::Unit;
use jvm_sys::processor::with_wide_vectors;
use smallvec::SmallVec;

use super::Wide;
use super::arguments::{Array, Element};
use super::arrays::first_pair;

#[inline(always)]
pub(super) fn compare<A: Element + Unit, B: Element + Unit>(wide: Wide, a: Array<A>, b: Array<B>) -> Option<i32> {
    let order = |a: &[A], b: &[B]| {
        let index = match wide {
            Some(wide) => wide.first_difference(a, b),
            None => first_pair(a, b, |x, y| x.into() != y.into()),
        };
        index.map_or(a.len() as i32 - b.len() as i32, |at| i32::from(a[at].into()) - i32::from(b[at].into()))
    };
    Some(a.read(|a| b.read(|b| order(a, b))))
}

/// Searches the elements from `start` to `end`, and gives the index in `text`, or -1.
#[inline(always)]
fn search<T: Element>(
    text: Array<T>,
    start: usize,
    end: usize,
    find: impl FnOnce(&[T]) -> Option<usize>,
) -> Option<i32> {
    Some(text.range(start.min(end), end)?.read(find).map_or(-1, |index| (start + index) as i32))
}

/// Library versions differ in what they do when the range is backwards.
#[inline(always)]
pub(super) fn find_unit<T>(wide: Wide, text: Array<T>, wanted: i32, start: usize, end: usize) -> Option<i32>
where
    T: Element + Unit + TryFrom<i32>,
{
    let wanted = T::try_from(wanted).ok().filter(|_| start <= end)?;
    search(text, start, end, |text| match wide {
        Some(wide) => wide.find_unit(text, wanted),
        None => first_pair(text, text, |unit, _| unit == wanted),
    })
}

#[inline(always)]
fn position<T: Unit>(wide: Wide, text: &[T], wanted: &[T]) -> Option<usize> {
    if let Some(wide) = wide {
        return wide.find(text, wanted);
    }
    let (first, last, mut start) = (*wanted.first()?, *wanted.last()?, 0);
    loop {
        let ends = text.get(start + wanted.len() - 1..)?;
        start += first_pair(&text[start..], ends, |head, tail| (head == first) & (tail == last))?;
        if text[start..].starts_with(wanted) {
            return Some(start);
        }
        start += 1;
    }
}

#[inline(always)]
pub(super) fn find<T: Element + Unit>(
    wide: Wide,
    text: Array<T>,
    end: usize,
    wanted: Array<T>,
    length: usize,
    start: usize,
) -> Option<i32> {
    let wanted = wanted.part(0, length).filter(|_| length > 0)?;
    search(text, start, end, |text| wanted.read(|wanted| position(wide, text, wanted)))
}

#[inline(always)]
pub(super) fn find_latin1(
    wide: Wide,
    text: Array<u16>,
    end: usize,
    wanted: Array<u8>,
    length: usize,
    start: usize,
) -> Option<i32> {
    let wanted: SmallVec<[u16; 64]> = wanted.part(0, length).filter(|_| length > 0)?.values().map(u16::from).collect();
    search(text, start, end, |text| position(wide, text, &wanted))
}

#[expect(clippy::too_many_arguments)]
pub(super) fn find_in_part(
    wide: Wide,
    text: Array<u16>,
    text_start: usize,
    text_length: usize,
    wanted: Array<u16>,
    wanted_start: usize,
    length: usize,
    start: i32,
) -> Option<i32> {
    let (text, wanted) = (text.part(text_start, text_length)?, wanted.part(wanted_start, length)?);
    find(wide, text, text_length, wanted, length, start.max(0) as usize)
}

#[inline(always)]
pub(super) fn has_negatives(wide: Wide, bytes: Array<u8>, start: usize, length: usize) -> Option<bool> {
    Some(count_positives(wide, bytes, start, length)? as usize != length)
}

#[inline(always)]
pub(super) fn count_positives(wide: Wide, bytes: Array<u8>, start: usize, length: usize) -> Option<i32> {
    let count = |bytes: &[u8]| match wide {
        Some(wide) => wide.first_not_ascii(bytes),
        None if bytes.is_ascii() => None,
        None => first_pair(bytes, bytes, |byte, _| !byte.is_ascii()),
    };
    Some(bytes.part(start, length)?.read(count).unwrap_or(length) as i32)
}

#[inline(always)]
pub(super) fn inflate(
    wide: Wide,
    from: Array<u8>,
    start: usize,
    to: Array<u16>,
    at: usize,
    length: usize,
) -> Option<()> {
    let (from, to) = (from.part(start, length)?, to.part(at, length)?);
    match wide {
        Some(wide) => wide.widen(from.0, to.0),
        None => convert(from, to, u16::from),
    }
    Some(())
}

#[inline(never)]
fn convert<A: Element, B: Element>(from: Array<A>, to: Array<B>, convert: impl Fn(A) -> B) {
    with_wide_vectors(
        to.len(),
        #[inline(always)]
        || to.fill(from.values().map(convert)),
    );
}

/// Copies characters to bytes up to the first that is above `MAX`, and gives their number.
#[inline(always)]
pub(super) fn encode<const MAX: u16>(
    wide: Wide,
    from: Array<u16>,
    start: usize,
    to: Array<u8>,
    at: usize,
    length: usize,
) -> Option<i32> {
    let (from, to) = (from.part(start, length)?, to.part(at, length)?);
    if let Some(wide) = wide {
        return Some(wide.narrow(from.0, to.0, MAX) as i32);
    }
    let count = from.read(|chars| first_pair(chars, chars, |char, _| char > MAX)).unwrap_or(length);
    convert(from, to.part(0, count)?, |char| char as u8);
    Some(count as i32)
}

/// Gives the index after the last character. What it has written when it refuses, the library writes again.
#[inline(always)]
pub(super) fn decode_utf8(
    wide: Avx512,
    from: Array<u8>,
    start: usize,
    end: usize,
    to: Array<u16>,
    at: usize,
    _replaces: i32,
) -> Option<i32> {
    Some((at + wide.decode_utf8(from.range(start, end)?.0, to.0.get(at..)?)?) as i32)
}

#[inline(always)]
pub(super) fn utf8_size(wide: Avx512, chars: Array<u16>) -> Option<i32> {
    wide.utf8_size(chars.0)?.try_into().ok()
}

#[inline(always)]
pub(super) fn encode_utf8(wide: Avx512, from: Array<u16>, to: Array<u8>) -> Option<()> {
    wide.encode_utf8(from.0, to.0)
}

#[inline(always)]
pub(super) fn get_chars(
    wide: Wide,
    from: Array<u16>,
    start: usize,
    end: usize,
    to: Array<u16>,
    at: usize,
) -> Option<()> {
    let from = from.range(start, end)?;
    to.part(at, from.len())?.copy_from(wide, from);
    Some(())
}

#[inline(always)]
pub(super) fn to_bytes(wide: Wide, from: Array<u16>, start: usize, length: usize, to: Array<u16>) -> Option<()> {
    get_chars(wide, from, start, start + length, to, 0)
}
