//! Knowing a class again in a later run.

use std::time::Duration;

use bytes::Bytes;
use jvm_cache::{hash, mix};
use jvm_runtime::link::{self, Author};
use jvm_runtime::meta::Fingerprint;
use jvm_runtime::{ClassRef, Thread};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Cache, Kind, provenance};

/// Classes after so many get no fingerprint, so that a program which defines them for ever does not fill memory.
const MAX_CLASSES: usize = 60_000;

/// The most class files that wait between their format check and their record. Those of failed definitions drop out.
const MAX_CHECKED: usize = 32;
/// Roughly what the format check costs for each byte.
const TIME_PER_BYTE: Duration = Duration::from_nanos(2);

/// A class file that is on its way through the format check, and its hash. No other can be at its address meanwhile.
struct Checked {
    bytes: Bytes,
    hash: u64,
    has_passed_before: bool,
}

#[derive(Default)]
pub(crate) struct Known {
    /// How many classes have been alike, by the fingerprint of the first.
    repeats: FxHashMap<Fingerprint, u32>,
    count: usize,
    checked: Vec<Checked>,
    /// The addresses of the class files that an agent has just made.
    pub(crate) rewritten: FxHashSet<usize>,
    pub(crate) loaded: FxHashMap<Fingerprint, ClassRef>,
}

impl Known {
    /// The fingerprint of one more class that is like `first`.
    pub(crate) fn number(&mut self, first: Fingerprint) -> Option<Fingerprint> {
        self.count += 1;
        let repeats = self.repeats.entry(first).or_default();
        *repeats += 1;
        if *repeats == 1 { Some(first) } else { Fingerprint::new(mix([first.get(), (*repeats).into()])) }
    }
}

/// What the boot loader's class from the JDK's image gets.
pub(crate) fn fingerprint_in_image(class: &jvm_loader::Class) -> Option<Fingerprint> {
    fingerprint_of(class, hash_in_image(class))
}

/// It needs no key: whoever can change the image has no need to craft a class.
fn hash_in_image(class: &jvm_loader::Class) -> u64 {
    hash(0, class.bytes())
}

/// `content` is a hash of the class's own file.
fn fingerprint_of(class: &jvm_loader::Class, content: u64) -> Option<Fingerprint> {
    Fingerprint::new(mix([context_of(class)?, content]))
}

impl Cache {
    pub(crate) fn has_passed_format_check(&self, bytes: &Bytes) -> bool {
        let hash = self.secret.hash(bytes);
        let has_passed_before = self.program.as_ref().is_some_and(|store| store.keep(Kind::Format.key(hash)));
        let checked = &mut self.classes.lock().checked;
        checked.drain(..checked.len().saturating_sub(MAX_CHECKED - 1));
        checked.push(Checked { bytes: bytes.clone(), hash, has_passed_before });
        has_passed_before
    }

    pub(crate) fn choose_fingerprint(
        &self,
        thread: &mut Thread,
        class: &jvm_loader::Class,
        author: Option<Author>,
    ) -> Option<Fingerprint> {
        let mut known = self.classes.lock();
        let position = known.checked.iter().rposition(|it| std::ptr::eq(&*it.bytes, class.bytes()));
        let checked = position.map(|position| known.checked.remove(position));
        if known.rewritten.remove(&(class.bytes().as_ptr() as usize)) || known.count >= MAX_CLASSES {
            return None;
        }
        drop(known);
        let content = match &checked {
            Some(checked) => checked.hash,
            None if author.is_none() && link::is_in_image(class) => hash_in_image(class),
            None => self.secret.hash(class.file().map_or(class.name(), |it| it.bytes())),
        };
        let first = fingerprint_of(class, content)?;
        let was_admitted = || self.places.lock().knows(first);
        let is_public = |author| was_admitted() || provenance::is_public(self, thread, class, author);
        if !author.is_none_or(is_public) {
            return None;
        }
        if let Some(Checked { bytes, hash, has_passed_before: false }) = checked {
            self.put(Kind::Format.key(hash), &[], TIME_PER_BYTE * bytes.len() as u32);
        }
        self.classes.lock().number(first)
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
    /// The class stays loaded until the thread next reaches a safepoint.
    pub fn class(&self, fingerprint: u64) -> Option<ClassRef> {
        self.classes.lock().loaded.get(&Fingerprint::new(fingerprint)?).copied()
    }
}
