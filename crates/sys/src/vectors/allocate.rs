//! Gives each variable a register or a spill slot for its whole life, in one scan.

use super::Unit;
use super::program::{Item, Operand, Program, Var};
use crate::arch::vectors::Instruction;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Place {
    Register(u8),
    Spilled(usize),
}

pub(crate) struct Allocation {
    pub(crate) places: Vec<Place>,
    pub(crate) spills: usize,
    /// One register for each operand of an instruction.
    pub(crate) scratch: [u8; 3],
}

/// An encoder of instructions whose variables have their registers.
pub(crate) trait Emit {
    /// Copies the variable from its place to the register, unless that is its place.
    fn load(&mut self, register: u8, var: Var);
    fn store(&mut self, register: u8, var: Var);
    fn emit(&mut self, instruction: Instruction);
}

impl Allocation {
    /// Emits an instruction on variables. Those that are spilled pass through the scratch registers.
    pub(crate) fn emit(&self, mut instruction: Instruction, out: &mut impl Emit) {
        let scratch = self.scratch;
        let register_for = |var: Var, scratch: u8| match self.places[var.0] {
            Place::Register(register) => register,
            Place::Spilled(_) => scratch,
        };
        let result = instruction.result.map(|result| register_for(result, scratch[0]));
        for (operand, scratch) in instruction.operands.iter_mut().zip(scratch) {
            if let Operand::Var(var) = *operand {
                let register = register_for(var, scratch);
                out.load(register, var);
                *operand = Operand::Fixed(register);
            } else if let (Operand::Result, Some(result)) = (*operand, result) {
                *operand = Operand::Fixed(result);
            }
        }
        if let Some((tied, result)) = instruction.tied.zip(result) {
            out.load(result, tied);
        }
        out.emit(instruction);
        if let Some((var, register)) = instruction.result.zip(result) {
            out.store(register, var);
        }
    }
}

/// The positions of each variable's first definition and of its last use. One that a loop finds defined lives through it.
fn lives(program: &Program) -> Vec<(usize, usize)> {
    let mut lives = vec![(usize::MAX, 0); program.sizes.len()];
    let mut loop_start = 0;
    for (position, item) in program.items.iter().enumerate() {
        match item {
            Item::Vector(instruction) => {
                for var in instruction.sources().chain(instruction.tied).chain(instruction.result) {
                    lives[var.0] = (lives[var.0].0.min(position), position);
                }
            }
            Item::LoopStart { .. } => loop_start = position,
            Item::LoopEnd { .. } => {
                let entering = lives.iter_mut().filter(|life| life.0 < loop_start && life.1 > loop_start);
                entering.for_each(|life| life.1 = position);
            }
            _ => {}
        }
    }
    lives
}

pub(crate) fn allocate(unit: Unit, program: &Program) -> Allocation {
    let usable = unit.registers() - 3;
    let lives = lives(program);
    let places = vec![Place::Register(0); lives.len()];
    let mut allocation = Allocation { places, spills: 0, scratch: [usable, usable + 1, usable + 2] };
    let mut owners: Vec<Option<usize>> = vec![None; usable.into()];
    for (position, item) in program.items.iter().enumerate() {
        let Item::Vector(instruction) = item else { continue };
        let Some(result) = instruction.result.filter(|result| lives[result.0].0 == position) else { continue };
        // The tied operand is copied first, which must not destroy another.
        let is_kept = |var: usize| instruction.tied.is_some() && instruction.sources().any(|source| source.0 == var);
        let is_free = |owner: &Option<usize>| owner.is_none_or(|var| lives[var].1 <= position && !is_kept(var));
        let tied = instruction.tied.and_then(|tied| owners.iter().position(|it| *it == Some(tied.0) && is_free(it)));
        let register = tied.or_else(|| owners.iter().position(is_free)).or_else(|| {
            let taken = owners.iter().enumerate().filter_map(|(register, owner)| Some((register, (*owner)?)));
            let (register, longest) = taken.max_by_key(|&(_, var)| lives[var].1)?;
            let spilled = if lives[longest].1 > lives[result.0].1 { longest } else { result.0 };
            allocation.places[spilled] = Place::Spilled(allocation.spills);
            allocation.spills += 1;
            (spilled == longest).then_some(register)
        });
        if let Some(register) = register {
            owners[register] = Some(result.0);
            allocation.places[result.0] = Place::Register(register as u8);
        }
    }
    allocation
}
