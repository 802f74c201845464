//! Calls in their C form, for C code that has the VM make them. Each keeps the contract of its namesake, `errno` included.

use std::ffi::{c_char, c_int, c_void};
use std::io;

pub use libc::{
    FILE, close, gethostname, getsockname, getsockopt, listen, setsockopt, shutdown, sockaddr, socket, socklen_t,
    unlink,
};

use crate::c_calls::VaList;

unsafe extern "C" {
    pub fn vsnprintf(buffer: *mut c_char, size: usize, format: *const c_char, arguments: *mut VaList) -> c_int;
    pub fn vfprintf(file: *mut FILE, format: *const c_char, arguments: *mut VaList) -> c_int;
}

#[inline]
pub fn errno() -> c_int {
    // SAFETY: each thread has one.
    unsafe { *libc::__errno_location() }
}

/// Copies the description of `errno` as a C string, and returns its length.
pub fn describe_errno(buffer: &mut [u8]) -> usize {
    if errno() <= 0 || buffer.is_empty() {
        return 0;
    }
    // SAFETY: both calls are told how much room there is.
    unsafe {
        libc::strerror_r(errno(), buffer.as_mut_ptr().cast(), buffer.len());
        libc::strnlen(buffer.as_ptr().cast(), buffer.len())
    }
}

/// Makes a call again for as long as signals interrupt it.
pub(crate) fn retrying(mut call: impl FnMut() -> c_int) -> c_int {
    loop {
        let result = call();
        if result != -1 || errno() != libc::EINTR {
            return result;
        }
    }
}

/// `open`, for anything but a folder. Child processes do not inherit the descriptor.
///
/// # Safety
/// The path is a C string.
pub unsafe fn open_file(path: *const c_char, flags: c_int, mode: c_int) -> io::Result<c_int> {
    // SAFETY: the caller's promise, and zeroes are a valid `stat`.
    unsafe {
        let file = retrying(|| libc::open(path, flags | libc::O_CLOEXEC, mode));
        if file < 0 {
            return Err(io::Error::last_os_error());
        }
        let mut status: libc::stat = std::mem::zeroed();
        if libc::fstat(file, &mut status) == 0 && status.st_mode & libc::S_IFMT == libc::S_IFDIR {
            close(file);
            *libc::__errno_location() = libc::EISDIR;
            return Err(io::Error::last_os_error());
        }
        Ok(file)
    }
}

/// Signals do not interrupt it.
///
/// # Safety
/// The address has that size.
pub unsafe fn connect(socket: c_int, address: *const sockaddr, size: socklen_t) -> c_int {
    // SAFETY: the caller's promise.
    retrying(|| unsafe { libc::connect(socket, address, size) })
}

/// Signals do not interrupt it.
///
/// # Safety
/// There are that many bytes.
pub unsafe fn send(socket: c_int, bytes: *const c_void, size: c_int, flags: c_int) -> c_int {
    // SAFETY: the caller's promise.
    retrying(|| unsafe { libc::send(socket, bytes, size as usize, flags) } as c_int)
}

/// Stores how many bytes can be read without waiting, and returns whether that is known.
///
/// # Safety
/// There is room for the count.
pub unsafe fn count_available(socket: c_int, count: *mut c_int) -> bool {
    // SAFETY: the caller's promise.
    unsafe { libc::ioctl(socket, libc::FIONREAD, count) >= 0 }
}
