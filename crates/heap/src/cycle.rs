//! A *cycle* collects old space beside the program: it marks, sweeps, and evacuates a few sparse regions.
//!
//! The heap has no thread of its own. Whichever of the VM's is running may do a slice of the work, and asks for a pause when
//! the cycle needs one.

use std::ops::Range;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use crate::candidates::{Demand, sparse_regions};
use crate::collect::Clock;
use crate::heap::State;
use crate::mark::{self, Slice};
use crate::pacer::Occupancy;
use crate::policy::Timing;
use crate::references::{Discovered, SoftRule};
use crate::regions::Status;
use crate::sweep::sweep;
use crate::{Classes, Heap, MB, World};

/// A heap of this size for each millisecond of the goal is marked and swept in one pause, which needs no thread. That is tried
/// for an old space of this size, too.
const SMALL_HEAP: usize = 7 * MB;
/// After this many pauses have failed to complete a marking, each gets twice the time of the last.
const ATTEMPTS_IN_TIME: u32 = 5;
/// How much memory a slice gives back to the system.
pub(crate) const MOST_TRIMMED: usize = 8 * MB;
/// A smaller heap is not worth a thread that touches its pages.
const LEAST_TOUCHED_AHEAD: usize = 192 * MB;
/// The most that a thread helps for each buffer that it takes.
const LONGEST_HELP: Duration = Duration::from_micros(500);
/// Pauses that only evacuate leave the program this many times their length.
const EVACUATION_SPACING: u32 = 4;

#[derive(Copy, Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum Phase {
    #[default]
    Idle,
    Marking,
    Sweeping,
    Evacuating,
}

#[derive(Default)]
pub(crate) struct Cycle {
    pub(crate) phase: Phase,
    /// Whether another has been asked for.
    pub(crate) is_wanted: bool,
    /// Whether the program is idle, so that all memory that can be should go back.
    pub(crate) is_resting: bool,
    /// When the last marking began, and when the one before it ended.
    began: Option<Instant>,
    last_ended: Option<Instant>,
    markings: u64,
    finished: u64,
    failed_attempts: u32,
    /// How many regions are being swept.
    sweepers: usize,
    /// The bytes that had been marked at the last pause, and that should be by the next.
    marked_bytes: usize,
    due_bytes: usize,
    /// Whether the last marking left a tenth of the heap unused.
    pub(crate) has_made_room: bool,
    /// How many more bytes of regions should be resident by the next pause.
    pub(crate) untouched: usize,
    /// Bytes born old since the last marking.
    pub(crate) born_old: usize,
}

/// What [`Heap::work`] has to say.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Progress {
    /// It has done a slice, and there may be more.
    Worked,
    /// The heap is growing into these addresses. Their first touch is slow, and should not fall into a pause. The caller
    /// passes them to [`Heap::touch`].
    Touch(Range<usize>),
    /// Other threads have all the work that there is just now.
    Waiting,
    /// It can go on after a pause, which should not come before this time has passed.
    WantsPause(Duration),
    /// No cycle is under way.
    Idle,
}

impl State {
    pub(crate) fn occupancy(&self) -> Occupancy {
        Occupancy {
            old_used: self.old.used,
            old_regions: self.old.region_bytes,
            holes: self.old.hole_bytes(),
            pinned: self.pinned.used(),
            eden_size: self.policy.eden_size,
        }
    }

    /// How many bytes of regions may stay resident, as they will be used before the next cycle.
    pub(crate) fn resident_limit(&self) -> usize {
        let old = if self.cycle.is_resting { self.pacer.min_old } else { self.pacer.old_limit };

        let spare = if self.cycle.is_resting { 0 } else { self.pacer.expected_growth() };
        old.max(self.old.region_bytes + spare)
            + self.policy.eden_size
            + 2 * self.policy.survivor_size()
            + self.policy.recent_big
    }

    pub(crate) fn marking_rules(&self, clear_soft: bool) -> Discovered {
        let clear_soft = clear_soft || self.pacer.is_short_of_memory();
        Discovered::new(self.offsets, if clear_soft { SoftRule::All } else { self.soft_rule })
    }
}

impl Heap {
    /// Does a slice of the cycle's work, which takes well under a millisecond.
    ///
    /// # Safety
    /// No pause begins before this returns.
    pub unsafe fn work(&self, classes: &dyn Classes) -> Progress {
        let mut state = self.state.lock();
        let Clock { last_pause, ended, .. } = state.clock;
        let after = move |spacing: u32| Progress::WantsPause((last_pause * spacing).saturating_sub(ended.elapsed()));
        if state.cycle.untouched > 0 {
            let range = state.regions.take_for_touching();
            state.cycle.untouched = range.as_ref().map_or(0, |range| state.cycle.untouched.saturating_sub(range.len()));
            return range.map_or(Progress::Worked, Progress::Touch);
        }
        let phase = state.cycle.phase;
        match phase {
            Phase::Marking => {
                drop(state);
                // SAFETY: only a pause ends the marking.
                match unsafe { mark::advance(self, classes) } {
                    Slice::Done => Progress::Worked,
                    Slice::NoneFree => Progress::Waiting,
                    Slice::NoneLeft => after(1),
                }
            }
            Phase::Sweeping => {
                let Some(region) = state.old.unswept.pop() else { return Progress::Waiting };
                state.cycle.sweepers += 1;
                // SAFETY: the caller's promise.
                let swept = parking_lot::MutexGuard::unlocked(&mut state, || unsafe { sweep(self, region) });
                state.cycle.sweepers -= 1;
                swept.publish(self, &mut state);
                self.advance_phase(&mut state);
                Progress::Worked
            }
            Phase::Evacuating => after(EVACUATION_SPACING),
            Phase::Idle if state.cycle.is_wanted => after(1),
            Phase::Idle if self.trim(&mut state, MOST_TRIMMED) => Progress::Worked,
            Phase::Idle => Progress::Idle,
        }
    }

    /// Whether the cycle is waiting for a pause.
    pub fn wants_pause(&self) -> bool {
        let cycle = &self.state.lock().cycle;
        match cycle.phase {
            Phase::Idle => cycle.is_wanted,
            Phase::Marking => self.marking.is_ripe(),
            Phase::Sweeping => false,
            Phase::Evacuating => true,
        }
    }

    pub fn is_marking(&self) -> bool {
        self.state.lock().cycle.phase == Phase::Marking
    }

    /// Whether a marking is under way, or has been asked for.
    pub fn expects_marking(&self) -> bool {
        let cycle = &self.state.lock().cycle;
        cycle.phase == Phase::Marking || cycle.is_wanted
    }

    /// How many markings have been completed, those of full collections included.
    pub fn markings(&self) -> u64 {
        self.state.lock().cycle.markings
    }

    /// It changes whenever a cycle has made all the room that it will.
    pub fn finished_cycles(&self) -> u64 {
        self.state.lock().cycle.finished
    }

    /// Whether a thread should call [`Heap::help`] before it allocates.
    #[inline]
    pub fn wants_help(&self) -> bool {
        self.wants_help.load(Ordering::Relaxed)
    }

    /// Does the share of the cycle's work that allocation has outrun, or waits a moment if others have it all.
    ///
    /// # Safety
    /// As for [`Heap::work`].
    pub unsafe fn help(&self, classes: &dyn Classes) {
        let state = self.state.lock();
        let Cycle { phase, marked_bytes, due_bytes, .. } = state.cycle;
        let filled = ((state.young.eden_used + state.young.big_used) as f64 / state.policy.eden_size as f64).min(1.0);
        let due_bytes = marked_bytes + (due_bytes.saturating_sub(marked_bytes) as f64 * filled) as usize;
        drop(state);
        let mut started = None;
        // SAFETY: the caller's promise.
        unsafe {
            if phase == Phase::Sweeping {
                self.work(classes);
            }
            while phase == Phase::Marking
                && self.marking.marked_bytes() < due_bytes
                && started.get_or_insert_with(Instant::now).elapsed() < LONGEST_HELP
            {
                match mark::advance(self, classes) {
                    Slice::Done => {}
                    Slice::NoneFree => std::thread::yield_now(),
                    Slice::NoneLeft => return,
                }
            }
        }
    }

    /// Whether a cycle for an idle program could give much memory back.
    pub fn is_loose(&self) -> bool {
        let state = self.state.lock();
        let demand = state.pacer.demand(&state.occupancy(), self.geometry.region_size, true);
        state.cycle.phase == Phase::Idle && !sparse_regions(self, &state.old, demand).is_empty()
    }

    /// Gives back up to `most` bytes of memory that will not be needed soon, and says whether there was any.
    pub(crate) fn trim(&self, state: &mut State, most: usize) -> bool {
        let keep = state.resident_limit().min(state.pacer.capacity);
        let has_trimmed = state.regions.trim(keep, most);
        if !has_trimmed && state.cycle.phase == Phase::Idle && state.cycle.is_resting {
            // SAFETY: no marking is under way.
            unsafe { self.bitmap.release_marks(&state.regions.extent()) };
        }
        has_trimmed
    }

    /// Whether the pause that is starting should begin a marking.
    pub(crate) fn is_marking_due(&self, state: &State) -> bool {
        match state.cycle.phase {
            Phase::Idle if state.cycle.is_wanted || self.config.always_cycling => true,
            Phase::Idle | Phase::Evacuating => state.pacer.is_cycle_due(&state.occupancy()),
            Phase::Marking | Phase::Sweeping => false,
        }
    }

    /// # Safety
    /// The contract of [`Heap::collect`], nothing is young, and every old region has been swept.
    pub(crate) unsafe fn begin_marking(&self, state: &mut State) {
        let occupancy = state.occupancy();
        let demand = match self.config.always_cycling {
            // The holes of candidates are never filled, so only every other cycle takes them all.
            true if state.cycle.markings.is_multiple_of(2) => Demand { bytes: usize::MAX, least_vacant: 0 },
            _ => state.pacer.demand(&occupancy, self.geometry.region_size, state.cycle.is_resting),
        };
        self.candidates.lock().choose(&self.geometry, sparse_regions(self, &state.old, demand));
        state.pacer.begin_marking(&occupancy);
        mark::begin(self, state.marking_rules(false));
        let cycle = &mut state.cycle;
        cycle.finished += u64::from(cycle.phase == Phase::Evacuating);
        (cycle.phase, cycle.is_wanted, cycle.began, cycle.failed_attempts) =
            (Phase::Marking, false, Some(Instant::now()), 0);
    }

    /// Tries to complete the marking in the pause that `started` then, and returns how long the marking took if it did.
    ///
    /// # Safety
    /// As for [`mark::try_to_complete`].
    pub(crate) unsafe fn attempt_completion(
        &self,
        state: &mut State,
        world: &mut dyn World,
        started: Instant,
        needed: usize,
    ) -> Option<Duration> {
        let (goal, attempts) = (self.config.pause_goal, state.cycle.failed_attempts);
        let is_small = |bytes: usize| bytes as f64 <= SMALL_HEAP as f64 * goal.as_secs_f64() * 1e3;
        let deadline = match attempts {
            0 if self.config.always_cycling => Some(started),
            0 if is_small(state.pacer.capacity) => None,
            0 if is_small(state.old.used) => started.checked_add(goal),
            0 if state.pacer.marking_time(state.old.used) > goal => Some(started),
            _ => started
                .checked_add(goal.mul_f64(0.75 * f64::from(1 << attempts.saturating_sub(ATTEMPTS_IN_TIME).min(20)))),
        };
        // SAFETY: the caller's promise.
        unsafe {
            if !mark::try_to_complete(self, world, deadline) {
                state.cycle.failed_attempts += 1;
                if self.is_clearing() {
                    self.set_judged(state, true);
                }
                return None;
            }
            if self.config.verify {
                crate::verify::verify_marking(self, state, world);
            }
            mark::conclude(self, world);
            let (used, pinned, live) = (state.old.used, state.pinned.extent(), self.sweep_pinned(state));
            self.bitmap.clear_marks(&pinned);
            state.old.begin_sweeping(live);
            let time = self.note_marking(state, used, needed);
            state.cycle.phase = Phase::Sweeping;
            // With a thread at hand, the pause need not wait for sweeping.
            let deadline = if attempts == 0 { deadline } else { Some(started) };
            self.sweep_until(state, |_| deadline.is_some_and(|deadline| Instant::now() >= deadline));
            Some(time)
        }
    }

    /// At the start of a pause: passes on the references that have been cleared beside the program.
    pub(crate) unsafe fn deliver_cleared(&self, state: &mut State, world: &mut dyn World, must_finish: bool) {
        // SAFETY: the caller's promise that this is a pause.
        if self.is_clearing() && unsafe { mark::deliver_cleared(self, world, must_finish) } {
            self.set_judged(state, false);
        }
    }

    fn set_judged(&self, state: &mut State, is_judged: bool) {
        let pinned = self.geometry.pinned.clone().step_by(self.geometry.region_size);
        for region in pinned.chain(state.old.regions()) {
            self.geometry.kinds.set_status(region, if is_judged { Status::Judged } else { Status::Plain });
        }
        state.old.are_holes_closed = is_judged;
    }

    /// After a complete marking: frees the dead mirrors, and returns the bytes that are alive in the regions.
    pub(crate) unsafe fn sweep_pinned(&self, state: &mut State) -> usize {
        // SAFETY: pinned objects are in the heap.
        state.pinned.sweep(|address| unsafe { self.bitmap.is_set(address) });
        self.marking.marked_bytes() - state.pinned.used()
    }

    /// Adapts to a marking that has brought old space down from `used` bytes, and returns how long it took.
    pub(crate) fn note_marking(&self, state: &mut State, used: usize, needed: usize) -> Duration {
        let (now, began) = (Instant::now(), state.cycle.began.expect("a marking has begun"));
        let interval = began - state.cycle.last_ended.replace(now).unwrap_or(state.clock.born);
        let timing = Timing { pause: now - began, interval };
        state.cycle.markings += 1;
        let born_old = std::mem::take(&mut state.cycle.born_old);
        if born_old > state.policy.eden_size
            && used.saturating_sub(state.old.used) > born_old / 2
            && timing.share() > 0.02
        {
            state.policy.make_room_for_big_arrays();
        }
        state.pacer.after_marking(&state.occupancy(), used, timing.pause, timing.share(), needed);
        state.policy.kept = state.used();
        timing.pause
    }

    /// In a pause: sweeps until it is `enough`.
    pub(crate) unsafe fn sweep_until(&self, state: &mut State, enough: impl Fn(&State) -> bool) {
        while state.cycle.phase == Phase::Sweeping
            && !enough(state)
            && let Some(region) = state.old.unswept.pop()
        {
            // SAFETY: no other pause can begin.
            unsafe { sweep(self, region) }.publish(self, state);
        }
        self.advance_phase(state);
    }

    pub(crate) fn advance_phase(&self, state: &mut State) {
        let cycle = &mut state.cycle;
        if cycle.phase == Phase::Sweeping && state.old.unswept.is_empty() && cycle.sweepers == 0 {
            cycle.phase = Phase::Evacuating;
            self.wants_help.store(false, Ordering::Relaxed);
        }
        if cycle.phase == Phase::Evacuating && self.candidates.lock().is_empty() {
            cycle.phase = Phase::Idle;
            cycle.finished += 1;
        }
    }

    /// At the end of a pause: sets the pace until the next. `was_sweeping` says that it found the sweeping unfinished.
    pub(crate) fn set_pace(&self, state: &mut State, was_sweeping: bool) {
        let marked_bytes = self.marking.marked_bytes();
        let due_bytes = state.pacer.due_bytes(&state.occupancy(), marked_bytes);
        (state.cycle.marked_bytes, state.cycle.due_bytes) = (marked_bytes, due_bytes);
        let wants_help = match state.cycle.phase {
            Phase::Marking => marked_bytes < due_bytes,
            Phase::Sweeping => was_sweeping,
            Phase::Idle | Phase::Evacuating => false,
        };
        self.wants_help.store(wants_help, Ordering::Relaxed);
        let (taken, resident) = (state.regions.taken_bytes(), state.regions.resident_bytes());
        let is_growing =
            resident >= LEAST_TOUCHED_AHEAD && !state.cycle.is_resting && state.pacer.expected_growth() > 0;
        let wanted = if is_growing { taken + state.policy.eden_size + state.pacer.expected_growth() } else { 0 };
        state.cycle.untouched = wanted.saturating_sub(resident);
    }

    /// Drops the cycle that is under way, for a full collection that begins now.
    pub(crate) unsafe fn abandon_cycle(&self, state: &mut State) {
        if matches!(state.cycle.phase, Phase::Marking | Phase::Sweeping) {
            // SAFETY: both are in the heap.
            unsafe {
                self.bitmap.clear_marks(&state.pinned.extent());
                self.bitmap.clear_marks(&state.regions.extent());
            }
        }
        self.candidates.lock().choose(&self.geometry, Vec::new());
        let cycle = &mut state.cycle;
        cycle.finished += 1;
        (cycle.phase, cycle.is_wanted, cycle.began) = (Phase::Idle, false, Some(Instant::now()));
    }
}
