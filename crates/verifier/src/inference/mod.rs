//! Verification by type inference (JVMS §4.10.2), for class files without stack maps.
//!
//! A state is kept only where paths join, and at each `jsr` and `ret`. Blocks are swept in code order until no state
//! changes.

mod constraints;
mod instructions;
mod merge;
mod state;

use std::collections::BTreeSet;
use std::fmt::Display;

use jvm_classfile::bytecode::Instruction;
use jvm_classfile::flat::FlatCode;
use jvm_classfile::mutf8::to_string_lossy;
use jvm_classfile::{Code, Member};
use rustc_hash::FxHashMap;

use self::state::{State, Subroutine};
use crate::context::{self, Context, Failure, Result};
use crate::types::Type;
use crate::{ErrorKind, VerifyError};

/// The most slots that type inference may keep for one method. Past it, the class is rejected as too complex.
pub const MAX_INFERRED_SLOTS: usize = 1 << 23;

pub(crate) fn infer(context: &mut Context, methods: &[Member]) -> Result {
    for (method, code) in context::bodies(methods) {
        let mut inference = Inference {
            context,
            method,
            code,
            flat: &FlatCode::default(),
            result: Type::TOP,
            bci: None,
            caught: Vec::new(),
            states: Vec::new(),
            kept_slots: 0,
            pending: BTreeSet::new(),
            callers: FxHashMap::default(),
            returns: FxHashMap::default(),
        };
        let flat = inference.check_constraints()?;
        Inference { flat: &flat, ..inference }.run()?;
    }
    Ok(())
}

struct Inference<'c, 'a, 'm> {
    context: &'c mut Context<'a>,
    method: Member<'m>,
    code: Code<'m>,
    flat: &'c FlatCode,
    /// The method's return type.
    result: Type,
    /// The instruction that an error blames.
    bci: Option<u32>,
    /// The type that each handler catches.
    caught: Vec<Type>,
    /// The state before each block that has been reached.
    states: Vec<Option<Box<State>>>,
    kept_slots: usize,
    /// The blocks whose state has changed.
    pending: BTreeSet<u32>,
    /// The `jsr` instructions that call each subroutine.
    callers: FxHashMap<u32, Vec<u32>>,
    /// The `ret` of each subroutine.
    returns: FxHashMap<u32, u32>,
}

impl Inference<'_, '_, '_> {
    fn run(mut self) -> Result {
        let leaders = self.find_blocks();
        self.states.resize(leaders.len(), None);
        let mut entry = State::default();
        self.result = self.context.entry_locals(self.method, &mut entry.locals);
        entry.unconstructed = entry.locals.first() == Some(&Type::UNINITIALIZED_THIS);
        self.flow(&entry, 0)?;

        let mut position = 0;
        while let Some(&leader) = self.pending.range(position..).next().or(self.pending.first()) {
            self.pending.remove(&leader);
            position = leader + 1;
            if let Some(state) = self.states[leader as usize].clone() {
                self.run_block(leader, *state, &leaders)?;
            }
        }
        Ok(())
    }

    /// Whether each instruction starts a block.
    fn find_blocks(&mut self) -> Vec<bool> {
        let flat = self.flat;
        let mut leaders = vec![false; flat.instructions.len()];
        let switches = flat.switches.iter().flat_map(|switch| switch.targets());
        let branches = flat.instructions.iter().filter_map(|instruction| instruction.target());
        for target in flat.handlers.iter().map(|handler| handler.target).chain(switches).chain(branches) {
            leaders[target as usize] = true;
        }
        for (pc, instruction) in flat.instructions.iter().enumerate() {
            leaders[pc] |= matches!(instruction, Instruction::Jsr(_) | Instruction::Ret(_));
            if let Instruction::Jsr(entry) = *instruction {
                self.callers.entry(entry).or_default().push(pc as u32);
            }
        }
        leaders
    }

    fn run_block(&mut self, mut pc: u32, mut state: State, leaders: &[bool]) -> Result {
        let flat = self.flat;
        loop {
            let instruction = flat.instructions[pc as usize];
            self.bci = Some(flat.bcis[pc as usize]);
            self.context.spend(1 + flat.handlers.len(), self.method)?;
            let covered = flat.handlers.iter().any(|handler| handler.covers(pc));
            let before = covered.then(|| state.clone());
            let constructed = self.execute(instruction, pc, &mut state)?;
            if let Some(mut before) = before {
                // A constructor may throw before or after it has initialised the object.
                before.doomed |= constructed == Some(Type::UNINITIALIZED_THIS);
                let after = constructed.map(|_| State { doomed: before.doomed, ..state.clone() });
                for thrown in [Some(before), after].into_iter().flatten() {
                    self.throw(pc, thrown)?;
                }
            }

            match instruction {
                Instruction::Jsr(entry) => return self.call(entry, state),
                Instruction::Ret(local) => return self.return_to_callers(pc, local, state),
                _ => {}
            }
            if instruction.falls_through() && pc as usize + 1 == leaders.len() {
                return Err(self.fail("Falling off the end of the code"));
            }
            let continues = instruction.falls_through() && !leaders[pc as usize + 1];
            for next in flat.successors(pc).skip(continues.into()) {
                self.flow(&state, next)?;
            }
            if !continues {
                return Ok(());
            }
            pc += 1;
        }
    }

    fn throw(&mut self, pc: u32, mut state: State) -> Result {
        let flat = self.flat;
        for (number, handler) in flat.handlers.iter().enumerate().filter(|(_, handler)| handler.covers(pc)) {
            state.stack.clear();
            state.stack.push(self.caught[number]);
            state.depth = 1;
            self.flow(&state, handler.target)?;
        }
        Ok(())
    }

    /// JVMS §4.10.2.5.
    fn call(&mut self, entry: u32, mut state: State) -> Result {
        if state.subroutines.iter().any(|subroutine| subroutine.entry == entry) {
            return Err(self.fail("Recursive call to jsr entry"));
        }
        state.forget_new_objects();
        state.subroutines.push(Subroutine::new(entry, self.code.max_locals));
        // What the subroutine leaves alone flows from this call to the instruction after it.
        self.pending.extend(self.returns.get(&entry));
        self.flow(&state, entry)
    }

    fn return_to_callers(&mut self, pc: u32, local: u16, mut state: State) -> Result {
        let entry = state.locals[usize::from(local)].payload();
        if *self.returns.entry(entry).or_insert(pc) != pc {
            return Err(self.fail("Multiple returns to single jsr"));
        }
        let level = state.subroutines.iter().rposition(|subroutine| subroutine.entry == entry);
        let level = level.ok_or_else(|| self.fail("Illegal return from subroutine"))?;
        state.forget_new_objects();
        // The order can decide whether a call looks recursive, so it is HotSpot's.
        for site in self.callers.get(&entry).cloned().unwrap_or_default().into_iter().rev() {
            if site as usize + 1 == self.states.len() {
                return Err(self.fail("Falling off the end of the code"));
            }
            self.context.spend(1, self.method)?;
            if let Some(caller) = &self.states[site as usize] {
                let resumed = state.resume(level, caller);
                self.flow(&resumed, site + 1)?;
            }
        }
        Ok(())
    }

    #[cold]
    fn fail(&self, message: impl Display) -> Box<Failure> {
        Box::new(Failure::Rejected(self.error(ErrorKind::Verify, message)))
    }

    /// Rejects a value of the wrong type.
    #[cold]
    fn wrong_type(&self, message: impl Display, found: Type, expected: Option<Type>) -> Box<Failure> {
        let mut error = self.error(ErrorKind::Verify, message);
        let (found, expected) =
            (self.context.describe(found), expected.map(|expected| self.context.describe(expected)));
        error.0.message += &match &expected {
            Some(expected) => format!("  Reason:\n    Type {found} is not assignable to {expected}\n"),
            None => format!("  Reason:\n    Invalid type: {found}\n"),
        };
        (error.0.found, error.0.expected) = (Some(found), expected);
        Box::new(Failure::Rejected(error))
    }

    /// The first line is HotSpot's whole message, which does not say where in the method the fault lies.
    fn error(&self, kind: ErrorKind, message: impl Display) -> VerifyError {
        let [class, name, descriptor] =
            [self.context.class_name, self.method.name(), self.method.descriptor()].map(to_string_lossy);
        let message = format!("(class: {class}, method: {name} signature: {descriptor}) {message}");
        let mut error = VerifyError::new(kind, self.method, message);
        if let Some(bci) = self.bci {
            error.locate(self.context.class_name, self.code.bytecode, bci);
        }
        error
    }
}
