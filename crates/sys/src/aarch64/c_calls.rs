//! The calling convention AAPCS64, as Linux has it: a variadic call passes its arguments as any other does.

use std::arch::{asm, naked_asm};

use crate::c_calls::{ArgumentRegisters, Call, FloatRegisters, Registers, ResultRegisters};

pub const INTEGER_REGISTERS: usize = 8;

/// The numbers of `x0` to `x7`, and of `x8`, which has the address for a large result.
pub const INTEGER_ARGUMENTS: [i32; 9] = [0, 1, 2, 3, 4, 5, 6, 7, 8];
pub const INTEGER_RESULTS: [i32; 2] = [0, 1];
pub const FLOAT_RESULTS: usize = 4;
/// The register that tells a variadic function how many floating-point ones are in use.
pub const FLOAT_COUNT: Option<i32> = None;
/// Whether the x87 unit's registers are a class of their own, beside the general and the vector ones.
pub const HAS_X87: bool = false;

/// A cheaper [`Call`], where the compiler knows how many `integers` there are and whether there are `floats`. C ignores
/// those of either kind that follow its own.
///
/// # Safety
/// `function` is a C function that takes these arguments.
#[inline(always)]
pub unsafe fn call_directly(function: usize, integers: &[u64], floats: Option<FloatRegisters>) -> Registers {
    if integers.len() > INTEGER_REGISTERS {
        let mut call = Call::default();
        for &word in integers {
            call.integer(word);
        }
        for bits in floats.into_iter().flatten() {
            call.float(bits);
        }
        // SAFETY: the caller's promise.
        return unsafe { call.make(function) };
    }
    // No type of Rust's is returned in both `x0` and `d0`.
    let (x, integer, float);
    x = |index: usize| integers.get(index).copied().unwrap_or(0);
    macro_rules! call {
        ($($floats:tt)*) => {
            asm!("blr {}", in(reg) function, inlateout("x0") x(0) => integer, in("x1") x(1), in("x2") x(2), in("x3") x(3),
                 in("x4") x(4), in("x5") x(5), in("x6") x(6), in("x7") x(7), lateout("d0") float, $($floats)*
                 clobber_abi("C"))
        };
    }
    // SAFETY: the caller's promise.
    unsafe {
        match floats {
            None => call!(),
            Some(d) => call!(in("d0") d[0], in("d1") d[1], in("d2") d[2], in("d3") d[3], in("d4") d[4], in("d5") d[5],
                             in("d6") d[6], in("d7") d[7],),
        }
    }
    Registers { integer, float }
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
    naked_asm!(
        crate::open_frame!(),
        "str x4, [sp, -16]!",
        "mov x9, sp",
        "sub x9, x9, x3, lsl 3",
        "and sp, x9, -16",
        "cbz x3, 3f",
        "2: sub x3, x3, 1",
        "ldr x9, [x2, x3, lsl 3]",
        "str x9, [sp, x3, lsl 3]",
        "cbnz x3, 2b",
        "3: mov x16, x0",
        "ldp d0, d1, [x1, 72]",
        "ldp d2, d3, [x1, 88]",
        "ldp d4, d5, [x1, 104]",
        "ldp d6, d7, [x1, 120]",
        "ldr x8, [x1, 64]",
        "ldp x6, x7, [x1, 48]",
        "ldp x4, x5, [x1, 32]",
        "ldp x2, x3, [x1, 16]",
        "ldp x0, x1, [x1]",
        "blr x16",
        "ldr x9, [x29, -16]",
        "stp x0, x1, [x9]",
        "stp d0, d1, [x9, 16]",
        "stp d2, d3, [x9, 32]",
        crate::close_frame!(),
    )
}

#[inline]
pub(crate) unsafe fn call(
    function: usize,
    registers: &ArgumentRegisters,
    stack: *const u64,
    count: usize,
) -> Registers {
    let mut results = ResultRegisters::default();
    // SAFETY: the caller's promise.
    unsafe { call_laid_out(function, registers, stack, count, &mut results) };
    Registers { integer: results[0], float: f64::from_bits(results[INTEGER_RESULTS.len()]) }
}

/// What a C `va_list` parameter points to.
#[derive(Clone)]
#[repr(C)]
pub struct VaList {
    stack: *const u64,
    integers_end: *const u8,
    floats_end: *const u8,
    /// From those ends, and negative while a register is left.
    integer_offset: i32,
    float_offset: i32,
}

impl VaList {
    /// The next argument. A `float` has been promoted to `double`.
    ///
    /// # Safety
    /// There is one, and it is a floating-point number exactly if `is_float`.
    #[inline]
    pub unsafe fn next(&mut self, is_float: bool) -> u64 {
        let (offset, step, end) = match is_float {
            false => (&mut self.integer_offset, 8, self.integers_end),
            true => (&mut self.float_offset, 16, self.floats_end),
        };
        let place = if *offset < 0 {
            end.wrapping_offset(std::mem::replace(offset, *offset + step) as isize).cast()
        } else {
            let next = self.stack.wrapping_add(1);
            std::mem::replace(&mut self.stack, next)
        };
        // SAFETY: the caller's promise.
        unsafe { *place }
    }
}
