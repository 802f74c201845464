//! Modified UTF-8 (JVMS §4.4.7): UTF-16 units in one to three bytes each, with no zero byte.

use std::borrow::Cow;

/// One in every byte.
const ONES: u64 = u64::MAX / 0xFF;

/// The UTF-16 units of `bytes`. Unpaired surrogates are kept, and a malformed byte stands for itself.
pub fn units(mut bytes: &[u8]) -> impl Iterator<Item = u16> + Clone {
    std::iter::from_fn(move || {
        let (unit, length) = decode(bytes).or_else(|| Some(((*bytes.first()?).into(), 1)))?;
        bytes = &bytes[length..];
        Some(unit)
    })
}

/// Decodes to UTF-16, as [`units`] does.
pub fn to_utf16(bytes: &[u8]) -> Vec<u16> {
    if bytes.is_ascii() { bytes.iter().map(|&byte| byte.into()).collect() } else { units(bytes).collect() }
}

/// Encodes UTF-16, unpaired surrogates included.
pub fn from_utf16(units: &[u16]) -> Vec<u8> {
    encode(units.iter().copied(), units.len())
}

/// Decodes to a Rust string, in which an unpaired surrogate becomes U+FFFD.
pub fn to_string_lossy(bytes: &[u8]) -> Cow<'_, str> {
    match str::from_utf8(bytes) {
        Ok(text) => Cow::Borrowed(text),
        Err(_) => char::decode_utf16(units(bytes)).map(|unit| unit.unwrap_or(char::REPLACEMENT_CHARACTER)).collect(),
    }
}

/// Encodes a Rust string.
pub fn from_str(text: &str) -> Cow<'_, [u8]> {
    if text.bytes().all(|byte| byte != 0 && byte < 0xF0) {
        Cow::Borrowed(text.as_bytes())
    } else {
        Cow::Owned(encode(text.encode_utf16(), text.len()))
    }
}

/// Whether `bytes` is modified UTF-8 with every unit in its shortest form.
#[inline]
pub fn is_valid(bytes: &[u8]) -> bool {
    check(bytes, false)
}

/// Class files before version 48 may use `overlong` forms.
#[inline]
pub(crate) fn check(bytes: &[u8], overlong: bool) -> bool {
    is_plain(bytes) || check_each_unit(bytes, overlong)
}

/// Counts the bytes outside `1..=0x7F`.
pub(crate) fn count_special(bytes: &[u8]) -> usize {
    let count = |chunk: &[u8]| chunk.iter().map(|&byte| u8::from(byte as i8 <= 0)).sum::<u8>();
    let (chunks, rest) = bytes.as_chunks::<128>();
    chunks.iter().map(|chunk| usize::from(count(chunk))).sum::<usize>() + usize::from(count(rest))
}

/// As [`count_special`], for the first one to eight bytes.
#[inline]
pub(crate) fn count_special_in_prefix(bytes: &[u8], length: usize) -> usize {
    let Some(&word) = bytes.first_chunk() else { return count_special(&bytes[..length]) };
    let word = u64::from_le_bytes(word);
    let plain = ((word & (0x7F * ONES)) + 0x7F * ONES) & !word;
    // Each byte of the product is the sum of the flags up to it.
    let sums = (!plain >> 7 & ONES).wrapping_mul(ONES);
    usize::from((sums >> (8 * (length - 1))) as u8)
}

#[cold]
fn check_each_unit(mut bytes: &[u8], overlong: bool) -> bool {
    loop {
        bytes = match *bytes {
            [] => return true,
            [0x01..=0x7F, ref rest @ ..]
            | [0xC2..=0xDF, 0x80..=0xBF, ref rest @ ..]
            | [0xC0, 0x80, ref rest @ ..]
            | [0xE1..=0xEF, 0x80..=0xBF, 0x80..=0xBF, ref rest @ ..]
            | [0xE0, 0xA0..=0xBF, 0x80..=0xBF, ref rest @ ..] => rest,
            [0xC0..=0xC1, 0x80..=0xBF, ref rest @ ..] | [0xE0, 0x80..=0x9F, 0x80..=0xBF, ref rest @ ..] if overlong => {
                rest
            }
            _ => return false,
        };
    }
}

/// Whether every byte is in `1..=0x7F`. It reads whole words, of which the last may overlap the one before.
#[inline]
fn is_plain(bytes: &[u8]) -> bool {
    let flaws = |word: u64| word | word.wrapping_sub(ONES);
    let seen = if let Some(last) = bytes.last_chunk() {
        bytes.as_chunks().0.iter().chain([last]).fold(0, |seen, &word| seen | flaws(u64::from_ne_bytes(word)))
    } else if let (Some(&first), Some(&last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        flaws(u64::from(u32::from_ne_bytes(first)) << 32 | u64::from(u32::from_ne_bytes(last)))
    } else {
        return bytes.iter().all(|byte| (1..=0x7F).contains(byte));
    };
    seen & (0x80 * ONES) == 0
}

#[inline]
fn decode(bytes: &[u8]) -> Option<(u16, usize)> {
    let bits = |byte: u8, mask: u8| u16::from(byte & mask);
    match *bytes {
        [a @ 0x01..=0x7F, ..] => Some((a.into(), 1)),
        [a @ 0xC0..=0xDF, b @ 0x80..=0xBF, ..] => Some((bits(a, 0x1F) << 6 | bits(b, 0x3F), 2)),
        [a @ 0xE0..=0xEF, b @ 0x80..=0xBF, c @ 0x80..=0xBF, ..] => {
            Some((bits(a, 0x0F) << 12 | bits(b, 0x3F) << 6 | bits(c, 0x3F), 3))
        }
        _ => None,
    }
}

/// The number of bytes that encode `unit`.
pub fn encoded_length(unit: u16) -> usize {
    match unit {
        0x01..=0x7F => 1,
        0 | 0x80..=0x7FF => 2,
        _ => 3,
    }
}

fn encode(units: impl Iterator<Item = u16>, capacity: usize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(capacity);
    let tail = |bits: u16| 0x80 | (bits & 0x3F) as u8;
    for unit in units {
        match encoded_length(unit) {
            1 => bytes.push(unit as u8),
            2 => bytes.extend([0xC0 | (unit >> 6) as u8, tail(unit)]),
            _ => bytes.extend([0xE0 | (unit >> 12) as u8, tail(unit >> 6), tail(unit)]),
        }
    }
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn valid_texts_are_those_that_encoding_gives() {
        const EDGES: [u8; 14] = [0, 1, 0x7F, 0x80, 0x9F, 0xA0, 0xBF, 0xC0, 0xC1, 0xC2, 0xDF, 0xE0, 0xEF, 0xF0];
        for first in 0..=u8::MAX {
            for text in EDGES.into_iter().flat_map(|second| EDGES.map(|third| [first, second, third])) {
                for text in (1..=3).map(|length| &text[..length]) {
                    assert_eq!(is_valid(text), from_utf16(&to_utf16(text)) == text, "{text:x?}");
                    let end = std::iter::successors(Some(text), |rest| Some(&rest[decode(rest)?.1..])).last();
                    assert_eq!(check(text, true), end == Some(&[]), "{text:x?}");
                }
            }
        }
    }
}
