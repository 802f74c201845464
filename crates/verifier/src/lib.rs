#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]
#![warn(missing_docs, clippy::missing_errors_doc)]

mod checker;
mod classes;
mod context;
mod error;
mod hierarchy;
mod inference;
mod types;

use jvm_classfile::{ClassFile, Member};

pub use classes::{Classes, LoadError, MAX_HIERARCHY_DEPTH};
pub use context::MAX_STEPS;
pub use error::{Error, ErrorKind, VerifyError};
pub use hierarchy::Hierarchy;
pub use inference::MAX_INFERRED_SLOTS;

use context::{Context, Failure};
use hierarchy::Adapter;

/// Verifies the code of every method of `class` (JVMS §4.9, §4.10).
///
/// The class must have passed [`ClassFile::check_format`]; otherwise the verdict means nothing, though nothing panics.
///
/// # Errors
/// [`Error::Verify`] if the class is unsound, and [`Error::Hierarchy`] if `hierarchy` could not load a class.
pub fn verify<B: AsRef<[u8]>, H: Hierarchy>(class: &ClassFile<B>, hierarchy: &mut H) -> Result<(), Error<H::Error>> {
    let (hidden_name, release) = (hierarchy.hidden_name().map(<[u8]>::to_vec), hierarchy.release());
    let mut adapter = Adapter::new(hierarchy);
    let methods: Vec<_> = class.methods().collect();
    let mut context = Context::new(class, hidden_name.as_deref().unwrap_or(class.name()), release, &mut adapter);
    let Err(failure) = verify_methods(&mut context, &methods) else { return Ok(()) };
    Err(match *failure {
        Failure::Rejected(error) | Failure::Final(error) => Error::Verify(error),
        Failure::Load => Error::Hierarchy(adapter.into_error()),
    })
}

fn verify_methods(context: &mut Context, methods: &[Member]) -> context::Result {
    if context.major < 50 {
        return inference::infer(context, methods);
    }
    let Err(failure) = checker::check(context, methods) else { return Ok(()) };
    let (50, Failure::Rejected(first)) = (context.major, &*failure) else { return Err(failure) };
    // HotSpot's order of methods varies, so it may come to an unreadable stack map before this fault.
    checker::check_readable(context, methods)?;
    // JVMS §4.10: version 50 may fail over to type inference.
    inference::infer(context, methods).map_err(|mut failure| {
        // If that fails too, HotSpot throws the second error with the first one's message.
        if let Failure::Rejected(second) = &mut *failure {
            *second.0 = error::Details { kind: second.kind(), ..*first.0.clone() };
        }
        failure
    })
}
