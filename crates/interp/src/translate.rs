//! Translating a method's instructions to register code.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use jvm_classfile::bytecode::{BinaryOp, Cond, Instruction, InvokeKind, Kind};
use jvm_classfile::flat::FlatCode;
use jvm_classfile::{Constant, descriptor};
use jvm_runtime::code::has_balanced_monitors;
use jvm_runtime::link::constant_type;
use jvm_runtime::meta::Profile;
use jvm_runtime::{BasicType, MethodRef, Pc, call};

use crate::emit::{Emitter, Place, Result, Value};
use crate::op::{Op, Opcode, Register, type_index};
use crate::probes;
use crate::saved::{Address, Addresses};
use crate::selection::{array_opcodes, with_constant, with_registers};
use crate::translation::{NONE, Source, Style, SwitchTable, Tables, Translation};

const UNPLACED: u32 = u32::MAX;
/// The deepest operand stack that is modelled lazily. Past it, looking for stale copies would take quadratic time.
const DEEPEST_LAZY_STACK: usize = 64;

pub(crate) fn translate(method: MethodRef, style: Style) -> Result<(Translation, Addresses)> {
    let code = method.flat_code()?;
    let mut translator = Translator::new(method, &code, style, None)?;
    translator.run()?;
    Ok(translator.finish())
}

/// Translates again, to learn which stack registers hold references at `slot`.
pub(crate) fn stack_references(method: MethodRef, code: &FlatCode, style: Style, slot: usize) -> Result<Vec<Register>> {
    let mut translator = Translator::new(method, code, style, Some(slot))?;
    translator.run()?;
    Ok(translator.out.probe.map(|(_, references)| references).unwrap_or_default())
}

fn kind_of(basic_type: BasicType) -> Kind {
    Kind::of(basic_type).unwrap_or(Kind::Int)
}

/// Calls `visit` on each pc that the instruction can jump to.
pub(crate) fn for_each_target(code: &FlatCode, instruction: Instruction, visit: impl FnMut(Pc)) {
    match instruction {
        Instruction::Switch(index) => code.switches[index as usize].targets().for_each(visit),
        _ => instruction.target().into_iter().for_each(visit),
    }
}

#[derive(Clone, Copy)]
struct Position {
    /// The slot that the instruction starts at, once it has been reached.
    slot: u32,
    is_label: bool,
    /// For a label that something jumps to: its index in `entry_stacks`.
    entry_stack: Option<u32>,
}

struct Translator<'a> {
    method: MethodRef,
    code: &'a FlatCode,
    style: Style,
    profile: Option<&'a Profile>,
    out: Emitter,
    locals: Vec<Register>,
    /// A register that takes the results that nobody reads.
    scratch: Register,
    lock: Option<Register>,
    held: Option<Register>,
    positions: Vec<Position>,
    entry_stacks: Vec<Vec<Kind>>,
    pending: BinaryHeap<Reverse<Pc>>,
    /// The jumps, by slot and target.
    jumps: Vec<(u32, Pc)>,
    switches: Vec<PendingSwitch>,
    addresses: Addresses,
}

struct PendingSwitch {
    slot: u32,
    /// The index of its table in the flat code.
    index: u32,
    /// Each backward target, with the slot of the `Loop` that leads there.
    loops: Vec<(Pc, u32)>,
}

impl<'a> Translator<'a> {
    fn new(method: MethodRef, code: &'a FlatCode, style: Style, probe: Option<usize>) -> Result<Translator<'a>> {
        // Arguments take the first registers, one each. The other locals follow as they appear.
        let mut locals = Vec::with_capacity(code.max_locals.into());
        for (register, argument) in (0..).zip(method.argument_types()) {
            locals.extend([register, NONE].iter().take(argument.slots()));
        }
        locals.resize(locals.len().max(code.max_locals.into()), NONE);
        let mut next = method.argument_count() as Register;
        let mut positions =
            vec![Position { slot: UNPLACED, is_label: false, entry_stack: None }; code.instructions.len()];
        for &instruction in &code.instructions {
            for_each_target(code, instruction, |target| positions[target as usize].is_label = true);
            if let Instruction::Load(_, index) | Instruction::Store(_, index) | Instruction::Increment(index, _) =
                instruction
            {
                let register = locals.get_mut(usize::from(index)).ok_or("Illegal local variable number")?;
                if *register == NONE {
                    (*register, next) = (next, next + 1);
                }
            }
        }
        code.handlers.iter().for_each(|handler| positions[handler.target as usize].is_label = true);

        let lock = method.is_synchronized().then_some(next + 1);
        let held = (!has_balanced_monitors(code, method.origin().pool())).then_some(lock.unwrap_or(next) + 1);
        // SAFETY: the method record owns its profile, and outlives the translation.
        let profile = call::compiler().is_some().then(|| unsafe { &*std::ptr::from_ref(method.profile_for(code)) });
        Ok(Translator {
            method,
            code,
            style,
            profile,
            out: Emitter::new(
                next + 1 + u16::from(lock.is_some()) + u16::from(held.is_some()),
                code.instructions.len() + 4,
                probe,
            ),
            locals,
            scratch: next,
            lock,
            held,
            positions,
            entry_stacks: Vec::new(),
            pending: BinaryHeap::new(),
            jumps: Vec::new(),
            switches: Vec::new(),
            addresses: Vec::new(),
        })
    }

    /// Translates what is reachable, in source order as far as the stack shapes are known, and the handlers last.
    fn run(&mut self) -> Result<()> {
        if let Some(lock) = self.lock {
            if self.method.is_static() {
                self.out.emit(Opcode::LinkMirror, [lock, 0, 0], 0);
            } else {
                self.out.emit(Opcode::Move, [lock, 0, 0], 0);
            }
        }
        if let Some(held) = self.held {
            self.out.emit(Opcode::Constant, [held, 0, 0], 0);
        }
        if let Some(lock) = self.lock {
            self.out.emit(Opcode::MonitorEnter, [0, lock, 0], 0);
        }
        if self.style == Style::Probed {
            probes::emit_entry(&mut self.out);
        }
        self.reach(0)?;
        while !self.pending.is_empty() {
            while let Some(Reverse(pc)) = self.pending.pop() {
                if self.positions[pc as usize].slot == UNPLACED {
                    self.translate_from(pc)?;
                }
            }
            for handler in &self.code.handlers {
                let mut covered = self.positions[handler.start as usize..handler.end as usize].iter();
                if self.positions[handler.target as usize].entry_stack.is_none()
                    && covered.any(|at| at.slot != UNPLACED)
                {
                    self.out.stack.clear();
                    self.out.push(Kind::Ref, Place::Register(self.out.base))?;
                    self.reach(handler.target)?;
                }
            }
        }
        Ok(())
    }

    /// Notes that control reaches a label with the present, settled stack.
    fn reach(&mut self, pc: Pc) -> Result<()> {
        let position = self.positions.get_mut(pc as usize).ok_or("Falling off the end of the code")?;
        if position.entry_stack.is_none() {
            position.entry_stack = Some(self.entry_stacks.len() as u32);
            self.entry_stacks.push(self.out.stack.iter().map(|value| value.kind).collect());
            self.pending.push(Reverse(pc));
        }
        Ok(())
    }

    fn translate_from(&mut self, mut pc: Pc) -> Result<()> {
        let kinds = self.positions[pc as usize].entry_stack.map_or(&[][..], |index| &self.entry_stacks[index as usize]);
        let registers = (self.out.base..).map(Place::Register);
        self.out.stack = kinds.iter().zip(registers).map(|(&kind, place)| Value { kind, place }).collect();
        self.out.open = None;
        loop {
            let instruction = self.code.instructions[pc as usize];
            self.begin(pc);
            if self.style == Style::Probed {
                probes::emit(&mut self.out, instruction);
            }
            let consumed = self.instruction(pc, instruction)?;
            if !self.code.instructions[(pc + consumed - 1) as usize].falls_through() {
                return Ok(());
            }
            pc += consumed;
            let next = *self.positions.get(pc as usize).ok_or("Falling off the end of the code")?;
            if next.is_label || self.style != Style::Folded {
                self.out.settle(0);
                self.out.open = None;
            } else if self.out.stack.len() > DEEPEST_LAZY_STACK {
                self.out.settle(self.out.stack.len() - 4);
            }
            if next.is_label {
                self.reach(pc)?;
            }
            if next.slot != UNPLACED {
                return self.jump(Opcode::Goto, [0; 3], 0, pc);
            }
        }
    }

    fn begin(&mut self, pc: Pc) {
        self.positions[pc as usize].slot = self.out.ops.len() as u32;
        self.out.begin(Source { pc, bci: self.code.bcis[pc as usize] as u16, constant: 0 });
    }

    /// Translates one instruction, or two that fuse, and returns how many.
    fn instruction(&mut self, pc: Pc, instruction: Instruction) -> Result<u32> {
        use {Instruction as I, Opcode as O};
        let local = |index: u16| self.locals[usize::from(index)];
        let out = &mut self.out;
        match instruction {
            I::Nop => {}
            I::Null => out.push(Kind::Ref, Place::Constant(0))?,
            I::Int(value) => out.push(Kind::Int, Place::Constant(value as u64))?,
            I::Long(value) => out.push(Kind::Long, Place::Constant(value.into()))?,
            I::Float(value) => out.push(Kind::Float, Place::Constant(f32::from(value).to_bits().into()))?,
            I::Double(value) => out.push(Kind::Double, Place::Constant(f64::from(value).to_bits()))?,
            I::Ldc(index) | I::Ldc2(index) => self.constant(index)?,
            I::Load(kind, index) => out.push(kind, Place::Register(local(index)))?,
            I::Store(_, index) => out.store(local(index))?,
            I::Increment(index, amount) => {
                out.detach(local(index));
                if let Some(I::Goto(target)) = self.fusible(pc).filter(|next| matches!(*next, I::Goto(to) if to <= pc))
                {
                    self.begin(pc + 1);
                    self.back_edge(target, self.locals[usize::from(index)], amount)?;
                    return Ok(2);
                }
                let register = self.locals[usize::from(index)];
                self.out.emit(O::AddK, [register, register, 0], amount as u64);
            }
            I::Pop | I::Pop2 => {
                let count = out.values_in(if instruction == I::Pop { 1 } else { 2 }, 0)?;
                out.stack.truncate(out.stack.len() - count);
                out.open = None;
            }
            I::Dup => out.duplicate(1, 0)?,
            I::DupX1 => out.duplicate(1, 1)?,
            I::DupX2 => out.duplicate(1, 2)?,
            I::Dup2 => out.duplicate(2, 0)?,
            I::Dup2X1 => out.duplicate(2, 1)?,
            I::Dup2X2 => out.duplicate(2, 2)?,
            I::Swap => out.duplicate(1, 1).and_then(|()| out.pop_value()).map(drop)?,
            I::Binary(kind, operation) => self.binary(kind, operation)?,
            I::Negate(kind) => {
                let (opcode, k) = match kind {
                    Kind::Float => (O::XorK, 1 << 31),
                    Kind::Double => (O::XorK, 1 << 63),
                    _ => (O::MulK, u64::MAX),
                };
                self.unary(kind, opcode, k)?;
            }
            I::Convert(from, to) => self.convert(from, to)?,
            I::Compare(kind, unordered) => {
                let (right, left) = (out.pop()?, out.pop()?);
                if let (Kind::Long, Some(I::If(condition, target))) = (kind, self.fusible(pc)) {
                    self.begin(pc + 1);
                    self.compare(condition, [O::IfEqWord, O::IfNeWord, O::IfLtLong, O::IfLeLong], left, right, target)?;
                    return Ok(2);
                }
                let opcode = match kind {
                    Kind::Float => O::CompareFloat,
                    Kind::Double => O::CompareDouble,
                    _ => O::CompareLong,
                };
                self.out.compute(Kind::Int, opcode, [left, right], unordered as u64)?;
            }
            I::If(condition, target) => self.compare_constant(condition, 0, target)?,
            I::IfInt(condition, target) => match out.constant() {
                Some(constant) => {
                    out.pop_value().map(drop).and_then(|()| self.compare_constant(condition, constant, target))?
                }
                None => {
                    let (right, left) = (out.pop()?, out.pop()?);
                    self.compare(condition, [O::IfEq, O::IfNe, O::IfLt, O::IfLe], left, right, target)?;
                }
            },
            I::IfRef(condition, target) => {
                let (right, left) = (out.pop()?, out.pop()?);
                self.branch(if condition == Cond::Eq { O::IfEqWord } else { O::IfNeWord }, [left, right], 0, target)?;
            }
            I::IfNull(condition, target) => {
                let value = out.pop()?;
                self.branch(if condition == Cond::Eq { O::IfNull } else { O::IfNonNull }, [value, 0], 0, target)?;
            }
            I::Goto(target) if target <= pc => self.back_edge(target, self.scratch, 0)?,
            I::Goto(target) => self.jump(O::Goto, [0; 3], 0, target)?,
            I::Switch(index) => self.switch(pc, index)?,
            I::Jsr(_) | I::Ret(_) => unreachable!("flat code has no subroutines"),
            I::Return(kind) => self.leave(kind)?,
            I::Throw | I::MonitorEnter | I::MonitorExit => {
                let opcode = match (instruction, self.held) {
                    (I::Throw, _) => O::Throw,
                    (I::MonitorEnter, None) => O::MonitorEnter,
                    (I::MonitorEnter, Some(_)) => O::CheckedEnter,
                    (_, None) => O::MonitorExit,
                    (_, Some(_)) => O::CheckedExit,
                };
                let object = out.pop()?;
                out.emit(opcode, [self.held.unwrap_or(0), object, 0], 0);
            }
            I::ArrayLength => self.unary(Kind::Int, O::ArrayLength, 0)?,
            I::ArrayLoad(element) => {
                let (index, array) = (out.pop()?, out.pop()?);
                out.compute(kind_of(element), array_opcodes(element).0, [array, index], 0)?;
            }
            I::ArrayStore(element) => {
                let (value, index, array) = (out.pop()?, out.pop()?, out.pop()?);
                out.emit(array_opcodes(element).1, [value, array, index], 0);
            }
            I::GetStatic(index) => {
                let kind = self.field_kind(index)?;
                self.out.compute(kind, O::LinkGetStatic, [0, 0], 0)?;
            }
            I::GetField(index) => self.field_kind(index).and_then(|kind| self.unary(kind, O::LinkGetField, 0))?,
            I::PutStatic(index) => {
                let value = out.pop()?;
                self.linking(index).emit(O::LinkPutStatic, [value, 0, 0], 0);
            }
            I::PutField(index) => {
                let (value, object) = (out.pop()?, out.pop()?);
                self.linking(index).emit(O::LinkPutField, [value, object, 0], 0);
            }
            I::Invoke(kind, index) => {
                let class = *self.method.origin();
                let descriptor = class.pool().member_ref(index).map_err(|error| error.to_string())?.descriptor;
                let opcode = match kind {
                    InvokeKind::Static => O::LinkStatic,
                    InvokeKind::Special => O::LinkSpecial,
                    InvokeKind::Virtual => O::LinkVirtual,
                    InvokeKind::Interface => O::LinkInterface,
                };
                self.call(opcode, index, descriptor, kind != InvokeKind::Static)?;
            }
            I::InvokeDynamic(index) => {
                let class = *self.method.origin();
                let descriptor = class.pool().dynamic(index).map_err(|error| error.to_string())?.descriptor;
                self.call(O::LinkDynamic, index, descriptor, false)?;
            }
            I::New(index) => self.linking(index).compute(Kind::Ref, O::LinkNew, [0, 0], 0)?,
            I::NewPrimitiveArray(element) => {
                self.linking(type_index(element));
                self.unary(Kind::Ref, O::LinkNewPrimitiveArray, 0)?;
            }
            I::NewArray(index) => {
                self.linking(index);
                self.unary(Kind::Ref, O::LinkNewArray, 0)?;
            }
            I::MultiNewArray(index, dimensions) => {
                let first = out.stack.len() - out.values_in(dimensions.into(), 0)?;
                out.settle(first);
                out.stack.truncate(first);
                let lengths = out.position(first)?;
                self.linking(index).compute(Kind::Ref, O::LinkNewMultiArray, [lengths, dimensions.into()], 0)?;
            }
            I::CheckCast(index) => {
                let object = out.pop()?;
                self.linking(index).emit(O::LinkCheckCast, [0, object, 0], 0);
                self.site();
                self.out.push(Kind::Ref, Place::Register(object))?;
            }
            I::InstanceOf(index) => {
                self.linking(index);
                self.unary(Kind::Int, O::LinkInstanceOf, 0)?;
                self.site();
            }
        }
        Ok(1)
    }

    /// The next instruction, if it can be reached only from this one.
    fn fusible(&self, pc: Pc) -> Option<Instruction> {
        let next = self.positions.get(pc as usize + 1).filter(|next| !next.is_label && self.style == Style::Folded);
        next.map(|_| self.code.instructions[pc as usize + 1])
    }

    fn linking(&mut self, constant: u16) -> &mut Emitter {
        self.out.source.constant = constant;
        &mut self.out
    }

    fn field_kind(&mut self, index: u16) -> Result<Kind> {
        self.linking(index);
        let class = *self.method.origin();
        let field = class.pool().member_ref(index).map_err(|error| error.to_string())?;
        Ok(kind_of(BasicType::from_descriptor(field.descriptor)))
    }

    /// Notes what the last slot holds the address of.
    fn note(&mut self, address: Address) {
        self.addresses.push((self.out.ops.len() as u32 - 1, address));
    }

    fn site_address(&self) -> u64 {
        self.profile
            .and_then(|profile| profile.site(self.out.source.pc))
            .map_or(0, |site| std::ptr::from_ref(site) as u64)
    }

    fn site(&mut self) {
        if self.profile.is_some() {
            self.out.emit_slot(Op::operands([0; 4], self.site_address()));
            self.note(Address::Site);
        }
    }

    fn constant(&mut self, index: u16) -> Result<()> {
        let class = *self.method.origin();
        let kind = kind_of(constant_type(class, index));
        let word = match class.pool().get(index) {
            Ok(Constant::Integer(value)) => value as u64,
            Ok(Constant::Long(value)) => value as u64,
            Ok(Constant::Float(value)) => value.to_bits().into(),
            Ok(Constant::Double(value)) => value.to_bits(),
            _ => return self.linking(index).compute(kind, Opcode::LinkConstant, [0, 0], 0),
        };
        self.out.push(kind, Place::Constant(word))
    }

    fn unary(&mut self, kind: Kind, opcode: Opcode, k: u64) -> Result<()> {
        let operand = self.out.pop()?;
        self.out.compute(kind, opcode, [operand, 0], k)
    }

    fn convert(&mut self, from: Kind, to: BasicType) -> Result<()> {
        use {BasicType as T, Opcode as O};
        let opcode = match (from, to) {
            (Kind::Long, T::Int) => {
                // An `int` is the low half of its word, so nothing needs doing.
                let value = self.out.pop_value()?;
                return self.out.push(Kind::Int, value.place);
            }
            (Kind::Int, T::Char) => return self.unary(Kind::Int, O::AndK, 0xffff),
            (Kind::Int, T::Byte) => O::IntToByte,
            (Kind::Int, T::Short) => O::IntToShort,
            (Kind::Int, T::Long) => O::IntToLong,
            (Kind::Int, T::Float) => O::IntToFloat,
            (Kind::Int, _) => O::IntToDouble,
            (Kind::Long, T::Float) => O::LongToFloat,
            (Kind::Long, _) => O::LongToDouble,
            (Kind::Float, T::Int) => O::FloatToInt,
            (Kind::Float, T::Long) => O::FloatToLong,
            (Kind::Float, _) => O::FloatToDouble,
            (_, T::Int) => O::DoubleToInt,
            (_, T::Long) => O::DoubleToLong,
            _ => O::DoubleToFloat,
        };
        self.unary(kind_of(to), opcode, 0)
    }

    fn binary(&mut self, kind: Kind, operation: BinaryOp) -> Result<()> {
        if let Some((opcode, k)) = self.out.constant().and_then(|constant| with_constant(kind, operation, constant)) {
            self.out.pop_value()?;
            return self.unary(kind, opcode, k);
        }
        let (right, left) = (self.out.pop()?, self.out.pop()?);
        self.out.compute(kind, with_registers(kind, operation), [left, right], 0)
    }

    fn compare(
        &mut self,
        condition: Cond,
        [eq, ne, lt, le]: [Opcode; 4],
        left: Register,
        right: Register,
        target: Pc,
    ) -> Result<()> {
        let (opcode, registers) = match condition {
            Cond::Eq => (eq, [left, right]),
            Cond::Ne => (ne, [left, right]),
            Cond::Lt => (lt, [left, right]),
            Cond::Le => (le, [left, right]),
            Cond::Gt => (lt, [right, left]),
            Cond::Ge => (le, [right, left]),
        };
        self.branch(opcode, registers, 0, target)
    }

    fn compare_constant(&mut self, condition: Cond, constant: u64, target: Pc) -> Result<()> {
        let opcode = match condition {
            Cond::Eq => Opcode::IfEqK,
            Cond::Ne => Opcode::IfNeK,
            Cond::Lt => Opcode::IfLtK,
            Cond::Ge => Opcode::IfGeK,
            Cond::Gt => Opcode::IfGtK,
            Cond::Le => Opcode::IfLeK,
        };
        let value = self.out.pop()?;
        self.branch(opcode, [value, 0], constant as u32, target)
    }

    /// A backward branch jumps to a `Loop` beside it, which the other outcome jumps over.
    fn branch(&mut self, opcode: Opcode, [a, b]: [Register; 2], y: u32, target: Pc) -> Result<()> {
        if target > self.out.source.pc {
            self.jump(opcode, [a, b, 0], y, target)?;
            self.site();
            return Ok(());
        }
        self.out.settle(0);
        let length = 1 + u64::from(self.profile.is_some());
        self.out.emit(opcode, [a, b, 0], u64::from(y) << 32 | ((length + 1) * size_of::<Op>() as u64));
        self.site();
        self.out.emit(Opcode::Goto, [0; 3], 2 * size_of::<Op>() as u64);
        self.back_edge(target, self.scratch, 0)
    }

    fn back_edge(&mut self, target: Pc, counter: Register, step: i16) -> Result<()> {
        self.out.release_operands();
        self.jump(Opcode::Loop, [self.out.stack.is_empty().into(), counter, step as u16], target, target)
    }

    fn jump(&mut self, opcode: Opcode, registers: [u16; 3], y: u32, target: Pc) -> Result<()> {
        self.out.settle(0);
        self.jumps.push((self.out.ops.len() as u32, target));
        self.out.emit(opcode, registers, u64::from(y) << 32);
        self.reach(target)
    }

    fn switch(&mut self, pc: Pc, index: u32) -> Result<()> {
        let key = self.out.pop()?;
        self.out.settle(0);
        let slot = self.out.ops.len() as u32;
        self.out.emit(Opcode::Switch, [0, key, 0], 0);
        let mut targets: Vec<Pc> = self.code.switches[index as usize].targets().collect();
        targets.sort_unstable();
        targets.dedup();
        let mut loops = Vec::new();
        for target in targets {
            if target <= pc {
                loops.push((target, self.out.ops.len() as u32));
                self.back_edge(target, self.scratch, 0)?;
            }
            self.reach(target)?;
        }
        self.switches.push(PendingSwitch { slot, index, loops });
        Ok(())
    }

    /// JVMS §6.5, `ireturn`: the value is narrowed to the method's return type.
    fn leave(&mut self, kind: Option<Kind>) -> Result<()> {
        let return_type = self.method.return_type();
        if kind.is_some() && matches!(return_type, BasicType::Byte | BasicType::Short) {
            self.convert(Kind::Int, return_type)?;
        }
        let value = if kind.is_some() { self.out.pop()? } else { self.scratch };
        if self.method.is_root_constructor() {
            self.out.emit(Opcode::MakeFinalizable, [0; 3], 0);
        }
        if let Some(held) = self.held {
            self.out.emit(Opcode::CheckReleased, [held, 0, 0], 0);
        }
        if let Some(lock) = self.lock {
            self.out.emit(Opcode::MonitorExit, [0, lock, 0], 0);
        }
        let mask = match return_type {
            BasicType::Boolean => 1,
            BasicType::Char => 0xffff,
            _ => u64::MAX,
        };
        self.out.emit(Opcode::Return, [0, value, 0], mask);
        Ok(())
    }

    fn call(&mut self, opcode: Opcode, constant: u16, descriptor: &[u8], has_receiver: bool) -> Result<()> {
        let mut parameters = descriptor::parameters(descriptor);
        let count = usize::from(has_receiver) + parameters.by_ref().count();
        let result = BasicType::from_descriptor(parameters.return_type());
        let slots = 2 + count.saturating_sub(4).div_ceil(8);
        let mut arguments = [0; 4 + 256];
        for argument in arguments.get_mut(..count).ok_or("Too many arguments in method signature")?.iter_mut().rev() {
            *argument = self.out.pop()?;
        }
        let target = if result == BasicType::Void { self.scratch } else { self.out.position(self.out.stack.len())? };
        let (first, site) = (self.out.ops.len(), self.site_address());
        self.linking(constant).emit(opcode, [target, count as u16, slots as u16], 0);
        // The frame stops at the second slot while the callee runs, and by then the arguments are the callee's.
        self.out.release_operands();
        let quads = arguments.as_chunks::<4>().0;
        self.out.emit_slot(Op::operands(quads[0], site));
        (site != 0).then(|| self.note(Address::Site));
        for pair in quads[1..].as_chunks::<2>().0.iter().take(slots - 2) {
            let high = pair[1].iter().rev().fold(0, |word, &register| word << 16 | u64::from(register));
            self.out.emit_slot(Op::operands(pair[0], high));
        }
        if result == BasicType::Void {
            return Ok(());
        }
        self.out.open = Some(first);
        self.out.push(kind_of(result), Place::Register(target))
    }

    fn finish(self) -> (Translation, Addresses) {
        let Translator { code, positions, out, mut addresses, .. } = self;
        let distance = |from: u32, to: u32| (to as i32 - from as i32) * size_of::<Op>() as i32;
        for (slot, target) in self.jumps {
            out.ops[slot as usize].set_x(distance(slot, positions[target as usize].slot) as u32);
        }
        let table = |PendingSwitch { slot, index, loops }: &PendingSwitch| {
            let jump = |target: Pc| {
                let beside = loops.binary_search_by_key(&target, |&(pc, _)| pc).map(|found| loops[found].1);
                distance(*slot, beside.unwrap_or(positions[target as usize].slot))
            };
            let switch = &code.switches[*index as usize];
            let consecutive = switch.cases.windows(2).all(|pair| pair[0].0.checked_add(1) == Some(pair[1].0));
            SwitchTable {
                keys: switch.cases.iter().map(|case| case.0).take(if consecutive { 1 } else { usize::MAX }).collect(),
                jumps: switch.cases.iter().map(|case| jump(case.1)).collect(),
                default: jump(switch.default),
            }
        };
        let switches: Box<[SwitchTable]> = self.switches.iter().map(table).collect();
        for (PendingSwitch { slot, .. }, table) in self.switches.iter().zip(&switches) {
            out.ops[*slot as usize].set_k(std::ptr::from_ref(table) as u64);
        }
        addresses.extend((0..).zip(&self.switches).map(|(index, switch)| (switch.slot, Address::Switch(index))));
        let handlers = code.handlers.iter().map(|&handler| (handler, positions[handler.target as usize].slot));
        let handlers = handlers.filter(|&(_, slot)| slot != UNPLACED).collect();
        let starts = positions.iter().map(|position| position.slot).filter(|_| self.style != Style::Folded).collect();
        let translation = Translation {
            register_count: u32::from(out.base) + out.depth as u32,
            style: self.style,
            tables: Tables { handlers, starts, switches }.unless_empty(),
            locals: self.locals[..].into(),
            stack: out.base,
            lock: self.lock,
            held: self.held,
            ops: out.ops.into(),
            sources: out.sources.into(),
            late: Default::default(),
            forecasts: Box::default(),
        };
        (translation, addresses)
    }
}
