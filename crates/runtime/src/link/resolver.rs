//! The rules for resolving fields and methods (JVMS §5.4.3), and the linking exceptions of the instructions that use them.

use jvm_classfile::bytecode::InvokeKind;
use jvm_classfile::{MemberKind, MemberRef, mutf8};

use super::added::{find_added_field, find_added_method};
use super::constants::{CallTarget, LinkSite, cached_constant, linkage, settle};
use super::linkers::linker_method;
use super::resolve::resolve_class;
use crate::throw::{CLASS_FORMAT_ERROR, ILLEGAL_ACCESS_ERROR, INCOMPATIBLE_CLASS_CHANGE, NO_SUCH_METHOD_ERROR};
use crate::{Cause, ClassRef, FieldRef, MethodRef, Result, Thread, throw, vm};

/// Resolution that is shared between a [`Thread`] and a [`Quiet`] host.
pub(crate) trait Resolver: jvm_loader::Host + Sized {
    fn class(&mut self, from: ClassRef, index: u16) -> Result<ClassRef, Self::Error>;

    fn refuse(&mut self, class: &crate::KnownClass, message: impl FnOnce() -> String) -> Self::Error;

    /// See [`resolve_added_method`].
    fn added_method(
        &mut self,
        from: ClassRef,
        class: ClassRef,
        name: &[u8],
        descriptor: &[u8],
    ) -> Result<Option<MethodRef>, Self::Error> {
        let Some(method) = find_added_method(class, name, descriptor) else { return Ok(None) };
        self.admit_added(from, [class, method.class()], method.access(), name, descriptor).map(|()| Some(method))
    }

    fn admit_added(
        &mut self,
        from: ClassRef,
        [referenced, holder]: [ClassRef; 2],
        access: u16,
        name: &[u8],
        descriptor: &[u8],
    ) -> Result<(), Self::Error> {
        let classes = [referenced.definition(), holder.definition()];
        if vm().registry.admits_added_member(self, from.definition(), classes, access, name, descriptor)? {
            return Ok(());
        }
        let message = || match access & jvm_classfile::access::PRIVATE {
            1.. if descriptor.starts_with(b"(") => {
                let name = format!("{holder:?}.{}", mutf8::to_string_lossy(name));
                format!(
                    "class {from:?} tried to access private method '{}'",
                    jvm_classfile::descriptor::method_to_java(&name, descriptor)
                )
            }
            _ => format!("class {from:?} tried to access {holder:?}.{}", mutf8::to_string_lossy(name)),
        };
        Err(self.refuse(&ILLEGAL_ACCESS_ERROR, message))
    }

    fn checked<T>(&mut self, read: jvm_classfile::Result<T>) -> Result<T, Self::Error> {
        read.map_err(|error| self.refuse(&CLASS_FORMAT_ERROR, || error.to_string()))
    }

    /// JVMS §5.4.3.2.
    fn field_constant(&mut self, from: ClassRef, index: u16) -> Result<FieldRef, Self::Error> {
        let cached = cached_constant(&from, index, &[jvm_classfile::tag::FIELD_REF]);
        // SAFETY: a field constant's entry is zero or a field, of a class that `from` keeps loaded.
        if let Some(field) = unsafe { FieldRef::from_compact(cached) } {
            return Ok(field);
        }
        let MemberRef { class_index, name, descriptor, .. } = self.checked(from.pool().member_ref(index))?;
        let referenced = self.class(from, class_index)?;
        let field = match find_added_field(referenced, name, descriptor) {
            Some(field) => self
                .admit_added(from, [referenced, field.class().host()], field.access(), name, descriptor)
                .map(|()| field)?,
            None => FieldRef::of(&vm().registry.resolve_field(
                self,
                Some(from.definition()),
                referenced.definition(),
                name,
                descriptor,
            )?),
        };
        settle(&from, index, field.compact());
        Ok(field)
    }

    /// JVMS §5.4.3.3 and §5.4.3.4. Returns the referenced class too.
    fn method_constant(&mut self, from: ClassRef, index: u16) -> Result<(ClassRef, MethodRef), Self::Error> {
        use jvm_classfile::tag::{INTERFACE_METHOD_REF, METHOD_REF};
        let MemberRef { kind, class_index, name, descriptor, .. } = self.checked(from.pool().member_ref(index))?;
        let referenced = self.class(from, class_index)?;
        let cached = cached_constant(&from, index, &[METHOD_REF, INTERFACE_METHOD_REF]);
        // SAFETY: a method constant's entry is zero or a method, of a class that `from` keeps loaded.
        if let Some(method) = unsafe { MethodRef::from_compact(cached) } {
            return Ok((referenced, method));
        }
        if let Some(method) = self.added_method(from, referenced, name, descriptor)? {
            settle(&from, index, method.compact());
            return Ok((referenced, method));
        }
        let (accessor, is_interface) = (Some(from.definition()), kind == MemberKind::InterfaceMethod);
        let method =
            vm().registry.resolve_method(self, accessor, referenced.definition(), name, descriptor, is_interface)?;
        let method = MethodRef::of(&method);
        settle(&from, index, method.compact());
        Ok((referenced, method))
    }

    /// The linking exceptions of the four field instructions (JVMS §6.5).
    fn field_access(&mut self, caller: MethodRef, index: u16, access: FieldAccess) -> Result<FieldRef, Self::Error> {
        let from = *caller.origin();
        let field = self.field_constant(from, index)?;
        let kind = if access.is_static() { "static" } else { "non-static" };
        let name = || {
            let named = from.pool().member_ref(index).map_or(&[][..], |member| member.class_name);
            format!("{}.{}", jvm_classfile::descriptor::binary_name(named), mutf8::to_string_lossy(field.name()))
        };
        if field.is_static() != access.is_static() {
            return Err(self.refuse(&INCOMPATIBLE_CLASS_CHANGE, || format!("Expected {kind} field {}", name())));
        }
        if matches!(access, FieldAccess::PutField | FieldAccess::PutStatic) && field.is_final() {
            let initializer = if access.is_static() { "<clinit>" } else { "<init>" };
            let culprit = if field.class() != caller.class() {
                format!("class ({from:?}) than the field's declaring class")
            } else if caller.name() != initializer.as_bytes() && from.file().is_some_and(|file| file.version().0 >= 53)
            {
                format!("method ({}) than the initializer method {initializer} ", mutf8::to_string_lossy(caller.name()))
            } else {
                return Ok(field);
            };
            let message = || format!("Update to {kind} final field {} attempted from a different {culprit}", name());
            return Err(self.refuse(&ILLEGAL_ACCESS_ERROR, message));
        }
        Ok(field)
    }

    /// The linking exceptions of the four invoke instructions. `None` is a signature-polymorphic call that the library
    /// has yet to link.
    fn call_target(&mut self, from: ClassRef, kind: InvokeKind, index: u16) -> Result<Option<CallTarget>, Self::Error> {
        if matches!(kind, InvokeKind::Static | InvokeKind::Special) {
            let member = self.checked(from.pool().member_ref(index))?;
            let (class, is_interface) =
                (self.class(from, member.class_index)?, member.kind == MemberKind::InterfaceMethod);
            jvm_loader::check_reference_kind(class.definition(), member.name, member.descriptor, is_interface)
                .map_err(|error| self.raise(error))?;
        }
        let (referenced, mut method) = self.method_constant(from, index)?;
        if method.is_static() != (kind == InvokeKind::Static) {
            let expected = match kind {
                InvokeKind::Static => "Expected static method",
                InvokeKind::Virtual => "Expecting non-static method",
                InvokeKind::Special | InvokeKind::Interface => "Expected instance not static method",
            };
            return Err(self.refuse(&INCOMPATIBLE_CLASS_CHANGE, || format!("{expected} '{}'", method.external_name())));
        }
        if method.is_signature_polymorphic() {
            let descriptor = self.checked(from.pool().member_ref(index))?.descriptor;
            let linked = || linkage(&from).calls.get(&LinkSite::Constant(index)).copied().map(CallTarget::Linked);
            return Ok(linker_method(method, descriptor).map(CallTarget::Direct).or_else(linked));
        }
        if kind == InvokeKind::Special && !method.is_added() {
            if method.is_constructor() && method.class() != referenced {
                let signature = mutf8::to_string_lossy(method.descriptor());
                return Err(self.refuse(&NO_SUCH_METHOD_ERROR, || {
                    format!("{referenced:?}: method '<init>{signature}' not found")
                }));
            }
            let selected = jvm_loader::select_special(from.definition(), referenced.definition(), &method.definition());
            method = referenced
                .overrider(MethodRef::of(&selected.map_err(|error| self.raise(error))?), ClassRef::added_method);
        }
        Ok(Some(match kind {
            InvokeKind::Static | InvokeKind::Special => CallTarget::Direct(method),
            InvokeKind::Interface => CallTarget::Interface { method, referenced },
            InvokeKind::Virtual if method.class().is_interface() || method.is_dispatched_by_name() => {
                CallTarget::Interface { method, referenced }
            }
            InvokeKind::Virtual if method.is_final() || method.vtable_index().is_none() => CallTarget::Direct(method),
            InvokeKind::Virtual => CallTarget::Virtual(method),
        }))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum FieldAccess {
    GetField,
    PutField,
    GetStatic,
    PutStatic,
}

impl FieldAccess {
    pub fn is_static(self) -> bool {
        matches!(self, FieldAccess::GetStatic | FieldAccess::PutStatic)
    }
}

impl Resolver for Thread {
    fn class(&mut self, from: ClassRef, index: u16) -> Result<ClassRef> {
        resolve_class(self, from, index, Cause::Resolution)
    }

    fn refuse(&mut self, class: &crate::KnownClass, message: impl FnOnce() -> String) -> crate::Thrown {
        throw::new(self, class, &message())
    }
}
