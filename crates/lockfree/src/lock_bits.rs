//! A lock that is two bits of a word whose other bits mean something else.

use std::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};

use crate::primitives::AtomicU64;

/// `CONTENDED` tells the owner that there is a sleeper to wake.
#[derive(Clone, Copy)]
pub struct LockBits<'a, const LOCKED: u64, const CONTENDED: u64>(pub &'a AtomicU64);

impl<const LOCKED: u64, const CONTENDED: u64> LockBits<'_, LOCKED, CONTENDED> {
    #[inline(always)]
    pub fn is_locked(self) -> bool {
        self.0.load(Relaxed) & LOCKED != 0
    }

    #[inline(always)]
    pub fn try_lock(self) -> bool {
        !self.is_locked() && self.0.fetch_or(LOCKED, Acquire) & LOCKED == 0
    }

    /// Returns whether the lock was contended.
    #[inline(always)]
    pub fn unlock(self) -> bool {
        debug_assert!(self.is_locked());
        self.0.fetch_sub(LOCKED, SeqCst) & CONTENDED != 0
    }

    #[inline]
    pub fn is_contended(self) -> bool {
        self.0.load(SeqCst) & CONTENDED != 0
    }

    /// Returns whether the lock was contended before. Only one thread at a time may call it.
    #[inline]
    pub fn set_contended(self, is_contended: bool) -> bool {
        let was_contended = self.is_contended();
        if was_contended != is_contended {
            self.0.fetch_xor(CONTENDED, SeqCst);
        }
        was_contended
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Signals;
    use crate::model::{Plain, check};

    type Bits<'a> = LockBits<'a, 1, 8>;

    #[test]
    fn owners_follow_each_other() {
        let own = |(word, guarded): &(AtomicU64, Plain)| {
            let lock: Bits = LockBits(word);
            if lock.try_lock() {
                guarded.touch();
                lock.unlock();
            }
        };
        check(Default::default, &[own, own, own]);
    }

    #[test]
    fn a_contender_takes_the_lock_or_is_woken() {
        type State = (AtomicU64, Signals, Plain);
        let leave = |(word, signals, guarded): &State| {
            let lock: Bits = LockBits(word);
            guarded.touch();
            if lock.unlock() {
                signals.raise(1);
            }
        };
        let contend = |(word, signals, guarded): &State| {
            let lock: Bits = LockBits(word);
            lock.set_contended(true);
            if !lock.try_lock() {
                signals.wait(1, None);
                assert!(lock.try_lock());
            }
            guarded.touch();
        };
        check(|| (AtomicU64::new(1), Signals::default(), Plain::default()), &[leave, contend]);
    }
}
