//! The threads that sleep on monitors. An object has queues only while some thread is in one.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, LazyLock};

use dashmap::{DashMap, Entry};
use jvm_heap::Visitor;
use jvm_heap::layout::OBJECT_ALIGNMENT;
use rustc_hash::FxBuildHasher;

use super::virtual_threads::{Ticket, unblock};
use crate::thread::{RELEASED, Wakeup};
use crate::{Obj, Thread};

/// By their object's address.
static QUEUES: LazyLock<DashMap<usize, Queues, FxBuildHasher>> = LazyLock::new(DashMap::default);

/// How many objects have queues, by a few bits of their address. It spares most calls of `notify` the search.
static CENSUS: [AtomicU32; 1021] = [const { AtomicU32::new(0) }; _];

fn census_of(address: usize) -> &'static AtomicU32 {
    &CENSUS[address / OBJECT_ALIGNMENT % CENSUS.len()]
}

#[derive(Clone)]
pub(super) enum Sleeper {
    Blocked(&'static Wakeup),
    /// A virtual thread that gives up its carrier.
    Unmounted(Arc<Ticket>),
}

impl Sleeper {
    fn is_contending(&self) -> &AtomicBool {
        match self {
            Sleeper::Blocked(wakeup) => &wakeup.is_contending,
            Sleeper::Unmounted(ticket) => &ticket.is_contending,
        }
    }

    fn is(&self, other: &Sleeper) -> bool {
        std::ptr::eq(self.is_contending(), other.is_contending())
    }

    /// Has a contender try again.
    pub(super) fn wake(self) {
        match self {
            Sleeper::Blocked(wakeup) => wakeup.raise(RELEASED),
            Sleeper::Unmounted(ticket) => unblock(ticket),
        }
    }
}

#[derive(Default)]
pub(super) struct Queues {
    /// Those that want the lock. The two kinds take turns apart, as the first may have all the carriers that the second needs.
    blocked: VecDeque<Sleeper>,
    unmounted: VecDeque<Sleeper>,
    /// Those in `Object.wait`.
    pub(super) waiters: VecDeque<Sleeper>,
}

impl Queues {
    fn contenders_like(&mut self, sleeper: &Sleeper) -> &mut VecDeque<Sleeper> {
        if matches!(sleeper, Sleeper::Blocked(_)) { &mut self.blocked } else { &mut self.unmounted }
    }

    pub(super) fn has_contenders(&self) -> bool {
        !self.blocked.is_empty() || !self.unmounted.is_empty()
    }

    pub(super) fn add_contender(&mut self, sleeper: &Sleeper) {
        if !sleeper.is_contending().swap(true, Relaxed) {
            self.contenders_like(sleeper).push_back(sleeper.clone());
        }
    }

    pub(super) fn remove_contender(&mut self, sleeper: &Sleeper) {
        if sleeper.is_contending().swap(false, Relaxed) {
            remove(self.contenders_like(sleeper), sleeper);
        }
    }

    pub(super) fn take_next_contenders(&mut self) -> [Option<Sleeper>; 2] {
        [&mut self.blocked, &mut self.unmounted]
            .map(|queue| queue.pop_front().inspect(|sleeper| sleeper.is_contending().store(false, Relaxed)))
    }

    /// Returns whether it was there.
    pub(super) fn remove_waiter(&mut self, sleeper: &Sleeper) -> bool {
        remove(&mut self.waiters, sleeper)
    }

    fn is_empty(&self) -> bool {
        !self.has_contenders() && self.waiters.is_empty()
    }
}

/// It searches from both ends, where those are that have just come and those whose time is up.
fn remove(queue: &mut VecDeque<Sleeper>, sleeper: &Sleeper) -> bool {
    let mut indices = (0..queue.len().div_ceil(2)).flat_map(|index| [index, queue.len() - 1 - index]);
    indices.find(|&index| queue[index].is(sleeper)).and_then(|index| queue.remove(index)).is_some()
}

/// Runs `body` on the object's queues, holding their lock.
pub(super) fn with_queues<R>(object: Obj<'_>, body: impl FnOnce(&mut Queues) -> R) -> R {
    match QUEUES.entry(object.address()) {
        Entry::Occupied(mut entry) => {
            let result = body(entry.get_mut());
            if entry.get().is_empty() {
                census_of(object.address()).fetch_sub(1, Relaxed);
                entry.remove();
            }
            result
        }
        Entry::Vacant(vacancy) => {
            let mut queues = Queues::default();
            let result = body(&mut queues);
            if !queues.is_empty() {
                census_of(object.address()).fetch_add(1, Relaxed);
                vacancy.insert(queues);
            }
            result
        }
    }
}

/// If this is false, no thread waits on an object whose lock the caller holds.
pub(super) fn may_have_waiters(object: Obj<'_>) -> bool {
    census_of(object.address()).load(Relaxed) != 0
}

/// The objects whose locks unmounted virtual threads want.
pub(super) fn wanted_by_unmounted(_: &Thread) -> Vec<Obj<'_>> {
    let wanted = QUEUES.iter().filter(|queues| !queues.unmounted.is_empty());
    // SAFETY: the keys are roots.
    wanted.filter_map(|queues| unsafe { Obj::from_word(*queues.key() as u64) }).collect()
}

/// All queues, taken out of their table for a collection. Dropping this puts them back under their objects' new addresses.
pub(crate) struct MovingQueues(Vec<(usize, Queues)>);

impl MovingQueues {
    pub(crate) fn take() -> MovingQueues {
        let mut all = Vec::new();
        QUEUES.retain(|&address, queues| {
            census_of(address).store(0, Relaxed);
            all.push((address, std::mem::take(queues)));
            false
        });
        MovingQueues(all)
    }

    pub(crate) fn visit(&mut self, visitor: &mut dyn Visitor) {
        for (address, _) in &mut self.0 {
            visitor.wide(address);
        }
    }
}

impl Drop for MovingQueues {
    fn drop(&mut self) {
        for (address, queues) in self.0.drain(..) {
            census_of(address).fetch_add(1, Relaxed);
            QUEUES.insert(address, queues);
        }
    }
}
