//! Native methods that transformers have renamed with a prefix, so as to wrap them in a method of the old name.

use jvm_runtime::{MethodKind, MethodRef};

use crate::services::services;

/// The method whose name `native` had before it was prefixed. Its C function goes by that name.
pub(crate) fn wrapper_of(native: MethodRef) -> Option<MethodRef> {
    let prefixes = services().native_prefixes();
    let name = prefixes.iter().rfold(native.name(), |name, prefix| name.strip_prefix(&prefix[..]).unwrap_or(name));
    let wrapper = native.class().declared_method(name, native.descriptor());
    wrapper.filter(|wrapper| wrapper.newest().kind() != MethodKind::Native)
}

/// The native method that `wrapper` wraps, for `RegisterNatives`.
pub(crate) fn prefixed_native(wrapper: MethodRef) -> Option<MethodRef> {
    wrapper
        .class()
        .present_methods()
        .find(|&method| method.kind() == MethodKind::Native && wrapper_of(method) == Some(wrapper))
}
