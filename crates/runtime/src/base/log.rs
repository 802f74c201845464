//! Where `-verbose`, `-Xlog` and the VM's own messages are written.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;

use super::vm::{flags, vm};

#[derive(Clone, Debug, Default)]
pub enum Log {
    #[default]
    Out,
    Err,
    File(Arc<Mutex<LogFile>>),
}

/// A file that moves to `NAME.0` when it is full, so that a log never takes more than twice the limit.
#[derive(Debug)]
pub struct LogFile {
    path: PathBuf,
    file: File,
    size: usize,
    limit: usize,
}

/// Writes a message of the VM's own: to standard output, unless `-XX:+DisplayVMOutputToStderr`.
pub fn print(text: &str) {
    let is_error = flags().display_vm_output_to_stderr && !flags().display_vm_output_to_stdout;
    (if is_error { Log::Err } else { Log::Out }).write(text);
}

/// Writes a warning to standard output, after the uptime and the tags.
pub fn warn(tags: &str, message: &str) {
    Log::Out.write(&format!("[{:.3}s][warning][{tags}] {message}\n", vm().started.elapsed().as_secs_f64()));
}

impl Log {
    /// Starts a log file, of up to `limit` bytes.
    pub fn create(path: PathBuf, limit: usize) -> io::Result<Log> {
        Ok(Log::File(Arc::new(Mutex::new(LogFile::create(path, limit)?))))
    }

    /// Writes a line, after the uptime and the tags.
    pub fn line(&self, tags: &str, message: std::fmt::Arguments<'_>) {
        self.write(&format!("[{:.3}s][info][{tags}] {message}\n", vm().started.elapsed().as_secs_f64()));
    }

    /// Writes the text as it is.
    pub fn write(&self, text: &str) {
        // A closed stream or a full disk must not end the program.
        let _ = match self {
            Log::Out => io::stdout().write_all(text.as_bytes()),
            Log::Err => io::stderr().write_all(text.as_bytes()),
            Log::File(file) => file.lock().write(text),
        };
    }
}

impl LogFile {
    fn create(path: PathBuf, limit: usize) -> io::Result<LogFile> {
        // A link, a pipe or a device such as `/dev/stdout` stays where it is.
        if path.symlink_metadata().is_ok_and(|file| file.is_file() && file.len() != 0) {
            let _ = std::fs::rename(&path, path.with_added_extension("0"));
        }
        Ok(LogFile { file: File::options().create(true).append(true).open(&path)?, path, size: 0, limit })
    }

    fn write(&mut self, text: &str) -> io::Result<()> {
        if self.size + text.len() > self.limit {
            *self = LogFile::create(self.path.clone(), self.limit)?;
        }
        self.size += text.len();
        self.file.write_all(text.as_bytes())
    }
}

/// Whether `-verbose:jni` is on, which agents can change.
pub static LOGS_BINDINGS: std::sync::atomic::AtomicBool = std::sync::atomic::AtomicBool::new(false);
