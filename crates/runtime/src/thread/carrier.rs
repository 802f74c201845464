//! An OS thread that has joined the VM.

use std::any::Any;
use std::cell::{Cell, OnceCell, RefCell};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicPtr, Ordering};

use jvm_heap::ObjPtr;
use jvm_lockfree::{Place, Standing};

use super::record::{CURRENT, Thread};
use super::safepoint::{CARRIERS, Listed, has_ended};
use super::stack::JavaStack;
use super::usage::ThreadUsage;
use super::wakeup::Wakeup;
use crate::vm;

/// An OS thread. It runs its own [`Thread`], or a continuation that is mounted on that.
///
/// It is *running*, and then polls often, or it stands *aside*, and then does not touch the heap. Another OS thread uses
/// only its atomics, unless it has stopped it.
pub struct Carrier {
    pub(super) standing: Standing,
    /// How often it has come from C with a fence.
    pub(super) fences: Cell<u32>,
    pub(super) own: NonNull<Thread>,
    /// The one that it is executing, which may be its own.
    pub(super) innermost: AtomicPtr<Thread>,
    pub(crate) wakeup: &'static Wakeup,
    pub(crate) daemon: Cell<bool>,
    /// In stress mode: allocations until the next collection, and the allocation buffer's true end.
    pub(crate) stress: Cell<(u32, usize)>,
    /// The idle thread of the last guest that has left it, which the next gets.
    pub(crate) spare_guest: Cell<Option<NonNull<Thread>>>,
    /// The next number that it has for a continuation, and how many it has.
    ids: Cell<(u64, u64)>,
    pub usage: ThreadUsage,
    /// The primitive arrays whose elements C code has the address of. They do not move. Only a running thread changes this.
    pub pinned_arrays: RefCell<Vec<ObjPtr>>,
    /// What the crate that calls C keeps for the OS thread.
    pub foreign: OnceCell<Box<dyn Any>>,
}

impl Carrier {
    /// Makes the calling OS thread the carrier of a new thread, and lets that run. `None` means that the VM has ended.
    pub(crate) fn join(stack: JavaStack, wakeup: &'static Wakeup) -> Option<NonNull<Thread>> {
        let mut list = CARRIERS.lock();
        if has_ended() {
            return None;
        }
        let mut own = Thread::new(stack);
        let carrier = NonNull::from(Box::leak(Box::new(Carrier {
            standing: Standing::default(),
            fences: Cell::default(),
            own,
            innermost: AtomicPtr::new(own.as_ptr()),
            wakeup,
            daemon: Cell::new(true),
            stress: Cell::default(),
            spare_guest: Cell::default(),
            ids: Cell::default(),
            usage: ThreadUsage::of_calling_thread(),
            pinned_arrays: RefCell::default(),
            foreign: OnceCell::new(),
        })));
        // SAFETY: nothing else has the thread yet.
        let thread = unsafe { own.as_mut() };
        thread.carrier.set(carrier.as_ptr());
        list.push(Listed(carrier));
        drop(list);
        CURRENT.set(thread);
        thread.carrier().resume();
        Some(own)
    }

    /// # Safety
    /// The thread came from [`Carrier::join`] on this OS thread, is running, and is never used again.
    pub(crate) unsafe fn leave(mut own: NonNull<Thread>) {
        // SAFETY: the caller's promise.
        let thread = unsafe { own.as_mut() };
        thread.with_open_tlab(|tlab| vm().heap.retire(tlab));
        thread.loan.tlab.end.set(thread.loan.tlab.top.get());
        let carrier = thread.carrier.get().cast_mut();
        thread.step_aside(Place::ASIDE);
        CARRIERS.lock().retain(|listed| listed.0.as_ptr() != carrier);
        CURRENT.set(std::ptr::null_mut());
        // SAFETY: both came from boxes, and are no longer listed.
        let (carrier, _thread) = unsafe { (Box::from_raw(carrier), Box::from_raw(own.as_ptr())) };
        Wakeup::give_back(carrier.wakeup);
    }

    /// The thread that it is executing. Only the OS thread itself may use that, or one that has stopped it.
    #[inline(always)]
    pub fn innermost(&self) -> *mut Thread {
        self.innermost.load(Ordering::SeqCst)
    }

    /// A number for a continuation's thread. Carriers take them in blocks, so as not to share a counter.
    pub(crate) fn next_id(&self) -> u64 {
        const BLOCK: u64 = 256;
        let (next, left) =
            Some(self.ids.get()).filter(|&(_, left)| left > 0).unwrap_or_else(|| (Thread::take_ids(BLOCK), BLOCK));
        self.ids.set((next + 1, left - 1));
        next
    }

    #[inline]
    pub fn is_running(&self) -> bool {
        self.standing.is_running()
    }

    pub fn is_daemon(&self) -> bool {
        self.daemon.get()
    }
}
