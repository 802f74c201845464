//! The static constraints (JVMS §4.9.1), which hold for unreachable instructions too.

use jvm_classfile::bytecode::{self, Instruction, InvokeKind, SwitchTable};
use jvm_classfile::descriptor::MAX_DIMENSIONS;
use jvm_classfile::flat::FlatCode;
use jvm_classfile::{ErrorKind as ReadError, MemberKind, opcode};

use super::Inference;
use crate::ErrorKind;
use crate::context::{Failure, Reference, Result};
use crate::types::Type;

impl<'a> Inference<'_, 'a, '_> {
    pub(super) fn check_constraints(&mut self) -> Result<FlatCode> {
        let bytecode = self.code.bytecode;
        let mut starts = vec![false; bytecode.len()];
        let mut bci = 0;
        while let Some(start) = starts.get_mut(bci as usize) {
            *start = true;
            self.bci = Some(bci);
            bci = bytecode::skip(bytecode, bci).map_err(|error| match error.kind() {
                ReadError::Truncated
                    if !matches!(bytecode[bci as usize], opcode::TABLESWITCH | opcode::LOOKUPSWITCH) =>
                {
                    self.fail(format_args!("Code stops in the middle of instruction  starting at offset {bci}"))
                }
                _ => self.fail(format_args!("Illegal instruction found at offset {bci}")),
            })?;
        }
        let is_start = |bci: u32| starts.get(bci as usize) == Some(&true);

        for decoded in self.code.instructions() {
            self.bci = Some(decoded.map_or_else(|error| error.offset() as u32, |(bci, _)| bci));
            let (bci, instruction) = decoded.map_err(|_| self.fail("Bad type passed to newarray"))?;
            if let Instruction::Switch(_) = instruction {
                self.check_switch(bci, is_start)?;
            } else if !instruction.target().is_none_or(is_start) {
                return Err(self.fail("Illegal target of jump or branch"));
            }
            self.check_operands(bci, instruction)?;
        }

        self.bci = None;
        for handler in self.code.handlers() {
            if self.code.max_stack == 0 {
                return Err(self.fail("Stack size too large"));
            }
            let malformed = |message| Box::new(Failure::Rejected(self.error(ErrorKind::ClassFormat, message)));
            if !is_start(handler.start.into())
                || usize::from(handler.end) != bytecode.len() && !is_start(handler.end.into())
            {
                return Err(malformed("Illegal exception table range"));
            } else if handler.target == 0 || !is_start(handler.target.into()) {
                return Err(malformed("Illegal exception table handler"));
            }
            let caught = self.context.class(handler.catch_type).unwrap_or(Type::THROWABLE);
            if !self.is_assignable(caught, Type::THROWABLE)? {
                return Err(self.fail("catch_type not a subclass of Throwable"));
            }
            self.caught.push(caught);
        }
        let flat = FlatCode::with_subroutines(&self.code).map_err(|error| self.fail(error))?;
        if flat.instructions.is_empty() { Err(self.fail("Falling off the end of the code")) } else { Ok(flat) }
    }

    fn check_switch(&self, bci: u32, is_start: impl Fn(u32) -> bool) -> Result {
        let table = SwitchTable::at(self.code.bytecode, bci).map_err(|error| self.fail(error))?;
        Err(self.fail(if table.padding.iter().any(|&byte| byte != 0) {
            "Non zero padding bytes in switch"
        } else if !table.cases().is_sorted_by(|a, b| a.0 < b.0) {
            "Unsorted lookup switch"
        } else if !is_start(table.default) {
            "Illegal default target in switch"
        } else if !table.cases().all(|(_, target)| is_start(target)) {
            "Illegal branch in tableswitch"
        } else {
            return Ok(());
        }))
    }

    fn check_operands(&mut self, bci: u32, instruction: Instruction) -> Result {
        use Instruction::*;
        let beyond = |local: u16, slots: usize| usize::from(local) + slots > self.code.max_locals.into();
        let fault = match instruction {
            Load(kind, local) | Store(kind, local) if beyond(local, kind.slots()) => "Illegal local variable number",
            Increment(local, _) | Ret(local) if beyond(local, 1) => "Illegal local variable number",
            Ldc(index) | Ldc2(index) => return self.constant(index, matches!(instruction, Ldc2(_))).map(drop),
            GetStatic(index) | PutStatic(index) | GetField(index) | PutField(index) => {
                return self.member(index, MemberKind::Field).map(drop);
            }
            Invoke(kind, index) => return self.check_call(bci, kind, index),
            InvokeDynamic(_) => "invokedynamic bytecode is not supported in this class file version",
            CheckCast(index) | InstanceOf(index) => return self.class(index).map(drop),
            New(index) if self.class(index)?.is_array() => "Illegal creation of multi-dimensional array",
            NewArray(index) if self.class(index)?.dimensions() >= MAX_DIMENSIONS => "Array with too many dimensions",
            MultiNewArray(index, count) if !(1..=self.class(index)?.dimensions()).contains(&count.into()) => {
                "Illegal dimension argument"
            }
            _ => return Ok(()),
        };
        Err(self.fail(fault))
    }

    fn check_call(&mut self, bci: u32, kind: InvokeKind, index: u16) -> Result {
        let method = self.callee(kind, index)?;
        let special = kind == InvokeKind::Special;
        let fault = match self.code.bytecode[bci as usize..] {
            _ if method.name == b"<init>" && special => return Ok(()),
            _ if method.name == b"<init>" => "Must call initializers using invokespecial",
            _ if method.name.starts_with(b"<") => "Illegal call to internal method",
            _ if special && method.class != self.context.this && !self.context.is_superclass(method.class) => {
                "Illegal use of nonvirtual function call"
            }
            [opcode::INVOKEINTERFACE, _, _, count, ..] if u32::from(count) != method.signature.slots + 1 => {
                "Inconsistent args_size for invokeinterface"
            }
            [opcode::INVOKEINTERFACE, _, _, _, 1..=255, ..] => "Fourth operand byte of invokeinterface must be zero",
            _ => return Ok(()),
        };
        Err(self.fail(fault))
    }

    pub(super) fn constant(&mut self, index: u16, wide: bool) -> Result<Type> {
        self.context.constant(index).filter(|value| value.is_wide() == wide).ok_or_else(|| self.bad_constant(index))
    }

    pub(super) fn class(&mut self, index: u16) -> Result<Type> {
        self.context.class(index).ok_or_else(|| self.bad_constant(index))
    }

    pub(super) fn member(&mut self, index: u16, kind: MemberKind) -> Result<Reference<'a>> {
        self.context.reference(index).filter(|member| member.kind == Some(kind)).ok_or_else(|| self.bad_constant(index))
    }

    pub(super) fn callee(&mut self, kind: InvokeKind, index: u16) -> Result<Reference<'a>> {
        self.member(index, if kind == InvokeKind::Interface { MemberKind::InterfaceMethod } else { MemberKind::Method })
    }

    fn bad_constant(&self, index: u16) -> Box<Failure> {
        let in_range = (1..self.context.pool.len()).contains(&index.into());
        self.fail(if in_range { "Illegal type in constant pool" } else { "Illegal constant pool index" })
    }
}
