//! The calls that a room makes to one above it. No other file of a room may name a higher one.

// Allocating may collect, and so may defining a class.
pub(crate) use crate::gc::{
    ask_for_cycle, collect_all_garbage, collect_and_retry, collect_garbage, help_cycle, stress_point,
};
// A continuation that keeps its stack is a root, even if nothing can resume it.
pub(crate) use crate::call::freeze_for_room;
// Throwing makes an object, and usually runs its constructor.
pub(crate) use crate::{call::construct_exception, memory::unconstructed_error};
// Allocating and calling need classes that may not be there yet, and one error names the method that a call resolved to.
pub(crate) use crate::link::{
    array_class, class_for_descriptor, initialize, link_class, require_class, resolved_callee,
};
// A method with no compiled code has the one for its entry, and thawed frames return to the other.
pub(crate) use crate::call::{landing, runtime_entry};
// The collector starts threads of its own.
pub(crate) use crate::library::spawn_vm_thread;
