//! Internal to `jvm`: what the VM needs of Linux and of the processor. It knows nothing of Java, and promises no stable
//! API.
//!
//! No other crate calls the C library or holds assembly. Callers name a subject, as in `jvm_sys::signal`, and never the
//! system or the processor whose folder it is in.

#[cfg(target_arch = "aarch64")]
mod aarch64;
pub mod aes;
pub mod c_calls;
pub mod c_entries;
pub mod float_mode;
pub mod limbs;
mod linux;
pub mod numbers;
pub mod stack;
pub mod transitions;
pub mod vectors;
#[cfg(target_arch = "x86_64")]
mod x86_64;

#[cfg(target_arch = "aarch64")]
use aarch64 as arch;
pub use arch::{Context, avx512, code, mode_keepers, names, page_size, processor};
pub use linux::*;
#[cfg(target_arch = "x86_64")]
use x86_64 as arch;

/// The size of the pages that [`memory::prefer_huge_pages`] asks for, where small ones have 4 KB.
pub const HUGE_PAGE: usize = 2 << 20;
