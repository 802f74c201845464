//! The environment itself: its memory, version, capabilities and end.

use std::ffi::c_char;
use std::sync::atomic::Ordering;

use jvm_runtime::base::interests;
use jvm_runtime::meta::all_classes;
use jvm_runtime::{debug, link};
use parking_lot::Mutex;

use crate::call::{Call, if_in_vm, in_vm, locals};
use crate::capability::{self, *};
use crate::environment::{Environment, environments, feature};
use crate::error::{self, Error, Result, require};
use crate::memory::{self, Array, Out};
use crate::{events, phase};

/// A `jvmtiCapabilities` has this many words, and all known bits in the first two.
const CAPABILITY_WORDS: usize = 4;

pub(crate) fn allocate(_: &Environment, size: i64, result: Out<*mut u8>) -> Result {
    result.set(memory::allocate(usize::try_from(size).map_err(|_| Error::IllegalArgument)?)?)
}

pub(crate) fn deallocate(_: &Environment, address: usize) -> Result {
    // SAFETY: the agent gives back what it has got.
    unsafe { memory::deallocate(address as *mut u8) };
    Ok(())
}

pub(crate) fn version(_: &Environment, result: Out<i32>) -> Result {
    result.set(if feature() == 8 { 0x3001_0203 } else { 0x3000_0000 | i32::from(feature()) << 16 })
}

pub(crate) fn phase(env: &Environment, result: Out<i32>) -> Result {
    result.set(match env.phase() {
        phase::ON_LOAD => 1,
        phase::PRIMORDIAL => 2,
        phase::START => 6,
        phase::LIVE => 4,
        _ => 8,
    })
}

pub(crate) fn error_name(_: &Environment, code: i32, result: Out<*mut c_char>) -> Result {
    result.set(memory::text(error::name_of(code).ok_or(Error::IllegalArgument)?.as_bytes())?)
}

/// A location is the index of a bytecode.
pub(crate) fn location_format(_: &Environment, result: Out<i32>) -> Result {
    result.set(1)
}

pub(crate) fn storage(env: &Environment, result: Out<usize>) -> Result {
    result.set(env.storage.load(Ordering::Acquire))
}

pub(crate) fn set_storage(env: &Environment, data: usize) -> Result {
    env.storage.store(data, Ordering::Release);
    Ok(())
}

fn to_c(bits: Capabilities) -> [u32; CAPABILITY_WORDS] {
    [bits as u32, (bits >> 32) as u32, 0, 0]
}

fn from_c(words: Array<u32>) -> Result<Capabilities> {
    words.read(2).map(|words| u64::from(words[0]) | u64::from(words[1]) << 32)
}

pub(crate) fn capabilities(env: &Environment, result: Out<[u32; CAPABILITY_WORDS]>) -> Result {
    result.set(to_c(env.capabilities.load(Ordering::Acquire)))
}

fn potential(env: &Environment) -> Capabilities {
    let taken = environments().iter().fold(0, |all, other| all | other.capabilities.load(Ordering::Acquire));
    let too_late = if env.retransforms.get() == Some(&false) { RETRANSFORM_CLASSES } else { 0 };
    capability::offered(feature()) & !(taken & SOLO) & !too_late | env.capabilities.load(Ordering::Acquire)
}

pub(crate) fn potential_capabilities(env: &Environment, result: Out<[u32; CAPABILITY_WORDS]>) -> Result {
    result.set(to_c(potential(env)))
}

pub(crate) fn add_capabilities(env: &'static Environment, wanted: Array<u32>) -> Result {
    static ADDING: Mutex<()> = Mutex::new(());

    let wanted = from_c(wanted)?;
    {
        let _adding = ADDING.lock();
        require(wanted & !potential(env) == 0, Error::NotAvailable)?;
        env.capabilities.fetch_or(wanted, Ordering::AcqRel);
    }
    // Only debuggable code keeps the locks that no other thread can see.
    let lists_locks = wanted & (OWNED_MONITOR_INFO | OWNED_MONITOR_DEPTH_INFO) != 0;
    if wanted & DEBUGGING != 0 || lists_locks && phase::current() == phase::ON_LOAD {
        interests::make_debuggable();
    }
    let prepare = || {
        if wanted & (REDEFINE_CLASSES | RETRANSFORM_CLASSES) != 0 {
            link::expect_redefinition();
        }
        if wanted & (VIRTUAL_THREADS | SUSPEND) != 0 {
            debug::report_mounts();
        }
        Ok(())
    };
    in_vm(env, |_| prepare()).or_else(|_| prepare())
}

pub(crate) fn relinquish_capabilities(env: &Environment, unwanted: Array<u32>) -> Result {
    env.capabilities.fetch_and(!from_c(unwanted)?, Ordering::AcqRel);
    Ok(())
}

pub(crate) fn dispose(env: &'static Environment) -> Result {
    env.retire();
    if !if_in_vm(env, undo_requests) {
        events::update(None);
    }
    Ok(())
}

fn undo_requests(Call { env, thread, .. }: &mut Call<'_>) {
    for target in locals(thread, env.threads.lock().living(thread).map(|(object, _)| object).collect::<Vec<_>>()) {
        events::forget_thread_wishes(env, thread, target);
    }
    events::update(Some(thread));
    *env.tags.lock() = Default::default();
    *env.thread_storage.lock() = Default::default();
    if env.capabilities.load(Ordering::Acquire) & SOLO & DEBUGGING == 0 {
        return;
    }
    let classes = all_classes(*thread);
    for &class in &classes {
        thread.mirror(class);
    }
    for class in classes {
        if env.has(BREAKPOINT_EVENTS) {
            debug::clear_breakpoints(thread, class);
        }
        for (needs, for_stores) in [(FIELD_ACCESS_EVENTS, false), (FIELD_MODIFICATION_EVENTS, true)] {
            if env.has(needs) {
                debug::clear_watches(thread, class, for_stores);
            }
        }
    }
}
