//! Internal to `jvm`: the native methods of the class library that the VM implements, in Rust. It promises no stable API.
//!
//! Start at [`find`], which looks a method up in the [`table`]s.

pub mod lang;
mod release;
pub mod system;
pub mod table;

pub use release::{find, tables};
