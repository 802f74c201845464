//! `jdk.internal.misc.Signal`, and the thread dump on SIGQUIT.
//!
//! A handler only counts the signal and posts a semaphore. A bare OS thread waits on that, as a handler may not start
//! one, and joins the VM when the first signal arrives.

use std::cell::UnsafeCell;
use std::ffi::{CStr, c_char, c_int};
use std::mem::MaybeUninit;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

use jvm_runtime::lifecycle::Attached;
use jvm_runtime::{KnownClass, KnownMethod, Local, Thread, vm};
use jvm_sys::signal_mask::{self, SHUTDOWN};

use super::thread_dump;
use crate::table::{Table, natives};

pub(super) const TABLE: Table = natives!("jdk/internal/misc/Signal" {
    "findSignal0" => find,
    "handle0" => |_: &mut Thread, signal: i32, handler: i64| JVM_RegisterSignal(signal, handler),
    "raise0" => raise,
});

static SIGNAL: KnownClass = KnownClass::new("jdk/internal/misc/Signal");
static DISPATCH: KnownMethod = KnownMethod::new(&SIGNAL, "dispatch", "(I)V");

/// The library's code for a handler in Java. Zero and one are `SIG_DFL` and `SIG_IGN`.
const JAVA_HANDLER: usize = 2;
const LISTING_DELAY: std::time::Duration = std::time::Duration::from_millis(150);
const REFUSED: i64 = -1;
const DISPATCHER_STACK: usize = 1 << 20;

/// The names of signals 1 to 31.
const NAMES: &str = "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT STOP TSTP \
                     TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS";
const ALIASES: [(&str, c_int); 3] = [("CLD", libc::SIGCHLD), ("IOT", libc::SIGABRT), ("POLL", libc::SIGIO)];

struct Semaphore(UnsafeCell<MaybeUninit<libc::sem_t>>);

// SAFETY: a semaphore is made for sharing.
unsafe impl Sync for Semaphore {}

static ARRIVED: Semaphore = Semaphore(UnsafeCell::new(MaybeUninit::uninit()));
static PENDING: [AtomicU32; 65] = [const { AtomicU32::new(0) }; 65];

fn find(thread: &mut Thread, name: Local) -> i32 {
    number_of(&thread.obj(name).to_text())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_FindSignal(name: *const c_char) -> i32 {
    // SAFETY: C passes a string.
    number_of(&unsafe { CStr::from_ptr(name) }.to_string_lossy())
}

crate::stand_in::list_exports!(JVM_FindSignal JVM_RegisterSignal JVM_RaiseSignal);

fn number_of(name: &str) -> i32 {
    NAMES.split(' ').zip(1..).chain(ALIASES).find(|&(known, _)| known == name).map_or(-1, |(_, number)| number)
}

/// Installs a handler, and returns the previous one.
#[unsafe(no_mangle)]
extern "C" fn JVM_RegisterSignal(signal: i32, handler: i64) -> i64 {
    static STARTED: OnceLock<bool> = OnceLock::new();
    let is_reserved = matches!(signal, libc::SIGBUS | libc::SIGFPE | libc::SIGILL | libc::SIGSEGV | libc::SIGQUIT);
    let is_left_alone = vm().options.troubleshooting.reduce_signal_usage && SHUTDOWN.contains(&signal);
    if is_reserved || is_left_alone || !*STARTED.get_or_init(start_dispatcher) {
        return REFUSED;
    }
    // A program started by `nohup`, or in a shell's background, must go on ignoring these.
    if SHUTDOWN.contains(&signal) && swap_handler(signal, None) == Some(libc::SIG_IGN) {
        return libc::SIG_IGN as i64;
    }
    let ours = count as *const () as usize;
    let previous = swap_handler(signal, Some(if handler as usize == JAVA_HANDLER { ours } else { handler as usize }));
    previous.map_or(REFUSED, |previous| if previous == ours { JAVA_HANDLER } else { previous } as i64)
}

fn raise(thread: &mut Thread, signal: i32) {
    thread.parked(|| JVM_RaiseSignal(signal));
}

#[unsafe(no_mangle)]
extern "C" fn JVM_RaiseSignal(signal: i32) -> u8 {
    // SAFETY: it has no preconditions.
    u8::from(unsafe { libc::raise(signal) } == 0)
}

fn swap_handler(signal: c_int, handler: Option<usize>) -> Option<usize> {
    // SAFETY: zeroes are a valid action, and the handler is ours, a standard one, or one that was installed before.
    unsafe {
        let [mut action, mut previous]: [libc::sigaction; 2] = std::mem::zeroed();
        action.sa_sigaction = handler.unwrap_or_default();
        action.sa_flags = libc::SA_RESTART | libc::SA_SIGINFO;
        let action = handler.map_or(std::ptr::null(), |_| &raw const action);
        (libc::sigaction(signal, action, &mut previous) == 0).then_some(previous.sa_sigaction)
    }
}

extern "C" fn count(signal: c_int) {
    PENDING[signal as usize].fetch_add(1, Ordering::SeqCst);
    // SAFETY: the semaphore is set up before any handler, and posting is async-signal-safe.
    unsafe { libc::sem_post(ARRIVED.0.get().cast()) };
}

fn start_dispatcher() -> bool {
    // SAFETY: this runs once, before any use of the semaphore.
    unsafe { libc::sem_init(ARRIVED.0.get().cast(), 0, 0) };
    let takes_quit = !vm().options.troubleshooting.reduce_signal_usage;
    let run = move || {
        // Children of a HotSpot process start with it blocked.
        signal_mask::unblock(takes_quit.then_some(libc::SIGQUIT));
        run_dispatcher();
    };
    swap_handler(libc::SIGQUIT, takes_quit.then_some(count as *const () as usize)).is_some()
        && jvm_sys::thread::spawn("Signal Dispatcher", DISPATCHER_STACK, run).is_ok()
}

fn run_dispatcher() {
    jvm_sys::allocator::fill_reserve();
    if !crate::attach::starts_with_the_vm() {
        crate::attach::remove_stale_socket();
    }
    // A program that ends at once never pays for being listed.
    let (tv_sec, tv_nsec) = super::process::read_clock(libc::CLOCK_REALTIME).unwrap_or_default();
    let tv_nsec = tv_nsec + LISTING_DELAY.as_nanos() as i64;
    let soon = libc::timespec { tv_sec: tv_sec + tv_nsec / 1_000_000_000, tv_nsec: tv_nsec % 1_000_000_000 };
    // SAFETY: the semaphore is set up.
    unsafe { libc::sem_timedwait(ARRIVED.0.get().cast(), &soon) };
    crate::attach::listing::publish();
    loop {
        for (signal, pending) in (0..).zip(&PENDING) {
            for _ in 0..pending.swap(0, Ordering::SeqCst) {
                if vm().has_ended() {
                    // No Java handler can run, so the signal does what it would have done without the VM.
                    swap_handler(signal, Some(libc::SIG_DFL));
                    JVM_RaiseSignal(signal);
                } else if dispatch(signal).is_none() {
                    eprintln!("warning: signal {signal} was lost, as no thread could be attached to handle it");
                }
            }
        }
        // SAFETY: the semaphore is set up. An interrupted wait just finds nothing pending.
        unsafe { libc::sem_wait(ARRIVED.0.get().cast()) };
    }
}

fn dispatch(signal: i32) -> Option<()> {
    if signal == libc::SIGQUIT {
        if crate::attach::answer_trigger() {
            return Some(());
        }
        // With no `java.lang.Thread` to allocate, this works when the heap is full.
        return Attached::new().map(|mut thread| thread_dump::print(&mut thread));
    }
    crate::jni::as_daemon("Signal Dispatcher", |thread| {
        if let Some(exception) = DISPATCH.call(thread, &[signal.into()]).err().and_then(|_| thread.take_exception()) {
            eprintln!("warning: {} occurred dispatching signal {signal}", thread.describe(exception));
        }
    })
}
