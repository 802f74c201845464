//! `Object.wait` and `notify`. A waiter keeps its entries on its lock stack.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use smallvec::SmallVec;

use super::monitor::{acquire, contend, release, throw_not_owner};
use super::park::{deadline, start_of_wait, wait_interruptibly};
use super::queues::{Sleeper, may_have_waiters, with_queues};
use super::virtual_threads::{note_notified, prepare_to_unmount, take_ticket, wait_unmounted};
use crate::events::Wait;
use crate::thread::{NOTIFIED, Status};
use crate::throw::INTERRUPTED;
use crate::{Local, Result, Thread, emit, throw};

/// `Object.wait`.
pub fn wait(thread: &mut Thread, object: Local, timeout: Option<Duration>) -> Result<()> {
    if !thread.holds_lock(thread.obj(object)) {
        return Err(throw_not_owner(thread));
    }
    emit!(MonitorWaiting { thread, object, timeout });
    let since = start_of_wait();
    if thread.take_interrupt() {
        emit!(Waited { thread, wait: Wait::Notification { object, timeout, has_timed_out: false }, since });
        return Err(throw::empty(thread, &INTERRUPTED));
    }
    thread.stack.blocked_on.set(Some(object));
    let ticket =
        take_ticket(thread, finish_unmounted, since, timeout).filter(|ticket| prepare_to_unmount(thread, ticket));
    let sleeper = ticket.map_or(Sleeper::Blocked(thread.carrier().wakeup), Sleeper::Unmounted);
    with_queues(thread.obj(object), |queues| queues.waiters.push_back(sleeper.clone()));
    match &sleeper {
        Sleeper::Blocked(wakeup) => {
            let status = if timeout.is_some() { Status::TimedWaiting } else { Status::Waiting };
            wakeup.consume(NOTIFIED);
            thread.set_status(status);
            release(thread.obj(object));
            let was_notified = wait_interruptibly(thread, status, NOTIFIED, deadline(timeout))
                || !leave_queue(thread, object, &sleeper);
            note_woken(thread, object, was_notified, since, timeout);
            acquire(thread, object);
            thread.set_status(Status::Runnable);
            finish(thread, was_notified)
        }
        Sleeper::Unmounted(ticket) => {
            ticket.is_waiting.store(true, Relaxed);
            wait_unmounted(thread, timeout, |thread| release(thread.obj(object)));
            finish_unmounted(thread, object, &sleeper)
        }
    }
}

fn note_woken(
    thread: &mut Thread,
    object: Local,
    was_notified: bool,
    since: Option<Instant>,
    timeout: Option<Duration>,
) {
    let has_timed_out = !was_notified && !thread.is_interrupted();
    emit!(Waited { thread, wait: Wait::Notification { object, timeout, has_timed_out }, since });
    // A listener may have waited for another monitor.
    thread.stack.blocked_on.set(Some(object));
}

/// Whether a stopped thread that has kept its carrier is in `Object.wait`, and has yet to be notified.
pub fn awaits_notification(thread: &Thread) -> bool {
    let is_own = |sleeper: &Sleeper| matches!(sleeper, Sleeper::Blocked(wakeup) if std::ptr::eq(*wakeup, thread.carrier().wakeup));
    thread.contended_object().is_some_and(|object| with_queues(object, |queues| queues.waiters.iter().any(is_own)))
}

/// Returns whether it was still among the waiters, and so has not been notified.
fn leave_queue(thread: &Thread, object: Local, sleeper: &Sleeper) -> bool {
    with_queues(thread.obj(object), |queues| queues.remove_waiter(sleeper))
}

/// It starts again if the thread is frozen while it contends.
fn finish_unmounted(thread: &mut Thread, object: Local, sleeper: &Sleeper) -> Result<()> {
    let Sleeper::Unmounted(ticket) = sleeper else { unreachable!("it has given up its carrier") };
    let was_waiting = ticket.is_waiting.swap(false, Relaxed);
    if was_waiting && !ticket.was_notified.load(Relaxed) {
        leave_queue(thread, object, sleeper);
    }
    if was_waiting {
        note_woken(thread, object, ticket.was_notified.load(Relaxed), ticket.since, ticket.timeout);
    }
    contend(thread, object, sleeper);
    finish(thread, ticket.was_notified.load(Relaxed))
}

fn finish(thread: &mut Thread, was_notified: bool) -> Result<()> {
    thread.stack.blocked_on.set(None);
    // A thread that was notified returns normally, so that the notification is not lost.
    if !was_notified && thread.take_interrupt() { Err(throw::empty(thread, &INTERRUPTED)) } else { Ok(()) }
}

/// `Object.notify` and `Object.notifyAll`.
pub fn notify(thread: &mut Thread, object: Local, all: bool) -> Result<()> {
    let object = thread.obj(object);
    if !thread.holds_lock(object) {
        return Err(throw_not_owner(thread));
    }
    if !may_have_waiters(object) {
        return Ok(());
    }
    let mut blocked = SmallVec::<[_; 4]>::new();
    with_queues(object, |queues| {
        for _ in 0..if all { queues.waiters.len() } else { 1 } {
            let Some(sleeper) = queues.waiters.pop_front() else { break };
            match &sleeper {
                Sleeper::Blocked(wakeup) => blocked.push(*wakeup),
                Sleeper::Unmounted(ticket) => {
                    note_notified(thread, ticket);
                    queues.add_contender(&sleeper);
                    object.lock_bits().set_contended(true);
                }
            }
        }
    });
    // None of them can start another wait before this thread has released the lock.
    for wakeup in blocked {
        wakeup.raise(NOTIFIED);
    }
    Ok(())
}
