//! Virtual threads that give up their carrier to wait for a monitor, or on one.
//!
//! Such a thread sets its state and yields, and the library finishes the transition. To wake it, the VM hands it to the
//! library's unblocker thread. A needless wake-up is harmless, as the thread looks again and goes back to waiting.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering, fence};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::monitor::wake_contender;
use super::queues::{Sleeper, wanted_by_unmounted};
use crate::events::{self, EventKind, Transition};
use crate::thread::Sequel;
use crate::{Global, KnownClass, KnownField, Local, Obj, Reference, Result, Thread, emit, memory, release};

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

/// A virtual thread's place in the queues of one monitor. Its flags change under their lock.
pub(super) struct Ticket {
    thread: Global,
    pub(super) was_notified: AtomicBool,
    pub(super) is_contending: AtomicBool,
    /// Whether the thread has yet to see to it that it is no longer among the waiters.
    pub(super) is_waiting: AtomicBool,
    finish: Finish,
    /// For the event at the end of the wait.
    pub(super) since: Option<Instant>,
    pub(super) timeout: Option<Duration>,
}

/// What is left to do with a monitor when a thread that slept on it has been thawed.
pub(super) type Finish = fn(&mut Thread, Local, &Sleeper) -> Result<()>;

/// Tells a waiter that it has been notified, and is a contender now. The caller owns the monitor.
pub(super) fn note_notified(thread: &Thread, ticket: &Ticket) {
    ticket.was_notified.store(true, Ordering::Relaxed);
    let waiter = ticket.thread.get(thread).expect("the slot is strong");
    // A waiter that is still on its way out is left for its carrier, which looks at this field afterwards.
    waiter.set(&NOTIFIED, 1);
    fence(Ordering::SeqCst);
    let [wait, timed_wait, blocked] = [&WAIT, &TIMED_WAIT, &BLOCKED].map(|state| constant(thread, state));
    let block = |state| (state == wait || state == timed_wait).then_some(blocked);
    let _ = state_of(waiter).fetch_update(Ordering::SeqCst, Ordering::SeqCst, block);
}

/// The work of the library's unblocker thread.
struct Chores {
    woken: Vec<Arc<Ticket>>,
    /// When to look for locks that were released without a wake-up, which an unmounted contender cannot do itself.
    next_look: Option<Instant>,
}

static CHORES: Mutex<Chores> = Mutex::new(Chores { woken: Vec::new(), next_look: None });
static CHORES_GREW: Condvar = Condvar::new();

const BETWEEN_LOOKS: Duration = Duration::from_millis(100);

pub(super) fn unblock(ticket: Arc<Ticket>) {
    CHORES.lock().woken.push(ticket);
    CHORES_GREW.notify_one();
}

fn look_later() {
    let mut chores = CHORES.lock();
    if chores.next_look.is_none() {
        chores.next_look = Some(Instant::now() + BETWEEN_LOOKS);
        CHORES_GREW.notify_one();
    }
}

fn look_for_free_locks(thread: &Thread) {
    let wanted = wanted_by_unmounted(thread);
    if !wanted.is_empty() {
        look_later();
    }
    for object in
        wanted.into_iter().filter(|object| !object.lock_bits().is_locked() && object.lock_bits().is_contended())
    {
        wake_contender(object);
    }
}

/// A ticket, if this is a virtual thread that may give up its carrier to block. The caller's frames keep just this one
/// count of it, which the thaw takes over if they are forgotten.
pub(super) fn take_ticket(
    thread: &Thread,
    finish: Finish,
    since: Option<Instant>,
    timeout: Option<Duration>,
) -> Option<Arc<Ticket>> {
    if !thread.is_virtual() || release().monitors_pin || thread.pinned().is_some() {
        return None;
    }
    let object = thread.current_object().filter(|object| object.get(&STATE) == constant(thread, &RUNNING))?;
    let [was_notified, is_contending, is_waiting] = [false; 3].map(AtomicBool::new);
    Some(Arc::new(Ticket {
        thread: Global::strong(Some(object)),
        was_notified,
        is_contending,
        is_waiting,
        finish,
        since,
        timeout,
    }))
}

/// Gets ready to unmount, which must follow before the thread polls. It returns false if the heap is too full for that.
pub(super) fn prepare_to_unmount(thread: &mut Thread, ticket: &Arc<Ticket>) -> bool {
    announce(thread, Transition::Unmounting);
    let sequel = Sequel { finish: finish_thawed, word: Arc::as_ptr(ticket) as usize };
    let is_ready = memory::prepare_to_yield(thread, sequel).is_ok();
    if !is_ready {
        thread.clear_exception();
        announce(thread, Transition::Mounted);
    }
    is_ready
}

/// The library announces only the yields that it asks for itself.
fn announce(thread: &mut Thread, transition: Transition) {
    if events::is_wanted(EventKind::VirtualThreadMoved) {
        let monitor = thread.stack.blocked_on.get();
        thread.scope(|thread| {
            let object = thread.local(thread.current_object().expect("it is a virtual thread"));
            emit!(VirtualThreadMoved { thread, object, transition });
        });
        thread.stack.blocked_on.set(monitor);
    }
}

/// # Safety
/// `ticket` is one whose count forgotten frames had.
unsafe fn finish_thawed(thread: &mut Thread, ticket: usize) -> Result<u64> {
    // SAFETY: the caller's promise.
    let ticket = unsafe { Arc::from_raw(ticket as *const Ticket) };
    let object = thread.stack.blocked_on.get().expect("it has slept on a monitor");
    announce(thread, Transition::Mounted);
    let outcome = (ticket.finish)(thread, object, &Sleeper::Unmounted(ticket));
    thread.release_handles(thread.handles().index_of(object.root()).expect("the thaw has made the handle"));
    outcome.map(|()| 0)
}

/// Waits until it is woken as a contender. `has_marked` says that it has just marked the lock as contended.
pub(super) fn block_unmounted(thread: &mut Thread, ticket: &Arc<Ticket>, has_marked: bool) {
    if has_marked {
        look_later();
    }
    if prepare_to_unmount(thread, ticket) {
        unmount_as(thread, &BLOCKING);
    } else {
        thread.aside(|| std::thread::sleep(BETWEEN_LOOKS));
    }
}

/// Calls `release`, and waits until it is notified or interrupted, or the time is up. The thread has prepared to unmount.
pub(super) fn wait_unmounted(thread: &mut Thread, timeout: Option<Duration>, release: impl FnOnce(&Thread)) {
    let object = thread.current_object().expect("it is a virtual thread");
    object.set(&NOTIFIED, 0);
    object.set(&TIMEOUT, timeout.map_or(0, |timeout| timeout.as_millis() as i64));
    release(thread);
    unmount_as(thread, if timeout.is_some() { &TIMED_WAITING } else { &WAITING });
}

fn unmount_as(thread: &mut Thread, state: &KnownField<i32>) {
    let object = thread.current_object().expect("it is a virtual thread");
    state_of(object).store(constant(thread, state), Ordering::SeqCst);
    thread.leave();
    announce(thread, Transition::Mounted);
}

/// `VirtualThread.takeVirtualThreadListToUnblock`: waits until there is one, and chains them through `next`.
pub fn take_unblocked(thread: &mut Thread) -> Option<Local> {
    let tickets = loop {
        thread.aside(|| {
            let mut chores = CHORES.lock();
            match chores.next_look {
                _ if !chores.woken.is_empty() => {}
                Some(look) => _ = CHORES_GREW.wait_until(&mut chores, look),
                None => CHORES_GREW.wait(&mut chores),
            }
        });
        if CHORES.lock().next_look.take_if(|look| *look <= Instant::now()).is_some() {
            look_for_free_locks(thread);
        }
        let woken = std::mem::take(&mut CHORES.lock().woken);
        if !woken.is_empty() {
            break woken;
        }
    };
    let mut first = None;
    for woken in tickets.iter().rev().filter_map(|ticket| ticket.thread.get(thread)) {
        if woken.get(&IS_LISTED) == 0 {
            woken.set(&IS_LISTED, 1);
            woken.set_ref(&NEXT, first.replace(woken));
        }
    }
    first.map(|first| thread.local(first))
}
