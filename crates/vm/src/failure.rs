//! Why a program could not start, told on the stream and in the words that `java` uses.

use std::io::Write;

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Failure {
    /// The launcher's own complaint.
    Launcher(String),
    /// A VM option is wrong.
    Option(String),
    /// The VM could not be set up as the options ask.
    Initialization(String),
    /// The class library did not boot. The text is complete, or empty if the library has printed its own.
    Boot(String),
}

impl Failure {
    /// Prints it, and returns the exit status.
    pub(crate) fn report(self) -> i32 {
        match self {
            Failure::Launcher(message) => err(&format!("{message}\n")),
            Failure::Option(message) => err(&format!(
                "{message}\nError: Could not create the Java Virtual Machine.\n\
                 Error: A fatal exception has occurred. Program will exit.\n"
            )),
            Failure::Initialization(reason) => out(&format!("Error occurred during initialization of VM\n{reason}\n")),
            Failure::Boot(text) if text.is_empty() => {}
            Failure::Boot(text) => out(&format!("{text}\n")),
        }
        1
    }
}

/// Writes to standard output. Unlike `print!`, it survives a closed pipe.
pub(crate) fn out(text: &str) {
    let _ = std::io::stdout().write_all(text.as_bytes());
}

/// Writes to standard error. Unlike `eprint!`, it survives a closed pipe.
pub(crate) fn err(text: &str) {
    let _ = std::io::stderr().write_all(text.as_bytes());
}
