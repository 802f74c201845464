//! Instructions on unlimited vector registers, and their bytes in the VEX and EVEX encodings.

use super::Unit;
use crate::vectors::Lane;
use crate::vectors::allocate::{Allocation, Emit, Place};
use crate::vectors::program::{Item, Operand, Program, Var};

pub(crate) const RAX: u8 = 0;
/// The register for an address that is used once.
pub(crate) const SPARE: u8 = RAX;
/// The register that holds the counter.
pub(crate) const RCX: u8 = 1;
const RSP: u8 = 4;
/// The register that holds the area's address.
pub(crate) const AREA: u8 = 7;
/// The registers that hold the addresses that loops use.
pub(crate) const POINTERS: [u8; 6] = [2, 6, 8, 9, 10, 11];
/// The one mask register in use.
pub(crate) const K1: Operand = Operand::Fixed(1);

pub(crate) const LOAD: Code = Code::of(0x6f).prefix(0xf3);
pub(crate) const STORE: Code = Code::of(0x7f).prefix(0xf3);

const LOOP_ALIGNMENT: usize = 32;
const SPILL_SIZE: usize = 64;

/// An opcode. The two encodings agree on those that both have.
#[derive(Clone, Copy)]
pub(crate) struct Code {
    prefix: u8,
    /// The opcode byte, after `0x38` or `0x3a` if it is in one of those maps.
    opcode: u16,
    is_wide: bool,
    /// It has no EVEX form.
    is_vex: bool,
}

impl Code {
    /// With the usual prefix, `0x66`.
    pub(crate) const fn of(opcode: u16) -> Code {
        Code { prefix: 0x66, opcode, is_wide: false, is_vex: false }
    }

    /// For lanes of integers, or for those of floating-point numbers in the maps `0x38` and `0x3a`.
    pub(crate) fn for_lanes(opcode: u16, lane: Lane) -> Code {
        Code::of(opcode).wide(lane.bytes() == 8)
    }

    pub(crate) fn for_floats(opcode: u16, lane: Lane) -> Code {
        Code::for_lanes(opcode, lane).prefix(if lane == Lane::F32 { 0 } else { 0x66 })
    }

    /// Of an instruction that has one opcode for lanes of 8 and 16 bits, and another for those of 32 and 64.
    pub(crate) fn paired([small, large]: [u16; 2], lane: Lane) -> Code {
        Code::of(if lane.bytes() <= 2 { small } else { large }).wide(matches!(lane.bytes(), 2 | 8))
    }

    /// Of an instruction that moves or shifts a whole mask register.
    pub(crate) fn for_mask(opcode: u16) -> Code {
        Code { is_vex: true, ..Code::of(opcode).wide(true) }
    }

    pub(crate) const fn prefix(self, prefix: u8) -> Code {
        Code { prefix, ..self }
    }

    pub(crate) const fn wide(self, is_wide: bool) -> Code {
        Code { is_wide, ..self }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Masking {
    None,
    /// [`K1`] chooses the lanes.
    Merge,
    /// And the others become zero.
    Zero,
}

#[derive(Clone, Copy)]
pub(crate) struct Instruction {
    pub(crate) code: Code,
    /// The vector length. Anything up to 16 means 16.
    pub(crate) bytes: usize,
    /// The fields `reg`, `vvvv` and `r/m`.
    pub(crate) operands: [Operand; 3],
    pub(crate) immediate: Option<u8>,
    pub(crate) masking: Masking,
    pub(crate) result: Option<Var>,
    /// What the result's register must hold beforehand.
    pub(crate) tied: Option<Var>,
}

impl Instruction {
    pub(crate) fn new(code: Code, bytes: usize, operands: [Operand; 3]) -> Instruction {
        Instruction { code, bytes, operands, immediate: None, masking: Masking::None, result: None, tied: None }
    }

    pub(crate) fn immediate(self, immediate: u8) -> Instruction {
        Instruction { immediate: Some(immediate), ..self }
    }

    pub(crate) fn masked(self, masking: Masking) -> Instruction {
        Instruction { masking, ..self }
    }
}

/// An instruction on general registers.
#[derive(Clone, Copy)]
pub(crate) enum Scalar {
    /// Keeps so many low bits of `rax`, fewer than 32.
    KeepBits(u8),
    /// Counts the bits of `rax`.
    CountBits,
}

struct Encoder<'a> {
    unit: Unit,
    program: &'a Program,
    allocation: &'a Allocation,
    bytes: Vec<u8>,
    /// The end of each displacement that is to lead to a constant.
    constant_uses: Vec<(usize, usize)>,
}

pub(crate) fn encode(unit: Unit, program: &Program, allocation: &Allocation) -> Vec<u8> {
    let mut encoder = Encoder { unit, program, allocation, bytes: Vec::new(), constant_uses: Vec::new() };
    let frame = (allocation.spills * SPILL_SIZE) as i32;
    encoder.add_to(RSP, -frame);
    encoder.bytes.extend([0x31, 0xc9]); // xor ecx, ecx
    let (mut skip, mut top) = (0, 0);
    for item in &program.items {
        match *item {
            Item::Vector(instruction) => allocation.emit(instruction, &mut encoder),
            Item::Pointer(register, word) => encoder.with_word(0x8b, register, word),
            Item::Scalar(Scalar::KeepBits(bits)) => encoder.with_number(&[0x25], (1 << bits) - 1), // and eax
            Item::Scalar(Scalar::CountBits) => encoder.bytes.extend([0xf3, 0x48, 0x0f, 0xb8, 0xc0]), // popcnt rax, rax
            Item::LoopStart { limit } => {
                skip = encoder.jump_on_counter(0x8d, limit); // jge
                encoder.align_loop();
                top = encoder.bytes.len();
            }
            Item::LoopEnd { limit, stride } => {
                encoder.add_to(RCX, stride);
                let repeat = encoder.jump_on_counter(0x8c, limit); // jl
                encoder.point(repeat, top);
                encoder.point(skip, repeat);
            }
        }
    }
    encoder.add_to(RSP, frame);
    encoder.bytes.extend([0xc5, 0xf8, 0x77, 0xc3]); // vzeroupper; ret
    encoder.append_constants()
}

impl Encoder<'_> {
    fn with_number(&mut self, opcode: &[u8], number: i32) {
        self.bytes.extend(opcode);
        self.bytes.extend(number.to_le_bytes());
    }

    fn add_to(&mut self, register: u8, number: i32) {
        if number != 0 {
            self.with_number(&[0x48, 0x81, 0xc0 | register], number);
        }
    }

    /// An instruction on a general register and a word of the area.
    fn with_word(&mut self, opcode: u8, register: u8, word: u32) {
        self.with_number(&[0x48 | (register >> 3) << 2, opcode, 0x80 | (register & 7) << 3 | AREA], 8 * word as i32);
    }

    /// Compares the counter with a word, and gives the end of a conditional jump that is still to be pointed.
    fn jump_on_counter(&mut self, opcode: u8, word: u32) -> usize {
        self.with_word(0x3b, RCX, word);
        self.with_number(&[0x0f, opcode], 0);
        self.bytes.len()
    }

    fn point(&mut self, end: usize, target: usize) {
        self.bytes[end - 4..end].copy_from_slice(&(target as i32 - end as i32).to_le_bytes());
    }

    fn align_loop(&mut self) {
        while let gap @ 1.. = self.bytes.len().wrapping_neg() % LOOP_ALIGNMENT {
            let nop: &[u8] = match gap {
                8.. => &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
                4.. => &[0x0f, 0x1f, 0x40, 0],
                _ => &[0x66, 0x66, 0x90][3 - gap..],
            };
            self.bytes.extend(nop);
        }
    }

    fn append_constants(mut self) -> Vec<u8> {
        let start = self.bytes.len().next_multiple_of(64);
        for (end, index) in std::mem::take(&mut self.constant_uses) {
            self.point(end, start + 64 * index);
        }
        self.bytes.resize(start, 0xcc);
        self.bytes.extend(self.program.constants.as_flattened());
        self.bytes
    }

    fn place_of(&self, var: Var) -> Operand {
        match self.allocation.places[var.0] {
            Place::Register(register) => Operand::Fixed(register),
            Place::Spilled(slot) => Operand::Memory { base: RSP, scale: 0, displacement: (slot * SPILL_SIZE) as i32 },
        }
    }

    fn transfer(&mut self, code: Code, register: u8, var: Var) {
        let (register, place) = (Operand::Fixed(register), self.place_of(var));
        if place != register {
            self.emit(Instruction::new(code, self.program.sizes[var.0], [register, Operand::NONE, place]));
        }
    }
}

impl Emit for Encoder<'_> {
    fn load(&mut self, register: u8, var: Var) {
        self.transfer(LOAD, register, var);
    }

    fn store(&mut self, register: u8, var: Var) {
        self.transfer(STORE, register, var);
    }

    fn emit(&mut self, Instruction { code, bytes, operands, immediate, masking, .. }: Instruction) {
        let [Operand::Fixed(reg), Operand::Fixed(second), rm] = operands else { unreachable!("these are registers") };
        let (x, b) = match rm {
            Operand::Fixed(register) => (register >> 4, register >> 3 & 1),
            Operand::Memory { base, .. } => (0, base >> 3),
            _ => (0, 0),
        };
        let map = [0, 0x38, 0x3a].iter().position(|&map| map == code.opcode >> 8).expect("it is a map") as u8 + 1;
        let prefix = [0, 0x66, 0xf3, 0xf2].iter().position(|&it| it == code.prefix).expect("it is a prefix") as u8;
        let first = !((reg >> 3 & 1) << 2 | x << 1 | b) << 5 | map;
        let next = u8::from(code.is_wide) << 7 | (!second & 15) << 3 | prefix;
        let length = (bytes / 32) as u8;
        if self.unit.has_avx512 && !code.is_vex {
            let mask = u8::from(masking == Masking::Zero) << 7 | u8::from(masking != Masking::None);
            self.bytes.extend([0x62, first | !reg & 16, next | 4, mask | length << 5 | (!second & 16) >> 1]);
        } else {
            self.bytes.extend([0xc4, first, next | length << 2]);
        }
        self.bytes.push(code.opcode as u8);
        let reg = (reg & 7) << 3;
        match rm {
            Operand::Fixed(register) => self.bytes.push(0xc0 | reg | register & 7),
            Operand::Memory { base, scale, displacement } => {
                let index = if scale == 0 { RSP << 3 } else { (scale.ilog2() as u8) << 6 | RCX << 3 };
                self.with_number(&[0x84 | reg, index | base & 7], displacement);
            }
            Operand::Constant(index) => {
                self.with_number(&[reg | 5], 0);
                self.constant_uses.push((self.bytes.len(), index));
            }
            Operand::Var(_) | Operand::Result => unreachable!("variables have their registers"),
        }
        self.bytes.extend(immediate);
    }
}
