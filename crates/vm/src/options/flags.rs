//! The `-XX:` options. `docs/launcher.md` lists the same names, and a test checks that.

use super::{Known, Options, sizes};
use crate::failure::Failure;

/// The `-XX:+Name` options that have an effect.
pub(super) const SWITCHES: &str = "UseDynamicNumberOfGCThreads \
    VerifyHeap UseContainerSupport PrintGC PrintGCDetails IgnoreUnrecognizedVMOptions \
    DisableAttachMechanism HeapDumpOnOutOfMemoryError ExitOnOutOfMemoryError CrashOnOutOfMemoryError";

/// The `-XX:Name=value` options that have an effect.
pub(super) const SETTINGS: &str = "SoftRefLRUPolicyMSPerMB \
    MaxHeapSize InitialHeapSize MaxNewSize MaxRAM MaxRAMPercentage MinRAMPercentage \
    InitialRAMPercentage ThreadStackSize MaxDirectMemorySize ActiveProcessorCount ParallelGCThreads GCStressInterval \
    MaxMetaspaceSize HeapDumpPath ErrorFile OnOutOfMemoryError";

/// Switches that tune or observe machinery which only HotSpot has.
pub(super) const INERT_SWITCHES: &str = "UseSerialGC UseParallelGC UseG1GC UseZGC UseShenandoahGC UseEpsilonGC \
    AlwaysPreTouch DisableExplicitGC ExplicitGCInvokesConcurrent ParallelRefProcEnabled ScavengeBeforeFullGC \
    UseAdaptiveSizePolicy UseGCOverheadLimit UseStringDeduplication UseTLAB ResizeTLAB UseNUMA UseLargePages \
    UseTransparentHugePages UseCompressedOops UseCompressedClassPointers CompactStrings ClassUnloading \
    TieredCompilation BackgroundCompilation DoEscapeAnalysis EliminateLocks Inline UseSuperWord OptimizeStringConcat \
    UseCountedLoopSafepoints UseOnStackReplacement SegmentedCodeCache UseCodeCacheFlushing DontCompileHugeMethods \
    UseBiasedLocking UseThreadPriorities OmitStackTraceInFastThrow ShowCodeDetailsInExceptionMessages \
    UnlockDiagnosticVMOptions UnlockExperimentalVMOptions UsePerfData PerfDisableSharedMem \
    EnableDynamicAgentLoading DebugNonSafepoints PreserveFramePointer PrintCommandLineFlags PrintFlagsFinal \
    PrintWarnings PrintInlining CreateCoredumpOnCrash MaxFDLimit";

pub(super) const INERT_SETTINGS: &str = "NewSize MinHeapSize SoftMaxHeapSize NewRatio SurvivorRatio \
    TargetSurvivorRatio MaxTenuringThreshold MinHeapFreeRatio MaxHeapFreeRatio MaxGCPauseMillis GCTimeRatio \
    AdaptiveSizePolicyWeight ConcGCThreads InitiatingHeapOccupancyPercent G1HeapRegionSize G1ReservePercent \
    G1NewSizePercent G1MaxNewSizePercent G1HeapWastePercent G1MixedGCCountTarget G1PeriodicGCInterval \
    MetaspaceSize CompressedClassSpaceSize StringTableSize AutoBoxCacheMax \
    TieredStopAtLevel CICompilerCount CompileCommand ReservedCodeCacheSize InitialCodeCacheSize \
    MaxInlineLevel MaxInlineSize FreqInlineSize InlineSmallCode LoopUnrollLimit UseAVX MaxJavaStackTraceDepth \
    SharedArchiveFile ArchiveClassesAtExit NativeMemoryTracking OnError";

impl Options {
    /// `flag` is what follows `-XX:`.
    pub(super) fn flag(&mut self, flag: &str) -> Known {
        let unsigned = flag.strip_prefix(['+', '-']);
        let setting = unsigned.unwrap_or(flag);
        let (name, value) = setting.split_once('=').map_or((setting, None), |(name, value)| (name, Some(value)));
        let is_in = |lists: &[&str]| lists.iter().flat_map(|list| list.split(' ')).any(|known| known == name);
        let improper = || Failure::Option(format!("Improperly specified VM option '{setting}'"));

        if is_in(&[SWITCHES, INERT_SWITCHES]) {
            match (unsigned, value) {
                (None, _) => return Err(Failure::Option(format!("Missing +/- setting for VM option '{flag}'"))),
                (_, Some(_)) => return Err(improper()),
                _ => self.switch(name, flag.starts_with('+')),
            }
        } else if is_in(&[SETTINGS, INERT_SETTINGS]) {
            match (unsigned, name, value.ok_or_else(improper)) {
                (Some(_), ..) => {
                    return Err(Failure::Option(format!("Unexpected +/- setting in VM option '{setting}'")));
                }
                (_, "MaxHeapSize", size) => self.max_heap(size?, &format!("-XX:{flag}"))?,
                (_, "ThreadStackSize", size) => {
                    let size = sizes::parse(size?).and_then(|kilobytes| kilobytes.checked_mul(1 << 10));
                    self.stack(size, &format!("-XX:{flag}"))?;
                }
                (_, _, value) => self.setting(name, value?).ok_or_else(improper)?,
            }
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn switch(&mut self, name: &str, on: bool) {
        match name {
            "VerifyHeap" => self.verify_heap = on,
            "UseDynamicNumberOfGCThreads" => self.always_parallel_gc = !on,
            "UseContainerSupport" => self.sizes.ignores_container = !on,
            "PrintGC" | "PrintGCDetails" => self.runtime.verbose_gc = on,
            "DisableAttachMechanism" => self.runtime.troubleshooting.disable_attach_mechanism = on,
            "HeapDumpOnOutOfMemoryError" => self.runtime.troubleshooting.heap_dump_on_out_of_memory = on,
            "ExitOnOutOfMemoryError" => self.runtime.troubleshooting.exit_on_out_of_memory = on,
            "CrashOnOutOfMemoryError" => self.runtime.troubleshooting.crash_on_out_of_memory = on,
            _ => {}
        }
    }

    /// `None` means that the value is malformed.
    fn setting(&mut self, name: &str, value: &str) -> Option<()> {
        // Zero asks for the default.
        let amount = || sizes::parse(value).map(|amount| (amount != 0).then_some(amount));
        let percentage = || value.parse().ok().filter(|percentage| (0.0..=100.0).contains(percentage));
        match name {
            "InitialHeapSize" => self.sizes.initial = amount()?,
            "MaxNewSize" => self.sizes.young = amount()?,
            "MaxRAM" => self.sizes.memory = amount()?,
            "MaxRAMPercentage" => self.sizes.max_percentage = Some(percentage()?),
            "MinRAMPercentage" => self.sizes.small_percentage = Some(percentage()?),
            "InitialRAMPercentage" => self.sizes.initial_percentage = Some(percentage()?),
            "MaxDirectMemorySize" => self.set("sun.nio.MaxDirectMemorySize", sizes::parse(value)?.to_string()),
            "ActiveProcessorCount" => {
                self.runtime.processor_count = usize::try_from(value.parse::<i32>().ok()?).ok().filter(|&n| n != 0);
            }
            "MaxMetaspaceSize" => self.runtime.max_metadata = amount()?,
            "HeapDumpPath" => self.runtime.troubleshooting.heap_dump_path = Some(value.into()),
            "ErrorFile" => self.runtime.troubleshooting.error_file = Some(value.into()),
            "OnOutOfMemoryError" => self.runtime.troubleshooting.on_out_of_memory = Some(value.into()),
            "ParallelGCThreads" => self.gc_workers = amount()?,
            "SoftRefLRUPolicyMSPerMB" => {
                self.runtime.soft_millis_per_megabyte = Some(sizes::parse(value)?.try_into().unwrap_or(u32::MAX));
            }
            "GCStressInterval" => self.runtime.gc_stress_interval = Some(value.parse().ok()?).filter(|&n| n != 0),
            _ => {}
        }
        Some(())
    }
}
