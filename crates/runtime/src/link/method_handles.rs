//! Linking method types, method handles and call sites, through `MethodHandleNatives`.

use jvm_classfile::bytecode::InvokeKind;
use jvm_classfile::{DynamicRef, MemberKind, descriptor, reference_kind};

use super::bootstraps::link_without_library;
use super::constants::{LinkSite, Linked, constant_type, linkage, peek_dynamic};
use super::define::initialize;
use super::resolve::{resolve_class, resolve_constant, resolve_named_class, resolve_once};
use super::resolver::Resolver;
use crate::meta::{CLASS, OBJECT};
use crate::object::{MEMBER_METHOD, NATIVES, RESOLVED_HOLDER, RESOLVED_METHOD_NAME, RESOLVED_TARGET};
use crate::throw::{CLASS_FORMAT_ERROR, INCOMPATIBLE_CLASS_CHANGE, INTERNAL_ERROR};
use crate::{
    BasicType, Cause, ClassRef, KnownMethod, Load, Local, MethodRef, Pc, Result, Thread, Value, call, code, memory,
    meta, throw, vm,
};

/// Sets a `CallSite`'s target, and invalidates the code that folded the old one.
pub fn set_call_site_target(thread: &mut Thread, site: Local, target: Option<Local>) {
    let broken = code::retarget(thread, thread.obj(site), target.map(|target| thread.obj(target)));
    thread.invalidate(&broken);
}

macro_rules! upcall {
    ($name:ident = $java:literal ($($parameter:literal)*) $result:literal) => {
        static $name: KnownMethod = KnownMethod::new(&NATIVES, $java, concat!("(", $($parameter,)* ")", $result));
    };
}

upcall!(FIND_TYPE = "findMethodHandleType" ("Ljava/lang/Class;" "[Ljava/lang/Class;") "Ljava/lang/invoke/MethodType;");

upcall!(LINK_CONSTANT = "linkMethodHandleConstant"
    ("Ljava/lang/Class;ILjava/lang/Class;" "Ljava/lang/String;Ljava/lang/Object;") "Ljava/lang/invoke/MethodHandle;");

upcall!(LINK_METHOD = "linkMethod"
    ("Ljava/lang/Class;ILjava/lang/Class;" "Ljava/lang/String;Ljava/lang/Object;" "[Ljava/lang/Object;")
    "Ljava/lang/invoke/MemberName;");

upcall!(LINK_CALL_SITE = "linkCallSite"
    ("Ljava/lang/Object;I" "Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;" "[Ljava/lang/Object;")
    "Ljava/lang/invoke/MemberName;");

upcall!(LINK_DYNAMIC_CONSTANT = "linkDynamicConstant"
    ("Ljava/lang/Object;I" "Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;") "Ljava/lang/Object;");

/// Makes a `MemberName` name `method`. The linker that the library picks decides how it is dispatched.
pub fn set_member_method(thread: &mut Thread, member: Local, method: MethodRef) -> Result<()> {
    resolved_method_name(thread, method).map(|resolved| thread.set_field(member, &MEMBER_METHOD, Some(resolved)))
}

/// A new `ResolvedMethodName`, which keeps the method's class loaded.
pub fn resolved_method_name(thread: &mut Thread, method: MethodRef) -> Result<Local> {
    let holder = thread.mirror(method.class());
    let resolved = RESOLVED_METHOD_NAME.allocate(thread)?;
    thread.obj(resolved).set(&RESOLVED_TARGET, method.compact() as i32);
    thread.set_field(resolved, &RESOLVED_HOLDER, Some(holder));
    Ok(resolved)
}

/// JVMS §5.4.3.5: the `MethodType` for a descriptor, whose classes `from` must be able to access.
pub(crate) fn method_type(thread: &mut Thread, from: ClassRef, descriptor: &[u8]) -> Result<Local> {
    let class = CLASS.load(thread)?;
    let parameters: Vec<&[u8]> = descriptor::parameters(descriptor).collect();
    let parameters =
        memory::collect_array(thread, class, parameters, |thread, type_| field_type(thread, from, type_).map(Some))?;
    let result = field_type(thread, from, descriptor::return_type(descriptor))?;
    let method_type = FIND_TYPE.call(thread, &[result.into(), parameters.into()])?.object();
    throw::if_null(thread, method_type)
}

pub(crate) fn field_type(thread: &mut Thread, from: ClassRef, descriptor: &[u8]) -> Result<Local> {
    let class = match descriptor {
        [b'L', name @ .., b';'] | name @ [b'[', ..] => resolve_named_class(thread, from, name, Cause::MethodHandle)?,
        _ => meta::primitive_class(BasicType::from_descriptor(descriptor)),
    };
    Ok(thread.mirror(class))
}

fn type_of(thread: &mut Thread, from: ClassRef, descriptor: &[u8]) -> Result<Local> {
    if descriptor.starts_with(b"(") {
        method_type(thread, from, descriptor)
    } else {
        field_type(thread, from, descriptor)
    }
}

/// The arguments that describe a member constant to the library: caller, reference kind, class, name and type.
fn describe_member(thread: &mut Thread, from: ClassRef, kind: u8, index: u16) -> Result<[Value; 5]> {
    let member = thread.checked(from.pool().member_ref(index))?;
    let class = resolve_class(thread, from, member.class_index, Cause::MethodHandle)?;
    if member.kind != MemberKind::Field && class.is_interface() != (member.kind == MemberKind::InterfaceMethod) {
        let [is, should_be] = if class.is_interface() { ["", "Interface"] } else { ["Interface", ""] };
        let message = format!(
            "Inconsistent constant pool data in classfile for class {class:?}. Method '{}' at index {index} is \
                 CONSTANT_{is}MethodRef and should be CONSTANT_{should_be}MethodRef",
            descriptor::method_to_java(&jvm_classfile::mutf8::to_string_lossy(member.name), member.descriptor)
        );
        return Err(throw::new(thread, &INCOMPATIBLE_CLASS_CHANGE, &message));
    }
    // JVMS §5.4.3.5: the member is resolved before the classes in its type.
    if member.kind == MemberKind::Field {
        // Access to a field is for the library to refuse, in its own words.
        vm().registry.resolve_field(thread, None, class.definition(), member.name, member.descriptor)?;
    } else {
        let instruction = match kind {
            // The library chooses what a special handle runs.
            reference_kind::INVOKE_VIRTUAL | reference_kind::INVOKE_SPECIAL => InvokeKind::Virtual,
            reference_kind::INVOKE_STATIC => InvokeKind::Static,
            reference_kind::INVOKE_INTERFACE => InvokeKind::Interface,
            _ => InvokeKind::Special,
        };
        thread.call_target(from, instruction, index)?;
    }
    let (name, type_) = (memory::intern_mutf8(thread, member.name)?, type_of(thread, from, member.descriptor)?);
    Ok([thread.mirror(from).into(), i32::from(kind).into(), thread.mirror(class).into(), name.into(), type_.into()])
}

pub(crate) fn method_handle_constant(
    thread: &mut Thread,
    from: ClassRef,
    kind: u8,
    reference: u16,
) -> Result<Option<Local>> {
    let arguments = describe_member(thread, from, kind, reference)?;
    LINK_CONSTANT.call(thread, &arguments).map(Value::object)
}

/// Links a call of `MethodHandle.invoke`, `invokeExact` or a `VarHandle` accessor.
pub(crate) fn link_polymorphic(thread: &mut Thread, from: ClassRef, index: u16) -> Result<Linked> {
    let arguments = describe_member(thread, from, reference_kind::INVOKE_VIRTUAL, index)?;
    let site = LinkSite::Constant(index);
    link_call(thread, from, site, &LINK_METHOD, &arguments)?;
    Ok(linkage(&from).calls[&site])
}

/// JVMS §5.4.3.6: links the `invokedynamic` at `pc`, whose constant is `index`.
pub fn resolve_dynamic(thread: &mut Thread, caller: MethodRef, pc: Pc, index: u16) -> Result<Linked> {
    if let Some(linked) = peek_dynamic(caller, pc) {
        return Ok(linked);
    }
    let (from, site) = (*caller.origin(), LinkSite::Instruction { method: caller.index() as u16, pc });
    let attempt = |thread: &mut Thread| {
        if let Some(target) = link_without_library(thread, caller, pc, index)? {
            settle_call(thread, from, site, target.adapter, target.appendix);
            return Ok(());
        }
        let arguments = describe_bootstrap(thread, from, index)?;
        link_call(thread, from, site, &LINK_CALL_SITE, &arguments)
    };
    resolve_once(thread, from, site, attempt, || peek_dynamic(caller, pc))
}

pub(crate) fn dynamic_constant(thread: &mut Thread, from: ClassRef, index: u16) -> Result<Option<Local>> {
    let arguments = describe_bootstrap(thread, from, index)?;
    LINK_DYNAMIC_CONSTANT.call(thread, &arguments).map(Value::object)
}

/// Caller, constant index, bootstrap method, name, type and static arguments.
fn describe_bootstrap(thread: &mut Thread, from: ClassRef, index: u16) -> Result<[Value; 6]> {
    let DynamicRef { bootstrap, name, descriptor } = thread.checked(from.pool().dynamic(index))?;
    let Some(bootstrap) = from.file().and_then(|file| file.bootstrap_method(bootstrap)) else {
        return Err(throw::new(
            thread,
            &CLASS_FORMAT_ERROR,
            &format!("Missing BootstrapMethods attribute in class file {from:?}"),
        ));
    };
    let handle = resolve_constant(thread, from, bootstrap.method_handle)?;
    let (name, type_) = (memory::intern_mutf8(thread, name)?, type_of(thread, from, descriptor)?);
    let (object, constants) = (OBJECT.load(thread)?, bootstrap.arguments.collect::<Vec<u16>>());
    let array = memory::collect_array(thread, object, constants, |thread, constant| {
        let value = resolve_constant(thread, from, constant)?;
        call::boxed(thread, constant_type(from, constant), value)
    })?;
    // The library has shorter paths for no argument, and for one that cannot be mistaken for a list.
    let arguments = match thread.obj(array).length() {
        0 => None,
        1 => thread.element(array, 0).filter(|&only| !thread.class_of(only).is_array()).or(Some(array)),
        _ => Some(array),
    };
    Ok([thread.mirror(from).into(), i32::from(index).into(), handle, name.into(), type_.into(), arguments.into()])
}

fn link_call(
    thread: &mut Thread,
    from: ClassRef,
    site: LinkSite,
    upcall: &KnownMethod,
    arguments: &[Value],
) -> Result<()> {
    let object = OBJECT.load(thread)?;
    let appendix = memory::new_array_of(thread, object, 1)?;
    let member = upcall.call(thread, &[arguments, &[appendix.into()]].concat())?.object();
    let Some(adapter) = member.and_then(|member| thread.obj(member).member_method()) else {
        return Err(throw::new(thread, &INTERNAL_ERROR, "the class library linked a call to no method"));
    };
    initialize(thread, adapter.class(), Cause::MethodHandle)?;
    settle_call(thread, from, site, adapter, thread.element(appendix, 0));
    Ok(())
}

/// Threads may race to link a call, and all of them use the first outcome.
fn settle_call(thread: &Thread, from: ClassRef, site: LinkSite, adapter: MethodRef, appendix: Option<Local>) {
    let mut linkage = linkage(&from);
    if linkage.calls.contains_key(&site) || linkage.has_failed(site) {
        return;
    }
    linkage.keep(Some(thread.mirror_obj(adapter.class())));
    let linked = Linked { adapter, appendix: appendix.map(|object| linkage.keep(Some(thread.obj(object)))) };
    linkage.calls.insert(site, linked);
}
