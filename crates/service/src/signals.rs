//! `jdk.internal.misc.Signal`, and the thread dump on SIGQUIT.
//!
//! A handler only counts the signal and posts a semaphore. A bare OS thread waits on that, as a handler may not start
//! one, and joins the VM when the first signal arrives. Between signals it refreshes the live counters.

use std::ffi::{CStr, c_char, c_int};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{LazyLock, OnceLock};

use jvm_natives::system::thread_dump;
use jvm_natives::table::{Table, natives};
use jvm_runtime::library::Attached;
use jvm_runtime::{KnownClass, KnownMethod, Local, Thread, flags, thread};
use jvm_sys::Semaphore;
use jvm_sys::signal::{self, Action, SIG_IGN, SIGBUS, SIGFPE, SIGILL, SIGQUIT, SIGSEGV};
use jvm_sys::signal_mask::{self, SHUTDOWN};

use crate::attach::listing::Listing;

pub(super) const TABLE: Table = natives!("jdk/internal/misc/Signal" {
    "findSignal0" => find,
    "handle0" => |_: &mut Thread, signal: i32, handler: i64| JVM_RegisterSignal(signal, handler),
    "raise0" => raise,
});

static SIGNAL: KnownClass = KnownClass::new("jdk/internal/misc/Signal");
static DISPATCH: KnownMethod = KnownMethod::new(&SIGNAL, "dispatch", "(I)V");

/// The library's code for a handler in Java. Zero and one are `SIG_DFL` and `SIG_IGN`.
const JAVA_HANDLER: usize = 2;
/// A program that ends at once never pays for being listed. No tool that starts with the program is ready to look any sooner.
const LISTING_DELAY: std::time::Duration = std::time::Duration::from_millis(30);
const REFUSED: i64 = -1;
const DISPATCHER_STACK: usize = 1 << 20;

/// It is made before any handler is installed.
static ARRIVED: LazyLock<&Semaphore> = LazyLock::new(Semaphore::leak);
/// Whether the dispatcher has slowed down, as the counters do not change.
static IS_RESTING: AtomicBool = AtomicBool::new(false);
static PENDING: [AtomicU32; signal::COUNT] = [const { AtomicU32::new(0) }; signal::COUNT];

fn find(thread: &mut Thread, name: Local) -> i32 {
    signal::number_of(&thread.obj(name).to_text()).unwrap_or(-1)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_FindSignal(name: *const c_char) -> i32 {
    // SAFETY: C passes a string.
    signal::number_of(&unsafe { CStr::from_ptr(name) }.to_string_lossy()).unwrap_or(-1)
}

jvm_jni::list_exports!(JVM_FindSignal JVM_RegisterSignal JVM_RaiseSignal);

/// Installs a handler, and returns the previous one.
#[unsafe(no_mangle)]
extern "C" fn JVM_RegisterSignal(signal: i32, handler: i64) -> i64 {
    static STARTED: OnceLock<bool> = OnceLock::new();
    let is_reserved = matches!(signal, SIGBUS | SIGFPE | SIGILL | SIGSEGV | SIGQUIT);
    let is_left_alone = flags().reduce_signal_usage && SHUTDOWN.contains(&signal);
    if is_reserved || is_left_alone || !*STARTED.get_or_init(start_dispatcher) {
        return REFUSED;
    }
    // A program started by `nohup`, or in a shell's background, must go on ignoring these.
    if SHUTDOWN.contains(&signal) && Action::of(signal).is_some_and(|action| action.handler() == SIG_IGN) {
        return SIG_IGN as i64;
    }
    let ours = count as *const () as usize;
    // SAFETY: the handler is ours, a standard one, or one that was installed before.
    let previous =
        unsafe { signal::set_handler(signal, if handler as usize == JAVA_HANDLER { ours } else { handler as usize }) };
    previous.map_or(REFUSED, |previous| if previous == ours { JAVA_HANDLER } else { previous } as i64)
}

fn raise(thread: &mut Thread, signal: i32) {
    thread.aside(|| JVM_RaiseSignal(signal));
}

#[unsafe(no_mangle)]
extern "C" fn JVM_RaiseSignal(signal: i32) -> u8 {
    signal::raise(signal).into()
}

extern "C" fn count(signal: c_int) {
    PENDING[signal as usize].fetch_add(1, Ordering::SeqCst);
    ARRIVED.post();
}

pub(crate) fn refresh_counters_soon() {
    if IS_RESTING.swap(false, Ordering::Relaxed) {
        ARRIVED.post();
    }
}

fn start_dispatcher() -> bool {
    LazyLock::force(&ARRIVED);
    let takes_quit = !flags().reduce_signal_usage;
    let run = move || {
        // Children of a HotSpot process start with it blocked.
        signal_mask::unblock(takes_quit.then_some(SIGQUIT));
        run_dispatcher();
    };
    if takes_quit {
        // SAFETY: the handler only counts and posts.
        unsafe { signal::set_handler(SIGQUIT, count as *const () as usize) };
    }
    jvm_sys::thread::spawn("Signal Dispatcher", DISPATCHER_STACK, run).is_ok()
}

fn run_dispatcher() {
    jvm_sys::allocator::fill_reserve();
    if !crate::attach::starts_with_the_vm() {
        crate::attach::remove_stale_socket();
    }
    ARRIVED.wait_at_most(LISTING_DELAY);
    let mut listing = Listing::publish();
    loop {
        for (signal, pending) in (0..).zip(&PENDING) {
            for _ in 0..pending.swap(0, Ordering::SeqCst) {
                if thread::has_ended() {
                    // No Java handler can run, so the signal does what it would have done without the VM.
                    signal::set_default(signal);
                    JVM_RaiseSignal(signal);
                } else if dispatch(signal).is_none() {
                    eprintln!("warning: signal {signal} was lost, as no thread could be attached to handle it");
                }
            }
        }
        match listing.as_mut().filter(|_| !thread::has_ended()).map(Listing::refresh) {
            Some(pause) => {
                IS_RESTING.store(pause != Listing::SHORTEST_PAUSE, Ordering::Relaxed);
                ARRIVED.wait_at_most(pause);
            }
            None => ARRIVED.wait(),
        }
    }
}

fn dispatch(signal: i32) -> Option<()> {
    if signal == SIGQUIT {
        if crate::attach::answer_trigger() {
            return Some(());
        }
        // With no `java.lang.Thread` to allocate, this works when the heap is full.
        return Attached::new().map(|mut thread| {
            thread_dump::print(&mut thread);
            jvm_runtime::emit!(DumpRequested { thread: &mut thread });
        });
    }
    jvm_jni::as_daemon("Signal Dispatcher", |thread| {
        if let Some(exception) = DISPATCH.call(thread, &[signal.into()]).err().and_then(|_| thread.take_exception()) {
            eprintln!("warning: {} occurred dispatching signal {signal}", thread.describe(exception));
        }
    })
}
