//! What a pause does: from the cheapest collection up, until the waiting allocation fits.

use std::time::{Duration, Instant};

use crate::allocate::object_size;
use crate::cycle::{MOST_TRIMMED, Phase};
use crate::heap::State;
use crate::policy::{Measure, Timing};
use crate::references::SoftRule;
use crate::regions::Kind;
use crate::young::{self, Plan, Young};
use crate::{Heap, MB, World, compact, mark, verify};

/// The most that a young collection sweeps, to find room for what it will promote.
const LONGEST_SWEEP: Duration = Duration::from_millis(1);
/// How many young collections read all their cards at once, after putting one off has not shortened that.
const UNDIVIDED_COLLECTIONS: u32 = 64;
/// An allocation waits for this many cycles before the heap is compacted: the one under way, and a whole one.
const CYCLES_WAITED_FOR: u32 = 2;
/// And for this many, if they do make room but other threads take it.
const MOST_CYCLES_WAITED_FOR: u32 = 10;

/// How much a pause must do.
#[derive(Copy, Clone, Debug, Default, PartialEq, Eq)]
pub enum Scope {
    /// Collect the young regions, and do what the cycle needs.
    #[default]
    Young,
    /// Also have a cycle begin, now or when the one under way has ended.
    Cycle,
    /// The same for a program that is idle: give back all the memory that can be.
    Rest,
    /// Collect and compact the whole heap.
    Full,
    /// The same, and clear all soft references.
    Everything,
}

/// What a pause is asked to do.
#[derive(Copy, Clone, Debug, Default)]
pub struct Request {
    pub scope: Scope,
    /// The size of the allocation that failed, or zero.
    pub needed: usize,
    /// Whether that allocation is pinned.
    pub pinned: bool,
    /// How often it has been told to [wait](Verdict::Wait).
    pub waits: u32,
    /// Whether objects are waiting for their finalizers.
    pub has_backlog: bool,
}

impl Request {
    fn rounded(self) -> Request {
        Request { needed: if self.needed == 0 { 0 } else { object_size(self.needed).unwrap_or(usize::MAX) }, ..self }
    }
}

/// What a pause did.
#[derive(Copy, Clone, Debug, PartialEq, Eq)]
pub enum Pause {
    /// It only read dirty cards, as there were too many for one pause, and has let eden grow a little.
    Cards,
    Young,
    /// A young collection that began a marking.
    Start,
    /// A young collection that evacuated old regions too.
    Mixed,
    /// A young collection that completed a marking, which it may have begun.
    Remark,
    Full,
}

/// What becomes of the allocation that failed.
#[derive(Copy, Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Fits,
    /// The cycle that is under way may make room, or finalizers may. Help it to its end, wait for them, and ask again.
    Wait,
    /// An `OutOfMemoryError` is due: either it does not fit, or so little is free that the program would do nothing but
    /// collect. What is free remains for handling the error.
    Exhausted,
}

/// The report of a pause.
#[derive(Copy, Clone, Debug)]
pub struct Collection {
    pub pause: Pause,
    pub verdict: Verdict,
    /// How long a marking took that this pause has completed, from its beginning.
    pub marking_time: Option<Duration>,
    /// Whether [`Heap::work`] has something to do.
    pub has_work: bool,
    /// Bytes in use after.
    pub after: usize,
    /// The size of the heap after.
    pub committed: usize,
    /// Whether the list of pending references is not empty.
    pub pending: bool,
}

pub(crate) struct Clock {
    /// When the heap was made.
    pub(crate) born: Instant,
    /// When the last pause ended, and how long it took.
    pub(crate) ended: Instant,
    pub(crate) last_pause: Duration,
    /// When eden was last emptied.
    emptied: Instant,
    /// How many young collections are still not to be put off.
    undivided: u32,
    /// The time of the attempts at this young collection that were put off.
    put_off: Duration,
}

impl Clock {
    pub(crate) fn start() -> Self {
        let now = Instant::now();
        Self { born: now, ended: now, last_pause: Duration::ZERO, emptied: now, undivided: 0, put_off: Duration::ZERO }
    }
}

/// A pause that is under way.
struct Stop<'a> {
    heap: &'a Heap,
    state: &'a mut State,
    world: &'a mut dyn World,
    request: Request,
    started: Instant,
    marking_time: Option<Duration>,
}

impl Heap {
    /// Collects, and escalates until `request.needed` bytes fit.
    ///
    /// # Safety
    /// The world is stopped, every [`Tlab`](crate::Tlab) is retired, every object is valid, every store of a
    /// reference has had its barrier, and `world` reports every root.
    pub unsafe fn collect(&self, request: Request, world: &mut dyn World) -> Collection {
        let (started, state) = (Instant::now(), &mut *self.state.lock());
        let (before, was_sweeping) = (state.used(), state.cycle.phase == Phase::Sweeping);

        state.soft_rule = world.soft_clock().map_or(SoftRule::None, |clock| {
            let free_megabytes = state.pacer.capacity.saturating_sub(state.policy.kept) / MB;
            let time = clock.now.saturating_sub(free_megabytes as i64 * i64::from(clock.millis_per_free_megabyte));
            SoftRule::LastUsedBefore { offset: clock.timestamp_offset, time }
        });

        let mut stop = Stop { heap: self, state, world, request: request.rounded(), started, marking_time: None };
        // SAFETY: the caller's promise, which each collection keeps true for the next.
        let (pause, verdict, pending) = unsafe {
            stop.check("before a collection");
            let (pause, verdict) = stop.escalate();
            (pause, verdict, *stop.world.pending_list() != 0)
        };
        let marking_time = stop.marking_time;
        let has_trimmed = self.trim(state, if pause == Pause::Full { usize::MAX } else { MOST_TRIMMED });
        self.set_pace(state, was_sweeping);
        let has_work = state.cycle.phase != Phase::Idle
            || state.cycle.is_wanted
            || state.cycle.untouched > 0
            || has_trimmed && state.regions.resident_bytes() > state.resident_limit() + 4 * MOST_TRIMMED;

        let (after, committed) = (state.used(), self.stats_of(state).committed);
        (state.clock.last_pause, state.clock.ended) = (started.elapsed(), Instant::now());
        // A region that is promoted in place counts whole, which can outweigh the garbage.
        state.counters.note_pause(pause, state.clock.last_pause, before as i64 - after as i64);
        tracing::debug!(?pause, ?verdict, before, after, old = ?state.occupancy(), time = ?state.clock.last_pause, "collected");
        Collection { pause, verdict, marking_time, has_work, after, committed, pending }
    }

    /// Whether an allocation that was told to [wait](Verdict::Wait) need not any longer.
    pub fn has_room_for(&self, request: Request) -> bool {
        self.may_go_on(&self.state.lock(), request.rounded())
    }

    fn fits_with_room(&self, state: &State, Request { needed, pinned, .. }: Request) -> bool {
        let fits = || if pinned { state.fits_pinned(needed) } else { self.fits(state, needed) };
        needed == 0 || fits() && !state.pacer.is_exhausted(state.pacer.capacity.saturating_sub(state.used()))
    }

    fn may_go_on(&self, state: &State, request: Request) -> bool {
        request.needed == 0 || self.fits_with_room(state, request) && state.free() >= state.pacer.least_free()
    }
}

/// The unsafe functions here all rest on the contract of [`Heap::collect`].
impl Stop<'_> {
    unsafe fn escalate(&mut self) -> (Pause, Verdict) {
        let Request { scope, needed, pinned, waits, has_backlog } = self.request;
        let state = &mut *self.state;
        let is_at_pinned_limit = pinned && state.pinned.used().saturating_add(needed) > state.pacer.pinned_limit;
        if is_at_pinned_limit && needed < state.pacer.capacity {
            state.pacer.raise_pinned_limit(state.pinned.used() + needed);
        }
        let asks_for_cycle = matches!(scope, Scope::Cycle | Scope::Rest) || is_at_pinned_limit;
        state.cycle.is_wanted |= asks_for_cycle && state.cycle.phase != Phase::Marking;
        state.cycle.is_resting = scope == Scope::Rest || state.cycle.is_resting && needed == 0;
        if scope == Scope::Rest {
            state.policy.rest();
        }
        // SAFETY: the contract of `collect`.
        unsafe {
            if !matches!(scope, Scope::Full | Scope::Everything) && needed <= self.state.pacer.capacity {
                let mut pause = self.collect_briefly();
                let is_worth_waiting = self.is_worth_waiting();
                if !self.may_go_on()
                    && is_worth_waiting
                    && self.state.cycle.phase == Phase::Idle
                    && pause != Pause::Remark
                {
                    self.state.cycle.is_wanted = true;
                    pause = self.collect_briefly();
                }
                if self.may_go_on() {
                    return (pause, Verdict::Fits);
                }
                let has_backlog = has_backlog || *self.world.pending_list() != 0;
                if is_worth_waiting && (self.state.cycle.phase != Phase::Idle || has_backlog) {
                    tracing::debug!(needed, waits, "an allocation waits for the cycle");
                    return (pause, Verdict::Wait);
                }
            }
            self.collect_fully(scope == Scope::Everything);
            if !self.fits_with_room() && self.heap.marking.kept_soft() {
                self.collect_fully(true);
            }
        }
        (Pause::Full, if self.fits_with_room() { Verdict::Fits } else { Verdict::Exhausted })
    }

    fn fits_with_room(&self) -> bool {
        self.heap.fits_with_room(self.state, self.request)
    }

    fn may_go_on(&self) -> bool {
        self.heap.may_go_on(self.state, self.request)
    }

    fn is_worth_waiting(&self) -> bool {
        let (waits, state) = (self.request.waits, &*self.state);

        waits < CYCLES_WAITED_FOR
            || waits < MOST_CYCLES_WAITED_FOR && self.is_small_request() && state.cycle.has_made_room
    }

    /// A young collection, and the cycle's part of the pause.
    unsafe fn collect_briefly(&mut self) -> Pause {
        let (heap, goal) = (self.heap, self.heap.config.pause_goal);
        // SAFETY: the contract of `collect`. A marking is begun and completed only once nothing is young.
        unsafe {
            let (wanted, deadline) = (2 * self.state.pacer.last_promoted, self.started + LONGEST_SWEEP);
            let region_bytes = self.state.old.region_bytes;
            let room = |state: &State| state.old.hole_bytes() + (region_bytes - state.old.region_bytes);
            heap.sweep_until(self.state, |state| room(state) >= wanted || Instant::now() >= deadline);

            heap.deliver_cleared(self.state, self.world, false);
            let begins = heap.is_marking_due(self.state);
            let is_marking = self.state.cycle.phase == Phase::Marking;
            let attempts = begins || is_marking && heap.marking.is_ripe();
            let (state, pinned) = (&mut *self.state, self.world.pinned());
            let evacuated = match state.cycle.phase {
                Phase::Evacuating if !begins => {
                    let copies = state.young.regions.len() * heap.geometry.region_size;
                    let room =
                        (state.free() + state.old.hole_bytes() / 2).saturating_sub(copies).min(heap.geometry.max_eden);
                    heap.candidates.lock().take(&heap.geometry, &state.old, &pinned, goal / 4, room)
                }
                _ => Vec::new(),
            };
            let is_plain = !attempts && evacuated.is_empty() && self.request.needed != 0;
            let is_roomy = state.free() > 4 * state.policy.eden_size;
            let plan = Plan {
                workers: if heap.config.always_parallel {
                    heap.config.workers
                } else {
                    state.staffing.workers(heap.config.workers)
                },
                tenuring_age: if attempts || !evacuated.is_empty() { 0 } else { state.policy.tenuring_age },
                survivor_size: state.policy.survivor_size(),
                in_place: is_plain
                    && is_roomy
                    && heap.candidates.lock().is_empty()
                    && state.policy.take_turn_in_place(),
                deadline: None,
                evacuated,
                pinned,
                is_marking,
            };
            let may_be_put_off =
                is_plain && is_roomy && !plan.in_place && state.clock.undivided == 0 && self.is_small_request();
            let plan = Plan { deadline: self.started.checked_add(goal / 2).filter(|_| may_be_put_off), ..plan };
            if !self.collect_young(&plan) {
                return Pause::Cards;
            }
            heap.advance_phase(self.state);
            if begins {
                heap.begin_marking(self.state);
            }
            if attempts {
                self.marking_time = heap.attempt_completion(self.state, self.world, self.started, self.request.needed);
            }
            match self.marking_time {
                Some(_) => {
                    let state = &mut *self.state;
                    state.cycle.has_made_room = state.used() < state.pacer.capacity / 10 * 9;
                    self.check("after a marking");
                    Pause::Remark
                }
                None if begins => Pause::Start,
                None if !plan.evacuated.is_empty() => Pause::Mixed,
                None => Pause::Young,
            }
        }
    }

    fn is_small_request(&self) -> bool {
        !self.request.pinned && !self.heap.geometry.is_large(self.request.needed)
    }

    /// Returns false if the collection has been put off.
    unsafe fn collect_young(&mut self, plan: &Plan) -> bool {
        let (started, state) = (Instant::now(), &mut *self.state);
        let Young { eden_used, big_used, large_survivor_used, born_old, survivor_used: earlier_survivors, .. } =
            state.young;
        let (was_put_off, before) = (state.young.has_been_put_off(), state.occupancy());
        // SAFETY: the contract of `collect`.
        let Some(outcome) = (unsafe { young::collect(self.heap, state, self.world, plan) }) else {
            let step = (state.policy.eden_size / 16).max(self.heap.geometry.region_size);
            state.young.extension = eden_used.saturating_sub(state.policy.eden_size) + step;
            state.clock.put_off += started.elapsed();
            return false;
        };
        let timing = Timing { pause: started.elapsed(), interval: started - state.clock.emptied };
        let young::Outcome { ages, promoted, fixed, reading, speedup } = outcome;
        tracing::debug!(plan.workers, plan.in_place, speedup, ?fixed, ?reading, pause = ?timing.pause, ?promoted, "traced the young regions");
        state.clock.emptied = started + timing.pause;
        let is_futile = was_put_off && reading > self.heap.config.pause_goal / 2;
        state.clock.undivided = if is_futile { UNDIVIDED_COLLECTIONS } else { state.clock.undivided.saturating_sub(1) };
        state.policy.recent_big = (big_used + large_survivor_used).max(state.policy.recent_big / 4 * 3);
        state.cycle.born_old += born_old;
        if plan.evacuated.is_empty() {
            let (taken, grown) = (state.old.used - before.old_used, state.old.region_bytes - before.old_regions);
            state.pacer.note_promotion(
                taken + born_old,
                grown + born_old,
                state.old.hole_bytes(),
                timing.interval + timing.pause,
            );
        }
        // The attempts that were put off have done a part of its work.
        let timing = Timing { pause: timing.pause + std::mem::take(&mut state.clock.put_off), ..timing };
        if plan.evacuated.is_empty() && !plan.in_place {
            state.staffing.after_young(timing.pause, plan.workers, speedup);
            let earlier_survivors = if plan.tenuring_age == 0 { 0 } else { earlier_survivors };
            state.policy.after_young(&Measure {
                timing,
                fixed,
                eden_used,
                earlier_survivors,
                ages,
                promoted,
                kept: state.used(),
            });
        }
        // SAFETY: the contract of `collect`.
        unsafe { self.check("after a young collection") };
        true
    }

    unsafe fn collect_fully(&mut self, clear_soft: bool) {
        let (heap, state) = (self.heap, &mut *self.state);
        let used = state.used() - state.pinned.used();
        // SAFETY: the contract of `collect`. Compaction follows marking.
        unsafe {
            heap.deliver_cleared(state, self.world, true);
            heap.abandon_cycle(state);
            let old_regions: Vec<_> = state.old.regions().collect();
            state.old.clear();
            for range in std::mem::take(&mut state.young).ranges(heap.geometry.region_size) {
                heap.geometry.kinds.set(range, Kind::Old);
            }
            mark::begin(heap, state.marking_rules(clear_soft));
            mark::try_to_complete(heap, self.world, None);
            mark::conclude(heap, self.world);
            let pinned = state.pinned.extent();
            heap.sweep_pinned(state);
            compact::compact(heap, state, self.world, &old_regions);
            heap.bitmap.clear_marks(&pinned);
        }
        self.marking_time = Some(heap.note_marking(state, used, self.request.needed));
        (state.clock.emptied, state.policy.recent_big) = (Instant::now(), 0);
        // SAFETY: the contract of `collect`.
        unsafe { self.check("after a full collection") };
    }

    unsafe fn check(&mut self, when: &str) {
        if self.heap.config.verify {
            // SAFETY: the world is stopped.
            unsafe { verify::verify(self.heap, self.state, self.world, when) }
        }
    }
}
