//! Why a program could not start, told on the stream and in the words that `java` uses.

use std::io::Write;

const NO_VM: &str = "Error: Could not create the Java Virtual Machine.
Error: A fatal exception has occurred. Program will exit.\n";

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Failure {
    /// The launcher's own complaint.
    Launcher(String),
    /// A VM option is unknown or malformed.
    Option(String),
    /// A VM option is known, but cannot be honoured.
    Refused(String),
    /// The VM could not be set up as the options ask.
    Initialization(String),
    /// The class library did not boot. The text is complete, or empty if the library has printed its own.
    Boot(String),
}

impl Failure {
    /// Prints it, and returns the exit status.
    pub(crate) fn report(self) -> i32 {
        self.explain();
        if let Failure::Option(_) | Failure::Refused(_) = self {
            Stream::Err.write(NO_VM);
        }
        1
    }

    /// Prints the VM's part of the report. A launcher adds its own.
    pub(crate) fn explain(&self) {
        match self {
            Failure::Launcher(message) | Failure::Option(message) => Stream::Err.line(message),
            Failure::Initialization(reason) => {
                Stream::Out.line(&format!("Error occurred during initialization of VM\n{reason}"));
            }
            Failure::Boot(text) if text.is_empty() => {}
            Failure::Refused(text) | Failure::Boot(text) => Stream::Out.line(text),
        }
    }

    pub(crate) fn reason(&self) -> &str {
        let (Self::Launcher(text)
        | Self::Option(text)
        | Self::Refused(text)
        | Self::Initialization(text)
        | Self::Boot(text)) = self;
        if text.is_empty() { "the class library did not boot, and has printed why" } else { text.trim() }
    }
}

/// A standard stream. Unlike `print!`, writing to it survives a closed pipe.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stream {
    Out,
    Err,
}

impl Stream {
    pub(crate) fn write(self, text: &str) {
        // Nowhere is left to report a failure to.
        let _ = match self {
            Stream::Out => std::io::stdout().write_all(text.as_bytes()),
            Stream::Err => std::io::stderr().write_all(text.as_bytes()),
        };
    }

    pub(crate) fn line(self, text: &str) {
        self.write(&format!("{text}\n"));
    }
}
