//! Routines: leaf functions that work on vectors at the processor's full width.
//!
//! A routine is a list of steps in SSA form, some of them in loops. It takes the address of an *area* of words, through
//! which all its inputs and outputs pass. A scalar is a vector of one lane, and a *mask* is a vector whose lanes are all
//! ones or all zeros. The arithmetic is Java's.

pub(crate) mod allocate;
pub(crate) mod program;
pub(crate) mod select;
#[cfg(test)]
mod tests;

use self::select::Selector;
pub use crate::arch::vectors::Unit;
use crate::arch::vectors::encode;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Lane {
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
}

impl Lane {
    pub fn bytes(self) -> usize {
        match self {
            Lane::I8 => 1,
            Lane::I16 => 2,
            Lane::I32 | Lane::F32 => 4,
            Lane::I64 | Lane::F64 => 8,
        }
    }

    pub fn bits(self) -> i64 {
        8 * self.bytes() as i64
    }

    pub fn is_float(self) -> bool {
        matches!(self, Lane::F32 | Lane::F64)
    }

    /// The integer lane of the same size.
    pub fn as_integer(self) -> Lane {
        match self {
            Lane::F32 => Lane::I32,
            Lane::F64 => Lane::I64,
            integer => integer,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Shape {
    pub lane: Lane,
    /// A power of two.
    pub count: u8,
}

impl Shape {
    pub fn scalar(lane: Lane) -> Shape {
        Shape { lane, count: 1 }
    }

    pub fn bytes(self) -> usize {
        self.lane.bytes() * usize::from(self.count)
    }

    /// As many lanes of another kind.
    pub fn with(self, lane: Lane) -> Shape {
        Shape { lane, ..self }
    }

    /// The shape of the masks that choose among these lanes.
    pub fn mask(self) -> Shape {
        self.with(self.lane.as_integer())
    }
}

/// What is done to each lane, or to each pair of lanes, of one shape.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Lanewise {
    Neg,
    Abs,
    Sqrt,
    Floor,
    Ceil,
    Rint,
    BitCount,
    LeadingZeros,
    TrailingZeros,
    ReverseBytes,
    Add,
    Sub,
    Mul,
    Div,
    And,
    Or,
    Xor,
    Min,
    Max,
    UnsignedMin,
    UnsignedMax,
    SaturatingAdd,
    SaturatingSub,
    UnsignedSaturatingAdd,
    UnsignedSaturatingSub,
    /// The counts of shifts and rotations must be less than a lane's bits.
    Shl,
    Shr,
    Ushr,
    RotateLeft,
    /// `a * b + c`, rounded once.
    Fma,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Comparison {
    Eq,
    Lt,
    Le,
    /// Unsigned less than.
    Below,
}

/// A function of vectors. The shapes of its operands and of its result say the rest.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Operation {
    Lanewise(Lanewise),
    /// The low bits of a scalar, in every lane.
    Splat,
    /// Each integer lane's own number.
    Iota,
    /// Gives a mask.
    Compare {
        comparison: Comparison,
        negated: bool,
    },
    /// `mask, yes, no`.
    Blend,
    /// Casts each lane.
    Convert,
    /// Widens integers with zeros.
    ZeroExtend,
    /// The same mask, for lanes of another size.
    ConvertMask,
    /// The same bytes, cut short or followed by zeros.
    Reinterpret,
    /// `vector, indices`, which must be those of lanes.
    Permute,
    /// `vector, mask`: the chosen lanes first, then zeros.
    Compress,
    /// `vector, mask`: the first lanes in the chosen places, and zeros in the others.
    Expand,
    /// Combines the lanes in any order, and casts the result to a scalar.
    Reduce(Lanewise),
    /// One lane, cast to a scalar.
    Extract(u8),
    /// A mask's lanes as the low bits of a 64-bit scalar.
    MaskBits,
    /// How many lanes a mask chooses.
    TrueCount,
}

/// A value that a step has defined.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Id(pub u32);

/// The address in a word of the area, plus `scale` times the counter, plus `displacement`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Address {
    pub word: u32,
    /// 0, 1, 2, 4 or 8.
    pub scale: u8,
    pub displacement: i32,
}

#[derive(Clone, Debug)]
pub enum Step {
    /// Reads the area from this word on.
    Input(Id, u32),
    Output(Id, u32),
    /// A scalar with these bits.
    Constant(Id, i64),
    /// The counter as a scalar. It starts at zero, and only loops change it.
    Counter(Id),
    Compute(Id, Operation, Vec<Id>),
    /// Lanes that a mask leaves out are not read, and become zero.
    Load(Id, Address, Option<Id>),
    Store(Id, Address, Option<Id>),
    Loop(Loop),
}

/// Runs `body` and adds `stride` to the counter, while that is less than the word `limit` of the area.
#[derive(Clone, Debug)]
pub struct Loop {
    pub limit: u32,
    pub stride: i32,
    pub carried: Vec<Carried>,
    /// It has no loop and no output, and what it defines is not used after it.
    pub body: Vec<Step>,
}

/// A value that is `first` before a loop, and becomes `next` at the end of each iteration.
#[derive(Clone, Copy, Debug)]
pub struct Carried {
    pub id: Id,
    pub first: Id,
    pub next: Id,
}

#[derive(Clone, Default, Debug)]
pub struct Routine {
    /// Of each value.
    pub shapes: Vec<Shape>,
    pub steps: Vec<Step>,
}

impl Routine {
    /// Where a routine's code must start.
    pub const ALIGNMENT: usize = 64;

    /// A value for a step to define.
    pub fn add_value(&mut self, shape: Shape) -> Id {
        self.shapes.push(shape);
        Id(self.shapes.len() as u32 - 1)
    }
}

impl Unit {
    pub fn can_compute(self, operation: Operation, operands: &[Shape], result: Shape) -> bool {
        let mut routine = Routine::default();
        let ids: Vec<_> = operands.iter().map(|&shape| routine.add_value(shape)).collect();
        let result = routine.add_value(result);
        routine.steps = ids.iter().map(|&id| Step::Input(id, 0)).collect();
        routine.steps.push(Step::Compute(result, operation, ids));
        Selector::select(self, &routine).is_some()
    }

    /// The code of a C function that takes the area's address, unless the unit cannot do one of the steps. It may be
    /// put at any multiple of [`Routine::ALIGNMENT`].
    pub fn assemble(self, routine: &Routine) -> Option<Vec<u8>> {
        let program = Selector::select(self, routine)?;
        Some(encode(self, &program, &allocate::allocate(self, &program)))
    }
}
