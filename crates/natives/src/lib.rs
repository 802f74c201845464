//! Internal to `jvm`: JNI, the `JVM_*` functions and `Unsafe`. It promises no stable API.
//!
//! Start at [`Natives`], which finds the implementation of each native method.

mod abi;
mod attach;
mod binding;
pub mod crash;
mod export;
mod foreign;
mod forwarded;
mod heap_dump;
mod instrument;
mod jio;
mod jni;
mod lang;
mod library;
mod linker;
mod management;
mod release;
mod stand_in;
mod system;
mod table;
#[cfg(test)]
mod tests;
mod unsupported;

pub use binding::Natives;
pub use instrument::{AgentJar, start_agents};
pub use jni::{destroy_vm, is_destroyed, is_supported as is_supported_version, leave_attached, with_thread};
pub use management::start_services;
pub use system::process::set_exit_hook;
