//! How `--make-jdk` fails, and how a link called `java` finds a JDK. The fixtures in `embedding/` use made homes.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use super::{jvm, run};

fn names(folder: &Path) -> Vec<String> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

#[test]
fn a_folder_that_is_not_empty_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("notes"), "mine").unwrap();
    for (target, reason) in [(".", "not empty"), ("notes", "Not a directory"), ("notes/below", "Not a directory")] {
        let [_, err] = run(&mut jvm(folder.path(), &["--make-jdk", target]), 1);
        assert!(err.contains(reason), "{err}");
    }
    assert_eq!(names(folder.path()), ["notes"]);
}

#[test]
fn a_failure_leaves_nothing_behind() {
    let folder = tempfile::tempdir().unwrap();
    for target in [".", "deep/below"] {
        let mut full = Command::new("sh");
        full.args([
            "-c",
            r#"trap "" XFSZ; ulimit -f 999; exec "$0" --make-jdk "$1""#,
            env!("CARGO_BIN_EXE_jvm"),
            target,
        ]);
        assert!(run(full.current_dir(&folder), 1)[1].contains("File too large"));
        assert_eq!(names(folder.path()), [""; 0]);
    }
}

#[test]
fn a_link_called_java_looks_past_itself_for_a_jdk() {
    let [_, settings] = run(&mut jvm(Path::new("."), &["-XshowSettings:properties", "-version"]), 0);
    let home = settings.lines().find_map(|line| line.trim().strip_prefix("java.home = ")).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let [own, tools] = ["bin", "tools"].map(|name| folder.path().join(name));
    for (place, name, target) in
        [(&own, "java", env!("CARGO_BIN_EXE_jvm")), (&tools, "javac", &format!("{home}/bin/javac"))]
    {
        fs::create_dir(place).unwrap();
        symlink(target, place.join(name)).unwrap();
    }
    // Scripts set JAVA_HOME to the folder above that of `java`.
    for (later, java_home) in [(Path::new(home).join("bin"), Path::new("")), (tools, folder.path())] {
        let mut java = Command::new(own.join("java"));
        java.env("PATH", std::env::join_paths([&own, &later]).unwrap()).env("JAVA_HOME", java_home);
        let [_, err] = run(java.env("JVM_CACHE_DIR", "").args(["-XshowSettings:properties", "-version"]), 0);
        assert!(err.contains(&format!("java.home = {home}\n")), "{err}");
    }
}
