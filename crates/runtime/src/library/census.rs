//! Counting the threads that have a `java.lang.Thread`.

use std::sync::{LazyLock, OnceLock};

use parking_lot::{Condvar, Mutex};

use crate::{Global, Local, Obj, Thread};

/// Counts of the threads that have a `java.lang.Thread`.
#[derive(Default)]
pub struct Census {
    counts: Mutex<Counts>,
    ended: Condvar,
    groups: OnceLock<[Global; 2]>,
}

#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub live: usize,
    pub daemons: usize,
    pub peak: usize,
    pub started: u64,
}

pub fn census() -> &'static Census {
    static CENSUS: LazyLock<Census> = LazyLock::new(Census::default);
    &CENSUS
}

impl Census {
    pub fn counts(&self) -> Counts {
        *self.counts.lock()
    }

    pub fn reset_peak(&self) {
        let mut counts = self.counts.lock();
        counts.peak = counts.live;
    }

    /// The root thread group.
    pub fn system_group(&self, thread: &Thread) -> Option<Local> {
        thread.local_of(&self.groups.get()?[0])
    }

    pub(crate) fn main_group(&self, thread: &Thread) -> Option<Local> {
        thread.local_of(&self.groups.get()?[1])
    }

    pub(crate) fn set_groups(&self, system: Obj<'_>, main: Obj<'_>) {
        self.groups.get_or_init(|| [system, main].map(|group| Global::strong(Some(group))));
    }

    /// Waits until only `left` threads are not daemons.
    pub(crate) fn wait_for_user_threads(&self, left: usize) {
        self.ended.wait_while(&mut self.counts.lock(), |counts| counts.live - counts.daemons > left);
    }

    pub(super) fn add(&self, daemon: bool) {
        let mut counts = self.counts.lock();
        counts.live += 1;
        counts.daemons += usize::from(daemon);
        counts.peak = counts.peak.max(counts.live);
        counts.started += 1;
    }

    pub(super) fn remove(&self, daemon: bool) {
        let mut counts = self.counts.lock();
        counts.live -= 1;
        counts.daemons -= usize::from(daemon);
        self.ended.notify_all();
    }
}
