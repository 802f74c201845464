//! What kind of value each local variable holds at each instruction.

use jvm_classfile::bytecode::{Instruction, Kind};
use jvm_classfile::flat::FlatCode;

use crate::{MethodRef, Pc};

/// The most pairs of an instruction and a variable that are worked out.
const MOST_ENTRIES: usize = 1 << 25;

pub struct LocalKinds {
    width: usize,
    /// A row for each instruction: the kinds that every path to it agrees on.
    kinds: Vec<Option<Kind>>,
}

impl LocalKinds {
    /// `None` means that the method is too large, or malformed.
    pub fn of(method: MethodRef, code: &FlatCode) -> Option<LocalKinds> {
        let (width, length) = (usize::from(code.max_locals), code.instructions.len());
        let mut kinds = vec![None; Some(width * length).filter(|&size| size <= MOST_ENTRIES)?];
        let mut is_reached = vec![false; length];
        let mut pending = std::collections::BTreeSet::new();
        let mut row = vec![None; width];
        let mut index = 0;
        for argument in method.argument_types() {
            *row.get_mut(index)? = Kind::of(*argument).or(Some(Kind::Int));
            index += argument.slots();
        }
        let mut merge =
            |kinds: &mut [Option<Kind>], pending: &mut std::collections::BTreeSet<Pc>, row: &[Option<Kind>], pc: Pc| {
                let is_new = !std::mem::replace(is_reached.get_mut(pc as usize)?, true);
                let known = &mut kinds[pc as usize * width..][..width];
                if is_new {
                    known.copy_from_slice(row);
                    pending.insert(pc);
                }
                for (known, _) in known.iter_mut().zip(row).filter(|(known, new)| known.is_some() && *known != *new) {
                    *known = None;
                    pending.insert(pc);
                }
                Some(())
            };
        merge(&mut kinds, &mut pending, &row, 0)?;
        while let Some(pc) = pending.pop_first() {
            row.copy_from_slice(&kinds[pc as usize * width..][..width]);
            for handler in code.handlers.iter().filter(|handler| handler.covers(pc)) {
                merge(&mut kinds, &mut pending, &row, handler.target)?;
            }
            if let Instruction::Store(kind, index) = code.instructions[pc as usize] {
                store(&mut row, index.into(), kind)?;
            }
            for next in code.successors(pc) {
                merge(&mut kinds, &mut pending, &row, next)?;
            }
        }
        Some(LocalKinds { width, kinds })
    }

    /// The kind before the instruction runs. A `long` or `double` is in its first slot.
    pub fn at(&self, pc: Pc, index: u16) -> Option<Kind> {
        *self.kinds.get(pc as usize * self.width..)?.get(..self.width)?.get(usize::from(index))?
    }
}

fn store(row: &mut [Option<Kind>], index: usize, kind: Kind) -> Option<()> {
    let is_wide = |kind| matches!(kind, Some(Kind::Long | Kind::Double));
    *row.get_mut(index)? = Some(kind);
    if is_wide(Some(kind)) {
        *row.get_mut(index + 1)? = None;
    }
    if index > 0 && is_wide(row[index - 1]) {
        row[index - 1] = None;
    }
    Some(())
}
