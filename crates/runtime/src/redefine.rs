//! Replacing the code and constants of loaded classes.
//!
//! A *version* is a class record that has a class file, resolved constants and methods of its own, but no vtable, no
//! instances and no place in the hierarchy. Its methods still belong to the class, and only their
//! [`origin`](Method::origin) is the version. The class's own record is its first version.
//!
//! A method has one index in all versions. One that a version adds gets the next index, and its record there is the one
//! that callers name. One that a version deletes keeps its index, with a record that cannot be run.

use std::sync::Arc;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use bytes::Bytes;
use jvm_classfile::{ClassFile, Constant, access, tag};
use jvm_loader::{Incompatibility, Loader, Replacement};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::code::Code;
use crate::constants::Resolver;
use crate::define::new_version;
use crate::exceptions::OUT_OF_MEMORY;
use crate::{Class, ClassRef, KnownField, Local, Method, MethodKind, MethodRef, Thread, Thrown, all_classes, vm};

/// Reflection drops what it has cached for a class when this changes.
static REDEFINED_COUNT: KnownField<i32> = KnownField::new(&crate::known::CLASS, "classRedefinedCount");
static IS_EXPECTED: AtomicBool = AtomicBool::new(false);

/// A class file that is about to be defined, as agents get to see it.
#[derive(Clone, Copy)]
pub struct Loading<'a> {
    pub loader: &'a Loader,
    pub name: Option<&'a [u8]>,
    pub protection_domain: Option<Local>,
}

/// A new class file for a class.
pub struct Redefinition {
    pub class: ClassRef,
    pub bytes: Bytes,
    /// What the next retransformation starts from, if not `bytes`.
    pub original: Option<Bytes>,
}

/// Why no class was redefined.
pub enum Refusal {
    Unmodifiable,
    /// The class itself cannot be linked, or failed to initialise.
    InvalidClass,
    Unverifiable,
    Incompatible(Incompatibility),
    Thrown(Thrown),
}

/// What a class record knows about redefinition.
#[derive(Default)]
pub(crate) struct Versions {
    /// The address of the newest version, or zero if that is this record.
    current: AtomicU32,
    /// Only in a later version.
    pub(crate) own: Option<Box<Version>>,
    /// Only in a class that has later versions.
    history: OnceLock<Box<Mutex<History>>>,
}

pub(crate) struct Version {
    pub(crate) file: ClassFile<Bytes>,
    original: Option<Bytes>,
}

/// What a new version makes of a method. The numbers are indices in its class file.
#[derive(Clone, Copy)]
pub(crate) enum Fate {
    /// With the method's [identity](Method::identity).
    Kept(MethodRef, u16),
    /// With its record in the version before.
    Deleted(MethodRef),
    Added(u16),
}

#[derive(Default)]
struct History {
    later: Vec<ClassRef>,
    /// Constants of later versions, which [`ClassRef::lasting_index`] numbers from the end of the first pool.
    appended: Vec<(ClassRef, u16)>,
    /// The number of each constant that annotations can name, by tag and contents.
    numbers: FxHashMap<(u8, Vec<u8>), u16>,
}

impl Thread {
    /// Redefines all of the classes, or none. The caller keeps them loaded.
    pub fn redefine(&mut self, batch: Vec<Redefinition>) -> Result<(), Refusal> {
        let mut checked = Vec::new();
        for Redefinition { class, bytes, original } in batch {
            checked.push((class, self.check_replacement(class, bytes)?, original));
        }
        let mut versions = Vec::new();
        for (class, Replacement { file, .. }, original) in checked {
            let Some(version) = class.add_version(Version { file, original }) else {
                return Err(Refusal::Thrown(self.throw_out_of_memory("Metaspace")));
            };
            versions.push((class, version));
        }
        self.stop_the_world(|threads| {
            versions.iter().for_each(|&(class, version)| class.switch_to(version));
            for code in vm().code.select(|code| !code.compilation.is_current()) {
                code.abandon();
            }
            threads.iter().for_each(|thread| thread.update_deopt_barrier());
        });
        for class in all_classes(self) {
            if versions.iter().any(|&(redefined, _)| class.is_subtype_of(redefined)) {
                let mirror = self.mirror_obj(class);
                mirror.set(&REDEFINED_COUNT, mirror.get(&REDEFINED_COUNT).wrapping_add(1));
            }
        }
        Ok(())
    }

    fn check_replacement(&mut self, class: ClassRef, bytes: Bytes) -> Result<Replacement, Refusal> {
        if !class.is_modifiable() {
            return Err(Refusal::Unmodifiable);
        }
        if class.definition().state() == jvm_loader::State::Failed {
            return Err(Refusal::InvalidClass);
        }
        self.link(class).map_err(|thrown| self.refusal(thrown, Refusal::InvalidClass))?;
        let methods_may_vary = vm().options.redefinition_varies_methods || vm().options.release.feature == 8;
        let replacement = vm().registry.check_replacement(class.definition(), bytes, methods_may_vary);
        let replacement = replacement.map_err(Refusal::Incompatible)?;
        if replacement.needs_verification {
            self.scope(|thread| thread.verify_file(class, &replacement.file))
                .map_err(|thrown| self.refusal(thrown, Refusal::Unverifiable))?;
        }
        Ok(replacement)
    }

    /// Resolves a reference in `from` to a method that redefinition has added to `class`, if it names one.
    #[inline]
    pub fn resolve_added_method(
        &mut self,
        from: Option<ClassRef>,
        class: ClassRef,
        name: &[u8],
        descriptor: &[u8],
    ) -> crate::Result<Option<MethodRef>> {
        match from {
            Some(from) => self.added_method(from, class, name, descriptor),
            None => Ok(class.added_method(name, descriptor)),
        }
    }

    /// Of the exceptions that a check throws, only `OutOfMemoryError` reaches the agent.
    fn refusal(&self, thrown: Thrown, otherwise: Refusal) -> Refusal {
        if self.exception().is_some_and(|exception| OUT_OF_MEMORY.has_instance(exception)) {
            return Refusal::Thrown(thrown);
        }
        self.clear_exception();
        otherwise
    }
}

/// From now on, code that inlines a method is compiled so that its frames can leave it when that method is replaced.
pub fn expect_redefinition() {
    if !IS_EXPECTED.swap(true, Ordering::Relaxed) && crate::Vm::get().is_some() {
        let is_rigid = |code: &Code| !code.compilation.can_be_invalidated && !code.compilation.inlined.is_empty();
        vm().code.select(is_rigid).iter().map(Arc::as_ref).for_each(|code| _ = code.retire());
    }
}

/// Whether [`expect_redefinition`] has been called.
pub fn is_redefinition_expected() -> bool {
    IS_EXPECTED.load(Ordering::Relaxed)
}

impl Class {
    /// Whether an agent may redefine the class.
    pub fn is_modifiable(&self) -> bool {
        self.file().is_some() && !self.is_hidden()
    }

    #[inline(always)]
    fn later_version(&self) -> Option<ClassRef> {
        // SAFETY: the word is zero or a version, which lives as long as its class.
        unsafe { ClassRef::from_address(self.versions.current.load(Ordering::Acquire) as usize) }
    }

    /// Every version but the first.
    pub(crate) fn later_versions(&self) -> Vec<ClassRef> {
        self.versions.history.get().map_or_else(Vec::new, |history| history.lock().later.clone())
    }
}

impl ClassRef {
    /// The newest version. It stands for the class only as the owner of a class file and its constants.
    pub fn newest(self) -> ClassRef {
        self.later_version().unwrap_or(self)
    }

    /// The class file before the retransformation-capable transformers changed it.
    pub fn retransformation_base(self) -> Option<Bytes> {
        let newest = self.newest();
        let original = newest.versions.own.as_ref().map_or(self.definition().original(), |own| own.original.as_ref());
        original.or(newest.file().map(ClassFile::buffer)).cloned()
    }

    /// Makes a version, which nothing uses yet. `None` means that there is no room.
    fn add_version(self, version: Version) -> Option<ClassRef> {
        let mut history = self.versions.history.get_or_init(Box::default).lock();
        let key =
            |access: u16, name, descriptor| (access & access::STATIC != 0 || name == b"<clinit>", name, descriptor);
        let members = (0..).zip(version.file.methods());
        let mut unmatched: FxHashMap<_, u16> =
            members.map(|(index, it)| (key(it.access(), it.name(), it.descriptor()), index)).collect();
        let known: Vec<MethodRef> = history.later.last().unwrap_or(&self).methods().collect();
        let mut fates = Vec::new();
        for method in &known {
            fates.push(match unmatched.remove(&key(method.access(), method.name(), method.descriptor())) {
                Some(index) => {
                    let first = [&self].into_iter().chain(&history.later).find_map(|it| it.method(method.index()))?;
                    Fate::Kept(first, index)
                }
                None => Fate::Deleted(*method),
            });
        }
        let mut added: Vec<u16> = unmatched.into_values().collect();
        added.sort_unstable();
        fates.extend(added.into_iter().map(Fate::Added));
        u16::try_from(fates.len()).ok()?;
        let version = new_version(self, Versions { own: Some(Box::new(version)), ..Versions::default() }, &fates)?;
        history.later.push(version);
        Some(version)
    }

    /// The method that has `index` in all versions, as callers name it.
    pub fn method_in_any_version(self, index: usize) -> Option<MethodRef> {
        let added = || self.versions.history.get()?.lock().later.iter().find_map(|version| version.method(index));
        self.method(index).or_else(added)
    }

    /// The methods that the class has now, as callers name them.
    pub fn present_methods(self) -> impl Iterator<Item = MethodRef> {
        self.newest().methods().filter(|method| !method.is_deleted()).map(|method| method.identity())
    }

    /// A method that redefinition has added, as callers name it.
    #[inline]
    pub(crate) fn added_method(self, name: &[u8], descriptor: &[u8]) -> Option<MethodRef> {
        let mut added = self.later_version()?.methods().skip(self.method_count as usize);
        added.find(|it| !it.is_deleted() && it.name() == name && it.descriptor() == descriptor).map(|it| it.identity())
    }

    /// Sends new calls to `version`. The world is stopped.
    fn switch_to(self, version: ClassRef) {
        for method in self.newest().methods() {
            method.code(None).inspect(|code| _ = code.retire());
            method.set_compiled_entry(None);
        }
        self.versions.current.store(version.address() as u32, Ordering::Release);
    }

    /// A number for a text or numeric constant of one of this class's versions, which stays valid whatever versions
    /// follow. Reflection needs that, as it may parse an annotation long after it has fetched the bytes.
    pub fn lasting_index(self, version: ClassRef, index: u16) -> Option<u16> {
        let key = |version: ClassRef, index: u16| {
            let contents = match version.pool().get(index).ok()? {
                Constant::Integer(value) => value.to_ne_bytes().to_vec(),
                Constant::Long(value) => value.to_ne_bytes().to_vec(),
                Constant::Float(value) => value.to_ne_bytes().to_vec(),
                Constant::Double(value) => value.to_ne_bytes().to_vec(),
                constant if constant.tag() == tag::UTF8 => version.pool().utf8(index).ok()?.to_vec(),
                _ => return None,
            };
            Some((version.pool().tag(index), contents))
        };
        let mut history = self.versions.history.get()?.lock();
        if history.numbers.is_empty() {
            history.numbers.extend(self.pool().iter().filter_map(|(index, _)| Some((key(self, index)?, index))));
        }
        let key = key(version, index)?;
        if let Some(&number) = history.numbers.get(&key) {
            return Some(number);
        }
        let number = u16::try_from(self.pool().len() + history.appended.len()).ok()?;
        history.appended.push((version, index));
        history.numbers.insert(key, number);
        Some(number)
    }

    /// The version and index behind a [`lasting_index`](Self::lasting_index) that is past the end of the first pool.
    pub fn appended_constant(self, number: usize) -> Option<(ClassRef, u16)> {
        self.versions.history.get()?.lock().appended.get(number.checked_sub(self.pool().len())?).copied()
    }
}

impl MethodRef {
    /// This method in the newest version of its class.
    pub fn newest(self) -> MethodRef {
        self.class().newest().method(self.index()).expect("a version has the indices of all before it")
    }

    /// The record that a call of this method runs now.
    #[inline(always)]
    pub fn current(self) -> MethodRef {
        if self.class().later_version().is_none() { self } else { self.replacement() }
    }

    #[cold]
    fn replacement(self) -> MethodRef {
        let (first, newest) = (self.identity(), self.newest());
        match self.kind() {
            MethodKind::Linker(_) => self,
            // A method that is still native keeps its binding.
            _ if newest.kind() != MethodKind::Bytecode && newest.kind() == first.kind() => first,
            _ => newest,
        }
    }
}

impl Method {
    /// The record that vtables, call sites and reflection name: this method in the first version that has it.
    pub fn identity(&self) -> MethodRef {
        self.class().method_in_any_version(self.index()).expect("a method is declared by its class")
    }

    /// Whether redefinition has added the method, so that the loader does not know it.
    pub fn is_added(&self) -> bool {
        self.index() >= self.class().method_count as usize
    }

    /// Whether this record stands for a method that its version lacks. No other private method is abstract.
    pub(crate) fn is_deleted(&self) -> bool {
        self.kind() == MethodKind::Abstract && self.is_private()
    }
}
