//! Classes: what they declare, and replacing them.

use std::ffi::c_char;

use bytes::Bytes;
use jvm_classfile::{Constant, access};
use jvm_loader::{Incompatibility, State};
use jvm_runtime::link::Refusal;
use jvm_runtime::meta::MemberId;
use jvm_runtime::{ClassRef, FieldRef, Local, link, vm};

use crate::call::{Call, class_in, object_at};
use crate::error::{Error, Result, require};
use crate::memory::{self, Array, JObject, Out};
use crate::{class_files, search};

fn give_classes(
    call: &mut Call<'_>,
    count: Out<i32>,
    list: Out<*mut JObject>,
    classes: &[jvm_loader::Class],
) -> Result {
    let mirrors: Vec<Local> = classes.iter().map(|class| call.thread.mirror(ClassRef::of(class))).collect();
    call.give_list(count, list, &mirrors)
}

pub(crate) fn loaded(call: &mut Call<'_>, count: Out<i32>, list: Out<*mut JObject>) -> Result {
    give_classes(call, count, list, &vm().registry.classes())
}

pub(crate) fn initiated(
    call: &mut Call<'_>,
    loader: Option<Local>,
    count: Out<i32>,
    list: Out<*mut JObject>,
) -> Result {
    require(loader.is_none_or(|it| call.thread.obj(it).class().is_loader()), Error::InvalidObject)?;
    give_classes(call, count, list, &search::initiated_classes(call.thread, loader))
}

fn descriptor_of(class: ClassRef) -> Vec<u8> {
    match (class.component(), class.primitive()) {
        (Some(component), _) => [&b"["[..], &descriptor_of(component)].concat(),
        (_, Some(primitive)) => vec![primitive.letter()],
        // The suffix of a hidden class follows a dot.
        _ if class.is_hidden() => {
            let name = class.external_name().replace('/', ";").replace('.', "/").replace(';', ".");
            [b"L", &*jvm_classfile::mutf8::from_str(&name), b";"].concat()
        }
        _ => [b"L", class.name(), b";"].concat(),
    }
}

pub(crate) fn signature(
    _: &mut Call<'_>,
    class: ClassRef,
    plain: Option<Out<*mut c_char>>,
    generic: Option<Out<*mut c_char>>,
) -> Result {
    memory::set_text(plain, Some(&descriptor_of(class)))?;
    memory::set_text(generic, class.newest().file().and_then(|file| file.signature()))
}

pub(crate) fn status(_: &mut Call<'_>, class: ClassRef, result: Out<i32>) -> Result {
    const VERIFIED_AND_PREPARED: i32 = 3;
    result.set(match class.definition().state() {
        _ if class.primitive().is_some() => 32,
        _ if class.is_array() => 16,
        State::Loaded => 0,
        State::Linked | State::Initializing => VERIFIED_AND_PREPARED,
        State::Initialized => VERIFIED_AND_PREPARED | 4,
        State::Failed => VERIFIED_AND_PREPARED | 8,
    })
}

pub(crate) fn source_file(_: &mut Call<'_>, class: ClassRef, result: Out<*mut c_char>) -> Result {
    result
        .set(memory::text(class.newest().file().and_then(|file| file.source_file()).ok_or(Error::AbsentInformation)?)?)
}

pub(crate) fn debug_extension(_: &mut Call<'_>, class: ClassRef, result: Out<*mut c_char>) -> Result {
    let version = class.newest();
    result.set(memory::text(
        version.file().and_then(|file| file.attribute(b"SourceDebugExtension")).ok_or(Error::AbsentInformation)?,
    )?)
}

pub(crate) fn modifiers(_: &mut Call<'_>, class: ClassRef, result: Out<i32>) -> Result {
    result.set((class.modifiers() | if class.file().is_some() { class.access() & access::SUPER } else { 0 }).into())
}

fn require_prepared(class: ClassRef) -> Result {
    require(class.file().is_none() || class.definition().state() != State::Loaded, Error::ClassNotPrepared)
}

pub(crate) fn methods(_: &mut Call<'_>, class: ClassRef, count: Out<i32>, list: Out<*mut MemberId>) -> Result {
    require_prepared(class)?;
    memory::set_list(count, list, &class.present_methods().map(MemberId::of_method).collect::<Vec<_>>())
}

pub(crate) fn fields(_: &mut Call<'_>, class: ClassRef, count: Out<i32>, list: Out<*mut MemberId>) -> Result {
    require_prepared(class)?;
    // As in reflection, the field by which the library holds a record of the VM's is left out.
    let is_shown = |field: &FieldRef| !(class.is_boot() && field.name() == b"constantPoolOop");
    memory::set_list(
        count,
        list,
        &class.present_fields().into_iter().filter(is_shown).map(MemberId::of_field).collect::<Vec<_>>(),
    )
}

pub(crate) fn interfaces(call: &mut Call<'_>, class: ClassRef, count: Out<i32>, list: Out<*mut JObject>) -> Result {
    require_prepared(class)?;
    give_classes(call, count, list, if class.is_array() { &[] } else { class.definition().interfaces() })
}

pub(crate) fn is_interface(_: &mut Call<'_>, class: ClassRef, result: Out<bool>) -> Result {
    result.set(class.is_interface())
}

pub(crate) fn is_array(_: &mut Call<'_>, class: ClassRef, result: Out<bool>) -> Result {
    result.set(class.is_array())
}

pub(crate) fn is_modifiable(_: &mut Call<'_>, class: ClassRef, result: Out<bool>) -> Result {
    result.set(class.is_modifiable())
}

pub(crate) fn loader(call: &mut Call<'_>, class: ClassRef, result: Out<JObject>) -> Result {
    call.give(result, link::loader_object(call.thread, class.definition().loader()).map(|it| call.thread.local(it)))
}

pub(crate) fn version(_: &mut Call<'_>, class: ClassRef, minor: Out<i32>, major: Out<i32>) -> Result {
    let version = class.newest().file().ok_or(Error::AbsentInformation)?.version();
    major.set(version.0.into()).and(minor.set(version.1.into()))
}

pub(crate) fn constant_pool(
    _: &mut Call<'_>,
    class: ClassRef,
    count: Out<i32>,
    size: Out<i32>,
    bytes: Out<*mut u8>,
) -> Result {
    /// The magic number, the version and the count of constants come first.
    const START: usize = 10;
    let version = class.newest();
    let file = version.file().ok_or(Error::AbsentInformation)?;
    let size_of = |(_, constant)| match constant {
        Constant::Utf8(text) => 3 + text.len(),
        Constant::Long(_) | Constant::Double(_) => 9,
        Constant::MethodHandle { .. } => 4,
        Constant::Class(_)
        | Constant::String(_)
        | Constant::MethodType(_)
        | Constant::Module(_)
        | Constant::Package(_) => 3,
        _ => 5,
    };
    count.set(file.pool().len() as i32)?;
    memory::set_list(size, bytes, &file.bytes()[START..][..file.pool().iter().map(size_of).sum()])
}

/// A `jvmtiClassDefinition`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Definition {
    class: usize,
    length: i32,
    bytes: *mut u8,
}

pub(crate) fn redefine(call: &mut Call<'_>, count: i32, definitions: Array<Definition>) -> Result {
    let read = |Definition { class, length, bytes }| {
        // SAFETY: the agent passes a `jclass`, and a file of that length.
        let (mirror, bytes) = unsafe { (object_at(call.thread, class), Array::new(bytes)) };
        let class = class_in(call.thread, mirror)?;
        require(length > 0, Error::InvalidClassFormat)?;
        Ok((class, Bytes::from(bytes.ok_or(Error::NullPointer)?.read(length)?)))
    };
    let batch = definitions.read(count)?.into_iter().map(read).collect::<Result<_>>()?;
    class_files::redefine(call.thread, batch).map_err(|refusal| error_of(call, refusal))
}

pub(crate) fn retransform(call: &mut Call<'_>, count: i32, classes: Array<usize>) -> Result {
    // SAFETY: the agent passes `jclass`es.
    let classes =
        classes.read(count)?.into_iter().map(|class| class_in(call.thread, unsafe { object_at(call.thread, class) }));
    let classes = classes.collect::<Result<_>>()?;
    class_files::retransform(call.thread, classes).map_err(|refusal| error_of(call, refusal))
}

fn error_of(call: &Call<'_>, refusal: Refusal) -> Error {
    match refusal {
        Refusal::Thrown(_) => call.failed(Error::Internal),
        Refusal::Unmodifiable => Error::UnmodifiableClass,
        Refusal::InvalidClass => Error::InvalidClass,
        Refusal::Unverifiable => Error::FailsVerification,
        Refusal::Incompatible(incompatibility) => match incompatibility {
            Incompatibility::Version => Error::UnsupportedVersion,
            Incompatibility::Name => Error::NamesDontMatch,
            Incompatibility::Hierarchy => Error::UnsupportedRedefinitionHierarchyChanged,
            Incompatibility::Attributes => Error::UnsupportedRedefinitionClassAttributeChanged,
            Incompatibility::ClassModifiers => Error::UnsupportedRedefinitionClassModifiersChanged,
            Incompatibility::Fields => Error::UnsupportedRedefinitionSchemaChanged,
            Incompatibility::MethodAdded => Error::UnsupportedRedefinitionMethodAdded,
            Incompatibility::MethodDeleted => Error::UnsupportedRedefinitionMethodDeleted,
            Incompatibility::MethodModifiers => Error::UnsupportedRedefinitionMethodModifiersChanged,
            _ => Error::InvalidClassFormat,
        },
    }
}
