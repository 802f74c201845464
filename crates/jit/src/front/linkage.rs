//! Constants of the class being read, and the linkers behind method handles.
//!
//! The compiler never loads a class or runs Java code. Where resolving a constant would take either, the path ends
//! in a deoptimisation, and the interpreter resolves it.

use super::calls::Callee;
use super::{Builder, MALFORMED, Step, type_of};
use crate::ir::*;
use crate::knowledge::{Class, Field, FieldAccess, Linker, Literal, Method, layout};

impl Builder<'_, '_> {
    pub(super) fn resolved<T>(&mut self, found: Option<T>) -> Step<T> {
        found.ok_or_else(|| self.deoptimise(Reason::Unresolved))
    }

    pub(super) fn lookup_class(&mut self, index: u16) -> Option<Class> {
        self.knowledge.resolved_class(self.scope().method, index)
    }

    pub(super) fn resolved_class(&mut self, index: u16) -> Step<Class> {
        let found = self.lookup_class(index);
        self.resolved(found)
    }

    pub(super) fn resolved_field(&mut self, index: u16, access: FieldAccess) -> Step<Field> {
        let field = self.knowledge.resolved_field(self.scope().method, index, access);
        let field = self.resolved(field)?;
        if self.knowledge.is_watched(field, access) {
            return Err(self.deoptimise(Reason::Watched));
        }
        Ok(field)
    }

    pub(super) fn load_constant(&mut self, index: u16) -> Step<Value> {
        let literal = self.knowledge.literal(self.scope().method, index);
        Ok(match self.resolved(literal)? {
            Literal::Known(known) => self.constant(known),
            Literal::Boxed(boxed, value) => {
                let boxed = self.constant(boxed);
                self.load_field(boxed, value)
            }
        })
    }

    pub(super) fn load_class_record(&mut self, mirror: Value) -> Value {
        match self.as_object(mirror).and_then(|mirror| self.knowledge.mirrored(mirror)) {
            Some(class) => self.class(class),
            None => {
                self.editor.load(Access::plain(Place::Fixed(layout::mirrored_class() as i32), Mem::Record), &[mirror])
            }
        }
    }

    /// A call of `invokeBasic` or `linkTo*` becomes a call of the method that it would choose.
    pub(super) fn link(&mut self, method: Method, linker: Linker, args: &[Value]) -> Step<Option<Value>> {
        let (chooser, passed) = match linker {
            Linker::InvokeBasic => (args[0], args),
            _ => args.split_last().map(|(&member, passed)| (member, passed)).ok_or(MALFORMED)?,
        };
        if linker != Linker::Static {
            self.check_null(args[0])?;
        }
        let chosen = self.as_object(chooser).and_then(|chooser| self.knowledge.linked_method(chooser, linker));
        let fits = |target: &Method| {
            let parameters = target.argument_types().iter().map(|&basic| type_of(basic));
            parameters.eq(passed.iter().map(|&arg| self.editor.graph[arg].ty))
                && type_of(target.return_type()) == type_of(method.return_type())
        };
        let dispatches = matches!(linker, Linker::Virtual | Linker::Interface);
        match chosen.filter(fits) {
            Some(resolved) if dispatches => {
                self.dispatch(Callee { resolved, referenced: resolved.class() }, passed, false)
            }
            Some(target) => self.call_known(target, passed),
            None => {
                let path = layout::path_to_method().filter(|_| linker != Linker::Interface && !self.has_failed());
                let Some([references @ .., record]) = path else { return self.call_directly(method, args) };
                let mut object = chooser;
                for &offset in &references[if linker == Linker::InvokeBasic { 0 } else { 2 }..] {
                    self.check_null(object)?;
                    object = self.editor.load(Access::plain(Place::Vm(offset as i32), Mem::Ref), &[object]);
                }
                self.check_null(object)?;
                let target = self.editor.load(Access::plain(Place::Vm(record as i32), Mem::Record), &[object]);
                if !dispatches {
                    return self.call_record(target, method, passed);
                }
                let index =
                    self.editor.load(Access::plain(Place::Fixed(layout::VTABLE_INDEX as i32), Mem::I32), &[target]);
                let zero = self.editor.graph.int(0);
                self.if_else(
                    (!Relation::Lt.of(index, zero), 0.9),
                    |this| this.call_vtable_slot(index, method, passed),
                    |this| this.call_directly(method, args),
                )
            }
        }
    }

    /// A method handle's type has made sure that the receiver's class has this slot.
    fn call_vtable_slot(&mut self, index: Value, like: Method, args: &[Value]) -> Step<Option<Value>> {
        let (class, index) = (self.editor.class_of(args[0]), self.editor.convert(Ty::Long, index));
        let distance = self.editor.binary_const(Binary::Shl, index, 2);
        let slot = self.editor.binary(Binary::Add, class, distance);
        let selected = self.editor.load(Access::plain(Place::Fixed(layout::VTABLE as i32), Mem::Record), &[slot]);
        self.call_record(selected, like, args)
    }
}
