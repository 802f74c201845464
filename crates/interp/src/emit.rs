//! Building register code while modelling the operand stack.
//!
//! Loading a local or a constant emits nothing: the stack only remembers where the value is. An instruction reads its
//! operands from those places, and writes the register that belongs to its result's stack position. At a jump or a label,
//! every value is in its position's register.

use jvm_classfile::bytecode::Kind;

use crate::op::{Op, Opcode, Register};
use crate::translation::{NONE, Source};

pub(crate) type Result<T> = std::result::Result<T, String>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    /// A local's register, or that of this or a lower stack position.
    Register(Register),
    Constant(u64),
}

#[derive(Clone, Copy)]
pub(crate) struct Value {
    pub(crate) kind: Kind,
    pub(crate) place: Place,
}

pub(crate) struct Emitter {
    pub(crate) ops: Vec<Op>,
    pub(crate) sources: Vec<Source>,
    pub(crate) source: Source,
    pub(crate) stack: Vec<Value>,
    /// The register of the bottom stack position.
    pub(crate) base: Register,
    /// The most stack positions that have been used.
    pub(crate) depth: usize,
    /// The slot of the last instruction, if it computes into `a` and no label follows it.
    pub(crate) open: Option<usize>,
    /// The references that the instruction being translated has popped.
    operands: Vec<Register>,
    /// A slot to watch, and the stack registers that held references when it was emitted.
    pub(crate) probe: Option<(usize, Vec<Register>)>,
}

impl Emitter {
    pub(crate) fn new(base: Register, capacity: usize, probe: Option<usize>) -> Emitter {
        Emitter {
            ops: Vec::with_capacity(capacity),
            sources: Vec::with_capacity(capacity),
            source: Source { pc: 0, bci: 0, constant: 0 },
            stack: Vec::new(),
            base,
            depth: 0,
            open: None,
            operands: Vec::new(),
            probe: probe.map(|slot| (slot, Vec::new())),
        }
    }

    pub(crate) fn begin(&mut self, source: Source) {
        self.source = source;
        self.release_operands();
    }

    /// From here on, the popped operands are dead.
    pub(crate) fn release_operands(&mut self) {
        self.operands.clear();
    }

    pub(crate) fn emit(&mut self, opcode: Opcode, registers: [u16; 3], k: u64) {
        self.emit_slot(Op::new(opcode, registers, k));
    }

    pub(crate) fn emit_slot(&mut self, op: Op) {
        if let Some((slot, references)) = &mut self.probe
            && *slot == self.ops.len()
        {
            let held = self.stack.iter().filter_map(|value| match value.place {
                Place::Register(register) if value.kind == Kind::Ref => Some(register),
                _ => None,
            });
            *references = held.chain(self.operands.iter().copied()).filter(|&register| register >= self.base).collect();
        }
        self.ops.push(op);
        self.sources.push(self.source);
        self.open = None;
    }

    /// Emits an instruction whose result is pushed.
    pub(crate) fn compute(&mut self, kind: Kind, opcode: Opcode, [b, c]: [u16; 2], k: u64) -> Result<()> {
        let target = self.position(self.stack.len())?;
        self.emit(opcode, [target, b, c], k);
        self.open = Some(self.ops.len() - 1);
        self.push(kind, Place::Register(target))
    }

    /// The register of a stack position.
    pub(crate) fn position(&mut self, index: usize) -> Result<Register> {
        self.depth = self.depth.max(index + 1);
        let register = usize::from(self.base) + index;
        if register < NONE.into() {
            Ok(register as Register)
        } else {
            Err("the method needs more than 65535 registers".into())
        }
    }

    pub(crate) fn push(&mut self, kind: Kind, place: Place) -> Result<()> {
        self.position(self.stack.len())?;
        self.stack.push(Value { kind, place });
        Ok(())
    }

    pub(crate) fn pop_value(&mut self) -> Result<Value> {
        self.stack.pop().ok_or_else(|| "Unable to pop operand off an empty stack".into())
    }

    /// Pops an operand, and returns a register that holds it.
    pub(crate) fn pop(&mut self) -> Result<Register> {
        let value = self.pop_value()?;
        let register = match value.place {
            Place::Register(register) => register,
            Place::Constant(_) => self.copy(self.base + self.stack.len() as Register, value.place),
        };
        if value.kind == Kind::Ref && self.probe.is_some() {
            self.operands.push(register);
        }
        Ok(register)
    }

    /// The top operand, if it is a constant.
    pub(crate) fn constant(&self) -> Option<u64> {
        if let Place::Constant(word) = self.stack.last()?.place { Some(word) } else { None }
    }

    fn copy(&mut self, target: Register, from: Place) -> Register {
        match from {
            Place::Register(register) if register == target => {}
            Place::Register(register) => self.emit(Opcode::Move, [target, register, 0], 0),
            Place::Constant(word) => self.emit(Opcode::Constant, [target, 0, 0], word),
        }
        target
    }

    fn settle_one(&mut self, index: usize) {
        self.stack[index].place = Place::Register(self.copy(self.base + index as Register, self.stack[index].place));
    }

    /// Puts the values from this position up in their own registers.
    pub(crate) fn settle(&mut self, from: usize) {
        (from..self.stack.len()).for_each(|index| self.settle_one(index));
    }

    /// Saves the old value of a local that is about to change, wherever the stack still refers to it.
    pub(crate) fn detach(&mut self, local: Register) {
        for index in 0..self.stack.len() {
            if self.stack[index].place == Place::Register(local) {
                self.settle_one(index);
            }
        }
    }

    pub(crate) fn store(&mut self, local: Register) -> Result<()> {
        let value = self.pop_value()?;
        self.detach(local);
        let own = self.base + self.stack.len() as Register;
        match self.open.map(|slot| &mut self.ops[slot]) {
            Some(last) if last.a == own && value.place == Place::Register(own) => last.a = local,
            _ => drop(self.copy(local, value.place)),
        }
        self.open = None;
        Ok(())
    }

    /// How many values, under the top `above`, fill this many stack slots.
    pub(crate) fn values_in(&self, slots: usize, above: usize) -> Result<usize> {
        let widths = self
            .stack
            .iter()
            .rev()
            .skip(above)
            .map(|value| 1 + usize::from(matches!(value.kind, Kind::Long | Kind::Double)));
        let mut filled = 0;
        let count = widths.take_while(|width| {
            let more = filled < slots;
            filled += if more { *width } else { 0 };
            more
        });
        let count = count.count();
        if filled == slots { Ok(count) } else { Err("Bad type on operand stack".into()) }
    }

    /// The `dup` family: copies the top `slots` stack slots to below the `under` slots beneath them.
    pub(crate) fn duplicate(&mut self, slots: usize, under: usize) -> Result<()> {
        let count = self.values_in(slots, 0)?;
        let passed = self.values_in(under, count)?;
        let (top, first) = (self.stack.len(), self.stack.len() - count - passed);
        self.position(top + count - 1)?;
        if passed == 0 {
            self.stack.extend_from_within(first..);
            return Ok(());
        }
        self.settle(first);
        let register = |index: usize| self.base + index as Register;
        let raise = (first..top).rev().map(|index| (register(index + count), register(index)));
        let moves: Vec<_> =
            raise.chain((0..count).map(|index| (register(first + index), register(top + index)))).collect();
        for (target, from) in moves {
            self.copy(target, Place::Register(from));
        }
        let copies = self.stack[top - count..].to_vec();
        self.stack.splice(first..first, copies);
        for index in first..self.stack.len() {
            self.stack[index].place = Place::Register(self.base + index as Register);
        }
        Ok(())
    }
}
