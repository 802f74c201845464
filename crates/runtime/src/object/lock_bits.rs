//! The bits of an object's header that make its lock. [`crate::sync`] has the rules.

use jvm_heap::layout::{CONTENDED_BIT, LOCKED};
use jvm_lockfree::LockBits;

use super::obj::Obj;

impl<'t> Obj<'t> {
    #[inline(always)]
    pub(crate) fn lock_bits(self) -> LockBits<'t, { LOCKED as u64 }, { 1 << CONTENDED_BIT }> {
        LockBits(self.header())
    }
}
