//! Cyclic redundancy checks.

use super::arguments::Array;

pub(super) fn crc32(crc: i32, bytes: Array<u8>, start: usize, length: usize) -> Option<i32> {
    Some(bytes.part(start, length)?.read(|bytes| continue_crc32(crc, bytes)))
}

pub(super) fn crc32_byte(crc: i32, byte: i32) -> Option<i32> {
    Some(continue_crc32(crc, &[byte as u8]))
}

fn continue_crc32(crc: i32, bytes: &[u8]) -> i32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(crc as u32);
    hasher.update(bytes);
    hasher.finalize() as i32
}

/// The library keeps this checksum complemented.
pub(super) fn crc32c(crc: i32, bytes: Array<u8>, start: usize, end: usize) -> Option<i32> {
    Some(!bytes.part(start, end.checked_sub(start)?)?.read(|bytes| crc32c::crc32c_append(!crc as u32, bytes)) as i32)
}
