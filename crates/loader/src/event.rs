//! The stream of lifecycle events.

use bytes::Bytes;

use crate::{Class, Loader, Registry, ThreadId, names};

/// Why a class is loaded or initialised.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Cause {
    /// The VM needs it for itself.
    Vm,
    /// `Class.forName`, another reflective call, or JNI.
    Reflection,
    /// It is a superclass or superinterface of another class.
    Supertype,
    /// The verifier needs it for an assignability check.
    Verification,
    /// A symbolic reference names it.
    Resolution,
    /// Another class names it as its nest host.
    NestHost,
    /// A `new` instruction.
    New,
    /// An `invokestatic` instruction.
    StaticCall,
    /// A `getstatic` or `putstatic` instruction.
    StaticField,
    /// A method handle or a bootstrap method.
    MethodHandle,
    /// It is the program's main class.
    MainClass,
}

/// Receives every [`Event`], on the thread where it happens and with none of the registry's locks held.
///
/// An observer that keeps a handle keeps its memory too, so it should let go at the unloading event.
pub trait Observer: Send + Sync {
    /// Handles one event.
    fn event(&self, event: &Event<'_>);
}

impl<F: Fn(&Event<'_>) + Send + Sync> Observer for F {
    fn event(&self, event: &Event<'_>) {
        self(event);
    }
}

/// One step in the life of a class or a loader.
///
/// On each thread, the `Started` and `Ended` events nest. So whatever comes between a pair was caused by it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A loader was created.
    #[non_exhaustive]
    LoaderCreated {
        /// The new loader.
        loader: &'a Loader,
    },
    /// A loader is asked for a class that it has no record of.
    #[non_exhaustive]
    LoadStarted {
        /// The asking thread.
        thread: ThreadId,
        /// The initiating loader.
        loader: &'a Loader,
        /// The class's name in internal form.
        name: &'a [u8],
        /// Why it is needed.
        cause: Cause,
        /// The name of the class that needs it, if that is known. For a supertype, that class does not exist yet.
        requester: Option<&'a [u8]>,
    },
    /// A loader has answered.
    #[non_exhaustive]
    LoadEnded {
        /// The asking thread.
        thread: ThreadId,
        /// The initiating loader.
        loader: &'a Loader,
        /// The class's name in internal form.
        name: &'a [u8],
        /// Why it was needed.
        cause: Cause,
        /// The class, unless it is absent or loading failed.
        class: Option<&'a Class>,
    },
    /// A class file is about to be parsed. [`Defined`](Self::Defined) or
    /// [`DefinitionFailed`](Self::DefinitionFailed) follows, unless another thread defines the boot class first.
    #[non_exhaustive]
    DefinitionStarted {
        /// The defining thread.
        thread: ThreadId,
        /// The defining loader.
        loader: &'a Loader,
        /// The expected name, if one was given.
        name: Option<&'a [u8]>,
    },
    /// A class was derived from a class file and published. Array classes have no events.
    #[non_exhaustive]
    Defined {
        /// The defining thread.
        thread: ThreadId,
        /// The new class.
        class: &'a Class,
    },
    /// A class file did not become a class.
    #[non_exhaustive]
    DefinitionFailed {
        /// The defining thread.
        thread: ThreadId,
        /// The would-be defining loader.
        loader: &'a Loader,
        /// The expected name, if one was given.
        name: Option<&'a [u8]>,
        /// Where the bytes came from, if that is known.
        source: Option<&'a str>,
        /// The class file, as it was given.
        bytes: &'a Bytes,
    },
    /// A symbolic reference did not resolve, although its class loaded. The host has raised the error.
    #[non_exhaustive]
    ResolutionFailed {
        /// The resolving thread.
        thread: ThreadId,
        /// The class that has the reference.
        from: &'a Class,
        /// The class that the reference names.
        class: &'a Class,
        /// The name and descriptor of the field or method, if the reference is to one.
        member: Option<(&'a [u8], &'a [u8])>,
    },
    /// Two loaders must from now on agree on a class that one of them has yet to load, or already disagree on it
    /// (JVMS §5.3.4).
    #[non_exhaustive]
    Constrained {
        /// The class's name in internal form.
        name: &'a [u8],
        /// The class that refers to the member, or overrides it.
        user: &'a Class,
        /// The class that declares the member.
        holder: &'a Class,
        /// The member's name and descriptor.
        member: (&'a [u8], &'a [u8]),
        /// Whether they already disagree, so that an error follows.
        violated: bool,
    },
    /// A class's supertypes are linked, and its own verification and linking begin.
    #[non_exhaustive]
    LinkStarted {
        /// The linking thread.
        thread: ThreadId,
        /// The class.
        class: &'a Class,
    },
    /// Linking has ended.
    #[non_exhaustive]
    LinkEnded {
        /// The linking thread.
        thread: ThreadId,
        /// The class.
        class: &'a Class,
        /// Whether the class is now linked.
        succeeded: bool,
    },
    /// A thread has taken on a class's initialisation. Those of its supertypes follow.
    #[non_exhaustive]
    InitStarted {
        /// The initialising thread.
        thread: ThreadId,
        /// The class.
        class: &'a Class,
        /// The active use.
        cause: Cause,
    },
    /// A thread uses a class that it is itself initialising, and goes on at once (JVMS §5.5, step 3).
    #[non_exhaustive]
    InitReentered {
        /// The initialising thread.
        thread: ThreadId,
        /// The class.
        class: &'a Class,
        /// The active use.
        cause: Cause,
    },
    /// Initialisation has ended.
    #[non_exhaustive]
    InitEnded {
        /// The initialising thread.
        thread: ThreadId,
        /// The class.
        class: &'a Class,
        /// The active use.
        cause: Cause,
        /// Whether the class is now initialised.
        succeeded: bool,
    },
    /// A thread is about to wait for another thread's initialisation of a class.
    #[non_exhaustive]
    WaitStarted {
        /// The waiting thread.
        thread: ThreadId,
        /// The class.
        class: &'a Class,
        /// The waiting thread's active use.
        cause: Cause,
        /// The initialising thread.
        owner: ThreadId,
    },
    /// The wait is over.
    #[non_exhaustive]
    WaitEnded {
        /// The thread that waited.
        thread: ThreadId,
        /// The class.
        class: &'a Class,
    },
    /// A class was unloaded.
    #[non_exhaustive]
    Unloaded {
        /// The class.
        class: &'a Class,
    },
    /// A loader was unloaded, after all of its classes.
    #[non_exhaustive]
    LoaderUnloaded {
        /// The loader.
        loader: &'a Loader,
    },
}

impl Registry {
    /// The one place that every event passes through.
    pub(crate) fn emit(&self, event: Event<'_>) {
        if let Some(observer) = &self.observer {
            observer.event(&event);
        }
        trace(&event);
    }
}

fn trace(event: &Event<'_>) {
    use tracing::{debug, trace};
    match *event {
        Event::LoaderCreated { loader } => debug!(?loader, "loader created"),
        Event::LoadStarted { thread, loader, name, cause, requester } => {
            trace!(
                thread = thread.0,
                ?loader,
                name = names::text(name),
                ?cause,
                requester = requester.map(names::text),
                "loading"
            );
        }
        Event::LoadEnded { thread, loader, name, cause, class } => {
            trace!(thread = thread.0, ?loader, name = names::text(name), ?cause, found = class.is_some(), "load ended");
        }
        Event::DefinitionStarted { thread, loader, name } => {
            trace!(thread = thread.0, ?loader, name = name.map(names::text), "defining");
        }
        Event::Defined { thread, class } => {
            debug!(thread = thread.0, ?class, loader = ?class.loader(), source = class.source(), "defined");
        }
        Event::DefinitionFailed { thread, loader, name, source, .. } => {
            debug!(thread = thread.0, ?loader, name = name.map(names::text), source, "definition failed");
        }
        Event::ResolutionFailed { thread, from, class, member } => {
            let member = || member.map(|(name, _)| names::text(name));
            debug!(thread = thread.0, ?from, ?class, member = member(), "resolution failed");
        }
        Event::Constrained { name, user, holder, .. } => {
            trace!(name = names::text(name), ?user, ?holder, "constrained")
        }
        Event::InitReentered { thread, class, cause } => trace!(thread = thread.0, ?class, ?cause, "reentered"),
        Event::LinkStarted { thread, class } => trace!(thread = thread.0, ?class, "linking"),
        Event::LinkEnded { thread, class, succeeded } => debug!(thread = thread.0, ?class, succeeded, "link ended"),
        Event::InitStarted { thread, class, cause } => debug!(thread = thread.0, ?class, ?cause, "initialising"),
        Event::InitEnded { thread, class, cause, succeeded } => {
            debug!(thread = thread.0, ?class, ?cause, succeeded, "initialisation ended");
        }
        Event::WaitStarted { thread, class, cause, owner } => {
            debug!(thread = thread.0, ?class, ?cause, owner = owner.0, "waiting for initialisation");
        }
        Event::WaitEnded { thread, class } => debug!(thread = thread.0, ?class, "wait ended"),
        Event::Unloaded { class } => debug!(?class, "unloaded"),
        Event::LoaderUnloaded { loader } => debug!(?loader, "loader unloaded"),
    }
}
