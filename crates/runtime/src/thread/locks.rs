//! The stack of locks that a thread holds. [`crate::sync`] has the rules.

use std::cell::{Cell, RefCell};
use std::mem::offset_of;

use jvm_heap::Visitor;

use super::record::Thread;
use crate::Obj;

/// It is added to an object's address in each entry but the first for that object.
pub const RECURSIVE: usize = 1;

/// A pointer in the thread: to the newest entry, or to a zero if there is none. The stack grows upward.
pub const LOCK_TOP_OFFSET: usize = offset_of!(Thread, stack.locks.top);

/// A pointer in the thread, which equals the top while the stack is full.
pub const LOCK_LAST_OFFSET: usize = offset_of!(Thread, stack.locks.last);

const FIRST_CAPACITY: usize = 16;

/// The bottom of a stack that has no room yet.
static NO_ENTRY: usize = 0;

#[repr(C)]
pub(crate) struct LockStack {
    top: Cell<*mut usize>,
    last: Cell<*mut usize>,
    /// The zero below the oldest entry.
    bottom: Cell<*mut usize>,
    /// What those point into.
    memory: RefCell<Vec<usize>>,
}

impl Default for LockStack {
    fn default() -> LockStack {
        let [top, last, bottom] = [(&raw const NO_ENTRY).cast_mut(); 3].map(Cell::new);
        LockStack { top, last, bottom, memory: RefCell::default() }
    }
}

impl LockStack {
    #[inline(always)]
    fn len(&self) -> usize {
        (self.top.get().addr() - self.bottom.get().addr()) / size_of::<usize>()
    }

    /// The entries, oldest first. The stack must not grow while they are in use.
    #[inline(always)]
    pub(super) fn entries(&self) -> &[Cell<usize>] {
        // SAFETY: that many words follow the bottom.
        unsafe { std::slice::from_raw_parts(self.bottom.get().add(1).cast(), self.len()) }
    }

    #[inline(always)]
    pub(crate) fn push(&self, entry: usize) {
        if self.top == self.last {
            self.grow();
        }
        self.top.update(|top| top.wrapping_add(1));
        // SAFETY: the stack was not full.
        unsafe { self.top.get().write(entry) };
    }

    #[cold]
    fn grow(&self) {
        let (mut memory, len) = (self.memory.borrow_mut(), self.len());
        let capacity = FIRST_CAPACITY.max(2 * len);
        memory.resize(1 + capacity, 0);
        self.bottom.set(memory.as_mut_ptr());
        self.top.set(self.bottom.get().wrapping_add(len));
        self.last.set(self.bottom.get().wrapping_add(capacity));
    }

    /// The index of the newest entry for the object.
    #[inline]
    fn find(&self, object: Obj<'_>) -> Option<usize> {
        self.entries().iter().rposition(|entry| entry.get() & !RECURSIVE == object.address())
    }

    /// Removes the newest entry for the object, and says whether that was its last.
    #[inline]
    pub(crate) fn remove(&self, object: Obj<'_>) -> Option<bool> {
        let from = &self.entries()[self.find(object)?..];
        let is_last = from[0].get() & RECURSIVE == 0;
        for pair in from.windows(2) {
            pair[0].set(pair[1].get());
        }
        self.top.update(|top| top.wrapping_sub(1));
        Some(is_last)
    }

    pub(crate) fn clear(&self) {
        self.top.set(self.bottom.get());
    }

    pub(crate) fn visit(&self, visitor: &mut dyn Visitor) {
        for entry in self.entries() {
            let tag = entry.get() & RECURSIVE;
            entry.set(entry.get() - tag);
            visitor.wide(entry.as_ptr());
            entry.set(entry.get() + tag);
        }
    }
}

impl Thread {
    /// The object whose monitor this stopped thread is trying to enter, or is waiting on.
    pub fn contended_object(&self) -> Option<Obj<'_>> {
        self.stack.blocked_on.get().map(|object| self.obj(object))
    }

    /// The objects whose monitors were entered on this stack, each once, newest first. It leaves out one that the thread has
    /// released to wait on it. The thread is the calling one, or is stopped.
    pub fn held_monitors(&self) -> Vec<Obj<'_>> {
        let entries = self.stack.locks.entries().iter().rev().map(Cell::get).filter(|entry| entry & RECURSIVE == 0);
        // SAFETY: lock stack entries are roots.
        let objects = entries.filter_map(|address| unsafe { Obj::from_word(address as u64) });
        objects.filter(|&object| Some(object) != self.contended_object()).collect()
    }

    /// The object of each entry into a monitor on this stack, oldest first.
    pub(crate) fn entered_monitors(&self) -> Vec<Obj<'_>> {
        // SAFETY: lock stack entries are roots.
        self.stack
            .locks
            .entries()
            .iter()
            .filter_map(|it| unsafe { Obj::from_word((it.get() & !RECURSIVE) as u64) })
            .collect()
    }

    /// How often the object's monitor has been entered on this stack.
    pub fn entry_count(&self, object: Obj<'_>) -> usize {
        self.stack.locks.entries().iter().filter(|entry| entry.get() & !RECURSIVE == object.address()).count()
    }

    pub fn owns_monitors(&self) -> bool {
        self.stack.locks.len() != 0
    }

    /// The lock stacks of what Java sees as this thread: a continuation owns the monitors of the thread that runs it.
    #[inline]
    pub(crate) fn lock_stacks(&self) -> impl Iterator<Item = &LockStack> {
        std::iter::successors(Some(self), |thread| thread.outer_frames()).map(|thread| &thread.stack.locks)
    }

    /// `Thread.holdsLock`
    #[inline]
    pub fn holds_lock(&self, object: Obj<'_>) -> bool {
        object.lock_bits().is_locked() && self.lock_stacks().any(|locks| locks.find(object).is_some())
    }
}
