//! What reaches a thread from outside its own code: `Thread.stop`, `Thread.suspend`, and faults in mapped memory.
//!
//! A request keeps the thread's stack limit raised, as a safepoint does. The thread serves it at its next call, backward
//! branch or return from a native method.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use super::park::interrupt;
use crate::base::interests;
use crate::thread::{IS_INTERRUPTED, Requests, Wakeup};
use crate::throw::INTERNAL_ERROR;
use crate::{BasicType, Global, Local, MethodRef, Obj, Result, Thread, emit, throw};

/// `Thread.stop`: makes `target` throw `exception`, and interrupts it. A thread that is not alive is left alone.
pub fn stop_thread(thread: &mut Thread, target: Local, exception: Local) -> Result<()> {
    if thread.object() == Some(thread.obj(target)) {
        return Err(thread.throw(exception));
    }
    send_exception(thread, target, exception);
    Ok(())
}

/// The same, but the calling thread too throws only when it next serves its requests.
pub fn send_exception(thread: &mut Thread, target: Local, exception: Local) {
    make_request(thread, target, |own, requests| {
        *requests.exception.lock() = Some(Global::strong(Some(own.obj(exception))));
        if own.object() != Some(own.obj(target)) {
            own.obj(target).set(&IS_INTERRUPTED, 1);
            interrupt(own.obj(target));
        }
    });
}

/// `Thread.suspend`
pub fn suspend_thread(thread: &mut Thread, target: Local) {
    make_request(thread, target, |_, requests| *requests.is_suspended.lock() = true);
}

/// `Thread.resume`
pub fn resume_thread(thread: &mut Thread, target: Local) {
    make_request(thread, target, |_, requests| {
        *requests.is_suspended.lock() = false;
        requests.resumed.notify_one();
    });
}

/// Whether a `java.lang.Thread` is suspended.
pub fn is_suspended(thread: Obj<'_>) -> bool {
    Wakeup::of(thread).is_some_and(|wakeup| *wakeup.requests.is_suspended.lock())
}

/// Whether the thread may have been suspended since it last served its requests.
pub fn may_be_suspended(thread: &Thread) -> bool {
    thread.carrier().wakeup.requests.is_pending.load(SeqCst)
}

/// Waits for as long as the thread is suspended. A carrier runs its virtual thread even so.
pub fn wait_while_suspended(thread: &mut Thread) {
    let requests = &thread.carrier().wakeup.requests;
    let was_serving = requests.is_serving.swap(true, SeqCst);
    if thread.with_parents().any(Thread::is_virtual) {
        emit!(VirtualThreadPolled { thread });
    } else {
        while *requests.is_suspended.lock() {
            thread.aside(|| requests.resumed.wait_while(&mut requests.is_suspended.lock(), |suspended| *suspended));
        }
    }
    requests.is_serving.store(was_serving, SeqCst);
}

/// While the target is stopped, it cannot end and pass its `Wakeup` on to another thread.
fn make_request(thread: &mut Thread, target: Local, make: impl FnOnce(&Thread, &Requests)) {
    thread.handshake(target, |own, other| {
        let requests = &other.carrier().wakeup.requests;
        make(own, requests);
        requests.is_pending.store(true, SeqCst);
    });
}

/// [`Thread::poll`], at a place where Java code can take an exception.
#[inline]
pub fn poll_and_serve(thread: &mut Thread) -> Result<()> {
    if thread.safepoint_requested() { serve_requests(thread) } else { Ok(()) }
}

#[cold]
fn serve_requests(thread: &mut Thread) -> Result<()> {
    let requests = &thread.carrier().wakeup.requests;
    requests.is_serving.store(true, Relaxed);
    thread.poll();
    requests.is_serving.store(false, Relaxed);
    if !requests.is_pending.load(SeqCst) {
        return Ok(());
    }
    wait_while_suspended(thread);
    // No request can arrive while this thread runs, but the next handshake's can.
    requests.is_pending.store(false, SeqCst);
    thread.lower_stack_limit();
    // Ending a frame would drop the exception. The thread is asked again when it has obeyed.
    if thread.interests() & interests::ORDERS != 0 {
        return Ok(());
    }
    let has_faulted = requests.has_faulted.swap(false, SeqCst);
    let exception = requests.exception.lock().take();
    match exception.as_ref().and_then(|exception| exception.get(thread)) {
        Some(exception) => Err(thread.throw_obj(exception)),
        None if has_faulted => {
            Err(throw::new(thread, &INTERNAL_ERROR, "a fault occurred in an unsafe memory access operation"))
        }
        None => Ok(()),
    }
}

/// Serves the requests that came while a native method ran. An exception replaces its outcome.
#[cold]
pub(crate) fn serve_after_native(thread: &mut Thread, method: MethodRef, outcome: Result<u64>) -> Result<u64> {
    if !thread.carrier().wakeup.requests.is_pending.load(SeqCst) {
        return outcome;
    }
    thread.scope(|thread| match outcome {
        Ok(word) if method.return_type() == BasicType::Reference => {
            // SAFETY: nothing has collected since the method returned the reference.
            let result = unsafe { thread.local_from_word(word) };
            serve_requests(thread).map(|()| thread.word(result))
        }
        _ => serve_requests(thread).and(outcome),
    })
}
