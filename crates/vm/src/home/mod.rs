//! `--make-jdk`: a copy of a JDK in which this VM has taken HotSpot's place.

mod copy;
mod jlink;
mod tool_scripts;

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use jvm_sys::elf::Binary;
use jvm_sys::process::EXECUTABLE;

pub(crate) use self::tool_scripts::{AS_TOOL, launcher_arguments};
use crate::cache::ENTRY_POINT;
use crate::failure::{Failure, Stream};
use crate::jdk::Jdk;

const LIBRARY: &str = "libjvm.so";
/// It stands where the library is missing. `jlink` needs the two names to be as long.
const NOTE: &str = "no-libjvm";
const LEFT_OUT: &str = "Left out: libjvm.so, as there is none beside this jvm.
  Programs that load it, such as jpackage's applications, cannot use this home. In an image from jlink only bin/java works.
  To have it, make the home with the jvm from the tarball, or from `cargo build --release`.
";

/// Paths from the top of a JDK.
#[derive(Default)]
struct Layout {
    /// The launchers called `java`.
    javas: Vec<PathBuf>,
    /// The other programs that start a VM.
    tools: Vec<PathBuf>,
    /// Each `libjvm.so`.
    libraries: Vec<PathBuf>,
}

pub(crate) fn make(jdk: &Jdk, folder: &Path) -> Result<(), Failure> {
    let library = find_library(jdk);
    let made = make_whole(jdk, folder, library.as_deref());
    let home =
        made.map_err(|why| Failure::Launcher(format!("Error: cannot make a JDK in {}: {why}", folder.display())))?;
    Stream::Out.line(&format!("Made a JDK {} on this VM, from {}.", jdk.version, jdk.top().display()));
    if library.is_none() {
        Stream::Out.write(LEFT_OUT);
    }
    let home = shlex::Quoter::new().allow_nul(true).quote(&home.to_string_lossy()).unwrap_or_default().into_owned();
    Stream::Out.line(&format!("To use it:\n  export JAVA_HOME={home}\n  export PATH=\"$JAVA_HOME/bin:$PATH\""));
    Ok(())
}

/// This VM's library: beside the command as Cargo builds it, or as the tarball or a made home has it.
fn find_library(jdk: &Jdk) -> Option<PathBuf> {
    let command = std::env::current_exe().ok()?;
    let (own, top) = (command.parent()?, command.ancestors().nth(2)?);
    let in_home = Path::new(jdk.release.library_folder).join("server");
    let folders = [own.into(), top.join("lib"), top.join(&in_home), top.join("jre").join(&in_home)];
    let is_ours = |file: &PathBuf| {
        let bytes = fs::read(file).unwrap_or_default();
        Binary::parse(&bytes).is_some_and(|binary| binary.names_symbol(&ENTRY_POINT.to_string_lossy()))
    };
    folders.into_iter().map(|folder| folder.join(LIBRARY)).find(is_ours)
}

/// Works in a hidden folder, and gives the home its name only when it is complete. Returns its full path.
fn make_whole(jdk: &Jdk, folder: &Path, library: Option<&Path>) -> io::Result<PathBuf> {
    let folder = std::path::absolute(folder)?;
    // The folders below this one have yet to be made.
    let existing = folder.ancestors().find(|it| it.symlink_metadata().is_ok()).unwrap_or(Path::new("/"));
    let below = folder.strip_prefix(existing).map_err(io::Error::other)?;
    let existing = existing.canonicalize()?;
    if existing.starts_with(jdk.top()) {
        return Err(io::Error::other("it is inside the JDK that would be copied"));
    }
    if below.as_os_str().is_empty() && existing.read_dir()?.next().is_some() {
        return Err(io::Error::other("the folder is not empty"));
    }
    if below.components().any(|part| part == std::path::Component::ParentDir) {
        return Err(io::Error::other("a folder before \"..\" does not exist"));
    }
    let draft = tempfile::Builder::new().prefix(".making-jdk-").tempdir_in(&existing)?;
    let signals = jvm_sys::signal_mask::HeldInterrupts::begin();
    let go_on = || if signals.has_arrived() { Err(io::ErrorKind::Interrupted.into()) } else { Ok(()) };
    let made = fill(&draft.path().join(below), jdk, library, &go_on).and_then(|()| go_on()).and_then(|()| {
        fs::read_dir(&draft)?.try_for_each(|entry| {
            let entry = entry?;
            fs::rename(entry.path(), existing.join(entry.file_name()))
        })
    });
    // A signal that is held ends the process once it is let through.
    drop(draft);
    made.map(|()| existing.join(below).components().collect())
}

fn fill(home: &Path, jdk: &Jdk, library: Option<&Path>, go_on: &dyn Fn() -> io::Result<()>) -> io::Result<()> {
    let layout = copy::all_but_the_vm(jdk.top(), home, go_on)?;
    let place = |from: &Path, paths: &[PathBuf]| {
        let Some((first, others)) = paths.split_first() else { return Ok(()) };
        fs::copy(from, home.join(first))?;
        fs::set_permissions(home.join(first), Permissions::from_mode(0o755))?;
        others.iter().try_for_each(|other| fs::copy(home.join(first), home.join(other)).map(drop))
    };
    place(EXECUTABLE.as_ref(), &layout.javas)?;
    if let Some(library) = library {
        place(library, &layout.libraries)?;
    } else {
        layout.libraries.iter().try_for_each(|path| fs::write(home.join(path).with_file_name(NOTE), LEFT_OUT))?;
        layout.tools.iter().try_for_each(|tool| tool_scripts::replace(&home.join(tool)))?;
    }
    jlink::adapt(home, library.is_some())
}
