//! The state of the one VM in this process.

use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Instant;

use jvm_heap::Heap;
use jvm_loader::Registry;
use parking_lot::Mutex;

use crate::boot::Primordial;
use crate::code::CodeCache;
use crate::define::Classes;
use crate::dependencies::Hierarchy;
use crate::engine::{Compiler, Interpreter, Natives, Services};
use crate::gc::Collector;
use crate::invoke::Linkers;
use crate::lifecycle::Census;
use crate::loaders::Loaders;
use crate::metaspace::Metaspace;
use crate::monitor::Monitors;
use crate::safepoint::Threads;
use crate::strings::InternTable;
use crate::{BasicType, ClassRef, Global};

#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum Mode {
    /// Interpret, and compile what is hot.
    #[default]
    Mixed,
    /// `-Xint`
    Interpreted,
    /// `-Xcomp`: once the library has booted, compile every method before it runs.
    Compiled,
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub java_home: PathBuf,
    pub release: &'static crate::release::Release,
    /// `--enable-preview`
    pub preview: bool,
    /// `-XX:+AllowRedefinitionToAddDeleteMethods`
    pub redefinition_varies_methods: bool,
    /// `--finalization=disabled`
    pub no_finalization: bool,
    /// The system properties that the VM supplies, `-D` ones included. A later one overrides an earlier one.
    pub properties: Vec<(String, String)>,
    /// The VM options as they were given, for `RuntimeMXBean.getInputArguments`.
    pub arguments: Vec<String>,
    pub mode: Mode,
    /// `-Xss`
    pub stack_size: usize,
    /// Collect at every this many allocations.
    pub gc_stress_interval: Option<u32>,
    /// `-verbose:gc`
    pub verbose_gc: bool,
    /// `-XX:SoftRefLRUPolicyMSPerMB`
    pub soft_millis_per_megabyte: Option<u32>,
    pub gc_log: crate::log::Log,
    /// `-XX:+DisableExplicitGC`
    pub ignores_explicit_gc: bool,
    /// `-XX:-UseContainerSupport`
    pub ignores_container: bool,
    /// `-XX:ActiveProcessorCount`
    pub processor_count: Option<usize>,
    pub assertions: Assertions,
    /// `-XX:MaxMetaspaceSize`: the limit for [`Vm::metadata_used`].
    pub max_metadata: Option<usize>,
    pub troubleshooting: Troubleshooting,
}

/// The `-XX:` options for tools, and for what happens when things go wrong. Each field is named after its option.
#[derive(Clone, Debug, Default)]
pub struct Troubleshooting {
    pub disable_attach_mechanism: bool,
    pub heap_dump_on_out_of_memory: bool,
    pub exit_on_out_of_memory: bool,
    pub crash_on_out_of_memory: bool,
    /// Shell commands.
    pub on_out_of_memory: Option<String>,
    pub heap_dump_path: Option<String>,
    /// From 1 to 9, or zero for no compression.
    pub heap_dump_gzip_level: u32,
    pub error_file: Option<String>,
    pub error_file_to_stdout: bool,
    pub error_file_to_stderr: bool,
    /// `-XX:-CreateCoredumpOnCrash`
    pub omits_core_dump: bool,
    /// `-XX:+DisplayVMOutputToStderr`
    pub vm_output_to_stderr: bool,
    /// `-Xcheck:jni`
    pub check_jni: bool,
    /// Shell commands.
    pub on_error: Option<String>,
    pub start_attach_listener: bool,
    pub show_hidden_frames: bool,
    /// Also `-Xrs`.
    pub reduce_signal_usage: bool,
    pub print_flags_final: bool,
    pub print_command_line_flags: bool,
    pub max_java_stack_trace_depth: Option<usize>,
    /// `-XX:-StackTraceInThrowable`
    pub omits_stack_traces: bool,
    /// `-XX:-ShowCodeDetailsInExceptionMessages`
    pub omits_code_details: bool,
    /// `-XX:-UsePerfData`
    pub omits_perf_data: bool,
    pub perf_disable_shared_mem: bool,
}

/// The `-ea`, `-da`, `-esa` and `-dsa` options. Names are dotted, and in the order given.
#[derive(Clone, Debug, Default)]
pub struct Assertions {
    pub user_default: bool,
    pub system_default: bool,
    pub classes: Vec<(String, bool)>,
    /// The unnamed package is the empty string.
    pub packages: Vec<(String, bool)>,
}

pub struct Vm {
    pub options: Options,
    pub heap: Heap,
    pub registry: Registry,
    pub interpreter: Box<dyn Interpreter>,
    /// `None` in [`Mode::Interpreted`].
    pub compiler: Option<Box<dyn Compiler>>,
    pub natives: Box<dyn Natives>,
    pub services: Box<dyn Services>,
    pub started: Instant,
    pub census: Census,
    pub collections: Mutex<crate::usage::CollectionHistory>,
    pub(crate) primordial: OnceLock<Primordial>,
    pub(crate) booted: std::sync::atomic::AtomicBool,
    pub(crate) threads: Threads,
    pub(crate) collector: Collector,
    pub(crate) classes: Mutex<Classes>,
    pub(crate) loaders: Loaders,
    pub(crate) hierarchy: Mutex<Hierarchy>,
    pub(crate) metaspace: Metaspace,
    pub(crate) code: CodeCache,
    pub(crate) monitors: Monitors,
    pub(crate) stacks: crate::continuation::Stacks,
    pub(crate) unblocker: crate::continuation::Unblocker,
    pub(crate) strings: InternTable,
    pub(crate) linkers: Linkers,
    pub(crate) spare_out_of_memory: OnceLock<Global>,
}

pub(crate) static VM: OnceLock<Vm> = OnceLock::new();

/// The VM, which [`crate::boot::create`] has made.
#[inline(always)]
pub fn vm() -> &'static Vm {
    VM.get().expect("the VM has been created")
}

impl Vm {
    /// The VM, if it has been created.
    pub fn get() -> Option<&'static Vm> {
        VM.get()
    }

    /// Whether the class library has finished its start-up phases.
    #[inline]
    pub fn is_booted(&self) -> bool {
        self.booted.load(std::sync::atomic::Ordering::Relaxed)
    }

    /// The value of a property that the VM supplies.
    pub fn property(&self, name: &str) -> Option<&str> {
        self.options.properties.iter().rfind(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// The class of `int`, `void` and so on.
    pub fn primitive_class(&self, basic_type: BasicType) -> ClassRef {
        ClassRef::of(self.registry.primitive(basic_type))
    }

    #[inline]
    pub fn primitive_array_class(&self, element: BasicType) -> ClassRef {
        self.primitive_class(element).array_class().expect("bootstrap creates the primitive array classes")
    }

    /// Where static fields start in a mirror.
    pub(crate) fn statics_offset(&self) -> u32 {
        self.primordial.get().expect("java.lang.Class has been loaded").mirror_class.shape.instance_size
    }

    /// Bytes in use for class and method records, and for the class files of loaders other than the boot loader.
    pub fn metadata_used(&self) -> usize {
        let class_files = self.classes.lock().class_file_bytes;
        self.metaspace.used() + class_files
    }

    /// Bytes of compiled code.
    pub fn code_used(&self) -> usize {
        self.code.used()
    }

    /// The limit for [`Vm::code_used`].
    pub fn max_code(&self) -> usize {
        crate::code_memory::CAPACITY
    }
}
