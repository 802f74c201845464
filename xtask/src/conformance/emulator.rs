//! Running the VM for another processor under QEMU. This machine's HotSpot stays the first reference, as it is faster.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::cache::Entry;
use crate::fixture::Fixture;
use crate::javac;
use crate::project::{self, Jdk, Target};

/// QEMU looks for each absolute path below this folder first.
const ROOT_VARIABLE: &str = "QEMU_LD_PREFIX";
/// Each line is the name of a fixture that QEMU cannot run, and the reason.
const LEFT_OUT: &str = "java-tests/not-emulated.txt";

pub(super) struct Emulator {
    target: Target,
    /// The target's JDK of the reference's release.
    pub(super) jdk: Jdk,
    /// Its `cc` is the target's C compiler.
    tools: tempfile::TempDir,
}

impl Emulator {
    pub(super) fn new(target: Target, reference: &Jdk) -> Result<Emulator> {
        let root = env::var_os(ROOT_VARIABLE).map(PathBuf::from);
        let root = root.with_context(|| format!("set {ROOT_VARIABLE} to the target's files; see docs/testing.md"))?;
        let homes = fs::read_dir(root.join("usr/lib/jvm")).into_iter().flatten().flatten();
        let jdk =
            homes.filter_map(|home| Jdk::find(Some(&home.path())).ok()).find(|it| it.feature == reference.feature);
        let jdk = jdk.with_context(|| format!("{}/usr/lib/jvm has no JDK {}", root.display(), reference.feature))?;
        let (compiler, tools) = (target.c_compiler(), tempfile::tempdir()?);
        let compiler = project::on_path(compiler.as_ref()).with_context(|| format!("{compiler} is not installed"))?;
        std::os::unix::fs::symlink(compiler, tools.path().join("cc"))?;
        Ok(Emulator { target, jdk, tools })
    }

    /// Drops the fixtures that it cannot run, and says so.
    pub(super) fn select(&self, fixtures: &mut Vec<Fixture>) -> Result<()> {
        for line in fs::read_to_string(project::root().join(LEFT_OUT))?.lines().filter(|line| !line.starts_with('#')) {
            let (name, reason) = line.split_once(": ").with_context(|| format!("{LEFT_OUT}: no reason in `{line}`"))?;
            let path = project::root().join("java-tests").join(name);
            ensure!(path.is_dir() || path.with_extension("java").is_file(), "{LEFT_OUT}: there is no fixture {name}");
            for _ in fixtures.extract_if(.., |fixture| fixture.name == name) {
                println!("skip {name}: {reason}");
            }
        }
        Ok(())
    }

    /// The command that starts one of the target's programs.
    pub(super) fn command(&self, program: &Path) -> Command {
        let mut command = self.jdk.command(format!("qemu-{}", self.target.processor()).as_ref());
        command.arg(program);
        command
    }

    /// The search path of a scripted case.
    pub(super) fn search_path(&self) -> Result<std::ffi::OsString> {
        let usual = env::var_os("PATH").unwrap_or_default();
        Ok(env::join_paths([self.tools.path().to_owned()].into_iter().chain(env::split_paths(&usual)))?)
    }

    /// The folder with a program's native library, built for the target.
    pub(super) fn library_folder(&self, fixture: &Fixture, source: &Path) -> Result<PathBuf> {
        let entry = Entry::new("libraries", &fixture.name, (&self.jdk, fs::read(source)?))?;
        if !entry.exists() {
            let draft = entry.draft()?;
            javac::build_library(&self.target.c_compiler(), &self.jdk, fixture, source, draft.path())?;
            entry.publish(draft)?;
        }
        Ok(entry.path().to_owned())
    }
}
