//! Operations on 128-bit vectors.

use cranelift_codegen::ir::types::{I8, I16, I32, I64};
use cranelift_codegen::ir::{self as clif, Endianness, InstBuilder, MemFlagsData};

use super::lower::{Lowering, TRUSTED, clif_type};
use crate::ir::*;

pub(super) fn vector_type(lane: Mem) -> clif::Type {
    let lane = match lane.log2_size() {
        0 => I8,
        1 => I16,
        _ => clif_type(lane.ty()),
    };
    vector_of(lane)
}

fn vector_of(lane: clif::Type) -> clif::Type {
    lane.by(16 / lane.bytes()).expect("every lane has a 128-bit vector")
}

impl Lowering<'_> {
    pub(super) fn vector(&mut self, op: VectorOp, node: &Node, args: &[clif::Value]) -> Option<clif::Value> {
        let ty = clif_type(node.ty);
        let is_float = ty.lane_type().is_float();
        Some(match op {
            VectorOp::Splat => self.splat(ty, args[0]),
            VectorOp::Count => {
                let size = ty.lane_type().bytes() as u8;
                let bytes: Vec<u8> = (0..16).map(|at| if at % size == 0 { at / size } else { 0 }).collect();
                let constant = self.builder.func.dfg.constants.insert(bytes.into());
                let (first, steps) = (self.splat(ty, args[0]), self.builder.ins().vconst(ty, constant));
                self.builder.ins().iadd(first, steps)
            }
            VectorOp::Lane(lane) => self.builder.ins().extractlane(args[0], lane),
            VectorOp::Load(mem) => self.load_lanes(node, mem, args),
            VectorOp::Store(mem) => {
                let (base, offset) = self.address(node, Access::plain(Place::Element, mem), args);
                self.builder.ins().store(TRUSTED, args[2], base, offset);
                return None;
            }
            VectorOp::Binary(op) => self.plain_binary(op, is_float, args[0], args[1]),
            VectorOp::Unary(op) => {
                let (from, to) = if is_float { (Ty::Int, Ty::Float) } else { (Ty::Float, Ty::Int) };
                self.plain_unary(op, if op == Unary::Convert { (from, to) } else { (to, to) }, ty, args[0])
            }
        })
    }

    fn splat(&mut self, ty: clif::Type, mut scalar: clif::Value) -> clif::Value {
        if self.type_of(scalar) != ty.lane_type() {
            scalar = self.builder.ins().ireduce(ty.lane_type(), scalar);
        }
        self.builder.ins().splat(ty, scalar)
    }

    /// Reads no more elements than there are lanes.
    fn load_lanes(&mut self, node: &Node, mem: Mem, args: &[clif::Value]) -> clif::Value {
        let (ty, narrow) = (clif_type(node.ty), vector_type(mem));
        let (base, offset) = self.address(node, Access::plain(Place::Element, mem), args);
        if ty == narrow {
            return self.builder.ins().load(ty, TRUSTED, base, offset);
        }
        let word = if ty.lane_count() << mem.log2_size() == 4 { I32 } else { I64 };
        let bits = self.builder.ins().load(word, TRUSTED, base, offset);
        let lanes = self.builder.ins().scalar_to_vector(vector_of(word), bits);
        let mut lanes =
            self.builder.ins().bitcast(narrow, MemFlagsData::new().with_endianness(Endianness::Little), lanes);
        while self.type_of(lanes) != ty {
            let ins = self.builder.ins();
            lanes = if matches!(mem, Mem::I8 | Mem::I16) { ins.swiden_low(lanes) } else { ins.uwiden_low(lanes) };
        }
        lanes
    }
}
