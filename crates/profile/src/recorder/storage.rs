//! Where the tape goes: to the chunk that the library has named, or else to a ring in memory.
//!
//! Only the library's own threads and the recorder's wait for the disk. If it is slow or full, events are dropped.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicUsize};
use std::sync::{Arc, LazyLock};
use std::time::{Instant, SystemTime};

use jvm_runtime::thread::native_stack_size;
use jvm_runtime::{KnownClass, KnownField, Reference, Thread, sync};
use jvm_sys::Semaphore;
use parking_lot::{Mutex, MutexGuard};

use super::chunk::{Chunk, Description, Moment, Occasion};
use super::encoding::ticks;
use super::event::wanted;
use super::settings::{CHUNK_SIZE, DUMP_PATH, IS_RECORDING, MEMORY_SIZE};
use super::tape::{DUE, LOST, Segment, TAPE};
use super::{log, writers};
use crate::sampler::cpu;

pub(super) static LIBRARY: KnownClass = KnownClass::new("jdk/jfr/internal/JVM");

#[derive(Default)]
enum Destination {
    #[default]
    Memory,
    File(PathBuf, Chunk),
    /// The chunk could not be written.
    Nowhere,
}

#[derive(Default)]
struct Storage {
    destination: Destination,
    /// Each is a whole generation. The oldest comes first.
    kept: VecDeque<Segment>,
    /// Whether the last chunk could not be written either.
    has_warned: bool,
}

/// A thread waits for it only while standing aside.
static STORAGE: LazyLock<Mutex<Storage>> = LazyLock::new(Mutex::default);
static DESCRIPTION: Mutex<Option<Description>> = Mutex::new(None);
/// In nanoseconds since 1970.
pub(super) static CHUNK_START: AtomicI64 = AtomicI64::new(0);
/// Whether the library should start another chunk.
pub(super) static IS_CHUNK_FULL: AtomicBool = AtomicBool::new(false);

pub(super) fn set_description(types: Vec<u8>) {
    let description = &mut *DESCRIPTION.lock();
    *description = Some((description.as_ref().map_or(1, |last| last.0 + 1), Arc::from(types)));
}

pub(super) fn nanoseconds_since_1970() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as i64
}

/// Chunks are told apart by their start, so it is after the last one's even if the clock has been put back.
fn now() -> Moment {
    Moment { nanoseconds: nanoseconds_since_1970().max(CHUNK_START.load(Relaxed) + 1), ticks: ticks(Instant::now()) }
}

fn lock(thread: &mut Thread) -> MutexGuard<'static, Storage> {
    thread.aside(|| STORAGE.lock())
}

/// Takes all that has been recorded.
fn take(thread: &Thread) -> Segment {
    cpu::hand_over(thread);
    writers::collect();
    TAPE.lock().take()
}

/// The same, and starts a generation. Gives the moment too.
fn take_generation(thread: &mut Thread) -> (Segment, Moment) {
    let taken = thread.stop_the_world(|thread, _| {
        writers::finish_commits(thread);
        let taken = (take(thread), now());
        TAPE.lock().start_generation();
        writers::start_generation(thread);
        taken
    });
    writers::finish_starting_generation(thread);
    taken
}

fn report_loss(thread: &Thread) {
    static TOTAL: AtomicUsize = AtomicUsize::new(0);
    let amount = LOST.swap(0, Relaxed);
    let total = TOTAL.fetch_add(amount, Relaxed) + amount;
    if let Some(event) = wanted("jdk.DataLoss").filter(|_| amount != 0) {
        event.write(thread, &[("amount", amount.into()), ("total", total.into())]);
    }
}

impl Storage {
    /// Does nothing without a chunk. The thread stands aside.
    fn write(&mut self, write: impl FnOnce(&mut Chunk) -> io::Result<()>) {
        let Destination::File(_, chunk) = &mut self.destination else { return };
        let outcome = write(chunk);
        IS_CHUNK_FULL.store(chunk.size() > CHUNK_SIZE.load(Relaxed) as u64, Relaxed);
        if let Err(error) = outcome
            && let Destination::File(path, chunk) = std::mem::take(&mut self.destination)
        {
            chunk.abandon();
            self.fail(&path, &error);
        }
    }

    fn fail(&mut self, path: &Path, error: &io::Error) {
        self.destination = Destination::Nowhere;
        IS_CHUNK_FULL.store(false, Relaxed);
        if !std::mem::replace(&mut self.has_warned, true) {
            log::warn(&format!("Events are being lost, as {} could not be written: {error}", path.display()));
        }
    }

    fn publish(&mut self, segment: &Segment, now: Moment, occasion: Occasion) {
        let description = DESCRIPTION.lock().clone();
        self.write(|chunk| {
            chunk.add(segment, now.ticks)?;
            chunk.publish(&description.ok_or(io::ErrorKind::InvalidData)?, now, occasion)
        });
    }

    /// Starts a chunk, with what has been kept in memory.
    fn open(&mut self, path: PathBuf, start: Moment) {
        match Chunk::create(&path, start) {
            Ok(chunk) => self.destination = Destination::File(path, chunk),
            Err(error) => return self.fail(&path, &error),
        }
        for segment in std::mem::take(&mut self.kept) {
            self.write(|chunk| chunk.add(&segment, start.ticks));
        }
        self.publish(&Segment::default(), start, Occasion::Start);
    }

    /// Finishes the chunk, if there is one, and gives the moment at which the next starts.
    fn finish(&mut self, thread: &mut Thread) -> Moment {
        if matches!(self.destination, Destination::Memory) {
            return now();
        }
        let (segment, end) = take_generation(thread);
        thread.aside(|| {
            self.publish(&segment, end, Occasion::End);
            self.has_warned &= matches!(std::mem::take(&mut self.destination), Destination::Nowhere);
        });
        IS_CHUNK_FULL.store(false, Relaxed);
        end
    }

    /// The tape is due. Returns whether the library should start another chunk.
    fn relieve(&mut self, thread: &mut Thread) -> bool {
        let is_in_memory = matches!(self.destination, Destination::Memory);
        // The tables of constants stay small even if the library never starts another chunk.
        let is_old = TAPE.lock().generation_size() > 2 * CHUNK_SIZE.load(Relaxed);
        let segment = if is_in_memory || is_old { take_generation(thread).0 } else { take(thread) };
        if is_in_memory {
            self.kept.push_back(segment);
            while self.kept.len() > 1 && self.kept.iter().map(|it| it.size).sum::<usize>() > MEMORY_SIZE.load(Relaxed) {
                self.kept.pop_front();
            }
        } else if matches!(self.destination, Destination::Nowhere) {
            LOST.fetch_add(segment.events.len(), Relaxed);
            // There may be room again by now.
            IS_CHUNK_FULL.fetch_or(is_old, Relaxed);
            return is_old;
        } else {
            thread.aside(|| self.write(|chunk| chunk.add(&segment, now().ticks)));
        }
        report_loss(thread);
        IS_CHUNK_FULL.load(Relaxed)
    }
}

/// Finishes the present chunk, and starts one at `path`.
pub(super) fn set_output(thread: &mut Thread, path: Option<PathBuf>) {
    let storage = &mut *lock(thread);
    let start = storage.finish(thread);
    CHUNK_START.store(start.nanoseconds, Relaxed);
    let Some(path) = path else { return };
    thread.aside(|| storage.open(path, start));
    report_loss(thread);
}

/// Lets streams read all that has been recorded.
pub(super) fn flush(thread: &mut Thread) {
    let storage = &mut *lock(thread);
    if matches!(storage.destination, Destination::File(..)) {
        report_loss(thread);
        let (moment, segment) = (now(), take(thread));
        thread.aside(|| storage.publish(&segment, moment, Occasion::Flush));
    }
}

pub(super) fn mark_as_last(thread: &mut Thread) {
    if let Destination::File(_, chunk) = &mut lock(thread).destination {
        chunk.mark_as_last();
    }
}

pub(super) fn begin(thread: &mut Thread) {
    let _storage = lock(thread);
    take_generation(thread);
    LOST.store(0, Relaxed);
    IS_RECORDING.store(true, Relaxed);
}

pub(super) fn end(thread: &mut Thread) {
    let storage = &mut *lock(thread);
    storage.finish(thread);
    IS_RECORDING.store(false, Relaxed);
    take_generation(thread);
    storage.kept.clear();
}

/// Puts all that has been recorded into one file, and gives its name. Other threads may still run, and the calling one may hold
/// any lock, so it may never return.
pub fn dump_after_crash() -> io::Result<Option<PathBuf>> {
    if !IS_RECORDING.load(Relaxed) {
        return Ok(None);
    }
    let folder = DUMP_PATH.lock().clone().unwrap_or_default();
    let dump = std::path::absolute(Path::new(&folder).join(format!("hs_err_pid{}.jfr", std::process::id())))?;
    // It is never unlocked, so that no other chunk is started.
    let storage = MutexGuard::leak(STORAGE.lock());
    let mut output = File::create_new(&dump)?;
    writers::collect();
    let rest = TAPE.lock().take();
    let Destination::File(last, _) = &storage.destination else {
        storage.open(dump.clone(), now());
        storage.publish(&rest, now(), Occasion::End);
        return Ok(Some(dump));
    };
    // The library names its chunks by their start, in a folder of their own.
    let mut chunks: Vec<_> = fs::read_dir(last.with_file_name(""))?.flatten().map(|entry| entry.path()).collect();
    chunks.retain(|chunk| chunk.extension() == last.extension());
    chunks.sort();
    storage.publish(&rest, now(), Occasion::End);
    for chunk in chunks {
        io::copy(&mut File::open(chunk)?, &mut output)?;
    }
    Ok(Some(dump))
}

/// Starts the thread that takes the tape when it is due. Call it once.
pub(super) fn start_thread() -> io::Result<()> {
    const NAME: &str = "JFR Recorder Thread";
    static ROTATION: KnownField<Reference> = KnownField::new(&LIBRARY, "CHUNK_ROTATION_MONITOR");
    let due = *DUE.get_or_init(Semaphore::leak);
    let wake_library = |thread: &mut Thread| {
        let monitor = thread.field(thread.mirror(LIBRARY.loaded()?), &ROTATION)?;
        sync::monitor_enter(thread, monitor);
        sync::notify(thread, monitor, true).and_then(|()| sync::monitor_exit(thread, monitor)).ok()
    };
    // It needs a `java.lang.Thread`, as it may call the library.
    let serve = move |thread: &mut Thread| {
        loop {
            thread.aside(|| due.wait());
            thread.scope(|thread| {
                let is_full = lock(thread).relieve(thread);
                if is_full {
                    wake_library(thread);
                }
            });
        }
    };
    jvm_sys::thread::spawn(NAME, native_stack_size(0), move || _ = jvm_jni::as_daemon::<()>(NAME, serve)).map(drop)
}
