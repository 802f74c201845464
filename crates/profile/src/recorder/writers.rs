//! The buffers that Java code writes its events to. Each OS thread has one, and the library's `EventWriter` for it.
//!
//! The writer holds the buffer's addresses. It marks each whole event as *committed*, and any thread may then move it to
//! the tape.

use std::cell::{Cell, OnceCell};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};

use jvm_runtime::{Global, KnownClass, KnownField, Load, Local, Obj, Result, Thread, release};
use parking_lot::Mutex;

use super::tape::TAPE;
use super::threads;

const USUAL_SIZE: usize = 8 << 10;

/// The library's writer, and the fields that it has in every release.
struct WriterClass {
    class: &'static KnownClass,
    thread_id: KnownField<i64>,
    start: KnownField<i64>,
    position: KnownField<i64>,
    end: KnownField<i64>,
    is_valid: KnownField<u8>,
}

impl WriterClass {
    const fn new(class: &'static KnownClass) -> WriterClass {
        WriterClass {
            class,
            thread_id: KnownField::new(class, "threadID"),
            start: KnownField::new(class, "startPosition"),
            position: KnownField::new(class, "currentPosition"),
            end: KnownField::new(class, "maxPosition"),
            is_valid: KnownField::new(class, "valid"),
        }
    }

    fn get() -> &'static WriterClass {
        static CLASSES: [WriterClass; 2] = [WriterClass::new(&OLD_WRITER), WriterClass::new(&WRITER)];
        &CLASSES[usize::from(!is_old())]
    }
}

static OLD_WRITER: KnownClass = KnownClass::new("jdk/jfr/internal/EventWriter");
static WRITER: KnownClass = KnownClass::new("jdk/jfr/internal/event/EventWriter");
static STRING_POOL: KnownClass = KnownClass::new("jdk/jfr/internal/StringPool");

/// JDK 17's writer commits by a store, and is told of a new generation through a field. Later ones call the VM for both.
fn is_old() -> bool {
    release().feature < 21
}

struct Buffer {
    writer: Global,
    /// The address at which the whole events end.
    committed: AtomicUsize,
    memory: Mutex<Memory>,
}

struct Memory {
    /// Java code writes to its spare capacity.
    bytes: Vec<u8>,
    /// How many of them have been moved to the tape.
    taken: usize,
    is_excluded: bool,
}

struct Own {
    buffer: OnceCell<Arc<Buffer>>,
    /// The thread and the value of [`CHANGES`] that the writer is set up for.
    set_up_for: Cell<(u64, u64)>,
    /// The generation in which the last event was begun.
    generation: Cell<u64>,
}

thread_local! {
    static OWN: Own = const { Own { buffer: OnceCell::new(), set_up_for: Cell::new((0, 0)), generation: Cell::new(0) } };
}

static BUFFERS: Mutex<Vec<Arc<Buffer>>> = Mutex::new(Vec::new());
/// It changes only while the world is stopped.
static GENERATION: AtomicU64 = AtomicU64::new(0);
/// Counts the generations, and the times that a thread was excluded or included.
static CHANGES: AtomicU64 = AtomicU64::new(0);

impl Buffer {
    fn move_to_tape(&self, memory: &mut Memory) {
        let end = self.committed.load(Acquire).wrapping_sub(memory.bytes.as_ptr().addr());
        if end > memory.taken && end <= memory.bytes.capacity() {
            // SAFETY: the range is in the buffer, and Java code has written it and leaves it alone.
            let events =
                unsafe { std::slice::from_raw_parts(memory.bytes.as_ptr().add(memory.taken), end - memory.taken) };
            if !memory.is_excluded {
                TAPE.lock().add_events(events);
            }
            memory.taken = end;
        }
    }

    /// Makes room for `wanted` bytes after the `used` ones of the event that is being written.
    fn make_room(&self, writer: Obj<'_>, used: usize, wanted: usize) {
        let (memory, class) = (&mut *self.memory.lock(), WriterClass::get());
        self.move_to_tape(memory);
        let used = used.min(memory.bytes.capacity() - memory.taken);
        let size = (used + wanted).max(USUAL_SIZE).next_power_of_two();
        let mut other = Vec::new();
        let is_resized = size != memory.bytes.capacity() && other.try_reserve_exact(size).is_ok();
        let from = memory.bytes.as_mut_ptr();
        let to = if is_resized { other.as_mut_ptr() } else { from };
        // SAFETY: both ranges are within their buffers.
        unsafe { std::ptr::copy(from.add(memory.taken), to, used) };
        if is_resized {
            memory.bytes = other;
        }
        memory.taken = 0;
        self.committed.store(to.addr(), Release);
        let capacity = memory.bytes.capacity();
        for (field, offset) in [(&class.start, 0), (&class.position, used), (&class.end, capacity)] {
            writer.set(field, (to.expose_provenance() + offset) as i64);
        }
        writer.set(&class.is_valid, (used + wanted <= capacity).into());
    }
}

/// The calling thread's writer, which is about to begin an event.
pub(super) fn writer(thread: &mut Thread) -> Result<Option<Local>> {
    static IS_EXCLUDED: KnownField<u8> = KnownField::new(&WRITER, "excluded");
    static PINS: KnownField<u8> = KnownField::new(&WRITER, "pinVirtualThread");
    // A thread that attaches while it is ending has none, and the library then throws.
    let outcome = OWN.try_with(|own| {
        if own.buffer.get().is_none() {
            let buffer = new_buffer(thread)?;
            own.buffer.get_or_init(|| buffer);
        }
        let buffer = own.buffer.get().expect("it has just been made");
        let writer = buffer.writer.get(thread).expect("it is a strong reference");
        let now = (threads::current_id(thread), CHANGES.load(Acquire));
        if own.set_up_for.replace(now) != now {
            let memory = &mut *buffer.memory.lock();
            buffer.move_to_tape(memory);
            let tape = &mut *TAPE.lock();
            memory.is_excluded = tape.excluded.contains(&now.0);
            writer.set(
                &WriterClass::get().thread_id,
                if tape.has_room() { tape.calling_thread(thread) } else { now.0 } as i64,
            );
            if !tape.has_room() {
                own.set_up_for.take();
            }
            if !is_old() {
                writer.set(&IS_EXCLUDED, memory.is_excluded.into());
            }
            if release().feature >= 25 {
                writer.set(&PINS, thread.is_virtual().into());
            }
            own.generation.set(GENERATION.load(Relaxed));
        }
        Ok(thread.local(writer))
    });
    outcome.ok().transpose()
}

fn new_buffer(thread: &mut Thread) -> Result<Arc<Buffer>> {
    static COMMITTED_AT: KnownField<i64> = KnownField::new(&OLD_WRITER, "startPositionAddress");
    let writer = WriterClass::get().class.allocate(thread)?;
    let writer = thread.obj(writer);
    let memory = Mutex::new(Memory { bytes: Vec::new(), taken: 0, is_excluded: false });
    let buffer = Arc::new(Buffer { writer: Global::strong(Some(writer)), committed: AtomicUsize::new(0), memory });
    buffer.make_room(writer, 0, 0);
    if is_old() {
        writer.set(&COMMITTED_AT, buffer.committed.as_ptr().expose_provenance() as i64);
    }
    let mut buffers = BUFFERS.lock();
    // Threads may come and go much faster than the tape is taken.
    if buffers.len() == buffers.capacity() {
        drop_ended(&mut buffers);
        let count = buffers.len();
        buffers.reserve(count);
    }
    buffers.push(buffer.clone());
    Ok(buffer)
}

fn drop_ended(buffers: &mut Vec<Arc<Buffer>>) {
    for buffer in buffers.extract_if(.., |buffer| Arc::strong_count(buffer) == 1) {
        buffer.move_to_tape(&mut buffer.memory.lock());
    }
}

/// `writer` has no room for `wanted` more bytes.
pub(super) fn make_room(thread: &Thread, writer: Local, used: i32, wanted: i32) {
    let writer = thread.obj(writer);
    let own = OWN.try_with(|own| own.buffer.get().cloned()).ok().flatten();
    match (
        own.filter(|buffer| buffer.writer.get(thread) == Some(writer)),
        usize::try_from(used),
        usize::try_from(wanted),
    ) {
        (Some(buffer), Ok(used), Ok(wanted)) => buffer.make_room(writer, used, wanted),
        _ => writer.set(&WriterClass::get().is_valid, 0),
    }
}

/// An event ends at `position`. Gives that, or else where the event must be written again, for a new generation.
pub(super) fn commit(position: i64) -> i64 {
    let outcome = OWN.try_with(|own| {
        let committed = &own.buffer.get()?.committed;
        if own.generation.get() == GENERATION.load(Relaxed) {
            committed.store(position as usize, Release);
        }
        Some(committed.load(Relaxed) as i64)
    });
    outcome.ok().flatten().unwrap_or(position)
}

/// Moves every committed event to the tape.
pub(super) fn collect() {
    let mut buffers = BUFFERS.lock();
    drop_ended(&mut buffers);
    for buffer in &*buffers {
        buffer.move_to_tape(&mut buffer.memory.lock());
    }
}

/// JDK 17's writer looks for a new generation, moves its start past the event, and only then makes the call that commits it. A
/// thread that has stopped in that call has an event of the old generation, which this commits. The world is stopped.
pub(super) fn finish_commits(thread: &Thread) {
    for buffer in BUFFERS.lock().iter().filter(|_| is_old()) {
        if let Some(writer) = buffer.writer.get(thread) {
            buffer.committed.store(writer.get(&WriterClass::get().start) as usize, Release);
        }
    }
}

/// Has the writers and the library's pool of strings forget the constants so far. The world is stopped.
pub(super) fn start_generation(thread: &Thread) {
    static IS_NOTIFIED: KnownField<u8> = KnownField::new(&OLD_WRITER, "notified");
    static STRING_GENERATION: KnownField<i16> = KnownField::new(&STRING_POOL, "generation");
    GENERATION.fetch_add(1, Relaxed);
    CHANGES.fetch_add(1, Release);
    if is_old() {
        for writer in BUFFERS.lock().iter().filter_map(|buffer| buffer.writer.get(thread)) {
            writer.set(&IS_NOTIFIED, 1);
        }
    } else if let Some(pool) = STRING_POOL.loaded().map(|class| thread.mirror_obj(class)) {
        pool.set(&STRING_GENERATION, pool.get(&STRING_GENERATION).wrapping_add(1));
    }
}

/// Follows [`start_generation`], once the world runs again. On JDK 17 only writers that exist would empty the pool.
pub(super) fn finish_starting_generation(thread: &mut Thread) {
    static RESET: jvm_runtime::KnownMethod = jvm_runtime::KnownMethod::new(&STRING_POOL, "reset", "()V");
    if is_old() && STRING_POOL.loaded().is_some() && RESET.call(thread, &[]).is_err() {
        thread.clear_exception();
    }
}

pub(super) fn set_excluded(object: Obj<'_>, is_excluded: bool) {
    let (excluded, id) = (&mut TAPE.lock().excluded, threads::id_of(object));
    if is_excluded {
        excluded.insert(id)
    } else {
        excluded.remove(&id)
    };
    CHANGES.fetch_add(1, Release);
}
