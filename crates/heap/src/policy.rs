//! How big the spaces are, when objects are promoted, and who helps. Arithmetic only: the caller measures.

use std::time::Duration;

use jvm_sys::page_size;

use crate::{Config, MB};

/// Small enough for the cache, and for the footprint of a short program.
const FIRST_EDEN: usize = 4 * MB;
/// Beyond this, eden grows only in step with the data that the program keeps.
const AMPLE_EDEN: usize = 128 * MB;
/// Roughly what the first touch of a megabyte costs. Eden grows only once its collections have cost as much as the
/// growth will, so that a short burst of allocation does not pay for memory that it never reuses.
const COST_OF_A_MEGABYTE: Duration = Duration::from_micros(500);
/// The least that old space may grow between full collections, if the heap has that much.
const LEAST_HEADROOM: usize = 24 * MB;
/// Mirrors stand for far larger class metadata, so a little growth justifies a full collection.
const LEAST_PINNED_HEADROOM: usize = 2 * MB;
/// The most young collections that an object survives without being promoted.
pub(crate) const MAX_TENURING_AGE: u32 = 4;
/// After this many cheap young collections in a row, eden shrinks.
const CALM_COLLECTIONS: u32 = 16;
/// The work that justifies one more thread in a young collection. Starting and joining it takes a tenth of this.
const WORKER_SHARE: Duration = Duration::from_millis(1);
/// Sharing makes each step dearer by about this factor.
const COST_OF_SHARING: f64 = 1.4;
/// How many young collections run alone after one in which the helpers did not pay.
const LONE_COLLECTIONS: u32 = 12;

/// Chooses how many threads share a young collection, from how the last ones went. Helpers do not pay if the graph is
/// a list, or if other processes have the cores.
#[derive(Default)]
pub(crate) struct Staffing {
    /// How long the last young collection would have taken one thread.
    work: Duration,
    alone_for: u32,
}

impl Staffing {
    pub(crate) fn workers(&self, most: usize) -> usize {
        if self.alone_for > 0 { 1 } else { (self.work.div_duration_f64(WORKER_SHARE) as usize).clamp(1, most) }
    }

    pub(crate) fn after_young(&mut self, pause: Duration, workers: usize, speedup: f64) {
        let gain = if workers > 1 { speedup / COST_OF_SHARING } else { 1.0 };
        self.work = pause.mul_f64(gain);
        self.alone_for = if gain < 1.0 { LONE_COLLECTIONS } else { self.alone_for.saturating_sub(1) };
    }
}

pub(crate) struct Policy {
    pub(crate) max_size: usize,
    pub(crate) eden_size: usize,
    /// Beyond this many bytes in old space, the next collection is a full one.
    pub(crate) old_limit: usize,
    pub(crate) pinned_limit: usize,
    /// Objects of this age are promoted.
    pub(crate) tenuring_age: u32,
    /// What the last collection left.
    pub(crate) kept: usize,
    min_eden: usize,
    max_eden: usize,
    min_old: usize,
    /// What the last full collection left.
    live: usize,
    /// Bytes born old since then.
    big_bytes: usize,
    /// The recent share of time spent in young collections.
    young_share: f64,
    /// The pauses of young collections since eden last changed its size.
    spent: Duration,
    calm: u32,
}

/// A collection's pause, and the time from the end of the previous one of its kind to its start.
#[derive(Copy, Clone)]
pub(crate) struct Timing {
    pub(crate) pause: Duration,
    pub(crate) interval: Duration,
}

/// Bytes in the survivor space, by age.
pub(crate) type Ages = [usize; 16];

/// What a full collection found, in bytes.
pub(crate) struct Census {
    pub(crate) old: usize,
    pub(crate) pinned: usize,
    pub(crate) reclaimed: usize,
    /// The size of the allocation that is waiting.
    pub(crate) needed: usize,
}

impl Timing {
    fn share(self) -> f64 {
        self.pause.div_duration_f64((self.pause + self.interval).max(Duration::from_nanos(1)))
    }
}

impl Policy {
    pub(crate) fn new(config: &Config, max_size: usize, max_eden: usize) -> Self {
        let initial = config.initial_size.unwrap_or(0).min(max_size);
        let min_eden = match config.young_size {
            Some(_) => max_eden,
            None => (initial / 5).next_multiple_of(page_size()).max(FIRST_EDEN).min(max_eden),
        };
        let min_old = initial.saturating_sub(min_eden);
        Self {
            max_size,
            eden_size: min_eden,
            old_limit: min_old.max(LEAST_HEADROOM.min(max_size / 4 * 3)),
            pinned_limit: LEAST_PINNED_HEADROOM,
            tenuring_age: MAX_TENURING_AGE,
            kept: 0,
            min_eden,
            max_eden,
            min_old,
            live: 0,
            big_bytes: 0,
            young_share: 0.0,
            spent: Duration::ZERO,
            calm: 0,
        }
    }

    pub(crate) fn survivor_size(&self) -> usize {
        (self.eden_size / 2).min(self.max_eden / 4)
    }

    /// Whether an object is born old.
    pub(crate) fn is_big(&self, size: usize) -> bool {
        size > self.eden_size / 2
    }

    pub(crate) fn note_big(&mut self, size: usize) {
        self.big_bytes += size;
    }

    /// Whether a young collection that leaves `free` bytes has done too little. Eden can use only what is free, so
    /// without this bound young collections would come ever faster.
    pub(crate) fn is_cramped(&self, free: usize) -> bool {
        free < ((self.max_size - self.live) / 4).max(self.max_size / 512)
    }

    /// Whether a full collection that leaves `free` bytes has done too little for the program to go on.
    pub(crate) fn is_exhausted(&self, free: usize) -> bool {
        free < self.max_size / 50
    }

    /// Whether the last full collection left so little room that the next should clear soft references.
    pub(crate) fn is_short_of_memory(&self) -> bool {
        self.live > self.max_size / 16 * 15
    }

    /// Adapts to a young collection that found `eden_used` bytes in eden, and left `kept` bytes in the heap.
    pub(crate) fn after_young(&mut self, timing: Timing, eden_used: usize, kept: usize, ages: &Ages) {
        self.kept = kept;
        // A collection that was forced early says nothing about the size of eden.
        if eden_used >= self.eden_size / 2 {
            self.young_share = (self.young_share + timing.share()) / 2.0;
            // The more memory a doubling costs, the more time it has to save.
            let tolerated = match self.eden_size / MB {
                0..16 => 0.02,
                16..64 => 0.04,
                64..256 => 0.10,
                _ => 0.20,
            };
            self.calm = if self.young_share < tolerated / 16.0 { self.calm + 1 } else { 0 };
            self.spent += timing.pause;
            let earned = self.spent >= COST_OF_A_MEGABYTE * (self.eden_size / MB) as u32;
            if self.young_share > tolerated && earned && self.eden_size < AMPLE_EDEN.max(kept / 4 * 3) {
                self.resize_eden(self.eden_size * 2);
            } else if self.calm >= CALM_COLLECTIONS {
                self.resize_eden(self.eden_size / 2);
            }
        }

        // Promote early enough to leave half of the survivor space to newcomers.
        let mut total = 0;
        let crowded = (1..MAX_TENURING_AGE).find(|&age| {
            total += ages[age as usize];
            total > self.survivor_size() / 2
        });
        self.tenuring_age = crowded.unwrap_or(MAX_TENURING_AGE);
    }

    /// Adapts to a full collection. `idle` says that the program has barely allocated for a while.
    pub(crate) fn after_full(&mut self, timing: Timing, census: &Census, idle: bool) {
        let big_bytes = std::mem::take(&mut self.big_bytes);
        if big_bytes > self.eden_size && census.reclaimed > big_bytes / 2 && timing.share() > 0.02 {
            // Big objects are dying young, which is cheaper in eden.
            self.resize_eden(self.eden_size * 2);
        } else if idle {
            self.resize_eden(self.eden_size / 4);
        }

        self.live = census.old + census.pinned;
        self.kept = self.live;
        let free = self.max_size - self.live;
        // An allocation that cannot succeed must not leave the limits inflated.
        let needed = if census.needed <= free { census.needed } else { 0 };
        let base = census.old + needed;
        let headroom = if timing.share() > 0.10 { 2 * base } else { base };
        let headroom = headroom.max(LEAST_HEADROOM).max(self.eden_size).max(self.min_old.saturating_sub(base));
        self.old_limit = base + headroom.min((free - needed) / 4 * 3);
        self.pinned_limit = census.pinned + needed + census.pinned.max(LEAST_PINNED_HEADROOM);
    }

    fn resize_eden(&mut self, size: usize) {
        self.eden_size = size.next_multiple_of(page_size()).clamp(self.min_eden, self.max_eden);
        self.young_share /= 2.0;
        self.spent = Duration::ZERO;
        self.calm = 0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::GB;

    fn policy() -> Policy {
        let config = Config {
            lowest_address: 0,
            max_size: 4 * GB,
            initial_size: None,
            young_size: None,
            verify: false,
            workers: 1,
            always_parallel: false,
        };
        Policy::new(&config, config.max_size, GB)
    }

    fn percent(share: u64) -> Timing {
        Timing { pause: Duration::from_millis(share), interval: Duration::from_millis(100 - share) }
    }

    fn fill_eden(policy: &mut Policy, share: u64, kept: usize) {
        (0..200).for_each(|_| policy.after_young(percent(share), policy.eden_size, kept, &Ages::default()));
    }

    #[test]
    fn eden_follows_the_cost_of_collecting_it() {
        let mut policy = policy();
        fill_eden(&mut policy, 1, MB);
        assert_eq!(policy.eden_size, FIRST_EDEN);
        fill_eden(&mut policy, 50, MB);
        assert_eq!(policy.eden_size, AMPLE_EDEN);
        fill_eden(&mut policy, 50, 2 * GB);
        assert_eq!(policy.eden_size, GB);
        fill_eden(&mut policy, 0, 2 * GB);
        assert_eq!(policy.eden_size, FIRST_EDEN);
    }

    #[test]
    fn helpers_join_long_collections_while_they_pay() {
        let mut staffing = Staffing::default();
        staffing.after_young(WORKER_SHARE, 1, 1.0);
        assert_eq!(staffing.workers(8), 1);
        staffing.after_young(WORKER_SHARE * 5, 1, 1.0);
        assert_eq!([staffing.workers(8), staffing.workers(2)], [5, 2]);
        staffing.after_young(WORKER_SHARE * 20, 2, 1.05);
        for _ in 0..LONE_COLLECTIONS {
            assert_eq!(staffing.workers(2), 1);
            staffing.after_young(WORKER_SHARE * 20, 1, 1.0);
        }
        assert_eq!(staffing.workers(2), 2);
    }

    #[test]
    fn forced_collections_leave_eden_alone() {
        let mut policy = policy();
        (0..20).for_each(|_| policy.after_young(percent(99), 100, MB, &Ages::default()));
        assert_eq!(policy.eden_size, FIRST_EDEN);
    }

    #[test]
    fn a_crowded_survivor_space_hastens_promotion() {
        let mut policy = policy();
        let mut ages = Ages::default();
        ages[2] = policy.survivor_size();
        policy.after_young(percent(1), 0, 0, &ages);
        assert_eq!(policy.tenuring_age, 2);
    }

    #[test]
    fn old_space_follows_the_live_size() {
        let mut policy = policy();
        for (old, limit) in [(100 * MB, 200 * MB), (MB, MB + LEAST_HEADROOM), (3 * GB, 3 * GB + 768 * MB)] {
            policy.after_full(percent(1), &Census { old, pinned: 0, reclaimed: 0, needed: 0 }, false);
            assert_eq!(policy.old_limit, limit);
        }
    }
}
