//! Suspending threads. The runtime holds a platform thread; a virtual one is held here, when it polls or is about to be mounted.

use std::cell::Cell;
use std::time::Duration;

use jvm_runtime::{Local, MethodKind, Obj, Thread, sync};
use parking_lot::{Condvar, Mutex};

use crate::error::{Error, Result, require};
use crate::object_map::ObjectMap;
use crate::targets::{carrier_of, is_current, is_virtual, require_alive};

struct VirtualThreads {
    are_suspended: bool,
    /// Those of which the opposite is true.
    exceptions: ObjectMap<()>,
    /// Counts the times that one was resumed.
    changes: u64,
}

static VIRTUAL: Mutex<VirtualThreads> =
    Mutex::new(VirtualThreads { are_suspended: false, exceptions: ObjectMap::new(), changes: 0 });
static RESUMED: Condvar = Condvar::new();

impl VirtualThreads {
    fn is_suspended(&mut self, thread: &Thread, object: Obj<'_>) -> bool {
        self.are_suspended != self.exceptions.get(thread, object).is_some()
    }

    fn set(&mut self, thread: &Thread, object: Obj<'_>, is_suspended: bool) {
        match is_suspended == self.are_suspended {
            true => drop(self.exceptions.remove(thread, object)),
            false => *self.exceptions.entry(thread, object) = (),
        }
        self.changes += 1;
        RESUMED.notify_all();
    }
}

pub(crate) fn is_suspended(thread: &Thread, object: Obj<'_>) -> bool {
    if is_virtual(object) { VIRTUAL.lock().is_suspended(thread, object) } else { sync::is_suspended(object) }
}

/// The frames of a thread stay as they are only if it is suspended, or is the calling one.
pub(crate) fn require_still(thread: &Thread, target: Local) -> Result {
    require_alive(thread, target)?;
    require(
        is_current(thread, target)
            || thread.object() == Some(thread.obj(target))
            || is_suspended(thread, thread.obj(target)),
        Error::ThreadNotSuspended,
    )
}

thread_local! {
    /// Whether the thread holds a lock of the library's that the one which resumes it may need. It does not yield meanwhile.
    static IS_BARRED: Cell<bool> = const { Cell::new(false) };
}

pub(crate) fn set_barred(thread: &mut Thread, is_barred: bool) {
    IS_BARRED.set(is_barred);
    if !is_barred && thread.is_virtual() {
        sync::wait_while_suspended(thread);
    }
}

/// Waits for as long as the virtual thread is suspended.
pub(crate) fn hold(thread: &mut Thread, object: Local) {
    while !IS_BARRED.get() {
        let seen = {
            let mut threads = VIRTUAL.lock();
            if !threads.is_suspended(thread, thread.obj(object)) {
                return;
            }
            threads.changes
        };
        thread.aside(|| RESUMED.wait_while(&mut VIRTUAL.lock(), |threads| threads.changes == seen));
    }
}

/// Asks a thread to suspend itself. [`settle`] must follow.
pub(crate) fn suspend(thread: &mut Thread, target: Local) -> Result {
    require_alive(thread, target)?;
    require(!is_suspended(thread, thread.obj(target)), Error::ThreadSuspended)?;
    if is_virtual(thread.obj(target)) {
        VIRTUAL.lock().set(thread, thread.obj(target), true);
    } else {
        sync::suspend_thread(thread, target);
    }
    // It may have ended before the request reached it.
    require_alive(thread, target)
}

pub(crate) fn resume(thread: &mut Thread, target: Local) -> Result {
    require_alive(thread, target)?;
    require(is_suspended(thread, thread.obj(target)), Error::ThreadNotSuspended)?;
    if is_virtual(thread.obj(target)) {
        VIRTUAL.lock().set(thread, thread.obj(target), false);
    } else {
        sync::resume_thread(thread, target);
    }
    Ok(())
}

/// Suspends or resumes every virtual thread but `kept`, also those that have yet to start.
pub(crate) fn set_all_virtual(thread: &mut Thread, kept: &[Local], are_suspended: bool) {
    {
        let mut threads = VIRTUAL.lock();

        let kept = kept.iter().map(|&object| thread.obj(object));
        let kept: Vec<_> = kept.map(|object| (object, threads.is_suspended(thread, object))).collect();
        *threads = VirtualThreads { are_suspended, exceptions: ObjectMap::new(), changes: threads.changes + 1 };
        for (object, is_suspended) in kept {
            threads.set(thread, object, is_suspended);
        }
        RESUMED.notify_all();
    }
    if are_suspended {
        let mounted = thread.stop_the_world(|own, threads| {
            let mounted = threads.iter().filter_map(|it| it.current_object()).filter(|&it| is_virtual(it));
            mounted.map(|it| own.local(it)).collect::<Vec<_>>()
        });
        settle(thread, &mounted);
    }
}

/// Returns once these threads, which have been asked to suspend themselves, will run no further instruction. If the calling
/// thread is among them, it waits until it is resumed.
pub(crate) fn settle(thread: &mut Thread, targets: &[Local]) {
    /// A thread that waits inside the VM, as for another's class initialiser, stops only after that.
    const MOST_LOOKS: u32 = 50;
    const BETWEEN_LOOKS: Duration = Duration::from_micros(200);
    for &target in targets {
        for _ in 0..MOST_LOOKS {
            let carrier =
                carrier_of(thread.obj(target)).filter(|_| !is_current(thread, target)).map(|it| thread.local(it));
            let Some(carrier) = carrier else { break };
            let rests = thread.handshake(carrier, |own, other| {
                other.ask_to_serve();
                other.owner() != Some(own.obj(target)) || is_at_rest(other)
            });
            if rests != Some(false) {
                break;
            }
            thread.aside(|| std::thread::sleep(BETWEEN_LOOKS));
        }
    }
    sync::wait_while_suspended(thread);
}

fn is_at_rest(thread: &Thread) -> bool {
    thread.is_serving_requests()
        || thread.carrier().is_in_c()
        || thread.contended_object().is_some()
        || thread.methods().next().is_none_or(|method| method.kind() == MethodKind::Native)
}
