//! The functions that agents call, by subject.

pub(crate) mod breakpoints;
pub(crate) mod classes;
pub(crate) mod extensions;
pub(crate) mod frames;
pub(crate) mod general;
pub(crate) mod groups;
pub(crate) mod heap;
pub(crate) mod members;
pub(crate) mod modules;
pub(crate) mod monitors;
pub(crate) mod references;
pub(crate) mod stacks;
pub(crate) mod system;
pub(crate) mod threads;
pub(crate) mod variables;
mod walk;
