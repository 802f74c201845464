//! Internal to `jvm`: what the VM needs of Linux and of the processor. It knows nothing of Java, and promises no stable
//! API.
//!
//! No other crate calls the C library or holds assembly. Callers name a subject, as in `jvm_sys::signal`, and never the
//! system or the processor whose folder it is in.

mod linux;
pub mod vectors;
mod x86_64;

pub use linux::*;
pub use x86_64::*;
