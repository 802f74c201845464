//! The crate's tests. They build their class files in memory, and run no VM but the reference.

mod builder;
mod hotspot;
mod initializing;
mod layout;
mod loading;
mod mock;
mod modules;
mod prepared;
mod sources;
mod unloading;

use std::env;
use std::path::PathBuf;

/// The JDK from `JAVA_HOME`, or else the one whose `java` is on `PATH`.
fn java_home() -> PathBuf {
    env::var_os("JAVA_HOME").map(PathBuf::from).unwrap_or_else(|| {
        let path = env::var_os("PATH").unwrap_or_default();
        let java = env::split_paths(&path).find_map(|directory| directory.join("java").canonicalize().ok());
        java.expect("these tests need JDK 17: set JAVA_HOME").ancestors().nth(2).unwrap().to_owned()
    })
}
