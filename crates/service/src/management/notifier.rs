//! The thread that tells listeners about collections and crossed thresholds. It runs from the first listener on.

use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use jvm_runtime::events::CollectionRecord;
use jvm_runtime::{Result, Thread, thread, throw, vm};

use super::history::HISTORY;
use super::{collectors, thresholds};

const NAME: &str = "Notification Thread";
/// How often usage is compared with its thresholds between collections.
const SAMPLING_PERIOD: Duration = Duration::from_millis(100);

/// Starts the thread, or makes it look at the thresholds now.
pub(super) fn wake(thread: &mut Thread) -> Result<()> {
    let mut history = HISTORY.lock();
    if history.observer.is_none() {
        let (sender, receiver) = mpsc::channel();
        let stack_size = thread::native_stack_size(vm().options.stack_size);
        let run = move || _ = jvm_jni::as_daemon(NAME, |thread| serve(thread, receiver));
        history.observer = jvm_sys::thread::spawn(NAME, stack_size, run).ok().map(|_| sender);
    }
    let is_running = history.observer.as_ref().is_some_and(|observer| observer.send(None).is_ok());
    drop(history);
    if is_running { Ok(()) } else { Err(throw::out_of_memory(thread, "unable to create native thread")) }
}

fn serve(thread: &mut Thread, receiver: Receiver<Option<CollectionRecord>>) {
    loop {
        let patience = if thresholds::need_sampling() { SAMPLING_PERIOD } else { Duration::MAX };
        let record = thread.aside(|| receiver.recv_timeout(patience)).ok().flatten();
        // A sample must not overtake a collection. While this thread runs, no other can add one.
        let record = record.or_else(|| receiver.try_iter().flatten().next());
        // A listener's exception has nowhere to go.
        let _ = thread.scope(|thread| thresholds::check(thread, record.as_ref()));
        thread.clear_exception();
        let _ = thread.scope(|thread| record.map(|record| collectors::notify(thread, &record)));
        thread.clear_exception();
    }
}
