//! Entering and exiting monitors.
//!
//! A monitor is `LOCKED` in its object's header, plus an entry on the owner's lock stack for each time that it has entered.
//! The first entry is the object's address, and each later one adds [`RECURSIVE`]. That holds under contention too, so
//! compiled code does the usual cases inline:
//!
//! - To enter, when the stack is not full: set `LOCKED` with a compare-and-swap, and push the address. Or, if the stack
//!   has an entry for the object, push a recursive one.
//! - To exit: pop the top entry, if it is this object's. Unless it was a recursive one, clear `LOCKED` with a plain store of
//!   the header's first byte, and then call [`wake_contender`] if the header is marked as contended.
//!
//! A contender that is about to sleep joins the object's [queues](super::queues) and sets that mark. Waking it clears the
//! mark, so the owner runs at full speed until the woken thread has had its try. That one sets the mark again if it must.
//!
//! No fence lies between the owner's store and its look at the mark, so it can miss one that is set in those nanoseconds.
//! Whoever sets the mark therefore looks at the lock again from time to time.

use std::time::{Duration, Instant};

use super::park::{start_of_wait, with_status};
use super::queues::{Sleeper, with_queues};
use super::requests::{may_be_suspended, wait_while_suspended};
use super::spin;
use super::virtual_threads::{block_unmounted, take_ticket};
use crate::events::{self, EventKind, Wait};
use crate::thread::{RECURSIVE, RELEASED, Status};
use crate::throw::ILLEGAL_MONITOR_STATE;
use crate::{Local, Obj, Result, Thread, Thrown, emit, throw};

/// The first and the longest sleep of a contender that has set the mark.
const FIRST_LOOK: Duration = Duration::from_millis(10);
const RAREST_LOOK: Duration = Duration::from_secs(2);

/// Enters the monitor, if that needs no waiting. It never collects.
#[inline]
pub fn try_monitor_enter(thread: &Thread, object: Obj<'_>) -> bool {
    if object.lock_bits().try_lock() {
        thread.stack.locks.push(object.address());
    } else if thread.holds_lock(object) {
        thread.stack.locks.push(object.address() + RECURSIVE);
    } else {
        return false;
    }
    true
}

/// A virtual thread keeps its carrier while it waits.
pub fn monitor_enter(thread: &mut Thread, object: Local) {
    thread.pinning(|thread| monitor_enter_unpinned(thread, object));
}

/// The instruction `monitorenter`, in which a virtual thread may be frozen. It then does not return: the thaw goes on after
/// the instruction.
pub fn monitor_enter_unpinned(thread: &mut Thread, object: Local) {
    if try_monitor_enter(thread, thread.obj(object)) {
        return;
    }
    if spin::for_lock(thread.obj(object)) {
        return thread.stack.locks.push(thread.obj(object).address());
    }
    let since = start_of_wait();
    if events::is_wanted(EventKind::MonitorContending) {
        thread.stack.blocked_on.set(Some(object));
        thread.set_status(Status::Blocked);
        emit!(MonitorContending { thread, object });
        thread.set_status(Status::Runnable);
    }
    let sleeper = take_ticket(thread, finish_entering, since, None);
    contend(thread, object, &sleeper.map_or(Sleeper::Blocked(thread.carrier().wakeup), Sleeper::Unmounted));
    note_entered(thread, object, since);
}

/// The thread has taken the lock, for which it had to wait.
fn note_entered(thread: &mut Thread, object: Local, since: Option<Instant>) {
    thread.stack.locks.push(thread.obj(object).address());
    emit!(Waited { thread, wait: Wait::Monitor(object), since });
}

fn finish_entering(thread: &mut Thread, object: Local, sleeper: &Sleeper) -> Result<()> {
    if spin::for_lock(thread.obj(object)) {
        stop_contending(thread, object, sleeper);
    } else {
        contend(thread, object, sleeper);
    }
    let Sleeper::Unmounted(ticket) = sleeper else { unreachable!("it has given up its carrier") };
    note_entered(thread, object, ticket.since);
    Ok(())
}

/// Takes the object's lock without giving up the carrier, and leaves the lock stack alone.
pub(super) fn acquire(thread: &mut Thread, object: Local) {
    if may_be_suspended(thread) {
        wait_while_suspended(thread);
    }
    if !spin::for_lock(thread.obj(object)) {
        contend(thread, object, &Sleeper::Blocked(thread.carrier().wakeup));
    }
}

/// Sleeps among the object's contenders until it has taken the lock.
pub(super) fn contend(thread: &mut Thread, object: Local, sleeper: &Sleeper) {
    let take_turns = |thread: &mut Thread| {
        let mut patience = None;
        loop {
            let contended = thread.obj(object);
            let has_marked = with_queues(contended, |queues| {
                queues.add_contender(sleeper);
                !contended.lock_bits().set_contended(true)
            });
            if spin::briefly_for_lock(contended) {
                return;
            }
            match sleeper {
                Sleeper::Unmounted(ticket) => block_unmounted(thread, ticket, has_marked),
                Sleeper::Blocked(wakeup) => {
                    patience = if has_marked { Some(FIRST_LOOK) } else { patience.map(|it| RAREST_LOOK.min(4 * it)) };
                    thread.aside(|| wakeup.wait(RELEASED, patience.map(|patience| Instant::now() + patience)));
                    wakeup.consume(RELEASED);
                    if may_be_suspended(thread) {
                        // A suspended thread takes no lock, so its turn goes to another.
                        with_queues(thread.obj(object), |queues| queues.remove_contender(sleeper));
                        wake_contender(thread.obj(object));
                        wait_while_suspended(thread);
                    }
                }
            }
            if spin::for_lock(thread.obj(object)) {
                return;
            }
        }
    };
    thread.stack.blocked_on.set(Some(object));
    match sleeper {
        Sleeper::Blocked(_) => with_status(thread, Status::Blocked, take_turns),
        Sleeper::Unmounted(_) => take_turns(thread),
    }
    stop_contending(thread, object, sleeper);
}

fn stop_contending(thread: &Thread, object: Local, sleeper: &Sleeper) {
    thread.stack.blocked_on.set(None);
    let object = thread.obj(object);
    with_queues(object, |queues| {
        queues.remove_contender(sleeper);
        object.lock_bits().set_contended(queues.has_contenders());
    });
}

/// Frees the object's lock, and leaves the lock stack alone.
#[inline]
pub(super) fn release(object: Obj<'_>) {
    if object.lock_bits().unlock() {
        wake_contender(object);
    }
}

/// Follows the release of a lock that is marked as contended. It never collects.
#[cold]
pub fn wake_contender(object: Obj<'_>) {
    let next = with_queues(object, |queues| {
        object.lock_bits().set_contended(false);
        queues.take_next_contenders()
    });
    for sleeper in next.into_iter().flatten() {
        sleeper.wake();
    }
}

/// Exits the monitor, or returns false if this thread does not own it. It never collects.
#[inline]
pub fn try_monitor_exit(thread: &Thread, object: Obj<'_>) -> bool {
    let was_last = thread.lock_stacks().find_map(|locks| locks.remove(object));
    if was_last == Some(true) {
        release(object);
    }
    was_last.is_some()
}

/// It collects only if it throws.
pub fn monitor_exit(thread: &mut Thread, object: Local) -> Result<()> {
    if try_monitor_exit(thread, thread.obj(object)) { Ok(()) } else { Err(throw_not_owner(thread)) }
}

/// Releases whatever a thread that is ending still holds.
pub(crate) fn release_all_monitors(thread: &Thread) {
    for object in thread.held_monitors() {
        release(object);
    }
    thread.stack.locks.clear();
}

pub(super) fn throw_not_owner(thread: &mut Thread) -> Thrown {
    throw::new(thread, &ILLEGAL_MONITOR_STATE, "current thread is not owner")
}
