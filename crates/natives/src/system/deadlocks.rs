//! Which stopped threads wait for which.

use jvm_runtime::park::{STATUS, Status};
use jvm_runtime::{KnownClass, KnownField, Obj, Reference, Thread};

use super::thread_dump::PARK_BLOCKER;

pub(crate) static SYNCHRONIZER: KnownClass = KnownClass::new("java/util/concurrent/locks/AbstractOwnableSynchronizer");
pub(crate) static OWNER: KnownField<Reference> = KnownField::new(&SYNCHRONIZER, "exclusiveOwnerThread");

/// What a stopped thread waits for, and the index of the thread that holds it.
pub(crate) struct Wait<'t> {
    pub(crate) lock: Obj<'t>,
    pub(crate) is_monitor: bool,
    pub(crate) owner: Option<usize>,
}

/// Each cycle of threads that wait for one another, as indices. Each waits for the next.
pub(crate) fn find(threads: &[&Thread], with_synchronizers: bool) -> Vec<Vec<usize>> {
    let blocker = |thread| {
        let wait = wait_of(threads, thread)?;
        wait.owner.filter(|_| if wait.is_monitor { has_status(thread, &[Status::Blocked]) } else { with_synchronizers })
    };
    cycles(&threads.iter().copied().map(blocker).collect::<Vec<_>>())
}

pub(crate) fn wait_of<'t>(threads: &[&'t Thread], thread: &'t Thread) -> Option<Wait<'t>> {
    if let Some(lock) = thread.contended_object() {
        let owner = threads.iter().position(|other| other.locked_objects().contains(&lock));
        return Some(Wait { lock, is_monitor: true, owner });
    }
    let lock = thread
        .object()
        .filter(|_| has_status(thread, &[Status::Parked, Status::TimedParked]))?
        .get_ref(&PARK_BLOCKER)?;
    let owner = SYNCHRONIZER.has_instance(lock).then(|| lock.get_ref(&OWNER)).flatten();
    Some(Wait {
        lock,
        is_monitor: false,
        owner: owner.and_then(|_| threads.iter().position(|other| other.object() == owner)),
    })
}

fn has_status(thread: &Thread, any_of: &[Status]) -> bool {
    thread.object().is_some_and(|object| any_of.iter().any(|&status| object.get(&STATUS) == status as i32))
}

/// The paths along `next` that lead back to their start, each from its least node.
fn cycles(next: &[Option<usize>]) -> Vec<Vec<usize>> {
    let from = |start| {
        let later = |node: &usize| next[*node].filter(|&following| following > start);
        let path: Vec<_> = std::iter::successors(Some(start), later).take(next.len()).collect();
        (next[*path.last()?] == Some(start)).then_some(path)
    };
    (0..next.len()).filter_map(from).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_thread_that_waits_for_a_deadlock_is_not_part_of_it() {
        let next = [Some(1), Some(2), Some(1), None, Some(3), Some(5)];
        assert_eq!(super::cycles(&next), [vec![1, 2], vec![5]]);
    }
}
