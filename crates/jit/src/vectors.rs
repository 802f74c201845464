//! What the processor can do with vectors, and which scalar operations have a form for them.

use jvm_sys::vectors::Unit;

use crate::ir::*;

/// The size of the vectors that Cranelift has.
const NARROW: usize = 16;

/// With a unit, operations on vectors become routines. Without one, Cranelift compiles them.
#[derive(Clone, Copy)]
pub(crate) struct Vectors(pub(crate) Option<Unit>);

impl Vectors {
    pub(crate) fn bytes(self) -> usize {
        self.0.map_or(NARROW, Unit::bytes)
    }

    pub(crate) fn has_cheap_masks(self) -> bool {
        self.0.is_some_and(Unit::has_cheap_masks)
    }

    /// Whether the node, which is on vectors, can be compiled.
    pub(crate) fn can_do(self, graph: &Graph, node: &Node) -> bool {
        let (shape, operands) = match node.op {
            Op::VectorLoad(place) => (node.ty.shape(), place.operands()),
            Op::VectorStore(place) => (graph[node.args[place.operands()]].ty.shape(), place.operands() + 1),
            Op::Vector(operation) => {
                let operands: Option<Vec<Shape>> = node.args.iter().map(|&arg| graph[arg].ty.shape()).collect();
                return operands.zip(node.ty.shape()).is_some_and(|(operands, result)| match self.0 {
                    Some(unit) => unit.can_compute(operation, &operands, result),
                    None => cranelift_has(operation, &operands, result),
                });
            }
            _ => return false,
        };
        let is_masked = node.args.len() > operands;
        shape.is_some_and(|shape| match self.0 {
            Some(unit) => shape.bytes() <= unit.bytes() && (!is_masked || unit.can_mask_access(shape)),
            None => (4..=NARROW).contains(&shape.bytes()) && !is_masked,
        })
    }
}

/// Those that it makes a few instructions of.
fn cranelift_has(operation: Operation, operands: &[Shape], result: Shape) -> bool {
    use Lanewise::*;
    let (from, to) = (operands.first().map_or(result.lane, |shape| shape.lane), result.lane);
    operands.iter().chain([&result]).all(|shape| shape.bytes() <= NARROW)
        && match operation {
            Operation::Lanewise(Neg | Abs | Sqrt | Add | Sub | And | Or | Xor | Min | Max) => true,
            Operation::Lanewise(Div) => to.is_float(),
            Operation::Lanewise(Mul) => to != Lane::I8,
            // By a count that is the same in every lane.
            Operation::Lanewise(Shl | Shr | Ushr) => true,
            Operation::Splat | Operation::Iota | Operation::Compare { .. } | Operation::Blend => true,
            Operation::Reinterpret => operands[0].bytes() == result.bytes(),
            Operation::Convert if from.is_float() || to.is_float() => from.bytes() == 4 && to.bytes() == 4,
            Operation::Convert | Operation::ConvertMask | Operation::ZeroExtend => from.bytes() < to.bytes(),
            Operation::Reduce(_) => true,
            _ => false,
        }
}

/// What does to each lane what `op` does to a number, given a shift's count in range.
pub(crate) fn lanewise(op: Op) -> Option<Lanewise> {
    Some(match op {
        Op::Unary(Unary::Neg) => Lanewise::Neg,
        Op::Unary(Unary::Abs) => Lanewise::Abs,
        Op::Unary(Unary::Sqrt) => Lanewise::Sqrt,
        Op::Unary(Unary::Floor) => Lanewise::Floor,
        Op::Unary(Unary::Ceil) => Lanewise::Ceil,
        Op::Unary(Unary::Rint) => Lanewise::Rint,
        Op::Unary(Unary::BitCount) => Lanewise::BitCount,
        Op::Unary(Unary::LeadingZeros) => Lanewise::LeadingZeros,
        Op::Unary(Unary::TrailingZeros) => Lanewise::TrailingZeros,
        Op::Unary(Unary::ReverseBytes) => Lanewise::ReverseBytes,
        Op::Binary(Binary::Add) => Lanewise::Add,
        Op::Binary(Binary::Sub) => Lanewise::Sub,
        Op::Binary(Binary::Mul) => Lanewise::Mul,
        Op::Binary(Binary::Div) => Lanewise::Div,
        Op::Binary(Binary::And) => Lanewise::And,
        Op::Binary(Binary::Or) => Lanewise::Or,
        Op::Binary(Binary::Xor) => Lanewise::Xor,
        Op::Binary(Binary::Min) => Lanewise::Min,
        Op::Binary(Binary::Max) => Lanewise::Max,
        Op::Binary(Binary::Shl) => Lanewise::Shl,
        Op::Binary(Binary::Shr) => Lanewise::Shr,
        Op::Binary(Binary::Ushr) => Lanewise::Ushr,
        Op::Binary(Binary::RotateLeft) => Lanewise::RotateLeft,
        Op::Fma => Lanewise::Fma,
        _ => return None,
    })
}
