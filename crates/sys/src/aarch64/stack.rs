//! The instructions that read and change the stack pointer.

use std::arch::asm;

#[inline(always)]
pub fn pointer() -> usize {
    let sp;
    // SAFETY: it only reads a register.
    unsafe { asm!("mov {}, sp", out(reg) sp, options(nomem, nostack, preserves_flags)) };
    sp
}

/// `stp` or `ldp` of the registers that a callee preserves, in the 160 bytes from the stack pointer on.
#[doc(hidden)]
#[macro_export]
macro_rules! preserved {
    ($op:literal) => {
        concat!($crate::callee_saved!($op, 0), $op, " x29, x30, [sp, 144]")
    };
}

/// The assembly that starts a function with a frame record.
#[doc(hidden)]
#[macro_export]
macro_rules! open_frame {
    () => {
        ".cfi_startproc
        stp x29, x30, [sp, -16]!
        .cfi_def_cfa_offset 16
        .cfi_offset x29, -16
        .cfi_offset x30, -8
        mov x29, sp
        .cfi_def_cfa_register x29"
    };
}

/// The assembly that ends such a function, wherever its stack pointer is.
#[doc(hidden)]
#[macro_export]
macro_rules! close_frame {
    () => {
        "mov sp, x29
        ldp x29, x30, [sp], 16
        .cfi_def_cfa sp, 0
        .cfi_restore x29
        .cfi_restore x30
        ret
        .cfi_endproc"
    };
}

/// The assembly for `stp` or `ldp` of pairs of registers, each at its offset from `sp + $start`.
#[doc(hidden)]
#[macro_export]
macro_rules! pairs {
    ($op:literal, $start:literal; $($first:ident $second:ident $offset:literal),*) => {
        concat!($($op, " ", stringify!($first), ", ", stringify!($second), ", [sp, ", $start, " + ", $offset, "]\n"),*)
    };
}

/// Likewise for the 144 bytes that a callee preserves, besides the frame record.
#[doc(hidden)]
#[macro_export]
macro_rules! callee_saved {
    ($op:literal, $start:literal) => {
        $crate::pairs!($op, $start; x19 x20 0, x21 x22 16, x23 x24 32, x25 x26 48, x27 x28 64, d8 d9 80, d10 d11 96,
            d12 d13 112, d14 d15 128)
    };
}

/// The instructions of each function of [`crate::stack`].
#[doc(hidden)]
#[macro_export]
macro_rules! stack_code {
    (switch) => {
        std::arch::naked_asm!(
            "sub sp, sp, 160",
            $crate::preserved!("stp"),
            "mov x9, sp",
            "str x9, [x0]",
            "mov sp, x1",
            $crate::preserved!("ldp"),
            "add sp, sp, 160",
            "ret",
        )
    };
    (start) => {
        std::arch::naked_asm!(
            ".cfi_startproc",
            ".cfi_undefined x30",
            "sub sp, sp, 160",
            $crate::preserved!("stp"),
            "mov x9, sp",
            "str x9, [x0]",
            "cmp x1, 0",
            "csel x1, x9, x1, eq",
            "sub x1, x1, x2",
            "mov sp, x1",
            "mov x0, x3",
            "mov x29, 0",
            "blr x4",
            "udf 0",
            ".cfi_endproc",
        )
    };
    (call_below_area) => {
        std::arch::naked_asm!($crate::open_frame!(), "sub sp, sp, x0", "mov x0, sp", "blr x2", $crate::close_frame!(),)
    };
    (call_on) => {
        std::arch::naked_asm!($crate::open_frame!(), "mov sp, x0", "blr x1", "udf 0", ".cfi_endproc",)
    };
}
