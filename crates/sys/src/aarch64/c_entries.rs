//! The instructions for being called by C.
//!
//! Rust returns [`Registers`](crate::c_calls::Registers) in `x0` and `x1`, so the stubs move the second to `d0`.

/// The bytes from one of the [`numbered_entries`](crate::numbered_entries) to the next.
pub const ENTRY_SPACING: usize = 8;

/// The instructions of each function that a macro of [`crate::c_entries`] defines.
#[doc(hidden)]
#[macro_export]
macro_rules! entry_code {
    (variadic, $fixed:tt, $target:path) => {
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
    };
    (numbered, $count:expr, $next:path) => {
        std::arch::naked_asm!(
            ".rept {count}",
            ".balign {spacing}",
            "adr x9, .",
            "b {next}",
            ".endr",
            count = const $count,
            spacing = const $crate::c_entries::ENTRY_SPACING,
            next = sym $next,
        )
    };
    (add_place, $next:path) => {
        std::arch::naked_asm!("mov x1, x9", "b {}", sym $next)
    };
    (trampoline, $serve:path) => {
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
    };
    (program, $begin:path) => {
        std::arch::naked_asm!("mov x29, 0", "mov x30, 0", "mov x0, sp", "bl {}", sym $begin)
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

    /// `entry` is one that [`trampoline_entry`](crate::trampoline_entry) has defined.
    pub fn new(data: usize, entry: unsafe extern "C" fn()) -> Trampoline {
        Trampoline { code: [0x5800_0089, 0x5800_00b0, 0xd61f_0200, 0], data, entry: entry as usize }
    }

    pub fn data(&self) -> usize {
        self.data
    }
}
