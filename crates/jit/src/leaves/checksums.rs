//! Adler-32 and cyclic redundancy checks.

use jvm_sys::mapped_access::attempt;

use super::Wide;
use super::arguments::Array;

pub(super) fn adler32(sum: i32, bytes: Array<u8>, start: usize, length: usize) -> Option<i32> {
    Some(bytes.part(start, length)?.read(|bytes| continue_adler32(sum, bytes)))
}

pub(super) fn adler32_at(sum: i32, address: u64, start: usize, length: usize) -> Option<i32> {
    sum_memory(sum, address + start as u64, length, continue_adler32)
}

pub(super) fn adler32_byte(sum: i32, byte: i32) -> Option<i32> {
    Some(continue_adler32(sum, &[byte as u8]))
}

fn continue_adler32(sum: i32, bytes: &[u8]) -> i32 {
    let mut hasher = simd_adler32::Adler32::from_checksum(sum as u32);
    hasher.write(bytes);
    hasher.finish() as i32
}

pub(super) fn crc32(crc: i32, bytes: Array<u8>, start: usize, length: usize) -> Option<i32> {
    Some(bytes.part(start, length)?.read(|bytes| continue_crc32(crc, bytes)))
}

pub(super) fn crc32_at(crc: i32, address: u64, start: usize, length: usize) -> Option<i32> {
    sum_memory(crc, address + start as u64, length, continue_crc32)
}

pub(super) fn crc32_byte(crc: i32, byte: i32) -> Option<i32> {
    Some(continue_crc32(crc, &[byte as u8]))
}

fn continue_crc32(crc: i32, bytes: &[u8]) -> i32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(crc as u32);
    hasher.update(bytes);
    hasher.finalize() as i32
}

#[inline(always)]
pub(super) fn crc32c(wide: Wide, crc: i32, bytes: Array<u8>, start: usize, end: usize) -> Option<i32> {
    Some(bytes.range(start, end)?.read(|bytes| continue_crc32c(wide, crc, bytes)))
}

#[inline(always)]
pub(super) fn crc32c_at(wide: Wide, crc: i32, address: u64, start: usize, end: usize) -> Option<i32> {
    sum_memory(crc, address + start as u64, end.checked_sub(start)?, |crc, bytes| continue_crc32c(wide, crc, bytes))
}

/// The library keeps this checksum complemented.
#[inline(always)]
fn continue_crc32c(wide: Wide, crc: i32, bytes: &[u8]) -> i32 {
    match wide {
        Some(wide) => wide.crc32c(crc as u32, bytes) as i32,
        None => !crc32c::crc32c_append(!crc as u32, bytes) as i32,
    }
}

/// Continues a checksum over the content of a direct buffer.
#[inline(always)]
fn sum_memory(sum: i32, address: u64, length: usize, add: impl Fn(i32, &[u8]) -> i32) -> Option<i32> {
    const PIECE: usize = 1 << 16;
    if length == 0 {
        return Some(sum);
    }
    // SAFETY: the library has checked the range against the buffer, which it keeps alive.
    let bytes = unsafe { std::slice::from_raw_parts(address as *const u8, length) };
    bytes.chunks(PIECE).try_fold(sum, |sum, piece| {
        // A checksum may use a byte as an index, so it must not run into a part that a mapped file has lost.
        // SAFETY: it is a byte of the slice.
        attempt(|| unsafe { std::ptr::read_volatile(&piece[piece.len() - 1]) })?;
        attempt(|| add(sum, piece))
    })
}
