//! The encoding and the time zone that the environment names.

use std::ffi::{CStr, CString};

/// Text in the locale's encoding. Undecodable bytes become U+FFFD.
pub fn decode(bytes: &[u8]) -> String {
    let converted = if bytes.is_ascii() { None } else { convert(bytes, &locale_encoding()) };
    converted.unwrap_or_else(|| String::from_utf8_lossy(bytes).into_owned())
}

/// The local time, in the short `format` of `strftime`.
pub fn format_time(format: &CStr) -> String {
    let mut text = [0_u8; 64];
    // SAFETY: zeroes are a valid time, and `strftime` is told how much room there is.
    let length = unsafe {
        let mut local: libc::tm = std::mem::zeroed();
        libc::localtime_r(&libc::time(std::ptr::null_mut()), &mut local);
        libc::strftime(text.as_mut_ptr().cast(), text.len(), format.as_ptr(), &local)
    };
    decode(&text[..length])
}

fn locale_encoding() -> CString {
    // SAFETY: the name is a C string. The answer is copied before the locale that owns it is freed.
    unsafe {
        let locale = libc::newlocale(libc::LC_ALL_MASK, c"".as_ptr(), std::ptr::null_mut());
        if locale.is_null() {
            // The library's `setlocale` fails too, which leaves it in the C locale.
            return c"ASCII".into();
        }
        let encoding = CStr::from_ptr(libc::nl_langinfo_l(libc::CODESET, locale)).to_owned();
        libc::freelocale(locale);
        encoding
    }
}

/// `None` if the encoding is UTF-8 or unknown.
fn convert(mut bytes: &[u8], encoding: &CStr) -> Option<String> {
    if encoding == c"UTF-8" {
        return None;
    }
    // SAFETY: both names are C strings.
    let converter = unsafe { libc::iconv_open(c"UTF-8".as_ptr(), encoding.as_ptr()) };
    if converter as isize == -1 {
        return None;
    }
    let mut text = String::new();
    let mut buffer = vec![0_u8; 4 * bytes.len()];
    while !bytes.is_empty() {
        let (mut from, mut unread) = (bytes.as_ptr().cast_mut().cast(), bytes.len());
        let (mut to, mut room) = (buffer.as_mut_ptr().cast(), buffer.len());
        // SAFETY: each pointer comes with its buffer's length, and the input is only read.
        unsafe { libc::iconv(converter, &mut from, &mut unread, &mut to, &mut room) };
        text += &String::from_utf8_lossy(&buffer[..buffer.len() - room]);
        text.extend((unread != 0).then_some(char::REPLACEMENT_CHARACTER));
        bytes = &bytes[bytes.len() - unread.saturating_sub(1)..];
    }
    // SAFETY: it is open, and not used again.
    unsafe { libc::iconv_close(converter) };
    Some(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn converts_from_legacy_encodings() {
        assert_eq!(convert(b"a\xb2\xe8b", c"GBK").unwrap(), "a茶b");
        assert_eq!(convert(b"a\xb2", c"GBK").unwrap(), "a\u{fffd}");
        assert_eq!(convert(b"caf\xe9", c"ISO-8859-1").unwrap(), "café");
        assert_eq!(convert("茶x".as_bytes(), c"ASCII").unwrap(), "\u{fffd}\u{fffd}\u{fffd}x");
    }
}
