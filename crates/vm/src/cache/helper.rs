//! The processes that make what the cache cannot take from a program's own run. The VM waits for them before it boots.

use std::ffi::CStr;
use std::io::Write;
use std::path::Path;
use std::process::{self, Child, Stdio};

use jvm_cache::Folder;
use jvm_sys::library::{Library, dynamic_linker, own_file};
use jvm_sys::process::EXECUTABLE;
use jvm_sys::signal;

use super::Location;
use crate::command::Command;
use crate::jdk::Jdk;
use crate::options::Options;

/// A helper that takes more seconds than this is ended.
const TIME_LIMIT: u32 = 20;

/// The function of `libjvm.so` at which it starts when it is run as a program.
pub(crate) const ENTRY_POINT: &CStr = c"JVM_RunAsCommand";

/// How this very build of the VM is run as the `jvm` command. A Rust program that embeds it cannot be.
#[derive(Clone, Copy)]
pub(crate) enum Helper {
    /// The process is that command.
    Command,
    /// The dynamic linker can run `libjvm.so`.
    Library,
}

impl Helper {
    /// For `JNI_CreateJavaVM`, which a Rust program has too.
    pub(crate) fn of_library() -> Option<Helper> {
        Library::loaded(c"libjvm.so")?.symbol(ENTRY_POINT).map(|_| Helper::Library)
    }

    /// Starts `jvm --cache VERB FOLDER JAVA_HOME`, and gives it all of its input.
    pub(super) fn start(self, verb: &str, folder: &Folder, jdk: &Jdk, input: &[u8], output: Stdio) -> Option<Child> {
        let (program, library) = match self {
            Helper::Command => (Path::new(EXECUTABLE), None),
            Helper::Library => (dynamic_linker()?, Some(std::path::absolute(own_file()?).ok()?)),
        };
        let mut command = process::Command::new(program);
        command.args(library).args(["--cache", verb]).arg(folder.path()).arg(&jdk.home);
        let mut child = command.stdin(Stdio::piped()).stdout(output).stderr(Stdio::null()).spawn().ok()?;
        // A helper that does not get it all fails.
        let _ = child.stdin.take()?.write_all(input);
        Some(child)
    }
}

/// What a helper does first.
pub(super) fn begin(folder: &Path, java_home: &Path) -> Option<(Location, Jdk)> {
    // A process that inherits an ignored SIGCHLD cannot learn how its child ended.
    signal::set_default(signal::SIGCHLD);
    signal::set_alarm(TIME_LIMIT);
    let jdk = Jdk::find(Some(java_home)).ok()?;
    Some((Location::new(Folder::open(folder).ok()?, &jdk)?, jdk))
}

/// The options of a VM that has been given none, in any way.
pub(super) fn plain_options(jdk: &Jdk) -> Option<Options> {
    let mut command = Command::default();
    command.adapt_to(jdk);
    command.stored_options.clear();
    Options::parse(&command, &|_| None).ok()
}
