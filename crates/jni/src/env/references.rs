//! Local, global and weak references, and monitors.

use jvm_heap::Slot;
use jvm_runtime::{Local, Thread, vm, witness};
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{ERROR, OK};
use crate::entry::{Env, JObject, entry, running_leaf};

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
#[derive(Clone, Copy, PartialEq)]
#[repr(i32)]
pub(super) enum Kind {
    Invalid,
    Local,
    Global,
    Weak,
}

impl Kind {
    pub(super) fn of(thread: &Thread, reference: JObject) -> Kind {
        if thread.is_local_reference(reference) {
            return Kind::Local;
        }
        match GLOBALS.lock().get(&reference.addr()) {
            Some(slot) if slot.is_weak() => Kind::Weak,
            Some(_) => Kind::Global,
            None => Kind::Invalid,
        }
    }
}

pub(super) unsafe extern "C" fn kind(env: Env, reference: JObject) -> Kind {
    // SAFETY: C passes the calling thread's environment.
    unsafe { running_leaf(env, |thread| Kind::of(thread, reference)) }
}

pub(super) unsafe extern "C" fn delete_local(env: Env, reference: JObject) {
    // SAFETY: C passes the calling thread's environment.
    unsafe { running_leaf(env, |thread| thread.delete_local(reference)) }
}

pub(super) extern "C" fn ensure_capacity(_: Env, capacity: i32) -> i32 {
    if (0..=MAX_LOCAL_CAPACITY).contains(&capacity) { OK } else { ERROR }
}

pub(super) unsafe extern "C" fn push_frame(env: Env, capacity: i32) -> i32 {
    let status = ensure_capacity(env, capacity);
    if status == OK {
        // SAFETY: C passes the calling thread's environment.
        unsafe { running_leaf(env, |thread| thread.push_local_frame()) };
    }
    status
}

pub(super) unsafe extern "C" fn pop_frame(env: Env, result: JObject) -> JObject {
    // SAFETY: C passes the calling thread's environment, and null or a root.
    unsafe {
        running_leaf(env, |thread| {
            let object = Local::from_root(result).map(|kept| thread.obj(kept));
            if !thread.pop_local_frame() {
                return result;
            }
            object.map_or(std::ptr::null_mut(), |object| thread.local_reference(object).root())
        })
    }
}
