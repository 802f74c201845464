//! Looking at the heap and at stopped threads, for tools and explanations.

mod frames;
mod heap;
mod references;
mod waits;

pub use frames::{interpreted_locals, locks_by_frame};
pub use heap::{Inspection, ThreadRoots, for_each_object, inspect_heap};
pub use references::{
    Edge, Root, for_each_root, for_each_root_of, for_each_strong_reference, has_default_value, static_reference,
    with_all_roots,
};
pub use waits::{OWNER, Owners, PARK_BLOCKER, SYNCHRONIZER, Wait, cycles};
