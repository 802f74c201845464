//! Knowing a class again in a later run.

use jvm_cache::{hash, mix};
use jvm_runtime::link::Author;
use jvm_runtime::meta::Fingerprint;
use jvm_runtime::{ClassRef, Thread};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Cache, provenance};

/// Classes after so many get no fingerprint, so that a program which defines them for ever does not fill memory.
const MAX_CLASSES: usize = 60_000;

#[derive(Default)]
pub(crate) struct Known {
    /// How many classes have had each hash.
    repeats: FxHashMap<u64, u32>,
    count: usize,
    /// The addresses of the class files that an agent has just made.
    pub(crate) rewritten: FxHashSet<usize>,
    pub(crate) loaded: FxHashMap<Fingerprint, ClassRef>,
}

impl Cache {
    pub(crate) fn choose_fingerprint(
        &self,
        thread: &mut Thread,
        class: &jvm_loader::Class,
        author: Option<Author>,
    ) -> Option<Fingerprint> {
        let numbered = |all: u64, repeat: u32| Fingerprint::new(mix([all, repeat.into()]));
        let mut known = self.classes.lock();
        if known.rewritten.remove(&(class.bytes().as_ptr() as usize)) || known.count >= MAX_CLASSES {
            return None;
        }
        drop(known);
        let all = mix([context_of(class)?, self.hash_of(class, author)]);
        let first = numbered(all, 1)?;
        let was_admitted = || self.places.lock().knows(first);
        let is_public = |author| was_admitted() || provenance::is_public(self, thread, class, author);
        if !author.is_none_or(is_public) {
            return None;
        }
        let known = &mut *self.classes.lock();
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
pub(crate) fn shared_loaders(class: &jvm_loader::Class, loader: &jvm_loader::Loader) -> u64 {
    let ancestry = std::iter::successors(Some(class), |class| class.superclass());
    ancestry.fold(0, |all: u64, class| all.wrapping_mul(3).wrapping_add(u64::from(class.loader() == loader) + 1))
}

impl Cache {
    /// Whoever can change the JDK's image has no need to craft a class.
    fn hash_of(&self, class: &jvm_loader::Class, author: Option<Author>) -> u64 {
        let is_from_image = author.is_none() && class.source().is_some_and(|source| source.starts_with("jrt:"));
        let bytes = class.file().map_or(class.name(), |file| file.bytes());
        if is_from_image { hash(0, bytes) } else { self.secret.hash(bytes) }
    }

    /// The class stays loaded until the thread next reaches a safepoint.
    pub(crate) fn class(&self, fingerprint: u64) -> Option<ClassRef> {
        self.classes.lock().loaded.get(&Fingerprint::new(fingerprint)?).copied()
    }
}
