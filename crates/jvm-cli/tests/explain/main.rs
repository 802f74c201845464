//! What `jvm` explains, compared with snapshots. A case is a folder with a `case.sh`, as in `java-tests`.
//!
//! `UPDATE_SNAPSHOTS=1` rewrites the snapshots.

#[path = "../common/chromium.rs"]
mod chromium;
mod report;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use regex::Regex;
use tempfile::TempDir;

/// `$VM` logs its command and its standard error. `$LOGGED` logs any command's standard output too.
const PRELUDE: &str = r#"
    run_VM() { echo "\$ jvm $*" >>"$LOG"; "$JVM" "$@" 2>>"$LOG"; }
    logged() { "$@" >>"$LOG" || echo "exit status $?" >>"$LOG"; }
    quick='-J-XX:TieredStopAtLevel=1 -J-XX:+UseSerialGC'
    VM=run_VM LOGGED=logged JAVAC="javac $quick -encoding UTF-8" JAR="jar $quick"
"#;

/// For cases that apply the fixes. `fails` and `works` run a program, which must end that way. `as_told` runs the last
/// one that failed with the options that its fix gives.
const FIXING: &str = r#"
    set -e
    fails() { last=("$@"); if run_VM --explain=all "$@" >/dev/null; then return 1; fi; }
    works() { run_VM --explain=all "$@" >/dev/null; echo >>"$LOG"; }
    told() { sed -n "s/^  fix: .*$1//p" "$LOG" | tail -n 1; }
    as_told() { eval "works $(told 'run with ')" '"${last[@]}"'; }
    check() { logged run_VM --check-classpath "$@"; echo >>"$LOG"; }
    # write FILE TEXT: a source file below src, or another file.
    write() { case $1 in *.java) set -- "src/$1" "$2";; esac; mkdir -p "$(dirname "$1")"; printf "$2\n" >"$1"; }
    # take FOLDER PATH...: copies compiled classes.
    take() { mkdir -p "$1"; (to=$PWD/$1; shift; cd all; cp -R --parents "$@" "$to"); }
    pack() { $JAR cf "$1.jar" -C "$1" .; }
"#;

/// Makes `$VM` explain everything, and checks that this changes neither standard output nor the exit status.
const EXPLAINING: &str = r#"
    both() {
        plain=$("$JVM" "$@" 2>"$LOG.plain" && echo 0 || echo $?)
        explained=$(run_VM --explain=all "$@" && echo 0 || echo $?)
        [ "$plain" = "$explained" ] || echo "error[test]: the output changed from $plain to $explained" >>"$LOG"
        ! grep -E '^(error|warning|note)\[' "$LOG.plain" >>"$LOG"
        return "${explained##*$'\n'}"
    }
    VM=both
"#;

fn here() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/explain")
}

/// Runs a case in a copy of its folder, and gives that copy and the log.
fn run(case: &Path, prelude: &str) -> (TempDir, String) {
    let temporary = tempfile::tempdir().unwrap();
    let root = temporary.path().canonicalize().unwrap();
    let (folder, log) = (root.join("case"), root.join("log"));
    assert!(Command::new("cp").arg("-R").arg(case).arg(&folder).status().unwrap().success());
    let mut shell = Command::new("timeout");
    shell.args(["300", "bash", "-c", &format!("{PRELUDE}{prelude}. ./case.sh")]).current_dir(&folder);
    for variable in ["CLASSPATH", "JVM_CLASSPATH_APPEND", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"] {
        shell.env_remove(variable);
    }
    if let Some(home) = std::env::var_os("JAVA_HOME") {
        let path = std::env::var_os("PATH").unwrap_or_default();
        let folders = [Path::new(&home).join("bin")].into_iter().chain(std::env::split_paths(&path));
        shell.env("PATH", std::env::join_paths(folders).unwrap());
    }
    let output = shell
        .env("JVM", env!("CARGO_BIN_EXE_jvm"))
        .env("LOG", &log)
        .env("JVM_CACHE_DIR", "")
        .env("LC_ALL", "C.UTF-8")
        .output()
        .unwrap();
    let log = fs::read_to_string(log).unwrap_or_default().replace(&*folder.to_string_lossy(), "$CASE");
    assert!(output.status.success(), "{}\n{log}", String::from_utf8_lossy(&output.stderr));
    (temporary, log)
}

/// Without stack traces, the launcher's messages, and what differs between runs or builds of the JDK.
fn steady(text: &str) -> String {
    let replacements = [
        (
            r"(?m)^(\t(at |\.\.\. )|Caused by: |Exception in |Error: |\tjava\.lang\.|   public static|or a JavaFX|no main man).*\n",
            "",
        ),
        (r" \([\d.]+ ms without other classes\)", ""),
        (r"[\d.]+ ms", "N ms"),
        (r"(FutureTask|LauncherHelper)\.java:\d+", "$1.java:N"),
        (r"\$\$Lambda\$\d+/0x\w+", "$$$$Lambda"),
        (r"\d+ bytes, CRC-32 [0-9a-f]{8}", "N bytes, CRC-32 N"),
        (r"(?m)^(\$ .*\n)\n+", "$1"),
        (r"\n{3,}", "\n\n"),
    ];
    let replace =
        |text: String, (from, to): (&str, &str)| Regex::new(from).unwrap().replace_all(&text, to).into_owned();
    replacements.into_iter().fold(text.to_owned(), replace)
}

fn compare(name: &str, case: &Path, prelude: &str) {
    let (actual, snapshot) = (steady(&run(case, prelude).1), here().join(format!("snapshots/{name}.txt")));
    if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
        fs::write(&snapshot, &actual).unwrap();
    }
    let expected = fs::read_to_string(snapshot).unwrap();
    assert!(actual == expected, "{}", similar::TextDiff::from_lines(&expected, &actual).unified_diff());
}

macro_rules! cases {
    ($folder:literal, $prelude:expr, $($name:ident)*) => {$(
        #[test]
        fn $name() {
            let name = stringify!($name).replace('_', "-");
            compare(&name, &here().join($folder).join(&name), $prelude);
        }
    )*};
}

cases!("../../../../java-tests/field", EXPLAINING,
    cast_across_loaders dependency_too_new manifest_class_path plugin_loader_constraint shadowed_jar static_init_deadlock
    swallowed_init_failure thread_local_leak wrong_name);
cases!("cases", FIXING, services modules moved labels guards gate packaging);
cases!("cases", "", check files initialisation launcher leaks questions versions waits);

/// Each `console` block of the manual must be made of pieces of the snapshots.
#[test]
fn the_manual_shows_real_output() {
    let snapshots = fs::read_dir(here().join("snapshots")).unwrap();
    let all: String = snapshots.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    for page in ["README.md", "docs/explain.md", "docs/troubleshooting.md"] {
        let page = fs::read_to_string(here().join("../../../..").join(page)).unwrap();
        let blocks: Vec<_> = page.split("```console\n").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
        assert!(!blocks.is_empty());
        for piece in blocks.into_iter().flat_map(|block| block.split("\n\n")) {
            assert!(all.contains(&steady(piece)), "no snapshot has:\n{piece}");
        }
    }
}
