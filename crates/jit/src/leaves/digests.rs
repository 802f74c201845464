//! The compression functions of SHA-2, which use the processor's SHA instructions where it has them.

use jvm_runtime::Obj;

/// Adds the block at `offset` of `input` to `state`. Gives zero if an argument is invalid.
pub(super) extern "C" fn sha256(state: Option<Obj>, input: Option<Obj>, offset: i32) -> i32 {
    let attempt = || {
        let mut words = state?.as_slice::<i32>().as_array()?.map(|word| word as u32);
        sha2::block_api::compress256(&mut words, &[block(input?, offset)?]);
        state.map(|state| state.write_slice(0, &words.map(|word| word as i32)))
    };
    attempt().is_some().into()
}

pub(super) extern "C" fn sha512(state: Option<Obj>, input: Option<Obj>, offset: i32) -> i32 {
    let attempt = || {
        let mut words = state?.as_slice::<i64>().as_array()?.map(|word| word as u64);
        sha2::block_api::compress512(&mut words, &[block(input?, offset)?]);
        state.map(|state| state.write_slice(0, &words.map(|word| word as i64)))
    };
    attempt().is_some().into()
}

fn block<const SIZE: usize>(input: Obj, offset: i32) -> Option<[u8; SIZE]> {
    input.as_slice::<u8>().get(usize::try_from(offset).ok()?..)?.first_chunk().copied()
}
