//! What Rust's library cannot say about files.

use std::fs::{File, Metadata, OpenOptions};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};

/// Options with which opening neither follows a link nor waits for the other end of a pipe.
pub fn wary_options() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
    options
}

/// Whether users may remove only their own files from this folder, as from `/tmp`.
pub fn is_sticky(folder: &Metadata) -> bool {
    folder.mode() & libc::S_ISVTX != 0
}

/// Sets disk space aside for the file's first `size` bytes, and returns whether there was room.
pub fn reserve(file: &File, size: usize) -> bool {
    // SAFETY: the descriptor is open.
    unsafe { libc::posix_fallocate(file.as_raw_fd(), 0, size as i64) == 0 }
}

/// Whether the user could open this file for writing.
pub fn is_writable(file: &File) -> bool {
    let path = format!("/proc/self/fd/{}\0", file.as_raw_fd());
    // SAFETY: the path is a C string.
    unsafe { libc::access(path.as_ptr().cast(), libc::W_OK) == 0 }
}
