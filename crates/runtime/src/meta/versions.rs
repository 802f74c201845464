//! The versions that redefinition gives a class.
//!
//! A *version* is a class record that has a class file, resolved constants and methods of its own, but no vtable, no
//! instances and no place in the hierarchy. Its methods still belong to the class, and only their
//! [`origin`](Method::origin) is the version. The class's own record is its first version.
//!
//! A method has one index in all versions. One that a version adds gets the next index, and its record there is the one
//! that callers name. One that a version deletes keeps its index, with a record that cannot be run.

use std::sync::OnceLock;
use std::sync::atomic::Ordering;

use bytes::Bytes;
use jvm_classfile::{ClassFile, Constant, Member, access, tag};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::class::{Class, ClassRef};
use super::create::new_version;
use super::field::FieldRef;
use super::method::{DELETED, Method, MethodKind, MethodRef};

/// What a class record knows about redefinition.
#[derive(Default)]
pub(crate) struct Versions {
    /// Only in a later version.
    pub(crate) own: Option<Box<Version>>,
    /// Only in a class that has later versions.
    history: OnceLock<Box<Mutex<History>>>,
    /// Only in a class that holds the added fields of another.
    host: OnceLock<ClassRef>,
}

pub(crate) struct Version {
    pub(crate) file: ClassFile<Bytes>,
    pub(crate) original: Option<Bytes>,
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
    added_fields: Vec<FieldRef>,
    /// Constants of later versions, which [`ClassRef::lasting_index`] numbers from the end of the first pool.
    appended: Vec<(ClassRef, u16)>,
    /// The number of each constant that annotations can name, by tag and contents.
    numbers: FxHashMap<(u8, Vec<u8>), u16>,
}

impl Class {
    /// Whether an agent may redefine the class.
    pub fn is_modifiable(&self) -> bool {
        self.file().is_some() && !self.is_hidden()
    }

    #[inline(always)]
    pub(super) fn later_version(&self) -> Option<ClassRef> {
        // SAFETY: the word is zero or a version, which lives as long as its class.
        unsafe { ClassRef::from_compact(self.newest.load(Ordering::Acquire)) }
    }

    /// Every version but the first.
    pub(crate) fn later_versions(&self) -> Vec<ClassRef> {
        self.details().versions.history.get().map_or_else(Vec::new, |history| history.lock().later.clone())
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
        let original =
            newest.details().versions.own.as_ref().map_or(self.definition().original(), |own| own.original.as_ref());
        original.or(newest.file().map(ClassFile::buffer)).cloned()
    }

    /// Makes a version, which nothing uses yet. `None` means that there is no room.
    pub(crate) fn add_version(self, version: Version) -> Option<ClassRef> {
        let mut history = self.details().versions.history.get_or_init(Box::default).lock();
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
    #[inline]
    pub fn method_in_any_version(self, index: usize) -> Option<MethodRef> {
        let added =
            || self.details().versions.history.get()?.lock().later.iter().find_map(|version| version.method(index));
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

    /// The method that the class declares now, as callers name it.
    pub(crate) fn present_method(self, name: &[u8], descriptor: &[u8]) -> Option<MethodRef> {
        self.added_method(name, descriptor)
            .or_else(|| self.declared_method(name, descriptor).filter(|it| !it.newest().is_deleted()))
    }

    /// The fields that the class has now. The class of one that redefinition has added is a [stand-in](Self::host).
    pub fn present_fields(self) -> Vec<FieldRef> {
        let (version, added) = (self.newest(), self.added_fields());
        let find = |member: Member<'_>| {
            let declared = self.definition().find_field(member.name(), member.descriptor()).map(|it| FieldRef::of(&it));
            declared.or_else(|| {
                added.iter().copied().find(|it| it.name() == member.name() && it.descriptor() == member.descriptor())
            })
        };
        if version == self {
            self.fields().collect()
        } else {
            version.file().into_iter().flat_map(ClassFile::fields).filter_map(find).collect()
        }
    }

    /// The static fields that any version has added.
    pub(crate) fn added_fields(self) -> Vec<FieldRef> {
        self.details().versions.history.get().map_or_else(Vec::new, |history| history.lock().added_fields.clone())
    }

    /// Takes the fields of `holder` for this class's own. A version has been added.
    pub(crate) fn adopt_fields(self, holder: ClassRef) {
        holder.details().versions.host.get_or_init(|| self);
        self.details().versions.history.get_or_init(Box::default).lock().added_fields.extend(holder.fields());
    }

    /// The class whose added fields this one holds, or else itself.
    pub fn host(self) -> ClassRef {
        self.details().versions.host.get().copied().unwrap_or(self)
    }

    pub(crate) fn set_newest(self, version: ClassRef) {
        self.newest.store(version.compact(), Ordering::Release);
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
        let mut history = self.details().versions.history.get()?.lock();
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
        self.details().versions.history.get()?.lock().appended.get(number.checked_sub(self.pool().len())?).copied()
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

    /// The method that a deleted one has overridden or hidden.
    fn inherited_instead(self) -> Option<MethodRef> {
        let (class, name, descriptor) = (self.class(), self.name(), self.descriptor());
        let declared = class.ancestry().skip(1).find_map(|class| class.present_method(name, descriptor));
        let default = || {
            let methods = class
                .definition()
                .all_interfaces()
                .iter()
                .filter_map(|it| ClassRef::of(it).declared_method(name, descriptor));
            let methods: Vec<_> = methods.filter(|it| !it.is_static() && !it.is_private()).collect();
            methods
                .iter()
                .copied()
                .find(|&it| methods.iter().all(|&other| other == it || !other.class().is_subtype_of(it.class())))
        };
        let inherits = !self.is_private() && !self.is_constructor();
        declared.or_else(default).filter(|it| inherits && !it.is_private() && it.is_static() == self.is_static())
    }

    #[cold]
    fn replacement(self) -> MethodRef {
        let (first, newest) = (self.identity(), self.newest());
        match self.kind() {
            MethodKind::Linker(_) => self,
            _ if newest.is_deleted() => self.inherited_instead().map_or(newest, MethodRef::current),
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

    /// Whether this record stands for a method that its version lacks.
    pub fn is_deleted(&self) -> bool {
        self.flags.load(Ordering::Relaxed) & DELETED != 0
    }
}
