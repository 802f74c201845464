#![doc = include_str!("../README.md")]
#![deny(missing_docs, clippy::missing_errors_doc)]

mod agents;
mod arguments;
mod assemble;
mod cache;

mod class_path;
mod command;
mod embed;
mod explain;
mod failure;
mod home;
mod jdk;
mod jdk8;
mod listeners;
mod options;
mod platform;
mod process;
mod run;
mod tools;

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

use crate::cache::Helper;
use crate::command::{Action, Command};
pub use crate::embed::{Class, Error, Object, Result, Value, Vm, attached};
use crate::failure::{Failure, Stream};
use crate::jdk::Jdk;
use crate::options::Options;
use crate::platform::{Variables, variable, variable_of_vm};

/// Does what `java` does with these arguments, which leave out the command's name, and returns the exit status.
///
/// A process can have only one VM. `System.exit` ends the process without returning, and so does a bug in the VM.
pub fn launch(arguments: impl IntoIterator<Item = OsString>) -> i32 {
    try_launch(arguments.into_iter().map(OsString::into_vec).collect(), &variable, None).unwrap_or_else(Failure::report)
}

/// All of the `jvm` command: [`launch`] with the process's arguments, and `--cache`.
///
/// Only a program that does nothing else may call it, because it has the cache prepared by running that program again.
pub fn main() -> i32 {
    run_command(std::env::args_os().skip(1).map(OsString::into_vec).collect(), Helper::Command)
}

/// The same, for `libjvm.so` when it is run as a program.
#[doc(hidden)]
pub fn library_main(arguments: Vec<Vec<u8>>) -> i32 {
    run_command(arguments, Helper::Library)
}

fn run_command(arguments: Vec<Vec<u8>>, helper: Helper) -> i32 {
    let outcome = match arguments.split_first() {
        Some((first, rest)) if first == b"--cache" => cache::run(rest, helper),
        Some((first, rest)) if first == home::AS_TOOL => {
            try_launch(home::launcher_arguments(rest, &variable), &variable_of_vm, Some(helper))
        }
        _ => try_launch(arguments, &variable, Some(helper)),
    };
    outcome.unwrap_or_else(Failure::report)
}

fn try_launch(
    arguments: Vec<Vec<u8>>,
    variable: Variables<'_>,
    helper: Option<Helper>,
) -> std::result::Result<i32, Failure> {
    let mut command = Command::parse(arguments, variable)?;
    // What the options mean depends on the JDK, but a faulty option is reported before a missing JDK.
    let jdk = Jdk::find(command.java_home.as_deref());
    if let Ok(jdk) = &jdk {
        command.adapt_to(jdk);
    }
    let options = Options::parse(&command, variable)?;
    match command.action {
        Action::Nothing | Action::Run(..) if command.check.is_some() => {
            return Ok(explain::check(&command, options, jdk));
        }
        _ if options.explain.baseline.is_some() || options.explain.new_baseline.is_some() => {
            return Err(Failure::Launcher("Error: a baseline needs --check-classpath and a program".into()));
        }
        Action::Nothing => return Err(Failure::Launcher(command::usage().trim_end().into())),
        Action::DumpArchive => Stream::Err.line(command::NO_ARCHIVE),
        Action::MakeJdk(ref folder) => home::make(&jdk?, folder)?,
        Action::Help(stream) => stream.write(&command::usage()),
        Action::FullVersion(Stream::Out) => Stream::Out.line(&format!("openjdk {}", jdk?.full_version)),
        Action::FullVersion(Stream::Err) => {
            Stream::Err.line(&format!("openjdk full version \"{}\"", jdk?.full_version))
        }
        Action::Tool(tool) => return tools::run(tool, &command, options, &jdk?),
        _ => return start(jdk?, command, options, helper),
    }
    Ok(0)
}

fn start(
    jdk: Jdk,
    command: Command,
    mut options: Options,
    helper: Option<Helper>,
) -> std::result::Result<i32, Failure> {
    let agents = agents::prepare(&mut options)?;
    process::prepare(process::Owner::Vm, !options.runtime.flags.max_fd_limit);
    cache::open(&command, &options, &jdk, helper);
    // The primordial thread's stack size is not ours to choose.
    let stack_size = jvm_runtime::thread::native_stack_size(options.runtime.stack_size);
    let main = std::thread::Builder::new()
        .name("main".into())
        .stack_size(stack_size)
        .spawn(move || run::run(assemble::assemble(options, &jdk)?, &command, &agents));
    let main = main.map_err(|error| Failure::Initialization(format!("Could not create the main thread: {error}")))?;
    main.join().expect("a panic aborts the process")
}
