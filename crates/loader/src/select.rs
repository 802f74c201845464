//! Selection of the method that a call runs (JVMS §5.4.6, and `invokespecial` in §6.5).

use jvm_classfile::access::{ABSTRACT, PRIVATE, PUBLIC, STATIC};
use jvm_classfile::descriptor::method_to_java;

use crate::error::link_error;
use crate::member::Key;
use crate::{Class, ErrorKind, LinkError, Method, describe, names};

/// An instruction that selects a method by its receiver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Call {
    /// `invokevirtual`
    Virtual,
    /// `invokeinterface`
    Interface,
}

/// Selects the method to run when `resolved` is called on an instance of `receiver`. The caller checks that `receiver` implements the referenced interface.
///
/// # Errors
/// If that method is abstract or missing, if default methods conflict, or if an interface's method is implemented
/// by one that is not public.
pub fn select_method(receiver: &Class, resolved: &Method) -> Result<Method, LinkError> {
    select(None, receiver, resolved)
}

/// Like [`select_method`], but fails as HotSpot does for one instruction.
///
/// The two differ only where `resolved` belongs to an interface. Then `invokevirtual` accepts an implementation that is
/// not public, and `invokeinterface` reports conflicting default methods as `AbstractMethodError`.
///
/// # Errors
/// As for [`select_method`], with those differences.
pub fn select_for_call(call: Call, receiver: &Class, resolved: &Method) -> Result<Method, LinkError> {
    select(Some(call), receiver, resolved)
}

fn select(call: Option<Call>, receiver: &Class, resolved: &Method) -> Result<Method, LinkError> {
    let selected = if resolved.flags().any(PRIVATE | STATIC) {
        resolved.clone()
    } else if resolved.class().is_interface() {
        let Some(selected) = class_method(receiver, resolved.key()) else {
            return select_default(receiver, resolved).map_err(|error| match call {
                Some(Call::Virtual) if has_default_methods(receiver) => error,
                None if error.kind == ErrorKind::IncompatibleClassChange => error,
                _ => no_implementation(receiver, resolved, resolved),
            });
        };
        if !selected.flags().any(PUBLIC) && call != Some(Call::Virtual) {
            let name = names::external_method(&receiver.external_name(), selected.name(), selected.descriptor());
            return Err(link_error!(IllegalAccess, "'{name}'"));
        }
        selected
    } else if !receiver.is_subclass_of(resolved.class()) {
        return Err(link_error!(IncompatibleClassChange, "Class {receiver:?} does not extend {:?}", resolved.class()));
    } else {
        resolved
            .vtable_index()
            .map_or_else(|| resolved.clone(), |index| receiver.0.vtable[index as usize].method(receiver))
    };
    if selected.flags().any(ABSTRACT) { Err(no_implementation(receiver, resolved, &selected)) } else { Ok(selected) }
}

/// Selects the method that an `invokespecial` in `from` runs, where the reference to a method of `referenced` has
/// resolved to `resolved`.
///
/// # Errors
/// `AbstractMethodError`, `IncompatibleClassChangeError` or `NoSuchMethodError`.
pub fn select_special(from: &Class, referenced: &Class, resolved: &Method) -> Result<Method, LinkError> {
    let key = resolved.key();
    if key.name == b"<init>" {
        if resolved.class() == referenced {
            return Ok(resolved.clone());
        }
        let signature = method_to_java("<init>", key.descriptor);
        return Err(link_error!(NoSuchMethod, "{referenced:?}: method '{signature}' not found"));
    }
    let name = || names::external_method(&referenced.external_name(), key.name, key.descriptor);
    if referenced.is_interface() && from != referenced && !from.0.is_magic && !from.interfaces().contains(referenced) {
        return Err(link_error!(
            IncompatibleClassChange,
            "Interface method reference: '{}', is in an indirect superinterface of {from:?}",
            name()
        ));
    }
    if resolved.is_static() {
        let expected = if referenced.is_interface() { "Expected instance not static" } else { "Expecting non-static" };
        return Err(link_error!(IncompatibleClassChange, "{expected} method '{}'", resolved.external_name()));
    }

    // Since Java 8, every class counts as having `ACC_SUPER`.
    let start = match from.superclass() {
        Some(superclass) if !referenced.is_interface() && superclass.is_subclass_of(referenced) => superclass,
        _ => referenced,
    };
    let instance_method = |class: &Class| class.declared_method(key).filter(|method| !method.is_static());
    let declared = if start.is_interface() {
        instance_method(start).or_else(|| start.public_object_method(key))
    } else {
        start.chain().find_map(instance_method)
    };
    match declared {
        Some(method) if method.flags().any(ABSTRACT) => Err(link_error!(AbstractMethod, "'{}'", name())),
        Some(method) => Ok(method),
        None if has_default_methods(start) => select_default(start, resolved),
        None if referenced.is_interface() || referenced == from => Err(link_error!(AbstractMethod, "'{}'", name())),
        None => Err(link_error!(AbstractMethod, "'{}'", resolved.external_name())),
    }
}

/// The concrete public method that a call of an interface's method would run on `class`, if there is one.
pub(crate) fn select_for_interface(class: &Class, key: Key<'_>) -> Option<Method> {
    let selected = class_method(class, key).or_else(|| sole_concrete(&maximally_specific(class, key)).cloned())?;
    (selected.flags().any(PUBLIC) && !selected.flags().any(ABSTRACT)).then_some(selected)
}

/// The nearest method of `class` or a superclass that can override an interface's method.
fn class_method(class: &Class, key: Key<'_>) -> Option<Method> {
    class.chain().find_map(|class| overriding_method(class, key))
}

fn overriding_method(class: &Class, key: Key<'_>) -> Option<Method> {
    class.declared_method(key).filter(|method| !method.flags().any(PRIVATE | STATIC))
}

pub(crate) fn superinterface_methods(class: &Class, key: Key<'_>) -> impl Iterator<Item = Method> {
    class.all_interfaces().iter().filter_map(move |interface| overriding_method(interface, key))
}

/// JVMS §5.4.3.3
pub(crate) fn maximally_specific(class: &Class, key: Key<'_>) -> Vec<Method> {
    let mut best: Vec<Method> = Vec::new();
    for method in superinterface_methods(class, key) {
        if !best.iter().any(|other| other.class().all_interfaces().contains(method.class())) {
            best.retain(|other| !method.class().all_interfaces().contains(other.class()));
            best.push(method);
        }
    }
    best
}

/// The one method of `methods` that is not abstract, if there is exactly one.
pub(crate) fn sole_concrete(methods: &[Method]) -> Option<&Method> {
    let mut concrete = methods.iter().filter(|method| !method.flags().any(ABSTRACT));
    concrete.next().filter(|_| concrete.next().is_none())
}

fn has_default_methods(class: &Class) -> bool {
    class.all_interfaces().iter().any(Class::declares_concrete_method)
}

/// The default method that `class` inherits, or the error of the stub that HotSpot would put in its place.
fn select_default(class: &Class, resolved: &Method) -> Result<Method, LinkError> {
    let candidates = maximally_specific(class, resolved.key());
    if let Some(method) = sole_concrete(&candidates) {
        return Ok(method.clone());
    }
    let name = names::text(resolved.name());
    if candidates.iter().all(|method| method.flags().any(ABSTRACT)) {
        let (class, descriptor) = (names::text(class.name()), names::text(resolved.descriptor()));
        return Err(link_error!(AbstractMethod, "Method {class}.{name}{descriptor} is abstract"));
    }
    let list: String =
        candidates.iter().map(|method| format!(" {}.{name}", names::text(method.class().name()))).collect();
    Err(link_error!(IncompatibleClassChange, "Conflicting default methods:{list}"))
}

fn no_implementation(receiver: &Class, resolved: &Method, selected: &Method) -> LinkError {
    let modifiers = |method: &Method| describe::modifiers(method.flags(), ABSTRACT | PRIVATE);
    let mut error = link_error!(
        AbstractMethod,
        "Receiver class {receiver:?} does not define or inherit an implementation of the resolved method '{}{}' of {} {:?}.",
        modifiers(resolved),
        method_to_java(&names::text(resolved.name()), resolved.descriptor()),
        describe::kind(resolved.class()),
        resolved.class()
    );
    if selected != resolved {
        error.message += &format!(" Selected method is '{}{}'.", modifiers(selected), selected.external_name());
    }
    error
}
