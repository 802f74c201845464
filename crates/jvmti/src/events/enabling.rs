//! Which events are wanted, and telling the runtime so.

use std::sync::OnceLock;
use std::sync::atomic::Ordering;

use jvm_runtime::base::interests::{self, Interests};
use jvm_runtime::events::Listening;
use jvm_runtime::{Local, Obj, Thread, debug};
use parking_lot::Mutex;

use super::allocations::restart_sampling;
use super::background::report_freed;
use super::kinds::{Kind, Scope};
use crate::call::{Call, NamedThread, Parameter, if_in_vm, in_vm};
use crate::capability::RETRANSFORM_CLASSES;
use crate::environment::{Environment, Events, environments};
use crate::error::{Error, Result, require};
use crate::memory::Array;
use crate::phase;
use crate::targets::{look_at, require_alive};

pub(super) static LISTENING: OnceLock<Listening> = OnceLock::new();

/// Held while what is wanted is worked out and passed on.
static UPDATING: Mutex<()> = Mutex::new(());

fn tracing_for(events: Events) -> Interests {
    let pairs = [
        (Kind::SingleStep, interests::STEPS),
        (Kind::MethodEntry, interests::ENTRIES),
        (Kind::MethodExit, interests::EXITS),
    ];
    pairs.into_iter().filter(|(kind, _)| events & kind.bit() != 0).map(|pair| pair.1).sum()
}

/// Passes on what all environments want. It needs the calling thread once the VM is live.
pub(crate) fn update(thread: Option<&mut Thread>) {
    let updating = UPDATING.lock();
    let (mut everywhere, mut anywhere) = (0, 0);
    for env in environments() {
        let heard = Kind::ALL
            .iter()
            .filter(|kind| env.callbacks[kind.index()].load(Ordering::Acquire) != 0 && env.has(kind.needs()));
        let heard: Events = heard.map(|kind| kind.bit()).sum();
        everywhere |= heard & env.enabled.load(Ordering::Acquire);
        anywhere |= heard & (env.enabled.load(Ordering::Acquire) | env.enabled_anywhere.load(Ordering::Acquire));
    }
    let wanted: Vec<_> =
        Kind::ALL.iter().filter(|kind| anywhere & kind.bit() != 0).flat_map(|kind| kind.sources()).collect();
    if let Some(listening) = LISTENING.get() {
        for source in Kind::ALL.iter().flat_map(|kind| kind.sources()) {
            listening.want(*source, wanted.contains(&source));
        }
    }
    let is_live = phase::current() == phase::LIVE;
    let [throws, catches] = [Kind::Exception, Kind::ExceptionCatch].map(|kind| is_live && anywhere & kind.bit() != 0);
    debug::watch_exceptions(throws, catches);
    let has_begun = debug::trace_all(if is_live { tracing_for(everywhere) } else { 0 });
    drop(updating);
    if let Some(thread) = thread.filter(|_| has_begun) {
        debug::drop_all_code(thread);
    }
}

/// [`update`] from a function that may be called with or without a thread.
fn update_from_c(env: &'static Environment) {
    if !if_in_vm(env, |call| update(Some(call.thread))) {
        update(None);
    }
}

/// Passes on what the environments want of one thread.
fn update_thread(thread: &mut Thread, target: Local) {
    let updating = UPDATING.lock();
    let enabled =
        environments().into_iter().filter_map(|env| Some(env.threads.lock().get(thread, thread.obj(target))?.enabled));
    let has_begun = debug::trace(thread, target, tracing_for(enabled.fold(0, |all, events| all | events)));
    drop(updating);
    if has_begun && let Ok(Some(code)) = look_at(thread, target, |target| Ok(target.all_code())) {
        code.invalidate(thread);
    }
}

fn change_thread_events(env: &Environment, thread: &Thread, target: Obj<'_>, change: impl FnOnce(Events) -> Events) {
    let mut threads = env.threads.lock();
    let wishes = threads.entry(thread, target);
    wishes.enabled = change(wishes.enabled);
    if wishes.enabled == 0 && wishes.frame_pops.is_empty() {
        threads.remove(thread, target);
    }
    env.enabled_anywhere.store(threads.values().fold(0, |all, wishes| all | wishes.enabled), Ordering::Release);
}

/// For a thread that ends, or for all threads of an environment that does.
pub(crate) fn forget_thread_wishes(env: &Environment, thread: &mut Thread, target: Local) {
    if env.threads.lock().remove(thread, thread.obj(target)).is_some() {
        change_thread_events(env, thread, thread.obj(target), |_| 0);
        update_thread(thread, target);
        update(Some(thread));
    }
}

/// `SetEventNotificationMode`
pub(crate) fn set_mode(env: &'static Environment, mode: i32, number: i32, target: usize) -> Result {
    let checked = || {
        let kind = Kind::of(number).ok_or(Error::InvalidEventType)?;
        require(target == 0 || kind.scope() == Scope::Thread, Error::IllegalArgument)?;
        require(matches!(mode, 0 | 1), Error::IllegalArgument)?;
        require(mode == 0 || env.has(kind.needs()), Error::MustPossessCapability)?;
        if kind == Kind::ClassFileLoadHook && mode == 1 {
            env.retransforms.get_or_init(|| env.has(RETRANSFORM_CLASSES));
        }
        Ok((kind, move |events: Events| if mode == 1 { events | kind.bit() } else { events & !kind.bit() }))
    };
    let finish = |call: &mut Call<'_>, kind| {
        update(Some(call.thread));
        if kind == Kind::SampledObjectAlloc && mode == 1 {
            restart_sampling(call.thread);
        }
        Ok(())
    };
    if target != 0 {
        return in_vm(env, |call| {
            // SAFETY: the agent passes a `jthread`.
            let NamedThread(target) = unsafe { NamedThread::read(call.thread, target, 0.0) }?;
            require_alive(call.thread, target)?;
            let (kind, change) = checked()?;
            change_thread_events(env, call.thread, call.thread.obj(target), change);
            update_thread(call.thread, target);
            finish(call, kind)
        });
    }
    let (kind, change) = checked()?;
    if kind == Kind::ObjectFree {
        // What has died so far is reported, or dropped, under the old mode.
        if_in_vm(env, |call| report_freed(env, call.thread));
    }
    let _ = env.enabled.fetch_update(Ordering::AcqRel, Ordering::Acquire, |events| Some(change(events)));
    if in_vm(env, |call| finish(call, kind)).is_err() {
        update(None);
    }
    Ok(())
}

pub(crate) fn set_callbacks(env: &'static Environment, callbacks: Option<Array<usize>>, size: i32) -> Result {
    require(size >= 0, Error::IllegalArgument)?;
    let places = &env.callbacks[Kind::VmInit.index()..];
    let count = places.len().min(size as usize / size_of::<usize>());
    let given = callbacks.map_or(Ok(Vec::new()), |callbacks| callbacks.read(count as i32))?;
    for (index, place) in places.iter().enumerate() {
        place.store(given.get(index).copied().unwrap_or(0), Ordering::Release);
    }
    update_from_c(env);
    Ok(())
}

/// An extension's event is enabled by its callback, but for those of virtual threads, which are enabled as others are.
pub(crate) fn set_extension_callback(env: &'static Environment, number: i32, callback: usize) -> Result {
    let kind = Kind::of(number).filter(|kind| kind.is_extension()).ok_or(Error::IllegalArgument)?;
    env.callbacks[kind.index()].store(callback, Ordering::Release);
    if kind == Kind::ClassUnload {
        env.enabled.fetch_or(kind.bit(), Ordering::AcqRel);
    }
    update_from_c(env);
    Ok(())
}
