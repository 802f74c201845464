//! Those of HotSpot's `-XX:` options that describe this VM too, as `HotSpotDiagnosticMXBean` and the tools show them.
//! Libraries read them to size objects, and scripts to size the heap.

use std::fmt::{self, Display};

use jvm_heap::layout;
use jvm_natives::lang::stack_trace::CHANGED_CODE_DETAILS;
use jvm_runtime::backtrace::max_depth;
use jvm_runtime::{Troubleshooting, vm};
use parking_lot::Mutex;

use self::Setting::{Number, Switch, Text};

#[derive(Clone)]
pub(crate) enum Setting {
    Switch(bool),
    Number(i64),
    Text(String),
}

pub(crate) struct Flag {
    pub(crate) name: &'static str,
    initial: fn() -> Setting,
    pub(crate) is_writeable: bool,
    /// The first release whose HotSpot shows it.
    since: u16,
}

pub(crate) const DUMP_ON_OUT_OF_MEMORY: Flag =
    Flag::writeable("HeapDumpOnOutOfMemoryError", || Switch(options().heap_dump_on_out_of_memory));
pub(crate) const DUMP_GZIP_LEVEL: Flag =
    Flag::fixed("HeapDumpGzipLevel", || Number(options().heap_dump_gzip_level.into()));
pub(crate) const DUMP_PATH: Flag =
    Flag::writeable("HeapDumpPath", || Text(options().heap_dump_path.clone().unwrap_or_default()));
const SHOW_CODE_DETAILS: Flag =
    Flag::writeable("ShowCodeDetailsInExceptionMessages", || Switch(!options().omits_code_details));

/// In alphabetical order.
static FLAGS: &[Flag] = &[
    Flag::fixed("ActiveProcessorCount", || Number(vm().options.processor_count.map_or(-1, |count| count as i64))),
    Flag::fixed("CompactStrings", || Switch(true)),
    Flag::fixed("CrashOnOutOfMemoryError", || Switch(options().crash_on_out_of_memory)),
    Flag::fixed("DisableAttachMechanism", || Switch(options().disable_attach_mechanism)),
    Flag::fixed("DisableExplicitGC", || Switch(vm().options.ignores_explicit_gc)),
    Flag::fixed("ErrorFile", || Text(options().error_file.clone().unwrap_or_default())),
    Flag::fixed("ExitOnOutOfMemoryError", || Switch(options().exit_on_out_of_memory)),
    DUMP_GZIP_LEVEL,
    DUMP_ON_OUT_OF_MEMORY,
    DUMP_PATH,
    // Two is the mode in which a thread keeps a stack of its locks, and holding one pins no virtual thread.
    Flag { since: 25, ..Flag::fixed("LockingMode", || Number(2)) },
    Flag::fixed("MaxDirectMemorySize", || {
        Number(vm().property("sun.nio.MaxDirectMemorySize").and_then(|size| size.parse().ok()).unwrap_or(0))
    }),
    Flag::fixed("MaxHeapSize", || Number(vm().heap.stats().max as i64)),
    Flag::fixed("MaxJavaStackTraceDepth", || Number(max_depth().try_into().unwrap_or(0))),
    Flag::fixed("MaxMetaspaceSize", || Number(vm().options.max_metadata.map_or(-1, |size| size as i64))),
    Flag::fixed("ObjectAlignmentInBytes", || Number(layout::OBJECT_ALIGNMENT as i64)),
    Flag::fixed("OnError", || Text(options().on_error.clone().unwrap_or_default())),
    Flag::fixed("OnOutOfMemoryError", || Text(options().on_out_of_memory.clone().unwrap_or_default())),
    SHOW_CODE_DETAILS,
    Flag::fixed("ThreadStackSize", || Number(vm().options.stack_size as i64 >> 10)),
    Flag::fixed("UseCompressedClassPointers", || Switch(true)),
    Flag::fixed("UseCompressedOops", || Switch(true)),
    Flag::fixed("UseContainerSupport", || Switch(!vm().options.ignores_container)),
    Flag::fixed("UseG1GC", || Switch(false)),
    Flag::fixed("UseParallelGC", || Switch(false)),
    Flag::fixed("UseSerialGC", || Switch(false)),
    Flag::fixed("UseShenandoahGC", || Switch(false)),
    Flag::fixed("UseZGC", || Switch(false)),
];

/// What has been set while the VM runs.
static CHANGED: Mutex<Vec<(&str, Setting)>> = Mutex::new(Vec::new());

pub(crate) fn all() -> impl Iterator<Item = &'static Flag> {
    FLAGS.iter().filter(|flag| flag.since <= vm().options.release.feature)
}

fn options() -> &'static Troubleshooting {
    &vm().options.troubleshooting
}

pub(crate) fn find(name: &str) -> Option<&'static Flag> {
    all().find(|flag| flag.name == name)
}

impl Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Switch(on) => on.fmt(f),
            Number(number) => number.fmt(f),
            Text(text) => text.fmt(f),
        }
    }
}

impl Flag {
    const fn fixed(name: &'static str, initial: fn() -> Setting) -> Flag {
        Flag { name, initial, is_writeable: false, since: 0 }
    }

    const fn writeable(name: &'static str, initial: fn() -> Setting) -> Flag {
        Flag { name, initial, is_writeable: true, since: 0 }
    }

    pub(crate) fn changed(&self) -> Option<Setting> {
        CHANGED.lock().iter().find(|(name, _)| *name == self.name).map(|(_, value)| value.clone())
    }

    pub(crate) fn value(&self) -> Setting {
        self.changed().unwrap_or_else(self.initial)
    }

    pub(crate) fn is_on(&self) -> bool {
        matches!(self.value(), Switch(true))
    }

    pub(crate) fn was_given(&self) -> bool {
        let short = [("MaxHeapSize", "-Xmx"), ("ThreadStackSize", "-Xss")].into_iter().find(|it| it.0 == self.name);
        let names_it =
            |word: &String| name_in(word) == Some(self.name) || short.is_some_and(|it| word.starts_with(it.1));
        vm().options.arguments.iter().any(names_it)
    }

    fn option(&self) -> String {
        match self.value() {
            Switch(on) => format!("-XX:{}{}", if on { '+' } else { '-' }, self.name),
            value => format!("-XX:{}={value}", self.name),
        }
    }
}

fn name_in(option: &str) -> Option<&str> {
    option.strip_prefix("-XX:")?.trim_start_matches(['+', '-']).split('=').next()
}

/// A flag as an option, if it is known or was given.
pub(crate) fn as_option(name: &str) -> Option<String> {
    let given = || vm().options.arguments.iter().rfind(|word| name_in(word) == Some(name)).cloned();
    find(name).map(Flag::option).or_else(given)
}

/// One line of the options that were given or changed, and the heap's size.
pub(crate) fn command_line() -> String {
    let chosen = all().filter(|flag| flag.was_given() || flag.changed().is_some()).map(|flag| flag.name);
    let given = vm().options.arguments.iter().filter_map(|word| name_in(word));
    let names: std::collections::BTreeSet<_> = chosen.chain(given).chain(["MaxHeapSize"]).collect();
    names.into_iter().filter_map(as_option).map(|option| option + " ").collect::<String>() + "\n"
}

/// Every flag, in the columns of `-XX:+PrintFlagsFinal`.
pub(crate) fn table() -> String {
    let row = |flag: &Flag| {
        let (name, value) = (flag.name, flag.value());
        let kind = if flag.is_writeable { "{manageable}" } else { "{product}" };
        let origin = if flag.changed().is_some() {
            "management"
        } else if flag.was_given() {
            "command line"
        } else {
            "default"
        };
        let c_type = match value {
            Switch(_) => "bool",
            Number(_) if name.ends_with("Size") && name != "ThreadStackSize" => "size_t",
            Number(_) => "intx",
            Text(_) => "ccstr",
        };
        format!("{c_type:>9} {name:40} = {value:30} {kind:>20} {{{origin}}}\n")
    };
    format!("[Global flags]\n{}", all().map(row).collect::<String>())
}

pub(crate) fn set(name: &str, text: &str) -> std::result::Result<(), String> {
    let flag = find(name).filter(|flag| flag.is_writeable).ok_or_else(|| format!("flag '{name}' cannot be changed"))?;
    let value = match (flag.value(), text) {
        (Text(_), _) => Text(text.into()),
        (_, "true" | "1") => Switch(true),
        (_, "false" | "0") => Switch(false),
        _ => return Err(format!("flag '{name}' takes a boolean value (1/0 or true/false)")),
    };
    let mut changed = CHANGED.lock();
    if name == SHOW_CODE_DETAILS.name {
        *CHANGED_CODE_DETAILS.lock() = Some(matches!(value, Switch(true)));
    }
    changed.retain(|&(known, _)| known != name);
    changed.push((flag.name, value));
    Ok(())
}
