//! Internal to jvm: object layout, allocation and the collector.
//!
//! [`Heap`] is the entry point. It learns about objects through [`Shape`] and about roots through [`World`].

pub mod access;
mod allocate;
mod bitmap;
mod candidates;
mod cards;
mod collect;
mod compact;
mod cycle;
pub mod encoding;
mod geometry;
mod heap;
mod holes;
pub mod layout;
mod mark;
mod object;
mod old;
mod pacer;
mod pinned;
mod policy;
mod references;
mod regions;
mod shape;
mod slots;
mod stats;
mod sweep;
mod verify;
mod walk;
mod work;
mod world;
mod young;

pub use allocate::Tlab;
pub use collect::{Collection, Pause, Request, Scope, Verdict};
pub use cycle::Progress;
pub use geometry::ReserveError;
pub use heap::{Config, Heap};
pub use object::ObjPtr;
pub use shape::{Keep, Shape, ShapeKind, Strength};
pub use slots::{Hold, Slot, Slots};
pub use stats::{SpaceStats, Stats, Tally};
pub use world::{Classes, SoftClock, Visitor, World};

const KB: usize = 1 << 10;
const MB: usize = 1 << 20;
const GB: usize = 1 << 30;
