//! Clearing many references beside the program.
//!
//! A pause that has completed the marking leaves it standing, and flags the regions that it holds for. A marked reference
//! to an unmarked object in those is *condemned*: `Reference.get` asks about that, and answers null already. So to the program all are cleared
//! at once. Nothing is marked or promoted into those regions meanwhile.
//!
//! Safety does not rest on that barrier. The marking then goes on, and a later pause completes it again. That finds whatever
//! the program has read from a reference by other means.

use std::sync::atomic::{AtomicU32, Ordering};

use crate::candidates::Referrers;
use crate::encoding::compress;
use crate::references::ReferenceOffsets;
use crate::regions::{Kind, Status};
use crate::{Heap, ObjPtr, cards};

/// References that have been cleared, chained through `discovered`.
#[derive(Copy, Clone)]
pub(super) struct Cleared {
    first: ObjPtr,
    last: ObjPtr,
}

impl Heap {
    /// Whether the reference is one of those that are being cleared. It is asked only while [`Heap::is_clearing`].
    #[inline]
    pub fn is_condemned(&self, reference: ObjPtr, referent: ObjPtr) -> bool {
        let mark_of = |object: ObjPtr| {
            // SAFETY: a region that has a status is in the heap.
            (self.geometry.kinds.status(object.address()) == Status::Judged)
                .then(|| unsafe { self.bitmap.is_set(object.address()) })
        };
        // A newer reference may hold an object that the program has taken back from a weak table.
        mark_of(referent) == Some(false) && mark_of(reference) == Some(true)
    }

    /// Whether `Reference.get` must ask [`Heap::is_condemned`]. It changes only in a pause.
    #[inline]
    pub fn is_clearing(&self) -> bool {
        self.marking.is_clearing.load(Ordering::Relaxed)
    }
}

/// Clears those of the marked `references` that are condemned.
pub(super) unsafe fn clear(
    heap: &Heap,
    references: &[ObjPtr],
    offsets: ReferenceOffsets,
    referrers: &mut Referrers,
) -> Option<Cleared> {
    const PREFETCH_DISTANCE: usize = 16;
    let mut cleared = None;
    for (index, &reference) in references.iter().enumerate() {
        if let Some(later) = references.get(index + PREFETCH_DISTANCE) {
            jvm_sys::processor::prefetch(later.address() + offsets.referent);
        }
        // SAFETY: a reference has a referent.
        let word = unsafe { AtomicU32::from_ptr(reference.slot(offsets.referent)) };
        // The program may clear it first, and it may be listed twice.
        let clear = |referent| {
            ObjPtr::decode(referent).is_some_and(|referent| heap.is_condemned(reference, referent)).then_some(0)
        };
        if word.fetch_update(Ordering::Relaxed, Ordering::Acquire, clear).is_ok() {
            // SAFETY: the caller's promise.
            cleared =
                unsafe { join(heap, Some(Cleared { first: reference, last: reference }), cleared, offsets, referrers) };
        }
    }
    cleared
}

/// One chain, followed by the other.
pub(super) unsafe fn join(
    heap: &Heap,
    front: Option<Cleared>,
    back: Option<Cleared>,
    offsets: ReferenceOffsets,
    referrers: &mut Referrers,
) -> Option<Cleared> {
    let (Some(front), Some(back)) = (front, back) else { return front.or(back) };
    let (link, next) = (front.last.slot(offsets.discovered), compress(back.first.address()));
    // SAFETY: the library leaves that field alone until the reference is pending. Both are old and marked.
    unsafe { AtomicU32::from_ptr(link) }.store(next, Ordering::Relaxed);
    if heap.geometry.kinds.of(next) == Kind::Candidate {
        referrers.note(heap.geometry.kinds, link, next);
    }
    Some(Cleared { first: front.first, last: back.last })
}

/// In a pause: puts the chain on the list at `pending`.
pub(super) unsafe fn make_pending(cleared: Cleared, offsets: ReferenceOffsets, pending: *mut u32) {
    let link = cleared.last.slot(offsets.discovered);
    // SAFETY: the list's head is a root, and the link is a field of an old object.
    unsafe {
        *link = pending.replace(compress(cleared.first.address()));
        cards::dirty(link as usize);
    }
}
