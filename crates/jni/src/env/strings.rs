//! Strings. C always gets a copy, as a compact string has no UTF-16 form in the heap.

use std::ffi::c_void;

use jvm_classfile::mutf8;
use jvm_runtime::meta::STRING;
use jvm_runtime::throw::{ILLEGAL_ARGUMENT, NEGATIVE_ARRAY_SIZE};
use jvm_runtime::{KnownClass, KnownField, Local, Obj, Reference, Result, Thread, memory, throw};

use super::{copy_for_c, report_copy};
use crate::entry::{Env, JObject, Text, entry};

static VALUE: KnownField<Reference> = KnownField::new(&STRING, "value");
static INDEX_OUT_OF_BOUNDS: KnownClass = KnownClass::new("java/lang/StringIndexOutOfBoundsException");

entry! {
    pub(super) fn new(thread, units: *const u16, length: i32) -> Local {
        if length < 0 {
            return Err(throw::new(thread, &NEGATIVE_ARRAY_SIZE, &length.to_string()));
        }
        // SAFETY: C passes that many units.
        memory::new_string_utf16(thread, if length > 0 { unsafe { std::slice::from_raw_parts(units, length as usize) } } else { &[] })
    }

    pub(super) fn new_utf(thread, text: Option<Text>) -> Option<Local> {
        text.map(|text| new_string(thread, text)).transpose()
    }

    pub(super) fn length(thread, string: Local) -> i32 {
        checked_length(thread, string).map(|length| length as i32)
    }

    /// The result leaves room for a terminator in a `jsize`.
    pub(super) fn utf_length(thread, string: Local) -> i32 {
        checked_length(thread, string).map(|_| encoded_length(thread.obj(string), i32::MAX as usize - 1) as i32)
    }

    pub(super) fn long_utf_length(thread, string: Local) -> i64 {
        checked_length(thread, string).map(|_| encoded_length(thread.obj(string), usize::MAX) as i64)
    }

    pub(super) fn get_chars(thread, string: Local, is_copy: *mut u8) -> *mut u16 {
        // SAFETY: C passes null or a flag.
        unsafe { copy_out(thread, string, is_copy, |string| string.to_utf16()) }
    }

    pub(super) fn get_utf_chars(thread, string: Local, is_copy: *mut u8) -> *mut u8 {
        // SAFETY: C passes null or a flag.
        unsafe { copy_out(thread, string, is_copy, |string| string.to_mutf8()) }
    }

    pub(super) fn get_region(thread, string: Local, start: i32, count: i32, buffer: *mut u16) {
        let units = region(thread, string, start, count)?;
        // SAFETY: C supplies room for the units.
        unsafe { std::ptr::copy(units.as_ptr().cast::<u8>(), buffer.cast(), size_of_val(&units[..])) };
        Ok(())
    }

    /// Like HotSpot it adds a terminator, which the JDK's libraries rely on.
    pub(super) fn get_utf_region(thread, string: Local, start: i32, count: i32, buffer: *mut u8) {
        let mut text = mutf8::from_utf16(&region(thread, string, start, count)?);
        text.push(0);
        if !buffer.is_null() {
            // SAFETY: C supplies room for the text.
            unsafe { std::ptr::copy(text.as_ptr(), buffer, text.len()) };
        }
        Ok(())
    }
}

pub(super) unsafe extern "C" fn release(_: Env, _string: JObject, copy: *mut c_void) {
    // SAFETY: it is null, or came from `malloc`.
    unsafe { jvm_sys::allocator::free(copy) }
}

/// C code often passes other encodings. HotSpot then keeps as many units as there are bytes that can start one.
pub(super) fn new_string(thread: &mut Thread, text: &[u8]) -> Result<Local> {
    if text.is_ascii() {
        return memory::new_string_mutf8(thread, text);
    }
    let starts = text.iter().filter(|&&byte| byte & 0xc0 != 0x80).count();
    memory::new_string_utf16(thread, &mutf8::units(text).take(starts).collect::<Vec<_>>())
}

/// A terminated copy of the string's text, or null if no constructor has run on it.
///
/// # Safety
/// `is_copy` is null or writable.
unsafe fn copy_out<T: Copy>(
    thread: &mut Thread,
    string: Local,
    is_copy: *mut u8,
    encode: fn(Obj<'_>) -> Vec<T>,
) -> Result<*mut T> {
    checked_length(thread, string)?;
    if thread.obj(string).get_ref(&VALUE).is_none() {
        return Ok(std::ptr::null_mut());
    }
    // SAFETY: the caller's promise.
    unsafe { report_copy(is_copy, true) };
    copy_for_c(&encode(thread.obj(string))).ok_or_else(|| throw::out_of_memory(thread, "C heap space"))
}

/// The bytes of modified UTF-8 that the string takes, or as many of its characters as fit in `limit`.
fn encoded_length(string: Obj<'_>, limit: usize) -> usize {
    const CHUNK: usize = 4096;
    let (length, mut total) = (string.string_length(), 0);
    for start in (0..length).step_by(CHUNK) {
        for size in string.string_units(start..length.min(start + CHUNK)).into_iter().map(mutf8::encoded_length) {
            if size > limit - total {
                return total;
            }
            total += size;
        }
    }
    total
}

fn checked_length(thread: &mut Thread, string: Local) -> Result<usize> {
    if thread.obj(string).is_a(&STRING) {
        return Ok(thread.obj(string).string_length());
    }
    Err(throw::new(thread, &ILLEGAL_ARGUMENT, &format!("a {:?} is not a string", thread.class_of(string))))
}

fn region(thread: &mut Thread, string: Local, start: i32, count: i32) -> Result<Vec<u16>> {
    let length = checked_length(thread, string)?;
    if start < 0 || count < 0 || start as usize + count as usize > length {
        return Err(throw::empty(thread, &INDEX_OUT_OF_BOUNDS));
    }
    Ok(thread.obj(string).string_units(start as usize..start as usize + count as usize))
}
