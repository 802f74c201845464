//! The threads that run a cycle beside the program. They start with the first cycle that does not fit in one pause.
//!
//! Each is a running thread like any other, and polls between slices of work. So no pause finds a slice half done.

use std::time::Duration;

use jvm_heap::{Progress, Request};
use parking_lot::{Condvar, Mutex};

use super::pause::collect;
use super::roots::LoadedClasses;
use super::unload;
use crate::{Thread, flags, upward, vm};

/// By default there is one thread for this many processors.
const PROCESSORS_PER_THREAD: usize = 4;
/// How long a thread sleeps while others have all the work.
const NAP: Duration = Duration::from_micros(200);

struct Crew {
    threads: usize,
    /// How often there has been work.
    calls: u64,
}

static CREW: Mutex<Crew> = Mutex::new(Crew { threads: 0, calls: 0 });
static CALLED: Condvar = Condvar::new();

/// Sets the threads to work, and says whether there are any. Without them, the threads that allocate do it all.
pub(super) fn wake() -> bool {
    let mut crew = CREW.lock();
    if crew.threads == 0 {
        crew.threads = (0..marker_count()).take_while(|_| upward::spawn_vm_thread("gc-marker", serve)).count();
    }
    crew.calls += 1;
    CALLED.notify_all();
    crew.threads > 0
}

pub(super) fn has_thread() -> bool {
    CREW.lock().threads > 0
}

fn serve(thread: &mut Thread) {
    loop {
        let calls = CREW.lock().calls;
        work_while(thread, || true);
        thread.aside(|| CALLED.wait_while(&mut CREW.lock(), |crew| crew.calls == calls));
    }
}

/// Works on the cycle while there is one and the condition holds.
pub(super) fn work_while(thread: &mut Thread, condition: impl Fn() -> bool) {
    while condition() {
        thread.poll();
        if unload::advance(thread) {
            continue;
        }
        // SAFETY: the thread is running.
        match unsafe { vm().heap.work(&LoadedClasses) } {
            Progress::Worked => {}
            Progress::Touch(range) => thread.aside(|| vm().heap.touch(range)),
            Progress::Waiting => thread.aside(|| std::thread::sleep(NAP)),
            Progress::WantsPause(delay) if !delay.is_zero() => thread.aside(|| std::thread::sleep(delay)),
            Progress::WantsPause(_) => thread.stop_the_world(|_, threads| {
                // Another thread may have made the pause while this one waited its turn.
                if vm().heap.wants_pause() {
                    collect(threads, Request::default(), "Concurrent Cycle");
                }
            }),

            Progress::Idle => return,
        }
    }
}

/// For a thread that is about to allocate: does its share of a cycle that is falling behind.
#[inline]
pub(crate) fn help_cycle(_: &Thread) {
    if vm().heap.wants_help() {
        // SAFETY: the thread is running.
        unsafe { vm().heap.help(&LoadedClasses) };
    }
}

/// How many threads mark beside the program, once they have been started.
pub fn marker_count() -> usize {
    match flags().conc_gc_threads {
        0 => flags().processor_count().div_ceil(PROCESSORS_PER_THREAD),
        given => given as usize,
    }
}
