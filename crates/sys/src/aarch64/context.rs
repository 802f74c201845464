//! The registers of a thread that a signal has interrupted.

use super::code::{CALL, DISTANCE_BITS};
use crate::transitions::Link;

const FRAME_POINTER: usize = 29;
const LINK_REGISTER: usize = 30;
/// As the number of a base register. Elsewhere it names the zero register.
const STACK_POINTER: usize = 31;
const REGISTER_NAMES: [&str; 32] = [
    "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", "x14", "x15", "x16", "x17",
    "x18", "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26", "x27", "x28", "fp", "lr", "sp",
];

/// What a signal handler gets. The thread goes on with whatever the handler leaves here.
#[repr(transparent)]
pub struct Context(libc::ucontext_t);

impl Context {
    pub fn pc(&self) -> usize {
        self.0.uc_mcontext.pc as usize
    }

    pub fn stack_pointer(&self) -> usize {
        self.0.uc_mcontext.sp as usize
    }

    pub fn frame_pointer(&self) -> usize {
        self.register(FRAME_POINTER)
    }

    /// The register in which a call leaves its return address, if it does not push that.
    pub fn link_register(&self) -> Option<usize> {
        Some(self.register(LINK_REGISTER))
    }

    /// Where the compiled method that the thread is in has its return address, if calls do not push that.
    ///
    /// # Safety
    /// `code` is that method with its routines, and can be read.
    pub unsafe fn link(&self, code: std::ops::Range<usize>) -> Option<Link> {
        const PUSH_LINK: u32 = 0xa9bf_7bfd;
        const SET_FRAME_POINTER: u32 = 0x9100_03fd;
        const RETURN: u32 = 0xd65f_03c0;
        // SAFETY: the caller's promise.
        let instruction = |address: usize| code.contains(&address).then(|| unsafe { *(address as *const u32) });
        // Only routines are called directly, and they follow the method.
        let call = self.register(LINK_REGISTER).wrapping_sub(4) & !3;
        let distance = instruction(call).map(|it| it ^ CALL).filter(|it| it >> DISTANCE_BITS == 0);
        Some(match instruction(self.pc())? {
            _ if distance.is_some_and(|distance| self.pc() >= call + 4 * distance as usize) => Link::Routine(call),
            PUSH_LINK | RETURN => Link::Register,
            SET_FRAME_POINTER => Link::Pushed,
            _ => Link::Frame,
        })
    }

    /// The name and value of each general register.
    pub fn registers(&self) -> [(&'static str, usize); REGISTER_NAMES.len()] {
        std::array::from_fn(|index| (REGISTER_NAMES[index], self.register(index)))
    }

    fn register(&self, index: usize) -> usize {
        self.0.uc_mcontext.regs.get(index).map_or(self.stack_pointer(), |&value| value as usize)
    }

    /// Makes the thread go on after the access that it is at, and returns whether that could be done. A loop still comes
    /// to its end: the access moves its base register, and an exclusive store succeeds.
    ///
    /// # Safety
    /// The instruction can be read, and the code after it is sound without its effects.
    pub unsafe fn skip_instruction(&mut self) -> bool {
        // SAFETY: the caller's promise.
        let instruction = unsafe { *(self.pc() as *const u32) };
        let [base, other] = [5, 16].map(|shift| (instruction >> shift & 31) as usize);
        let step = step_of(instruction, self.register(other) as i64);
        let machine = &mut self.0.uc_mcontext;
        if base != STACK_POINTER {
            machine.regs[base] = machine.regs[base].wrapping_add_signed(step);
        }
        let is_exclusive_store = instruction & 0x3fe0_0000 == 0x0800_0000 || instruction & 0xbfe0_0000 == 0x8820_0000;
        if let Some(status) = machine.regs.get_mut(other).filter(|_| is_exclusive_store) {
            *status = 0;
        }
        machine.pc += 4;
        true
    }
}

/// What a load or store adds to its base register. `other` is the value of its second register, if it has one.
fn step_of(instruction: u32, other: i64) -> i64 {
    let field = |low: u32, bits: u32| instruction >> low & ((1 << bits) - 1);
    let signed = |low: u32, bits: u32| i64::from((instruction << (32 - low - bits)) as i32 >> (32 - bits));
    let vector_bytes = 8 << field(30, 1);
    if instruction & 0x3b20_0400 == 0x3800_0400 {
        // One register.
        signed(12, 9)
    } else if instruction & 0x3a80_0000 == 0x2880_0000 {
        // A pair.
        signed(15, 7) << (2 + if field(26, 1) == 1 { field(30, 2) } else { field(31, 1) })
    } else if instruction & 0xbe80_0000 != 0x0c80_0000 {
        0
    } else if field(16, 5) != 31 {
        other
    } else if field(24, 1) == 0 {
        // Whole vectors.
        vector_bytes * [4, 4, 3, [3, 1][field(12, 1) as usize], 2, 2, 0, 0][field(13, 3) as usize]
    } else {
        // One lane of each of up to four vectors.
        let size = match field(14, 2) {
            2 => 2 + field(10, 1),
            3 => field(10, 2),
            size => size,
        };
        i64::from((field(13, 1) << 1 | field(21, 1)) + 1) << size
    }
}

#[cfg(test)]
mod tests {
    macro_rules! assert_steps {
        ($($text:literal => $step:literal,)*) => {$({
            #[unsafe(naked)]
            unsafe extern "C" fn code() {
                std::arch::naked_asm!($text)
            }
            // SAFETY: it is one instruction.
            assert_eq!(super::step_of(unsafe { *(code as *const u32) }, 100), $step, $text);
        })*};
    }

    #[test]
    fn a_skipped_access_moves_its_base_as_it_would_have() {
        assert_steps! {
            "ldr x0, [x1, 8]" => 0,
            "ldur x0, [x1, -3]" => 0,
            "ldr x0, [x1, x2]" => 0,
            "ldp q0, q1, [x1, 32]" => 0,
            "stlr w0, [x1]" => 0,
            "ld1 {{v0.4s}}, [x1]" => 0,
            "ldrb w0, [x1], 1" => 1,
            "str q0, [x1, -16]!" => -16,
            "ldp w0, w2, [x1], 8" => 8,
            "stp x0, x2, [x1, -64]!" => -64,
            "ldp d0, d1, [x1], 16" => 16,
            "stp q0, q1, [x1], 32" => 32,
            "ld1 {{v0.16b}}, [x1], 16" => 16,
            "ld1 {{v0.8b, v1.8b, v2.8b}}, [x1], 24" => 24,
            "st2 {{v0.4s, v1.4s}}, [x1], 32" => 32,
            "ld4 {{v0.16b, v1.16b, v2.16b, v3.16b}}, [x1], 64" => 64,
            "ld1 {{v0.16b}}, [x1], x2" => 100,
            "st1 {{v0.d}}[1], [x1], 8" => 8,
            "ld3 {{v0.h, v1.h, v2.h}}[1], [x1], 6" => 6,
            "ld1r {{v0.4s}}, [x1], 4" => 4,
        }
    }
}
