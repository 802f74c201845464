//! Being called by C with any signature.
//!
//! Rust returns [`Registers`](crate::c_calls::Registers) in `x0` and `x1`, so the stubs move the second to `d0`.

/// Defines a variadic C function with `$fixed` integer parameters. It calls `$target` with those and a `va_list`.
/// Rust cannot define such a function itself.
#[macro_export]
macro_rules! variadic {
    ($(#[$attribute:meta])* $visibility:vis fn $name:ident($fixed:tt) => $target:path) => {
        $(#[$attribute])*
        #[unsafe(naked)]
        $visibility unsafe extern "C" fn $name() {
            std::arch::naked_asm!(
                $crate::open_frame!(),
                "sub sp, sp, 224",
                $crate::pairs!("stp", 32; q0 q1 0, q2 q3 32, q4 q5 64, q6 q7 96, x0 x1 128, x2 x3 144, x4 x5 160, x6 x7 176),
                "add x10, x29, 16",
                "stp x10, x29, [sp]",
                "add x10, sp, 160",
                "str x10, [sp, 16]",
                "mov w10, {fixed} * 8 - 64",
                "mov w11, -128",
                "stp w10, w11, [sp, 24]",
                "mov x{fixed}, sp",
                "bl {target}",
                "fmov d0, x1",
                $crate::close_frame!(),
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
    ($function:path) => {{
        #[unsafe(naked)]
        unsafe extern "C" fn stub() {
            std::arch::naked_asm!($crate::open_frame!(), "bl {}", "fmov d0, x1", $crate::close_frame!(), sym $function)
        }
        stub as *const ()
    }};
}

/// Defines `$count` C functions that take any arguments, and `$address`, which gives the address of each. They call
/// `$target` with a `va_list` of all their arguments, and their index.
#[macro_export]
macro_rules! numbered_entries {
    (fn $address:ident[$count:expr] => $target:path) => {
        fn $address(index: usize) -> usize {
            use $crate::c_calls::{Registers, VaList};
            const SPACING: usize = 8;

            /// Each leaves its own address in `x9`.
            #[unsafe(naked)]
            unsafe extern "C" fn entries() {
                std::arch::naked_asm!(
                    ".rept {count}",
                    "adr x9, .",
                    "b {next}",
                    ".endr",
                    count = const $count,
                    next = sym gather_arguments,
                )
            }
            $crate::variadic!(fn gather_arguments(0) => add_place);

            #[unsafe(naked)]
            unsafe extern "C" fn add_place() {
                std::arch::naked_asm!("mov x1, x9", "b {}", sym finish)
            }

            unsafe extern "C" fn finish(list: &mut VaList, place: usize) -> Registers {
                // SAFETY: C has called that entry.
                unsafe { $target(list, (place - $address(0)) / SPACING) }
            }

            (entries as *const ()).addr() + index * SPACING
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
                $crate::open_frame!(),
                "sub sp, sp, 192",
                $crate::pairs!("stp", 48; x0 x1 0, x2 x3 16, x4 x5 32, x6 x7 48, d0 d1 72, d2 d3 88, d4 d5 104, d6 d7 120),
                "str x8, [sp, 48 + 64]",
                "mov x0, x9",
                "add x1, sp, 48",
                "add x2, x29, 16",
                "mov x3, sp",
                "bl {serve}",
                $crate::pairs!("ldp", 0; x0 x1 0, d0 d1 16, d2 d3 32),
                $crate::close_frame!(),
                serve = sym $serve,
            )
        }
    };
}

/// The code of a C function that carries a word of data: `ldr x9, data; ldr x16, entry; br x16`.
#[repr(C)]
pub struct Trampoline {
    code: [u32; 4],
    data: usize,
    entry: usize,
}

impl Trampoline {
    /// What takes the place of one that must not be called again. Zero is no instruction, and no function's address.
    pub const TRAP: Trampoline = Trampoline { code: [0; 4], data: 0, entry: 0 };

    /// `entry` is one that [`trampoline_entry`] has defined.
    pub fn new(data: usize, entry: unsafe extern "C" fn()) -> Trampoline {
        Trampoline { code: [0x5800_0089, 0x5800_00b0, 0xd61f_0200, 0], data, entry: entry as usize }
    }

    pub fn data(&self) -> usize {
        self.data
    }
}
