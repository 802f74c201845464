//! The events that the library asks for, from time to time or once in a chunk: what the VM is, and how it is doing.

use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use jvm_natives::system::thread_dump;
use jvm_runtime::base::{Flag, Origin, Setting};
use jvm_runtime::{Thread, code, flags, library, meta, release, vm};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::encoding::TICKS_PER_SECOND;
use super::event::{Wanted, wanted};
use super::observed::{OLD_COLLECTOR, YOUNG_COLLECTOR};
use super::schema;
use super::tape::Value::{self, Decimal, Text};
use super::threads::{self, Description};
use crate::statistics::{start_time, statistics};
use crate::system::{self, Ticks};

/// Writes the events of this type, if this VM has any.
pub(super) fn write(thread: &mut Thread, type_id: u64) -> Option<()> {
    let name = &schema::numbered(type_id)?.name;
    let event = wanted(name)?;
    match name.strip_prefix("jdk.")? {
        "ThreadDump" => {
            let text = thread_dump::text(thread, false);
            event.write(thread, &[("result", Text(&text))]);
        }
        "ThreadCPULoad" => thread_loads(thread, event),
        "ThreadAllocationStatistics" => each_thread(thread, |own, other, description| {
            event.write(own, &[("thread", Value::Thread(description)), ("allocated", other.allocated_bytes().into())]);
        }),
        name => describe_vm(thread, event, name).or_else(|| describe_system(thread, event, name))?,
    }
    Some(())
}

fn describe_vm(thread: &Thread, event: Wanted, name: &str) -> Option<()> {
    let write = |fields: &[_]| event.write(thread, fields);
    let property = |key| vm().property(key).unwrap_or_default();
    match name {
        "JVMInformation" => write(&[
            ("jvmName", property("java.vm.name").into()),
            ("jvmVersion", Text(&format!("{} ({})", property("java.vm.name"), property("java.vm.version")))),
            ("jvmArguments", Text(&vm().options.arguments.join(" "))),
            ("javaArguments", vm().property("sun.java.command").into()),
            ("jvmStartTime", start_time().as_millis().into()),
            ("pid", std::process::id().into()),
        ]),
        "InitialSystemProperty" => {
            let latest: FxHashMap<_, _> = vm().options.properties.iter().map(|(key, value)| (key, value)).collect();
            for (key, value) in latest {
                write(&[("key", Text(key)), ("value", Text(value))]);
            }
        }
        "BooleanFlag" | "LongFlag" | "DoubleFlag" | "StringFlag" => write_flags(thread, event, name),
        "JavaThreadStatistics" => {
            let counts = library::census().counts();
            write(&[
                ("activeCount", counts.live.into()),
                ("daemonCount", counts.daemons.into()),
                ("accumulatedCount", counts.started.into()),
                ("peakCount", counts.peak.into()),
            ]);
        }
        "ClassLoadingStatistics" => {
            let [loaded, unloaded] = meta::volumes().map(|volume| volume.classes.into());
            write(&[("loadedClassCount", loaded), ("unloadedClassCount", unloaded)]);
        }
        "CompilerStatistics" => {
            let totals = statistics();
            write(&[
                ("compileCount", totals.compiled.into()),
                ("bailoutCount", totals.failed.into()),
                ("invalidatedCount", code::INVALIDATIONS.load(Relaxed).into()),
                ("osrCompileCount", totals.compiled_loops.into()),
                ("standardCompileCount", (totals.compiled - totals.compiled_loops).into()),
                ("nmethodCodeSize", code::code_used().into()),
                ("peakTimeSpent", totals.longest.as_millis().into()),
                ("totalTimeSpent", Duration::from_nanos(code::COMPILE_TIME.load(Relaxed)).as_millis().into()),
            ]);
        }
        "GCConfiguration" => write(&[
            ("youngCollector", YOUNG_COLLECTOR.into()),
            ("oldCollector", OLD_COLLECTOR.into()),
            ("usesDynamicGCThreads", flags().use_dynamic_number_of_gc_threads.into()),
            ("isExplicitGCConcurrent", flags().explicit_gc_invokes_concurrent.into()),
            ("isExplicitGCDisabled", flags().disable_explicit_gc.into()),
            ("pauseTarget", flags().max_gc_pause_millis.into()),
        ]),
        "GCHeapConfiguration" => write(&[
            ("maxSize", flags().max_heap_size.into()),
            ("initialSize", Some(flags().initial_heap_size).filter(|&size| size != 0).into()),
            ("usesCompressedOops", true.into()),
            ("objectAlignment", jvm_heap::encoding::object_alignment().into()),
            ("heapAddressBits", u32::BITS.into()),
        ]),
        "GCHeapMemoryUsage" => {
            let stats = vm().heap.stats();
            write(&[("used", stats.used.into()), ("committed", stats.committed.into()), ("max", stats.max.into())]);
        }
        _ => return None,
    }
    Some(())
}

fn write_flags(thread: &Thread, event: Wanted, name: &str) {
    // Each chunk asks four times.
    static ALL: LazyLock<Vec<Flag>> = LazyLock::new(|| Flag::all(release()).collect());
    for flag in &*ALL {
        let setting = flag.setting(flags());
        let value = match (name, &setting) {
            ("BooleanFlag", &Setting::Switch(is_on)) => is_on.into(),
            ("LongFlag", &Setting::Number(number)) => number.into(),
            ("DoubleFlag", &Setting::Decimal(number)) => Decimal(number),
            ("StringFlag", Setting::Text(text)) => Text(text),
            _ => continue,
        };
        let origin = match flag.origin(flags()) {
            Origin::Default => "Default",
            Origin::CommandLine => "Command line",
            Origin::Ergonomic => "Ergonomic",
            Origin::Management => "Management",
        };
        event.write(thread, &[("name", flag.name.into()), ("value", value), ("origin", origin.into())]);
    }
}

fn describe_system(thread: &Thread, event: Wanted, name: &str) -> Option<()> {
    let write = |fields: &[_]| event.write(thread, fields);
    match name {
        "OSInformation" => write(&[("osVersion", system::read("version").trim().into())]),
        "CPUTimeStampCounter" => write(&[
            ("fastTimeEnabled", false.into()),
            ("fastTimeAutoEnabled", false.into()),
            ("osFrequency", TICKS_PER_SECOND.into()),
            ("fastTimeFrequency", TICKS_PER_SECOND.into()),
        ]),
        "CPUInformation" => {
            let text = system::read("cpuinfo");
            let model = system::values(&text, "model name").next().into();
            let distinct = |key| system::values(&text, key).collect::<rustc_hash::FxHashSet<_>>().len();
            let sockets = distinct("physical id");
            let counts = [sockets, sockets * distinct("core id"), distinct("processor")].map(Value::from);
            write(&[
                ("cpu", model),
                ("description", model),
                ("sockets", counts[0]),
                ("cores", counts[1]),
                ("hwThreads", counts[2]),
            ]);
        }
        "InitialEnvironmentVariable" => {
            for (key, value) in system::read("self/environ").split('\0').filter_map(|entry| entry.split_once('=')) {
                write(&[("key", key.into()), ("value", value.into())]);
            }
        }
        "PhysicalMemory" => {
            let text = system::read("meminfo");
            let (total, free) = (system::size(&text, "MemTotal")?, system::size(&text, "MemAvailable")?);
            write(&[("totalSize", total.into()), ("usedSize", total.saturating_sub(free).into())]);
        }
        "SwapSpace" => {
            let text = system::read("meminfo");
            write(&[
                ("totalSize", system::size(&text, "SwapTotal").into()),
                ("freeSize", system::size(&text, "SwapFree").into()),
            ]);
        }
        "ResidentSetSize" => {
            let text = system::read("self/status");
            write(&[("size", system::size(&text, "VmRSS").into()), ("peak", system::size(&text, "VmHWM").into())]);
        }
        "CPULoad" => {
            let now = Ticks::now()?;
            let before = LAST_TICKS.lock().replace(now)?;
            let whole = now.machine.checked_sub(before.machine).filter(|&ticks| ticks != 0)? as f64;
            let share = |now: u64, before: u64| (now.saturating_sub(before) as f64 / whole).min(1.0);
            let (user, system) = (share(now.own_user, before.own_user), share(now.own_system, before.own_system));
            // The two files are counted apart, so the part could exceed the whole.
            let total = (1.0 - share(now.machine_idle, before.machine_idle)).max(user + system).min(1.0);
            write(&[("jvmUser", Decimal(user)), ("jvmSystem", Decimal(system)), ("machineTotal", Decimal(total))]);
        }
        _ => return None,
    }
    Some(())
}

static LAST_TICKS: Mutex<Option<Ticks>> = Mutex::new(None);

/// The first load of a recording is that since this call.
pub(super) fn start_measuring() {
    *LAST_TICKS.lock() = Ticks::now();
}

/// Stops one Java thread at a time.
fn each_thread(thread: &mut Thread, mut visit: impl FnMut(&Thread, &Thread, &Description)) {
    thread.handshake_each(
        |_, object| threads::id_of(object) != 0,
        |own, other| {
            if let Some(object) = other.object() {
                visit(own, other, &Description::of(own, object, threads::system_id(other)));
            }
        },
    );
}

fn thread_loads(thread: &mut Thread, event: Wanted) {
    /// When the threads were last looked at, and each one's whole and user time then.
    type Times = (Instant, FxHashMap<u64, [i64; 2]>);
    static LAST: Mutex<Option<Times>> = Mutex::new(None);
    let (since, before) = LAST.lock().take().unwrap_or((vm().started, FxHashMap::default()));
    let (now, mut times) = (Instant::now(), FxHashMap::default());
    let available = (now - since).as_nanos() as f64 * flags().processor_count() as f64;
    each_thread(thread, |own, other, description| {
        let clock = other.carrier().usage.cpu_clock;
        let [whole, user] = [clock, clock.user_part()].map(|clock| clock.nanoseconds().unwrap_or(0));
        let [whole_before, user_before] = before.get(&description.id).copied().unwrap_or_default();
        times.insert(description.id, [whole, user]);
        let (whole, user) = (whole - whole_before, user - user_before);
        if whole >= Duration::from_millis(1).as_nanos() as i64 {
            let [user, system] = [user.min(whole), (whole - user).max(0)].map(|time| Decimal(time as f64 / available));
            event.write(own, &[("eventThread", Value::Thread(description)), ("user", user), ("system", system)]);
        }
    });
    *LAST.lock() = Some((now, times));
}
