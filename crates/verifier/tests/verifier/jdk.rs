//! Real class files, from an installed JDK.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

pub fn home() -> PathBuf {
    let on_path = || {
        let java = env::split_paths(&env::var_os("PATH")?).find_map(|dir| dir.join("java").canonicalize().ok())?;
        Some(java.parent()?.parent()?.to_owned())
    };
    let home = env::var_os("JAVA_HOME").map(PathBuf::from).or_else(on_path);
    home.and_then(|home| home.canonicalize().ok()).expect("these tests need a JDK: set JAVA_HOME")
}

/// Runs one of the JDK's tools, and returns what it prints.
pub fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into()
}

/// Every class file in a JDK, sorted by its path (`module/package/Name.class`).
pub fn classes(home: &Path) -> Vec<(String, Vec<u8>)> {
    let root = tempfile::tempdir().unwrap();
    let mut jimage = Command::new(home.join("bin/jimage"));
    run(jimage.args(["extract", "--dir"]).arg(root.path()).arg(home.join("lib/modules")));
    let (mut pending, mut classes) = (vec![root.path().to_owned()], Vec::new());
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|extension| extension == "class") {
            classes.push((path.strip_prefix(root.path()).unwrap().display().to_string(), fs::read(&path).unwrap()));
        }
    }
    assert!(classes.len() > 5000);
    classes.sort();
    classes
}
