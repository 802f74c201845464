//! From options to the parts of a VM.

use std::os::unix::ffi::OsStrExt;
use std::time::Duration;

use jvm_heap::{Heap, ReserveError};
use jvm_loader::Source;
use jvm_runtime::Mode;
use jvm_runtime::base::{Flags, Origin};
use jvm_runtime::call::Compiler;
use jvm_runtime::library::Parts;
use jvm_service::Services;

use crate::failure::Failure;
use crate::jdk::Jdk;
use crate::options::{ClassOptions, Options, heap_sizes};
use crate::platform::{decode, path};
use crate::{class_path, listeners};

/// Tools look for "OpenJDK" at its start, and for "64-Bit" and "Server".
pub(crate) const VM_NAME: &str = "OpenJDK-compatible jvm 64-Bit Server VM";
/// Where OpenJDK's builds look for JNI libraries, Debian's included.
const LIBRARY_PATH: &str = "/usr/java/packages/lib:/usr/lib/TRIPLET/jni:/lib/TRIPLET:\
    /usr/lib/TRIPLET:/usr/lib/jni:/usr/lib64:/lib64:/lib:/usr/lib";
/// Up to this size, objects have the least alignment and the heap fits near address zero.
const LARGEST_DEFAULT_HEAP: usize = 28 << 30;
/// In milliseconds. A longer goal makes no difference.
const LONGEST_PAUSE_GOAL: u64 = 3_600_000;
const MOST_DEFAULT_GC_WORKERS: usize = 8;

pub(crate) fn assemble(mut options: Options, jdk: &Jdk) -> Result<Parts, Failure> {
    let heap = heap(&mut options.runtime.flags)?;
    let mut boot_sources = boot_sources(&mut options, jdk)?;
    let Options { mut runtime, mut classes, logs, explain, launch, native_agents, profile, .. } = options;
    listeners::install(logs, std::mem::take(&mut classes.patches));
    jvm_service::listen();
    jvm_profile::listen(profile);
    jvm_explain::install(explain, crate::explain::on_jdk(launch, jdk));
    let mode = runtime.mode;
    let compiler =
        (mode != Mode::Interpreted).then(|| Box::new(jvm_jit::Jit::new(&runtime.flags)) as Box<dyn Compiler>);
    runtime.properties = properties(runtime.properties, &classes, mode, jdk);
    (runtime.java_home, runtime.release, runtime.preview) = (jdk.home.clone(), jdk.release, classes.preview);
    let natives = Box::new(jvm_jni::Natives::new(jdk.libraries(), &Services).map_err(Failure::Initialization)?);
    if runtime.flags.allow_enhanced_class_redefinition {
        // Any code may have to go when a method is overridden.
        jvm_runtime::base::interests::make_debuggable();
    }
    crate::agents::load_native(&native_agents, jdk, &mut runtime, &mut boot_sources)?;
    Ok(Parts {
        options: runtime,
        heap,
        registry: registry(classes, boot_sources),
        interpreter: jvm_interp::for_this_vm(),
        compiler,
        natives,
    })
}

fn heap(flags: &mut Flags) -> Result<Heap, Failure> {
    let (mut max_size, initial_size) = heap_sizes(flags);
    if initial_size > Some(max_size) {
        let reason = "Initial heap size set to a larger value than the maximum heap size";
        return Err(Failure::Initialization(reason.into()));
    }
    if flags.max_heap_size == 0 {
        max_size = max_size.min(LARGEST_DEFAULT_HEAP.max(flags.initial_heap_size));
        flags.note("MaxHeapSize", Origin::Ergonomic);
    }
    flags.max_heap_size = max_size.checked_next_multiple_of(jvm_sys::page_size()).unwrap_or(max_size);
    let config = jvm_heap::Config {
        max_size,
        initial_size: initial_size.map(|size| size.min(max_size)),
        young_size: Some(flags.max_new_size).filter(|&size| size != 0),
        verify: flags.verify_heap,
        workers: match flags.parallel_gc_threads {
            0 => flags.processor_count().min(MOST_DEFAULT_GC_WORKERS),
            workers => workers as usize,
        },
        always_parallel: !flags.use_dynamic_number_of_gc_threads,
        always_cycling: flags.stress_gc_cycles,
        pause_goal: Duration::from_millis(flags.max_gc_pause_millis.min(LONGEST_PAUSE_GOAL)),
        machine_memory: jvm_sys::machine::memory_and_swap(),
        least_alignment: flags.object_alignment_in_bytes as usize,
        lowest_address: flags.heap_base_min_address,
    };
    let heap = Heap::new(config);
    if jvm_heap::encoding::object_alignment() != flags.object_alignment_in_bytes as usize {
        flags.object_alignment_in_bytes = jvm_heap::encoding::object_alignment() as i64;
        flags.note("ObjectAlignmentInBytes", Origin::Ergonomic);
    }
    let heap = heap.map_err(|error| {
        Failure::Initialization(match error {
            ReserveError::TooSmall(_) => "Too small maximum heap".into(),
            _ => format!("Could not reserve enough space for object heap: {error}; try a smaller -Xmx"),
        })
    })?;
    if flags.initial_heap_size == 0 {
        flags.note("InitialHeapSize", Origin::Ergonomic);
    }
    let initial_size = initial_size.unwrap_or_else(|| heap.stats().committed).min(max_size);
    flags.initial_heap_size = initial_size.next_multiple_of(jvm_sys::page_size());
    Ok(heap)
}

pub(crate) fn boot_sources(options: &mut Options, jdk: &Jdk) -> Result<Vec<Source>, Failure> {
    if !jdk.release.has_modules {
        return Ok(crate::jdk8::boot_sources(options, jdk));
    }
    let image = jdk.image().map_err(Failure::Initialization)?;
    // As on any class path, an entry that cannot be opened is skipped.
    let appended = options.classes.boot_paths.iter().flat_map(|entries| class_path::entries(entries));
    Ok([image].into_iter().chain(appended.flat_map(|entry| Source::open(path(entry)))).collect())
}

pub(crate) fn registry(classes: ClassOptions, boot_sources: Vec<Source>) -> jvm_loader::Config {
    jvm_loader::Config {
        boot_sources,
        preview: classes.preview,
        verify: classes.verify,
        contended: classes.contended,
        relaxed_access: classes.relaxed_access,

        ..Default::default()
    }
}

/// Puts defaults before the `given` properties, and after them those that `-D` cannot change.
fn properties(given: Vec<(String, String)>, classes: &ClassOptions, mode: Mode, jdk: &Jdk) -> Vec<(String, String)> {
    let home = decode(jdk.home.as_os_str().as_bytes());
    let usual = LIBRARY_PATH.replace("TRIPLET", jvm_sys::names::TRIPLET);
    let library_path = match std::env::var_os("LD_LIBRARY_PATH") {
        Some(first) => format!("{}:{usual}", decode(first.as_bytes())),
        None => usual,
    };
    let info = match mode {
        Mode::Mixed => "mixed mode",
        Mode::Interpreted => "interpreted mode",
        Mode::Compiled => "compiled mode",
    };
    let defaults = [
        ("sun.boot.library.path", format!("{home}/{}", jdk.release.library_folder)),
        ("java.home", home),
        ("java.library.path", library_path),
        ("java.class.path", String::new()),
        ("java.vm.info", info.into()),
        ("sun.java.launcher", "SUN_STANDARD".into()),
    ];
    let fixed = [
        ("java.vm.specification.name", "Java Virtual Machine Specification".into()),
        ("java.vm.specification.vendor", "Oracle Corporation".into()),
        (
            "java.vm.specification.version",
            format!("{}{}", if jdk.release.has_modules { "" } else { "1." }, jdk.release.feature),
        ),
        ("java.vm.name", VM_NAME.into()),
        ("java.vm.vendor", "The jvm project".into()),
        // Some libraries read the Java version from the start of this.
        ("java.vm.version", format!("{}-jvm-{}", jdk.version, env!("CARGO_PKG_VERSION"))),
        ("jdk.debug", "release".into()),
    ];
    let boot_path = (!classes.boot_paths.is_empty()).then(|| decode(&classes.boot_paths.join(&b':')));
    let optional = [
        boot_path.map(|path| ("jdk.boot.class.path.append", path)),
        (mode != Mode::Interpreted).then(|| ("sun.management.compiler", "Cranelift".into())),
    ];
    let own = |(key, value): (&str, String)| (key.to_owned(), value);
    let last = fixed.into_iter().chain(optional.into_iter().flatten());
    defaults.into_iter().map(own).chain(given).chain(last.map(own)).collect()
}
