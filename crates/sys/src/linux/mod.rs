//! What depends on Linux and its C library.

pub mod allocator;
pub mod arena;
mod clock;
mod cpu_timer;
pub mod descriptors;
pub mod elf;
pub mod fence;
pub mod files;
pub mod futex;
pub mod library;
pub mod locale;
pub mod machine;
pub mod mapped_access;
mod mapped_file;
mod mapping;
pub mod memory;
pub mod posix;
pub mod process;
mod semaphore;
pub mod signal;
pub mod signal_chain;
pub mod signal_mask;
pub mod signal_safe;
pub mod signal_stack;
mod symbol_file;
pub mod thread;
mod transient_file;
pub mod user;

pub use clock::Clock;
pub use cpu_timer::CpuTimer;
pub use mapped_file::MappedFile;
pub use mapping::Mapping;
pub use semaphore::Semaphore;
pub use transient_file::TransientFile;
