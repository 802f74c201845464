//! Native methods that transformers have renamed with a prefix, so as to wrap them in a method of the old name.

use jvm_runtime::{MethodKind, MethodRef};

use super::agents;

/// In the order in which the transformers run, so that the last is outermost.
fn prefixes() -> Vec<Vec<u8>> {
    let agents = agents();
    (0..2).flat_map(|kind| agents.iter().flat_map(move |agent| agent.native_prefixes[kind].lock().clone())).collect()
}

/// The method whose name `native` had before it was prefixed. Its C function goes by that name.
pub(crate) fn wrapper_of(native: MethodRef) -> Option<MethodRef> {
    let name = prefixes().iter().rfold(native.name(), |name, prefix| name.strip_prefix(&prefix[..]).unwrap_or(name));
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
