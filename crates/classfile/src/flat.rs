//! Code in the form that an execution engine wants: decoded, numbered, and free of subroutines.

use crate::bytecode::{Instruction, SwitchTable};
use crate::{Code, Error, ErrorKind, Result, subroutines};

/// The most instructions, switch cases and handlers that inlining subroutines may produce for one method.
pub const MAX_INLINED_SIZE: usize = 1 << 20;

/// A method's decoded instructions. A *pc* is an index into [`Self::instructions`].
///
/// There is no `Jsr` or `Ret`: each call of a subroutine has its own copy of it, entered by `Null` and `Goto` and left
/// by `Goto`. Unreachable instructions may remain, and a verifier need not have checked their types.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FlatCode {
    /// The instructions. Branch targets are pcs.
    pub instructions: Vec<Instruction>,
    /// The offset of each instruction in the original bytecode.
    pub bcis: Vec<u32>,
    /// The tables that [`Instruction::Switch`] indexes.
    pub switches: Vec<Switch>,
    /// The exception handlers, in the order in which they are tried.
    pub handlers: Vec<Handler>,
    /// The number of local variable slots.
    pub max_locals: u16,
    /// The greatest depth of the operand stack, in slots.
    pub max_stack: u16,
}

/// The targets of a switch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Switch {
    /// The pc to go to when no key matches.
    pub default: u32,
    /// Keys and pcs, sorted by key.
    pub cases: Vec<(i32, u32)>,
}

impl Switch {
    /// The pc that `key` selects.
    pub fn target(&self, key: i32) -> u32 {
        self.cases.binary_search_by_key(&key, |case| case.0).map_or(self.default, |index| self.cases[index].1)
    }

    /// The target of every case, then the default.
    pub fn targets(&self) -> impl Iterator<Item = u32> {
        self.cases.iter().map(|case| case.1).chain([self.default])
    }
}

/// An exception handler.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Handler {
    /// The first covered pc.
    pub start: u32,
    /// The end of the covered range, exclusive.
    pub end: u32,
    /// The pc of the handler.
    pub target: u32,
    /// The pool index of the caught class, or zero to catch everything.
    pub catch_type: u16,
}

impl Handler {
    /// Whether the handler covers `pc`.
    #[inline]
    pub fn covers(&self, pc: u32) -> bool {
        (self.start..self.end).contains(&pc)
    }
}

impl FlatCode {
    /// Decodes `code`.
    ///
    /// # Errors
    /// On a malformed instruction, target or subroutine, and past [`MAX_INLINED_SIZE`].
    pub fn new(code: &Code) -> Result<Self> {
        let flat = Self::with_subroutines(code)?;
        if flat.instructions.iter().any(|instruction| matches!(instruction, Instruction::Jsr(_) | Instruction::Ret(_)))
        {
            return subroutines::inline(&flat, code.pool());
        }
        Ok(flat)
    }

    /// Decodes and numbers the instructions of `code`, but leaves `Jsr` and `Ret` in place.
    ///
    /// # Errors
    /// On a malformed instruction or target.
    pub fn with_subroutines(code: &Code) -> Result<Self> {
        let estimate = code.bytecode.len() * 5 / 8 + 2;
        let (mut instructions, mut bcis) = (Vec::with_capacity(estimate), Vec::with_capacity(estimate));
        for decoded in code.instructions() {
            let (bci, instruction) = decoded?;
            instructions.push(instruction);
            bcis.push(bci);
        }

        let pc = |target: u32, from: u32| match bcis.binary_search(&target) {
            Ok(pc) => Ok(pc as u32),
            Err(_) => Err(Error::new(ErrorKind::Target, from as usize)),
        };
        let mut switches = Vec::new();
        for (instruction, &bci) in instructions.iter_mut().zip(&bcis) {
            if let Some(target) = instruction.target_mut() {
                *target = pc(*target, bci)?;
            } else if let Instruction::Switch(index) = instruction {
                let table = SwitchTable::at(code.bytecode, bci)?;
                let mut cases: Vec<_> = table.cases().collect();
                for (_, target) in &mut cases {
                    *target = pc(*target, bci)?;
                }
                cases.sort_by_key(|case| case.0);
                *index = switches.len() as u32;
                switches.push(Switch { default: pc(table.default, bci)?, cases });
            }
        }

        let bound = |bci: u16| bcis.partition_point(|&start| start < bci.into()) as u32;
        let mut handlers = Vec::with_capacity(code.handlers().len());
        for entry in code.handlers() {
            let target = pc(entry.target.into(), entry.start.into())?;
            let (start, end) = (bound(entry.start), bound(entry.end.max(entry.start)));
            handlers.push(Handler { start, end, target, catch_type: entry.catch_type });
        }
        Ok(Self { instructions, bcis, switches, handlers, max_locals: code.max_locals, max_stack: code.max_stack })
    }

    /// The pcs that can run after `pc` when nothing is thrown. One may repeat.
    pub fn successors(&self, pc: u32) -> impl Iterator<Item = u32> {
        let instruction = self.instructions.get(pc as usize).copied().unwrap_or(Instruction::Throw);
        let switch =
            if let Instruction::Switch(index) = instruction { self.switches.get(index as usize) } else { None };
        let next = (instruction.falls_through() && pc as usize + 1 < self.instructions.len()).then(|| pc + 1);
        next.into_iter().chain(instruction.target()).chain(switch.into_iter().flat_map(Switch::targets))
    }
}
