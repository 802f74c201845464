//! The process that writes the cache after a run has ended.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;
use std::process::{self, Stdio};

use jvm_cache::Folder;
use jvm_runtime::cache::modules::Use;
use jvm_runtime::cache::{self, Sources};
use jvm_runtime::{Thread, boot};

use super::{EXECUTABLE, library_name};
use crate::command::Command;
use crate::jdk::Jdk;
use crate::options::Options;

/// Other writers, and `jvm --cache`, wait for a writer. It is ended after so many seconds.
const TIME_LIMIT: u32 = 120;

/// Merges the journal on standard input into the store `name`, and makes the library's store if need be.
pub(super) fn write(name: &OsStr, folder: &Path, java_home: &OsStr) -> io::Result<()> {
    // SAFETY: no memory is involved, and this process has opened no descriptor yet.
    unsafe {
        libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0);
        libc::alarm(TIME_LIMIT);
        libc::nice(10);
    }
    let name = name.to_str().and_then(|name| name.parse().ok()).ok_or(io::ErrorKind::InvalidInput)?;
    let folder = Folder::open(folder)?;
    let writer = folder.writer()?;
    let merged = writer.merge(name, io::stdin().lock());
    if let Some((name, journal)) = record_library(&folder, java_home) {
        writer.merge(name, journal)?;
    }
    writer.shrink_to(Folder::LIMIT).and(merged)
}

/// Returns the name and the journal of the library's store, unless that is there and sound.
fn record_library(folder: &Folder, java_home: &OsStr) -> Option<(u64, File)> {
    let jdk = Jdk::find(Some(java_home.as_ref())).ok()?;
    let name = library_name(&jdk).filter(|&name| !folder.store(name).is_some_and(|store| store.is_intact()))?;
    // The graph is the library's private affair, and an update of the JDK may have changed it. One that does not boot
    // would break every later run.
    let boots = |graph: &[u8]| {
        let mut trial = process::Command::new(EXECUTABLE);
        trial.args(["--cache", "try"]).arg(folder.path()).arg(java_home).stdin(Stdio::piped()).stdout(Stdio::null());
        let outcome = trial.spawn().and_then(|mut trial| {
            trial.stdin.as_ref().map_or(Ok(()), |mut input| input.write_all(graph)).and(trial.wait())
        });
        outcome.is_ok_and(|status| status.success())
    };
    boot_plainly(folder, &jdk, Use::Record, |thread| _ = thread.scope(|thread| thread.save_module_graph(boots)))?;
    Some((name, cache::cache()?.finish(Default::default())?))
}

/// Boots with the module graph that is on standard input.
pub(super) fn try_graph(folder: &Path, java_home: &OsStr) -> Option<()> {
    // SAFETY: no memory is involved.
    unsafe { libc::alarm(TIME_LIMIT) };
    let mut graph = Vec::new();
    io::stdin().read_to_end(&mut graph).ok()?;
    boot_plainly(&Folder::open(folder).ok()?, &Jdk::find(Some(java_home.as_ref())).ok()?, Use::Try(graph), |_| ())
}

/// Boots a VM that has no options and finds nothing in the cache.
fn boot_plainly(folder: &Folder, jdk: &Jdk, module_graph: Use, then: impl FnOnce(&mut Thread) + Send) -> Option<()> {
    let mut command = Command::default();
    command.adapt_to(jdk);
    command.stored_options.clear();
    let options = Options::parse(&command, &|_| None).ok()?;
    cache::open(Sources { library: None, program: None, journal: folder.journal(), module_graph });
    let stack_size = jvm_runtime::lifecycle::native_stack_size(options.runtime.stack_size);
    let run = move || {
        let mut thread = boot::create(crate::assemble::assemble(options, jdk).ok()?).ok()?;
        then(&mut thread);
        // Ending the thread would run Java code, which the VM may no longer be fit for.
        std::mem::forget(thread);
        Some(())
    };
    std::thread::scope(|scope| {
        std::thread::Builder::new().stack_size(stack_size).spawn_scoped(scope, run).ok()?.join().ok()?
    })
}
