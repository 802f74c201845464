//! Reads what real compilers write.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;
use std::sync::LazyLock;

use jvm_classfile::flat::FlatCode;
use jvm_classfile::model::{Attribute, Body, Class};
use jvm_classfile::signature::{ClassSignature, MethodSignature, Type};
use jvm_classfile::{ClassFile, disassemble};

use crate::jdk;

static JDK: LazyLock<Vec<(String, Vec<u8>)>> = LazyLock::new(|| jdk::classes(&jdk::home()));

/// The classes of `Sample.java`: `Sample`, `Sample$1`, `Sealed`, `Typed` and `Rich`.
pub static SAMPLES: LazyLock<[Vec<u8>; 5]> = LazyLock::new(|| {
    let out = tempfile::tempdir().unwrap();
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/classfile/Sample.java");
    jdk::run(Command::new(jdk::home().join("bin/javac")).args(["-g", "-parameters", source, "-d"]).arg(out.path()));
    ["Sample", "Sample$1", "Sealed", "Typed", "Rich"]
        .map(|name| fs::read(out.path().join(format!("{name}.class"))).unwrap())
});

#[test]
fn every_installed_jdk_round_trips() {
    let home = jdk::home();
    let beside = home.parent().unwrap().read_dir().unwrap().filter_map(|entry| entry.ok()?.path().canonicalize().ok());
    let others: BTreeSet<_> = beside.filter(|other| *other != home && other.join("bin/jimage").exists()).collect();
    JDK.iter().for_each(|(path, bytes)| read_every_way(path, bytes));
    for other in others {
        jdk::classes(&other).iter().for_each(|(path, bytes)| read_every_way(path, bytes));
    }
    SAMPLES.iter().for_each(|bytes| read_every_way("Sample.java", bytes));
}

fn read_every_way(path: &str, bytes: &[u8]) {
    let class = Class::parse(bytes).unwrap_or_else(|error| panic!("{path}: {error}"));
    assert!(class.to_bytes().unwrap() == bytes, "{path} changed");
    let members = class.fields.iter().chain(&class.methods);
    let in_code = class.methods.iter().filter_map(|method| method.code()).flat_map(|code| &code.attributes);
    let mut attributes = members.flat_map(|member| &member.attributes).chain(in_code).chain(&class.attributes);
    assert_eq!(attributes.find(|attribute| matches!(attribute.body, Body::Unknown(_))), None::<&Attribute>, "{path}");

    let file = ClassFile::parse(bytes).unwrap();
    match file.check_format() {
        Ok(()) => {}
        Err(error) => assert!(error.is_module() && path.ends_with("module-info.class"), "{path}: {error}"),
    }
    assert!(file.signature().is_none_or(|text| ClassSignature::parse(text).is_ok()), "{path}");
    assert!(file.fields().filter_map(|field| field.signature()).all(|text| Type::parse(text).is_ok()), "{path}");
    for (lazy, owned) in file.methods().zip(&class.methods) {
        assert!(lazy.signature().is_none_or(|text| MethodSignature::parse(text).is_ok()), "{path}");
        assert_eq!(lazy.code().map(|code| code.bytecode), owned.code().map(|code| &code.bytecode[..]), "{path}");
        assert!(lazy.code().is_none_or(|code| FlatCode::new(&code).is_ok()), "{path}");
    }
}

#[test]
fn listings_equal_javaps() {
    let chosen =
        JDK.iter().enumerate().filter(|(number, (path, _))| number % 50 == 0 || path.ends_with("module-info.class"));
    let classes: Vec<_> = chosen.map(|(_, (_, bytes))| bytes).chain(&*SAMPLES).collect();
    let dir = tempfile::tempdir().unwrap();
    let mut javap = Command::new(jdk::home().join("bin/javap"));
    javap.args(["-J-Dfile.encoding=UTF-8", "-c", "-v", "-p"]);
    for (number, bytes) in classes.iter().enumerate() {
        let path = dir.path().join(format!("{number}.class"));
        fs::write(&path, bytes).unwrap();
        javap.arg(path);
    }
    let output = jdk::run(&mut javap);
    let listings: Vec<_> = output.split(&format!("Classfile {}", dir.path().display())).skip(1).collect();
    assert_eq!(listings.len(), classes.len());
    for (bytes, expected) in classes.iter().zip(listings) {
        let (ours, file) = (disassemble(bytes).unwrap(), ClassFile::parse(bytes).unwrap());
        for (ours, expected) in ours.lines().zip(expected.lines().skip(3)) {
            // Java 17 does not always print a floating-point number in its shortest form, and `javap` loses surrogates.
            let excused = ["= Float", "= Double", "float ", "double ", "\\ud"].iter().any(|mark| ours.contains(mark));
            assert!(ours == expected || excused, "{file:?}\n ours: {ours}\njavap: {expected}");
        }
        assert_eq!(ours.lines().count() + 3, expected.lines().count(), "{file:?}");
    }
}

#[test]
fn lazy_views_find_what_the_source_declares() {
    let [sample, anonymous, sealed, ..] = SAMPLES.each_ref().map(|bytes| ClassFile::parse(bytes).unwrap());
    let names = |file: &ClassFile<_>, indices: Vec<u16>| -> Vec<Vec<u8>> {
        indices.into_iter().map(|index| file.pool().class_name(index).unwrap().to_vec()).collect()
    };
    assert_eq!((sample.name(), sample.super_name()), (&b"Sample"[..], Some(&b"java/lang/Record"[..])));
    assert!(sample.interfaces().eq([b"Sealed"]));
    assert_eq!(sample.source_file(), Some(&b"Sample.java"[..]));
    assert!(sample.record_components().unwrap().map(|component| component.name).eq([&b"list"[..], b"number"]));
    assert_eq!(names(&sample, sample.nest_members().collect()), [b"Sample$1"]);
    assert_eq!(names(&sealed, sealed.permitted_subclasses().unwrap().collect()), [b"Sample"]);
    let outer = vec![anonymous.nest_host().unwrap(), anonymous.enclosing_method().unwrap().class];
    assert_eq!(names(&anonymous, outer), [b"Sample"; 2]);
    assert_eq!(anonymous.inner_classes().next().unwrap().inner_class, anonymous.this_class());
    assert_eq!(sample.bootstrap_method(1).unwrap().arguments.len(), 4);
    assert!(sample.bootstrap_method(2).is_none());

    assert!(sample.field(1).annotation_types().eq([b"LRich;"]));
    let large = sample.pool().get(sample.field(2).constant_value().unwrap());
    assert_eq!(large, Ok(jvm_classfile::Constant::Double(1e10)));
    let run = sample.methods().find(|method| method.name() == b"run").unwrap();
    assert_eq!(names(&sample, run.exceptions().collect()), [b"java/lang/Exception"]);
    assert_eq!(run.method_parameters().unwrap().len(), 2);
    let code = run.code().unwrap();
    assert_eq!((code.line_number(1), code.line_number(5)), (Some(13), Some(15)));
    assert_eq!(code.local_variables().count(), 6);
}
