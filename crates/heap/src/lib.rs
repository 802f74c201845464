//! Internal to jvm: object layout, allocation and the collector.
//!
//! [`Heap`] is the entry point. It learns about objects through [`Shape`] and about roots through [`World`].

pub mod access;
mod bitmap;
mod buffers;
mod cards;
mod collect;
mod compact;
mod crew;
pub mod encoding;
mod geometry;
mod heap;
pub mod layout;
mod mark;
mod object;
mod pinned;
mod policy;
mod references;
mod shape;
mod slots;
mod space;
mod stats;
mod verify;
mod world;
mod young;

pub use collect::{Collection, Request};
pub use geometry::ReserveError;
pub use heap::{Config, Heap, Tlab};
pub use object::ObjPtr;
pub use shape::{Keep, Shape, ShapeKind, Strength};
pub use slots::{Slot, Slots};
pub use stats::{SpaceStats, Stats};
pub use world::{SoftClock, Visitor, World};

const KB: usize = 1 << 10;
const MB: usize = 1 << 20;
const GB: usize = 1 << 30;
