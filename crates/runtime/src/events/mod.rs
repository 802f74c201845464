//! The one stream of events, which explanations, logs, agents and management listen to.

mod event;
mod listeners;

pub use event::{CollectionRecord, Event, EventKind, Stage, Transition, Wait, Why};
pub use listeners::{Listening, deliver, is_wanted, listen};
