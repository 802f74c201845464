//! Where a crash report goes. Nothing here allocates or takes a lock.

use std::ffi::CStr;
use std::fmt::{self, Write};
use std::sync::OnceLock;

use jvm_runtime::Vm;

use super::WithProcessId;

/// Writes to standard error and, once it is open, to the report's file.
macro_rules! say {
    ($($format:tt)*) => {
        $crate::crash::output::line(format_args!($($format)*))
    };
}
pub(super) use say;

/// The file's descriptor and name.
static FILE: OnceLock<(i32, Text)> = OnceLock::new();

/// Text that is cut off at a fixed size, and always has a zero byte after it.
struct Text {
    bytes: [u8; 4096],
    length: usize,
}

impl Text {
    fn of(arguments: fmt::Arguments<'_>) -> Text {
        let mut text = Text { bytes: [0; _], length: 0 };
        let _ = text.write_fmt(arguments);
        text
    }
}

impl Write for Text {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let text = &text[..text.floor_char_boundary(self.bytes.len() - 1 - self.length)];
        self.bytes[self.length..][..text.len()].copy_from_slice(text.as_bytes());
        self.length += text.len();
        Ok(())
    }
}

/// Shows bytes that are probably UTF-8.
pub(super) struct Lossy<'a>(pub(super) &'a [u8]);

impl fmt::Display for Lossy<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.utf8_chunks().try_for_each(|chunk| {
            write!(f, "{}{}", chunk.valid(), if chunk.invalid().is_empty() { "" } else { "\u{fffd}" })
        })
    }
}

/// The standard stream that the user has chosen to take the file's place.
fn chosen_stream() -> Option<i32> {
    let options = &Vm::get()?.options.troubleshooting;
    let stdout = options.error_file_to_stdout.then_some(libc::STDOUT_FILENO);
    stdout.or(options.error_file_to_stderr.then_some(libc::STDERR_FILENO))
}

/// Tries `-XX:ErrorFile`, then the current folder, then `/tmp`. Only a name that the user chose may exist already.
pub(super) fn open_file() {
    if chosen_stream().is_some() {
        return;
    }
    let chosen = Vm::get().and_then(|vm| vm.options.troubleshooting.error_file.as_deref());
    let defaults = ["hs_err_pid%p.log", "/tmp/hs_err_pid%p.log"].map(|name| (name, libc::O_EXCL));
    for (pattern, existing) in chosen.map(|name| (name, libc::O_TRUNC)).into_iter().chain(defaults) {
        let name = Text::of(format_args!("{}", WithProcessId(pattern)));
        // SAFETY: the name ends in a zero byte.
        let file = unsafe { libc::open(name.bytes.as_ptr().cast(), libc::O_WRONLY | libc::O_CREAT | existing, 0o600) };
        if file >= 0 {
            FILE.get_or_init(|| (file, name));
            return;
        }
    }
}

/// Ends the report with the mark that tells tools it is whole, and says where it is.
pub(super) fn finish() {
    let Some((file, name)) = FILE.get() else { return say!("\nEND.") };
    write_line([*file], format_args!("\nEND."));
    let (name, mut folder) = (&name.bytes[..name.length], [0_u8; 4096]);
    if !name.starts_with(b"/") {
        // SAFETY: the buffer has this size. A failure leaves it empty.
        unsafe { libc::getcwd(folder.as_mut_ptr().cast(), folder.len()) };
    }
    let folder = CStr::from_bytes_until_nul(&folder).map_or(&[][..], CStr::to_bytes);
    let (separator, folder, name) = (if folder.is_empty() { "" } else { "/" }, Lossy(folder), Lossy(name));
    note(format_args!("\n# An error report file with more information is saved as:\n# {folder}{separator}{name}"));
}

pub(super) fn line(arguments: fmt::Arguments<'_>) {
    let stream = chosen_stream().unwrap_or(libc::STDERR_FILENO);
    write_line(FILE.get().map(|&(file, _)| file).into_iter().chain([stream]), arguments);
}

/// Writes a line that is no part of the report.
fn note(arguments: fmt::Arguments<'_>) {
    write_line([libc::STDERR_FILENO], arguments);
}

fn write_line(descriptors: impl IntoIterator<Item = i32>, arguments: fmt::Arguments<'_>) {
    let Text { mut bytes, length } = Text::of(arguments);
    bytes[length] = b'\n';
    for descriptor in descriptors {
        let mut ready = libc::pollfd { fd: descriptor, events: libc::POLLOUT, revents: 0 };
        // SAFETY: the arguments are valid.
        unsafe {
            // A full pipe that nobody reads must not cost the file its lines.
            if libc::poll(&mut ready, 1, 10) == 1 {
                libc::write(descriptor, bytes.as_ptr().cast(), length + 1);
            }
        }
    }
}

/// `-XX:OnError`. The commands may take any time, as a debugger does.
pub(super) fn run_error_commands() {
    let commands = Vm::get().and_then(|vm| vm.options.troubleshooting.on_error.as_deref()).unwrap_or_default();
    for command in commands.split(';').map(str::trim).filter(|command| !command.is_empty()) {
        note(format_args!("#   Executing /bin/sh -c \"{}\" ...", WithProcessId(command)));
        let command = Text::of(format_args!("{}", WithProcessId(command)));
        // SAFETY: the command ends in a zero byte. glibc spawns the shell without allocating.
        unsafe {
            libc::alarm(0);
            libc::system(command.bytes.as_ptr().cast());
        }
    }
}
