//! Threads: what they are, and suspending, stopping and starting them.

use std::ffi::c_char;
use std::sync::atomic::Ordering;

use jvm_jni::tools;
use jvm_natives::system::virtual_threads::status_of;
use jvm_runtime::meta::{THREAD, THROWABLE};
use jvm_runtime::thread::{IS_INTERRUPTED, NAME, STATUS, Status};
use jvm_runtime::{KnownClass, KnownField, KnownMethod, Local, Obj, Reference, Thread, library, sync};

use crate::call::{Call, JavaThread, NamedThread, object_at, thread_in};
use crate::capability::VIRTUAL_THREADS;

use crate::error::{Error, Result, code_of, require};
use crate::memory::{self, Array, JObject, Out};
use crate::suspension::{self, is_suspended, require_still};
use crate::targets::{carrier_of, is_alive, is_virtual, require_alive};

static PRIORITY: KnownField<i32> = KnownField::new(&THREAD, "priority");
static DAEMON: KnownField<u8> = KnownField::new(&THREAD, "daemon");
static CONTEXT_LOADER: KnownField<Reference> = KnownField::new(&THREAD, "contextClassLoader");

const SUSPENDED: i32 = 0x10_0000;
const INTERRUPTED: i32 = 0x20_0000;
const IN_NATIVE: i32 = 0x40_0000;
/// The state of a carrier while it runs a virtual thread: alive, and waiting indefinitely.
const CARRYING: i32 = 0x91;

pub(super) fn platform_threads(thread: &mut Thread) -> Vec<Local> {
    let mut all = thread.platform_threads();
    all.retain(|&object| is_alive(thread, thread.obj(object)));
    all
}

pub(crate) fn all(call: &mut Call<'_>, count: Out<i32>, list: Out<*mut JObject>) -> Result {
    let all = platform_threads(call.thread);
    call.give_list(count, list, &all)
}

pub(crate) fn current(call: &mut Call<'_>, result: Out<JObject>) -> Result {
    call.give(result, call.thread.owner().map(|own| call.thread.local(own)))
}

/// `running` is what runs on the thread's carrier, if it has one and that is stopped.
pub(super) fn state_of(own: &Thread, object: Obj<'_>, running: Option<&Thread>) -> i32 {
    let status = match running {
        Some(running) if running.owner() != Some(object) && !is_virtual(object) => CARRYING,
        // A thread that has been notified wants the monitor, even before it has woken.
        Some(running)
            if running.contended_object().is_some() && !sync::awaits_notification(running) && is_in_wait(running) =>
        {
            Status::Blocked as i32
        }
        Some(running) if status_of(own, object) == Status::Runnable as i32 && running.carrier().is_in_c() => {
            Status::Runnable as i32 | IN_NATIVE
        }
        _ => status_of(own, object),
    };
    // A carrier only mirrors the interrupt of its virtual thread.
    let is_interrupted = status != CARRYING && object.get(&IS_INTERRUPTED) != 0;
    let flags = [(is_suspended(own, object), SUSPENDED), (is_interrupted, INTERRUPTED)];
    flags.into_iter().filter(|flag| flag.0 && is_alive(own, object)).fold(status, |state, flag| state | flag.1)
}

fn is_in_wait(thread: &Thread) -> bool {
    thread.has_status(Status::Waiting) || thread.has_status(Status::TimedWaiting)
}

pub(crate) fn state(call: &mut Call<'_>, JavaThread(target): JavaThread, result: Out<i32>) -> Result {
    let thread = &mut *call.thread;
    let carrier = carrier_of(thread.obj(target)).map(|carrier| thread.local(carrier));
    let seen =
        carrier.and_then(|carrier| thread.handshake(carrier, |own, other| state_of(own, own.obj(target), Some(other))));
    result.set(seen.unwrap_or_else(|| state_of(thread, thread.obj(target), None)))
}

/// A `jvmtiThreadInfo`.
#[repr(C)]
pub(crate) struct ThreadInfo {
    name: *mut c_char,
    priority: i32,
    is_daemon: bool,
    group: JObject,
    context_loader: JObject,
}

pub(super) fn group_of<'t>(thread: &'t Thread, object: Obj<'t>) -> Option<Obj<'t>> {
    static GROUP: KnownField<Reference> = KnownField::new(&THREAD, "group");
    static CONSTANTS: KnownClass = KnownClass::new("java/lang/Thread$Constants");
    static VIRTUAL_GROUP: KnownField<Reference> = KnownField::new(&CONSTANTS, "VTHREAD_GROUP");
    match status_of(thread, object) {
        status if status == Status::Terminated as i32 => None,
        _ if is_virtual(object) => thread.mirror_obj(CONSTANTS.loaded()?).get_ref(&VIRTUAL_GROUP),
        _ => object.get_ref(&GROUP),
    }
}

pub(crate) fn info(call: &mut Call<'_>, JavaThread(target): JavaThread, result: Out<ThreadInfo>) -> Result {
    const NORMAL_PRIORITY: i32 = 5;
    let (thread, null) = (&*call.thread, std::ptr::null_mut());
    let object = thread.obj(target);
    let name = memory::text(&object.get_ref(&NAME).map(Obj::to_mutf8).unwrap_or_default())?;
    let (priority, is_daemon) =
        if is_virtual(object) { (NORMAL_PRIORITY, true) } else { (object.get(&PRIORITY), object.get(&DAEMON) != 0) };
    let (group, loader) = (group_of(thread, object).map(|it| thread.local(it)), thread.field(target, &CONTEXT_LOADER));
    result.set(ThreadInfo { name, priority, is_daemon, group: null, context_loader: null })?;
    // SAFETY: they are fields of the result.
    unsafe {
        call.give_at(&raw mut (*result.place()).group, group);
        call.give_at(&raw mut (*result.place()).context_loader, loader);
    }
    Ok(())
}

pub(crate) fn suspend(call: &mut Call<'_>, JavaThread(target): JavaThread) -> Result {
    suspension::suspend(call.thread, target).map(|()| suspension::settle(call.thread, &[target]))
}

pub(crate) fn resume(call: &mut Call<'_>, NamedThread(target): NamedThread) -> Result {
    suspension::resume(call.thread, target)
}

/// The threads of an agent's list.
pub(super) fn listed(thread: &Thread, count: i32, list: &Array<usize>) -> Result<Vec<Result<Local>>> {
    // SAFETY: the agent passes `jthread`s.
    Ok(list.read(count)?.into_iter().map(|it| thread_in(thread, unsafe { object_at(thread, it) })).collect())
}

fn for_each(
    call: &mut Call<'_>,
    count: i32,
    list: Array<usize>,
    results: Array<i32>,
    act: fn(&mut Thread, Local) -> Result,
) -> Result<Vec<Local>> {
    let outcomes =
        listed(call.thread, count, &list)?.into_iter().map(|it| it.and_then(|it| act(call.thread, it).map(|()| it)));
    let outcomes: Vec<_> = outcomes.collect();
    results.fill(&outcomes.iter().map(|outcome| code_of(outcome.map(drop))).collect::<Vec<_>>());
    Ok(outcomes.into_iter().flatten().collect())
}

pub(crate) fn suspend_list(call: &mut Call<'_>, count: i32, list: Array<usize>, results: Array<i32>) -> Result {
    for_each(call, count, list, results, suspension::suspend)
        .map(|suspended| suspension::settle(call.thread, &suspended))
}

pub(crate) fn resume_list(call: &mut Call<'_>, count: i32, list: Array<usize>, results: Array<i32>) -> Result {
    for_each(call, count, list, results, suspension::resume).map(drop)
}

/// `SuspendAllVirtualThreads` and `ResumeAllVirtualThreads`
pub(crate) fn set_all_virtual<const SUSPENDS: bool>(
    call: &mut Call<'_>,
    count: i32,
    exceptions: Option<Array<usize>>,
) -> Result {
    require(call.env.has(VIRTUAL_THREADS), Error::MustPossessCapability)?;
    require(count >= 0, Error::IllegalArgument)?;
    let kept =
        if count == 0 { Vec::new() } else { listed(call.thread, count, &exceptions.ok_or(Error::NullPointer)?)? };
    let kept = kept.into_iter().collect::<Result<Vec<_>>>()?;
    require(kept.iter().all(|&it| is_virtual(call.thread.obj(it))), Error::InvalidThread)?;
    suspension::set_all_virtual(call.thread, &kept, SUSPENDS);
    Ok(())
}

pub(crate) fn stop(call: &mut Call<'_>, NamedThread(target): NamedThread, exception: Option<Local>) -> Result {
    let exception = exception.ok_or(Error::NullPointer)?;
    let thread = &mut *call.thread;
    require_alive(thread, target)?;
    require(thread.obj(exception).is_a(&THROWABLE), Error::InvalidObject)?;
    if is_virtual(thread.obj(target)) {
        require_still(thread, target)?;
    }
    let carrier = carrier_of(thread.obj(target)).map(|carrier| thread.local(carrier)).ok_or(Error::OpaqueFrame)?;
    sync::send_exception(thread, carrier, exception);
    Ok(())
}

pub(crate) fn interrupt(call: &mut Call<'_>, NamedThread(target): NamedThread) -> Result {
    static INTERRUPT: KnownMethod = KnownMethod::new(&THREAD, "interrupt", "()V");
    require_alive(call.thread, target)?;
    let object = call.thread.obj(target);
    if is_virtual(object) {
        return INTERRUPT.call(call.thread, &[target.into()]).map(drop).map_err(|_| call.failed(Error::Internal));
    }
    object.set(&IS_INTERRUPTED, 1);
    std::sync::atomic::fence(Ordering::SeqCst);
    sync::interrupt(object);
    Ok(())
}

pub(crate) fn run_agent(
    call: &mut Call<'_>,
    NamedThread(target): NamedThread,
    function: usize,
    argument: usize,
    priority: i32,
) -> Result {
    type Start = unsafe extern "C" fn(usize, jvm_jni::Env, usize);
    let (object, env) = (call.thread.obj(target), call.env.address());
    require(function != 0, Error::NullPointer)?;
    require(!is_virtual(object), Error::UnsupportedOperation)?;
    require((1..=10).contains(&priority), Error::InvalidPriority)?;
    require(object.get(&STATUS) == 0, Error::InvalidThread)?;
    object.set(&PRIORITY, priority);
    object.set(&DAEMON, 1);
    // SAFETY: the agent passes a `jvmtiStartFunction`.
    let start = move |jni| unsafe { std::mem::transmute::<usize, Start>(function)(env, jni, argument) };
    library::start_thread_with(call.thread, target, move |thread, _| {
        tools::in_local_frame(thread, |thread| tools::in_c(thread, start))
    })
    .map_err(|_| call.failed(Error::OutOfMemory))
}

pub(crate) fn storage(call: &mut Call<'_>, JavaThread(target): JavaThread, result: Out<usize>) -> Result {
    require_alive(call.thread, target)?;
    result.set(call.env.thread_storage.lock().get(call.thread, call.thread.obj(target)).map_or(0, |data| *data))
}

pub(crate) fn set_storage(call: &mut Call<'_>, JavaThread(target): JavaThread, data: usize) -> Result {
    require_alive(call.thread, target)?;
    let mut storage = call.env.thread_storage.lock();
    storage.tidy(call.thread);
    *storage.entry(call.thread, call.thread.obj(target)) = data;
    Ok(())
}
