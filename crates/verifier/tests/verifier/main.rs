//! The tests use the JDK that `JAVA_HOME` or `PATH` names, as a corpus and as the reference.

mod assemble;
mod cases;
mod differential;
mod jdk;
mod reference;
mod subroutines;

use jvm_classfile::ClassFile;

#[test]
fn the_whole_jdk_verifies() {
    let mut classes = reference::classes();
    for (name, bytes) in reference::LIBRARY.iter() {
        let verdict = classes.verify(&ClassFile::parse(&bytes[..]).unwrap());
        assert!(verdict.is_ok(), "{name}: {}", verdict.unwrap_err());
    }
}
