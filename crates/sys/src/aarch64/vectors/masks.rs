//! Comparisons, and what is done with their masks.

use super::arithmetic::{NOT, precision};
use super::conversions::SHUFFLE_BYTES;
use super::encode::size;
use crate::vectors::select::{Held, Selector, Vector};
use crate::vectors::{Comparison, Lane, Shape};

/// No comparison is put off: a mask is a vector.
#[derive(Clone, Copy)]
pub(crate) enum Test {}

impl Selector<'_> {
    pub(crate) fn compare(&mut self, comparison: Comparison, negated: bool, a: Vector, b: Vector) -> Held {
        let lane = a.shape.lane;
        // The instructions test for greater.
        let word = match (comparison, lane.is_float()) {
            (Comparison::Eq, true) => 0x4e20_e400 | precision(lane),
            (Comparison::Le, true) => 0x6e20_e400 | precision(lane),
            (Comparison::Lt | Comparison::Below, true) => 0x6ea0_e400 | precision(lane),
            (Comparison::Eq, false) => 0x6e20_8c00 | size(lane),
            (Comparison::Le, false) => 0x4e20_3c00 | size(lane),
            (Comparison::Lt, false) => 0x4e20_3400 | size(lane),
            (Comparison::Below, false) => 0x6e20_3400 | size(lane),
        };
        let mask = Vector { shape: a.shape.mask(), ..self.apply_to_pair(word, b, a) };
        Held::Vector(if negated { self.apply(NOT, mask.shape, mask) } else { mask })
    }

    pub(crate) fn blend(&mut self, mask: Held, yes: Vector, no: Vector) -> Vector {
        let mask = self.vector(mask);
        self.apply_to_three(0x6e60_1c00, mask, yes, no) // bsl
    }

    /// NEON can neither compress nor expand.
    pub(crate) fn pack(&mut self, _compresses: bool, _: Vector, _: Held) -> Option<Vector> {
        None
    }

    pub(crate) fn test_to_vector(&mut self, test: Test, _: Shape) -> Vector {
        match test {}
    }

    /// A bit for each lane, or the number of those that are set.
    pub(crate) fn mask_to_number(&mut self, counts: bool, mask: Held, shape: Shape) -> Vector {
        const BYTES: Shape = Shape { lane: Lane::I8, count: 16 };
        let mask = self.vector(mask);
        let (bytes, lanes) = (self.truncate(mask, Lane::I8), usize::from(mask.shape.count));
        let weights = self.pattern(BYTES, |at| u8::from(at < lanes) << if counts { 0 } else { at % 8 });
        let weighed = self.and(weights, bytes);
        if counts {
            return self.apply(0x4e31_b800, shape, weighed); // addv
        }
        let halves = self.add_neighbours(weighed.as_lanes(Lane::I64), 1);
        let gather = self.pattern(BYTES, |at| if at < 2 { 8 * at as u8 } else { 0xff });
        Vector { shape, ..self.apply_to_pair(SHUFFLE_BYTES, halves, gather) }
    }
}
