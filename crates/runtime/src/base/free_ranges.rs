//! The books of a range of addresses that is handed out in pieces.

use std::collections::BTreeMap;

/// Free address ranges, handed out best-fit and merged when they come back.
#[derive(Default)]
pub(crate) struct FreeRanges {
    by_start: BTreeMap<usize, usize>,
    by_size: std::collections::BTreeSet<(usize, usize)>,
}

impl FreeRanges {
    pub(crate) fn take(&mut self, size: usize) -> Option<usize> {
        let &(found, start) = self.by_size.range((size, 0)..).next()?;
        self.remove(start, found);
        if found > size {
            self.insert(start + size, found - size);
        }
        Some(start)
    }

    /// Takes this very range, if it is free.
    pub(crate) fn take_at(&mut self, start: usize, size: usize) -> Option<usize> {
        let (&before, &length) = self.by_start.range(..=start).next_back()?;
        let after = (before + length).checked_sub(start + size)?;
        self.remove(before, length);
        for (start, size) in [(before, start - before), (start + size, after)] {
            (size > 0).then(|| self.insert(start, size));
        }
        Some(start)
    }

    pub(crate) fn give(&mut self, mut start: usize, mut size: usize) {
        if let Some(&after) = self.by_start.get(&(start + size)) {
            self.remove(start + size, after);
            size += after;
        }
        if let Some((&before, &length)) = self.by_start.range(..start).next_back()
            && before + length == start
        {
            self.remove(before, length);
            (start, size) = (before, size + length);
        }
        self.insert(start, size);
    }

    fn insert(&mut self, start: usize, size: usize) {
        self.by_start.insert(start, size);
        self.by_size.insert((size, start));
    }

    fn remove(&mut self, start: usize, size: usize) {
        self.by_start.remove(&start);
        self.by_size.remove(&(size, start));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn returned_ranges_merge_with_both_neighbours() {
        let mut ranges = FreeRanges::default();
        ranges.give(1000, 300);
        let taken = [100, 100, 100].map(|size| ranges.take(size));
        assert_eq!(taken, [Some(1000), Some(1100), Some(1200)]);
        assert_eq!(ranges.take(1), None);
        for start in [1000, 1200, 1100] {
            ranges.give(start, 100);
        }
        assert_eq!(ranges.take(300), Some(1000));
    }
}
