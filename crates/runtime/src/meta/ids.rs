//! The ids of methods and fields that C code holds. One may outlive its class, and then names nothing.

use std::sync::atomic::{AtomicU64, Ordering};

use super::class::ClassRef;
use super::field::FieldRef;
use super::loaded::Running;
use super::method::MethodRef;
use super::side_tables::{Sparse, number_of};

/// From the top: whether it is a field, the class's generation, the class's number, and the member's index.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(transparent)]
pub struct MemberId(pub u64);

const INDEX_BITS: u32 = 16;
const NUMBER_BITS: u32 = 23;
const GENERATION_BITS: u32 = 24;
const IS_FIELD: u64 = 1 << (INDEX_BITS + NUMBER_BITS + GENERATION_BITS);

/// By a class's number: in the high half how many classes have had it, and in the low half the one that has it, or zero.
static HOLDERS: Sparse<AtomicU64> = Sparse::new();

impl MemberId {
    fn new(class: ClassRef, index: usize) -> MemberId {
        // Whoever holds an id may count on the records of the class's fields.
        class.field(0);
        let number = number_of(&*class);
        let take = |holder: u64| (holder as u32 == 0).then_some(holder + (1 << 32) + u64::from(class.compact()));
        let holder = HOLDERS.get_or_make(number);
        let _ = holder.fetch_update(Ordering::AcqRel, Ordering::Acquire, take);
        MemberId::from_parts(holder.load(Ordering::Acquire), number, index)
    }

    pub fn of_method(method: MethodRef) -> MemberId {
        MemberId::new(method.class(), method.index())
    }

    /// The id, if a member of the method's class has been given one. Safe to call in a signal handler.
    pub fn given_to(method: MethodRef) -> Option<MemberId> {
        let number = number_of(&*method.class());
        let holder = Some(HOLDERS.get(number)?.load(Ordering::Acquire)).filter(|&holder| holder as u32 != 0)?;
        Some(MemberId::from_parts(holder, number, method.index()))
    }

    fn from_parts(holder: u64, number: u32, index: usize) -> MemberId {
        debug_assert!(number >> NUMBER_BITS == 0 && index >> INDEX_BITS == 0);
        MemberId((generation_of(holder) << NUMBER_BITS | u64::from(number)) << INDEX_BITS | index as u64)
    }

    pub fn of_field(field: FieldRef) -> MemberId {
        MemberId(MemberId::new(field.class(), field.index()).0 | IS_FIELD)
    }

    /// The method, unless this is not the id of one whose class is loaded. Any bits may be asked about.
    #[inline]
    pub fn method(self, _: &impl Running) -> Option<MethodRef> {
        self.class()?.method_in_any_version(self.index())
    }

    /// The id of a method that redefinition has replaced. It has the form of a field's, as none is ever mistaken for it.
    pub fn of_obsolete(method: MethodRef) -> MemberId {
        MemberId(MemberId::new(*method.origin(), method.index()).0 | IS_FIELD)
    }

    /// The inverse of [`MemberId::of_obsolete`].
    pub fn obsolete_method(self, _: &impl Running) -> Option<MethodRef> {
        MemberId(self.0 ^ IS_FIELD).class()?.method(self.index()).filter(|&method| method != method.newest())
    }

    /// The field, unless this is not the id of one whose class is loaded.
    #[inline]
    pub fn field(self, _: &impl Running) -> Option<FieldRef> {
        let class = MemberId(self.0 ^ IS_FIELD).class()?;
        // SAFETY: `new` has had them written.
        unsafe { class.written_field(self.index()) }
    }

    #[inline]
    fn class(self) -> Option<ClassRef> {
        let holder = HOLDERS.get((self.0 >> INDEX_BITS) as u32 % (1 << NUMBER_BITS))?.load(Ordering::Acquire);
        let is_same = generation_of(holder) == self.0 >> (INDEX_BITS + NUMBER_BITS);
        // SAFETY: the low half is cleared before its class is freed.
        unsafe { ClassRef::from_compact(holder as u32) }.filter(|_| is_same)
    }

    #[inline]
    fn index(self) -> usize {
        usize::from(self.0 as u16)
    }
}

#[inline]
fn generation_of(holder: u64) -> u64 {
    (holder >> 32) % (1 << GENERATION_BITS)
}

/// The class is about to be freed.
pub(crate) fn revoke_ids(class: ClassRef) {
    if let Some(holder) = HOLDERS.get(number_of(&*class)) {
        holder.fetch_and(u64::MAX << 32, Ordering::AcqRel);
    }
}
