//! JDK 8: no modules, strings of `char`s, and much of `jdk.internal` still in `sun`.

use std::sync::atomic::Ordering;

use super::wording::{self, Rule};
use super::{JDK_17, Release, Upcall, jdk21};
use crate::BasicType::{Boolean, Int, Reference};
use crate::known::{CLASS, CLASS_LOADER, REFERENCE, STRING, SYSTEM};
use crate::lifecycle::{Attached, native_stack_size};
use crate::{KnownClass, KnownField, KnownMethod, Result, Thread, Value, boot, vm};

pub(crate) static JDK_8: Release = Release {
    feature: 8,
    jni_version: 0x0001_0008,
    has_modules: false,
    library_folder: "lib/amd64",
    source_launcher: None,
    boot,
    // Most are fields that JDK 17 declares. The rest of the VM then need not know that they are missing.
    injected_fields: &[
        ("java/lang/Class", "protectionDomain", Reference),
        ("java/lang/Class", "signers", Reference),
        ("java/lang/Class", "module", Reference),
        ("java/lang/Class", "componentType", Reference),
        ("java/lang/Class", "classData", Reference),
        ("java/lang/ClassLoader", "name", Reference),
        ("java/lang/ClassLoader", "nameAndId", Reference),
        ("java/lang/ClassLoader", "unnamedModule", Reference),
        ("java/lang/Thread", "interrupted", Boolean),
        ("java/lang/Throwable", "depth", Int),
        ("java/lang/reflect/Field", "trustedFinal", Boolean),
        ("java/lang/invoke/MemberName", "method", Reference),
        ("java/lang/invoke/MemberName", "vmtarget", Int),
        ("java/lang/invoke/MemberName", "vmholder", Reference),
    ],
    renamed_classes: &[
        // A second, blank `MemberName` serves as the first one's resolved method.
        ("java/lang/invoke/ResolvedMethodName", "java/lang/invoke/MemberName"),
        ("java/lang/VersionProps", "sun/misc/Version"),
        ("jdk/internal/loader/ClassLoaders$PlatformClassLoader", "sun/misc/Launcher$ExtClassLoader"),
        ("jdk/internal/loader/ClassLoaders$AppClassLoader", "sun/misc/Launcher$AppClassLoader"),
        ("jdk/internal/loader/NativeLibraries", "java/lang/ClassLoader$NativeLibrary"),
        ("jdk/internal/misc/Signal", "sun/misc/Signal"),
        ("jdk/internal/misc/Unsafe", "sun/misc/Unsafe"),
        ("jdk/internal/misc/VM", "sun/misc/VM"),
        ("jdk/internal/perf/Perf", "sun/misc/Perf"),
        ("jdk/internal/vm/VMSupport", "sun/misc/VMSupport"),
        ("jdk/internal/reflect/ConstantPool", "sun/reflect/ConstantPool"),
        ("jdk/internal/reflect/ConstructorAccessorImpl", "sun/reflect/ConstructorAccessorImpl"),
        ("jdk/internal/reflect/DelegatingClassLoader", "sun/reflect/DelegatingClassLoader"),
        ("jdk/internal/reflect/MethodAccessorImpl", "sun/reflect/MethodAccessorImpl"),
        ("jdk/internal/reflect/NativeConstructorAccessorImpl", "sun/reflect/NativeConstructorAccessorImpl"),
        ("jdk/internal/reflect/NativeMethodAccessorImpl", "sun/reflect/NativeMethodAccessorImpl"),
        ("jdk/internal/reflect/Reflection", "sun/reflect/Reflection"),
        ("sun/management/ManagementFactoryHelper", "sun/management/ManagementFactory"),
        ("jdk/internal/agent/Agent", "sun/management/Agent"),
        ("com/sun/management/internal/DiagnosticCommandArgumentInfo", "sun/management/DiagnosticCommandArgumentInfo"),
        ("com/sun/management/internal/DiagnosticCommandInfo", "sun/management/DiagnosticCommandInfo"),
        ("com/sun/management/internal/DiagnosticCommandImpl", "sun/management/DiagnosticCommandImpl"),
        ("com/sun/management/internal/Flag", "sun/management/Flag"),
        ("com/sun/management/internal/GarbageCollectorExtImpl", "sun/management/GarbageCollectorImpl"),
        ("com/sun/management/internal/GcInfoBuilder", "sun/management/GcInfoBuilder"),
        ("com/sun/management/internal/HotSpotDiagnostic", "sun/management/HotSpotDiagnostic"),
    ],
    upcalls: &[&[
        jdk21::UNINDEXED_CALL_SITE,
        Upcall("java/lang/VersionProps", "print", "(Z)", |thread, _| PRINT_VERSION.call(thread, &[])),
        Upcall("sun/launcher/LauncherHelper", "showSettings", "(ZLjava/lang/String;JJJ)", show_settings),
        Upcall("jdk/internal/module/Modules", "loadModule", "", |_, _| Ok(Value::NULL)),
        Upcall("sun/instrument/InstrumentationImpl", "transform", "(Ljava/lang/Module;", transform),
        Upcall("com/sun/management/GcInfo", "<init>", "(Lcom/", new_gc_info),
        Upcall(EXTENDED_COLLECTOR, "createGarbageCollector", "", |thread, arguments| {
            NEW_COLLECTOR.call(thread, arguments)
        }),
        Upcall(EXTENDED_COLLECTOR, "getGcInfoBuilder", "", |thread, arguments| INFO_BUILDER.call(thread, arguments)),
    ]],
    compact_strings: false,
    reword: |class, message| wording::apply(WORDING, class, message, convert),
    ..JDK_17
};

const WORDING: &[Rule] = &[
    ("ArrayIndexOutOfBoundsException", "Index {} out of bounds for length {}", "{0}"),
    ("ArrayIndexOutOfBoundsException", "arraycopy: {}", ""),
    ("ArrayStoreException", "arraycopy: {}", ""),
    ("NegativeArraySizeException", "{}", ""),
    ("IllegalMonitorStateException", "current thread is not owner", ""),
    (
        "LinkageError",
        "loader {} attempted duplicate {} definition for {}. ({})",
        "loader (instance of  {0s}): attempted  duplicate class definition for name: \"{2s}\"",
    ),
    ("ClassCastException", "class {} cannot be cast to class {} ({})", "{0} cannot be cast to {1}"),
    ("NoSuchMethodError", "'{}'", "{0m}"),
    ("AbstractMethodError", "'{}'", "{0m}"),
    ("AbstractMethodError", "Receiver class {} does not define {} method 'abstract {}' of {}", "{0}.{2m}"),
    ("UnsatisfiedLinkError", "'{}'", "{0m}"),
    ("IllegalAccessError", "failed to access class {} from class {} ({})", "tried to access class {0} from class {1}"),
    ("IllegalAccessError", "class {} tried to access {}field {} ({})", "tried to access field {2} from class {0}"),
    ("IllegalAccessError", "class {} tried to access {}method '{}' ({})", "tried to access method {2m} from class {0}"),
    (
        "IllegalAccessError",
        "class {} cannot access its {}superclass {} ({})",
        "class {0} cannot access its superclass {2}",
    ),
    (
        "IllegalAccessError",
        "class {} cannot access its superinterface {} ({})",
        "class {0} cannot access its superinterface {1}",
    ),
    ("IncompatibleClassChangeError", "class {} can not implement {}", "Implementing class"),
    ("IncompatibleClassChangeError", "Expect{} method '{}'", "Expect{0} method {1m}"),
    ("OutOfMemoryError", "unable to create native thread{}", "unable to create new native thread"),
];

fn convert(form: char, part: &str) -> String {
    if form == 's' { part.replace('.', "/") } else { with_descriptor(part) }
}

/// Writes `int p.C.f(long)` as `p.C.f(J)I`.
fn with_descriptor(method: &str) -> String {
    fn descriptor(name: &str) -> String {
        let mut primitives = b"ZBCSIJFDV".chunks(1).map(crate::BasicType::from_descriptor);
        match (name.strip_suffix("[]"), primitives.find(|primitive| primitive.java_name() == name)) {
            (Some(component), _) => format!("[{}", descriptor(component)),
            (_, Some(primitive)) => char::from(primitive.letter()).into(),
            _ => format!("L{};", name.replace('.', "/")),
        }
    }
    let parts = || {
        let (result, rest) = method.strip_suffix(')')?.split_once(' ')?;
        let (name, parameters) = rest.split_once('(')?;
        let parameters: String = parameters.split(", ").filter(|name| !name.is_empty()).map(descriptor).collect();
        Some(format!("{name}({parameters}){}", descriptor(result)))
    };
    parts().unwrap_or_else(|| method.to_owned())
}

const EXTENDED_COLLECTOR: &str = "com/sun/management/internal/GarbageCollectorExtImpl";
static COLLECTOR: KnownClass = KnownClass::new("sun/management/GarbageCollectorImpl");
static INFO_BUILDER: KnownMethod = KnownMethod::new(&COLLECTOR, "getGcInfoBuilder", "()Lsun/management/GcInfoBuilder;");
static FACTORY: KnownClass = KnownClass::new("sun/management/ManagementFactory");
static NEW_COLLECTOR: KnownMethod = KnownMethod::new(
    &FACTORY,
    "createGarbageCollector",
    "(Ljava/lang/String;Ljava/lang/String;)Ljava/lang/management/GarbageCollectorMXBean;",
);
static VERSION: KnownClass = KnownClass::new("sun/misc/Version");
static PRINT_VERSION: KnownMethod = KnownMethod::new(&VERSION, "print", "()V");

fn show_settings(thread: &mut Thread, arguments: &[Value]) -> Result<Value> {
    static SHOW: KnownMethod = KnownMethod::new(&jdk21::LAUNCHER, "showSettings", "(ZLjava/lang/String;JJJZ)V");
    let is_server = true;
    SHOW.call(thread, &[arguments, &[is_server.into()]].concat())
}

fn transform(thread: &mut Thread, arguments: &[Value]) -> Result<Value> {
    static IMPLEMENTATION: KnownClass = KnownClass::new("sun/instrument/InstrumentationImpl");
    static TRANSFORM: KnownMethod = KnownMethod::new(
        &IMPLEMENTATION,
        "transform",
        "(Ljava/lang/ClassLoader;Ljava/lang/String;Ljava/lang/Class;Ljava/security/ProtectionDomain;[BZ)[B",
    );
    TRANSFORM.call(thread, &[&arguments[..1], &arguments[2..]].concat())
}

fn new_gc_info(thread: &mut Thread, arguments: &[Value]) -> Result<Value> {
    static INFO: KnownClass = KnownClass::new("com/sun/management/GcInfo");
    static NEW: KnownMethod = KnownMethod::new(
        &INFO,
        "<init>",
        "(Lsun/management/GcInfoBuilder;JJJ[Ljava/lang/management/MemoryUsage;[Ljava/lang/management/MemoryUsage;\
         [Ljava/lang/Object;)V",
    );
    NEW.construct(thread, arguments).map(Value::from)
}

fn boot(thread: &mut Thread) -> Result<bool> {
    static INITIALIZE: KnownMethod = KnownMethod::new(&SYSTEM, "initializeSystemClass", "()V");
    static SYSTEM_LOADER: KnownMethod =
        KnownMethod::new(&CLASS_LOADER, "getSystemClassLoader", "()Ljava/lang/ClassLoader;");

    boot::create_primordial_classes(thread)?;
    STRING.initialize(thread)?;
    SYSTEM.initialize(thread)?;
    CLASS.initialize(thread)?;
    boot::create_main_thread(thread)?;
    KnownClass::new("java/lang/reflect/Method").initialize(thread)?;
    thread.preallocate_errors()?;
    crate::alloc::FINALIZER.initialize(thread)?;
    start_delivering_references();
    INITIALIZE.call(thread, &[])?;
    SYSTEM_LOADER.call(thread, &[])?;
    vm().booted.store(true, Ordering::Relaxed);
    Ok(true)
}

/// The library's reference handler waits on a monitor, which a collection cannot enter. This thread does it afterwards.
fn start_delivering_references() {
    const STACK: usize = 128 << 10;
    let deliver = || {
        let mut thread = match Attached::new() {
            Some(thread) => thread,
            None if vm().has_ended() => return,
            None => boot::fail("there is no memory for a thread"),
        };
        loop {
            thread.wait_for_pending_references();
            thread.scope(deliver_references);
        }
    };
    if let Err(error) = jvm_sys::thread::spawn("Reference Feed", native_stack_size(STACK), deliver) {
        boot::fail(&format!("Could not create a thread: {error}"));
    }
}

/// Moves the references that the collector has cleared to `Reference.pending`, where JDK 8 looks for them.
pub fn deliver_references(thread: &mut Thread) {
    static LOCK: KnownField<crate::Reference> = KnownField::new(&REFERENCE, "lock");
    static PENDING: KnownField<crate::Reference> = KnownField::new(&REFERENCE, "pending");
    static DISCOVERED: KnownField<crate::Reference> = KnownField::new(&REFERENCE, "discovered");

    let statics = thread.mirror(REFERENCE.loaded().expect("it is one of the first classes"));
    let Some(lock) = thread.field(statics, &LOCK) else { return };
    thread.monitor_enter(lock);
    if let Some(first) = thread.take_pending_references() {
        let list = std::iter::successors(Some(thread.obj(first)), |reference| reference.get_ref(&DISCOVERED));
        list.last().inspect(|last| last.set_ref(&DISCOVERED, thread.obj(statics).get_ref(&PENDING)));
        thread.set_field(statics, &PENDING, Some(first));
    }
    thread.notify(lock, true).and_then(|()| thread.monitor_exit(lock)).expect("the thread has entered the monitor");
}
