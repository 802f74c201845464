//! The whole groups of Base64. The library does padding and lines.

use std::sync::LazyLock;

use base64::Engine;
use base64::engine::Simd;
use base64::engine::general_purpose::NO_PAD;

use super::Wide;
use super::arguments::Array;
use super::arrays::first_pair;

/// How many groups the crate converts at a time.
const PIECE: usize = 256;

/// Each of these has the usual alphabet first, and then that for URLs.
static DIGITS: [&[u8; 64]; 2] = [
    b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/",
    b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_",
];
static VALUES: [[i8; 128]; 2] = [values(DIGITS[0]), values(DIGITS[1])];
static ENGINES: LazyLock<[Simd; 2]> = LazyLock::new(|| [Simd::standard(NO_PAD), Simd::url_safe(NO_PAD)]);

const fn values(digits: &[u8; 64]) -> [i8; 128] {
    let (mut values, mut value) = ([-1; 128], 0);
    while value < digits.len() {
        values[digits[value] as usize] = value as i8;
        value += 1;
    }
    values
}

#[inline(always)]
#[expect(clippy::too_many_arguments)]
pub(super) fn encode(
    wide: Wide,
    _encoder: u64,
    from: Array<u8>,
    start: usize,
    end: usize,
    to: Array<u8>,
    at: usize,
    is_url: i32,
) -> Option<()> {
    let (from, alphabet) = (from.range(start, end).filter(|from| from.len() % 3 == 0)?, usize::from(is_url != 0));
    let to = to.part(at, from.len() / 3 * 4).filter(|to| !to.overlaps(from))?;
    if let Some(wide) = wide {
        wide.encode_base64(DIGITS[alphabet], from.0, to.0);
        return Some(());
    }
    let mut digits = [0; 4 * PIECE];
    for (from, to) in from.0.chunks(3 * PIECE).zip(to.0.chunks(4 * PIECE)) {
        Array(from).read(|bytes| ENGINES[alphabet].encode_slice(bytes, &mut digits)).ok()?;
        Array(to).fill(digits.iter().copied());
    }
    Some(())
}

/// Stops at the first group that has something else than digits, and gives the number of bytes written.
#[expect(clippy::too_many_arguments)]
#[inline(always)]
pub(super) fn decode(
    wide: Wide,
    _decoder: u64,
    from: Array<u8>,
    start: usize,
    end: usize,
    to: Array<u8>,
    at: usize,
    is_url: i32,
    _is_mime: i32,
) -> Option<i32> {
    let (from, to, alphabet) = (from.range(start, end)?, to.range(at, to.len())?, usize::from(is_url != 0));
    // It reads a group before it writes it, so it can work in place.
    (!to.is_ahead_of(from)).then_some(())?;
    if let Some(wide) = wide {
        return Some(3 * wide.decode_base64(&VALUES[alphabet], from.0, to.0) as i32);
    }
    let [.., plus, slash] = *DIGITS[alphabet];
    let is_other =
        |it: u8, _| ((it | 32).wrapping_sub(b'a') > 25) & (it.wrapping_sub(b'0') > 9) & (it != plus) & (it != slash);
    let digits = from.read(|text| first_pair(text, text, is_other)).unwrap_or(from.len());
    let (groups, mut bytes, mut done) = ((digits / 4).min(to.len() / 3), [0; 3 * PIECE], 0);
    for digits in from.0[..4 * groups].chunks(4 * PIECE) {
        let Ok(count) = Array(digits).read(|digits| ENGINES[alphabet].decode_slice(digits, &mut bytes)) else { break };
        to.part(done, count)?.fill(bytes.iter().copied());
        done += count;
    }
    Some(done as i32)
}
