//! Arguments, variables and paths are bytes in the locale's encoding.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

/// For Java code, which will encode a path back with the locale's charset.
pub(crate) use jvm_sys::locale::decode;

pub(crate) const LAUNCHER_VARIABLE: &str = "JDK_JAVA_OPTIONS";

/// Looks up an environment variable.
pub(crate) type Variables<'a> = &'a dyn Fn(&str) -> Option<Vec<u8>>;

pub(crate) fn variable(name: &str) -> Option<Vec<u8>> {
    std::env::var_os(name).map(OsString::into_vec)
}

/// The environment without the variable that is only for `java`.
pub(crate) fn variable_of_vm(name: &str) -> Option<Vec<u8>> {
    variable(name).filter(|_| name != LAUNCHER_VARIABLE)
}

pub(crate) fn path(bytes: &[u8]) -> &Path {
    OsStr::from_bytes(bytes).as_ref()
}

/// For messages, and for matching against ASCII.
pub(crate) fn show(bytes: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(bytes)
}
