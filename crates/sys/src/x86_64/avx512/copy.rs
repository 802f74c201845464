//! Copying memory.

use super::*;

impl Avx512 {
    /// `memmove` for at least 32 bytes, with no call for up to 256.
    ///
    /// # Safety
    /// As for [`std::ptr::copy`], and there are that many.
    #[inline(always)]
    pub unsafe fn move_bytes(self, from: *const u8, to: *mut u8, size: usize) {
        // SAFETY: the caller's promise, and `self` proves that the instructions are there.
        unsafe { move_bytes(from, to, size) }
    }
}

#[target_feature(enable = "avx512f")]
unsafe fn move_bytes(from: *const u8, to: *mut u8, size: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        match size {
            ..=64 => ends::<__m256i, 2>(from, to, size),
            65..=128 => ends::<__m512i, 2>(from, to, size),
            129..=256 => ends::<__m512i, 4>(from, to, size),
            _ => std::ptr::copy(from, to, size),
        }
    }
}

/// Moves `N` vectors, half from each end.
#[inline(always)]
unsafe fn ends<V: Copy, const N: usize>(from: *const u8, to: *mut u8, size: usize) {
    let offset = |index| if index < N / 2 { index * size_of::<V>() } else { size - (N - index) * size_of::<V>() };
    // SAFETY: the caller's promise, and both ranges hold half of the vectors.
    unsafe {
        let mut vectors = [from.cast::<V>().read_unaligned(); N];
        for (index, vector) in vectors.iter_mut().enumerate() {
            *vector = from.add(offset(index)).cast::<V>().read_unaligned();
        }
        for (index, vector) in vectors.into_iter().enumerate() {
            to.add(offset(index)).cast::<V>().write_unaligned(vector);
        }
    }
}
