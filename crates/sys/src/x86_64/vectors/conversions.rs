//! What changes a vector's shape, or moves its lanes.

use super::encode::{Code, Instruction};
use crate::vectors::program::Operand;
use crate::vectors::select::{Held, Lanes, Selector, Vector};
use crate::vectors::{Comparison, Lane, Shape};

/// `vpshufb`, which moves bytes within each 16, and makes zero of those whose index is negative.
pub(crate) const SHUFFLE_BYTES: Code = Code::of(0x3800);

/// The low digit of the opcodes that widen `narrow` to `wide`, and of those that do the reverse.
fn resizing(narrow: Lane, wide: Lane) -> u16 {
    match (narrow.bytes(), wide.bytes()) {
        (1, wide) => wide.ilog2() as u16 - 1,
        (2, wide) => wide.ilog2() as u16 + 1,
        _ => 5,
    }
}

impl Selector<'_> {
    pub(crate) fn splat(&mut self, scalar: Vector, shape: Shape) -> Vector {
        let opcode = [0x3878, 0x3879, 0x3858, 0x3859][shape.lane.bytes().ilog2() as usize]; // vpbroadcast
        Vector { lanes: Lanes::Equal, ..self.apply(Code::of(opcode), shape, [Operand::NONE, scalar.var.into()]) }
    }

    /// The lanes from a byte offset on, which is a multiple of the shape's size.
    pub(crate) fn part(&mut self, mut whole: Vector, offset: usize, shape: Shape) -> Vector {
        if offset >= 16 {
            let (opcode, size) = if shape.bytes() == 32 { (0x3a3b, 32) } else { (0x3a39, 16) }; // vextracti
            let operands = [whole.var.into(), Operand::NONE, Operand::Result];
            let extract = Instruction::new(Code::of(opcode), whole.shape.bytes(), operands);
            whole = self.define(shape, extract.immediate((offset / size) as u8));
        }
        if !offset.is_multiple_of(16) {
            let operands = [Operand::Fixed(3), Operand::Result, whole.var.into()];
            whole = self.define(shape, Instruction::new(Code::of(0x73), 16, operands).immediate(offset as u8 % 16)); // vpsrldq
        }
        Vector { shape, ..whole }
    }

    pub(crate) fn permute(&mut self, table: Vector, indices: Vector) -> Option<Vector> {
        let Shape { lane, .. } = table.shape;
        if lane == Lane::I8 && table.shape.bytes() <= 16 {
            return Some(self.apply_to_pair(SHUFFLE_BYTES, table, indices));
        }
        if self.unit.has_avx512 || lane.bytes() == 4 {
            let operands = [Operand::Result, indices.var.into(), table.var.into()];
            let code = Code::paired([0x388d, 0x3836], lane); // vperm
            return Some(self.define(table.shape, Instruction::new(code, table.shape.bytes().max(32), operands)));
        }
        // Each byte gets an index of its own, and comes from one half of the table or the other.
        let (size, bytes) = (lane.bytes(), table.as_lanes(Lane::I8));
        let firsts = self.shift_by_constant(crate::vectors::Lanewise::Shl, indices, size.ilog2().into())?;
        let spread = self.pattern(bytes.shape, |at| (at % 16 / size * size) as u8);
        let firsts = self.apply_to_pair(SHUFFLE_BYTES, firsts.as_lanes(Lane::I8), spread);
        let within = self.pattern(bytes.shape, |at| (at % size) as u8);
        let indices = self.or(firsts, within);
        if bytes.shape.bytes() <= 16 {
            return Some(self.apply_to_pair(SHUFFLE_BYTES, bytes, indices).as_lanes(lane));
        }
        let [low, high] = [0x00, 0x11].map(|halves| {
            let operands = [Operand::Result, table.var.into(), table.var.into()];
            let half = self.define(bytes.shape, Instruction::new(Code::of(0x3a46), 32, operands).immediate(halves)); // vperm2i128
            self.apply_to_pair(SHUFFLE_BYTES, half, indices)
        });
        let middle = self.constant(bytes.shape, 16);
        let is_low = self.compare(Comparison::Lt, false, indices, middle);
        Some(self.blend(is_low, low, high).as_lanes(lane))
    }

    pub(crate) fn extend(&mut self, a: Vector, to: Lane, is_signed: bool) -> Vector {
        let opcode = if is_signed { 0x3820 } else { 0x3830 } + resizing(a.shape.lane, to); // vpmovsx, vpmovzx
        self.apply(Code::of(opcode), a.shape.with(to), [Operand::NONE, a.var.into()])
    }

    pub(crate) fn truncate(&mut self, a: Vector, to: Lane) -> Vector {
        let (from, shape) = (a.shape.lane, a.shape.with(to));
        if shape.count == 1 {
            return Vector { shape, ..a };
        }
        if self.unit.has_avx512 {
            let code = Code::of(0x3830 + resizing(to, from)).prefix(0xf3); // vpmov
            return self.define(
                shape,
                Instruction::new(code, a.shape.bytes(), [a.var.into(), Operand::NONE, Operand::Result]),
            );
        }
        // Each half puts its own lanes where they belong, and zeros elsewhere.
        let source = |at: usize| at % 16 / to.bytes() * from.bytes() + at % to.bytes();
        let moves = self.pattern(Shape { lane: Lane::I8, count: 32 }, |at| match source(at) {
            source if source / 16 == at / 16 => source as u8 % 16,
            _ => 0x80,
        });
        let halves = self.apply_to_pair(SHUFFLE_BYTES, a, moves);
        let low = Vector { shape, ..halves };
        if a.shape.bytes() <= 16 {
            return low;
        }
        let high = self.part(halves, 16, shape);
        self.or(low, high)
    }

    pub(crate) fn convert(&mut self, a: Vector, to: Lane) -> Option<Vector> {
        use Lane::*;
        let (from, shape) = (a.shape.lane, a.shape.with(to));
        let (opcode, prefix) = match (from, to) {
            _ if from == to => return Some(a),
            (I8 | I16, F32 | F64) | (F32 | F64, I8 | I16) => {
                let ints = self.convert(a, I32)?;
                return self.convert(ints, to);
            }
            (I64, F32 | F64) | (F32 | F64, I64) if !self.unit.has_avx512 => return None,
            (I32 | I64, F32) => (0x5b, 0),
            (I32 | I64, F64) => (0xe6, 0xf3),
            (F32, F64) => (0x5a, 0),
            (F64, F32) => (0x5a, 0x66),
            (F32, I32) => (0x5b, 0xf3),
            (F64, I32) => (0xe6, 0x66),
            (F32 | F64, I64) => (0x7a, 0x66),
            _ if from.bytes() < to.bytes() => return Some(self.extend(a, to, true)),
            _ => return Some(self.truncate(a, to)),
        };
        let (code, bytes) = (Code::for_lanes(opcode, from).prefix(prefix), a.shape.bytes().max(shape.bytes()));
        let converted =
            self.define(shape, Instruction::new(code, bytes, [Operand::Result, Operand::NONE, a.var.into()]));
        if to.is_float() { Some(converted) } else { self.saturate(a, converted) }
    }

    /// The processor makes the least integer of whatever does not fit.
    fn saturate(&mut self, floats: Vector, mut integers: Vector) -> Option<Vector> {
        let greatest = i64::MAX >> (64 - integers.shape.lane.bits());
        let limit = greatest as f64 + 1.0;
        let limit =
            if floats.shape.lane == Lane::F32 { (limit as f32).to_bits().into() } else { limit.to_bits() as i64 };
        let limit = self.constant(floats.shape, limit);
        for (comparison, negated, other, result) in
            [(Comparison::Le, false, limit, greatest), (Comparison::Eq, true, floats, 0)]
        {
            let mask = match self.compare(comparison, negated, other, floats) {
                Held::Vector(mask) => Held::Vector(self.convert(mask, integers.shape.lane)?),
                test => test,
            };
            let result = self.constant(integers.shape, result);
            integers = self.blend(mask, result, integers);
        }
        Some(integers)
    }
}
