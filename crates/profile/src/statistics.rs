//! Running totals that the rest of the VM does not keep.

use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use jvm_classfile::mutf8::to_string_lossy;
use jvm_runtime::events::{self, Event, EventKind};
use jvm_runtime::vm;
use parking_lot::Mutex;

#[derive(Clone)]
pub(crate) struct Statistics {
    /// Those from the cache count.
    pub(crate) compiled: u64,
    pub(crate) compiled_loops: u64,
    pub(crate) failed: u64,
    pub(crate) longest: Duration,
    pub(crate) last_compiled: Compiled,
    pub(crate) last_failed: Compiled,
    /// Why the last collection ran.
    pub(crate) last_cause: &'static str,
}

#[derive(Clone)]
pub(crate) struct Compiled {
    /// The class and the method, or nothing.
    pub(crate) name: String,
    pub(crate) bytecode_size: usize,
    pub(crate) is_loop: bool,
}

pub(crate) const NO_CAUSE: &str = "No GC";
const NONE: Compiled = Compiled { name: String::new(), bytecode_size: 0, is_loop: false };

static STATISTICS: Mutex<Statistics> = Mutex::new(Statistics {
    compiled: 0,
    compiled_loops: 0,
    failed: 0,
    longest: Duration::ZERO,
    last_compiled: NONE,
    last_failed: NONE,
    last_cause: NO_CAUSE,
});

pub(crate) fn listen() {
    events::listen(&[EventKind::Compilation, EventKind::Collected], |event| {
        let all = &mut *STATISTICS.lock();
        match *event {
            Event::Compilation { method, is_loop, started, outcome, .. } => {
                let last = if outcome.is_ok() { &mut all.last_compiled } else { &mut all.last_failed };
                last.name.clear();
                last.name.extend([to_string_lossy(method.class().name()), " ".into(), to_string_lossy(method.name())]);
                (last.bytecode_size, last.is_loop) = (method.code_size(), is_loop);
                *if outcome.is_ok() { &mut all.compiled } else { &mut all.failed } += 1;
                all.compiled_loops += u64::from(is_loop && outcome.is_ok());
                all.longest = all.longest.max(started.elapsed());
            }
            Event::Collected { record, .. } => all.last_cause = record.cause,
            _ => {}
        }
    });
}

pub(crate) fn statistics() -> Statistics {
    STATISTICS.lock().clone()
}

/// The time from 1970 to the start of the VM.
pub(crate) fn start_time() -> Duration {
    static START: LazyLock<Duration> =
        LazyLock::new(|| SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().saturating_sub(vm().started.elapsed()));
    *START
}
