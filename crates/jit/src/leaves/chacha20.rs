//! The stream cipher ChaCha20.

use chacha20::ChaCha20;
use chacha20::cipher::{KeyIvInit, StreamCipher, StreamCipherSeek};
use jvm_runtime::{KnownClass, KnownField, Obj, Reference};

use super::Wide;
use super::arguments::Array;
use super::ciphers::{add_stream, texts};

const BLOCK: usize = 64;

static CIPHER: KnownClass = KnownClass::new("com/sun/crypto/provider/ChaCha20Cipher");
static STATE: KnownField<Reference> = KnownField::new(&CIPHER, "startState");
static COUNTER: KnownField<i64> = KnownField::new(&CIPHER, "counter");
static LAST_COUNTER: KnownField<i64> = KnownField::new(&CIPHER, "finalCounterValue");
static STREAM: KnownField<Reference> = KnownField::new(&CIPHER, "keyStream");
static USED: KnownField<i32> = KnownField::new(&CIPHER, "keyStrOffset");
/// Only a library whose stream has room for more than a block has it.
static FILLED: KnownField<i32> = KnownField::new(&CIPHER, "keyStrLimit");

pub(super) fn transform(
    wide: Wide,
    cipher: Obj,
    from: Array<u8>,
    start: usize,
    length: usize,
    to: Array<u8>,
    at: usize,
) -> Option<()> {
    let (from, to) = texts(from, start, length, to, at)?;
    let (mut state, stream) = (Array::in_field(cipher, &STATE)?.get(0)?, Array::<u8>::in_field(cipher, &STREAM)?);
    let is_long = stream.len() > BLOCK;
    let (used, filled) = (cipher.get(&USED), if is_long { cipher.get(&FILLED) } else { BLOCK as i32 });
    let unused = stream.range(used.min(filled).try_into().ok()?, filled.try_into().ok()?)?;
    if length <= unused.len() {
        cipher.set(&USED, used + add_stream(from, unused, to) as i32);
        return Some(());
    }

    // The library deals with a counter that runs out or wraps.
    let (rest, counter) = ((length - unused.len()).checked_rem(stream.len())?, cipher.get(&COUNTER));
    let next = counter.checked_add(((length - unused.len()).next_multiple_of(stream.len()) / BLOCK) as i64)?;
    (counter >= 0 && next <= cipher.get(&LAST_COUNTER).min(u32::MAX.into())).then_some(())?;

    let (done, end) = (add_stream(from, unused, to), length - rest);
    state[12] = counter as u32;
    apply(wide, &state, from.range(done, end)?, to.range(done, end)?);
    if rest > 0 {
        state[12] += ((end - done) / BLOCK) as u32;
        stream.fill(std::iter::repeat_n(0, stream.len()));
        apply(wide, &state, stream, stream);
        add_stream(from.split_at(end).1, stream, to.split_at(end).1);
    }
    cipher.set(&COUNTER, next);
    cipher.set(&USED, if rest > 0 { rest } else { stream.len() } as i32);
    if is_long {
        cipher.set(&FILLED, stream.len() as i32);
    }
    Some(())
}

/// Adds the key stream to whole blocks, during which the counter does not reach its greatest value.
pub(super) fn apply(wide: Wide, state: &[u32; 16], from: Array<u8>, to: Array<u8>) {
    if let Some(wide) = wide {
        return wide.chacha20(state, from.0, to.0);
    }
    let bytes = state.map(u32::to_le_bytes);
    let mut cipher = ChaCha20::new_from_slices(bytes[4..12].as_flattened(), bytes[13..].as_flattened())
        .expect("the key and the nonce have their lengths");
    cipher.seek(u64::from(state[12]) * BLOCK as u64);
    let mut piece = [0; 16 * BLOCK];
    for (from, to) in from.0.chunks(piece.len()).zip(to.0.chunks(piece.len())) {
        Array(from).read(|text| cipher.apply_keystream_b2b(text, &mut piece[..text.len()]));
        Array(to).fill(piece.iter().copied());
    }
}
