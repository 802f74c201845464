//! The bits of an object's header that make its lock. [`crate::sync`] has the rules.

use std::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};

use jvm_heap::layout::{CONTENDED_BIT, LOCKED};

use super::obj::Obj;

const IS_LOCKED: u64 = LOCKED as u64;
const IS_CONTENDED: u64 = 1 << CONTENDED_BIT;

impl Obj<'_> {
    #[inline(always)]
    pub(crate) fn is_locked(self) -> bool {
        self.header().load(Relaxed) & IS_LOCKED != 0
    }

    #[inline(always)]
    pub(crate) fn try_lock(self) -> bool {
        !self.is_locked() && self.header().fetch_or(IS_LOCKED, Acquire) & IS_LOCKED == 0
    }

    /// Returns whether the lock was contended.
    #[inline(always)]
    pub(crate) fn unlock(self) -> bool {
        debug_assert!(self.is_locked());
        self.header().fetch_sub(IS_LOCKED, SeqCst) & IS_CONTENDED != 0
    }

    pub(crate) fn is_contended(self) -> bool {
        self.header().load(SeqCst) & IS_CONTENDED != 0
    }

    /// Returns whether the lock was contended before. The caller holds the lock of its queues.
    pub(crate) fn set_contended(self, is_contended: bool) -> bool {
        let was_contended = self.is_contended();
        if was_contended != is_contended {
            self.header().fetch_xor(IS_CONTENDED, SeqCst);
        }
        was_contended
    }
}
