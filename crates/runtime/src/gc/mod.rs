//! The VM's side of garbage collection.

mod background;
mod backlog;
mod collect;
mod idle;
mod pause;
mod pressure;
mod references;
mod roots;
mod unload;

pub(crate) use background::help_cycle;
pub use background::marker_count;
pub(crate) use collect::{ask_for_cycle, collect_all_garbage, collect_and_retry, stress_point};
pub use collect::{collect_explicitly, collect_garbage};
pub(crate) use pause::collect;
pub(crate) use references::SOFT_REFERENCE;
pub use references::{has_pending_references, is_condemned, take_pending_references, wait_for_pending_references};
