//! Arguments, variables and paths are bytes in the locale's encoding.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// For Java code, which will encode a path back with the locale's charset.
pub(crate) use jvm_sys::locale::decode;

/// Looks up an environment variable.
pub(crate) type Variables<'a> = &'a dyn Fn(&str) -> Option<Vec<u8>>;

pub(crate) fn path(bytes: &[u8]) -> &Path {
    OsStr::from_bytes(bytes).as_ref()
}

/// For messages, and for matching against ASCII.
pub(crate) fn show(bytes: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(bytes)
}
