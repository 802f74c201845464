//! What is true of this VM, in the words of HotSpot's flags.

use jvm_runtime::base::Setting::{self, Number, Switch, Text};
use jvm_runtime::{code, flags, gc, meta, vm};

/// The value that tools are shown whatever the command line asks for, if the flag describes this VM.
pub(super) fn fact(name: &str) -> Option<Setting> {
    let size = |size: usize| Number(size as i64);
    let vector_size = || code::vector_unit().map_or(16, |unit| unit.bytes());
    Some(match name {
        // The collector is of G1's kind, and its beans have G1's names.
        "UseG1GC" => Switch(true),
        "UseConcMarkSweepGC"
        | "UseEpsilonGC"
        | "UseParNewGC"
        | "UseParallelGC"
        | "UseParallelOldGC"
        | "UseSerialGC"
        | "UseShenandoahGC"
        | "UseZGC"
        | "UseStringDeduplication" => Switch(false),
        "G1HeapRegionSize" => size(vm().heap.region_size()),
        "ParallelGCThreads" => size(vm().heap.workers()),
        "ConcGCThreads" => size(gc::marker_count()),

        "CompactStrings" | "UseCompactObjectHeaders" | "UseCompressedClassPointers" | "UseCompressedOops" => {
            Switch(true)
        }
        "CompressedClassSpaceSize" => size(meta::capacity_for_records()),
        // In this mode a thread keeps a stack of its locks.
        "LockingMode" => Number(2),
        "UseBiasedLocking" | "OmitStackTraceInFastThrow" => Switch(false),
        "AlwaysPreTouch" | "UseLargePages" | "UseNUMA" | "UseSharedSpaces" => Switch(false),
        "NativeMemoryTracking" => Text("off".into()),

        "EnableJVMCI" | "UseJVMCICompiler" => Switch(false),
        "ReservedCodeCacheSize" | "NonProfiledCodeHeapSize" => size(code::CODE_CAPACITY),
        "NonNMethodCodeHeapSize" | "ProfiledCodeHeapSize" => Number(0),
        "MaxVectorSize" => size(vector_size().min(flags().max_vector_size as usize)),
        "UseAVX" => Number([0, 2, 3][vector_size() / 32]),
        "UseSSE" => Number(if jvm_sys::processor::has_rounding() { 4 } else { 2 }),
        "UseFMA" => Switch(jvm_sys::processor::has_fused_multiply_add()),
        _ => return None,
    })
}

/// The value of a flag that is left to the VM unless it is given.
pub(super) fn choice(name: &str) -> Option<Setting> {
    let young = || vm().heap.stats();
    let size = match name {
        "MinHeapSize" => flags().initial_heap_size,
        "SoftMaxHeapSize" => flags().max_heap_size,
        "MaxNewSize" => young().eden.max + young().survivor.max,
        _ => return None,
    };
    Some(Number(size as i64))
}
