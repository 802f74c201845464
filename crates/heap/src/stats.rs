//! What the heap reports about itself.

use std::time::Duration;

use crate::Heap;
use crate::heap::State;

/// The sizes of one space, or of all together, in bytes. `used <= committed <= max`.
#[derive(Copy, Clone, Debug, Default, PartialEq, Eq)]
pub struct SpaceStats {
    /// Taken by objects, dead or alive, and by threads' allocation buffers.
    pub used: usize,
    /// What the space may fill before a collection is due.
    pub committed: usize,
    /// What the space may grow to.
    pub max: usize,
}

/// A snapshot of sizes and counters.
#[derive(Copy, Clone, Debug, Default, PartialEq, Eq)]
pub struct Stats {
    /// Bytes in use in the whole heap.
    pub used: usize,
    /// The current size of the whole heap.
    pub committed: usize,
    /// The limit of the whole heap.
    pub max: usize,
    /// Where objects are born.
    pub eden: SpaceStats,
    /// The survivor space that is in use.
    pub survivor: SpaceStats,
    /// Promoted and big objects.
    pub old: SpaceStats,
    /// Objects that never move.
    pub pinned: SpaceStats,
    /// How many young collections have run.
    pub young_collections: u64,
    /// How long they took together.
    pub young_time: Duration,
    /// How many full collections have run.
    pub full_collections: u64,
    /// How long they took together.
    pub full_time: Duration,
    /// Bytes allocated since the heap was made.
    pub total_allocated: u64,
}

/// The running totals behind [`Stats`].
#[derive(Default)]
pub(crate) struct Counters {
    pub(crate) young_collections: u64,
    pub(crate) young_time: Duration,
    pub(crate) full_collections: u64,
    pub(crate) full_time: Duration,
    pub(crate) reclaimed: i64,
}

impl Heap {
    /// The current sizes and counters. During a collection, this waits for its end.
    pub fn stats(&self) -> Stats {
        self.stats_of(&self.state.lock())
    }

    pub(crate) fn stats_of(&self, state: &State) -> Stats {
        let (geometry, policy, counters) = (&self.geometry, &state.policy, &state.counters);
        let space = |used, size: usize, max: usize| SpaceStats { used, committed: size.min(max).max(used), max };
        let eden = space(state.eden.used(), policy.eden_size, geometry.max_eden);
        let survivor = space(state.survivor().used(), policy.survivor_size(), geometry.max_survivor);
        let old = space(state.old.used(), policy.old_limit, geometry.max_size);
        let pinned = space(state.pinned.used(), state.pinned.extent().len(), geometry.pinned.len());
        Stats {
            used: state.used(),
            committed: (eden.committed + survivor.committed + old.committed + pinned.committed).min(geometry.max_size),
            max: geometry.max_size,
            eden,
            survivor,
            old,
            pinned,
            young_collections: counters.young_collections,
            young_time: counters.young_time,
            full_collections: counters.full_collections,
            full_time: counters.full_time,
            total_allocated: (counters.reclaimed + state.used() as i64) as u64,
        }
    }
}
