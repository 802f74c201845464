//! Object monitors.
//!
//! A thin lock is `THIN_LOCKED` in the header plus entries on the owner's lock stack. The first entry for an object is
//! its address, and each recursive one is its address plus [`RECURSIVE`]. So compiled code can do the usual cases inline:
//!
//! - To enter, when the stack is not full: change `UNLOCKED` to `THIN_LOCKED` with a compare-and-swap, and push the
//!   address. Or, if the top entry is this object's, push a recursive one.
//! - To exit: if the top entry is a recursive one for this object, pop it. If it is the plain address, change
//!   `THIN_LOCKED` to `UNLOCKED` with a compare-and-swap, and then pop it.
//!
//! A contender inflates the lock without knowing who owns it. The owner finds out when its compare-and-swap fails, and
//! then claims the monitor.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use dashmap::{DashMap, Entry};
use jvm_heap::Visitor;
use jvm_heap::layout::{INFLATED, LOCK_MASK, THIN_LOCKED, UNLOCKED};
use parking_lot::lock_api::RawMutex as _;
use parking_lot::{Mutex, RawMutex};
use rustc_hash::FxBuildHasher;

use super::park::blocked;
use super::virtual_threads::{Contenders, Ticket, contend, take_ticket};
use crate::thread::{RECURSIVE, Status, Wakeup};
use crate::throw::ILLEGAL_MONITOR_STATE;
use crate::{Local, Obj, Result, Thread, Thrown, throw};

/// How often a contender looks at a thin lock before it inflates it.
const SPINS: u32 = 400;

const NO_OWNER: u64 = 0;

pub(crate) struct Monitor {
    /// Locked while anyone owns the monitor, even if `owner` does not say who yet.
    pub(super) lock: RawMutex,
    owner: AtomicU64,
    /// How often the owner has entered.
    pub(super) entries: AtomicUsize,
    pub(super) waiters: Mutex<VecDeque<Waiter>>,
    pub(super) contenders: Contenders,
    object: AtomicUsize,
}

/// A thread in `Object.wait`.
pub(super) enum Waiter {
    Blocked(Arc<Wakeup>),
    /// A virtual thread that has given up its carrier.
    Unmounted(Arc<Ticket>),
}

impl Monitor {
    pub(super) fn acquired(&self, thread: &Thread, entries: usize) {
        self.owner.store(thread.id, Ordering::Relaxed);
        self.entries.store(entries, Ordering::Relaxed);
        thread.stack.locks.inflated.update(|count| count + 1);
    }

    pub(super) fn release(&self, thread: &Thread) {
        // A continuation may wait on a monitor that was entered outside it.
        thread.stack.locks.inflated.update(|count| count.wrapping_sub(1));
        self.owner.store(NO_OWNER, Ordering::Relaxed);
        // SAFETY: only the owner calls this, and the lock is held for it.
        unsafe { self.lock.unlock() };
        self.contenders.wake_one();
    }
}

/// The monitors of inflated locks, by their object's address.
#[derive(Default)]
pub(crate) struct Monitors(DashMap<usize, Arc<Monitor>, FxBuildHasher>);

pub(crate) static MONITORS: LazyLock<Monitors> = LazyLock::new(Monitors::default);

impl Monitors {
    pub(super) fn inflate(&self, object: Obj<'_>) -> Arc<Monitor> {
        if let Some(monitor) = self.0.get(&object.address()) {
            return monitor.clone();
        }
        // Whoever sees the header change waits on this entry's lock until the monitor is there.
        let vacancy = match self.0.entry(object.address()) {
            Entry::Occupied(entry) => return entry.get().clone(),
            Entry::Vacant(vacancy) => vacancy,
        };
        let inflate = |header| Some(with_lock(header, INFLATED));
        let (Ok(before) | Err(before)) = object.header().fetch_update(Ordering::AcqRel, Ordering::Relaxed, inflate);
        let monitor = Monitor {
            lock: RawMutex::INIT,
            owner: AtomicU64::new(NO_OWNER),
            entries: AtomicUsize::new(0),
            waiters: Mutex::default(),
            contenders: Contenders::default(),
            object: AtomicUsize::new(object.address()),
        };
        if lock_in(before) == THIN_LOCKED {
            monitor.lock.lock();
        }
        vacancy.insert(Arc::new(monitor)).clone()
    }

    /// Unlocks a monitor that nobody but its owner knows of by making the lock thin again, so that one moment of
    /// contention does not slow every later use.
    fn try_deflate(&self, object: Obj<'_>, owned: &Arc<Monitor>) -> bool {
        let is_idle = |monitor: &Arc<Monitor>| Arc::strong_count(monitor) == 2;
        // Others get the monitor only under its entry's lock, which is held while the header changes.
        let deflate = |_: &usize, monitor: &Arc<Monitor>| is_idle(monitor) && change_lock(object, INFLATED, UNLOCKED);
        is_idle(owned) && self.0.remove_if(&object.address(), deflate).is_some()
    }

    /// Before a collection: deflates the monitors that nobody owns, wants or waits on, and takes out the others.
    pub(crate) fn deflate(&self) -> BusyMonitors {
        let mut busy = Vec::new();
        self.0.retain(|&address, monitor| {
            if Arc::strong_count(monitor) > 1 || monitor.lock.is_locked() {
                busy.push(monitor.clone());
            // SAFETY: nothing has moved since the table was last keyed.
            } else if let Some(object) = unsafe { Obj::from_word(address as u64) } {
                object.header().fetch_and(with_lock(u64::MAX, UNLOCKED), Ordering::Relaxed);
            }
            false
        });
        BusyMonitors(busy)
    }

    /// After a collection: puts the monitors back under their objects' new addresses.
    pub(crate) fn restore(&self, busy: BusyMonitors) {
        for monitor in busy.0 {
            self.0.insert(monitor.object.load(Ordering::Relaxed), monitor);
        }
    }
}

pub(crate) struct BusyMonitors(Vec<Arc<Monitor>>);

impl BusyMonitors {
    pub(crate) fn visit(&self, visitor: &mut dyn Visitor) {
        self.0.iter().for_each(|monitor| visitor.wide(monitor.object.as_ptr()));
    }
}

#[inline(always)]
fn lock_in(header: u64) -> u32 {
    header as u32 & LOCK_MASK
}

#[inline(always)]
fn with_lock(header: u64, lock: u32) -> u64 {
    header & !u64::from(LOCK_MASK) | u64::from(lock)
}

#[inline(always)]
fn change_lock(object: Obj<'_>, from: u32, to: u32) -> bool {
    let change = |header| (lock_in(header) == from).then_some(with_lock(header, to));
    object.header().fetch_update(Ordering::AcqRel, Ordering::Relaxed, change).is_ok()
}

/// Enters a thin lock, if that needs no waiting. It never collects.
#[inline]
pub fn try_monitor_enter(thread: &Thread, object: Obj<'_>) -> bool {
    if !thread.stack.locks.has_room() {
        return false;
    }
    if change_lock(object, UNLOCKED, THIN_LOCKED) {
        thread.stack.locks.push(object.address());
        return true;
    }
    thread.stack.locks.find(object).inspect(|_| thread.stack.locks.push(object.address() + RECURSIVE)).is_some()
}

pub fn monitor_enter(thread: &mut Thread, local: Local) {
    let object = thread.obj(local);
    for _ in 0..SPINS {
        if try_monitor_enter(thread, object) {
            return;
        }
        if !thread.stack.locks.has_room() || lock_in(object.header().load(Ordering::Relaxed)) == INFLATED {
            break;
        }
        std::hint::spin_loop();
    }
    let monitor = MONITORS.inflate(object);
    if claim(thread, object, &monitor) {
        monitor.entries.fetch_add(1, Ordering::Relaxed);
    } else {
        acquire(thread, local, &monitor, 1);
    }
}

pub(super) fn acquire(thread: &mut Thread, object: Local, monitor: &Monitor, entries: usize) {
    let spun = (0..SPINS / 4).any(|_| {
        std::hint::spin_loop();
        !monitor.lock.is_locked() && monitor.lock.try_lock()
    });
    if !spun {
        thread.stack.blocked_on.set(Some(object));
        match take_ticket(thread) {
            Some(ticket) => contend(thread, &ticket, &monitor.contenders, || monitor.lock.try_lock()),
            None => blocked(thread, Status::Blocked, || monitor.lock.lock()),
        }
        thread.stack.blocked_on.set(None);
    }
    monitor.acquired(thread, entries);
}

/// Whether this thread owns `monitor`. If it owned the thin lock, it moves its entries to the monitor.
pub(super) fn claim(thread: &Thread, object: Obj<'_>, monitor: &Monitor) -> bool {
    let thin =
        std::iter::from_fn(|| thread.stack.locks.find(object).map(|index| thread.stack.locks.remove(index))).count();
    if thin > 0 {
        monitor.acquired(thread, thin);
    }
    monitor.owner.load(Ordering::Relaxed) == thread.id
}

/// The object's monitor, if the lock is inflated and this thread owns it.
pub(super) fn owned_monitor(thread: &Thread, object: Obj<'_>) -> Option<Arc<Monitor>> {
    let inflated = lock_in(object.header().load(Ordering::Acquire)) == INFLATED;
    inflated.then(|| MONITORS.inflate(object)).filter(|monitor| claim(thread, object, monitor))
}

/// Exits the monitor, or returns false if this thread does not own it. It never collects.
#[inline]
pub fn try_monitor_exit(thread: &Thread, object: Obj<'_>) -> bool {
    if let Some(index) = thread.stack.locks.find(object)
        && (thread.stack.locks.used()[index].get() & RECURSIVE != 0 || change_lock(object, THIN_LOCKED, UNLOCKED))
    {
        thread.stack.locks.remove(index);
        return true;
    }
    exit_inflated(thread, object)
}

#[cold]
fn exit_inflated(thread: &Thread, object: Obj<'_>) -> bool {
    let Some(monitor) = owned_monitor(thread, object) else { return false };
    if monitor.entries.fetch_sub(1, Ordering::Relaxed) > 1 {
        return true;
    }
    if MONITORS.try_deflate(object, &monitor) {
        thread.stack.locks.inflated.update(|count| count.wrapping_sub(1));
    } else {
        monitor.release(thread);
    }
    true
}

/// It collects only if it throws.
pub fn monitor_exit(thread: &mut Thread, object: Local) -> Result<()> {
    if try_monitor_exit(thread, thread.obj(object)) { Ok(()) } else { Err(throw_not_owner(thread)) }
}

pub fn holds_lock(thread: &Thread, object: Obj<'_>) -> bool {
    thread.stack.locks.find(object).is_some() || owned_monitor(thread, object).is_some()
}

/// Visits each inflated monitor that any thread has claimed, with the number of that thread.
pub(crate) fn for_each_owned_monitor<'t>(_: &'t Thread, mut visit: impl FnMut(u64, Obj<'t>)) {
    for monitor in &MONITORS.0 {
        let owner = monitor.owner.load(Ordering::Relaxed);
        // SAFETY: the objects of owned monitors are roots.
        if let Some(object) = unsafe { Obj::from_word(*monitor.key() as u64) }.filter(|_| owner != NO_OWNER) {
            visit(owner, object);
        }
    }
}

/// Turns this thread's thin locks into monitors, which are owned by number and not through a lock stack.
pub(crate) fn inflate_own_locks(thread: &Thread) {
    // SAFETY: lock stack entries are roots, and the oldest is not a recursive one.
    while let Some(object) = thread.stack.locks.used().first().and_then(|it| unsafe { Obj::from_word(it.get() as u64) })
    {
        claim(thread, object, &MONITORS.inflate(object));
    }
}

/// Releases whatever a thread that is ending still holds.
pub(crate) fn release_all_monitors(thread: &Thread) {
    if !thread.owns_monitors() {
        return;
    }
    // SAFETY: lock stack entries are roots.
    let object = |entry: &Cell<usize>| unsafe { Obj::from_word((entry.get() & !RECURSIVE) as u64) };
    while thread.stack.locks.used().last().and_then(object).is_some_and(|object| try_monitor_exit(thread, object)) {}
    MONITORS
        .0
        .iter()
        .filter(|monitor| monitor.owner.load(Ordering::Relaxed) == thread.id)
        .for_each(|m| m.release(thread));
}

pub(super) fn throw_not_owner(thread: &mut Thread) -> Thrown {
    throw::new(thread, &ILLEGAL_MONITOR_STATE, "current thread is not owner")
}
