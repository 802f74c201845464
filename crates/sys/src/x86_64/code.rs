//! Putting machine code in place.

use std::ops::Range;

const SHORT_JUMP: u8 = 0xeb;
const NOP: u8 = 0x90;

/// Makes code that has just been written ready to run on every thread. Here instructions are fetched as data is loaded.
///
/// # Safety
/// The range is mapped.
#[inline(always)]
pub unsafe fn publish(_: Range<usize>) {}

/// Up to 128 bytes of code that only passes on to what follows. `None` means that code is not to be padded.
pub fn padding(length: usize) -> Option<Vec<u8>> {
    let mut bytes = vec![NOP; length];
    if let [first, second, rest @ ..] = &mut bytes[..] {
        (*first, *second) = (SHORT_JUMP, rest.len() as u8);
    }
    Some(bytes)
}

/// Aims the direct call whose operand is at the start of `code` at the place `distance` bytes from there.
pub fn aim_call(code: &mut [u8], distance: i32) {
    code[..size_of::<i32>()].copy_from_slice(&(distance - size_of::<i32>() as i32).to_le_bytes());
}
