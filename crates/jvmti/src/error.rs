//! The error codes.

pub(crate) type Result<T = (), E = Error> = std::result::Result<T, E>;

macro_rules! errors {
    ($($name:ident = $code:literal,)*) => {
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        pub(crate) enum Error { $($name = $code,)* }

        const ALL: &[Error] = &[$(Error::$name),*];
    };
}

errors! {
    InvalidThread = 10, InvalidThreadGroup = 11, InvalidPriority = 12, ThreadNotSuspended = 13, ThreadSuspended = 14,
    ThreadNotAlive = 15, InvalidObject = 20, InvalidClass = 21, ClassNotPrepared = 22, InvalidMethodid = 23,
    InvalidLocation = 24, InvalidFieldid = 25, InvalidModule = 26, NoMoreFrames = 31, OpaqueFrame = 32, TypeMismatch = 34,
    InvalidSlot = 35, Duplicate = 40, NotFound = 41, InvalidMonitor = 50, NotMonitorOwner = 51, Interrupt = 52,
    InvalidClassFormat = 60, CircularClassDefinition = 61, FailsVerification = 62, UnsupportedRedefinitionMethodAdded = 63,
    UnsupportedRedefinitionSchemaChanged = 64, InvalidTypestate = 65, UnsupportedRedefinitionHierarchyChanged = 66,
    UnsupportedRedefinitionMethodDeleted = 67, UnsupportedVersion = 68, NamesDontMatch = 69,
    UnsupportedRedefinitionClassModifiersChanged = 70, UnsupportedRedefinitionMethodModifiersChanged = 71,
    UnsupportedRedefinitionClassAttributeChanged = 72, UnsupportedOperation = 73, UnmodifiableClass = 79,
    UnmodifiableModule = 80, NotAvailable = 98, MustPossessCapability = 99, NullPointer = 100, AbsentInformation = 101,
    InvalidEventType = 102, IllegalArgument = 103, NativeMethod = 104, ClassLoaderUnsupported = 106, OutOfMemory = 110,
    AccessDenied = 111, WrongPhase = 112, Internal = 113, UnattachedThread = 115, InvalidEnvironment = 116,
}

/// A `jvmtiError`.
pub(crate) fn code_of(outcome: Result) -> i32 {
    outcome.err().map_or(0, |error| error as i32)
}

/// The name that C has for a code.
pub(crate) fn name_of(code: i32) -> Option<String> {
    let words =
        if code == 0 { "None".into() } else { format!("{:?}", ALL.iter().find(|&&error| error as i32 == code)?) };
    let mut name = String::from("JVMTI_ERROR");
    for letter in words.chars() {
        name.extend(letter.is_uppercase().then_some('_'));
        name.push(letter.to_ascii_uppercase());
    }
    Some(name)
}

pub(crate) fn require(holds: bool, otherwise: Error) -> Result {
    if holds { Ok(()) } else { Err(otherwise) }
}
