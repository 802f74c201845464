//! When the VM collects.

use std::sync::atomic::{AtomicU32, Ordering};

use jvm_heap::{ObjPtr, Request, Scope, Verdict};

use super::background::{self, work_while};
use super::backlog::{self, Backlog};
use super::pause::collect;
use crate::call::STACK_POOL;
use crate::{Thread, flags, vm};

/// In stress mode, every this many collections one is full.
const STRESS_FULL_INTERVAL: u32 = 64;

const ALLOCATION: &str = "Allocation Failure";

static STRESS_COLLECTIONS: AtomicU32 = AtomicU32::new(0);

/// A full collection. The cause is for logs and notifications, in HotSpot's words.
pub fn collect_garbage(thread: &mut Thread, cause: &'static str) {
    STACK_POOL.freeze_all(thread);
    pause_for(thread, Scope::Full, cause);
}

/// A full collection that also clears soft references: the last resort before an `OutOfMemoryError`.
pub(crate) fn collect_all_garbage(thread: &mut Thread, cause: &'static str) {
    STACK_POOL.freeze_all(thread);
    pause_for(thread, Scope::Everything, cause);
}

/// What `System.gc` does: a full collection, or a whole cycle if the options say so.
pub fn collect_explicitly(thread: &mut Thread, cause: &'static str) {
    if !flags().explicit_gc_invokes_concurrent {
        return collect_garbage(thread, cause);
    }
    STACK_POOL.freeze_all(thread);
    // A marking that has begun may have found alive what is dead by now.
    let earlier = vm().heap.markings();
    work_while(thread, || vm().heap.is_marking() && vm().heap.markings() == earlier);
    let earlier = vm().heap.markings();
    pause_for(thread, Scope::Cycle, cause);
    work_while(thread, || vm().heap.markings() == earlier);
}

/// Has a cycle begin, unless one is about to mark anyway.
pub(crate) fn ask_for_cycle(thread: &mut Thread, cause: &'static str) {
    if !vm().heap.expects_marking() {
        pause_for(thread, Scope::Cycle, cause);
    }
    if !background::has_thread() {
        work_while(thread, || vm().heap.expects_marking());
    }
}

pub(super) fn pause_for(thread: &mut Thread, scope: Scope, cause: &'static str) {
    thread.stop_the_world(|_, threads| collect(threads, Request { scope, ..Request::default() }, cause));
}

/// Collects, and makes the `attempt` before any other thread can take the room. While a cycle or the program's finalizers
/// may make room, only this thread waits for that.
pub(crate) fn collect_and_retry(
    thread: &mut Thread,
    mut request: Request,
    attempt: impl Fn(&Thread) -> Option<ObjPtr>,
) -> Option<ObjPtr> {
    if thread.stack.out_of_memory.get() {
        return None;
    }
    let mut backlog = Backlog::default();
    loop {
        request.has_backlog = backlog::awaits_finalizers();
        let outcome = thread.stop_the_world(|own, threads| {
            // Another thread may have collected while this one waited its turn.
            if let Some(memory) = attempt(own) {
                return Ok(memory);
            }
            let collection = collect(threads, request, ALLOCATION);
            (collection.verdict == Verdict::Fits).then(|| attempt(own)).flatten().ok_or(collection)
        });
        let collection = match outcome {
            Ok(memory) => return Some(memory),
            Err(collection) => collection,
        };
        if collection.verdict == Verdict::Wait {
            let cycles = vm().heap.finished_cycles();
            work_while(thread, || vm().heap.finished_cycles() == cycles && !vm().heap.has_room_for(request));
            let has_room = vm().heap.has_room_for(request);
            // Losing a race for the room does not count.
            request.waits += u32::from(!has_room || vm().heap.finished_cycles() != cycles);
            if !has_room {
                backlog::wait_for_finalizers(thread);
            } else if let Some(memory) = attempt(thread) {
                return Some(memory);
            }
        } else if !backlog.wait_if_it_shrinks(thread, collection.after) {
            return None;
        }
    }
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
        let is_full = STRESS_COLLECTIONS.fetch_add(1, Ordering::Relaxed) % STRESS_FULL_INTERVAL == 1;
        pause_for(thread, if is_full { Scope::Full } else { Scope::Young }, ALLOCATION);
    }
}
