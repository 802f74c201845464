//! When a run writes to the cache: now and then, as it may be killed, and when its process exits.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use jvm_cache::Folder;
use jvm_runtime::Vm;
use parking_lot::Mutex;

use super::programs::Program;
use super::{Location, snapshot};

/// The time between two saves is a fifth of the run so far, within these bounds.
const PERIOD: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(30)];
/// Saving takes no more than one part in so many of the time.
const RESTRAINT: u32 = 40;
/// How long an exit waits for a save that is under way.
const PATIENCE: Duration = Duration::from_secs(1);
const STACK_SIZE: usize = 256 << 10;

struct Saver {
    location: Location,
    program: Program,
    /// A child that C code has forked inherits the exit handler.
    process: u32,
    turn: Mutex<()>,
}

static SAVER: OnceLock<Saver> = OnceLock::new();

/// The process saves by itself, so nothing outlives it.
pub(super) fn begin(location: Location, program: Program) {
    extern "C" fn save_at_exit() {
        if let Some(saver) = SAVER.get().filter(|saver| saver.process == std::process::id()) {
            // The turn is kept, as the process would end in the middle of a later save.
            std::mem::forget(saver.turn.try_lock_for(PATIENCE).inspect(|_| saver.save()));
        }
    }
    let saver = SAVER.get_or_init(|| Saver { location, program, process: std::process::id(), turn: Mutex::new(()) });
    jvm_sys::process::at_exit(save_at_exit);
    // Without the thread, there is still the save at exit.
    let _ = jvm_sys::thread::spawn("cache", STACK_SIZE, || {
        jvm_archive::cache().inspect(|cache| cache.read_ahead());
        saver.save_now_and_then()
    });
}

impl Saver {
    fn save_now_and_then(&self) -> ! {
        let (started, mut cost) = (Instant::now(), Duration::ZERO);
        loop {
            std::thread::sleep((started.elapsed() / 5).max(cost * RESTRAINT).clamp(PERIOD[0], PERIOD[1]));
            let (_turn, before) = (self.turn.lock(), jvm_sys::Clock::THREAD.nanoseconds());
            self.save();
            let spent = jvm_sys::Clock::THREAD.nanoseconds().zip(before).map_or(0, |(now, before)| now - before);
            cost = Duration::from_nanos(spent as u64);
        }
    }

    fn save(&self) {
        let Some((cache, vm)) = jvm_archive::cache().zip(Vm::get()) else { return };
        let has_learned = vm.is_booted() && cache.is_worth_saving(vm.started.elapsed());
        let Location { folder, library, .. } = &self.location;
        let stores = [
            (*library, cache.is_library_damaged()),
            (snapshot::name_for(self.program.name), cache.is_snapshot_damaged()),
        ];
        let damaged: Vec<_> = stores.into_iter().filter(|&(name, is_damaged)| is_damaged && folder.has(name)).collect();
        if !has_learned && damaged.is_empty() {
            return;
        }
        let saved = folder.writer(Folder::PATIENCE).and_then(|writer| {
            damaged.iter().try_for_each(|&(name, _)| writer.remove(name))?;
            cache.save(&writer)?;
            self.program.enrol(&self.location, &writer)?;
            writer.shrink_to(Folder::LIMIT)
        });
        // The next run is then as slow as this one.
        saved.unwrap_or_else(|error| tracing::debug!(%error, "the cache could not be written"));
    }
}
