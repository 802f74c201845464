//! Which stopped threads hold which locks, and wait for which. Asking about all of them takes linear time.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::meta::THREAD;
use crate::thread::Status;
use crate::{KnownClass, KnownField, Obj, Reference, Thread};

pub static SYNCHRONIZER: KnownClass = KnownClass::new("java/util/concurrent/locks/AbstractOwnableSynchronizer");

pub static OWNER: KnownField<Reference> = KnownField::new(&SYNCHRONIZER, "exclusiveOwnerThread");

pub static PARK_BLOCKER: KnownField<Reference> = KnownField::new(&THREAD, "parkBlocker");

/// Who holds what among the threads of a stopped VM.
pub struct Owners<'t> {
    pub threads: &'t [&'t Thread],
    /// Positions in `threads`: of each monitor's owner, and of each `java.lang.Thread`.
    by_monitor: FxHashMap<Obj<'t>, usize>,
    by_object: FxHashMap<Obj<'t>, usize>,
}

/// What a stopped thread waits for.
pub struct Wait<'t> {
    pub lock: Obj<'t>,
    pub is_monitor: bool,
    /// The position of the thread that holds it.
    pub owner: Option<usize>,
}

impl<'t> Owners<'t> {
    pub fn new(threads: &'t [&'t Thread]) -> Owners<'t> {
        let (mut by_monitor, mut by_object) = (FxHashMap::default(), FxHashMap::default());
        for (position, thread) in threads.iter().enumerate() {
            let held = thread.with_parents().flat_map(Thread::held_monitors);
            // A continuation may wait on a monitor that was entered outside it.
            let held = held.filter(|&lock| Some(lock) != thread.contended_object());
            by_monitor.extend(held.map(|lock| (lock, position)));
            let objects = [thread.object(), thread.current_object()].into_iter().flatten();
            by_object.extend(objects.map(|object| (object, position)));
        }
        Owners { threads, by_monitor, by_object }
    }

    /// The position of the thread that is this `java.lang.Thread`, or carries it.
    pub fn position_of(&self, object: Obj<'t>) -> Option<usize> {
        self.by_object.get(&object).copied()
    }

    /// The monitor that `thread` is entering or waiting on, or else the blocker on which it is parked.
    pub fn wait_of(&self, thread: &'t Thread) -> Option<Wait<'t>> {
        if let Some(lock) = thread.contended_object() {
            return Some(Wait { lock, is_monitor: true, owner: self.by_monitor.get(&lock).copied() });
        }
        let is_parked = thread.has_status(Status::Parked) || thread.has_status(Status::TimedParked);
        let lock = thread.object().filter(|_| is_parked)?.get_ref(&PARK_BLOCKER)?;
        let owner = lock.is_a(&SYNCHRONIZER).then(|| self.position_of(lock.get_ref(&OWNER)?)).flatten();
        Some(Wait { lock, is_monitor: false, owner })
    }

    /// Each cycle of threads that wait for one another, as positions. Each waits for the next.
    pub fn deadlocks(&self, with_synchronizers: bool) -> Vec<Vec<usize>> {
        let blocker = |position: usize| {
            let thread = self.threads[position];
            let wait = self.wait_of(thread)?;
            wait.owner.filter(|_| if wait.is_monitor { thread.has_status(Status::Blocked) } else { with_synchronizers })
        };
        cycles(0..self.threads.len(), blocker)
    }
}

/// The paths from `nodes` along `next` that lead back to their start, each from its least node, in the order of those.
pub fn cycles<N: Copy + Ord + std::hash::Hash>(
    nodes: impl IntoIterator<Item = N>,
    next: impl Fn(N) -> Option<N>,
) -> Vec<Vec<N>> {
    let (mut seen, mut found) = (FxHashSet::default(), Vec::new());
    for start in nodes {
        let (mut path, mut node) = (Vec::new(), Some(start));
        while let Some(new) = node.filter(|&node| seen.insert(node)) {
            path.push(new);
            node = next(new);
        }
        if let Some(first) = path.iter().position(|&earlier| Some(earlier) == node) {
            let mut cycle = path.split_off(first);
            let least = (0..cycle.len()).min_by_key(|&index| cycle[index]).unwrap_or_default();
            cycle.rotate_left(least);
            found.push(cycle);
        }
    }
    found.sort_unstable();
    found
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_thread_that_waits_for_a_deadlock_is_not_part_of_it() {
        let next = [Some(2), Some(2), Some(1), None, Some(3), Some(5)];
        assert_eq!(super::cycles(0..next.len(), |node| next[node]), [vec![1, 2], vec![5]]);
    }

    #[test]
    fn a_long_chain_is_followed_once() {
        let steps = std::cell::Cell::new(0);
        let next = |node: usize| {
            steps.update(|steps| steps + 1);
            (node < 999).then_some(node + 1)
        };
        assert!(super::cycles(0..1000, next).is_empty());
        assert_eq!(steps.get(), 1000);
    }
}
