//! Runs one fixture on one VM, in a fresh folder.

use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use anyhow::{Result, ensure};

use super::compile_server::{self, CompileServer};
use super::diff;
use super::emulator::Emulator;
use crate::cache::{self, Entry, Tree};
use crate::fixture::{Fixture, Kind, Mode, SCRIPT};
use crate::javac::{Built, QUICK_START};
use crate::options::Options;
use crate::process::{self, End, Output, quote};
use crate::project::{CACHE_VARIABLE, Jdk};

pub(super) struct Launcher<'a> {
    pub(super) jdk: &'a Jdk,
    pub(super) vm: &'a Path,
    pub(super) built: &'a Built,
    pub(super) options: &'a Options,
    /// The start-up cache. All fixtures share it, so those with the same main class also meet each other's entries.
    pub(super) start_up_cache: &'a Path,
    pub(super) compile_server: &'a CompileServer,
    /// What runs our VM, if that is for another processor.
    pub(super) emulator: Option<&'a Emulator>,
}

impl Launcher<'_> {
    /// What the fixture should print: its `.expected` file, or else what it prints on the reference VM.
    pub(super) fn expected(&self, fixture: &Fixture) -> Result<Output> {
        self.expected_on(self.jdk, fixture)
    }

    pub(super) fn expected_on(&self, jdk: &Jdk, fixture: &Fixture) -> Result<Output> {
        let end = End::Exited(fixture.settings.exit_status);
        if let Some(file) = fixture.companion("expected") {
            return Ok(Output { stdout: fs::read_to_string(file)?, stderr: String::new(), end });
        }

        // HotSpot's compilers reword or drop the messages of some exceptions, so its interpreter is the reference.
        let fixed = ["-Xint", "-XX:+UseSerialGC"].into_iter().map(str::to_owned);
        let options: Vec<_> = fixed.chain(self.options.reference_options.iter().cloned()).collect();
        let java = jdk.tool("java");
        // A program's command names its class folder, and that is named by its sources.
        let command = process::display(&self.command(fixture, &java, &options)?);
        let entry = Entry::new("expected", &fixture.name, (jdk, command, &fixture.settings, files(fixture)?))?;
        if entry.exists() {
            let read = |name| fs::read_to_string(entry.path().join(name));
            return Ok(Output { stdout: read("stdout")?, stderr: read("stderr")?, end });
        }

        let (output, _) = self.execute(fixture, self.command(fixture, &java, &options)?)?;
        // Two VMs that fail alike prove nothing.
        ensure!(
            output.end == end && !output.stdout.is_empty(),
            "the fixture is broken: on the reference it should print something and end with {end}; got {}\n{}{}",
            output.end,
            diff::tail("stdout", &output.stdout),
            diff::tail("stderr", &output.stderr),
        );
        let streams = [("stdout", &output.stdout), ("stderr", &output.stderr)];
        entry.store(&streams.into_iter().map(|(name, text)| (name.into(), text.clone().into_bytes())).collect())?;
        Ok(output)
    }

    pub(super) fn actual(&self, fixture: &Fixture, mode: Mode) -> Result<(Output, Duration)> {
        let mut command = self.command(fixture, self.vm, &self.vm_options(fixture, mode))?;
        if mode == Mode::Cached {
            command.env(CACHE_VARIABLE, self.start_up_cache);
        }
        self.execute(fixture, command)
    }

    /// The one command that runs a program on our VM, for use under a debugger.
    pub(super) fn direct_command(&self, fixture: &Fixture, mode: Mode) -> Option<String> {
        let command = self.command(fixture, self.vm, &self.vm_options(fixture, mode)).ok()?;
        (fixture.kind == Kind::Program).then(|| process::display(&command))
    }

    fn vm_options(&self, fixture: &Fixture, mode: Mode) -> Vec<String> {
        [self.options.vm_options.clone(), fixture.settings.mode_options(mode)].concat()
    }

    fn execute(&self, fixture: &Fixture, mut command: Command) -> Result<(Output, Duration)> {
        let temporary = tempfile::Builder::new().prefix("jvm-case-").tempdir()?;
        let folder = temporary.path().canonicalize()?;
        cache::write_tree(&folder, &files(fixture)?)?;
        command.env(compile_server::SOCKET_VARIABLE, self.compile_server.socket());
        let (mut output, usage) = process::run(command.current_dir(&folder), self.options.timeout)?;
        for stream in [&mut output.stdout, &mut output.stderr] {
            *stream = stream.replace(&*folder.to_string_lossy(), "$CASE");
        }
        Ok((output, usage.wall))
    }

    fn command(&self, fixture: &Fixture, vm: &Path, options: &[String]) -> Result<Command> {
        let emulator = self.emulator.filter(|_| vm != self.jdk.tool("java"));
        let jdk = emulator.map_or(self.jdk, |emulator| &emulator.jdk);
        let mut launch = emulator.map_or_else(|| self.jdk.command(vm), |emulator| emulator.command(vm));
        launch.args(options).args(&fixture.settings.vm_options);
        if fixture.kind == Kind::Program {
            let classes = &self.built[&fixture.name];
            if let Some(source) = fixture.companion("c") {
                let folder = emulator.map_or_else(|| Ok(classes.clone()), |it| it.library_folder(fixture, &source))?;
                launch.arg(format!("-Djava.library.path={}", folder.display()));
            }
            launch.arg("-cp").arg(classes).arg(fixture.main_class()).args(&fixture.settings.args);
            return Ok(launch);
        }

        // The variables name shell functions, so that scripts can leave them unquoted whatever the paths hold.
        let xtask = quote(env::current_exe()?);
        let quick = QUICK_START.map(|option| format!("-J{option}")).join(" ");
        let javac = format!("{xtask} {} {}", compile_server::COMMAND, quote(self.jdk.tool("javac")));
        let jar = format!("{xtask} {} {} {quick}", cache::MEMOISE_COMMAND, quote(self.jdk.tool("jar")));
        let functions = [("VM", process::display(&launch)), ("JAVAC", javac), ("JAR", jar)];
        let prelude = functions.map(|(name, line)| format!("run_{name}() {{ {line} \"$@\"; }}; {name}=run_{name}; "));
        let mut shell = jdk.command("bash".as_ref());
        if let Some(emulator) = emulator {
            shell.env("PATH", emulator.search_path()?);
        }
        let is_reference = vm == jdk.tool("java");
        shell.env("LIBJVM", if is_reference { jdk.home().join("lib/server") } else { vm.with_file_name("") });
        shell.env("VM_OPTIONS", [options, &fixture.settings.vm_options].concat().join(" "));
        shell.arg("-c").arg(format!("{}. ./{SCRIPT}", prelude.concat()));
        Ok(shell)
    }
}

/// What the fixture finds in its working folder.
fn files(fixture: &Fixture) -> Result<Tree> {
    match fixture.kind {
        Kind::Program => Ok(Tree::new()),
        Kind::Script => cache::read_tree(&fixture.path),
    }
}
