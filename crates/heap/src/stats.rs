//! What the heap reports about itself.

use std::time::Duration;

use crate::heap::State;
use crate::{Heap, Pause};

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

/// How many pauses of one kind there have been, and how long they took together.
#[derive(Copy, Clone, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub count: u64,
    pub time: Duration,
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
    /// Young objects that have survived a collection.
    pub survivor: SpaceStats,
    /// Promoted objects, and big arrays of references.
    pub old: SpaceStats,
    /// Objects that never move.
    pub pinned: SpaceStats,
    /// The pauses that neither of the next two count.
    pub young: Tally,
    /// The pauses that completed a cycle's marking.
    pub cycles: Tally,
    /// The pauses that compacted the whole heap.
    pub full: Tally,
    /// The bytes of regions that may be in memory.
    pub resident: usize,
    /// Bytes allocated since the heap was made.
    pub total_allocated: u64,
}

/// The running totals behind [`Stats`].
#[derive(Default)]
pub(crate) struct Counters {
    young: Tally,
    cycles: Tally,
    full: Tally,
    reclaimed: i64,
}

impl Counters {
    pub(crate) fn note_pause(&mut self, pause: Pause, time: Duration, reclaimed: i64) {
        let tally = match pause {
            Pause::Full => &mut self.full,
            Pause::Remark => &mut self.cycles,
            _ => &mut self.young,
        };
        tally.count += 1;
        tally.time += time;
        self.reclaimed += reclaimed;
    }
}

impl Heap {
    /// The current sizes and counters. During a collection, this waits for its end.
    pub fn stats(&self) -> Stats {
        self.stats_of(&self.state.lock())
    }

    pub(crate) fn stats_of(&self, state: &State) -> Stats {
        let (geometry, policy, counters) = (&self.geometry, &state.policy, &state.counters);
        let space = |used: usize, size: usize, max: usize| SpaceStats {
            used,
            committed: size.min(max).max(used),
            max: max.max(used),
        };
        let [eden_used, survivor_used] = state.young.used();
        let eden = space(eden_used, policy.eden_size, geometry.max_eden);
        let survivor = space(survivor_used, policy.survivor_size(), policy.most_survivors());
        let old_size = if state.cycle.is_resting { state.pacer.min_old } else { state.pacer.old_limit };
        let old = space(state.old.used, old_size.max(state.old.region_bytes), geometry.max_size);
        let pinned = space(state.pinned.used(), state.pinned.extent().len(), geometry.pinned.len());
        Stats {
            used: state.used(),
            committed: (eden.committed + survivor.committed + old.committed + pinned.committed)
                .min(geometry.max_size)
                .max(state.used()),
            max: geometry.max_size,
            eden,
            survivor,
            old,
            pinned,
            young: counters.young,
            cycles: counters.cycles,
            full: counters.full,
            resident: state.regions.resident_bytes(),
            total_allocated: (counters.reclaimed + state.used() as i64) as u64,
        }
    }
}
