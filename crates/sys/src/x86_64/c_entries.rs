//! Being called by C with any signature.

/// Defines a variadic C function with `$fixed` integer parameters. It calls `$target` with those and a `va_list`.
/// Rust cannot define such a function itself.
#[macro_export]
macro_rules! variadic {
    (@register 0) => { "rdi" };
    (@register 1) => { "rsi" };
    (@register 2) => { "rdx" };
    (@register 3) => { "rcx" };
    (@register 4) => { "r8" };
    ($(#[$attribute:meta])* $visibility:vis fn $name:ident($fixed:tt) => $target:path) => {
        $(#[$attribute])*
        #[unsafe(naked)]
        $visibility unsafe extern "C" fn $name() {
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
                concat!("lea ", $crate::variadic!(@register $fixed), ", [rsp + 176]"),
                "call {target}",
                "add rsp, 216",
                ".cfi_def_cfa_offset 8",
                "ret",
                ".cfi_endproc",
                fixed = const $fixed,
                target = sym $target,
            )
        }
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

/// Defines `$count` C functions that take any arguments, and `$address`, which gives the address of each. They call
/// `$target` with a `va_list` of all their arguments, and their index.
#[macro_export]
macro_rules! numbered_entries {
    (fn $address:ident[$count:expr] => $target:path) => {
        fn $address(index: usize) -> usize {
            use $crate::c_calls::{Registers, VaList};
            const SPACING: usize = 16;

            /// Each leaves an address within itself in `r11`.
            #[unsafe(naked)]
            unsafe extern "C" fn entries() {
                std::arch::naked_asm!(
                    ".rept {count}",
                    ".balign {spacing}",
                    "lea r11, [rip]",
                    "jmp {next}",
                    ".endr",
                    count = const $count,
                    spacing = const SPACING,
                    next = sym gather_arguments,
                )
            }
            $crate::variadic!(fn gather_arguments(0) => add_place);

            #[unsafe(naked)]
            unsafe extern "C" fn add_place() {
                std::arch::naked_asm!("mov rsi, r11", "jmp {}", sym finish)
            }

            unsafe extern "C" fn finish(list: &mut VaList, place: usize) -> Registers {
                // SAFETY: C has called that entry.
                unsafe { $target(list, (place - $address(0)) / SPACING) }
            }

            (entries as *const ()).addr().next_multiple_of(SPACING) + index * SPACING
        }
    };
}

/// Defines `$entry`, for a [`Trampoline`] to jump to. It calls the `extern "C"` function `$serve` with the trampoline's
/// data, the argument registers, the address of the stack arguments, and room for the result registers.
#[macro_export]
macro_rules! trampoline_entry {
    (fn $entry:ident => $serve:path) => {
        #[unsafe(naked)]
        unsafe extern "C" fn $entry() {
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
        }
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

    /// `entry` is one that [`trampoline_entry`] has defined.
    pub fn new(data: usize, entry: unsafe extern "C" fn()) -> Trampoline {
        let entry = entry as usize;
        Trampoline { load_data: [0x49, 0xba], data, load_entry: [0x49, 0xbb], entry, jump: [0x41, 0xff, 0xe3] }
    }

    pub fn data(&self) -> usize {
        self.data
    }
}
