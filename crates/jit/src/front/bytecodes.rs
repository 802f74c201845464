//! The meaning of each instruction (JVMS §6.5).

use jvm_classfile::bytecode::{BinaryOp, Cond, Instruction};
use smallvec::SmallVec;

use super::exceptions::Failure;
use super::{Builder, MALFORMED, Step, Stop, mem_of, type_of, type_of_kind};
use crate::ir::*;
use crate::knowledge::{BasicType, FieldAccess};
use crate::opt::narrowing;

impl Builder<'_, '_> {
    pub(super) fn read_instruction(&mut self, instruction: Instruction) -> Step {
        if let Some(result) = self.evaluate(instruction)? {
            self.push(result);
        }
        Ok(())
    }

    /// Gives the value to push, if there is one.
    fn evaluate(&mut self, instruction: Instruction) -> Step<Option<Value>> {
        use Instruction::*;
        Ok(Some(match instruction {
            Null => self.editor.graph.null(),
            Int(value) => self.editor.graph.int(value),
            Long(value) => self.editor.graph.long(value.into()),
            Float(value) => self.editor.graph.constant(Ty::Float, f32::from(value).to_bits().into()),
            Double(value) => self.editor.graph.constant(Ty::Double, f64::from(value).to_bits() as i64),
            Ldc(index) | Ldc2(index) => self.load_constant(index)?,
            Load(kind, index) => self.local(index, type_of_kind(kind))?,
            ArrayLoad(element) => self.load_element(element)?,
            Binary(kind, op) => self.arithmetic(type_of_kind(kind), op)?,
            Negate(kind) => {
                let value = self.pop(type_of_kind(kind))?;
                self.editor.unary(Unary::Neg, type_of_kind(kind), value)
            }
            Convert(from, to) => {
                let value = self.pop(type_of_kind(from))?;
                let converted = self.editor.convert(type_of(to), value);
                self.narrow(to, converted)
            }
            Compare(kind, unordered) => {
                let (b, a) = (self.pop(type_of_kind(kind))?, self.pop(type_of_kind(kind))?);
                self.editor.emit(Node::new(Op::Compare(unordered), Ty::Int, &[a, b]))
            }
            GetStatic(index) => self.get_field(index, FieldAccess::GetStatic)?,
            GetField(index) => self.get_field(index, FieldAccess::GetField)?,
            Invoke(kind, index) => return self.invoke(kind, index),
            InvokeDynamic(_) => return self.invoke_dynamic(),
            New(index) => {
                let class = self.resolved_class(index)?;
                self.new_object(class)?
            }
            NewPrimitiveArray(element) => {
                let length = self.pop(Ty::Int)?;
                let class = self.knowledge.primitive_array(element);
                self.new_array(class, length)?
            }
            NewArray(index) => {
                let (class, length) = (self.resolved_class(index)?, self.pop(Ty::Int)?);
                let class = self.knowledge.array_of(class);
                let class = self.resolved(class)?;
                self.new_array(class, length)?
            }
            MultiNewArray(index, dimensions) => self.new_multi_array(index, dimensions)?,
            ArrayLength => {
                let array = self.pop(Ty::Ref)?;
                self.array_length(array)?
            }
            CheckCast(index) => self.check_cast(index)?,
            InstanceOf(index) => self.instance_of(index)?,
            _ => return self.execute(instruction).map(|()| None),
        }))
    }

    /// The instructions that push no result.
    fn execute(&mut self, instruction: Instruction) -> Step {
        use Instruction::*;
        match instruction {
            Nop => {}
            Store(kind, index) => self.frame.locals[usize::from(index)] = Some(self.pop(type_of_kind(kind))?),
            Increment(index, amount) => {
                let value = self.local(index, Ty::Int)?;
                self.frame.locals[usize::from(index)] =
                    Some(self.editor.binary_const(super::Binary::Add, value, amount.into()));
            }
            ArrayStore(element) => self.store_element(element)?,
            If(cond, target) | IfNull(cond, target) => {
                let ty = if let If(..) = instruction { Ty::Int } else { Ty::Ref };
                let (a, zero) = (self.pop(ty)?, self.editor.graph.constant(ty, 0));
                self.branch(condition(cond, a, zero), target)?;
            }
            IfInt(cond, target) | IfRef(cond, target) => {
                let ty = if let IfInt(..) = instruction { Ty::Int } else { Ty::Ref };
                let (b, a) = (self.pop(ty)?, self.pop(ty)?);
                self.branch(condition(cond, a, b), target)?;
            }
            Goto(target) => return Err(self.go_to(target)),
            Switch(table) => {
                let key = self.pop(Ty::Int)?;
                self.switch(key, table)?;
            }
            Return(kind) => self.leave(kind.map_or(Ty::Void, type_of_kind))?,
            PutStatic(index) => self.put_field(index, FieldAccess::PutStatic)?,
            PutField(index) => self.put_field(index, FieldAccess::PutField)?,
            Throw => {
                let exception = self.pop(Ty::Ref)?;
                self.check_null(exception)?;
                self.leave_if_exceptions_are_watched()?;
                self.throw(exception)?;
            }
            MonitorEnter => {
                let object = self.pop(Ty::Ref)?;
                self.check_null(object)?;
                // A thread that waited for the lock resumes with the next instruction.
                let next = self.scope().pc + 1;
                self.scope().flow.code.bcis.get(next as usize).ok_or(MALFORMED)?;
                let site = self.site();
                self.move_to(next);
                let lock = self.lock(object);
                self.editor.graph[lock].site = site;
            }
            MonitorExit => {
                let object = self.pop(Ty::Ref)?;
                self.check_null(object)?;
                self.unlock(object)?;
            }
            _ => self.shuffle(instruction.shuffle().ok_or(MALFORMED)?)?,
        }
        Ok(())
    }

    fn local(&self, index: u16, ty: Ty) -> Step<Value> {
        self.frame.locals[usize::from(index)].filter(|&value| self.editor.graph[value].ty == ty).ok_or(MALFORMED)
    }

    /// Takes `count` slots off the stack, and pushes those that `order` numbers.
    fn shuffle(&mut self, (count, order): (usize, &[usize])) -> Step {
        let mut slots = SmallVec::<[Option<Value>; 5]>::new();
        while slots.len() < count {
            let value = self.frame.stack.pop().ok_or(MALFORMED)?;
            slots.extend(self.editor.graph[value].ty.is_wide().then_some(None));
            slots.push(Some(value));
        }
        slots.reverse();
        self.frame.stack.extend(order.iter().filter_map(|&index| slots[index]));
        Ok(())
    }

    fn arithmetic(&mut self, ty: Ty, op: BinaryOp) -> Step<Value> {
        let (b, a) = (self.pop(if op.is_shift() { Ty::Int } else { ty })?, self.pop(ty)?);
        if op == BinaryOp::Rem && ty.is_float() {
            // The remainder is exact, so it is the same in either precision.
            let operands = [a, b].map(|operand| self.editor.convert(Ty::Double, operand));
            let remainder = self.editor.emit(Node::new(Op::Leaf(Leaf::Remainder), Ty::Double, &operands));
            return Ok(self.editor.convert(ty, remainder));
        }
        if matches!(op, BinaryOp::Div | BinaryOp::Rem) && ty.is_integer() {
            let zero = self.editor.is_zero(b);
            self.check(!zero, Failure::DivisionByZero)?;
            if op == BinaryOp::Rem && self.may_prune() && self.editor.graph.as_const(b).is_none() {
                return self.natural_remainder(a, b);
            }
        }
        let op = match op {
            BinaryOp::Add => Binary::Add,
            BinaryOp::Sub => Binary::Sub,
            BinaryOp::Mul => Binary::Mul,
            BinaryOp::Div => Binary::Div,
            BinaryOp::Rem => Binary::Rem,
            BinaryOp::Shl => Binary::Shl,
            BinaryOp::Shr => Binary::Shr,
            BinaryOp::Ushr => Binary::Ushr,
            BinaryOp::And => Binary::And,
            BinaryOp::Or => Binary::Or,
            BinaryOp::Xor => Binary::Xor,
        };
        Ok(self.editor.binary(op, a, b))
    }

    /// Guesses that neither operand is negative. The division is then quicker, and its result a valid index.
    fn natural_remainder(&mut self, a: Value, b: Value) -> Step<Value> {
        let zero = self.editor.graph.constant(self.editor.graph[a].ty, 0);
        self.guard(!Relation::Lt.of(a, zero), Reason::Untaken)?;
        self.guard(!Relation::Lt.of(b, zero), Reason::Untaken)?;
        Ok(self.editor.binary(Binary::UnsignedRem, a, b))
    }

    /// An `int` as a `boolean`, `byte`, `char` or `short` holds it.
    pub(super) fn narrow(&mut self, to: BasicType, value: Value) -> Value {
        if to == BasicType::Boolean {
            return self.editor.binary_const(Binary::And, value, 1);
        }
        narrowing(&mut self.editor.graph, mem_of(to), value).map_or(value, |node| self.editor.emit(node))
    }

    fn leave(&mut self, ty: Ty) -> Step {
        let return_type = self.scope().method.return_type();
        if ty != type_of(return_type) {
            return Err(MALFORMED);
        }
        let result = if ty == Ty::Void { None } else { Some(self.pop(ty)?) };
        let result = result.map(|value| self.narrow(return_type, value));
        if let Some(object) = self.scope().lock {
            let unlock = self.resumable(Node::new(Op::Unlock, Ty::Void, &[object]));
            self.side_effect(unlock);
        }
        let exit = self.exit(result);
        self.scope_mut().returns.push(exit);
        Err(Stop::Ended)
    }
}

fn condition(cond: Cond, a: Value, b: Value) -> Condition {
    match cond {
        Cond::Eq => Relation::Eq.of(a, b),
        Cond::Ne => !Relation::Eq.of(a, b),
        Cond::Lt => Relation::Lt.of(a, b),
        Cond::Ge => !Relation::Lt.of(a, b),
        Cond::Gt => Relation::Lt.of(b, a),
        Cond::Le => !Relation::Lt.of(b, a),
    }
}
