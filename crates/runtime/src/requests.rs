//! What reaches a thread from outside its own code: `Thread.stop`, `Thread.suspend`, and faults in mapped memory.
//!
//! A request keeps the thread's stack limit raised, as a safepoint does. The thread serves it at its next call, backward
//! branch or return from a native method.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use parking_lot::{Condvar, Mutex};

use crate::exceptions::INTERNAL_ERROR;
use crate::park::{self, IS_INTERRUPTED, Wakeup};
use crate::{BasicType, Global, Local, MethodRef, Result, Thread, vm};

#[derive(Default)]
pub(crate) struct Requests {
    is_pending: AtomicBool,
    has_faulted: AtomicBool,
    exception: Mutex<Option<Global>>,
    is_suspended: Mutex<bool>,
    resumed: Condvar,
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
    /// `Thread.stop`: makes `target` throw `exception`, and interrupts it. A thread that is not alive is left alone.
    pub fn stop_thread(&mut self, target: Local, exception: Local) -> Result<()> {
        if self.object() == Some(self.obj(target)) {
            return Err(self.throw(exception));
        }
        self.request(target, |own, requests| {
            *requests.exception.lock() = Some(Global::strong(Some(own.obj(exception))));
            own.obj(target).set(&IS_INTERRUPTED, 1);
            park::interrupt(own.obj(target));
        });
        Ok(())
    }

    /// `Thread.suspend`
    pub fn suspend_thread(&mut self, target: Local) {
        self.request(target, |_, requests| *requests.is_suspended.lock() = true);
    }

    /// `Thread.resume`
    pub fn resume_thread(&mut self, target: Local) {
        self.request(target, |_, requests| {
            *requests.is_suspended.lock() = false;
            requests.resumed.notify_one();
        });
    }

    /// Whether `Thread.suspend` holds this thread.
    pub fn is_held_suspended(&self) -> bool {
        *self.wakeup.requests.is_suspended.lock()
    }

    /// With the world stopped, the target cannot end and pass its `Wakeup` on to another thread.
    fn request(&mut self, target: Local, make: impl FnOnce(&Thread, &Requests)) {
        let id = self.id;
        self.stop_the_world(|threads| {
            let own = threads.iter().find(|thread| thread.id == id).expect("the caller is listed");
            if let Some(wakeup) = Wakeup::of(own.obj(target)) {
                make(own, &wakeup.requests);
                wakeup.requests.is_pending.store(true, SeqCst);
            }
        });
    }

    /// Makes this thread, which is running, throw `InternalError` soon. Safe to call in its signal handler.
    pub fn note_memory_fault(&self) {
        self.wakeup.requests.has_faulted.store(true, SeqCst);
        self.wakeup.requests.is_pending.store(true, SeqCst);
        self.stack_limit.store(usize::MAX, SeqCst);
    }

    /// Whether a fault has been noted and not yet thrown.
    pub fn has_memory_fault(&self) -> bool {
        self.wakeup.requests.has_faulted.load(SeqCst)
    }

    /// What `stack_limit` holds outside a safepoint.
    pub(crate) fn resting_stack_limit(&self) -> usize {
        if self.wakeup.requests.is_pending.load(SeqCst) { usize::MAX } else { self.real_stack_limit }
    }

    /// [`Thread::poll`], at a place where Java code can take an exception.
    #[inline]
    pub fn poll_and_serve(&mut self) -> Result<()> {
        if self.safepoint_requested() { self.serve_requests() } else { Ok(()) }
    }

    #[cold]
    fn serve_requests(&mut self) -> Result<()> {
        self.poll();
        if !self.wakeup.requests.is_pending.load(SeqCst) {
            return Ok(());
        }
        let wakeup = self.wakeup.clone();
        let requests = &wakeup.requests;
        while *requests.is_suspended.lock() {
            self.parked(|| requests.resumed.wait_while(&mut requests.is_suspended.lock(), |suspended| *suspended));
        }
        // No request can arrive while this thread runs, but the next safepoint's can.
        requests.is_pending.store(false, SeqCst);
        self.stack_limit.store(self.real_stack_limit, SeqCst);
        if vm().threads.is_stop_requested() {
            self.stack_limit.store(usize::MAX, SeqCst);
        }
        let has_faulted = requests.has_faulted.swap(false, SeqCst);
        let exception = requests.exception.lock().take();
        match exception.as_ref().and_then(|exception| exception.get(self)) {
            Some(exception) => Err(self.throw_obj(exception)),
            None if has_faulted => {
                Err(self.throw_new(&INTERNAL_ERROR, "a fault occurred in an unsafe memory access operation"))
            }
            None => Ok(()),
        }
    }

    /// Serves the requests that came while a native method ran. An exception replaces its outcome.
    #[cold]
    pub(crate) fn serve_after_native(&mut self, method: MethodRef, outcome: Result<u64>) -> Result<u64> {
        if !self.wakeup.requests.is_pending.load(SeqCst) {
            return outcome;
        }
        self.scope(|thread| match outcome {
            Ok(word) if method.return_type() == BasicType::Reference => {
                // SAFETY: nothing has collected since the method returned the reference.
                let result = unsafe { thread.local_from_word(word) };
                thread.serve_requests().map(|()| thread.word(result))
            }
            _ => thread.serve_requests().and(outcome),
        })
    }
}
