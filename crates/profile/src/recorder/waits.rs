//! The events for threads that wait: for monitors, parked, asleep, and pinned to their carrier.

use std::time::Instant;

use jvm_runtime::events::Wait;
use jvm_runtime::inspect::PARK_BLOCKER;
use jvm_runtime::thread::Pinned;
use jvm_runtime::{Obj, Thread};

use super::event::wanted_since;
use super::tape::Value;
use super::threads::{self, Description};

/// The classes of the monitors that the library's own threads wait on.
const HIDDEN: [&[u8]; 3] = [
    b"jdk/jfr/internal/JVM$ChunkRotationMonitor",
    b"jdk/jfr/internal/management/HiddenWait",
    b"jdk/jfr/internal/HiddenWait",
];

pub(super) fn record(thread: &Thread, wait: Wait, since: Instant) {
    let (name, operation) = match wait {
        Wait::Monitor(_) => ("jdk.JavaMonitorEnter", "Contended monitor enter"),
        Wait::Notification { object, .. } if HIDDEN.contains(&thread.class_of(object).name()) => return,
        Wait::Notification { .. } => ("jdk.JavaMonitorWait", "Object.wait"),
        Wait::Park { .. } => ("jdk.ThreadPark", "LockSupport.park"),
        // From JDK 21 on the library writes this one.
        Wait::Sleep(_) => ("jdk.ThreadSleep", "Thread.sleep"),
    };
    record_pinning(thread, operation, since);
    let Some(event) = wanted_since(name, since) else { return };
    // Tools tell locks apart by the address. An object's own changes.
    let lock = |field, object: Option<Obj<'_>>| {
        let address = object.map_or(0, |object| thread.identity_hash(object));
        [(field, object.map(|object| Value::Class(object.class())).into()), ("address", address.into())]
    };
    match wait {
        Wait::Monitor(object) => event.write(thread, &lock("monitorClass", Some(thread.obj(object)))),
        Wait::Notification { object, timeout, has_timed_out } => {
            let [class, address] = lock("monitorClass", Some(thread.obj(object)));
            let timeout = ("timeout", timeout.unwrap_or_default().as_millis().into());
            event.write(thread, &[class, address, timeout, ("timedOut", has_timed_out.into())]);
        }
        Wait::Park { timeout } => {
            let [class, address] =
                lock("parkedClass", thread.current_object().and_then(|it| it.get_ref(&PARK_BLOCKER)));
            event.write(thread, &[class, address, ("timeout", timeout.map(|timeout| timeout.as_nanos()).into())]);
        }
        Wait::Sleep(time) => event.write(thread, &[("time", time.as_millis().into())]),
    }
}

/// JDK 21's library writes this one itself, and so has no such type for the VM.
fn record_pinning(thread: &Thread, operation: &str, since: Instant) -> Option<()> {
    let reason = match thread.is_virtual().then(|| thread.pinned())?? {
        Pinned::CriticalSection => "In critical section",
        Pinned::Native => "Native or VM frame on stack",
        Pinned::Monitor => "Monitor held",
    };
    let event = wanted_since("jdk.VirtualThreadPinned", since)?;
    let carrier = Description::of(thread, thread.object()?, threads::system_id(thread));
    let fields = [
        ("blockingOperation", operation.into()),
        ("pinnedReason", reason.into()),
        ("carrierThread", Value::Thread(&carrier)),
    ];
    event.write(thread, &fields);
    Some(())
}
