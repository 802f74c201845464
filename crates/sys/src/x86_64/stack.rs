//! The instructions that read and change the stack pointer.

use std::arch::asm;

#[inline(always)]
pub fn pointer() -> usize {
    let sp;
    // SAFETY: it only reads a register.
    unsafe { asm!("mov {}, rsp", out(reg) sp, options(nomem, nostack, preserves_flags)) };
    sp
}

/// The instructions of each function of [`crate::stack`].
#[doc(hidden)]
#[macro_export]
macro_rules! stack_code {
    (switch) => {
        std::arch::naked_asm!(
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
    };
    (start) => {
        std::arch::naked_asm!(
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
    };
    (call_below_area) => {
        std::arch::naked_asm!(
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
    };
    (call_on) => {
        std::arch::naked_asm!(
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
    };
}
