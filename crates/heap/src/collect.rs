//! Chooses and runs collections, from the cheapest up, until the waiting allocation fits.

use std::time::{Duration, Instant};

use crate::heap::{State, object_size};
use crate::policy::{Census, Timing};
use crate::references::{Discovered, SoftRule};
use crate::{Heap, MB, World, buffers, compact, mark, verify, young};

/// A program that has not filled eden for this long is idle.
const IDLE_TIME: Duration = Duration::from_secs(2);

/// What a collection is asked to do.
#[derive(Copy, Clone, Debug, Default)]
pub struct Request {
    /// Collect the whole heap, even if less would do.
    pub full: bool,
    /// Clear soft references. This implies `full`.
    pub clear_soft: bool,
    /// The size of the allocation that failed, or zero.
    pub needed: usize,
    /// Whether that allocation is pinned.
    pub pinned: bool,
}

/// What a collection did.
#[derive(Copy, Clone, Debug)]
pub struct Collection {
    /// Whether the whole heap was collected.
    pub full: bool,
    /// Whether the allocation may go ahead. If not, an `OutOfMemoryError` is due: either it does not fit, or so
    /// little is free that the program would do nothing but collect. What is free remains for handling the error.
    pub satisfied: bool,
    /// Bytes in use before.
    pub before: usize,
    /// Bytes in use after.
    pub after: usize,
    /// The size of the heap after.
    pub committed: usize,
    /// How long it took.
    pub pause: Duration,
    /// Whether the list of pending references is not empty.
    pub pending: bool,
}

/// When the last collections ended.
pub(crate) struct Clock {
    any: Instant,
    full: Instant,
}

impl Clock {
    pub(crate) fn start() -> Self {
        let now = Instant::now();
        Self { any: now, full: now }
    }
}

impl Heap {
    /// Collects, escalating from young to full to clearing soft references until `request.needed` bytes fit.
    ///
    /// # Safety
    /// The world is stopped, every [`Tlab`](crate::Tlab) is retired, every object is valid, every store of a
    /// reference has had its barrier, and `world` reports every root.
    pub unsafe fn collect(&self, request: Request, world: &mut impl World) -> Collection {
        // SAFETY: the caller's promise.
        unsafe { self.escalate(request, world) }
    }

    /// Not generic, so that the collector is compiled once, in this crate.
    unsafe fn escalate(&self, request: Request, world: &mut dyn World) -> Collection {
        let started = Instant::now();
        let state = &mut *self.state.lock();
        let before = state.used();
        let needed = if request.needed == 0 { 0 } else { object_size(request.needed).unwrap_or(usize::MAX) };
        let fits = |state: &State| match (needed, request.pinned) {
            (0, _) => true,
            (_, true) => state.fits_pinned(needed),
            (_, false) => state.fits(needed),
        };
        let may_go_on = |state: &State| needed == 0 || fits(state) && !state.policy.is_exhausted(state.free());

        state.soft_rule = world.soft_clock().map_or(SoftRule::None, |clock| {
            let free_megabytes = (state.policy.max_size - state.policy.kept) / MB;
            let time = clock.now.saturating_sub(free_megabytes as i64 * i64::from(clock.millis_per_free_megabyte));
            SoftRule::LastUsedBefore { offset: clock.timestamp_offset, time }
        });

        let born_old = if state.policy.is_big(needed) { needed } else { 0 };
        let mut full = request.full
            || request.clear_soft
            || request.pinned && !fits(state)
            || state.old.used().saturating_add(born_old) > state.policy.old_limit;
        let mut satisfied = true;
        // SAFETY: the caller's promise, which each collection keeps true for the next.
        let pending = unsafe {
            self.check(state, world, "before a collection");
            if !full {
                self.collect_young(state, world);
                full = !fits(state) || needed != 0 && state.policy.is_cramped(state.free());
            }
            if full {
                let clear_soft = request.clear_soft || state.policy.is_short_of_memory();
                let kept_soft = self.collect_full(state, world, clear_soft, needed);
                if kept_soft && !may_go_on(state) {
                    self.collect_full(state, world, true, needed);
                }
                satisfied = may_go_on(state);
            }
            *world.pending_list() != 0
        };
        self.shrink(state, full);

        let (after, committed) = (state.used(), self.stats_of(state).committed);
        // The gaps of a parallel collection can outweigh the garbage.
        state.counters.reclaimed += before as i64 - after as i64;
        let pause = started.elapsed();
        tracing::debug!(full, satisfied, before, after, committed, eden = state.policy.eden_size, ?pause, "collected");
        Collection { full, satisfied, before, after, committed, pause, pending }
    }

    unsafe fn collect_young(&self, state: &mut State, world: &mut dyn World) {
        let started = Instant::now();
        let eden_used = state.eden.used();
        let mut workers = if self.always_parallel { self.workers } else { state.staffing.workers(self.workers) };
        if buffers::most_waste(eden_used + state.survivor().used(), workers) > state.free() {
            workers = 1;
        }
        // SAFETY: as for `collect`, and there is room for the gaps.
        let young::Outcome { ages, speedup } = unsafe { young::collect(self, state, world, workers) };
        let timing = Timing { pause: started.elapsed(), interval: started - state.clock.any };
        tracing::debug!(workers, speedup, pause = ?timing.pause, "traced the young spaces");
        state.staffing.after_young(timing.pause, workers, speedup);
        state.policy.after_young(timing, eden_used, state.used(), &ages);
        state.counters.young_collections += 1;
        state.counters.young_time += timing.pause;
        state.clock.any = started + timing.pause;
        // SAFETY: as for `collect`.
        unsafe { self.check(state, world, "after a young collection") };
    }

    /// Returns whether a soft reference was left uncleared by choice.
    unsafe fn collect_full(&self, state: &mut State, world: &mut dyn World, clear_soft: bool, needed: usize) -> bool {
        let started = Instant::now();
        let before = state.used();
        let idle = started - state.clock.any > IDLE_TIME && state.eden.used() < state.policy.eden_size / 2;
        // SAFETY: as for `collect`; compaction follows marking.
        let kept_soft = unsafe {
            let soft_rule = if clear_soft { SoftRule::All } else { state.soft_rule };
            let kept_soft = mark::mark(self, Discovered::new(state.offsets, soft_rule), world);
            compact::compact(self, state, world);
            kept_soft
        };
        let timing = Timing { pause: started.elapsed(), interval: started - state.clock.full };
        let (old, pinned) = (state.old.used(), state.pinned.used());
        state.policy.after_full(timing, &Census { old, pinned, reclaimed: before - old - pinned, needed }, idle);
        state.counters.full_collections += 1;
        state.counters.full_time += timing.pause;
        state.clock = Clock::start();
        // SAFETY: as for `collect`.
        unsafe { self.check(state, world, "after a full collection") };
        kept_soft
    }

    unsafe fn check(&self, state: &State, world: &mut dyn World, when: &str) {
        if self.verify {
            // SAFETY: the world is stopped.
            unsafe { verify::verify(self, state, world, when) }
        }
    }

    /// Gives back the memory that the spaces will not reach before their next collections.
    fn shrink(&self, state: &mut State, full: bool) {
        let free = state.free();
        state.eden.shrink(state.policy.eden_size.min(free));
        for survivor in &mut state.survivors {
            survivor.shrink(state.policy.survivor_size().min(free));
        }
        if full {
            state.old.shrink(state.policy.old_limit);
        }
    }
}
