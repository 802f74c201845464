//! Those of HotSpot's `-XX:` options that describe this VM too, as `HotSpotDiagnosticMXBean` and the tools show them.
//! Libraries read them to size objects, and scripts to size the heap.

use std::fmt::{self, Display};

use jvm_heap::layout;
use jvm_runtime::backtrace::max_depth;
use jvm_runtime::exceptions::ILLEGAL_ARGUMENT;
use jvm_runtime::{
    BasicType, KnownClass, KnownField, KnownMethod, Local, Reference, Result, Thread, Troubleshooting, vm,
};
use parking_lot::Mutex;

use self::Setting::{Number, Switch, Text};
use crate::heap_dump::{self, Existing};
use crate::system::process::string_array;
use crate::table::{Table, natives, nothing};

/// Only switches and texts are writeable, so the library calls no other setter.
pub(super) const FLAG: Table = natives!("com/sun/management/internal/Flag" {
    "initialize" => nothing,
    "getInternalFlagCount" => |_: &mut Thread| FLAGS.len() as i32,
    "getAllFlagNames" => |thread: &mut Thread| string_array(thread, &FLAGS.iter().map(|flag| flag.name).collect::<Vec<_>>()),
    "getFlags" => get_flags,
    "setBooleanValue" => |thread: &mut Thread, name: Local, on: bool| set_from_java(thread, name, &on.to_string()),
    "setStringValue" => |thread: &mut Thread, name: Local, text: Local| set_from_java(thread, name, &thread.obj(text).to_text()),
});

pub(super) const DIAGNOSTIC: Table = natives!("com/sun/management/internal/HotSpotDiagnostic" {
    "dumpHeap0" => dump_heap,
});

#[derive(Clone)]
pub(crate) enum Setting {
    Switch(bool),
    Number(i64),
    Text(String),
}

pub(crate) struct Flag {
    name: &'static str,
    initial: fn() -> Setting,
    is_writeable: bool,
}

pub(crate) const DUMP_ON_OUT_OF_MEMORY: Flag =
    Flag::writeable("HeapDumpOnOutOfMemoryError", || Switch(options().heap_dump_on_out_of_memory));
pub(crate) const DUMP_GZIP_LEVEL: Flag =
    Flag::fixed("HeapDumpGzipLevel", || Number(options().heap_dump_gzip_level.into()));
pub(crate) const DUMP_PATH: Flag =
    Flag::writeable("HeapDumpPath", || Text(options().heap_dump_path.clone().unwrap_or_default()));
pub(crate) const SHOW_CODE_DETAILS: Flag =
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

fn options() -> &'static Troubleshooting {
    &vm().options.troubleshooting
}

fn find(name: &str) -> Option<&'static Flag> {
    FLAGS.iter().find(|flag| flag.name == name)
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
        Flag { name, initial, is_writeable: false }
    }

    const fn writeable(name: &'static str, initial: fn() -> Setting) -> Flag {
        Flag { name, initial, is_writeable: true }
    }

    fn changed(&self) -> Option<Setting> {
        CHANGED.lock().iter().find(|(name, _)| *name == self.name).map(|(_, value)| value.clone())
    }

    pub(crate) fn value(&self) -> Setting {
        self.changed().unwrap_or_else(self.initial)
    }

    pub(crate) fn is_on(&self) -> bool {
        matches!(self.value(), Switch(true))
    }

    fn was_given(&self) -> bool {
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
    let chosen = FLAGS.iter().filter(|flag| flag.was_given() || flag.changed().is_some()).map(|flag| flag.name);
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
    format!("[Global flags]\n{}", FLAGS.iter().map(row).collect::<String>())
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
    changed.retain(|&(known, _)| known != name);
    changed.push((flag.name, value));
    Ok(())
}

fn set_from_java(thread: &mut Thread, name: Local, text: &str) -> Result<()> {
    set(&thread.obj(name).to_text(), text).map_err(|reason| thread.throw_new(&ILLEGAL_ARGUMENT, &reason))
}

fn dump_heap(thread: &mut Thread, _: Local, path: Local) -> Result<()> {
    static IO_EXCEPTION: KnownClass = KnownClass::new("java/io/IOException");
    let path = thread.obj(path).to_text();
    let written = heap_dump::write(thread, path.as_ref(), Existing::Keep, None);
    written.map(drop).map_err(|error| thread.throw_new(&IO_EXCEPTION, &heap_dump::reason(&error)))
}

/// Fills `result` with the flags that `names` asks for, or with all, and returns how many it found.
fn get_flags(thread: &mut Thread, names: Option<Local>, result: Local) -> Result<i32> {
    static CLASS: KnownClass = KnownClass::new("com/sun/management/internal/Flag");
    static NEW: KnownMethod = KnownMethod::new(
        &CLASS,
        "<init>",
        "(Ljava/lang/String;Ljava/lang/Object;ZZLcom/sun/management/VMOption$Origin;)V",
    );
    static ORIGIN: KnownClass = KnownClass::new("com/sun/management/VMOption$Origin");

    let origins = ORIGIN.initialize(thread)?;
    let mut found = 0;
    for index in 0..thread.obj(result).length() {
        let flag = match names {
            None => FLAGS.get(index),
            Some(names) => {
                let name = thread.element(names, index);
                find(&thread.non_null(name).map(|name| thread.obj(name).to_text())?)
            }
        };
        let Some(flag) = flag else { continue };
        let value = match flag.value() {
            Switch(on) => thread.boxed(BasicType::Boolean, on.into())?,
            Number(number) => thread.boxed(BasicType::Long, number.into())?,
            Text(text) => Some(thread.new_string(&text)?),
        };
        let origin = if flag.changed().is_some() {
            "MANAGEMENT"
        } else if flag.was_given() {
            "VM_CREATION"
        } else {
            "DEFAULT"
        };
        let origin = thread.field(thread.mirror(origins), &KnownField::<Reference>::new(&ORIGIN, origin));
        let (name, writeable) = (thread.new_string(flag.name)?, flag.is_writeable.into());
        let flag = NEW.construct(thread, &[name.into(), value.into(), writeable, writeable, origin.into()])?;
        thread.set_element(result, index, Some(flag));
        found += 1;
    }
    Ok(found)
}
