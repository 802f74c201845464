//! Arithmetic on each lane. What has no instruction is made of others.

use super::conversions::SHUFFLE_BYTES;
use super::encode::{Code, Instruction};
use crate::vectors::Lanewise::{self, *};
use crate::vectors::program::Operand;
use crate::vectors::select::{Lanes, Selector, Vector};
use crate::vectors::{Comparison, Lane, Shape};

/// The opcodes for lanes of 8, 16, 32 and 64 bits, or zero, and how many of them AVX2 has.
fn integer_opcodes(op: Lanewise) -> ([u16; 4], usize) {
    match op {
        Add => ([0xfc, 0xfd, 0xfe, 0xd4], 4),
        Sub => ([0xf8, 0xf9, 0xfa, 0xfb], 4),
        Mul => ([0, 0xd5, 0x3840, 0x3840], 3),
        Abs => ([0x381c, 0x381d, 0x381e, 0x381f], 3),
        Min => ([0x3838, 0xea, 0x3839, 0x3839], 3),
        Max => ([0x383c, 0xee, 0x383d, 0x383d], 3),
        UnsignedMin => ([0xda, 0x383a, 0x383b, 0x383b], 3),
        UnsignedMax => ([0xde, 0x383e, 0x383f, 0x383f], 3),
        SaturatingAdd => ([0xec, 0xed, 0, 0], 2),
        SaturatingSub => ([0xe8, 0xe9, 0, 0], 2),
        UnsignedSaturatingAdd => ([0xdc, 0xdd, 0, 0], 2),
        UnsignedSaturatingSub => ([0xd8, 0xd9, 0, 0], 2),
        Shl => ([0, 0, 0x3847, 0x3847], 4),
        Ushr => ([0, 0, 0x3845, 0x3845], 4),
        Shr => ([0, 0, 0x3846, 0x3846], 3),
        RotateLeft => ([0, 0, 0x3815, 0x3815], 0),
        LeadingZeros => ([0, 0, 0x3844, 0x3844], 0),
        _ => ([0; 4], 0),
    }
}

impl Selector<'_> {
    fn integer_code(&self, op: Lanewise, lane: Lane) -> Option<Code> {
        let ((opcodes, in_avx2), size) = (integer_opcodes(op), lane.bytes().ilog2() as usize);
        (opcodes[size] != 0 && (self.unit.has_avx512 || size < in_avx2)).then(|| Code::for_lanes(opcodes[size], lane))
    }

    pub(crate) fn and(&mut self, a: Vector, b: Vector) -> Vector {
        self.apply_to_pair(Code::of(0xdb), a, b)
    }

    pub(crate) fn or(&mut self, a: Vector, b: Vector) -> Vector {
        self.apply_to_pair(Code::of(0xeb), a, b)
    }

    pub(crate) fn xor(&mut self, a: Vector, b: Vector) -> Vector {
        self.apply_to_pair(Code::of(0xef), a, b)
    }

    pub(crate) fn not(&mut self, a: Vector) -> Vector {
        let ones = self.constant(a.shape, -1);
        self.xor(a, ones)
    }

    pub(crate) fn flip_sign(&mut self, a: Vector) -> Vector {
        let sign = self.constant(a.shape, 1 << (a.shape.lane.bits() - 1));
        self.xor(a, sign)
    }

    fn with_constant(&mut self, op: Lanewise, a: Vector, bits: i64) -> Option<Vector> {
        let b = self.constant(a.shape, bits);
        self.binary(op, a, b)
    }

    pub(crate) fn unary(&mut self, op: Lanewise, a: Vector) -> Option<Vector> {
        let (shape, lane, source) = (a.shape, a.shape.lane, [Operand::NONE, a.var.into()]);
        if lane.is_float() {
            return self.unary_float(op, a);
        }
        if let Some(code) = self.integer_code(op, lane) {
            return Some(self.apply(code, shape, source));
        }
        match op {
            Neg => {
                let zero = self.constant(shape, 0);
                self.binary(Sub, zero, a)
            }
            Abs => self.unary(Neg, a).and_then(|negated| self.binary(Max, a, negated)),
            BitCount if self.unit.has_avx512 => Some(self.apply(Code::paired([0x3854, 0x3855], lane), shape, source)),
            BitCount => self.count_bits_by_table(a),
            LeadingZeros => {
                let smeared = (0..lane.bits().ilog2()).try_fold(a, |smeared, step| {
                    self.shift_by_constant(Ushr, smeared, 1 << step).map(|shifted| self.or(smeared, shifted))
                })?;
                let leading = self.not(smeared);
                self.unary(BitCount, leading)
            }
            TrailingZeros => {
                let (below, clear) = (self.with_constant(Add, a, -1)?, self.not(a));
                let trailing = self.and(below, clear);
                self.unary(BitCount, trailing)
            }
            ReverseBytes => {
                let moves = self.pattern(shape, |at| ((at % 16) ^ (lane.bytes() - 1)) as u8);
                Some(self.apply_to_pair(SHUFFLE_BYTES, a, moves))
            }
            _ => None,
        }
    }

    fn unary_float(&mut self, op: Lanewise, a: Vector) -> Option<Vector> {
        let lane = a.shape.lane;
        let rounding = match op {
            Neg => return Some(self.flip_sign(a)),
            Abs => return self.with_constant(And, a, i64::MAX >> (64 - lane.bits())),
            Sqrt => return Some(self.apply(Code::for_floats(0x51, lane), a.shape, [Operand::NONE, a.var.into()])),
            Rint => 8,
            Floor => 9,
            Ceil => 10,
            _ => return None,
        };
        let code = Code::for_lanes(if lane == Lane::F32 { 0x3a08 } else { 0x3a09 }, lane); // vround
        let round = Instruction::new(code, a.shape.bytes(), [Operand::Result, Operand::NONE, a.var.into()]);
        Some(self.define(a.shape, round.immediate(rounding)))
    }

    fn count_bits_by_table(&mut self, a: Vector) -> Option<Vector> {
        let bytes = a.as_lanes(Lane::I8);
        let table = self.pattern(Shape { lane: Lane::I8, count: 32 }, |at| (at % 16).count_ones() as u8);
        let nibbles = [self.with_constant(And, bytes, 15)?, self.shift_by_constant(Ushr, bytes, 4)?];
        let [low, high] = nibbles.map(|it| self.apply(SHUFFLE_BYTES, bytes.shape, [table.var.into(), it.var.into()]));
        let counts = self.binary(Add, low, high)?;
        // vpmaddubsw, vpmaddwd and vpsadbw add neighbours.
        let sums: &[(u16, Lane, i64)] = match a.shape.lane {
            Lane::I8 => &[],
            Lane::I16 => &[(0x3804, Lane::I8, 1)],
            Lane::I32 => &[(0x3804, Lane::I8, 1), (0xf5, Lane::I16, 1)],
            _ => &[(0xf6, Lane::I8, 0)],
        };
        let add = |counts: Vector, &(opcode, lane, bits): &(u16, Lane, i64)| {
            let other = self.constant(counts.as_lanes(lane).shape, bits);
            self.apply_to_pair(Code::of(opcode), counts, other)
        };
        Some(sums.iter().fold(counts, add).as_lanes(a.shape.lane))
    }

    pub(crate) fn fused_multiply_add(&mut self, a: Vector, b: Vector, c: Vector) -> Vector {
        let code = Code::for_lanes(0x38b8, a.shape.lane); // vfmadd231
        let instruction = Instruction::new(code, a.shape.bytes(), [Operand::Result, a.var.into(), b.var.into()]);
        self.define(a.shape, Instruction { tied: Some(c.var), ..instruction })
    }

    pub(crate) fn binary(&mut self, op: Lanewise, a: Vector, b: Vector) -> Option<Vector> {
        let lane = a.shape.lane;
        match (op, b.lanes) {
            (And, _) => Some(self.and(a, b)),
            (Or, _) => Some(self.or(a, b)),
            (Xor, _) => Some(self.xor(a, b)),
            _ if lane.is_float() => self.binary_float(op, a, b),
            (Shl | Shr | Ushr, Lanes::Constant(count)) => self.shift_by_constant(op, a, count & (lane.bits() - 1)),
            _ if let Some(code) = self.integer_code(op, lane) => Some(self.apply_to_pair(code, a, b)),
            (Mul | Shl | Shr | Ushr, _) if lane == Lane::I8 => self.in_pairs(op, a, b, Lane::I16),
            (Shl | Shr | Ushr, _) if lane == Lane::I16 => self.shift_shorts(op, a, b),
            (Shr, _) => self.shift_longs_right(a, b),
            (Mul, _) => self.multiply_longs(a, b),
            (RotateLeft, _) => {
                let back = match b.lanes {
                    Lanes::Constant(count) => self.constant(a.shape, count.wrapping_neg() & (lane.bits() - 1)),
                    _ => self.unary(Neg, b).and_then(|back| self.with_constant(And, back, lane.bits() - 1))?,
                };
                let (high, low) = (self.binary(Shl, a, b)?, self.binary(Ushr, a, back)?);
                Some(self.or(high, low))
            }
            (Min | Max | UnsignedMin | UnsignedMax, _) => {
                let comparison = if matches!(op, Min | Max) { Comparison::Lt } else { Comparison::Below };
                let is_less = self.compare(comparison, false, a, b);
                Some(if matches!(op, Min | UnsignedMin) {
                    self.blend(is_less, a, b)
                } else {
                    self.blend(is_less, b, a)
                })
            }
            (UnsignedSaturatingAdd, _) => {
                let room = self.not(a);
                self.binary(UnsignedMin, b, room).and_then(|b| self.binary(Add, a, b))
            }
            (UnsignedSaturatingSub, _) => self.binary(UnsignedMin, a, b).and_then(|b| self.binary(Sub, a, b)),
            (SaturatingAdd | SaturatingSub, _) => self.saturating(op == SaturatingAdd, a, b),
            _ => None,
        }
    }

    fn binary_float(&mut self, op: Lanewise, a: Vector, b: Vector) -> Option<Vector> {
        let code = |opcode| Code::for_floats(opcode, a.shape.lane);
        Some(match op {
            Add => self.apply_to_pair(code(0x58), a, b),
            Mul => self.apply_to_pair(code(0x59), a, b),
            Sub => self.apply_to_pair(code(0x5c), a, b),
            Div => self.apply_to_pair(code(0x5e), a, b),
            // Of two zeros, or with a NaN, the instruction gives its second operand. Java gives the first NaN, unchanged.
            Min => {
                let (x, y) = (self.apply_to_pair(code(0x5d), a, b), self.apply_to_pair(code(0x5d), b, a));
                let [a_is_number, b_is_number] = [a, b].map(|it| self.compare(Comparison::Eq, false, it, it));
                let least = self.or(x, y);
                let least = self.blend(b_is_number, least, b);
                self.blend(a_is_number, least, a)
            }
            Max => {
                let (a, b) = (self.flip_sign(a), self.flip_sign(b));
                let least = self.binary_float(Min, a, b)?;
                self.flip_sign(least)
            }
            _ => return None,
        })
    }

    pub(crate) fn shift_by_constant(&mut self, op: Lanewise, a: Vector, count: i64) -> Option<Vector> {
        let lane = a.shape.lane;
        let opcode = match (lane, op) {
            _ if count == 0 => return Some(a),
            (Lane::I8, Shr) => {
                let (shifted, sign) = (self.shift_by_constant(Ushr, a, count)?, 0x80 >> count);
                return self.with_constant(Xor, shifted, sign).and_then(|it| self.with_constant(Sub, it, sign));
            }
            (Lane::I8, _) => {
                let shifted = Vector { shape: a.shape, ..self.shift_by_constant(op, a.as_lanes(Lane::I16), count)? };
                return self.with_constant(And, shifted, if op == Shl { 0xff << count } else { 0xff >> count });
            }
            (Lane::I64, Shr) if !self.unit.has_avx512 => {
                let count = self.constant(a.shape, count);
                return self.shift_longs_right(a, count);
            }
            (Lane::I16, _) => 0x71,
            (Lane::I32, _) | (_, Shr) => 0x72,
            _ => 0x73,
        };
        let extension = match op {
            Ushr => 2,
            Shr => 4,
            _ => 6,
        };
        let operands = [Operand::Fixed(extension), Operand::Result, a.var.into()];
        let shift = Instruction::new(Code::for_lanes(opcode, lane), a.shape.bytes(), operands);
        Some(self.define(a.shape, shift.immediate(count as u8)))
    }

    fn shift_shorts(&mut self, op: Lanewise, a: Vector, counts: Vector) -> Option<Vector> {
        let (by_lane, by_scalar) = match op {
            Ushr => (0x3810, 0xd1),
            Shr => (0x3811, 0xe1),
            _ => (0x3812, 0xf1),
        };
        if self.unit.has_avx512 {
            return Some(self.apply_to_pair(Code::of(by_lane).wide(true), a, counts));
        }
        if counts.lanes == Lanes::Any {
            return self.in_pairs(op, a, counts, Lane::I32);
        }
        let count = self.extend(Vector { shape: Shape::scalar(Lane::I16), ..counts }, Lane::I64, false);
        Some(self.apply_to_pair(Code::of(by_scalar), a, count))
    }

    /// Does the even lanes and the odd ones apart, in lanes that are twice as wide.
    fn in_pairs(&mut self, op: Lanewise, a: Vector, b: Vector, wide: Lane) -> Option<Vector> {
        let (bits, down) = (a.shape.lane.bits(), if op == Shr { Shr } else { Ushr });
        let (pairs, other_pairs, low) = (a.as_lanes(wide), b.as_lanes(wide), (1 << bits) - 1);
        let raised = self.shift_by_constant(Shl, pairs, bits)?;
        let (even, odd) = (self.shift_by_constant(down, raised, bits)?, self.shift_by_constant(down, pairs, bits)?);
        let (other_even, other_odd) =
            (self.with_constant(And, other_pairs, low)?, self.shift_by_constant(Ushr, other_pairs, bits)?);
        let lanes = if b.lanes == Lanes::Any { Lanes::Any } else { Lanes::Equal };
        let even = self.binary(op, even, Vector { lanes, ..other_even })?;
        let odd = self.binary(op, odd, Vector { lanes, ..other_odd })?;
        let (even, odd) = (self.with_constant(And, even, low)?, self.shift_by_constant(Shl, odd, bits)?);
        Some(Vector { shape: a.shape, ..self.or(even, odd) })
    }

    /// All ones in the negative lanes.
    fn signs(&mut self, a: Vector) -> Vector {
        let zero = self.constant(a.shape, 0);
        let is_negative = self.compare(Comparison::Lt, false, a, zero);
        self.vector(is_negative)
    }

    fn shift_longs_right(&mut self, a: Vector, counts: Vector) -> Option<Vector> {
        let signs = self.signs(a);
        let positive = self.xor(a, signs);
        self.binary(Ushr, positive, counts).map(|shifted| self.xor(shifted, signs))
    }

    fn multiply_longs(&mut self, a: Vector, b: Vector) -> Option<Vector> {
        let (a_high, b_high) = (self.shift_by_constant(Ushr, a, 32)?, self.shift_by_constant(Ushr, b, 32)?);
        let [low, left, right] =
            [(a, b), (a_high, b), (a, b_high)].map(|(x, y)| self.apply_to_pair(Code::of(0xf4), x, y)); // vpmuludq
        let high = self.binary(Add, left, right).and_then(|sum| self.shift_by_constant(Shl, sum, 32))?;
        self.binary(Add, low, high)
    }

    fn saturating(&mut self, adds: bool, a: Vector, b: Vector) -> Option<Vector> {
        let wrapped = self.binary(if adds { Add } else { Sub }, a, b)?;
        let (changed, opposed) = (self.xor(a, wrapped), self.xor(b, if adds { wrapped } else { a }));
        let (overflow, zero) = (self.and(changed, opposed), self.constant(a.shape, 0));
        let (overflows, signs) = (self.compare(Comparison::Lt, false, overflow, zero), self.signs(a));
        let extreme = self.with_constant(Xor, signs, i64::MAX >> (64 - a.shape.lane.bits()))?;
        Some(self.blend(overflows, extreme, wrapped))
    }
}
