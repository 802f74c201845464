//! Sleeping, parking and interrupting.

use std::time::{Duration, Instant};

use crate::thread::{INTERRUPT, PERMIT, Status, Tally, Wakeup};
use crate::throw::INTERRUPTED;
use crate::{Obj, Result, Thread, throw};

/// `Unsafe.unpark`, for a `java.lang.Thread`.
pub fn unpark(thread: Obj<'_>) {
    Wakeup::of(thread).inspect(|wakeup| wakeup.raise(PERMIT));
}

/// Wakes a `java.lang.Thread` whose `interrupted` field the library has set.
pub fn interrupt(thread: Obj<'_>) {
    Wakeup::of(thread).inspect(|wakeup| wakeup.raise(PERMIT | INTERRUPT));
}

/// `None` also stands for a time too far off to represent.
pub(crate) fn deadline(timeout: Option<Duration>) -> Option<Instant> {
    Instant::now().checked_add(timeout?)
}

/// `Unsafe.park`.
pub fn park(thread: &mut Thread, timeout: Option<Duration>) {
    if thread.carrier().wakeup.consume(PERMIT) != 0 || thread.is_interrupted() || timeout == Some(Duration::ZERO) {
        return;
    }
    let status = if timeout.is_some() { Status::TimedParked } else { Status::Parked };
    let wakeup = thread.carrier().wakeup.clone();
    blocked(thread, status, || wakeup.wait(PERMIT, deadline(timeout)));
    wakeup.consume(PERMIT);
}

/// `Thread.sleep`.
pub fn sleep(thread: &mut Thread, duration: Duration) -> Result<()> {
    if duration.is_zero() {
        thread.aside(std::thread::yield_now);
    }
    wait_interruptibly(thread, Status::Sleeping, 0, deadline(Some(duration)));
    if thread.take_interrupt() { Err(throw::new(thread, &INTERRUPTED, "sleep interrupted")) } else { Ok(()) }
}

/// Waits until `signal` is raised, the deadline passes, or the thread is interrupted.
pub(crate) fn wait_interruptibly(thread: &mut Thread, status: Status, signal: u8, deadline: Option<Instant>) {
    let wakeup = thread.carrier().wakeup.clone();
    // The library sets the field before the signal is raised, so no interrupt slips between these two tests.
    while wakeup.consume(signal | INTERRUPT) & signal == 0
        && !thread.is_interrupted()
        && deadline.is_none_or(|deadline| Instant::now() < deadline)
    {
        blocked(thread, status, || wakeup.wait(signal | INTERRUPT, deadline));
    }
}

fn tally_of(thread: &Thread, status: Status) -> &Tally {
    if matches!(status, Status::Blocked) { &thread.carrier().usage.blocked } else { &thread.carrier().usage.waited }
}

/// [`Thread::aside`], with the status that `Thread.getState` shows meanwhile.
pub(crate) fn blocked<R>(thread: &mut Thread, status: Status, wait: impl FnOnce() -> R) -> R {
    thread.set_status(status);
    tally_of(thread, status).begin();
    let result = thread.aside(wait);
    tally_of(thread, status).end();
    thread.set_status(Status::Runnable);
    result
}
