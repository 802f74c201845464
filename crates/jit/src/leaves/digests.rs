//! The compression functions of SHA-1 and SHA-2, which use the processor's SHA instructions where it has them.

use jvm_runtime::{KnownClass, KnownField, Obj, Reference};

use super::arguments::{Array, Element};

static SHA1: KnownClass = KnownClass::new("sun/security/provider/SHA");
static SHA256: KnownClass = KnownClass::new("sun/security/provider/SHA2");
static SHA512: KnownClass = KnownClass::new("sun/security/provider/SHA5");
static SHA1_STATE: KnownField<Reference> = KnownField::new(&SHA1, "state");
static SHA256_STATE: KnownField<Reference> = KnownField::new(&SHA256, "state");
static SHA512_STATE: KnownField<Reference> = KnownField::new(&SHA512, "state");

pub(super) fn sha1(digest: Obj, input: Array<u8>, start: usize) -> Option<()> {
    add_block(digest.get_ref(&SHA1_STATE)?, input.get(start)?, sha1::block_api::compress)
}

pub(super) fn sha256(digest: Obj, input: Array<u8>, start: usize) -> Option<()> {
    add_block(digest.get_ref(&SHA256_STATE)?, input.get(start)?, sha2::block_api::compress256)
}

pub(super) fn sha512(digest: Obj, input: Array<u8>, start: usize) -> Option<()> {
    add_block(digest.get_ref(&SHA512_STATE)?, input.get(start)?, sha2::block_api::compress512)
}

fn add_block<T: Element, const WORDS: usize, const BYTES: usize>(
    state: Obj,
    block: [u8; BYTES],
    compress: fn(&mut [T; WORDS], &[[u8; BYTES]]),
) -> Option<()> {
    let state = Array::of(state)?;
    let mut words = state.get(0)?;
    compress(&mut words, &[block]);
    state.fill(words);
    Some(())
}
