//! Calls of routines and, on a processor that has none, operations on Cranelift's 128-bit vectors. A shorter vector is
//! the low lanes of one.

use cranelift_codegen::ir::condcodes::{CondCode, FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32, F64, I8, I16, I32, I64};
use cranelift_codegen::ir::{self as clif, Endianness, InstBuilder, MemFlagsData};

use super::Target;
use super::lower::{Lowering, TRUSTED, clif_type};
use crate::ir::*;

pub(super) fn vector_type(lane: Lane) -> clif::Type {
    vector_of(match lane {
        Lane::I8 => I8,
        Lane::I16 => I16,
        Lane::I32 => I32,
        Lane::I64 => I64,
        Lane::F32 => F32,
        Lane::F64 => F64,
    })
}

fn vector_of(lane: clif::Type) -> clif::Type {
    lane.by(16 / lane.bytes()).expect("every lane has a 128-bit vector")
}

impl Lowering<'_> {
    pub(super) fn run_routine(&mut self, index: u32, args: &[clif::Value]) {
        for (&word, &arg) in self.graph.routines[index as usize].1.iter().zip(args) {
            self.builder.ins().stack_store(I64, arg, self.area, 8 * (self.routine_start + word) as i32);
        }
        let area = self.builder.ins().stack_addr(I64, self.area, 8 * self.routine_start as i32);
        self.call_target(Target::Routine(index), &[area], None);
    }

    pub(super) fn routine_output(&mut self, ty: Ty, word: u32) -> clif::Value {
        self.builder.ins().stack_load(I64, clif_type(ty), self.area, 8 * (self.routine_start + word) as i32)
    }

    fn shape_of(&self, value: Value) -> Shape {
        self.graph[value].ty.shape().expect("it is a number or a vector")
    }

    fn bitcast(&mut self, to: clif::Type, value: clif::Value) -> clif::Value {
        let flags = MemFlagsData::new().with_endianness(Endianness::Little);
        if self.type_of(value) == to { value } else { self.builder.ins().bitcast(to, flags, value) }
    }

    pub(super) fn vector(&mut self, operation: Operation, node: &Node, args: &[clif::Value]) -> clif::Value {
        let ty = clif_type(node.ty);
        match operation {
            Operation::Lanewise(op) => self.lanewise(op, args),
            Operation::Splat => {
                let is_wider = self.type_of(args[0]).bits() > ty.lane_bits();
                let scalar = if is_wider { self.builder.ins().ireduce(ty.lane_type(), args[0]) } else { args[0] };
                self.builder.ins().splat(ty, scalar)
            }
            Operation::Iota => {
                let size = ty.lane_type().bytes() as u8;
                let bytes: Vec<u8> = (0..16).map(|at| if at % size == 0 { at / size } else { 0 }).collect();
                let constant = self.builder.func.dfg.constants.insert(bytes.into());
                self.builder.ins().vconst(ty, constant)
            }
            Operation::Compare { comparison, negated } => self.compare_lanes(comparison, negated, args[0], args[1]),
            Operation::Blend => {
                let mask = self.bitcast(ty, args[0]);
                self.builder.ins().bitselect(mask, args[1], args[2])
            }
            Operation::Reinterpret => self.bitcast(ty, args[0]),
            Operation::Convert if ty.lane_type().is_float() => self.builder.ins().fcvt_from_sint(ty, args[0]),
            Operation::Convert if self.shape_of(node.args[0]).lane.is_float() => {
                self.builder.ins().fcvt_to_sint_sat(ty, args[0])
            }
            Operation::Convert | Operation::ConvertMask | Operation::ZeroExtend => {
                let mut lanes = args[0];
                while self.type_of(lanes) != ty {
                    let ins = self.builder.ins();
                    lanes =
                        if operation == Operation::ZeroExtend { ins.uwiden_low(lanes) } else { ins.swiden_low(lanes) };
                }
                lanes
            }
            Operation::Reduce(op) => {
                let first = self.builder.ins().extractlane(args[0], 0);
                (1..self.shape_of(node.args[0]).count).fold(first, |total, lane| {
                    let part = self.builder.ins().extractlane(args[0], lane);
                    self.lanewise(op, &[total, part])
                })
            }
            _ => unreachable!("only a routine does {operation:?}"),
        }
    }

    fn lanewise(&mut self, op: Lanewise, args: &[clif::Value]) -> clif::Value {
        let ty = self.type_of(args[0]);
        let kind = if ty.lane_type().is_float() { Ty::Float } else { Ty::Int };
        let unary = [Unary::Neg, Unary::Abs, Unary::Sqrt].map(Op::Unary);
        let binary = {
            use Binary::*;
            [Add, Sub, Mul, Div, And, Or, Xor, Min, Max, Shl, Shr, Ushr].map(Op::Binary)
        };
        match unary.into_iter().chain(binary).find(|&scalar| crate::vectors::lanewise(scalar) == Some(op)) {
            Some(Op::Unary(op)) => self.plain_unary(op, (kind, kind), ty, args[0]),
            Some(Op::Binary(op)) => {
                let right = if op.shifts() { self.builder.ins().extractlane(args[1], 0) } else { args[1] };
                let result = self.plain_binary(op, kind.is_float(), args[0], right);
                if !(ty.is_vector() && kind.is_float() && matches!(op, Binary::Min | Binary::Max)) {
                    return result;
                }
                // Java gives the first NaN, unchanged.
                [right, args[0]].into_iter().fold(result, |result, operand| {
                    let is_nan = self.builder.ins().fcmp(FloatCC::Unordered, operand, operand);
                    let mask = self.bitcast(ty, is_nan);
                    self.builder.ins().bitselect(mask, operand, result)
                })
            }
            _ => unreachable!("only a routine does {op:?}"),
        }
    }

    fn compare_lanes(&mut self, comparison: Comparison, negated: bool, a: clif::Value, b: clif::Value) -> clif::Value {
        let (integers, floats) = match comparison {
            Comparison::Eq => (IntCC::Equal, FloatCC::Equal),
            Comparison::Lt => (IntCC::SignedLessThan, FloatCC::LessThan),
            Comparison::Le => (IntCC::SignedLessThanOrEqual, FloatCC::LessThanOrEqual),
            Comparison::Below => (IntCC::UnsignedLessThan, FloatCC::LessThan),
        };
        if !self.type_of(a).lane_type().is_float() {
            return self.builder.ins().icmp(if negated { integers.complement() } else { integers }, a, b);
        }
        let mask = self.builder.ins().fcmp(floats, a, b);
        if negated { self.builder.ins().bnot(mask) } else { mask }
    }

    /// Reads no more elements than there are lanes.
    pub(super) fn load_vector(&mut self, node: &Node, place: Place, args: &[clif::Value]) -> clif::Value {
        let (shape, ty) = (node.ty.shape().expect("it is a vector"), clif_type(node.ty));
        let (base, offset) = self.address(node, place, shape.lane.bytes().ilog2() as u8, args);
        let Some(word) = clif::Type::int_with_byte_size(shape.bytes() as u16).filter(|_| shape.bytes() < 16) else {
            return self.builder.ins().load(ty, TRUSTED, base, offset);
        };
        let bits = self.builder.ins().load(word, TRUSTED, base, offset);
        let lanes = self.builder.ins().scalar_to_vector(vector_of(word), bits);
        self.bitcast(ty, lanes)
    }

    pub(super) fn store_vector(&mut self, node: &Node, place: Place, args: &[clif::Value]) {
        let (shape, mut stored) = (self.shape_of(node.args[place.operands()]), args[place.operands()]);
        let (base, offset) = self.address(node, place, shape.lane.bytes().ilog2() as u8, args);
        if let Some(word) = clif::Type::int_with_byte_size(shape.bytes() as u16).filter(|_| shape.bytes() < 16) {
            let words = self.bitcast(vector_of(word), stored);
            stored = self.builder.ins().extractlane(words, 0);
        }
        self.builder.ins().store(TRUSTED, stored, base, offset);
    }
}
