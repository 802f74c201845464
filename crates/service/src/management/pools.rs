//! The memory pools and their managers. They have the names that the release gives G1's, as tools go by those.

use std::ops::Range;

use jvm_heap::{Pause, SpaceStats, Stats, Tally};
use jvm_runtime::{code, flags, meta, release};

/// A size that is not known, or no limit.
pub(super) const UNDEFINED: usize = usize::MAX;

pub(super) const HEAP_POOLS: usize = 3;
pub(super) const OLD: usize = 2;
const METASPACE: usize = 3;
/// It counts as a part of the metaspace too.
const CLASS_SPACE: usize = 4;
const CODE: usize = 5;
pub(super) const MOST_POOLS: usize = 8;

/// The heap's come first, in the order of [`spaces`].
pub(super) fn pool_names() -> &'static [&'static str] {
    macro_rules! with_code {
        ($($code:literal),*) => {
            &["G1 Eden Space", "G1 Survivor Space", "G1 Old Gen", "Metaspace", "Compressed Class Space", $($code),*]
        };
    }
    if release().has_modules {
        // There is one compiler, whose code does not profile. So the last two are empty.
        with_code!("CodeHeap 'non-profiled nmethods'", "CodeHeap 'profiled nmethods'", "CodeHeap 'non-nmethods'")
    } else {
        with_code!("Code Cache")
    }
}

/// Each manager's name, and the pools that it manages. The collectors come first.
pub(super) const MANAGERS: [(&str, Range<usize>); 5] = [
    ("G1 Young Generation", 0..HEAP_POOLS),
    ("G1 Old Generation", 0..HEAP_POOLS),
    ("G1 Concurrent GC", OLD..HEAP_POOLS),
    ("Metaspace Manager", METASPACE..CODE),
    ("CodeCacheManager", CODE..MOST_POOLS),
];
pub(super) const COLLECTORS: usize = 3;
const YOUNG: usize = 0;
pub(super) const FULL: usize = 1;
pub(super) const CONCURRENT: usize = 2;

pub(super) fn has_manager(manager: usize) -> bool {
    manager != CONCURRENT || release().feature >= 21
}

/// The collector that a pause counts for. A remark is a young collection too.
pub(super) fn collector_of(pause: Pause) -> usize {
    match pause {
        Pause::Full => FULL,
        Pause::Remark if has_manager(CONCURRENT) => CONCURRENT,
        _ => YOUNG,
    }
}

/// The pools whose garbage a pause looks for.
pub(super) fn collected_by(pause: Pause) -> Range<usize> {
    match pause {
        Pause::Cards | Pause::Young | Pause::Start => 0..OLD,
        Pause::Mixed | Pause::Remark | Pause::Full => 0..HEAP_POOLS,
    }
}

/// In the order of the collectors.
pub(super) fn tallies(&Stats { young, full, cycles, .. }: &Stats) -> [Tally; COLLECTORS] {
    if has_manager(CONCURRENT) {
        [young, full, cycles]
    } else {
        [Tally { count: young.count + cycles.count, time: young.time + cycles.time }, full, Tally::default()]
    }
}

/// Eden, the survivor space and the old generation, which includes the pinned space. Only the last has a limit, so that
/// the limits add up to the heap's.
pub(super) fn spaces(&Stats { eden, survivor, old, pinned, .. }: &Stats) -> [SpaceStats; HEAP_POOLS] {
    let [eden, survivor] = [eden, survivor].map(|space| SpaceStats { max: UNDEFINED, ..space });
    let committed = (old.committed + pinned.committed).min(old.max);
    [eden, survivor, SpaceStats { used: old.used + pinned.used, committed, max: old.max }]
}

/// Memory outside the heap is committed as it is used.
pub(super) fn outside_heap(used: usize, max: usize) -> SpaceStats {
    SpaceStats { used, committed: used, max }
}

pub(super) fn pool_stats(stats: &Stats, pool: usize) -> SpaceStats {
    match pool {
        ..HEAP_POOLS => spaces(stats)[pool],
        METASPACE => outside_heap(meta::metadata_used(), flags().max_metadata().unwrap_or(UNDEFINED)),
        CLASS_SPACE => outside_heap(meta::bytes_of_records(), meta::capacity_for_records()),
        CODE => outside_heap(code::code_used(), code::CODE_CAPACITY),
        _ => outside_heap(0, UNDEFINED),
    }
}

/// The size that a pool starts with. The young ones take their regions from the old one.
pub(super) fn initial_size(pool: usize) -> usize {
    if pool == OLD { flags().initial_heap_size } else { 0 }
}
