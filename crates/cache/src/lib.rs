//! Internal to jvm: the files in which one run leaves what it learned for the next. It knows nothing of Java.
//!
//! A [`Folder`] holds [`Store`]s, which map keys to bytes and never change. A run notes what it adds in a [`Journal`],
//! and another process merges that into a new store. Every failure reads as a missing entry.

mod folder;
mod journal;
mod store;

pub use folder::{Folder, Listing, Writer};
pub use journal::Journal;
pub use store::Store;

/// A hash of `bytes` that is the same in every run.
pub fn hash(seed: u64, bytes: &[u8]) -> u64 {
    twox_hash::XxHash3_64::oneshot_with_seed(seed, bytes)
}

/// The same, for a few words.
pub fn mix<const N: usize>(words: [u64; N]) -> u64 {
    hash(0, words.map(u64::to_le_bytes).as_flattened())
}

/// The little-endian word that `bytes` starts with.
fn word(bytes: &[u8]) -> Option<u64> {
    bytes.first_chunk().copied().map(u64::from_le_bytes)
}
