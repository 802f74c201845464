//! `ThreadMXBean`: snapshots, processor time, allocation and deadlocks.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use jvm_natives::lang;
use jvm_natives::system::thread_dump::{
    JAVA_ID, Synchronizers, await_arrivals, stopped, visible_frames, visible_locks,
};
use jvm_natives::table::{Table, natives};
use jvm_runtime::inspect::Owners;
use jvm_runtime::meta::{OBJECT, THREAD};
use jvm_runtime::thread::{Activation, STATUS, Status};
use jvm_runtime::throw::ILLEGAL_ARGUMENT;
use jvm_runtime::{KnownClass, KnownMethod, Load, Local, Obj, Result, Thread, Value, library, memory, throw, vm};

use super::array_of;

pub(super) const TABLE: Table = natives!("sun/management/ThreadImpl" {
    "getThreadInfo1" => fill_infos,
    "dumpThreads0" => dump_threads,
    "getThreadTotalCpuTime0" => |thread: &mut Thread, id: i64| measure(thread, id, total_time),
    "getThreadUserCpuTime0" => |thread: &mut Thread, id: i64| measure(thread, id, user_time),
    "getThreadAllocatedMemory0" => |thread: &mut Thread, id: i64| measure(thread, id, allocated),
    "getThreadTotalCpuTime1" => |thread: &mut Thread, ids: Local, into: Local| measure_all(thread, ids, into, total_time),
    "getThreadUserCpuTime1" => |thread: &mut Thread, ids: Local, into: Local| measure_all(thread, ids, into, user_time),
    "getThreadAllocatedMemory1" => |thread: &mut Thread, ids: Local, into: Local| measure_all(thread, ids, into, allocated),
    "getTotalThreadAllocatedMemory" => |_: &mut Thread| vm().heap.stats().total_allocated as i64,
    "setThreadCpuTimeEnabled0" => |_: &mut Thread, on: bool| CPU_TIME.store(on, Ordering::Relaxed),
    "setThreadAllocatedMemoryEnabled0" => |_: &mut Thread, on: bool| ALLOCATION.store(on, Ordering::Relaxed),
    "setThreadContentionMonitoringEnabled0" => |_: &mut Thread, on: bool| CONTENTION.store(on, Ordering::Relaxed),
    "resetContentionTimes0" => reset_contention_times,
    "resetPeakThreadCount0" => |_: &mut Thread| library::census().reset_peak(),
    "findMonitorDeadlockedThreads0" => |thread: &mut Thread| find_deadlocked(thread, false),
    "findDeadlockedThreads0" => |thread: &mut Thread| find_deadlocked(thread, true),
});

pub(super) const SWITCHES: Table = natives!("sun/management/VMManagementImpl" {
    "isThreadCpuTimeEnabled" => |_: &mut Thread| CPU_TIME.load(Ordering::Relaxed),
    "isThreadAllocatedMemoryEnabled" => |_: &mut Thread| ALLOCATION.load(Ordering::Relaxed),
    "isThreadContentionMonitoringEnabled" => |_: &mut Thread| CONTENTION.load(Ordering::Relaxed),
});

// The VM always measures. These say whether the program wants to see the figures.
static CPU_TIME: AtomicBool = AtomicBool::new(true);
static ALLOCATION: AtomicBool = AtomicBool::new(true);
static CONTENTION: AtomicBool = AtomicBool::new(false);

static INFO: KnownClass = KnownClass::new("java/lang/management/ThreadInfo");

/// The id that stands for the calling thread, or for all.
const NO_ID: i64 = 0;
/// Flags that `ThreadInfo` takes with a thread's status.
const SUSPENDED: i32 = 0x10_0000;
const IN_NATIVE: i32 = 0x40_0000;

fn by_id<'t>(threads: &[&'t Thread]) -> HashMap<i64, &'t Thread> {
    threads.iter().filter_map(|&thread| Some((thread.object()?.get(&JAVA_ID), thread))).collect()
}

fn total_time(thread: &Thread) -> i64 {
    thread.carrier().usage.cpu_clock.nanoseconds().unwrap_or(-1)
}

fn user_time(thread: &Thread) -> i64 {
    thread.carrier().usage.cpu_clock.user_part().nanoseconds().unwrap_or(-1).min(total_time(thread))
}

fn allocated(thread: &Thread) -> i64 {
    thread.allocated_bytes() as i64
}

fn measure(thread: &mut Thread, id: i64, gauge: fn(&Thread) -> i64) -> i64 {
    if id == NO_ID { gauge(thread) } else { measure_each(thread, &[id], gauge)[0] }
}

/// It stops one thread at a time. An id that no live thread has gives -1.
fn measure_each(thread: &mut Thread, ids: &[i64], gauge: fn(&Thread) -> i64) -> Vec<i64> {
    await_arrivals(thread);
    let (wanted, mut figures): (HashSet<_>, _) = (ids.iter().collect(), HashMap::new());
    thread.handshake_each(
        |_, object| wanted.contains(&object.get(&JAVA_ID)),
        |_, other| figures.extend(other.object().map(|object| (object.get(&JAVA_ID), gauge(other)))),
    );
    ids.iter().map(|id| figures.get(id).copied().unwrap_or(-1)).collect()
}

fn measure_all(thread: &mut Thread, ids: Local, into: Local, gauge: fn(&Thread) -> i64) {
    let figures = measure_each(thread, &thread.obj(ids).to_vec(), gauge);
    thread.obj(into).write_slice(0, &figures);
}

fn reset_contention_times(thread: &mut Thread, id: i64) {
    thread.handshake_each(
        |_, object| id == NO_ID || object.get(&JAVA_ID) == id,
        |_, other| {
            other.carrier().usage.blocked.reset_time();
            other.carrier().usage.waited.reset_time();
        },
    );
}

fn find_deadlocked(thread: &mut Thread, with_synchronizers: bool) -> Result<Option<Local>> {
    let found: Vec<_> = stopped(thread, |own, threads| {
        let deadlocked = Owners::new(threads).deadlocks(with_synchronizers).concat();
        deadlocked.into_iter().map(|index| threads[index].object().map(|object| own.local(object))).collect()
    });
    (!found.is_empty()).then(|| array_of(thread, &THREAD, found)).transpose()
}

struct Snapshot {
    thread: Local,
    state: i32,
    lock: Option<Local>,
    owner: Option<Local>,
    tallies: [(u64, Duration); 2],
    frames: Vec<Activation>,
    /// Each with its index in `frames`, or -1.
    monitors: Vec<(i32, Local)>,
    synchronizers: Vec<Option<Local>>,
}

/// Snapshots of the threads with these ids, or of all. A negative depth means whole stacks.
fn snapshots(
    thread: &mut Thread,
    ids: Option<Local>,
    depth: i32,
    with_monitors: bool,
    synchronizers: &Synchronizers,
) -> Vec<Option<Snapshot>> {
    stopped(thread, |own, threads| {
        let (owners, synchronizers) = (Owners::new(threads), synchronizers.by_owner(own));
        let snapshot = |other| {
            let (state, lock, owner) = state_of(&owners, other)?;
            let frames = visible_frames(own, other, depth.try_into().unwrap_or(usize::MAX));
            let monitors = if with_monitors { visible_locks(other.platform_thread()) } else { Vec::new() };
            // As in HotSpot, a monitor is left out with its frame.
            let monitors = monitors.into_iter().filter(|(depth, _)| depth.is_none_or(|depth| depth < frames.len()));
            let synchronizers = synchronizers.get(&other.object()).into_iter().flatten();
            Some(Snapshot {
                thread: own.local(other.object()?),
                state,
                lock: lock.map(|lock| own.local(lock)),
                owner: owner.map(|owner| own.local(owner)),
                tallies: [&other.carrier().usage.blocked, &other.carrier().usage.waited]
                    .map(|tally| (tally.count(), tally.time())),
                monitors: monitors
                    .map(|(depth, lock)| (depth.map_or(-1, |depth| depth as i32), own.local(lock)))
                    .collect(),
                synchronizers: synchronizers.map(|&lock| Some(own.local(lock))).collect(),
                frames,
            })
        };
        let Some(ids) = ids else { return threads.iter().copied().filter_map(snapshot).map(Some).collect() };
        let by_id = by_id(threads);
        own.obj(ids).to_vec().iter().map(|id| snapshot(by_id.get(id)?)).collect()
    })
}

/// A platform thread's status with its flags, the lock that it waits for, and that lock's owner.
fn state_of<'t>(owners: &Owners<'t>, thread: &'t Thread) -> Option<(i32, Option<Obj<'t>>, Option<Obj<'t>>)> {
    let mut flags = if thread.is_held_suspended() { SUSPENDED } else { 0 };
    if thread.has_status(Status::Runnable) && jvm_jni::is_in_foreign_code(thread) {
        flags |= IN_NATIVE;
    }
    let (object, mounted) = (thread.object()?, thread.current_object());
    // As on HotSpot, a carrier waits for its virtual thread.
    if mounted != Some(object) {
        return Some((Status::Waiting as i32 | flags, mounted, mounted));
    }
    let wait = owners.wait_of(thread);
    let owner = wait.as_ref().and_then(|wait| owners.threads[wait.owner?].object());
    Some((object.get(&STATUS) | flags, wait.map(|wait| wait.lock), owner))
}

fn new_info(thread: &mut Thread, snapshot: Snapshot) -> Result<Local> {
    static NEW: KnownMethod = KnownMethod::new(
        &INFO,
        "<init>",
        "(Ljava/lang/Thread;ILjava/lang/Object;Ljava/lang/Thread;JJJJ[Ljava/lang/StackTraceElement;\
         [Ljava/lang/Object;[I[Ljava/lang/Object;)V",
    );

    let mut arguments =
        vec![snapshot.thread.into(), snapshot.state.into(), snapshot.lock.into(), snapshot.owner.into()];
    for (count, time) in snapshot.tallies {
        let time = if CONTENTION.load(Ordering::Relaxed) { time.as_millis() as i64 } else { -1 };
        arguments.extend([Value::Long(count as i64), Value::Long(time)]);
    }
    let (depths, monitors): (Vec<_>, _) = snapshot.monitors.iter().map(|&(depth, lock)| (depth, Some(lock))).unzip();
    let depths = memory::new_array_from(thread, &depths)?;
    let stack = lang::stack_trace_elements(thread, &snapshot.frames)?;
    let (monitors, owned) = (array_of(thread, &OBJECT, monitors)?, array_of(thread, &OBJECT, snapshot.synchronizers)?);
    arguments.extend([stack, monitors, depths, owned].map(Value::from));
    NEW.construct(thread, &arguments)
}

fn fill_infos(thread: &mut Thread, ids: Local, depth: i32, into: Local) -> Result<()> {
    if thread.obj(ids).length() != thread.obj(into).length() {
        return Err(throw::new(thread, &ILLEGAL_ARGUMENT, "the arrays differ in length"));
    }
    for (index, snapshot) in
        snapshots(thread, Some(ids), depth, false, &Synchronizers::default()).into_iter().enumerate()
    {
        let info = snapshot.map(|snapshot| new_info(thread, snapshot)).transpose()?;
        thread.set_element(into, index, info);
    }
    Ok(())
}

fn dump_threads(
    thread: &mut Thread,
    ids: Option<Local>,
    with_monitors: bool,
    with_synchronizers: bool,
    depth: i32,
) -> Result<Local> {
    let synchronizers = if with_synchronizers { Synchronizers::find(thread) } else { Synchronizers::default() };
    let (class, snapshots) = (INFO.load(thread)?, snapshots(thread, ids, depth, with_monitors, &synchronizers));
    memory::collect_array(thread, class, snapshots, |thread, snapshot| {
        snapshot.map(|snapshot| new_info(thread, snapshot)).transpose()
    })
}
