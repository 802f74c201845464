//! A Java Virtual Machine that runs on an installed JDK's class library.

mod assemble;
mod failure;
mod jdk;
mod machine;
mod options;
mod platform;
mod process;
mod run;

use std::ffi::OsString;

use crate::failure::Failure;
use crate::jdk::Jdk;
use crate::options::Options;

/// Does what `java` does with these arguments, which leave out the command's name, and returns the exit status.
///
/// A process can have only one VM. `System.exit` ends the process without returning, and so does a bug in the VM.
pub fn launch(arguments: impl IntoIterator<Item = OsString>) -> i32 {
    try_launch(arguments).unwrap_or_else(Failure::report)
}

fn try_launch(arguments: impl IntoIterator<Item = OsString>) -> Result<i32, Failure> {
    let options = Options::parse(arguments)?;
    let jdk = Jdk::find(options.java_home.as_deref())?;
    process::prepare();
    // The primordial thread's stack size is not ours to choose.
    let stack_size = jvm_runtime::lifecycle::native_stack_size(options.runtime.stack_size);
    let main = std::thread::Builder::new().name("main".into()).stack_size(stack_size).spawn(move || {
        let (parts, program) = assemble::assemble(options, &jdk)?;
        run::run(parts, &program)
    });
    let main = main.map_err(|error| Failure::Initialization(format!("Could not create the main thread: {error}")))?;
    main.join().expect("a panic aborts the process")
}
