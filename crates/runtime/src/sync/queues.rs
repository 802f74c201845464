//! The threads that sleep on monitors. An object has queues only while some thread is in one.

use std::collections::VecDeque;
use std::hash::BuildHasher;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, LazyLock};

use dashmap::{DashMap, Entry};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::virtual_threads::{Ticket, unblock};
use crate::thread::{RELEASED, Wakeup};
use crate::{Global, Obj, Thread};

/// The objects that have one identity hash, and their queues.
type Alike = SmallVec<[(Global, Queues); 1]>;

/// The default would have a start read the container's limits once more.
const SHARDS: usize = 64;

/// By identity hash, so that the table is the same wherever objects move.
static QUEUES: LazyLock<DashMap<u32, Alike, FxBuildHasher>> =
    LazyLock::new(|| DashMap::with_hasher_and_shard_amount(FxBuildHasher, SHARDS));

/// How many objects have queues, by a few bits of their hash. It spares most calls of `notify` the search.
static CENSUS: [AtomicU32; 1021] = [const { AtomicU32::new(0) }; _];

fn census_of(hash: u32) -> &'static AtomicU32 {
    &CENSUS[hash as usize % CENSUS.len()]
}

/// The object's identity hash. One that is new does not come from the thread's own sequence, which would then depend on timing.
fn hash_of(object: Obj<'_>) -> u32 {
    static NEXT: AtomicU32 = AtomicU32::new(1);
    match object.existing_hash() {
        0 => object.settle_hash((FxBuildHasher.hash_one(NEXT.fetch_add(1, Relaxed)) as u32 >> 1).max(1)),
        hash => hash,
    }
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
    let hash = hash_of(object);
    let mut entry = QUEUES.entry(hash);
    if let Entry::Occupied(alike) = &mut entry
        && let Some(index) = alike.get().iter().position(|(known, _)| known.slot().get() == Some(object.ptr()))
    {
        let queues = &mut alike.get_mut()[index].1;
        let result = body(queues);
        if queues.is_empty() {
            census_of(hash).fetch_sub(1, Relaxed);
            alike.get_mut().swap_remove(index);
        }
        if let Entry::Occupied(alike) = entry
            && alike.get().is_empty()
        {
            alike.remove();
        }
        return result;
    }
    let mut queues = Queues::default();
    let result = body(&mut queues);
    if !queues.is_empty() {
        census_of(hash).fetch_add(1, Relaxed);
        entry.or_default().push((Global::strong(Some(object)), queues));
    }
    result
}

/// If this is false, no thread waits on an object whose lock the caller holds.
pub(super) fn may_have_waiters(object: Obj<'_>) -> bool {
    object.existing_hash() != 0 && census_of(object.existing_hash()).load(Relaxed) != 0
}

/// The objects whose locks unmounted virtual threads want.
pub(super) fn wanted_by_unmounted(thread: &Thread) -> Vec<Obj<'_>> {
    let mut wanted = Vec::new();
    for alike in QUEUES.iter() {
        wanted.extend(
            alike
                .iter()
                .filter(|(_, queues)| !queues.unmounted.is_empty())
                .filter_map(|(object, _)| object.get(thread)),
        );
    }
    wanted
}
