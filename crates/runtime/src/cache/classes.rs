//! Knowing a class again in a later run.

use std::num::NonZeroU64;
use std::sync::atomic::Ordering;

use jvm_cache::{hash, mix};
use rustc_hash::FxHashMap;

use super::{Cache, cache};
use crate::{Class, ClassRef};

/// Classes after so many get no fingerprint, so that a program which defines them for ever does not fill memory.
const MAX_CLASSES: usize = 60_000;

/// A hash of a class's file, of its supertypes' fingerprints, and of what its loader means for it. Classes that agree
/// in all that are numbered in the order of their definition, so no two classes of a run have the same.
///
/// Layout, vtable, method selection and subtyping follow from fingerprints. What names resolve to does not.
pub type Fingerprint = NonZeroU64;

#[derive(Default)]
pub(super) struct Known {
    /// How many classes have had each hash.
    repeats: FxHashMap<u64, u32>,
    count: usize,
    pub(super) loaded: FxHashMap<Fingerprint, ClassRef>,
}

impl Class {
    /// There is none without a cache.
    pub fn fingerprint(&self) -> Option<Fingerprint> {
        Fingerprint::new(self.fingerprint.load(Ordering::Relaxed))
    }
}

/// Chooses the fingerprint of a class whose record is about to be made.
pub(crate) fn identify(class: &jvm_loader::Class) -> Option<Fingerprint> {
    let cache = cache()?;
    let (loader, options) = (class.loader(), class.loader().options());
    let traits = [
        loader.is_boot(),
        options.builtin,
        options.trusted,
        options.reflection,
        class.is_hidden(),
        class.hidden().is_some_and(|hidden| hidden.strong),
    ];
    let mut all = hash(0, class.file().map_or(class.name(), |file| file.bytes()));
    all = mix([all, traits.into_iter().fold(0, |bits, it| bits << 1 | u64::from(it)), shared_loaders(class, loader)]);
    all = class.layout().padding.map_or(all, |width| mix([all, width.into()]));
    for related in class.superclass().into_iter().chain(class.interfaces()).chain(class.component()) {
        all = mix([all, ClassRef::of(related).fingerprint()?.get(), (related.loader() == loader).into()]);
    }
    let known = &mut *cache.classes.lock();
    known.count = Some(known.count + 1).filter(|&count| count <= MAX_CLASSES)?;
    let repeats = known.repeats.entry(all).or_default();
    *repeats += 1;
    Fingerprint::new(mix([all, (*repeats).into()]))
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
    /// The class stays loaded until the thread next reaches a safepoint.
    pub(super) fn class(&self, fingerprint: u64) -> Option<ClassRef> {
        self.classes.lock().loaded.get(&Fingerprint::new(fingerprint)?).copied()
    }
}
