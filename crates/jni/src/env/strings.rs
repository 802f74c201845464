//! Strings. C always gets a copy, as a compact string has no UTF-16 form in the heap.

use std::ffi::c_void;
use std::ops::Range;

use jvm_classfile::mutf8;
use jvm_runtime::meta::STRING;
use jvm_runtime::throw::{ILLEGAL_ARGUMENT, NEGATIVE_ARRAY_SIZE};
use jvm_runtime::{KnownClass, KnownField, Local, Obj, Result, Thread, memory, throw};

use super::{copy_for_c, report_copy};
use crate::entry::{Env, JObject, Text, entry};
use crate::leaf::{Reference, Refusal, leaf};

static VALUE: KnownField<jvm_runtime::Reference> = KnownField::new(&STRING, "value");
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
}

leaf! {
    pub(super) fn length(thread, string: Reference) -> i32 {
        Ok(checked(thread, string)?.string_length() as i32)
    }

    /// The result leaves room for a terminator in a `jsize`.
    pub(super) fn utf_length(thread, string: Reference) -> i32 {
        Ok(encoded_length(checked(thread, string)?, i32::MAX as usize - 1) as i32)
    }

    pub(super) fn long_utf_length(thread, string: Reference) -> i64 {
        Ok(encoded_length(checked(thread, string)?, usize::MAX) as i64)
    }

    pub(super) fn get_chars(thread, string: Reference, is_copy: *mut u8) -> *mut u16 {
        // SAFETY: C passes null or a flag.
        unsafe { copy_out(checked(thread, string)?, is_copy, |string| copy_for_c(&string.to_utf16())) }
    }

    pub(super) fn get_utf_chars(thread, string: Reference, is_copy: *mut u8) -> *mut u8 {
        // SAFETY: C passes null or a flag.
        unsafe { copy_out(checked(thread, string)?, is_copy, |string| copy_for_c(&string.mutf8())) }
    }

    pub(super) fn get_region(thread, string: Reference, start: i32, count: i32, buffer: *mut u16) {
        let string = checked(thread, string)?;
        let range = region(string, start, count)?;
        if !range.is_empty() {
            // SAFETY: C supplies room for the units.
            string.read_units(range.start, unsafe { std::slice::from_raw_parts_mut(buffer.cast(), range.len()) });
        }
        Ok(())
    }

    /// Like HotSpot it adds a terminator, which the JDK's libraries rely on.
    pub(super) fn get_utf_region(thread, string: Reference, start: i32, count: i32, buffer: *mut u8) {
        let string = checked(thread, string)?;
        let text = string.mutf8_of(region(string, start, count)?);
        if !buffer.is_null() {
            // SAFETY: C supplies room for the text.
            unsafe {
                buffer.copy_from(text.as_ptr(), text.len());
                buffer.add(text.len()).write(0);
            }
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
unsafe fn copy_out<T>(
    string: Obj<'_>,
    is_copy: *mut u8,
    copy: impl Fn(Obj<'_>) -> Option<*mut T>,
) -> Result<*mut T, Refusal> {
    if string.get_ref(&VALUE).is_none() {
        return Ok(std::ptr::null_mut());
    }
    // SAFETY: the caller's promise.
    unsafe { report_copy(is_copy, true) };
    copy(string).ok_or_else(Refusal::out_of_c_heap)
}

/// The bytes of modified UTF-8 that the string takes, or as many of its characters as fit in `limit`.
fn encoded_length(string: Obj<'_>, limit: usize) -> usize {
    const CHUNK: usize = 4096;
    let (length, mut total) = (string.string_length(), 0);
    if string.plain_text(0..length).is_some() {
        return length.min(limit);
    }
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

#[inline]
fn checked(thread: &Thread, string: Reference) -> Result<Obj<'_>, Refusal> {
    let string = string.non_null(thread)?;
    let class = string.class();
    let message = move || format!("a {class:?} is not a string");
    if string.is_a(&STRING) { Ok(string) } else { Err(Refusal::new(&ILLEGAL_ARGUMENT, message)) }
}

fn region(string: Obj<'_>, start: i32, count: i32) -> Result<Range<usize>, Refusal> {
    if start < 0 || count < 0 || start as usize + count as usize > string.string_length() {
        return Err(Refusal::by(|thread| throw::empty(thread, &INDEX_OUT_OF_BOUNDS)));
    }
    Ok(start as usize..start as usize + count as usize)
}
