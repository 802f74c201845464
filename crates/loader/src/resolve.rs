//! Resolution of class, field and method references (JVMS §5.4.3.1 to §5.4.3.4).
//!
//! Nothing here is remembered. The caller keeps each constant's outcome, as JVMS §5.4.3 requires.

use jvm_classfile::access::{ABSTRACT, PRIVATE, PROTECTED, PUBLIC};

use crate::access::member_refusal_details;
use crate::error::link_error;
use crate::member::Key;
use crate::select::{maximally_specific, sole_concrete, superinterface_methods};
use crate::{Cause, Class, Event, Field, Host, LinkError, Method, Registry, describe, names};

impl Registry {
    /// Resolves a reference in `from` to the class or array class `name`, and checks access to it.
    ///
    /// No name leads to a hidden class. The caller resolves that class's own `this_class` constant to it.
    ///
    /// # Errors
    /// What loading throws, `NoClassDefFoundError` or `IllegalAccessError`.
    pub fn resolve_class<H: Host>(
        &self,
        host: &mut H,
        from: &Class,
        name: &[u8],
        cause: Cause,
    ) -> Result<Class, H::Error> {
        if name == from.name() && !from.is_hidden() {
            return Ok(from.clone());
        }
        let class = self.require(host, from.loader(), name, cause, Some(from.name()))?;
        self.check_class_access(host, from, &class)?;
        Ok(class)
    }

    fn no_such_field(&self, class: &Class, name: &[u8], descriptor: &[u8]) -> LinkError {
        let (name, field_type) = (names::text(name), jvm_classfile::descriptor::to_java(descriptor));
        match self.release() {
            ..21 => link_error!(NoSuchField, "{name}"),
            _ => link_error!(NoSuchField, "Class {class:?} does not have member field '{field_type} {name}'"),
        }
    }

    /// Resolves a reference in `from` to a field of `referenced`. With no `from`, access and constraints are skipped.
    ///
    /// # Errors
    /// `NoSuchFieldError`, `IllegalAccessError`, or a `LinkageError` for a loader constraint.
    pub fn resolve_field<H: Host>(
        &self,
        host: &mut H,
        from: Option<&Class>,
        referenced: &Class,
        name: &[u8],
        descriptor: &[u8],
    ) -> Result<Field, H::Error> {
        let field = self.try_resolve_field(host, from, referenced, name, descriptor);
        field.inspect_err(|_| self.resolution_failed(host, from, referenced, (name, descriptor)))
    }

    #[cold]
    fn resolution_failed<H: Host>(&self, host: &H, from: Option<&Class>, class: &Class, member: (&[u8], &[u8])) {
        if let Some(from) = from {
            self.emit(Event::ResolutionFailed { thread: host.thread(), from, class, member: Some(member) });
        }
    }

    fn try_resolve_field<H: Host>(
        &self,
        host: &mut H,
        from: Option<&Class>,
        referenced: &Class,
        name: &[u8],
        descriptor: &[u8],
    ) -> Result<Field, H::Error> {
        let Some(field) = referenced.lookup_field(name, descriptor) else {
            return Err(host.raise(self.no_such_field(referenced, name, descriptor)));
        };
        let Some(from) = from else { return Ok(field) };
        let (holder, flags) = (field.class(), field.flags());
        if !self.can_access_member(host, from, referenced, holder, flags)? {
            return Err(host.raise(link_error!(
                IllegalAccess,
                "class {from:?} tried to access {}field {holder:?}.{} {}",
                describe::modifiers(flags, PROTECTED | PRIVATE),
                names::text(name),
                member_refusal_details(from, holder, flags)
            )));
        }
        if let Err(failed) = self.constrain(from, holder, name, descriptor) {
            let failed = names::external(failed);
            return Err(host.raise(link_error!(
                Linkage,
                "loader constraint violation: when resolving field \"{}\" of type {failed}, the class loader {:?} of the \
                 current class, {from:?}, and the class loader {:?} for the field's defining {}, {holder:?}, have \
                 different Class objects for type {failed} ({}; {})",
                names::text(name),
                from.loader(),
                holder.loader(),
                describe::kind(holder),
                describe::place_with_parent(from),
                describe::place_with_parent(holder)
            )));
        }
        Ok(field)
    }

    /// Resolves a `Methodref` in `from`, or with `interface_ref` an `InterfaceMethodref`, to a method of `referenced`.
    /// With no `from`, access and constraints are skipped.
    ///
    /// A signature-polymorphic method matches any descriptor. The caller resolves the classes in that descriptor.
    ///
    /// # Errors
    /// `IncompatibleClassChangeError`, `NoSuchMethodError`, `IllegalAccessError`, or a `LinkageError` for a loader
    /// constraint.
    pub fn resolve_method<H: Host>(
        &self,
        host: &mut H,
        from: Option<&Class>,
        referenced: &Class,
        name: &[u8],
        descriptor: &[u8],
        interface_ref: bool,
    ) -> Result<Method, H::Error> {
        let method = self.try_resolve_method(host, from, referenced, name, descriptor, interface_ref);
        method.inspect_err(|_| self.resolution_failed(host, from, referenced, (name, descriptor)))
    }

    fn try_resolve_method<H: Host>(
        &self,
        host: &mut H,
        from: Option<&Class>,
        referenced: &Class,
        name: &[u8],
        descriptor: &[u8],
        interface_ref: bool,
    ) -> Result<Method, H::Error> {
        let method = find_method(referenced, name, descriptor, interface_ref).map_err(|error| host.raise(error))?;
        let Some(from) = from else { return Ok(method) };
        let (holder, flags) = (method.class(), method.flags());
        // JLS §10.7: an array's `clone` is public.
        let is_array_clone = referenced.is_array() && name == b"clone";
        if !is_array_clone && !self.can_access_member(host, from, referenced, holder, flags)? {
            return Err(host.raise(link_error!(
                IllegalAccess,
                "class {from:?} tried to access {}method '{}' {}",
                describe::modifiers(flags, ABSTRACT | PROTECTED | PRIVATE),
                method.external_name(),
                member_refusal_details(from, holder, flags)
            )));
        }
        if let Err(failed) = self.constrain(from, holder, name, method.descriptor()) {
            return Err(host.raise(link_error!(
                Linkage,
                "loader constraint violation: when resolving {}method '{}' the class loader {:?} of the current class, \
                 {}, and the class loader {:?} for the method's defining class, {}, have different Class objects for \
                 the type {} used in the signature ({}; {})",
                if interface_ref { "interface " } else { "" },
                names::external_method(&referenced.external_name(), name, descriptor),
                from.loader(),
                names::text(from.name()),
                holder.loader(),
                names::text(holder.name()),
                names::text(failed),
                describe::place_with_parent(from),
                describe::place_with_parent(holder)
            )));
        }
        Ok(method)
    }
}

/// Refuses a `Methodref` to an interface and an `InterfaceMethodref` to a class, in the words that HotSpot has for
/// `invokestatic` and `invokespecial`. [`Registry::resolve_method`] refuses the same in the words for the other two.
///
/// # Errors
/// `IncompatibleClassChangeError`.
pub fn check_reference_kind(
    referenced: &Class,
    name: &[u8],
    descriptor: &[u8],
    interface_ref: bool,
) -> Result<(), LinkError> {
    if referenced.is_interface() == interface_ref {
        return Ok(());
    }
    let method = names::external_method(&referenced.external_name(), name, descriptor);
    let kind = if interface_ref { "Methodref" } else { "InterfaceMethodref" };
    Err(link_error!(IncompatibleClassChange, "Method '{method}' must be {kind} constant"))
}

impl Class {
    /// Finds a declared or inherited field, without any checks (JVMS §5.4.3.2).
    pub fn lookup_field(&self, name: &[u8], descriptor: &[u8]) -> Option<Field> {
        let key = Key::new(name, descriptor);
        let declares = |class: &Class| class.0.fields.find(class.bytes(), key).is_some();
        let mut class = self;
        // Entering only an interface that leads to the field avoids backtracking through diamonds.
        loop {
            if let Some(field) = class.declared_field(key) {
                return Some(field);
            }
            let mut interfaces = class.interfaces().iter();
            let next =
                interfaces.find(|interface| declares(interface) || interface.all_interfaces().iter().any(declares));
            class = next.or(class.superclass())?;
        }
    }

    /// Finds a declared or inherited method, without any checks (JVMS §5.4.3.3, or §5.4.3.4 for an interface).
    pub fn lookup_method(&self, name: &[u8], descriptor: &[u8]) -> Option<Method> {
        let key = Key::new(name, descriptor);
        let declared = if self.is_interface() {
            self.declared_method(key).or_else(|| self.public_object_method(key))
        } else {
            self.chain().find_map(|class| class.polymorphic_method(name).or_else(|| class.declared_method(key)))
        };
        declared
            .or_else(|| sole_concrete(&maximally_specific(self, key)).cloned())
            .or_else(|| superinterface_methods(self, key).next())
    }

    /// The public instance method of `Object` that this interface has for `key`.
    pub(crate) fn public_object_method(&self, key: Key<'_>) -> Option<Method> {
        self.superclass()?.declared_method(key).filter(|method| method.flags().any(PUBLIC) && !method.is_static())
    }

    fn polymorphic_method(&self, name: &[u8]) -> Option<Method> {
        if !self.has_polymorphic_methods() {
            return None;
        }
        let mut named = self.0.methods.all.iter().enumerate().filter(|(_, method)| method.name(self.bytes()) == name);
        let method = self.method(named.next()?.0)?;
        (method.is_signature_polymorphic() && named.next().is_none()).then_some(method)
    }
}

fn find_method(referenced: &Class, name: &[u8], descriptor: &[u8], interface_ref: bool) -> Result<Method, LinkError> {
    match (referenced.is_interface(), interface_ref) {
        (true, false) => {
            Err(link_error!(IncompatibleClassChange, "Found interface {referenced:?}, but class was expected"))
        }
        (false, true) => {
            Err(link_error!(IncompatibleClassChange, "Found class {referenced:?}, but interface was expected"))
        }
        _ => referenced.lookup_method(name, descriptor).ok_or_else(|| {
            link_error!(NoSuchMethod, "'{}'", names::external_method(&referenced.external_name(), name, descriptor))
        }),
    }
}
