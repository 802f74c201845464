//! AES, its modes, and the hash of GCM.

use std::cell::Cell;

use ghash::GHash;
use ghash::universal_hash::UniversalHash;
use jvm_runtime::{KnownClass, KnownField, Obj, Reference};
use jvm_sys::aes::{Aes, Block};

use super::Wide;
use super::arguments::Array;

const BLOCK: usize = size_of::<Block>();

static AES: KnownClass = KnownClass::new("com/sun/crypto/provider/AESCrypt");
static SCHEDULE: KnownField<Reference> = KnownField::new(&AES, "K");
static MODE: KnownClass = KnownClass::new("com/sun/crypto/provider/FeedbackCipher");
static CIPHER: KnownField<Reference> = KnownField::new(&MODE, "embeddedCipher");
static BLOCK_SIZE: KnownField<i32> = KnownField::new(&MODE, "blockSize");
static CHAINING_MODE: KnownClass = KnownClass::new("com/sun/crypto/provider/CipherBlockChaining");
static PREVIOUS: KnownField<Reference> = KnownField::new(&CHAINING_MODE, "r");
static COUNTER_MODE: KnownClass = KnownClass::new("com/sun/crypto/provider/CounterMode");
static COUNTER: KnownField<Reference> = KnownField::new(&COUNTER_MODE, "counter");
static KEY_STREAM: KnownField<Reference> = KnownField::new(&COUNTER_MODE, "encryptedCounter");
static USED: KnownField<i32> = KnownField::new(&COUNTER_MODE, "used");

#[inline(always)]
fn keys_of(wide: Wide, cipher: Obj) -> Option<Aes> {
    Aes::new(Array::in_field(cipher, &SCHEDULE)?.0, wide)
}

#[inline(always)]
fn keys_in(wide: Wide, mode: Obj) -> Option<Aes> {
    keys_of(wide, mode.get_ref(&CIPHER).filter(|cipher| mode.get(&BLOCK_SIZE) == BLOCK as i32 && cipher.is_a(&AES))?)
}

/// The input and the output of a stream cipher or a mode.
#[inline(always)]
pub(super) fn texts<'a>(
    from: Array<'a, u8>,
    start: usize,
    length: usize,
    to: Array<'a, u8>,
    at: usize,
) -> Option<(Array<'a, u8>, Array<'a, u8>)> {
    Some((from.part(start, length)?, to.part(at, length)?)).filter(|&(from, to)| !to.is_ahead_of(from))
}

/// Adds as much of a key stream as all three have, and gives that length.
#[inline(always)]
pub(super) fn add_stream(from: Array<u8>, stream: Array<u8>, to: Array<u8>) -> usize {
    to.fill(from.values().zip(stream.values()).map(|(byte, key)| byte ^ key));
    from.len().min(stream.len()).min(to.len())
}

pub(super) fn aes_block<const DECRYPT: bool>(
    wide: Wide,
    cipher: Obj,
    from: Array<u8>,
    start: usize,
    to: Array<u8>,
    at: usize,
) -> Option<()> {
    keys_of(wide, cipher)?.each_block::<DECRYPT>(from.part(start, BLOCK)?.0, to.part(at, BLOCK)?.0);
    Some(())
}

pub(super) fn aes_each_block<const DECRYPT: bool>(
    wide: Wide,
    mode: Obj,
    from: Array<u8>,
    start: usize,
    length: usize,
    to: Array<u8>,
    at: usize,
) -> Option<i32> {
    let (from, to) = texts(from, start, length, to, at)?;
    keys_in(wide, mode)?.each_block::<DECRYPT>(from.0, to.0);
    Some(length as i32)
}

pub(super) fn aes_chain<const DECRYPT: bool>(
    wide: Wide,
    mode: Obj,
    from: Array<u8>,
    start: usize,
    length: usize,
    to: Array<u8>,
    at: usize,
) -> Option<i32> {
    let (from, to) = texts(from, start, length, to, at).filter(|_| length.is_multiple_of(BLOCK))?;
    let previous = Array::in_field(mode, &PREVIOUS)?;
    previous.fill(keys_in(wide, mode)?.chain::<DECRYPT>(previous.get(0)?, from.0, to.0));
    Some(length as i32)
}

pub(super) fn aes_counter(
    wide: Wide,
    mode: Obj,
    from: Array<u8>,
    start: usize,
    length: usize,
    to: Array<u8>,
    at: usize,
) -> Option<i32> {
    let (keys, (from, to)) = (keys_in(wide, mode)?, texts(from, start, length, to, at)?);
    let (saved_counter, stream) =
        (Array::in_field(mode, &COUNTER)?, Array::in_field(mode, &KEY_STREAM)?.part(0, BLOCK)?);
    let (mut counter, mut used) = (u128::from_be_bytes(saved_counter.get(0)?), usize::try_from(mode.get(&USED)).ok()?);

    let done = add_stream(from, stream.range(used, BLOCK)?, to);
    let end = length - (length - done) % BLOCK;
    used += done;
    counter = keys.count(counter, &from.0[done..end], &to.0[done..end]);
    if end < length {
        counter = keys.count(counter, &[const { Cell::new(0) }; BLOCK], stream.0);
        used = add_stream(from.split_at(end).1, stream, to.split_at(end).1);
    }
    saved_counter.fill(counter.to_be_bytes());
    mode.set(&USED, used as i32);
    Some(length as i32)
}

pub(super) fn ghash(
    wide: Wide,
    data: Array<u8>,
    start: usize,
    count: usize,
    state: Array<u64>,
    key: Array<u64>,
) -> Option<()> {
    let number = |[high, low]: [u64; 2]| u128::from(high) << 64 | u128::from(low);
    let (before, key) = (number(state.get(0)?), number(key.get(0)?));
    let after = data.part(start, count * BLOCK)?.read(|bytes| {
        if let Some(wide) = wide {
            return wide.ghash(before, key, bytes);
        }
        let Some((first, rest)) = bytes.split_first_chunk() else { return before };
        // The hash starts from zero, and adds each block to its state before it multiplies.
        let mut hash = GHash::new(&key.to_be_bytes().into());
        hash.update(&[(u128::from_be_bytes(*first) ^ before).to_be_bytes().into()]);
        hash.update_padded(rest);
        u128::from_be_bytes(hash.finalize().into())
    });
    state.fill([(after >> 64) as u64, after as u64]);
    Some(())
}
