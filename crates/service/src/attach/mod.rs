//! The socket through which `jcmd`, `jstack`, `jmap` and the attach API reach a running VM, by HotSpot's protocol.
//!
//! A client creates `.attach_pidN` and sends SIGQUIT. The VM then listens on `/tmp/.java_pidN`, and serves one request
//! on each connection: the protocol's version, an operation and three arguments, each ended by a zero byte. The reply
//! is a status on a line of its own, and then the output.

pub(crate) mod listing;
mod operations;

use std::fs::{self, Permissions};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::OnceLock;
use std::time::Duration;

use jvm_runtime::library::Attached;
use jvm_runtime::thread::native_stack_size;
use jvm_runtime::{flags, vm};
use jvm_sys::{TransientFile, user};

use crate::commands::java::THREAD_NAME;

const VERSION: &str = "1";
const FAILED: i32 = -1;
const BAD_VERSION: i32 = 101;
const LONGEST_REQUEST: u64 = 64 << 10;
/// A client that stalls holds up the others for this long.
const PATIENCE: Duration = Duration::from_secs(10);

/// The socket's path, once there is one.
static SOCKET: OnceLock<TransientFile> = OnceLock::new();

struct Request {
    operation: String,
    arguments: [String; 3],
}

/// Starts listening if a client has asked for it, and returns whether one has. Otherwise SIGQUIT means a thread dump.
pub(crate) fn answer_trigger() -> bool {
    let is_listening = || SOCKET.get().is_some() && fs::exists(socket_path()).unwrap_or(false);
    let is_triggered = |folder: &str| {
        let file = fs::metadata(format!("{folder}/.attach_pid{}", std::process::id()));
        file.is_ok_and(|file| is_trusted(file.uid(), user::id()))
    };
    if flags().disable_attach_mechanism || ![".", "/tmp"].into_iter().any(is_triggered) {
        return false;
    }
    // A client signals again if it is kept waiting. A cleaner of `/tmp` may have removed an earlier socket.
    if !is_listening() {
        start_listening();
    }
    true
}

/// Whether the socket is opened without waiting for a signal.
pub(crate) fn starts_with_the_vm() -> bool {
    let options = flags();
    (options.start_attach_listener || options.reduce_signal_usage) && !options.disable_attach_mechanism
}

pub(crate) fn start_listening() {
    listen().unwrap_or_else(|error| eprintln!("warning: could not open the attach socket {}: {error}", socket_path()));
}

/// Removes the socket of a killed VM that had this process id, which clients would take for ours.
pub(crate) fn remove_stale_socket() {
    let path = socket_path();
    if fs::symlink_metadata(&path).is_ok_and(|file| file.file_type().is_socket() && file.uid() == user::id()) {
        let _ = fs::remove_file(path);
    }
}

/// Removes what tools find this VM by. Safe to call in a signal handler.
pub(crate) extern "C" fn remove_files() {
    listing::withdraw();
    if let Some(socket) = SOCKET.get() {
        socket.remove();
    }
}

fn socket_path() -> String {
    format!("/tmp/.java_pid{}", std::process::id())
}

/// Root can read the process's memory anyway.
fn is_trusted(user: u32, own: u32) -> bool {
    user == own || user == 0
}

fn listen() -> io::Result<()> {
    // Clients must never see the socket before it is private.
    let (path, draft) = (socket_path(), socket_path() + ".tmp");
    let _ = fs::remove_file(&draft);
    let listener = UnixListener::bind(&draft)?;
    let publish = || {
        fs::set_permissions(&draft, Permissions::from_mode(0o600))?;
        // Clients check the group too, which a set-group-id folder would have chosen.
        std::os::unix::fs::lchown(&draft, None, Some(user::group()))?;
        let stack_size = native_stack_size(vm().options.stack_size);
        jvm_sys::thread::spawn(THREAD_NAME, stack_size, move || accept(&listener))?;
        if SOCKET.set(TransientFile::new(path.as_ref())?).is_ok() {
            jvm_sys::process::at_exit(remove_files);
        }
        fs::rename(&draft, &path)
    };
    publish().inspect_err(|_| drop(fs::remove_file(&draft)))
}

fn accept(listener: &UnixListener) {
    for connection in listener.incoming() {
        match connection {
            Ok(stream) => serve(&stream).unwrap_or_else(|error| tracing::info!(%error, "an attach request failed")),
            // The process is out of descriptors or memory, for now.
            Err(_) => std::thread::sleep(Duration::from_millis(100)),
        }
    }
}

fn serve(mut stream: &UnixStream) -> io::Result<()> {
    if !is_trusted(user::of_peer(stream)?, user::id()) {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    stream.set_read_timeout(Some(PATIENCE))?;
    stream.set_write_timeout(Some(PATIENCE))?;
    let Some(request) = read_request(stream)? else { return writeln!(stream, "{BAD_VERSION}") };
    // The thread leaves the VM before it writes, so that a slow client delays no collection.
    let reply = match Attached::new() {
        Some(mut thread) => operations::perform(&mut thread, &request),
        None => Err("The VM has ended, or has no memory left for a thread".into()),
    };
    match reply {
        Ok(output) => stream.write_all(b"0\n").and_then(|()| stream.write_all(&output)),
        Err(reason) => writeln!(stream, "{FAILED}\n{reason}"),
    }
}

/// `None` means that the client speaks another version.
fn read_request(stream: impl Read) -> io::Result<Option<Request>> {
    let mut reader = BufReader::new(stream.take(LONGEST_REQUEST));
    let mut next = || {
        let mut word = Vec::new();
        reader.read_until(0, &mut word)?;
        match word.pop() {
            Some(0) => Ok(String::from_utf8_lossy(&word).into_owned()),
            _ => Err(io::Error::from(io::ErrorKind::UnexpectedEof)),
        }
    };
    if next()? != VERSION {
        return Ok(None);
    }
    Ok(Some(Request { operation: next()?, arguments: [next()?, next()?, next()?] }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_is_five_terminated_words() {
        let request = read_request(&b"1\0load\0instrument\0\0a.jar=x\0"[..]).unwrap().unwrap();
        assert_eq!(request.operation, "load");
        assert_eq!(request.arguments, ["instrument", "", "a.jar=x"]);
        assert!(read_request(&b"2\0"[..]).unwrap().is_none());
        assert!(read_request(&b"1\0jcmd\0help\0\0"[..]).is_err());
        assert!(read_request(b"1\0".chain(io::repeat(b'x'))).is_err());
    }

    #[test]
    fn only_the_same_user_and_root_are_admitted() {
        assert!(is_trusted(1000, 1000) && is_trusted(0, 1000));
        assert!(!is_trusted(1001, 1000) && !is_trusted(1000, 0));
    }
}
