//! The thresholds of memory pools. The library's sensor for each keeps the count, and notifies listeners.

use std::sync::atomic::{AtomicU64, Ordering};

use jvm_heap::Stats;
use jvm_runtime::exceptions::ILLEGAL_ARGUMENT;
use jvm_runtime::usage::CollectionRecord;
use jvm_runtime::{Global, KnownClass, KnownMethod, Local, Result, Thread, vm};
use parking_lot::Mutex;

use super::memory::{self, FULL, MANAGERS, POOLS, YOUNG};
use crate::table::{Table, natives};

pub(super) const TABLE: Table = natives!("sun/management/MemoryPoolImpl" {
    "setPoolUsageSensor" => set_sensor::<USAGE>,
    "setPoolCollectionSensor" => set_sensor::<COLLECTION>,
    "setUsageThreshold0" => set_threshold::<USAGE>,
    "setCollectionThreshold0" => set_threshold::<COLLECTION>,
});

/// This kind triggers when usage rises to the threshold, and not again until it has fallen below.
const USAGE: usize = 0;
/// This kind triggers after each collection that leaves so much.
const COLLECTION: usize = 1;

struct Watch {
    sensor: Option<Global>,
    /// Zero turns it off.
    threshold: usize,
    is_on: bool,
}

static WATCHES: Mutex<[[Watch; POOLS.len()]; 2]> =
    Mutex::new([const { [const { Watch { sensor: None, threshold: 0, is_on: false } }; _] }; _]);

fn set_sensor<const KIND: usize>(thread: &mut Thread, pool: Local, sensor: Local) -> Result<()> {
    let pool = memory::pool_index(thread, pool)?;
    WATCHES.lock()[KIND][pool].sensor = Some(Global::strong(Some(thread.obj(sensor))));
    Ok(())
}

fn set_threshold<const KIND: usize>(thread: &mut Thread, pool: Local, _old: i64, new: i64) -> Result<()> {
    let pool = memory::pool_index(thread, pool)?;
    let new = usize::try_from(new).map_err(|_| thread.throw_new(&ILLEGAL_ARGUMENT, "Invalid threshold value"))?;
    WATCHES.lock()[KIND][pool].threshold = new;
    super::notifier::wake(thread)
}

pub(super) fn need_sampling() -> bool {
    WATCHES.lock()[USAGE].iter().any(|watch| watch.threshold != 0)
}

/// Looks at the usage around a collection, or else at the present one.
pub(super) fn check(thread: &mut Thread, record: Option<&CollectionRecord>) -> Result<()> {
    static LATEST: AtomicU64 = AtomicU64::new(0);
    let usage = |thread: &mut Thread, stats: &Stats| {
        // A sample can overtake the record of a collection.
        let age = stats.young_collections + stats.full_collections;
        let is_current = LATEST.fetch_max(age, Ordering::Relaxed) <= age;
        (0..POOLS.len()).filter(|_| is_current).try_for_each(|pool| compare(thread, USAGE, pool, stats))
    };
    let Some(record) = record else { return usage(thread, &vm().heap.stats()) };
    usage(thread, &record.before)?;
    usage(thread, &record.after)?;
    let mut collected = MANAGERS[if record.full { FULL } else { YOUNG }].1.clone();
    collected.try_for_each(|pool| compare(thread, COLLECTION, pool, &record.after))
}

fn compare(thread: &mut Thread, kind: usize, pool: usize, stats: &Stats) -> Result<()> {
    static SENSOR: KnownClass = KnownClass::new("sun/management/Sensor");
    static TRIGGER: KnownMethod = KnownMethod::new(&SENSOR, "trigger", "(ILjava/lang/management/MemoryUsage;)V");
    static CLEAR: KnownMethod = KnownMethod::new(&SENSOR, "clear", "()V");

    let usage = memory::pool_stats(stats, pool);
    let (sensor, was_on, is_on) = {
        let watch = &mut WATCHES.lock()[kind][pool];
        let is_on = watch.threshold != 0 && usage.used >= watch.threshold;
        let Some(sensor) = watch.sensor.as_ref().and_then(|sensor| sensor.local(thread)) else { return Ok(()) };
        (sensor, std::mem::replace(&mut watch.is_on, is_on), is_on)
    };
    if is_on && (kind == COLLECTION || !was_on) {
        let usage = memory::new_usage(thread, usage)?;
        TRIGGER.call(thread, &[sensor.into(), 1_i32.into(), usage.into()])?;
    } else if was_on && !is_on {
        CLEAR.call(thread, &[sensor.into()])?;
    }
    Ok(())
}
