//! The operations of the IR, and what each may do.

use super::{ClassId, MethodId, ObjectId, Value};
pub(crate) use crate::leaves::Leaf;
pub(crate) use jvm_runtime::compiled::Helper;
pub(crate) use jvm_sys::vectors::{Comparison, Lane, Lanewise, Operation, Shape};

/// The type of a value. Addresses of VM records are `Long`s.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub(crate) enum Ty {
    #[default]
    Void,
    Int,
    Long,
    Float,
    Double,
    Ref,
    Vector(Shape),
}

impl Ty {
    pub(crate) fn is_integer(self) -> bool {
        matches!(self, Ty::Int | Ty::Long)
    }

    pub(crate) fn is_float(self) -> bool {
        matches!(self, Ty::Float | Ty::Double)
    }

    /// Whether the type takes two slots of a frame (JVMS §2.6.1).
    pub(crate) fn is_wide(self) -> bool {
        matches!(self, Ty::Long | Ty::Double)
    }

    /// A number counts as a vector of one lane.
    pub(crate) fn shape(self) -> Option<Shape> {
        Some(Shape::scalar(match self {
            Ty::Int => Lane::I32,
            Ty::Long => Lane::I64,
            Ty::Float => Lane::F32,
            Ty::Double => Lane::F64,
            Ty::Vector(shape) => return Some(shape),
            Ty::Void | Ty::Ref => return None,
        }))
    }

    pub(crate) fn is_vector(self) -> bool {
        matches!(self, Ty::Vector(_))
    }

    pub(crate) fn bits(self) -> i64 {
        if matches!(self, Ty::Int | Ty::Float) { 32 } else { 64 }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Op {
    /// The bits of a number, or null.
    Const(i64),
    Object(ObjectId),
    /// The address of a class record.
    Class(ClassId),
    /// The address of a method record.
    Method(MethodId),
    /// An allocation that escape analysis removed. Only frame states refer to it.
    Virtual,
    /// A vector that routines keep at this word of their area. Only frame states refer to it.
    Home(u32),
    Param,
    /// A node that was replaced.
    Alias(Value),

    Unary(Unary),
    Binary(Binary),
    /// `a * b + c`, rounded once.
    Fma,
    /// -1, 0 or 1 as `a` is less than, equal to or greater than `b`, and the operand here if they are unordered.
    Compare(i8),
    /// 1 if the test holds for `a, b`, else 0.
    Test(Test),
    /// `a, b, x, y`: `x` if the test holds for `a, b`, else `y`.
    Select(Test),
    Vector(Operation),
    /// Operands: those of the place, and perhaps a mask. An index counts lanes.
    VectorLoad(Place),
    /// Operands: those of the place, the vector, and perhaps a mask.
    VectorStore(Place),
    /// The address of a place, whose elements have so many bytes. It is valid until the next safepoint.
    Address(Place, u8),
    /// Runs this one of [`super::Graph::routines`].
    Routine(u32),
    /// A number that the last routine has left at this word of its area.
    Output(u32),
    /// The length of a non-null array.
    Length,
    /// The class record of a non-null object.
    ClassOf,
    /// The running thread's record.
    Thread,
    /// The address of a buffer that holds the operands as words, valid until the next call has returned.
    Buffer,
    /// The method that a class selects for this interface method, or zero if the call throws.
    FindInterfaceMethod(MethodId),
    /// Operands: those of the place.
    Load(Access),
    /// Operands: those of the place, and the value.
    Store(Access),
    /// Operands: those of the place, and those of the update. Gives the previous value.
    Atomic(Access, Update),
    /// The compiler moves no access across it, and the processor none that the order forbids.
    Fence(Order),
    /// Keeps its operand reachable up to here.
    KeepAlive,
    /// Does nothing. Its state lets escape analysis move an allocation here.
    Checkpoint,
    /// Allocations deoptimise when memory runs out, so that the interpreter throws.
    New(ClassId),
    /// Operand: a length that is not negative.
    NewArray(ClassId, Mem),
    /// `number, cache, length`: what `Integer.valueOf` or `Long.valueOf` gives. The access is that of its value.
    Box(Access),
    /// Its state is the one after the lock is taken.
    Lock,
    /// Deoptimises, if it has a state, when the thread does not own the lock.
    Unlock,

    /// Operands: the method record and its arguments.
    Call(OnThrow),
    /// A call into the runtime that may collect or throw.
    Runtime(Helper, OnThrow),
    /// A call into the runtime that does neither.
    Leaf(Leaf),
    /// The exception that the call before [`Op::Catch`] threw; the first node of its second successor.
    Caught,
    /// Makes its operand the pending exception. [`Op::Return`] or [`Op::Deoptimise`] follows.
    Raise,

    /// Deoptimises unless the test holds for `a, b`.
    Guard(Test, Reason),
    Poll(Poll),

    Jump,
    /// To the first successor if the test holds for `a, b`, else to the second.
    Branch(Test),
    /// Through the numbered table of [`super::Graph::switches`]; the first successor is the default.
    Switch(u32),
    /// To the second successor if the call just before threw, else to the first.
    Catch,
    /// Without an operand it also serves to leave with an exception pending.
    Return,
    Deoptimise(Reason),
    Unreachable,
}

impl Op {
    pub(crate) fn is_constant(self) -> bool {
        matches!(self, Op::Const(_) | Op::Object(_) | Op::Class(_) | Op::Method(_))
    }

    /// Whether the result depends on the operands alone. It may still be valid only after a check.
    pub(crate) fn is_pure(self) -> bool {
        match self {
            Op::Unary(_) | Op::Binary(_) | Op::Fma | Op::Compare(_) | Op::Test(_) | Op::Select(_) => true,
            Op::Length | Op::ClassOf | Op::Thread | Op::Vector(_) | Op::VectorLoad(Place::Fixed(_)) => true,
            Op::Leaf(leaf) => leaf.effect() == Effect::None,
            Op::Load(access) => matches!(access.place, Place::Fixed(_)),
            _ => false,
        }
    }

    /// Whether the node can go if nothing uses its value.
    pub(crate) fn is_removable(self) -> bool {
        match self {
            Op::Load(access) => access.order == Order::Plain,
            Op::FindInterfaceMethod(_) | Op::New(_) | Op::Box(_) => true,
            Op::VectorLoad(_) | Op::Address(..) | Op::Output(_) => true,
            _ => self.is_pure(),
        }
    }

    /// Whether any field or element may have another value afterwards.
    pub(crate) fn clobbers_memory(self) -> bool {
        match self {
            Op::Load(access) => access.order != Order::Plain,
            Op::Store(Access { place, .. }) | Op::VectorStore(place) => place == Place::Raw,
            Op::Fence(order) => order != Order::Release,
            Op::Atomic(..) | Op::Lock | Op::Call(_) | Op::Runtime(..) | Op::Routine(_) => true,
            Op::Leaf(leaf) => leaf.effect() == Effect::Any,
            _ => false,
        }
    }

    /// Whether any element of any array may have another value afterwards.
    pub(crate) fn clobbers_elements(self) -> bool {
        matches!(self, Op::Leaf(leaf) if leaf.effect() == Effect::Elements)
    }

    /// Whether any element that is a number may have another value afterwards.
    pub(crate) fn clobbers_numbers(self) -> bool {
        matches!(self, Op::VectorStore(Place::Element | Place::Bytes) | Op::Store(Access { place: Place::Bytes, .. }))
    }

    pub(crate) fn is_on_vectors(self) -> bool {
        matches!(self, Op::Vector(_) | Op::VectorLoad(_) | Op::VectorStore(_))
    }

    /// Whether it gives an object that nothing else refers to.
    pub(crate) fn is_new(self) -> bool {
        matches!(self, Op::New(_) | Op::NewArray(..))
    }

    /// Whether this always calls code that may collect.
    pub(crate) fn is_call(self) -> bool {
        matches!(self, Op::Call(_) | Op::Runtime(..))
    }

    /// Whether objects may move during the node.
    pub(crate) fn is_safepoint(self) -> bool {
        self.is_call() || matches!(self, Op::New(_) | Op::NewArray(..) | Op::Lock | Op::Poll(_))
    }

    /// Whether the VM's own code may run during the node.
    pub(crate) fn enters_vm(self) -> bool {
        self.is_safepoint() || matches!(self, Op::Leaf(_))
    }

    /// The test on the first two operands, for the operations that have one.
    pub(crate) fn test(self) -> Option<Test> {
        match self {
            Op::Test(test) | Op::Select(test) | Op::Guard(test, _) | Op::Branch(test) => Some(test),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Unary {
    Neg,
    Abs,
    Sqrt,
    Floor,
    Ceil,
    Rint,
    /// A numeric conversion to the node's type (JVMS §2.11.4).
    Convert,
    /// The same bits as the node's type.
    Bits,
    ToByte,
    ToChar,
    ToShort,
    LeadingZeros,
    TrailingZeros,
    BitCount,
    ReverseBytes,
    ReverseBits,
}

/// Shift counts are masked as in Java. Integer divisions need a divisor that is not zero.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Binary {
    Add,
    Sub,
    Mul,
    MulHigh,
    UnsignedMulHigh,
    Div,
    Rem,
    UnsignedDiv,
    UnsignedRem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    Ushr,
    RotateLeft,
    Min,
    Max,
}

impl Binary {
    pub(crate) fn commutes(self) -> bool {
        use Binary::*;
        matches!(self, Add | Mul | MulHigh | UnsignedMulHigh | And | Or | Xor | Min | Max)
    }

    pub(crate) fn divides(self) -> bool {
        matches!(self, Binary::Div | Binary::Rem | Binary::UnsignedDiv | Binary::UnsignedRem)
    }

    pub(crate) fn shifts(self) -> bool {
        matches!(self, Binary::Shl | Binary::Shr | Binary::Ushr | Binary::RotateLeft)
    }
}

/// A relation between two values.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Relation {
    Eq,
    Lt,
    /// Only for floating point, where it is not the negation of `Lt`.
    Le,
    /// Unsigned less than.
    Below,
    /// The exact result of `Add`, `Sub` or `Mul` does not fit the operands' type.
    Overflows(Binary),
    /// An object and a class record; false for null.
    InstanceOf,
    /// An object and a class record; true for null.
    Castable,
    /// Two class records.
    Subtype,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct Test {
    pub(crate) relation: Relation,
    pub(crate) negated: bool,
}

/// A test with its operands.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct Condition {
    pub(crate) test: Test,
    pub(crate) a: Value,
    pub(crate) b: Value,
}

impl Relation {
    pub(crate) fn of(self, a: Value, b: Value) -> Condition {
        Condition { test: Test { relation: self, negated: false }, a, b }
    }
}

impl Test {
    pub(crate) fn on(self, operands: &[Value]) -> Condition {
        Condition { test: self, a: operands[0], b: operands[1] }
    }
}

impl Condition {
    pub(crate) fn negated_if(mut self, negate: bool) -> Condition {
        self.test.negated ^= negate;
        self
    }
}

impl std::ops::Not for Condition {
    type Output = Condition;

    fn not(self) -> Condition {
        self.negated_if(true)
    }
}

/// How a value is held in memory.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Mem {
    I8,
    U8,
    I16,
    U16,
    I32,
    /// The compact form of a VM record, or zero.
    Record,
    I64,
    F32,
    F64,
    /// A compressed reference, as in the heap.
    Ref,
    /// A plain reference, as in a root slot.
    Root,
}

impl Mem {
    pub(crate) fn ty(self) -> Ty {
        match self {
            Mem::I8 | Mem::U8 | Mem::I16 | Mem::U16 | Mem::I32 => Ty::Int,
            Mem::Record | Mem::I64 => Ty::Long,
            Mem::F32 => Ty::Float,
            Mem::F64 => Ty::Double,
            Mem::Ref | Mem::Root => Ty::Ref,
        }
    }

    pub(crate) fn lane(self) -> Option<Lane> {
        match self {
            Mem::I8 | Mem::U8 => Some(Lane::I8),
            Mem::I16 | Mem::U16 => Some(Lane::I16),
            Mem::Record => None,
            _ => Some(self.ty().shape()?.lane),
        }
    }

    pub(crate) fn log2_size(self) -> u8 {
        match self {
            Mem::I8 | Mem::U8 => 0,
            Mem::I16 | Mem::U16 => 1,
            Mem::I32 | Mem::Record | Mem::F32 | Mem::Ref => 2,
            Mem::I64 | Mem::F64 | Mem::Root => 3,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Place {
    /// Operand: a non-null object. The class is the one that declares the field.
    Field(ClassId, u32),
    /// Operands: a non-null array and an index within its bounds.
    Element,
    /// Operands: an object or null, and a byte offset. It may be any memory at all.
    Raw,
    /// Operands: an array of numbers or null, and a byte offset.
    Bytes,
    /// Operand: an object or the address of a record, whose content at this offset never changes.
    Fixed(i32),
    /// Operand: an object or the address of a record, whose content at this offset the VM changes.
    Vm(i32),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct Access {
    pub(crate) place: Place,
    pub(crate) mem: Mem,
    /// Of a load or a store. An atomic update is always volatile.
    pub(crate) order: Order,
}

/// Which accesses other threads must see before or after an operation.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Order {
    Plain,
    /// Earlier stores come before this one.
    Publish,
    /// Later accesses come after this load. A volatile load is one.
    Acquire,
    /// Earlier accesses come before this store.
    Release,
    /// Earlier accesses come before later ones. A volatile store is an [`Update::Exchange`].
    Volatile,
}

impl Access {
    pub(crate) fn plain(place: Place, mem: Mem) -> Access {
        Access { place, mem, order: Order::Plain }
    }

    /// Storing a reference publishes its object: whoever loads it sees the header and the final fields (JLS §17.5). No
    /// pass moves a store, so only the processor needs telling.
    pub(crate) fn order_of_store(self) -> Order {
        if self.order == Order::Plain && self.mem == Mem::Ref { Order::Publish } else { self.order }
    }

    /// How many operands name the place.
    pub(crate) fn operands(self) -> usize {
        self.place.operands()
    }
}

impl Place {
    pub(crate) fn operands(self) -> usize {
        if matches!(self, Place::Element | Place::Raw | Place::Bytes) { 2 } else { 1 }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Update {
    /// Operands: the expected value and the new one.
    CompareExchange,
    Exchange,
    Add,
}

/// What a leaf call may change.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Effect {
    /// Nothing, and its result depends on its operands alone.
    None,
    /// Nothing that a Java field or element holds.
    Vm,
    /// Elements of arrays, but no field.
    Elements,
    Any,
}

/// What compiled code does when a call returns with an exception pending.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum OnThrow {
    /// No frame has a handler or a lock: return at once.
    Return,
    /// There are handlers, but none has been needed so far.
    Deoptimise,
    /// [`Op::Catch`] follows.
    Catch,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Poll {
    /// Also the check for stack overflow.
    Entry,
    /// The first node of a loop header. `speculate` allows checks to move out of the loop. `covered` says that
    /// an exception thrown there, as by `Thread.stop`, has a handler to try or a lock to release.
    /// `is_short` allows the guess that the loop has too few iterations to need polls.
    Loop { speculate: bool, covered: bool, is_short: bool },
}

/// Why compiled code gives up.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Reason {
    /// A check that throws failed.
    Check,
    /// A path that the profile never saw was taken.
    Untaken,
    /// An object had a class that the profile never saw.
    Class,
    /// A check that moved out of a loop failed.
    Loop,
    /// A loop without polls was entered with many iterations to do.
    LongLoop,
    /// A constant was not resolved when the code was compiled.
    Unresolved,
    /// A draft has been called so often that the method deserves better code.
    Hot,
    /// A debugger wants to hear of the instruction.
    Watched,
}
