//! Choosing the allocations that stand for all others.

use std::cell::Cell;

use jvm_runtime::Thread;

/// Picks one of a thread's allocations in about so many bytes. Each client has one for each thread.
pub(crate) struct Meter {
    /// The client's number for the period in which it was last used.
    period: Cell<u64>,
    /// The count of allocated bytes at which the next sample is due, and at which its interval ends.
    next: Cell<(usize, usize)>,
}

impl Meter {
    pub(crate) const fn new() -> Meter {
        Meter { period: Cell::new(0), next: Cell::new((0, 0)) }
    }

    /// How many bytes the allocation of `size` stands for that has just overflowed the thread's buffer. Zero if it is no
    /// sample. What was allocated before this `period`, which is not zero, does not count.
    pub(crate) fn weigh(&self, thread: &Thread, size: usize, period: u64, interval: usize) -> usize {
        self.weigh_at(thread.allocated_bytes(), size, period, interval)
    }

    fn weigh_at(&self, allocated: usize, size: usize, period: u64, interval: usize) -> usize {
        // Each interval has one sample, at a random byte. A fixed step could keep hitting the same allocation of a loop.
        let plan = |start: usize| self.next.set((start + fastrand::usize(1..=interval), start + interval));
        if self.period.replace(period) != period {
            plan(allocated.saturating_sub(size));
        }
        let mut weight = 0;
        while let (due, end) = self.next.get()
            && allocated >= due
        {
            weight += interval;
            plan(end);
        }
        weight
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn weights_add_up_to_each_sites_bytes_even_if_the_loop_is_as_long_as_the_interval() {
        fastrand::seed(1);
        let (meter, sizes) = (Meter::new(), [256, 768]);
        let (mut allocated, mut weights) = (1 << 40, [0; 2]);
        for site in (0..200_000).map(|step| step % 2) {
            allocated += sizes[site];
            weights[site] += meter.weigh_at(allocated, sizes[site], 1, 1024);
        }
        for (weight, size) in weights.into_iter().zip(sizes) {
            assert!(weight.abs_diff(100_000 * size) < 5_000 * size, "{weights:?}");
        }
    }
}
