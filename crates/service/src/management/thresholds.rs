//! The thresholds of memory pools. The library's sensor for each keeps the count, and notifies listeners.

use jvm_heap::Stats;
use jvm_natives::table::{Table, natives};
use jvm_runtime::events::CollectionRecord;
use jvm_runtime::throw::ILLEGAL_ARGUMENT;
use jvm_runtime::{Global, KnownClass, KnownMethod, Local, Result, Thread, throw, vm};
use parking_lot::Mutex;

use super::memory;
use super::pools::{self, MOST_POOLS};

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
    /// How many collections there had been when it was set. Their records may still be queued, and do not count.
    set_after: u64,
    is_on: bool,
}

static WATCHES: Mutex<[[Watch; MOST_POOLS]; 2]> =
    Mutex::new([const { [const { Watch { sensor: None, threshold: 0, set_after: 0, is_on: false } }; _] }; _]);

fn set_sensor<const KIND: usize>(thread: &mut Thread, pool: Local, sensor: Local) -> Result<()> {
    let pool = memory::pool_index(thread, pool)?;
    WATCHES.lock()[KIND][pool].sensor = Some(Global::strong(Some(thread.obj(sensor))));
    Ok(())
}

fn set_threshold<const KIND: usize>(thread: &mut Thread, pool: Local, _old: i64, new: i64) -> Result<()> {
    let pool = memory::pool_index(thread, pool)?;
    let new = usize::try_from(new).map_err(|_| throw::new(thread, &ILLEGAL_ARGUMENT, "Invalid threshold value"))?;
    let set_after = collections(&vm().heap.stats());
    {
        let watch = &mut WATCHES.lock()[KIND][pool];
        (watch.threshold, watch.set_after) = (new, set_after);
    }
    super::notifier::wake(thread)
}

pub(super) fn need_sampling() -> bool {
    WATCHES.lock()[USAGE].iter().any(|watch| watch.threshold != 0)
}

/// Looks at the usage around a collection, or else at the present one.
pub(super) fn check(thread: &mut Thread, record: Option<&CollectionRecord>) -> Result<()> {
    // A sample belongs with the next collection.
    let now = vm().heap.stats();
    let number = record.map_or(collections(&now) + 1, |record| collections(&record.after));
    let mut usage = |stats| (0..MOST_POOLS).try_for_each(|pool| compare(thread, USAGE, pool, stats, number));
    let Some(record) = record else { return usage(&now) };
    usage(&record.before)?;
    usage(&record.after)?;
    pools::collected_by(record.pause).try_for_each(|pool| compare(thread, COLLECTION, pool, &record.after, number))
}

fn collections(stats: &Stats) -> u64 {
    pools::tallies(stats).iter().map(|tally| tally.count).sum()
}

/// `number` counts the collection that `stats` belong to, from one.
fn compare(thread: &mut Thread, kind: usize, pool: usize, stats: &Stats, number: u64) -> Result<()> {
    static SENSOR: KnownClass = KnownClass::new("sun/management/Sensor");
    static TRIGGER: KnownMethod = KnownMethod::new(&SENSOR, "trigger", "(ILjava/lang/management/MemoryUsage;)V");
    static CLEAR: KnownMethod = KnownMethod::new(&SENSOR, "clear", "()V");

    let usage = pools::pool_stats(stats, pool);
    let (sensor, was_on, is_on) = {
        let watch = &mut WATCHES.lock()[kind][pool];
        if number <= watch.set_after {
            return Ok(());
        }
        let is_on = watch.threshold != 0 && usage.used >= watch.threshold;
        let Some(sensor) = watch.sensor.as_ref().and_then(|sensor| thread.local_of(sensor)) else { return Ok(()) };
        (sensor, std::mem::replace(&mut watch.is_on, is_on), is_on)
    };
    if is_on && (kind == COLLECTION || !was_on) {
        let usage = memory::pool_usage(thread, pool, usage)?;
        TRIGGER.call(thread, &[sensor.into(), 1_i32.into(), usage.into()])?;
    } else if was_on && !is_on {
        CLEAR.call(thread, &[sensor.into()])?;
    }
    Ok(())
}
