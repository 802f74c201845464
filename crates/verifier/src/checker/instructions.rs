//! The type rule of each instruction (JVMS §4.10.1.9).

use jvm_classfile::bytecode::{Instruction, Kind, SwitchTable};
use jvm_classfile::descriptor::MAX_DIMENSIONS;
use jvm_classfile::{BasicType, opcode};

use super::Checker;
use super::report::{Origin, Reason};
use crate::context::Result;
use crate::types::Type;

impl Checker<'_, '_, '_> {
    #[inline(always)]
    pub(super) fn execute(&mut self, instruction: Instruction) -> Result {
        use Instruction::*;
        match instruction {
            Nop => Ok(()),
            Null => self.push(Type::NULL),
            Int(_) => self.push(Type::INT),
            Long(_) => self.push(Type::LONG),
            Float(_) => self.push(Type::FLOAT),
            Double(_) => self.push(Type::DOUBLE),
            Ldc(index) | Ldc2(index) => {
                let constant =
                    self.context.constant(index).filter(|value| value.is_wide() == matches!(instruction, Ldc2(_)));
                self.push(constant.ok_or_else(|| self.bad_constant(index))?)
            }
            Load(kind, index) => {
                let value = self.local(index, Type::of_kind(kind))?;
                self.push(value)
            }
            Store(kind, index) => {
                let value = self.pop(Type::of_kind(kind))?;
                self.set_local(index, value)
            }
            Increment(index, _) => self.local(index, Type::INT).map(drop),
            ArrayLoad(element) => {
                let array = self.pop_array_and_index(element)?;
                self.push(array.component(element))
            }
            ArrayStore(element) => {
                self.pop(if element == BasicType::Reference { Type::OBJECT } else { Type::of_basic(element) })?;
                self.pop_array_and_index(element).map(drop)
            }
            Dup => {
                let value = self.pop_slot(Type::ANY_NARROW)?;
                self.push(value)?;
                self.push(value)
            }
            Pop => self.pop_slot(Type::ANY_NARROW).map(drop),
            DupX1 | Swap => self.shuffle(instruction, &[1, 1]),
            DupX2 => self.shuffle(instruction, &[1, 2]),
            Pop2 | Dup2 => self.shuffle(instruction, &[2]),
            Dup2X1 => self.shuffle(instruction, &[2, 1]),
            Dup2X2 => self.shuffle(instruction, &[2, 2]),
            Binary(kind, op) => {
                let operand = Type::of_kind(kind);
                self.apply(&[if op.is_shift() { Type::INT } else { operand }, operand], operand)
            }
            Negate(kind) => self.apply(&[Type::of_kind(kind)], Type::of_kind(kind)),
            Convert(from, to) => self.apply(&[Type::of_kind(from)], Type::of_basic(to)),
            Compare(kind, _) => self.apply(&[Type::of_kind(kind); 2], Type::INT),
            If(_, target) => self.test(&[Type::INT], target),
            IfInt(_, target) => self.test(&[Type::INT; 2], target),
            IfRef(_, target) => self.test(&[Type::ANY_REFERENCE; 2], target),
            IfNull(_, target) => self.test(&[Type::ANY_REFERENCE], target),
            Goto(target) => self.branch(target),
            Jsr(_) | Ret(_) => Err(match self.operand(0) {
                opcode::WIDE => self.fail(Reason::Code, "Bad wide instruction"),
                byte => self.fail(Reason::Code, format_args!("Bad instruction: {byte:02x}")),
            }),
            Switch(_) => self.switch(),
            Return(kind) => self.leave(kind),
            GetStatic(index) | PutStatic(index) | GetField(index) | PutField(index) => self.field(instruction, index),
            Invoke(kind, index) => self.invoke(Some(kind), index),
            InvokeDynamic(index) => self.invoke(None, index),
            New(index) => {
                let class = self.class(index)?;
                if class.is_array() {
                    return Err(self.fail(Reason::Type(Origin::Pool(index, class), None), "Illegal new instruction"));
                }
                self.push(Type::uninitialized(self.bci))
            }
            NewPrimitiveArray(element) => self.apply(&[Type::INT], Type::primitive_array(element)),
            NewArray(index) => {
                let component = self.class(index)?;
                self.pop(Type::INT)?;
                if component.dimensions() >= MAX_DIMENSIONS {
                    return Err(
                        self.fail(Reason::Code, "Illegal anewarray instruction, array has more than 255 dimensions")
                    );
                }
                self.push(component.array(1))
            }
            MultiNewArray(index, dimensions) => self.multi_new_array(index, dimensions),
            ArrayLength => {
                let array = self.pop(Type::ANY_REFERENCE)?;
                if array != Type::NULL && !array.is_array() {
                    return Err(self.bad_operand_here(None));
                }
                self.push(Type::INT)
            }
            Throw => self.pop(Type::THROWABLE).map(drop),
            CheckCast(index) => {
                let class = self.class(index)?;
                self.apply(&[Type::OBJECT], class)
            }
            InstanceOf(index) => {
                self.class(index)?;
                self.apply(&[Type::OBJECT], Type::INT)
            }
            MonitorEnter | MonitorExit => self.pop(Type::ANY_REFERENCE).map(drop),
        }
    }

    /// The byte `offset` bytes into the current instruction.
    pub(super) fn operand(&self, offset: usize) -> u8 {
        self.code.bytecode.get(self.bci as usize + offset).copied().unwrap_or(0)
    }

    pub(super) fn class(&mut self, index: u16) -> Result<Type> {
        self.context.class(index).ok_or_else(|| self.bad_constant(index))
    }

    /// Pops `operands`, the top one first, and pushes `result`.
    fn apply(&mut self, operands: &[Type], result: Type) -> Result {
        for &operand in operands {
            self.pop(operand)?;
        }
        self.push(result)
    }

    fn test(&mut self, operands: &[Type], target: u32) -> Result {
        self.apply(operands, Type::TOP)?;
        self.branch(target)
    }

    fn pop_array_and_index(&mut self, element: BasicType) -> Result<Type> {
        self.pop(Type::INT)?;
        let array = self.pop(Type::ANY_REFERENCE)?;
        if array.is_array_of(element) {
            return Ok(array);
        }
        Err(self.bad_operand_here(match element {
            BasicType::Byte => None,
            BasicType::Reference => Some(Origin::Implicit(Type::ANY_REFERENCE)),
            _ => Some(Origin::Implicit(Type::primitive_array(element))),
        }))
    }

    /// `groups` gives the sizes of the popped groups of slots, from the top. No value may straddle two groups.
    fn shuffle(&mut self, instruction: Instruction, groups: &[u8]) -> Result {
        for &size in groups {
            if size == 2 {
                let top = self.pop_slot(Type::TOP)?;
                if top.is_high_half() {
                    self.pop_slot(Type::ANY_WIDE)?;
                    continue;
                } else if !top.is_narrow() {
                    return Err(self.bad_operand_here(None));
                }
            }
            self.pop_slot(Type::ANY_NARROW)?;
        }
        let (count, order) = instruction.shuffle().unwrap_or_default();
        let mut popped = [Type::TOP; 4];
        popped[..count].copy_from_slice(&self.frame.stack[self.frame.depth..][..count]);
        order.iter().try_for_each(|&source| self.push_slots(&[popped[source]]))
    }

    fn switch(&mut self) -> Result {
        let table =
            SwitchTable::at(self.code.bytecode, self.bci).map_err(|_| self.fail(Reason::Code, "Bad instruction"))?;
        if self.context.major < 51 && table.padding.iter().any(|&byte| byte != 0) {
            return Err(self.fail(Reason::Code, "Nonzero padding byte in lookupswitch or tableswitch"));
        }
        self.pop(Type::INT)?;
        if !table.cases().is_sorted_by(|a, b| a.0 < b.0) {
            return Err(self.fail(Reason::Code, "Bad lookupswitch instruction"));
        }
        self.branch(table.default)?;
        table.cases().try_for_each(|(_, target)| self.branch(target))
    }

    fn leave(&mut self, kind: Option<Kind>) -> Result {
        let Some(kind) = kind else {
            return if self.result != Type::TOP {
                Err(self.fail(Reason::Code, "Method expects a return value"))
            } else if self.frame.this_uninitialized && self.method.name() == b"<init>" {
                Err(self.fail(Reason::Code, "Constructor must call super() or this() before return"))
            } else {
                Ok(())
            };
        };
        let value = self.pop_argument(Type::of_kind(kind))?;
        let expected = Some(Origin::Signature(self.result));
        if self.result == Type::TOP {
            Err(self.bad_operand(expected, "Method does not expect a return value"))
        } else if !self.is_assignable(value, self.result)? {
            Err(self.bad_operand(expected, "Bad return type"))
        } else {
            Ok(())
        }
    }

    fn multi_new_array(&mut self, index: u16, dimensions: u8) -> Result {
        let array = self.class(index)?;
        if !array.is_array() {
            let reason = Reason::Type(Origin::Pool(index, array), None);
            return Err(self.fail(reason, "Illegal constant pool index in multianewarray instruction"));
        }
        if !(1..=array.dimensions()).contains(&dimensions.into()) {
            return Err(
                self.fail(Reason::Code, format_args!("Illegal dimension in multianewarray instruction: {dimensions}"))
            );
        }
        for _ in 0..dimensions {
            self.pop(Type::INT)?;
        }
        self.push(array)
    }
}
