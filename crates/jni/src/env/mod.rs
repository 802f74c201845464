//! The Java Native Interface.
//!
//! A `jobject` is the address of a root, and a method or field ID is a `MemberId`.

mod arrays;
mod calls;
pub(crate) mod checked;
mod classes;
mod complaints;
mod exceptions;
mod fields;
pub(crate) mod invocation;
pub(crate) mod native_methods;
pub(crate) mod references;
mod strings;
mod table;
pub(crate) mod watched;

use jvm_runtime::release;

pub use arrays::new_direct_byte_buffer;
pub(crate) use calls::invoke_with;
pub use exceptions::describe_exception;
pub use invocation::as_daemon;
pub use invocation::{destroy_vm, is_destroyed, leave_attached, with_thread};
pub(crate) use table::FUNCTIONS;

use crate::entry::Env;

const OK: i32 = 0;
const ERROR: i32 = -1;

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
    // SAFETY: it is a slice.
    unsafe { copy_raw_for_c(values) }
}

/// # Safety
/// `values` is readable.
unsafe fn copy_raw_for_c<T: Copy>(values: *const [T]) -> Option<*mut T> {
    // SAFETY: the block has room for one more value than is copied.
    unsafe {
        let copy = std::ptr::NonNull::new(jvm_sys::allocator::malloc((values.len() + 1) * size_of::<T>()))?
            .cast::<T>()
            .as_ptr();
        copy.copy_from_nonoverlapping(values.cast(), values.len());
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
