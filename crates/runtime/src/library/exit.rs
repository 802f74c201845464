//! The end of the VM.

use super::census::census;
use super::threads::{create_thread_object, end_java_thread};
use crate::{KnownClass, KnownMethod, Thread, emit};

/// JNI's `DestroyJavaVM`: ends this Java thread, waits for the other user threads, runs the shutdown hooks, and stops
/// the daemons for good.
pub fn shut_down(thread: &mut Thread) {
    static SHUTDOWN_CLASS: KnownClass = KnownClass::new("java/lang/Shutdown");
    static SHUTDOWN: KnownMethod = KnownMethod::new(&SHUTDOWN_CLASS, "shutdown", "()V");

    end_java_thread(thread);
    let attached = create_thread_object(thread, Some("DestroyJavaVM"), None, false);
    let own = usize::from(thread.object().is_some());
    thread.aside(|| census().wait_for_user_threads(own));
    // A hook's failure is reported by its own thread.
    let _ = attached.and_then(|()| SHUTDOWN.call(thread, &[]));
    thread.clear_exception();
    emit!(Exiting { thread });
    // That takes monitors, which a stopped daemon might hold.
    end_java_thread(thread);
    thread.stop_others_for_good();
}

/// `Runtime.halt`, up to C's `exit`. No other thread runs Java code or starts a native method afterwards, as exit
/// handlers tear down what those would use.
pub fn prepare_to_halt(thread: &mut Thread) {
    emit!(Exiting { thread });
    thread.stop_others_for_good();
}
