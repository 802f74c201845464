//! Calling C with any signature, and reading variadic arguments.

use smallvec::SmallVec;

pub const INTEGER_REGISTERS: usize = 6;
pub const FLOAT_REGISTERS: usize = 8;

/// The two registers that can hold a result. A function that returns this serves every scalar return type.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Registers {
    pub integer: u64,
    pub float: f64,
}

impl Registers {
    #[inline]
    pub const fn both(word: u64) -> Registers {
        Registers { integer: word, float: f64::from_bits(word) }
    }
}

/// The arguments of a call to C.
#[derive(Default)]
pub struct Call {
    registers: [u64; INTEGER_REGISTERS + FLOAT_REGISTERS],
    integers: usize,
    floats: usize,
    stack: SmallVec<[u64; 8]>,
}

impl Call {
    #[inline]
    pub fn integer(&mut self, word: u64) {
        if self.integers < INTEGER_REGISTERS {
            self.registers[self.integers] = word;
            self.integers += 1;
        } else {
            self.stack.push(word);
        }
    }

    #[inline]
    pub fn float(&mut self, bits: u64) {
        if self.floats < FLOAT_REGISTERS {
            self.registers[INTEGER_REGISTERS + self.floats] = bits;
            self.floats += 1;
        } else {
            self.stack.push(bits);
        }
    }

    /// # Safety
    /// `function` is a C function that takes these arguments.
    #[inline]
    pub unsafe fn make(&self, function: usize) -> Registers {
        // SAFETY: the caller's promise.
        unsafe { call(function, self.registers.as_ptr(), self.stack.as_ptr(), self.stack.len()) }
    }
}

/// The most integer arguments that [`call_directly`] takes.
pub const MOST_INTEGERS: usize = 12;

/// The floating-point argument registers, as bits.
pub type FloatRegisters = [u64; FLOAT_REGISTERS];

/// A cheaper [`Call`], where the compiler knows how many `integers` there are and whether there are `floats`. C ignores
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

/// The argument registers: `rdi`, `rsi`, `rdx`, `rcx`, `r8`, `r9`, then `xmm0` to `xmm7`.
pub type ArgumentRegisters = [u64; INTEGER_REGISTERS + FLOAT_REGISTERS];
/// The registers that can hold a struct that is returned: `rax`, `rdx`, `xmm0` and `xmm1`.
pub type ResultRegisters = [u64; 4];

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
unsafe extern "C" fn call(function: usize, registers: *const u64, stack: *const u64, count: usize) -> Registers {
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

#[cfg(test)]
mod tests {
    use super::*;

    /// Weighs each of `count` pairs of an integer and a `double` by its position.
    unsafe extern "C" fn weigh(count: u64, list: &mut VaList) -> Registers {
        let mut sums = Registers::both(0);
        for position in 1..=count {
            // SAFETY: the caller passes that many pairs.
            let (integer, float) = unsafe { (list.next(false), list.next(true)) };
            sums.integer += position * integer;
            sums.float += position as f64 * f64::from_bits(float);
        }
        sums
    }
    crate::variadic!(fn weigh_variadic(1) => weigh);

    #[test]
    fn arguments_arrive_in_order_in_registers_and_on_the_stack() {
        for count in 0..20 {
            let mut call = Call::default();
            call.integer(count);
            for position in 1..=count {
                call.integer(position);
                call.float((position as f64 / 2.0).to_bits());
            }
            // SAFETY: it takes a count and that many pairs.
            let sums = unsafe { call.make(weigh_variadic as *const () as usize) };
            let squares: u64 = (1..=count).map(|position| position * position).sum();
            assert_eq!((sums.integer, sums.float), (squares, squares as f64 / 2.0));
        }
    }
}
