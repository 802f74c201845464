//! Failures, named after the Java exceptions that they become.

/// A failure of loading, linking or module definition, with HotSpot's message.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}: {message}", kind.class_name().replace('/', "."))]
pub struct LinkError {
    /// The exception class to throw.
    pub kind: ErrorKind,
    /// The exception's detail message.
    pub message: String,
}

impl LinkError {
    /// Creates an error.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> LinkError {
        LinkError { kind, message: message.into() }
    }
}

macro_rules! error_kinds {
    ($($kind:ident => $class:literal,)*) => {
        /// The Java exception class of a [`LinkError`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum ErrorKind {
            $(#[doc = concat!("`java.lang.", $class, "`")] $kind,)*
        }

        impl ErrorKind {
            /// The exception class's name in internal form.
            pub fn class_name(self) -> &'static str {
                match self {
                    $(ErrorKind::$kind => concat!("java/lang/", $class),)*
                }
            }
        }
    };
}

error_kinds! {
    AbstractMethod => "AbstractMethodError",
    ClassCircularity => "ClassCircularityError",
    ClassFormat => "ClassFormatError",
    IllegalAccess => "IllegalAccessError",
    IllegalArgument => "IllegalArgumentException",
    IllegalState => "IllegalStateException",
    IncompatibleClassChange => "IncompatibleClassChangeError",
    Internal => "InternalError",
    Linkage => "LinkageError",
    NoClassDefFound => "NoClassDefFoundError",
    NoSuchField => "NoSuchFieldError",
    NoSuchMethod => "NoSuchMethodError",
    Security => "SecurityException",
    UnsupportedClassVersion => "UnsupportedClassVersionError",
    Verify => "VerifyError",
}

/// Builds a [`LinkError`] from an [`ErrorKind`] variant and a format string.
macro_rules! link_error {
    ($kind:ident, $($format:tt)*) => {
        $crate::LinkError { kind: $crate::ErrorKind::$kind, message: format!($($format)*) }
    };
}

pub(crate) use link_error;
