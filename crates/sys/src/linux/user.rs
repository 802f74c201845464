//! Whose process this is.

use std::ffi::CStr;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;

/// The effective user.
pub fn id() -> u32 {
    // SAFETY: it has no preconditions.
    unsafe { libc::geteuid() }
}

/// The effective group.
pub fn group() -> u32 {
    // SAFETY: it has no preconditions.
    unsafe { libc::getegid() }
}

pub fn name() -> Option<String> {
    let (mut buffer, mut found) = ([0; 4096], std::ptr::null_mut());
    // SAFETY: the call is told how much room there is, and on success the name is a C string in the buffer.
    unsafe {
        let mut user: libc::passwd = std::mem::zeroed();
        libc::getpwuid_r(id(), &mut user, buffer.as_mut_ptr(), buffer.len(), &mut found);
        (!found.is_null()).then(|| CStr::from_ptr(user.pw_name).to_string_lossy().into_owned())
    }
}

/// Whether the program's file has given the process privileges that its user lacks.
pub fn has_extra_privileges() -> bool {
    // SAFETY: it has no preconditions.
    unsafe { libc::getauxval(libc::AT_SECURE) != 0 }
}

/// The user at the other end of a connection.
pub fn of_peer(stream: &UnixStream) -> io::Result<u32> {
    let mut peer = libc::ucred { pid: 0, uid: u32::MAX, gid: u32::MAX };
    let (socket, mut size) = (stream.as_raw_fd(), size_of_val(&peer) as libc::socklen_t);
    // SAFETY: the call is told how much room there is.
    match unsafe { libc::getsockopt(socket, libc::SOL_SOCKET, libc::SO_PEERCRED, (&raw mut peer).cast(), &mut size) } {
        0 => Ok(peer.uid),
        _ => Err(io::Error::last_os_error()),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_pair_of_sockets_has_this_user_at_both_ends() {
        let (ours, _theirs) = super::UnixStream::pair().unwrap();
        assert_eq!(super::of_peer(&ours).unwrap(), super::id());
    }
}
