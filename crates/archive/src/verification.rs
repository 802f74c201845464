//! Remembers that a class has passed verification, and which classes the verifier loaded to see that.
//!
//! The verifier's answers follow from the fingerprints of those classes. A later run loads the same names in the same
//! order, as its verifier would, and verifies afresh from the first that turns out another class.

use std::time::Duration;

use jvm_runtime::{Cause, ClassRef, Result, Thread, link};

use crate::classes::shared_loaders;
use crate::wire::{Decoder, Encoder};
use crate::{Cache, Kind};

/// Roughly what verification costs for each byte of a class file.
const TIME_PER_BYTE: Duration = Duration::from_nanos(10);

/// The names that were loaded, and what each turned out to be.
type Loads = Vec<(Vec<u8>, u64)>;

fn digest(loaded: ClassRef, verified: ClassRef) -> Option<u64> {
    let loaders = shared_loaders(loaded.definition(), verified.definition().loader());
    Some(jvm_cache::mix([loaded.fingerprint()?.get(), loaders]))
}

/// Whether `class` has passed in an earlier run, and the names that were loaded for that are the same classes now.
pub(crate) fn holds_again(cache: &Cache, thread: &mut Thread, class: ClassRef) -> Result<bool> {
    let saved = class.fingerprint().and_then(|fingerprint| cache.get(Kind::Verification.key(fingerprint.get())));
    let Some(loads) = saved.and_then(|bytes| Decoder::new(&bytes).get::<Loads>()) else { return Ok(false) };
    for (name, expected) in loads {
        let loaded = link::require_class(thread, class.definition().loader(), &name, Cause::Verification)?;
        if digest(loaded, class) != Some(expected) {
            return Ok(false);
        }
    }
    Ok(true)
}

pub(crate) fn save(cache: &Cache, class: ClassRef, loaded: Vec<(Vec<u8>, ClassRef)>) {
    let Some(fingerprint) = class.fingerprint() else { return };
    let loads = loaded.into_iter().map(|(name, loaded)| Some((name, digest(loaded, class)?)));
    if let Some(bytes) = loads.collect::<Option<Loads>>().and_then(|loads| Encoder::bytes_of(&loads)) {
        let saving = TIME_PER_BYTE * class.file().map_or(0, |file| file.bytes().len()) as u32;
        cache.put(Kind::Verification.key(fingerprint.get()), &bytes, saving);
    }
}
