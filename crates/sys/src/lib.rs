//! Internal to `jvm`: what the VM needs of Linux and of the processor. It knows nothing of Java, and promises no stable
//! API.

pub mod allocator;
pub mod descriptors;
pub mod machine;
mod mapping;
pub mod signal_mask;
pub mod signal_stack;
pub mod thread;
mod transient_file;

pub use mapping::Mapping;
pub use transient_file::TransientFile;

pub fn page_size() -> usize {
    // SAFETY: `sysconf` has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}
