//! Internal to `jvm`: the JVM Tool Interface, for debuggers and native agents. It promises no stable API.
//!
//! Start at [`agents`], which loads them, and at `table`, which lists what they can call.

pub mod agents;
mod call;
mod capability;
pub mod class_files;
mod environment;
mod error;
mod events;
mod functions;
mod memory;
mod object_map;
mod phase;
mod raw_monitors;
pub mod search;
mod suspension;
mod table;
mod targets;
