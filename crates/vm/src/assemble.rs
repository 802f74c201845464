//! From options to the parts of a VM.

use std::os::unix::ffi::OsStrExt;

use jvm_heap::{Heap, ReserveError};
use jvm_loader::Source;
use jvm_runtime::Mode;
use jvm_runtime::boot::Parts;
use jvm_runtime::engine::Compiler;
use jvm_service::Services;

use crate::failure::Failure;
use crate::jdk::Jdk;
use crate::options::{ClassOptions, Options};
use crate::platform::{decode, path};
use crate::{class_events, class_path};

/// Tools look for "64-Bit" and "Server" in it.
pub(crate) const VM_NAME: &str = "jvm 64-Bit Server VM";
/// Where OpenJDK's builds look for JNI libraries, Debian's included.
const LIBRARY_PATH: &str = "/usr/java/packages/lib:/usr/lib/x86_64-linux-gnu/jni:/lib/x86_64-linux-gnu:\
    /usr/lib/x86_64-linux-gnu:/usr/lib/jni:/usr/lib64:/lib64:/lib:/usr/lib";
/// The heap's spaces must all fit below 32 GB.
const LARGEST_DEFAULT_HEAP: usize = 24 << 30;
const MOST_DEFAULT_GC_WORKERS: usize = 8;

pub(crate) fn assemble(mut options: Options, jdk: &Jdk) -> Result<Parts, Failure> {
    let heap = heap(&options)?;
    let boot_sources = boot_sources(&mut options, jdk)?;
    let Options { mut runtime, classes, jit, explain, launch, .. } = options;
    jvm_explain::install(explain, crate::explain::on_jdk(launch, jdk));
    let mode = runtime.mode;
    let compiler = (mode != Mode::Interpreted).then(|| Box::new(jvm_jit::Jit::new(jit)) as Box<dyn Compiler>);
    runtime.properties = properties(runtime.properties, &classes, mode, jdk);
    (runtime.java_home, runtime.release, runtime.preview) = (jdk.home.clone(), jdk.release, classes.preview);
    Ok(Parts {
        options: runtime,
        heap,
        registry: crate::explain::recording(registry(classes, boot_sources)),
        interpreter: Box::new(jvm_interp::Interpreter),
        compiler,
        natives: Box::new(jvm_jni::Natives::new(jdk.libraries(), &Services).map_err(Failure::Initialization)?),
        services: Box::new(Services),
    })
}

fn heap(options: &Options) -> Result<Heap, Failure> {
    let (mut max_size, initial_size) = options.sizes.heap();
    if initial_size > Some(max_size) {
        let reason = "Initial heap size set to a larger value than the maximum heap size";
        return Err(Failure::Initialization(reason.into()));
    }
    if options.sizes.max.is_none() {
        max_size = max_size.min(LARGEST_DEFAULT_HEAP.max(options.sizes.initial.unwrap_or(0)));
    }
    let detected = || jvm_sys::machine::processors(!options.runtime.ignores_container);
    let processors = || options.runtime.processor_count.unwrap_or_else(detected);
    let config = jvm_heap::Config {
        max_size,
        initial_size: initial_size.map(|size| size.min(max_size)),
        young_size: options.sizes.young,
        verify: options.verify_heap,
        workers: options.gc_workers.unwrap_or_else(|| processors().min(MOST_DEFAULT_GC_WORKERS)),
        always_parallel: options.always_parallel_gc,
    };
    Heap::new(config).map_err(|error| {
        Failure::Initialization(match error {
            ReserveError::TooSmall(_) => "Too small maximum heap".into(),
            _ => format!("Could not reserve enough space for object heap: {error}; try a smaller -Xmx"),
        })
    })
}

pub(crate) fn boot_sources(options: &mut Options, jdk: &Jdk) -> Result<Vec<Source>, Failure> {
    if !jdk.release.has_modules {
        return Ok(crate::jdk8::boot_sources(options, jdk));
    }
    let image = jdk.take_image().map_err(Failure::Initialization)?;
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
        observer: class_events::observer(classes),
        ..Default::default()
    }
}

/// Puts defaults before the `given` properties, and after them those that `-D` cannot change.
fn properties(given: Vec<(String, String)>, classes: &ClassOptions, mode: Mode, jdk: &Jdk) -> Vec<(String, String)> {
    let home = decode(jdk.home.as_os_str().as_bytes());
    let library_path = match std::env::var_os("LD_LIBRARY_PATH") {
        Some(first) => format!("{}:{LIBRARY_PATH}", decode(first.as_bytes())),
        None => LIBRARY_PATH.into(),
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
