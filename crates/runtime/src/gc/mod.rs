//! The VM's side of garbage collection.

mod collect;
mod pressure;
mod references;
mod roots;
mod unload;

pub use collect::collect_garbage;
pub(crate) use collect::{collect, collect_all_garbage, collect_and_retry, stress_point};
pub(crate) use references::SOFT_REFERENCE;
pub use references::{has_pending_references, take_pending_references, wait_for_pending_references};
