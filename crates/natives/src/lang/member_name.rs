//! `MemberName`, the library's symbolic or resolved reference to a member: resolving one, and filling one in.

use jvm_classfile::access;
use jvm_classfile::reference_kind::{
    GET_FIELD, GET_STATIC, INVOKE_INTERFACE, INVOKE_SPECIAL, INVOKE_STATIC, INVOKE_VIRTUAL, PUT_FIELD, PUT_STATIC,
};
use jvm_runtime::link::linker_method;
use jvm_runtime::meta::{Annotation, OBJECT, STRING};
use jvm_runtime::object::{MEMBER_INDEX, MEMBER_NAME};
use jvm_runtime::throw::{
    ABSTRACT_METHOD_ERROR, ILLEGAL_ACCESS_ERROR, ILLEGAL_ARGUMENT, INCOMPATIBLE_CLASS_CHANGE, INTERNAL_ERROR,
    LINKAGE_ERROR, NO_SUCH_FIELD_ERROR, NO_SUCH_METHOD_ERROR,
};
use jvm_runtime::{
    BasicType, ClassRef, FieldRef, KnownClass, KnownField, Load, Local, MethodKind, MethodRef, Obj, Reference, Result,
    Thread, call, link, memory, throw, vm,
};

use super::members::{FIELD, FIELD_MODIFIERS, METHOD_MODIFIERS, field_of, method_of, set_class};
use super::object_array;
use crate::table::{Table, natives};

pub(super) const TABLE: Table = natives!("java/lang/invoke/MethodHandleNatives" {
    "init" => init,
    "expand" => expand,
    "resolve" => resolve,
    "getMembers" => members,
    "objectFieldOffset" => |thread: &mut Thread, member: Local| field_offset(thread, member, false),
    "staticFieldOffset" => |thread: &mut Thread, member: Local| field_offset(thread, member, true),
    "staticFieldBase" => |thread: &mut Thread, member: Local| {
        field_offset(thread, member, true).map(|_| thread.field(member, &HOLDER))
    },
    "getMemberVMInfo" => vm_info,
});

static HOLDER: KnownField<Reference> = KnownField::new(&MEMBER_NAME, "clazz");
static NAME: KnownField<Reference> = KnownField::new(&MEMBER_NAME, "name");
static TYPE: KnownField<Reference> = KnownField::new(&MEMBER_NAME, "type");
static FLAGS: KnownField<i32> = KnownField::new(&MEMBER_NAME, "flags");
static METHOD_TYPE: KnownClass = KnownClass::new("java/lang/invoke/MethodType");
static RETURN_TYPE: KnownField<Reference> = KnownField::new(&METHOD_TYPE, "rtype");
static PARAMETER_TYPES: KnownField<Reference> = KnownField::new(&METHOD_TYPE, "ptypes");

// A `MemberName`'s flags, above its modifiers.
const IS_METHOD: i32 = 0x1_0000;
const IS_CONSTRUCTOR: i32 = 0x2_0000;
const IS_FIELD: i32 = 0x4_0000;
const ALL_KINDS: i32 = 0xf_0000;
const CALLER_SENSITIVE: i32 = 0x10_0000;
const TRUSTED_FINAL: i32 = 0x20_0000;
const KIND_SHIFT: u32 = 24;
// Options of `getMembers`.
const SEARCH_SUPERCLASSES: i32 = 0x10_0000;
const SEARCH_INTERFACES: i32 = 0x20_0000;
/// The mode of `MethodHandles.publicLookup`, which has no real caller.
const UNCONDITIONAL: i32 = 0x20;

/// What an unresolved `MemberName` asks for.
struct Request {
    caller: Option<ClassRef>,
    class: ClassRef,
    name: Vec<u8>,
    descriptor: Vec<u8>,
    kind: u8,
}

pub(crate) fn resolve(
    thread: &mut Thread,
    member: Local,
    caller: Option<ClassRef>,
    mode: i32,
    speculative: bool,
) -> Result<Option<Local>> {
    let object = thread.obj(member);
    if object.member_method().is_some() {
        return Ok(Some(member));
    }
    let flags = object.get(&FLAGS);
    let class = object.get_ref(&HOLDER).and_then(Obj::as_class);
    let (name, descriptor) = (object.get_ref(&NAME).map(Obj::to_mutf8), object.get_ref(&TYPE).and_then(descriptor_of));
    let (Some(class), Some(name), Some(descriptor)) = (class, name, descriptor) else {
        return Err(throw::new(thread, &ILLEGAL_ARGUMENT, "nothing to resolve"));
    };
    let caller = caller.filter(|_| mode & UNCONDITIONAL == 0);
    // JDK 11's public lookup is `Object`'s, though it reads every module.
    let reader = caller.filter(|&caller| jvm_runtime::release().feature != 11 || OBJECT.loaded() != Some(caller));
    if reader.is_some_and(|caller| !jvm_loader::can_access_class(caller.definition(), class.definition())) {
        return Err(throw::new(thread, &ILLEGAL_ACCESS_ERROR, &class.definition().element().external_name()));
    }
    let class = if class.is_array() { OBJECT.load(thread)? } else { class };
    link::link_class(thread, class)?;
    let request = Request { caller, class, name, descriptor, kind: reference_kind(flags) };
    let is_field = flags & ALL_KINDS == IS_FIELD;
    // The library probes for pregenerated forms all through start-up, so a miss makes no exception.
    let is_absent =
        || class.newest() == class && class.definition().lookup_method(&request.name, &request.descriptor).is_none();
    if speculative && !is_field && is_absent() {
        return Ok(None);
    }
    let outcome = match flags & ALL_KINDS {
        IS_FIELD => request.field(thread).map(|field| {
            describe_field(thread, member, field, matches!(request.kind, PUT_FIELD | PUT_STATIC));
        }),
        IS_METHOD | IS_CONSTRUCTOR => request
            .method(thread, flags & IS_CONSTRUCTOR != 0)
            .and_then(|(method, dispatches)| describe_call(thread, member, method, class, dispatches)),
        _ => Err(throw::new(thread, &LINKAGE_ERROR, "resolution failed")),
    };
    if outcome.is_err() && speculative {
        thread.clear_exception();
        return Ok(None);
    }
    outcome.map(|()| Some(member))
}

impl Request {
    fn field(&self, thread: &mut Thread) -> Result<FieldRef> {
        if self.class.primitive().is_some() {
            return Err(throw::new(thread, &NO_SUCH_FIELD_ERROR, "field resolution failed"));
        }
        let find = |thread: &mut Thread, from: Option<ClassRef>| {
            let (from, class) = (from.as_ref().map(|from| from.definition()), self.class.definition());
            vm().registry.resolve_field(thread, from, class, &self.name, &self.descriptor)
        };
        // Loader constraints count, but access to a field is for the library to refuse, in its own words.
        match find(thread, self.caller) {
            Err(_) if thread.catch(&ILLEGAL_ACCESS_ERROR).is_some() => find(thread, None),
            outcome => outcome,
        }
        .map(|field| FieldRef::of(&field))
    }

    /// The method, and whether a call selects by the receiver's class.
    fn method(&self, thread: &mut Thread, is_constructor: bool) -> Result<(MethodRef, bool)> {
        let failed = |thread: &mut Thread| throw::new(thread, &NO_SUCH_METHOD_ERROR, "method resolution failed");
        let Request { caller, class, name, descriptor, .. } = self;
        if class.primitive().is_some() || name == b"<clinit>" || (is_constructor && name != b"<init>") {
            return Err(failed(thread));
        }
        let kind = if is_constructor { INVOKE_SPECIAL } else { self.kind };
        let through_interface = kind == INVOKE_INTERFACE || (kind != INVOKE_VIRTUAL && class.is_interface());
        let from = caller.as_ref().map(|caller| caller.definition());
        let method = match link::resolve_added_method(thread, *caller, *class, name, descriptor)? {
            Some(added) => added,
            None => MethodRef::of(&vm().registry.resolve_method(
                thread,
                from,
                class.definition(),
                name,
                descriptor,
                through_interface,
            )?),
        };
        if method.is_static() != (kind == INVOKE_STATIC) {
            let expected = match kind {
                INVOKE_STATIC => "Expected static",
                INVOKE_VIRTUAL => "Expecting non-static",
                _ => "Expected instance not static",
            };
            let message = format!("{expected} method '{}'", method.external_name());
            return Err(throw::new(thread, &INCOMPATIBLE_CLASS_CHANGE, &message));
        }
        if method.is_signature_polymorphic() {
            return linker_method(method, descriptor).map(|linker| (linker, false)).ok_or_else(|| failed(thread));
        }
        if kind != INVOKE_SPECIAL {
            return Ok((method, !method.is_final()));
        }
        if method.is_constructor() && method.class() != *class {
            let signature = jvm_classfile::descriptor::method_to_java("<init>", descriptor);
            return Err(throw::new(
                thread,
                &NO_SUCH_METHOD_ERROR,
                &format!("{class:?}: method '{signature}' not found"),
            ));
        }
        match from.filter(|_| !method.is_added()) {
            Some(from) => jvm_loader::select_special(from, class.definition(), &method.definition())
                .map(|selected| (MethodRef::of(&selected), false))
                .map_err(|error| throw::link_error(thread, error)),
            None if method.kind() == MethodKind::Abstract => {
                Err(throw::new(thread, &ABSTRACT_METHOD_ERROR, &format!("'{}'", method.external_name())))
            }
            None => Ok((method, false)),
        }
    }
}

/// The descriptor for a `MemberName`'s type: a `MethodType`, a `Class`, or the descriptor itself.
fn descriptor_of(object: Obj<'_>) -> Option<Vec<u8>> {
    let mut descriptor = Vec::with_capacity(128);
    if object.is_a(&STRING) {
        return Some(object.to_mutf8());
    } else if object.is_a(&METHOD_TYPE) {
        let parameters = object.get_ref(&PARAMETER_TYPES)?;
        descriptor.push(b'(');
        for index in 0..parameters.length() {
            append_descriptor(&mut descriptor, parameters.element(index)?.as_class()?);
        }
        descriptor.push(b')');
        append_descriptor(&mut descriptor, object.get_ref(&RETURN_TYPE)?.as_class()?);
    } else {
        append_descriptor(&mut descriptor, object.as_class()?);
    }
    Some(descriptor)
}

fn append_descriptor(descriptor: &mut Vec<u8>, class: ClassRef) {
    match class.primitive() {
        Some(primitive) => descriptor.push(primitive.letter()),
        None if class.is_array() => descriptor.extend(class.name()),
        None => descriptor.extend(b"L".iter().chain(class.name()).chain(b";")),
    }
}

fn reference_kind(flags: i32) -> u8 {
    (flags >> KIND_SHIFT & 0xf) as u8
}

/// Fills in a `MemberName` from a `Field`, `Method` or `Constructor`.
fn init(thread: &mut Thread, member: Local, reflected: Local) -> Result<()> {
    if thread.obj(reflected).is_a(&FIELD) {
        return field_of(thread, reflected).map(|field| describe_field(thread, member, field, false));
    }
    let method = method_of(thread, reflected)?;
    // A signature-polymorphic method means nothing without a call's descriptor.
    if method.is_signature_polymorphic() { Ok(()) } else { describe_method(thread, member, method) }
}

/// Makes `member` name a method as its own class declares it.
pub(super) fn describe_method(thread: &mut Thread, member: Local, method: MethodRef) -> Result<()> {
    describe_call(thread, member, method, method.class(), !method.is_final() && !method.is_constructor())
}

fn describe_call(
    thread: &mut Thread,
    member: Local,
    method: MethodRef,
    referenced: ClassRef,
    dispatches: bool,
) -> Result<()> {
    let declarer = method.class();
    let (kind, holder) = match dispatches {
        false if method.is_static() => (INVOKE_STATIC, declarer),
        false => (INVOKE_SPECIAL, declarer),
        true if !declarer.is_interface() => (INVOKE_VIRTUAL, declarer),
        true if referenced.is_interface() => (INVOKE_INTERFACE, declarer),
        // A virtual call is on a class, even if that inherits the method from an interface.
        true => (INVOKE_VIRTUAL, referenced),
    };
    let modifiers = match method.kind() {
        MethodKind::Linker(_) => method.access() & access::STATIC | access::NATIVE | access::SYNTHETIC | access::FINAL,
        _ => method.access() & METHOD_MODIFIERS,
    };
    let sort = if method.is_constructor() { IS_CONSTRUCTOR } else { IS_METHOD };
    let sensitive = if method.has(Annotation::CallerSensitive) { CALLER_SENSITIVE } else { 0 };
    link::set_member_method(thread, member, method)?;
    thread.obj(member).set(&FLAGS, i32::from(modifiers) | sort | sensitive | i32::from(kind) << KIND_SHIFT);
    // The library's assertions only look at the sign.
    thread.obj(member).set(&MEMBER_INDEX, if dispatches { method.vtable_index().unwrap_or(0) as i32 } else { -1 });
    set_class(thread, member, &HOLDER, holder);
    Ok(())
}

fn describe_field(thread: &Thread, member: Local, field: FieldRef, is_setter: bool) {
    let kind = match (field.is_static(), is_setter) {
        (false, false) => GET_FIELD,
        (false, true) => PUT_FIELD,
        (true, false) => GET_STATIC,
        (true, true) => PUT_STATIC,
    };
    let trusted = if field.is_trusted_final() { TRUSTED_FINAL } else { 0 };
    let flags = i32::from(field.access() & FIELD_MODIFIERS) | IS_FIELD | trusted | i32::from(kind) << KIND_SHIFT;
    thread.obj(member).set(&FLAGS, flags);
    thread.obj(member).set(&MEMBER_INDEX, field.offset() as i32);
    set_class(thread, member, &HOLDER, field.class());
}

pub(super) fn resolved_method(thread: &mut Thread, member: Local) -> Result<MethodRef> {
    thread.obj(member).member_method().ok_or_else(|| throw::new(thread, &INTERNAL_ERROR, "nothing to expand"))
}

/// Supplies a resolved member's missing name and type.
fn expand(thread: &mut Thread, member: Local) -> Result<()> {
    let flags = thread.obj(member).get(&FLAGS);
    if flags & IS_FIELD == 0 {
        let method = resolved_method(thread, member)?;
        return supply(thread, member, method.name(), method.descriptor());
    }
    let (object, is_static) = (thread.obj(member), flags & i32::from(access::STATIC) != 0);
    let offset = object.get(&MEMBER_INDEX) as usize;
    let mut fields = object.get_ref(&HOLDER).and_then(Obj::as_class).into_iter().flat_map(ClassRef::fields);
    match fields.find(|field| field.offset() == offset && field.is_static() == is_static) {
        Some(field) => supply(thread, member, field.name(), field.descriptor()),
        None => Err(throw::new(thread, &INTERNAL_ERROR, "nothing to expand (as field)")),
    }
}

fn supply(thread: &mut Thread, member: Local, name: &[u8], descriptor: &[u8]) -> Result<()> {
    for (field, text) in [(&NAME, name), (&TYPE, descriptor)] {
        if thread.obj(member).get_ref(field).is_none() {
            let text = memory::intern_mutf8(thread, text)?;
            thread.set_field(member, field, Some(text));
        }
    }
    Ok(())
}

/// Fills `results` with the matching members after the first `skip`, and returns how many of those there are.
#[expect(clippy::too_many_arguments, reason = "the Java method has them")]
fn members(
    thread: &mut Thread,
    class: Option<ClassRef>,
    name: Option<Local>,
    descriptor: Option<Local>,
    flags: i32,
    _caller: Option<Local>,
    skip: i32,
    results: Option<Local>,
) -> Result<i32> {
    let (Some(class), Some(results)) = (class, results) else { return Ok(-1) };
    let [name, descriptor] = [name, descriptor].map(|text| text.map(|text| thread.obj(text).to_mutf8()));
    let matches = |own_name: &[u8], own_descriptor: &[u8]| {
        name.as_ref().is_none_or(|name| name == own_name) && descriptor.as_ref().is_none_or(|d| d == own_descriptor)
    };
    let superclasses = class.ancestry().skip(1).filter(|_| flags & SEARCH_SUPERCLASSES != 0);
    let interfaces = class.definition().all_interfaces().iter().filter(|_| flags & SEARCH_INTERFACES != 0);
    let classes: Vec<_> = [class].into_iter().chain(superclasses).chain(interfaces.map(ClassRef::of)).collect();
    let fields = classes.iter().flat_map(|class| class.fields());
    let fields = fields.filter(|field| flags & IS_FIELD != 0 && matches(field.name(), field.descriptor()));
    let methods = classes.iter().flat_map(|class| class.methods()).filter(|method| {
        let sort = if method.is_constructor() { IS_CONSTRUCTOR } else { IS_METHOD };
        flags & sort != 0 && method.name() != b"<clinit>" && matches(method.name(), method.descriptor())
    });
    let found: Vec<_> = fields.map(Err).chain(methods.map(Ok)).skip(skip.max(0) as usize).collect();
    for (index, &found) in found.iter().take(thread.obj(results).length()).enumerate() {
        let member = throw::if_null(thread, thread.element(results, index))?;
        match found {
            Ok(method) => describe_method(thread, member, method)?,
            Err(field) => describe_field(thread, member, field, false),
        }
    }
    Ok(found.len() as i32)
}

fn field_offset(thread: &mut Thread, member: Local, is_static: bool) -> Result<i64> {
    let flags = thread.obj(member).get(&FLAGS);
    if flags & IS_FIELD == 0 || (flags & i32::from(access::STATIC) != 0) != is_static {
        let message = if is_static { "static field required" } else { "non-static field required" };
        return Err(throw::new(thread, &INTERNAL_ERROR, message));
    }
    Ok(thread.obj(member).get(&MEMBER_INDEX).into())
}

/// The index as a `Long`, and a field's class or a method's own `MemberName`.
fn vm_info(thread: &mut Thread, member: Local) -> Result<Local> {
    let index = call::new_box(thread, BasicType::Long, thread.obj(member).get(&MEMBER_INDEX) as u64)?;
    let is_field = thread.obj(member).get(&FLAGS) & IS_FIELD != 0;
    let target = if is_field { thread.field(member, &HOLDER) } else { Some(member) };
    object_array(thread, &[index, target])
}
