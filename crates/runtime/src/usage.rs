//! The figures that `java.lang.management` reports.

use std::cell::Cell;
use std::sync::atomic::AtomicU64;
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use jvm_heap::{SpaceStats, Stats};
use jvm_sys::Clock;

use crate::Thread;

/// The nanoseconds that compilations have taken.
pub static COMPILE_TIME: AtomicU64 = AtomicU64::new(0);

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
        ThreadUsage { cpu_clock, blocked: Tally::default(), waited: Tally::default(), granted: Cell::default() }
    }
}

impl Thread {
    /// The bytes that this thread, which is the calling one or is stopped, has allocated.
    pub fn allocated_bytes(&self) -> usize {
        self.with_open_tlab(|tlab| self.usage.granted.get().wrapping_sub(tlab.end.get() - tlab.top.get()))
    }
}

/// One garbage collection.
#[derive(Clone, Copy)]
pub struct CollectionRecord {
    pub full: bool,
    pub cause: &'static str,
    /// Since the VM started.
    pub start: Duration,
    pub end: Duration,
    pub before: Stats,
    pub after: Stats,
}

#[derive(Default)]
pub struct CollectionHistory {
    pub last_young: Option<CollectionRecord>,
    pub last_full: Option<CollectionRecord>,
    /// The greatest sizes seen around a collection, in the order of [`spaces`].
    pub peaks: [SpaceStats; 3],
    /// It is sent every collection. `None` only wakes it.
    pub observer: Option<Sender<Option<CollectionRecord>>>,
    /// Whether to log collections, if the program has overridden `-verbose:gc`.
    pub verbose: Option<bool>,
}

/// Eden, the survivor space and the old generation, which includes the pinned space. Tools expect these three.
pub fn spaces(&Stats { eden, survivor, old, pinned, .. }: &Stats) -> [SpaceStats; 3] {
    let committed = (old.committed + pinned.committed).min(old.max);
    [eden, survivor, SpaceStats { used: old.used + pinned.used, committed, max: old.max }]
}

impl CollectionHistory {
    pub(crate) fn add(&mut self, record: CollectionRecord) {
        *(if record.full { &mut self.last_full } else { &mut self.last_young }) = Some(record);
        self.raise_peaks(&record.before);
        self.raise_peaks(&record.after);
        self.observer.take_if(|observer| observer.send(Some(record)).is_err());
    }

    pub fn raise_peaks(&mut self, stats: &Stats) {
        for (peak, now) in self.peaks.iter_mut().zip(spaces(stats)) {
            *peak = SpaceStats { used: peak.used.max(now.used), committed: peak.committed.max(now.committed), ..now };
        }
    }

    pub fn is_verbose(&self) -> bool {
        self.verbose.unwrap_or(crate::vm().options.verbose_gc)
    }
}
