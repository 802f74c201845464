#![doc = include_str!("../README.md")]
#![allow(clippy::mutable_key_type, reason = "the loader's handles hash by address")]

mod check;
mod entry;
mod errors;
mod finding;
mod follow;
mod handlers;
mod heap;
mod hooks;
mod jar;
mod modules;
mod moved;
mod order;
mod parallel;
mod record;
mod report;
mod scene;
mod services;
mod settings;
mod waits;
mod watchdog;
mod why;
mod words;

pub use check::{CheckOptions, Format, Verdict, check_class_path};
pub use hooks::{Question, answer, initialization_deadlocks, initialization_locks};
pub use settings::{Launch, Mode, Options};

/// Starts the record. Call it before the VM is created.
pub fn install(options: Options, launch: Launch) {
    settings::install(options, launch, watchdog::wake);
    hooks::listen();
}
