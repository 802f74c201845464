//! Sleeping, parking and interrupting.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use crate::exceptions::INTERRUPTED;
use crate::known::THREAD;
use crate::{KnownField, Obj, Result, Thread};

/// The address of a live thread's [`Wakeup`], and zero before and after.
pub(crate) static EETOP: KnownField<i64> = KnownField::new(&THREAD, "eetop");
pub static STATUS: KnownField<i32> = KnownField::new(&THREAD, "threadStatus");
pub static IS_INTERRUPTED: KnownField<u8> = KnownField::new(&THREAD, "interrupted");

/// The values of `Thread.threadStatus`, which are JVMTI's thread state bits.
#[derive(Clone, Copy)]
pub enum Status {
    Terminated = 0x2,
    Runnable = 0x5,
    Sleeping = 0xe1,
    Waiting = 0x191,
    TimedWaiting = 0x1a1,
    Parked = 0x291,
    TimedParked = 0x2a1,
    Blocked = 0x401,
}

const PERMIT: u8 = 1;
pub(crate) const NOTIFIED: u8 = 2;
const INTERRUPT: u8 = 4;

/// What other threads use to wake a thread. These are reused and never freed, so waking a thread that has just ended is
/// harmless: at worst another one returns from `park` early, which is allowed.
#[derive(Default)]
pub(crate) struct Wakeup {
    raised: Mutex<u8>,
    changed: Condvar,
    pub(crate) requests: crate::requests::Requests,
}

static UNUSED: Mutex<Vec<Arc<Wakeup>>> = Mutex::new(Vec::new());

impl Wakeup {
    pub(crate) fn take() -> Arc<Wakeup> {
        UNUSED.lock().pop().inspect(|wakeup| *wakeup.raised.lock() = 0).unwrap_or_default()
    }

    pub(crate) fn give_back(wakeup: Arc<Wakeup>) {
        wakeup.requests.clear();
        UNUSED.lock().push(wakeup);
    }

    pub(crate) fn of(thread: Obj<'_>) -> Option<&'static Wakeup> {
        // SAFETY: the field is zero or the address of one, and none is ever freed.
        unsafe { (thread.get(&EETOP) as *const Wakeup).as_ref() }
    }

    pub(crate) fn raise(&self, signal: u8) {
        *self.raised.lock() |= signal;
        self.changed.notify_one();
    }

    /// Lowers `signals`, and returns those of them that were raised.
    pub(crate) fn consume(&self, signals: u8) -> u8 {
        let mut raised = self.raised.lock();
        let taken = *raised & signals;
        *raised &= !signals;
        taken
    }

    fn wait(&self, signals: u8, deadline: Option<Instant>) {
        let mut raised = self.raised.lock();
        while *raised & signals == 0 {
            match deadline {
                None => self.changed.wait(&mut raised),
                Some(deadline) if self.changed.wait_until(&mut raised, deadline).timed_out() => break,
                Some(_) => {}
            }
        }
    }
}

/// `Unsafe.unpark`, for a `java.lang.Thread`.
pub fn unpark(thread: Obj<'_>) {
    Wakeup::of(thread).inspect(|wakeup| wakeup.raise(PERMIT));
}

/// Wakes a `java.lang.Thread` whose `interrupted` field the library has set.
pub fn interrupt(thread: Obj<'_>) {
    Wakeup::of(thread).inspect(|wakeup| wakeup.raise(PERMIT | INTERRUPT));
}

/// Whether a `java.lang.Thread` has been started and has not ended.
pub fn is_alive(thread: Obj<'_>) -> bool {
    Wakeup::of(thread).is_some()
}

/// `None` also stands for a time too far off to represent.
pub(crate) fn deadline(timeout: Option<Duration>) -> Option<Instant> {
    Instant::now().checked_add(timeout?)
}

impl Thread {
    /// `Unsafe.park`.
    pub fn park(&mut self, timeout: Option<Duration>) {
        if self.wakeup.consume(PERMIT) != 0 || self.is_interrupted() || timeout == Some(Duration::ZERO) {
            return;
        }
        let status = if timeout.is_some() { Status::TimedParked } else { Status::Parked };
        let wakeup = self.wakeup.clone();
        self.blocked(status, || wakeup.wait(PERMIT, deadline(timeout)));
        wakeup.consume(PERMIT);
    }

    /// `Thread.sleep`.
    pub fn sleep(&mut self, duration: Duration) -> Result<()> {
        if duration.is_zero() {
            self.parked(std::thread::yield_now);
        }
        self.wait_interruptibly(Status::Sleeping, 0, deadline(Some(duration)));
        if self.take_interrupt() { Err(self.throw_new(&INTERRUPTED, "sleep interrupted")) } else { Ok(()) }
    }

    /// Waits until `signal` is raised, the deadline passes, or the thread is interrupted.
    pub(crate) fn wait_interruptibly(&mut self, status: Status, signal: u8, deadline: Option<Instant>) {
        let wakeup = self.wakeup.clone();
        // The library sets the field before the signal is raised, so no interrupt slips between these two tests.
        while wakeup.consume(signal | INTERRUPT) & signal == 0
            && !self.is_interrupted()
            && deadline.is_none_or(|deadline| Instant::now() < deadline)
        {
            self.blocked(status, || wakeup.wait(signal | INTERRUPT, deadline));
        }
    }

    fn is_interrupted(&self) -> bool {
        self.object().is_some_and(|thread| thread.get(&IS_INTERRUPTED) != 0)
    }

    /// Tests and clears the interrupt status.
    pub(crate) fn take_interrupt(&self) -> bool {
        let interrupted = self.object().filter(|_| self.is_interrupted());
        interrupted.inspect(|thread| thread.set(&IS_INTERRUPTED, 0)).is_some()
    }

    pub(crate) fn set_status(&self, status: Status) {
        self.object().inspect(|thread| thread.set(&STATUS, status as i32));
    }

    fn tally(&self, status: Status) -> &crate::usage::Tally {
        if matches!(status, Status::Blocked) { &self.usage.blocked } else { &self.usage.waited }
    }

    /// [`Thread::parked`], with the status that `Thread.getState` shows meanwhile.
    pub(crate) fn blocked<R>(&mut self, status: Status, wait: impl FnOnce() -> R) -> R {
        self.set_status(status);
        self.tally(status).begin();
        let result = self.parked(wait);
        self.tally(status).end();
        self.set_status(Status::Runnable);
        result
    }
}
