//! What the runtime asks of the start-up cache, if there is one.

use std::ptr::NonNull;
use std::sync::OnceLock;

use super::prepared::Prepared;
use crate::meta::{Fingerprint, allocate_record};
use crate::{ClassRef, MethodRef, Result, Thread};

/// Who has handed a class file to the VM.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub enum Author {
    /// Java or C code, for which the stack may vouch.
    #[default]
    Program,
    /// The VM has written it, from the constants of this class if from any.
    Vm(Option<ClassRef>),
}

/// Where records and mirrors lie. Compiled code has their addresses as immediates.
#[derive(Clone, Copy, PartialEq)]
pub enum Space {
    Records,
    Mirrors,
}

impl Space {
    pub(crate) fn base(self) -> usize {
        match self {
            Space::Records => jvm_heap::encoding::shape_base(),
            Space::Mirrors => jvm_heap::encoding::heap_base(),
        }
    }
}

pub trait Archive: Sync {
    /// Chooses the fingerprint of a class whose record is about to be made, if the cache may know it. One that the boot
    /// loader has found by itself has no `author`.
    fn identify(&self, thread: &mut Thread, class: &jvm_loader::Class, author: Option<Author>) -> Option<Fingerprint>;

    /// The same for the record of a signature-polymorphic method with this erased descriptor.
    fn identify_linker(&self, declared: MethodRef, descriptor: &[u8]) -> Option<Fingerprint>;

    /// Whether these bytes have passed the format check before. If not, they pass it now or are never identified.
    fn is_well_formed(&self, bytes: &bytes::Bytes) -> bool;

    /// The program opens a file, from which it may go on to define classes.
    fn file_opened(&self, path: &std::path::Path);

    /// An agent has put `bytes` in the place of a class file that is being defined.
    fn class_rewritten(&self, bytes: &[u8]);

    fn class_created(&self, class: ClassRef, fingerprint: Fingerprint);

    /// The same for a class that was [prepared](Prepared), and so has not been identified or placed.
    fn prepared_class_created(&self, class: ClassRef, fingerprint: Fingerprint);

    /// The classes that the VM starts with.
    ///
    /// # Safety
    /// The space for records is reserved, and has none.
    unsafe fn restore_prepared(&self) -> Option<Prepared>;

    /// The world is stopped.
    fn classes_unloaded(&self, dead: &[ClassRef]);

    /// Where the places of earlier runs end in each [`Space`]. A place is a distance from the base of its space.
    /// It is asked once, before the first class is made.
    fn ends_of_places(&self) -> Option<[usize; 2]>;

    fn earlier_place(&self, space: Space, fingerprint: Fingerprint, size: usize) -> Option<usize>;

    fn placed(&self, space: Space, fingerprint: Fingerprint, place: usize, size: usize);

    /// Whether the verifier would pass `class`. It loads what the verifier would.
    fn is_verified(&self, thread: &mut Thread, class: ClassRef) -> Result<bool>;

    /// The verifier has passed `class`, for which it loaded these classes under these names.
    fn verified(&self, class: ClassRef, loaded: Vec<(Vec<u8>, ClassRef)>);

    /// The class library has booted.
    fn booted(&self, thread: &Thread);
}

static ARCHIVE: OnceLock<&'static dyn Archive> = OnceLock::new();

/// Call it before the VM is created. Only the first call counts.
pub fn install_archive(archive: &'static dyn Archive) {
    ARCHIVE.get_or_init(|| archive);
}

#[inline]
pub fn archive() -> Option<&'static dyn Archive> {
    ARCHIVE.get().copied()
}

/// Memory for a record that is known by `fingerprint`, if by any: where the last run had it, if that can be.
pub(crate) fn place_record(fingerprint: Option<Fingerprint>, size: usize) -> Option<NonNull<u8>> {
    let Some((archive, fingerprint)) = archive().zip(fingerprint) else { return allocate_record(size, None) };
    let (base, wanted) = (Space::Records.base(), archive.earlier_place(Space::Records, fingerprint, size));
    let memory = allocate_record(size, wanted.map(|place| base + place))?;
    archive.placed(Space::Records, fingerprint, memory.as_ptr().addr() - base, size);
    Some(memory)
}
