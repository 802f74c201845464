//! Finding the C functions that cannot change the floating-point mode.
//!
//! Reading the mode takes longer than all the rest of a call to a short function. So a function that is called often has its
//! instructions followed once. If that reaches neither one that sets the mode nor a jump to an unknown place, the mode need
//! not be read after it. Calls of JNI's functions are recognised by following `JNIEnv*` through the registers.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use yaxpeax_arch::LengthedInstruction;
use yaxpeax_x86::long_mode::behavior::AccessVisitor;
use yaxpeax_x86::long_mode::{InstDecoder, Instruction, Opcode, Operand, RegSpec, register_class};

/// A function that takes more is not short, or has not been understood.
const MOST_STEPS: usize = 2000;

/// By a hash of a function's key: that key if it keeps the mode, its complement if not, or zero. The first function to come
/// keeps the place.
static VERDICTS: [AtomicUsize; 1 << VERDICT_BITS] = [const { AtomicUsize::new(0) }; _];
const VERDICT_BITS: u32 = 10;

/// Whether the function at this address is sure to leave the mode as it is. With `takes_interface`, its first argument points
/// to the address of a table of functions that all do so.
#[inline(always)]
pub fn keeps_mode(function: usize, takes_interface: bool) -> bool {
    let key = 2 * function + usize::from(takes_interface);
    let verdict = &VERDICTS[((key as u32).wrapping_mul(0x9e37_79b1) >> (u32::BITS - VERDICT_BITS)) as usize];
    let known = verdict.load(Ordering::Relaxed);
    if known == 0 {
        std::hint::cold_path();
        verdict.store(if judge(function, takes_interface) { key } else { !key }, Ordering::Relaxed);
    }
    known == key
}

fn judge(function: usize, takes_interface: bool) -> bool {
    let mut registers = Registers::default();
    registers.0[usize::from(RegSpec::rdi().num())] = if takes_interface { Value::Interface } else { Value::Unknown };
    // SAFETY: the function is about to be called, so its library stays loaded.
    crate::library::code_around(function).and_then(|code| unsafe { follow(function, registers, code) }).is_some()
}

/// A library has been unloaded, so other functions may get its addresses.
pub(crate) fn forget_verdicts() {
    for verdict in &VERDICTS {
        verdict.store(0, Ordering::Relaxed);
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Value {
    #[default]
    Unknown,
    Interface,
    Table,
    /// One of the table's.
    Function,
}

/// What the general registers hold on one path.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Registers([Value; 16]);

impl Registers {
    fn value_in(self, register: RegSpec) -> Value {
        if register.class() == register_class::Q { self.0[usize::from(register.num())] } else { Value::Unknown }
    }

    fn value_of(self, operand: Operand) -> Value {
        match operand {
            Operand::Register { reg } => self.value_in(reg),
            Operand::MemDeref { base } if self.value_in(base) == Value::Interface => Value::Table,
            Operand::MemDeref { base } | Operand::Disp { base, .. } if self.value_in(base) == Value::Table => {
                Value::Function
            }
            _ => Value::Unknown,
        }
    }

    fn after(mut self, instruction: &Instruction) -> Registers {
        match instruction.opcode() {
            Opcode::ENDBR64 | Opcode::VZEROUPPER => {}
            Opcode::MOV
                if let Operand::Register { reg } = instruction.operand(0)
                    && reg.class() == register_class::Q =>
            {
                self.0[usize::from(reg.num())] = self.value_of(instruction.operand(1));
            }
            Opcode::CALL => {
                for register in [RegSpec::rax, RegSpec::rcx, RegSpec::rdx, RegSpec::rsi, RegSpec::rdi] {
                    self.register_write(register());
                }
                self.0[8..12].fill(Value::Unknown);
            }
            _ if instruction.behavior().visit_accesses(&mut self).is_ok() => {}
            _ => return Registers::default(),
        }
        self
    }
}

impl AccessVisitor for Registers {
    fn register_write(&mut self, register: RegSpec) {
        use register_class::{B, D, Q, RB, W};
        match register.class() {
            // Four of these are the second bytes of the first registers.
            B => self.0[usize::from(register.num() % 4)] = Value::Unknown,
            RB | W | D | Q => self.0[usize::from(register.num())] = Value::Unknown,
            _ => {}
        }
    }

    fn register_read(&mut self, _: RegSpec) {}

    fn memory_read(&mut self, _: Option<u64>, _: u32) {}

    fn memory_write(&mut self, _: Option<u64>, _: u32) {}
}

/// Follows every path from `start`. `None` means that one may change the mode.
///
/// # Safety
/// `code` is readable.
unsafe fn follow(start: usize, registers: Registers, code: Range<usize>) -> Option<()> {
    let (mut seen, mut pending) = (BTreeSet::new(), vec![(start, registers)]);
    while let Some((at, registers)) = pending.pop() {
        if !code.contains(&at) || seen.len() > MOST_STEPS {
            return None;
        }
        if !seen.insert((at, registers)) {
            continue;
        }
        // SAFETY: the caller's promise.
        let bytes = unsafe { std::slice::from_raw_parts(at as *const u8, code.end - at) };
        let instruction = InstDecoder::default().decode_slice(bytes).ok()?;
        let next = at + instruction.len().to_const() as usize;
        use Opcode::*;
        let (jumps, goes_on) = match instruction.opcode() {
            LDMXCSR | VLDMXCSR | FXRSTOR | XRSTOR | XRSTORS | XRSTORS64 => return None,
            // These leave for somewhere else. A fence marks an indirect call that is disguised as a return.
            SYSCALL | SYSENTER | INT | CALLF | JMPF | RETF | IRET | IRETD | IRETQ | XBEGIN | LFENCE => return None,
            RETURN | UD2 => (false, false),
            JMP => (true, false),
            opcode => (opcode.is_jcc() || matches!(opcode, CALL | LOOP | LOOPZ | LOOPNZ | JRCXZ | JECXZ), true),
        };
        if goes_on {
            pending.push((next, registers.after(&instruction)));
        }
        if jumps {
            let distance = match instruction.operand(0) {
                Operand::ImmediateI8 { imm } => imm.into(),
                Operand::ImmediateI32 { imm } => imm,
                _ if registers.value_of(instruction.operand(0)) == Value::Function => continue,
                _ => return None,
            };
            let there = if instruction.opcode() == CALL { registers } else { registers.after(&instruction) };
            pending.push((next.checked_add_signed(distance as isize)?, there));
        }
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    macro_rules! keeps {
        ($($line:literal),*) => {{
            #[unsafe(naked)]
            unsafe extern "C" fn function() {
                std::arch::naked_asm!($($line),*)
            }
            judge(function as *const () as usize, true)
        }};
    }

    #[test]
    fn only_what_a_function_can_reach_counts() {
        assert!(keeps!("2: addsd xmm0, xmm1", "dec edi", "jnz 2b", "call 3f", "ret", "ldmxcsr [rsi]", "3: ret"));
        assert!(!keeps!("test edi, edi", "jz 2f", "ret", ".skip 200, 0x90", "2: ldmxcsr [rsi]", "ret"));
        assert!(!keeps!("call 2f", "ret", "2: jmp 3f", "ret", "3: vldmxcsr [rsi]", "ret"));
        assert!(!keeps!("call 2f", "fxrstor64 [rdi]", "2: ret"));
        assert!(!keeps!("xrstor64 [rdi]", "ret"));
    }

    #[test]
    fn a_jump_to_an_unknown_place_may_change_the_mode() {
        assert!(!keeps!("call rdi", "ret"));
        assert!(!keeps!("jmp qword ptr [rip + 8]"));
        assert!(!keeps!("call 3f", "2: pause", "lfence", "jmp 2b", "3: mov [rsp], rdi", "ret"));
        let data = Box::new(0xc3_u8);
        assert!(!judge((&raw const *data).addr(), false));
    }

    #[test]
    fn a_call_through_the_interface_is_known_while_its_registers_last() {
        assert!(keeps!(
            "mov rbx, rdi",
            "mov rax, [rdi]",
            "call [rax + 8]",
            "mov rax, [rbx]",
            "mov rax, [rax + 800]",
            "jmp rax"
        ));
        assert!(!keeps!("mov rax, [rdi]", "call [rax + 8]", "call [rax + 8]", "ret"));
        assert!(!keeps!("mov rax, [rdi]", "mul rsi", "jmp [rax + 8]"));
        assert!(!keeps!("mov rax, [rdi]", "mov ah, 1", "jmp [rax + 8]"));
        assert!(!keeps!("mov rax, [rdi + 8]", "jmp [rax + 8]"));
        assert!(!keeps!("test esi, esi", "jz 2f", "xchg rsi, rdi", "2: mov rax, [rdi]", "jmp [rax + 8]"));
    }
}
