//! Looking at a thread that may be a virtual one.

use std::sync::OnceLock;

use jvm_runtime::call::Frames;
use jvm_runtime::events::Transition;
use jvm_runtime::inspect::PARK_BLOCKER;
use jvm_runtime::sync::VIRTUAL_THREAD;
use jvm_runtime::thread::{NAME, STATUS, Status};
use jvm_runtime::{KnownClass, KnownField, Load, Local, Obj, Reference, Result, Thread, call, emit, memory, thread};

use super::thread_dump;
use crate::lang::stack_trace_elements;

static CONTINUATION: KnownField<Reference> = KnownField::new(&VIRTUAL_THREAD, "cont");
pub static CARRIER: KnownField<Reference> = KnownField::new(&VIRTUAL_THREAD, "carrierThread");
static STATE: KnownField<i32> = KnownField::new(&VIRTUAL_THREAD, "state");

/// The states of a virtual thread that is not runnable. JDK 21 lacks those for monitors.
const STATUSES: [(&str, Status); 9] = [
    ("PARKED", Status::Parked),
    ("PINNED", Status::Parked),
    ("TIMED_PARKED", Status::TimedParked),
    ("TIMED_PINNED", Status::TimedParked),
    ("BLOCKING", Status::Blocked),
    ("BLOCKED", Status::Blocked),
    ("WAIT", Status::Waiting),
    ("TIMED_WAIT", Status::TimedWaiting),
    ("TERMINATED", Status::Terminated),
];
const NEW: i32 = 0;
static SUSPENDED: KnownField<i32> = KnownField::new(&VIRTUAL_THREAD, "SUSPENDED");

/// The stack of a `java.lang.Thread` that has begun to run and has not ended. The world is stopped.
pub fn stack_of<'t>(threads: &[&'t Thread], target: Obj<'t>) -> Option<Frames<'t>> {
    if target.is_a(&VIRTUAL_THREAD) {
        return call::frames_of_stopped(threads, target.get_ref(&CONTINUATION)?);
    }
    let innermost = threads.iter().find(|thread| thread.object() == Some(target))?;
    Some(Frames::OnStack(innermost.platform_thread()))
}

/// The value of `threadStatus`, or what a virtual thread would have there.
pub fn status_of(own: &Thread, target: Obj<'_>) -> i32 {
    if !target.is_a(&VIRTUAL_THREAD) {
        return target.get(&STATUS);
    }
    let constants = own.mirror_obj(target.class());
    let state = target.get(&STATE) & !constants.get(&SUSPENDED);
    if state == NEW {
        return 0;
    }
    static BY_STATE: OnceLock<Vec<(i32, Status)>> = OnceLock::new();
    let by_state = BY_STATE.get_or_init(|| {
        let declared =
            STATUSES.into_iter().filter(|(name, _)| target.class().declared_field(name.as_bytes()).is_some());
        declared.map(|(name, status)| (constants.get(&KnownField::new(&VIRTUAL_THREAD, name)), status)).collect()
    });
    let waiting = by_state.iter().find(|entry| entry.0 == state).map(|entry| entry.1 as i32);
    waiting.or_else(|| Some(target.get_ref(&CARRIER)?.get(&STATUS))).unwrap_or(Status::Runnable as i32)
}

/// The native methods with which the library announces what a virtual thread does.
pub(crate) fn announce(thread: &mut Thread, object: Local, transition: Transition) {
    emit!(VirtualThreadMoved { thread, object, transition });
}

/// `ThreadSnapshot.create`, from which the library writes its thread dumps.
pub(crate) fn snapshot(thread: &mut Thread, target: Local) -> Result<Option<Local>> {
    static SNAPSHOT: KnownClass = KnownClass::new("jdk/internal/vm/ThreadSnapshot");
    static LOCK: KnownClass = KnownClass::new("jdk/internal/vm/ThreadSnapshot$ThreadLock");
    static LOCK_DEPTH: KnownField<i32> = KnownField::new(&LOCK, "depth");
    static LOCK_OBJECT: KnownField<Reference> = KnownField::new(&LOCK, "obj");
    // The library's `BlockerLockType`.
    const PARKED_ON: i32 = 0;
    const WAITING_TO_LOCK: i32 = 1;
    const WAITING_ON: i32 = 2;

    let snapshot = SNAPSHOT.allocate(thread)?;
    let seen = thread_dump::stopped(thread, |own, threads| {
        let (target, snapshot) = (own.obj(target), own.obj(snapshot));
        let (status, stack, is_virtual) =
            (status_of(own, target), stack_of(threads, target), target.is_a(&VIRTUAL_THREAD));
        if status == Status::Terminated as i32 || !(is_virtual || thread::is_alive(target)) {
            return None;
        }
        let stack = stack.as_deref();
        let (kind, blocker) = match stack.and_then(Thread::contended_object) {
            Some(lock) if status == Status::Blocked as i32 => (WAITING_TO_LOCK, Some(lock)),
            Some(lock) => (WAITING_ON, Some(lock)),
            None => (PARKED_ON, target.get_ref(&PARK_BLOCKER)),
        };
        let carrier = is_virtual.then(|| target.get_ref(&CARRIER)).flatten();
        for (name, value) in [("name", target.get_ref(&NAME)), ("carrierThread", carrier), ("blockerObject", blocker)] {
            snapshot.set_ref(&KnownField::new(&SNAPSHOT, name), value);
        }
        for (name, value) in [("threadStatus", status), ("blockerTypeOrdinal", kind)] {
            snapshot.set(&KnownField::new(&SNAPSHOT, name), value);
        }
        let locks = stack.filter(|stack| stack.owns_monitors()).into_iter();
        let locks = locks.flat_map(thread_dump::visible_locks);
        let locks = locks.map(|(depth, lock)| (depth, own.local(lock)));
        let frames = stack.map_or(Vec::new(), |stack| thread_dump::frames_to_show(own, stack, usize::MAX));
        Some((frames, locks.collect::<Vec<_>>()))
    });
    let Some((frames, locks)) = seen else { return Ok(None) };

    let elements = stack_trace_elements(thread, &frames)?;
    thread.set_field(snapshot, &KnownField::new(&SNAPSHOT, "stackTrace"), Some(elements));
    let class = LOCK.initialize(thread)?;
    let locks = memory::collect_array(thread, class, locks, |thread, (depth, object)| {
        let lock = memory::new_object(thread, class)?;
        // A lock that native code took follows the last frame.
        thread.obj(lock).set(&LOCK_DEPTH, depth.map_or(frames.len() as i32 - 1, |depth| depth as i32));
        thread.set_field(lock, &LOCK_OBJECT, Some(object));
        Ok(Some(lock))
    })?;
    thread.set_field(snapshot, &KnownField::new(&SNAPSHOT, "locks"), Some(locks));
    Ok(Some(snapshot))
}
