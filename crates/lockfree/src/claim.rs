//! Handing something from one thread to whichever asks first.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::primitives::AtomicU8;

/// A state that its owner sets. Whoever sees it also sees all that the owner did before.
#[derive(Default)]
pub struct Claim(AtomicU8);

impl Claim {
    #[inline]
    pub fn is(&self, state: u8) -> bool {
        self.0.load(Acquire) == state
    }

    #[inline]
    pub fn set(&self, state: u8) {
        self.0.store(state, Release);
    }

    /// Becomes the owner and sets `taken`, if the state is `free`.
    #[inline]
    pub fn try_take(&self, free: u8, taken: u8) -> bool {
        self.0.compare_exchange(free, taken, Acquire, Relaxed).is_ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Plain, check};

    #[test]
    fn one_thread_takes_it_and_sees_what_the_owner_did() {
        const FREE: u8 = 1;
        let leave = |(claim, thing): &(Claim, Plain)| {
            thing.touch();
            claim.set(FREE);
        };
        let take = |(claim, thing): &(Claim, Plain)| {
            if claim.try_take(FREE, 2) {
                thing.touch();
            }
        };
        check(Default::default, &[leave, take, take]);
    }
}
