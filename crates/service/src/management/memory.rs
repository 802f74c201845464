//! Memory pools and their managers.

use std::sync::OnceLock;

use jvm_heap::{Pause, SpaceStats, Stats, Tally};
use jvm_natives::table::{Table, natives};
use jvm_runtime::code::CODE_CAPACITY;
use jvm_runtime::throw::ILLEGAL_ARGUMENT;
use jvm_runtime::{
    Global, KnownClass, KnownMethod, Load, Local, Result, Thread, Value, code, flags, memory, meta, throw, vm,
};

use super::array_of;
use super::history::{HISTORY, spaces};

pub(super) const MEMORY: Table = natives!("sun/management/MemoryImpl" {
    "getMemoryPools0" => |thread: &mut Thread| pools(thread, |_| true),
    "getMemoryManagers0" => |thread: &mut Thread| managers(thread, |_| true),
    "getMemoryUsage0" => total_usage,
    "setVerboseGC" => |_: &mut Thread, _: Local, verbose: bool| flags().print_gc.set(verbose),
});

pub(super) const POOL: Table = natives!("sun/management/MemoryPoolImpl" {
    "getUsage0" => usage,
    "getPeakUsage0" => peak_usage,
    "getCollectionUsage0" => collection_usage,
    "resetPeakUsage0" => reset_peak,
    "getMemoryManagers0" => managers_of_pool,
});

pub(super) const MANAGER: Table = natives!("sun/management/MemoryManagerImpl" {
    "getMemoryPools0" => pools_of_manager,
});

/// The heap's spaces come first, in the order of [`spaces`]. Tools recognise pools by these words.
pub(super) const POOLS: [&str; 5] = ["Eden Space", "Survivor Space", "Tenured Gen", "Metaspace", "CodeCache"];
const HEAP_POOLS: usize = 3;
/// Each manager's name, and the pools that it manages.
pub(super) const MANAGERS: [(&str, std::ops::Range<usize>); 5] = [
    ("Young Collector", 0..2),
    ("Full Collector", 0..3),
    ("Concurrent Collector", 0..3),
    ("Metaspace Manager", 3..4),
    ("CodeCacheManager", 4..5),
];
/// The collectors come first.
pub(super) const COLLECTORS: usize = 3;
const YOUNG: usize = 0;

/// The collector that a pause counts for.
pub(super) fn collector_of(pause: Pause) -> usize {
    match pause {
        Pause::Full => 1,
        Pause::Remark => 2,
        _ => YOUNG,
    }
}

/// In the order of the collectors.
pub(super) fn tallies(stats: &Stats) -> [Tally; COLLECTORS] {
    [stats.young, stats.full, stats.cycles]
}

static POOL_BEANS: [OnceLock<Global>; POOLS.len()] = [const { OnceLock::new() }; _];
static MANAGER_BEANS: [OnceLock<Global>; MANAGERS.len()] = [const { OnceLock::new() }; _];

static HELPER: KnownClass = KnownClass::new("sun/management/ManagementFactoryHelper");
static USAGE: KnownClass = KnownClass::new("java/lang/management/MemoryUsage");

/// The bean in `cell`, which `make` creates on first use.
fn bean(
    thread: &mut Thread,
    cell: &OnceLock<Global>,
    make: impl FnOnce(&mut Thread) -> Result<Value>,
) -> Result<Option<Local>> {
    if cell.get().is_none() {
        let made = make(thread)?.object();
        cell.get_or_init(|| Global::strong(made.map(|made| thread.obj(made))));
    }
    Ok(cell.get().and_then(|bean| thread.local_of(bean)))
}

fn pool(thread: &mut Thread, index: usize) -> Result<Option<Local>> {
    static CREATE: KnownMethod =
        KnownMethod::new(&HELPER, "createMemoryPool", "(Ljava/lang/String;ZJJ)Ljava/lang/management/MemoryPoolMXBean;");
    // Zero is a threshold that is off. The young spaces have none for their usage, which is cyclic.
    let thresholds = [!MANAGERS[YOUNG].1.contains(&index), index < HEAP_POOLS];
    let [usage, collection] = thresholds.map(|is_supported| Value::Long(if is_supported { 0 } else { -1 }));
    bean(thread, &POOL_BEANS[index], |thread| {
        let name = memory::new_string(thread, POOLS[index])?;
        CREATE.call(thread, &[name.into(), (index < HEAP_POOLS).into(), usage, collection])
    })
}

pub(super) fn manager(thread: &mut Thread, index: usize) -> Result<Option<Local>> {
    const COLLECTOR: &str = "(Ljava/lang/String;Ljava/lang/String;)Ljava/lang/management/GarbageCollectorMXBean;";
    static CREATE: KnownMethod = KnownMethod::new(
        &HELPER,
        "createMemoryManager",
        "(Ljava/lang/String;)Ljava/lang/management/MemoryManagerMXBean;",
    );
    bean(thread, &MANAGER_BEANS[index], |thread| {
        let name = memory::new_string(thread, MANAGERS[index].0)?;
        if index >= COLLECTORS {
            return CREATE.call(thread, &[name.into()]);
        }
        // The module jdk.management, which has the extended bean, may be absent.
        let extended = &super::collectors::EXTENDED;
        let factory =
            if extended.load(thread).inspect_err(|_| thread.clear_exception()).is_ok() { extended } else { &HELPER };
        KnownMethod::new(factory, "createGarbageCollector", COLLECTOR).call(thread, &[name.into(), Value::NULL])
    })
}

fn pools(thread: &mut Thread, wanted: impl Fn(&usize) -> bool) -> Result<Local> {
    static BEAN: KnownClass = KnownClass::new("java/lang/management/MemoryPoolMXBean");
    let beans = (0..POOLS.len()).filter(wanted).map(|index| pool(thread, index)).collect::<Result<_>>()?;
    array_of(thread, &BEAN, beans)
}

fn managers(thread: &mut Thread, wanted: impl Fn(&usize) -> bool) -> Result<Local> {
    static BEAN: KnownClass = KnownClass::new("java/lang/management/MemoryManagerMXBean");
    let beans = (0..MANAGERS.len()).filter(wanted).map(|index| manager(thread, index)).collect::<Result<_>>()?;
    array_of(thread, &BEAN, beans)
}

fn index_of(thread: &mut Thread, beans: &[OnceLock<Global>], bean: Local) -> Result<usize> {
    let index = beans.iter().position(|cell| cell.get().and_then(|known| known.get(thread)) == Some(thread.obj(bean)));
    index.ok_or_else(|| throw::new(thread, &ILLEGAL_ARGUMENT, "the bean is not one of this VM's"))
}

pub(super) fn pool_index(thread: &mut Thread, bean: Local) -> Result<usize> {
    index_of(thread, &POOL_BEANS, bean)
}

pub(super) fn manager_index(thread: &mut Thread, bean: Local) -> Result<usize> {
    index_of(thread, &MANAGER_BEANS, bean)
}

fn managers_of_pool(thread: &mut Thread, this: Local) -> Result<Local> {
    let pool = pool_index(thread, this)?;
    managers(thread, |&manager| MANAGERS[manager].1.contains(&pool))
}

fn pools_of_manager(thread: &mut Thread, this: Local) -> Result<Local> {
    let manager = manager_index(thread, this)?;
    pools(thread, |pool| MANAGERS[manager].1.contains(pool))
}

/// Memory outside the heap is committed as it is used.
fn outside_heap(used: usize) -> SpaceStats {
    SpaceStats { used, committed: used, max: usize::MAX }
}

pub(super) fn pool_stats(stats: &Stats, pool: usize) -> SpaceStats {
    match pool {
        ..HEAP_POOLS => spaces(stats)[pool],
        HEAP_POOLS => {
            SpaceStats { max: flags().max_metadata().unwrap_or(usize::MAX), ..outside_heap(meta::metadata_used()) }
        }
        _ => SpaceStats { max: CODE_CAPACITY, ..outside_heap(code::code_used()) },
    }
}

pub(super) fn new_usage(thread: &mut Thread, SpaceStats { used, committed, max }: SpaceStats) -> Result<Local> {
    static NEW: KnownMethod = KnownMethod::new(&USAGE, "<init>", "(JJJJ)V");
    const UNDEFINED: usize = usize::MAX;
    let committed = committed.max(used);
    NEW.construct(thread, &[UNDEFINED, used, committed, max.max(committed)].map(|size| Value::Long(size as i64)))
}

/// A `MemoryUsage[]` of every pool.
pub(super) fn all_usages(thread: &mut Thread, stats: &Stats) -> Result<Local> {
    let class = USAGE.load(thread)?;
    memory::collect_array(thread, class, 0..POOLS.len(), |thread, pool| {
        new_usage(thread, pool_stats(stats, pool)).map(Some)
    })
}

fn total_usage(thread: &mut Thread, _: Local, of_heap: bool) -> Result<Local> {
    let Stats { used, committed, max, .. } = vm().heap.stats();
    let outside = || outside_heap(meta::metadata_used() + code::code_used());
    new_usage(thread, if of_heap { SpaceStats { used, committed, max } } else { outside() })
}

fn usage(thread: &mut Thread, this: Local) -> Result<Local> {
    let (now, _) = sample(pool_index(thread, this)?);
    new_usage(thread, now)
}

fn peak_usage(thread: &mut Thread, this: Local) -> Result<Local> {
    let (_, peak) = sample(pool_index(thread, this)?);
    new_usage(thread, peak)
}

/// The peaks of the pools outside the heap, which are sampled when a program asks for them.
static OUTSIDE_PEAKS: parking_lot::Mutex<[usize; POOLS.len() - HEAP_POOLS]> = parking_lot::Mutex::new([0; _]);

/// The present usage and the peak. Every sample counts for the peak, since it includes the unused parts of allocation
/// buffers, which a collection's record does not.
fn sample(pool: usize) -> (SpaceStats, SpaceStats) {
    let stats = vm().heap.stats();
    let now = pool_stats(&stats, pool);
    let peak = if let Some(index) = pool.checked_sub(HEAP_POOLS) {
        let peak = &mut OUTSIDE_PEAKS.lock()[index];
        *peak = now.used.max(*peak);
        SpaceStats { max: now.max, ..outside_heap(*peak) }
    } else {
        let mut history = HISTORY.lock();
        history.raise_peaks(&stats);
        history.peaks[pool]
    };
    (now, peak)
}

fn reset_peak(thread: &mut Thread, this: Local) -> Result<()> {
    let pool = pool_index(thread, this)?;
    let now = pool_stats(&vm().heap.stats(), pool);
    match pool.checked_sub(HEAP_POOLS) {
        Some(index) => OUTSIDE_PEAKS.lock()[index] = now.used,
        None => HISTORY.lock().peaks[pool] = now,
    }
    Ok(())
}

/// The usage after the last collection of the pool.
fn collection_usage(thread: &mut Thread, this: Local) -> Result<Option<Local>> {
    let pool = pool_index(thread, this)?;
    if pool >= HEAP_POOLS {
        return Ok(None);
    }
    let history = HISTORY.lock();
    let records = history.last.into_iter().zip(&MANAGERS).filter(|(_, (_, pools))| pools.contains(&pool));
    let last = records.filter_map(|(record, _)| record).max_by_key(|record| record.end);
    drop(history);
    let never = || SpaceStats { used: 0, committed: 0, ..pool_stats(&vm().heap.stats(), pool) };
    new_usage(thread, last.map_or_else(never, |record| pool_stats(&record.after, pool))).map(Some)
}
