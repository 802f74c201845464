//! AES, its counter mode, and the hash of GCM.

use ghash::GHash;
use ghash::universal_hash::UniversalHash;
use jvm_runtime::{KnownClass, KnownField, Obj, Reference};
use jvm_sys::aes::{Aes, Block};

use super::arguments::Array;

const BLOCK: usize = size_of::<Block>();
/// How many blocks are encrypted together, to hide the latency of a round.
const BATCH: usize = 8;

static AES: KnownClass = KnownClass::new("com/sun/crypto/provider/AESCrypt");
static SCHEDULE: KnownField<Reference> = KnownField::new(&AES, "K");
static MODE: KnownClass = KnownClass::new("com/sun/crypto/provider/FeedbackCipher");
static CIPHER: KnownField<Reference> = KnownField::new(&MODE, "embeddedCipher");
static COUNTER_MODE: KnownClass = KnownClass::new("com/sun/crypto/provider/CounterMode");
static COUNTER: KnownField<Reference> = KnownField::new(&COUNTER_MODE, "counter");
static KEY_STREAM: KnownField<Reference> = KnownField::new(&COUNTER_MODE, "encryptedCounter");
static USED: KnownField<i32> = KnownField::new(&COUNTER_MODE, "used");

/// The round keys, as the library has expanded them.
#[derive(Clone, Copy)]
struct Schedule<'a>(Array<'a, u8>, Aes);

impl<'a> Schedule<'a> {
    fn of(cipher: Obj<'a>) -> Option<Self> {
        let instructions = Aes::detect().filter(|_| cipher.is_a(&AES))?;
        let keys = Array::of(cipher.get_ref(&SCHEDULE)?)?;
        [11, 13, 15].map(|count| count * BLOCK).contains(&keys.len()).then_some(Schedule(keys, instructions))
    }

    #[inline(always)]
    fn apply<const DECRYPT: bool, const N: usize>(self, blocks: [Block; N]) -> [Block; N] {
        self.0.read(|keys| self.1.apply::<DECRYPT, N>(keys.as_chunks().0, blocks))
    }
}

pub(super) fn aes_block<const DECRYPT: bool>(
    cipher: Obj,
    from: Array<u8>,
    start: usize,
    to: Array<u8>,
    at: usize,
) -> Option<()> {
    let [block] = Schedule::of(cipher)?.apply::<DECRYPT, 1>([from.get(start)?]);
    to.part(at, BLOCK)?.fill(block);
    Some(())
}

pub(super) fn aes_counter(
    mode: Obj,
    from: Array<u8>,
    start: usize,
    length: usize,
    to: Array<u8>,
    at: usize,
) -> Option<i32> {
    let schedule = Schedule::of(mode.get_ref(&CIPHER)?)?;
    let (from, to) = (from.part(start, length)?, to.part(at, length)?);
    let (saved_counter, saved_stream) = (Array::of(mode.get_ref(&COUNTER)?)?, Array::of(mode.get_ref(&KEY_STREAM)?)?);
    let (mut counter, mut stream) = (u128::from_be_bytes(saved_counter.get(0)?), saved_stream.get::<BLOCK>(0)?);
    let mut used = usize::try_from(mode.get(&USED)).ok()?.min(BLOCK);
    let mut next_counter = || {
        counter = counter.wrapping_add(1);
        counter.wrapping_sub(1).to_be_bytes()
    };
    let mut done = 0;
    while done < length {
        if let Some(text) = from.get::<{ BATCH * BLOCK }>(done).filter(|_| used == BLOCK) {
            let streams = schedule.apply::<false, BATCH>(std::array::from_fn(|_| next_counter()));
            to.part(done, text.len())?.fill(text.iter().zip(streams.as_flattened()).map(|(byte, key)| byte ^ key));
            done += text.len();
            continue;
        }
        if used == BLOCK {
            ([stream], used) = (schedule.apply::<false, 1>([next_counter()]), 0);
        }
        let count = (BLOCK - used).min(length - done);
        to.part(done, count)?.fill(from.part(done, count)?.values().zip(&stream[used..]).map(|(byte, key)| byte ^ key));
        (done, used) = (done + count, used + count);
    }
    saved_counter.fill(counter.to_be_bytes());
    saved_stream.fill(stream);
    mode.set(&USED, used as i32);
    Some(length as i32)
}

pub(super) fn ghash(data: Array<u8>, start: usize, count: usize, state: Array<u64>, key: Array<u64>) -> Option<()> {
    let wide = |[high, low]: [u64; 2]| u128::from(high) << 64 | u128::from(low);
    let (before, mut hash) = (wide(state.get(0)?), GHash::new(&wide(key.get(0)?).to_be_bytes().into()));
    let after = data.part(start, count * BLOCK)?.read(|bytes| {
        let Some((first, rest)) = bytes.split_first_chunk() else { return before };
        // The hash starts from zero, and adds each block to its state before it multiplies.
        hash.update(&[(u128::from_be_bytes(*first) ^ before).to_be_bytes().into()]);
        hash.update_padded(rest);
        u128::from_be_bytes(hash.finalize().into())
    });
    state.fill([(after >> 64) as u64, after as u64]);
    Some(())
}
