//! Waiting for finalizers and cleaners, when the program makes garbage faster than they can release it.

use std::time::{Duration, Instant};

use super::references::{has_pending_references, last_notification};
use crate::{KnownClass, KnownField, Obj, Thread, vm};

static LIBRARY_VM: KnownClass = KnownClass::new("jdk/internal/misc/VM");

/// How many objects are queued for the finalizer's thread.
static QUEUED: KnownField<i32> = KnownField::new(&LIBRARY_VM, "finalRefCount");

const POLLING_PERIOD: Duration = Duration::from_millis(1);
/// A finalizer that takes longer is thought to be stuck, perhaps on the thread that waits.
const PATIENCE: Duration = Duration::from_millis(500);
/// The library does not tell how much its cleaners have to do. They get this long at first, and then twice as long each time.
const FIRST_CLEANING_TIME: Duration = Duration::from_millis(10);
const LONGEST_CLEANING_TIME: Duration = Duration::from_secs(1);
/// References that were notified longer ago than this are not thought to be the cause of a full heap.
const RECENT: Duration = Duration::from_secs(10);
/// A heap that has shrunk by less has not made progress.
const LEAST_PROGRESS: usize = 4 << 10;

/// One allocation's wait for a full heap to shrink.
#[derive(Default)]
pub(super) struct Backlog {
    /// What the last collection left, and how long the thread then waited.
    last: Option<(usize, Duration)>,
}

impl Backlog {
    /// A full collection has left `used` bytes, which is too many. Returns whether another is worth trying, after a wait.
    pub(super) fn wait_if_it_shrinks(&mut self, thread: &mut Thread, used: usize) -> bool {
        let time = match self.last {
            None if last_notification().is_some_and(|time| time.elapsed() < RECENT) || awaits_finalizers() => {
                FIRST_CLEANING_TIME
            }
            Some((earlier, time)) if used + LEAST_PROGRESS <= earlier => LONGEST_CLEANING_TIME.min(2 * time),
            _ => return false,
        };
        self.last = Some((used, time));
        thread.aside(|| std::thread::sleep(time));
        wait_for_finalizers(thread);
        true
    }
}

pub(super) fn awaits_finalizers() -> bool {
    queued() > 0
}

/// Waits while there are objects to finalize, and the library gets on with them.
pub(super) fn wait_for_finalizers(thread: &mut Thread) {
    let (mut seen, mut changed) = (queued(), Instant::now());
    loop {
        thread.aside(|| std::thread::sleep(POLLING_PERIOD));
        let now = queued();
        if now != std::mem::replace(&mut seen, now) {
            changed = Instant::now();
        }
        if now == 0 && !has_pending_references(thread) || changed.elapsed() > PATIENCE {
            return;
        }
    }
}

fn queued() -> i32 {
    let class = vm().is_booted().then(|| LIBRARY_VM.loaded()).flatten();
    // SAFETY: the mirror of a boot class neither moves nor dies.
    class.map_or(0, |class| unsafe { Obj::new(class.mirror()) }.get(&QUEUED))
}
