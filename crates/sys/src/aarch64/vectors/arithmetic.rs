//! Arithmetic on each lane. What has no instruction is made of others.

use super::encode::size;
use crate::vectors::Lanewise::{self, *};
use crate::vectors::select::{Lanes, Selector, Vector};
use crate::vectors::{Comparison, Lane};

pub(super) const NOT: u32 = 0x6e20_5800;

/// The bit that tells `double` lanes from `float` ones.
pub(super) fn precision(lane: Lane) -> u32 {
    u32::from(lane == Lane::F64) << 22
}

impl Selector<'_> {
    pub(crate) fn and(&mut self, a: Vector, b: Vector) -> Vector {
        self.apply_to_pair(0x4e20_1c00, a, b)
    }

    pub(super) fn or(&mut self, a: Vector, b: Vector) -> Vector {
        self.apply_to_pair(0x4ea0_1c00, a, b)
    }

    pub(super) fn with_constant(&mut self, op: Lanewise, a: Vector, bits: i64) -> Option<Vector> {
        let b = self.constant(a.shape, bits);
        self.binary(op, a, b)
    }

    /// Adds neighbouring lanes of `from` bytes, again and again, until they are the vector's own.
    pub(super) fn add_neighbours(&mut self, a: Vector, from: usize) -> Vector {
        let sizes = from.ilog2()..a.shape.lane.bytes().ilog2();
        sizes.fold(a, |sums, size| self.apply(0x6e20_2800 | size << 22, a.shape, sums)) // uaddlp
    }

    pub(crate) fn unary(&mut self, op: Lanewise, a: Vector) -> Option<Vector> {
        let lane = a.shape.lane;
        let word = match (op, lane.is_float()) {
            (Neg, true) => 0x6ea0_f800 | precision(lane),
            (Abs, true) => 0x4ea0_f800 | precision(lane),
            (Sqrt, true) => 0x6ea1_f800 | precision(lane),
            (Floor, true) => 0x4e21_9800 | precision(lane),
            (Ceil, true) => 0x4ea1_8800 | precision(lane),
            (Rint, true) => 0x4e21_8800 | precision(lane),
            (Neg, false) => 0x6e20_b800 | size(lane),
            (Abs, false) => 0x4e20_b800 | size(lane),
            (BitCount, false) => {
                let bytes = self.apply(0x4e20_5800, a.shape, a); // cnt
                return Some(self.add_neighbours(bytes, 1));
            }
            (LeadingZeros, false) if lane == Lane::I64 => return self.leading_zeros_of_longs(a),
            (LeadingZeros, false) => 0x6e20_4800 | size(lane),
            (TrailingZeros, false) => {
                let less = self.with_constant(Sub, a, 1)?;
                let below = self.apply_to_pair(0x4e60_1c00, less, a); // bic
                return self.unary(BitCount, below);
            }
            (ReverseBytes, false) => match lane {
                Lane::I8 => return Some(a),
                Lane::I16 => 0x4e20_1800,
                Lane::I32 => 0x6e20_0800,
                _ => 0x4e20_0800,
            },
            _ => return None,
        };
        Some(self.apply(word, a.shape, a))
    }

    /// Those of the high half, and those of the low one if the high one has no other bit.
    fn leading_zeros_of_longs(&mut self, a: Vector) -> Option<Vector> {
        let halves = self.apply(0x6e20_4800 | size(Lane::I32), a.shape, a); // clz
        let (high, full) = (self.with_constant(Ushr, halves, 32)?, self.constant(a.shape, 32));
        let is_empty = self.compare(Comparison::Eq, false, high, full);
        let (is_empty, low) = (self.vector(is_empty), self.with_constant(And, halves, 0xffff_ffff)?);
        let low = self.and(low, is_empty);
        self.binary(Add, high, low)
    }

    pub(crate) fn fused_multiply_add(&mut self, a: Vector, b: Vector, c: Vector) -> Vector {
        self.apply_to_three(0x4e20_cc00 | precision(a.shape.lane), c, a, b) // fmla
    }

    pub(crate) fn binary(&mut self, op: Lanewise, a: Vector, mut b: Vector) -> Option<Vector> {
        let lane = a.shape.lane;
        let word = match op {
            And => return Some(self.and(a, b)),
            Or => return Some(self.or(a, b)),
            Xor => 0x6e20_1c00,
            _ if lane.is_float() => {
                precision(lane)
                    | match op {
                        Add => 0x4e20_d400,
                        Sub => 0x4ea0_d400,
                        Mul => 0x6e20_dc00,
                        Div => 0x6e20_fc00,
                        Max => 0x4e20_f400,
                        Min => 0x4ea0_f400,
                        _ => return None,
                    }
            }
            Mul if lane == Lane::I64 => return self.multiply_longs(a, b),
            Min | Max | UnsignedMin | UnsignedMax if lane == Lane::I64 => {
                let comparison = if matches!(op, Min | Max) { Comparison::Lt } else { Comparison::Below };
                let is_less = self.compare(comparison, false, a, b);
                let [yes, no] = if matches!(op, Min | UnsignedMin) { [a, b] } else { [b, a] };
                return Some(self.blend(is_less, yes, no));
            }
            RotateLeft => {
                let back = match b.lanes {
                    Lanes::Constant(count) => self.constant(b.shape, count - lane.bits()),
                    _ => self.with_constant(Sub, b, lane.bits())?,
                };
                let (high, low) = (self.binary(Shl, a, b)?, self.binary(Shl, a, back)?);
                return Some(self.or(high, low));
            }
            _ => {
                // A negative count shifts to the right.
                b = match (op, b.lanes) {
                    (Shr | Ushr, Lanes::Constant(count)) => self.constant(b.shape, -count),
                    (Shr | Ushr, _) => self.unary(Neg, b)?,
                    _ => b,
                };
                size(lane)
                    | match op {
                        Add => 0x4e20_8400,
                        Sub => 0x6e20_8400,
                        Mul => 0x4e20_9c00,
                        Max => 0x4e20_6400,
                        Min => 0x4e20_6c00,
                        UnsignedMax => 0x6e20_6400,
                        UnsignedMin => 0x6e20_6c00,
                        SaturatingAdd => 0x4e20_0c00,
                        SaturatingSub => 0x4e20_2c00,
                        UnsignedSaturatingAdd => 0x6e20_0c00,
                        UnsignedSaturatingSub => 0x6e20_2c00,
                        Shr => 0x4e20_4400,
                        Shl | Ushr => 0x6e20_4400,
                        _ => return None,
                    }
            }
        };
        Some(self.apply_to_pair(word, a, b))
    }

    /// The product of the low halves, plus the two mixed products in the high half.
    fn multiply_longs(&mut self, a: Vector, b: Vector) -> Option<Vector> {
        let swapped = self.apply(0x4ea0_0800, b.shape, b); // rev64
        let mixed = self.apply_to_pair(0x4e20_9c00 | size(Lane::I32), a, swapped); // mul
        let mixed = self.add_neighbours(mixed, 4);
        let high = self.with_constant(Shl, mixed, 32)?;
        let [x, y] = [a, b].map(|it| Vector { shape: a.shape, ..self.truncate(it, Lane::I32) });
        Some(self.apply_to_three(0x2ea0_8000, high, x, y)) // umlal
    }
}
