//! The collectors' counts, their last collections, and notifications of new ones.

use std::sync::atomic::{AtomicBool, Ordering};

use jvm_heap::Tally;
use jvm_natives::table::{Table, natives};
use jvm_runtime::events::CollectionRecord;
use jvm_runtime::meta::OBJECT;
use jvm_runtime::{KnownClass, KnownMethod, Local, Result, Thread, vm};

use super::history::HISTORY;
use super::memory;
use super::pools::{CONCURRENT, FULL, MANAGERS, collector_of, tallies};

pub(super) const COLLECTOR: Table = natives!("sun/management/GarbageCollectorImpl" {
    "getCollectionCount" => |thread: &mut Thread, this: Local| totals(thread, this).map(|tally| tally.count as i64),
    "getCollectionTime" => |thread: &mut Thread, this: Local| totals(thread, this).map(|tally| tally.time.as_millis() as i64),
});

pub(super) const EXTENDED_COLLECTOR: Table = natives!("com/sun/management/internal/GarbageCollectorExtImpl" {
    "setNotificationEnabled" => start_notifier,
});

/// As on HotSpot, a collection has one attribute beyond the standard ones.
pub(super) const INFO_BUILDER: Table = natives!("com/sun/management/internal/GcInfoBuilder" {
    "getNumGcExtAttributes" => |_: &mut Thread| 1_i32,
    "fillGcAttributeInfo" => describe_thread_count,
    "getLastGcInfo0" => last_info,
});

pub(super) static EXTENDED: KnownClass = KnownClass::new("com/sun/management/internal/GarbageCollectorExtImpl");

fn totals(thread: &mut Thread, collector: Local) -> Result<Tally> {
    memory::manager_index(thread, collector).map(|index| tallies(&vm().heap.stats())[index])
}

fn describe_thread_count(
    thread: &mut Thread,
    _builder: Local,
    _collector: Local,
    _count: i32,
    names: Local,
    types: Local,
    descriptions: Local,
) -> Result<()> {
    for (array, text) in [(names, "GcThreadCount"), (descriptions, "Number of GC threads")] {
        let text = jvm_runtime::memory::new_string(thread, text)?;
        thread.set_element(array, 0, Some(text));
    }
    thread.obj(types).write_slice(0, &[u16::from(b'I')]);
    Ok(())
}

fn last_info(thread: &mut Thread, builder: Local, collector: Local) -> Result<Option<Local>> {
    let index = memory::manager_index(thread, collector)?;
    let record = HISTORY.lock().last[index];
    record.map(|record| new_info(thread, Some(builder), &record)).transpose()
}

fn new_info(thread: &mut Thread, builder: Option<Local>, record: &CollectionRecord) -> Result<Local> {
    static INFO: KnownClass = KnownClass::new("com/sun/management/GcInfo");
    static NEW: KnownMethod = KnownMethod::new(
        &INFO,
        "<init>",
        "(Lcom/sun/management/internal/GcInfoBuilder;JJJ[Ljava/lang/management/MemoryUsage;\
         [Ljava/lang/management/MemoryUsage;[Ljava/lang/Object;)V",
    );
    let (before, after) = (memory::all_usages(thread, &record.before)?, memory::all_usages(thread, &record.after)?);
    static INTEGER: KnownClass = KnownClass::new("java/lang/Integer");
    static BOX: KnownMethod = KnownMethod::new(&INTEGER, "valueOf", "(I)Ljava/lang/Integer;");
    let thread_count = BOX.call(thread, &[(vm().heap.workers() as i32).into()])?.object();
    let extras = super::array_of(thread, &OBJECT, vec![thread_count])?;
    let id = tallies(&record.after)[collector_of(record.pause)].count as i64;
    let [start, end] = [record.start, record.end].map(|time| time.as_millis() as i64);
    NEW.construct(
        thread,
        &[builder.into(), id.into(), start.into(), end.into(), before.into(), after.into(), extras.into()],
    )
}

/// Whether a collector has ever had a listener. A bean that has none now ignores its reports.
static IS_HEARD: AtomicBool = AtomicBool::new(false);

fn start_notifier(thread: &mut Thread) -> Result<()> {
    IS_HEARD.store(true, Ordering::Relaxed);
    super::notifier::wake(thread)
}

pub(super) fn notify(thread: &mut Thread, record: &CollectionRecord) -> Result<()> {
    static BUILDER: KnownMethod =
        KnownMethod::new(&EXTENDED, "getGcInfoBuilder", "()Lcom/sun/management/internal/GcInfoBuilder;");
    static NOTIFY: KnownMethod = KnownMethod::new(
        &EXTENDED,
        "createGCNotification",
        "(JLjava/lang/String;Ljava/lang/String;Ljava/lang/String;Lcom/sun/management/GcInfo;)V",
    );
    if !IS_HEARD.load(Ordering::Relaxed) {
        return Ok(());
    }
    let index = collector_of(record.pause);
    let (action, cause) = match index {
        FULL => ("end of major GC", record.cause),
        CONCURRENT => ("end of concurrent GC pause", "No GC"),
        _ => ("end of minor GC", record.cause),
    };
    let collector = memory::manager(thread, index)?;
    let builder = BUILDER.call(thread, &[collector.into()])?.object();
    let info = new_info(thread, builder, record)?;
    let (name, action) =
        (jvm_runtime::memory::new_string(thread, MANAGERS[index].0)?, jvm_runtime::memory::new_string(thread, action)?);
    let cause = jvm_runtime::memory::new_string(thread, cause)?;
    let time = jvm_natives::system::process::milliseconds_since_epoch();
    NOTIFY
        .call(thread, &[collector.into(), time.into(), name.into(), action.into(), cause.into(), info.into()])
        .map(drop)
}
