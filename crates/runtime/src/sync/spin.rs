//! Waiting without sleeping, where that is likely to pay: a sleep and its wake-up take some ten microseconds.
//!
//! A spinner looks seldom. Each look takes a cache line from the thread that is getting work done, and threads that hand
//! over at once do less work between hand-overs.

use std::cell::Cell;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use crate::{Obj, flags};

/// The bounds of the time between looks at a lock, and how long a thread spins for one that it seldom finds taken.
const SHORTEST_PAUSE: Duration = Duration::from_nanos(100);
const LONGEST_PAUSE: Duration = Duration::from_micros(4);
const LOCK_PATIENCE: Duration = Duration::from_micros(8);

/// The same for a signal. It outlasts a wake-up, so that two threads that wake each other both stop sleeping.
const SIGNAL_PAUSE: Duration = Duration::from_micros(3);
const SIGNAL_PATIENCE: Duration = Duration::from_micros(30);

/// However often spinning for a signal has failed, it is tried after so many waits.
const MOST_SKIPPED: u8 = 63;

static PROCESSORS: LazyLock<usize> = LazyLock::new(|| flags().processor_count());

/// The threads that are spinning for a signal.
static SPINNERS: AtomicUsize = AtomicUsize::new(0);

// The functions that use these are not inlined, as their callers may move to another OS thread.
thread_local! {
    /// When this thread last got a lock by spinning, and the first pause that it made for it.
    static LAST_LOCK: Cell<Option<(Instant, Duration)>> = const { Cell::new(None) };
    /// How many waits for a signal go without spinning after a failure, and how many of those are left.
    static SKIPS: Cell<(u8, u8)> = const { Cell::new((0, 0)) };
}

/// Returns the time at which it ends.
fn pause_until(end: Instant) -> Instant {
    loop {
        std::hint::spin_loop();
        let now = Instant::now();
        if now >= end {
            return now;
        }
    }
}

/// Tries for a while to take the object's lock.
#[inline(never)]
pub(super) fn for_lock(object: Obj<'_>) -> bool {
    let is_taken = object.lock_bits().try_lock();
    if is_taken || *PROCESSORS == 1 {
        return is_taken;
    }
    let start = Instant::now();
    // Threads that collide again and again do little outside the lock. They get on best if each keeps it for a long run.
    let first = LAST_LOCK.get().map_or(SHORTEST_PAUSE, |(then, pause)| {
        let collides_often = start - then < 2 * pause + 5 * SHORTEST_PAUSE;
        if collides_often { LONGEST_PAUSE.min(2 * pause) } else { SHORTEST_PAUSE.max(pause / 2) }
    });
    let (mut now, mut pause) = (start, first);
    while now - start < LOCK_PATIENCE + 8 * first {
        now = pause_until(now + pause);
        if object.lock_bits().try_lock() {
            LAST_LOCK.set(Some((now, first)));
            return true;
        }
        pause = LONGEST_PAUSE.min(2 * pause);
    }
    false
}

/// Takes the object's lock if it is free, or if its owner's release is still on the way from another processor.
pub(super) fn briefly_for_lock(object: Obj<'_>) -> bool {
    object.lock_bits().try_lock() || {
        pause_until(Instant::now() + 5 * SHORTEST_PAUSE);
        object.lock_bits().try_lock()
    }
}

/// Waits a moment for `is_raised`, unless that has been in vain lately or half the processors are spinning already.
#[inline(never)]
pub(super) fn for_signal(deadline: Option<Instant>, is_raised: impl Fn() -> bool) -> bool {
    let (penalty, left) = SKIPS.get();
    if left > 0 {
        SKIPS.set((penalty, left - 1));
        return false;
    }
    let join = |spinners| (*PROCESSORS > 1 && spinners <= *PROCESSORS / 2).then_some(spinners + 1);
    if SPINNERS.fetch_update(Ordering::Relaxed, Ordering::Relaxed, join).is_err() {
        return false;
    }
    let mut now = Instant::now();
    let end = deadline.map_or(now + SIGNAL_PATIENCE, |deadline| deadline.min(now + SIGNAL_PATIENCE));
    let mut has_paid = false;
    while !has_paid && now < end {
        now = pause_until(end.min(now + SIGNAL_PAUSE));
        has_paid = is_raised();
    }
    SPINNERS.fetch_sub(1, Ordering::Relaxed);
    let longer = MOST_SKIPPED.min(2 * penalty + 1);
    SKIPS.set(if has_paid { (penalty / 2, 0) } else { (longer, longer) });
    has_paid
}
