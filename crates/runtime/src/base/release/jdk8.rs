//! JDK 8: no modules, strings of `char`s, and much of `jdk.internal` still in `sun`.

use super::wording::{self, Rule};
use super::{JDK_17, Release};
use crate::BasicType::{Boolean, Int, Reference};

pub(crate) static JDK_8: Release = Release {
    feature: 8,
    jni_version: 0x0001_0008,
    has_modules: false,
    library_folder: jvm_sys::names::JDK8_LIBRARIES,
    source_launcher: None,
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
    has_unsafe_constants: false,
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
