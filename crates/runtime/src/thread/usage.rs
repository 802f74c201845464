//! What a thread has used: processor time, waits and memory.

use std::cell::Cell;
use std::time::{Duration, Instant};

use jvm_heap::Tlab;
use jvm_sys::Clock;

use super::record::Thread;
use crate::flags;

impl Thread {
    /// Stress mode keeps the allocation buffer looking full, so that every allocation reaches the runtime. This gives
    /// `with` the true one.
    pub(crate) fn with_open_tlab<R>(&self, with: impl FnOnce(&Tlab) -> R) -> R {
        let with = |tlab: &Tlab| {
            let room = || tlab.end.get() - tlab.top.get();
            let (before, result) = (room(), with(tlab));
            self.carrier().usage.granted.update(|granted| granted.wrapping_add(room()).wrapping_sub(before));
            result
        };
        if let Some(end) = self.carrier().usage.buffer_end.take() {
            self.loan.tlab.end.set(end);
        }
        if flags().gc_stress_interval == 0 {
            return with(&self.loan.tlab);
        }
        let (count, end) = self.carrier().stress.get();
        self.loan.tlab.end.set(end);
        let result = with(&self.loan.tlab);
        self.carrier().stress.set((count, self.loan.tlab.end.replace(self.loan.tlab.top.get())));
        result
    }
}

/// What a thread has used. Another thread may read it while this one is stopped.
pub struct ThreadUsage {
    /// Its processor time.
    pub cpu_clock: Clock,
    /// Its waits to enter a monitor.
    pub blocked: Tally,
    /// Its other waits, sleeps and parks.
    pub waited: Tally,
    /// The bytes that the heap has handed it, the unused part of its buffer included.
    pub(crate) granted: Cell<usize>,
    /// The true end of its buffer, while that is cut short for a sample.
    buffer_end: Cell<Option<usize>>,
    /// The count of allocated bytes at which the next sample is due.
    next_sample: Cell<Option<usize>>,
}

/// How often a thread has waited, and for how long. A wait that is going on counts.
#[derive(Default)]
pub struct Tally {
    count: Cell<u64>,
    finished: Cell<Duration>,
    since: Cell<Option<Instant>>,
}

impl Tally {
    pub fn count(&self) -> u64 {
        self.count.get()
    }

    pub fn time(&self) -> Duration {
        self.finished.get() + self.since.get().map_or(Duration::ZERO, |since| since.elapsed())
    }

    pub fn reset_time(&self) {
        self.finished.take();
        self.since.update(|since| since.map(|_| Instant::now()));
    }

    pub(crate) fn begin(&self) {
        self.count.update(|count| count + 1);
        self.since.set(Some(Instant::now()));
    }

    pub(crate) fn end(&self) {
        self.finished.set(self.time());
        self.since.set(None);
    }
}

impl ThreadUsage {
    pub(crate) fn of_calling_thread() -> ThreadUsage {
        let cpu_clock = Clock::of_calling_thread();
        ThreadUsage {
            cpu_clock,
            blocked: Tally::default(),
            waited: Tally::default(),
            granted: Cell::default(),
            buffer_end: Cell::default(),
            next_sample: Cell::default(),
        }
    }
}

impl Thread {
    /// Whether the last allocation has reached the next sample. If so, the one after it lies `distance` bytes further. Either way,
    /// the allocation that reaches a sample comes to the runtime.
    pub fn reaches_sample(&self, distance: impl FnOnce() -> usize) -> bool {
        let (allocated, due) = (self.allocated_bytes(), self.carrier().usage.next_sample.get());
        let next = due.filter(|&due| due >= allocated);
        self.plan_sample(next.map_or_else(distance, |due| due - allocated));
        due.is_some() && next.is_none()
    }

    /// Makes the next sample due in `distance` bytes. The thread is the calling one, or is stopped.
    pub fn plan_sample(&self, distance: usize) {
        let (usage, tlab) = (&self.carrier().usage, &self.loan.tlab);
        usage.next_sample.set(Some(self.allocated_bytes().saturating_add(distance)));
        if distance < tlab.end.get() - tlab.top.get() {
            usage.buffer_end.set(Some(tlab.end.replace(tlab.top.get() + distance)));
        }
    }

    /// The bytes that this thread, which is the calling one or is stopped, has allocated.
    pub fn allocated_bytes(&self) -> usize {
        self.with_open_tlab(|tlab| self.carrier().usage.granted.get().wrapping_sub(tlab.end.get() - tlab.top.get()))
    }
}
