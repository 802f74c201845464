//! Internal to `jvm`: every crossing between Java and C. It promises no stable API.
//!
//! Start at [`Natives`], which finds the implementation of each native method.

mod binding;
mod entry;
mod env;
mod environment;
pub mod exports;
mod jvm;
mod leaf;
mod linker;
mod opening;
mod prefixes;
mod services;
mod shuffle;
pub mod tools;

pub use binding::Natives;
pub use entry::Env;
pub use env::native_methods::is_in_foreign_code;
pub use env::{
    as_daemon, describe_exception, destroy_vm, is_destroyed, is_supported as is_supported_version, leave_attached,
    new_direct_byte_buffer, with_thread,
};
pub use jvm::unsupported::throw as throw_unsupported;
pub use services::Services;
