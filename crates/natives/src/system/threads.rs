//! `java.lang.Thread`.

use std::collections::HashMap;
use std::ffi::CString;
use std::time::Duration;

use jvm_runtime::exceptions::ILLEGAL_ARGUMENT;
use jvm_runtime::known::THREAD;
use jvm_runtime::{KnownClass, Local, Result, Thread, park};

use super::thread_dump;
use crate::lang;
use crate::table::{Table, natives, nothing};

pub(super) const TABLE: Table = natives!("java/lang/Thread" {
    "registerNatives" => nothing,
    "currentThread" => |thread: &mut Thread| thread.object().map(|object| thread.local(object)),
    "start0" => Thread::start_thread,
    "yield" => |thread: &mut Thread| thread.parked(std::thread::yield_now),
    "sleep" => |thread: &mut Thread, milliseconds: i64| timeout(thread, milliseconds).and_then(|time| thread.sleep(time)),
    "holdsLock" => |thread: &mut Thread, object: Local| thread.holds_lock(thread.obj(object)),
    "interrupt0" => |thread: &mut Thread, this: Local| park::interrupt(thread.obj(this)),
    // Only Windows has such an event.
    "clearInterruptEvent" => nothing,
    // HotSpot too leaves Linux's priorities alone by default.
    "setPriority0" => nothing,
    "setNativeName" => set_native_name,
    "getThreads" => all_threads,
    "dumpThreads" => dump_threads,
    "stop0" => Thread::stop_thread,
    "suspend0" => Thread::suspend_thread,
    "resume0" => Thread::resume_thread,
});

pub(super) fn timeout(thread: &mut Thread, milliseconds: i64) -> Result<Duration> {
    let timeout = u64::try_from(milliseconds).map(Duration::from_millis);
    timeout.map_err(|_| thread.throw_new(&ILLEGAL_ARGUMENT, "timeout value is negative"))
}

fn is_current(thread: &Thread, object: Local) -> bool {
    thread.object() == Some(thread.obj(object))
}

/// Like HotSpot, it renames only the calling thread.
fn set_native_name(thread: &mut Thread, this: Local, name: Local) {
    if is_current(thread, this) {
        let name = CString::new(thread.obj(name).to_mutf8()).expect("modified UTF-8 has no zero byte");
        jvm_sys::thread::set_name(&name);
    }
}

pub fn all_threads(thread: &mut Thread) -> Result<Local> {
    let objects: Vec<Local> = thread_dump::stopped(thread, |own, threads| {
        threads
            .iter()
            .filter_map(|other| other.object())
            .filter(|&object| park::is_alive(object))
            .map(|object| own.local(object))
            .collect()
    });
    let class = THREAD.load(thread)?;
    thread.collect_array(class, objects, |_, object| Ok(Some(object)))
}

fn dump_threads(thread: &mut Thread, targets: Local) -> Result<Local> {
    static ELEMENT: KnownClass = KnownClass::new("java/lang/StackTraceElement");
    let stacks: Vec<_> = thread_dump::stopped(thread, |own, threads| {
        let targets = own.obj(targets);
        let by_object: HashMap<_, _> = threads.iter().map(|other| (other.object(), other)).collect();
        let stack_of = |target| {
            let found = by_object.get(&Some(target));
            // A thread that has been started may not have reached the VM yet.
            found
                .map(|other| thread_dump::visible_frames(own, other, usize::MAX))
                .or(park::is_alive(target).then(Vec::new))
        };
        (0..targets.length()).map(|index| targets.element(index).and_then(stack_of)).collect()
    });
    let element = ELEMENT.load(thread)?;
    let trace = thread.array_class(element)?;
    thread.collect_array(trace, stacks, |thread, frames| {
        frames.map(|frames| lang::stack_trace_elements(thread, &frames)).transpose()
    })
}
