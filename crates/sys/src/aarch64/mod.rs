//! What depends on AArch64 and its calling convention, AAPCS64.

pub(crate) mod aes;
pub mod avx512;
pub(crate) mod c_calls;
pub(crate) mod c_entries;
pub mod code;
mod context;
pub(crate) mod float_mode;
pub mod mode_keepers;
pub mod processor;
pub(crate) mod stack;
pub(crate) mod transitions;
pub(crate) mod vectors;

use std::sync::LazyLock;

pub use context::Context;

pub(crate) const ELF_MACHINE: object::elf::Machine = object::elf::EM_AARCH64;

/// What others call this kind of processor.
pub mod names {
    pub const COMMON: &str = "AArch64";
    /// In Debian's folders of libraries.
    pub const TRIPLET: &str = "aarch64-linux-gnu";
    /// The folder of JDK 8's libraries.
    pub const JDK8_LIBRARIES: &str = "lib/aarch64";
}

/// 4, 16 or 64 KB, as the kernel was built.
#[inline]
pub fn page_size() -> usize {
    // SAFETY: it has no preconditions.
    static SIZE: LazyLock<usize> = LazyLock::new(|| unsafe { libc::getauxval(libc::AT_PAGESZ) } as usize);
    *SIZE
}
