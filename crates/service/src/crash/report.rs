//! The steps of a crash report.

use std::ffi::{CStr, c_int, c_void};
use std::fmt::{self, Display};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use jvm_runtime::code::Code;
use jvm_runtime::thread::Activation;
use jvm_runtime::{MethodKind, MethodRef, Thread, Vm};
use jvm_sys::signal::{self, Info, SIGALRM, SIGBUS, SIGSEGV};
use jvm_sys::{Context, library, thread};

use super::output::{self, Lossy, say};

pub(super) enum Cause<'a> {
    Signal(Fault<'a>),
    Internal(&'a dyn Display),
}

pub(super) struct Fault<'a> {
    pub(super) signal: c_int,
    pub(super) info: &'a Info,
    pub(super) context: &'a Context,
}

pub(super) static STEPS: &[fn(&Cause<'_>)] = &[
    |_| output::open_file(),
    headline,
    versions,
    problematic_frame,
    |_| core_dump(),
    java_frames,
    registers,
    find_native_frames,
    |_| {
        say!("\nNative frames:");
        native_frames(true);
    },
    // Whatever the last step did not get to.
    |_| native_frames(false),
    |_| output::finish(),
    |_| output::dump_recording(),
    |_| output::run_error_commands(),
];

const MOST_JAVA_FRAMES: usize = 100;
const MOST_NATIVE_FRAMES: usize = 64;

/// The address of each native frame's instruction, followed by zeroes.
static NATIVE_FRAMES: [AtomicUsize; MOST_NATIVE_FRAMES] = [const { AtomicUsize::new(0) }; _];

impl Fault<'_> {
    fn name(&self) -> impl Display {
        fmt::from_fn(|f| write!(f, "SIG{}", signal::name_of(self.signal).unwrap_or_default()))
    }

    fn pc(&self) -> usize {
        self.context.pc()
    }
}

pub(super) fn interrupted(by: &Cause<'_>) {
    match by {
        Cause::Signal(Fault { signal: SIGALRM, .. }) => say!("[this part of the report timed out]"),
        Cause::Signal(fault) => say!("[this part of the report ended with {}]", fault.name()),
        Cause::Internal(_) => say!("[this part of the report ended with an internal error]"),
    }
}

fn headline(cause: &Cause<'_>) {
    /// A frame's size is rarely more, and stack probes keep it so.
    const NEAR: usize = 64 << 10;
    say!("#\n# A fatal error has been detected by the Java Runtime Environment:\n#");
    match cause {
        Cause::Internal(reason) => say!("#  Internal Error\n#  fatal error: {reason}"),
        Cause::Signal(fault) if let Some(sender) = fault.info.sender() => {
            say!("#  {} ({:#x}) sent by process {sender}", fault.name(), fault.signal);
        }
        Cause::Signal(fault) => {
            let address = fault.info.address();
            say!("#  {} ({:#x}) at pc={:#018x}, address={address:#018x}", fault.name(), fault.signal, fault.pc());
            if fault.signal == SIGSEGV && address.abs_diff(fault.context.stack_pointer()) < NEAR {
                say!("#  The native stack has overflowed.");
            } else if fault.signal == SIGBUS {
                say!("#  A mapped file may have been cut short, or its disk may be full.");
            }
        }
    }
    let name = thread::name();
    let name = Lossy(CStr::from_bytes_until_nul(&name).map_or(&[], CStr::to_bytes));
    say!("#\n# Thread: \"{name}\", pid={}, tid={}", std::process::id(), thread::id());
}

fn versions(_: &Cause<'_>) {
    let Some(vm) = Vm::get() else { return say!("# VM: jvm {}, not yet started", env!("CARGO_PKG_VERSION")) };
    let [name, version, mode, command] = ["java.vm.name", "java.vm.version", "java.vm.info", "sun.java.command"]
        .map(|key| vm.property(key).unwrap_or_default());
    say!("# VM: {name} ({version}, {mode}), up for {:.3} s", vm.started.elapsed().as_secs_f64());
    say!("# JDK: {}", vm.options.java_home.display());
    let options = fmt::from_fn(|f| vm.options.arguments.iter().try_for_each(|option| write!(f, "{option} ")));
    say!("# Command: {options}{command}");
}

fn problematic_frame(cause: &Cause<'_>) {
    if let Cause::Signal(fault) = cause {
        say!("# Problematic frame: {}", place(fault.pc()));
    }
    say!("#");
}

fn core_dump() {
    if !super::may_dump_core() {
        say!("# CreateCoredumpOnCrash turned off, no core file dumped\n#");
    } else if !jvm_sys::process::may_dump_core() {
        say!("# No core dump will be written. To get one, run \"ulimit -c unlimited\" first.\n#");
    } else {
        say!("# Core dump will be written.\n#");
    }
}

fn compiled_code(address: usize) -> Option<&'static Code> {
    // SAFETY: the address is that of one of this thread's frames, which never returns.
    Vm::get().and_then(|_| unsafe { Code::containing(address) })
}

fn java_frames(cause: &Cause<'_>) {
    let Some(thread) = Thread::current() else { return say!("\nThis is not a Java thread.") };
    // SAFETY: it is this OS thread's own, and the code that had borrowed it never resumes.
    let thread = unsafe { thread.as_ref() };
    say!("\nJava frames:");
    let mut frame_pointer = None;
    if let Cause::Signal(fault) = cause
        && let Some(code) = compiled_code(fault.pc())
    {
        say!("\tat {}(Compiled Code)", method_name(code.compilation.method));
        frame_pointer = Some(fault.context.frame_pointer());
    }
    let mut frames = thread.interrupted_activations(frame_pointer);
    for frame in frames.by_ref().take(MOST_JAVA_FRAMES) {
        let Ok(Activation { method, bci }) = frame else { return say!("\t(the rest of the stack cannot be read)") };
        let (name, class) = (method_name(method), method.class());
        let file = Lossy(class.file().and_then(|file| file.source_file()).unwrap_or(b"Unknown Source"));
        match method.line_number(bci) {
            _ if method.kind() == MethodKind::Native => say!("\tat {name}(Native Method)"),
            Some(line) => say!("\tat {name}({file}:{line})"),
            None => say!("\tat {name}({file})"),
        }
    }
    frames.next().inspect(|_| say!("\t..."));
}

fn method_name(method: MethodRef) -> impl Display {
    fmt::from_fn(move |f| {
        method.class().name().split(|&byte| byte == b'/').try_for_each(|part| write!(f, "{}.", Lossy(part)))?;
        Lossy(method.name()).fmt(f)
    })
}

fn registers(cause: &Cause<'_>) {
    let Cause::Signal(fault) = cause else { return };
    say!("\nRegisters:");
    for row in fault.context.registers().chunks(4) {
        say!("{}", fmt::from_fn(|f| row.iter().try_for_each(|(name, value)| write!(f, " {name:>3}={value:#018x}"))));
    }
}

/// Unwinds as far as there are tables: to the thread's start, or to the first compiled Java frame.
fn find_native_frames(cause: &Cause<'_>) {
    let mut slots = NATIVE_FRAMES.iter();
    let mut add = |address| slots.next().inspect(|slot| slot.store(address, Relaxed)).is_some();
    // The frames before this one are the report's own.
    let is_first = |frame: &backtrace::Frame| match cause {
        Cause::Signal(fault) => frame.ip() as usize == fault.pc(),
        Cause::Internal(_) => frame.symbol_address().addr() == (jvm_sys::stack::call_on as *const ()).addr(),
    };
    if let Cause::Signal(fault) = cause {
        add(fault.pc());
    }
    let mut has_begun = false;
    // SAFETY: only the one reporter unwinds.
    unsafe {
        backtrace::trace_unsynchronized(|frame| {
            // A return address is just past the call.
            let goes_on = !has_begun || add((frame.ip() as usize).saturating_sub(1));
            has_begun |= is_first(frame);
            goes_on
        });
    }
}

/// The frames of the C code that has called the VM, in a process that is still sound.
pub(crate) fn native_stack() -> String {
    let mut addresses = Vec::new();
    backtrace::trace(|frame| {
        // A return address is just past the call.
        addresses.extend(frame.ip().addr().checked_sub(1));
        addresses.len() < MOST_NATIVE_FRAMES
    });
    let own_library = library_start((native_stack as *const ()).addr());
    let mut text = String::from("Native frames:\n");
    for address in addresses.into_iter().skip_while(|&address| library_start(address) == own_library) {
        text += &format!("  {}\n", place(address));
        // This also finds the functions that are not exported.
        backtrace::resolve((address + 1) as *mut c_void, |symbol| {
            text.extend(symbol.name().map(|name| format!("       {name:#}\n")));
        });
    }
    text
}

fn library_start(address: usize) -> Option<usize> {
    // SAFETY: the address is that of one of this thread's frames.
    unsafe { library::place_of(address) }.map(|place| address - place.file.1)
}

/// Prints the frames that have not been printed yet.
fn native_frames(with_symbols: bool) {
    for slot in &NATIVE_FRAMES {
        let address = slot.load(Relaxed);
        if address == 0 {
            continue;
        }
        slot.store(0, Relaxed);
        say!("  {}", place(address));
        if with_symbols {
            // SAFETY: only the one reporter looks for symbols. The library subtracts one, as for a return address.
            unsafe { backtrace::resolve_unsynchronized((address + 1) as *mut c_void, print_symbol) };
        }
    }
}

/// An address has several symbols where calls were inlined.
fn print_symbol(symbol: &backtrace::Symbol) {
    match (symbol.name(), symbol.filename().zip(symbol.lineno())) {
        (Some(name), Some((file, line))) => say!("       {name:#} ({}:{line})", file.display()),
        (Some(name), None) => say!("       {name:#}"),
        (None, _) => {}
    }
}

/// `J` and the method for compiled Java code, or `C` and the place in a library.
fn place(address: usize) -> impl Display {
    fmt::from_fn(move |f| {
        if let Some(code) = compiled_code(address) {
            return write!(f, "J  {}+{:#x}", method_name(code.compilation.method), address - code.start());
        }
        // SAFETY: the address is that of one of this thread's frames.
        let Some(library::Place { file: (path, offset), symbol }) = (unsafe { library::place_of(address) }) else {
            return write!(f, "C  {address:#018x}");
        };
        write!(f, "C  [{}+{offset:#x}]", Lossy(path.rsplit(|&byte| byte == b'/').next().unwrap_or_default()))?;
        symbol.map_or(Ok(()), |(name, offset)| write!(f, "  {}+{offset:#x}", Lossy(name)))
    })
}
