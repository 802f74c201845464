//! A `java.lang.Thread` from its start to its end.

use super::attached::spawn_attached;
use super::census::census;
use crate::meta::{THREAD, THREAD_GROUP};
use crate::object::{FIELD_HOLDER, THREAD_HOLDER};
use crate::thread::{DAEMON, EETOP, NAME, STATUS, Status, Wakeup};
use crate::throw::{ILLEGAL_THREAD_STATE, OUT_OF_MEMORY};
use crate::{
    Global, KnownField, KnownMethod, Load, Local, Obj, Result, Thread, emit, memory, release, sync, throw, vm,
};

static PRIORITY: KnownField<i32> = KnownField::new(&THREAD, "priority");

static STACK_SIZE: KnownField<i64> = KnownField::new(&THREAD, "stackSize");

const NORMAL_PRIORITY: i32 = 5;

/// `Thread.start0`.
pub fn start_thread(thread: &mut Thread, object: Local) -> Result<()> {
    static RUN: KnownMethod = KnownMethod::new(&THREAD, "run", "()V");
    start_thread_with(thread, object, |thread, object| {
        // An uncaught exception stays pending, for the thread's end to report.
        let _ = RUN.call(thread, &[object.into()]);
    })
}

/// Starts a thread that runs `body` in place of its `run` method.
pub fn start_thread_with(
    thread: &mut Thread,
    object: Local,
    body: impl FnOnce(&mut Thread, Option<Local>) + Send + 'static,
) -> Result<()> {
    let java = thread.obj(object);
    if java.get(&EETOP) != 0 {
        return Err(throw::empty(thread, &ILLEGAL_THREAD_STATE));
    }
    let asked = usize::try_from(java.get(&STACK_SIZE)).ok().filter(|&size| size != 0);
    let stack_size = asked.unwrap_or(vm().options.stack_size);
    let (daemon, wakeup, root) = (java.get(&DAEMON) != 0, Wakeup::take(), Global::strong(Some(java)));
    let name = java.get_ref(&NAME).map(Obj::to_text).unwrap_or_default();
    // The thread counts as alive from here, so that the starter need not wait for it.
    java.set(&EETOP, wakeup.address());
    java.set(&STATUS, Status::Runnable as i32);
    census().add(daemon);

    let started = spawn_attached(&name, stack_size, wakeup, move |thread| {
        thread.set_object(root.get(thread));
        thread.carrier().daemon.set(daemon);
        let object = thread.local_of(&root);
        drop(root);
        emit!(ThreadBegun { thread });
        body(thread, object);
    });
    if started.is_none() {
        thread.obj(object).set(&EETOP, 0);
        thread.obj(object).set(&STATUS, 0);
        wakeup.give_back();
        census().remove(daemon);
        let message = "unable to create native thread: possibly out of memory or process/resource limits reached";
        emit!(OutOfThreads { thread, message });
        return Err(throw::new(thread, &OUT_OF_MEMORY, message));
    }
    Ok(())
}

/// Gives an attached thread its `java.lang.Thread`, by default in the main group.
pub fn create_thread_object(thread: &mut Thread, name: Option<&str>, group: Option<Local>, daemon: bool) -> Result<()> {
    static NAMED: KnownMethod = KnownMethod::new(&THREAD, "<init>", "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V");
    static UNNAMED: KnownMethod = KnownMethod::new(&THREAD, "<init>", "(Ljava/lang/ThreadGroup;Ljava/lang/Runnable;)V");
    static ADD: KnownMethod = KnownMethod::new(&THREAD_GROUP, "add", "(Ljava/lang/Thread;)V");

    let group = group.or_else(|| census().main_group(thread));
    // The constructor asks for the current thread, so the object must be that already.
    let object = THREAD.allocate(thread)?;
    if release().has_thread_holder {
        // It holds the status until the constructor has made the real one.
        let holder = FIELD_HOLDER.allocate(thread)?;
        thread.set_field(object, &THREAD_HOLDER, Some(holder));
    }
    thread.obj(object).set(&EETOP, thread.carrier().wakeup.address());
    thread.obj(object).set(&PRIORITY, NORMAL_PRIORITY);
    thread.set_object(Some(thread.obj(object)));
    thread.carrier().daemon.set(daemon);
    census().add(daemon);
    let name = name.map(|name| memory::new_string(thread, name)).transpose()?;
    let constructor = if name.is_some() { &NAMED } else { &UNNAMED };
    constructor.call(thread, &[object.into(), group.into(), name.into()])?;
    thread.obj(object).set(&DAEMON, daemon.into());
    // The library adds the first thread to its group by itself.
    if census().counts().started > 1 {
        ADD.call(thread, &[group.into(), object.into()])?;
    }
    thread.set_status(Status::Runnable);

    emit!(ThreadBegun { thread });
    Ok(())
}

/// Reports the pending exception, if any, as uncaught; then ends the Java thread and wakes those that join it.
pub(crate) fn end_java_thread(thread: &mut Thread) {
    static DISPATCH: KnownMethod = KnownMethod::new(&THREAD, "dispatchUncaughtException", "(Ljava/lang/Throwable;)V");
    static EXIT: KnownMethod = KnownMethod::new(&THREAD, "exit", "()V");

    let Some(object) = thread.object().map(|object| thread.local(object)) else { return };
    emit!(Uncaught { thread });
    if let Some(uncaught) = thread.take_exception()
        && DISPATCH.call(thread, &[object.into(), uncaught.into()]).is_err()
        && let Some(second) = thread.take_exception()
    {
        let name = thread.obj(object).get_ref(&NAME).map(Obj::to_text).unwrap_or_default();
        let class = thread.class_of(second);
        eprintln!("\nException: {class:?} thrown from the UncaughtExceptionHandler in thread \"{name}\"");
    }
    emit!(UncaughtHandled {});
    // Nothing is left to report a failure of these steps to.
    let _ = EXIT.call(thread, &[object.into()]);
    thread.clear_exception();
    emit!(ThreadEnding { thread });
    sync::release_all_monitors(thread);
    sync::monitor_enter(thread, object);
    // A thread that is suspended does not end, and leaves its monitor to others meanwhile.
    while sync::is_suspended(thread.obj(object)) {
        sync::try_monitor_exit(thread, thread.obj(object));
        sync::wait_while_suspended(thread);
        sync::monitor_enter(thread, object);
    }
    thread.set_status(Status::Terminated);
    thread.obj(object).set(&EETOP, 0);
    let _ = sync::notify(thread, object, true).and_then(|()| sync::monitor_exit(thread, object));
    thread.set_object(None);
    census().remove(thread.carrier().daemon.get());
}
