//! Choosing the register instruction for an operation.

use jvm_classfile::bytecode::{BinaryOp, Kind};
use jvm_runtime::BasicType;

use crate::op::Opcode;

pub(crate) fn array_opcodes(element: BasicType) -> (Opcode, Opcode) {
    match element {
        BasicType::Boolean | BasicType::Byte => (Opcode::LoadByte, Opcode::StoreByte),
        BasicType::Char => (Opcode::LoadChar, Opcode::Store16),
        BasicType::Short => (Opcode::LoadShort, Opcode::Store16),
        BasicType::Int | BasicType::Float => (Opcode::Load32, Opcode::Store32),
        BasicType::Long | BasicType::Double => (Opcode::Load64, Opcode::Store64),
        BasicType::Reference | BasicType::Void => (Opcode::LoadReference, Opcode::StoreReference),
    }
}

/// The low half of a sum, difference, product or bitwise result depends only on the low halves of the operands. So these
/// operations are the same instruction for `int` and `long`.
pub(crate) fn with_registers(kind: Kind, operation: BinaryOp) -> Opcode {
    use {BinaryOp as B, Opcode::*};
    let [int, long, float, double] = match operation {
        B::Add => [Add, Add, AddFloat, AddDouble],
        B::Sub => [Sub, Sub, SubFloat, SubDouble],
        B::Mul => [Mul, Mul, MulFloat, MulDouble],
        B::Div => [DivInt, DivLong, DivFloat, DivDouble],
        B::Rem => [RemInt, RemLong, RemFloat, RemDouble],
        B::Shl => [ShlInt, ShlLong, ShlInt, ShlLong],
        B::Shr => [ShrInt, ShrLong, ShrInt, ShrLong],
        B::Ushr => [UshrInt, UshrLong, UshrInt, UshrLong],
        B::And => [And; 4],
        B::Or => [Or; 4],
        B::Xor => [Xor; 4],
    };
    match kind {
        Kind::Long => long,
        Kind::Float => float,
        Kind::Double => double,
        Kind::Int | Kind::Ref => int,
    }
}

/// The instruction for an operation whose right operand is `constant`, if there is one.
pub(crate) fn with_constant(kind: Kind, operation: BinaryOp, constant: u64) -> Option<(Opcode, u64)> {
    use {BinaryOp as B, Opcode::*};
    let is_int = kind == Kind::Int;
    let distance = constant & if is_int { 31 } else { 63 };
    Some(match operation {
        _ if !is_int && kind != Kind::Long => return None,
        B::Add => (AddK, constant),
        B::Sub => (AddK, constant.wrapping_neg()),
        B::Mul => (MulK, constant),
        B::Shl => (MulK, 1 << distance),
        B::Shr => (if is_int { ShrIntK } else { ShrLongK }, distance),
        B::Ushr => (if is_int { UshrIntK } else { UshrLongK }, distance),
        B::And => (AndK, constant),
        B::Or => (OrK, constant),
        B::Xor => (XorK, constant),
        B::Div | B::Rem if !is_int || matches!(constant as i32, 0 | -1) => return None,
        B::Div => (DivIntK, constant),
        B::Rem => (RemIntK, constant),
    })
}
