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

use crate::command::{Action, Command};
pub use crate::embed::{Class, Error, Object, Result, Value, Vm, attached};
use crate::failure::{Failure, Stream};
use crate::jdk::Jdk;
use crate::options::Options;

/// Does what `java` does with these arguments, which leave out the command's name, and returns the exit status.
///
/// A process can have only one VM. `System.exit` ends the process without returning, and so does a bug in the VM.
pub fn launch(arguments: impl IntoIterator<Item = OsString>) -> i32 {
    try_launch(arguments.into_iter().map(OsString::into_vec).collect(), false).unwrap_or_else(Failure::report)
}

/// All of the `jvm` command: [`launch`] with the process's arguments, and with the start-up cache.
///
/// Only a program that does nothing else may call it, because it has the cache prepared by running that program again.
pub fn main() -> i32 {
    let arguments: Vec<_> = std::env::args_os().skip(1).map(OsString::into_vec).collect();
    let outcome = match arguments.split_first() {
        Some((first, rest)) if first == b"--cache" => cache::run(rest),
        _ => try_launch(arguments, true),
    };
    outcome.unwrap_or_else(Failure::report)
}

fn try_launch(arguments: Vec<Vec<u8>>, has_cache: bool) -> std::result::Result<i32, Failure> {
    let variable = |name: &str| std::env::var_os(name).map(OsString::into_vec);
    let mut command = Command::parse(arguments, &variable)?;
    // What the options mean depends on the JDK, but a faulty option is reported before a missing JDK.
    let jdk = Jdk::find(command.java_home.as_deref());
    if let Ok(jdk) = &jdk {
        command.adapt_to(jdk);
    }
    let options = Options::parse(&command, &variable)?;
    match command.action {
        Action::Nothing | Action::Run(..) if command.check.is_some() => {
            return Ok(explain::check(&command, options, jdk));
        }
        Action::Nothing => return Err(Failure::Launcher(command::usage().trim_end().into())),
        Action::DumpArchive => Stream::Err.line("warning: Ignoring option -Xshare:dump; no archive was written"),
        Action::Help(stream) => stream.write(&command::usage()),
        Action::FullVersion(Stream::Out) => Stream::Out.line(&format!("openjdk {}", jdk?.full_version)),
        Action::FullVersion(Stream::Err) => {
            Stream::Err.line(&format!("openjdk full version \"{}\"", jdk?.full_version))
        }
        Action::Tool(tool) => return tools::run(tool, &command, options, &jdk?),
        _ => return start(jdk?, command, options, has_cache),
    }
    Ok(0)
}

fn start(jdk: Jdk, command: Command, mut options: Options, has_cache: bool) -> std::result::Result<i32, Failure> {
    let agents = agents::prepare(&mut options)?;
    process::prepare(process::Owner::Vm, !options.runtime.flags.max_fd_limit);
    has_cache.then(|| cache::open(&command, &options, &jdk));
    // The primordial thread's stack size is not ours to choose.
    let stack_size = jvm_runtime::thread::native_stack_size(options.runtime.stack_size);
    let main = std::thread::Builder::new()
        .name("main".into())
        .stack_size(stack_size)
        .spawn(move || run::run(assemble::assemble(options, &jdk)?, &command, &agents));
    let main = main.map_err(|error| Failure::Initialization(format!("Could not create the main thread: {error}")))?;
    main.join().expect("a panic aborts the process").inspect(|&status| cache::save(status))
}
