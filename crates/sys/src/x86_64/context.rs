//! The registers of a thread that a signal has interrupted.

use yaxpeax_arch::LengthedInstruction;
use yaxpeax_x86::long_mode::{DecodeError, InstDecoder};

const LONGEST_INSTRUCTION: usize = 15;
/// In the kernel's order.
const REGISTER_NAMES: [&str; 16] =
    ["r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "rdi", "rsi", "rbp", "rbx", "rdx", "rax", "rcx", "rsp"];

/// What a signal handler gets. The thread goes on with whatever the handler leaves here.
#[repr(transparent)]
pub struct Context(libc::ucontext_t);

impl Context {
    pub fn pc(&self) -> usize {
        self.register(libc::REG_RIP)
    }

    pub fn stack_pointer(&self) -> usize {
        self.register(libc::REG_RSP)
    }

    pub fn frame_pointer(&self) -> usize {
        self.register(libc::REG_RBP)
    }

    /// The register in which a call leaves its return address, if it does not push that.
    pub fn link_register(&self) -> Option<usize> {
        None
    }

    /// Where the compiled method that the thread is in has its return address, if calls do not push that.
    ///
    /// # Safety
    /// `code` is that method with its routines, and can be read.
    pub unsafe fn link(&self, _code: std::ops::Range<usize>) -> Option<crate::transitions::Link> {
        None
    }

    /// The name and value of each general register.
    pub fn registers(&self) -> [(&'static str, usize); REGISTER_NAMES.len()] {
        std::array::from_fn(|index| (REGISTER_NAMES[index], self.register(index as i32)))
    }

    fn register(&self, index: i32) -> usize {
        self.0.uc_mcontext.gregs[index as usize] as usize
    }

    /// Makes the thread go on after the instruction that it is at, and returns whether that could be done.
    ///
    /// # Safety
    /// The instruction can be read, and the code after it is sound without its effects.
    pub unsafe fn skip_instruction(&mut self) -> bool {
        // SAFETY: the caller's promise.
        let Some(length) = (unsafe { instruction_length(self.pc()) }) else { return false };
        self.0.uc_mcontext.gregs[libc::REG_RIP as usize] += length as libc::greg_t;
        true
    }
}

/// It does not allocate.
///
/// # Safety
/// There is an instruction at `start`, which can be read.
unsafe fn instruction_length(start: usize) -> Option<usize> {
    // SAFETY: the next page is read only if the instruction goes on into it.
    let decode = |size| InstDecoder::default().decode_slice(unsafe { std::slice::from_raw_parts(start as _, size) });
    let within_page = ((start + 1).next_multiple_of(crate::page_size()) - start).min(LONGEST_INSTRUCTION);
    let instruction = match decode(within_page) {
        Err(DecodeError::ExhaustedInput) => decode(LONGEST_INSTRUCTION),
        outcome => outcome,
    };
    Some(instruction.ok()?.len().to_const() as usize)
}

#[cfg(test)]
mod tests {
    use crate::{Mapping, page_size};

    #[test]
    fn accesses_of_every_shape_are_measured_wherever_the_page_ends() {
        let instructions: [&[u8]; 8] = [
            b"\x8b\x07",                               // mov eax, [rdi]
            b"\x66\xc7\x07\x01\x00",                   // mov word [rdi], 1
            b"\x48\xc7\x87\x00\x01\x00\x00\x01\0\0\0", // mov qword [rdi + 256], 1
            b"\xf0\x48\x0f\xb1\x17",                   // lock cmpxchg [rdi], rdx
            b"\x0f\x38\xf0\x07",                       // movbe eax, [rdi]
            b"\xf3\xa4",                               // rep movsb
            b"\xc4\xe3\x79\x16\x07\x01",               // vpextrd [rdi], xmm0, 1
            b"\x62\xe1\xfe\x48\x6f\x4c\x16\xff",       // vmovdqu64 zmm17, [rsi + rdx - 64]
        ];
        let memory = Mapping::new(2 * page_size()).unwrap();
        for bytes in instructions {
            for start in (0..20).map(|before_end| memory.start() + page_size() - before_end) {
                // SAFETY: the place is within the mapping.
                let length = unsafe {
                    (start as *mut u8).copy_from(bytes.as_ptr(), bytes.len());
                    super::instruction_length(start)
                };
                assert_eq!(length, Some(bytes.len()), "{bytes:02x?}");
            }
        }
    }
}
