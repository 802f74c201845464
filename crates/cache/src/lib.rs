//! Internal to jvm: the files in which one run leaves what it learned for the next. It knows nothing of Java.
//!
//! A [`Folder`] holds [`Store`]s, which map keys to bytes. A run notes what it adds in a [`Journal`], and a [`Writer`]
//! adds that to the store. Every failure reads as a missing entry.

mod blocks;
mod folder;
mod journal;
mod secret;
mod store;
mod writer;

pub use folder::{Folder, Listing};
pub use journal::Journal;
pub use secret::Secret;
pub use store::Store;
pub use writer::{Ageing, Writer};

/// A hash of `bytes` that is the same in every run. It is quick, and only for input that nobody crafts: see [`Secret`].
pub fn hash(seed: u64, bytes: &[u8]) -> u64 {
    twox_hash::XxHash3_64::oneshot_with_seed(seed, bytes)
}

/// The same, for a few words.
pub fn mix<const N: usize>(words: [u64; N]) -> u64 {
    hash(0, words.map(u64::to_le_bytes).as_flattened())
}
