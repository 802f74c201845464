//! The end of the VM.

use crate::{KnownClass, KnownMethod, Thread, vm};

impl Thread {
    /// JNI's `DestroyJavaVM`: ends this Java thread, waits for the other user threads, runs the shutdown hooks, and stops
    /// the daemons for good.
    pub fn shut_down(&mut self) {
        static SHUTDOWN_CLASS: KnownClass = KnownClass::new("java/lang/Shutdown");
        static SHUTDOWN: KnownMethod = KnownMethod::new(&SHUTDOWN_CLASS, "shutdown", "()V");

        self.end_java_thread();
        let attached = self.create_thread_object(Some("DestroyJavaVM"), None, false);
        let own = usize::from(self.object().is_some());
        self.parked(|| vm().census.wait_for_user_threads(own));
        // A hook's failure is reported by its own thread.
        let _ = attached.and_then(|()| SHUTDOWN.call(self, &[]));
        self.clear_exception();
        crate::witness::tell(|witness| witness.exiting(self));
        // That takes monitors, which a stopped daemon might hold.
        self.end_java_thread();
        self.stop_others_for_good();
    }

    /// `Runtime.halt`, up to C's `exit`. No other thread runs Java code or starts a native method afterwards, as exit
    /// handlers tear down what those would use.
    pub fn prepare_to_halt(&mut self) {
        crate::witness::tell(|witness| witness.exiting(self));
        self.stop_others_for_good();
    }
}
