//! The members that redefinition adds, which the loader knows nothing of.
//!
//! A mirror has no room for more static fields. So those that a version adds are declared by a hidden class of their own.

use jvm_classfile::access::{FINAL, PRIVATE, PROTECTED, PUBLIC, STATIC, SUPER, SYNTHETIC, VOLATILE};
use jvm_classfile::{Member, model, mutf8};

use super::define::{Definition, Hidden, define_class, initialize};
use super::resolve::resolve_constant;
use crate::throw::CLASS_FORMAT_ERROR;
use crate::{Cause, ClassRef, FieldRef, MethodRef, Result, Thread, flags, throw};

/// What a reference to a method of `referenced` resolves to, if that is an added one.
pub(super) fn find_added_method(referenced: ClassRef, name: &[u8], descriptor: &[u8]) -> Option<MethodRef> {
    if !flags().allow_enhanced_class_redefinition || name.starts_with(b"<") {
        return referenced.added_method(name, descriptor);
    }
    referenced.ancestry().find_map(|class| class.present_method(name, descriptor)).filter(|method| method.is_added())
}

/// The same for a field.
pub(super) fn find_added_field(referenced: ClassRef, name: &[u8], descriptor: &[u8]) -> Option<FieldRef> {
    if !flags().allow_enhanced_class_redefinition {
        return None;
    }
    let interfaces = referenced.definition().all_interfaces().iter().map(ClassRef::of);
    let mut searched =
        referenced.ancestry().chain(interfaces).take_while(|it| it.definition().find_field(name, descriptor).is_none());
    searched.find_map(|class| {
        class.added_fields().into_iter().find(|it| it.name() == name && it.descriptor() == descriptor)
    })
}

/// Defines a class that declares the fields which are new in `version`, if there are any. They have their constant values.
pub(super) fn define_holder(thread: &mut Thread, class: ClassRef, version: ClassRef) -> Result<Option<ClassRef>> {
    let (file, known) = (version.file().expect("a version has a class file"), class.added_fields());
    let is_new = |member: &Member<'_>| {
        let (name, descriptor) = (member.name(), member.descriptor());
        class.definition().find_field(name, descriptor).is_none()
            && !known.iter().any(|it| it.name() == name && it.descriptor() == descriptor)
    };
    let members: Vec<Member<'_>> = file.fields().filter(is_new).collect();
    if members.is_empty() {
        return Ok(None);
    }
    let bytes =
        holder_file(class, &members).map_err(|error| throw::new(thread, &CLASS_FORMAT_ERROR, &error.to_string()))?;
    let hidden = Some(Hidden { nest_host: None, strong: true, class_data: None, anonymous: false });
    let holder = define_class(
        thread,
        class.definition().loader(),
        Definition { bytes: bytes.into(), hidden, ..Definition::default() },
    )?;
    initialize(thread, holder, Cause::Vm)?;
    for (field, member) in holder.fields().zip(members) {
        if let Some(index) = member.constant_value() {
            let word = resolve_constant(thread, version, index)?.word(thread);
            // SAFETY: the check of the file's format has seen that the constant is of the field's type.
            unsafe { thread.mirror_obj(holder).store_field(field, word) };
        }
    }
    Ok(Some(holder))
}

/// No field is final, as another class stores to it.
fn holder_file(class: ClassRef, members: &[Member<'_>]) -> jvm_classfile::Result<Vec<u8>> {
    const KEPT_FLAGS: u16 = PUBLIC | PROTECTED | PRIVATE | STATIC | VOLATILE | SYNTHETIC;
    let name = format!("{}$$Fields", mutf8::to_string_lossy(class.name()));
    let mut file = model::Class::new(super::bootstraps::VERSION, FINAL | SUPER | SYNTHETIC, &name, "java/lang/Object")?;
    for member in members {
        file.add_field(
            member.access() & KEPT_FLAGS,
            &mutf8::to_string_lossy(member.name()),
            &mutf8::to_string_lossy(member.descriptor()),
        )?;
    }
    file.to_bytes()
}
