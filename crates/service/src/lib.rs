//! Internal to `jvm`: how tools and people look into a running VM. It promises no stable API.
//!
//! Start at [`Services`], through which the crates below reach this one, at [`listen`] and at [`start`].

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

use jvm_natives::table::Table;

use jvm_runtime::events::{Event, EventKind};
use jvm_runtime::{Thread, events, flags, vm};

pub use instrument::{AgentJar, start_agents};

pub struct Services;

/// Listens to the events that management and the flags for errors need. Call it before the VM is created.
pub fn listen() {
    events::listen(
        &[EventKind::OutOfMemory, EventKind::Collected, EventKind::ClassLogSwitched],
        |event| match *event {
            Event::ClassLogSwitched { is_on } => management::note_verbose_class(is_on),
            Event::OutOfMemory { ref mut thread, message } => crash::out_of_memory(thread, message),
            Event::Collected { record, .. } => {
                management::note_collection(record);
                signals::refresh_counters_soon();
            }
            _ => {}
        },
    );
}

/// Starts what the options ask for in a VM that has booted. Returns false after explaining a failure on standard error.
pub fn start(thread: &mut Thread) -> bool {
    let options = flags();
    let texts =
        [options.print_command_line_flags.then(flags::command_line), options.print_flags_final.then(flags::table)];
    for text in texts.iter().flatten() {
        jvm_runtime::base::log::print(text);
    }
    if attach::starts_with_the_vm() {
        attach::start_listening();
    }
    let wants_agent = options.management_server
        || vm().options.properties.iter().any(|(key, _)| key.starts_with("com.sun.management"));
    let start = |thread: &mut Thread| {
        jmx_agent::call(thread, &jmx_agent::START, &[]).map_err(|_| jvm_jni::describe_exception(thread))
    };
    !wants_agent || thread.scope(|thread| start(thread).is_ok())
}

/// This crate's tables for JDK 17.
fn tables() -> impl Iterator<Item = &'static Table> {
    management::TABLES.iter().chain(instrument::TABLES).chain([
        &signals::TABLE,
        &perf::TABLE,
        &jvm_profile::recorder::TABLE,
    ])
}

impl jvm_jni::Services for Services {
    fn tables(&self) -> Vec<&'static Table> {
        tables().chain([&perf::LATER_TABLE]).collect()
    }

    fn native_prefixes(&self) -> Vec<Vec<u8>> {
        jvm_jvmti::class_files::native_prefixes()
    }

    fn tool_environment(&self, version: i32) -> Result<usize, i32> {
        jvm_jvmti::agents::new_environment(version)
    }

    fn agent_symbol(&self, name: &str) -> Option<usize> {
        jvm_jvmti::agents::symbol(name)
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
