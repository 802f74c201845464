//! A processor's instructions for a routine, on unlimited vector registers.

use crate::arch::vectors::{AREA, Instruction, Scalar};

/// One of the unlimited vector registers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Var(pub(crate) usize);

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Operand {
    Var(Var),
    /// The variable that the instruction defines.
    Result,
    /// A general or mask register, or an extension of the opcode.
    Fixed(u8),
    /// The base register, plus `scale` times the counter, plus the displacement.
    Memory {
        base: u8,
        scale: u8,
        displacement: i32,
    },
    /// This one of the program's constants.
    Constant(usize),
}

impl Operand {
    pub(crate) const NONE: Operand = Operand::Fixed(0);

    pub(crate) fn word(word: u32) -> Operand {
        Operand::Memory { base: AREA, scale: 0, displacement: 8 * word as i32 }
    }
}

impl From<Var> for Operand {
    fn from(var: Var) -> Operand {
        Operand::Var(var)
    }
}

impl Instruction {
    pub(crate) fn sources(&self) -> impl Iterator<Item = Var> {
        self.operands.into_iter().filter_map(|it| if let Operand::Var(var) = it { Some(var) } else { None })
    }
}

#[derive(Clone, Copy)]
#[cfg_attr(target_arch = "aarch64", expect(dead_code, reason = "NEON needs less"))]
pub(crate) enum Item {
    Vector(Instruction),
    /// Loads a general register from a word of the area.
    Pointer(u8, u32),
    Scalar(Scalar),
    LoopStart {
        limit: u32,
    },
    LoopEnd {
        limit: u32,
        stride: i32,
    },
}

#[derive(Default)]
pub(crate) struct Program {
    pub(crate) items: Vec<Item>,
    /// The bytes of each variable.
    pub(crate) sizes: Vec<usize>,
    pub(crate) constants: Vec<[u8; 64]>,
}
