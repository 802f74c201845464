//! Comparing, searching and encoding the content of strings: Latin-1 bytes, or UTF-16 in the processor's byte order.

use jvm_sys::processor::with_wide_vectors;

use super::arguments::{Array, Element};
use super::arrays::first_difference;

pub(super) fn compare<T: Element + Eq + Into<i32>>(a: Array<T>, b: Array<T>) -> Option<i32> {
    let order = |a: &[T], b: &[T]| match first_difference(a, b) {
        Some(index) => a[index].into() - b[index].into(),
        None => a.len() as i32 - b.len() as i32,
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
    let found = if start < end { text.part(start, end - start)?.read(find) } else { None };
    Some(found.map_or(-1, |index| (start + index) as i32))
}

pub(super) fn find_byte(text: Array<u8>, wanted: i32, start: usize, end: usize) -> Option<i32> {
    let wanted = u8::try_from(wanted).ok()?;
    search(text, start, end, |text| memchr::memchr(wanted, text))
}

pub(super) fn find_bytes(text: Array<u8>, end: usize, wanted: Array<u8>, length: usize, start: usize) -> Option<i32> {
    let wanted = wanted.part(0, length).filter(|_| length > 0)?;
    search(text, start, end, |text| wanted.read(|wanted| memchr::memmem::find(text, wanted)))
}

pub(super) fn find_char(text: Array<u16>, wanted: i32, start: usize, end: usize) -> Option<i32> {
    let wanted = u16::try_from(wanted).ok().filter(|_| start <= end && end <= text.len())?;
    search(text, start, end, |text| position(text, |char| char == wanted))
}

/// Tests a group at a time, without a branch inside it, which lets the compiler use vectors.
#[inline(always)]
fn position<T: Element>(values: &[T], matches: impl Fn(T) -> bool) -> Option<usize> {
    let groups = values.as_chunks::<16>().0.iter();
    let passed = 16 * groups.take_while(|group| !group.iter().fold(false, |any, &value| any | matches(value))).count();
    values[passed..].iter().position(|&value| matches(value)).map(|index| passed + index)
}

pub(super) fn has_negatives(bytes: Array<u8>, start: usize, length: usize) -> Option<bool> {
    Some(!bytes.part(start, length)?.read(<[u8]>::is_ascii))
}

pub(super) fn count_positives(bytes: Array<u8>, start: usize, length: usize) -> Option<i32> {
    let count = |bytes: &[u8]| if bytes.is_ascii() { None } else { position(bytes, |byte| !byte.is_ascii()) };
    Some(bytes.part(start, length)?.read(count).unwrap_or(length) as i32)
}

pub(super) fn inflate(from: Array<u8>, start: usize, to: Array<u16>, at: usize, length: usize) -> Option<()> {
    let (from, to) = (from.part(start, length)?, to.part(at, length)?);
    with_wide_vectors(
        length,
        #[inline(always)]
        || to.fill(from.values().map(u16::from)),
    );
    Some(())
}

/// Copies characters to bytes up to the first that is above `MAX`, and gives their number.
pub(super) fn encode<const MAX: u16>(
    from: Array<u16>,
    start: usize,
    to: Array<u8>,
    at: usize,
    length: usize,
) -> Option<i32> {
    let (from, to) = (from.part(start, length)?, to.part(at, length)?);
    with_wide_vectors(
        length,
        #[inline(always)]
        || {
            let count = from.read(|chars| position(chars, |char| char > MAX)).unwrap_or(length);
            to.part(0, count)?.fill(from.values().map(|char| char as u8));
            Some(count as i32)
        },
    )
}

/// Library versions differ in what they return for text that is not all Latin-1, so that is left to them.
pub(super) fn compress(from: Array<u16>, start: usize, to: Array<u8>, at: usize, length: usize) -> Option<i32> {
    encode::<0xff>(from, start, to, at, length).filter(|&count| count as usize == length)
}

pub(super) fn get_chars(from: Array<u16>, start: usize, end: usize, to: Array<u16>, at: usize) -> Option<()> {
    let length = end.checked_sub(start)?;
    to.part(at, length)?.fill(from.part(start, length)?.values());
    Some(())
}
