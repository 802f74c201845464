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
    /// Whether this pass belongs to a full collection.
    fn is_full(&self) -> bool;
    /// Whether this is the marking pass of a full collection, in which nothing moves.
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
    /// Reports stacks, handles and monitors. A young collection calls this once, and a full one twice: to mark and to
    /// update. The heap verifier makes further calls, with a visitor that changes nothing.
    fn roots(&mut self, v: &mut dyn Visitor);

    /// A full collection has marked `mirror`: reports what its class keeps alive. This only marks, so what is
    /// reported here must be pinned, or else sit in a root slot, which the heap updates by itself.
    fn mirror_marked(&mut self, mirror: ObjPtr, v: &mut dyn Visitor);

    /// Marking has run out of work: reports the roots that count only once some object is live, such as a suspended
    /// continuation's frames. Returns whether it reported any, and then is called again.
    fn dependent_roots(&mut self, _is_live: &dyn Fn(ObjPtr) -> bool, _v: &mut dyn Visitor) -> bool {
        false
    }

    /// A full collection has marked, processed references and cleared weak slots, and has not yet moved or swept
    /// anything. The shapes of dead classes must stay readable until `collect` returns.
    fn marked(&mut self, is_live: &dyn Fn(ObjPtr) -> bool);

    /// A strong narrow slot: the head of the list of pending `Reference`s, chained through `discovered`.
    fn pending_list(&mut self) -> *mut u32;

    /// Without a clock, soft references are cleared only when memory is short.
    fn soft_clock(&self) -> Option<SoftClock>;
}
