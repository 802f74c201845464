//! The VM's side of `java.lang.ref`.

use std::sync::atomic::{AtomicU32, Ordering};

use jvm_heap::ObjPtr;
use parking_lot::{Condvar, Mutex};

use crate::{KnownClass, KnownField, Local, Obj, Thread, vm};

pub(crate) static SOFT_REFERENCE: KnownClass = KnownClass::new("java/lang/ref/SoftReference");

/// The time of the last collection, which `SoftReference.get` copies into its reference.
pub(super) static SOFT_CLOCK: KnownField<i64> = KnownField::new(&SOFT_REFERENCE, "clock");

pub(super) static SOFT_TIMESTAMP: KnownField<i64> = KnownField::new(&SOFT_REFERENCE, "timestamp");

/// The `Reference`s that wait for the library's handler thread.
pub(super) static PENDING_REFERENCES: AtomicU32 = AtomicU32::new(0);
static PENDING_LOCK: Mutex<()> = Mutex::new(());
static PENDING_GREW: Condvar = Condvar::new();

pub fn has_pending_references(_: &Thread) -> bool {
    PENDING_REFERENCES.load(Ordering::Relaxed) != 0
}

pub fn take_pending_references(thread: &Thread) -> Option<Local> {
    let head = ObjPtr::decode(PENDING_REFERENCES.swap(0, Ordering::Relaxed))?;
    // SAFETY: the word was a root until just now.
    Some(thread.local(unsafe { Obj::new(head) }))
}

pub fn wait_for_pending_references(thread: &mut Thread) {
    let is_empty = |(): &mut ()| PENDING_REFERENCES.load(Ordering::Relaxed) == 0;
    thread.aside(|| PENDING_GREW.wait_while(&mut PENDING_LOCK.lock(), is_empty));
}

/// Before the library is up, the class may be missing or half made.
pub(super) fn soft_reference_statics() -> Option<Obj<'static>> {
    let class = vm().is_booted().then(|| SOFT_REFERENCE.loaded())??;
    // SAFETY: the mirror of a boot class neither moves nor dies.
    Some(unsafe { Obj::new(class.mirror()) })
}

pub(super) fn announce_pending_references() {
    let _lock = PENDING_LOCK.lock();
    PENDING_GREW.notify_all();
}
