//! The VM's side of `java.lang.ref`.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Instant;

use jvm_heap::ObjPtr;
use parking_lot::{Condvar, Mutex};

use super::idle;
use crate::{KnownClass, KnownField, Local, Obj, Thread, vm};

pub(crate) static SOFT_REFERENCE: KnownClass = KnownClass::new("java/lang/ref/SoftReference");

/// The time of the last collection, which `SoftReference.get` copies into its reference.
pub(super) static SOFT_CLOCK: KnownField<i64> = KnownField::new(&SOFT_REFERENCE, "clock");

pub(super) static SOFT_TIMESTAMP: KnownField<i64> = KnownField::new(&SOFT_REFERENCE, "timestamp");

/// The `Reference`s that wait for the library's handler thread.
pub(super) static PENDING_REFERENCES: AtomicU32 = AtomicU32::new(0);
static LAST_NOTIFICATION: Mutex<Option<Instant>> = Mutex::new(None);
static PENDING_GREW: Condvar = Condvar::new();

/// Whether a weak or soft reference counts as cleared already.
#[inline]
pub fn is_condemned(reference: Obj<'_>, referent: Obj<'_>) -> bool {
    vm().heap.is_clearing() && vm().heap.is_condemned(reference.ptr(), referent.ptr())
}

pub fn has_pending_references(_: &Thread) -> bool {
    PENDING_REFERENCES.load(Ordering::Relaxed) != 0
}

pub fn take_pending_references(thread: &Thread) -> Option<Local> {
    let head = ObjPtr::decode(PENDING_REFERENCES.swap(0, Ordering::Relaxed))?;
    // SAFETY: the word was a root until just now.
    Some(thread.local(unsafe { Obj::new(head) }))
}

/// Meanwhile the thread watches whether the program is idle.
pub fn wait_for_pending_references(thread: &mut Thread) {
    let is_empty = |_: &mut Option<Instant>| PENDING_REFERENCES.load(Ordering::Relaxed) == 0;
    loop {
        idle::look(thread);
        if !thread.aside(|| {
            PENDING_GREW.wait_while_for(&mut LAST_NOTIFICATION.lock(), is_empty, idle::WATCH_PERIOD).timed_out()
        }) {
            return;
        }
    }
}

/// When a collection last left references for the library.
pub(super) fn last_notification() -> Option<Instant> {
    *LAST_NOTIFICATION.lock()
}

/// Before the library is up, the class may be missing or half made.
pub(super) fn soft_reference_statics() -> Option<Obj<'static>> {
    let class = vm().is_booted().then(|| SOFT_REFERENCE.loaded())??;
    // SAFETY: the mirror of a boot class neither moves nor dies.
    Some(unsafe { Obj::new(class.mirror()) })
}

pub(super) fn announce_pending_references() {
    *LAST_NOTIFICATION.lock() = Some(Instant::now());
    PENDING_GREW.notify_all();
}
