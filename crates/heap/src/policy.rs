//! How big eden is, when objects are promoted, and who helps. Arithmetic only: the caller measures.

use std::time::Duration;

use jvm_sys::page_size;

use crate::{Config, MB};

/// Small enough for the cache, and for the footprint of a short program.
const FIRST_EDEN: usize = 4 * MB;
/// The pause goal does not shrink eden below this.
const LEAST_EDEN: usize = MB;
/// Whatever a program starts to keep, a pause copies no more than this. Eden grows beyond it only where pauses are long
/// anyway, and then in step with the data that the program keeps.
const AMPLE_EDEN: usize = 128 * MB;
/// Big arrays may take this much between two collections, or as much as eden.
const LEAST_BIG_ALLOWANCE: usize = 24 * MB;
/// Roughly what the first touch of a megabyte costs. Eden grows only once its collections have cost as much as the
/// growth will, so that a short burst of allocation does not pay for memory that it never reuses.
const COST_OF_A_MEGABYTE: Duration = Duration::from_micros(500);
/// While they take less than this share of the time, they must have cost so many times as much.
const PRESSING_SHARE: f64 = 0.08;
const PATIENCE: u32 = 5;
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
/// Survivors may take from this part of eden's size, to half of it.
const LEAST_SURVIVOR_SHARE: usize = 64;
/// If more of eden than this survives, copying it is not worth the little that is freed.
const DENSE_SURVIVAL: f64 = 0.85;
/// The most edens in a row that are promoted in place, before one is copied to see how much of it survives.
const MOST_IN_PLACE: u32 = 8;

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
    pub(crate) eden_size: usize,
    /// Objects of this age are promoted.
    pub(crate) tenuring_age: u32,
    /// What the last collection left.
    pub(crate) kept: usize,
    /// The bytes that big arrays have lately needed at once.
    pub(crate) recent_big: usize,
    /// What a young collection should take. The rest of the goal is for surprises, and for a cycle's work.
    target: Duration,
    /// Eden's size at first and when the program is calm, and its bounds.
    resting_eden: usize,
    min_eden: usize,
    max_eden: usize,
    /// The most that eden has been, whose pages have been paid for.
    widest_eden: usize,
    region_size: usize,
    /// Survivors may take eden's size divided by this.
    survivor_divisor: usize,
    /// The recent share of time spent in young collections.
    young_share: f64,
    /// How long copying has recently taken, in units of what it may take, for the present size of eden.
    load: f64,
    /// The pauses of young collections since eden last changed its size.
    spent: Duration,
    calm: u32,
    /// How many collections are still to promote in place, and how many did after the last one that copied.
    in_place: u32,
    last_in_place: u32,
}

/// A collection's pause, and the time from the end of the previous one to its start.
#[derive(Copy, Clone, Default)]
pub(crate) struct Timing {
    pub(crate) pause: Duration,
    pub(crate) interval: Duration,
}

/// Bytes of survivors, by age.
pub(crate) type Ages = [usize; 16];

/// What a young collection that copied has found, in bytes.
#[derive(Default)]
pub(crate) struct Measure {
    pub(crate) timing: Timing,
    /// The part of the pause that does not depend on the size of eden.
    pub(crate) fixed: Duration,
    pub(crate) eden_used: usize,
    /// What the previous one left young.
    pub(crate) earlier_survivors: usize,
    pub(crate) ages: Ages,
    /// From eden, and from the survivors.
    pub(crate) promoted: [usize; 2],
    /// What is left in the whole heap.
    pub(crate) kept: usize,
}

impl Timing {
    pub(crate) fn share(self) -> f64 {
        self.pause.div_duration_f64((self.pause + self.interval).max(Duration::from_nanos(1)))
    }
}

impl Policy {
    pub(crate) fn new(config: &Config, max_eden: usize, region_size: usize) -> Self {
        let wished =
            (config.initial_size.unwrap_or(0) / 5).next_multiple_of(page_size()).clamp(FIRST_EDEN, AMPLE_EDEN / 2);
        let [resting_eden, min_eden] =
            [wished, LEAST_EDEN].map(|size| if config.young_size.is_some() { max_eden } else { size.min(max_eden) });
        Self {
            eden_size: resting_eden,
            tenuring_age: MAX_TENURING_AGE,
            kept: 0,
            recent_big: 0,
            target: config.pause_goal / 2,
            resting_eden,
            min_eden,
            max_eden,
            widest_eden: resting_eden,
            region_size,
            survivor_divisor: 2,
            young_share: 0.0,
            load: 0.0,
            spent: Duration::ZERO,
            calm: 0,
            in_place: 0,
            last_in_place: 0,
        }
    }

    pub(crate) fn survivor_size(&self) -> usize {
        (self.eden_size / self.survivor_divisor).min(self.most_survivors()).max(self.region_size)
    }

    pub(crate) fn most_survivors(&self) -> usize {
        (self.max_eden / 4).max(self.region_size)
    }

    pub(crate) fn big_allowance(&self) -> usize {
        self.eden_size.max(LEAST_BIG_ALLOWANCE)
    }

    /// Whether the collection that is starting should promote eden in place. If it then does not, the next may.
    pub(crate) fn take_turn_in_place(&mut self) -> bool {
        self.in_place.checked_sub(1).map(|left| self.in_place = left).is_some()
    }

    pub(crate) fn after_young(&mut self, measure: &Measure) {
        self.kept = measure.kept;
        // A collection that was forced early says nothing about the size of eden.
        if measure.eden_used >= self.eden_size / 2 {
            self.size_eden(measure);
            let is_dense = (measure.ages[1] + measure.promoted[0]) as f64 > DENSE_SURVIVAL * measure.eden_used as f64;
            self.in_place = if is_dense { self.last_in_place } else { 0 };
            self.last_in_place = if is_dense { (self.last_in_place * 2).clamp(1, MOST_IN_PLACE) } else { 0 };
        }

        // Keeping objects young is in vain if they are promoted in the end.
        let leavers = measure.earlier_survivors.saturating_sub(measure.ages[2..].iter().sum());
        if leavers > self.survivor_size() / 4 {
            self.survivor_divisor = match measure.promoted[1] * 10 / leavers {
                ..6 => (self.survivor_divisor / 2).max(2),
                6..9 => self.survivor_divisor,
                9.. => (self.survivor_divisor * 2).min(LEAST_SURVIVOR_SHARE),
            };
        }
        // Promote early enough to leave half of the survivors' room to newcomers.
        let mut total = 0;
        let crowded = (1..MAX_TENURING_AGE).find(|&age| {
            total += measure.ages[age as usize];
            total > self.survivor_size() / 2
        });
        self.tenuring_age = crowded.unwrap_or(MAX_TENURING_AGE);
    }

    /// The program has barely allocated for a while.
    pub(crate) fn rest(&mut self) {
        self.resize_eden(self.eden_size.min(self.resting_eden));
        (self.widest_eden, self.recent_big) = (self.eden_size, 0);
    }

    /// Big arrays of references are dying soon after they are born old, which is cheaper in eden.
    pub(crate) fn make_room_for_big_arrays(&mut self) {
        if self.eden_size < AMPLE_EDEN && self.load < 0.5 {
            self.resize_eden(self.eden_size * 2);
        }
    }

    fn size_eden(&mut self, &Measure { timing, fixed, eden_used, kept, .. }: &Measure) {
        // Where the roots alone take long, a smaller eden would make pauses more frequent and hardly shorter.
        let allowed = self.target.saturating_sub(fixed).max(self.target / 2).max(fixed);
        let load =
            timing.pause.saturating_sub(fixed).div_duration_f64(allowed) * self.eden_size as f64 / eden_used as f64;
        self.load = if load > self.load { (self.load + 3.0 * load) / 4.0 } else { (3.0 * self.load + load) / 4.0 };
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
        let price = COST_OF_A_MEGABYTE * if self.young_share < PRESSING_SHARE { PATIENCE } else { 1 };
        let earned = self.eden_size < self.widest_eden || self.spent >= price * (self.eden_size / MB) as u32;
        let ample = if fixed > self.target { AMPLE_EDEN.max(kept / 4 * 3) } else { AMPLE_EDEN };
        let affordable = (self.eden_size as f64 * (0.9 / self.load).clamp(0.25, 2.0)) as usize;
        if self.load > 1.0 {
            self.resize_eden(affordable);
        } else if self.young_share > tolerated && earned && self.load < 0.75 && self.eden_size < ample {
            self.resize_eden(affordable.min(ample));
        } else if self.calm >= CALM_COLLECTIONS && self.eden_size > self.resting_eden {
            self.resize_eden(self.resting_eden.max(self.eden_size / 2));
            self.widest_eden = self.eden_size;
        }
    }

    fn resize_eden(&mut self, size: usize) {
        let size = size.next_multiple_of(page_size()).clamp(self.min_eden, self.max_eden);
        self.load *= size as f64 / self.eden_size as f64;
        self.eden_size = size;
        self.widest_eden = self.widest_eden.max(size);
        self.young_share /= 2.0;
        self.spent = Duration::ZERO;
        self.calm = 0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{GB, KB};

    fn policy() -> Policy {
        Policy::new(&Config::new(8 * GB), GB, 256 * KB)
    }

    /// Many collections, whose fixed and other times follow from the size of eden, and which take this share of all time.
    fn fill_eden(policy: &mut Policy, percent: u32, times: impl Fn(usize) -> [Duration; 2]) {
        for _ in 0..1000 {
            let [fixed, copying] = times(policy.eden_size);
            let timing = Timing {
                pause: fixed + copying,
                interval: (fixed + copying) * (1000 - 10 * percent) / (10 * percent).max(1),
            };
            policy.after_young(&Measure {
                timing,
                fixed,
                eden_used: policy.eden_size,
                kept: 2 * GB,
                ..Measure::default()
            });
        }
    }

    const MILLISECOND: Duration = Duration::from_millis(1);

    #[test]
    fn eden_follows_the_cost_of_collecting_it() {
        let mut policy = policy();
        for (percent, size) in [(1, FIRST_EDEN), (50, AMPLE_EDEN), (0, FIRST_EDEN)] {
            fill_eden(&mut policy, percent, |_| [Duration::ZERO, MILLISECOND]);
            assert_eq!(policy.eden_size, size);
        }
    }

    #[test]
    fn eden_stays_small_enough_for_the_goal() {
        let mut policy = policy();
        fill_eden(&mut policy, 50, |_| [Duration::ZERO, MILLISECOND]);
        fill_eden(&mut policy, 50, |eden| [Duration::ZERO, MILLISECOND * (eden / KB) as u32 / 4096]);
        assert!((15 * MB..=20 * MB).contains(&policy.eden_size), "{}", policy.eden_size);
    }

    #[test]
    fn slow_roots_make_eden_larger_and_not_smaller() {
        let mut policy = policy();
        fill_eden(&mut policy, 50, |_| [50 * MILLISECOND, MILLISECOND]);
        assert_eq!(policy.eden_size, GB);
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
        let timing = Timing { pause: 99 * MILLISECOND, interval: MILLISECOND };
        (0..20).for_each(|_| policy.after_young(&Measure { timing, eden_used: 100, ..Measure::default() }));
        assert_eq!(policy.eden_size, FIRST_EDEN);
    }

    #[test]
    fn crowded_survivors_hasten_promotion() {
        let (mut policy, mut measure) = (policy(), Measure::default());
        measure.ages[2] = policy.survivor_size();
        policy.after_young(&measure);
        assert_eq!(policy.tenuring_age, 2);
    }

    #[test]
    fn an_eden_that_keeps_surviving_is_promoted_in_place_ever_more_often() {
        let mut policy = policy();
        let runs = [100, 100, 100, 100, 100, 100, 50, 100].map(|percent| {
            let promoted = [policy.eden_size / 100 * percent, 0];
            policy.after_young(&Measure { eden_used: policy.eden_size, promoted, ..Measure::default() });
            std::iter::repeat_with(|| policy.take_turn_in_place()).take_while(|&in_place| in_place).count()
        });
        assert_eq!(runs, [0, 1, 2, 4, 8, 8, 0, 0]);
    }
}
