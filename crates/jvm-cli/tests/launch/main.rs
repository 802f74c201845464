//! Runs the `jvm` binary on programs that the JDK's `javac` compiles.

mod cache;
#[path = "../common/chromium.rs"]
mod chromium;
mod home;
mod profile;
mod snapshot;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use tempfile::TempDir;

/// Uses the JDK's native libraries for files, zip and the network, then prints the process's memory map.
const MAPS: &str = r#"
public class Maps {
    public static void main(String[] args) throws Exception {
        new java.util.zip.CRC32().update(1);
        java.net.InetAddress.getLoopbackAddress();
        System.out.write(java.nio.file.Files.readAllBytes(java.nio.file.Path.of("/proc/self/maps")));
        System.out.flush();
    }
}"#;

fn compile(class: &str, source: &str) -> TempDir {
    compile_with(class, source, &[])
}

fn compile_with(class: &str, source: &str, options: &[&str]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join(format!("{class}.java"));
    std::fs::write(&file, source).unwrap();
    run(tool("javac", folder.path()).args(options).arg(&file), 0);
    folder
}

fn tool(name: &str, folder: &Path) -> Command {
    let mut command = Command::new(
        std::env::var_os("JAVA_HOME").map_or(name.into(), |home| PathBuf::from(home).join("bin").join(name)),
    );
    command.current_dir(folder).args(["-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC"]);
    command
}

fn jvm(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_jvm"));
    for variable in ["CLASSPATH", "JVM_CLASSPATH_APPEND", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"] {
        command.env_remove(variable);
    }
    command.current_dir(folder).env("JVM_CACHE_DIR", "").args(arguments);
    command
}

/// Checks the exit status, and returns standard output and standard error.
fn run(command: &mut Command, expected: i32) -> [String; 2] {
    let Output { status, stdout, stderr } = command.output().unwrap();
    let streams = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(status.code(), Some(expected), "{streams:?}");
    streams
}

#[test]
fn hotspot_is_never_mapped() {
    let folder = compile("Maps", MAPS);
    let [maps, _] = run(&mut jvm(folder.path(), &["Maps"]), 0);
    let libjava = maps.lines().find(|line| line.ends_with("/libjava.so")).expect("libjava is mapped");
    let hotspot = Path::new(&libjava[libjava.find('/').unwrap()..]).with_file_name("server");
    // The dynamic linker must not take HotSpot even when it is on the search path.
    let [tempted, _] = run(jvm(folder.path(), &["Maps"]).env("LD_LIBRARY_PATH", hotspot), 0);
    for maps in [maps, tempted] {
        assert!(["/libnio.so", "/libnet.so", "/libzip.so"].iter().all(|library| maps.contains(library)), "{maps}");
        assert!(!maps.contains("libjvm.so"), "{maps}");
    }
}

#[test]
fn a_source_file_stands_in_for_a_missing_class() {
    let source =
        |word| format!("class Say {{ public static void main(String[] a) {{ System.out.print(a[0] + {word}); }} }}");
    let folder = compile("Say", &source(1));
    std::fs::write(folder.path().join("Say.java"), source(2)).unwrap();
    assert_eq!(run(&mut jvm(folder.path(), &["Say", "class "]), 0)[0], "class 1");
    std::fs::remove_file(folder.path().join("Say.class")).unwrap();
    assert_eq!(run(&mut jvm(folder.path(), &["Say", "source "]), 0)[0], "source 2");
}

#[test]
fn the_boot_loader_takes_appended_and_patched_classes() {
    let source = "package sun.launcher; public class Extra { public static void main(String[] a) { \
        System.out.print(Extra.class.getModule().getName()); System.out.print(Extra.class.getClassLoader()); } }";
    let folder = compile_with("Extra", source, &["--patch-module", "java.base=.", "-d", "patch"]);
    let patched = ["--patch-module", "java.base=absent:patch", "-m", "java.base/sun.launcher.Extra"];
    assert_eq!(run(&mut jvm(folder.path(), &patched), 0)[0], "java.basenull");

    let folder = compile("Extra", source.trim_start_matches("package sun.launcher;"));
    assert_eq!(run(&mut jvm(folder.path(), &["-Xbootclasspath/a:absent:.", "Extra"]), 0)[0], "nullnull");
}

#[test]
fn the_version_names_the_release_and_this_vm() {
    let [out, err] = run(&mut jvm(Path::new("."), &["-version"]), 0);
    assert!(
        out.is_empty()
            && err.contains(" version \"17")
            && err.contains("\nOpenJDK-compatible jvm 64-Bit Server VM (build 17"),
        "{err}"
    );
}

#[test]
fn a_missing_jdk_is_explained() {
    let [_, err] = run(jvm(Path::new("."), &["Main"]).env_remove("JAVA_HOME").env("PATH", "/absent"), 1);
    assert!(err.contains("not found in /absent") && err.contains("apt install"), "{err}");
}

#[test]
fn a_link_called_java_shows_that_name() {
    let folder = tempfile::tempdir().unwrap();
    let link = folder.path().join("java");
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_jvm"), &link).unwrap();
    assert!(run(&mut Command::new(link), 1)[1].starts_with("Usage: java [options]"));
    assert!(run(&mut jvm(folder.path(), &[]), 1)[1].starts_with("Usage: jvm [options]"));
}
