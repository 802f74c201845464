//! `jdk.jfr.internal.JVM`.
//!
//! Its methods come and go between releases, and many have become static. So `registerNatives` binds each to the entry
//! that fits it, and one that has none fails with its name when it is called.

use std::os::unix::ffi::OsStringExt;
use std::sync::Once;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::{Duration, Instant};

use jvm_natives::table::{Table, natives};
use jvm_runtime::call::{self, Binding};
use jvm_runtime::throw::{ILLEGAL_STATE, UNSATISFIED_LINK};
use jvm_runtime::{
    ClassRef, KnownClass, KnownField, KnownMethod, Load, Local, MethodKind, Obj, Result, Thread, flags, memory,
    release, throw,
};
use parking_lot::Mutex;

use super::encoding::{TICKS_PER_SECOND, ticks};
use super::event_classes::{self, HAS_RECORDER};
use super::observed::{self, ALLOCATION_THROTTLE, BEGINNINGS, SAMPLE_KINDS, Throttle, UNLOADED_EVENT_CLASSES};
use super::settings::{self, CHUNK_SIZE, DUMP_PATH, IS_RECORDING, MEMORY_SIZE, STACK_DEPTH};
use super::storage::{self, CHUNK_START, IS_CHUNK_FULL, LIBRARY};
use super::tape::{LOST, TAPE, class_id};
use super::threads::{self, Description};
use super::{OLDEST_RELEASE, log, periodic, schema, writers};
use crate::sampler::{MOST_CALLS, Stack};
use crate::system;

const MOST_FILTERS: usize = 4096;
const NO_FILTER: i64 = -1;
const LEAST_MEMORY: usize = 1 << 20;

pub const TABLE: Table = natives!("jdk/jfr/internal/JVM" { "registerNatives" => register });

/// Declares each method both as a static one and with a receiver.
macro_rules! methods {
    ($($name:literal $($descriptor:literal)? => |$thread:pat_param $(, $parameter:tt: $type:ty)*| $body:expr,)*) => {
        const STATIC: Table = natives!("jdk/jfr/internal/JVM" {
            $($name $($descriptor)? => |$thread: &mut Thread $(, $parameter: $type)*| $body),*
        });
        const WITH_RECEIVER: Table = natives!("jdk/jfr/internal/JVM" {
            $($name $($descriptor)? => |$thread: &mut Thread, _: Local $(, $parameter: $type)*| $body),*
        });
    };
}

methods! {
    "isAvailable" => |_| flags().flight_recorder || !flags().was_given("FlightRecorder"),
    "createJFR" => |thread, must_fail: bool| create(thread, must_fail),
    "destroyJFR" => |_| true,
    "abort" => |thread, reason: Local| log::warn(&thread.obj(reason).to_text()),
    "uncaughtException" => |thread, _: Local, exception: Local| log::warn(&thread.describe(exception)),
    "subscribeLogLevel" => |thread, tag: Local, number: i32| subscribe(thread, tag, number),
    "log" => |thread, tags: i32, level: i32, text: Local| log::write(&log::tags_of(tags), level, &thread.obj(text).to_text()),
    "logEvent" => |thread, level: i32, lines: Local, is_system: bool| log_event(thread, level, lines, is_system),

    "getPid" => |thread| memory::new_string(thread, &std::process::id().to_string()),
    "isContainerized" => |_| flags().use_container_support && jvm_sys::machine::is_container(),
    "isProduct" => |_| true,
    "hostTotalMemory" => |_| jvm_sys::machine::physical_memory() as i64,
    "hostTotalSwapMemory" => |_| system::size(&system::read("meminfo"), "SwapTotal").map_or(-1, |size| size as i64),
    "counterTime" => |_| ticks(Instant::now()),
    "nanosNow" => |_| storage::nanoseconds_since_1970(),
    "getTicksFrequency" => |_| TICKS_PER_SECOND,
    "getTimeConversionFactor" => |_| 1.0_f64,

    "beginRecording" => |thread| begin(thread),
    "endRecording" => |thread| storage::end(thread),
    "isRecording" => |_| IS_RECORDING.load(Relaxed),
    "setOutput" => |thread, path: Option<Local>| set_output(thread, path),
    "flush" "()V" => |thread| storage::flush(thread),
    "markChunkFinal" => |thread| storage::mark_as_last(thread),
    "shouldRotateDisk" => |_| IS_CHUNK_FULL.load(Relaxed),
    "getChunkStartNanos" => |_| CHUNK_START.load(Relaxed),
    "storeMetadataDescriptor" => |thread, bytes: Local| store_description(thread, bytes),
    "emitEvent" => |thread, id: i64| periodic::write(thread, id as u64).is_some(),
    "emitDataLoss" => |_, size: i64| _ = LOST.fetch_add(size as usize, Relaxed),

    "setEnabled" => |_, id: i64, is_on: bool| _ = settings::of(id as u64).map(|it| it.is_enabled.store(is_on, Relaxed)),
    "setStackTraceEnabled" => |_, id: i64, is_on: bool| _ = settings::of(id as u64).map(|it| it.has_stack_trace.store(is_on, Relaxed)),
    "setThreshold" => |_, id: i64, ticks: i64| settings::of(id as u64).map(|it| it.threshold.store(ticks, Relaxed)).is_some(),
    "setThrottle" => |_, id: i64, count: i64, milliseconds: i64| set_throttle(id, count, milliseconds),
    "setMethodSamplingPeriod" => |thread, id: i64, milliseconds: i64| set_sampling_period(thread, id, milliseconds),
    "setCPUPeriod" => |thread, nanoseconds: i64| SAMPLE_KINDS[2].set_period(thread, Duration::from_nanos(nanoseconds.max(0) as u64)),
    "setCPURate" => |thread, rate: f64| set_sampling_rate(thread, rate),
    "setStackDepth" => |_, depth: i32| STACK_DEPTH.store((depth.max(1) as usize).min(MOST_CALLS), Relaxed),
    "setMemorySize" => |_, size: i64| set_size(&MEMORY_SIZE, size),
    "setFileNotification" => |_, size: i64| set_size(&CHUNK_SIZE, size),
    "setDumpPath" => |thread, path: Option<Local>| *DUMP_PATH.lock() = path.map(|path| thread.obj(path).to_text()),
    "getDumpPath" => |thread| dump_path(thread),
    "setMethodTraceFilters" => |thread, classes: Local| refuse_tracing(thread, classes),
    "drainStaleMethodTracerIds" => |_| None::<Local>,
    // These tune what this VM does not have: pools of buffers, and samples of old objects.
    "setGlobalBufferCount" => |_| (),
    "setGlobalBufferSize" => |_| (),
    "setThreadBufferSize" => |_| (),
    "setSampleThreads" => |_| (),
    "setCompressedIntegers" => |_| (),
    "setRepositoryLocation" => |_| (),
    "setCutoff" => |_| true,
    "setMiscellaneous" => |_| (),
    "emitOldObjectSamples" => |_| (),

    // Every class is instrumented when an event of it is enabled, and none as it loads.
    "setForceInstrumentation" => |_| (),
    "isInstrumented" => |_| false,
    "getAllowedToDoEventRetransforms" => |_| true,
    "retransformClasses" => |thread, classes: Local| event_classes::retransform(thread, classes),
    "getAllEventClasses" => |thread| event_classes::all(thread),
    "getUnloadedEventClassCount" => |_| UNLOADED_EVENT_CLASSES.load(Relaxed),
    "getHandler" => |thread, class: ClassRef| event_classes::configuration(thread, class),
    "getConfiguration" => |thread, class: ClassRef| event_classes::configuration(thread, class),
    "setHandler" => |thread, class: ClassRef, value: Option<Local>| event_classes::set_configuration(thread, class, value),
    "setConfiguration" => |thread, class: ClassRef, value: Option<Local>| event_classes::set_configuration(thread, class, value),
    "isExcluded" "(Ljava/lang/Class;)Z" => |_, class: ClassRef| event_classes::overrides_event_methods(class),
    "getTypeId" "(Ljava/lang/Class;)J" => |_, class: ClassRef| class_id(class) as i64,
    "getTypeId" "(Ljava/lang/String;)J" => |thread, name: Local| schema::basic_type_id(&thread.obj(name).to_text()).map_or(-1, |id| id as i64),

    "getEventWriter" => |thread| writers::writer(thread),
    "newEventWriter" => |thread| writers::writer(thread),
    "flush" "(Ljdk/jfr/internal/event/EventWriter;II)V" => |thread, writer: Local, used: i32, wanted: i32| writers::make_room(thread, writer, used, wanted),
    "flush" "(Ljdk/jfr/internal/EventWriter;II)Z" => |thread, writer: Local, used: i32, wanted: i32| {
        writers::make_room(thread, writer, used, wanted);
        false
    },
    "commit" => |_, position: i64| writers::commit(position),
    "getStackTraceId" "(I)J" => |thread, skipped: i32| stack_id(thread, skipped, NO_FILTER),
    "getStackTraceId" "(IJ)J" => |thread, skipped: i32, filter: i64| stack_id(thread, skipped, filter),
    "registerStackFilter" => |thread, classes: Local, methods: Local| add_filter(thread, classes, methods),
    "unregisterStackFilter" => |_, filter: i64| _ = FILTERS.lock().get_mut(filter as usize).map(Vec::clear),
    "getClassId" => |thread, class: ClassRef| class_constant(thread, class),
    "getThreadId" => |thread, object: Local| thread_constant(thread, object),
    "addStringConstant" => |thread, id: i64, text: Local| {
        TAPE.lock().add_string(id as u64, &thread.obj(text).to_utf16());
        true
    },
    "exclude" => |thread, object: Local| writers::set_excluded(thread.obj(object), true),
    "include" => |thread, object: Local| writers::set_excluded(thread.obj(object), false),
    "isExcluded" "(Ljava/lang/Thread;)Z" => |thread, object: Local| TAPE.lock().excluded.contains(&threads::id_of(thread.obj(object))),
}

/// A class, and one of its methods or any.
type Pattern = (Vec<u8>, Option<Vec<u8>>);

/// For each of the library's filters, the calls that it leaves out of a stack. An empty one is free.
static FILTERS: Mutex<Vec<Vec<Pattern>>> = Mutex::new(Vec::new());

/// The library takes a failure to mean that the VM has no recorder.
fn register(thread: &mut Thread) -> Result<()> {
    if release().feature < OLDEST_RELEASE {
        return Err(throw::new(thread, &UNSATISFIED_LINK, "the flight recorder needs JDK 17 or later"));
    }
    for method in LIBRARY.load(thread)?.methods().filter(|method| method.kind() == MethodKind::Native) {
        let mut entries = if method.is_static() { STATIC } else { WITH_RECEIVER }.entries.iter();
        let entry = entries.find(|entry| entry.names(method.name(), method.descriptor()));
        if let Some(entry) = entry.filter(|entry| entry.signature.admits(method.argument_types(), method.return_type()))
        {
            call::bind_native(method, Some(Binding::new(entry.function)));
        }
    }
    Ok(())
}

fn create(thread: &mut Thread, must_fail: bool) -> Result<bool> {
    static LISTENING: Once = Once::new();
    if must_fail || !HAS_RECORDER.load(SeqCst) && storage::start_thread().is_err() {
        return Err(throw::new(thread, &ILLEGAL_STATE, "Unable to start Jfr"));
    }
    event_classes::prepare_for_exceptions(thread, &event_classes::TRACERS)?;
    HAS_RECORDER.store(true, SeqCst);
    // The library makes its recorder under a lock, so no thread waits here.
    LISTENING.call_once(|| observed::listen(thread));
    Ok(true)
}

fn begin(thread: &mut Thread) {
    BEGINNINGS.fetch_add(1, Relaxed);
    periodic::start_measuring();
    storage::begin(thread);
}

fn subscribe(thread: &mut Thread, tag: Local, number: i32) {
    static TAG: KnownClass = KnownClass::new("jdk/jfr/internal/LogTag");
    static LEVEL: KnownField<i32> = KnownField::new(&TAG, "tagSetLevel");
    let tag = thread.obj(tag);
    tag.set(&LEVEL, log::subscribe(number, &tag.reference_named("name").map(Obj::to_text).unwrap_or_default()));
}

fn log_event(thread: &mut Thread, level: i32, lines: Local, is_system: bool) {
    let lines = thread.obj(lines);
    for line in (0..lines.length()).filter_map(|index| lines.element(index)) {
        log::write(if is_system { "jfr,system,event" } else { "jfr,event" }, level, &line.to_text());
    }
}

/// The name is encoded as the library would.
fn set_output(thread: &mut Thread, path: Option<Local>) -> Result<()> {
    static PATHS: KnownClass = KnownClass::new("sun/nio/fs/Util");
    static ENCODE: KnownMethod = KnownMethod::new(&PATHS, "toBytes", "(Ljava/lang/String;)[B");
    let bytes = path.map(|path| ENCODE.call(thread, &[path.into()])).transpose()?.and_then(|bytes| bytes.object());
    let path = bytes.map(|bytes| std::ffi::OsString::from_vec(thread.obj(bytes).to_vec()).into());
    storage::set_output(thread, path);
    Ok(())
}

fn store_description(thread: &mut Thread, bytes: Local) -> Result<()> {
    let bytes = thread.obj(bytes).to_vec();
    if !schema::learn(&bytes) {
        return Err(throw::new(thread, &ILLEGAL_STATE, "this VM cannot read the description of the types of events"));
    }
    TAPE.lock().repeat_strings();
    storage::set_description(bytes);
    Ok(())
}

fn set_size(setting: &AtomicUsize, size: i64) {
    setting.store(usize::try_from(size).unwrap_or(0).max(LEAST_MEMORY), Relaxed);
}

fn dump_path(thread: &mut Thread) -> Result<Local> {
    let path = DUMP_PATH.lock().clone();
    memory::new_string(thread, &path.unwrap_or_default())
}

fn set_throttle(id: i64, count: i64, milliseconds: i64) -> bool {
    if schema::named("jdk.ObjectAllocationSample").is_some_and(|of| of.id == id as u64) {
        *ALLOCATION_THROTTLE.lock() = Throttle::new(count, Duration::from_millis(milliseconds.max(0) as u64));
    }
    true
}

fn set_sampling_period(thread: &mut Thread, id: i64, milliseconds: i64) {
    let name = schema::numbered(id as u64).map(|of| &*of.name);
    if let Some(kind) = SAMPLE_KINDS.iter().find(|kind| Some(kind.name) == name) {
        kind.set_period(thread, Duration::from_millis(milliseconds.max(0) as u64));
    }
}

/// `rate` is the samples in a second when every processor is busy.
fn set_sampling_rate(thread: &mut Thread, rate: f64) {
    let period = Duration::try_from_secs_f64(flags().processor_count() as f64 / rate);
    SAMPLE_KINDS[2].set_period(thread, period.unwrap_or_default());
}

fn refuse_tracing(thread: &mut Thread, classes: Local) -> Option<Local> {
    if thread.obj(classes).length() != 0 {
        log::warn("This VM does not record jdk.MethodTrace or jdk.MethodTiming");
    }
    None
}

fn add_filter(thread: &mut Thread, classes: Local, methods: Local) -> i64 {
    let (classes, methods) = (thread.obj(classes), thread.obj(methods));
    let pattern = |index| Some((classes.element(index)?.to_mutf8(), methods.element(index).map(Obj::to_mutf8)));
    let mut filters = FILTERS.lock();
    let index = filters.iter().position(Vec::is_empty).unwrap_or(filters.len());
    let patterns: Vec<_> = (0..classes.length().min(methods.length())).filter_map(pattern).collect();
    if patterns.is_empty() || index == MOST_FILTERS {
        return NO_FILTER;
    }
    if index == filters.len() {
        filters.push(Vec::new());
    }
    filters[index] = patterns;
    index as i64
}

fn stack_id(thread: &mut Thread, mut skipped: i32, filter: i64) -> i64 {
    let filters = usize::try_from(filter).ok().map(|index| (FILTERS.lock(), index));
    let patterns = filters.as_ref().and_then(|(filters, index)| filters.get(*index));
    let stack = Stack::of(thread, STACK_DEPTH.load(Relaxed), |call| {
        let is_named = |(class, method): &Pattern| {
            class == call.method.class().name() && method.as_ref().is_none_or(|name| name == call.method.name())
        };
        skipped -= 1;
        skipped >= 0 || patterns.is_some_and(|patterns| patterns.iter().any(is_named))
    });
    drop(filters);
    let tape = &mut *TAPE.lock();
    if tape.has_room() { tape.stack(thread, &stack) as i64 } else { 0 }
}

fn class_constant(thread: &mut Thread, class: ClassRef) -> i64 {
    let tape = &mut *TAPE.lock();
    (if tape.has_room() { tape.class(thread, class) } else { class_id(class) }) as i64
}

fn thread_constant(thread: &mut Thread, object: Local) -> i64 {
    let (object, tape) = (thread.obj(object), &mut *TAPE.lock());
    let id = threads::id_of(object);
    if tape.has_room() {
        tape.thread_numbered(thread, id, |tape| {
            let known = tape.threads.values().find(|known| known.id == id);
            Description::of(thread, object, known.map_or(0, |known| known.system_id))
        });
    }
    id as i64
}
