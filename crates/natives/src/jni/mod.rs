//! The Java Native Interface.
//!
//! A `jobject` is the address of a root, and a method or field ID is the address of its record.

mod arrays;
mod calls;
pub(crate) mod checked;
mod classes;
mod complaints;
mod exceptions;
mod fields;
mod invocation;
mod references;
mod strings;

use jvm_runtime::KnownClass;
use jvm_runtime::release::release;

pub(crate) use arrays::new_direct_byte_buffer;
pub(crate) use calls::allocate;
pub(crate) use classes::define;
pub(crate) use exceptions::describe_exception;
pub(crate) use invocation::as_daemon;
pub use invocation::{destroy_vm, is_destroyed, leave_attached, with_thread};

use crate::abi::VaList;
use crate::export::Env;

const OK: i32 = 0;
const ERROR: i32 = -1;

static ILLEGAL_ACCESS: KnownClass = KnownClass::new("java/lang/IllegalAccessException");

/// An entry of a C function table.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Function(pub(crate) *const ());

// SAFETY: it is null or the address of code.
unsafe impl Sync for Function {}
// SAFETY: as above.
unsafe impl Send for Function {}

impl Function {
    pub(crate) const RESERVED: Function = Function(std::ptr::null());
}

/// Lays out a function table from groups of entries, each repeated some number of times.
macro_rules! functions {
    ($reserved:literal reserved, $($times:literal * [$($function:expr),* $(,)?]),* $(,)?) => {
        $crate::jni::lay_out($reserved, &[$(($times, &[$($crate::jni::Function($function as *const ())),*])),*])
    };
}
pub(crate) use functions;

pub(crate) const fn lay_out<const LENGTH: usize>(
    reserved: usize,
    groups: &[(usize, &[Function])],
) -> [Function; LENGTH] {
    let mut table = [Function::RESERVED; LENGTH];
    let (mut filled, mut group) = (reserved, 0);
    while group < groups.len() {
        let (times, functions) = groups[group];
        let mut index = 0;
        while index < times * functions.len() {
            table[filled + index] = functions[index % functions.len()];
            index += 1;
        }
        (filled, group) = (filled + index, group + 1);
    }
    assert!(filled == LENGTH);
    table
}

/// `JNINativeInterface_`. Where JNI has a function for each Java type, one function often serves them all.
pub(crate) static FUNCTIONS: [Function; 236] = functions! {
    4 reserved,
    1 * [
        version, classes::define_class, classes::find_class, classes::from_reflected_method,
        classes::from_reflected_field, classes::to_reflected_method, classes::superclass, classes::is_assignable,
        classes::to_reflected_field,
        exceptions::throw, exceptions::throw_new, exceptions::occurred, exceptions::describe, exceptions::clear,
        exceptions::fatal_error,
        references::push_frame, references::pop_frame, references::new_global, references::delete_global,
        references::delete_local, references::is_same, references::new_local, references::ensure_capacity,
        calls::alloc_object, calls::new_object_variadic, calls::new_object::<VaList>, calls::new_object::<calls::Array>,
        classes::class_of, classes::is_instance, classes::method_id,
    ],
    10 * [calls::call_virtual_variadic, calls::call_virtual::<VaList>, calls::call_virtual::<calls::Array>],
    10 * [calls::call_nonvirtual_variadic, calls::call_nonvirtual::<VaList>, calls::call_nonvirtual::<calls::Array>],
    1 * [classes::field_id],
    9 * [fields::get],
    9 * [fields::set],
    1 * [classes::static_method_id],
    10 * [calls::call_static_variadic, calls::call_static::<VaList>, calls::call_static::<calls::Array>],
    1 * [classes::static_field_id],
    9 * [fields::get],
    9 * [fields::set],
    1 * [
        strings::new, strings::length, strings::get_chars, strings::release,
        strings::new_utf, strings::utf_length, strings::get_utf_chars, strings::release,
        arrays::length, arrays::new_object_array, arrays::get_element, arrays::set_element,
        arrays::new_array::<u8>, arrays::new_array::<i8>, arrays::new_array::<u16>, arrays::new_array::<i16>,
        arrays::new_array::<i32>, arrays::new_array::<i64>, arrays::new_array::<f32>, arrays::new_array::<f64>,
    ],
    // The rest of the array functions depend only on the width: boolean and byte, char and short, then the others.
    2 * [arrays::get_elements::<u8>],
    2 * [arrays::get_elements::<u16>],
    2 * [arrays::get_elements::<i32>, arrays::get_elements::<i64>],
    2 * [arrays::release_elements::<u8>],
    2 * [arrays::release_elements::<u16>],
    2 * [arrays::release_elements::<i32>, arrays::release_elements::<i64>],
    2 * [arrays::get_region::<u8>],
    2 * [arrays::get_region::<u16>],
    2 * [arrays::get_region::<i32>, arrays::get_region::<i64>],
    2 * [arrays::set_region::<u8>],
    2 * [arrays::set_region::<u16>],
    2 * [arrays::set_region::<i32>, arrays::set_region::<i64>],
    1 * [
        classes::register_natives, classes::unregister_natives, references::monitor_enter, references::monitor_exit,
        invocation::java_vm, strings::get_region, strings::get_utf_region,
        arrays::get_critical, arrays::release_critical, strings::get_chars, strings::release,
        references::new_weak, references::delete_global, exceptions::check,
        arrays::new_direct_buffer, arrays::direct_buffer_address, arrays::direct_buffer_capacity,
        references::kind, classes::module, references::is_virtual_thread, strings::long_utf_length,
    ],
};

extern "C" fn version(_: Env) -> i32 {
    release().jni_version
}

pub fn is_supported(version: i32) -> bool {
    let is_defined = matches!(version, 0x1_0001 | 0x1_0002 | 0x1_0004 | 0x1_0006 | 0x1_0008)
        || (version & 0xffff == 0 && matches!(version >> 16, 9 | 10 | 19..=21 | 24));
    is_defined && jvm_runtime::Vm::get().is_none_or(|_| version <= release().jni_version)
}

/// A copy of `values` from `malloc`, followed by a zero.
fn copy_for_c<T: Copy>(values: &[T]) -> Option<*mut T> {
    // SAFETY: the block has room for one more value than is copied.
    unsafe {
        let copy = std::ptr::NonNull::new(libc::malloc(size_of_val(values) + size_of::<T>()))?.cast::<T>().as_ptr();
        copy.copy_from_nonoverlapping(values.as_ptr(), values.len());
        copy.add(values.len()).write_bytes(0, 1);
        Some(copy)
    }
}

/// # Safety
/// `flag` is null or writable.
unsafe fn report_copy(flag: *mut u8, is_copy: bool) {
    if !flag.is_null() {
        // SAFETY: the caller's promise.
        unsafe { flag.write(is_copy.into()) };
    }
}
