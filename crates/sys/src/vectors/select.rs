//! Chooses the instructions for a routine's steps. The bytes of a register beyond its value's shape may hold anything.
//!
//! This is what all processors share. Each adds the methods that name its instructions.

use super::program::{Item, Operand, Program, Var};
use super::{Address, Id, Lane, Loop, Operation, Routine, Shape, Step, Unit};
use crate::arch::vectors::{Instruction, POINTERS, SPARE, Test};

#[derive(Clone, Copy)]
pub(crate) struct Vector {
    pub(crate) var: Var,
    pub(crate) shape: Shape,
    pub(crate) lanes: Lanes,
}

/// What is known of a vector's lanes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Lanes {
    Any,
    Equal,
    Constant(i64),
}

impl Vector {
    /// The same bytes, seen as other lanes.
    pub(crate) fn as_lanes(self, lane: Lane) -> Vector {
        let shape = Shape { lane, count: (self.shape.bytes() / lane.bytes()).max(1) as u8 };
        Vector { shape, lanes: if lane.bytes() == self.shape.lane.bytes() { self.lanes } else { Lanes::Any }, ..self }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Held {
    Vector(Vector),
    /// Loaded where it is needed.
    Constant(i64, Shape),
    /// A mask of this shape. The test is made where it is needed, as most users want it in a mask register.
    #[cfg_attr(target_arch = "aarch64", expect(dead_code, reason = "NEON has no mask registers"))]
    Test(Test, Shape),
}

pub(crate) struct Selector<'a> {
    #[cfg_attr(target_arch = "aarch64", expect(dead_code, reason = "there is only one"))]
    pub(crate) unit: Unit,
    routine: &'a Routine,
    program: Program,
    held: Vec<Option<Held>>,
    /// The position of the start of the loop that is being selected.
    loop_start: Option<usize>,
    /// The variable of each of the program's constants.
    constants: Vec<Var>,
    /// The word that each of [`POINTERS`] holds.
    pointers: Vec<u32>,
}

impl<'a> Selector<'a> {
    pub(crate) fn select(unit: Unit, routine: &'a Routine) -> Option<Program> {
        if routine.shapes.iter().any(|shape| shape.bytes() > unit.bytes()) {
            return None;
        }
        let (held, (program, constants, pointers)) = (vec![None; routine.shapes.len()], Default::default());
        let mut selector = Selector { unit, routine, program, held, loop_start: None, constants, pointers };
        routine.steps.iter().try_for_each(|step| selector.step(step))?;
        Some(selector.program)
    }

    fn step(&mut self, step: &Step) -> Option<()> {
        let shape = |id: Id| self.routine.shapes[id.0 as usize];
        let (id, held) = match *step {
            Step::Input(id, word) => {
                (id, Held::Vector(self.outside_loop(|this| this.load(shape(id), Operand::word(word)))))
            }
            Step::Constant(id, bits) => (id, Held::Constant(bits, shape(id))),
            Step::Counter(id) => (id, Held::Vector(self.counter(shape(id)))),
            Step::Compute(id, operation, ref operands) => {
                let operands: Vec<Held> = operands.iter().map(|&id| self.held(id)).collect();
                (id, self.compute(operation, &operands, shape(id))?)
            }
            Step::Load(id, address, mask) => {
                let (shape, address) = (shape(id), self.address(address));
                let loaded = match mask {
                    Some(mask) => self.load_masked(shape, address, self.held(mask))?,
                    None => self.load(shape, address),
                };
                (id, Held::Vector(loaded))
            }
            Step::Output(id, word) => return self.store(id, Operand::word(word), None),
            Step::Store(id, address, mask) => {
                let address = self.address(address);
                return self.store(id, address, mask);
            }
            Step::Loop(ref repeated) => return self.repeat(repeated),
        };
        self.held[id.0 as usize] = Some(held);
        Some(())
    }

    fn compute(&mut self, operation: Operation, operands: &[Held], shape: Shape) -> Option<Held> {
        let vector = match (operation, operands) {
            (Operation::Splat, &[Held::Constant(bits, _)]) => return Some(Held::Constant(bits, shape)),
            (Operation::ConvertMask, &[Held::Test(test, _)]) => return Some(Held::Test(test, shape)),
            (Operation::Compare { comparison, negated }, &[a, b]) => {
                let (a, b) = (self.vector(a), self.vector(b));
                return Some(self.compare(comparison, negated, a, b));
            }
            (Operation::Blend, &[mask, yes, no]) => {
                let (yes, no) = (self.vector(yes), self.vector(no));
                self.blend(mask, yes, no)
            }
            (Operation::Compress | Operation::Expand, &[vector, mask]) => {
                let vector = self.vector(vector);
                self.pack(operation == Operation::Compress, vector, mask)?
            }
            (Operation::MaskBits | Operation::TrueCount, &[mask]) => {
                self.mask_to_number(operation == Operation::TrueCount, mask, shape)
            }
            _ => {
                let vectors: Vec<Vector> = operands.iter().map(|&operand| self.vector(operand)).collect();
                self.compute_vectors(operation, &vectors, shape)?
            }
        };
        Some(Held::Vector(vector))
    }

    fn compute_vectors(&mut self, operation: Operation, operands: &[Vector], shape: Shape) -> Option<Vector> {
        Some(match (operation, operands) {
            (Operation::Lanewise(op), &[a]) => self.unary(op, a)?,
            (Operation::Lanewise(op), &[a, b]) => self.binary(op, a, b)?,
            (Operation::Lanewise(_), &[a, b, c]) => self.fused_multiply_add(a, b, c),
            (Operation::Splat, &[scalar]) => self.splat(scalar, shape),
            (Operation::Iota, []) => {
                let size = shape.lane.bytes();
                self.pattern(shape, |at| if at % size == 0 { (at / size) as u8 } else { 0 })
            }
            (Operation::Convert | Operation::ConvertMask, &[a]) => self.convert(a, shape.lane)?,
            (Operation::ZeroExtend, &[a]) => self.extend(a, shape.lane, false),
            (Operation::Reinterpret, &[a]) => self.reinterpret(a, shape),
            (Operation::Permute, &[table, indices]) => self.permute(table, indices)?,
            (Operation::Reduce(op), &[mut rest]) => {
                while rest.shape.count > 1 {
                    let half = Shape { count: rest.shape.count / 2, ..rest.shape };
                    let high = self.part(rest, half.bytes(), half);
                    rest = self.binary(op, Vector { shape: half, ..rest }, high)?;
                }
                self.convert(rest, shape.lane)?
            }
            (Operation::Extract(index), &[a]) => {
                let lane = self.part(a, usize::from(index) * a.shape.lane.bytes(), Shape::scalar(a.shape.lane));
                self.convert(lane, shape.lane)?
            }
            _ => return None,
        })
    }

    fn repeat(&mut self, &Loop { limit, stride, ref carried, ref body }: &Loop) -> Option<()> {
        let mut params = Vec::new();
        for carried in carried {
            let first = self.vector(self.held(carried.first));
            params.push(self.copy(first.shape, first.var.into()));
            self.held[carried.id.0 as usize] = params.last().copied().map(Held::Vector);
        }
        self.loop_start = Some(self.program.items.len());
        self.push(Item::LoopStart { limit });
        body.iter().try_for_each(|step| self.step(step))?;
        let mut nexts = Vec::new();
        for carried in carried {
            let next = self.vector(self.held(carried.next));
            let is_overwritten = params.iter().any(|param| param.var == next.var);
            nexts.push(if is_overwritten { self.copy(next.shape, next.var.into()) } else { next });
        }
        for (param, next) in params.into_iter().zip(nexts) {
            let copy = Instruction::copy(param.shape, next.var.into());
            self.push(Item::Vector(Instruction { result: Some(param.var), ..copy }));
        }
        self.push(Item::LoopEnd { limit, stride });
        self.loop_start = None;
        Some(())
    }

    pub(crate) fn held(&self, id: Id) -> Held {
        self.held[id.0 as usize].expect("a value is defined before it is used")
    }

    pub(crate) fn vector(&mut self, held: Held) -> Vector {
        match held {
            Held::Vector(vector) => vector,
            Held::Constant(bits, shape) => self.constant(shape, bits),
            Held::Test(test, shape) => self.test_to_vector(test, shape),
        }
    }

    /// Puts what `select` adds in front of the current loop, if there is one.
    fn outside_loop<R>(&mut self, select: impl FnOnce(&mut Self) -> R) -> R {
        let Some(start) = self.loop_start.take() else { return select(self) };
        let body = self.program.items.split_off(start);
        let result = select(self);
        self.loop_start = Some(self.program.items.len());
        self.program.items.extend(body);
        result
    }

    pub(crate) fn push(&mut self, item: Item) {
        self.program.items.push(item);
    }

    /// Adds an instruction that has [`Operand::Result`].
    pub(crate) fn define(&mut self, shape: Shape, instruction: Instruction) -> Vector {
        let var = Var(self.program.sizes.len());
        self.program.sizes.push(shape.bytes());
        self.push(Item::Vector(Instruction { result: Some(var), ..instruction }));
        Vector { var, shape, lanes: Lanes::Any }
    }

    /// A constant, given by the byte at each offset.
    pub(crate) fn pattern(&mut self, shape: Shape, byte_at: impl Fn(usize) -> u8) -> Vector {
        let bytes = std::array::from_fn(|at| if at < shape.bytes() { byte_at(at) } else { 0 });
        let mut known = self.program.constants.iter().zip(&self.constants);
        let known = known.find(|&(other, var)| *other == bytes && self.program.sizes[var.0] >= shape.bytes());
        if let Some((_, &var)) = known {
            return Vector { var, shape, lanes: Lanes::Any };
        }
        let place = Operand::Constant(self.constants.len());
        let vector = self.outside_loop(|this| this.copy(shape, place));
        self.program.constants.push(bytes);
        self.constants.push(vector.var);
        vector
    }

    pub(crate) fn constant(&mut self, shape: Shape, bits: i64) -> Vector {
        let vector = self.pattern(shape, |at| bits.to_le_bytes()[at % shape.lane.bytes()]);
        Vector { lanes: Lanes::Constant(bits), ..vector }
    }

    fn reinterpret(&mut self, a: Vector, shape: Shape) -> Vector {
        let resized = Vector { var: a.var, shape, lanes: Lanes::Any };
        if shape.bytes() <= a.shape.bytes() {
            return resized;
        }
        let kept = self.pattern(shape, |at| if at < a.shape.bytes() { 0xff } else { 0 });
        self.and(resized, kept)
    }

    /// A new variable with the value of another, or of a constant.
    fn copy(&mut self, shape: Shape, from: Operand) -> Vector {
        self.define(shape, Instruction::copy(shape, from))
    }

    fn address(&mut self, Address { word, scale, displacement }: Address) -> Operand {
        if !self.pointers.contains(&word) && self.pointers.len() < POINTERS.len() && self.loop_start.is_some() {
            self.outside_loop(|this| this.push(Item::Pointer(POINTERS[this.pointers.len()], word)));
            self.pointers.push(word);
        }
        let base = self.pointers.iter().position(|&held| held == word).map(|index| POINTERS[index]);
        self.program.items.extend(base.is_none().then_some(Item::Pointer(SPARE, word)));
        Operand::Memory { base: base.unwrap_or(SPARE), scale, displacement }
    }
}
