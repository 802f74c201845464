//! The static methods of `Math` and of the boxes that are a few operations on numbers.

use super::intrinsics::Outcome;
use super::{Builder, type_of};
use crate::ir::*;
use crate::knowledge::{BasicType, Function, Method, Setting};

impl Builder<'_, '_> {
    pub(super) fn numeric(&mut self, method: Method, args: &[Value]) -> Outcome {
        let types: Vec<Ty> = args.iter().map(|&arg| self.editor.graph[arg].ty).collect();
        let ty = type_of(method.return_type());
        let (op, operands) = match (method.name(), args) {
            _ if types.iter().any(|&it| it != ty) || self.has_failed() => return Ok(self.total(method, args)),
            (b"addExact", &[a, b]) => (Binary::Add, [a, b]),
            (b"subtractExact", &[a, b]) => (Binary::Sub, [a, b]),
            (b"multiplyExact", &[a, b]) => (Binary::Mul, [a, b]),
            (b"incrementExact", &[a]) => (Binary::Add, [a, self.editor.graph.constant(ty, 1)]),
            (b"decrementExact", &[a]) => (Binary::Sub, [a, self.editor.graph.constant(ty, 1)]),
            (b"negateExact", &[a]) => (Binary::Sub, [self.editor.graph.constant(ty, 0), a]),
            (b"divideUnsigned", &[a, b]) => (Binary::UnsignedDiv, [a, b]),
            (b"remainderUnsigned", &[a, b]) => (Binary::UnsignedRem, [a, b]),
            _ => return Ok(self.total(method, args)),
        };
        let [a, b] = operands;
        let throws = if op.divides() { self.editor.is_zero(b) } else { Relation::Overflows(op).of(a, b) };
        self.guard(!throws, Reason::Check)?;
        Ok(Some(self.editor.binary(op, a, b)))
    }

    /// `floor(x + 0.5)` without the rounding of that sum.
    fn round(&mut self, x: Value, to: Ty) -> Value {
        let ty = self.editor.graph[x].ty;
        let half = if ty == Ty::Float { 0.5f32.to_bits().into() } else { 0.5f64.to_bits() as i64 };
        let doubled = self.editor.binary(Binary::Add, x, x);
        let halves = self.editor.unary(Unary::Floor, ty, doubled);
        let halved = self.editor.binary_const(Binary::Mul, halves, half);
        let rounded = self.editor.unary(Unary::Ceil, ty, halved);
        self.editor.convert(to, rounded)
    }

    /// Those that never throw.
    fn total(&mut self, method: Method, args: &[Value]) -> Option<Value> {
        let ty = type_of(method.return_type());
        let op = match (method.name(), args.len()) {
            (name, 1 | 2) if let Some(function) = Function::of(method.class().name(), name) => {
                let (x, y) = (args[0], args[args.len() - 1]);
                if function == Function::Pow && self.editor.graph.as_const(y) == Some(2f64.to_bits() as i64) {
                    return Some(self.editor.binary(Binary::Mul, x, x));
                }
                return Some(self.editor.emit(Node::new(Op::Leaf(Leaf::Math(function)), ty, &[x, y])));
            }
            (b"abs", 1) => Op::Unary(Unary::Abs),
            (b"sqrt", 1) => Op::Unary(Unary::Sqrt),
            (b"floor", 1) if self.knowledge.is_on(Setting::Rounding) => Op::Unary(Unary::Floor),
            (b"ceil", 1) if self.knowledge.is_on(Setting::Rounding) => Op::Unary(Unary::Ceil),
            (b"rint", 1) if self.knowledge.is_on(Setting::Rounding) => Op::Unary(Unary::Rint),
            (b"numberOfLeadingZeros", 1) => Op::Unary(Unary::LeadingZeros),
            (b"numberOfTrailingZeros", 1) => Op::Unary(Unary::TrailingZeros),
            (b"bitCount", 1) => Op::Unary(Unary::BitCount),
            (b"reverseBytes", 1) if let narrow @ (BasicType::Short | BasicType::Char) = method.return_type() => {
                let reversed = self.editor.unary(Unary::ReverseBytes, ty, args[0]);
                return Some(self.editor.binary_const(
                    if narrow == BasicType::Short { Binary::Shr } else { Binary::Ushr },
                    reversed,
                    16,
                ));
            }
            (b"reverseBytes", 1) => Op::Unary(Unary::ReverseBytes),
            (b"reverse", 1) => Op::Unary(Unary::ReverseBits),
            (b"round", 1) if self.knowledge.is_on(Setting::Rounding) => return Some(self.round(args[0], ty)),
            (b"unsignedMultiplyHigh", 2) => Op::Binary(Binary::UnsignedMulHigh),
            (b"compareUnsigned", 2) if method.argument_types()[0] != BasicType::Short => {
                let [above, below] =
                    [(1, 0), (0, 1)].map(|(a, b)| self.editor.test(Relation::Below.of(args[a], args[b])));
                return Some(self.editor.binary(Binary::Sub, above, below));
            }
            (b"floatToRawIntBits" | b"intBitsToFloat" | b"doubleToRawLongBits" | b"longBitsToDouble", 1) => {
                Op::Unary(Unary::Bits)
            }
            (b"min", 2) => Op::Binary(Binary::Min),
            (b"max", 2) => Op::Binary(Binary::Max),
            (b"multiplyHigh", 2) => Op::Binary(Binary::MulHigh),
            (b"rotateLeft", 2) => Op::Binary(Binary::RotateLeft),
            (b"rotateRight", 2) => {
                let distance = self.editor.unary(Unary::Neg, Ty::Int, args[1]);
                return Some(self.editor.binary(Binary::RotateLeft, args[0], distance));
            }
            (b"fma", 3) if self.knowledge.is_on(Setting::FusedMultiplyAdd) => Op::Fma,
            _ => return None,
        };
        Some(self.editor.emit(Node::new(op, ty, args)))
    }
}
