//! The stubs between Rust and compiled code, which keeps its thread in `x21`.
//!
//! Each that calls Rust has a frame record, so that a profiler finds the compiled caller. One that is a method's entry
//! starts with a fence: its caller has read that entry with a plain load, and what was stored before it must be seen.

/// From the bottom: the preserved registers, a frame record, a word of padding, and room for seven arguments.
pub const SAVED_BYTES: usize = 224;

/// The words at the start of those bytes that matter.
pub const SAVED_REGISTERS: usize = 18;

/// The same for all that a [`preserving_stub`](crate::preserving_stub) saves. From the bottom: the general registers, the
/// vector registers and a frame record.
pub const ALL_SAVED_BYTES: usize = 736;

/// The assembly that leaves the anchor. It needs the operands `pc`, `sp` and `fp`, and changes `x16`.
#[doc(hidden)]
#[macro_export]
macro_rules! leave_anchor {
    () => {
        "mov x16, sp
        str x30, [x21, {pc}]
        str x16, [x21, {sp}]
        str x29, [x21, {fp}]"
    };
}

/// The assembly that calls the operand `body` with the thread before the five words that it has got.
#[doc(hidden)]
#[macro_export]
macro_rules! call_with_thread {
    () => {
        "mov x5, x4
        mov x4, x3
        mov x3, x2
        mov x2, x1
        mov x1, x0
        mov x0, x21
        bl {body}"
    };
}

/// The assembly that saves the [`SAVED_BYTES`], and that drops them and returns.
#[doc(hidden)]
#[macro_export]
macro_rules! saved_bytes {
    (open) => {
        concat!("sub sp, sp, 224\n", $crate::callee_saved!("stp", 0), "stp x29, x30, [sp, 144]\n add x29, sp, 144")
    };
    (close) => {
        "ldp x29, x30, [sp, 144]\n add sp, sp, 224\n ret"
    };
}

/// The assembly for `stp` or `ldp` of every register that compiled code may have a value in.
#[doc(hidden)]
#[macro_export]
macro_rules! all_registers {
    ($op:literal) => {
        concat!(
            $crate::pairs!($op, 0; x0 x1 0, x2 x3 16, x4 x5 32, x6 x7 48, x8 x9 64, x10 x11 80, x12 x13 96, x14 x15 112,
                x19 x20 128, x22 x23 144, x24 x25 160, x26 x27 176, x28 x17 192),
            $crate::pairs!($op, 208; q0 q1 0, q2 q3 32, q4 q5 64, q6 q7 96, q8 q9 128, q10 q11 160, q12 q13 192,
                q14 q15 224, q16 q17 256, q18 q19 288, q20 q21 320, q22 q23 352, q24 q25 384, q26 q27 416, q28 q29 448,
                q30 q31 480),
        )
    };
}

/// The instructions of each function and stub of [`crate::transitions`].
#[doc(hidden)]
#[macro_export]
macro_rules! transition_code {
    (return_to_compiled) => {
        std::arch::naked_asm!(
            "sub sp, x1, {saved}",
            $crate::callee_saved!("ldp", 0),
            "mov sp, x1",
            "mov x29, x2",
            "mov x21, x3",
            "mov x30, x0",
            "mov x0, x4",
            "br x30",
            saved = const $crate::transitions::SAVED_BYTES,
        )
    };
    (return_preserving) => {
        std::arch::naked_asm!(
            "ldr x30, [x0, -8]",
            "sub sp, x0, {saved}",
            "mov x29, x1",
            "mov x21, x2",
            $crate::all_registers!("ldp"),
            "add sp, sp, {saved}",
            "br x30",
            saved = const $crate::transitions::ALL_SAVED_BYTES,
        )
    };
    (landing_stub, $($operands:tt)*) => {
        std::arch::naked_asm!(
            "mov sp, x29",
            "mov x29, 0",
            "mov x1, x0",
            "mov x0, x21",
            "bl {body}",
            "udf 0",
            $($operands)*
        )
    };
    (barrier_stub, $($operands:tt)*) => {
        std::arch::naked_asm!(
            "mov x1, sp",
            "str x0, [sp, -16]!",
            "mov x0, x21",
            "bl {body}",
            "mov x30, x0",
            "mov x29, x1",
            "ldr x0, [sp], 16",
            "br x30",
            $($operands)*
        )
    };
    (enter_compiled) => {
        std::arch::naked_asm!(
            $crate::open_frame!(),
            "str x21, [sp, -16]!",
            "mov x21, x3",
            "mov x16, x4",
            "cmp x2, 5",
            "b.ls 3f",
            "ldr x6, [x1, 40]",
            "subs x2, x2, 7",
            "b.lo 3f",
            "ldr x7, [x1, 48]",
            "b.eq 3f",
            "mov x9, sp",
            "sub x9, x9, x2, lsl 3",
            "and sp, x9, -16",
            "add x10, x1, 56",
            "2: sub x2, x2, 1",
            "ldr x9, [x10, x2, lsl 3]",
            "str x9, [sp, x2, lsl 3]",
            "cbnz x2, 2b",
            "3: ldr x5, [x1, 32]",
            "ldp x3, x4, [x1, 16]",
            "ldp x1, x2, [x1]",
            "blr x16",
            "ldr x21, [x29, -16]",
            $crate::close_frame!(),
        )
    };
    (method_stub, $($operands:tt)*) => {
        std::arch::naked_asm!(
            "dmb ishld",
            $crate::leave_anchor!(),
            $crate::saved_bytes!(open),
            $crate::pairs!("stp", 160; x0 x1 0, x2 x3 16, x4 x5 32, x6 x7 48),
            "add x2, sp, 168",
            "mov x1, x0",
            "mov x0, x21",
            "bl {body}",
            $crate::saved_bytes!(close),
            $($operands)*
        )
    };
    (callee_stub, $($operands:tt)*) => {
        std::arch::naked_asm!(
            "dmb ishld",
            $crate::leave_anchor!(),
            "fmov d0, x0",
            "mov x0, x21",
            "b {body}",
            $($operands)*
        )
    };
    (anchored_stub, $($operands:tt)*) => {
        std::arch::naked_asm!(
            $crate::leave_anchor!(),
            $crate::saved_bytes!(open),
            $crate::call_with_thread!(),
            $crate::saved_bytes!(close),
            $($operands)*
        )
    };
    (preserving_stub, $($operands:tt)*) => {
        std::arch::naked_asm!(
            $crate::leave_anchor!(),
            "stp x29, x30, [sp, -16]!",
            "mov x29, sp",
            "sub sp, sp, 720",
            $crate::all_registers!("stp"),
            $crate::call_with_thread!(),
            "str x0, [x21, {result}]",
            $crate::all_registers!("ldp"),
            "mov sp, x29",
            "ldp x29, x30, [sp], 16",
            "ret",
            $($operands)*
        )
    };
}
