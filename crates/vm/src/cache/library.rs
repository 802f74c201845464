//! Making the store that all programs on one JDK share.
//!
//! It comes from a boot with no options, which needs a process of its own. The first run on a JDK waits for that
//! process before it boots, so neither the program nor the VM's parent ever sees it.

use std::io::{self, Read};
use std::path::Path;
use std::process::Stdio;

use jvm_archive::modules::{self, Use};
use jvm_archive::{Sources, snapshot};
use jvm_cache::Folder;
use jvm_runtime::{Thread, library};

use super::Location;
use super::helper::{Helper, begin, plain_options};
use crate::jdk::Jdk;

/// More than the store takes. Without room for it, every run would make it in vain.
const ROOM: usize = 4 << 20;

/// Has the store made. If that fails, this run goes without.
pub(super) fn request(helper: Helper, folder: &Folder, jdk: &Jdk) {
    if folder.has_room_for(ROOM) {
        let _ = helper.start("prepare", folder, jdk, &[], Stdio::null()).map(|mut maker| maker.wait());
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
        let trial = helper.start("try", &location.folder, &jdk, graph, Stdio::null());
        trial.is_some_and(|mut trial| trial.wait().is_ok_and(|status| status.success()))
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

/// Boots a VM that has no options and finds nothing in the cache.
fn boot_plainly(
    location: &Location,
    jdk: &Jdk,
    module_graph: Use,
    then: impl FnOnce(&mut Thread) + Send,
) -> Option<()> {
    let options = plain_options(jdk)?;
    let (journal, secret) = (location.folder.journal(location.library), location.secret);
    jvm_archive::open(Sources {
        library: None,
        program: None,
        journal,
        secret,
        module_graph,
        snapshot: snapshot::Use::Ignore,
    });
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
