//! The VM's half of the flight recorder. Recordings, settings and the repository of chunks are the library's.

mod chunk;
pub mod commands;
mod encoding;
mod event;
mod event_classes;
mod log;
mod natives;
mod observed;
mod periodic;
mod schema;
mod settings;
mod storage;
mod tape;
mod threads;
mod waits;
mod writers;

use std::sync::OnceLock;

use jvm_runtime::Thread;
use jvm_runtime::base::log::Log;
pub use log::LogRule;
pub use natives::TABLE;
pub use storage::dump_after_crash;

pub const OLDEST_RELEASE: u16 = 17;

#[derive(Default)]
pub struct Options {
    /// What follows each `-XX:StartFlightRecording`.
    pub recordings: Vec<String>,
    /// What follows each `-XX:FlightRecorderOptions`.
    pub configuration: Vec<String>,
    /// The output and the selectors of each `-Xlog`.
    pub logs: Vec<(Log, Vec<LogRule>)>,
}

static OPTIONS: OnceLock<Options> = OnceLock::new();

pub(crate) fn listen(mut options: Options) {
    log::set_outputs(std::mem::take(&mut options.logs));
    OPTIONS.get_or_init(|| options);
    event_classes::listen();
}

pub(crate) fn start(thread: &mut Thread) -> Result<(), String> {
    let Some(options) = OPTIONS.get() else { return Ok(()) };
    commands::start(thread, &options.configuration, &options.recordings)
}
