//! `VM.native_memory`: where the memory of the process is, in the layout of HotSpot's summary.
//!
//! Nothing is tracked beforehand. The kernel knows what is resident, and the VM what each range is for.

use std::fmt::Write;

use jvm_runtime::{code, library, meta, vm};

use crate::system;

/// Sizes are in bytes.
pub(crate) struct Category {
    pub(crate) name: &'static str,
    pub(crate) reserved: usize,
    pub(crate) committed: usize,
    note: String,
}

/// The address space of the process, and the part that is resident and belongs to no file.
pub(crate) fn total() -> [usize; 2] {
    let status = system::read("self/status");
    ["VmSize", "RssAnon"].map(|key| system::size(&status, key).unwrap_or(0))
}

pub(crate) fn categories(total: [usize; 2]) -> Vec<Category> {
    let category = |name, reserved, committed, note| Category { name, reserved, committed, note };
    let (heap, [loaded, unloaded]) = (vm().heap.stats(), meta::volumes());
    let [metadata, code] = [meta::metadata_used(), code::code_used()];
    let stacks = library::census().counts().live;
    let mut all = vec![
        category("Java Heap", heap.max, heap.resident + heap.pinned.committed, String::new()),
        category("Class", metadata, metadata, format!("classes #{}", loaded.classes - unloaded.classes)),
        category("Code", code::CODE_CAPACITY, code, String::new()),
    ];
    if let Some([held, used]) = jvm_sys::allocator::malloc_sizes() {
        all.push(category("Malloc", held, used, "direct buffers, native libraries and the VM's own tables".into()));
    }
    let [reserved, committed] = all.iter().fold(total, |[reserved, committed], category| {
        [reserved.saturating_sub(category.reserved), committed.saturating_sub(category.committed)]
    });
    all.push(category(
        "Other",
        reserved,
        committed,
        format!("threads #{stacks}, the collector's tables, mapped files"),
    ));
    all
}

/// `scale` is `KB`, `MB` or `GB`, in any case.
pub fn summary(scale: &str) -> Result<String, String> {
    let unit = scale.to_uppercase();
    let shift = match &*unit {
        "B" => 0,
        "KB" => 10,
        "MB" => 20,
        "GB" => 30,
        _ => return Err(format!("Incorrect scale value: {scale}")),
    };
    let sizes = |reserved: usize, committed: usize| {
        format!("reserved={}{unit}, committed={}{unit}", reserved >> shift, committed >> shift)
    };
    let total = total();
    let mut text = format!("\nNative Memory Tracking:\n\nTotal: {}\n", sizes(total[0], total[1]));
    for Category { name, reserved, committed, note } in categories(total) {
        let _ = writeln!(text, "\n-{name:>26} ({})", sizes(reserved, committed));
        if !note.is_empty() {
            let _ = writeln!(text, "{:28}({note})", "");
        }
    }
    Ok(text)
}
