//! What has been learnt in a block, and holds in the blocks that it dominates.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use crate::analysis::Dominators;
use crate::ir::Block;

/// How many of the places where something was learnt are searched for one that dominates.
const SEARCH_LIMIT: usize = 12;

pub(super) struct Learnt<K, T> {
    /// The positions of each key's first entry and of its latest.
    ends: FxHashMap<K, (u32, u32)>,
    entries: Vec<Entry<T>>,
}

struct Entry<T> {
    block: Block,
    /// The position of the key's previous entry, or its own if it is the first.
    previous: u32,
    content: T,
}

impl<K: Hash + Eq, T: Copy> Learnt<K, T> {
    pub(super) fn with_capacity(capacity: usize) -> Self {
        let ends = FxHashMap::with_capacity_and_hasher(capacity, Default::default());
        Learnt { ends, entries: Vec::with_capacity(capacity) }
    }

    pub(super) fn add(&mut self, key: K, block: Block, content: T) {
        let position = self.entries.len() as u32;
        let (_, latest) = self.ends.entry(key).or_insert((position, position));
        self.entries.push(Entry { block, previous: std::mem::replace(latest, position), content });
    }

    /// The latest entry that was made in a dominator of `block`.
    pub(super) fn recall(&self, key: &K, block: Block, dominators: &Dominators) -> Option<T> {
        let &(first, mut position) = self.ends.get(key)?;
        for searched in 1.. {
            let entry = &self.entries[position as usize];
            if dominators.dominates(entry.block, block) {
                return Some(entry.content);
            }
            if position == first {
                break;
            }
            position = if searched < SEARCH_LIMIT { entry.previous } else { first };
        }
        None
    }
}
