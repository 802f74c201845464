//! What depends on x86-64 and its System V calling convention.

pub(crate) mod aes;
pub mod avx512;
pub(crate) mod c_calls;
pub(crate) mod c_entries;
pub mod code;
mod context;
pub(crate) mod float_mode;
pub(crate) mod limbs;
pub mod mode_keepers;
pub mod processor;
pub(crate) mod stack;
pub(crate) mod transitions;
pub(crate) mod vectors;

pub use context::Context;

pub(crate) const ELF_MACHINE: object::elf::Machine = object::elf::EM_X86_64;

/// What others call this kind of processor.
pub mod names {
    pub const COMMON: &str = "x86-64";
    /// In Debian's folders of libraries.
    pub const TRIPLET: &str = "x86_64-linux-gnu";
    /// The folder of JDK 8's libraries.
    pub const JDK8_LIBRARIES: &str = "lib/amd64";
}

#[inline(always)]
pub fn page_size() -> usize {
    4096
}
