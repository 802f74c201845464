//! Where a crash report goes. Writing it neither allocates nor takes a lock.

use std::ffi::CStr;
use std::fmt::{self, Write};
use std::sync::OnceLock;

use jvm_runtime::Vm;
use jvm_sys::signal_safe::{self, Output};

use super::WithProcessId;

/// Writes to standard error and, once it is open, to the report's file.
macro_rules! say {
    ($($format:tt)*) => {
        $crate::crash::output::line(format_args!($($format)*))
    };
}
pub(super) use say;

/// The file and its name.
static FILE: OnceLock<(Output, Text)> = OnceLock::new();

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

    fn as_c_str(&self) -> &CStr {
        CStr::from_bytes_until_nul(&self.bytes).unwrap_or_default()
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
fn chosen_stream() -> Option<Output> {
    let options = &Vm::get()?.options.flags;
    let stdout = options.error_file_to_stdout.then_some(Output::STANDARD);
    stdout.or(options.error_file_to_stderr.then_some(Output::ERROR))
}

/// Tries `-XX:ErrorFile`, then the current folder, then `/tmp`. Only a name that the user chose may exist already.
pub(super) fn open_file() {
    if chosen_stream().is_some() {
        return;
    }
    let chosen = Vm::get().map(|vm| vm.options.flags.error_file.as_str()).filter(|name| !name.is_empty());
    let defaults = ["hs_err_pid%p.log", "/tmp/hs_err_pid%p.log"].map(|name| (name, false));
    for (pattern, may_exist) in chosen.map(|name| (name, true)).into_iter().chain(defaults) {
        let name = Text::of(format_args!("{}", WithProcessId(pattern)));
        if let Some(file) = Output::create(name.as_c_str(), may_exist) {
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
    let folder = signal_safe::current_folder(&mut folder).filter(|_| !name.starts_with(b"/")).unwrap_or_default();
    let (separator, folder, name) = (if folder.is_empty() { "" } else { "/" }, Lossy(folder), Lossy(name));
    note(format_args!("\n# An error report file with more information is saved as:\n# {folder}{separator}{name}"));
}

/// It allocates and takes locks, so it follows the report.
pub(super) fn dump_recording() {
    match jvm_profile::recorder::dump_after_crash() {
        Ok(Some(path)) => note(format_args!("# The flight recording is saved as:\n# {}", path.display())),
        Ok(None) => {}
        Err(error) => note(format_args!("# The flight recording could not be saved: {error}")),
    }
}

pub(super) fn line(arguments: fmt::Arguments<'_>) {
    let stream = chosen_stream().unwrap_or(Output::ERROR);
    write_line(FILE.get().map(|&(file, _)| file).into_iter().chain([stream]), arguments);
}

/// Writes a line that is no part of the report.
fn note(arguments: fmt::Arguments<'_>) {
    write_line([Output::ERROR], arguments);
}

fn write_line(outputs: impl IntoIterator<Item = Output>, arguments: fmt::Arguments<'_>) {
    let Text { mut bytes, length } = Text::of(arguments);
    bytes[length] = b'\n';
    for output in outputs {
        output.offer(&bytes[..=length]);
    }
}

/// `-XX:OnError`. The commands may take any time, as a debugger does.
pub(super) fn run_error_commands() {
    let commands = Vm::get().map_or("", |vm| &vm.options.flags.on_error.0);
    for command in super::each_command(commands) {
        note(format_args!("#   Executing /bin/sh -c \"{}\" ...", WithProcessId(command)));
        jvm_sys::signal::set_alarm(0);
        signal_safe::run_command(Text::of(format_args!("{}", WithProcessId(command))).as_c_str());
    }
}
