//! Surviving the SIGBUS that an access to a mapped file raises, if the file has been cut short or its disk is full.
//!
//! Java code reaches such memory only through `Unsafe`. The faulting instruction is skipped, and the thread throws
//! `InternalError` at its next poll. Until then, a load's result is arbitrary.

use jvm_runtime::Thread;
use jvm_runtime::code::Code;

/// Returns whether the thread can go on with these registers.
pub(super) fn recover(info: &libc::siginfo_t, registers: &mut [libc::greg_t; 23]) -> bool {
    let Some(thread) = Thread::current().filter(|_| info.si_code == libc::BUS_ADRERR) else { return false };
    let pc = &mut registers[libc::REG_RIP as usize];
    // SAFETY: it is this OS thread's own, which was interrupted in the instruction at `pc`. The iterator reads no further
    // than that instruction goes.
    unsafe {
        let thread = thread.as_ref();
        let is_in_unsafe = || {
            let method = (*thread.top_frame()).method;
            method
                .is_some_and(|method| method.class().is_boot() && method.class().name() == b"jdk/internal/misc/Unsafe")
        };
        if !thread.is_running() || (Code::containing(*pc as usize).is_none() && !is_in_unsafe()) {
            return false;
        }
        let start = *pc as usize;
        let Some(length) = instruction_length((start..).map(|address| *(address as *const u8))) else { return false };
        *pc += length as libc::greg_t;
        thread.note_memory_fault();
    }
    true
}

/// The length of an x86-64 instruction that is known to access memory.
fn instruction_length(bytes: impl Iterator<Item = u8>) -> Option<usize> {
    let (mut bytes, mut full_immediate) = (bytes.zip(1..), 4);
    let mut next = || bytes.next();
    let (first, position) = loop {
        match next()? {
            (0x66, _) => full_immediate = 2,
            (0x26 | 0x2e | 0x36 | 0x3e | 0x40..=0x4f | 0x64 | 0x65 | 0x67 | 0xf0 | 0xf2 | 0xf3, _) => {}
            other => break other,
        }
    };
    // The opcode map: none, `0f`, `0f 38` or `0f 3a`.
    let (map, opcode) = match first {
        // String instructions have no operand bytes.
        0xa4..=0xa7 | 0xaa..=0xaf => return Some(position),
        0x0f => match next()?.0 {
            0x38 => (2, next()?.0),
            0x3a => (3, next()?.0),
            opcode => (1, opcode),
        },
        // The VEX and EVEX prefixes.
        0xc5 => (next().map(|_| 1)?, next()?.0),
        0xc4 => (next()?.0 & 0x1f, next().and(next())?.0),
        0x62 => (next()?.0 & 0x7, next().and(next()).and(next())?.0),
        opcode => (0, opcode),
    };
    let (operand, position) = next()?;
    let (mode, extension, has_index) = (operand >> 6, operand >> 3 & 7, operand & 7 == 4);
    let base = if has_index { next()?.0 & 7 } else { operand & 7 };
    let displacement = match mode {
        0 if base != 5 => 0,
        1 => 1,
        0 | 2 => 4,
        _ => return None,
    };
    let immediate = match (map, opcode) {
        (0, 0x6b | 0x80 | 0x83 | 0xc0 | 0xc1 | 0xc6) | (1, 0x70 | 0xa4 | 0xac | 0xba | 0xc2 | 0xc4 | 0xc6) | (3, _) => {
            1
        }
        (0, 0x69 | 0x81 | 0xc7) => full_immediate,
        (0, 0xf6) if extension < 2 => 1,
        (0, 0xf7) if extension < 2 => full_immediate,
        _ => 0,
    };
    Some(position + usize::from(has_index) + displacement + immediate)
}

#[cfg(test)]
mod tests {
    #[test]
    fn accesses_of_every_shape_are_measured() {
        let instructions: [&[u8]; 14] = [
            b"\x8b\x07",                               // mov eax, [rdi]
            b"\x48\x8b\x44\x37\x10",                   // mov rax, [rdi + rsi + 16]
            b"\x41\x0f\xb6\x45\x00",                   // movzx eax, byte [r13]
            b"\x8b\x04\xf5\x00\x10\x00\x00",           // mov eax, [rsi * 8 + 4096]
            b"\x66\xc7\x07\x01\x00",                   // mov word [rdi], 1
            b"\x48\xc7\x87\x00\x01\x00\x00\x01\0\0\0", // mov qword [rdi + 256], 1
            b"\x80\x3f\x00",                           // cmp byte [rdi], 0
            b"\xf6\x07\x01",                           // test byte [rdi], 1
            b"\xf0\x48\x0f\xb1\x17",                   // lock cmpxchg [rdi], rdx
            b"\x0f\x38\xf0\x07",                       // movbe eax, [rdi]
            b"\xf3\xa4",                               // rep movsb
            b"\xc5\xfe\x6f\x46\x20",                   // vmovdqu ymm0, [rsi + 32]
            b"\xc4\xe3\x79\x16\x07\x01",               // vpextrd [rdi], xmm0, 1
            b"\x62\xe1\xfe\x48\x6f\x4c\x16\xff",       // vmovdqu64 zmm17, [rsi + rdx - 64]
        ];
        for bytes in instructions {
            assert_eq!(super::instruction_length(bytes.iter().copied()), Some(bytes.len()), "{bytes:02x?}");
        }
    }
}
