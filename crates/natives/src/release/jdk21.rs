//! JDK 21: virtual threads and scoped values.

use std::sync::atomic::AtomicI64;
use std::time::Duration;

use jvm_runtime::events::Transition;
use jvm_runtime::thread::Pinned;
use jvm_runtime::throw::ILLEGAL_ARGUMENT;
use jvm_runtime::{ClassRef, Local, Result, Thread, call, release, sync, throw, vm};

use super::{Alias, Changes};
use crate::lang::{stack_trace, stack_trace_elements, stack_walk};
use crate::system::virtual_threads::announce;
use crate::system::{thread_dump, virtual_threads};
use crate::table::{natives, nothing};

pub(super) const CHANGES: Changes = Changes {
    tables: &[
        natives!("java/lang/Class" {
            "getClassAccessFlagsRaw0" => |_: &mut Thread, class: ClassRef| i32::from(raw_access_flags(class)),
            "getClassFileVersion0" => class_file_version,
        }),
        natives!("java/lang/Thread" {
            "currentThread" => |thread: &mut Thread| thread.current_object().map(|object| thread.local(object)),
            "setCurrentThread" => |thread: &mut Thread, _: Local, current: Local| thread.set_current_object(current),
            "sleep0" => sleep,
            "getNextThreadIdOffset" => |_: &mut Thread| NEXT_THREAD_ID.as_ptr() as i64,
            "getStackTrace0" => stack_trace_of,
            "scopedValueCache" => |thread: &mut Thread| thread.scoped_value_cache().map(|cache| thread.local(cache)),
            "setScopedValueCache" => Thread::set_scoped_value_cache,
            // HotSpot drops a thread's bindings when its stack overflows, and finds them again in its frames. This VM
            // leaves them in the thread, so the library asks only when there are none.
            "findScopedValueBindings" => |_: &mut Thread| None::<Local>,
            "ensureMaterializedForStackWalk" => nothing,
        }),
        natives!("java/lang/VirtualThread" {
            "registerNatives" => nothing,
            "notifyJvmtiStart" => |thread: &mut Thread, this: Local| announce(thread, this, Transition::Started),
            "notifyJvmtiEnd" => |thread: &mut Thread, this: Local| announce(thread, this, Transition::Ending),
            "notifyJvmtiMount" => |thread: &mut Thread, this: Local, begins: bool| {
                announce(thread, this, if begins { Transition::Mounting } else { Transition::Mounted })
            },
            "notifyJvmtiUnmount" => |thread: &mut Thread, this: Local, begins: bool| {
                announce(thread, this, if begins { Transition::Unmounting } else { Transition::Unmounted })
            },
            "notifyJvmtiHideFrames" => nothing,
        }),
        natives!("jdk/internal/vm/Continuation" {
            "registerNatives" => nothing,
            "enterSpecial" => |thread: &mut Thread, continuation: Local, _: bool, is_virtual: bool| {
                call::run_continuation(thread, continuation, is_virtual)
            },
            "doYield" => |thread: &mut Thread| call::yield_continuation(thread).map(reason),
            "isPinned0" => |thread: &mut Thread| reason(thread.continuation().and_then(|_| thread.pinned())),
            "pin" => |thread: &mut Thread| call::change_pins(thread, 1),
            "unpin" => |thread: &mut Thread| call::change_pins(thread, -1),
        }),
        natives!("jdk/internal/vm/ContinuationSupport" { "isSupported0" => |_: &mut Thread| true }),
        natives!("jdk/internal/vm/ForeignLinkerSupport" { "isSupported0" => |_: &mut Thread| true }),
        natives!("jdk/internal/misc/PreviewFeatures" { "isPreviewEnabled" => |_: &mut Thread| vm().options.preview }),
        natives!("java/lang/ref/Finalizer" {
            "isFinalizationEnabled" => |_: &mut Thread| !vm().options.no_finalization,
            // It feeds the flight recorder.
            "reportComplete" => nothing,
        }),
        natives!("java/lang/StackTraceElement" { "initStackTraceElements" => stack_trace::describe_record }),
        natives!("java/lang/StackStreamFactory$AbstractStackWalker" {
            "callStackWalk" => start_walk,
            "setContinuation" => |thread: &mut Thread, _: Local, anchor: i64, _: Local, next: Option<Local>| {
                stack_walk::go_on_with(thread, anchor, next)
            },
        }),
    ],
    aliases: &[
        Alias { class: "java/lang/Object", usual_class: "java/lang/Object", methods: &[("wait0", "wait")] },
        Alias {
            class: "java/lang/Thread",
            usual_class: "java/lang/Thread",
            methods: &[("yield0", "yield"), ("currentCarrierThread", "currentThread"), ("getAllThreads", "getThreads")],
        },
        Alias {
            class: "jdk/internal/reflect/DirectMethodHandleAccessor$NativeAccessor",
            usual_class: "jdk/internal/reflect/NativeMethodAccessorImpl",
            methods: &[("invoke0", "invoke0")],
        },
        Alias {
            class: "jdk/internal/reflect/DirectConstructorHandleAccessor$NativeAccessor",
            usual_class: "jdk/internal/reflect/NativeConstructorAccessorImpl",
            methods: &[("newInstance0", "newInstance0")],
        },
    ],
};

/// The library counts up from here, which is past the main thread's number in every release.
static NEXT_THREAD_ID: AtomicI64 = AtomicI64::new(4);

fn raw_access_flags(class: ClassRef) -> u16 {
    if class.file().is_some() { class.access() & ClassRef::FLAGS } else { class.modifiers() }
}

fn class_file_version(_: &mut Thread, class: ClassRef) -> i32 {
    let (major, minor) = class.file().map_or((release().class_version(), 0), |file| file.version());
    i32::from(minor) << 16 | i32::from(major)
}

pub(super) fn sleep(thread: &mut Thread, nanoseconds: i64) -> Result<()> {
    match u64::try_from(nanoseconds) {
        Ok(nanoseconds) => sync::sleep(thread, Duration::from_nanos(nanoseconds)),
        Err(_) => Err(throw::new(thread, &ILLEGAL_ARGUMENT, "nanosecond timeout value out of range")),
    }
}

fn reason(pinned: Option<Pinned>) -> i32 {
    pinned.map_or(0, |reason| reason as i32)
}

fn stack_trace_of(thread: &mut Thread, target: Local) -> Result<Option<Local>> {
    let frames = thread_dump::stopped(thread, |own, threads| {
        virtual_threads::stack_of(threads, own.obj(target))
            .map(|stack| thread_dump::frames_to_show(own, &stack, usize::MAX))
    });
    frames.map(|frames| stack_trace_elements(thread, &frames)).transpose()
}

#[expect(clippy::too_many_arguments, reason = "the Java method has them")]
fn start_walk(
    thread: &mut Thread,
    walker: Local,
    mode: i64,
    skip: i32,
    _scope: Option<Local>,
    continuation: Option<Local>,
    count: i32,
    first: i32,
    buffer: Local,
) -> Result<Option<Local>> {
    stack_walk::walking(thread, mode, skip, continuation, |thread, anchor| {
        let end = stack_walk::fetch(thread, walker, mode, anchor, count, first, buffer)?;
        Ok([walker.into(), anchor.into(), skip.into(), count.into(), first.into(), end.into()])
    })
}
