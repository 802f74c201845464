//! Sorting primitive arrays. A `float` or a `double` is sorted by its bits; the library has set the NaNs aside.
//!
//! A sort may refuse half way, as the library then sorts the same values. Its quicksort splits them, and offers each part
//! again.

use jvm_runtime::Thread;
use jvm_sys::numbers::{Key, Order};

use super::Wide;
use super::arguments::{Array, Element};

/// So many values take about a millisecond. A longer sort gives way to a safepoint.
const UNINTERRUPTED: usize = 1 << 18;

/// So many values are sorted before it could be told whether they are in order already.
const FEW: usize = 32;

pub(super) trait Bits: Element + Key + Ord {
    /// Turns a floating-point number's bits into an integer that has its order, and back.
    fn flipped(self) -> Self;
}

impl Bits for i32 {
    fn flipped(self) -> i32 {
        self ^ (self >> 31 & i32::MAX)
    }
}

impl Bits for i64 {
    fn flipped(self) -> i64 {
        self ^ (self >> 63 & i64::MAX)
    }
}

#[inline(always)]
pub(super) fn sort<T: Bits, const FLOATING: bool>(
    wide: Wide,
    _task: u64,
    array: Array<T>,
    _depth: i32,
    start: usize,
    end: usize,
) -> Option<()> {
    let values = array.range(start, end)?;
    let key = |value: T| if FLOATING { value.flipped() } else { value };
    let is_few = values.len() <= FEW;
    if !is_few && values.read(|values| is_in_order(values, |a, b| key(a) <= key(b))) {
        return Some(());
    }
    if !is_few && values.read(|values| is_in_order(values, |a, b| key(a) >= key(b))) {
        for (a, b) in values.0.iter().zip(values.0.iter().rev()).take(values.len() / 2) {
            a.swap(b);
        }
        return Some(());
    }
    let is_long = values.len() > UNINTERRUPTED;
    if let Some(wide) = wide {
        // SAFETY: the record of the running thread is alive.
        let is_wanted = || Thread::current().is_some_and(|thread| unsafe { thread.as_ref() }.safepoint_requested());
        let order = if FLOATING { Order::Floating } else { Order::Signed };
        return wide.sort(values.0, order, &|| is_long && is_wanted()).then_some(());
    }
    // Rust's sort may panic if another thread changes the values, so it gets a copy.
    let mut keys: Vec<T> = (!is_long).then(|| values.values().map(key).collect())?;
    keys.sort_unstable();
    values.fill(keys.into_iter().map(key));
    Some(())
}

/// Tests a group at a time, without a branch inside it, which lets the compiler use vectors.
#[inline(always)]
fn is_in_order<T: Copy>(values: &[T], order: impl Fn(T, T) -> bool) -> bool {
    const GROUP: usize = 32;
    let Some(next) = values.get(1..) else { return true };
    let groups = next.as_chunks::<GROUP>().0;
    for (a, b) in values.as_chunks::<GROUP>().0.iter().zip(groups) {
        if !(0..GROUP).fold(true, |all, index| all & order(a[index], b[index])) {
            return false;
        }
    }
    values[groups.len() * GROUP..].is_sorted_by(|&a, &b| order(a, b))
}

/// `last` is the last index, which is before `start` if there are no values.
pub(super) fn sort_through<T: Bits, const FLOATING: bool>(
    wide: Wide,
    array: Array<T>,
    start: usize,
    last: i32,
    _is_leftmost: i32,
) -> Option<()> {
    sort::<T, FLOATING>(wide, 0, array, 0, start, usize::try_from(last.checked_add(1)?).ok()?)
}

/// The library asks this only for a few thousand values, and counts more.
pub(super) fn sort_short<T>(wide: Wide, array: Array<T>, _depth: i32, start: usize, end: usize) -> Option<()>
where
    T: Element + Into<i32> + TryFrom<i32>,
{
    let values = array.range(start, end)?;
    let keys: Vec<_> = values.values().map(|value| value.into().into()).collect();
    sort::<i32, false>(wide, 0, Array(&keys), 0, 0, keys.len())?;
    values.fill(keys.iter().map_while(|key| key.get().try_into().ok()));
    Some(())
}
