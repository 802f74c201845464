//! The stubs between Rust and compiled code, which keeps its thread in `r15`.

pub const SAVED_BYTES: usize = 80;

/// The words at the start of those bytes that matter.
pub const SAVED_REGISTERS: usize = 4;

/// The same for all that a [`preserving_stub`](crate::preserving_stub) saves.
pub const ALL_SAVED_BYTES: usize = 368;

/// The instructions of each function and stub of [`crate::transitions`].
#[doc(hidden)]
#[macro_export]
macro_rules! transition_code {
    (return_to_compiled) => {
        std::arch::naked_asm!(
            "lea rsp, [rsi - {saved}]",
            ".irp r, r14, r13, r12, rbx",
            "pop \\r",
            ".endr",
            "mov rsp, rsi",
            "mov rbp, rdx",
            "mov r15, rcx",
            "mov rax, r8",
            "jmp rdi",
            saved = const $crate::transitions::SAVED_BYTES,
        )
    };
    (return_preserving) => {
        std::arch::naked_asm!(
            "lea rsp, [rdi - {saved}]",
            "mov rbp, rsi",
            "mov r15, rdx",
            ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
            "movaps xmm\\n, [rsp + 16 * \\n]",
            ".endr",
            "add rsp, 256",
            ".irp r, r11, r10, r9, r8, r14, r13, r12, rbx, rdi, rsi, rdx, rcx, rax",
            "pop \\r",
            ".endr",
            "ret",
            saved = const $crate::transitions::ALL_SAVED_BYTES,
        )
    };
    (landing_stub, $($operands:tt)*) => {
        std::arch::naked_asm!(
            "mov rsp, rbp",
            "xor ebp, ebp",
            "mov rdi, r15",
            "mov rsi, rax",
            "call {body}",
            "ud2",
            $($operands)*
        )
    };
    (barrier_stub, $($operands:tt)*) => {
        std::arch::naked_asm!(
            "mov rsi, rsp",
            "push rax",
            "push rax",
            "mov rdi, r15",
            "call {body}",
            "mov rcx, rax",
            "mov rbp, rdx",
            "pop rax",
            "pop rax",
            "jmp rcx",
            $($operands)*
        )
    };
    (enter_compiled) => {
        std::arch::naked_asm!(
            ".cfi_startproc",
            "push rbp",
            ".cfi_def_cfa_offset 16",
            ".cfi_offset rbp, -16",
            "mov rbp, rsp",
            ".cfi_def_cfa_register rbp",
            "push r15",
            "push r15",
            "mov r15, rcx",
            "mov rax, r8",
            "cmp rdx, 5",
            "ja 3f",
            "2:",
            "mov r9, [rsi + 32]",
            "mov r8, [rsi + 24]",
            "mov rcx, [rsi + 16]",
            "mov rdx, [rsi + 8]",
            "mov rsi, [rsi]",
            "call rax",
            "mov r15, [rbp - 8]",
            "leave",
            "ret",
            // An even count leaves an odd number of words for the stack, which needs padding.
            "3:",
            "test dl, 1",
            "jnz 4f",
            "push rax",
            "4:",
            "push qword ptr [rsi + rdx * 8 - 8]",
            "dec rdx",
            "cmp rdx, 5",
            "ja 4b",
            "jmp 2b",
            ".cfi_endproc",
        )
    };
    (method_stub, $($operands:tt)*) => {
        std::arch::naked_asm!(
            "pop rax",
            "mov [r15 + {pc}], rax",
            "mov [r15 + {sp}], rsp",
            "mov [r15 + {fp}], rbp",
            "push r9",
            "push r8",
            "push rcx",
            "push rdx",
            "push rsi",
            "push rax",
            "lea rdx, [rsp + 8]",
            ".irp r, rbx, r12, r13, r14",
            "push \\r",
            ".endr",
            "mov rsi, rdi",
            "mov rdi, r15",
            "call {body}",
            "mov rcx, [rsp + 32]",
            "add rsp, 72",
            "mov [rsp], rcx",
            "ret",
            $($operands)*
        )
    };
    (callee_stub, $($operands:tt)*) => {
        std::arch::naked_asm!(
            "mov rax, [rsp]",
            "mov [r15 + {pc}], rax",
            "lea rax, [rsp + 8]",
            "mov [r15 + {sp}], rax",
            "mov [r15 + {fp}], rbp",
            "movq xmm0, rdi",
            "mov rdi, r15",
            "jmp {body}",
            $($operands)*
        )
    };
    (anchored_stub, $($operands:tt)*) => {
        std::arch::naked_asm!(
            "mov rax, [rsp]",
            "mov [r15 + {pc}], rax",
            "lea rax, [rsp + 8]",
            "mov [r15 + {sp}], rax",
            "mov [r15 + {fp}], rbp",
            "sub rsp, 40",
            ".irp r, rbx, r12, r13, r14",
            "push \\r",
            ".endr",
            "mov r9, r8",
            "mov r8, rcx",
            "mov rcx, rdx",
            "mov rdx, rsi",
            "mov rsi, rdi",
            "mov rdi, r15",
            "call {body}",
            "add rsp, 72",
            "ret",
            $($operands)*
        )
    };
    (preserving_stub, $($operands:tt)*) => {
        std::arch::naked_asm!(
            ".irp r, rax, rcx, rdx, rsi, rdi, rbx, r12, r13, r14, r8, r9, r10, r11",
            "push \\r",
            ".endr",
            "mov rax, [rsp + 104]",
            "mov [r15 + {pc}], rax",
            "lea rax, [rsp + 112]",
            "mov [r15 + {sp}], rax",
            "mov [r15 + {fp}], rbp",
            "sub rsp, 256",
            ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
            "movaps [rsp + 16 * \\n], xmm\\n",
            ".endr",
            "mov r9, r8",
            "mov r8, rcx",
            "mov rcx, rdx",
            "mov rdx, rsi",
            "mov rsi, rdi",
            "mov rdi, r15",
            "call {body}",
            "mov [r15 + {result}], rax",
            ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
            "movaps xmm\\n, [rsp + 16 * \\n]",
            ".endr",
            "add rsp, 256",
            ".irp r, r11, r10, r9, r8, r14, r13, r12, rbx, rdi, rsi, rdx, rcx, rax",
            "pop \\r",
            ".endr",
            "ret",
            $($operands)*
        )
    };
}
