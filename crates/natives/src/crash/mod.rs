//! The report that ends the process after a fault or a bug in the VM.
//!
//! The process is broken, so any part of the report may fault or block. It is therefore a list of steps, written as
//! they go. A further fault, or a timer, enters the handler again, which goes on with the next step. Only the search
//! for symbols needs `malloc`, and it comes last.

mod mapped_files;
mod out_of_memory;
mod output;
mod report;

use std::ffi::{c_int, c_void};
use std::fmt::{self, Display};
use std::sync::atomic::{AtomicI32, AtomicPtr, AtomicUsize, Ordering};

pub(crate) use self::out_of_memory::out_of_memory;
pub(crate) use self::report::native_stack;
use self::report::{Cause, Fault, STEPS};

const SIGNALS: [(c_int, &str); 6] = [
    (libc::SIGSEGV, "SIGSEGV"),
    (libc::SIGBUS, "SIGBUS"),
    (libc::SIGILL, "SIGILL"),
    (libc::SIGFPE, "SIGFPE"),
    (libc::SIGTRAP, "SIGTRAP"),
    (libc::SIGABRT, "SIGABRT"),
];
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

/// Makes every fatal signal end in a crash report.
pub fn report_fatal_signals() {
    SIGNALS.iter().for_each(|&(signal, _)| set_handler(signal, on_signal as *const () as usize));
}

/// Ends the process with a crash report, for an error from which the VM cannot go on.
pub fn fatal(reason: &dyn Display) -> ! {
    crash(&Cause::Internal(reason))
}

fn set_handler(signal: c_int, handler: usize) {
    // SAFETY: zeroes are a valid action, and the handler is ours or the default.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = handler;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_NODEFER;
        libc::sigaction(signal, &action, std::ptr::null_mut());
    }
}

extern "C" fn on_signal(signal: c_int, info: &libc::siginfo_t, context: &mut libc::ucontext_t) {
    if signal == libc::SIGBUS && mapped_files::recover(info, &mut context.uc_mcontext.gregs) {
        return;
    }
    // The timer's signal may reach any thread.
    let reporter = REPORTER.load(Ordering::SeqCst);
    if signal == libc::SIGALRM && reporter != thread_id() {
        // SAFETY: it has no preconditions.
        unsafe { libc::syscall(libc::SYS_tgkill, libc::getpid(), reporter, libc::SIGALRM) };
        return;
    }
    let name = SIGNALS.iter().find(|&&(known, _)| known == signal).map_or("signal", |&(_, name)| name);
    crash(&Cause::Signal(Fault { signal, name, info, registers: &context.uc_mcontext.gregs }))
}

fn thread_id() -> i32 {
    // SAFETY: it has no preconditions.
    unsafe { libc::gettid() }
}

fn crash(cause: &Cause<'_>) -> ! {
    match REPORTER.compare_exchange(0, thread_id(), Ordering::SeqCst, Ordering::SeqCst) {
        Ok(_) => {
            CAUSE.store(std::ptr::from_ref(cause).cast_mut().cast(), Ordering::SeqCst);
            // SAFETY: only the one reporter ever gets here, so the stack is free.
            unsafe { call_on_stack((&raw mut STACK).add(1).cast(), begin) }
        }
        Err(reporter) if reporter == thread_id() => run_steps(Some(cause)),
        // The reporter will end the process.
        Err(_) => jvm_sys::thread::sleep_for_ever(),
    }
}

/// Its frame description lets an unwinder pass from the new stack to the old one.
#[unsafe(naked)]
unsafe extern "C" fn call_on_stack(top: *mut c_void, function: extern "C" fn() -> !) -> ! {
    std::arch::naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "mov rsp, rdi",
        "call rsi",
        "ud2",
        ".cfi_endproc",
    )
}

extern "C" fn begin() -> ! {
    let no_stack = libc::stack_t { ss_sp: std::ptr::null_mut(), ss_flags: libc::SS_DISABLE, ss_size: 0 };
    // SAFETY: the arguments are valid, and zeroes are an empty set.
    unsafe {
        // A further signal must not overwrite the first one's context.
        libc::sigaltstack(&no_stack, std::ptr::null_mut());
        libc::pthread_sigmask(libc::SIG_SETMASK, &std::mem::zeroed(), std::ptr::null_mut());
    }
    // The program may have replaced some of the handlers.
    report_fatal_signals();
    set_handler(libc::SIGALRM, on_signal as *const () as usize);
    crate::attach::remove_files();
    run_steps(None)
}

/// Runs the steps that are left, after what interrupted the last one.
fn run_steps(mut interruption: Option<&Cause<'_>>) -> ! {
    // SAFETY: see `CAUSE`.
    let cause = unsafe { &*CAUSE.load(Ordering::SeqCst) };
    while let Some(step) = STEPS.get(NEXT_STEP.fetch_add(1, Ordering::SeqCst)) {
        // SAFETY: it has no preconditions.
        unsafe { libc::alarm(SECONDS_PER_STEP) };
        interruption.take().inspect(|interruption| report::interrupted(interruption));
        step(cause);
    }
    // SAFETY: it has no preconditions.
    unsafe { libc::alarm(0) };
    abort()
}

fn may_dump_core() -> bool {
    jvm_runtime::Vm::get().is_none_or(|vm| !vm.options.troubleshooting.omits_core_dump)
}

/// Ends the process with no report. As with HotSpot, the exit status is 134 if the system may dump core, and otherwise 1.
pub(crate) fn abort() -> ! {
    crate::attach::remove_files();
    if !may_dump_core() {
        // SAFETY: it has no preconditions.
        unsafe { libc::_exit(1) }
    }
    set_handler(libc::SIGABRT, libc::SIG_DFL);
    // SAFETY: they have no preconditions. The first process of a container cannot kill itself.
    unsafe {
        libc::raise(libc::SIGABRT);
        libc::_exit(128 + libc::SIGABRT)
    }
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
