//! Internal to `jvm`: how tools and people look into a running VM. It promises no stable API.
//!
//! Start at [`Services`], through which the crates below reach this one, and at [`start`].

mod attach;
mod commands;
pub mod crash;
mod flags;
mod heap_dump;
mod instrument;
mod jmx_agent;
mod management;
mod perf;
mod signals;
#[cfg(test)]
mod tests;

use bytes::Bytes;
use jvm_loader::Rewritten;
use jvm_natives::table::Table;
use jvm_runtime::redefine::Loading;
use jvm_runtime::{Thread, vm};

pub use instrument::{AgentJar, start_agents};

pub struct Services;

/// Starts what the options ask for in a VM that has booted. Returns false after explaining a failure on standard error.
pub fn start(thread: &mut Thread) -> bool {
    let options = &vm().options.troubleshooting;
    let texts =
        [options.print_command_line_flags.then(flags::command_line), options.print_flags_final.then(flags::table)];
    for text in texts.iter().flatten() {
        jvm_runtime::log::print(text);
    }
    if attach::starts_with_the_vm() {
        attach::start_listening();
    }
    let wants_agent = vm().options.properties.iter().any(|(key, _)| key.starts_with("com.sun.management"));
    let start = |thread: &mut Thread| {
        jmx_agent::call(thread, &jmx_agent::START, &[]).map_err(|_| jvm_jni::describe_exception(thread))
    };
    !wants_agent || thread.scope(|thread| start(thread).is_ok())
}

/// This crate's tables for JDK 17.
fn tables() -> impl Iterator<Item = &'static Table> {
    management::TABLES.iter().chain(instrument::TABLES).chain([&signals::TABLE, &perf::TABLE])
}

impl jvm_runtime::engine::Services for Services {
    fn transform(&self, thread: &mut Thread, class: Loading<'_>, bytes: Bytes) -> Rewritten {
        instrument::transform_loading(thread, class, bytes)
    }

    fn out_of_memory(&self, thread: &mut Thread, message: &str) {
        crash::out_of_memory(thread, message);
    }
}

impl jvm_jni::Services for Services {
    fn tables(&self) -> Vec<&'static Table> {
        tables().chain([&perf::LATER_TABLE]).collect()
    }

    fn native_prefixes(&self) -> Vec<Vec<u8>> {
        instrument::native_prefixes()
    }

    fn native_stack(&self) -> String {
        crash::native_stack()
    }

    fn abort(&self) -> ! {
        crash::abort()
    }

    fn vm_destroyed(&self) {
        attach::remove_files();
    }
}
