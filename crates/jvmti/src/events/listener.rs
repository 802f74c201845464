//! Turning the runtime's events into those of agents.

use std::ffi::CString;
use std::sync::atomic::{AtomicBool, Ordering};

use jvm_runtime::base::interests;
use jvm_runtime::events::{self, Event, EventKind, Stage, Transition, Wait};
use jvm_runtime::meta::MemberId;
use jvm_runtime::thread::Activation;
use jvm_runtime::{ClassRef, FieldRef, KnownClass, Load, Local, Thread, Value, debug, link, sync};

use super::enabling::{LISTENING, forget_thread_wishes, update};
use super::kinds::Kind;
use super::post::Argument::{self, Jni, Object, Own, Word};
use super::post::{is_wanted, post, post_in_pause, post_to};
use super::{allocations, background};
use crate::call::id_of;
use crate::capability::{EARLY_VM_START, HEAP_EXHAUSTION_EVENTS, THREAD_EXHAUSTION_EVENTS};
use crate::environment::environments;
use crate::targets::Location;
use crate::{phase, raw_monitors, suspension};

/// Starts to listen, once there is an agent. `unload` runs when the VM has died.
pub(crate) fn listen(unload: fn(&mut Thread)) {
    use EventKind::*;
    let always = [
        Booting,
        Exiting,
        ThreadEnding,
        VirtualThreadMoved,
        VirtualThreadPolled,
        MethodExiting,
        FrameDropping,
        SuspensionBarred,
        Interrupted,
    ];
    LISTENING.get_or_init(|| {
        events::listen(&always, move |event| match event {
            Event::Exiting { thread } => die(thread, unload),
            event => hear(event),
        })
    });
}

fn hear(event: &mut Event<'_>) {
    match *event {
        Event::Booting { ref mut thread, stage } => start(thread, stage),
        Event::ClassLoaded { ref mut thread, class } => {
            post_object(thread, Kind::ClassLoad, |it| it.mirror(class), &[])
        }
        Event::ClassPrepared { ref mut thread, class } => {
            post_object(thread, Kind::ClassPrepare, |it| it.mirror(class), &[])
        }
        Event::Class { step: jvm_loader::Event::Unloaded { class, .. } } if class.file().is_some() => {
            background::note_unloaded(class)
        }
        Event::ThreadBegun { ref mut thread } => post(thread, Kind::ThreadStart, &[Jni, Own]),
        Event::ThreadEnding { ref mut thread } => end_thread(thread, Kind::ThreadEnd),
        Event::VirtualThreadMoved { ref mut thread, object, transition } => follow(thread, object, transition),
        Event::VirtualThreadPolled { ref mut thread } => thread.scope(|thread| {
            if let Some(own) = thread.owner().filter(|_| !debug::is_in_transition(thread)) {
                suspension::hold(thread, thread.local(own));
            }
        }),
        Event::SuspensionBarred { ref mut thread, is_barred } => suspension::set_barred(thread, is_barred),
        Event::Interrupted {} => raw_monitors::note_interrupt(),

        Event::MonitorContending { ref mut thread, object } => {
            post_object(thread, Kind::MonitorContendedEnter, |_| object, &[])
        }
        Event::Waited { ref mut thread, wait: Wait::Monitor(object), .. } => {
            post_object(thread, Kind::MonitorContendedEntered, |_| object, &[])
        }
        Event::MonitorWaiting { ref mut thread, object, timeout } => {
            post_object(
                thread,
                Kind::MonitorWait,
                |_| object,
                &[Word(timeout.map_or(0, |it| it.as_millis() as usize))],
            );
        }
        Event::Waited { ref mut thread, wait: Wait::Notification { object, has_timed_out, .. }, .. } => {
            post_object(thread, Kind::MonitorWaited, |_| object, &[Word(has_timed_out.into())]);
        }

        Event::Step { ref mut thread } => post_here(thread, Kind::SingleStep, &[]),
        Event::Breakpoint { ref mut thread } => post_here(thread, Kind::Breakpoint, &[]),
        Event::MethodEntered { ref mut thread } => post_here(thread, Kind::MethodEntry, &[]),
        Event::MethodExiting { ref mut thread, result } => exit_method(thread, result),
        Event::FrameDropping { thread } => _ = take_frame_pops(thread),
        Event::FieldAccessing { ref mut thread, field, object, stored } => access_field(thread, field, object, stored),
        Event::ExceptionArisen { ref mut thread } => thread.scope(throw),
        Event::ExceptionCaught { ref mut thread, exception } => {
            post_here(thread, Kind::ExceptionCatch, &[Object(Some(exception))])
        }

        Event::NativeBinding { ref mut thread, method, ref mut address } => {
            let rest = [Word(id_of(method)), Word(**address), Word(std::ptr::from_mut(*address).expose_provenance())];
            for env in environments() {
                let first = if env.phase() == phase::PRIMORDIAL { [Word(0), Word(0)] } else { [Jni, Own] };
                post_to(env, thread, Kind::NativeMethodBind, &[&first[..], &rest].concat());
            }
        }
        Event::Allocated { ref mut thread, object } => allocations::report(thread, object),
        Event::OutOfMemory { ref mut thread, message } => exhaust(thread, message, false),
        Event::OutOfThreads { ref mut thread, message } => exhaust(thread, message, true),
        Event::Collecting {} => post_in_pause(Kind::GarbageCollectionStart),
        Event::Collected { .. } => {
            post_in_pause(Kind::GarbageCollectionFinish);
            background::note_collection();
        }
        Event::CodeInstalled { code } => background::note_installed(code),
        Event::StubsMapped { ref mut thread, ref range } => {
            for env in environments() {
                background::report_stubs(env, thread, range);
            }
        }
        Event::DumpRequested { ref mut thread } => post(thread, Kind::DataDumpRequest, &[]),
        _ => {}
    }
}

fn start(thread: &mut Thread, stage: Stage) {
    phase::enter(if stage == Stage::Core { phase::EARLY_START } else { phase::START });
    for env in environments().into_iter().filter(|env| env.has(EARLY_VM_START) == (stage == Stage::Core)) {
        post_to(env, thread, Kind::VmStart, &[Jni]);
    }
}

/// The library has booted, on the main thread.
pub(crate) fn go_live(thread: &mut Thread) {
    phase::enter(phase::LIVE);
    if !environments().is_empty() {
        if interests::is_debuggable() {
            load_common_exceptions(thread);
        }
        update(Some(thread));
        allocations::restart_sampling(thread);
        post(thread, Kind::VmInit, &[Jni, Own]);
        post(thread, Kind::ThreadStart, &[Jni, Own]);
    }
}

/// A debugger can name only the classes that are loaded, and HotSpot has these from the start.
fn load_common_exceptions(thread: &mut Thread) {
    let names = [
        "java/lang/ArithmeticException",
        "java/lang/ArrayStoreException",
        "java/lang/ClassCastException",
        "java/lang/ClassNotFoundException",
        "java/lang/IllegalArgumentException",
        "java/lang/IllegalMonitorStateException",
        "java/lang/NoClassDefFoundError",
        "java/lang/NullPointerException",
    ];
    if names.into_iter().try_for_each(|name| KnownClass::new(name).initialize(thread).map(drop)).is_err() {
        thread.clear_exception();
    }
}

fn die(thread: &mut Thread, unload: fn(&mut Thread)) {
    static HAS_DIED: AtomicBool = AtomicBool::new(false);
    if !HAS_DIED.swap(true, Ordering::AcqRel) {
        background::do_work(thread);
        for env in environments() {
            background::report_freed(env, thread);
        }
        post(thread, Kind::VmDeath, &[Jni]);
        phase::enter(phase::DEAD);
        update(None);
        unload(thread);
    }
}

fn end_thread(thread: &mut Thread, kind: Kind) {
    post(thread, kind, &[Jni, Own]);
    thread.scope(|thread| {
        let Some(own) = thread.owner().map(|own| thread.local(own)) else { return };
        for env in environments() {
            env.thread_storage.lock().remove(thread, thread.obj(own));
            forget_thread_wishes(env, thread, own);
        }
    });
}

fn follow(thread: &mut Thread, object: Local, transition: Transition) {
    match transition {
        Transition::Mounting => suspension::hold(thread, object),
        Transition::Started | Transition::Mounted => {
            suspension::hold(thread, object);
            if transition == Transition::Started {
                post(thread, Kind::VirtualThreadStart, &[Jni, Own]);
            }
            post(thread, Kind::VirtualThreadMount, &[Jni, Own]);
        }
        Transition::Unmounting | Transition::Ending => {
            suspension::hold(thread, object);
            post(thread, Kind::VirtualThreadUnmount, &[Jni, Own]);
            if transition == Transition::Ending {
                end_thread(thread, Kind::VirtualThreadEnd);
            }
        }
        // The carrier may have been suspended while it ran the virtual thread.
        Transition::Unmounted => sync::wait_while_suspended(thread),
    }
}

/// For an event that has the thread, an object, and the `rest`.
fn post_object(thread: &mut Thread, kind: Kind, object: impl FnOnce(&Thread) -> Local, rest: &[Argument]) {
    if thread.owner().is_some() && is_wanted(kind, Some(thread)) {
        thread.scope(|thread| post(thread, kind, &[&[Jni, Own, Object(Some(object(thread)))], rest].concat()));
    }
}

/// For an event that has the thread, the top frame's method and location, and the `rest`.
fn post_here(thread: &mut Thread, kind: Kind, rest: &[Argument]) {
    let is_heard = is_wanted(kind, Some(thread)) && !debug::is_in_transition(thread);
    let top = thread.activations().next().filter(|_| is_heard);
    if let Some(Location { method, index }) = top.map(Location::of) {
        post(thread, kind, &[&[Jni, Own, Word(method), Word(index.max(0) as usize)], rest].concat());
    }
}

/// The environments that have asked for the end of the top frame, which they now no longer do.
fn take_frame_pops(thread: &Thread) -> Vec<&'static crate::environment::Environment> {
    let asks = |env: &&crate::environment::Environment| {
        let mut threads = env.threads.lock();
        let Some(wishes) =
            thread.owner().and_then(|own| threads.get(thread, own)).filter(|it| !it.frame_pops.is_empty())
        else {
            return false;
        };
        let height = thread.height();
        let has_asked = wishes.frame_pops.contains(&height);
        wishes.frame_pops.retain(|&wanted| wanted < height);
        has_asked
    };
    environments().into_iter().filter(asks).collect()
}

fn exit_method(thread: &mut Thread, result: Option<Value>) {
    let Some(method) = thread.methods().next() else { return };
    let value = Argument::value(thread, result.unwrap_or(Value::Void));
    let arguments = [Jni, Own, Word(id_of(method)), Word(result.is_none().into()), value];
    if is_wanted(Kind::MethodExit, Some(thread)) && !debug::is_in_transition(thread) {
        post(thread, Kind::MethodExit, &arguments);
    }
    for env in take_frame_pops(thread) {
        post_to(env, thread, Kind::FramePop, &arguments[..4]);
    }
}

fn access_field(thread: &mut Thread, field: FieldRef, object: Option<Local>, stored: Option<Value>) {
    let place =
        [Object(Some(thread.mirror(field.class().host()))), Object(object), Word(MemberId::of_field(field).0 as usize)];
    let Some(value) = stored else { return post_here(thread, Kind::FieldAccess, &place) };
    let letter = match field.descriptor()[0] {
        b'[' => b'L',
        letter => letter,
    };
    post_here(
        thread,
        Kind::FieldModification,
        &[&place[..], &[Word(letter.into()), Argument::value(thread, value)]].concat(),
    );
}

fn throw(thread: &mut Thread) {
    let Some(exception) = is_wanted(Kind::Exception, Some(thread)).then(|| thread.take_exception()).flatten() else {
        return;
    };
    let catcher = find_catcher(thread, thread.class_of(exception)).map(Location::of);
    let Location { method, index } = catcher.unwrap_or(Location { method: 0, index: 0 });
    post_here(thread, Kind::Exception, &[Object(Some(exception)), Word(method), Word(index as usize)]);
    thread.throw(exception);
}

/// The handler that will get an exception of this class, unless native code does. It loads nothing, as the stack may be full.
fn find_catcher(thread: &Thread, class: ClassRef) -> Option<Activation> {
    thread.activations().find_map(|Activation { method, bci }| {
        let catches = |index: u16| match link::resolved_class(*method.origin(), index) {
            Some(caught) => class.is_subtype_of(caught),
            None => class.ancestry().any(|supertype| method.origin().constant_names(index, supertype)),
        };
        let mut covering =
            method.member().code()?.handlers().filter(|it| (it.start.into()..it.end.into()).contains(&bci));
        covering
            .find(|it| it.catch_type == 0 || catches(it.catch_type))
            .map(|it| Activation { method, bci: it.target.into() })
    })
}

fn exhaust(thread: &mut Thread, message: &str, is_threads: bool) {
    const WILL_THROW: usize = 1;
    let (needs, flags) = match message {
        _ if is_threads => (THREAD_EXHAUSTION_EVENTS, WILL_THROW | 4),
        "Java heap space" => (HEAP_EXHAUSTION_EVENTS, WILL_THROW | 2),
        _ => (0, WILL_THROW),
    };
    let message = CString::new(message).unwrap_or_default();
    for env in environments().into_iter().filter(|env| env.has(needs)) {
        post_to(env, thread, Kind::ResourceExhausted, &[Jni, Word(flags), Word(0), Word(message.as_ptr().addr())]);
    }
}
