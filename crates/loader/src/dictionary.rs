//! Classes by name.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use crate::Class;

/// A name is in its class's file, and is not stored twice. Its hash is, so that growing the table reads no class file.
#[derive(Debug, Default)]
pub(crate) struct Dictionary(HashTable<(u64, Class)>);

fn hash(name: &[u8]) -> u64 {
    FxBuildHasher.hash_one(name)
}

impl Dictionary {
    pub(crate) fn get(&self, name: &[u8]) -> Option<&Class> {
        let hash = hash(name);
        self.0.find(hash, |entry| entry.0 == hash && entry.1.name() == name).map(|entry| &entry.1)
    }

    /// Does nothing if it has a class of that name.
    pub(crate) fn insert(&mut self, class: &Class) {
        let hash = hash(class.name());
        let entry = self.0.entry(hash, |entry| entry.0 == hash && entry.1.name() == class.name(), |entry| entry.0);
        entry.or_insert_with(|| (hash, class.clone()));
    }

    /// Returns whether it had this very class.
    pub(crate) fn remove(&mut self, class: &Class) -> bool {
        self.0.find_entry(hash(class.name()), |entry| entry.1 == *class).map(|entry| entry.remove()).is_ok()
    }

    pub(crate) fn retain(&mut self, keep: impl Fn(&Class) -> bool) {
        self.0.retain(|entry| keep(&entry.1));
    }

    pub(crate) fn reserve(&mut self, more: usize) {
        self.0.reserve(more, |entry| entry.0);
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Class> {
        self.0.iter().map(|entry| &entry.1)
    }
}
