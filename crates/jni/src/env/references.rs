//! Local, global and weak references, and monitors.

use jvm_heap::{Hold, Slot};
use jvm_runtime::{Local, Thread, emit, sync, throw, vm};
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{ERROR, OK};
use crate::entry::{Env, JObject, entry, running_leaf};
use crate::environment::{self, Environment};
use crate::leaf::{self, Reference, leaf};

/// HotSpot's `MaxJNILocalCapacity`.
const MAX_LOCAL_CAPACITY: i32 = 1 << 16;

/// The slots that C owns, by address. Deleting anything else is ignored.
static GLOBALS: Mutex<FxHashMap<usize, Slot>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

pub(crate) fn is_global(address: usize) -> bool {
    GLOBALS.lock().contains_key(&address)
}

fn hand_out(slot: Slot) -> usize {
    GLOBALS.lock().insert(slot.address(), slot);
    slot.address()
}

entry! {
    pub(super) fn is_virtual_thread(thread, object: Option<Local>) -> bool {
        Ok(object.is_some_and(|object| thread.obj(object).is_a(&jvm_runtime::sync::VIRTUAL_THREAD)))
    }

    pub(super) fn new_global(thread, object: Option<Local>) -> usize {
        let Some(object) = object else { return Ok(0) };
        // SAFETY: the thread is running, so the object stays put.
        let address = hand_out(unsafe { vm().heap.slots().take(Hold::Strong, Some(thread.obj(object).ptr())) });
        emit!(GlobalMade { thread, address });
        Ok(address)
    }

    pub(super) fn new_weak(thread, object: Option<Local>) -> usize {
        // SAFETY: the thread is running, so the object stays put.
        Ok(object.map_or(0, |object| hand_out(unsafe { vm().heap.slots().take(Hold::Fleeting, Some(thread.obj(object).ptr())) })))
    }

    pub(super) fn delete_global(_thread, reference: usize) {
        if let Some(slot) = GLOBALS.lock().remove(&reference) {
            emit!(GlobalDeleted { address: reference });
            // SAFETY: C owned the slot, and has given it up.
            unsafe { vm().heap.slots().free(slot) };
        }
        Ok(())
    }

    pub(super) fn monitor_enter(thread, object: Option<Local>) -> i32 {
        Ok(throw::if_null(thread, object).map(|object| sync::monitor_enter(thread, object)).map_or(ERROR, |()| OK))
    }

    pub(super) fn monitor_exit(thread, object: Option<Local>) -> i32 {
        Ok(throw::if_null(thread, object).and_then(|object| sync::monitor_exit(thread, object)).map_or(ERROR, |()| OK))
    }
}

leaf! {
    pub(super) fn new_local(thread, object: Reference) -> JObject {
        Ok(leaf::new_local(thread, object.get(thread)))
    }

    pub(super) fn is_same(thread, first: Reference, second: Reference) -> u8 {
        Ok(u8::from(first.get(thread) == second.get(thread)))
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
        if environment::is_local_reference(thread, reference) {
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
    unsafe { running_leaf(env, |thread| environment::delete_local(thread, reference)) }
}

pub(super) extern "C" fn ensure_capacity(_: Env, capacity: i32) -> i32 {
    if (0..=MAX_LOCAL_CAPACITY).contains(&capacity) { OK } else { ERROR }
}

pub(super) unsafe extern "C" fn push_frame(env: Env, capacity: i32) -> i32 {
    let status = ensure_capacity(env, capacity);
    if status == OK {
        // SAFETY: C passes the calling thread's environment.
        unsafe { running_leaf(env, |thread| Environment::of(thread).frames.push(thread)) };
    }
    status
}

pub(super) unsafe extern "C" fn pop_frame(env: Env, result: JObject) -> JObject {
    // SAFETY: C passes the calling thread's environment, and null or a root.
    unsafe {
        running_leaf(env, |thread| {
            let object = Local::from_root(result).map(|kept| thread.obj(kept));
            if !Environment::of(thread).frames.pop(thread) {
                return result;
            }
            leaf::new_local(thread, object)
        })
    }
}
