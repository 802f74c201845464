//! The `printf` family that the JDK's libraries import from the VM.

use std::ffi::{c_char, c_int};

use jvm_sys::c_calls::VaList;
use jvm_sys::posix::{FILE, vfprintf, vsnprintf};
use jvm_sys::variadic;

/// Unlike `vsnprintf`, it returns -1 if the text was cut short.
#[unsafe(no_mangle)]
unsafe extern "C" fn jio_vsnprintf(
    buffer: *mut c_char,
    size: isize,
    format: *const c_char,
    arguments: *mut VaList,
) -> c_int {
    if size <= 0 {
        return -1;
    }
    // SAFETY: the caller keeps `vsnprintf`'s contract.
    let length = unsafe { vsnprintf(buffer, size as usize, format, arguments) };
    if length as isize >= size { -1 } else { length }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn jio_vfprintf(file: *mut FILE, format: *const c_char, arguments: *mut VaList) -> c_int {
    // SAFETY: the caller keeps `vfprintf`'s contract.
    unsafe { vfprintf(file, format, arguments) }
}

variadic!(#[unsafe(no_mangle)] fn jio_snprintf(3) => jio_vsnprintf);
variadic!(#[unsafe(no_mangle)] fn jio_fprintf(2) => jio_vfprintf);

crate::list_exports!(jio_vsnprintf jio_vfprintf jio_snprintf jio_fprintf);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn snprintf_formats_and_reports_truncation() {
        type Snprintf = unsafe extern "C" fn(*mut u8, usize, *const c_char, ...) -> c_int;
        let mut buffer = [0xff; 12];
        // SAFETY: that is its C signature, the sizes fit the buffer, and the arguments match the formats.
        unsafe {
            let snprintf = std::mem::transmute::<unsafe extern "C" fn(), Snprintf>(jio_snprintf);
            assert_eq!(snprintf(buffer.as_mut_ptr(), 12, c"%d %.1f %s".as_ptr(), 42, 2.5, c"ok".as_ptr()), 9);
            assert_eq!(&buffer[..10], b"42 2.5 ok\0");
            assert_eq!(snprintf(buffer.as_mut_ptr(), 4, c"%d".as_ptr(), 12345), -1);
            assert_eq!(&buffer[..4], b"123\0");
        }
    }
}
