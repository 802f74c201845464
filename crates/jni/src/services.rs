//! The calls that this crate makes upward.

use std::sync::OnceLock;

use jvm_natives::table::{Entry, Table};
use jvm_runtime::MethodRef;

/// What JNI needs of the VM's services.
pub trait Services: Sync {
    /// The native methods that they implement.
    fn tables(&self) -> Vec<&'static Table>;

    /// The prefixes that agents put before the names of native methods, the outermost last.
    fn native_prefixes(&self) -> Vec<Vec<u8>>;

    /// `GetEnv` for a version of the tool interface: the address of a new environment, or JNI's error.
    fn tool_environment(&self, version: i32) -> Result<usize, i32>;

    /// The address of a function in a native agent's library.
    fn agent_symbol(&self, name: &str) -> Option<usize>;

    /// The calling thread's native frames, one on each line.
    fn native_stack(&self) -> String;

    /// Ends the process as a crash does, with no report.
    fn abort(&self) -> !;

    /// `DestroyJavaVM` has ended the VM.
    fn vm_destroyed(&self);
}

struct Installed {
    services: &'static dyn Services,
    /// Every table besides those of `jvm-natives`.
    tables: Vec<&'static Table>,
}

static INSTALLED: OnceLock<Installed> = OnceLock::new();

/// Only the first call counts.
pub(crate) fn install(services: &'static dyn Services, own_tables: impl Iterator<Item = &'static Table>) {
    let tables = || own_tables.chain(services.tables()).collect();
    INSTALLED.get_or_init(|| Installed { services, tables: tables() });
}

fn installed() -> &'static Installed {
    INSTALLED.get().expect("the services are installed before the VM is created")
}

pub(crate) fn services() -> &'static dyn Services {
    installed().services
}

/// The VM's own implementation of a method of the class library.
pub(crate) fn built_in(method: MethodRef) -> Option<&'static Entry> {
    jvm_natives::find(method, &installed().tables)
}
