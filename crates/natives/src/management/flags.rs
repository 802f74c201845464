//! `HotSpotDiagnosticMXBean`: those of HotSpot's options that describe this VM too. Libraries read them to size objects.

use jvm_heap::layout;
use jvm_runtime::{BasicType, KnownClass, KnownField, KnownMethod, Local, Reference, Result, Thread, Value, vm};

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
    "dumpHeap0" => |thread: &mut Thread| super::refuse(thread, "HotSpotDiagnosticMXBean.dumpHeap"),
});

fn flags() -> [(&'static str, Value); 7] {
    let number = |value: usize| Value::Long(value as i64);
    [
        ("ActiveProcessorCount", vm().options.processor_count.map_or(Value::Long(-1), number)),
        ("CompactStrings", true.into()),
        ("MaxHeapSize", number(vm().heap.stats().max)),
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
