//! `System`, `Runtime`, and what the library asks about the VM itself.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use jvm_archive::modules;
use jvm_runtime::meta::STRING;
use jvm_runtime::throw::UNSUPPORTED_OPERATION;
use jvm_runtime::{KnownClass, KnownMethod, Load, Local, Result, Thread, flags, gc, library, memory, throw, vm};
use jvm_sys::Clock;

use crate::table::{Table, natives, nothing};

pub(super) const SYSTEM: Table = natives!("java/lang/System" {
    "registerNatives" => nothing,
    "arraycopy" => memory::copy_array,
    "identityHashCode" => identity_hash_code,
    "currentTimeMillis" => |_: &mut Thread| milliseconds_since_epoch(),
    "nanoTime" => |_: &mut Thread| nano_time(),
});

pub(super) const RUNTIME: Table = natives!("java/lang/Runtime" {
    "availableProcessors" => |_: &mut Thread| processor_count(),
    "freeMemory" => |_: &mut Thread| free_memory(),
    "totalMemory" => |_: &mut Thread| total_memory(),
    "maxMemory" => |_: &mut Thread| max_memory(),
    "gc" => collect_garbage,
});

pub(super) const SHUTDOWN: Table = natives!("java/lang/Shutdown" {
    "beforeHalt" => nothing,
    "halt0" => halt,
});

pub(super) const VM: Table = natives!("jdk/internal/misc/VM" {
    "initialize" => nothing,
    "getNanoTimeAdjustment" => nano_time_adjustment,
    "getRuntimeArguments" => runtime_arguments,
});

pub(super) const VM_SUPPORT: Table = natives!("jdk/internal/vm/VMSupport" {
    "initAgentProperties" => init_agent_properties,
    "getVMTemporaryDirectory" => |thread: &mut Thread| memory::new_string(thread, "/tmp"),
});

pub(super) const RAW_PROPERTIES: Table = natives!("jdk/internal/util/SystemProps$Raw" {
    "vmProperties" => properties,
});

/// Of what HotSpot's archive holds, only the module graph is restored, from the cache.
pub(super) const CDS: Table = natives!("jdk/internal/misc/CDS" {
    "isDumpingClassList0" => |_: &mut Thread| false,
    "isDumpingArchive0" => |_: &mut Thread| false,
    "isSharingEnabled0" => |_: &mut Thread| false,
    "getRandomSeedForDumping" => |_: &mut Thread| 0_i64,
    "initializeFromArchive" => modules::initialize_from_archive,
    "logLambdaFormInvoker" => nothing,
    "defineArchivedModules" => modules::define_archived_modules,
    "dumpClassList" => no_archive,
    "dumpDynamicArchive" => no_archive,
});

pub fn processor_count() -> i32 {
    flags().processor_count() as i32
}

pub fn total_memory() -> i64 {
    vm().heap.stats().committed as i64
}

pub fn free_memory() -> i64 {
    let stats = vm().heap.stats();
    stats.committed.saturating_sub(stats.used) as i64
}

pub fn max_memory() -> i64 {
    vm().heap.stats().max as i64
}

pub fn milliseconds_since_epoch() -> i64 {
    Clock::REAL.nanoseconds().unwrap_or_default() / 1_000_000
}

pub fn nano_time() -> i64 {
    Clock::MONOTONIC.nanoseconds().unwrap_or_default()
}

/// The nanoseconds from `base` seconds after the epoch until now, or -1 if that is more than 2^32 seconds.
fn nano_time_adjustment(_: &mut Thread, base: i64) -> i64 {
    let now = Clock::REAL.nanoseconds().unwrap_or_default();
    let (seconds, nanoseconds) = (now / 1_000_000_000, now % 1_000_000_000);
    let difference = seconds.checked_sub(base).filter(|difference| difference.unsigned_abs() < 1 << 32);
    difference.map_or(-1, |seconds| seconds * 1_000_000_000 + nanoseconds)
}

fn identity_hash_code(thread: &mut Thread, object: Option<Local>) -> i32 {
    object.map_or(0, |object| thread.identity_hash(thread.obj(object)))
}

pub fn collect_garbage(thread: &mut Thread) {
    if !flags().disable_explicit_gc {
        gc::collect_explicitly(thread, "System.gc()");
    }
}

static EXIT_HOOK: OnceLock<extern "C" fn(i32)> = OnceLock::new();

/// JNI's `exit` option: a function that hears the status before Java code ends the process.
pub fn set_exit_hook(hook: extern "C" fn(i32)) {
    EXIT_HOOK.get_or_init(|| hook);
}

/// The thread stands aside, as a library's exit handler may use JNI.
pub fn halt(thread: &mut Thread, status: i32) {
    IS_HALTING.store(true, Ordering::SeqCst);
    library::prepare_to_halt(thread);
    thread.aside(|| {
        EXIT_HOOK.get().inspect(|hook| hook(status));
        std::process::exit(status)
    })
}

pub fn string_array(thread: &mut Thread, texts: &[impl AsRef<str>]) -> Result<Local> {
    let string = STRING.load(thread)?;
    memory::collect_array(thread, string, texts, |thread, text| memory::new_string(thread, text.as_ref()).map(Some))
}

pub fn runtime_arguments(thread: &mut Thread) -> Result<Local> {
    string_array(thread, &vm().options.arguments)
}

/// Keys and values in turn. The library lets a later value replace an earlier one.
fn properties(thread: &mut Thread) -> Result<Local> {
    string_array(thread, &vm().options.properties.iter().flat_map(|(key, value)| [key, value]).collect::<Vec<_>>())
}

fn init_agent_properties(thread: &mut Thread, properties: Local) -> Result<Local> {
    static PROPERTIES: KnownClass = KnownClass::new("java/util/Properties");
    static SET: KnownMethod =
        KnownMethod::new(&PROPERTIES, "setProperty", "(Ljava/lang/String;Ljava/lang/String;)Ljava/lang/Object;");
    let (command, arguments) =
        (vm().property("sun.java.command").unwrap_or_default(), vm().options.arguments.join(" "));
    for (key, value) in [("sun.java.command", command), ("sun.jvm.flags", ""), ("sun.jvm.args", &arguments)] {
        let (key, value) = (memory::new_string(thread, key)?, memory::new_string(thread, value)?);
        SET.call(thread, &[properties.into(), key.into(), value.into()])?;
    }
    Ok(properties)
}

fn no_archive(thread: &mut Thread) -> Result<()> {
    Err(throw::new(thread, &UNSUPPORTED_OPERATION, "class data sharing is not supported"))
}

static IS_HALTING: AtomicBool = AtomicBool::new(false);

/// Whether Java code has asked for the end of the process.
pub fn is_halting() -> bool {
    IS_HALTING.load(Ordering::SeqCst)
}
