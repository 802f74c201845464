//! When the VM collects, and what it does around a collection.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use jvm_heap::{Collection, ObjPtr, Request};
use parking_lot::Mutex;

use super::pressure::Pressure;
use super::references::{SOFT_CLOCK, announce_pending_references, soft_reference_statics};
use super::roots::Stopped;
use super::unload::unload;
use crate::call::STACK_POOL;
use crate::code::CODE_CACHE;
use crate::events::CollectionRecord;
use crate::memory::INTERNED;
use crate::sync::MovingQueues;
use crate::{Thread, emit, flags, vm};

/// In stress mode, every this many collections one is full.
const STRESS_FULL_INTERVAL: u32 = 32;

/// How long a thread that finds the heap full waits for the end of another's critical section, which may be waiting for it.
const PATIENCE_WITH_CRITICAL_SECTIONS: Duration = Duration::from_secs(10);

const ALLOCATION: &str = "Allocation Failure";

static STRESS_COLLECTIONS: AtomicU32 = AtomicU32::new(0);
static PRESSURE: LazyLock<Mutex<Pressure>> = LazyLock::new(Mutex::default);

/// A full collection. The cause is for logs and notifications, in HotSpot's words.
pub fn collect_garbage(thread: &mut Thread, cause: &'static str) {
    STACK_POOL.freeze_all(thread);
    thread.stop_the_world(|_, threads| collect(threads, Request { full: true, ..Request::default() }, cause));
}

/// A full collection that also clears soft references: the last resort before an `OutOfMemoryError`.
pub(crate) fn collect_all_garbage(thread: &mut Thread, cause: &'static str) {
    STACK_POOL.freeze_all(thread);
    thread.stop_the_world(|_, threads| {
        collect(threads, Request { full: true, clear_soft: true, ..Request::default() }, cause)
    });
}

/// Collects, and makes the `attempt` before any other thread can take the room.
pub(crate) fn collect_and_retry(
    thread: &mut Thread,
    request: Request,
    attempt: impl Fn(&Thread) -> Option<ObjPtr>,
) -> Option<ObjPtr> {
    if thread.stack.out_of_memory.get() {
        return None;
    }
    let overdue = || vm().heap.allocate_overdue(request.needed, request.pinned);
    if forbids_moving(thread) {
        return overdue();
    }
    let start = Instant::now();
    loop {
        let (memory, is_put_off) = thread.stop_the_world(|own, threads| {
            // Another thread may have collected while this one waited its turn.
            if let Some(memory) = attempt(own) {
                return (Some(memory), false);
            }
            match collect(threads, request, ALLOCATION) {
                Some(collection) => (collection.satisfied.then(|| attempt(own)).flatten(), false),
                None => (overdue(), true),
            }
        });
        if memory.is_some() || !is_put_off || start.elapsed() > PATIENCE_WITH_CRITICAL_SECTIONS {
            return memory;
        }
        thread.aside(|| std::thread::sleep(Duration::from_millis(1)));
    }
}

/// Whether the thread is in the VM while its C code holds the address of an array, which JNI forbids.
fn forbids_moving(thread: &Thread) -> bool {
    thread.carrier().raw_addresses.get() != 0
}

/// In stress mode, counts an allocation and collects if it is time.
pub(crate) fn stress_point(thread: &mut Thread) {
    let Some(interval) =
        Some(flags().gc_stress_interval).filter(|&interval| interval != 0).filter(|_| vm().is_booted())
    else {
        return;
    };
    let (count, end) = thread.carrier().stress.get();
    thread.carrier().stress.set(((count + 1) % interval, end));
    if count + 1 == interval {
        let full = STRESS_COLLECTIONS.fetch_add(1, Ordering::Relaxed) % STRESS_FULL_INTERVAL == 1;
        thread.stop_the_world(|_, threads| collect(threads, Request { full, ..Request::default() }, ALLOCATION));
    }
}

/// `None` means that a critical section has put the collection off.
pub(crate) fn collect(threads: &[&Thread], request: Request, cause: &'static str) -> Option<Collection> {
    let vm = vm();
    threads.iter().for_each(|thread| thread.with_open_tlab(|tlab| vm.heap.retire(tlab)));
    if threads.iter().any(|thread| forbids_moving(thread)) {
        return None;
    }
    let (start, before) = (vm.started.elapsed(), vm.heap.stats());
    let pressure = (!request.full).then(|| PRESSURE.lock().cause(&before)).flatten();
    let (request, cause) = pressure.map_or((request, cause), |cause| (Request { full: true, ..request }, cause));
    let mut world = Stopped { threads, queues: MovingQueues::take(), dead: Vec::new() };
    // SAFETY: every thread is stopped, with its buffer retired.
    let collection = unsafe { vm.heap.collect(request, &mut world) };
    drop(world.queues);
    CODE_CACHE.sweep(collection.full);
    if collection.full {
        PRESSURE.lock().collected_all();
        jvm_sys::allocator::fill_reserve();
        INTERNED.sweep();
        unload(&world.dead);
    }
    if collection.pending {
        announce_pending_references();
    }
    let (full, end, after) = (collection.full, vm.started.elapsed(), vm.heap.stats());
    if let Some(statics) = soft_reference_statics() {
        statics.set(&SOFT_CLOCK, end.as_millis() as i64);
    }
    tracing::debug!(full, before = before.used, after = after.used, pause = ?collection.pause, "collected");
    emit!(Collected { record: &CollectionRecord { full, cause, start, end, before, after }, threads });
    Some(collection)
}
