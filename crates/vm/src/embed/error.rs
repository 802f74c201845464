//! Why an operation on the VM failed.

use jvm_runtime::meta::THROWABLE;
use jvm_runtime::throw::ILLEGAL_ARGUMENT;
use jvm_runtime::{Thread, Thrown, throw};

use super::{Class, Object, enter};

/// Why an operation on the VM failed.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The VM could not be started.
    #[error("{0}")]
    Start(String),
    /// No VM has been started, or it has been shut down.
    #[error("the VM is not running")]
    NotStarted,
    /// There was no memory for attaching the calling thread.
    #[error("the thread could not be attached to the VM")]
    Attach,
    /// Java code threw an exception, or the VM did: for a missing method, say, or an argument of the wrong type.
    #[error("{description}")]
    #[non_exhaustive]
    Exception {
        /// The `Throwable`.
        exception: Object,
        /// Its class and message.
        description: String,
    },
}

impl Error {
    /// A new exception for a native method to throw, such as `Error::exception("java.io.IOException", "disk full")`.
    /// If that cannot be made, it is the error that says why.
    pub fn exception(class: &str, message: &str) -> Error {
        let made = || {
            let exception =
                Class::find(class)?.construct("(Ljava/lang/String;)V", &[Object::string(message)?.into()])?;
            enter(|thread| {
                exception.throw(thread);
                Ok(Error::take(thread))
            })
        };
        made().unwrap_or_else(|error| error)
    }

    /// Takes the thread's pending exception.
    pub(super) fn take(thread: &mut Thread) -> Error {
        let exception = thread.take_exception().expect("a failure leaves an exception pending");
        Error::Exception { description: thread.describe(exception), exception: Object::new(thread, exception) }
    }
}

impl Object {
    pub(super) fn throw(&self, thread: &mut Thread) -> Thrown {
        let exception = self.local(thread);
        if thread.obj(exception).is_a(&THROWABLE) {
            thread.throw(exception)
        } else {
            let message = format!("{:?} is not a Throwable", thread.class_of(exception));
            throw::new(thread, &ILLEGAL_ARGUMENT, &message)
        }
    }
}
