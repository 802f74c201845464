//! The threads that continuations run in: guests, and a few with stacks of their own.
//!
//! A continuation that has stacks keeps them while it is suspended, and its frames are roots. It is frozen when it has been
//! idle for a while and another wants the stacks, or when a collection has to find out whether anything can resume it.

use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use jvm_heap::Visitor;
use jvm_sys::process::address_space_limit;
use jvm_sys::{Mapping, page_size};
use parking_lot::Mutex;

use crate::base::can_spare_stack;
use crate::memory::{CONTINUATION, freeze};
use crate::thread::{Carrier, FrameStack, JavaStack, MountState, SLACK, STACK_MARGIN, native_stack_size};
use crate::{KnownField, Local, Obj, Thread, vm};

/// This bounds what a pause does for suspended continuations.
const MOST_STACKS: usize = 128;

/// Under `ulimit -v`, the stacks get one part in so many of the addresses.
const SHARE_OF_ADDRESSES: usize = 64;

/// The bytes below a native stack that fault.
const GUARD: usize = 64 << 10;

/// The two stacks grow away from each other in one page, so that a shallow continuation touches little else. Where they
/// meet differs by this much from one thread to the next, or else all would use the same few sets of the processor's cache.
const STAGGER: usize = 320;

/// How long a suspended continuation keeps stacks that another wants.
const PATIENCE: Duration = Duration::from_millis(50);

/// The address of a continuation's [`Thread`], unless it is new, frozen or done.
static OWNER: KnownField<i64> = KnownField::new(&CONTINUATION, "vmstack");

/// A continuation's thread. These are reused and never freed, as a thread that stops the world may still write to one.
#[derive(Clone, Copy)]
struct Pooled(NonNull<Thread>);

// SAFETY: it is used by the thread that has taken, claimed or mounted it, or else with the world stopped.
unsafe impl Send for Pooled {}

impl Pooled {
    fn get(self) -> &'static Thread {
        // SAFETY: it is never freed.
        unsafe { self.0.as_ref() }
    }
}

pub(crate) struct StackPool(Mutex<Pool>);

pub(crate) static STACK_POOL: StackPool =
    StackPool(Mutex::new(Pool { all: Vec::new(), idle: Vec::new(), guests: Vec::new(), hand: 0 }));

struct Pool {
    /// Those with stacks, each with the time since which it is not known to have run.
    all: Vec<(Pooled, Instant)>,
    idle: Vec<Pooled>,
    /// Idle guests that no carrier has.
    guests: Vec<Pooled>,
    /// The one that was last considered for freezing.
    hand: usize,
}

impl StackPool {
    /// An idle thread on the stacks of `parent`, which is the calling one.
    #[inline]
    pub(super) fn guest_of(&self, parent: &Thread) -> NonNull<Thread> {
        let mut guest = parent.carrier().spare_guest.take().unwrap_or_else(|| self.another_guest());
        // SAFETY: nothing else has the thread.
        unsafe { guest.as_mut() }.borrow_stacks(parent);
        guest
    }

    #[cold]
    fn another_guest(&self) -> NonNull<Thread> {
        let guest =
            self.0.lock().guests.pop().unwrap_or_else(|| Pooled(Thread::new(JavaStack::new(FrameStack::none(), 0..0))));
        guest.get().mount.is_guest.set(true);
        guest.0
    }

    /// An idle thread with stacks, if one can be had at little cost.
    pub(super) fn take(&self, thread: &mut Thread) -> Option<&'static Thread> {
        let mut pool = self.0.lock();
        if let Some(idle) = pool.idle.pop().or_else(|| pool.grow()) {
            return Some(idle.get());
        }
        let victim = pool.claim_neglected()?;
        drop(pool);
        without_collecting(thread, |thread| evict(thread, victim)).then_some(victim)
    }

    /// Takes back a thread whose continuation has ended or been frozen.
    #[inline]
    pub(super) fn give_back(&self, carrier: &Carrier, thread: &Thread) {
        thread.make_idle();
        if thread.mount.is_guest.get() {
            self.keep_as_spare(carrier, Some(thread));
        } else {
            self.0.lock().idle.push(Pooled(thread.into()));
        }
    }

    /// Makes an idle guest, or none, the carrier's spare. Any earlier one returns to the pool.
    #[inline]
    pub(crate) fn keep_as_spare(&self, carrier: &Carrier, guest: Option<&Thread>) {
        if let Some(earlier) = carrier.spare_guest.replace(guest.map(NonNull::from)) {
            self.0.lock().guests.push(Pooled(earlier));
        }
    }

    /// Reports the roots of the suspended continuations that have stacks. The world is stopped.
    pub(crate) fn visit(&self, visitor: &mut dyn Visitor) {
        for thread in self.0.lock().all.iter().map(|(pooled, _)| pooled.get()) {
            if thread.mount.is(MountState::Suspended) || thread.mount.is(MountState::Claimed) {
                thread.visit(visitor);
            }
        }
    }

    /// Freezes the suspended continuations that have stacks, as far as the heap has room, and returns whether there were
    /// any. It gives the memory of idle stacks back to the system.
    pub(crate) fn freeze_all(&self, thread: &mut Thread) -> bool {
        let (mut has_frozen, count) = (false, self.0.lock().all.len());
        for index in 0..count {
            let pooled = self.0.lock().all[index].0;
            if pooled.get().mount.try_claim() && evict(thread, pooled.get()) {
                has_frozen = true;
                self.0.lock().idle.push(pooled);
            }
        }
        for idle in &self.0.lock().idle {
            // SAFETY: it is idle, and its stacks are one mapping.
            unsafe { jvm_sys::memory::release(idle.get().stack.extent()) };
        }
        has_frozen
    }
}

/// The last resort before an `OutOfMemoryError`. Returns whether another collection might find more room.
pub(crate) fn freeze_for_room(thread: &mut Thread) -> bool {
    !thread.stack.out_of_memory.get() && without_collecting(thread, |thread| STACK_POOL.freeze_all(thread))
}

/// Runs `body`, whose allocations fail quietly where they would collect.
fn without_collecting<R>(thread: &mut Thread, body: impl FnOnce(&mut Thread) -> R) -> R {
    let before = thread.stack.out_of_memory.replace(true);
    let result = body(thread);
    thread.stack.out_of_memory.set(before);
    result
}

/// Freezes a continuation that the caller has claimed, and leaves its thread idle. If the heap is full, it gives up the claim
/// and returns false.
fn evict(thread: &mut Thread, victim: &Thread) -> bool {
    let is_frozen = thread.scope(|thread| {
        let pending = thread.take_exception();
        // SAFETY: it has been claimed.
        let outcome = unsafe { freeze(thread, Some(victim)) };
        thread.clear_exception();
        pending.map(|exception| thread.throw(exception));
        outcome.is_ok()
    });
    if is_frozen {
        set_owner(victim.continuation().expect("it was suspended"), None);
        victim.make_idle();
    } else {
        victim.mount.set(MountState::Suspended);
    }
    is_frozen
}

impl Pool {
    fn grow(&mut self) -> Option<Pooled> {
        let native = native_stack_size(vm().options.stack_size).next_multiple_of(page_size());
        let size = GUARD + page_size() + 2 * native - STACK_MARGIN + SLACK;
        let most =
            address_space_limit().map_or(MOST_STACKS, |limit| MOST_STACKS.min(limit / SHARE_OF_ADDRESSES / size));
        if self.all.len() >= most || !can_spare_stack(size) {
            return None;
        }
        let memory = Mapping::new(size).ok()?;
        let (bottom, end) = (memory.start() + GUARD, memory.start() + size);
        // SAFETY: the mapping is new.
        unsafe { jvm_sys::memory::forbid(memory.start()..bottom) }.then_some(())?;
        std::mem::forget(memory);
        // A huge page would cost each stack two megabytes.
        jvm_sys::memory::avoid_huge_pages(bottom..end);
        let middle = bottom + native + self.all.len() * STAGGER % page_size();
        // SAFETY: the range is zeroed, belongs to nothing else, and is never unmapped.
        let frames = unsafe { FrameStack::within(middle..end) };
        let pooled = Pooled(Thread::new(JavaStack::new(frames, bottom + STACK_MARGIN..middle)));
        self.all.push((pooled, Instant::now()));
        Some(pooled)
    }

    /// Moves the hand on, and claims the continuation there if it has not run for a while.
    fn claim_neglected(&mut self) -> Option<&'static Thread> {
        self.hand = (self.hand + 1).checked_rem(self.all.len())?;
        let (pooled, since) = &mut self.all[self.hand];
        let (thread, now) = (pooled.get(), Instant::now());
        if now < *since + PATIENCE || !thread.mount.try_claim() {
            return None;
        }
        *since = now;
        if thread.mount.has_run.replace(false) {
            thread.mount.set(MountState::Suspended);
            return None;
        }
        Some(thread)
    }
}

#[inline]
fn owner_field(continuation: Obj<'_>) -> &AtomicUsize {
    assert!(continuation.is_a(&CONTINUATION));
    // SAFETY: it has the field, and stays put while it is borrowed.
    unsafe { AtomicUsize::from_ptr((continuation.address() + OWNER.offset()) as *mut usize) }
}

/// The thread that has a continuation's frames. Unless the world is stopped, only its state may be read without a claim.
#[inline]
pub(super) fn owner(continuation: Obj<'_>) -> Option<&'static Thread> {
    // SAFETY: continuations' threads are never freed.
    unsafe { (owner_field(continuation).load(Ordering::Acquire) as *const Thread).as_ref() }
}

#[inline]
pub(super) fn set_owner(continuation: Obj<'_>, thread: Option<&Thread>) {
    owner_field(continuation).store(thread.map_or(0, |thread| std::ptr::from_ref(thread) as usize), Ordering::Release);
}

/// Claims the thread of a continuation that is not running. `None` means that it is new or frozen.
#[inline]
pub(super) fn claim(thread: &mut Thread, continuation: Local) -> Option<NonNull<Thread>> {
    loop {
        let found = owner(thread.obj(continuation))?;
        if found.mount.try_claim() {
            // It may have been frozen just now, and the stacks have gone to another.
            if owner(thread.obj(continuation)).is_some_and(|owner| std::ptr::eq(owner, found)) {
                return Some(found.into());
            }
            found.mount.set(MountState::Suspended);
        }
        thread.aside(std::thread::yield_now);
    }
}
