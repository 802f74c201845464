//! For the build scripts of `jvm` and `libjvm.so`: has the linker put the functions that a start runs side by side. Spread over the
//! program they would bring nearly all of its pages into memory, as a fault maps the neighbouring pages too.

use std::env;
use std::path::PathBuf;

/// `cargo xtask layout` writes it. A name that no function has any more does no harm.
const FUNCTIONS: &str = include_str!("functions.txt");

/// Gives the linker's option, if this build has a use for it.
pub(crate) fn option() -> Option<String> {
    // Not every linker reads scripts, so a build that chooses its own goes without.
    let has_own_linker =
        env::var_os("RUSTC_LINKER").is_some() || env::var("CARGO_ENCODED_RUSTFLAGS").ok()?.contains("link");
    if has_own_linker || env::var("PROFILE").ok()? != "release" {
        return None;
    }
    // A name ends in a hash, which changes with the compiler and the dependencies. Without it, it stands for every instance
    // of a generic function.
    let stems = FUNCTIONS.lines().filter_map(|name| Some(name.rsplit_once("17h")?.0));
    let rules: String =
        FUNCTIONS.lines().chain(stems).map(|name| format!("*(.text.{name}* .text.unlikely.{name}*)\n")).collect();
    let path = PathBuf::from(env::var_os("OUT_DIR")?).join("layout.ld");
    let script = format!("SECTIONS {{ .text.start : {{\n{rules}}} }} INSERT BEFORE .text;\n");
    std::fs::write(&path, script).expect("cargo has made the folder");
    Some(format!("-T{}", path.display()))
}
