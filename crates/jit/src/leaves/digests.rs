//! The compression functions of MD5, SHA-1, SHA-2 and SHA-3.

use jvm_runtime::{KnownClass, KnownField, Obj, Reference};
use keccak::{Backend, BackendClosure, Keccak, ParState1600, State1600};

use super::arguments::{Array, Element};

static DIGEST: KnownClass = KnownClass::new("sun/security/provider/DigestBase");
static BLOCK_SIZE: KnownField<i32> = KnownField::new(&DIGEST, "blockSize");
static MD5: KnownClass = KnownClass::new("sun/security/provider/MD5");
static SHA1: KnownClass = KnownClass::new("sun/security/provider/SHA");
static SHA256: KnownClass = KnownClass::new("sun/security/provider/SHA2");
static SHA512: KnownClass = KnownClass::new("sun/security/provider/SHA5");
static SHA3: KnownClass = KnownClass::new("sun/security/provider/SHA3");
static MD5_STATE: KnownField<Reference> = KnownField::new(&MD5, "state");
static SHA1_STATE: KnownField<Reference> = KnownField::new(&SHA1, "state");
static SHA256_STATE: KnownField<Reference> = KnownField::new(&SHA256, "state");
static SHA512_STATE: KnownField<Reference> = KnownField::new(&SHA512, "state");
/// It is a `long[]`, or before JDK 25 a `byte[]` with the same bytes.
static SHA3_STATE: KnownField<Reference> = KnownField::new(&SHA3, "state");

/// A safepoint would wait too long for more. The library then offers one block at a time.
const LONGEST_INPUT: usize = 2 << 20;

pub(super) fn add_block(digest: Obj, input: Array<u8>, start: usize) -> Option<()> {
    add_blocks(digest, input, start, start).map(drop)
}

/// Adds the blocks that start from `start` up to `last`, and gives the end of the last.
pub(super) fn add_blocks(digest: Obj, input: Array<u8>, start: usize, last: usize) -> Option<i32> {
    let size = u32::try_from(digest.get(&BLOCK_SIZE)).ok()?;
    let count = (last.checked_sub(start)? as u32).checked_div(size)? + 1;
    let blocks = input.part(start, count as usize * size as usize).filter(|blocks| blocks.len() <= LONGEST_INPUT)?;
    // Asking whether it is of a class that has not been loaded would search for that each time.
    let mut class = digest.class();
    loop {
        break match class.name().strip_prefix(b"sun/security/provider/").filter(|_| class.is_boot())? {
            b"MD5" => compress(Array::in_field(digest, &MD5_STATE)?, blocks, md5::block_api::compress),
            b"SHA" => compress(Array::in_field(digest, &SHA1_STATE)?, blocks, sha1::block_api::compress),
            b"SHA2" => compress(Array::in_field(digest, &SHA256_STATE)?, blocks, sha2::block_api::compress256),
            b"SHA5" => compress(Array::in_field(digest, &SHA512_STATE)?, blocks, sha2::block_api::compress512),
            b"SHA3" => absorb(Array::in_field(digest, &SHA3_STATE)?, blocks, size as usize),
            _ => {
                class = class.superclass()?;
                continue;
            }
        };
    }?;
    Some((start + blocks.len()) as i32)
}

fn compress<T: Element, const WORDS: usize, const BYTES: usize>(
    state: Array<T>,
    blocks: Array<u8>,
    compress: fn(&mut [T; WORDS], &[[u8; BYTES]]),
) -> Option<()> {
    let mut words = state.get(0)?;
    blocks.read(|bytes| compress(&mut words, bytes.as_chunks().0));
    state.fill(words);
    Some(())
}

fn absorb(state: Array<u64>, blocks: Array<u8>, size: usize) -> Option<()> {
    let mut lanes = state.get(0)?;
    Keccak::new().with_f1600(|permute| {
        for block in blocks.0.chunks_exact(size) {
            for (lane, bytes) in lanes.iter_mut().zip(block.as_chunks::<8>().0) {
                *lane ^= u64::from_le_bytes(bytes.each_ref().map(|byte| byte.get()));
            }
            permute(&mut lanes);
        }
    });
    state.fill(lanes);
    Some(())
}

pub(super) fn permute_state(digest: Obj) -> Option<()> {
    permute(Array::in_field(digest, &SHA3_STATE)?)
}

pub(super) fn permute(state: Array<u64>) -> Option<()> {
    let mut lanes = state.get(0)?;
    Keccak::new().with_f1600(|permute| permute(&mut lanes));
    state.fill(lanes);
    Some(())
}

/// Permutes two states at once. It answers as the library's method does.
pub(super) fn permute_both(a: Array<u64>, b: Array<u64>) -> Option<i32> {
    struct Both<'a>(&'a mut [State1600; 2]);
    impl BackendClosure for Both<'_> {
        fn call_once<B: Backend>(self) {
            let mut states = ParState1600::<B>::from_fn(|_| [0; _]);
            for part in self.0.chunks_mut(states.len()) {
                states[..part.len()].copy_from_slice(part);
                B::get_par_f1600()(&mut states);
                part.copy_from_slice(&states[..part.len()]);
            }
        }
    }
    let mut states = [a.get(0)?, b.get(0)?];
    Keccak::new().with_backend(Both(&mut states));
    a.fill(states[0]);
    b.fill(states[1]);
    Some(1)
}
