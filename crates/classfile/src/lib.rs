#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]
#![warn(missing_docs, clippy::missing_errors_doc)]

pub mod access;
pub mod attribute;
pub mod bytecode;
mod class;
mod code;
pub mod descriptor;
mod disassemble;
mod error;
pub mod flat;
pub mod format;
pub mod model;
pub mod mutf8;
pub mod opcode;
mod pool;
mod reader;
pub mod signature;
mod subroutines;

pub use attribute::{Attribute, Attributes};
pub use class::{ClassFile, Member, peek_version};
pub use code::{Code, ExceptionHandler};
pub use descriptor::BasicType;
pub use disassemble::disassemble;
pub use error::{Error, ErrorKind, Result};
pub use format::FormatError;
pub use pool::{Constant, ConstantPool, DynamicRef, MemberKind, MemberRef, reference_kind, tag};
pub use reader::{Record, Table};
