//! Reading and changing the stack pointer.

use std::arch::{asm, naked_asm};
use std::ffi::c_void;

#[inline(always)]
pub fn pointer() -> usize {
    let sp;
    // SAFETY: it only reads a register.
    unsafe { asm!("mov {}, rsp", out(reg) sp, options(nomem, nostack, preserves_flags)) };
    sp
}

/// Leaves this native stack, noting where in `from`, and returns from the call with which the stack at `to` was left.
///
/// # Safety
/// `to` came from this function or from [`start`], and has not been used since.
#[unsafe(naked)]
pub unsafe extern "C" fn switch(from: *mut usize, to: usize) {
    naked_asm!(
        ".irp r, rbp, rbx, r12, r13, r14, r15",
        "push \\r",
        ".endr",
        "mov [rdi], rsp",
        "mov rsp, rsi",
        ".irp r, r15, r14, r13, r12, rbx, rbp",
        "pop \\r",
        ".endr",
        "ret",
    )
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
    naked_asm!(
        ".cfi_startproc",
        ".cfi_undefined rip",
        ".irp r, rbp, rbx, r12, r13, r14, r15",
        "push \\r",
        ".endr",
        "mov [rdi], rsp",
        "test rsi, rsi",
        "cmovz rsi, rsp",
        "and rsi, -16",
        "sub rsi, rdx",
        "mov rsp, rsi",
        "mov rdi, rcx",
        "xor ebp, ebp",
        "call r8",
        "ud2",
        ".cfi_endproc",
    )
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
    naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "sub rsp, rdi",
        "mov rdi, rsp",
        "call rdx",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
    )
}

/// Calls `function` on the stack below `top`. An unwinder can pass from that stack to this one.
///
/// # Safety
/// `top` is aligned to 16 bytes, and the memory below it is unused.
#[unsafe(naked)]
pub unsafe extern "C" fn call_on(top: *mut c_void, function: extern "C" fn() -> !) -> ! {
    naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "mov rsp, rdi",
        "call rsi",
        "ud2",
        ".cfi_endproc",
    )
}
