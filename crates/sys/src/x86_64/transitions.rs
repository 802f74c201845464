//! The stubs between Rust and compiled code, which keeps its thread in `r15`.

use std::arch::naked_asm;

pub const SAVED_BYTES: usize = 80;

/// The words at the start of those bytes that matter.
pub const SAVED_REGISTERS: usize = 4;

/// The same for all that a [`preserving_stub`](crate::preserving_stub) saves.
pub const ALL_SAVED_BYTES: usize = 368;

/// Returns `result` to the compiled code that has left the anchor `pc`, `sp` and `fp`.
///
/// # Safety
/// Its frames are in place above this call, with the [`SAVED_BYTES`] of its stub. `thread` is the calling one.
#[unsafe(naked)]
pub unsafe extern "C" fn return_to_compiled(pc: usize, sp: usize, fp: usize, thread: usize, result: u64) -> ! {
    naked_asm!(
        "lea rsp, [rsi - {saved}]",
        ".irp r, r14, r13, r12, rbx",
        "pop \\r",
        ".endr",
        "mov rsp, rsi",
        "mov rbp, rdx",
        "mov r15, rcx",
        "mov rax, r8",
        "jmp rdi",
        saved = const SAVED_BYTES,
    )
}

/// [`return_to_compiled`], for code that has called a [`preserving_stub`](crate::preserving_stub).
///
/// # Safety
/// The same, with the [`ALL_SAVED_BYTES`].
#[unsafe(naked)]
pub unsafe extern "C" fn return_preserving(sp: usize, fp: usize, thread: usize) -> ! {
    naked_asm!(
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
        saved = const ALL_SAVED_BYTES,
    )
}

/// Defines `$stub`, which stands in for the return address in [`enter_compiled`] once compiled frames have been copied.
/// It calls the `extern "C"` function `$body`, which never returns, with the thread and the result. That runs on the stack
/// below the address that the outermost frame has for its caller's frame pointer.
#[macro_export]
macro_rules! landing_stub {
    ($stub:ident => $body:path) => {
        #[unsafe(naked)]
        unsafe extern "C" fn $stub() {
            std::arch::naked_asm!(
                "mov rsp, rbp",
                "xor ebp, ebp",
                "mov rdi, r15",
                "mov rsi, rax",
                "call {body}",
                "ud2",
                body = sym $body,
            )
        }
    };
}

/// Defines `$stub`, which stands in for the address at which one compiled method returns to another. It calls the
/// `extern "C"` function `$body` with the thread and the stack pointer, and passes the result on to the [`Return`](crate::transitions::Return) from that.
#[macro_export]
macro_rules! barrier_stub {
    ($stub:ident => $body:path) => {
        #[unsafe(naked)]
        unsafe extern "C" fn $stub() {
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
                body = sym $body,
            )
        }
    };
}

/// Calls compiled code with `count` argument words. It reads five words even if there are fewer.
///
/// # Safety
/// `entry` is the code of `method`, which takes those arguments, and `thread` is the calling one.
#[unsafe(naked)]
pub unsafe extern "C" fn enter_compiled(
    method: usize,
    arguments: *const u64,
    count: usize,
    thread: usize,
    entry: usize,
) -> u64 {
    naked_asm!(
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
}

/// Defines `$stub`, which compiled code calls as it would a compiled method. It leaves the anchor, and calls the
/// `extern "C"` function `$body` with the thread, the method and the address of the arguments.
///
/// The register arguments are pushed over the return address, so that they form one array with the stack arguments.
#[macro_export]
macro_rules! method_stub {
    ($thread:ty, $stub:ident => $body:path) => {
        #[unsafe(naked)]
        unsafe extern "C" fn $stub() {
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
                "call {invoke}",
                "mov rcx, [rsp + 32]",
                "add rsp, 72",
                "mov [rsp], rcx",
                "ret",
                pc = const <$thread>::ANCHOR_PC_OFFSET,
                sp = const <$thread>::ANCHOR_SP_OFFSET,
                fp = const <$thread>::ANCHOR_FP_OFFSET,
                invoke = sym $body,
            )
        }
    };
}

/// The body of a stub of [`entry_of`](crate::transitions::entry_of).
macro_rules! callee_stub {
    ($thread:ty => $body:path) => {
        std::arch::naked_asm!(
            "mov rax, [rsp]",
            "mov [r15 + {pc}], rax",
            "lea rax, [rsp + 8]",
            "mov [r15 + {sp}], rax",
            "mov [r15 + {fp}], rbp",
            "movq xmm0, rdi",
            "mov rdi, r15",
            "jmp {body}",
            pc = const <$thread>::ANCHOR_PC_OFFSET,
            sp = const <$thread>::ANCHOR_SP_OFFSET,
            fp = const <$thread>::ANCHOR_FP_OFFSET,
            body = sym $body,
        )
    };
}
pub(crate) use callee_stub;

/// Defines `$stub`, which compiled code calls with up to five words. It leaves the anchor, and calls the
/// `extern "C"` function `$body`, which takes the thread and then those words.
#[macro_export]
macro_rules! anchored_stub {
    ($thread:ty, $stub:ident => $body:path) => {
        #[unsafe(naked)]
        unsafe extern "C" fn $stub() {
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
                pc = const <$thread>::ANCHOR_PC_OFFSET,
                sp = const <$thread>::ANCHOR_SP_OFFSET,
                fp = const <$thread>::ANCHOR_FP_OFFSET,
                body = sym $body,
            )
        }
    };
}

/// Like [`anchored_stub`], for Cranelift's `PreserveAll` convention: every general register and the low 128 bits of
/// every vector register survive, and the result is left in the thread.
#[macro_export]
macro_rules! preserving_stub {
    ($thread:ty, $stub:ident => $body:path) => {
        #[unsafe(naked)]
        unsafe extern "C" fn $stub() {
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
                pc = const <$thread>::ANCHOR_PC_OFFSET,
                sp = const <$thread>::ANCHOR_SP_OFFSET,
                fp = const <$thread>::ANCHOR_FP_OFFSET,
                result = const <$thread>::HELPER_RESULT_OFFSET,
                body = sym $body,
            )
        }
    };
}
