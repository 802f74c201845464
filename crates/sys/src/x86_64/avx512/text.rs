//! Comparing, searching, converting and hashing text. A mask covers the last vector, so short text takes no loop.

use super::*;

impl Avx512 {
    /// The first index at which the slices differ, as far as the shorter goes.
    #[inline(always)]
    pub fn first_difference<A: Unit, B: Unit>(self, a: &[A], b: &[B]) -> Option<usize> {
        // SAFETY: `self` proves that the instructions are there.
        unsafe { first_difference(a, b) }
    }

    #[inline(always)]
    pub fn find_unit<T: Unit>(self, text: &[T], wanted: T) -> Option<usize> {
        // SAFETY: as above.
        unsafe { find_unit(text, wanted) }
    }

    /// Where `wanted` first occurs. An empty slice occurs nowhere.
    #[inline(always)]
    pub fn find<T: Unit>(self, text: &[T], wanted: &[T]) -> Option<usize> {
        // SAFETY: as above.
        unsafe { find(text, wanted) }
    }

    #[inline(always)]
    pub fn first_not_ascii(self, bytes: &[u8]) -> Option<usize> {
        // SAFETY: as above.
        unsafe { first_not_ascii(bytes) }
    }

    /// Copies bytes to as many characters.
    #[inline(always)]
    pub fn widen(self, from: &[Cell<u8>], to: &[Cell<u16>]) {
        // SAFETY: as above.
        unsafe { widen(from, to) }
    }

    /// Copies characters to as many bytes, up to the first that is above `max`, and gives their number.
    #[inline(always)]
    pub fn narrow(self, from: &[Cell<u16>], to: &[Cell<u8>], max: u16) -> usize {
        // SAFETY: as above.
        unsafe { narrow(from, to, max) }
    }

    /// For each value in turn, multiplies `initial` by 31 and adds the value.
    #[inline(always)]
    pub fn hash<T: Plain + Into<i32>>(self, initial: i32, values: &[T], is_signed: bool) -> i32 {
        // SAFETY: as above.
        unsafe { if is_signed { hash::<T, true>(initial, values) } else { hash::<T, false>(initial, values) } }
    }
}

#[inline]
#[target_feature(enable = "avx512bw")]
fn splat<T: Unit>(unit: T) -> __m512i {
    if size_of::<T>() == 1 { _mm512_set1_epi8(unit.into() as i8) } else { _mm512_set1_epi16(unit.into() as i16) }
}

#[inline]
#[target_feature(enable = "avx512bw")]
fn equal<T: Unit>(a: __m512i, b: __m512i) -> u64 {
    if size_of::<T>() == 1 { _mm512_cmpeq_epi8_mask(a, b) } else { _mm512_cmpeq_epi16_mask(a, b).into() }
}

#[inline]
#[target_feature(enable = "avx512bw")]
pub(super) fn widened(bytes: __m512i) -> __m512i {
    _mm512_cvtepu8_epi16(_mm512_castsi512_si256(bytes))
}

/// Walks two slices as far as the shorter goes, and gives the first index that `test` marks and `confirm` accepts.
#[inline]
#[target_feature(enable = "avx512bw,bmi1,bmi2")]
fn scan<A: Unit, B: Unit>(
    a: &[A],
    b: &[B],
    test: impl Fn(__m512i, __m512i) -> u64,
    confirm: impl Fn(usize) -> bool,
) -> Option<usize> {
    let (lanes, length, mut start) = (WIDTH / size_of::<A>().max(size_of::<B>()), a.len().min(b.len()), 0);
    loop {
        let is_last = length - start <= lanes;
        // SAFETY: `start` is within both slices, and so are the lanes that are read.
        let mut marks = unsafe {
            let (a, b) = (a.as_ptr().add(start), b.as_ptr().add(start));
            if is_last {
                let present = _bzhi_u64(!0, (length - start) as u32);
                test(load_lanes(a, present), load_lanes(b, present)) & present
            } else {
                test(load_lanes(a, first(lanes)), load_lanes(b, first(lanes))) & first(lanes)
            }
        };
        while marks != 0 {
            let index = start + marks.trailing_zeros() as usize;
            if confirm(index) {
                return Some(index);
            }
            marks &= marks - 1;
        }
        if is_last {
            return None;
        }
        start += lanes;
    }
}

/// # Safety
/// The units that `mask` marks can be read.
#[inline]
#[target_feature(enable = "avx512bw")]
unsafe fn load_lanes<T: Unit>(units: *const T, mask: u64) -> __m512i {
    // SAFETY: the caller's promise.
    unsafe {
        match size_of::<T>() {
            1 => _mm512_maskz_loadu_epi8(mask, units.cast()),
            _ => _mm512_maskz_loadu_epi16(mask as u32, units.cast()),
        }
    }
}

#[inline]
#[target_feature(enable = "avx512bw,bmi1,bmi2")]
fn first_difference<A: Unit, B: Unit>(a: &[A], b: &[B]) -> Option<usize> {
    let same = |a, b| match (size_of::<A>(), size_of::<B>()) {
        (1, 2) => equal::<B>(widened(a), b),
        (2, 1) => equal::<A>(a, widened(b)),
        _ => equal::<A>(a, b),
    };
    scan(a, b, |a, b| !same(a, b), |_| true)
}

#[inline]
#[target_feature(enable = "avx512bw,bmi1,bmi2")]
fn find_unit<T: Unit>(text: &[T], wanted: T) -> Option<usize> {
    scan(text, text, |units, _| equal::<T>(units, splat(wanted)), |_| true)
}

#[cold]
#[inline(never)]
fn is_same<T: Unit>(a: &[T], b: &[T]) -> bool {
    a == b
}

/// Compares in full only where the first and the last unit match.
#[inline]
#[target_feature(enable = "avx512bw,bmi1,bmi2")]
fn find<T: Unit>(text: &[T], wanted: &[T]) -> Option<usize> {
    let (head, tail, whole) = (splat(*wanted.first()?), splat(*wanted.last()?), load(wanted));
    let ends = text.get(wanted.len() - 1..)?;
    let is_at = |index: usize| {
        let found = &text[index..][..wanted.len()];
        _mm512_cmpneq_epi8_mask(load(found), whole) == 0 && (size_of_val(wanted) <= WIDTH || is_same(found, wanted))
    };
    scan(text, ends, |starts, ends| equal::<T>(starts, head) & equal::<T>(ends, tail), is_at)
}

#[inline]
#[target_feature(enable = "avx512bw,bmi1,bmi2")]
fn first_not_ascii(bytes: &[u8]) -> Option<usize> {
    scan(bytes, bytes, |bytes, _| _mm512_movepi8_mask(bytes), |_| true)
}

/// The characters in a vector.
pub(super) const CHARS: usize = WIDTH / 2;

#[inline]
#[target_feature(enable = "avx512bw,bmi2")]
fn widen(from: &[Cell<u8>], to: &[Cell<u16>]) {
    let copy = |from: &[Cell<u8>], to| store(to, widened(load(from)));
    let ((from, from_rest), (to, to_rest)) = (from.as_chunks::<CHARS>(), to.as_chunks::<CHARS>());
    for (from, to) in from.iter().zip(to) {
        copy(from, to);
    }
    copy(from_rest, to_rest);
}

#[inline]
#[target_feature(enable = "avx512bw,bmi1,bmi2")]
fn narrow(from: &[Cell<u16>], to: &[Cell<u8>], max: u16) -> usize {
    let convert = |from: &[Cell<u16>]| {
        let chars = load(from);
        (_mm512_zextsi256_si512(_mm512_cvtepi16_epi8(chars)), _mm512_cmpgt_epu16_mask(chars, splat(max)))
    };
    let mut done = 0;
    for (from, to) in from.as_chunks::<CHARS>().0.iter().zip(to.as_chunks::<CHARS>().0) {
        let (bytes, 0) = convert(from) else { break };
        store(to, bytes);
        done += CHARS;
    }
    let (bytes, too_large) = convert(&from[done..]);
    let last = (too_large.trailing_zeros() as usize).min(to.len() - done);
    store(&to[done..][..last], bytes);
    done + last
}

#[inline]
#[target_feature(enable = "avx512bw,bmi2")]
fn hash<T: Plain, const SIGNED: bool>(initial: i32, values: &[T]) -> i32 {
    const GROUP: usize = 64;
    /// From the 64th down, and then zeroes, so that a whole vector can be loaded from any of them.
    static POWERS: [i32; GROUP + 17] =
        table!(GROUP + 17, |i| if i <= GROUP { 31_i32.wrapping_pow((GROUP - i) as u32) } else { 0 });
    let add = |sums, values: &[T], power: usize| {
        let values = load(&values[..values.len().min(16)]);
        let terms = match (size_of::<T>(), SIGNED) {
            (1, true) => _mm512_cvtepi8_epi32(_mm512_castsi512_si128(values)),
            (1, false) => _mm512_cvtepu8_epi32(_mm512_castsi512_si128(values)),
            (2, true) => _mm512_cvtepi16_epi32(_mm512_castsi512_si256(values)),
            (2, false) => _mm512_cvtepu16_epi32(_mm512_castsi512_si256(values)),
            _ => values,
        };
        _mm512_add_epi32(sums, _mm512_mullo_epi32(terms, load(&POWERS[power..][..16])))
    };
    let (groups, rest) = values.as_chunks::<GROUP>();
    let mut sums = _mm512_zextsi128_si512(_mm_cvtsi32_si128(initial));
    for group in groups {
        let mut terms = _mm512_setzero_si512();
        for start in [0, 16, 32, 48] {
            terms = add(terms, &group[start..], start + 1);
        }
        sums = _mm512_add_epi32(_mm512_mullo_epi32(sums, _mm512_set1_epi32(POWERS[0])), terms);
    }
    sums = _mm512_mullo_epi32(sums, _mm512_set1_epi32(POWERS[GROUP - rest.len()]));
    for start in (0..rest.len()).step_by(16) {
        sums = add(sums, &rest[start..], GROUP - rest.len() + start + 1);
    }
    _mm512_reduce_add_epi32(sums)
}
