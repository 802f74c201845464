//! Resolving a class's constants (JVMS §5.4.3). These functions load classes and throw; [`peek_class`] and its like do neither.

use jvm_classfile::bytecode::InvokeKind;
use jvm_classfile::{Constant, ConstantPool};
use jvm_heap::Slot;

use super::constants::{
    CallTarget, LinkSite, constant_type, linkage, own_class, peek_constant, resolved_class, settle_class,
    settle_failure, settle_object,
};
use super::define::initialize;
use super::method_handles::{dynamic_constant, link_polymorphic, method_handle_constant, method_type};
use super::package_access::check_named_package;
use super::resolver::{FieldAccess, Resolver};
use crate::thread::{CAUSE, DETAIL_MESSAGE};
use crate::throw::LINKAGE_ERROR;
use crate::{
    BasicType, Cause, ClassRef, FieldRef, Local, MethodRef, Obj, Result, Thread, Value, call, memory, throw, vm,
};

/// JVMS §5.4.3.1.
pub fn resolve_class(thread: &mut Thread, from: ClassRef, index: u16, cause: Cause) -> Result<ClassRef> {
    if let Some(class) = resolved_class(from, index) {
        return Ok(class);
    }
    let name = thread.checked(from.pool().class_name(index))?;
    let attempt = |thread: &mut Thread| {
        let class = match own_class(from, index) {
            Some(class) => class,
            None => resolve_named_class(thread, from, name, cause)?,
        };
        settle_class(from, index, class);
        Ok(())
    };
    resolve_once(thread, from, LinkSite::Constant(index), attempt, || resolved_class(from, index))
}

/// Loads a class that `from` names, and checks access to it.
pub(crate) fn resolve_named_class(thread: &mut Thread, from: ClassRef, name: &[u8], cause: Cause) -> Result<ClassRef> {
    check_named_package(thread, from, name, cause)?;
    Ok(ClassRef::of(&vm().registry.resolve_class(thread, from.definition(), name, cause)?))
}

/// Links a field instruction of `caller`, and initialises the class of a static field.
pub fn resolve_field(thread: &mut Thread, caller: MethodRef, index: u16, access: FieldAccess) -> Result<FieldRef> {
    let field = thread.scope(|thread| thread.field_access(caller, index, access))?;
    if field.is_static() {
        initialize(thread, field.class(), Cause::StaticField)?;
    }
    Ok(field)
}

/// Links an invoke instruction, and initialises the class of a static method.
pub fn resolve_call(thread: &mut Thread, from: ClassRef, kind: InvokeKind, index: u16) -> Result<CallTarget> {
    let target = thread.scope(|thread| match thread.call_target(from, kind, index)? {
        Some(target) => Ok(target),
        None => link_polymorphic(thread, from, index).map(CallTarget::Linked),
    })?;
    if let (InvokeKind::Static, CallTarget::Direct(method)) = (kind, target) {
        initialize(thread, method.class(), Cause::StaticCall)?;
    }
    Ok(target)
}

/// The value that `ldc` pushes for a constant.
pub fn resolve_constant(thread: &mut Thread, from: ClassRef, index: u16) -> Result<Value> {
    Ok(match thread.checked(from.pool().get(index))? {
        Constant::Integer(value) => Value::Int(value),
        Constant::Float(value) => Value::Float(value),
        Constant::Long(value) => Value::Long(value),
        Constant::Double(value) => Value::Double(value),
        Constant::Class(_) => {
            resolve_class(thread, from, index, Cause::Resolution).map(|class| thread.mirror(class))?.into()
        }
        constant => {
            let slot = peek_constant(from, index).map_or_else(|| resolve_object(thread, from, index, constant), Ok)?;
            // SAFETY: the slot is a root, and the class keeps its object alive.
            let object = unsafe { Local::from_root(slot.address() as *mut usize) }.map(|root| thread.obj(root));
            match object.and_then(Obj::unbox).filter(|_| constant_type(from, index) != BasicType::Reference) {
                // SAFETY: the word came from a box of this type.
                Some((basic_type, word)) => unsafe { Value::from_word(thread, basic_type, word) },
                None => object.map(|object| thread.local(object)).into(),
            }
        }
    })
}

fn resolve_object(thread: &mut Thread, from: ClassRef, index: u16, constant: Constant<'_>) -> Result<Slot> {
    let attempt = |thread: &mut Thread| {
        let object = match constant {
            Constant::String(_) => {
                let text = thread.checked(from.pool().string(index))?;
                Some(memory::intern_mutf8(thread, text)?)
            }
            Constant::MethodType(descriptor) => {
                let descriptor = thread.checked(from.pool().utf8(descriptor))?;
                Some(method_type(thread, from, descriptor)?)
            }
            Constant::MethodHandle { kind, reference } => method_handle_constant(thread, from, kind, reference)?,
            _ => dynamic_constant(thread, from, index)?,
        };
        settle_object(from, index, object.map(|object| thread.obj(object)));
        Ok(())
    };
    resolve_once(thread, from, LinkSite::Constant(index), attempt, || peek_constant(from, index))
}

/// JVMS §5.4.3: the first attempt to end, in success or with a `LinkageError`, decides for all others.
///
/// `attempt` records its success unless the site has an outcome already, and `resolved` reads the one that holds.
pub(crate) fn resolve_once<T>(
    thread: &mut Thread,
    from: ClassRef,
    site: LinkSite,
    attempt: impl FnOnce(&mut Thread) -> Result<()>,
    resolved: impl FnOnce() -> Option<T>,
) -> Result<T> {
    throw::check_stack(thread)?;
    thread.scope(|thread| {
        let has_failed = linkage(&from).has_failed(site);
        if !has_failed && let Err(thrown) = attempt(thread) {
            let error = thread.exception().filter(|&error| error.is_a(&LINKAGE_ERROR));
            if error.is_none_or(|error| settle_failure(from, site, error)) {
                return Err(thrown);
            }
            thread.clear_exception();
        }
        resolved().ok_or_else(|| repeat_failure(thread, from, site))
    })
}

/// Throws an error like the one that is recorded for `site`. As on HotSpot, that of a call site has no cause.
#[cold]
fn repeat_failure(thread: &mut Thread, from: ClassRef, site: LinkSite) -> crate::Thrown {
    let first = linkage(&from).failures.get(&site).and_then(|error| thread.local_of(error));
    let first = first.expect("a site that has an outcome and is not resolved has failed");
    throw::built(thread, |thread| {
        let (mut message, mut cause) = (thread.field(first, &DETAIL_MESSAGE), None);
        if let LinkSite::Constant(index) = site {
            cause = thread.field(first, &CAUSE).filter(|&cause| thread.obj(cause) != thread.obj(first));
            if message.is_none() {
                message =
                    constant_label(from.pool(), index).map(|it| memory::new_string_mutf8(thread, it)).transpose()?;
            }
        }
        call::new_exception(thread, thread.class_of(first), message, cause)
    })
}

/// What HotSpot gives a remembered error for a message, if it had none.
fn constant_label(pool: ConstantPool<'_>, index: u16) -> Option<&[u8]> {
    match pool.get(index).ok()? {
        Constant::Class(text) | Constant::MethodType(text) => pool.utf8(text).ok(),
        Constant::MethodHandle { reference, .. } => pool.member_ref(reference).ok().map(|member| member.name),
        _ => pool.dynamic(index).ok().map(|constant| constant.name),
    }
}
