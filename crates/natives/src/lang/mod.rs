//! The native methods behind classes, loaders, modules, reflection, stack inspection and method handles.

pub(crate) mod access_control;
mod annotations;
mod array;
mod boxing;
pub(crate) mod caller;
mod class;
pub mod class_loader;
mod constant_pool;
pub(crate) mod frame_names;
mod invocation;
mod live_frames;
pub(crate) mod member_name;
mod members;
mod method_handle;
mod module;
mod nesting;
mod null_message;
pub mod stack_trace;
pub(crate) mod stack_walk;

use jvm_classfile::Attributes;
use jvm_runtime::meta::{CLASS, OBJECT};
use jvm_runtime::{ClassRef, Load, Local, Result, Thread, memory};

use crate::table::Table;

pub use invocation::allocate;
pub use members::{field_of, method_of, reflect_field, reflect_method};
pub use stack_trace::stack_trace_elements;

pub(crate) const TABLES: &[Table] = &[
    access_control::TABLE,
    array::TABLE,
    caller::REFLECTION,
    caller::SECURITY_MANAGER,
    caller::VM,
    class::TABLE,
    class::REFLECTION,
    class_loader::TABLE,
    class_loader::BOOT_LOADER,
    constant_pool::TABLE,
    invocation::CONSTRUCTOR_ACCESSOR,
    invocation::METHOD_ACCESSOR,
    member_name::TABLE,
    members::CLASS_TABLE,
    members::EXECUTABLE_TABLE,
    members::FIELD_TABLE,
    method_handle::NATIVES,
    method_handle::TABLE,
    module::TABLE,
    module::BOOT_LOADER,
    nesting::TABLE,
    nesting::REFLECTION,
    stack_trace::ELEMENT_TABLE,
    stack_trace::NULL_POINTER_TABLE,
    stack_trace::THROWABLE_TABLE,
    stack_walk::FACTORY,
    stack_walk::WALKER_TABLE,
];

/// A `Class[]`. Something else keeps the classes loaded meanwhile.
fn class_array(thread: &mut Thread, classes: &[ClassRef]) -> Result<Local> {
    let class = CLASS.load(thread)?;
    let array = memory::new_array_of(thread, class, classes.len() as i32)?;
    for (index, &class) in classes.iter().enumerate() {
        thread.obj(array).set_element(index, Some(thread.mirror_obj(class)));
    }
    Ok(array)
}

fn object_array(thread: &mut Thread, elements: &[Option<Local>]) -> Result<Local> {
    let object = OBJECT.load(thread)?;
    memory::collect_array(thread, object, elements, |_, &element| Ok(element))
}

/// An annotation attribute from the class file of `version` as a `byte[]`, or null.
fn annotation_bytes(thread: &mut Thread, version: ClassRef, among: &Attributes, name: &[u8]) -> Result<Option<Local>> {
    annotations::attribute_bytes(version, among, name).map(|bytes| memory::new_byte_array(thread, &bytes)).transpose()
}

fn optional_string(thread: &mut Thread, text: Option<&[u8]>) -> Result<Option<Local>> {
    text.map(|text| memory::new_string_mutf8(thread, text)).transpose()
}

/// A `String`'s text with slashes for dots.
fn internal_name(thread: &Thread, name: Local) -> Vec<u8> {
    thread.obj(name).mutf8().iter().map(|&byte| if byte == b'.' { b'/' } else { byte }).collect()
}
