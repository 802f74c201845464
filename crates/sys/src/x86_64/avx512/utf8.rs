//! Converting between UTF-8 and UTF-16, for text in the basic multilingual plane.

use super::text::{CHARS, widened};
use super::*;

impl Avx512 {
    /// Gives the number of characters, or `None` at what is malformed, beyond the plane or too long for `to`.
    #[inline(always)]
    pub fn decode_utf8(self, from: &[Cell<u8>], to: &[Cell<u16>]) -> Option<usize> {
        // SAFETY: `self` proves that the instructions are there.
        unsafe { decode(from, to) }
    }

    /// The number of bytes that the characters take, or `None` if there is a surrogate.
    #[inline(always)]
    pub fn utf8_size(self, chars: &[Cell<u16>]) -> Option<usize> {
        // SAFETY: as above.
        unsafe { size(chars) }
    }

    /// Encodes a surrogate like any other character, and gives `None` if `to` is too short.
    #[inline(always)]
    pub fn encode_utf8(self, from: &[Cell<u16>], to: &[Cell<u8>]) -> Option<()> {
        // SAFETY: as above.
        unsafe { encode(from, to) }
    }
}

#[inline]
#[target_feature(enable = "avx512bw")]
fn at_least(chars: __m512i, least: u16) -> u32 {
    _mm512_cmpge_epu16_mask(chars, _mm512_set1_epi16(least as i16))
}

#[inline]
#[target_feature(enable = "avx512bw")]
fn surrogates(chars: __m512i) -> u32 {
    at_least(chars, 0xd800) & !at_least(chars, 0xe000)
}

#[target_feature(enable = "avx512vbmi2,bmi2,popcnt")]
fn decode(from: &[Cell<u8>], to: &[Cell<u16>]) -> Option<usize> {
    let low_bits = |chars, count: u32| _mm512_and_si512(chars, _mm512_set1_epi16((1 << count) - 1));
    // `owed` marks the bytes that must continue a character which began in the last window.
    let (mut done, mut owed) = (0, 0);
    for start in (0..from.len()).step_by(CHARS) {
        let window = |ahead: usize| widened(load(&from[from.len().min(start + ahead)..]));
        let (bytes, present) = (window(0), first(from.len() - start) as u32);
        let (of_two, of_three) = (at_least(bytes, 0xc0), at_least(bytes, 0xe0));
        let continuing = at_least(bytes, 0x80) & !of_two;
        let twos = _mm512_or_si512(_mm512_slli_epi16::<6>(low_bits(bytes, 5)), low_bits(window(1), 6));
        let threes = _mm512_or_si512(_mm512_slli_epi16::<6>(twos), low_bits(window(2), 6));
        let chars = _mm512_mask_mov_epi16(_mm512_mask_mov_epi16(bytes, of_two, twos), of_three, threes);

        owed |= u64::from(of_two) << 1 | u64::from(of_three) << 2;
        let too_small = of_two & !at_least(chars, 0x80) | of_three & !at_least(chars, 0x800);
        if (owed as u32 ^ continuing) | too_small | surrogates(chars) | at_least(bytes, 0xf0) != 0 {
            return None;
        }
        let firsts = present & !continuing;
        let count = firsts.count_ones() as usize;
        // The last character may yet turn out to be malformed, and the caller then overwrites it.
        store(to.get(done..done + count)?, _mm512_mask_compress_epi16(chars, firsts, chars));
        (done, owed) = (done + count, owed >> CHARS);
    }
    (owed == 0).then_some(done)
}

#[target_feature(enable = "avx512bw,bmi2,popcnt")]
fn size(chars: &[Cell<u16>]) -> Option<usize> {
    let (mut size, mut found) = (chars.len(), 0);
    for chars in chars.chunks(CHARS) {
        let chars = load(chars);
        size += (at_least(chars, 0x80).count_ones() + at_least(chars, 0x800).count_ones()) as usize;
        found |= surrogates(chars);
    }
    (found == 0).then_some(size)
}

#[target_feature(enable = "avx512vbmi2,avx512vbmi,bmi2,popcnt")]
fn encode(from: &[Cell<u16>], mut to: &[Cell<u8>]) -> Option<()> {
    for chars in from.chunks(WIDTH / 4) {
        let values = _mm512_cvtepu16_epi32(_mm512_castsi512_si256(load(chars)));
        // Each byte is six bits from one of the `starts`, with its marks.
        let sequence = |starts: i64, bits: i32, marks: i32| {
            let bytes = _mm512_multishift_epi64_epi8(_mm512_set1_epi64((starts + 0x20_2020) << 32 | starts), values);
            _mm512_or_si512(_mm512_and_si512(bytes, _mm512_set1_epi32(bits)), _mm512_set1_epi32(marks))
        };
        let from = |least| _mm512_cmpge_epu32_mask(values, _mm512_set1_epi32(least));
        let bytes = _mm512_mask_mov_epi32(values, from(0x80), sequence(0x0006, 0x3f1f, 0x80c0));
        let bytes = _mm512_mask_mov_epi32(bytes, from(0x800), sequence(0x00_060c, 0x3f_3f0f, 0x80_80e0));
        let used = (_mm512_movepi8_mask(bytes) | 0x1111_1111_1111_1111) & first(4 * chars.len());
        let (part, rest) = to.split_at_checked(used.count_ones() as usize)?;
        store(part, _mm512_mask_compress_epi8(bytes, used, bytes));
        to = rest;
    }
    Some(())
}
