//! The effect of each instruction on the inferred state (JVMS §4.9.2, §4.10.2.2 to §4.10.2.4).

use jvm_classfile::bytecode::{self, Instruction, InvokeKind, Kind};
use jvm_classfile::{BasicType, MemberKind};

use super::Inference;
use super::state::State;
use crate::context::{Reference, Result};
use crate::types::Type;

impl Inference<'_, '_, '_> {
    /// Applies the instruction to `state`. If it calls a constructor, returns the object that it initialises.
    pub(super) fn execute(&mut self, instruction: Instruction, pc: u32, state: &mut State) -> Result<Option<Type>> {
        use Instruction::*;
        let pushed = match instruction {
            Nop | Goto(_) | InvokeDynamic(_) => Type::TOP,
            Null => Type::NULL,
            Int(_) => Type::INT,
            Long(_) => Type::LONG,
            Float(_) => Type::FLOAT,
            Double(_) => Type::DOUBLE,
            Ldc(index) => self.constant(index, false)?,
            Ldc2(index) => self.constant(index, true)?,
            Load(kind, local) => self.load(state, local, Some(kind))?,
            Increment(local, _) => self.load(state, local, Some(Kind::Int)).map(|_| Type::TOP)?,
            Ret(local) => self.load(state, local, None).map(|_| Type::TOP)?,
            Store(kind, local) => self.store(state, kind, local.into()).map(|()| Type::TOP)?,
            ArrayLoad(element) => self.pop_array_and_index(state, element)?.component(element),
            ArrayStore(element) => {
                self.pop(state, Type::of_basic(element))?;
                self.pop_array_and_index(state, element).map(|_| Type::TOP)?
            }
            Pop | Dup => self.shuffle(state, instruction, &[1])?,
            DupX1 | Swap => self.shuffle(state, instruction, &[1, 1])?,
            DupX2 => self.shuffle(state, instruction, &[1, 2])?,
            Pop2 | Dup2 => self.shuffle(state, instruction, &[2])?,
            Dup2X1 => self.shuffle(state, instruction, &[2, 1])?,
            Dup2X2 => self.shuffle(state, instruction, &[2, 2])?,
            Binary(kind, op) => {
                let operand = Type::of_kind(kind);
                self.apply(state, &[if op.is_shift() { Type::INT } else { operand }, operand], operand)?
            }
            Negate(kind) => self.pop(state, Type::of_kind(kind))?,
            Convert(from, to) => self.apply(state, &[Type::of_kind(from)], Type::of_basic(to))?,
            Compare(kind, _) => self.apply(state, &[Type::of_kind(kind); 2], Type::INT)?,
            If(..) | Switch(_) => self.apply(state, &[Type::INT], Type::TOP)?,
            IfInt(..) => self.apply(state, &[Type::INT; 2], Type::TOP)?,
            IfRef(..) => self.apply(state, &[Type::OBJECT; 2], Type::TOP)?,
            IfNull(..) if state.stack.last().is_some_and(|top| top.is_uninitialized()) => {
                self.pop_any(state).map(|_| Type::TOP)?
            }
            IfNull(..) | MonitorEnter | MonitorExit => self.apply(state, &[Type::OBJECT], Type::TOP)?,
            Jsr(entry) => Type::return_address(entry),
            Return(kind) => self.leave(state, kind).map(|()| Type::TOP)?,
            GetStatic(index) | PutStatic(index) | GetField(index) | PutField(index) => {
                self.field(state, instruction, index)?
            }
            Invoke(kind, index) => return self.invoke(state, kind, index),
            New(_) => {
                let object = Type::uninitialized(self.flat.bcis[pc as usize]);
                if state.stack.contains(&object) {
                    return Err(self.fail("Uninitialized object on stack at creating point"));
                }
                self.replace(state, object, Type::TOP)?;
                object
            }
            NewPrimitiveArray(element) => self.apply(state, &[Type::INT], Type::primitive_array(element))?,
            NewArray(index) => {
                self.pop(state, Type::INT)?;
                self.class(index)?.array(1)
            }
            MultiNewArray(index, count) => {
                self.apply(state, &[Type::INT; 255][..count.into()], Type::TOP)?;
                self.class(index)?
            }
            ArrayLength => match self.pop_any(state)? {
                array if array == Type::NULL || array.is_array() => Type::INT,
                other => return Err(self.wrong_type("Expecting to find array on stack", other, None)),
            },
            Throw => {
                let thrown = self.pop(state, Type::OBJECT)?;
                self.assign(thrown, Type::THROWABLE, "Can only throw Throwable objects").map(|()| Type::TOP)?
            }
            CheckCast(index) => {
                self.pop(state, Type::OBJECT)?;
                self.class(index)?
            }
            InstanceOf(_) => self.apply(state, &[Type::OBJECT], Type::INT)?,
        };
        self.push_result(state, pushed).map(|()| None)
    }

    /// Pushes a value, or nothing for `void`.
    fn push_result(&self, state: &mut State, value: Type) -> Result {
        if value == Type::TOP { Ok(()) } else { self.push(state, value) }
    }

    fn push(&self, state: &mut State, value: Type) -> Result {
        state.stack.push(value);
        state.depth += slots(value);
        if state.depth > self.code.max_stack.into() { Err(self.fail("Stack size too large")) } else { Ok(()) }
    }

    fn pop_any(&self, state: &mut State) -> Result<Type> {
        let value = state.stack.pop().ok_or_else(|| self.fail("Unable to pop operand off an empty stack"))?;
        state.depth -= slots(value);
        Ok(value)
    }

    /// Pops a `wanted` primitive, or any initialised reference in place of a `wanted` reference.
    fn pop(&self, state: &mut State, wanted: Type) -> Result<Type> {
        let found = self.pop_any(state)?;
        let (name, expected) = match wanted {
            _ if found == wanted => return Ok(found),
            Type::INT => ("integer", wanted),
            Type::FLOAT => ("float", wanted),
            Type::LONG => ("long", wanted),
            Type::DOUBLE => ("double", wanted),
            _ if found.is_reference() => return Ok(found),
            _ => ("object/array", Type::ANY_REFERENCE),
        };
        Err(self.wrong_type(format_args!("Expecting to find {name} on stack"), found, Some(expected)))
    }

    /// Pops `operands`, the top one first, and returns `result`.
    fn apply(&self, state: &mut State, operands: &[Type], result: Type) -> Result<Type> {
        operands.iter().try_for_each(|&operand| self.pop(state, operand).map(drop)).map(|()| result)
    }

    fn assign(&mut self, from: Type, to: Type, message: &str) -> Result {
        if self.is_assignable(from, to)? { Ok(()) } else { Err(self.wrong_type(message, from, Some(to))) }
    }

    fn replace(&mut self, state: &mut State, object: Type, with: Type) -> Result {
        state.replace(object, with);
        self.context.spend(state.size(), self.method)
    }

    /// Reads a local of some `kind`, or with none a return address.
    fn load(&self, state: &mut State, local: u16, kind: Option<Kind>) -> Result<Type> {
        let (first, wanted) = (usize::from(local), kind.map(Type::of_kind));
        let last = first + usize::from(kind.is_some_and(Kind::is_wide));
        let place = || if last > first { format!("pair {first}/{last}") } else { first.to_string() };
        let Some(&high) = state.locals.get(last) else {
            let message = format_args!("Accessing value from uninitialized register {}", place());
            return Err(self.wrong_type(message, Type::TOP, wanted));
        };
        let found = state.locals[first];
        let legal = match wanted {
            None => found.is_return_address(),
            Some(_) if last == first && found.is_return_address() => {
                return Err(self.wrong_type(
                    format_args!("Cannot load return address from register {first}"),
                    found,
                    wanted,
                ));
            }
            Some(Type::ANY_REFERENCE) => found.is_reference() || found.is_uninitialized(),
            Some(wanted) => found == wanted && (last == first || high == wanted.high_half()),
        };
        if !legal {
            let found = if Some(found) == wanted { Type::TOP } else { found };
            return Err(self.wrong_type(format_args!("Register {} contains wrong type", place()), found, wanted));
        }
        (first..=last).for_each(|local| state.note_use(local));
        Ok(found)
    }

    fn store(&self, state: &mut State, kind: Kind, local: usize) -> Result {
        let value = match state.stack.last() {
            Some(top) if kind == Kind::Ref && (top.is_uninitialized() || top.is_return_address()) => {
                self.pop_any(state)?
            }
            _ => self.pop(state, Type::of_kind(kind))?,
        };
        state.set_local(local, value);
        if value.is_wide() {
            state.set_local(local + 1, value.high_half());
        }
        Ok(())
    }

    fn pop_array_and_index(&self, state: &mut State, element: BasicType) -> Result<Type> {
        self.pop(state, Type::INT)?;
        let array = self.pop_any(state)?;
        if array.is_array_of(element) {
            return Ok(array);
        }
        let (name, expected) = match element {
            BasicType::Reference => ("objects or array", Type::OBJECT.array(1)),
            BasicType::Byte => ("bytes or Boolean", Type::primitive_array(element)),
            _ => (element.java_name(), Type::primitive_array(element)),
        };
        Err(self.wrong_type(format_args!("Expecting to find array of {name}s on stack"), array, Some(expected)))
    }

    /// `groups` gives the sizes of the popped groups of slots, from the top. No value may straddle two groups.
    fn shuffle(&self, state: &mut State, instruction: Instruction, groups: &[usize]) -> Result<Type> {
        let (mut position, order) = instruction.shuffle().unwrap_or_default();
        let mut popped = [None; 4];
        for size in groups {
            let floor = position - size;
            while position > floor {
                let value = self.pop_any(state)?;
                if position - floor < slots(value) {
                    return Err(self.wrong_type(
                        "Attempt to split long or double on the stack",
                        value,
                        Some(Type::ANY_NARROW),
                    ));
                }
                position -= slots(value);
                popped[position] = Some(value);
            }
        }
        order.iter().filter_map(|&source| popped[source]).try_for_each(|value| self.push(state, value))?;
        Ok(Type::TOP)
    }

    fn leave(&mut self, state: &mut State, kind: Option<Kind>) -> Result {
        if kind.is_none() && state.unconstructed {
            return Err(self.fail("Constructor must call super() or this()"));
        } else if state.doomed {
            return Err(self.fail("Cannot return normally"));
        }
        let value = kind.map_or(Ok(Type::TOP), |kind| self.pop(state, Type::of_kind(kind)))?;
        self.assign(value, self.result, "Wrong return type in function")
    }

    /// Returns the type to push.
    fn field(&mut self, state: &mut State, instruction: Instruction, index: u16) -> Result<Type> {
        let field = self.member(index, MemberKind::Field)?;
        let writes = matches!(instruction, Instruction::PutStatic(_) | Instruction::PutField(_));
        // A constructor may assign its own fields before it calls another. HotSpot lets `this` be the value, too.
        let pop = |state: &mut State, wanted: Type| {
            let early = matches!(instruction, Instruction::PutField(_))
                && wanted.is_reference()
                && state.stack.last() == Some(&Type::UNINITIALIZED_THIS)
                && self.context.is_own_field(&field);
            if early { self.pop_any(state).map(|_| self.context.this) } else { self.pop(state, wanted) }
        };
        let value = writes.then(|| pop(state, field.signature.result)).transpose()?;
        if let Instruction::GetField(_) | Instruction::PutField(_) = instruction {
            let object = pop(state, Type::OBJECT)?;
            self.assign(object, field.class, "Incompatible type for getting or setting field")?;
            self.check_protected(&field, object)?;
        }
        match value {
            Some(value) => {
                self.assign(value, field.signature.result, "Bad type in putfield/putstatic").map(|()| Type::TOP)
            }
            None => Ok(field.signature.result),
        }
    }

    fn invoke(&mut self, state: &mut State, kind: InvokeKind, index: u16) -> Result<Option<Type>> {
        let method = self.callee(kind, index)?;
        let mut references = Vec::new();
        for parameter in method.signature.parameters().rev().map(|index| self.context.parameter(index)) {
            let argument = self.pop(state, parameter)?;
            if argument != parameter {
                references.push((argument, parameter));
            }
        }

        let mut constructed = None;
        if method.name == b"<init>" {
            constructed = Some(self.construct(state, &method)?);
        } else if kind != InvokeKind::Static {
            let object = self.pop(state, Type::OBJECT)?;
            self.assign(object, method.class, "Incompatible object argument for function call")?;
            if kind == InvokeKind::Special {
                self.assign(object, self.context.this, "Incompatible object argument for invokespecial")?;
            }
            // Arrays override `Object.clone` with a public method.
            let clones_array = method.class == Type::OBJECT && object.is_array() && method.name == b"clone";
            if kind != InvokeKind::Interface && !clones_array {
                self.check_protected(&method, object)?;
            }
        }
        for (argument, parameter) in references.into_iter().rev() {
            self.assign(argument, parameter, "Incompatible argument to function")?;
        }
        self.push_result(state, method.signature.result).map(|()| constructed)
    }

    fn construct(&mut self, state: &mut State, constructor: &Reference) -> Result<Type> {
        let object = self.pop_any(state)?;
        let (class, legal) = match bytecode::decode(self.code.bytecode, object.payload()) {
            _ if object == Type::UNINITIALIZED_THIS => {
                state.unconstructed = false;
                (self.context.this, [self.context.this, self.context.superclass].contains(&constructor.class))
            }
            Ok((Instruction::New(index), _)) if object.is_uninitialized() => {
                let class = self.class(index)?;
                (class, class == constructor.class)
            }
            _ => return Err(self.wrong_type("Expecting to find unitialized object on stack", object, None)),
        };
        if !legal {
            return Err(self.wrong_type("Call to wrong initialization method", constructor.class, Some(class)));
        }
        self.check_protected(constructor, class)?;
        self.replace(state, object, class).map(|()| object)
    }

    fn check_protected(&mut self, member: &Reference, object: Type) -> Result {
        if object != self.context.this && self.context.is_protected(member)? {
            self.assign(object, self.context.this, "Bad access to protected data")?;
        }
        Ok(())
    }
}

fn slots(value: Type) -> usize {
    1 + usize::from(value.is_wide())
}
