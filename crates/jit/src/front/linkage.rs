//! Constants of the class being read, and the linkers behind method handles.
//!
//! The compiler never loads a class or runs Java code. Where resolving a constant would take either, the path ends
//! in a deoptimisation, and the interpreter resolves it.

use jvm_classfile::Constant;
use jvm_classfile::bytecode::InvokeKind;
use jvm_heap::Slot;
use jvm_runtime::constants::{CallTarget, FieldAccess, Linked, constant_type};
use jvm_runtime::invoke::{FORM_ENTRY, HANDLE_FORM, Linker, MEMBER_METHOD, RESOLVED_METHOD_NAME, RESOLVED_TARGET};
use jvm_runtime::{BasicType, ClassRef, FieldRef, MethodRef, Obj, VM_CLASS};

use super::calls::Callee;
use super::{Builder, MALFORMED, Step, type_of};
use crate::ir::*;

impl<'a> Builder<'a> {
    pub(super) fn resolved<T>(&mut self, found: Option<T>) -> Step<T> {
        found.ok_or_else(|| self.deoptimise(Reason::Unresolved))
    }

    pub(super) fn lookup_class(&self, index: u16) -> Option<ClassRef> {
        self.scope().method.origin().peek_class(index)
    }

    pub(super) fn resolved_class(&mut self, index: u16) -> Step<ClassRef> {
        self.resolved(self.lookup_class(index))
    }

    pub(super) fn resolved_field(&mut self, index: u16, access: FieldAccess) -> Step<FieldRef> {
        self.resolved(self.scope().method.peek_field(index, access))
    }

    pub(super) fn resolved_call(&mut self, kind: InvokeKind, index: u16) -> Step<CallTarget> {
        self.resolved(self.scope().method.origin().peek_call(kind, index))
    }

    /// The class that a method constant names.
    pub(super) fn referenced_class(&self, index: u16) -> Option<ClassRef> {
        self.lookup_class(self.scope().method.origin().pool().member_ref(index).ok()?.class_index)
    }

    pub(super) fn resolved_call_site(&mut self) -> Step<Linked> {
        self.resolved(self.scope().method.peek_dynamic(self.scope().pc))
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
                if basic == BasicType::Reference {
                    return Ok(self.object(object));
                }
                object.and_then(Obj::unbox).ok_or(MALFORMED)?.1 as i64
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
        match self.as_object(chooser).and_then(choose).filter(fits) {
            Some(resolved) if dispatches => {
                self.dispatch(Callee { resolved, referenced: resolved.class() }, passed, false)
            }
            Some(target) => self.call_known(target, passed),
            None if dispatches || self.has_failed() || RESOLVED_METHOD_NAME.loaded().is_none() => {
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
