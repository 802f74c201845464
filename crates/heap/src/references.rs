//! The rules of `java.lang.ref`, for young collections and markings.
//!
//! Tracing does not follow the referent of an active reference; it *discovers* the reference instead. When all that
//! is strongly reachable has been traced, [`settle`] decides about the referents, from the strongest kind down.

use std::mem;

use crate::{ObjPtr, Strength};

/// The offsets of the fields of `java.lang.ref.Reference`; zero while unknown.
#[derive(Copy, Clone, Default)]
pub(crate) struct ReferenceOffsets {
    pub(crate) referent: usize,
    pub(crate) discovered: usize,
    pub(crate) next: usize,
}

/// Which soft references a collection treats as weak ones.
#[derive(Copy, Clone, Default)]
pub(crate) enum SoftRule {
    #[default]
    None,
    /// Those whose 64-bit timestamp, at `offset`, is before `time`.
    LastUsedBefore {
        offset: usize,
        time: i64,
    },
    All,
}

/// The references whose referents tracing has passed over. A marking may list one twice, and the program may clear it.
pub(crate) struct Discovered {
    pub(crate) offsets: ReferenceOffsets,
    soft_rule: SoftRule,
    /// Soft references too, when they are being cleared.
    weak: Vec<ObjPtr>,
    finals: Vec<ObjPtr>,
    phantom: Vec<ObjPtr>,
}

#[derive(PartialEq, Eq)]
pub(crate) enum Settlement {
    Complete,
    /// What has been kept must be traced, and the rest be settled then.
    KeptForFinalizers,
    /// These must be cleared first, if their referents have not been traced.
    TooMany(Strength, Vec<ObjPtr>),
}

/// What reference processing needs from a collection. All slots are in live objects, and all references non-null.
pub(crate) trait Tracer {
    fn discovered(&mut self) -> &mut Discovered;
    /// Where an object now is, if it has been traced or is not being collected.
    unsafe fn survivor(&self, narrow: u32) -> Option<u32>;
    /// Stores a reference to a survivor, with whatever barrier the collection needs.
    unsafe fn store(&mut self, slot: *mut u32, narrow: u32);
    /// Keeps the object in `slot`, and queues what it reaches for tracing.
    unsafe fn keep_alive(&mut self, slot: *mut u32);
}

impl Discovered {
    pub(crate) fn new(offsets: ReferenceOffsets, soft_rule: SoftRule) -> Self {
        Self { offsets, soft_rule, weak: Vec::new(), finals: Vec::new(), phantom: Vec::new() }
    }

    /// Empty lists under the same rules, for another worker.
    pub(crate) fn emptied(&self) -> Self {
        Self::new(self.offsets, self.soft_rule)
    }

    pub(crate) fn merge(&mut self, other: Self) {
        self.weak.extend(other.weak);
        self.finals.extend(other.finals);
        self.phantom.extend(other.phantom);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.weak.is_empty() && self.finals.is_empty() && self.phantom.is_empty()
    }

    /// Takes out up to `count` references of each strength.
    pub(crate) fn take_some(&mut self, count: usize) -> Self {
        let take = |list: &mut Vec<ObjPtr>| list.split_off(list.len().saturating_sub(count));
        Self { weak: take(&mut self.weak), finals: take(&mut self.finals), phantom: take(&mut self.phantom), ..*self }
    }

    /// Forgets the references, which are valid, whose compressed referents need no decision.
    pub(crate) unsafe fn forget_if(&mut self, is_settled: impl Fn(u32) -> bool) {
        for list in [&mut self.weak, &mut self.finals, &mut self.phantom] {
            // SAFETY: a discovered reference has a referent.
            list.retain(|reference| !is_settled(unsafe { reference.word(self.offsets.referent) }));
        }
    }

    /// Whether a valid `reference` is a soft one that holds on to its referent this time.
    pub(crate) unsafe fn spares(&self, reference: ObjPtr, strength: Strength) -> bool {
        strength == Strength::Soft
            && match self.soft_rule {
                SoftRule::None => true,
                // SAFETY: a soft reference has its timestamp there.
                SoftRule::LastUsedBefore { offset, time } => time <= unsafe { *reference.slot(offset).cast::<i64>() },
                SoftRule::All => false,
            }
    }

    /// The compressed referent of a valid `reference`, or zero unless it is active.
    pub(crate) unsafe fn active_referent(&self, reference: ObjPtr, strength: Strength) -> u32 {
        let ReferenceOffsets { referent, next, .. } = self.offsets;
        // SAFETY: a reference has these fields, where their offsets are known.
        unsafe {
            // A final reference keeps its referent when it is notified, so `next` tells its state.
            let inactive = referent == 0 || strength == Strength::Final && (next == 0 || reference.word(next) != 0);
            if inactive { 0 } else { reference.word(referent) }
        }
    }

    /// Notes an active reference, at the address it will have during [`settle`].
    pub(crate) fn add(&mut self, reference: ObjPtr, strength: Strength) {
        match strength {
            Strength::Final => self.finals.push(reference),
            Strength::Phantom => self.phantom.push(reference),
            _ => self.weak.push(reference),
        }
    }
}

/// Clears or keeps each discovered referent, and puts the notified references on the list at `pending`. It stops at a list
/// of more than `most` references that would be cleared next.
///
/// # Safety
/// The tracer has traced all that is strongly reachable, `pending` included, and the world is stopped.
pub(crate) unsafe fn settle(tracer: &mut impl Tracer, pending: *mut u32, most: usize) -> Settlement {
    let offsets = tracer.discovered().offsets;
    // SAFETY: discovered references are live, and have the fields of `Reference`.
    unsafe {
        let weak = mem::take(&mut tracer.discovered().weak);
        if weak.len() > most {
            return Settlement::TooMany(Strength::Weak, weak);
        }
        clear_dead(tracer, &weak, pending);

        // Decide on all before keeping any: objects that reach only each other are finalized together.
        let mut finals = mem::take(&mut tracer.discovered().finals);
        finals.retain(|reference| is_dead(tracer, reference.slot(offsets.referent)));
        for &reference in &finals {
            if reference.word(offsets.next) == 0 {
                tracer.keep_alive(reference.slot(offsets.referent));
                tracer.store(reference.slot(offsets.next), ObjPtr::encode(Some(reference)));
                make_pending(tracer, reference, pending);
            }
        }
        if !finals.is_empty() {
            return Settlement::KeptForFinalizers;
        }

        let phantom = mem::take(&mut tracer.discovered().phantom);
        if phantom.len() > most {
            return Settlement::TooMany(Strength::Phantom, phantom);
        }
        clear_dead(tracer, &phantom, pending);
    }
    Settlement::Complete
}

unsafe fn clear_dead(tracer: &mut impl Tracer, references: &[ObjPtr], pending: *mut u32) {
    const PREFETCH_DISTANCE: usize = 16;
    let offset = tracer.discovered().offsets.referent;
    for (index, &reference) in references.iter().enumerate() {
        if let Some(later) = references.get(index + PREFETCH_DISTANCE) {
            jvm_sys::processor::prefetch(later.address() + offset);
        }
        // SAFETY: as in `settle`.
        unsafe {
            if is_dead(tracer, reference.slot(offset)) {
                *reference.slot(offset) = 0;
                make_pending(tracer, reference, pending);
            }
        }
    }
}

/// Whether the slot holds an object that has not been traced. Otherwise it is brought up to date.
unsafe fn is_dead(tracer: &mut impl Tracer, slot: *mut u32) -> bool {
    // SAFETY: as in `settle`.
    unsafe { *slot != 0 && tracer.survivor(*slot).map(|survivor| tracer.store(slot, survivor)).is_none() }
}

unsafe fn make_pending(tracer: &mut impl Tracer, reference: ObjPtr, pending: *mut u32) {
    let link = reference.slot(tracer.discovered().offsets.discovered);
    // SAFETY: as in `settle`.
    unsafe {
        match pending.replace(ObjPtr::encode(Some(reference))) {
            0 => *link = 0,
            head => tracer.store(link, head),
        }
    }
}
