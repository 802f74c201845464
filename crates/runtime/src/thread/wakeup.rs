//! What other threads use to wake a thread, and to leave it requests.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Instant;

use parking_lot::{Condvar, Mutex};

use super::record::Thread;
use super::status::EETOP;
use crate::{Global, Obj};

pub(crate) const PERMIT: u8 = 1;

pub(crate) const NOTIFIED: u8 = 2;

pub(crate) const INTERRUPT: u8 = 4;

/// What other threads use to wake a thread. These are reused and never freed, so waking a thread that has just ended is
/// harmless: at worst another one returns from `park` early, which is allowed.
#[derive(Default)]
pub(crate) struct Wakeup {
    raised: Mutex<u8>,
    changed: Condvar,
    pub(crate) requests: Requests,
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

    pub(crate) fn wait(&self, signals: u8, deadline: Option<Instant>) {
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

/// Whether a `java.lang.Thread` has been started and has not ended.
pub fn is_alive(thread: Obj<'_>) -> bool {
    Wakeup::of(thread).is_some()
}

#[derive(Default)]
pub(crate) struct Requests {
    pub(crate) is_pending: AtomicBool,
    pub(crate) has_faulted: AtomicBool,
    pub(crate) exception: Mutex<Option<Global>>,
    pub(crate) is_suspended: Mutex<bool>,
    pub(crate) resumed: Condvar,
}

impl Requests {
    /// For the next thread that gets these.
    pub(crate) fn clear(&self) {
        self.is_pending.store(false, SeqCst);
        self.has_faulted.store(false, SeqCst);
        *self.exception.lock() = None;
        *self.is_suspended.lock() = false;
    }
}

impl Thread {
    /// Whether `Thread.suspend` holds this thread.
    pub fn is_held_suspended(&self) -> bool {
        *self.carrier().wakeup.requests.is_suspended.lock()
    }

    /// Makes this thread, which is running, throw `InternalError` soon. Safe to call in its signal handler.
    pub fn note_memory_fault(&self) {
        self.carrier().wakeup.requests.has_faulted.store(true, SeqCst);
        self.carrier().wakeup.requests.is_pending.store(true, SeqCst);
        self.stack_limit.store(usize::MAX, SeqCst);
    }

    /// Whether a fault has been noted and not yet thrown.
    pub fn has_memory_fault(&self) -> bool {
        self.carrier().wakeup.requests.has_faulted.load(SeqCst)
    }

    /// What `stack_limit` holds outside a safepoint.
    pub(crate) fn resting_stack_limit(&self) -> usize {
        if self.carrier().wakeup.requests.is_pending.load(SeqCst) { usize::MAX } else { self.stack.native_limit }
    }
}
