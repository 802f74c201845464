//! A file that is mapped for reading, until the process ends.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::path::Path;

#[derive(Clone, Copy)]
pub struct MappedFile(&'static [u8]);

impl MappedFile {
    /// Maps the file at the start of `room`, if it fits and that is free, and else anywhere.
    ///
    /// # Safety
    /// The file never changes.
    pub unsafe fn open(path: &Path, room: Range<usize>) -> io::Result<MappedFile> {
        let file = File::open(path)?;
        let size = file.metadata()?.len() as usize;
        if size == 0 {
            return Ok(MappedFile(&[]));
        }
        let hint = if size <= room.len() { room.start } else { 0 };
        // SAFETY: without `MAP_FIXED`, no existing memory is affected.
        match unsafe { libc::mmap(hint as *mut _, size, libc::PROT_READ, libc::MAP_SHARED, file.as_raw_fd(), 0) } {
            libc::MAP_FAILED => Err(io::Error::last_os_error()),
            // SAFETY: it is never unmapped, and the caller's promise.
            start => Ok(MappedFile(unsafe { std::slice::from_raw_parts(start.cast(), size) })),
        }
    }

    pub fn bytes(self) -> &'static [u8] {
        self.0
    }

    /// Takes its pages out of the process's resident memory.
    pub fn release(self) {
        // SAFETY: the mapping is shared and read-only, so the next read of a page finds the file's bytes again.
        unsafe { libc::madvise(self.0.as_ptr().cast_mut().cast(), self.0.len(), libc::MADV_DONTNEED) };
    }
}
