//! What other threads use to wake a thread, and to leave it requests.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use jvm_lockfree::Signals;
use parking_lot::{Condvar, Mutex};

use super::record::Thread;
use super::status::EETOP;
use crate::{Global, Obj};

pub(crate) const PERMIT: u32 = 1;

pub(crate) const NOTIFIED: u32 = 2;

pub(crate) const INTERRUPT: u32 = 4;

/// The monitor that the thread wants has been released.
pub(crate) const RELEASED: u32 = 8;

/// What other threads use to wake a thread. These are reused and never freed, so waking a thread that has just ended is
/// harmless: at worst another one returns from `park` early, which is allowed.
#[derive(Default)]
pub(crate) struct Wakeup {
    signals: Signals,
    /// Whether the thread is among a monitor's contenders. It changes under that queue's lock.
    pub(crate) is_contending: AtomicBool,
    pub(crate) requests: Requests,
}

static UNUSED: Mutex<Vec<&'static Wakeup>> = Mutex::new(Vec::new());

impl Wakeup {
    pub(crate) fn take() -> &'static Wakeup {
        UNUSED.lock().pop().inspect(|wakeup| wakeup.lower_all()).unwrap_or_else(|| Box::leak(Box::default()))
    }

    pub(crate) fn give_back(&'static self) {
        self.requests.clear();
        UNUSED.lock().push(self);
    }

    pub(crate) fn of(thread: Obj<'_>) -> Option<&'static Wakeup> {
        // SAFETY: the field is zero or the address of one, and none is ever freed.
        unsafe { (thread.get(&EETOP) as *const Wakeup).as_ref() }
    }

    /// The value of `Thread.eetop`, whose plain store must publish it.
    pub(crate) fn address(&'static self) -> i64 {
        std::sync::atomic::fence(std::sync::atomic::Ordering::Release);
        std::ptr::from_ref(self) as i64
    }
}

impl std::ops::Deref for Wakeup {
    type Target = Signals;

    fn deref(&self) -> &Signals {
        &self.signals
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
    /// Whether the thread is where it serves these.
    pub(crate) is_serving: AtomicBool,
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

    /// Whether this stopped thread will serve its requests before it runs another instruction.
    pub fn is_serving_requests(&self) -> bool {
        self.carrier().wakeup.requests.is_serving.load(SeqCst)
    }

    /// Makes this thread, which is the calling one or is stopped, look for requests soon.
    pub fn ask_to_serve(&self) {
        self.carrier().wakeup.requests.is_pending.store(true, SeqCst);
        self.stack_limit.store(usize::MAX, SeqCst);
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
