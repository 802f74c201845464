//! Which registers of a stopped frame hold references.
//!
//! Few instructions are ever found under a collection or a yield, so each one's map is worked out when that first happens.

use std::sync::OnceLock;

use jvm_classfile::bytecode::{Instruction, Kind};
use jvm_classfile::flat::FlatCode;
use jvm_heap::Visitor;
use jvm_runtime::thread::{FrameValue, Locals};
use jvm_runtime::{BasicType, MethodRef, Pc};
use rustc_hash::FxHashMap;

use crate::op::Register;
use crate::translate::{for_each_target, stack_references};
use crate::translation::{InterpretedFrame, NONE, Translation};

pub(crate) fn visit(frame: InterpretedFrame, visitor: &mut dyn Visitor) {
    let translation = frame.translation();
    let maps = translation.late().maps.get_or_init(|| translation.ops.iter().map(|_| OnceLock::new()).collect());
    let map = maps[frame.slot()].get_or_init(|| references(frame).expect("the method has been translated before"));
    map.iter().for_each(|&register| visitor.wide(frame.register(register).cast()));
}

pub(crate) fn locals(frame: InterpretedFrame) -> Locals {
    let (translation, references) = (frame.translation(), references(frame).unwrap_or_default());
    let value = |&register: &Register| match register {
        NONE => FrameValue::Word(0),
        _ if references.contains(&register) => FrameValue::Reference(frame.get(register)),
        _ => FrameValue::Word(frame.get(register)),
    };
    Locals { variables: translation.locals.iter().map(value).collect(), lock: value(&translation.lock.unwrap_or(NONE)) }
}

fn references(frame: InterpretedFrame) -> Result<Box<[Register]>, String> {
    let (method, translation, slot) = (frame.method(), frame.translation(), frame.slot());
    let code = method.flat_code()?;
    let mut registers = stack_references(method, &code, translation.style, slot)?;
    let locals = local_references(method, &code, translation, frame.source().pc);
    registers.extend((0..translation.stack).filter(|&register| locals.contains(register)));
    registers.extend(translation.lock.into_iter().chain(translation.held).take(slot));
    registers.sort_unstable();
    registers.dedup();
    Ok(registers.into())
}

#[derive(Clone)]
struct RegisterSet(Vec<u64>);

impl RegisterSet {
    fn contains(&self, register: Register) -> bool {
        self.0[usize::from(register / 64)] >> (register % 64) & 1 != 0
    }

    fn set(&mut self, register: Register, member: bool) {
        let word = &mut self.0[usize::from(register / 64)];
        *word = *word & !(1 << (register % 64)) | u64::from(member) << (register % 64);
    }

    /// Returns whether anything was removed.
    fn intersect(&mut self, other: &RegisterSet) -> bool {
        let removed = self.0.iter().zip(&other.0).any(|(own, other)| own & !other != 0);
        self.0.iter_mut().zip(&other.0).for_each(|(own, other)| *own &= other);
        removed
    }
}

/// The locals that hold a reference on every path to `wanted`. Verified code reads no others as references.
fn local_references(method: MethodRef, code: &FlatCode, translation: &Translation, wanted: Pc) -> RegisterSet {
    let mut is_label = vec![false; code.instructions.len() + 1];
    code.instructions
        .iter()
        .for_each(|&instruction| for_each_target(code, instruction, |pc| is_label[pc as usize] = true));
    for handler in &code.handlers {
        [handler.start, handler.target].into_iter().for_each(|pc| is_label[pc as usize] = true);
    }
    is_label[wanted as usize] = true;

    let mut entry = RegisterSet(vec![0; usize::from(translation.stack).div_ceil(64)]);
    for (register, &argument) in (0..).zip(method.argument_types()) {
        entry.set(register, argument == BasicType::Reference);
    }
    let mut flow = Flow { states: FxHashMap::default(), pending: Default::default() };
    flow.merge(0, &entry);
    while let Some(start) = flow.pending.pop_first() {
        let mut state = flow.states[&start].clone();
        let mut handlers_are_stale = true;
        for pc in start.. {
            if std::mem::take(&mut handlers_are_stale) {
                code.handlers
                    .iter()
                    .filter(|handler| handler.covers(pc))
                    .for_each(|handler| flow.merge(handler.target, &state));
            }
            let instruction = code.instructions[pc as usize];
            if let Instruction::Store(kind, index) = instruction {
                state.set(translation.locals[usize::from(index)], kind == Kind::Ref);
                handlers_are_stale = kind != Kind::Ref;
            }
            for_each_target(code, instruction, |target| flow.merge(target, &state));
            if !instruction.falls_through() {
                break;
            }
            if is_label[pc as usize + 1] {
                flow.merge(pc + 1, &state);
                break;
            }
        }
    }
    flow.states.remove(&wanted).expect("a frame stops only at reachable instructions")
}

struct Flow {
    states: FxHashMap<Pc, RegisterSet>,
    pending: std::collections::BTreeSet<Pc>,
}

impl Flow {
    fn merge(&mut self, pc: Pc, state: &RegisterSet) {
        let changed = match self.states.get_mut(&pc) {
            Some(known) => known.intersect(state),
            None => self.states.insert(pc, state.clone()).is_none(),
        };
        if changed {
            self.pending.insert(pc);
        }
    }
}
