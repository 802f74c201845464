//! What holds for the whole process: the options, the release of the JDK, the heap and the registry.

mod address_space;
mod flag;
mod free_ranges;
pub mod image;
pub mod interests;
pub mod log;
pub mod math;
mod options;
mod release;
mod vm;

pub use address_space::can_spare;
pub(crate) use address_space::can_spare_stack;
pub use flag::{Access, Flag, FlagKind, Flags, FormerFlag, Live, Origin, Setting, parse_size};
pub(crate) use free_ranges::FreeRanges;
pub use options::{Assertions, Mode, Options};
pub use release::{Choice, RELEASES, Release, release};
pub(crate) use release::{INJECTED_FIELDS, MainChoice, injected_type};
pub(crate) use vm::fail_to_boot;
pub use vm::{Vm, flags, vm};
