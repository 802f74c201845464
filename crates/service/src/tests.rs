//! Checks the tables and the exports against the JDK that `JAVA_HOME` or `PATH` names.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use jvm_classfile::{ClassFile, Member, access, descriptor};
use jvm_loader::Source;
use jvm_runtime::BasicType;

use crate::tables;

fn java_home() -> PathBuf {
    let on_path = || {
        let java = env::split_paths(&env::var_os("PATH")?).find_map(|dir| dir.join("java").canonicalize().ok())?;
        Some(java.parent()?.parent()?.to_owned())
    };
    env::var_os("JAVA_HOME").map(PathBuf::from).or_else(on_path).expect("these tests need a JDK: set JAVA_HOME")
}

#[test]
fn every_symbol_that_the_jdk_imports_is_exported() {
    let files = fs::read_dir(java_home().join("lib")).unwrap().map(|entry| entry.unwrap().path());
    let libraries = files.filter(|path| path.extension().is_some_and(|extension| extension == "so"));
    let listing = Command::new("nm").args(["--dynamic", "--undefined-only"]).args(libraries).output().expect("nm runs");
    let listing = String::from_utf8(listing.stdout).unwrap();
    let imports: Vec<_> =
        listing.split([' ', '@', '\n']).filter(|word| word.starts_with("JVM_") || word.starts_with("jio_")).collect();
    assert!(imports.len() > 150, "nm found only {imports:?}");
    // A function that `list_exports!` does not name would be missing in a Rust program that embeds the VM.
    let is_missing = |name: &&str| !jvm_jni::exports::exports().iter().any(|export| export.name == *name);
    assert_eq!(imports.into_iter().filter(is_missing).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn every_table_entry_fits_a_method_of_the_jdk() {
    let image = Source::image(java_home().join("lib/modules")).unwrap();
    let mut misfits = Vec::new();
    for table in jvm_natives::tables().chain(tables()) {
        let bytes =
            image.find_class(table.class.as_bytes()).unwrap().unwrap_or_else(|| panic!("no class {}", table.class));
        let class = ClassFile::parse(bytes).unwrap();
        for entry in table.entries {
            let named = || class.methods().filter(|method| entry.names(method.name(), method.descriptor()));
            // The runtime treats a few methods that have bytecode as native.
            let has_native = named().any(|method| method.access() & access::NATIVE != 0);
            let methods: Vec<_> =
                named().filter(|method| !has_native || method.access() & access::NATIVE != 0).collect();
            let fits = |method: &Member| {
                let receiver = (method.access() & access::STATIC == 0).then_some(BasicType::Reference);
                let parameters = descriptor::parameters(method.descriptor()).map(BasicType::from_descriptor);
                let result = BasicType::from_descriptor(descriptor::return_type(method.descriptor()));
                entry.signature.admits(&receiver.into_iter().chain(parameters).collect::<Vec<_>>(), result)
            };
            if methods.is_empty() || !methods.iter().all(fits) {
                misfits.push(format!("{}.{}", table.class, entry.name));
            }
        }
    }
    assert_eq!(misfits, [""; 0]);
}
