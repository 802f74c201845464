//! The transitions between Rust and compiled code on x86-64 System V.

use std::arch::{asm, naked_asm};

use crate::{MethodRef, Thread};

#[inline(always)]
pub(crate) fn stack_pointer() -> usize {
    let sp;
    // SAFETY: it only reads a register.
    unsafe { asm!("mov {}, rsp", out(reg) sp, options(nomem, nostack, preserves_flags)) };
    sp
}

/// Calls compiled code with `count` argument words. It reads five words even if there are fewer.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn enter_compiled(
    method: MethodRef,
    arguments: *const u64,
    count: usize,
    thread: *mut Thread,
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

/// The entry of every method that has no compiled code.
#[inline(always)]
pub(crate) fn runtime_entry() -> usize {
    leave_compiled as *const () as usize
}

/// Pushes the register arguments over the return address, so that they form one array with the stack arguments.
#[unsafe(naked)]
unsafe extern "C" fn leave_compiled() {
    naked_asm!(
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
        "mov rsi, rdi",
        "mov rdi, r15",
        "call {invoke}",
        "pop rcx",
        "add rsp, 32",
        "mov [rsp], rcx",
        "ret",
        pc = const Thread::ANCHOR_PC_OFFSET,
        sp = const Thread::ANCHOR_SP_OFFSET,
        fp = const Thread::ANCHOR_FP_OFFSET,
        invoke = sym crate::call::from_compiled,
    )
}

/// Defines `$stub`, which compiled code calls with up to five words. It leaves the anchor, and continues in the
/// `extern "C"` function `$body`, which takes the thread and then those words.
macro_rules! anchored_stub {
    ($stub:ident => $body:path) => {
        #[unsafe(naked)]
        unsafe extern "C" fn $stub() {
            std::arch::naked_asm!(
                "mov rax, [rsp]",
                "mov [r15 + {pc}], rax",
                "lea rax, [rsp + 8]",
                "mov [r15 + {sp}], rax",
                "mov [r15 + {fp}], rbp",
                "mov r9, r8",
                "mov r8, rcx",
                "mov rcx, rdx",
                "mov rdx, rsi",
                "mov rsi, rdi",
                "mov rdi, r15",
                "jmp {body}",
                pc = const $crate::Thread::ANCHOR_PC_OFFSET,
                sp = const $crate::Thread::ANCHOR_SP_OFFSET,
                fp = const $crate::Thread::ANCHOR_FP_OFFSET,
                body = sym $body,
            )
        }
    };
}
pub(crate) use anchored_stub;

/// Like [`anchored_stub`], for Cranelift's `PreserveAll` convention: every general register and the low 128 bits of
/// every vector register survive, and the result is left in the thread.
macro_rules! preserving_stub {
    ($stub:ident => $body:path) => {
        #[unsafe(naked)]
        unsafe extern "C" fn $stub() {
            std::arch::naked_asm!(
                ".irp r, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11",
                "push \\r",
                ".endr",
                "mov rax, [rsp + 72]",
                "mov [r15 + {pc}], rax",
                "lea rax, [rsp + 80]",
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
                ".irp r, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax",
                "pop \\r",
                ".endr",
                "ret",
                pc = const $crate::Thread::ANCHOR_PC_OFFSET,
                sp = const $crate::Thread::ANCHOR_SP_OFFSET,
                fp = const $crate::Thread::ANCHOR_FP_OFFSET,
                result = const $crate::Thread::HELPER_RESULT_OFFSET,
                body = sym $body,
            )
        }
    };
}
pub(crate) use preserving_stub;

/// Leaves this native stack, noting where in `from`, and returns from the call with which the stack at `to` was left.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn switch_stack(from: *mut usize, to: usize) {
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

/// A stack pointer for [`switch_stack`], with which the stack below `top` starts by calling `begin`.
///
/// # Safety
/// `top` is aligned to 16 bytes, and the memory below it is unused.
pub(crate) unsafe fn prepare_stack(
    top: usize,
    thread: std::ptr::NonNull<Thread>,
    begin: extern "C" fn(&mut Thread) -> !,
) -> usize {
    #[unsafe(naked)]
    unsafe extern "C" fn start() {
        naked_asm!(".cfi_startproc", ".cfi_undefined rip", "mov rdi, r15", "call r14", "ud2", ".cfi_endproc")
    }
    let saved = [thread.as_ptr() as usize, begin as usize, 0, 0, 0, 0, start as *const () as usize];
    let pointer = top - size_of_val(&saved);
    // SAFETY: the caller's promise.
    unsafe { (pointer as *mut [usize; 7]).write(saved) };
    pointer
}

/// `memmove` for compressed references. Unlike `memmove` it promises never to split one, which a racing reader would
/// take for a wild pointer.
///
/// # Safety
/// Both ranges are aligned and hold `count` references.
#[inline]
pub(crate) unsafe fn copy_references(from: *const u32, to: *mut u32, count: usize) {
    // SAFETY: callers pass indices in range. A vector move may be split, but only at a cache line, between elements.
    let four = |index: usize| unsafe {
        asm!("movups {v}, [{}]", "movups [{}], {v}", in(reg) from.add(index), in(reg) to.add(index),
             v = out(xmm_reg) _, options(nostack, preserves_flags));
    };
    // SAFETY: callers pass indices in range.
    let one = |index: usize| unsafe { to.add(index).write_volatile(from.add(index).read_volatile()) };
    let whole = count & !3;
    if (to as usize).wrapping_sub(from as usize) >= count * 4 {
        (0..whole / 4).for_each(|index| four(index * 4));
        (whole..count).for_each(one);
    } else {
        (whole..count).rev().for_each(one);
        (0..whole / 4).rev().for_each(|index| four(index * 4));
    }
}
