//! Text in the locale's encoding.

/// Decodes an option, a path or a variable.
pub(crate) fn decode(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
