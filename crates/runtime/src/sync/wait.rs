//! `Object.wait` and `notify`.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use parking_lot::lock_api::RawMutex as _;

use super::monitor::{MONITORS, Monitor, Waiter, acquire, claim, holds_lock, owned_monitor, throw_not_owner};
use super::park::{deadline, wait_interruptibly};
use super::virtual_threads::{Ticket, contend, take_ticket, wait_unmounted};
use crate::thread::{NOTIFIED, Status};
use crate::throw::INTERRUPTED;
use crate::{Local, Result, Thread, throw};

/// `Object.wait`.
pub fn wait(thread: &mut Thread, object: Local, timeout: Option<Duration>) -> Result<()> {
    if !holds_lock(thread, thread.obj(object)) {
        return Err(throw_not_owner(thread));
    }
    if thread.take_interrupt() {
        return Err(throw::empty(thread, &INTERRUPTED));
    }
    let monitor = MONITORS.inflate(thread.obj(object));
    claim(thread, thread.obj(object), &monitor);
    let entries = monitor.entries.load(Ordering::Relaxed);
    if let Some(ticket) = take_ticket(thread) {
        return wait_as_virtual(thread, object, &monitor, &ticket, timeout);
    }
    thread.carrier().wakeup.consume(NOTIFIED);
    monitor.waiters.lock().push_back(Waiter::Blocked(thread.carrier().wakeup.clone()));
    let status = if timeout.is_some() { Status::TimedWaiting } else { Status::Waiting };
    thread.set_status(status);
    monitor.release(thread);

    thread.stack.blocked_on.set(Some(object));
    wait_interruptibly(thread, status, NOTIFIED, deadline(timeout));
    thread.stack.blocked_on.set(None);
    // A thread that is no longer queued was notified, and returns normally so that the notification is not lost.
    let mut waiters = monitor.waiters.lock();
    let queued = waiters
        .iter()
        .position(|waiter| matches!(waiter, Waiter::Blocked(it) if Arc::ptr_eq(it, &thread.carrier().wakeup)));
    queued.map(|index| waiters.remove(index));
    drop(waiters);
    acquire(thread, object, &monitor, entries);
    thread.set_status(Status::Runnable);
    if queued.is_some() && thread.take_interrupt() { Err(throw::empty(thread, &INTERRUPTED)) } else { Ok(()) }
}

fn wait_as_virtual(
    thread: &mut Thread,
    object: Local,
    monitor: &Monitor,
    ticket: &Arc<Ticket>,
    timeout: Option<Duration>,
) -> Result<()> {
    let entries = monitor.entries.load(Ordering::Relaxed);
    ticket.is_waiting.store(true, Ordering::Relaxed);
    monitor.waiters.lock().push_back(Waiter::Unmounted(ticket.clone()));
    thread.stack.blocked_on.set(Some(object));
    wait_unmounted(thread, timeout, |thread| monitor.release(thread));

    let mut waiters = monitor.waiters.lock();
    let was_notified = !ticket.is_waiting.swap(false, Ordering::Relaxed);
    if !was_notified {
        let own = |waiter: &Waiter| matches!(waiter, Waiter::Unmounted(it) if Arc::ptr_eq(it, ticket));
        waiters.iter().position(own).map(|index| waiters.remove(index));
    }
    drop(waiters);
    contend(thread, ticket, &monitor.contenders, || monitor.lock.try_lock());
    thread.stack.blocked_on.set(None);
    monitor.acquired(thread, entries);
    if !was_notified && thread.take_interrupt() { Err(throw::empty(thread, &INTERRUPTED)) } else { Ok(()) }
}

/// `Object.notify` and `Object.notifyAll`.
pub fn notify(thread: &mut Thread, object: Local, all: bool) -> Result<()> {
    let Some(monitor) = owned_monitor(thread, thread.obj(object)) else {
        // Waiting inflates the lock, so nobody waits on a thin one.
        return if holds_lock(thread, thread.obj(object)) { Ok(()) } else { Err(throw_not_owner(thread)) };
    };
    let mut waiters = monitor.waiters.lock();
    let count = if all { waiters.len() } else { waiters.len().min(1) };
    waiters.drain(..count).for_each(|waiter| match waiter {
        Waiter::Blocked(wakeup) => wakeup.raise(NOTIFIED),
        Waiter::Unmounted(ticket) => {
            ticket.is_waiting.store(false, Ordering::Relaxed);
            monitor.contenders.add_notified(thread, &ticket);
        }
    });
    Ok(())
}
