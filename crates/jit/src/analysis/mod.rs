//! Facts about a graph's shape that passes compute and then throw away.

mod cfg;
mod dominators;
mod liveness;
mod loops;
mod verify;

pub(crate) use cfg::Cfg;
pub(crate) use dominators::Dominators;
pub(crate) use liveness::Liveness;
pub(crate) use loops::{Loop, Loops};
pub(crate) use verify::verify;
