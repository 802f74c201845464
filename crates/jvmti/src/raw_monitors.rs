//! Raw monitors. They work in every phase and on any thread, so they use nothing of Java's monitors.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use jvm_jni::tools;
use jvm_runtime::thread::IS_INTERRUPTED;
use jvm_runtime::{Thread, sync, thread};
use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::call::{Plain, Text};
use crate::environment::Environment;
use crate::error::{Error, Result, require};
use crate::memory::Out;
use crate::suspension::is_suspended;

/// They are used again and never freed, so one that has been destroyed can be told.
#[derive(Default)]
pub(crate) struct RawMonitor {
    /// [`MAGIC`] while it exists.
    magic: AtomicU64,
    state: Mutex<State>,
    released: Condvar,
    notified: Condvar,
}

#[derive(Default)]
struct State {
    /// Zero, or the address of a thread-local variable of the owner's.
    owner: usize,
    entries: usize,
    /// Those that have not been notified, oldest first.
    waiters: Vec<usize>,
}

const MAGIC: u64 = u64::from_be_bytes(*b"RawMonit");

static ALL: Mutex<Vec<&'static RawMonitor>> = Mutex::new(Vec::new());
static UNUSED: Mutex<Vec<&'static RawMonitor>> = Mutex::new(Vec::new());
/// Counts the interrupts of all threads.
static INTERRUPTS: AtomicU64 = AtomicU64::new(0);

impl Plain for &'static RawMonitor {
    unsafe fn plain(word: usize) -> Result<Self> {
        let pointer = Some(word as *const RawMonitor).filter(|pointer| pointer.is_aligned());
        // SAFETY: the agent passes null, or what it has got from `create`.
        let monitor = pointer.and_then(|pointer| unsafe { pointer.as_ref() });
        monitor.filter(|monitor| monitor.magic.load(Ordering::Acquire) == MAGIC).ok_or(Error::InvalidMonitor)
    }
}

fn own_id() -> usize {
    thread_local!(static MARK: AtomicBool = const { AtomicBool::new(false) });
    MARK.with(|mark| mark.as_ptr().addr())
}

/// Runs `body` if the calling thread is attached, and the VM has not ended.
fn in_vm<R>(body: impl FnOnce(&mut Thread) -> R) -> Option<R> {
    // SAFETY: only functions that C calls come here.
    (!thread::has_ended()).then(|| unsafe { tools::enter_vm(body) }).flatten()
}

fn is_own_thread_suspended() -> bool {
    // SAFETY: the thread is this OS thread's own.
    Thread::current().is_some_and(|thread| sync::may_be_suspended(unsafe { thread.as_ref() }))
        && in_vm(|thread| thread.owner().is_some_and(|own| is_suspended(thread, own))) == Some(true)
}

/// A monitor belongs to an OS thread, so a virtual thread must stay on its carrier while it owns one.
fn change_pins(change: i32) {
    if let Some(thread) = Thread::current() {
        // SAFETY: a thread's record lives while it is the current one, and no other thread uses its pins.
        unsafe { thread.as_ref() }.change_pins(change);
    }
}

fn take_interrupt() -> bool {
    let take = |thread: &mut Thread| {
        // A virtual thread shares the flag with its carrier.
        let interrupted =
            [thread.object(), thread.owner()].into_iter().flatten().filter(|own| own.get(&IS_INTERRUPTED) != 0);
        interrupted.map(|own| own.set(&IS_INTERRUPTED, 0)).count() != 0
    };
    in_vm(take) == Some(true)
}

/// Makes the waiters look whether it is they that have been interrupted.
pub(crate) fn note_interrupt() {
    INTERRUPTS.fetch_add(1, Ordering::SeqCst);
    for monitor in ALL.lock().iter() {
        let _state = monitor.state.lock();
        monitor.notified.notify_all();
    }
}

impl RawMonitor {
    fn owned(&self) -> Result<MutexGuard<'_, State>> {
        Some(self.state.lock()).filter(|state| state.owner == own_id()).ok_or(Error::NotMonitorOwner)
    }

    fn release(&self, state: &mut State) -> usize {
        state.owner = 0;
        self.released.notify_one();
        std::mem::take(&mut state.entries)
    }

    /// A thread that is suspended does not keep the monitor.
    fn acquire(&self, entries: usize) {
        loop {
            let mut state = self.state.lock();
            self.released.wait_while(&mut state, |state| state.owner != 0);
            (state.owner, state.entries) = (own_id(), entries);
            drop(state);
            if !is_own_thread_suspended() {
                return;
            }
            self.release(&mut self.state.lock());
            in_vm(sync::wait_while_suspended);
        }
    }
}

pub(crate) fn create(_: &Environment, _name: Text, result: Out<&'static RawMonitor>) -> Result {
    let unused = UNUSED.lock().pop();
    let monitor = unused.unwrap_or_else(|| {
        let monitor = &*Box::leak(Box::default());
        ALL.lock().push(monitor);
        monitor
    });
    monitor.magic.store(MAGIC, Ordering::Release);
    result.set(monitor)
}

pub(crate) fn destroy(_: &Environment, monitor: &'static RawMonitor) -> Result {
    let mut state = monitor.state.lock();
    require([0, own_id()].contains(&state.owner), Error::NotMonitorOwner)?;
    if monitor.release(&mut state) != 0 {
        change_pins(-1);
    }
    monitor.magic.store(0, Ordering::Release);
    if state.waiters.is_empty() {
        UNUSED.lock().push(monitor);
    }
    Ok(())
}

pub(crate) fn enter(_: &Environment, monitor: &'static RawMonitor) -> Result {
    if monitor.owned().map(|mut state| state.entries += 1).is_err() {
        monitor.acquire(1);
        change_pins(1);
    }
    Ok(())
}

pub(crate) fn exit(_: &Environment, monitor: &'static RawMonitor) -> Result {
    let mut state = monitor.owned()?;
    state.entries -= 1;
    if state.entries == 0 {
        monitor.release(&mut state);
        change_pins(-1);
    }
    Ok(())
}

pub(crate) fn wait(_: &Environment, monitor: &'static RawMonitor, milliseconds: i64) -> Result {
    let timeout = u64::try_from(milliseconds).ok().filter(|&it| it != 0).map(Duration::from_millis);
    let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
    let entries = {
        let mut state = monitor.owned()?;
        state.waiters.push(own_id());
        monitor.release(&mut state)
    };
    let mut is_interrupted;
    loop {
        let seen = INTERRUPTS.load(Ordering::SeqCst);
        is_interrupted = take_interrupt();
        let mut state = monitor.state.lock();
        let goes_on = |state: &mut State| {
            !is_interrupted && state.waiters.contains(&own_id()) && INTERRUPTS.load(Ordering::SeqCst) == seen
        };
        match deadline {
            Some(deadline) => _ = monitor.notified.wait_while_until(&mut state, goes_on, deadline),
            None => monitor.notified.wait_while(&mut state, goes_on),
        }
        if is_interrupted || !state.waiters.contains(&own_id()) || deadline.is_some_and(|it| it <= Instant::now()) {
            state.waiters.retain(|&waiter| waiter != own_id());
            break;
        }
    }
    monitor.acquire(entries);
    require(!is_interrupted, Error::Interrupt)
}

pub(crate) fn notify<const ALL: bool>(_: &Environment, monitor: &'static RawMonitor) -> Result {
    let mut state = monitor.owned()?;
    let count = if ALL { state.waiters.len() } else { state.waiters.len().min(1) };
    state.waiters.drain(..count);
    monitor.notified.notify_all();
    Ok(())
}
