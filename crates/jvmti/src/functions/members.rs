//! Fields and methods.

use std::ffi::c_char;

use jvm_classfile::attribute::LocalVariable;
use jvm_classfile::{Code, Member, access};
use jvm_runtime::{ClassRef, FieldRef, MethodRef, debug};

use crate::call::{Call, Plain, Text};
use crate::environment::Environment;
use crate::error::{Error, Result, require};
use crate::memory::{self, Array, JObject, Out};

type Name = Option<Out<*mut c_char>>;

/// The flags that mean something on a field (JVMS §4.5) and a method (§4.6).
const FIELD_FLAGS: u16 = 0x50df;
const METHOD_FLAGS: u16 = 0x1dff;

fn names(member: Member<'_>, name: Name, descriptor: Name, generic: Name) -> Result {
    memory::set_text(name, Some(member.name()))?;
    memory::set_text(descriptor, Some(member.descriptor()))?;
    memory::set_text(generic, member.signature())
}

fn is_synthetic(member: Member<'_>) -> bool {
    member.access() & access::SYNTHETIC != 0 || member.attribute(b"Synthetic").is_some()
}

pub(crate) fn field_name(
    _: &mut Call<'_>,
    _: ClassRef,
    field: FieldRef,
    name: Name,
    descriptor: Name,
    generic: Name,
) -> Result {
    names(field.member(), name, descriptor, generic)
}

pub(crate) fn field_class(call: &mut Call<'_>, _: ClassRef, field: FieldRef, result: Out<JObject>) -> Result {
    call.give(result, Some(call.thread.mirror(field.class().host())))
}

pub(crate) fn field_modifiers(_: &mut Call<'_>, _: ClassRef, field: FieldRef, result: Out<i32>) -> Result {
    result.set((field.access() & FIELD_FLAGS).into())
}

pub(crate) fn is_field_synthetic(_: &mut Call<'_>, _: ClassRef, field: FieldRef, result: Out<bool>) -> Result {
    result.set(is_synthetic(field.member()))
}

pub(crate) fn method_name(_: &mut Call<'_>, method: MethodRef, name: Name, descriptor: Name, generic: Name) -> Result {
    names(method.member(), name, descriptor, generic)
}

pub(crate) fn method_class(call: &mut Call<'_>, method: MethodRef, result: Out<JObject>) -> Result {
    call.give(result, Some(call.thread.mirror(method.class())))
}

pub(crate) fn method_modifiers(_: &mut Call<'_>, method: MethodRef, result: Out<i32>) -> Result {
    result.set((method.access() & METHOD_FLAGS).into())
}

pub(crate) fn is_native(_: &mut Call<'_>, method: MethodRef, result: Out<bool>) -> Result {
    result.set(method.access() & access::NATIVE != 0)
}

pub(crate) fn is_method_synthetic(_: &mut Call<'_>, method: MethodRef, result: Out<bool>) -> Result {
    result.set(is_synthetic(method.member()))
}

pub(crate) fn is_obsolete(_: &mut Call<'_>, method: MethodRef, result: Out<bool>) -> Result {
    result.set(debug::is_obsolete(method) || method.is_deleted())
}

/// An abstract method has none.
fn code_of(method: &MethodRef) -> Result<Option<Code<'_>>> {
    require(method.access() & access::NATIVE == 0, Error::NativeMethod).map(|()| method.member().code())
}

pub(crate) fn max_locals(_: &mut Call<'_>, method: MethodRef, result: Out<i32>) -> Result {
    result.set(code_of(&method)?.map_or(0, |code| code.max_locals.into()))
}

pub(crate) fn arguments_size(_: &mut Call<'_>, method: MethodRef, result: Out<i32>) -> Result {
    code_of(&method)?;
    result.set(method.argument_types().iter().map(|argument| argument.slots() as i32).sum())
}

pub(crate) fn method_location(_: &mut Call<'_>, method: MethodRef, start: Out<i64>, end: Out<i64>) -> Result {
    let length = code_of(&method)?.map_or(0, |code| code.bytecode.len() as i64);
    start.set(if length == 0 { -1 } else { 0 }).and(end.set(length - 1))
}

pub(crate) fn bytecodes(_: &mut Call<'_>, method: MethodRef, count: Out<i32>, list: Out<*mut u8>) -> Result {
    memory::set_list(count, list, code_of(&method)?.map_or(&[], |code| code.bytecode))
}

/// A `jvmtiLineNumberEntry`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Line {
    start: i64,
    number: i32,
}

pub(crate) fn line_numbers(_: &mut Call<'_>, method: MethodRef, count: Out<i32>, list: Out<*mut Line>) -> Result {
    let lines = code_of(&method)?.into_iter().flat_map(|code| code.line_numbers());
    let lines: Vec<_> = lines.map(|line| Line { start: line.start.into(), number: line.line.into() }).collect();
    require(!lines.is_empty(), Error::AbsentInformation)?;
    memory::set_list(count, list, &lines)
}

/// A `jvmtiLocalVariableEntry`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Variable {
    start: i64,
    length: i32,
    name: *mut c_char,
    descriptor: *mut c_char,
    generic: *mut c_char,
    slot: i32,
}

pub(crate) fn local_variables(
    _: &mut Call<'_>,
    method: MethodRef,
    count: Out<i32>,
    list: Out<*mut Variable>,
) -> Result {
    let code = code_of(&method)?;
    // A method with no variables has no table, even in a class that was compiled with them.
    let has_table = |code: Code<'_>| code.attribute(b"LocalVariableTable").is_some();
    let class_has_tables =
        || method.origin().file().is_some_and(|file| file.methods().filter_map(|it| it.code()).any(has_table));
    require(code.is_some_and(has_table) || class_has_tables(), Error::AbsentInformation)?;
    let Some(code) = code else { return memory::set_list(count, list, &[]) };
    let text = |index| memory::text(code.pool().utf8(index).unwrap_or_default());
    let key = |variable: &LocalVariable| (variable.start, variable.length, variable.slot);
    let generics: rustc_hash::FxHashMap<_, _> =
        code.local_variable_types().map(|it| (key(&it), it.descriptor)).collect();
    let describe = |variable: LocalVariable| {
        Ok(Variable {
            start: variable.start.into(),
            length: variable.length.into(),
            name: text(variable.name)?,
            descriptor: text(variable.descriptor)?,
            generic: generics.get(&key(&variable)).map_or(Ok(std::ptr::null_mut()), |&index| text(index))?,
            slot: variable.slot.into(),
        })
    };
    memory::set_list(count, list, &code.local_variables().map(describe).collect::<Result<Vec<_>>>()?)
}

pub(crate) fn set_prefix(env: &Environment, prefix: Option<Text>) -> Result {
    *env.native_prefixes.lock() = prefix.into_iter().map(Vec::from).collect();
    Ok(())
}

pub(crate) fn set_prefixes(env: &Environment, count: i32, prefixes: Array<usize>) -> Result {
    // SAFETY: the agent passes C strings.
    let prefixes = prefixes.read(count)?.into_iter().map(|prefix| unsafe { Text::plain(prefix) }.map(Vec::from));
    *env.native_prefixes.lock() = prefixes.collect::<Result<_>>()?;
    Ok(())
}
