//! The beans of the memory pools and their managers.

use std::sync::OnceLock;

use jvm_heap::{SpaceStats, Stats};
use jvm_natives::table::{Table, natives};
use jvm_runtime::throw::ILLEGAL_ARGUMENT;
use jvm_runtime::{
    Global, KnownClass, KnownMethod, Load, Local, Result, Thread, Value, code, flags, memory, meta, throw, vm,
};

use super::array_of;
use super::history::HISTORY;
use super::pools::{
    COLLECTORS, HEAP_POOLS, MANAGERS, MOST_POOLS, OLD, UNDEFINED, has_manager, initial_size, outside_heap, pool_names,
    pool_stats,
};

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

static POOL_BEANS: [OnceLock<Global>; MOST_POOLS] = [const { OnceLock::new() }; _];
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
    let thresholds = [index >= OLD, index < HEAP_POOLS];
    let [usage, collection] = thresholds.map(|is_supported| Value::Long(if is_supported { 0 } else { -1 }));
    bean(thread, &POOL_BEANS[index], |thread| {
        let name = memory::new_string(thread, pool_names()[index])?;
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
    let beans = (0..pool_names().len()).filter(wanted).map(|index| pool(thread, index)).collect::<Result<_>>()?;
    array_of(thread, &BEAN, beans)
}

fn managers(thread: &mut Thread, wanted: impl Fn(&usize) -> bool) -> Result<Local> {
    static BEAN: KnownClass = KnownClass::new("java/lang/management/MemoryManagerMXBean");
    let beans = (0..MANAGERS.len())
        .filter(|&index| has_manager(index))
        .filter(wanted)
        .map(|index| manager(thread, index))
        .collect::<Result<_>>()?;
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

pub(super) fn pool_usage(thread: &mut Thread, pool: usize, sizes: SpaceStats) -> Result<Local> {
    new_usage(thread, initial_size(pool), sizes)
}

fn new_usage(thread: &mut Thread, initial: usize, SpaceStats { used, committed, max }: SpaceStats) -> Result<Local> {
    static NEW: KnownMethod = KnownMethod::new(&USAGE, "<init>", "(JJJJ)V");
    let committed = committed.max(used);
    NEW.construct(thread, &[initial, used, committed, max.max(committed)].map(|size| Value::Long(size as i64)))
}

/// A `MemoryUsage[]` of every pool.
pub(super) fn all_usages(thread: &mut Thread, stats: &Stats) -> Result<Local> {
    let class = USAGE.load(thread)?;
    memory::collect_array(thread, class, 0..pool_names().len(), |thread, pool| {
        pool_usage(thread, pool, pool_stats(stats, pool)).map(Some)
    })
}

fn total_usage(thread: &mut Thread, _: Local, of_heap: bool) -> Result<Local> {
    if of_heap {
        let Stats { used, committed, max, .. } = vm().heap.stats();
        new_usage(thread, flags().initial_heap_size, SpaceStats { used, committed, max })
    } else {
        new_usage(thread, 0, outside_heap(meta::metadata_used() + code::code_used(), UNDEFINED))
    }
}

fn usage(thread: &mut Thread, this: Local) -> Result<Local> {
    let pool = pool_index(thread, this)?;
    pool_usage(thread, pool, sample(pool).0)
}

fn peak_usage(thread: &mut Thread, this: Local) -> Result<Local> {
    let pool = pool_index(thread, this)?;
    pool_usage(thread, pool, sample(pool).1)
}

/// The peaks of the pools outside the heap, which are sampled when a program asks for them.
static OUTSIDE_PEAKS: parking_lot::Mutex<[usize; MOST_POOLS - HEAP_POOLS]> = parking_lot::Mutex::new([0; _]);

/// The present usage and the peak. Every sample counts for the peak, since it includes the unused parts of allocation
/// buffers, which a collection's record does not.
fn sample(pool: usize) -> (SpaceStats, SpaceStats) {
    let stats = vm().heap.stats();
    let now = pool_stats(&stats, pool);
    let peak = if let Some(index) = pool.checked_sub(HEAP_POOLS) {
        let peak = &mut OUTSIDE_PEAKS.lock()[index];
        *peak = now.used.max(*peak);
        outside_heap(*peak, now.max)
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
    let last = HISTORY.lock().after_collection[pool];
    let never = || SpaceStats { used: 0, committed: 0, ..pool_stats(&vm().heap.stats(), pool) };
    pool_usage(thread, pool, last.unwrap_or_else(never)).map(Some)
}
