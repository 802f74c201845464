//! Base64 without padding (RFC 4648), after Muła and Lemire's "Base64 encoding and decoding at almost the speed of a memory
//! copy".

use super::*;

/// The bytes that a vector of digits stands for.
const BYTES: usize = WIDTH / 4 * 3;

impl Avx512 {
    /// Writes four digits for each three bytes.
    #[inline]
    pub fn encode_base64(self, digits: &[u8; 64], from: &[Cell<u8>], to: &[Cell<u8>]) {
        // SAFETY: `self` proves that the instructions are there.
        unsafe { encode(digits, from, to) }
    }

    /// Decodes groups of four digits, up to the first group that has something else, and gives their number. `values` has
    /// a negative number for a character that is no digit.
    #[inline]
    pub fn decode_base64(self, values: &[i8; 128], from: &[Cell<u8>], to: &[Cell<u8>]) -> usize {
        // SAFETY: as above.
        unsafe { decode(values, from, to) }
    }
}

#[inline]
#[target_feature(enable = "avx512vbmi,bmi2")]
fn encode(digits: &[u8; 64], from: &[Cell<u8>], to: &[Cell<u8>]) {
    let (digits, spread) = (load(digits), load(&table!(WIDTH, |i| (i / 4 * 3 + [1, 0, 2, 1][i % 4]) as u8)));
    let starts = _mm512_set1_epi64(i64::from_le_bytes([10, 4, 22, 16, 42, 36, 54, 48]));
    let convert = |bytes| {
        let values = _mm512_multishift_epi64_epi8(starts, _mm512_permutexvar_epi8(spread, bytes));
        _mm512_permutexvar_epi8(values, digits)
    };
    let (mut from, mut to) = (from, to);
    while from.len() >= WIDTH && to.len() >= WIDTH {
        store(&to[..WIDTH], convert(load(&from[..WIDTH])));
        (from, to) = (&from[BYTES..], &to[WIDTH..]);
    }
    for (from, to) in from.chunks(BYTES).zip(to.chunks(WIDTH)) {
        store(to, convert(load(from)));
    }
}

#[inline]
#[target_feature(enable = "avx512vbmi,bmi1,bmi2")]
fn decode(values: &[i8; 128], from: &[Cell<u8>], to: &[Cell<u8>]) -> usize {
    let (low, high) = (load(&values[..WIDTH]), load(&values[WIDTH..]));
    let gather = load(&table!(WIDTH, |i| (i / 3 * 4 + 2 - i % 3) as u8));
    let convert = |digits| {
        let values = _mm512_permutex2var_epi8(low, digits, high);
        let pairs = _mm512_maddubs_epi16(values, _mm512_set1_epi16(1 << 8 | 1 << 6));
        let groups = _mm512_madd_epi16(pairs, _mm512_set1_epi32(1 << 16 | 1 << 12));
        (_mm512_permutexvar_epi8(gather, groups), _mm512_movepi8_mask(_mm512_or_si512(values, digits)))
    };
    let mut groups = 0;
    for (from, to) in from.as_chunks::<WIDTH>().0.iter().zip(to.as_chunks::<BYTES>().0) {
        let (bytes, 0) = convert(load(from)) else { break };
        store(to, bytes);
        groups += WIDTH / 4;
    }
    let (from, to) = (&from[groups * 4..], &to[groups * 3..]);
    let (bytes, others) = convert(load(from));
    let last = ((others.trailing_zeros() as usize).min(from.len()) / 4).min(to.len() / 3);
    store(&to[..last * 3], bytes);
    groups + last
}
