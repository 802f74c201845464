//! What the recordings that are running want of the VM.

use std::sync::atomic::{AtomicBool, AtomicI64, AtomicUsize};

use parking_lot::Mutex;

use super::schema::FIRST_CLASS_ID;

/// Of one of the VM's types of event.
pub(super) struct Settings {
    pub(super) is_enabled: AtomicBool,
    pub(super) has_stack_trace: AtomicBool,
    /// Shorter events are left out. In ticks.
    pub(super) threshold: AtomicI64,
}

pub(super) static IS_RECORDING: AtomicBool = AtomicBool::new(false);
pub(super) static STACK_DEPTH: AtomicUsize = AtomicUsize::new(64);
/// The most bytes that wait for a file, or that a recording in memory keeps.
pub(super) static MEMORY_SIZE: AtomicUsize = AtomicUsize::new(10 << 20);
/// The size at which the library is asked to start another chunk.
pub(super) static CHUNK_SIZE: AtomicUsize = AtomicUsize::new(12 << 20);

/// The folder for the dump after a crash, unless that is the current one.
pub(super) static DUMP_PATH: Mutex<Option<String>> = Mutex::new(None);

static ALL: [Settings; FIRST_CLASS_ID as usize] = [const {
    Settings {
        is_enabled: AtomicBool::new(false),
        has_stack_trace: AtomicBool::new(false),
        threshold: AtomicI64::new(0),
    }
}; _];

pub(super) fn of(type_id: u64) -> Option<&'static Settings> {
    ALL.get(type_id as usize)
}
