//! Installed code, and what it assumes.

mod balance;
mod deopt_points;
mod dependencies;
mod installed;
mod memory;

pub use balance::has_balanced_monitors;
pub use deopt_points::{DeoptPoint, DeoptPoints, DeoptReason, FrameLayout, Resume, Source, VirtualObject};
pub use dependencies::{Assumption, unique_class, unique_method};
pub(crate) use dependencies::{join_hierarchy, leave_hierarchy, retarget};
pub(crate) use installed::{CODE_CACHE, begin_visit};
pub use installed::{
    COMPILE_TIME, CallSite, Code, Compilation, Debugging, INVALIDATIONS, InstallError, Position, Scope, all_code,
    code_used, install, installed_code,
};
pub use memory::CODE_CAPACITY;

/// What compiled code does vectors with, unless that is left to Cranelift.
pub fn vector_unit() -> Option<jvm_sys::vectors::Unit> {
    jvm_sys::vectors::Unit::detect(crate::flags().max_vector_size as usize)
}
