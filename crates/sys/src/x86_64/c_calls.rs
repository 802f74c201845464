//! The System V calling convention.

use crate::c_calls::{ArgumentRegisters, FLOAT_REGISTERS, FloatRegisters, MOST_INTEGERS, Registers, ResultRegisters};

pub const INTEGER_REGISTERS: usize = 6;

/// The numbers of `rdi`, `rsi`, `rdx`, `rcx`, `r8` and `r9`.
pub const INTEGER_ARGUMENTS: [i32; 6] = [7, 6, 2, 1, 8, 9];
/// Those of `rax` and `rdx`.
pub const INTEGER_RESULTS: [i32; 2] = [0, 2];
pub const FLOAT_RESULTS: usize = 2;
/// The register that tells a variadic function how many floating-point ones are in use.
pub const FLOAT_COUNT: Option<i32> = Some(0);
/// Whether the x87 unit's registers are a class of their own, beside the general and the vector ones.
pub const HAS_X87: bool = true;

/// A cheaper [`Call`](crate::c_calls::Call), where the compiler knows how many `integers` there are and whether there are `floats`. C ignores
/// those of either kind that follow its own.
///
/// # Safety
/// `function` is a C function that takes these arguments.
#[inline(always)]
pub unsafe fn call_directly(function: usize, integers: &[u64], floats: Option<FloatRegisters>) -> Registers {
    // SAFETY: the caller's promise. A variadic call passes its arguments as any other does.
    let function = unsafe { std::mem::transmute::<usize, unsafe extern "C" fn(u64, ...) -> Registers>(function) };
    macro_rules! by_count {
        ($([$($word:ident)*])*) => {
            match (integers, floats.map(|floats| floats.map(f64::from_bits))) {
                $(
                    // SAFETY: the caller's promise.
                    (&[$($word),*], None) => unsafe { function($($word),*) },
                    // SAFETY: the caller's promise.
                    (&[$($word),*], Some([s, t, u, v, w, x, y, z])) => unsafe {
                        function($($word,)* s, t, u, v, w, x, y, z)
                    },
                )*
                _ => unreachable!("there are from 1 to {MOST_INTEGERS} integers"),
            }
        };
    }
    by_count! {
        [a] [a b] [a b c] [a b c d] [a b c d e] [a b c d e f] [a b c d e f g] [a b c d e f g h] [a b c d e f g h i]
        [a b c d e f g h i j] [a b c d e f g h i j k] [a b c d e f g h i j k l]
    }
}

/// Calls `function` with arguments that are already laid out, `count` of them at `stack`.
///
/// # Safety
/// `function` is a C function that takes these arguments.
#[unsafe(naked)]
pub unsafe extern "C" fn call_laid_out(
    function: usize,
    registers: &ArgumentRegisters,
    stack: *const u64,
    count: usize,
    results: &mut ResultRegisters,
) {
    std::arch::naked_asm!(
        ".cfi_startproc",
        "push r8",
        ".cfi_def_cfa_offset 16",
        "call {call}",
        "pop rcx",
        ".cfi_def_cfa_offset 8",
        "mov [rcx], rax",
        "mov [rcx + 8], rdx",
        "movq qword ptr [rcx + 16], xmm0",
        "movq qword ptr [rcx + 24], xmm1",
        "ret",
        ".cfi_endproc",
        call = sym call,
    )
}

#[unsafe(naked)]
pub(crate) unsafe extern "C" fn call(
    function: usize,
    registers: &ArgumentRegisters,
    stack: *const u64,
    count: usize,
) -> Registers {
    std::arch::naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "test ecx, ecx",
        "jz 3f",
        "test cl, 1",
        "jz 2f",
        "push rax",
        "2: push qword ptr [rdx + rcx * 8 - 8]",
        "dec ecx",
        "jnz 2b",
        "3: mov r11, rdi",
        "mov r10, rsi",
        "mov rdi, [r10]",
        "mov rsi, [r10 + 8]",
        "mov rdx, [r10 + 16]",
        "mov rcx, [r10 + 24]",
        "mov r8, [r10 + 32]",
        "mov r9, [r10 + 40]",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        "movq xmm\\n, qword ptr [r10 + 48 + 8 * \\n]",
        ".endr",
        "mov eax, 8",
        "call r11",
        "leave",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
    )
}

/// What a C `va_list` parameter points to.
#[derive(Clone)]
#[repr(C)]
pub struct VaList {
    integer_offset: u32,
    float_offset: u32,
    stack: *const u64,
    registers: *const u8,
}

impl VaList {
    /// The next argument. A `float` has been promoted to `double`.
    ///
    /// # Safety
    /// There is one, and it is a floating-point number exactly if `is_float`.
    #[inline]
    pub unsafe fn next(&mut self, is_float: bool) -> u64 {
        let (offset, step, end) = match is_float {
            false => (&mut self.integer_offset, 8, 8 * INTEGER_REGISTERS),
            true => (&mut self.float_offset, 16, 8 * INTEGER_REGISTERS + 16 * FLOAT_REGISTERS),
        };
        let place = if (*offset as usize) < end {
            self.registers.wrapping_add(std::mem::replace(offset, *offset + step) as usize).cast()
        } else {
            let next = self.stack.wrapping_add(1);
            std::mem::replace(&mut self.stack, next)
        };
        // SAFETY: the caller's promise.
        unsafe { *place }
    }
}
