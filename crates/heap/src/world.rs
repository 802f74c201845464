//! All that the collector asks of the VM.

use crate::ObjPtr;

/// Receives the places outside the heap that hold references.
///
/// A slot must be readable and writable, and hold null or a valid object. It is updated before the call returns.
/// Reporting a slot twice in one pass is harmless. For that, a slot is known by its address: report the place
/// itself, never a temporary copy of it.
pub trait Visitor {
    /// Reports a slot that holds a plain address.
    fn wide(&mut self, slot: *mut usize);
    /// Reports a slot that holds a compressed reference.
    fn narrow(&mut self, slot: *mut u32);

    /// Whether this pass marks. It moves nothing, and what it is not told of may die.
    fn is_marking(&self) -> bool;
}

/// How `java.lang.ref.SoftReference` tells time. As on HotSpot, a soft reference is cleared once it has been unused for
/// longer than the heap had room after the last collection.
#[derive(Copy, Clone, Debug)]
pub struct SoftClock {
    /// Where a soft reference keeps the 64-bit time of its last use.
    pub timestamp_offset: usize,
    /// The time that a use would record now, in milliseconds.
    pub now: i64,
    /// How long each free megabyte lets a reference go unused.
    pub millis_per_free_megabyte: u32,
}

/// The stopped VM. Its methods may use [`Slots`](crate::Slots) and the barrier, but must not allocate or ask for
/// statistics.
pub trait World {
    /// Reports stacks, handles and monitors. A pause may call this several times: to copy, to mark, to update and to verify.
    fn roots(&mut self, v: &mut dyn Visitor);

    /// The primitive arrays that must stay where they are in this pause. They are among the roots.
    fn pinned(&self) -> Vec<ObjPtr>;

    fn classes(&self) -> &dyn Classes;

    /// A marking is complete: references have been processed and weak slots cleared, and nothing has yet been moved or
    /// swept. The shapes of dead classes must stay readable until `collect` returns.
    fn marked(&mut self, is_live: &dyn Fn(ObjPtr) -> bool);

    /// A strong narrow slot: the head of the list of pending `Reference`s, chained through `discovered`.
    fn pending_list(&mut self) -> *mut u32;

    /// Without a clock, soft references are cleared only when memory is short.
    fn soft_clock(&self) -> Option<SoftClock>;
}

/// What classes keep alive. Any thread that marks may ask, also while the program runs.
pub trait Classes: Sync {
    /// `mirror` has been marked: reports what its class keeps alive. This only marks, so what is reported must be pinned, or
    /// else sit in a root slot, which the heap updates by itself. It is asked again after
    /// [`class_changed`](crate::access::class_changed).
    fn mirror_marked(&self, mirror: ObjPtr, v: &mut dyn Visitor);
}
