//! Collecting for the sake of what lies outside the heap.
//!
//! A small object can hold a descriptor or much native memory, which its cleaner releases once a collection finds it
//! dead. If it has been promoted that takes a cycle, and a calm program may not fill old space for days. So
//! both are measured as young collections go by, and a cycle begins when either has doubled.

use std::time::{Duration, Instant};

use jvm_heap::Stats;
use jvm_sys::{allocator, descriptors};

const SAMPLING_PERIOD: Duration = Duration::from_millis(10);

/// How long cleaners are given to release what a collection has found.
const CLEANING_TIME: Duration = Duration::from_millis(100);

/// The least growth that is worth a cycle.
const LEAST_MEMORY: usize = 128 << 20;

/// The heap's own tables take about this part of its size.
const TABLE_SHARE: usize = 32;

const LEAST_DESCRIPTORS: usize = 4096;

#[derive(Default)]
pub(crate) struct Pressure {
    next_sample: Option<Instant>,
    /// Whether the last cycle was for native memory, which `malloc` may not have given back since.
    awaits_trimming: bool,
    /// The least of each that has been seen since the last marking.
    least_memory: Option<usize>,
    least_descriptors: Option<usize>,
}

impl Pressure {
    /// Before a young collection: the cause for beginning a cycle, if there is any.
    pub(crate) fn cause(&mut self, heap: &Stats) -> Option<&'static str> {
        let now = Instant::now();
        if self.next_sample.is_some_and(|due| now < due) {
            return None;
        }
        self.next_sample = Some(now + SAMPLING_PERIOD);
        if self.descriptors_have_grown() {
            return Some("Open Descriptors");
        }
        if std::mem::take(&mut self.awaits_trimming) {
            allocator::trim();
        }
        let in_heap = heap.resident + heap.resident / TABLE_SHARE + heap.pinned.used;
        let native = allocator::resident_size()?.saturating_sub(in_heap);
        let least = lower(&mut self.least_memory, native);
        self.awaits_trimming = native > least + least.max(LEAST_MEMORY);
        self.awaits_trimming.then_some("Native Memory")
    }

    fn descriptors_have_grown(&mut self) -> bool {
        let limit = descriptors::limit();
        // Descriptors are handed out lowest first, so it is enough to look somewhat past the mark.
        let range = self.least_descriptors.map_or(limit, |least| limit.min(2 * descriptor_mark(least, limit)));
        let open = descriptors::estimate_open(range);
        open > descriptor_mark(lower(&mut self.least_descriptors, open), limit)
    }

    pub(crate) fn collected_all(&mut self) {
        let next_sample = Some(Instant::now() + CLEANING_TIME);
        *self = Pressure { next_sample, awaits_trimming: self.awaits_trimming, ..Pressure::default() };
    }
}

/// Lowers `least` to `value`, and returns it.
fn lower(least: &mut Option<usize>, value: usize) -> usize {
    *least.insert(least.map_or(value, |least| least.min(value)))
}

/// How many descriptors may be open before a cycle, if `least` were. The mark is at most half way to the
/// limit, but not so close that a program which really needs nearly all would do nothing but collect.
fn descriptor_mark(least: usize, limit: usize) -> usize {
    least + least.max(LEAST_DESCRIPTORS).min(limit.saturating_sub(least) / 2).max(limit.min(least) / 32)
}

#[cfg(test)]
mod tests {
    use super::descriptor_mark;

    #[test]
    fn the_mark_doubles_until_the_limit_is_near() {
        let marks = [(10, 1 << 20), (10_000, 1 << 20), (24, 1024), (1000, 1024)];
        assert_eq!(marks.map(|(least, limit)| descriptor_mark(least, limit)), [4106, 20_000, 524, 1031]);
    }
}
