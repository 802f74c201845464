#![doc = include_str!("../README.md")]
#![deny(unsafe_code, missing_docs, clippy::missing_errors_doc)]
#![allow(clippy::mutable_key_type, reason = "handles hash by address or by name, and neither changes")]

mod access;
mod boot;
mod class;
mod constraints;
mod define;
mod describe;
mod dictionary;
mod error;
mod event;
mod flags;
mod handle;
mod host;
mod inert;
mod initialize;
mod layout;
mod link;
mod load;
mod loader;
mod member;
mod module;
mod names;
mod parse;
mod prepared;
mod redefine;
mod registry;
mod resolve;
mod sealing;
mod select;
mod source;
mod unload;
mod vtable;

pub use bytes::Bytes;
pub use jvm_classfile::descriptor::BasicType;

pub use access::{can_access_class, same_package};
pub use class::{Class, State};
pub use define::{Definition, Hidden, MAX_HIERARCHY_DEPTH, check_name_length};
pub use describe::{describe_cast, places as describe_places};
pub use error::{ErrorKind, LinkError};
pub use event::{Cause, Event, Observer};
pub use host::{Host, Rewritten, ThreadId};
pub use inert::InertHost;
pub use layout::{Contended, Layout};
pub use loader::{Loader, LoaderOptions};
pub use member::{Field, Method};
pub use module::{ExportTo, Module};
pub use prepared::{Preparation, Prepared};
pub use redefine::{Incompatibility, Replacement};
pub use registry::{Config, Registry, Verify};
pub use resolve::check_reference_kind;
pub use select::{Call, select_for_call, select_method, select_special};
pub use source::{Image, MAX_ENTRY_SIZE, Manifest, Source, read_class_file};
