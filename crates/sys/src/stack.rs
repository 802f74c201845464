//! Reading and changing the stack pointer.

use std::ffi::c_void;

pub use crate::arch::stack::pointer;

/// Leaves this native stack, noting where in `from`, and returns from the call with which the stack at `to` was left.
///
/// # Safety
/// `to` came from this function or from [`start`], and has not been used since.
#[unsafe(naked)]
pub unsafe extern "C" fn switch(from: *mut usize, to: usize) {
    crate::stack_code!(switch)
}

/// Leaves this native stack as [`switch`] does, and calls `begin` on the stack below `top`, or else further down this one.
/// It passes `argument`, and the address of `size` bytes that it has set aside above that call.
///
/// # Safety
/// `top` is zero, or is aligned to 16 bytes with unused memory below it. `size` is a multiple of 16, and fits the stack.
#[unsafe(naked)]
pub unsafe extern "C" fn start<T>(
    from: *mut usize,
    top: usize,
    size: usize,
    argument: *mut T,
    begin: unsafe extern "C" fn(&mut T, usize) -> !,
) {
    crate::stack_code!(start)
}

/// Sets `size` bytes of the stack aside without touching them, and calls `function` with their address and `argument`.
///
/// # Safety
/// The stack has that much room, and `size` is a multiple of 16.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn call_below_area(
    size: usize,
    argument: *mut c_void,
    function: unsafe extern "C" fn(usize, *mut c_void),
) {
    crate::stack_code!(call_below_area)
}

/// Calls `function` on the stack below `top`. An unwinder can pass from that stack to this one.
///
/// # Safety
/// `top` is aligned to 16 bytes, and the memory below it is unused.
#[unsafe(naked)]
pub unsafe extern "C" fn call_on(top: *mut c_void, function: extern "C" fn() -> !) -> ! {
    crate::stack_code!(call_on)
}
