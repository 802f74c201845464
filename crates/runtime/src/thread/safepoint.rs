//! Stopping threads: all of them at once, or one at a time.
//!
//! To stop a carrier is to wait until it stands aside, and to keep it so. Only the holder of the list's lock stops any.

use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use jvm_lockfree::Place;
use jvm_sys::fence;
use parking_lot::{Condvar, Mutex, MutexGuard};

use super::carrier::Carrier;
use super::handles::Local;
use super::record::Thread;
use super::wakeup::is_alive;
use crate::Obj;

/// A thread that has come from C this often leaves its fences to those that stop it.
const MOST_FENCES: u32 = 20_000;

/// How long the end of the VM waits for a thread that does not stop, such as one in a critical foreign call.
const PATIENCE_AT_THE_END: Duration = Duration::from_millis(300);

/// Held for the whole of a stop. Wait for it only while standing aside.
pub(super) static CARRIERS: Mutex<Vec<Listed>> = Mutex::new(Vec::new());
/// Zero until the VM ends, and then the address of the one carrier that may go on. It is set under the list's lock.
static SURVIVOR: AtomicUsize = AtomicUsize::new(0);
static GATE: Mutex<()> = Mutex::new(());
static ARRIVED: Condvar = Condvar::new();
static RESTARTED: Condvar = Condvar::new();

pub(super) struct Listed(pub(super) NonNull<Carrier>);

// SAFETY: another thread uses only a listed carrier's atomics, until it has stopped it.
unsafe impl Send for Listed {}

impl std::ops::Deref for Listed {
    type Target = Carrier;

    fn deref(&self) -> &Carrier {
        // SAFETY: a carrier stays allocated while it is listed.
        unsafe { self.0.as_ref() }
    }
}

/// Whether the VM has been destroyed, or the process is exiting.
pub fn has_ended() -> bool {
    SURVIVOR.load(Ordering::SeqCst) != 0
}

impl Thread {
    /// Stops here if another thread wants this one stopped.
    #[inline]
    pub fn poll(&mut self) {
        if self.safepoint_requested() {
            self.aside(|| ());
        }
    }

    /// Runs `body`, which may block but may not touch the heap, while collections go ahead. Returning may block on one,
    /// so `body` must release any lock that a running thread could wait for. It cannot hold an object:
    ///
    /// ```compile_fail,E0502
    /// fn read_aside(thread: &mut jvm_runtime::Thread, local: jvm_runtime::Local) -> usize {
    ///     let object = thread.obj(local);
    ///     thread.aside(|| object.length())
    /// }
    /// ```
    #[inline]
    pub fn aside<R>(&mut self, body: impl FnOnce() -> R) -> R {
        self.step_aside(Place::ASIDE);
        let result = body();
        self.carrier().resume();
        result
    }

    #[inline(always)]
    pub(super) fn step_aside(&self, place: Place) {
        debug_assert!(self.carrier().is_running());
        self.carrier().standing.step_aside(place);
        if self.safepoint_requested() {
            announce_arrival();
        }
    }

    /// Stands aside for a call into C, or for the return to it.
    ///
    /// # Safety
    /// The thread is running, and does not touch the heap or its own roots until [`Thread::enter_running`].
    #[inline(always)]
    pub unsafe fn leave_running(&mut self) {
        self.step_aside(Place::IN_C);
    }

    /// # Safety
    /// The thread stands aside, and this is its own OS thread.
    #[inline(always)]
    pub unsafe fn enter_running(&mut self) {
        let carrier = self.carrier();
        debug_assert!(!carrier.is_running());
        // C code that runs in `aside`, such as a library's initialiser, may call in too. No stopper makes a fence for that.
        if !carrier.standing.try_resume_from_c() {
            carrier.resume_from_c();
        }
    }

    /// Runs `operation` on this thread and on all, while the others are stopped. A continuation stands in for its
    /// carrier. Nothing of a stopped thread can be kept until it runs again:
    ///
    /// ```compile_fail
    /// fn keep(thread: &mut jvm_runtime::Thread) -> bool {
    ///     thread.stop_the_world(|_, threads| threads[0].object()).is_some()
    /// }
    /// ```
    pub fn stop_the_world<R>(&mut self, operation: impl FnOnce(&Thread, &[&Thread]) -> R) -> R {
        let list = self.lock_list();
        self.stop(&list, None);
        let result = operation(self, &list.iter().map(|carrier| carrier.executing()).collect::<Vec<_>>());
        self.restart(&list);
        result
    }

    /// Stops each platform thread whose `java.lang.Thread` is chosen, one at a time, and runs `operation` on this thread
    /// and on that one. All others go on, but no collection runs meanwhile.
    pub fn handshake_each(
        &mut self,
        choose: impl Fn(&Thread, Obj<'_>) -> bool,
        mut operation: impl FnMut(&Thread, &Thread),
    ) {
        let list = self.lock_list();
        for carrier in list.chunks(1) {
            let is_chosen = || carrier[0].object().is_some_and(|object| choose(self, object));
            if is_chosen() {
                self.stop(carrier, None);
                // It may have ended on its way to the stop.
                if is_chosen() {
                    operation(self, carrier[0].executing());
                }
                self.restart(carrier);
            }
        }
    }

    /// [`Thread::handshake_each`] with one platform thread. `None` means that it is not alive.
    pub fn handshake<R>(&mut self, target: Local, operation: impl FnOnce(&Thread, &Thread) -> R) -> Option<R> {
        let (mut operation, mut result) = (Some(operation), None);
        loop {
            self.handshake_each(
                |own, object| object == own.obj(target),
                |own, other| result = operation.take().map(|operation| operation(own, other)),
            );
            if result.is_some() || !is_alive(self.obj(target)) || has_ended() {
                return result;
            }
            // A thread is alive from its start, and joins the VM a moment later.
            self.aside(|| std::thread::sleep(Duration::from_micros(50)));
        }
    }

    /// The `java.lang.Thread` of each platform thread that has joined the VM. It stops none.
    pub fn platform_threads(&mut self) -> Vec<Local> {
        self.lock_list().iter().filter_map(|carrier| carrier.object()).map(|object| self.local(object)).collect()
    }

    /// Ends the VM. The other threads never run again, though those that are in C code get to finish it.
    pub(crate) fn stop_others_for_good(&mut self) {
        let list = self.lock_list();
        SURVIVOR.store(self.carrier.get().addr(), Ordering::SeqCst);
        self.stop(&list, Some(Instant::now() + PATIENCE_AT_THE_END));
    }

    /// Whether this thread has ended the VM.
    pub fn is_survivor(&self) -> bool {
        SURVIVOR.load(Ordering::SeqCst) == self.carrier.get().addr()
    }

    /// Only the holder of this lock can stop a thread, so holding it while resuming cannot deadlock.
    fn lock_list(&mut self) -> MutexGuard<'static, Vec<Listed>> {
        let may_go_on = self.is_survivor();
        let unless_ended = |guard| (may_go_on || !has_ended()).then_some(guard);
        CARRIERS.try_lock().and_then(unless_ended).unwrap_or_else(|| {
            self.aside(|| unless_ended(CARRIERS.lock()).unwrap_or_else(|| jvm_sys::thread::sleep_for_ever()))
        })
    }

    /// Asks these carriers, except its own, to stop, and waits until they have or the deadline passes.
    fn stop(&self, carriers: &[Listed], deadline: Option<Instant>) {
        let others = || carriers.iter().filter(|carrier| !std::ptr::eq(carrier.0.as_ptr(), self.carrier.get()));
        for carrier in others() {
            carrier.standing.ask_to_stop();
            carrier.executing().stack_limit.store(usize::MAX, Ordering::SeqCst);
        }
        let mut may_be_running = false;
        for carrier in others() {
            may_be_running |= carrier.standing.may_have_left(carrier.wait_until_aside(deadline));
        }
        if may_be_running {
            fence::on_every_thread();
            for carrier in others() {
                carrier.wait_until_aside(deadline);
            }
        }
    }

    fn restart(&self, carriers: &[Listed]) {
        if has_ended() {
            return;
        }
        let _gate = GATE.lock();
        for carrier in carriers {
            let thread = carrier.executing();
            thread.stack_limit.store(thread.resting_stack_limit(), Ordering::Relaxed);
            carrier.standing.let_go();
        }
        RESTARTED.notify_all();
    }

    /// Takes the stack limit back down, unless the thread has a request to serve or is to stop.
    pub(crate) fn lower_stack_limit(&self) {
        // Either whoever stops the carrier raises this thread's limit, or this sees the request.
        self.stack_limit.store(self.resting_stack_limit(), Ordering::SeqCst);
        if self.carrier().must_stop() {
            self.stack_limit.store(usize::MAX, Ordering::SeqCst);
        }
    }
}

#[cold]
fn announce_arrival() {
    let _gate = GATE.lock();
    ARRIVED.notify_one();
}

impl Carrier {
    /// The caller holds the list's lock, and uses only the thread's atomics until the carrier has stopped.
    fn executing(&self) -> &Thread {
        // SAFETY: the carrier's own thread lives as long as it does, and a continuation's is never freed.
        unsafe { &*self.innermost() }
    }

    /// The caller holds the list's lock, and is running.
    fn object(&self) -> Option<Obj<'_>> {
        // SAFETY: the carrier's own thread lives as long as it does.
        unsafe { self.own.as_ref() }.object()
    }

    #[inline(always)]
    pub(super) fn must_stop(&self) -> bool {
        self.standing.must_stop()
    }

    /// Whether it is in C code, which it can leave only by way of the VM.
    pub fn is_in_c(&self) -> bool {
        self.standing.place() == Place::IN_C
    }

    /// Starts running. Either the stopper sees that, or this thread sees the request.
    #[inline]
    pub(super) fn resume(&self) {
        if !self.standing.try_resume() {
            self.wait_for_restart();
        }
    }

    #[cold]
    fn resume_from_c(&self) {
        self.resume();
        if self.fences.replace(self.fences.get().saturating_add(1)) == MOST_FENCES {
            fence::prepare();
        }
        if self.fences.get() > MOST_FENCES && fence::is_ready() {
            self.standing.leave_fences_to_stoppers();
        }
    }

    #[cold]
    fn wait_for_restart(&self) {
        let mut gate = GATE.lock();
        while !self.standing.try_resume() {
            self.standing.step_aside(Place::ASIDE);
            ARRIVED.notify_one();
            RESTARTED.wait(&mut gate);
        }
    }

    /// Returns the place that it saw last.
    fn wait_until_aside(&self, deadline: Option<Instant>) -> Place {
        const SPINS: usize = 200;
        for _ in 0..SPINS {
            match self.standing.place() {
                Place::RUNNING => std::hint::spin_loop(),
                place => return place,
            }
        }
        let mut gate = GATE.lock();
        loop {
            let place = self.standing.place();
            if place != Place::RUNNING || deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return place;
            }
            // It may have switched stacks just as the request arrived.
            self.executing().stack_limit.store(usize::MAX, Ordering::SeqCst);
            // Stepping aside has no fence, so a thread that does it just as the request arrives may not announce it.
            ARRIVED.wait_for(&mut gate, Duration::from_micros(200));
        }
    }
}
