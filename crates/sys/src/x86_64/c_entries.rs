//! The instructions for being called by C.

/// The bytes from one of the [`numbered_entries`](crate::numbered_entries) to the next.
pub const ENTRY_SPACING: usize = 16;

/// The instructions of each function that a macro of [`crate::c_entries`] defines.
#[doc(hidden)]
#[macro_export]
macro_rules! entry_code {
    (@register 0) => { "rdi" };
    (@register 1) => { "rsi" };
    (@register 2) => { "rdx" };
    (@register 3) => { "rcx" };
    (@register 4) => { "r8" };
    (variadic, $fixed:tt, $target:path) => {
        std::arch::naked_asm!(
            ".cfi_startproc",
            "sub rsp, 216",
            ".cfi_def_cfa_offset 224",
            "mov [rsp], rdi",
            "mov [rsp + 8], rsi",
            "mov [rsp + 16], rdx",
            "mov [rsp + 24], rcx",
            "mov [rsp + 32], r8",
            "mov [rsp + 40], r9",
            ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
            "movaps [rsp + 48 + 16 * \\n], xmm\\n",
            ".endr",
            "mov dword ptr [rsp + 176], {fixed} * 8",
            "mov dword ptr [rsp + 180], 48",
            "lea rax, [rsp + 224]",
            "mov [rsp + 184], rax",
            "mov [rsp + 192], rsp",
            concat!("lea ", $crate::entry_code!(@register $fixed), ", [rsp + 176]"),
            "call {target}",
            "add rsp, 216",
            ".cfi_def_cfa_offset 8",
            "ret",
            ".cfi_endproc",
            fixed = const $fixed,
            target = sym $target,
        )
    };
    (numbered, $count:expr, $next:path) => {
        std::arch::naked_asm!(
            ".rept {count}",
            ".balign {spacing}",
            "lea r11, [rip]",
            "jmp {next}",
            ".endr",
            count = const $count,
            spacing = const $crate::c_entries::ENTRY_SPACING,
            next = sym $next,
        )
    };
    (add_place, $next:path) => {
        std::arch::naked_asm!("mov rsi, r11", "jmp {}", sym $next)
    };
    (trampoline, $serve:path) => {
        std::arch::naked_asm!(
            ".cfi_startproc",
            "sub rsp, 152",
            ".cfi_def_cfa_offset 160",
            "mov [rsp], rdi",
            "mov [rsp + 8], rsi",
            "mov [rsp + 16], rdx",
            "mov [rsp + 24], rcx",
            "mov [rsp + 32], r8",
            "mov [rsp + 40], r9",
            ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
            "movq qword ptr [rsp + 48 + 8 * \\n], xmm\\n",
            ".endr",
            "mov rdi, r10",
            "mov rsi, rsp",
            "lea rdx, [rsp + 160]",
            "lea rcx, [rsp + 112]",
            "call {serve}",
            "mov rax, [rsp + 112]",
            "mov rdx, [rsp + 120]",
            "movq xmm0, qword ptr [rsp + 128]",
            "movq xmm1, qword ptr [rsp + 136]",
            "add rsp, 152",
            ".cfi_def_cfa_offset 8",
            "ret",
            ".cfi_endproc",
            serve = sym $serve,
        )
    };
    (program, $begin:path) => {
        std::arch::naked_asm!("xor ebp, ebp", "mov rdi, rsp", "and rsp, -16", "call {}", sym $begin)
    };
}

/// The address for C to call `$function` at, which returns [`Registers`](crate::c_calls::Registers) and has no stack
/// arguments.
#[macro_export]
macro_rules! returning_registers {
    ($function:path) => {
        $function as *const ()
    };
}

/// The code of a C function that carries a word of data: `mov r10, data; mov r11, entry; jmp r11`.
#[repr(C, packed)]
pub struct Trampoline {
    load_data: [u8; 2],
    data: usize,
    load_entry: [u8; 2],
    entry: usize,
    jump: [u8; 3],
}

impl Trampoline {
    /// What takes the place of one that must not be called again.
    pub const TRAP: Trampoline =
        Trampoline { load_data: [0xcc; 2], data: 0, load_entry: [0xcc; 2], entry: 0, jump: [0xcc; 3] };

    /// `entry` is one that [`trampoline_entry`](crate::trampoline_entry) has defined.
    pub fn new(data: usize, entry: unsafe extern "C" fn()) -> Trampoline {
        let entry = entry as usize;
        Trampoline { load_data: [0x49, 0xba], data, load_entry: [0x49, 0xbb], entry, jump: [0x41, 0xff, 0xe3] }
    }

    pub fn data(&self) -> usize {
        self.data
    }
}
