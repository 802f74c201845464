//! Where continuations' stacks come from, and how the collector finds the suspended ones.
//!
//! Stacks are cut from slabs with no guard pages, as Linux allows a process only some 65,000 mappings. Each has its
//! native stack growing down and its frames growing up from one page, so a shallow one touches little else.

use std::ptr::NonNull;
use std::sync::{LazyLock, OnceLock};

use jvm_heap::{ObjPtr, Visitor};
use jvm_sys::{Mapping, memory, page_size};
use parking_lot::Mutex;

use crate::base::can_spare_stack;
use crate::code::CODE_CACHE;
use crate::thread::{Carrier, FrameStack, JavaStack, MountState, SLACK, STACK_MARGIN, native_stack_size};
use crate::{Global, Thread, vm};

/// How much of the shared page goes to the frames.
const FRAMES_IN_SHARED_PAGE: usize = 1792;

const FIRST_SLAB: usize = 4;

const LARGEST_SLAB: usize = 1024;

/// Idle stacks that keep their memory, and how many of the others a young collection releases.
const WARM_STACKS: usize = 256;

const RELEASED_AT_ONCE: usize = 512;

/// How often marking looks for continuations that have become reachable, before it keeps them all.
const MOST_ROUNDS: usize = 64;

/// A continuation's thread. These are reused and never freed, as a thread that stops the world may still write to one.
#[derive(Clone, Copy)]
struct Stack(NonNull<Thread>);

// SAFETY: a stack is used by the thread that has mounted it, or else with the world stopped.
unsafe impl Send for Stack {}

impl std::ops::Deref for Stack {
    type Target = Thread;

    fn deref(&self) -> &Thread {
        // SAFETY: it is never freed.
        unsafe { self.0.as_ref() }
    }
}

#[derive(Default)]
pub(crate) struct StackPool {
    pool: Mutex<Pool>,
    /// Those that may refer to young objects.
    dirty: Mutex<Vec<Stack>>,
    pub(super) chunk: OnceLock<Global>,
}

pub(crate) static STACK_POOL: LazyLock<StackPool> = LazyLock::new(StackPool::default);

#[derive(Default)]
struct Pool {
    all: Vec<Stack>,
    /// Idle ones that have memory, the last used last.
    warm: Vec<Stack>,
    cold: Vec<Stack>,
    /// The fewest warm ones since the last collection.
    unneeded: usize,
}

/// The bytes of a stack's native part, and of the whole.
fn sizes() -> (usize, usize) {
    let native = native_stack_size(vm().options.stack_size).next_multiple_of(page_size());
    (native, 2 * native - STACK_MARGIN + SLACK)
}

impl StackPool {
    /// `None` means that address space has run out.
    pub(super) fn take(&self) -> Option<NonNull<Thread>> {
        let mut pool = self.pool.lock();
        if pool.warm.is_empty() && pool.cold.is_empty() {
            pool.grow()?;
        }
        let stack = pool.warm.pop().or_else(|| pool.cold.pop())?;
        pool.unneeded = pool.unneeded.min(pool.warm.len());
        Some(stack.0)
    }

    fn give_back(&self, thread: &Thread) {
        make_idle(thread);
        self.pool.lock().warm.push(Stack(thread.into()));
    }

    /// Makes a stack that is done with, or none, the carrier's spare. Any earlier one returns to the pool.
    pub(crate) fn keep_as_spare(&self, carrier: &Carrier, thread: Option<&Thread>) {
        if let Some(earlier) =
            carrier.spare_stack.replace(thread.inspect(|thread| make_idle(thread)).map(NonNull::from))
        {
            self.pool.lock().warm.push(Stack(earlier));
        }
    }

    pub(super) fn note_suspended(&self, thread: &Thread) {
        if !thread.mount.is_dirty.replace(true) {
            self.dirty.lock().push(Stack(thread.into()));
        }
    }

    fn suspended(&self) -> Vec<Stack> {
        self.pool.lock().all.iter().copied().filter(|stack| stack.is_suspended()).collect()
    }

    /// After a collection: returns to the OS the memory of stacks that have been idle since the one before.
    pub(crate) fn trim(&self, full: bool) {
        let Pool { warm, cold, unneeded, .. } = &mut *self.pool.lock();
        let count = if full { warm.len() } else { *unneeded }.saturating_sub(WARM_STACKS);
        let (native, whole) = sizes();
        for stack in warm.drain(..if full { count } else { count.min(RELEASED_AT_ONCE) }) {
            let start = stack.stack.frames.start() + FRAMES_IN_SHARED_PAGE - native;
            // SAFETY: the range is an idle stack's, and zeroes are an empty frame stack.
            unsafe { memory::release(start..start + whole) };
            cold.push(stack);
        }
        *unneeded = warm.len();
    }
}

fn make_idle(thread: &Thread) {
    thread.mount.state.set(MountState::Idle);
    thread.mount.continuation.set(0);
    thread.mount.pins.set(0);
    thread.stack.reset();
}

impl Pool {
    fn grow(&mut self) -> Option<()> {
        let (native, whole) = sizes();
        let most = self.all.len().clamp(FIRST_SLAB, LARGEST_SLAB);
        let counts = std::iter::successors(Some(most), |&count| (count > 1).then_some(count / 2));
        let slab =
            counts.filter(|count| can_spare_stack(count * whole)).find_map(|count| Mapping::new(count * whole).ok())?;
        // A huge page would cost each stack two megabytes.
        memory::avoid_huge_pages(slab.start()..slab.start() + slab.len());
        for start in (slab.start()..slab.start() + slab.len()).step_by(whole) {
            // SAFETY: the range is zeroed, belongs to nothing else, and is never unmapped.
            let frames = unsafe { FrameStack::within(start + native - FRAMES_IN_SHARED_PAGE..start + whole) };
            let stack = Stack(Thread::new(JavaStack::new(
                frames,
                start + STACK_MARGIN..start + native - FRAMES_IN_SHARED_PAGE,
            )));
            self.all.push(stack);
            self.cold.push(stack);
        }
        std::mem::forget(slab);
        Some(())
    }
}

/// The suspended continuations during one collection. A stack's frames are alive only if its `Continuation` is.
#[derive(Default)]
pub(crate) struct SuspendedRoots {
    /// Those whose `Continuation` marking has not reached.
    unreached: Vec<Stack>,
    rounds: usize,
}

impl SuspendedRoots {
    pub(crate) fn visit(&mut self, visitor: &mut dyn Visitor) {
        let stacks = &*STACK_POOL;
        if visitor.is_marking() {
            CODE_CACHE.forget_suspended_frames();
            *self = SuspendedRoots { unreached: stacks.suspended(), rounds: 0 };
        } else if visitor.is_full() {
            stacks.suspended().iter().for_each(|stack| stack.visit(visitor));
        } else {
            stacks.dirty.lock().retain(|stack| {
                let mut watcher = YoungWatcher { visitor, saw_young: false };
                if stack.is_suspended() {
                    visit_suspended(stack, &mut watcher);
                }
                stack.mount.is_dirty.set(watcher.saw_young);
                watcher.saw_young
            });
        }
    }

    /// Reports the frames of the continuations that have been marked since the last call, and whether there were any.
    pub(crate) fn visit_reached(&mut self, is_live: &dyn Fn(ObjPtr) -> bool, visitor: &mut dyn Visitor) -> bool {
        self.rounds += 1;
        let (before, gives_up) = (self.unreached.len(), self.rounds > MOST_ROUNDS);
        self.unreached.retain(|stack| {
            let is_reached = gives_up || stack.continuation().is_some_and(|object| is_live(object.ptr()));
            if is_reached {
                visit_suspended(stack, visitor);
            }
            !is_reached
        });
        self.unreached.len() != before
    }

    /// Once marking is over: takes back the stacks that nothing can resume. Their `finally` blocks never run.
    pub(crate) fn drop_unreached(&mut self) {
        self.unreached.drain(..).for_each(|stack| STACK_POOL.give_back(&stack));
    }
}

/// Later young collections may pass this stack over, so its code is held until the next full one.
fn visit_suspended(thread: &Thread, visitor: &mut dyn Visitor) {
    thread.visit(visitor);
    thread.stack.compiled_frames().for_each(|frame| frame.code.note_suspended_frame());
}

/// Notes whether any slot refers to a young object after it has been updated.
struct YoungWatcher<'a> {
    visitor: &'a mut dyn Visitor,
    saw_young: bool,
}

impl YoungWatcher<'_> {
    fn note(&mut self, object: Option<ObjPtr>) {
        self.saw_young |= object.is_some_and(|object| vm().heap.is_young(object));
    }
}

impl Visitor for YoungWatcher<'_> {
    fn wide(&mut self, slot: *mut usize) {
        self.visitor.wide(slot);
        // SAFETY: a reported slot is readable.
        self.note(ObjPtr::from_address(unsafe { *slot }));
    }

    fn narrow(&mut self, slot: *mut u32) {
        self.visitor.narrow(slot);
        // SAFETY: a reported slot is readable.
        self.note(ObjPtr::decode(unsafe { *slot }));
    }

    fn is_full(&self) -> bool {
        false
    }

    fn is_marking(&self) -> bool {
        false
    }
}
