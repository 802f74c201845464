//! What depends on x86-64 and its System V calling convention.

pub mod aes;
pub mod avx512;
pub mod c_calls;
pub mod c_entries;
mod context;
mod entry;
pub mod float_mode;
pub mod limbs;
pub mod mode_keepers;
pub mod processor;
pub mod stack;
pub mod transitions;
pub(crate) mod vectors;

pub use context::Context;

pub(crate) const ELF_MACHINE: object::elf::Machine = object::elf::EM_X86_64;

/// The size of the pages that [`crate::memory::prefer_huge_pages`] asks for.
pub const HUGE_PAGE: usize = 2 << 20;

#[inline(always)]
pub fn page_size() -> usize {
    4096
}
