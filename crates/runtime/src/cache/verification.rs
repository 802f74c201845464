//! Remembers that a class has passed verification, and which classes the verifier loaded to see that.
//!
//! The verifier's answers follow from the fingerprints of those classes. A later run loads the same names in the same
//! order, as its verifier would, and verifies afresh from the first that turns out another class.

use std::time::Duration;

use super::classes::shared_loaders;
use super::wire::{Decoder, Encoder};
use super::{Kind, cache};
use crate::{Cause, ClassRef, Result, Thread};

/// Roughly what verification costs for each byte of a class file.
const TIME_PER_BYTE: Duration = Duration::from_nanos(10);

/// The names that were loaded, and what each turned out to be.
type Loads = Vec<(Vec<u8>, u64)>;

fn digest(loaded: ClassRef, verified: ClassRef) -> Option<u64> {
    let loaders = shared_loaders(loaded.definition(), verified.definition().loader());
    Some(jvm_cache::mix([loaded.fingerprint()?.get(), loaders]))
}

impl Thread {
    /// `verify` runs the verifier, and returns what that loaded under which names.
    pub(crate) fn verify_unless_known(
        &mut self,
        class: ClassRef,
        verify: impl FnOnce(&mut Thread) -> Result<Vec<(Vec<u8>, ClassRef)>>,
    ) -> Result<()> {
        let Some((cache, fingerprint)) = cache().zip(class.fingerprint()) else { return verify(self).map(drop) };
        let key = Kind::Verification.key(fingerprint.get());
        if let Some(loads) = cache.get(key).and_then(|bytes| Decoder::new(&bytes).get::<Loads>())
            && self.loads_the_same(class, loads)?
        {
            return Ok(());
        }
        let loaded = verify(self)?;
        let loads = loaded.into_iter().map(|(name, loaded)| Some((name, digest(loaded, class)?)));
        if let Some(bytes) = loads.collect::<Option<Loads>>().and_then(|loads| Encoder::bytes_of(&loads)) {
            cache.put(key, &bytes, TIME_PER_BYTE * class.file().map_or(0, |file| file.bytes().len()) as u32);
        }
        Ok(())
    }

    fn loads_the_same(&mut self, class: ClassRef, loads: Loads) -> Result<bool> {
        for (name, expected) in loads {
            let loaded = self.require_class(class.definition().loader(), &name, Cause::Verification)?;
            if digest(loaded, class) != Some(expected) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
