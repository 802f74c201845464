//! Output and commands for a process that is broken. Nothing here allocates or takes a lock.

use std::ffi::CStr;

/// A descriptor that is never closed.
#[derive(Clone, Copy)]
pub struct Output(i32);

impl Output {
    pub const STANDARD: Output = Output(libc::STDOUT_FILENO);
    pub const ERROR: Output = Output(libc::STDERR_FILENO);

    /// A file that only this user can read.
    pub fn create(path: &CStr, may_exist: bool) -> Option<Output> {
        let flags = libc::O_WRONLY | libc::O_CREAT | if may_exist { libc::O_TRUNC } else { libc::O_EXCL };
        // SAFETY: the path is a C string.
        let descriptor = unsafe { libc::open(path.as_ptr(), flags, 0o600) };
        (descriptor >= 0).then_some(Output(descriptor))
    }

    /// Drops the bytes if this is a full pipe that nobody reads.
    pub fn offer(self, bytes: &[u8]) {
        const MILLISECONDS: i32 = 10;
        let mut ready = libc::pollfd { fd: self.0, events: libc::POLLOUT, revents: 0 };
        // SAFETY: each pointer comes with its length.
        unsafe {
            if libc::poll(&mut ready, 1, MILLISECONDS) == 1 {
                libc::write(self.0, bytes.as_ptr().cast(), bytes.len());
            }
        }
    }
}

pub fn current_folder(buffer: &mut [u8]) -> Option<&[u8]> {
    // SAFETY: the call is told how much room there is.
    let is_known = !unsafe { libc::getcwd(buffer.as_mut_ptr().cast(), buffer.len()) }.is_null();
    CStr::from_bytes_until_nul(buffer).ok().filter(|_| is_known).map(CStr::to_bytes)
}

/// Runs a shell command to its end.
pub fn run_command(command: &CStr) {
    // SAFETY: the command is a C string. glibc spawns the shell without allocating.
    unsafe { libc::system(command.as_ptr()) };
}
