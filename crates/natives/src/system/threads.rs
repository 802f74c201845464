//! `java.lang.Thread`.

use std::ffi::CString;
use std::time::Duration;

use jvm_runtime::meta::THREAD;
use jvm_runtime::throw::ILLEGAL_ARGUMENT;
use jvm_runtime::{KnownClass, Load, Local, Result, Thread, library, link, memory, sync, thread, throw};

use super::thread_dump;
use crate::lang;
use crate::table::{Table, natives, nothing};

pub(super) const TABLE: Table = natives!("java/lang/Thread" {
    "registerNatives" => nothing,
    "currentThread" => |thread: &mut Thread| thread.object().map(|object| thread.local(object)),
    "start0" => library::start_thread,
    "yield" => |thread: &mut Thread| thread.aside(std::thread::yield_now),
    "sleep" => |thread: &mut Thread, milliseconds: i64| timeout(thread, milliseconds).and_then(|time| sync::sleep(thread, time)),
    "holdsLock" => |thread: &mut Thread, object: Local| thread.holds_lock(thread.obj(object)),
    "interrupt0" => |thread: &mut Thread, this: Local| sync::interrupt(thread.obj(this)),
    // Only Windows has such an event.
    "clearInterruptEvent" => nothing,
    // HotSpot too leaves Linux's priorities alone by default.
    "setPriority0" => nothing,
    "setNativeName" => set_native_name,
    "getThreads" => all_threads,
    "dumpThreads" => dump_threads,
    "stop0" => sync::stop_thread,
    "suspend0" => sync::suspend_thread,
    "resume0" => sync::resume_thread,
});

pub(super) fn timeout(thread: &mut Thread, milliseconds: i64) -> Result<Duration> {
    let timeout = u64::try_from(milliseconds).map(Duration::from_millis);
    timeout.map_err(|_| throw::new(thread, &ILLEGAL_ARGUMENT, "timeout value is negative"))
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
    let mut objects = thread_dump::await_arrivals(thread);
    objects.retain(|&object| thread::is_alive(thread.obj(object)));
    let class = THREAD.load(thread)?;
    memory::collect_array(thread, class, objects, |_, object| Ok(Some(object)))
}

fn dump_threads(thread: &mut Thread, targets: Local) -> Result<Local> {
    static ELEMENT: KnownClass = KnownClass::new("java/lang/StackTraceElement");
    let stack_of = |thread: &mut Thread, target| {
        thread.handshake(target, |own, other| thread_dump::visible_frames(own, other, usize::MAX))
    };
    let stacks: Vec<_> = (0..thread.obj(targets).length())
        .map(|index| thread.element(targets, index).and_then(|target| stack_of(thread, target)))
        .collect();
    let element = ELEMENT.load(thread)?;
    let trace = link::array_class(thread, element)?;
    memory::collect_array(thread, trace, stacks, |thread, frames| {
        frames.map(|frames| lang::stack_trace_elements(thread, &frames)).transpose()
    })
}
