//! How classes contain and admit each other: inner classes, nests and sealed classes.

use jvm_classfile::attribute::InnerClass;
use jvm_loader::Host;
use jvm_runtime::throw::INCOMPATIBLE_CLASS_CHANGE;
use jvm_runtime::{Cause, ClassRef, Local, Result, Thread, link, memory, throw, vm};

use super::{class_array, object_array, optional_string};
use crate::table::{Table, natives};

pub(super) const TABLE: Table = natives!("java/lang/Class" {
    "getDeclaredClasses0" => declared_classes,
    "getDeclaringClass0" => declaring_class,
    "getSimpleBinaryName0" => simple_name,
    "getEnclosingMethod0" => enclosing_method,
    "getNestHost0" => nest_host,
    "getNestMembers0" => nest_members,
    "getPermittedSubclasses0" => permitted_subclasses,
});
pub(super) const REFLECTION: Table = natives!("jdk/internal/reflect/Reflection" { "areNestMates" => are_nestmates });

fn entries(class: &ClassRef) -> impl Iterator<Item = InnerClass> {
    class.file().map(|file| file.inner_classes()).unwrap_or_default()
}

fn declared_classes(thread: &mut Thread, class: ClassRef) -> Result<Local> {
    let mut members = Vec::new();
    for entry in
        entries(&class).filter(|entry| entry.inner_class != 0 && class.constant_names(entry.outer_class, class))
    {
        members.push(link::resolve_class(thread, class, entry.inner_class, Cause::Reflection)?);
    }
    class_array(thread, &members)
}

fn declaring_class(thread: &mut Thread, class: ClassRef) -> Result<Option<ClassRef>> {
    let Some(own) = class.inner_class_entry() else { return Ok(None) };
    let is_member = own.outer_class != 0;
    let enclosing = || Some(class.file()?.enclosing_method()?.class);
    let Some(index) = is_member.then_some(own.outer_class).or_else(enclosing) else { return Ok(None) };
    let outer = link::resolve_class(thread, class, index, Cause::Reflection)?;
    for entry in entries(&outer).filter(|entry| outer.constant_names(entry.inner_class, class)) {
        let same_role = if is_member { outer.constant_names(entry.outer_class, outer) } else { entry.outer_class == 0 };
        if same_role && link::resolve_class(thread, outer, entry.inner_class, Cause::Reflection)? == class {
            return Ok(is_member.then_some(outer));
        }
    }
    let message = format!("{outer:?} and {class:?} disagree on InnerClasses attribute");
    Err(throw::new(thread, &INCOMPATIBLE_CLASS_CHANGE, &message))
}

fn simple_name(thread: &mut Thread, class: ClassRef) -> Result<Option<Local>> {
    let name = class.inner_class_entry().and_then(|entry| class.pool().utf8(entry.name).ok());
    name.map(|name| memory::intern_mutf8(thread, name)).transpose()
}

/// The enclosing class, and the enclosing method's name and descriptor or two nulls.
fn enclosing_method(thread: &mut Thread, class: ClassRef) -> Result<Option<Local>> {
    let Some(enclosing) = class.file().and_then(|file| file.enclosing_method()) else { return Ok(None) };
    let outer = link::resolve_class(thread, class, enclosing.class, Cause::Reflection)?;
    let (name, descriptor) = class.pool().name_and_type(enclosing.method).ok().unzip();
    let parts = [Some(thread.mirror(outer)), optional_string(thread, name)?, optional_string(thread, descriptor)?];
    object_array(thread, &parts).map(Some)
}

pub(super) fn nest_host(thread: &mut Thread, class: ClassRef) -> Result<ClassRef> {
    Ok(ClassRef::of(&vm().registry.nest_host(thread, class.definition())?))
}

fn are_nestmates(thread: &mut Thread, a: ClassRef, b: ClassRef) -> Result<bool> {
    vm().registry.are_nestmates(thread, a.definition(), b.definition())
}

fn nest_members(thread: &mut Thread, class: ClassRef) -> Result<Local> {
    let host = nest_host(thread, class)?;
    let mut members = vec![host];
    for member in resolvable(thread, host, host.file().map(|file| file.nest_members()).unwrap_or_default())? {
        if nest_host(thread, member)? == host {
            members.push(member);
        }
    }
    class_array(thread, &members)
}

fn permitted_subclasses(thread: &mut Thread, class: ClassRef) -> Result<Option<Local>> {
    let Some(permitted) = class.file().and_then(|file| file.permitted_subclasses()) else { return Ok(None) };
    let classes = resolvable(thread, class, permitted)?;
    class_array(thread, &classes).map(Some)
}

/// The classes and interfaces that these constants name, without those that fail to resolve.
fn resolvable(thread: &mut Thread, from: ClassRef, constants: impl Iterator<Item = u16>) -> Result<Vec<ClassRef>> {
    let mut classes = Vec::new();
    for index in constants {
        match link::resolve_class(thread, from, index, Cause::Reflection) {
            Ok(class) => classes.extend((!class.is_array()).then_some(class)),
            Err(thrown) => drop(thread.dismiss(thrown)?),
        }
    }
    Ok(classes)
}
