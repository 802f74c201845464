//! The last collections, and the greatest sizes of the spaces.

use std::sync::LazyLock;
use std::sync::mpsc::Sender;

use jvm_heap::{SpaceStats, Stats};
use jvm_runtime::events::CollectionRecord;
use parking_lot::Mutex;

use super::pools::{COLLECTORS, HEAP_POOLS, collected_by, collector_of, spaces};

pub(super) static HISTORY: LazyLock<Mutex<CollectionHistory>> = LazyLock::new(Mutex::default);

#[derive(Default)]
pub(super) struct CollectionHistory {
    /// Each collector's last pause.
    pub(super) last: [Option<CollectionRecord>; COLLECTORS],
    /// The greatest sizes seen around a collection, in the order of [`spaces`].
    pub(super) peaks: [SpaceStats; HEAP_POOLS],
    /// The sizes after the last collection of each.
    pub(super) after_collection: [Option<SpaceStats>; HEAP_POOLS],
    /// It is sent every collection. `None` only wakes it.
    pub(super) observer: Option<Sender<Option<CollectionRecord>>>,
}

impl CollectionHistory {
    fn add(&mut self, record: CollectionRecord) {
        self.last[collector_of(record.pause)] = Some(record);
        for pool in collected_by(record.pause) {
            self.after_collection[pool] = Some(spaces(&record.after)[pool]);
        }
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
