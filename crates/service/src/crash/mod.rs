//! The report that ends the process after a fault or a bug in the VM.
//!
//! The process is broken, so any part of the report may fault or block. It is therefore a list of steps, written as
//! they go. A further fault, or a timer, enters the handler again, which goes on with the next step. Only the search
//! for symbols needs `malloc`, and it comes last.

mod mapped_files;
mod out_of_memory;
mod output;
mod report;

use std::ffi::c_int;
use std::fmt::{self, Display};
use std::sync::atomic::{AtomicI32, AtomicPtr, AtomicUsize, Ordering};

use jvm_sys::signal::{self, Info, SIGABRT, SIGALRM};
use jvm_sys::{Context, process, signal_chain, signal_mask, signal_stack, stack, thread};

pub(crate) use self::out_of_memory::out_of_memory;
pub(crate) use self::report::native_stack;
use self::report::{Cause, Fault, STEPS};

const SECONDS_PER_STEP: u32 = 5;
const STACK_SIZE: usize = 2 << 20;

#[repr(align(16))]
struct Stack(#[expect(dead_code, reason = "only its address is used")] [u8; STACK_SIZE]);

/// The report runs here, as the thread's own stack may have overflowed and its signal stack is small.
static mut STACK: Stack = Stack([0; STACK_SIZE]);
/// The OS thread that reports, and why. The cause lies in a frame that never returns.
static REPORTER: AtomicI32 = AtomicI32::new(0);
static CAUSE: AtomicPtr<Cause<'static>> = AtomicPtr::new(std::ptr::null_mut());
static NEXT_STEP: AtomicUsize = AtomicUsize::new(0);

/// Makes every fatal signal end in a crash report, unless a handler of the program's deals with it.
pub fn report_fatal_signals() {
    // SAFETY: the handler either mends the access that faulted, or never returns to a thread that it has work for.
    unsafe { signal_chain::take_over(on_signal) };
}

/// Ends the process with a crash report, for an error from which the VM cannot go on.
pub fn fatal(reason: &dyn Display) -> ! {
    crash(&Cause::Internal(reason))
}

extern "C" fn on_signal(signal: c_int, info: &Info, context: &mut Context) {
    if info.is_missing_page() && mapped_files::recover(context) {
        return;
    }
    // The timer's signal may reach any thread.
    let reporter = REPORTER.load(Ordering::SeqCst);
    if signal == SIGALRM && reporter != thread::id() {
        return signal::send_to_thread(reporter, SIGALRM);
    }
    // SAFETY: the arguments are the kernel's.
    if reporter == 0 && unsafe { signal_chain::pass_on(signal, info, context) } {
        return;
    }
    crash(&Cause::Signal(Fault { signal, info, context }))
}

fn crash(cause: &Cause<'_>) -> ! {
    match REPORTER.compare_exchange(0, thread::id(), Ordering::SeqCst, Ordering::SeqCst) {
        Ok(_) => {
            CAUSE.store(std::ptr::from_ref(cause).cast_mut().cast(), Ordering::SeqCst);
            // SAFETY: only the one reporter ever gets here, so the stack is free.
            unsafe { stack::call_on((&raw mut STACK).add(1).cast(), begin) }
        }
        Err(reporter) if reporter == thread::id() => run_steps(Some(cause)),
        // The reporter will end the process.
        Err(_) => thread::sleep_for_ever(),
    }
}

extern "C" fn begin() -> ! {
    // A further signal must not overwrite the first one's context.
    signal_stack::withdraw();
    signal_mask::unblock_all();
    // The program may have replaced some of the handlers.
    for signal in signal_mask::FAULTS.into_iter().chain([SIGABRT, SIGALRM]) {
        // SAFETY: as in `report_fatal_signals`.
        unsafe { signal::set_fault_handler(signal, on_signal) };
    }
    crate::attach::remove_files();
    run_steps(None)
}

/// Runs the steps that are left, after what interrupted the last one.
fn run_steps(mut interruption: Option<&Cause<'_>>) -> ! {
    // SAFETY: see `CAUSE`.
    let cause = unsafe { &*CAUSE.load(Ordering::SeqCst) };
    while let Some(step) = STEPS.get(NEXT_STEP.fetch_add(1, Ordering::SeqCst)) {
        signal::set_alarm(SECONDS_PER_STEP);
        interruption.take().inspect(|interruption| report::interrupted(interruption));
        step(cause);
    }
    signal::set_alarm(0);
    abort()
}

fn may_dump_core() -> bool {
    jvm_runtime::Vm::get().is_none_or(|vm| vm.options.flags.create_coredump_on_crash)
}

/// Ends the process with no report. As with HotSpot, the exit status is 134 if the system may dump core, and otherwise 1.
pub(crate) fn abort() -> ! {
    crate::attach::remove_files();
    if may_dump_core() { process::abort() } else { process::exit_at_once(1) }
}

/// The shell commands in an option. Before JDK 25, the lines that repeating it gives are one command.
fn each_command(commands: &str) -> impl Iterator<Item = &str> {
    let splits_lines = jvm_runtime::Vm::get().is_some_and(|vm| vm.options.release.ends_commands_at_lines);
    let parts = commands.split(move |character| character == ';' || (splits_lines && character == '\n'));
    parts.map(str::trim).filter(|command| !command.is_empty())
}

/// Shows a file name or command with `%p` as the process id, and `%%` as `%`.
struct WithProcessId<'a>(&'a str);

impl Display for WithProcessId<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rest = self.0;
        while let Some((before, after)) = rest.split_once('%') {
            match after.strip_prefix('p') {
                Some(_) => write!(f, "{before}{}", std::process::id())?,
                None => write!(f, "{before}%")?,
            }
            rest = after.strip_prefix(['p', '%']).unwrap_or(after);
        }
        f.write_str(rest)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn patterns_name_the_process() {
        let expanded = super::WithProcessId("a%p-%%p-%d%").to_string();
        assert_eq!(expanded, format!("a{}-%p-%d%", std::process::id()));
    }
}
