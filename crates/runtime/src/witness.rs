//! What the runtime tells whoever explains class loading, beyond the registry's own events.

use std::path::Path;
use std::sync::OnceLock;

use jvm_loader::Loader;

use crate::{ClassRef, FieldRef, MethodRef, Obj, Thread};

/// Hears of things on the thread where they happen. It runs no Java code, and leaves a pending exception pending.
pub trait Witness: Send + Sync {
    /// A `ClassLoader` has been allocated. Its constructor has yet to run.
    fn loader_allocated(&self, thread: &Thread, object: Obj<'_>);

    /// A `ClassLoader` has got its counterpart in the registry, at its first use.
    fn loader_tied(&self, thread: &Thread, object: Obj<'_>, loader: &Loader);

    /// A `ClassLoader`'s `close` method is about to run.
    fn loader_closing(&self, thread: &Thread, object: Obj<'_>);

    /// `findLoadedClass` was called, which is how a loader starts to look for a class.
    fn loader_consulted(&self, thread: &Thread, loader: &Loader, name: &[u8], found: bool);

    /// A throwable has recorded its stack. It has no message or cause yet.
    fn throwable_created(&self, thread: &Thread, throwable: Obj<'_>);

    /// Says why the VM threw the pending exception.
    fn thrown(&self, thread: &Thread, reason: Reason<'_>);

    /// An interpreted `catch` clause is about to receive the pending exception. It names this constant.
    fn catching(&self, thread: &mut Thread, catch_type: u16);

    /// The interpreter is about to read a static field, or to store this word in it, while its class is being
    /// initialised. The boot loader's classes are left out.
    fn early_static_access(&self, thread: &Thread, field: FieldRef, stored: Option<u64>);

    /// The pending exception is about to go to the thread's handler of uncaught exceptions.
    fn uncaught(&self, thread: &mut Thread);

    /// That handler has returned.
    fn uncaught_handled(&self);

    /// JNI has made a strong global reference, whose slot is at `address`.
    fn global_made(&self, thread: &Thread, address: usize);

    fn global_deleted(&self, address: usize);

    /// A full collection has ended, and the world is still stopped.
    fn collected(&self, threads: &[&Thread]);

    /// The program is over, or could not start.
    fn exiting(&self, thread: &mut Thread);

    /// The reply to a diagnostic command, or why there is none.
    fn answer(&self, thread: &mut Thread, question: Question<'_>) -> Result<String, String>;

    /// For a thread dump: a line for the initialisation that a thread waits for, and one for each that it has begun.
    fn initialization_locks(&self, thread: &Thread) -> [String; 2];

    /// For a thread dump: the deadlocks that initialisation is part of. The world is stopped.
    fn initialization_deadlocks(&self, threads: &[&Thread]) -> Vec<String>;
}

/// What a tool can ask a running VM.
#[derive(Clone, Copy)]
pub enum Question<'a> {
    /// The stories of the classes that match a pattern.
    Why(&'a str),
    /// All the trouble that has been seen.
    Findings,
    ClassPath {
        json: bool,
    },
    Report(&'a Path),
    Trace(&'a Path),
}

#[derive(Clone, Copy)]
pub enum Reason<'a> {
    /// A class that must exist did not load.
    Missing { name: &'a [u8] },
    /// A cast failed, or a store into an array.
    Cast { from: ClassRef, to: Option<ClassRef> },
    /// The receiver has no method to run for a call.
    Selection { receiver: ClassRef, referenced: ClassRef, method: MethodRef },
    /// The class's initialisation has failed before.
    Erroneous { class: ClassRef },
    /// No library has one of these symbols for a native method.
    Unbound { method: MethodRef, symbols: &'a [String] },
}

static WITNESS: OnceLock<&'static dyn Witness> = OnceLock::new();

/// Call it before the VM is created. Only the first call counts.
pub fn install(witness: &'static dyn Witness) {
    WITNESS.get_or_init(|| witness);
}

#[inline]
pub fn tell(message: impl FnOnce(&dyn Witness)) {
    if let Some(&witness) = WITNESS.get() {
        message(witness);
    }
}

/// `None` if no witness is installed.
pub fn ask<R>(question: impl FnOnce(&dyn Witness) -> R) -> Option<R> {
    WITNESS.get().map(|&witness| question(witness))
}

impl crate::Thrown {
    /// Tells the witness why the thread's exception was thrown.
    #[cold]
    pub fn because(self, thread: &Thread, reason: Reason<'_>) -> crate::Thrown {
        tell(|witness| witness.thrown(thread, reason));
        self
    }
}
