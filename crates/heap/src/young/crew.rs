//! Shares the tracing of one young collection between threads.
//!
//! Each worker traces from a private [`Work`]. One that runs dry says so, and the next busy one to notice hands over
//! half of what it has, through a queue that all share. A deque that others could steal from would cost a fence for each
//! object. Helpers live for one pause only, so a VM that does not need them has none.

use std::sync::atomic::{AtomicUsize, Ordering};

use crossbeam::deque::Injector;
use crossbeam::utils::Backoff;

use crate::work::{NAP, Work, with_helpers};

/// How many steps a worker takes between offers. It bounds what sharing can cost on a graph that has no breadth.
pub(crate) const STEPS_BETWEEN_OFFERS: usize = 256;

pub(crate) struct Crew<T> {
    offers: Injector<Work<T>>,
    /// The workers that may still make offers, and the offers that none has taken.
    unfinished: AtomicUsize,
    /// The workers that wait for an offer.
    hungry: AtomicUsize,
}

impl<T: Send> Crew<T> {
    pub(crate) fn new() -> Self {
        Self { offers: Injector::new(), unfinished: AtomicUsize::new(0), hungry: AtomicUsize::new(0) }
    }

    /// Runs `lead` here and `help` on up to `workers - 1` other threads. Each must end by calling [`Self::refill`]
    /// until that fails.
    pub(crate) fn run<R: Send>(&self, workers: usize, lead: impl FnOnce(), help: impl Fn() -> R + Sync) -> Vec<R> {
        let enlist = || self.unfinished.fetch_add(1, Ordering::AcqRel);
        enlist();
        with_helpers(workers, lead, || {
            enlist();
            help()
        })
    }

    /// Hands over part of `work`, if another worker wants some.
    #[inline(always)]
    pub(crate) fn offer(&self, work: &mut Work<T>) {
        if self.hungry.load(Ordering::Relaxed) != 0 {
            self.hand_over(work);
        }
    }

    #[cold]
    fn hand_over(&self, work: &mut Work<T>) {
        if self.hungry.load(Ordering::Relaxed) > self.offers.len()
            && let Some(part) = work.split()
        {
            self.unfinished.fetch_add(1, Ordering::AcqRel);
            self.offers.push(part);
        }
    }

    /// Waits for something to put in the empty `work`. False means that all workers have run dry.
    pub(crate) fn refill(&self, work: &mut Work<T>) -> bool {
        self.unfinished.fetch_sub(1, Ordering::AcqRel);
        self.hungry.fetch_add(1, Ordering::Relaxed);
        let backoff = Backoff::new();
        let offer = loop {
            // An offer stays unfinished as the worker that takes it.
            let offer = self.offers.steal().success();
            if offer.is_some() || self.unfinished.load(Ordering::Acquire) == 0 {
                break offer;
            }
            if backoff.is_completed() { std::thread::sleep(NAP) } else { backoff.snooze() }
        };
        self.hungry.fetch_sub(1, Ordering::Relaxed);
        let Some(part) = offer else { return false };
        work.stack.extend(part.stack);
        work.arrays.extend(part.arrays);
        true
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    /// Visits the nodes of a binary tree, each of which is its own height, and counts the leaves.
    fn count_leaves(crew: &Crew<u32>, mut work: Work<u32>) -> usize {
        let mut leaves = 0;
        loop {
            while let Some(height) = work.stack.pop() {
                if height == 0 {
                    leaves += 1
                } else {
                    work.stack.extend([height - 1; 2])
                }
                crew.offer(&mut work);
            }
            if !crew.refill(&mut work) {
                return leaves;
            }
        }
    }

    #[test]
    fn work_reaches_a_waiting_helper_and_none_is_lost() {
        let (crew, mut own) = (Crew::new(), 0);
        let lead = || {
            let mut work = Work { stack: vec![15, 15], arrays: Vec::new() };
            while crew.hungry.load(Ordering::Relaxed) == 0 {
                thread::yield_now();
            }
            crew.offer(&mut work);
            while !crew.offers.is_empty() {
                thread::yield_now();
            }
            own = count_leaves(&crew, work);
        };
        let helped: usize = crew.run(4, lead, || count_leaves(&crew, Work::new())).iter().sum();
        assert!(helped > 0);
        assert_eq!(own + helped, 1 << 16);
    }
}
