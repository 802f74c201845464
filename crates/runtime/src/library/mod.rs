//! The class library and its threads, from start to end.

mod attached;
mod boot;
mod census;
mod exit;
mod jdk8;
mod main_method;
mod threads;

pub use attached::Attached;
pub(crate) use attached::spawn_vm_thread;
pub use boot::{Parts, create, create_bare, create_inert};
pub use census::{Census, Counts, census};
pub use exit::{prepare_to_halt, shut_down};
pub use jdk8::deliver_references;
pub use main_method::{MainMethod, chosen_main_method};
pub use threads::{create_thread_object, start_thread, start_thread_with};
