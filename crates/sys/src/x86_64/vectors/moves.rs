//! Loads, stores and copies.

use super::encode::{Code, Instruction, LOAD, Masking, RCX, STORE};
use crate::vectors::program::{Item, Operand};
use crate::vectors::select::{Held, Selector, Vector};
use crate::vectors::{Id, Lane, Shape};

/// Moves 32 or 64 bits into a vector register, from memory or from a general register.
const MOVE_IN: Code = Code::of(0x6e);

impl Instruction {
    pub(crate) fn copy(shape: Shape, from: Operand) -> Instruction {
        Instruction::new(LOAD, shape.bytes(), [Operand::Result, Operand::NONE, from])
    }
}

impl Selector<'_> {
    /// Adds an instruction of the usual form, whose length is that of its result.
    pub(crate) fn apply(&mut self, code: Code, shape: Shape, [a, b]: [Operand; 2]) -> Vector {
        self.define(shape, Instruction::new(code, shape.bytes(), [Operand::Result, a, b]))
    }

    pub(crate) fn apply_to_pair(&mut self, code: Code, a: Vector, b: Vector) -> Vector {
        self.apply(code, a.shape, [a.var.into(), b.var.into()])
    }

    pub(crate) fn general_register(&mut self, register: u8, shape: Shape) -> Vector {
        self.apply(MOVE_IN.wide(true), shape, [Operand::NONE, Operand::Fixed(register)])
    }

    pub(crate) fn counter(&mut self, shape: Shape) -> Vector {
        self.general_register(RCX, shape)
    }

    /// Reads no more bytes than the shape has.
    pub(crate) fn load(&mut self, shape: Shape, address: Operand) -> Vector {
        let code = match shape.bytes() {
            1 => Code::of(0x3878), // vpbroadcastb
            2 => Code::of(0x3879), // vpbroadcastw
            4 | 8 => MOVE_IN.wide(shape.bytes() == 8),
            _ => LOAD,
        };
        self.apply(code, shape, [Operand::NONE, address])
    }

    pub(crate) fn store(&mut self, id: Id, address: Operand, mask: Option<Id>) -> Option<()> {
        let vector = self.vector(self.held(id));
        let with = |code| Instruction::new(code, vector.shape.bytes(), [vector.var.into(), Operand::NONE, address]);
        let instruction = match (mask.map(|mask| self.held(mask)), vector.shape.bytes()) {
            (Some(_), _) if !self.unit.can_mask_access(vector.shape) => return None,
            (Some(mask), _) if self.unit.has_avx512 => {
                self.mask_to_register(mask);
                with(masked_move(0x7f, vector.shape.lane)).masked(Masking::Merge)
            }
            (Some(mask), bytes) => {
                let operands = [vector.var.into(), self.vector(mask).var.into(), address];
                Instruction::new(Code::for_lanes(0x388e, vector.shape.lane), bytes, operands) // vpmaskmov
            }
            (None, 1) => with(Code::of(0x3a14)).immediate(0), // vpextrb
            (None, 2) => with(Code::of(0x3a15)).immediate(0), // vpextrw
            (None, bytes @ (4 | 8)) => with(Code::of(0x7e).wide(bytes == 8)),
            (None, _) => with(STORE),
        };
        self.push(Item::Vector(instruction));
        Some(())
    }

    pub(crate) fn load_masked(&mut self, shape: Shape, address: Operand, mask: Held) -> Option<Vector> {
        if !self.unit.has_avx512 {
            let (code, mask) = (Code::for_lanes(0x388c, shape.lane), self.vector(mask)); // vpmaskmov
            return self.unit.can_mask_access(shape).then(|| self.apply(code, shape, [mask.var.into(), address]));
        }
        self.mask_to_register(mask);
        let operands = [Operand::Result, Operand::NONE, address];
        let load = Instruction::new(masked_move(0x6f, shape.lane), shape.bytes(), operands);
        Some(self.define(shape, load.masked(Masking::Zero)))
    }
}

/// `vmovdqu8` and its like.
fn masked_move(opcode: u16, lane: Lane) -> Code {
    Code::paired([opcode; 2], lane).prefix(if lane.bytes() <= 2 { 0xf2 } else { 0xf3 })
}
