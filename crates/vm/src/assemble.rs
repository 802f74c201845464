//! From options to the parts of a VM.

use std::os::unix::ffi::OsStrExt;

use jvm_heap::Heap;
use jvm_loader::Source;
use jvm_runtime::boot::Parts;

use crate::failure::Failure;
use crate::jdk::Jdk;
use crate::machine;
use crate::options::Options;
use crate::platform::decode;
use crate::run::Program;

pub(crate) fn assemble(options: Options, jdk: &Jdk) -> Result<(Parts, Program), Failure> {
    let home = decode(jdk.home.as_os_str().as_bytes());
    let mut runtime = options.runtime;
    let defaults = [
        ("java.home", home.as_str()),
        ("sun.boot.library.path", &format!("{home}/lib")),
        ("java.library.path", "/usr/java/packages/lib:/usr/lib64:/lib64:/lib:/usr/lib"),
        ("java.class.path", ""),
        ("java.vm.specification.name", "Java Virtual Machine Specification"),
        ("java.vm.specification.vendor", "Oracle Corporation"),
        ("java.vm.specification.version", "17"),
        ("java.vm.name", "jvm 64-Bit Server VM"),
        ("java.vm.vendor", "The jvm project"),
        ("java.vm.version", &jdk.version),
        ("java.vm.info", "interpreted mode"),
        ("jdk.debug", "release"),
        ("sun.java.launcher", "SUN_STANDARD"),
    ];
    runtime.properties.splice(..0, defaults.map(|(key, value)| (key.to_owned(), value.to_owned())));
    if options.jar {
        runtime.properties.push(("java.class.path".into(), decode(&options.main)));
    }
    runtime.java_home = jdk.home.clone();
    let max_size = options.max_heap.unwrap_or_else(|| (machine::memory() / 4).min(16 << 30));
    let heap =
        jvm_heap::Config { max_size, initial_size: None, young_size: None, verify: options.verify_heap, workers: 1 };
    let failed = |error: &dyn std::fmt::Display| Failure::Initialization(error.to_string());
    let image = Source::image(jdk.home.join("lib/modules")).map_err(|error| failed(&error))?;
    let parts = Parts {
        options: runtime,
        heap: Heap::new(heap).map_err(|error| failed(&error))?,
        registry: jvm_loader::Config { boot_sources: vec![image], ..Default::default() },
        interpreter: Box::new(jvm_interp::Interpreter),
        compiler: None,
        natives: Box::new(jvm_natives::Natives::new(&jdk.home).map_err(Failure::Initialization)?),
    };
    Ok((parts, Program { mode: if options.jar { 2 } else { 1 }, name: options.main, arguments: options.arguments }))
}
