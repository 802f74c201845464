//! The events that agents get, made from those of the runtime's stream.

mod allocations;
mod background;
mod class_hook;
mod enabling;
mod kinds;
mod listener;
mod post;

pub(crate) use allocations::set_sampling_interval;
pub(crate) use background::{generate, report_freed, reports_freed};
pub(crate) use enabling::{forget_thread_wishes, set_callbacks, set_extension_callback, set_mode, update};
pub(crate) use kinds::Kind;
pub(crate) use listener::{go_live, listen};
