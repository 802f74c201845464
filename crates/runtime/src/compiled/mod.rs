//! The runtime as compiled code calls it.

mod deoptimize;
mod helpers;

pub use helpers::Helper;
