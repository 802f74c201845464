//! The register instruction set.
//!
//! A register is a word of the frame. Every write fills the whole word, so that a copy can forward it. Unless noted, an
//! instruction writes register `a`, and reads `b` and `c`. `k` is its constant, and `x` and `y` are that constant's halves.

use std::sync::atomic::{AtomicU16, AtomicU32, Ordering};

use jvm_runtime::BasicType;

pub(crate) type Register = u16;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(u16)]
#[rustfmt::skip]
pub(crate) enum Opcode {
    Move, Constant,
    /// Loads the root slot at address `k`.
    LoadRoot,

    Add, Sub, Mul, And, Or, Xor,
    DivInt, RemInt, ShlInt, ShrInt, UshrInt, DivLong, RemLong, ShlLong, ShrLong, UshrLong,
    // These take `k` in place of `c`. A constant divisor is neither 0 nor -1.
    AddK, MulK, AndK, OrK, XorK, DivIntK, RemIntK, ShrIntK, UshrIntK, ShrLongK, UshrLongK,
    AddFloat, SubFloat, MulFloat, DivFloat, RemFloat, AddDouble, SubDouble, MulDouble, DivDouble, RemDouble,
    IntToLong, IntToFloat, IntToDouble, IntToByte, IntToShort, LongToFloat, LongToDouble,
    FloatToInt, FloatToLong, FloatToDouble, DoubleToInt, DoubleToLong, DoubleToFloat,
    // `k` is the result for unordered operands.
    CompareLong, CompareFloat, CompareDouble,

    // Branches compare `a` with `b` or with `y`, and jump by `x` bytes. They have a site.
    IfEq, IfNe, IfLt, IfLe, IfEqK, IfNeK, IfLtK, IfGeK, IfGtK, IfLeK,
    IfEqWord, IfNeWord, IfLtLong, IfLeLong, IfNull, IfNonNull,
    Goto,
    /// The only backward jump. It adds `c` to the `int` in `b`, polls, and jumps by `x` bytes. `y` is the target's pc, and
    /// `a` says whether the operand stack is empty.
    Loop,
    /// Jumps by the [`crate::translation::SwitchTable`] at address `k`, on `b`.
    Switch,
    /// Returns `b & k`.
    Return,
    Throw,

    // Array accesses move `a` from or to element `c` of `b`.
    ArrayLength, LoadByte, LoadChar, LoadShort, Load32, Load64, LoadReference,
    StoreByte, Store16, Store32, Store64, StoreReference,

    // Field accesses move `a` from or to offset `x` of `b`; static ones, from or to address `k`.
    GetByte, GetChar, GetShort, Get32, Get64, GetReference,
    PutBoolean, Put8, Put16, Put32, Put64, PutReference,
    /// For these two, `y` is the field's index in [`TYPES`].
    GetVolatile, PutVolatile,
    GetStatic32, GetStatic64, GetStaticReference, PutStatic32, PutStatic64, PutStaticReference,
    /// For the rarer static accesses, and the volatile ones, `x` is the field.
    GetStatic, PutStatic,

    // `x` is the class. An array's length is in `b`; the lengths of a multi-array are in the `c` registers from `b`.
    New, NewArray, NewMultiArray,
    /// Ends the constructor of `Object` for `b`.
    MakeFinalizable,
    // They test `b`, and have a site.
    CheckCast, InstanceOf,
    MonitorEnter, MonitorExit,
    // For [`crate::locking`]: `a` holds the monitors that the frame has entered.
    CheckedEnter, CheckedExit, CheckReleased,

    // A call is `c` slots long, and has `b` arguments. Its second slot holds the first four argument registers and its
    // site, and each further slot holds eight more registers.
    /// `x` is the method, which is static or has a receiver that cannot be null.
    CallStatic,
    CallDirect,
    /// Like `CallDirect`, once the receiver is seen to implement the interface `y`.
    CallInInterface,
    /// `x` is the vtable index.
    CallVirtual,
    /// `x` is the method, and `y` the referenced interface if that is not the method's own.
    CallInterface,
    /// `k` is the address of a `Linked`.
    CallLinked,

    /// Precedes each instruction of [probed](crate::probes) code. `a` has the interests that it serves, `b` is the register
    /// above the operand stack, and `x` is not zero at a breakpoint.
    Probe,

    // These resolve their constant, and rewrite themselves as one of the above.
    LinkConstant, LinkGetField, LinkPutField, LinkGetStatic, LinkPutStatic, LinkNew, LinkNewArray, LinkNewMultiArray,
    LinkCheckCast, LinkInstanceOf, LinkStatic, LinkSpecial, LinkVirtual, LinkInterface, LinkDynamic,
    /// Becomes the `Constant` that is the mirror of the method's class.
    LinkMirror,
    /// Its constant is the element's index in [`TYPES`].
    LinkNewPrimitiveArray,
}

/// The types that an instruction can name by index.
pub(crate) const TYPES: [BasicType; 9] = {
    use BasicType::*;
    [Boolean, Byte, Char, Short, Int, Long, Float, Double, Reference]
};

pub(crate) fn type_index(basic_type: BasicType) -> u16 {
    TYPES.iter().position(|&known| known == basic_type).expect("no field or element is void") as u16
}

/// One slot of translated code. In profiling code, an instruction that has a site is followed by a slot whose `k` is the
/// site's address.
///
/// Threads may race to rewrite an instruction. They all store the same values, and the opcode last.
#[derive(Default)]
#[repr(C, align(16))]
pub(crate) struct Op {
    opcode: AtomicU16,
    pub(crate) a: u16,
    pub(crate) b: u16,
    pub(crate) c: u16,
    halves: [AtomicU32; 2],
}

impl Op {
    pub(crate) fn new(opcode: Opcode, [a, b, c]: [u16; 3], k: u64) -> Op {
        Op::operands([opcode as u16, a, b, c], k)
    }

    /// A slot that only continues the instruction before it.
    pub(crate) fn operands([first, a, b, c]: [u16; 4], k: u64) -> Op {
        Op { opcode: first.into(), a, b, c, halves: [k as u32, (k >> 32) as u32].map(AtomicU32::new) }
    }

    pub(crate) fn to_bits(&self) -> u128 {
        let fields = [self.opcode.load(Ordering::Relaxed), self.a, self.b, self.c];
        fields.into_iter().rev().fold(self.k().into(), |bits, field| bits << 16 | u128::from(field))
    }

    pub(crate) fn from_bits(bits: u128) -> Op {
        Op::operands([0, 16, 32, 48].map(|shift| (bits >> shift) as u16), (bits >> 64) as u64)
    }

    /// # Safety
    /// This is the first slot of an instruction.
    #[inline(always)]
    pub(crate) unsafe fn opcode(&self) -> Opcode {
        // SAFETY: a first slot only ever holds an opcode.
        unsafe { std::mem::transmute::<u16, Opcode>(self.opcode.load(Ordering::Acquire)) }
    }

    /// The number of slots that the instruction has, in code that has sites.
    ///
    /// # Safety
    /// As for [`Op::opcode`].
    pub(crate) unsafe fn length(&self) -> usize {
        use Opcode::*;
        // SAFETY: the caller's promise.
        match unsafe { self.opcode() } {
            opcode if (IfEq as u16..=IfNonNull as u16).contains(&(opcode as u16)) => 2,
            CheckCast | InstanceOf | LinkCheckCast | LinkInstanceOf => 2,
            CallStatic | CallDirect | CallInInterface | CallVirtual | CallInterface | CallLinked => self.c.into(),
            LinkStatic | LinkSpecial | LinkVirtual | LinkInterface | LinkDynamic => self.c.into(),
            _ => 1,
        }
    }

    #[inline(always)]
    pub(crate) fn x(&self) -> u32 {
        self.halves[0].load(Ordering::Relaxed)
    }

    #[inline(always)]
    pub(crate) fn y(&self) -> u32 {
        self.halves[1].load(Ordering::Relaxed)
    }

    #[inline(always)]
    pub(crate) fn k(&self) -> u64 {
        // SAFETY: the halves are adjacent and aligned, and no longer change once the opcode that reads them is stored.
        unsafe { self.halves.as_ptr().cast::<u64>().read_volatile() }
    }

    pub(crate) fn set_x(&self, x: u32) {
        self.halves[0].store(x, Ordering::Relaxed);
    }

    pub(crate) fn set_k(&self, k: u64) {
        self.set_x(k as u32);
        self.halves[1].store((k >> 32) as u32, Ordering::Relaxed);
    }

    pub(crate) fn rewrite(&self, opcode: Opcode, k: u64) {
        self.set_k(k);
        self.opcode.store(opcode as u16, Ordering::Release);
    }
}

/// The address of the register number of a call's argument.
#[inline(always)]
pub(crate) fn argument(call: *const Op, index: usize) -> *const Register {
    // The site's address takes the place of four registers.
    call.wrapping_add(1).cast::<Register>().wrapping_add(if index < 4 { index } else { index + 4 })
}
