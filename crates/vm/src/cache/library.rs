//! Making the store that all programs on one JDK share.
//!
//! It comes from a boot with no options, which needs a process of its own. The first run on a JDK waits for that
//! process before it boots, so neither the program nor the VM's parent ever sees it.

use std::ffi::CStr;
use std::io::{self, Read, Write};
use std::path::Path;
use std::process::{self, Stdio};

use jvm_archive::Sources;
use jvm_archive::modules::{self, Use};
use jvm_cache::Folder;
use jvm_runtime::{Thread, library};
use jvm_sys::library::{Library, dynamic_linker, own_file};
use jvm_sys::signal;

use super::{EXECUTABLE, Location};
use crate::command::Command;
use crate::jdk::Jdk;
use crate::options::Options;

/// A boot that takes more seconds than this is ended.
const TIME_LIMIT: u32 = 20;
/// More than the store takes. Without room for it, every run would make it in vain.
const ROOM: usize = 4 << 20;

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

    fn command(self, verb: &str, folder: &Folder, jdk: &Jdk) -> Option<process::Command> {
        let (program, library) = match self {
            Helper::Command => (Path::new(EXECUTABLE), None),
            Helper::Library => (dynamic_linker()?, Some(std::path::absolute(own_file()?).ok()?)),
        };
        let mut command = process::Command::new(program);
        command.args(library).args(["--cache", verb]).arg(folder.path()).arg(&jdk.home);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        Some(command)
    }

    /// Has the store made. If that fails, this run goes without.
    pub(super) fn request(self, folder: &Folder, jdk: &Jdk) {
        if let Some(mut command) = self.command("prepare", folder, jdk).filter(|_| folder.has_room_for(ROOM)) {
            let _ = command.status();
        }
    }
}

/// `jvm --cache prepare`: makes the store, unless another process just has.
pub(super) fn prepare(folder: &Path, java_home: &Path, helper: Helper) -> Option<()> {
    let (location, jdk) = begin(folder, java_home)?;
    let writer = location.folder.writer(Folder::PATIENCE).ok()?;
    if location.folder.store(location.library).is_some() {
        return Some(());
    }
    // The graph is the library's private affair, and an update of the JDK may have changed it. One that does not boot
    // would break every later run.
    let boots = |graph: &[u8]| {
        let Some(mut trial) = helper.command("try", &location.folder, &jdk) else { return false };
        let outcome = trial.stdin(Stdio::piped()).spawn().and_then(|mut trial| {
            trial.stdin.as_ref().map_or(Ok(()), |mut input| input.write_all(graph)).and(trial.wait())
        });
        outcome.is_ok_and(|status| status.success())
    };
    boot_plainly(&location, &jdk, Use::Record, |thread| {
        _ = thread.scope(|thread| modules::save_module_graph(thread, boots))
    })?;
    jvm_archive::cache()?.save(&writer).ok()
}

/// `jvm --cache try`: boots with the module graph that is on standard input.
pub(super) fn try_graph(folder: &Path, java_home: &Path) -> Option<()> {
    let (location, jdk) = begin(folder, java_home)?;
    let mut graph = Vec::new();
    io::stdin().read_to_end(&mut graph).ok()?;
    boot_plainly(&location, &jdk, Use::Try(graph), |_| ())
}

fn begin(folder: &Path, java_home: &Path) -> Option<(Location, Jdk)> {
    // A process that inherits an ignored SIGCHLD cannot learn how its child ended.
    signal::set_default(signal::SIGCHLD);
    signal::set_alarm(TIME_LIMIT);
    let jdk = Jdk::find(Some(java_home)).ok()?;
    Some((Location::new(Folder::open(folder).ok()?, &jdk)?, jdk))
}

/// Boots a VM that has no options and finds nothing in the cache.
fn boot_plainly(
    location: &Location,
    jdk: &Jdk,
    module_graph: Use,
    then: impl FnOnce(&mut Thread) + Send,
) -> Option<()> {
    let mut command = Command::default();
    command.adapt_to(jdk);
    command.stored_options.clear();
    let options = Options::parse(&command, &|_| None).ok()?;
    let (journal, secret) = (location.folder.journal(location.library), location.secret);
    jvm_archive::open(Sources { library: None, program: None, journal, secret, module_graph });
    let stack_size = jvm_runtime::thread::native_stack_size(options.runtime.stack_size);
    let run = move || {
        let mut thread = library::create(crate::assemble::assemble(options, jdk).ok()?).ok()?;
        then(&mut thread);
        // Ending the thread would run Java code, which the VM may no longer be fit for.
        std::mem::forget(thread);
        Some(())
    };
    std::thread::scope(|scope| {
        std::thread::Builder::new().stack_size(stack_size).spawn_scoped(scope, run).ok()?.join().ok()?
    })
}
