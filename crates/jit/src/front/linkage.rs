//! Constants of the class being read, and the linkers behind method handles.
//!
//! The compiler never loads a class or runs Java code. Where resolving a constant would take either, the path ends
//! in a deoptimisation, and the interpreter resolves it.

use jvm_classfile::Constant;
use jvm_heap::Slot;
use jvm_runtime::cache::facts::{Call, Fact, Origin};
use jvm_runtime::constants::{CallTarget, FieldAccess, constant_type};
use jvm_runtime::invoke::{
    FORM_ENTRY, HANDLE_FORM, LAMBDA_FORM, Linker, MEMBER_METHOD, RESOLVED_METHOD_NAME, RESOLVED_TARGET,
};
use jvm_runtime::{BasicType, ClassRef, FieldRef, MethodRef, Obj, VM_CLASS};

use super::calls::Callee;
use super::{Builder, MALFORMED, Step, type_of};
use crate::ir::*;

impl<'a> Builder<'a> {
    pub(super) fn resolved<T>(&mut self, found: Option<T>) -> Step<T> {
        found.ok_or_else(|| self.deoptimise(Reason::Unresolved))
    }

    pub(super) fn lookup_class(&mut self, index: u16) -> Option<ClassRef> {
        let from = *self.scope().method.origin();
        let class = from.peek_class(index)?;
        self.symbols.class(class);
        self.symbols.note(Fact::Class(from, index, class));
        Some(class)
    }

    pub(super) fn resolved_class(&mut self, index: u16) -> Step<ClassRef> {
        let found = self.lookup_class(index);
        self.resolved(found)
    }

    pub(super) fn resolved_field(&mut self, index: u16, access: FieldAccess) -> Step<FieldRef> {
        let method = self.scope().method;
        let field = self.resolved(method.peek_field(index, access))?;
        self.symbols.note(Fact::field(method, index, access, field));
        Ok(field)
    }

    pub(super) fn resolved_call(&mut self, call: Call) -> Step<CallTarget> {
        let target = self.resolved(call.peek())?;
        self.symbols.note(Fact::call(call, target));
        Ok(target)
    }

    /// The class that a method constant names.
    pub(super) fn referenced_class(&mut self, index: u16) -> Option<ClassRef> {
        let class_index = self.scope().method.origin().pool().member_ref(index).ok()?.class_index;
        self.lookup_class(class_index)
    }

    pub(super) fn object_in(&self, slot: Slot) -> Option<Obj<'a>> {
        // SAFETY: the slot is a root, and nothing collects while the builder borrows the thread.
        slot.get().map(|object| unsafe { Obj::new(object) })
    }

    pub(super) fn load_constant(&mut self, index: u16) -> Step<Value> {
        let class = *self.scope().method.origin();
        let basic = constant_type(class, index);
        let bits = match class.pool().get(index).map_err(|_| MALFORMED)? {
            Constant::Integer(value) => value.into(),
            Constant::Long(value) => value,
            Constant::Float(value) => value.to_bits().into(),
            Constant::Double(value) => value.to_bits() as i64,
            Constant::Class(_) => return self.resolved_class(index).map(|class| self.mirror(class)),
            _ => {
                let slot = self.resolved(class.peek_constant(index))?;
                let object = self.object_in(slot);
                let constant = self.object(object, Origin::Constant(class, index));
                if basic == BasicType::Reference {
                    return Ok(constant);
                }
                let boxed = object.ok_or(MALFORMED)?;
                let value = boxed.class().declared_field(b"value").filter(|field| field.basic_type() == basic);
                return self.read_constant(boxed, value.ok_or(MALFORMED)?.offset(), basic, true).ok_or(MALFORMED);
            }
        };
        Ok(self.editor.graph.constant(type_of(basic), bits))
    }

    pub(super) fn load_class_record(&mut self, mirror: Value) -> Value {
        match self.as_object(mirror).and_then(Obj::as_class) {
            Some(class) => self.class(class),
            None => self.editor.load(Access::plain(Place::Fixed(VM_CLASS.offset() as i32), Mem::U32), &[mirror]),
        }
    }

    /// A call of `invokeBasic` or `linkTo*` becomes a call of the method that it would choose.
    pub(super) fn link(&mut self, method: MethodRef, linker: Linker, args: &[Value]) -> Step<Option<Value>> {
        let (chooser, passed) = match linker {
            Linker::InvokeBasic => (args[0], args),
            _ => args.split_last().map(|(&member, passed)| (member, passed)).ok_or(MALFORMED)?,
        };
        if linker != Linker::Static {
            self.check_null(args[0])?;
        }
        let choose = if linker == Linker::InvokeBasic { Obj::handle_entry } else { Obj::member_method };
        let fits = |target: &MethodRef| {
            let parameters = target.argument_types().iter().map(|&basic| type_of(basic));
            parameters.eq(passed.iter().map(|&arg| self.editor.graph[arg].ty))
                && type_of(target.return_type()) == type_of(method.return_type())
        };
        let dispatches = matches!(linker, Linker::Virtual | Linker::Interface);
        let chosen = self.as_object(chooser).and_then(|object| Some((object, choose(object).filter(fits)?)));
        if let Some((object, target)) = chosen {
            self.symbols.note(Fact::target(self.symbols.number(object), linker == Linker::InvokeBasic, target));
        }
        match chosen.map(|(_, target)| target) {
            Some(resolved) if dispatches => {
                self.dispatch(Callee { resolved, referenced: resolved.class() }, passed, false)
            }
            Some(target) => self.call_known(target, passed),
            None if dispatches
                || self.has_failed()
                || [&RESOLVED_METHOD_NAME, &LAMBDA_FORM].iter().any(|it| it.loaded().is_none()) =>
            {
                self.call_directly(method, args)
            }
            None => {
                let path = [&HANDLE_FORM, &FORM_ENTRY, &MEMBER_METHOD];
                let mut object = chooser;
                for field in &path[if linker == Linker::InvokeBasic { 0 } else { 2 }..] {
                    self.check_null(object)?;
                    object = self.editor.load(Access::plain(Place::Vm(field.offset() as i32), Mem::Ref), &[object]);
                }
                self.check_null(object)?;
                let target =
                    self.editor.load(Access::plain(Place::Vm(RESOLVED_TARGET.offset() as i32), Mem::U32), &[object]);
                self.call_record(target, method, passed)
            }
        }
    }
}
