//! `HotSpotDiagnosticMXBean`: the VM's flags, and heap dumps.

use jvm_natives::system::process::string_array;
use jvm_natives::table::{Table, natives, nothing};
use jvm_runtime::base::{Origin, Setting};
use jvm_runtime::throw::ILLEGAL_ARGUMENT;
use jvm_runtime::{
    BasicType, KnownClass, KnownField, KnownMethod, Load, Local, Reference, Result, Thread, call, memory, throw,
};

use crate::flags::{all, find, set, state};
use crate::heap_dump::{self, Existing};

pub(super) const FLAG: Table = natives!("com/sun/management/internal/Flag" {
    "initialize" => nothing,
    "getInternalFlagCount" => |_: &mut Thread| all().len() as i32,
    "getAllFlagNames" => |thread: &mut Thread| string_array(thread, &all().iter().map(|flag| flag.name).collect::<Vec<_>>()),
    "getFlags" => get_flags,
    "setBooleanValue" => |thread: &mut Thread, name: Local, on: bool| set_from_java(thread, name, &on.to_string()),
    "setLongValue" => |thread: &mut Thread, name: Local, number: i64| set_from_java(thread, name, &number.to_string()),
    "setDoubleValue" => |thread: &mut Thread, name: Local, number: f64| set_from_java(thread, name, &number.to_string()),
    "setStringValue" => |thread: &mut Thread, name: Local, text: Local| set_from_java(thread, name, &thread.obj(text).to_text()),
});

pub(super) const DIAGNOSTIC: Table = natives!("com/sun/management/internal/HotSpotDiagnostic" {
    "dumpHeap0" => dump_heap,
});

fn set_from_java(thread: &mut Thread, name: Local, text: &str) -> Result<()> {
    set(&thread.obj(name).to_text(), text).map_err(|reason| throw::new(thread, &ILLEGAL_ARGUMENT, &reason))
}

fn dump_heap(thread: &mut Thread, _: Local, path: Local) -> Result<()> {
    static IO_EXCEPTION: KnownClass = KnownClass::new("java/io/IOException");
    let path = thread.obj(path).to_text();
    let written = heap_dump::write(thread, path.as_ref(), Existing::Keep, None);
    written.map(drop).map_err(|error| throw::new(thread, &IO_EXCEPTION, &heap_dump::reason(&error)))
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
    let (every, mut found) = (if names.is_none() { all() } else { Vec::new() }, 0);
    for index in 0..thread.obj(result).length() {
        let flag = match names {
            None => every.get(index).copied(),
            Some(names) => {
                let name = thread.element(names, index);
                find(&throw::if_null(thread, name).map(|name| thread.obj(name).to_text())?)
            }
        };
        let Some(flag) = flag else { continue };
        let (value, origin) = state(flag);
        let value = match value {
            Setting::Decimal(number) => call::boxed(thread, BasicType::Double, number.into())?,
            Setting::Switch(on) => call::boxed(thread, BasicType::Boolean, on.into())?,
            Setting::Number(number) => call::boxed(thread, BasicType::Long, number.into())?,
            Setting::Text(text) => Some(memory::new_string(thread, &text)?),
        };
        let origin = match origin {
            Origin::Default => "DEFAULT",
            Origin::CommandLine => "VM_CREATION",
            Origin::Ergonomic => "ERGONOMIC",
            Origin::Management => "MANAGEMENT",
        };
        let origin = thread.field(thread.mirror(origins), &KnownField::<Reference>::new(&ORIGIN, origin));
        let (name, writeable) = (memory::new_string(thread, flag.name)?, flag.is_live().into());
        let flag = NEW.construct(thread, &[name.into(), value.into(), writeable, writeable, origin.into()])?;
        thread.set_element(result, index, Some(flag));
        found += 1;
    }
    Ok(found)
}
