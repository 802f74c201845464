//! Collecting when the program is idle, to give memory back to the system.
//!
//! The thread that waits for references to deliver keeps the watch, so this needs none of its own.

use std::time::{Duration, Instant};

use jvm_heap::Scope;
use parking_lot::Mutex;

use super::collect::pause_for;
use crate::memory::INTERNED;
use crate::{Thread, vm};

pub(super) const WATCH_PERIOD: Duration = Duration::from_secs(2);
/// A program that allocates less than this in a period is idle.
const LEAST_BUSY: u64 = 2 << 20;
/// A heap with less in memory is not worth a cycle.
const LEAST_RESIDENT: usize = 32 << 20;
/// The idle periods before the first cycle. The wait for each later one is four times as long, up to a bound.
const FIRST_WAIT: u32 = 2;
const LONGEST_WAIT: u32 = 150;
/// The most cycles that follow at once, to evacuate what the first has found sparse.
const MOST_EVACUATIONS: u32 = 8;

struct Watch {
    /// When it last looked, and what had been allocated by then.
    last: Option<(Instant, u64)>,
    idle_periods: u32,
    wait: u32,
    evacuations_left: u32,
    /// What had been allocated at the last cycle. A program that has done nothing since has no new garbage.
    allocated_at_cycle: u64,
}

static WATCH: Mutex<Watch> =
    Mutex::new(Watch { last: None, idle_periods: 0, wait: FIRST_WAIT, evacuations_left: 0, allocated_at_cycle: 0 });

/// Begins a cycle if it is time.
pub(super) fn look(thread: &mut Thread) {
    if vm().is_booted() && WATCH.lock().is_cycle_due() {
        pause_for(thread, Scope::Rest, "Periodic Collection");
        WATCH.lock().allocated_at_cycle = vm().heap.stats().total_allocated;
        INTERNED.sweep_politely(thread);
        thread.aside(jvm_sys::allocator::trim);
    }
}

impl Watch {
    fn is_cycle_due(&mut self) -> bool {
        if self.last.is_some_and(|(time, _)| time.elapsed() < WATCH_PERIOD) {
            return false;
        }
        let stats = vm().heap.stats();
        let earlier = self.last.replace((Instant::now(), stats.total_allocated));
        if earlier.is_none_or(|(_, allocated)| stats.total_allocated.saturating_sub(allocated) >= LEAST_BUSY) {
            (self.idle_periods, self.wait, self.evacuations_left) = (0, FIRST_WAIT, 0);
            return false;
        }
        self.idle_periods += 1;
        if stats.resident < LEAST_RESIDENT {
            return false;
        }
        if self.evacuations_left > 0 && vm().heap.is_loose() {
            self.evacuations_left -= 1;
            return true;
        }
        let is_due = self.idle_periods >= self.wait && stats.total_allocated != self.allocated_at_cycle;
        if is_due {
            (self.idle_periods, self.wait, self.evacuations_left) =
                (0, LONGEST_WAIT.min(4 * self.wait), MOST_EVACUATIONS);
        }
        is_due
    }
}
