//! Knowing a class again in a later run.

use std::num::NonZeroU64;
use std::sync::atomic::Ordering;

use jvm_cache::{hash, mix};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Author, Cache, cache};
use crate::{Class, ClassRef, Thread};

/// Classes after so many get no fingerprint, so that a program which defines them for ever does not fill memory.
const MAX_CLASSES: usize = 60_000;

/// A hash of a class's file, of its supertypes' fingerprints, and of what its loader means for it. Classes that agree
/// in all that are numbered in the order of their definition, so no two classes of a run have the same.
///
/// Outside the JDK's own classes the hash is keyed and cryptographic, so no class can be made to pass for another.
///
/// Layout, vtable, method selection and subtyping follow from fingerprints. What names resolve to does not.
pub type Fingerprint = NonZeroU64;

#[derive(Default)]
pub(super) struct Known {
    /// How many classes have had each hash.
    repeats: FxHashMap<u64, u32>,
    count: usize,
    /// The addresses of the class files that an agent has just made.
    rewritten: FxHashSet<usize>,
    pub(super) loaded: FxHashMap<Fingerprint, ClassRef>,
}

impl Class {
    /// There is none without a cache, nor for a class that the cache [may not know](super::provenance).
    pub fn fingerprint(&self) -> Option<Fingerprint> {
        Fingerprint::new(self.fingerprint.load(Ordering::Relaxed))
    }
}

/// An agent has put `bytes` in the place of a class file that is being defined.
pub(crate) fn class_rewritten(bytes: &[u8]) {
    if let Some(cache) = cache() {
        cache.classes.lock().rewritten.insert(bytes.as_ptr() as usize);
    }
}

impl Thread {
    /// Chooses the fingerprint of a class whose record is about to be made. One that the boot loader has found by
    /// itself has no `author`.
    pub(crate) fn identify(&self, class: &jvm_loader::Class, author: Option<Author>) -> Option<Fingerprint> {
        let cache = cache()?;
        let numbered = |all: u64, repeat: u32| Fingerprint::new(mix([all, repeat.into()]));
        let mut known = cache.classes.lock();
        if known.rewritten.remove(&(class.bytes().as_ptr() as usize)) || known.count >= MAX_CLASSES {
            return None;
        }
        drop(known);
        let all = mix([context_of(class)?, cache.hash_of(class, author)]);
        let first = numbered(all, 1)?;
        let was_admitted = || cache.places.lock().knows(first);
        let is_public = |author| was_admitted() || self.is_public(class, author, &cache.archives);
        if !author.is_none_or(is_public) {
            return None;
        }
        let known = &mut *cache.classes.lock();
        known.count += 1;
        let repeats = known.repeats.entry(all).or_default();
        *repeats += 1;
        numbered(all, *repeats)
    }
}

/// Hashes all but the class's own file.
fn context_of(class: &jvm_loader::Class) -> Option<u64> {
    let (loader, options) = (class.loader(), class.loader().options());
    let traits = [
        loader.is_boot(),
        options.builtin,
        options.trusted,
        options.reflection,
        class.is_hidden(),
        class.hidden().is_some_and(|hidden| hidden.strong),
    ];
    let mut all =
        mix([traits.into_iter().fold(0, |bits, it| bits << 1 | u64::from(it)), shared_loaders(class, loader)]);
    all = class.layout().padding.map_or(all, |width| mix([all, width.into()]));
    for related in class.superclass().into_iter().chain(class.interfaces()).chain(class.component()) {
        all = mix([all, ClassRef::of(related).fingerprint()?.get(), (related.loader() == loader).into()]);
    }
    Some(all)
}

/// Tells which of `class` and its superclasses `loader` has defined, which decides what shares a package.
pub(super) fn shared_loaders(class: &jvm_loader::Class, loader: &jvm_loader::Loader) -> u64 {
    let ancestry = std::iter::successors(Some(class), |class| class.superclass());
    ancestry.fold(0, |all: u64, class| all.wrapping_mul(3).wrapping_add(u64::from(class.loader() == loader) + 1))
}

pub(crate) fn class_created(class: ClassRef, fingerprint: Option<Fingerprint>) {
    if let Some((cache, fingerprint)) = cache().zip(fingerprint) {
        class.fingerprint.store(fingerprint.get(), Ordering::Relaxed);
        cache.classes.lock().loaded.insert(fingerprint, class);
    }
}

/// The world is stopped.
pub(crate) fn classes_unloaded(dead: &[ClassRef]) {
    let Some(cache) = cache() else { return };
    let loaded = &mut cache.classes.lock().loaded;
    dead.iter().filter_map(|class| class.fingerprint()).for_each(|fingerprint| _ = loaded.remove(&fingerprint));
}

impl Cache {
    /// Whoever can change the JDK's image has no need to craft a class.
    fn hash_of(&self, class: &jvm_loader::Class, author: Option<Author>) -> u64 {
        let is_from_image = author.is_none() && class.source().is_some_and(|source| source.starts_with("jrt:"));
        let bytes = class.file().map_or(class.name(), |file| file.bytes());
        if is_from_image { hash(0, bytes) } else { self.secret.hash(bytes) }
    }

    /// The class stays loaded until the thread next reaches a safepoint.
    pub(super) fn class(&self, fingerprint: u64) -> Option<ClassRef> {
        self.classes.lock().loaded.get(&Fingerprint::new(fingerprint)?).copied()
    }
}
