//! Sleeping, parking and interrupting.

use std::time::{Duration, Instant};

use super::spin;
use crate::events::{self, EventKind, Wait};
use crate::thread::{INTERRUPT, PERMIT, Status, Tally, Wakeup};
use crate::throw::INTERRUPTED;
use crate::{Obj, Result, Thread, emit, throw};

/// `Unsafe.unpark`, for a `java.lang.Thread`.
pub fn unpark(thread: Obj<'_>) {
    Wakeup::of(thread).inspect(|wakeup| wakeup.raise(PERMIT));
}

/// Wakes a `java.lang.Thread` whose `interrupted` field the library has set.
pub fn interrupt(thread: Obj<'_>) {
    Wakeup::of(thread).inspect(|wakeup| wakeup.raise(PERMIT | INTERRUPT));
    crate::emit!(Interrupted {});
}

/// `None` also stands for a time too far off to represent.
pub(crate) fn deadline(timeout: Option<Duration>) -> Option<Instant> {
    Instant::now().checked_add(timeout?)
}

/// The time, if a listener wants to hear of waits.
pub(super) fn start_of_wait() -> Option<Instant> {
    events::is_wanted(EventKind::Waited).then(Instant::now)
}

/// `Unsafe.park`.
pub fn park(thread: &mut Thread, timeout: Option<Duration>) {
    if thread.carrier().wakeup.consume(PERMIT) != 0 || thread.is_interrupted() || timeout == Some(Duration::ZERO) {
        return;
    }
    let status = if timeout.is_some() { Status::TimedParked } else { Status::Parked };
    let since = start_of_wait();
    await_signals(thread, status, PERMIT, deadline(timeout));
    thread.carrier().wakeup.consume(PERMIT);
    emit!(Waited { thread, wait: Wait::Park { timeout }, since });
}

/// `Thread.sleep`.
pub fn sleep(thread: &mut Thread, duration: Duration) -> Result<()> {
    if duration.is_zero() {
        thread.aside(std::thread::yield_now);
    }
    let since = start_of_wait();
    wait_interruptibly(thread, Status::Sleeping, 0, deadline(Some(duration)));
    emit!(Waited { thread, wait: Wait::Sleep(duration), since });
    if thread.take_interrupt() { Err(throw::new(thread, &INTERRUPTED, "sleep interrupted")) } else { Ok(()) }
}

/// Waits until `signal` is raised, the deadline passes, or the thread is interrupted. Returns whether it was the signal.
pub(super) fn wait_interruptibly(thread: &mut Thread, status: Status, signal: u32, deadline: Option<Instant>) -> bool {
    // The library sets the field before the signal is raised, so no interrupt slips between these two tests.
    while thread.carrier().wakeup.consume(signal | INTERRUPT) & signal == 0 {
        if thread.is_interrupted() || deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            return false;
        }
        await_signals(thread, status, signal | INTERRUPT, deadline);
    }
    true
}

fn await_signals(thread: &mut Thread, status: Status, signals: u32, deadline: Option<Instant>) {
    let wakeup = thread.carrier().wakeup;
    let wait = || {
        if signals == INTERRUPT || !spin::for_signal(deadline, || wakeup.is_raised(signals)) {
            wakeup.wait(signals, deadline);
        }
    };
    with_status(thread, status, |thread| thread.aside(wait));
}

fn tally_of(thread: &Thread, status: Status) -> &Tally {
    if matches!(status, Status::Blocked) { &thread.carrier().usage.blocked } else { &thread.carrier().usage.waited }
}

/// Runs `wait`, with the status that `Thread.getState` shows meanwhile. It must not move to another carrier.
pub(super) fn with_status(thread: &mut Thread, status: Status, wait: impl FnOnce(&mut Thread)) {
    thread.set_status(status);
    tally_of(thread, status).begin();
    wait(thread);
    tally_of(thread, status).end();
    thread.set_status(Status::Runnable);
}
