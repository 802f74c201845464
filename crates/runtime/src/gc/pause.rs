//! What the VM does around the heap's part of a pause.

use std::sync::LazyLock;
use std::sync::atomic::Ordering;

use jvm_heap::{Collection, Pause, Request, Scope};
use parking_lot::Mutex;

use super::pressure::Pressure;
use super::references::{SOFT_CLOCK, announce_pending_references, soft_reference_statics};
use super::roots::Stopped;
use super::{background, unload};
use crate::code::CODE_CACHE;
use crate::events::CollectionRecord;
use crate::memory::INTERNED;
use crate::meta::REFERENCE;
use crate::{Thread, emit, vm};

static PRESSURE: LazyLock<Mutex<Pressure>> = LazyLock::new(Mutex::default);

/// Collects, while these threads are stopped. The cause is for logs and notifications, in HotSpot's words.
pub(crate) fn collect(threads: &[&Thread], request: Request, cause: &'static str) -> Collection {
    let vm = vm();
    emit!(Collecting {});
    for thread in threads {
        thread.with_open_tlab(|tlab| vm.heap.retire(tlab));
    }
    let (start, before) = (vm.started.elapsed(), vm.heap.stats());
    let may_add_cycle = request.scope == Scope::Young && !vm.heap.expects_marking();
    let pressure = may_add_cycle.then(|| PRESSURE.lock().cause(&before)).flatten();
    let (request, cause) =
        pressure.map_or((request, cause), |cause| (Request { scope: Scope::Cycle, ..request }, cause));
    let mut world = Stopped { threads, dead: Vec::new() };
    // SAFETY: every thread is stopped, with its buffer retired.
    let collection = unsafe { vm.heap.collect(request, &mut world) };
    let Collection { pause, marking_time, has_work, pending, .. } = collection;

    if let Some(class) = vm.is_booted().then(|| REFERENCE.loaded()).flatten() {
        class.is_clearing.store(vm.heap.is_clearing(), Ordering::Relaxed);
    }
    if pause != Pause::Cards {
        CODE_CACHE.sweep(marking_time.is_some());
    }
    if marking_time.is_some() {
        PRESSURE.lock().collected_all();
        jvm_sys::allocator::fill_reserve();
        unload::unlink(&world.dead);
    }
    if pause == Pause::Full {
        INTERNED.sweep();
    }
    let has_thread = (has_work || pause != Pause::Full && unload::is_long()) && background::wake();
    unload::at_pause(pause == Pause::Full || !has_thread && marking_time.is_some());
    if pending {
        announce_pending_references();
    }
    crate::base::image::trim();
    let (end, after) = (vm.started.elapsed(), vm.heap.stats());
    if let Some(statics) = soft_reference_statics() {
        statics.set(&SOFT_CLOCK, end.as_millis() as i64);
    }
    emit!(Collected { record: &CollectionRecord { pause, marking_time, cause, start, end, before, after }, threads });
    collection
}
