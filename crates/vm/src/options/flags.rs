//! What the `-XX:` options do. Most of HotSpot's tune machinery that only it has, and do nothing here. `docs/launcher.md`
//! lists the others, and a test checks that.

use jvm_loader::Verify;
use jvm_runtime::Mode;

use super::catalogue::{self, Kind};
use super::{Known, Options, sizes};
use crate::failure::Failure;

impl Options {
    /// `flag` is what follows `-XX:`.
    pub(super) fn flag(&mut self, flag: &str) -> Known {
        let unsigned = flag.strip_prefix(['+', '-']);
        let setting = unsigned.unwrap_or(flag);
        let (name, value) = setting.split_once('=').map_or((setting, None), |(name, value)| (name, Some(value)));
        let improper = || Failure::Option(format!("Improperly specified VM option '{setting}'"));

        if name.split(':').next() == Some("StartFlightRecording") {
            self.warn("Ignoring option StartFlightRecording; this VM has no flight recorder");
            return Ok(true);
        }
        let Some(kind) = catalogue::kind_of(name, self.runtime.release) else { return Ok(false) };
        if kind == Kind::Switch {
            match (unsigned, value) {
                (None, _) => return Err(Failure::Option(format!("Missing +/- setting for VM option '{flag}'"))),
                (_, Some(_)) => return Err(improper()),
                _ => _ = self.switch(name, flag.starts_with('+')),
            }
        } else {
            match (unsigned, name, value.ok_or_else(improper)) {
                (Some(_), ..) => {
                    return Err(Failure::Option(format!("Unexpected +/- setting in VM option '{setting}'")));
                }
                (_, "MaxHeapSize", size) => self.max_heap(size?, &format!("-XX:{flag}"))?,
                (_, "ThreadStackSize", size) => {
                    let size = sizes::parse(size?).and_then(|kilobytes| kilobytes.checked_mul(1 << 10));
                    self.stack(size, &format!("-XX:{flag}"))?;
                }
                (_, "ContendedPaddingWidth", width) => {
                    self.classes.contended.padding_width = padding_width(width?.parse().map_err(|_| improper())?)?;
                }
                (_, _, value) => {
                    let value = Some(value?).filter(|value| kind.takes(value));
                    value.and_then(|value| self.setting(name, value)).ok_or_else(improper)?;
                }
            }
        }
        Ok(true)
    }

    /// Returns whether the switch has an effect.
    pub(super) fn switch(&mut self, name: &str, on: bool) -> bool {
        match name {
            "VerifyHeap" => self.verify_heap = on,
            "UseDynamicNumberOfGCThreads" => self.always_parallel_gc = !on,
            "UseContainerSupport" => (self.sizes.ignores_container, self.runtime.ignores_container) = (!on, !on),
            "MaxFDLimit" => self.keeps_file_limit = !on,
            "DisableExplicitGC" => self.runtime.ignores_explicit_gc = on,
            "UseCompiler" if !on => self.runtime.mode = Mode::Interpreted,
            "BytecodeVerificationRemote" | "BytecodeVerificationLocal" => {
                self.classes.verify = match (name, on, self.classes.verify) {
                    ("BytecodeVerificationLocal", true, _) | ("BytecodeVerificationRemote", _, Verify::All) => {
                        Verify::All
                    }
                    ("BytecodeVerificationLocal", _, Verify::None) | ("BytecodeVerificationRemote", false, _) => {
                        Verify::None
                    }
                    _ => Verify::Remote,
                };
            }
            "AllowRedefinitionToAddDeleteMethods" => self.runtime.redefinition_varies_methods = on,
            "RelaxAccessControlCheck" => self.classes.relaxed_access = on,
            "ShowHiddenFrames" => self.runtime.troubleshooting.show_hidden_frames = on,
            "EnableContended" => self.classes.contended.enable = on,
            "RestrictContended" => self.classes.contended.restrict = on,
            "StartAttachListener" => self.runtime.troubleshooting.start_attach_listener = on,
            "ReduceSignalUsage" => self.runtime.troubleshooting.reduce_signal_usage = on,
            "PrintFlagsFinal" => self.runtime.troubleshooting.print_flags_final = on,
            "PrintCommandLineFlags" => self.runtime.troubleshooting.print_command_line_flags = on,
            "StackTraceInThrowable" => self.runtime.troubleshooting.omits_stack_traces = !on,
            "ShowCodeDetailsInExceptionMessages" => self.runtime.troubleshooting.omits_code_details = !on,
            "UsePerfData" => self.runtime.troubleshooting.omits_perf_data = !on,
            "PerfDisableSharedMem" => self.runtime.troubleshooting.perf_disable_shared_mem = on,
            "PrintGC" | "PrintGCDetails" => self.runtime.verbose_gc = on,
            "DisableAttachMechanism" => self.runtime.troubleshooting.disable_attach_mechanism = on,
            "HeapDumpOnOutOfMemoryError" => self.runtime.troubleshooting.heap_dump_on_out_of_memory = on,
            "ExitOnOutOfMemoryError" => self.runtime.troubleshooting.exit_on_out_of_memory = on,
            "CheckJNICalls" => self.runtime.troubleshooting.check_jni = on,
            "CreateCoredumpOnCrash" => self.runtime.troubleshooting.omits_core_dump = !on,
            "DisplayVMOutputToStderr" => self.runtime.troubleshooting.vm_output_to_stderr = on,
            "DisplayVMOutputToStdout" => self.runtime.troubleshooting.vm_output_to_stderr &= !on,
            "ErrorFileToStderr" => self.runtime.troubleshooting.error_file_to_stderr = on,
            "ErrorFileToStdout" => self.runtime.troubleshooting.error_file_to_stdout = on,
            "CrashOnOutOfMemoryError" => self.runtime.troubleshooting.crash_on_out_of_memory = on,
            _ => return false,
        }
        true
    }

    /// Returns whether the setting has an effect. `None` means that the value is malformed.
    pub(super) fn setting(&mut self, name: &str, value: &str) -> Option<bool> {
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
            "MaxRAMFraction" | "DefaultMaxRAMFraction" => self.sizes.max_percentage = Some(100.0 / amount()?? as f64),
            "MinRAMFraction" => self.sizes.small_percentage = Some(100.0 / amount()?? as f64),
            "InitialRAMFraction" => self.sizes.initial_percentage = Some(100.0 / amount()?? as f64),
            "AutoBoxCacheMax" => self.set("java.lang.Integer.IntegerCache.high", sizes::parse(value)?.to_string()),
            "MaxJavaStackTraceDepth" => {
                self.runtime.troubleshooting.max_java_stack_trace_depth = Some(amount()?.unwrap_or(usize::MAX));
            }
            "OnError" => add_line(&mut self.runtime.troubleshooting.on_error, value),
            "MaxDirectMemorySize" => self.set("sun.nio.MaxDirectMemorySize", sizes::parse(value)?.to_string()),
            "ActiveProcessorCount" => {
                self.runtime.processor_count = usize::try_from(value.parse::<i32>().ok()?).ok().filter(|&n| n != 0);
            }
            "MaxMetaspaceSize" => self.runtime.max_metadata = amount()?,
            "HeapDumpGzipLevel" => {
                self.runtime.troubleshooting.heap_dump_gzip_level = value.parse().ok().filter(|&level| level <= 9)?;
            }
            "HeapDumpPath" => self.runtime.troubleshooting.heap_dump_path = Some(value.into()),
            "ErrorFile" => self.runtime.troubleshooting.error_file = Some(value.into()),
            "OnOutOfMemoryError" => add_line(&mut self.runtime.troubleshooting.on_out_of_memory, value),
            "ParallelGCThreads" => self.gc_workers = amount()?,
            "SoftRefLRUPolicyMSPerMB" => {
                self.runtime.soft_millis_per_megabyte = Some(sizes::parse(value)?.try_into().unwrap_or(u32::MAX));
            }
            "GCStressInterval" => self.runtime.gc_stress_interval = Some(value.parse().ok()?).filter(|&n| n != 0),
            _ => return Some(false),
        }
        Some(true)
    }
}

fn padding_width(width: i64) -> Result<u32, Failure> {
    let complaint = match u32::try_from(width) {
        Ok(width @ 0..=8192) if width.is_multiple_of(8) => return Ok(width),
        Ok(0..=8192) => "must be a multiple of 8",
        _ => "is outside the allowed range [ 0 ... 8192 ]",
    };
    Err(Failure::Option(format!("ContendedPaddingWidth={width} {complaint}")))
}

/// An option that holds commands adds to them each time it is given.
fn add_line(commands: &mut Option<String>, line: &str) {
    *commands = Some(commands.take().map_or_else(|| line.into(), |earlier| format!("{earlier}\n{line}")));
}
