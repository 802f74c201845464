//! `java.lang.Class`: finding a class, its name and kind, its supertypes and its attributes.

use jvm_classfile::descriptor;
use jvm_runtime::meta::CLASS;
use jvm_runtime::object::{MIRROR_LOADER, PROTECTION_DOMAIN, SIGNERS};
use jvm_runtime::throw::CLASS_NOT_FOUND;
use jvm_runtime::{
    BasicType, Cause, ClassRef, KnownField, Load, Local, Obj, Reference, Result, Thread, Thrown, call, link, memory,
    meta, throw, vm,
};

use super::members::{ANNOTATIONS, TYPE_ANNOTATIONS};
use super::{annotation_bytes, class_array, constant_pool, internal_name, optional_string};
use crate::table::{self, Table, natives};

pub(super) const TABLE: Table = natives!("java/lang/Class" {
    "registerNatives" => table::nothing,
    "forName0" => for_name,
    "getPrimitiveClass" => primitive_class,
    "initClassName" => class_name,
    "isInstance" => |thread: &mut Thread, class: ClassRef, object: Option<Local>| {
        object.is_some_and(|object| thread.obj(object).is_instance_of(class))
    },
    "isAssignableFrom" => |_: &mut Thread, class: ClassRef, other: ClassRef| other.is_subtype_of(class),
    "isInterface" => |_: &mut Thread, class: ClassRef| class.is_interface(),
    "isArray" => |_: &mut Thread, class: ClassRef| class.is_array(),
    "isPrimitive" => |_: &mut Thread, class: ClassRef| class.primitive().is_some(),
    "isHidden" => |_: &mut Thread, class: ClassRef| class.is_hidden(),
    "isRecord0" => is_record,
    "getSuperclass" => |_: &mut Thread, class: ClassRef| class.superclass().filter(|_| !class.is_interface()),
    "getInterfaces0" => interfaces,
    "getModifiers" => |_: &mut Thread, class: ClassRef| i32::from(class.modifiers()),
    "getSigners" => signers,
    "setSigners" => set_signers,
    "getProtectionDomain0" => protection_domain,
    "getGenericSignature0" => |thread: &mut Thread, class: ClassRef| {
        optional_string(thread, class.newest().file().and_then(|file| file.signature()))
    },
    "getRawAnnotations" => |thread: &mut Thread, class: ClassRef| attribute(thread, class, ANNOTATIONS),
    "getRawTypeAnnotations" => |thread: &mut Thread, class: ClassRef| attribute(thread, class, TYPE_ANNOTATIONS),
    "getConstantPool" => constant_pool::of_class,
    "desiredAssertionStatus0" => assertion_status,
});

pub(super) const REFLECTION: Table = natives!("jdk/internal/reflect/Reflection" {
    "getClassAccessFlags" => access_flags,
});

static NAME: KnownField<Reference> = KnownField::new(&CLASS, "name");

fn for_name(
    thread: &mut Thread,
    name: Local,
    initialize: bool,
    object: Option<Local>,
    caller: Option<ClassRef>,
) -> Result<ClassRef> {
    if thread.obj(name).mutf8().contains(&b'/') {
        return Err(throw_not_found(thread, &thread.obj(name).to_mutf8()));
    }
    let name = internal_name(thread, name);
    let loader = link::loader_of(thread, object.map(|loader| thread.obj(loader)));
    let found =
        if is_loadable_name(&name) { link::load_class(thread, &loader, &name, Cause::Reflection)? } else { None };
    let class = found.ok_or_else(|| throw_not_found(thread, &name))?;
    caller.map_or(Ok(()), |caller| link::check_package(thread, object, caller, class))?;
    if initialize {
        link::initialize(thread, class, Cause::Reflection)?;
    }
    Ok(class)
}

pub(super) fn is_loadable_name(name: &[u8]) -> bool {
    if name.starts_with(b"[") { descriptor::is_field_descriptor(name) } else { descriptor::is_class_name(name) }
}

fn throw_not_found(thread: &mut Thread, name: &[u8]) -> Thrown {
    throw::built(thread, |thread| {
        let (class, message) = (CLASS_NOT_FOUND.load(thread)?, memory::new_string_mutf8(thread, name)?);
        call::new_exception(thread, class, Some(message), None)
    })
}

fn primitive_class(thread: &mut Thread, name: Local) -> Result<ClassRef> {
    let name = thread.obj(name).to_mutf8();
    let mut types = b"ZBCSIJFDV".chunks(1).map(BasicType::from_descriptor);
    let found = types.find(|primitive| primitive.java_name().as_bytes() == name);
    found.map(meta::primitive_class).ok_or_else(|| throw_not_found(thread, &name))
}

/// The interned result of `Class.getName`, which the mirror remembers.
pub(super) fn class_name(thread: &mut Thread, class: ClassRef) -> Result<Local> {
    if let Some(name) = thread.mirror_obj(class).get_ref(&NAME) {
        return Ok(thread.local(name));
    }
    let name = if class.definition().element().is_hidden() {
        jvm_classfile::mutf8::from_str(&class.external_name()).into_owned()
    } else {
        // Going through text would lose unpaired surrogates.
        class.name().iter().map(|&byte| if byte == b'/' { b'.' } else { byte }).collect()
    };
    let name = memory::intern_mutf8(thread, &name)?;
    thread.mirror_obj(class).set_ref(&NAME, Some(thread.obj(name)));
    Ok(name)
}

fn is_record(_: &mut Thread, class: ClassRef) -> bool {
    class.is_final()
        && class.superclass().is_some_and(|parent| parent.name() == b"java/lang/Record")
        && class.file().is_some_and(|file| file.record_components().is_some())
}

fn interfaces(thread: &mut Thread, class: ClassRef) -> Result<Local> {
    class_array(thread, &class.interfaces().collect::<Vec<_>>())
}

fn access_flags(_: &mut Thread, class: ClassRef) -> i32 {
    match class.file() {
        Some(_) => class.access() & ClassRef::FLAGS,
        None if class.is_array() => 0,
        None => class.modifiers(),
    }
    .into()
}

fn signers(thread: &mut Thread, class: ClassRef) -> Result<Option<Local>> {
    thread.field(thread.mirror(class), &SIGNERS).map(|signers| call::clone_object(thread, signers)).transpose()
}

fn set_signers(thread: &mut Thread, class: ClassRef, signers: Option<Local>) {
    if class.file().is_some() {
        thread.set_field(thread.mirror(class), &SIGNERS, signers);
    }
}

pub(super) fn protection_domain(thread: &mut Thread, class: ClassRef) -> Option<Local> {
    thread.mirror_obj(class).get_ref(&PROTECTION_DOMAIN).map(|domain| thread.local(domain))
}

pub(super) fn loader_object(thread: &Thread, class: ClassRef) -> Option<Obj<'_>> {
    thread.mirror_obj(class).get_ref(&MIRROR_LOADER)
}

fn attribute(thread: &mut Thread, class: ClassRef, name: &[u8]) -> Result<Option<Local>> {
    let version = class.newest();
    version.file().map_or(Ok(None), |file| annotation_bytes(thread, version, &file.attributes(), name))
}

/// The last option for the class decides, then the last one for the nearest package, then the default.
fn assertion_status(_: &mut Thread, class: ClassRef) -> bool {
    let options = &vm().options.assertions;
    let default = if class.is_boot() { options.system_default } else { options.user_default };
    if class.file().is_none() || (options.classes.is_empty() && options.packages.is_empty()) {
        return default && class.file().is_some();
    }
    let last = |list: &[(String, bool)], name: &str| list.iter().rfind(|(key, _)| key == name).map(|&(_, on)| on);
    let name = class.external_name();
    let packages = name.rmatch_indices('.').map(|(end, _)| &name[..end]);
    let mut packages = packages.chain((!name.contains('.')).then_some(""));
    last(&options.classes, &name)
        .or_else(|| packages.find_map(|package| last(&options.packages, package)))
        .unwrap_or(default)
}
