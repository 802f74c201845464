//! Internal to `jvm`: threads, frames, handles, monitors, exceptions and linkage. It promises no stable API.
//!
//! Start at [`Thread`], which nearly every operation takes, and [`Vm`], the process-wide state. Code runs through the
//! traits in [`engine`], so this crate names neither the interpreter nor the compiler.

pub mod address_space;
mod alloc;
pub mod archive;
pub mod arrays;
pub mod backtrace;
pub mod balance;
pub mod boot;
mod bootstraps;
pub mod boxes;
pub mod call;
pub mod class;
pub mod code;
mod code_memory;
pub mod constants;
pub mod continuation;
pub mod define;
pub mod deopt;
pub mod dependencies;
pub mod dispatch;
pub mod engine;
pub mod exceptions;
mod exit;
pub mod field;
mod float_mode;
pub mod frame;
mod frame_contents;
pub mod gc;
mod handles;
pub mod helpers;
mod host;
pub mod inspect;
pub mod invoke;
pub mod known;
pub mod lifecycle;
pub mod loaders;
mod local_frames;
pub mod log;
pub mod math;
mod metaspace;
pub mod method;
mod modifiers;
pub mod monitor;
pub mod native;
mod object;
mod package_access;
pub mod park;
mod pressure;
pub mod profile;
mod quiet;
pub mod redefine;
pub mod references;
pub mod release;
mod requests;
pub mod safepoint;
mod strings;
pub mod thread;
pub mod usage;
mod verify;
mod vm;
pub mod waits;
pub mod walk;
pub mod witness;

pub use call::Value;
pub use class::{Class, ClassRef};
pub use define::{Definition, Hidden, VM_CLASS, all_classes, unloaded_count};
pub use exceptions::{Result, Thrown};
pub use field::{Field, FieldRef};
pub use handles::{Global, Local};
pub use jvm_classfile::descriptor::BasicType;
pub use jvm_loader::Cause;
pub use known::{KnownClass, KnownField, KnownMethod, Reference};
pub use method::{Method, MethodKind, MethodRef};
pub use object::{Obj, Primitive};
pub use thread::Thread;
pub use vm::{Mode, Options, Troubleshooting, Vm, vm};

/// The number of an instruction in a method's `FlatCode`.
pub type Pc = u32;
/// The offset of an instruction in the class file's `Code` attribute.
pub type Bci = u32;
