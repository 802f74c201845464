//! The verifier survives any class, and whatever it accepts can be flattened for an engine.
#![no_main]

use jvm_classfile::flat::FlatCode;
use jvm_classfile::model::Class;
use jvm_classfile::{ClassFile, ErrorKind, access};
use jvm_verifier::Classes;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // Also as version 49, so that modern seeds reach type inference.
    let mut old = bytes.to_vec();
    if let Some(major) = old.get_mut(7) {
        *major = 49;
    }
    for file in [bytes.to_vec(), old].into_iter().flat_map(ClassFile::parse) {
        if Classes::new(invent).verify(&file).is_ok() && file.check_format().is_ok() {
            for code in file.methods().filter_map(|method| method.code()) {
                let fault = FlatCode::new(&code).err().filter(|error| error.kind() != ErrorKind::TooLarge);
                assert_eq!(fault, None);
            }
        }
    }
});

/// Makes up a class for any name, so that verification goes on.
fn invent(name: &str) -> Option<Vec<u8>> {
    let is_throwable = name.ends_with("Exception") || name.ends_with("Error");
    let superclass = if is_throwable { "java/lang/Throwable" } else { "java/lang/Object" };
    let is_interface = !name.starts_with("java/lang/") && !is_throwable && name.len() % 2 == 0;
    let mut class = Class::new(49, if is_interface { access::INTERFACE } else { 0 }, name, superclass).ok()?;
    if name == superclass {
        class.super_class = 0;
        class.add_method(access::PROTECTED | access::NATIVE, "clone", "()Ljava/lang/Object;", None).ok()?;
    }
    class.to_bytes().ok()
}
