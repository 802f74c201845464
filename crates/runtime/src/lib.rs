//! Internal to `jvm`: threads, frames, handles, monitors, exceptions and linkage. It promises no stable API.
//!
//! Each folder is a *room*, and the README lists them in their order. Start at [`Thread`], which nearly every operation
//! takes.

pub mod base;
pub mod call;
pub mod code;
pub mod compiled;
pub mod debug;
pub mod events;
pub mod gc;
pub mod inspect;
pub mod library;
pub mod link;
pub mod memory;
pub mod meta;
pub mod object;
pub mod sync;
pub mod thread;
pub mod throw;
mod upward;

pub use base::{Mode, Options, Vm, flags, release, vm};
pub use call::{KnownMethod, Load};
pub use jvm_classfile::descriptor::BasicType;
pub use jvm_loader::Cause;
pub use meta::{Class, ClassRef, Field, FieldRef, KnownClass, Method, MethodKind, MethodRef};
pub use object::{Global, KnownField, Obj, Primitive, Reference};
pub use thread::{Local, Result, Thread, Thrown, Value};

/// The number of an instruction in a method's `FlatCode`.
pub type Pc = u32;
/// The offset of an instruction in the class file's `Code` attribute.
pub type Bci = u32;
