//! The methods of `MethodHandle` that the VM supplies, which `LambdaForm`s call.

use std::sync::LazyLock;

use jvm_classfile::descriptor;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::archive::{archive, place_record};
use crate::meta::Linker;
use crate::{Method, MethodKind, MethodRef};

/// The linker methods made so far. There are few erased signatures, so they are never freed.
static LINKERS: LazyLock<Mutex<FxHashMap<Signature, MethodRef>>> = LazyLock::new(Mutex::default);

/// A declared method, and an erased descriptor.
type Signature = (MethodRef, Vec<u8>);

/// The form of `declared` that takes `descriptor`, if `declared` is `invokeBasic` or one of `linkTo*`.
pub fn linker_method(declared: MethodRef, descriptor: &[u8]) -> Option<MethodRef> {
    let kind = match declared.name() {
        b"invokeBasic" => MethodKind::Linker(Linker::InvokeBasic),
        b"linkToStatic" => MethodKind::Linker(Linker::Static),
        b"linkToSpecial" => MethodKind::Linker(Linker::Special),
        b"linkToVirtual" => MethodKind::Linker(Linker::Virtual),
        b"linkToInterface" => MethodKind::Linker(Linker::Interface),
        // It goes on to a C function, not to another method.
        b"linkToNative" => MethodKind::Native,
        _ => return None,
    };
    let erase = |descriptor: &[u8]| -> &[u8] {
        match descriptor {
            [b'L' | b'[', ..] => b"Ljava/lang/Object;",
            b"J" => b"J",
            b"F" => b"F",
            b"D" => b"D",
            b"V" => b"V",
            _ => b"I",
        }
    };
    let parameters = descriptor::parameters(descriptor).flat_map(erase);
    let erased: Vec<u8> =
        b"(".iter().chain(parameters).chain(b")").chain(erase(descriptor::return_type(descriptor))).copied().collect();
    let mut linkers = LINKERS.lock();
    let key = (declared, erased);
    if let Some(&method) = linkers.get(&key) {
        return Some(method);
    }
    let fingerprint = archive().and_then(|archive| archive.identify_linker(declared, &key.1));
    let memory = place_record(fingerprint, size_of::<Method>())?.cast::<Method>();
    // SAFETY: the memory is fresh, and is never freed.
    let method = unsafe {
        memory.write(Method::linker(declared, kind, &key.1));
        MethodRef::at(memory.as_ptr().addr() as u32)
    };
    linkers.insert(key, method);
    Some(method)
}
