//! Internal to `jvm`: measuring a running program. It promises no stable API.
//!
//! Start at [`listen`] and [`start`]. Until a tool or an option asks for more, it only counts compilations.

mod async_trace;
pub mod counters;
pub mod flames;
pub mod native_memory;
pub mod recorder;
mod sampler;
mod statistics;
mod system;

use std::path::PathBuf;
use std::sync::OnceLock;

use jvm_runtime::Thread;

/// What the command line asks for.
#[derive(Default)]
pub struct Options {
    /// `--profile`
    pub page: Option<PathBuf>,
    pub recorder: recorder::Options,
}

static PAGE: OnceLock<PathBuf> = OnceLock::new();

/// Call it before the VM is created.
pub fn listen(options: Options) {
    statistics::listen();
    recorder::listen(options.recorder);
    if let Some(page) = options.page {
        PAGE.get_or_init(|| page);
    }
}

/// Starts what the options ask for in a VM that has booted, or says why it cannot.
pub fn start(thread: &mut Thread) -> Result<(), String> {
    if let Some(page) = PAGE.get() {
        flames::profile_until_exit(thread, page)?;
    }
    recorder::start(thread)
}
