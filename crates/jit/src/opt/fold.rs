//! Constant folding, algebraic identities, and the ranges of integer operations.

use super::{Decision, Editor};
use crate::ir::*;

impl Editor<'_> {
    /// A simpler value that equals the pure node `value`. May instead reorder the node's operands.
    pub(super) fn fold(&mut self, value: Value) -> Option<Value> {
        let Node { op, ty, args, .. } = self.graph[value].clone();
        match op {
            Op::Unary(op) => self.fold_unary(op, ty, args[0]),
            Op::Binary(op) => {
                let rank = |value: Value| (self.graph[value].op.is_constant(), value);
                let swap = op.commutes() && rank(args[0]) > rank(args[1]);
                let (a, b) = if swap { (args[1], args[0]) } else { (args[0], args[1]) };
                self.graph[value].args.copy_from_slice(&[a, b]);
                if ty.is_float() { self.fold_float(op, ty, a, b) } else { self.fold_integer(op, ty, a, b) }
            }
            Op::Compare(unordered) => {
                let (x, y) = (self.graph.as_const(args[0])?, self.graph.as_const(args[1])?);
                let order = match self.graph[args[0]].ty {
                    Ty::Long => Some(x.cmp(&y)),
                    ty => to_double(ty, x).partial_cmp(&to_double(ty, y)),
                };
                Some(self.graph.int(order.map_or(unordered.into(), |order| order as i32)))
            }
            Op::Test(test) => match self.decide(test.on(&args)) {
                Decision::Known(holds) => Some(self.graph.int(holds.into())),
                Decision::Open(Condition { test: Test { relation: Relation::Eq, negated: true }, a, b })
                    if self.graph[a].ty == Ty::Int
                        && self.graph[a].stamp == Stamp::Range(0, 1)
                        && self.graph.as_const(b) == Some(0) =>
                {
                    Some(a)
                }
                Decision::Open(simpler) => (simpler != test.on(&args)).then(|| self.test(simpler)),
            },
            Op::Select(_) if args[2] == args[3] => Some(args[2]),
            Op::Select(test) => match (self.decide(test.on(&args)), self.graph[args[2]].op, self.graph[args[3]].op) {
                (Decision::Known(holds), ..) => Some(args[if holds { 2 } else { 3 }]),
                (Decision::Open(open), Op::Const(1), Op::Const(0)) if ty == Ty::Int => Some(self.test(open)),
                (Decision::Open(open), Op::Const(0), Op::Const(1)) if ty == Ty::Int => Some(self.test(!open)),
                (Decision::Open(Condition { test: Test { relation: Relation::Lt, negated }, a, b }), ..)
                    if ty.is_integer() && (args[2..] == [a, b] || args[2..] == [b, a]) =>
                {
                    Some(self.binary(if (args[2] == a) != negated { Binary::Min } else { Binary::Max }, a, b))
                }
                (Decision::Open(open), ..) => (open != test.on(&args)).then(|| self.select(open, args[2], args[3])),
            },
            Op::Vector(operation) => self.fold_vector(operation, ty, *args.first()?),
            Op::Length => {
                let array = &self.graph[args[0]];
                matches!(array.op, Op::NewArray(..)).then(|| self.graph.resolve(array.args[0]))
            }
            Op::ClassOf => {
                let stamp = self.stamp(args[0]).reference();
                stamp.class.filter(|_| stamp.exact).map(|class| self.graph.class(class))
            }
            _ => None,
        }
    }

    /// Undoes the round trips of a mask through an array of `boolean`s.
    fn fold_vector(&mut self, operation: Operation, ty: Ty, a: Value) -> Option<Value> {
        let inner = &self.graph[a];
        match operation {
            Operation::Convert | Operation::ConvertMask | Operation::Reinterpret if inner.ty == ty => Some(a),
            _ if inner.op != Op::Vector(operation) => None,
            Operation::Lanewise(Lanewise::Neg) => Some(inner.args[0]),
            Operation::ConvertMask => Some(self.emit(Node::new(Op::Vector(operation), ty, &[inner.args[0]]))),
            _ => None,
        }
    }

    fn fold_unary(&mut self, op: Unary, ty: Ty, a: Value) -> Option<Value> {
        let Node { op: inner, ty: from, .. } = self.graph[a];
        if let Op::Const(bits) = inner {
            return Some(self.graph.constant(ty, evaluate_unary(op, from, ty, bits)?));
        }
        let (low, high) = self.stamp(a).range();
        let fits = |mem| low >= Stamp::loaded(mem).range().0 && high <= Stamp::loaded(mem).range().1;
        let source = self.graph[a].args.first().copied().filter(|&source| self.graph[source].ty == ty);
        match op {
            Unary::Convert | Unary::Bits if from == ty => Some(a),
            Unary::Convert if (from, ty) == (Ty::Long, Ty::Int) && inner == Op::Unary(op) => source,
            // The way back loses nothing.
            Unary::Convert if (from, ty) == (Ty::Int, Ty::Long) && inner == Op::Unary(op) => source.filter(|&wide| {
                let (low, high) = self.stamp(wide).range();
                low >= i32::MIN.into() && high <= i32::MAX.into()
            }),
            Unary::Bits | Unary::Neg | Unary::ReverseBytes if inner == Op::Unary(op) => source,
            Unary::ToByte => fits(Mem::I8).then_some(a),
            Unary::ToChar => fits(Mem::U16).then_some(a),
            Unary::ToShort => fits(Mem::I16).then_some(a),
            Unary::Abs => (low >= 0).then_some(a),
            _ => None,
        }
    }

    fn fold_float(&mut self, op: Binary, ty: Ty, a: Value, b: Value) -> Option<Value> {
        let y = to_double(ty, self.graph.as_const(b)?);
        let Some(x) = self.graph.as_const(a).map(|bits| to_double(ty, bits)) else {
            // The reciprocal of a power of two is exact.
            let exact = y.to_bits() << 12 == 0 && (1e-30..1e30).contains(&y.abs());
            return (op == Binary::Div && exact).then(|| self.binary_const(Binary::Mul, a, from_double(ty, 1.0 / y)));
        };
        // A double has over twice a float's precision, so rounding twice gives the float result for these four.
        let result = match op {
            Binary::Add => x + y,
            Binary::Sub => x - y,
            Binary::Mul => x * y,
            Binary::Div => x / y,
            _ => return None,
        };
        Some(self.graph.constant(ty, from_double(ty, result)))
    }

    fn fold_integer(&mut self, op: Binary, ty: Ty, a: Value, b: Value) -> Option<Value> {
        use Binary::*;
        let Some(y) = self.graph.as_const(b) else {
            return match op {
                Sub | Xor if a == b => Some(self.graph.constant(ty, 0)),
                And | Or | Min | Max if a == b => Some(a),
                Sub if self.graph[a].op == Op::Binary(Add) && self.graph[a].args.contains(&b) => {
                    let args = &self.graph[a].args;
                    Some(args[usize::from(args[0] == b)])
                }
                Add if self.graph[b].op == Op::Unary(Unary::Neg) => Some(self.binary(Sub, a, self.graph[b].args[0])),
                Add if self.graph[a].op == Op::Unary(Unary::Neg) => Some(self.binary(Sub, b, self.graph[a].args[0])),
                Or => self.fold_rotation(ty, a, b).or_else(|| self.fold_rotation(ty, b, a)),
                _ => None,
            };
        };
        if let Some(x) = self.graph.as_const(a) {
            return Some(self.graph.constant(ty, evaluate_binary(op, ty, x, y)?));
        }
        let (low, high) = self.stamp(a).range();
        let is_power = y > 0 && y & (y - 1) == 0;
        Some(match (op, y) {
            (Add | Sub | Or | Xor | Shl | Shr | Ushr | RotateLeft, 0) | (Mul | Div, 1) | (And, -1) => a,
            (Mul | And, 0) | (Rem, 1 | -1) => self.graph.constant(ty, 0),
            (Mul | Div, -1) => self.unary(Unary::Neg, ty, a),
            (Shl | Shr | Ushr | RotateLeft, _) if y & (ty.bits() - 1) != y => {
                self.binary_const(op, a, y & (ty.bits() - 1))
            }
            (Sub, _) => self.binary_const(Add, a, y.wrapping_neg()),
            (UnsignedDiv, _) if is_power => self.binary_const(Ushr, a, y.trailing_zeros().into()),
            (UnsignedRem, _) if is_power => self.binary_const(And, a, y - 1),
            (UnsignedRem, 1..) if low >= 0 => self.binary(Rem, a, b),
            (Min, _) if high <= y => a,
            (Max, _) if low >= y => a,
            (Mul, _) if is_power => self.binary_const(Shl, a, y.trailing_zeros().into()),
            (Div, _) if is_power && low >= 0 => self.binary_const(Shr, a, y.trailing_zeros().into()),
            (Rem, _) if is_power && low >= 0 => self.binary_const(And, a, y - 1),
            (And, _) if low >= 0 && high <= y && y & y.wrapping_add(1) == 0 => a,
            (Div, _) if self.expand && y != 0 && y != Stamp::of(ty).range().0 => self.divide(ty, a, y),
            (Rem, _) if self.expand && y != 0 && y != Stamp::of(ty).range().0 => {
                let quotient = self.binary(Div, a, b);
                let product = self.binary(Mul, quotient, b);
                self.binary(Sub, a, product)
            }
            (Add | Mul | And | Or | Xor, _) => {
                let (inner, x) = self.with_constant(a, op)?;
                self.binary_const(op, inner, evaluate_binary(op, ty, x, y)?)
            }
            _ => return None,
        })
    }

    /// The operands of `value`, if it is `op` with a constant right operand.
    fn with_constant(&self, value: Value, op: Binary) -> Option<(Value, i64)> {
        let node = &self.graph[value];
        if node.op == Op::Binary(op) { Some((node.args[0], self.graph.as_const(node.args[1])?)) } else { None }
    }

    fn fold_rotation(&mut self, ty: Ty, left: Value, right: Value) -> Option<Value> {
        let ((x, up), (y, down)) = (self.with_constant(left, Binary::Shl)?, self.with_constant(right, Binary::Ushr)?);
        (x == y && up + down == ty.bits()).then(|| self.binary_const(Binary::RotateLeft, x, up))
    }

    /// Division by multiplication, after Granlund and Montgomery.
    fn divide(&mut self, ty: Ty, x: Value, divisor: i64) -> Value {
        use Binary::*;
        if divisor < 0 {
            let quotient = self.binary_const(Div, x, -divisor);
            return self.unary(Unary::Neg, ty, quotient);
        }
        let log = i64::from(64 - (divisor - 1).leading_zeros());
        let sign = if self.stamp(x).range().0 >= 0 {
            self.graph.constant(ty, 0)
        } else {
            self.binary_const(Shr, x, ty.bits() - 1)
        };
        if divisor & (divisor - 1) == 0 {
            let bias = self.binary_const(Ushr, sign, ty.bits() - log);
            let biased = self.binary(Add, x, bias);
            return self.binary_const(Shr, biased, log);
        }
        let magic = ((1u128 << (ty.bits() - 1 + log)) / divisor as u128 + 1) as i64;
        let floor = if ty == Ty::Int {
            let wide = self.convert(Ty::Long, x);
            let product = self.binary_const(Mul, wide, magic);
            let shifted = self.binary_const(Shr, product, 31 + log);
            self.convert(Ty::Int, shifted)
        } else {
            let high = self.binary_const(MulHigh, x, magic);
            let sum = self.binary(Add, high, x);
            self.binary_const(Shr, sum, log - 1)
        };
        self.binary(Sub, floor, sign)
    }

    /// The stamp of a pure node. It uses no dominating check, so it stays true if the node moves.
    pub(super) fn infer_stamp(&self, node: &Node) -> Stamp {
        let stamp = |index: usize| self.graph[node.args[index]].stamp;
        let (low, high): (i128, i128) = match node.op {
            Op::Select(_) => return stamp(2).or(stamp(3), self.types),
            _ if !node.ty.is_integer() => return node.stamp,
            Op::Test(_) => (0, 1),
            Op::Compare(_) => (-1, 1),
            Op::Unary(Unary::ToByte) => return Stamp::loaded(Mem::I8),
            Op::Unary(Unary::ToChar) => return Stamp::loaded(Mem::U16),
            Op::Unary(Unary::ToShort) => return Stamp::loaded(Mem::I16),
            Op::Unary(Unary::LeadingZeros | Unary::TrailingZeros | Unary::BitCount) => (0, 64),
            Op::Unary(Unary::Convert) => (stamp(0).range().0.into(), stamp(0).range().1.into()),
            Op::Binary(op) => match binary_range(op, node.ty, stamp(0).range(), stamp(1).range()) {
                Some(range) => range,
                None => return node.stamp,
            },
            _ => return node.stamp,
        };
        let (min, max) = Stamp::of(node.ty).range();
        if low >= min.into() && high <= max.into() { Stamp::Range(low as i64, high as i64) } else { node.stamp }
    }
}

/// The range of the exact result, which is the real one if it fits the type.
pub(super) fn binary_range(op: Binary, ty: Ty, x: (i64, i64), y: (i64, i64)) -> Option<(i128, i128)> {
    let (a, b, c, d) = (i128::from(x.0), i128::from(x.1), i128::from(y.0), i128::from(y.1));
    let shift = (c == d).then_some(y.0 & (ty.bits() - 1));
    Some(match op {
        Binary::Add => (a + c, b + d),
        Binary::Sub => (a - d, b - c),
        Binary::Mul => ((a * c).min(a * d).min(b * c).min(b * d), (a * c).max(a * d).max(b * c).max(b * d)),
        Binary::Div if c == d && c > 0 => (a / c, b / c),
        Binary::Rem if c > 0 => (if a >= 0 { 0 } else { 1 - d }, d - 1),
        Binary::UnsignedRem if c >= 0 && d > 0 => (0, d - 1),
        Binary::Rem if a >= 0 => (0, b),
        Binary::And if a >= 0 && c >= 0 => (0, b.min(d)),
        Binary::And if a >= 0 || c >= 0 => (0, if a >= 0 { b } else { d }),
        Binary::Or | Binary::Xor if a >= 0 && c >= 0 => (0, (b.max(d) as u128 + 1).next_power_of_two() as i128 - 1),
        Binary::Shl => (a << shift?, b << shift?),
        Binary::Ushr if a < 0 => (0, ((1 << ty.bits()) - 1) >> shift?),
        Binary::Shr | Binary::Ushr => shift.map_or((a.min(0), b.max(0)), |shift| (a >> shift, b >> shift)),
        Binary::Min => (a.min(c), b.min(d)),
        Binary::Max => (a.max(c), b.max(d)),
        _ => return None,
    })
}

/// Operands and result are sign-extended; the caller truncates an `int` result.
fn evaluate_binary(op: Binary, ty: Ty, x: i64, y: i64) -> Option<i64> {
    let shift = (y & (ty.bits() - 1)) as u32;
    Some(match (op, ty) {
        (Binary::Add, _) => x.wrapping_add(y),
        (Binary::Sub, _) => x.wrapping_sub(y),
        (Binary::Mul, _) => x.wrapping_mul(y),
        (Binary::MulHigh, _) => ((i128::from(x) * i128::from(y)) >> ty.bits()) as i64,
        (Binary::UnsignedMulHigh | Binary::UnsignedDiv | Binary::UnsignedRem, _) => return None,
        (Binary::Div | Binary::Rem, _) if y == 0 => return None,
        (Binary::Div, _) => x.wrapping_div(y),
        (Binary::Rem, _) => x.wrapping_rem(y),
        (Binary::And, _) => x & y,
        (Binary::Or, _) => x | y,
        (Binary::Xor, _) => x ^ y,
        (Binary::Shl, _) => x << shift,
        (Binary::Shr, _) => x >> shift,
        (Binary::Ushr, Ty::Int) => (x as u32 >> shift).into(),
        (Binary::Ushr, _) => (x as u64 >> shift) as i64,
        (Binary::RotateLeft, Ty::Int) => (x as i32).rotate_left(shift).into(),
        (Binary::RotateLeft, _) => x.rotate_left(shift),
        (Binary::Min, _) => x.min(y),
        (Binary::Max, _) => x.max(y),
    })
}

fn evaluate_unary(op: Unary, from: Ty, to: Ty, x: i64) -> Option<i64> {
    Some(match (op, from, to) {
        (Unary::Bits, ..) | (Unary::Convert, Ty::Int | Ty::Long, Ty::Int | Ty::Long) => x,
        (Unary::Convert, Ty::Int | Ty::Long, Ty::Float) => (x as f32).to_bits().into(),
        (Unary::Convert, Ty::Int | Ty::Long, _) => from_double(to, x as f64),
        (Unary::Convert, _, Ty::Int) => (to_double(from, x) as i32).into(),
        (Unary::Convert, _, Ty::Long) => to_double(from, x) as i64,
        (Unary::Convert, ..) => from_double(to, to_double(from, x)),
        (Unary::Neg, Ty::Int | Ty::Long, _) => x.wrapping_neg(),
        (Unary::Neg, ..) => x ^ (1 << (from.bits() - 1)),
        (Unary::Abs, Ty::Int | Ty::Long, _) => x.wrapping_abs(),
        (Unary::ToByte, ..) => (x as i8).into(),
        (Unary::ToChar, ..) => (x as u16).into(),
        (Unary::ToShort, ..) => (x as i16).into(),
        (Unary::LeadingZeros, Ty::Int, _) => (x as i32).leading_zeros().into(),
        (Unary::LeadingZeros, ..) => x.leading_zeros().into(),
        _ => return None,
    })
}

pub(super) fn to_double(ty: Ty, bits: i64) -> f64 {
    if ty == Ty::Float { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits as u64) }
}

fn from_double(ty: Ty, value: f64) -> i64 {
    if ty == Ty::Float { (value as f32).to_bits().into() } else { value.to_bits() as i64 }
}
