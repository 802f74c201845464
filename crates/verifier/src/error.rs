//! Why verification failed.

use jvm_classfile::mutf8::to_string_lossy;
use jvm_classfile::{Member, opcode};

/// The outcome of a failed [`verify`](crate::verify).
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error<E> {
    /// The class is unsound.
    #[error(transparent)]
    Verify(VerifyError),
    /// A class that the verdict depends on could not be loaded.
    #[error(transparent)]
    Hierarchy(E),
}

/// The Java error that a JVM throws for a [`VerifyError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// `java.lang.VerifyError`.
    Verify,
    /// `java.lang.ClassFormatError`: a stack map, exception table or local variable table is malformed.
    ClassFormat,
}

/// A fault in a method. It prints as HotSpot's message.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", .0.message)]
pub struct VerifyError(pub(crate) Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Details {
    pub(crate) kind: ErrorKind,
    pub(crate) message: String,
    pub(crate) method: String,
    pub(crate) location: Option<(u32, &'static str)>,
    pub(crate) expected: Option<String>,
    pub(crate) found: Option<String>,
}

impl VerifyError {
    pub(crate) fn new(kind: ErrorKind, method: Member, message: String) -> Self {
        let method = format!("{}{}", to_string_lossy(method.name()), to_string_lossy(method.descriptor()));
        Self(Box::new(Details { kind, message, method, location: None, expected: None, found: None }))
    }

    /// Appends HotSpot's "Exception Details" up to the location.
    pub(crate) fn locate(&mut self, class: &[u8], bytecode: &[u8], bci: u32) {
        let mnemonic = match bytecode.get(bci as usize) {
            Some(&byte) => opcode::info(byte).map_or("<illegal>", |row| row.mnemonic),
            None => "<invalid>",
        };
        let Details { message, method, location, .. } = &mut *self.0;
        *location = Some((bci, mnemonic));
        let class = to_string_lossy(class);
        *message += &format!("\nException Details:\n  Location:\n    {class}.{method} @{bci}: {mnemonic}\n");
    }

    /// Which Java error this is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The first line of the message.
    pub fn summary(&self) -> &str {
        self.0.message.lines().next().unwrap_or_default()
    }

    /// The method's name and descriptor, such as `size()I`.
    pub fn method(&self) -> &str {
        &self.0.method
    }

    /// The bytecode offset, if one instruction is at fault.
    pub fn offset(&self) -> Option<u32> {
        self.0.location.map(|location| location.0)
    }

    /// The mnemonic of the instruction at [`Self::offset`].
    pub fn instruction(&self) -> Option<&'static str> {
        self.0.location.map(|location| location.1)
    }

    /// The type that was needed, if the fault is a wrong type and just one would do.
    pub fn expected(&self) -> Option<&str> {
        self.0.expected.as_deref()
    }

    /// The type that was found, if the fault is a wrong type.
    pub fn found(&self) -> Option<&str> {
        self.0.found.as_deref()
    }
}
