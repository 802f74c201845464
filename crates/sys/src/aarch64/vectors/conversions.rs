//! What changes a vector's shape, or moves its lanes.

use super::arithmetic::precision;
use super::encode::size;
use crate::vectors::select::{Lanes, Selector, Vector};
use crate::vectors::{Lane, Lanewise, Shape};

/// `tbl`, which moves bytes, and makes zero of those whose index is out of range.
pub(super) const SHUFFLE_BYTES: u32 = 0x4e00_0000;

const INTEGERS: [Lane; 4] = [Lane::I8, Lane::I16, Lane::I32, Lane::I64];

fn rank(lane: Lane) -> usize {
    lane.bytes().ilog2() as usize
}

impl Selector<'_> {
    pub(crate) fn splat(&mut self, scalar: Vector, shape: Shape) -> Vector {
        Vector { lanes: Lanes::Equal, ..self.apply(0x4e00_0400 | (shape.lane.bytes() as u32) << 16, shape, scalar) } // dup
    }

    /// The lanes from a byte offset on.
    pub(crate) fn part(&mut self, whole: Vector, offset: usize, shape: Shape) -> Vector {
        let moved =
            if offset == 0 { whole } else { self.apply_to_pair(0x6e00_0000 | (offset as u32) << 11, whole, whole) }; // ext
        Vector { shape, ..moved }
    }

    pub(crate) fn permute(&mut self, table: Vector, mut indices: Vector) -> Option<Vector> {
        let (size, bytes) = (table.shape.lane.bytes(), table.as_lanes(Lane::I8).shape);
        if size > 1 {
            // Each byte gets an index of its own.
            let firsts = self.with_constant(Lanewise::Shl, indices, size.ilog2().into())?;
            let spread = self.pattern(bytes, |at| (at / size * size) as u8);
            let firsts = self.apply_to_pair(SHUFFLE_BYTES, firsts, spread);
            let within = self.pattern(bytes, |at| (at % size) as u8);
            indices = self.or(firsts, within);
        }
        Some(self.apply_to_pair(SHUFFLE_BYTES, table, indices))
    }

    pub(crate) fn extend(&mut self, a: Vector, to: Lane, is_signed: bool) -> Vector {
        let word = if is_signed { 0x0f00_a400 } else { 0x2f00_a400 }; // sxtl, uxtl
        INTEGERS[rank(a.shape.lane) + 1..=rank(to)].iter().fold(a, |narrow, &lane| {
            self.apply(word | (narrow.shape.lane.bits() as u32) << 16, a.shape.with(lane), narrow)
        })
    }

    pub(super) fn truncate(&mut self, a: Vector, to: Lane) -> Vector {
        let narrower = INTEGERS[rank(to)..rank(a.shape.lane)].iter().rev();
        narrower.fold(a, |wide, &lane| self.apply(0x0e21_2800 | size(lane), a.shape.with(lane), wide)) // xtn
    }

    /// The processor's casts saturate, and make zero of NaN, as Java's do.
    pub(crate) fn convert(&mut self, a: Vector, to: Lane) -> Option<Vector> {
        use Lane::*;
        let (from, shape) = (a.shape.lane, a.shape.with(to));
        let word = match (from, to) {
            _ if from == to => return Some(a),
            (I8 | I16, F32) | (F32 | F64, I8 | I16) => return self.convert_through(a, I32, to),
            (I8 | I16 | I32, F64) => return self.convert_through(a, I64, to),
            (F32, I64) => return self.convert_through(a, F64, to),
            // Through `double` it would be rounded twice.
            (I64, F32) => return None,
            (I32, F32) | (I64, F64) => 0x4e21_d800 | precision(to), // scvtf
            (F32, I32) | (F64, I64) => 0x4ea1_b800 | precision(from), // fcvtzs
            (F32, F64) => 0x0e61_7800,                              // fcvtl
            (F64, F32) => 0x0e61_6800,                              // fcvtn
            (F64, I32) => {
                let longs = self.convert(a, I64)?;
                return Some(self.apply(0x0e21_4800 | size(I32), shape, longs)); // sqxtn
            }
            _ if from.bytes() < to.bytes() => return Some(self.extend(a, to, true)),
            _ => return Some(self.truncate(a, to)),
        };
        Some(self.apply(word, shape, a))
    }

    fn convert_through(&mut self, a: Vector, between: Lane, to: Lane) -> Option<Vector> {
        let between = self.convert(a, between)?;
        self.convert(between, to)
    }
}
