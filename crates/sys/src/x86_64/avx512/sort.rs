//! Quicksort that partitions with vectors, and finishes with bitonic networks.
//!
//! Each index comes from values that were read once, so another thread's writes can spoil only the order.

use std::hint::select_unpredictable;

use super::*;

impl Avx512 {
    /// Returns false, with the values in some other order, if the pivots keep being bad or if `is_interrupted`.
    #[inline]
    pub fn sort<T: Key>(self, values: &[Cell<T>], order: Order, is_interrupted: &dyn Fn() -> bool) -> bool {
        let depth = 2 * (values.len() | 1).ilog2();
        // SAFETY: `self` proves that the instructions are there.
        unsafe { sort(values, order, depth, is_interrupted) }
    }
}

/// How many vectors a partition reads at once.
const BATCH: usize = 8;

const fn lanes<T>() -> usize {
    WIDTH / size_of::<T>()
}

/// Picks an instruction by the size of `T`.
macro_rules! sized {
    ($narrow:ident | $wide:ident($($operand:expr),*)) => {
        if size_of::<T>() == 4 { $narrow($($operand),*) } else { $wide($($operand),*) }
    };
}

/// Turns values into integers that have their order, and back.
#[derive(Clone, Copy)]
struct Coding(__m512i);

impl Coding {
    #[inline]
    #[target_feature(enable = "avx512f")]
    fn apply<T>(self, values: __m512i) -> __m512i {
        let signs = if size_of::<T>() == 4 { _mm512_srai_epi32::<31>(values) } else { _mm512_srai_epi64::<63>(values) };
        _mm512_xor_si512(values, _mm512_and_si512(signs, self.0))
    }
}

const fn greatest<T>() -> i64 {
    i64::MAX >> (64 - 8 * size_of::<T>())
}

#[inline]
#[target_feature(enable = "avx512f")]
fn splat<T>(key: i64) -> __m512i {
    sized!(_mm512_set1_epi32 | _mm512_set1_epi64(key as _))
}

#[target_feature(enable = "avx512bw,bmi2,popcnt")]
fn sort<T: Key>(mut values: &[Cell<T>], order: Order, mut depth: u32, is_interrupted: &dyn Fn() -> bool) -> bool {
    let coding = Coding(splat::<T>(if order == Order::Floating { greatest::<T>() } else { 0 }));
    while values.len() > 16 * lanes::<T>() {
        if depth == 0 || is_interrupted() {
            return false;
        }
        depth -= 1;
        let pivot = pivot(values, coding);
        let mut below = partition(values, coding, pivot);
        if below > 0 {
            if !sort(&values[..below], order, depth, is_interrupted) {
                return false;
            }
        } else if pivot == greatest::<T>() {
            return true;
        } else {
            // The pivot is the least, so those that equal it need no sorting.
            below = partition(values, coding, pivot + 1);
        }
        values = &values[below..];
    }
    match values.len().div_ceil(lanes::<T>()) {
        ..=1 => network::<T, 1>(values, coding),
        2 => network::<T, 2>(values, coding),
        3..=4 => network::<T, 4>(values, coding),
        5..=8 => network::<T, 8>(values, coding),
        _ => network::<T, 16>(values, coding),
    }
    true
}

/// The median of a vector of samples.
#[inline]
#[target_feature(enable = "avx512bw,bmi2")]
fn pivot<T: Key>(values: &[Cell<T>], coding: Coding) -> i64 {
    let (mut samples, stride) = ([values[0].get(); 16], values.len() / lanes::<T>());
    for (index, sample) in samples[..lanes::<T>()].iter_mut().enumerate() {
        *sample = values[index * stride + stride / 2].get();
    }
    let middle = words(sort_lanes::<T>(coding.apply::<T>(load(&samples))))[4];
    if size_of::<T>() == 4 { (middle as i32).into() } else { middle as i64 }
}

/// Moves the values below the pivot to the front, and gives their number.
///
/// A batch from each end waits in registers. That leaves two gaps to write to, and reading widens the narrower.
#[target_feature(enable = "avx512bw,bmi2,popcnt")]
fn partition<T: Key>(values: &[Cell<T>], coding: Coding, pivot: i64) -> usize {
    let (lanes, batch) = (lanes::<T>(), BATCH * lanes::<T>());
    let mut ends = Ends { values, coding, pivot: splat::<T>(pivot), left: 0, right: values.len() };
    let (mut start, mut end) = (batch + values.len() % batch, values.len() - batch);
    let waiting = [read(values, 0), read(values, end)];
    for odd in values[batch..start].chunks(lanes) {
        ends.add(load(odd), odd.len());
    }
    while start < end {
        let from_left = start - ends.left <= ends.right - end;
        let vectors = read(values, select_unpredictable(from_left, start, end - batch));
        (start, end) = select_unpredictable(from_left, (start + batch, end), (start, end - batch));
        for vector in vectors {
            ends.add(vector, lanes);
        }
    }
    for &vector in waiting.as_flattened() {
        ends.add(vector, lanes);
    }
    ends.left
}

#[inline]
#[target_feature(enable = "avx512bw,bmi2")]
fn read<T: Key>(values: &[Cell<T>], start: usize) -> [__m512i; BATCH] {
    let (mut vectors, values) = ([_mm512_setzero_si512(); BATCH], &values[start..][..BATCH * lanes::<T>()]);
    for (index, vector) in vectors.iter_mut().enumerate() {
        *vector = load(&values[index * lanes::<T>()..]);
    }
    vectors
}

/// The values before `left` are below the pivot, and those from `right` on are not.
struct Ends<'a, T> {
    values: &'a [Cell<T>],
    coding: Coding,
    pivot: __m512i,
    left: usize,
    right: usize,
}

impl<T: Key> Ends<'_, T> {
    /// Takes the first `count` lanes. It writes a whole vector at each end.
    #[inline]
    #[target_feature(enable = "avx512bw,bmi2,popcnt")]
    fn add(&mut self, vector: __m512i, count: usize) {
        let keys = self.coding.apply::<T>(vector);
        let below = match size_of::<T>() {
            4 => _mm512_cmplt_epi32_mask(keys, self.pivot),
            _ => _mm512_cmplt_epi64_mask(keys, self.pivot).into(),
        } & first(count) as u16;
        let above = !below & first(count) as u16;
        let pick =
            |mask: u16, rest| sized!(_mm512_mask_compress_epi32 | _mm512_mask_compress_epi64(rest, mask as _, vector));
        let split = pick(below, partners::<T>(pick(above, vector), lanes::<T>() - 1));
        store(&self.values[self.left..self.left + lanes::<T>()], split);
        store(&self.values[self.right - lanes::<T>()..self.right], split);
        let fewer = below.count_ones() as usize;
        (self.left, self.right) = (self.left + fewer, self.right + fewer - count);
    }
}

/// Sorts what fits in `N` vectors.
#[inline(never)]
#[target_feature(enable = "avx512bw,bmi2")]
fn network<T: Key, const N: usize>(values: &[Cell<T>], coding: Coding) {
    let part = |index: usize| &values[values.len().min(index * lanes::<T>())..];
    let mut vectors = [splat::<T>(greatest::<T>()); N];
    for (index, vector) in vectors.iter_mut().enumerate() {
        let keys = coding.apply::<T>(load(part(index)));
        *vector = sort_lanes::<T>(_mm512_mask_mov_epi8(*vector, first(size_of_val(part(index))), keys));
    }
    merge::<T, 2>(&mut vectors);
    merge::<T, 4>(&mut vectors);
    merge::<T, 8>(&mut vectors);
    merge::<T, 16>(&mut vectors);
    for (index, vector) in vectors.into_iter().enumerate() {
        store(part(index), coding.apply::<T>(vector));
    }
}

/// Sorts each run of `N` vectors whose halves are sorted.
#[inline]
#[target_feature(enable = "avx512bw,bmi2")]
fn merge<T, const N: usize>(vectors: &mut [__m512i]) {
    let order =
        |a, b| (sized!(_mm512_min_epi32 | _mm512_min_epi64(a, b)), sized!(_mm512_max_epi32 | _mm512_max_epi64(a, b)));
    for run in vectors.as_chunks_mut::<N>().0 {
        for i in 0..N / 2 {
            (run[i], run[N - 1 - i]) = order(run[i], partners::<T>(run[N - 1 - i], lanes::<T>() - 1));
        }
        for distance in [4, 2, 1] {
            for i in 0..N {
                if distance < N / 2 && i & distance == 0 {
                    (run[i], run[i + distance]) = order(run[i], run[i + distance]);
                }
            }
        }
        for vector in run {
            let halves = if lanes::<T>() == 16 { exchange::<T, 8>(*vector) } else { *vector };
            *vector = exchange::<T, 1>(exchange::<T, 2>(exchange::<T, 4>(halves)));
        }
    }
}

#[inline]
#[target_feature(enable = "avx512bw,bmi2")]
fn sort_lanes<T>(keys: __m512i) -> __m512i {
    let fours = exchange::<T, 1>(exchange::<T, 3>(exchange::<T, 1>(keys)));
    let eights = exchange::<T, 1>(exchange::<T, 2>(exchange::<T, 7>(fours)));
    if lanes::<T>() == 8 {
        return eights;
    }
    exchange::<T, 1>(exchange::<T, 2>(exchange::<T, 4>(exchange::<T, 15>(eights))))
}

/// Orders each pair of lanes whose numbers differ in the `BITS`.
#[inline]
#[target_feature(enable = "avx512bw,bmi2")]
fn exchange<T, const BITS: usize>(keys: __m512i) -> __m512i {
    let (others, upper) = (partners::<T>(keys, BITS), [0xaaaa_u16, 0xcccc, 0xf0f0, 0xff00][BITS.ilog2() as usize]);
    let least = sized!(_mm512_min_epi32 | _mm512_min_epi64(keys, others));
    sized!(_mm512_mask_max_epi32 | _mm512_mask_max_epi64(least, upper as _, keys, others))
}

#[inline]
#[target_feature(enable = "avx512bw,bmi2")]
fn partners<T>(keys: __m512i, bits: usize) -> __m512i {
    let flipped = _mm512_set1_epi32((bits * size_of::<T>() / 4) as i32);
    _mm512_permutexvar_epi32(_mm512_xor_si512(load(&table!(16, |i| i as u32)), flipped), keys)
}
