//! Anonymous memory mappings, whose pages cost nothing until they are touched.

use std::io;

/// It starts out zeroed.
pub struct Mapping {
    start: usize,
    len: usize,
}

impl Mapping {
    pub fn new(len: usize) -> io::Result<Mapping> {
        Mapping::map(0, len, 0, 0)
    }

    /// A mapping at `address`, or `None` if part of that range is taken.
    pub fn if_free(address: usize, len: usize) -> io::Result<Option<Mapping>> {
        match Mapping::map(address, len, 0, libc::MAP_FIXED_NOREPLACE) {
            // Kernels before 4.17 take the address as a hint.
            Ok(mapping) => Ok((mapping.start == address).then_some(mapping)),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(None),
            Err(error) => Err(error),
        }
    }

    pub fn executable(len: usize) -> io::Result<Mapping> {
        Mapping::map(0, len, libc::PROT_EXEC, 0)
    }

    fn map(address: usize, len: usize, protection: i32, flags: i32) -> io::Result<Mapping> {
        let protection = libc::PROT_READ | libc::PROT_WRITE | protection;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | flags;
        // SAFETY: without `MAP_FIXED`, no existing memory is affected.
        let start = unsafe { libc::mmap(address as *mut _, len, protection, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            Err(io::Error::last_os_error())
        } else {
            Ok(Mapping { start: start as usize, len })
        }
    }

    #[inline]
    pub fn start(&self) -> usize {
        self.start
    }

    #[expect(clippy::len_without_is_empty, reason = "no mapping is empty")]
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this value owns the mapping.
        unsafe { libc::munmap(self.start as *mut _, self.len) };
    }
}
