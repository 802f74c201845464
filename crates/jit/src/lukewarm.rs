//! Spare time goes to methods that are only lukewarm. Compiling one does not pay in this run, but does in the next ones.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use jvm_archive::cache;
use jvm_runtime::{MethodRef, flags, vm};

/// A method is lukewarm from one part in so many of the heat at which it is hot.
const PARTS_OF_THRESHOLD: u64 = 6;
/// With less bytecode, a call from the interpreter into compiled code costs as much as it saves.
const LEAST_SIZE: usize = 20;
/// A shorter run does not earn back the start of the thread that installs code.
const LEAST_RUN: Duration = Duration::from_millis(50);
/// The most that one run spends on them.
const ALLOWANCE: Duration = Duration::from_secs(2);
/// How long none is asked for, once the machine has been found busy.
const PAUSE: Duration = Duration::from_millis(20);

static NANOSECONDS_SPENT: AtomicU64 = AtomicU64::new(0);
/// In nanoseconds since the VM's start.
static NOT_BEFORE: AtomicU64 = AtomicU64::new(LEAST_RUN.as_nanos() as u64);

/// Whether to compile a method that is not hot, if the compiler has nothing else to do. A program that has not run before may
/// never run again.
pub(crate) fn is_worth_compiling(method: MethodRef, heat: u64, threshold: u64) -> bool {
    heat >= threshold / PARTS_OF_THRESHOLD
        && vm().started.elapsed() >= Duration::from_nanos(NOT_BEFORE.load(Relaxed))
        && Duration::from_nanos(NANOSECONDS_SPENT.load(Relaxed)) < ALLOWANCE
        && cache().is_some_and(|cache| cache.can_save_for_next_run())
        && method.class().fingerprint().is_some()
        && method.code_size() >= LEAST_SIZE
        && flags().background_compilation
        && flags().processor_count() > 1
}

/// Whether the calling thread takes its processor from no other.
pub(crate) fn has_idle_processor() -> bool {
    let is_idle = jvm_sys::machine::has_enough_processors();
    if !is_idle {
        NOT_BEFORE.store((vm().started.elapsed() + PAUSE).as_nanos() as u64, Relaxed);
    }
    is_idle
}

pub(crate) fn charge(time: Duration) {
    NANOSECONDS_SPENT.fetch_add(time.as_nanos() as u64, Relaxed);
}
