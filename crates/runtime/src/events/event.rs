//! What can happen, and what listeners are told about it.

use std::time::Duration;

use jvm_heap::{Pause, Stats};
use jvm_loader::{Loader, Rewritten};

use crate::{ClassRef, FieldRef, Local, MethodRef, Obj, Thread};

/// Declares [`Event`] and [`EventKind`].
macro_rules! events {
    ($($(#[$doc:meta])* $name:ident { $($field:ident: $type:ty),* })*) => {
        /// Listeners hear of an event on the thread where it happens. Unless noted they run no Java code, and they leave a
        /// pending exception pending. One that gets `&mut Thread` may collect.
        pub enum Event<'a> {
            $($(#[$doc])* $name { $($field: $type),* },)*
        }

        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        pub enum EventKind {
            $($name,)*
        }

        impl EventKind {
            pub(super) const COUNT: usize = [$(EventKind::$name),*].len();
        }
    };
}

events! {
    /// A step in the life of a class, as the registry reports it.
    Class { step: &'a jvm_loader::Event<'a> }
    /// A class file is about to be defined. A listener may run Java code, and replace the file.
    ClassFile {
        thread: &'a mut Thread,
        loader: &'a Loader,
        name: Option<&'a [u8]>,
        protection_domain: Option<Local>,
        file: &'a mut Rewritten
    }
    /// A `ClassLoader` has been allocated. Its constructor has yet to run.
    LoaderAllocated { thread: &'a Thread, object: Obj<'a> }
    /// A `ClassLoader` has got its counterpart in the registry, at its first use.
    LoaderTied { thread: &'a Thread, object: Obj<'a>, loader: &'a Loader }
    /// A `ClassLoader`'s `close` method is about to run.
    LoaderClosing { thread: &'a Thread, object: Obj<'a> }
    /// A `ServiceLoader` is about to look for its providers.
    ServiceLookup { thread: &'a Thread, object: Obj<'a> }
    /// `findLoadedClass` was called, which is how a loader starts to look for a class.
    LoaderConsulted { thread: &'a Thread, loader: &'a Loader, name: &'a [u8], found: bool }
    /// The interpreter is about to read a static field, or to store a word in it, while its class is being initialised.
    /// The boot loader's classes are left out.
    EarlyStaticAccess { thread: &'a Thread, field: FieldRef, stored: Option<u64> }

    /// A throwable has recorded its stack. It has no message or cause yet.
    ThrowableCreated { throwable: Obj<'a> }
    /// Says why the VM threw the pending exception.
    Thrown { thread: &'a Thread, why: Why<'a> }
    /// An interpreted `catch` clause, which names this constant, is about to receive the pending exception.
    Catching { thread: &'a mut Thread, catch_type: u16 }
    /// The pending exception, if there is one, is about to go to the thread's handler of uncaught exceptions.
    Uncaught { thread: &'a mut Thread }
    /// That handler has returned.
    UncaughtHandled {}
    /// The VM is about to throw an `OutOfMemoryError` for the heap or for classes. A listener may not allocate.
    OutOfMemory { thread: &'a mut Thread, message: &'a str }

    /// JNI has made a strong global reference, whose slot is at `address`.
    GlobalMade { thread: &'a Thread, address: usize }
    GlobalDeleted { address: usize }
    /// A collection has ended, and the world is still stopped.
    Collected { record: &'a CollectionRecord, threads: &'a [&'a Thread] }
    /// The program is over, or could not start.
    Exiting { thread: &'a mut Thread }
}

/// Why the VM has thrown an exception.
#[derive(Clone, Copy)]
pub enum Why<'a> {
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

/// One of the collector's pauses.
#[derive(Clone, Copy)]
pub struct CollectionRecord {
    pub pause: Pause,
    /// How long a marking took that the pause has completed, from its beginning.
    pub marking_time: Option<Duration>,
    pub cause: &'static str,
    /// Since the VM started.
    pub start: Duration,
    pub end: Duration,
    pub before: Stats,
    pub after: Stats,
}
