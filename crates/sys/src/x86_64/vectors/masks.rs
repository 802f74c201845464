//! Comparisons, and what is done with their masks.

use super::encode::{Code, Instruction, K1, Masking, RAX, Scalar};
use crate::vectors::program::{Item, Operand};
use crate::vectors::select::{Held, Selector, Vector};
use crate::vectors::{Comparison, Lane, Shape};

/// A comparison that AVX-512 is still to make.
#[derive(Clone, Copy)]
pub(crate) struct Test {
    comparison: Comparison,
    negated: bool,
    a: Vector,
    b: Vector,
}

impl Test {
    /// The instruction that takes the comparison as an immediate.
    fn instruction(self, result: Operand) -> Instruction {
        let Test { comparison, negated, a, b } = self;
        let code = match comparison {
            _ if a.shape.lane.is_float() => Code::for_floats(0xc2, a.shape.lane),
            Comparison::Below => Code::paired([0x3a3e, 0x3a1e], a.shape.lane),
            _ => Code::paired([0x3a3f, 0x3a1f], a.shape.lane),
        };
        let predicate = match comparison {
            Comparison::Eq => 0,
            Comparison::Lt | Comparison::Below => 1,
            Comparison::Le => 2,
        };
        let operands = [result, a.var.into(), b.var.into()];
        Instruction::new(code, a.shape.bytes(), operands).immediate(predicate | u8::from(negated) << 2)
    }
}

impl Selector<'_> {
    pub(crate) fn compare(&mut self, comparison: Comparison, negated: bool, a: Vector, b: Vector) -> Held {
        let (test, lane) = (Test { comparison, negated, a, b }, a.shape.lane);
        if self.unit.has_avx512 {
            return Held::Test(test, a.shape.mask());
        }
        if lane.is_float() {
            return Held::Vector(self.define(a.shape.mask(), test.instruction(Operand::Result)));
        }
        let size = lane.bytes().ilog2() as usize;
        let mask = match comparison {
            Comparison::Eq => self.apply_to_pair(Code::of([0x74, 0x75, 0x76, 0x3829][size]), a, b), // vpcmpeq
            Comparison::Lt => self.apply_to_pair(Code::of([0x64, 0x65, 0x66, 0x3837][size]), b, a), // vpcmpgt
            Comparison::Le => return self.compare(Comparison::Lt, !negated, b, a),
            Comparison::Below => {
                let (a, b) = (self.flip_sign(a), self.flip_sign(b));
                return self.compare(Comparison::Lt, negated, a, b);
            }
        };
        Held::Vector(if negated { self.not(mask) } else { mask })
    }

    pub(crate) fn blend(&mut self, mask: Held, yes: Vector, no: Vector) -> Vector {
        if self.unit.has_avx512 {
            self.mask_to_register(mask);
            let (code, operands) = (Code::paired([0x3866, 0x3864], yes.shape.lane), [no.var.into(), yes.var.into()]);
            let blend = Instruction::new(code, yes.shape.bytes(), [Operand::Result, operands[0], operands[1]]);
            return self.define(yes.shape, blend.masked(Masking::Merge));
        }
        let (mask, difference) = (self.vector(mask), self.xor(yes, no));
        let change = self.and(difference, mask);
        self.xor(no, change)
    }

    /// `vpcompress` or `vpexpand`.
    pub(crate) fn pack(&mut self, compresses: bool, vector: Vector, mask: Held) -> Option<Vector> {
        self.unit.has_avx512.then(|| {
            self.mask_to_register(mask);
            let (opcodes, operands) = match compresses {
                true => ([0x3863, 0x388b], [vector.var.into(), Operand::NONE, Operand::Result]),
                false => ([0x3862, 0x3889], [Operand::Result, Operand::NONE, vector.var.into()]),
            };
            let instruction =
                Instruction::new(Code::paired(opcodes, vector.shape.lane), vector.shape.bytes(), operands);
            self.define(vector.shape, instruction.masked(Masking::Zero))
        })
    }

    /// Puts the mask in [`K1`], with no bit set beyond its lanes.
    pub(crate) fn mask_to_register(&mut self, mask: Held) {
        let (instruction, shape) = match mask {
            Held::Test(test, _) => (test.instruction(K1), test.a.shape),
            _ => {
                let Vector { var, shape, .. } = self.vector(mask);
                let code = Code::paired([0x3829, 0x3839], shape.lane).prefix(0xf3); // vpmov*2m
                (Instruction::new(code, shape.bytes(), [K1, Operand::NONE, var.into()]), shape)
            }
        };
        self.push(Item::Vector(instruction));
        if shape.bytes() < 16 {
            // kshiftlq, kshiftrq
            for opcode in [0x3a33, 0x3a31] {
                let shift = Instruction::new(Code::for_mask(opcode), 0, [K1, Operand::NONE, K1]);
                self.push(Item::Vector(shift.immediate(64 - shape.count)));
            }
        }
    }

    pub(crate) fn test_to_vector(&mut self, test: Test, shape: Shape) -> Vector {
        self.push(Item::Vector(test.instruction(K1)));
        self.apply(Code::paired([0x3828, 0x3838], shape.lane).prefix(0xf3), shape, [Operand::NONE, K1]) // vpmovm2*
    }

    /// A bit for each lane, or the number of those that are set.
    pub(crate) fn mask_to_number(&mut self, counts: bool, mask: Held, shape: Shape) -> Vector {
        self.mask_to_general_register(mask);
        if counts {
            self.push(Item::Scalar(Scalar::CountBits));
        }
        self.general_register(RAX, shape)
    }

    /// Puts a bit for each lane in `rax`.
    fn mask_to_general_register(&mut self, mask: Held) {
        let into_rax =
            |code, bytes, source| Instruction::new(code, bytes, [Operand::Fixed(RAX), Operand::NONE, source]);
        if self.unit.has_avx512 {
            self.mask_to_register(mask);
            return self.push(Item::Vector(into_rax(Code::for_mask(0x93).prefix(0xf2), 0, K1))); // kmovq
        }
        let mask = self.vector(mask);
        let Vector { var, shape, .. } = if mask.shape.lane == Lane::I16 { self.truncate(mask, Lane::I8) } else { mask };
        let code = match shape.lane.bytes() {
            1 => Code::of(0xd7),           // vpmovmskb
            4 => Code::of(0x50).prefix(0), // vmovmskps
            _ => Code::of(0x50),           // vmovmskpd
        };
        self.push(Item::Vector(into_rax(code, shape.bytes(), var.into())));
        if shape.bytes() < 16 {
            self.push(Item::Scalar(Scalar::KeepBits(shape.count)));
        }
    }
}
