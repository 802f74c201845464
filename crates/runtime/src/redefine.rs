//! Replacing the code and constants of loaded classes.
//!
//! A *version* is a class record that has a class file, resolved constants and methods of its own, but no vtable, no
//! instances and no place in the hierarchy. Its methods still belong to the class, and only their
//! [`origin`](Method::origin) is the version. The class's own record is its first version.

use std::sync::Arc;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use bytes::Bytes;
use jvm_classfile::{ClassFile, Constant, tag};
use jvm_loader::{Incompatibility, Loader, Replacement};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::code::Code;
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
        for (class, Replacement { file, methods, .. }, original) in checked {
            let own = Some(Box::new(Version { file, original }));
            let Some(version) = new_version(class, Versions { own, ..Versions::default() }, &methods) else {
                return Err(Refusal::Thrown(self.throw_out_of_memory("Metaspace")));
            };
            class.versions.history.get_or_init(Box::default).lock().later.push(version);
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
        let replacement = vm().registry.check_replacement(class.definition(), bytes).map_err(Refusal::Incompatible)?;
        if replacement.needs_verification {
            self.scope(|thread| thread.verify_file(class, &replacement.file))
                .map_err(|thrown| self.refusal(thrown, Refusal::Unverifiable))?;
        }
        Ok(replacement)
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
        self.class().newest().method(self.index()).expect("all versions have the same methods")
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
    /// The record that vtables, call sites and reflection name: this method in the first version.
    pub fn identity(&self) -> MethodRef {
        self.class().method(self.index()).expect("a method is declared by its class")
    }
}
