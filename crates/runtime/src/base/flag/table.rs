//! Every `-XX:` option that has an effect: its name, type, default and effect.
//!
//! The type says how it is written and shown, and whether tools may change it. A row may end with a check of the value,
//! and with the releases whose HotSpot has the flag, unless all do.

use std::collections::BTreeMap;

use parking_lot::Mutex;

use super::value::{Commands, FlagValue, GzipLevel, Live, Setting};
use super::{Origin, Row};

macro_rules! flags {
    ($($(#[$effect:meta])* $name:ident => $field:ident: $type:ty = $default:expr $(, if $check:ident)? $(, in $releases:tt)?;)*) => {
        pub struct Flags {
            $($(#[$effect])* pub $field: $type,)*
            /// Of those that are not at their default.
            pub(super) origins: Vec<(&'static str, Origin)>,
            /// The flags without an effect that have been set.
            pub(super) inert: Mutex<BTreeMap<&'static str, (Setting, Origin)>>,
        }

        impl Default for Flags {
            fn default() -> Flags {
                Flags { $($field: $default,)* origins: Vec::new(), inert: Mutex::default() }
            }
        }

        pub(super) static TABLE: &[Row] = &[$(Row {
            name: stringify!($name),
            releases: flags!(@releases $($releases)?),
            value: |flags| &flags.$field,
            assign: |flags, text| flags.$field.assign(text).filter(|()| true $(&& $check(flags.$field))?),
        }),*];
    };
    (@releases) => { &[] };
    (@releases $releases:tt) => { &$releases };
}

flags! {
    // Memory.
    /// The largest size of the heap, also set by `-Xmx`. Zero leaves it to the machine's memory.
    MaxHeapSize => max_heap_size: usize = 0;
    /// How far the heap fills before old space is first collected, also set by `-Xms`.
    InitialHeapSize => initial_heap_size: usize = 0;
    /// A fixed size for the young spaces, also set by `-Xmn`.
    MaxNewSize => max_new_size: usize = 0;
    /// The memory to size the heap by, in place of the machine's or the container's.
    MaxRAM => max_ram: usize = 0;
    /// The share of memory that the heap may take.
    MaxRAMPercentage => max_ram_percentage: f64 = 25.0, if is_percentage;
    /// Despite its name, that share on a small machine.
    MinRAMPercentage => min_ram_percentage: f64 = 50.0, if is_percentage;
    /// The share of memory for `InitialHeapSize`.
    InitialRAMPercentage => initial_ram_percentage: f64 = 0.0, if is_percentage;
    /// `MaxRAMPercentage`, as one part in so many.
    MaxRAMFraction => max_ram_fraction: u64 = 4, if is_positive;
    /// The same.
    DefaultMaxRAMFraction => default_max_ram_fraction: u64 = 4, if is_positive, in [8, 11, 17, 21];
    /// `MinRAMPercentage`, as one part in so many.
    MinRAMFraction => min_ram_fraction: u64 = 2, if is_positive;
    /// `InitialRAMPercentage`, as one part in so many.
    InitialRAMFraction => initial_ram_fraction: u64 = 64, if is_positive;
    /// The limit for class records and class files. Zero sets none.
    MaxMetaspaceSize => max_metaspace_size: usize = usize::MAX;
    /// The library's limit for direct buffers.
    MaxDirectMemorySize => max_direct_memory_size: usize = 0;
    /// A thread's stack in kilobytes, also set by `-Xss`.
    ThreadStackSize => thread_stack_size: i64 = 1024;
    /// The least alignment of objects. A heap of more than 31 GB has a larger one.
    ObjectAlignmentInBytes => object_alignment_in_bytes: i64 = 8, if is_alignment;
    /// The lowest address that the heap may take.
    HeapBaseMinAddress => heap_base_min_address: usize = 0;
    /// The lowest address that class records may take.
    CompressedClassSpaceBaseAddress => compressed_class_space_base_address: usize = 0;
    /// The highest `Integer` that `valueOf` shares.
    AutoBoxCacheMax => auto_box_cache_max: i64 = 128;

    // The machine.
    /// Whether a container's limits count.
    UseContainerSupport => use_container_support: bool = true;
    /// The number of processors to assume, if it is positive.
    ActiveProcessorCount => active_processor_count: i64 = -1;
    /// Raises the limit on open files as far as it goes.
    MaxFDLimit => max_fd_limit: bool = true;
    /// Leaves the signals that end or dump a process alone, as does `-Xrs`.
    ReduceSignalUsage => reduce_signal_usage: bool = false;

    // The collector.
    /// How many threads may share a pause. Zero leaves it to the number of processors.
    ParallelGCThreads => parallel_gc_threads: u64 = 0;
    /// Without it, every collection uses all of them.
    UseDynamicNumberOfGCThreads => use_dynamic_number_of_gc_threads: bool = true;
    /// How many threads mark beside the program. Zero leaves it to the number of processors.
    ConcGCThreads => conc_gc_threads: u32 = 0;
    /// How long a pause should take at most.
    MaxGCPauseMillis => max_gc_pause_millis: u64 = 10, if is_positive;
    /// Makes `System.gc` wait for a cycle, and not stop the world for a compaction.
    ExplicitGCInvokesConcurrent => explicit_gc_invokes_concurrent: bool = false;
    /// Makes `System.gc` do nothing.
    DisableExplicitGC => disable_explicit_gc: bool = false;
    /// How long a soft reference may go unused, for each free megabyte.
    SoftRefLRUPolicyMSPerMB => soft_ref_lru_policy_ms_per_mb: u64 = 1000;
    /// Logs each collection, as does `-verbose:gc`.
    PrintGC => print_gc: Live<bool> = Live::new(false);
    /// The same.
    PrintGCDetails => print_gc_details: bool = false;
    /// Checks the whole heap around each collection.
    VerifyHeap => verify_heap: bool = false;
    /// Collects at every this many allocations.
    GCStressInterval => gc_stress_interval: u32 = 0;
    /// Is always marking or evacuating.
    StressGCCycles => stress_gc_cycles: bool = false;

    // Classes.
    /// Verifies the classes of loaders other than the boot loader.
    BytecodeVerificationRemote => bytecode_verification_remote: bool = true;
    /// Verifies all classes.
    BytecodeVerificationLocal => bytecode_verification_local: bool = false;
    /// Lets old class files of one loader use each other's private members.
    RelaxAccessControlCheck => relax_access_control_check: bool = false;
    /// Whether `@Contended` pads fields.
    EnableContended => enable_contended: bool = true;
    /// Whether it does so only in the JDK's classes.
    RestrictContended => restrict_contended: bool = true;
    /// The bytes of that padding.
    ContendedPaddingWidth => contended_padding_width: u32 = 128;
    /// Lets an agent add and delete private methods.
    AllowRedefinitionToAddDeleteMethods => allow_redefinition_to_add_delete_methods: bool = false;
    /// Lets a debugger or an agent add and delete methods and static fields.
    AllowEnhancedClassRedefinition => allow_enhanced_class_redefinition: bool = false;

    // The compiler. A pattern selects the methods whose `package.Class::name` contains it.
    /// Without it, all code is interpreted, as with `-Xint`.
    UseCompiler => use_compiler: bool = true;
    /// Without it the thread that asks compiles, which makes a run repeatable, as does `-Xbatch`.
    BackgroundCompilation => background_compilation: bool = true;
    /// The calls that make a method hot. The other thresholds scale with it.
    CompileThreshold => compile_threshold: u32 = 1000;
    /// The most bytes that a vector of compiled code has.
    MaxVectorSize => max_vector_size: u32 = 64;
    /// Stops compiling after so many attempts.
    CompileLimit => compile_limit: u32 = u32::MAX;
    /// The pattern of the only methods to compile.
    CompileOnly => compile_only: String = String::new();
    /// The pattern of methods not to compile.
    CompileExclude => compile_exclude: String = String::new();
    /// A line on standard output for each compilation.
    PrintCompilation => print_compilation: bool = false;
    /// The pattern of methods whose optimised IR and machine code go to standard error.
    PrintIR => print_ir: String = String::new();
    /// With that, the IR after every pass.
    PrintPasses => print_passes: bool = false;
    /// Names compiled code in `/tmp/perf-PID.map`.
    PerfMap => perf_map: bool = false;
    /// Runs Cranelift's verifier.
    VerifyCompilation => verify_compilation: bool = false;

    // Exceptions.
    /// Whether a throwable records its stack.
    StackTraceInThrowable => stack_trace_in_throwable: bool = true;
    /// How many frames it records. Zero sets no limit.
    MaxJavaStackTraceDepth => max_java_stack_trace_depth: u32 = 1024;
    /// Whether those include the frames of lambdas and method handles.
    ShowHiddenFrames => show_hidden_frames: bool = false;
    /// Whether a `NullPointerException` says what was null.
    ShowCodeDetailsInExceptionMessages => show_code_details_in_exception_messages: Live<bool> =
        Live::new(true), in [17, 21, 25];

    // When things go wrong.
    /// Dumps the heap at the first `OutOfMemoryError`.
    HeapDumpOnOutOfMemoryError => heap_dump_on_out_of_memory_error: Live<bool> = Live::new(false);
    /// The file or folder for that dump.
    HeapDumpPath => heap_dump_path: Live<String> = Live::new(String::new());
    /// Its compression, from 1 to 9, or zero for none.
    HeapDumpGzipLevel => heap_dump_gzip_level: Live<GzipLevel> = Live::new(GzipLevel(0));
    /// What a shell is to run at that error.
    OnOutOfMemoryError => on_out_of_memory_error: Commands = Commands::default();
    /// Makes that error a crash.
    CrashOnOutOfMemoryError => crash_on_out_of_memory_error: bool = false;
    /// Makes that error end the process.
    ExitOnOutOfMemoryError => exit_on_out_of_memory_error: bool = false;
    /// What a shell is to run after a crash.
    OnError => on_error: Commands = Commands::default();
    /// The file for the report of a crash.
    ErrorFile => error_file: String = String::new();
    /// Sends that report to standard output instead.
    ErrorFileToStdout => error_file_to_stdout: bool = false;
    /// Sends it to standard error instead.
    ErrorFileToStderr => error_file_to_stderr: bool = false;
    /// Whether a crash ends by a signal that dumps core.
    CreateCoredumpOnCrash => create_coredump_on_crash: bool = true;
    /// Checks what C code passes to JNI, as does `-Xcheck:jni`.
    CheckJNICalls => check_jni_calls: bool = false;

    // Tools.
    /// Keeps `jcmd` and its like out.
    DisableAttachMechanism => disable_attach_mechanism: bool = false;
    /// Opens their socket at the start.
    StartAttachListener => start_attach_listener: bool = false;
    /// Starts the JMX agent.
    ManagementServer => management_server: bool = false;
    /// If it is switched off, the library finds no flight recorder.
    FlightRecorder => flight_recorder: bool = false;
    /// Whether the VM lists itself for `jps`, and publishes counters for `jstat`.
    UsePerfData => use_perf_data: bool = true;
    /// Keeps it from doing so, too.
    PerfDisableSharedMem => perf_disable_shared_mem: bool = false;
    /// Lets HotSpot's diagnostic flags be given after it, and shows them.
    UnlockDiagnosticVMOptions => unlock_diagnostic_vm_options: bool = false;
    /// The same for its experimental ones.
    UnlockExperimentalVMOptions => unlock_experimental_vm_options: bool = false;
    /// Prints all flags at the start.
    PrintFlagsFinal => print_flags_final: bool = false;
    /// Prints the flags that were given.
    PrintCommandLineFlags => print_command_line_flags: bool = false;
    /// Sends the VM's own messages to standard error.
    DisplayVMOutputToStderr => display_vm_output_to_stderr: bool = false;
    /// Overrides that.
    DisplayVMOutputToStdout => display_vm_output_to_stdout: bool = false;
}

fn is_percentage(value: f64) -> bool {
    (0.0..=100.0).contains(&value)
}

fn is_positive(value: u64) -> bool {
    value > 0
}

fn is_alignment(value: i64) -> bool {
    (8..=256).contains(&value) && value.count_ones() == 1
}
