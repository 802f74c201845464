//! Every reader survives any bytes, the readers agree, and the writer gives back what was read.
#![no_main]

use jvm_classfile::flat::FlatCode;
use jvm_classfile::model::Class;
use jvm_classfile::{ClassFile, disassemble, format};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (checked, owned) = (format::check(bytes, None), Class::parse_lenient(bytes));
    if let Ok(class) = &owned {
        assert_eq!(class.to_bytes().unwrap(), bytes);
        let _ = disassemble(bytes);
    }
    let Ok(file) = ClassFile::parse(bytes) else { return assert!(checked.is_err()) };
    assert!(owned.is_ok());
    let _ = (file.annotation_types().count(), file.bootstrap_method(1), file.record_components().map(Iterator::count));
    for method in file.methods() {
        let _ = (method.annotation_types().count(), method.method_parameters());
        let _ = method.code().map(|code| (FlatCode::new(&code), code.line_number(1)));
    }
});
