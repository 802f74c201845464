//! Verdicts from HotSpot and from this crate, in one form.

use std::collections::BTreeMap;
use std::process::Command;
use std::sync::LazyLock;

use jvm_classfile::{ClassFile, format};
use jvm_verifier::{Classes, Error, ErrorKind};

use crate::jdk;

/// The JDK's classes by name.
pub static LIBRARY: LazyLock<BTreeMap<String, Vec<u8>>> = LazyLock::new(|| {
    let name = |path: &str| path.split_once('/').unwrap().1.trim_end_matches(".class").to_owned();
    jdk::classes(&jdk::home()).into_iter().map(|(path, bytes)| (name(&path), bytes)).collect()
});

/// A copy of `java.util` under a name that any loader may define.
pub static SEEDS: LazyLock<BTreeMap<String, Vec<u8>>> = LazyLock::new(|| {
    let originals = LIBRARY.iter().filter(|(name, _)| name.starts_with("java/util/"));
    let rename = |bytes: &[u8]| {
        let mut renamed = bytes.to_vec();
        for (at, _) in bytes.windows(10).enumerate().filter(|(_, window)| window == b"java/util/") {
            renamed[at..at + 4].copy_from_slice(b"seed");
        }
        renamed
    };
    originals.map(|(name, bytes)| (name.replacen("java", "seed", 1), rename(bytes))).collect()
});

pub fn classes<'a>() -> Classes<&'a [u8], impl FnMut(&str) -> Option<&'a [u8]>> {
    Classes::new(|name: &str| LIBRARY.get(name).or_else(|| SEEDS.get(name)).map(Vec::as_slice))
}

#[derive(Debug, PartialEq, Eq)]
pub struct Verdict {
    /// The error's simple name, `OK`, or `Undefined` for a failure that is the class loader's business.
    pub kind: String,
    /// The message, with tabs for line ends.
    pub message: String,
}

impl Verdict {
    pub fn summary(&self) -> &str {
        self.message.split('\t').next().unwrap()
    }
}

pub fn ours(bytes: &[u8]) -> Verdict {
    let (kind, message) = match format::check(bytes, None) {
        Err(error) => (if error.is_module() { "Undefined" } else { "ClassFormatError" }, error.to_string()),
        Ok(()) => match classes().verify(&ClassFile::parse(bytes).unwrap()) {
            Ok(()) => ("OK", String::new()),
            Err(Error::Verify(error)) if error.kind() == ErrorKind::Verify => ("VerifyError", error.to_string()),
            Err(Error::Verify(error)) => ("ClassFormatError", error.to_string()),
            Err(Error::Hierarchy(error)) => ("NoClassDefFoundError", error.to_string()),
        },
    };
    Verdict { kind: kind.into(), message: message.replace('\n', "\t").replace('\r', " ") }
}

pub fn hotspot(classes: &[Vec<u8>]) -> Vec<Verdict> {
    let mut pack = ((SEEDS.len() + classes.len()) as u32).to_be_bytes().to_vec();
    for (name, bytes) in
        SEEDS.iter().map(|(name, bytes)| (&name[..], bytes)).chain(classes.iter().map(|bytes| ("", bytes)))
    {
        pack.extend(
            [&(name.len() as u16).to_be_bytes(), name.as_bytes(), &(bytes.len() as u32).to_be_bytes(), bytes].concat(),
        );
    }
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("pack"), pack).unwrap();
    let judge = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/verifier/Judge.java");
    let mut java = Command::new(jdk::home().join("bin/java"));
    java.args(["-XX:TieredStopAtLevel=1", "--add-opens=java.base/java.lang.invoke=ALL-UNNAMED", judge, "pack"]);
    let output = jdk::run(java.current_dir(dir.path()));
    let lines = output.lines().map(|line| line.split_once(": ").unwrap());
    let verdicts: Vec<_> =
        lines.map(|(kind, message)| Verdict { kind: kind.into(), message: message.into() }).collect();
    assert_eq!(verdicts.len(), classes.len());
    verdicts
}
