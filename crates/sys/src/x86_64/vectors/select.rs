//! Chooses the instructions for a routine's steps. The bytes of a register beyond its value's shape may hold anything.

use super::Unit;
use super::encode::{Code, Instruction, Item, LOAD, Masking, Operand, POINTERS, Program, RAX, RCX, STORE, Var};
use super::masks::Test;
use crate::vectors::{Address, Id, Lane, Loop, Operation, Routine, Shape, Step};

/// Moves 32 or 64 bits into a vector register, from memory or from a general register.
pub(super) const MOVE_IN: Code = Code::of(0x6e);

#[derive(Clone, Copy)]
pub(super) struct Vector {
    pub(super) var: Var,
    pub(super) shape: Shape,
    pub(super) lanes: Lanes,
}

/// What is known of a vector's lanes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Lanes {
    Any,
    Equal,
    Constant(i64),
}

impl Vector {
    /// The same bytes, seen as other lanes.
    pub(super) fn as_lanes(self, lane: Lane) -> Vector {
        let shape = Shape { lane, count: (self.shape.bytes() / lane.bytes()).max(1) as u8 };
        Vector { shape, lanes: if lane.bytes() == self.shape.lane.bytes() { self.lanes } else { Lanes::Any }, ..self }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Held {
    Vector(Vector),
    /// Loaded where it is needed.
    Constant(i64, Shape),
    /// A mask of this shape. The test is made where it is needed, as most users want it in a mask register.
    Test(Test, Shape),
}

pub(super) struct Selector<'a> {
    pub(super) unit: Unit,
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
    pub(super) fn select(unit: Unit, routine: &'a Routine) -> Option<Program> {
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
            Step::Counter(id) => (id, Held::Vector(self.general_register(RCX, shape(id)))),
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
                self.mask_to_general_register(mask);
                self.program.items.extend((operation == Operation::TrueCount).then_some(Item::CountBits));
                self.general_register(RAX, shape)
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
            params.push(self.apply(LOAD, first.shape, [Operand::NONE, first.var.into()]));
            self.held[carried.id.0 as usize] = params.last().copied().map(Held::Vector);
        }
        self.loop_start = Some(self.program.items.len());
        self.push(Item::LoopStart { limit });
        body.iter().try_for_each(|step| self.step(step))?;
        let mut nexts = Vec::new();
        for carried in carried {
            let next = self.vector(self.held(carried.next));
            let is_overwritten = params.iter().any(|param| param.var == next.var);
            nexts.push(if is_overwritten {
                self.apply(LOAD, next.shape, [Operand::NONE, next.var.into()])
            } else {
                next
            });
        }
        for (param, next) in params.into_iter().zip(nexts) {
            let copy = Instruction::new(LOAD, param.shape.bytes(), [Operand::Result, Operand::NONE, next.var.into()]);
            self.push(Item::Vector(Instruction { result: Some(param.var), ..copy }));
        }
        self.push(Item::LoopEnd { limit, stride });
        self.loop_start = None;
        Some(())
    }

    fn held(&self, id: Id) -> Held {
        self.held[id.0 as usize].expect("a value is defined before it is used")
    }

    pub(super) fn vector(&mut self, held: Held) -> Vector {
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

    pub(super) fn push(&mut self, item: Item) {
        self.program.items.push(item);
    }

    /// Adds an instruction that has [`Operand::Result`].
    pub(super) fn define(&mut self, shape: Shape, instruction: Instruction) -> Vector {
        let var = Var(self.program.sizes.len());
        self.program.sizes.push(shape.bytes());
        self.push(Item::Vector(Instruction { result: Some(var), ..instruction }));
        Vector { var, shape, lanes: Lanes::Any }
    }

    /// Adds an instruction of the usual form, whose length is that of its result.
    pub(super) fn apply(&mut self, code: Code, shape: Shape, [a, b]: [Operand; 2]) -> Vector {
        self.define(shape, Instruction::new(code, shape.bytes(), [Operand::Result, a, b]))
    }

    pub(super) fn apply_to_pair(&mut self, code: Code, a: Vector, b: Vector) -> Vector {
        self.apply(code, a.shape, [a.var.into(), b.var.into()])
    }

    /// A constant, given by the byte at each offset.
    pub(super) fn pattern(&mut self, shape: Shape, byte_at: impl Fn(usize) -> u8) -> Vector {
        let bytes = std::array::from_fn(|at| if at < shape.bytes() { byte_at(at) } else { 0 });
        let mut known = self.program.constants.iter().zip(&self.constants);
        let known = known.find(|&(other, var)| *other == bytes && self.program.sizes[var.0] >= shape.bytes());
        if let Some((_, &var)) = known {
            return Vector { var, shape, lanes: Lanes::Any };
        }
        let place = Operand::Constant(self.constants.len());
        let vector = self.outside_loop(|this| this.apply(LOAD, shape, [Operand::NONE, place]));
        self.program.constants.push(bytes);
        self.constants.push(vector.var);
        vector
    }

    pub(super) fn constant(&mut self, shape: Shape, bits: i64) -> Vector {
        let vector = self.pattern(shape, |at| bits.to_le_bytes()[at % shape.lane.bytes()]);
        Vector { lanes: Lanes::Constant(bits), ..vector }
    }

    fn general_register(&mut self, register: u8, shape: Shape) -> Vector {
        self.apply(MOVE_IN.wide(true), shape, [Operand::NONE, Operand::Fixed(register)])
    }

    fn address(&mut self, Address { word, scale, displacement }: Address) -> Operand {
        if !self.pointers.contains(&word) && self.pointers.len() < POINTERS.len() && self.loop_start.is_some() {
            self.outside_loop(|this| this.push(Item::Pointer(POINTERS[this.pointers.len()], word)));
            self.pointers.push(word);
        }
        let base = self.pointers.iter().position(|&held| held == word).map(|index| POINTERS[index]);
        self.program.items.extend(base.is_none().then_some(Item::Pointer(RAX, word)));
        Operand::Memory { base: base.unwrap_or(RAX), scale, displacement }
    }

    /// Reads no more bytes than the shape has.
    fn load(&mut self, shape: Shape, address: Operand) -> Vector {
        let code = match shape.bytes() {
            1 => Code::of(0x3878), // vpbroadcastb
            2 => Code::of(0x3879), // vpbroadcastw
            4 | 8 => MOVE_IN.wide(shape.bytes() == 8),
            _ => LOAD,
        };
        self.apply(code, shape, [Operand::NONE, address])
    }

    fn store(&mut self, id: Id, address: Operand, mask: Option<Id>) -> Option<()> {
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

    fn load_masked(&mut self, shape: Shape, address: Operand, mask: Held) -> Option<Vector> {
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
