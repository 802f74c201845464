//! Virtual threads that give up their carrier to wait for a monitor, or on one.
//!
//! Such a thread sets its state and yields, and the library finishes the transition. To wake it, the VM hands it to the
//! library's unblocker thread. A needless wake-up is harmless, as the thread looks again and goes back to waiting.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicUsize, Ordering, fence};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use crate::thread::MountState;
use crate::{Global, KnownClass, KnownField, Local, Obj, Reference, Thread, release};

pub static VIRTUAL_THREAD: KnownClass = KnownClass::new("java/lang/VirtualThread");

static STATE: KnownField<i32> = KnownField::new(&VIRTUAL_THREAD, "state");

static NOTIFIED: KnownField<u8> = KnownField::new(&VIRTUAL_THREAD, "notified");

static TIMEOUT: KnownField<i64> = KnownField::new(&VIRTUAL_THREAD, "timeout");

static IS_LISTED: KnownField<u8> = KnownField::new(&VIRTUAL_THREAD, "onWaitingList");

static NEXT: KnownField<Reference> = KnownField::new(&VIRTUAL_THREAD, "next");

/// The library's constants for the values of `state`.
macro_rules! states {
    ($($name:ident)*) => { $(static $name: KnownField<i32> = KnownField::new(&VIRTUAL_THREAD, stringify!($name));)* };
}

states!(RUNNING BLOCKING BLOCKED WAITING WAIT TIMED_WAITING TIMED_WAIT);

fn constant(thread: &Thread, state: &KnownField<i32>) -> i32 {
    thread.mirror_obj(VIRTUAL_THREAD.loaded().expect("there is a virtual thread")).get(state)
}

fn state_of(virtual_thread: Obj<'_>) -> &AtomicI32 {
    // SAFETY: it is a `VirtualThread`, and stays put while it is borrowed.
    unsafe { AtomicI32::from_ptr((virtual_thread.address() + STATE.offset()) as *mut i32) }
}

/// A virtual thread's place in the queues of one monitor.
pub(crate) struct Ticket {
    thread: Global,
    /// Whether it is among the monitor's waiters, and among its contenders. Each changes under that queue's lock.
    pub(crate) is_waiting: AtomicBool,
    is_contending: AtomicBool,
}

/// The virtual threads that want a monitor.
#[derive(Default)]
pub(crate) struct Contenders {
    count: AtomicUsize,
    queue: Mutex<VecDeque<Arc<Ticket>>>,
}

impl Contenders {
    fn add(&self, ticket: &Arc<Ticket>) {
        let mut queue = self.queue.lock();
        if !ticket.is_contending.swap(true, Ordering::Relaxed) {
            queue.push_back(ticket.clone());
            self.count.fetch_add(1, Ordering::SeqCst);
        }
    }

    fn remove(&self, ticket: &Arc<Ticket>) {
        let mut queue = self.queue.lock();
        if ticket.is_contending.swap(false, Ordering::Relaxed) {
            queue.iter().rposition(|queued| Arc::ptr_eq(queued, ticket)).map(|index| queue.remove(index));
            self.count.fetch_sub(1, Ordering::SeqCst);
        }
    }

    /// The monitor has just been unlocked. Either this sees a new contender, or that one finds the monitor free.
    #[inline]
    pub(crate) fn wake_one(&self) {
        if self.count.load(Ordering::SeqCst) != 0 {
            self.wake_first();
        }
    }

    #[cold]
    fn wake_first(&self) {
        let mut queue = self.queue.lock();
        let Some(ticket) = queue.pop_front() else { return };
        ticket.is_contending.store(false, Ordering::Relaxed);
        self.count.fetch_sub(1, Ordering::SeqCst);
        drop(queue);
        UNBLOCKER.woken.lock().push(ticket);
        UNBLOCKER.grew.notify_one();
    }

    /// Makes a waiter that has been notified a contender. The caller owns the monitor.
    pub(crate) fn add_notified(&self, thread: &Thread, ticket: &Arc<Ticket>) {
        let waiter = ticket.thread.get(thread).expect("the slot is strong");
        // A waiter that is still on its way out is left for its carrier, which looks at this field afterwards.
        waiter.set(&NOTIFIED, 1);
        fence(Ordering::SeqCst);
        let [wait, timed_wait, blocked] = [&WAIT, &TIMED_WAIT, &BLOCKED].map(|state| constant(thread, state));
        let block = |state| (state == wait || state == timed_wait).then_some(blocked);
        let _ = state_of(waiter).fetch_update(Ordering::SeqCst, Ordering::SeqCst, block);
        self.add(ticket);
    }
}

#[derive(Default)]
struct Unblocker {
    woken: Mutex<Vec<Arc<Ticket>>>,
    grew: Condvar,
}

static UNBLOCKER: LazyLock<Unblocker> = LazyLock::new(Unblocker::default);

/// A ticket, if this is a virtual thread that may give up its carrier to block.
pub(crate) fn take_ticket(thread: &Thread) -> Option<Arc<Ticket>> {
    if !thread.is_virtual() || release().monitors_pin || thread.pinned().is_some() {
        return None;
    }
    let object = thread.current_object().filter(|object| object.get(&STATE) == constant(thread, &RUNNING))?;
    let [is_waiting, is_contending] = [false; 2].map(AtomicBool::new);
    Some(Arc::new(Ticket { thread: Global::strong(Some(object)), is_waiting, is_contending }))
}

/// Waits among `contenders` until `try_lock` succeeds.
pub(crate) fn contend(thread: &mut Thread, ticket: &Arc<Ticket>, contenders: &Contenders, try_lock: impl Fn() -> bool) {
    while !try_lock() {
        contenders.add(ticket);
        if try_lock() {
            break;
        }
        unmount_as(thread, &BLOCKING);
    }
    contenders.remove(ticket);
}

/// Calls `release`, and waits until it is notified or interrupted, or the time is up.
pub(crate) fn wait_unmounted(thread: &mut Thread, timeout: Option<Duration>, release: impl FnOnce(&Thread)) {
    let object = thread.current_object().expect("it is a virtual thread");
    object.set(&NOTIFIED, 0);
    object.set(&TIMEOUT, timeout.map_or(0, |timeout| timeout.as_millis() as i64));
    release(thread);
    unmount_as(thread, if timeout.is_some() { &TIMED_WAITING } else { &WAITING });
}

fn unmount_as(thread: &mut Thread, state: &KnownField<i32>) {
    let object = thread.current_object().expect("it is a virtual thread");
    state_of(object).store(constant(thread, state), Ordering::SeqCst);
    thread.leave(MountState::Suspended);
}

/// `VirtualThread.takeVirtualThreadListToUnblock`: waits until there is one, and chains them through `next`.
pub fn take_unblocked(thread: &mut Thread) -> Option<Local> {
    let Unblocker { woken, grew } = &*UNBLOCKER;
    thread.aside(|| grew.wait_while(&mut woken.lock(), |woken| woken.is_empty()));
    let tickets = std::mem::take(&mut *woken.lock());
    let mut first = None;
    for woken in tickets.iter().rev().filter_map(|ticket| ticket.thread.get(thread)) {
        if woken.get(&IS_LISTED) == 0 {
            woken.set(&IS_LISTED, 1);
            woken.set_ref(&NEXT, first.replace(woken));
        }
    }
    first.map(|first| thread.local(first))
}
