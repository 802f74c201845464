//! `jdk.internal.reflect.ConstantPool`, through which annotations are parsed. Its `constantPoolOop` is the mirror.

use jvm_classfile::{Constant, MemberKind, MemberRef, tag};
use jvm_runtime::meta::STRING;
use jvm_runtime::throw::ILLEGAL_ARGUMENT;
use jvm_runtime::{
    Cause, ClassRef, FieldRef, KnownClass, KnownField, Load, Local, MethodRef, Reference, Result, Thread, link, memory,
    throw, vm,
};

use super::members::{reflect_field, reflect_method, set_class};
use crate::table::{Table, natives};

/// A native that reads the constant at its index, if that matches the pattern.
macro_rules! reader {
    ($pattern:pat => $value:expr) => {
        |thread: &mut Thread, _: Local, class: ClassRef, index: i32| {
            let (class, index) = locate(class, index);
            entry(thread, &class, index, |_, constant| if let $pattern = constant { Some($value) } else { None })
        }
    };
}

pub(super) const TABLE: Table = natives!("jdk/internal/reflect/ConstantPool" {
    "getSize0" => |_: &mut Thread, _: Local, class: ClassRef| class.pool().len() as i32,
    "getTagAt0" => tag_at,
    "getIntAt0" => reader!(Constant::Integer(value) => value),
    "getLongAt0" => reader!(Constant::Long(value) => value),
    "getFloatAt0" => reader!(Constant::Float(value) => value),
    "getDoubleAt0" => reader!(Constant::Double(value) => value),
    "getClassRefIndexAt0" => reader!(
        Constant::FieldRef { class, .. } | Constant::MethodRef { class, .. } | Constant::InterfaceMethodRef { class, .. }
            => i32::from(class)
    ),
    "getNameAndTypeRefIndexAt0" => reader!(
        Constant::FieldRef { name_and_type, .. }
        | Constant::MethodRef { name_and_type, .. }
        | Constant::InterfaceMethodRef { name_and_type, .. }
        | Constant::InvokeDynamic { name_and_type, .. } => i32::from(name_and_type)
    ),
    "getUTF8At0" => utf8_at,
    "getStringAt0" => string_at,
    "getClassAt0" => class_at::<true>,
    "getClassAtIfLoaded0" => class_at::<false>,
    "getMethodAt0" => method_at::<true>,
    "getMethodAtIfLoaded0" => method_at::<false>,
    "getFieldAt0" => field_at::<true>,
    "getFieldAtIfLoaded0" => field_at::<false>,
    "getMemberRefInfoAt0" => member_info_at,
    "getNameAndTypeRefInfoAt0" => name_and_type_at,
});

static POOL: KnownClass = KnownClass::new("jdk/internal/reflect/ConstantPool");
static OWNER: KnownField<Reference> = KnownField::new(&POOL, "constantPoolOop");
static RUNTIME_EXCEPTION: KnownClass = KnownClass::new("java/lang/RuntimeException");

/// `Class.getConstantPool`.
pub(super) fn of_class(thread: &mut Thread, class: ClassRef) -> Result<Option<Local>> {
    if class.file().is_none() {
        return Ok(None);
    }
    let pool = POOL.allocate(thread)?;
    set_class(thread, pool, &OWNER, class);
    Ok(Some(pool))
}

/// The annotations of a redefined class may name constants of its later versions.
fn locate(class: ClassRef, index: i32) -> (ClassRef, i32) {
    class.appended_constant(index as usize).map_or((class, index), |(version, index)| (version, index.into()))
}

fn checked_index(thread: &mut Thread, class: ClassRef, index: i32) -> Result<u16> {
    let valid = (1..class.pool().len() as i32).contains(&index).then_some(index as u16);
    valid.ok_or_else(|| throw::new(thread, &ILLEGAL_ARGUMENT, "Constant pool index out of bounds"))
}

fn entry<'a, T>(
    thread: &mut Thread,
    class: &'a ClassRef,
    index: i32,
    read: impl FnOnce(u16, Constant<'a>) -> Option<T>,
) -> Result<T> {
    let index = checked_index(thread, *class, index)?;
    let value = class.pool().get(index).ok().and_then(|constant| read(index, constant));
    value.ok_or_else(|| throw::new(thread, &ILLEGAL_ARGUMENT, "Wrong type at constant pool index"))
}

fn tag_at(thread: &mut Thread, _: Local, class: ClassRef, index: i32) -> Result<i8> {
    checked_index(thread, class, index).map(|index| class.pool().tag(index) as i8)
}

fn utf8_at(thread: &mut Thread, _: Local, class: ClassRef, index: i32) -> Result<Local> {
    let (class, index) = locate(class, index);
    let text = entry(thread, &class, index, |index, _| class.pool().utf8(index).ok())?;
    memory::new_string_mutf8(thread, text)
}

fn string_at(thread: &mut Thread, _: Local, class: ClassRef, index: i32) -> Result<Local> {
    let text = entry(thread, &class, index, |index, _| class.pool().string(index).ok())?;
    memory::intern_mutf8(thread, text)
}

fn class_at<const LOAD: bool>(thread: &mut Thread, _: Local, class: ClassRef, index: i32) -> Result<Option<ClassRef>> {
    let index = entry(thread, &class, index, |index, constant| (constant.tag() == tag::CLASS).then_some(index))?;
    if LOAD {
        return link::resolve_class(thread, class, index, Cause::Reflection).map(Some);
    }
    let loader = class.definition().loader();
    let loaded = class.pool().class_name(index).ok().and_then(|name| vm().registry.find_loaded(loader, name));
    Ok(loaded.filter(|loaded| jvm_loader::can_access_class(class.definition(), loaded)).as_ref().map(ClassRef::of))
}

fn member_at<'a>(thread: &mut Thread, class: &'a ClassRef, index: i32, field: Option<bool>) -> Result<MemberRef<'a>> {
    let is_wanted = |member: &MemberRef| field.is_none_or(|field| field == (member.kind == MemberKind::Field));
    entry(thread, class, index, |index, _| class.pool().member_ref(index).ok().filter(is_wanted))
}

fn method_at<const LOAD: bool>(thread: &mut Thread, pool: Local, class: ClassRef, index: i32) -> Result<Option<Local>> {
    let member = member_at(thread, &class, index, Some(false))?;
    let Some(holder) = class_at::<LOAD>(thread, pool, class, member.class_index.into())? else { return Ok(None) };
    match holder.definition().find_method(member.name, member.descriptor) {
        Some(method) => reflect_method(thread, MethodRef::of(&method)).map(Some),
        None => Err(throw::new(thread, &RUNTIME_EXCEPTION, "Unable to look up method in target class")),
    }
}

fn field_at<const LOAD: bool>(thread: &mut Thread, pool: Local, class: ClassRef, index: i32) -> Result<Option<Local>> {
    let member = member_at(thread, &class, index, Some(true))?;
    let Some(holder) = class_at::<LOAD>(thread, pool, class, member.class_index.into())? else { return Ok(None) };
    match holder.definition().lookup_field(member.name, member.descriptor) {
        Some(field) => reflect_field(thread, FieldRef::of(&field)).map(Some),
        None => Err(throw::new(thread, &RUNTIME_EXCEPTION, "Unable to look up field in target class")),
    }
}

fn member_info_at(thread: &mut Thread, _: Local, class: ClassRef, index: i32) -> Result<Local> {
    let member = member_at(thread, &class, index, None)?;
    strings(thread, &[member.class_name, member.name, member.descriptor])
}

fn name_and_type_at(thread: &mut Thread, _: Local, class: ClassRef, index: i32) -> Result<Local> {
    let (name, descriptor) = entry(thread, &class, index, |index, _| class.pool().name_and_type(index).ok())?;
    strings(thread, &[name, descriptor])
}

fn strings(thread: &mut Thread, texts: &[&[u8]]) -> Result<Local> {
    let string = STRING.load(thread)?;
    memory::collect_array(thread, string, texts, |thread, text| memory::new_string_mutf8(thread, text).map(Some))
}
