//! `java.lang.management`.
//!
//! The JDK's libmanagement is a thin layer over a function table of HotSpot's. The VM implements the Java methods
//! themselves instead, and gives the library a table that only lets it load.

mod collectors;
mod commands;
mod flags;
mod history;
mod memory;
mod notifier;
mod pools;
mod threads;
mod thresholds;

use std::sync::atomic::Ordering;

pub(crate) use self::history::note_collection;
use jvm_jni::Env;
use jvm_jni::exports::Function;
use jvm_natives::system::process;
use jvm_natives::table::{Table, natives};
use jvm_runtime::code::COMPILE_TIME;
use jvm_runtime::{KnownClass, KnownField, Load, Local, Result, Thread, flags, library, meta, vm};

pub(crate) static TABLES: &[Table] = &[
    VM_MANAGEMENT,
    CLASS_LOADING,
    memory::MEMORY,
    memory::POOL,
    memory::MANAGER,
    collectors::COLLECTOR,
    collectors::EXTENDED_COLLECTOR,
    collectors::INFO_BUILDER,
    threads::TABLE,
    threads::SWITCHES,
    thresholds::TABLE,
    commands::TABLE,
    flags::FLAG,
    flags::DIAGNOSTIC,
];

const VM_MANAGEMENT: Table = natives!("sun/management/VMManagementImpl" {
    "initOptionalSupportFields" => declare_support,
    "getProcessId" => |_: &mut Thread| std::process::id() as i32,
    "getStartupTime" => startup_time,
    "getUptime0" => |_: &mut Thread| uptime(),
    "getTotalCompileTime" => |_: &mut Thread| (COMPILE_TIME.load(Ordering::Relaxed) / 1_000_000) as i64,
    "getTotalClassCount" => total_class_count,
    "getUnloadedClassCount" => |_: &mut Thread| meta::unloaded_count() as i64,
    "getVerboseClass" => |_: &mut Thread| is_verbose_class(),
    "getVerboseGC" => |_: &mut Thread| flags().print_gc.get(),
    "getTotalThreadCount" => |_: &mut Thread| library::census().counts().started as i64,
    "getLiveThreadCount" => |_: &mut Thread| library::census().counts().live as i32,
    "getPeakThreadCount" => |_: &mut Thread| library::census().counts().peak as i32,
    "getDaemonThreadCount" => |_: &mut Thread| library::census().counts().daemons as i32,
});

const CLASS_LOADING: Table = natives!("sun/management/ClassLoadingImpl" {
    "setVerboseClass" => set_verbose_class,
});

/// `JMM_VERSION_3`.
const VERSION: i32 = 0x2003_0000;

/// It is longer than any JDK's `JmmInterface`.
static INTERFACE: [Function; 64] = {
    let mut table = [Function(unsupported as *const ()); _];
    table[2] = Function(version as *const ());
    table
};

#[unsafe(no_mangle)]
extern "C" fn JVM_GetManagement(_version: i32) -> *const Function {
    INTERFACE.as_ptr()
}

extern "C" fn version(_: Env) -> i32 {
    VERSION
}

unsafe extern "C" fn unsupported(env: Env) -> usize {
    // SAFETY: every function of the table takes the calling thread's environment.
    unsafe { jvm_jni::throw_unsupported(env, "this function of JVM_GetManagement") }
}

fn declare_support(thread: &mut Thread) -> Result<()> {
    static CLASS: KnownClass = KnownClass::new("sun/management/VMManagementImpl");
    const SUPPORTED: [&str; 9] = [
        "compTimeMonitoringSupport",
        "remoteDiagnosticCommandsSupport",
        "threadContentionMonitoringSupport",
        "currentThreadCpuTimeSupport",
        "otherThreadCpuTimeSupport",
        "objectMonitorUsageSupport",
        "synchronizerUsageSupport",
        "threadAllocatedMemorySupport",
        "gcNotificationSupport",
    ];
    let class = CLASS.load(thread)?;
    let only_without_modules = (!jvm_runtime::base::release().has_modules).then_some("bootClassPathSupport");
    for name in SUPPORTED.into_iter().chain(only_without_modules) {
        thread.mirror_obj(class).set(&KnownField::<u8>::new(&CLASS, name), 1);
    }
    Ok(())
}

fn startup_time(_: &mut Thread) -> i64 {
    static STARTED: std::sync::LazyLock<i64> =
        std::sync::LazyLock::new(|| process::milliseconds_since_epoch() - uptime());
    *STARTED
}

fn uptime() -> i64 {
    vm().started.elapsed().as_millis() as i64
}

fn total_class_count(thread: &mut Thread) -> i64 {
    let loaded = meta::all_classes(thread).iter().filter(|class| class.file().is_some()).count();
    loaded as i64 + meta::unloaded_count() as i64
}

/// What a tool has last asked for.
static VERBOSE_CLASS: parking_lot::Mutex<Option<bool>> = parking_lot::Mutex::new(None);

pub(crate) fn note_verbose_class(is_on: bool) {
    *VERBOSE_CLASS.lock() = Some(is_on);
}

fn is_verbose_class() -> bool {
    let was_given =
        || vm().options.arguments.iter().any(|argument| argument == "-verbose" || argument == "-verbose:class");
    VERBOSE_CLASS.lock().unwrap_or_else(was_given)
}

fn set_verbose_class(_: &mut Thread, is_on: bool) {
    jvm_runtime::emit!(ClassLogSwitched { is_on });
}

/// An array of a library class.
fn array_of(thread: &mut Thread, class: &KnownClass, elements: Vec<Option<Local>>) -> Result<Local> {
    let class = class.load(thread)?;
    jvm_runtime::memory::collect_array(thread, class, elements, |_, element| Ok(element))
}

jvm_jni::list_exports!(JVM_GetManagement);
