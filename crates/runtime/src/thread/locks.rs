//! The stack of thin locks that a thread holds. [`crate::sync`] has the rules.

use std::cell::Cell;
use std::mem::offset_of;

use jvm_heap::Visitor;

use super::record::Thread;
use crate::Obj;

pub const LOCK_STACK_CAPACITY: usize = 16;

pub const RECURSIVE: usize = 1;

/// A `usize` in the thread: the number of entries.
pub const LOCK_COUNT_OFFSET: usize = offset_of!(Thread, stack.locks.count);

/// An array of `usize` in the thread. Word `count` is the top entry, and word zero is always zero.
pub const LOCK_ENTRIES_OFFSET: usize = offset_of!(Thread, stack.locks.entries);

#[derive(Default)]
#[repr(C)]
pub(crate) struct LockStack {
    count: Cell<usize>,
    entries: [Cell<usize>; LOCK_STACK_CAPACITY + 1],
    /// The number of inflated monitors that the thread owns.
    pub(crate) inflated: Cell<usize>,
}

impl LockStack {
    pub(crate) fn used(&self) -> &[Cell<usize>] {
        &self.entries[1..=self.count.get()]
    }

    #[inline(always)]
    pub(crate) fn has_room(&self) -> bool {
        self.count.get() < LOCK_STACK_CAPACITY
    }

    #[inline(always)]
    pub(crate) fn push(&self, entry: usize) {
        self.count.set(self.count.get() + 1);
        self.entries[self.count.get()].set(entry);
    }

    /// The index of the newest entry for the object.
    #[inline]
    pub(crate) fn find(&self, object: Obj<'_>) -> Option<usize> {
        self.used().iter().rposition(|entry| entry.get() & !RECURSIVE == object.address())
    }

    #[inline]
    pub(crate) fn remove(&self, index: usize) {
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

impl Thread {
    /// The object whose monitor this stopped thread is trying to enter, or is waiting on.
    pub fn contended_object(&self) -> Option<Obj<'_>> {
        self.stack.blocked_on.get().map(|object| self.obj(object))
    }

    /// The objects of this thread's thin locks, newest first. The thread is the calling one, or is stopped.
    pub(crate) fn thin_locks(&self) -> impl Iterator<Item = Obj<'_>> {
        let entries = self.stack.locks.used().iter().rev().map(Cell::get).filter(|entry| entry & RECURSIVE == 0);
        // SAFETY: lock stack entries are roots.
        entries.filter_map(|address| unsafe { Obj::from_word(address as u64) })
    }

    pub fn owns_monitors(&self) -> bool {
        self.stack.locks.count.get() != 0 || self.stack.locks.inflated.get() != 0
    }
}
