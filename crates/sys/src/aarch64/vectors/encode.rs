//! Instructions, their loads and stores, and their bytes.

use super::Unit;
use crate::vectors::allocate::{Allocation, Emit, Place};
use crate::vectors::program::{Item, Operand, Program, Var};
use crate::vectors::select::{Held, Selector, Vector};
use crate::vectors::{Id, Lane, Shape};

/// The register that holds the area's address.
pub(crate) const AREA: u8 = 0;
const COUNTER: u8 = 1;
const LIMIT: u8 = 2;
/// The register for an address that is used once.
pub(crate) const SPARE: u8 = 3;
/// The registers that hold the addresses that loops use.
pub(crate) const POINTERS: [u8; 12] = [4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];
/// These two serve within one item.
const SUM: u8 = 16;
const NUMBER: u8 = 17;
const STACK_POINTER: u8 = 31;

const SPILL_SIZE: usize = 16;

// The forms with a signed offset of nine bits.
const LOAD_WORD: u32 = 0xf840_0000;
const STORE_VECTOR: u32 = 0x3c00_0000;
const LOAD_VECTOR: u32 = 0x3c40_0000;

const OR: u32 = 0x4ea0_1c00;

/// No instruction on general registers is selected.
#[derive(Clone, Copy)]
pub(crate) enum Scalar {}

#[derive(Clone, Copy)]
pub(crate) struct Instruction {
    /// Without its registers.
    pub(crate) word: u32,
    /// The fields `Rd`, `Rn` and `Rm`. An address stands for `Rn`.
    pub(crate) operands: [Operand; 3],
    pub(crate) result: Option<Var>,
    /// What the result's register must hold beforehand.
    pub(crate) tied: Option<Var>,
}

impl Instruction {
    /// One that defines a variable.
    pub(super) fn new(word: u32, a: Operand, b: Operand) -> Instruction {
        Instruction { word, operands: [Operand::Result, a, b], result: None, tied: None }
    }

    pub(crate) fn copy(_: Shape, from: Operand) -> Instruction {
        match from {
            Operand::Var(_) => Instruction::new(OR, from, from),
            _ => Instruction::new(0x9c00_0000, from, Operand::NONE), // ldr (literal)
        }
    }
}

/// The field that says how large a lane is.
pub(super) fn size(lane: Lane) -> u32 {
    lane.bytes().ilog2() << 22
}

/// The fields that say how many bytes of a vector register an access moves.
fn access_size(bytes: usize) -> u32 {
    if bytes == 16 { 1 << 23 } else { bytes.ilog2() << 30 }
}

impl Selector<'_> {
    pub(super) fn apply(&mut self, word: u32, shape: Shape, a: Vector) -> Vector {
        self.define(shape, Instruction::new(word, a.var.into(), Operand::NONE))
    }

    pub(super) fn apply_to_pair(&mut self, word: u32, a: Vector, b: Vector) -> Vector {
        self.define(a.shape, Instruction::new(word, a.var.into(), b.var.into()))
    }

    /// For an instruction that also reads its result's register, which holds `tied`.
    pub(super) fn apply_to_three(&mut self, word: u32, tied: Vector, a: Vector, b: Vector) -> Vector {
        self.define(a.shape, Instruction { tied: Some(tied.var), ..Instruction::new(word, a.var.into(), b.var.into()) })
    }

    pub(crate) fn counter(&mut self, shape: Shape) -> Vector {
        self.define(shape, Instruction::new(0x9e67_0000 | u32::from(COUNTER) << 5, Operand::NONE, Operand::NONE)) // fmov
    }

    /// Reads no more bytes than the shape has.
    pub(crate) fn load(&mut self, shape: Shape, address: Operand) -> Vector {
        self.define(shape, Instruction::new(LOAD_VECTOR | access_size(shape.bytes()), address, Operand::NONE))
    }

    pub(crate) fn load_masked(&mut self, _: Shape, _: Operand, _: Held) -> Option<Vector> {
        None
    }

    pub(crate) fn store(&mut self, id: Id, address: Operand, mask: Option<Id>) -> Option<()> {
        let Vector { var, shape, .. } = self.vector(self.held(id));
        let (word, operands) = (STORE_VECTOR | access_size(shape.bytes()), [var.into(), address, Operand::NONE]);
        mask.is_none().then(|| self.push(Item::Vector(Instruction { word, operands, result: None, tied: None })))
    }
}

struct Encoder<'a> {
    allocation: &'a Allocation,
    words: Vec<u32>,
    /// The position of each load of a constant, and that constant.
    constant_uses: Vec<(usize, usize)>,
}

pub(crate) fn encode(_: Unit, program: &Program, allocation: &Allocation) -> Vec<u8> {
    const COMPARE_WITH_LIMIT: u32 = 0xeb00_001f | (LIMIT as u32) << 16 | (COUNTER as u32) << 5;
    let mut encoder = Encoder { allocation, words: Vec::new(), constant_uses: Vec::new() };
    let frame = (allocation.spills * SPILL_SIZE) as i32;
    encoder.add(STACK_POINTER, STACK_POINTER, -frame);
    encoder.words.push(0xd280_0000 | u32::from(COUNTER)); // movz
    let mut top = 0;
    for item in &program.items {
        match *item {
            Item::Vector(instruction) => allocation.emit(instruction, &mut encoder),
            Item::Pointer(register, word) => encoder.access(LOAD_WORD | u32::from(register), Operand::word(word)),
            Item::Scalar(none) => match none {},
            Item::LoopStart { limit } => {
                encoder.access(LOAD_WORD | u32::from(LIMIT), Operand::word(limit));
                encoder.words.extend([COMPARE_WITH_LIMIT, 0x5400_000a]); // b.ge
                top = encoder.words.len();
            }
            Item::LoopEnd { limit: _, stride } => {
                encoder.add(COUNTER, COUNTER, stride);
                encoder.words.extend([COMPARE_WITH_LIMIT, 0x5400_000b]); // b.lt
                let end = encoder.words.len();
                encoder.point(end - 1, top);
                encoder.point(top - 1, end);
            }
        }
    }
    encoder.add(STACK_POINTER, STACK_POINTER, frame);
    encoder.words.push(0xd65f_03c0); // ret

    let start = encoder.words.len().next_multiple_of(4);
    for (position, index) in std::mem::take(&mut encoder.constant_uses) {
        encoder.point(position, start + 4 * index);
    }
    encoder.words.resize(start, 0);
    let constants = program.constants.iter().flat_map(|bytes| &bytes[..16]).copied();
    encoder.words.into_iter().flat_map(u32::to_le_bytes).chain(constants).collect()
}

/// The allocator counts only the registers that a routine uses.
fn vector_register(index: u8) -> u32 {
    u32::from(if index < 8 { index } else { index + 8 })
}

impl Encoder<'_> {
    /// Fills in the distance of a conditional branch, or of a load of a constant.
    fn point(&mut self, position: usize, target: usize) {
        self.words[position] |= (target.wrapping_sub(position) as u32 & 0x7_ffff) << 5;
    }

    fn add(&mut self, to: u8, from: u8, number: i32) {
        let (registers, sign) = (u32::from(from) << 5 | u32::from(to), u32::from(number < 0) << 30);
        match number.unsigned_abs() {
            0 if to == from => {}
            small @ ..0x1000 => self.words.push(0x9100_0000 | sign | small << 10 | registers),
            large => self.words.extend([
                0xd280_0000 | (large & 0xffff) << 5 | u32::from(NUMBER), // movz
                0xf2a0_0000 | (large >> 16) << 5 | u32::from(NUMBER),    // movk
                0x8b20_6000 | sign | u32::from(NUMBER) << 16 | registers,
            ]),
        }
    }

    /// Completes a load or store that has its register.
    fn access(&mut self, word: u32, address: Operand) {
        let Operand::Memory { mut base, scale, mut displacement } = address else { unreachable!("it is an address") };
        if scale != 0 {
            let registers = u32::from(COUNTER) << 16 | u32::from(base) << 5 | u32::from(SUM);
            self.words.push(0x8b00_0000 | scale.ilog2() << 10 | registers); // add
            base = SUM;
        }
        if !(-256..256).contains(&displacement) {
            self.add(SUM, base, displacement);
            (base, displacement) = (SUM, 0);
        }
        self.words.push(word | (displacement as u32 & 0x1ff) << 12 | u32::from(base) << 5);
    }

    fn spill(&mut self, word: u32, register: u8, slot: usize) {
        let place = Operand::Memory { base: STACK_POINTER, scale: 0, displacement: (slot * SPILL_SIZE) as i32 };
        self.access(word | access_size(SPILL_SIZE) | vector_register(register), place);
    }
}

impl Emit for Encoder<'_> {
    fn load(&mut self, register: u8, var: Var) {
        match self.allocation.places[var.0] {
            Place::Spilled(slot) => self.spill(LOAD_VECTOR, register, slot),
            Place::Register(own) if own == register => {}
            Place::Register(own) => {
                self.words
                    .push(OR | vector_register(own) << 16 | vector_register(own) << 5 | vector_register(register));
            }
        }
    }

    fn store(&mut self, register: u8, var: Var) {
        if let Place::Spilled(slot) = self.allocation.places[var.0] {
            self.spill(STORE_VECTOR, register, slot);
        }
    }

    fn emit(&mut self, Instruction { word, operands, .. }: Instruction) {
        let [Operand::Fixed(d), n, Operand::Fixed(m)] = operands else { unreachable!("these are registers") };
        let word = word | vector_register(m) << 16 | vector_register(d);
        match n {
            Operand::Fixed(n) => self.words.push(word | vector_register(n) << 5),
            Operand::Constant(index) => {
                self.constant_uses.push((self.words.len(), index));
                self.words.push(word);
            }
            address => self.access(word, address),
        }
    }
}
