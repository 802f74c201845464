//! Stopping every thread.
//!
//! A thread is running, and then polls often, or parked, and then does not touch the heap. To stop the world is to wait
//! until every other thread is parked, and to keep them so.

use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::{Thread, Vm, vm};

/// How long the end of the VM waits for a thread that does not stop, such as one in a JNI critical section.
const PATIENCE_AT_THE_END: Duration = Duration::from_millis(300);

#[derive(Default)]
pub(crate) struct Threads {
    /// Held for the whole of a stop. Take it only while parked.
    pub(crate) list: Mutex<Vec<Listed>>,
    requested: AtomicBool,
    /// Zero until the VM ends, and then the address of the one thread that may go on. It is set under the list's lock.
    survivor: AtomicUsize,
    gate: Mutex<()>,
    restarted: Condvar,
    arrived: Condvar,
}

#[derive(PartialEq)]
pub(crate) struct Listed(pub(crate) NonNull<Thread>);

// SAFETY: another thread uses only a listed thread's atomics, until that thread has parked.
unsafe impl Send for Listed {}

impl Thread {
    /// Stops here if another thread wants the world stopped.
    #[inline]
    pub fn poll(&mut self) {
        if self.safepoint_requested() {
            self.parked(|| ());
        }
    }

    /// Runs `body`, which may block but may not touch the heap, while collections go ahead. Returning may block on one,
    /// so `body` must release any lock that a running thread could wait for.
    #[inline]
    pub fn parked<R>(&mut self, body: impl FnOnce() -> R) -> R {
        // SAFETY: the mutable borrow keeps the thread from being used until it runs again.
        unsafe { self.leave_running() };
        let result = body();
        // SAFETY: the thread was parked above.
        unsafe { self.enter_running() };
        result
    }

    /// The first half of [`Thread::parked`], for calls into C.
    ///
    /// # Safety
    /// The thread is running, and does not touch the heap or its own roots until [`Thread::enter_running`].
    #[inline]
    pub unsafe fn leave_running(&mut self) {
        self.platform().running.store(false, Ordering::Release);
        if self.safepoint_requested() {
            vm().threads.announce_arrival();
        }
    }

    /// # Safety
    /// The thread is parked, and this is its own OS thread.
    #[inline]
    pub unsafe fn enter_running(&mut self) {
        // Either the stopper sees this thread running, or this thread sees the request.
        self.platform().running.swap(true, Ordering::SeqCst);
        if vm().threads.requested.load(Ordering::SeqCst) {
            self.wait_for_restart();
        }
    }

    /// Whether the thread is running, as opposed to parked.
    pub fn is_running(&self) -> bool {
        self.platform().running.load(Ordering::Relaxed)
    }

    #[cold]
    fn wait_for_restart(&self) {
        let threads = &vm().threads;
        let mut gate = threads.gate.lock();
        while threads.requested.load(Ordering::SeqCst) && !self.is_survivor() {
            self.platform().running.store(false, Ordering::SeqCst);
            threads.arrived.notify_one();
            threads.restarted.wait(&mut gate);
            self.platform().running.store(true, Ordering::SeqCst);
        }
    }

    /// Runs `operation` on all threads, this one included, while the others are stopped. A continuation stands in for
    /// the OS thread that it is mounted on.
    pub fn stop_the_world<R>(&mut self, operation: impl FnOnce(&[&Thread]) -> R) -> R {
        let state = &vm().threads;
        let list = self.lock_list();
        let mut threads = self.stop_others(&list, None);
        // SAFETY: a continuation's thread is never freed.
        let innermost = |thread: &Thread| unsafe { &*thread.innermost() };
        threads.iter_mut().for_each(|thread| *thread = innermost(thread));

        let result = operation(&threads);

        if vm().has_ended() {
            self.stack_limit.store(self.resting_stack_limit(), Ordering::Relaxed);
            return result;
        }
        for thread in threads {
            thread.stack_limit.store(thread.resting_stack_limit(), Ordering::Relaxed);
        }
        let _gate = state.gate.lock();
        state.requested.store(false, Ordering::SeqCst);
        state.restarted.notify_all();
        result
    }

    /// Ends the VM. The other threads never run again, though those that are in C code get to finish it.
    pub(crate) fn stop_others_for_good(&mut self) {
        let list = self.lock_list();
        vm().threads.survivor.store(std::ptr::from_ref(self.platform()) as usize, Ordering::SeqCst);
        self.stop_others(&list, Some(Instant::now() + PATIENCE_AT_THE_END));
        self.stack_limit.store(self.resting_stack_limit(), Ordering::Relaxed);
    }

    /// Whether this thread has ended the VM.
    pub fn is_survivor(&self) -> bool {
        vm().threads.survivor.load(Ordering::SeqCst) == std::ptr::from_ref(self.platform()) as usize
    }

    /// Only the holder of this lock can stop the world, so holding it while resuming cannot deadlock.
    fn lock_list(&mut self) -> MutexGuard<'static, Vec<Listed>> {
        let list = &vm().threads.list;
        let may_go_on = self.is_survivor();
        let unless_ended = |guard| (may_go_on || !vm().has_ended()).then_some(guard);
        list.try_lock().and_then(unless_ended).unwrap_or_else(|| {
            self.parked(|| unless_ended(list.lock()).unwrap_or_else(|| jvm_sys::thread::sleep_for_ever()))
        })
    }

    /// Asks the listed threads to stop, waits until they have or the deadline passes, and returns them.
    fn stop_others<'l>(&self, list: &'l [Listed], deadline: Option<Instant>) -> Vec<&'l Thread> {
        let state = &vm().threads;
        // SAFETY: a thread stays allocated while it is listed, and all of its state is in cells.
        let threads: Vec<&Thread> = list.iter().map(|listed| unsafe { listed.0.as_ref() }).collect();
        state.requested.store(true, Ordering::SeqCst);
        for thread in &threads {
            // SAFETY: a continuation's thread is never freed.
            unsafe { &*thread.innermost() }.stack_limit.store(usize::MAX, Ordering::SeqCst);
        }
        for thread in threads.iter().filter(|&&thread| !std::ptr::eq(thread, self.platform())) {
            state.wait_until_parked(thread, deadline);
        }
        threads
    }
}

impl Vm {
    /// Whether the VM has been destroyed, or the process is exiting.
    pub fn has_ended(&self) -> bool {
        self.threads.survivor.load(Ordering::SeqCst) != 0
    }
}

impl Threads {
    pub(crate) fn is_stop_requested(&self) -> bool {
        self.requested.load(Ordering::SeqCst)
    }

    #[cold]
    fn announce_arrival(&self) {
        let _gate = self.gate.lock();
        self.arrived.notify_one();
    }

    fn wait_until_parked(&self, thread: &Thread, deadline: Option<Instant>) {
        const SPINS: usize = 200;
        let is_running = || thread.running.load(Ordering::SeqCst);
        (0..SPINS).take_while(|_| is_running()).for_each(|_| std::hint::spin_loop());
        let mut gate = self.gate.lock();
        while is_running() && deadline.is_none_or(|deadline| Instant::now() < deadline) {
            // Parking has no fence, so a thread that parks just as the request arrives may not announce it.
            self.arrived.wait_for(&mut gate, Duration::from_micros(200));
        }
    }
}
