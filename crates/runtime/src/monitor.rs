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
use std::mem::offset_of;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::time::Duration;

use dashmap::{DashMap, Entry};
use jvm_heap::Visitor;
use jvm_heap::layout::{INFLATED, LOCK_MASK, THIN_LOCKED, UNLOCKED};
use parking_lot::lock_api::RawMutex as _;
use parking_lot::{Mutex, RawMutex};
use rustc_hash::FxBuildHasher;

use crate::continuation::{Contenders, Ticket};
use crate::exceptions::{ILLEGAL_MONITOR_STATE, INTERRUPTED};
use crate::park::{NOTIFIED, Status, Wakeup, deadline};
use crate::{Local, Obj, Result, Thread, Thrown, vm};

pub const LOCK_STACK_CAPACITY: usize = 16;
pub const RECURSIVE: usize = 1;
/// A `usize` in the thread: the number of entries.
pub const LOCK_COUNT_OFFSET: usize = offset_of!(Thread, locks.count);
/// An array of `usize` in the thread. Word `count` is the top entry, and word zero is always zero.
pub const LOCK_ENTRIES_OFFSET: usize = offset_of!(Thread, locks.entries);

/// How often a contender looks at a thin lock before it inflates it.
const SPINS: u32 = 400;
const NO_OWNER: u64 = 0;

#[derive(Default)]
#[repr(C)]
pub(crate) struct LockStack {
    count: Cell<usize>,
    entries: [Cell<usize>; LOCK_STACK_CAPACITY + 1],
    /// The number of inflated monitors that the thread owns.
    inflated: Cell<usize>,
}

impl LockStack {
    fn used(&self) -> &[Cell<usize>] {
        &self.entries[1..=self.count.get()]
    }

    #[inline(always)]
    fn has_room(&self) -> bool {
        self.count.get() < LOCK_STACK_CAPACITY
    }

    #[inline(always)]
    fn push(&self, entry: usize) {
        self.count.set(self.count.get() + 1);
        self.entries[self.count.get()].set(entry);
    }

    /// The index of the newest entry for the object.
    #[inline]
    fn find(&self, object: Obj<'_>) -> Option<usize> {
        self.used().iter().rposition(|entry| entry.get() & !RECURSIVE == object.address())
    }

    #[inline]
    fn remove(&self, index: usize) {
        self.used()[index..].windows(2).for_each(|pair| pair[0].set(pair[1].get()));
        self.count.set(self.count.get() - 1);
    }

    pub(crate) fn clear(&self) {
        self.count.set(0);
        self.inflated.set(0);
    }

    pub(crate) fn visit(&self, visitor: &mut dyn Visitor) {
        for entry in self.used() {
            let tag = entry.get() & RECURSIVE;
            entry.set(entry.get() - tag);
            visitor.wide(entry.as_ptr());
            entry.set(entry.get() + tag);
        }
    }
}

struct Monitor {
    /// Locked while anyone owns the monitor, even if `owner` does not say who yet.
    lock: RawMutex,
    owner: AtomicU64,
    /// How often the owner has entered.
    entries: AtomicUsize,
    waiters: Mutex<VecDeque<Waiter>>,
    contenders: Contenders,
    object: AtomicUsize,
}

/// A thread in `Object.wait`.
enum Waiter {
    Blocked(Arc<Wakeup>),
    /// A virtual thread that has given up its carrier.
    Unmounted(Arc<Ticket>),
}

impl Monitor {
    fn acquired(&self, thread: &Thread, entries: usize) {
        self.owner.store(thread.id, Ordering::Relaxed);
        self.entries.store(entries, Ordering::Relaxed);
        thread.locks.inflated.update(|count| count + 1);
    }

    fn release(&self, thread: &Thread) {
        // A continuation may wait on a monitor that was entered outside it.
        thread.locks.inflated.update(|count| count.wrapping_sub(1));
        self.owner.store(NO_OWNER, Ordering::Relaxed);
        // SAFETY: only the owner calls this, and the lock is held for it.
        unsafe { self.lock.unlock() };
        self.contenders.wake_one();
    }
}

/// The monitors of inflated locks, by their object's address.
#[derive(Default)]
pub(crate) struct Monitors(DashMap<usize, Arc<Monitor>, FxBuildHasher>);

impl Monitors {
    fn inflate(&self, object: Obj<'_>) -> Arc<Monitor> {
        if let Some(monitor) = self.0.get(&object.address()) {
            return monitor.clone();
        }
        // Whoever sees the header change waits on this entry's lock until the monitor is there.
        let vacancy = match self.0.entry(object.address()) {
            Entry::Occupied(entry) => return entry.get().clone(),
            Entry::Vacant(vacancy) => vacancy,
        };
        let inflate = |mark| Some(mark & !LOCK_MASK | INFLATED);
        let (Ok(before) | Err(before)) = object.mark().fetch_update(Ordering::AcqRel, Ordering::Relaxed, inflate);
        let monitor = Monitor {
            lock: RawMutex::INIT,
            owner: AtomicU64::new(NO_OWNER),
            entries: AtomicUsize::new(0),
            waiters: Mutex::default(),
            contenders: Contenders::default(),
            object: AtomicUsize::new(object.address()),
        };
        if before & LOCK_MASK == THIN_LOCKED {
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
                object.mark().fetch_and(!LOCK_MASK, Ordering::Relaxed);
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
fn change_lock(object: Obj<'_>, from: u32, to: u32) -> bool {
    let change = |mark| (mark & LOCK_MASK == from).then_some(mark & !LOCK_MASK | to);
    object.mark().fetch_update(Ordering::AcqRel, Ordering::Relaxed, change).is_ok()
}

impl Thread {
    /// Enters a thin lock, if that needs no waiting. It never collects.
    #[inline]
    pub fn try_monitor_enter(&self, object: Obj<'_>) -> bool {
        if !self.locks.has_room() {
            return false;
        }
        if change_lock(object, UNLOCKED, THIN_LOCKED) {
            self.locks.push(object.address());
            return true;
        }
        self.locks.find(object).inspect(|_| self.locks.push(object.address() + RECURSIVE)).is_some()
    }

    pub fn monitor_enter(&mut self, local: Local) {
        let object = self.obj(local);
        for _ in 0..SPINS {
            if self.try_monitor_enter(object) {
                return;
            }
            if !self.locks.has_room() || object.mark().load(Ordering::Relaxed) & LOCK_MASK == INFLATED {
                break;
            }
            std::hint::spin_loop();
        }
        let monitor = vm().monitors.inflate(object);
        if self.claim(object, &monitor) {
            monitor.entries.fetch_add(1, Ordering::Relaxed);
        } else {
            self.acquire(local, &monitor, 1);
        }
    }

    fn acquire(&mut self, object: Local, monitor: &Monitor, entries: usize) {
        let spun = (0..SPINS / 4).any(|_| {
            std::hint::spin_loop();
            !monitor.lock.is_locked() && monitor.lock.try_lock()
        });
        if !spun {
            self.blocked_on.set(Some(object));
            match self.ticket() {
                Some(ticket) => self.contend(&ticket, &monitor.contenders, || monitor.lock.try_lock()),
                None => self.blocked(Status::Blocked, || monitor.lock.lock()),
            }
            self.blocked_on.set(None);
        }
        monitor.acquired(self, entries);
    }

    /// Whether this thread owns `monitor`. If it owned the thin lock, it moves its entries to the monitor.
    fn claim(&self, object: Obj<'_>, monitor: &Monitor) -> bool {
        let thin = std::iter::from_fn(|| self.locks.find(object).map(|index| self.locks.remove(index))).count();
        if thin > 0 {
            monitor.acquired(self, thin);
        }
        monitor.owner.load(Ordering::Relaxed) == self.id
    }

    /// The object's monitor, if the lock is inflated and this thread owns it.
    fn owned_monitor(&self, object: Obj<'_>) -> Option<Arc<Monitor>> {
        let inflated = object.mark().load(Ordering::Acquire) & LOCK_MASK == INFLATED;
        inflated.then(|| vm().monitors.inflate(object)).filter(|monitor| self.claim(object, monitor))
    }

    /// Exits the monitor, or returns false if this thread does not own it. It never collects.
    #[inline]
    pub fn try_monitor_exit(&self, object: Obj<'_>) -> bool {
        if let Some(index) = self.locks.find(object)
            && (self.locks.used()[index].get() & RECURSIVE != 0 || change_lock(object, THIN_LOCKED, UNLOCKED))
        {
            self.locks.remove(index);
            return true;
        }
        self.exit_inflated(object)
    }

    #[cold]
    fn exit_inflated(&self, object: Obj<'_>) -> bool {
        let Some(monitor) = self.owned_monitor(object) else { return false };
        if monitor.entries.fetch_sub(1, Ordering::Relaxed) > 1 {
            return true;
        }
        if vm().monitors.try_deflate(object, &monitor) {
            self.locks.inflated.update(|count| count.wrapping_sub(1));
        } else {
            monitor.release(self);
        }
        true
    }

    /// It collects only if it throws.
    pub fn monitor_exit(&mut self, object: Local) -> Result<()> {
        if self.try_monitor_exit(self.obj(object)) { Ok(()) } else { Err(self.throw_not_owner()) }
    }

    pub fn holds_lock(&self, object: Obj<'_>) -> bool {
        self.locks.find(object).is_some() || self.owned_monitor(object).is_some()
    }

    /// The object whose monitor this stopped thread is trying to enter, or is waiting on.
    pub fn contended_object(&self) -> Option<Obj<'_>> {
        self.blocked_on.get().map(|object| self.obj(object))
    }

    /// The objects of this thread's thin locks, newest first. The thread is the calling one, or is stopped.
    pub(crate) fn thin_locks(&self) -> impl Iterator<Item = Obj<'_>> {
        let entries = self.locks.used().iter().rev().map(Cell::get).filter(|entry| entry & RECURSIVE == 0);
        // SAFETY: lock stack entries are roots.
        entries.filter_map(|address| unsafe { Obj::from_word(address as u64) })
    }

    /// Visits each inflated monitor that any thread has claimed, with the number of that thread.
    pub(crate) fn for_each_owned_monitor<'t>(&'t self, mut visit: impl FnMut(u64, Obj<'t>)) {
        for monitor in &vm().monitors.0 {
            let owner = monitor.owner.load(Ordering::Relaxed);
            // SAFETY: the objects of owned monitors are roots.
            if let Some(object) = unsafe { Obj::from_word(*monitor.key() as u64) }.filter(|_| owner != NO_OWNER) {
                visit(owner, object);
            }
        }
    }

    pub fn owns_monitors(&self) -> bool {
        self.locks.count.get() != 0 || self.locks.inflated.get() != 0
    }

    /// Turns this thread's thin locks into monitors, which are owned by number and not through a lock stack.
    pub(crate) fn inflate_own_locks(&self) {
        // SAFETY: lock stack entries are roots, and the oldest is not a recursive one.
        while let Some(object) = self.locks.used().first().and_then(|it| unsafe { Obj::from_word(it.get() as u64) }) {
            self.claim(object, &vm().monitors.inflate(object));
        }
    }

    /// Releases whatever a thread that is ending still holds.
    pub(crate) fn release_all_monitors(&self) {
        if !self.owns_monitors() {
            return;
        }
        // SAFETY: lock stack entries are roots.
        let object = |entry: &Cell<usize>| unsafe { Obj::from_word((entry.get() & !RECURSIVE) as u64) };
        while self.locks.used().last().and_then(object).is_some_and(|object| self.try_monitor_exit(object)) {}
        vm().monitors
            .0
            .iter()
            .filter(|monitor| monitor.owner.load(Ordering::Relaxed) == self.id)
            .for_each(|m| m.release(self));
    }

    /// `Object.wait`.
    pub fn wait(&mut self, object: Local, timeout: Option<Duration>) -> Result<()> {
        if !self.holds_lock(self.obj(object)) {
            return Err(self.throw_not_owner());
        }
        if self.take_interrupt() {
            return Err(self.throw_empty(&INTERRUPTED));
        }
        let monitor = vm().monitors.inflate(self.obj(object));
        self.claim(self.obj(object), &monitor);
        let entries = monitor.entries.load(Ordering::Relaxed);
        if let Some(ticket) = self.ticket() {
            return self.wait_as_virtual(object, &monitor, &ticket, timeout);
        }
        self.wakeup.consume(NOTIFIED);
        monitor.waiters.lock().push_back(Waiter::Blocked(self.wakeup.clone()));
        let status = if timeout.is_some() { Status::TimedWaiting } else { Status::Waiting };
        self.set_status(status);
        monitor.release(self);

        self.blocked_on.set(Some(object));
        self.wait_interruptibly(status, NOTIFIED, deadline(timeout));
        self.blocked_on.set(None);
        // A thread that is no longer queued was notified, and returns normally so that the notification is not lost.
        let mut waiters = monitor.waiters.lock();
        let queued =
            waiters.iter().position(|waiter| matches!(waiter, Waiter::Blocked(it) if Arc::ptr_eq(it, &self.wakeup)));
        queued.map(|index| waiters.remove(index));
        drop(waiters);
        self.acquire(object, &monitor, entries);
        self.set_status(Status::Runnable);
        if queued.is_some() && self.take_interrupt() { Err(self.throw_empty(&INTERRUPTED)) } else { Ok(()) }
    }

    fn wait_as_virtual(
        &mut self,
        object: Local,
        monitor: &Monitor,
        ticket: &Arc<Ticket>,
        timeout: Option<Duration>,
    ) -> Result<()> {
        let entries = monitor.entries.load(Ordering::Relaxed);
        ticket.is_waiting.store(true, Ordering::Relaxed);
        monitor.waiters.lock().push_back(Waiter::Unmounted(ticket.clone()));
        self.blocked_on.set(Some(object));
        self.wait_unmounted(timeout, |thread| monitor.release(thread));

        let mut waiters = monitor.waiters.lock();
        let was_notified = !ticket.is_waiting.swap(false, Ordering::Relaxed);
        if !was_notified {
            let own = |waiter: &Waiter| matches!(waiter, Waiter::Unmounted(it) if Arc::ptr_eq(it, ticket));
            waiters.iter().position(own).map(|index| waiters.remove(index));
        }
        drop(waiters);
        self.contend(ticket, &monitor.contenders, || monitor.lock.try_lock());
        self.blocked_on.set(None);
        monitor.acquired(self, entries);
        if !was_notified && self.take_interrupt() { Err(self.throw_empty(&INTERRUPTED)) } else { Ok(()) }
    }

    /// `Object.notify` and `Object.notifyAll`.
    pub fn notify(&mut self, object: Local, all: bool) -> Result<()> {
        let Some(monitor) = self.owned_monitor(self.obj(object)) else {
            // Waiting inflates the lock, so nobody waits on a thin one.
            return if self.holds_lock(self.obj(object)) { Ok(()) } else { Err(self.throw_not_owner()) };
        };
        let mut waiters = monitor.waiters.lock();
        let count = if all { waiters.len() } else { waiters.len().min(1) };
        waiters.drain(..count).for_each(|waiter| match waiter {
            Waiter::Blocked(wakeup) => wakeup.raise(NOTIFIED),
            Waiter::Unmounted(ticket) => {
                ticket.is_waiting.store(false, Ordering::Relaxed);
                monitor.contenders.add_notified(self, &ticket);
            }
        });
        Ok(())
    }

    fn throw_not_owner(&mut self) -> Thrown {
        self.throw_new(&ILLEGAL_MONITOR_STATE, "current thread is not owner")
    }
}
