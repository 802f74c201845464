//! Whether a thread is running, and whether it may.
//!
//! A thread says that it runs, and then looks for a request to stop. A stopper makes its request, and then looks where the
//! thread is. So one of them sees the other.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use crate::primitives::{AtomicU8, compiler_fence};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Place(u8);

impl Place {
    pub const ASIDE: Place = Place(0);
    pub const RUNNING: Place = Place(1);
    /// It stands aside too, but may start running without a fence.
    pub const IN_C: Place = Place(2);
}

/// A thread's duties: not to start running, and to make its own fence when it comes from C.
const MUST_STOP: u8 = 1;
const MUST_FENCE: u8 = 2;

/// Only its thread changes the place. It starts aside.
pub struct Standing {
    place: AtomicU8,
    duties: AtomicU8,
}

impl Default for Standing {
    fn default() -> Standing {
        Standing { place: AtomicU8::new(Place::ASIDE.0), duties: AtomicU8::new(MUST_FENCE) }
    }
}

/// For the thread itself.
impl Standing {
    #[inline(always)]
    pub fn is_running(&self) -> bool {
        self.place.load(Relaxed) == Place::RUNNING.0
    }

    #[inline(always)]
    pub fn step_aside(&self, place: Place) {
        self.place.store(place.0, Release);
    }

    /// Starts running. False means that it must step aside again, and wait.
    #[inline(always)]
    pub fn try_resume(&self) -> bool {
        self.place.swap(Place::RUNNING.0, SeqCst);
        !self.must_stop()
    }

    /// Starts running with no fence, which the stopper makes. False means that it must [resume](Self::try_resume) as usual.
    #[inline(always)]
    pub fn try_resume_from_c(&self) -> bool {
        if self.place.load(Relaxed) != Place::IN_C.0 {
            return false;
        }
        self.place.store(Place::RUNNING.0, Relaxed);
        compiler_fence(SeqCst);
        self.duties.load(Acquire) == 0
    }

    /// From now on, stoppers make the fences for [`Self::try_resume_from_c`].
    pub fn leave_fences_to_stoppers(&self) {
        self.duties.fetch_and(!MUST_FENCE, SeqCst);
    }

    #[inline(always)]
    pub fn must_stop(&self) -> bool {
        self.duties.load(SeqCst) & MUST_STOP != 0
    }
}

/// For the one thread that may stop it.
impl Standing {
    #[inline]
    pub fn ask_to_stop(&self) {
        self.duties.fetch_or(MUST_STOP, SeqCst);
    }

    #[inline]
    pub fn place(&self) -> Place {
        Place(self.place.load(SeqCst))
    }

    /// Whether a thread that was seen there, after the request, may be running all the same. The stopper must then make a
    /// fence on every thread, and look again.
    #[inline]
    pub fn may_have_left(&self, seen: Place) -> bool {
        seen == Place::IN_C && self.duties.load(SeqCst) & MUST_FENCE == 0
    }

    #[inline]
    pub fn let_go(&self) {
        self.duties.fetch_and(!MUST_STOP, SeqCst);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Plain, check};

    type State = (Standing, Plain);

    fn stop((standing, heap): &State) {
        standing.ask_to_stop();
        let mut seen = standing.place();
        if standing.may_have_left(seen) {
            loom::sync::atomic::fence(SeqCst);
            seen = standing.place();
        }
        if seen != Place::RUNNING {
            heap.touch();
        }
        standing.let_go();
    }

    /// The thread tries twice to run from `place`.
    fn run((standing, heap): &State, place: Place, leaves_fences: bool) {
        for _ in 0..2 {
            if standing.try_resume_from_c() || standing.try_resume() {
                heap.touch();
                if leaves_fences {
                    standing.leave_fences_to_stoppers();
                }
            }
            standing.step_aside(place);
        }
    }

    #[test]
    fn a_thread_that_blocks_never_runs_beside_its_stopper() {
        check(Default::default, &[stop, |state| run(state, Place::ASIDE, false)]);
    }

    #[test]
    fn a_thread_that_calls_c_never_runs_beside_its_stopper() {
        check(Default::default, &[stop, |state| run(state, Place::IN_C, false)]);
        check(Default::default, &[stop, |state| run(state, Place::IN_C, true)]);
    }
}
