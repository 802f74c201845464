//! Class names and descriptors, as modified UTF-8 bytes.

use jvm_classfile::{descriptor, mutf8};

pub(crate) const OBJECT: &[u8] = b"java/lang/Object";

/// Decodes a name for a message.
pub(crate) fn text(name: &[u8]) -> String {
    mutf8::to_string_lossy(name).into()
}

/// A name with dots between its packages.
pub(crate) fn external(name: &[u8]) -> String {
    descriptor::binary_name(name)
}

/// The package of a class name, which is empty for the unnamed package.
pub(crate) fn package(name: &[u8]) -> &[u8] {
    &name[..name.iter().rposition(|&byte| byte == b'/').unwrap_or(0)]
}

/// Splits an array's name into its number of dimensions and its element's descriptor.
pub(crate) fn split_array(name: &[u8]) -> (usize, &[u8]) {
    let dimensions = descriptor::dimensions(name);
    (dimensions, &name[dimensions..])
}

/// The `Name` of `LName;`.
pub(crate) fn class_of_descriptor(descriptor: &[u8]) -> Option<&[u8]> {
    descriptor.strip_prefix(b"L")?.strip_suffix(b";")
}

/// The classes that a field or method descriptor mentions. Each comes as the name of its type, which may be an array,
/// and the name of that type's element.
pub(crate) fn classes_in(descriptor: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    let (method, last) = if descriptor.starts_with(b"(") {
        (descriptor, descriptor::return_type(descriptor))
    } else {
        (&[][..], descriptor)
    };
    let types = descriptor::parameters(method).chain([last]);
    types.filter_map(|part| descriptor::class_name(part).zip(class_of_descriptor(split_array(part).1)))
}

/// A method as HotSpot's messages show it: `void a.B.run(int)`.
pub(crate) fn external_method(class: &str, name: &[u8], descriptor: &[u8]) -> String {
    descriptor::method_to_java(&format!("{class}.{}", text(name)), descriptor)
}
