//! `HotSpotDiagnosticMXBean`: those of HotSpot's options that describe this VM too. Libraries read them to size objects.

use jvm_heap::layout;
use jvm_runtime::{BasicType, KnownClass, KnownField, KnownMethod, Local, Reference, Result, Thread, Value, vm};

use crate::heap_dump::{self, Existing};
use crate::system::process::string_array;
use crate::table::{Table, natives, nothing};

/// No flag is writeable, so the library calls none of the setters.
pub(super) const FLAG: Table = natives!("com/sun/management/internal/Flag" {
    "initialize" => nothing,
    "getInternalFlagCount" => |_: &mut Thread| flags().len() as i32,
    "getAllFlagNames" => |thread: &mut Thread| string_array(thread, &flags().map(|(name, _)| name)),
    "getFlags" => get_flags,
});

pub(super) const DIAGNOSTIC: Table = natives!("com/sun/management/internal/HotSpotDiagnostic" {
    "dumpHeap0" => dump_heap,
});

fn dump_heap(thread: &mut Thread, _: Local, path: Local) -> Result<()> {
    static IO_EXCEPTION: KnownClass = KnownClass::new("java/io/IOException");
    let path = thread.obj(path).to_text();
    let written = heap_dump::write(thread, path.as_ref(), Existing::Keep);
    written.map(drop).map_err(|error| thread.throw_new(&IO_EXCEPTION, &heap_dump::reason(&error)))
}

pub(crate) fn flags() -> [(&'static str, Value); 12] {
    let options = &vm().options.troubleshooting;
    let number = |value: usize| Value::Long(value as i64);
    [
        ("ActiveProcessorCount", vm().options.processor_count.map_or(Value::Long(-1), number)),
        ("CompactStrings", true.into()),
        ("CrashOnOutOfMemoryError", options.crash_on_out_of_memory.into()),
        ("DisableAttachMechanism", options.disable_attach_mechanism.into()),
        ("ExitOnOutOfMemoryError", options.exit_on_out_of_memory.into()),
        ("HeapDumpOnOutOfMemoryError", options.heap_dump_on_out_of_memory.into()),
        ("MaxHeapSize", number(vm().heap.stats().max)),
        ("MaxMetaspaceSize", vm().options.max_metadata.map_or(Value::Long(-1), number)),
        ("ObjectAlignmentInBytes", number(layout::OBJECT_ALIGNMENT)),
        ("ThreadStackSize", number(vm().options.stack_size >> 10)),
        ("UseCompressedClassPointers", true.into()),
        ("UseCompressedOops", true.into()),
    ]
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
    static OTHER: KnownField<Reference> = KnownField::new(&ORIGIN, "OTHER");

    let origins = ORIGIN.initialize(thread)?;
    let origin = thread.field(thread.mirror(origins), &OTHER);
    let mut found = 0;
    for index in 0..thread.obj(result).length() {
        let flag = match names {
            None => flags().get(index).copied(),
            Some(names) => {
                let name = thread.element(names, index);
                let name = thread.non_null(name).map(|name| thread.obj(name).to_text())?;
                flags().into_iter().find(|&(known, _)| known == name)
            }
        };
        let Some((name, value)) = flag else { continue };
        let value = thread.boxed(if value.long().is_some() { BasicType::Long } else { BasicType::Boolean }, value)?;
        let name = thread.new_string(name)?;
        let flag = NEW.construct(thread, &[name.into(), value.into(), false.into(), true.into(), origin.into()])?;
        thread.set_element(result, index, Some(flag));
        found += 1;
    }
    Ok(found)
}
