//! The last collections, and the greatest sizes of the spaces.

use std::sync::LazyLock;
use std::sync::mpsc::Sender;

use jvm_heap::{SpaceStats, Stats};
use jvm_runtime::events::CollectionRecord;
use parking_lot::Mutex;

use super::memory::{COLLECTORS, collector_of};

pub(super) static HISTORY: LazyLock<Mutex<CollectionHistory>> = LazyLock::new(Mutex::default);

#[derive(Default)]
pub(super) struct CollectionHistory {
    /// Each collector's last pause.
    pub(super) last: [Option<CollectionRecord>; COLLECTORS],
    /// The greatest sizes seen around a collection, in the order of [`spaces`].
    pub(super) peaks: [SpaceStats; 3],
    /// It is sent every collection. `None` only wakes it.
    pub(super) observer: Option<Sender<Option<CollectionRecord>>>,
}

/// Eden, the survivor space and the old generation, which includes the pinned space. Tools expect these three.
pub(super) fn spaces(&Stats { eden, survivor, old, pinned, .. }: &Stats) -> [SpaceStats; 3] {
    let committed = (old.committed + pinned.committed).min(old.max);
    [eden, survivor, SpaceStats { used: old.used + pinned.used, committed, max: old.max }]
}

impl CollectionHistory {
    fn add(&mut self, record: CollectionRecord) {
        self.last[collector_of(record.pause)] = Some(record);
        self.raise_peaks(&record.before);
        self.raise_peaks(&record.after);
        self.observer.take_if(|observer| observer.send(Some(record)).is_err());
    }

    pub(super) fn raise_peaks(&mut self, stats: &Stats) {
        for (peak, now) in self.peaks.iter_mut().zip(spaces(stats)) {
            *peak = SpaceStats { used: peak.used.max(now.used), committed: peak.committed.max(now.committed), ..now };
        }
    }
}

pub(crate) fn note_collection(record: &CollectionRecord) {
    HISTORY.lock().add(*record);
}
