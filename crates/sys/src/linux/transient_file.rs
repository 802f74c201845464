//! A file that stands for a running process.

use std::ffi::CString;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// The name of a file that only the process which made it removes. A child that `fork` made inherits its parent's exit
/// and signal handlers, but the file is not its own.
pub struct TransientFile {
    path: CString,
    owner: u32,
}

impl TransientFile {
    pub fn new(path: &Path) -> io::Result<TransientFile> {
        Ok(TransientFile { path: CString::new(path.as_os_str().as_bytes())?, owner: std::process::id() })
    }

    /// Safe to call in a signal handler.
    pub fn remove(&self) {
        if std::process::id() == self.owner {
            // SAFETY: the path is a C string.
            unsafe { libc::unlink(self.path.as_ptr()) };
        }
    }
}
