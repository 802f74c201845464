//! What can happen, and what listeners are told about it.

use std::fmt::Display;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jvm_heap::{Pause, Stats};
use jvm_loader::{Loader, Rewritten};

use crate::code::Code;
use crate::{ClassRef, FieldRef, Local, MethodRef, Obj, Thread, Value};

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
    /// The library has reached a stage of its start-up. A listener may run Java code.
    Booting { thread: &'a mut Thread, stage: Stage }
    /// A class or interface has been defined. A listener may run Java code.
    ClassLoaded { thread: &'a mut Thread, class: ClassRef }
    /// It has been linked, and its constant fields have their values. A listener may run Java code.
    ClassPrepared { thread: &'a mut Thread, class: ClassRef }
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

    /// A thread could not be started.
    OutOfThreads { thread: &'a mut Thread, message: &'a str }
    /// A native method is about to be bound to the C function at `address`, which a listener may replace.
    NativeBinding { thread: &'a mut Thread, method: MethodRef, address: &'a mut usize }
    /// Compiled code has been installed.
    CodeInstalled { code: &'a Arc<Code> }
    /// Executable memory has been mapped for the stubs of upcalls.
    StubsMapped { thread: &'a mut Thread, range: std::ops::Range<usize> }
    /// A tool wants `-verbose:class` on or off.
    ClassLogSwitched { is_on: bool }
    /// A platform thread has been interrupted.
    Interrupted {}
    /// The process has been asked for a thread dump.
    DumpRequested { thread: &'a mut Thread }

    // The listeners of the events from here to the next gap may run Java code.
    /// The runtime has allocated an object, for itself or for an engine whose buffer was full.
    Allocated { thread: &'a mut Thread, object: Local }
    /// A platform thread is about to run its first method.
    ThreadBegun { thread: &'a mut Thread }
    /// It has run its last.
    ThreadEnding { thread: &'a mut Thread }
    /// The library announces a step in the life of a virtual thread.
    VirtualThreadMoved { thread: &'a mut Thread, object: Local, transition: Transition }
    /// The library enters or leaves a section in which the thread must not be suspended.
    SuspensionBarred { thread: &'a mut Thread, is_barred: bool }
    /// A virtual thread serves its requests. A listener may hold it.
    VirtualThreadPolled { thread: &'a mut Thread }
    /// The thread is about to wait for a monitor that another owns.
    MonitorContending { thread: &'a mut Thread, object: Local }
    /// `Object.wait` is about to release the monitor.
    MonitorWaiting { thread: &'a mut Thread, object: Local, timeout: Option<Duration> }
    /// A wait is over. Its start is known only if this event was wanted then.
    Waited { thread: &'a mut Thread, wait: Wait, since: Option<Instant> }
    /// The top frame is about to run an instruction, in a thread whose steps are traced.
    Step { thread: &'a mut Thread }
    /// It is about to run one that has a breakpoint.
    Breakpoint { thread: &'a mut Thread }
    /// It is about to read a watched field, or to store a value in it.
    FieldAccessing { thread: &'a mut Thread, field: FieldRef, object: Option<Local>, stored: Option<Value> }
    /// The top frame is new, in a thread whose entries are traced.
    MethodEntered { thread: &'a mut Thread }
    /// It is about to end, with a result or else with the pending exception. Its exit is wanted, or all of the thread's are.
    MethodExiting { thread: &'a mut Thread, result: Option<Value> }
    /// It is about to end without a trace, as a debugger has ordered. Or the frames above it have left with a continuation.
    FrameDropping { thread: &'a Thread }
    /// The pending exception has arisen in the top frame, while exceptions are watched.
    ExceptionArisen { thread: &'a mut Thread }
    /// The top frame is at the handler that has caught it.
    ExceptionCaught { thread: &'a mut Thread, exception: Local }

    /// JNI has made a strong global reference, whose slot is at `address`.
    GlobalMade { thread: &'a Thread, address: usize }
    GlobalDeleted { address: usize }
    /// The world has stopped for a collection.
    Collecting {}
    /// A collection has ended, and the world is still stopped.
    Collected { record: &'a CollectionRecord, threads: &'a [&'a Thread] }
    /// These classes have died, and the world is stopped. Their records can be read until this returns.
    Unloading { classes: &'a [ClassRef] }
    /// An object has been allocated that did not fit in the thread's buffer. It may start a new one, of this size.
    BufferOverflowed { thread: &'a Thread, class: ClassRef, size: usize, new_buffer: Option<usize> }
    /// A compilation has ended, with the size of its code. Code from the cache has no number.
    Compilation {
        thread: &'a Thread,
        method: MethodRef,
        is_loop: bool,
        number: Option<u32>,
        started: Instant,
        outcome: Result<usize, &'a dyn Display>
    }
    /// The initialiser of a class of the flight recorder's events is about to run, or has. A listener may run Java code.
    EventClassInitializing { thread: &'a mut Thread, class: ClassRef }
    /// An OS thread has joined the VM. It has no `java.lang.Thread` yet.
    CarrierArrived { thread: &'a Thread }
    /// It is about to end its `java.lang.Thread`, if it has one, and to leave.
    CarrierLeaving { thread: &'a Thread }
    /// The program is over, or could not start.
    Exiting { thread: &'a mut Thread }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// The main thread has its object, and the first classes of `java.lang` work.
    Core,
    /// Classes of every module can be loaded.
    Modules,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Transition {
    Started,
    Ending,
    /// Its carrier is about to mount it.
    Mounting,
    Mounted,
    Unmounting,
    /// Its carrier is rid of it.
    Unmounted,
}

/// What a thread has waited for.
#[derive(Clone, Copy)]
pub enum Wait {
    /// To enter the object's monitor, which it now owns.
    Monitor(Local),
    /// In `Object.wait`. It has yet to enter the monitor again.
    Notification {
        object: Local,
        timeout: Option<Duration>,
        has_timed_out: bool,
    },
    Park {
        timeout: Option<Duration>,
    },
    Sleep(Duration),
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
