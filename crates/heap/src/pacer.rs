//! When a cycle begins, how fast it must go, and what it should evacuate. Arithmetic only: the caller measures.

use std::time::Duration;

use crate::MB;
use crate::candidates::Demand;

/// The least that old space may grow between cycles, if the heap has that much.
const LEAST_HEADROOM: usize = 24 * MB;
/// Mirrors stand for far larger class metadata, so a little growth justifies a cycle.
const LEAST_PINNED_HEADROOM: usize = 2 * MB;
/// Bytes marked in a second, until a marking has been timed.
const FIRST_SPEED: f64 = 2e9;
/// A cycle begins when the room that is left would last this many times as long as the cycle should.
const MARGIN: f64 = 1.5;
/// Freeing less than this is not worth an evacuation.
const LEAST_EVACUATED_SHARE: usize = 64;

/// How full the heap is, in bytes.
#[derive(Copy, Clone, Debug, Default)]
pub(crate) struct Occupancy {
    pub(crate) old_used: usize,
    pub(crate) old_regions: usize,
    pub(crate) holes: usize,
    pub(crate) pinned: usize,
    pub(crate) eden_size: usize,
}

pub(crate) struct Pacer {
    pub(crate) capacity: usize,
    /// A cycle is due once old space holds this much, or the pinned space that much.
    pub(crate) old_limit: usize,
    pub(crate) pinned_limit: usize,
    pub(crate) min_old: usize,
    /// What the last marking found, and the part of old space that this was.
    live: usize,
    live_share: f64,
    /// Bytes marked in a second of the clock.
    speed: f64,
    /// Bytes that have become old in a second lately, and with the last young collection.
    promotion_rate: f64,
    pub(crate) last_promoted: usize,
    /// The most that a recent young collection has promoted.
    recent_peak: usize,
    /// The part of them that needed new regions, since the last marking.
    growth_share: f64,
    /// The bytes of holes that were left when most of them last did.
    useless_holes: usize,
    /// Of the marking that is under way: the size of old space at its start, and by how much that may grow until its end.
    used_at_start: usize,
    allowance: usize,
}

impl Pacer {
    pub(crate) fn new(capacity: usize, min_old: usize) -> Pacer {
        let min_old = min_old.min(capacity);
        Pacer {
            capacity,
            old_limit: min_old.max(LEAST_HEADROOM.min(capacity / 4 * 3)),
            pinned_limit: LEAST_PINNED_HEADROOM,
            min_old,
            live: 0,
            live_share: 1.0,
            speed: FIRST_SPEED,
            promotion_rate: 0.0,
            last_promoted: 0,
            recent_peak: 0,
            growth_share: 0.0,
            useless_holes: 0,
            used_at_start: 0,
            allowance: 0,
        }
    }

    /// In `interval`, old space has taken `promoted` bytes and `grown` bytes of regions, and `holes` are left.
    pub(crate) fn note_promotion(&mut self, promoted: usize, grown: usize, holes: usize, interval: Duration) {
        self.recent_peak = promoted.max(self.recent_peak / 4 * 3);
        let rate = promoted as f64 / interval.as_secs_f64().max(1e-4);
        self.promotion_rate += (rate - self.promotion_rate) / if rate > self.promotion_rate { 2.0 } else { 8.0 };
        self.last_promoted = promoted;
        if promoted > 0 {
            self.growth_share += ((grown as f64 / promoted as f64).min(1.0) - self.growth_share) / 8.0;
        }
        if self.growth_share > 0.25 {
            self.useless_holes = holes;
        }
    }

    /// The bytes of regions that the next two young collections may take, as the holes may run out at any time.
    pub(crate) fn expected_growth(&self) -> usize {
        2 * self.recent_peak.min(LEAST_HEADROOM)
    }

    /// The regions that are kept for eden and for its copies.
    fn young_reserve(&self, now: &Occupancy) -> usize {
        (2 * now.eden_size).min(self.capacity.saturating_sub(self.live) / 4)
    }

    /// How much more old space can take. Holes count only as far as they have lately been of use.
    fn room(&self, now: &Occupancy) -> usize {
        let (unused, reserve) = (self.capacity.saturating_sub(now.pinned + now.old_regions), self.young_reserve(now));
        // Where eden's regions have been cut into already, a part of the rest may go.
        let growth = unused.saturating_sub(reserve / 2).max(unused.saturating_sub(self.least_free()) / 4);
        let until_regions_run_out = growth as f64 / self.growth_share.max(0.001);
        (unused + now.holes.saturating_sub(self.useless_holes))
            .saturating_sub(reserve)
            .min(until_regions_run_out as usize)
    }

    /// About how long marking this much old space takes.
    pub(crate) fn marking_time(&self, old_used: usize) -> Duration {
        Duration::from_secs_f64(self.expected_live(old_used) as f64 / self.speed)
    }

    fn expected_live(&self, old_used: usize) -> usize {
        ((old_used as f64 * self.live_share) as usize).max(self.live).min(old_used)
    }

    pub(crate) fn is_cycle_due(&self, now: &Occupancy) -> bool {
        let (room, promoted) = (self.room(now), now.old_used.saturating_sub(self.live));
        let needed = MARGIN * self.promotion_rate * self.marking_time(now.old_used).as_secs_f64();
        // The rate may jump, so a fifth of the room is kept in any case. A cycle that can find little is put off.
        let is_short = room < needed as usize + 2 * self.last_promoted || room < promoted / 4;
        now.old_used > self.old_limit || is_short && promoted > room / 4 + self.capacity / 256
    }

    pub(crate) fn begin_marking(&mut self, now: &Occupancy) {
        self.used_at_start = now.old_used;
        self.allowance = self.room(now).min((now.old_used / 2).max(4 * LEAST_HEADROOM));
    }

    /// How many bytes should have been marked by the next young collection.
    pub(crate) fn due_bytes(&self, now: &Occupancy, marked: usize) -> usize {
        let promoted = now.old_used.saturating_sub(self.used_at_start) + self.last_promoted;
        let room = self.room(now).saturating_sub(self.last_promoted).min(self.allowance.saturating_sub(promoted));
        let expected = self.expected_live(self.used_at_start) + promoted;
        // Once more has been found than was expected, all may be alive.
        let total = if marked < expected { expected } else { now.old_used + self.last_promoted };
        (total as f64 * promoted as f64 / (promoted + room).max(1) as f64) as usize
    }

    /// A marking that took `time` has found `live` bytes of `used`. Markings take `share` of all time, and an allocation of
    /// `needed` bytes is waiting.
    pub(crate) fn after_marking(&mut self, now: &Occupancy, used: usize, time: Duration, share: f64, needed: usize) {
        self.live = now.old_used;
        self.live_share = (self.live as f64 / used.max(1) as f64).min(1.0);
        (self.growth_share, self.useless_holes) = (0.0, self.useless_holes / 8 * 7);
        if self.live > MB {
            self.speed = self.live as f64 / time.as_secs_f64().max(1e-6);
        }
        let free = self.capacity.saturating_sub(self.live + now.pinned);
        // An allocation that cannot succeed must not leave the limits inflated.
        let needed = if needed <= free { needed } else { 0 };
        let base = self.live + needed;
        let headroom = if share > 0.10 { 2 * base } else { base };
        let headroom = headroom.max(LEAST_HEADROOM).max(now.eden_size).max(self.min_old.saturating_sub(base));
        self.old_limit = base + headroom.min(free - needed);
        self.raise_pinned_limit(now.pinned + needed);
    }

    pub(crate) fn raise_pinned_limit(&mut self, used: usize) {
        self.pinned_limit = used.saturating_add(used.max(LEAST_PINNED_HEADROOM));
    }

    /// What to evacuate, so that old space has no more regions than it may fill, and leaves eden its own.
    pub(crate) fn demand(&self, now: &Occupancy, region_size: usize, is_resting: bool) -> Demand {
        let wanted = if is_resting { now.old_used } else { self.old_limit }.max(self.min_old);
        let surplus = now.old_regions.saturating_sub(wanted + (wanted / 4).max(LEAST_HEADROOM / 4));
        let shortage = (now.old_regions + now.pinned + self.young_reserve(now)).saturating_sub(self.capacity);
        match shortage > self.young_reserve(now) / 4 {
            true => Demand { bytes: shortage.max(2 * surplus), least_vacant: region_size / 8 },
            false if surplus > now.old_regions / LEAST_EVACUATED_SHARE => {
                Demand { bytes: 2 * surplus, least_vacant: region_size / 2 }
            }
            false => Demand { bytes: 0, least_vacant: region_size },
        }
    }

    /// Eden can use only the regions that are free, so without a bound on those, young collections would come ever faster.
    pub(crate) fn least_free(&self) -> usize {
        self.capacity / 512
    }

    /// Whether a collection that leaves `free` bytes has done too little for the program to go on.
    pub(crate) fn is_exhausted(&self, free: usize) -> bool {
        free < self.capacity / 50
    }

    /// Whether the last marking left so little room that the next should clear soft references.
    pub(crate) fn is_short_of_memory(&self) -> bool {
        self.live > self.capacity / 16 * 15
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::GB;

    const SECOND: Duration = Duration::from_secs(1);

    fn dense(old_used: usize) -> Occupancy {
        Occupancy { old_used, old_regions: old_used, ..Occupancy::default() }
    }

    /// A heap of 4 GB, whose last marking took a second.
    fn after_marking(live: usize) -> Pacer {
        let mut pacer = Pacer::new(4 * GB, 0);
        pacer.after_marking(&dense(live), 2 * live, SECOND, 0.01, 0);
        pacer
    }

    #[test]
    fn old_space_follows_the_live_size() {
        let limits = [100 * MB, MB, 3 * GB].map(|live| after_marking(live).old_limit);
        assert_eq!(limits, [200 * MB, MB + LEAST_HEADROOM, 4 * GB]);
    }

    #[test]
    fn quicker_promotion_begins_a_cycle_sooner() {
        let first_due = |rate: usize| {
            let mut pacer = after_marking(3 * GB);
            (0..50).for_each(|_| pacer.note_promotion(rate / 100, rate / 100, 0, SECOND / 100));
            (3 * GB..4 * GB).step_by(MB).find(|&used| pacer.is_cycle_due(&dense(used))).unwrap()
        };
        assert!(4 * GB - first_due(MB) >= GB / 5 - MB);
        assert!(4 * GB - first_due(400 * MB) > 600 * MB);
    }

    #[test]
    fn marking_is_due_to_end_before_the_room_does() {
        let mut pacer = after_marking(3 * GB);
        pacer.begin_marking(&dense(3 * GB + 512 * MB));
        let [start, middle, end] = [512, 768, 1024].map(|used| pacer.due_bytes(&dense(3 * GB + used * MB), 0));
        assert_eq!(start, 0);
        assert!((3 * GB / 2..2 * GB).contains(&middle) && end >= 3 * GB);
    }

    #[test]
    fn only_surplus_regions_are_evacuated() {
        let pacer = after_marking(100 * MB);
        let demand =
            |old_regions, is_resting| pacer.demand(&Occupancy { old_regions, ..dense(100 * MB) }, MB, is_resting).bytes;
        assert_eq!(demand(200 * MB, false), 0);
        assert!(demand(200 * MB, true) >= 75 * MB && demand(GB, false) >= 700 * MB);
    }
}
