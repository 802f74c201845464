//! Arithmetic and conversions, with Java's results at the edges (JVMS §2.8, §2.11.3, §2.11.4).

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{self as clif, InstBuilder, MemFlagsData, types};

use super::lower::{Lowering, clif_type};
use crate::ir::*;

impl Lowering<'_> {
    pub(super) fn unary(&mut self, op: Unary, from: Ty, node: &Node, x: clif::Value) -> clif::Value {
        let to = clif_type(node.ty);
        if (op, from, node.ty) == (Unary::Convert, Ty::Int, Ty::Long) && self.graph[node.args[0]].stamp.range().0 >= 0 {
            return self.builder.ins().uextend(to, x);
        }
        self.plain_unary(op, (from, node.ty), to, x)
    }

    /// For a scalar, or for each lane of a vector. `kinds` are those of the operand and the result.
    pub(super) fn plain_unary(&mut self, op: Unary, kinds: (Ty, Ty), to: clif::Type, x: clif::Value) -> clif::Value {
        let ins = self.builder.ins();
        let partial = match (op, kinds.0, kinds.1) {
            (Unary::Neg, Ty::Int | Ty::Long, _) => ins.ineg(x),
            (Unary::Neg, ..) => ins.fneg(x),
            (Unary::Abs, Ty::Int | Ty::Long, _) => ins.iabs(x),
            (Unary::Abs, ..) => ins.fabs(x),
            (Unary::Sqrt, ..) => ins.sqrt(x),
            (Unary::Floor, ..) => ins.floor(x),
            (Unary::Ceil, ..) => ins.ceil(x),
            (Unary::Rint, ..) => ins.nearest(x),
            (Unary::Bits, ..) => ins.bitcast(to, MemFlagsData::new(), x),
            (Unary::Convert, Ty::Int, Ty::Long) => ins.sextend(to, x),
            (Unary::Convert, Ty::Long, Ty::Int) => ins.ireduce(to, x),
            (Unary::Convert, Ty::Int | Ty::Long, _) => ins.fcvt_from_sint(to, x),
            (Unary::Convert, _, Ty::Int | Ty::Long) => ins.fcvt_to_sint_sat(to, x),
            (Unary::Convert, Ty::Float, _) => ins.fpromote(to, x),
            (Unary::Convert, ..) => ins.fdemote(to, x),
            (Unary::ToByte, ..) => ins.ireduce(types::I8, x),
            (Unary::ToChar | Unary::ToShort, ..) => ins.ireduce(types::I16, x),
            (Unary::LeadingZeros, ..) => ins.clz(x),
            (Unary::TrailingZeros, ..) => ins.ctz(x),
            (Unary::BitCount, ..) => ins.popcnt(x),
            (Unary::ReverseBytes, ..) => ins.bswap(x),
            (Unary::ReverseBits, ..) => ins.bitrev(x),
        };
        match op {
            Unary::ToByte | Unary::ToShort => self.builder.ins().sextend(to, partial),
            Unary::ToChar => self.builder.ins().uextend(to, partial),
            _ if self.type_of(partial) != to => self.builder.ins().ireduce(to, partial),
            _ => partial,
        }
    }

    pub(super) fn binary(&mut self, op: Binary, node: &Node, x: clif::Value, y: clif::Value) -> clif::Value {
        let [(x_low, _), (y_low, y_high)] = [0, 1].map(|index| self.graph[node.args[index]].stamp.range());
        let unsigned = x_low >= 0 && y_low >= 0;
        match op {
            _ if let Some((_, result)) = self.checked.filter(|checked| checked.0 == (op, x, y)) => result,
            Binary::Div if unsigned => self.builder.ins().udiv(x, y),
            Binary::Rem if unsigned => self.builder.ins().urem(x, y),
            Binary::Div if node.ty.is_integer() && (y_low..=y_high).contains(&-1) => self.divide(x, y),
            _ => self.plain_binary(op, node.ty.is_float(), x, y),
        }
    }

    /// For scalars, or for each lane of vectors.
    pub(super) fn plain_binary(&mut self, op: Binary, is_float: bool, x: clif::Value, y: clif::Value) -> clif::Value {
        let ins = self.builder.ins();
        match (op, is_float) {
            (Binary::Add, true) => ins.fadd(x, y),
            (Binary::Sub, true) => ins.fsub(x, y),
            (Binary::Mul, true) => ins.fmul(x, y),
            (Binary::Div, true) => ins.fdiv(x, y),
            (Binary::Min, true) => ins.fmin(x, y),
            (Binary::Max, true) => ins.fmax(x, y),
            (_, true) => unreachable!("{op:?} takes integers"),
            (Binary::Add, _) => ins.iadd(x, y),
            (Binary::Sub, _) => ins.isub(x, y),
            (Binary::Mul, _) => ins.imul(x, y),
            (Binary::MulHigh, _) => ins.smulhi(x, y),
            (Binary::UnsignedMulHigh, _) => ins.umulhi(x, y),
            (Binary::UnsignedDiv, _) => ins.udiv(x, y),
            (Binary::UnsignedRem, _) => ins.urem(x, y),
            (Binary::Div, _) => ins.sdiv(x, y),
            (Binary::Rem, _) => ins.srem(x, y),
            (Binary::And, _) => ins.band(x, y),
            (Binary::Or, _) => ins.bor(x, y),
            (Binary::Xor, _) => ins.bxor(x, y),
            (Binary::Shl, _) => ins.ishl(x, y),
            (Binary::Shr, _) => ins.sshr(x, y),
            (Binary::Ushr, _) => ins.ushr(x, y),
            (Binary::RotateLeft, _) => ins.rotl(x, y),
            (Binary::Min, _) => ins.smin(x, y),
            (Binary::Max, _) => ins.smax(x, y),
        }
    }

    /// The processor traps on `MIN / -1`, where Java wraps.
    fn divide(&mut self, x: clif::Value, y: clif::Value) -> clif::Value {
        let (negate, done) = (self.cold_block(), self.new_block());
        let result = self.builder.append_block_param(done, self.type_of(x));
        let minus_one = self.builder.ins().icmp_imm_s(IntCC::Equal, y, -1);
        self.leave_if(minus_one, negate);
        let quotient = self.builder.ins().sdiv(x, y);
        self.builder.ins().jump(done, &[quotient.into()]);
        self.builder.switch_to_block(negate);
        let negated = self.builder.ins().ineg(x);
        self.builder.ins().jump(done, &[negated.into()]);
        self.builder.switch_to_block(done);
        result
    }

    pub(super) fn compare(&mut self, unordered: i8, x: clif::Value, y: clif::Value) -> clif::Value {
        let flags = if self.type_of(x).is_int() {
            [IntCC::SignedGreaterThan, IntCC::SignedLessThan].map(|cc| self.builder.ins().icmp(cc, x, y))
        } else if unordered < 0 {
            [FloatCC::GreaterThan, FloatCC::UnorderedOrLessThan].map(|cc| self.builder.ins().fcmp(cc, x, y))
        } else {
            [FloatCC::UnorderedOrGreaterThan, FloatCC::LessThan].map(|cc| self.builder.ins().fcmp(cc, x, y))
        };
        let [greater, less] = flags.map(|flag| self.builder.ins().uextend(types::I32, flag));
        self.builder.ins().isub(greater, less)
    }
}
