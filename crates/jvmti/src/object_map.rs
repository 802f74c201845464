//! A table by object, which keeps none alive.

use jvm_runtime::{Global, Obj, Thread};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

/// No smaller table is swept by itself.
const SMALLEST_SWEEP: usize = 64;

/// Objects move, so it goes by their identity hashes.
pub(crate) struct ObjectMap<V> {
    buckets: FxHashMap<u32, SmallVec<[(Global, V); 1]>>,
    /// How many buckets the last sweep left.
    survivors: usize,
}

impl<V> Default for ObjectMap<V> {
    fn default() -> Self {
        ObjectMap::new()
    }
}

impl<V> ObjectMap<V> {
    pub(crate) const fn new() -> Self {
        ObjectMap { buckets: FxHashMap::with_hasher(FxBuildHasher), survivors: 0 }
    }

    pub(crate) fn get(&mut self, thread: &Thread, object: Obj<'_>) -> Option<&mut V> {
        let bucket = self.buckets.get_mut(&object.existing_hash())?;
        bucket.iter_mut().find(|entry| entry.0.get(thread) == Some(object)).map(|entry| &mut entry.1)
    }

    /// The object's value, which is the default at first.
    pub(crate) fn entry(&mut self, thread: &Thread, object: Obj<'_>) -> &mut V
    where
        V: Default,
    {
        let bucket = self.buckets.entry(thread.identity_hash(object) as u32).or_default();
        let position = bucket.iter().position(|entry| entry.0.get(thread) == Some(object)).unwrap_or_else(|| {
            bucket.push((Global::fleeting(Some(object)), V::default()));
            bucket.len() - 1
        });
        &mut bucket[position].1
    }

    pub(crate) fn remove(&mut self, thread: &Thread, object: Obj<'_>) -> Option<V> {
        let bucket = self.buckets.get_mut(&object.existing_hash())?;
        let (_, value) = bucket.swap_remove(bucket.iter().position(|entry| entry.0.get(thread) == Some(object))?);
        if bucket.is_empty() {
            self.buckets.remove(&object.existing_hash());
        }
        Some(value)
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = &V> {
        self.buckets.values().flatten().map(|entry| &entry.1)
    }

    pub(crate) fn living<'t>(&self, thread: &'t Thread) -> impl Iterator<Item = (Obj<'t>, &V)> {
        self.buckets.values().flatten().filter_map(|(object, value)| Some((object.get(thread)?, value)))
    }

    /// Removes the entries of the objects that have died, and gives their values.
    pub(crate) fn sweep(&mut self, _: &Thread) -> Vec<V> {
        let mut dead = Vec::new();
        self.buckets.retain(|_, bucket| {
            while let Some(position) = bucket.iter().position(|entry| entry.0.is_cleared()) {
                dead.push(bucket.swap_remove(position).1);
            }
            !bucket.is_empty()
        });
        self.survivors = self.buckets.len();
        dead
    }

    /// Sweeps, if the table has doubled since the last time.
    pub(crate) fn tidy(&mut self, thread: &Thread) {
        if self.buckets.len() > SMALLEST_SWEEP.max(2 * self.survivors) {
            self.sweep(thread);
        }
    }
}
