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

/// The position of `key` among `rows`, which are sorted by keys that are hashes. So a key's value tells where it is, and each
/// guess leaves the square root of the error.
pub fn search<T>(rows: &[T], key: u64, key_of: impl Fn(&T) -> u64) -> Option<usize> {
    const NEAR: usize = 16;
    let count = rows.len();
    let rows_between = |low: u64, high: u64| (((i128::from(high) - i128::from(low)) * count as i128) >> 64) as isize;
    let mut guess = rows_between(0, key) as usize;
    for _ in 0..2 {
        guess = guess.saturating_add_signed(rows_between(key_of(rows.get(guess)?), key)).min(count - 1);
    }
    if key_of(&rows[guess]) == key {
        return Some(guess);
    }
    let near = guess.saturating_sub(NEAR)..count.min(guess + NEAR);
    let is_near = (key_of(&rows[near.start])..=key_of(&rows[near.end - 1])).contains(&key);
    let range = if is_near { near } else { 0..count };
    Some(range.start + rows[range].binary_search_by_key(&key, key_of).ok()?)
}
