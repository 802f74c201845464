//! Modified UTF-8 (JVMS §4.4.7): UTF-16 units in one to three bytes each, with no zero byte.

use std::borrow::Cow;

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

#[cold]
fn check_each_unit(mut bytes: &[u8], overlong: bool) -> bool {
    while let Some((unit, length)) = decode(bytes) {
        if length != encoded_length(unit) && !overlong {
            return false;
        }
        bytes = &bytes[length..];
    }
    bytes.is_empty()
}

/// Whether every byte is in `1..=0x7F`. It reads whole words, of which the last may overlap the one before.
#[inline]
fn is_plain(bytes: &[u8]) -> bool {
    const ONES: u64 = u64::MAX / 0xFF;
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
