//! Local, global and weak references, and monitors.

use jvm_heap::Slot;
use jvm_runtime::{Local, vm, witness};
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{ERROR, OK};
use crate::export::{Env, JObject, ToC, entry, running};

/// HotSpot's `MaxJNILocalCapacity`.
const MAX_LOCAL_CAPACITY: i32 = 1 << 16;

/// The slots that C owns, by address. Deleting anything else is ignored.
static GLOBALS: Mutex<FxHashMap<usize, Slot>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

fn hand_out(slot: Slot) -> usize {
    GLOBALS.lock().insert(slot.address(), slot);
    slot.address()
}

entry! {
    pub(super) fn is_virtual_thread(thread, object: Option<Local>) -> bool {
        Ok(object.is_some_and(|object| jvm_runtime::continuation::VIRTUAL_THREAD.has_instance(thread.obj(object))))
    }

    pub(super) fn new_global(thread, object: Option<Local>) -> usize {
        let Some(object) = object else { return Ok(0) };
        let address = hand_out(vm().heap.slots().strong(Some(thread.obj(object).ptr())));
        witness::tell(|witness| witness.global_made(thread, address));
        Ok(address)
    }

    pub(super) fn new_weak(thread, object: Option<Local>) -> usize {
        Ok(object.map_or(0, |object| hand_out(vm().heap.slots().weak(Some(thread.obj(object).ptr())))))
    }

    pub(super) fn delete_global(_thread, reference: usize) {
        if let Some(slot) = GLOBALS.lock().remove(&reference) {
            witness::tell(|witness| witness.global_deleted(reference));
            // SAFETY: C owned the slot, and has given it up.
            unsafe { vm().heap.slots().free(slot) };
        }
        Ok(())
    }

    pub(super) fn new_local(_thread, object: Option<Local>) -> Option<Local> {
        Ok(object)
    }

    pub(super) fn is_same(thread, first: Option<Local>, second: Option<Local>) -> bool {
        Ok(thread.word(first) == thread.word(second))
    }

    pub(super) fn monitor_enter(thread, object: Option<Local>) -> i32 {
        Ok(thread.non_null(object).map(|object| thread.monitor_enter(object)).map_or(ERROR, |()| OK))
    }

    pub(super) fn monitor_exit(thread, object: Option<Local>) -> i32 {
        Ok(thread.non_null(object).and_then(|object| thread.monitor_exit(object)).map_or(ERROR, |()| OK))
    }
}

/// A `jobjectRefType`.
pub(super) extern "C" fn kind(_: Env, reference: usize) -> i32 {
    match GLOBALS.lock().get(&reference) {
        None => (reference != 0).into(),
        Some(slot) => 2 + i32::from(slot.is_weak()),
    }
}

pub(super) unsafe extern "C" fn delete_local(env: Env, reference: JObject) {
    // SAFETY: C passes the calling thread's environment, and null or a root.
    unsafe {
        running(env, |thread| {
            let floor = thread.local_frames.borrow().last().copied().unwrap_or(0);
            Local::from_root(reference).inspect(|&local| thread.delete_local(local, floor));
        })
    }
}

pub(super) extern "C" fn ensure_capacity(_: Env, capacity: i32) -> i32 {
    if (0..=MAX_LOCAL_CAPACITY).contains(&capacity) { OK } else { ERROR }
}

pub(super) unsafe extern "C" fn push_frame(env: Env, capacity: i32) -> i32 {
    let status = ensure_capacity(env, capacity);
    if status == OK {
        // SAFETY: C passes the calling thread's environment.
        unsafe { running(env, |thread| thread.local_frames.borrow_mut().push(thread.handle_mark())) };
    }
    status
}

pub(super) unsafe extern "C" fn pop_frame(env: Env, result: JObject) -> JObject {
    // SAFETY: C passes the calling thread's environment, and null or a root.
    unsafe {
        running(env, |thread| {
            let mark = thread.local_frames.borrow_mut().pop().unwrap_or(thread.handle_mark());
            Local::from_root(result).to_c(thread, mark)
        })
    }
}
