//! JDK 8, in which many methods are native that have since moved to Java or been removed. It also has JDK 11's changes.

mod security;
mod unsafe_access;

use jvm_runtime::library::deliver_references;
use jvm_runtime::memory::{Backtrace, DEPTH};
use jvm_runtime::meta::STRING;
use jvm_runtime::throw::INDEX_OUT_OF_BOUNDS;
use jvm_runtime::{ClassRef, Load, Local, Result, Thread, memory, throw, vm};

use super::{Alias, Changes};
use crate::lang::class_loader::{define_from_array, define_from_buffer};
use crate::lang::{member_name, stack_trace_elements};
use crate::table::{natives, nothing};

type Object = Option<Local>;

pub(super) const CHANGES: Changes = Changes {
    tables: &[
        natives!("java/lang/Class" { "getComponentType" => |_: &mut Thread, class: ClassRef| class.component() }),
        natives!("java/lang/ClassLoader" {
            "defineClass0" => define_without_source,
            "defineClass1" => define_from_array,
            "defineClass2" => define_from_buffer,
            // HotSpot too links a class only when it is used.
            "resolveClass0" => |_: &mut Thread, _: Local, _: ClassRef| (),
        }),
        natives!("java/lang/reflect/Proxy" {
            "defineClass0" => |thread: &mut Thread, loader: Object, name: Object, bytes: Local, start: i32, length: i32| {
                define_without_source(thread, loader, name, bytes, start, length, None)
            },
        }),
        natives!("java/lang/Package" { "getSystemPackage0" => package_location, "getSystemPackages0" => packages }),
        natives!("java/lang/Throwable" {
            "getStackTraceDepth" => |thread: &mut Thread, this: Local| thread.obj(this).get(&DEPTH),
            "getStackTraceElement" => stack_trace_element,
        }),
        natives!("java/lang/Runtime" {
            "gc" => |thread: &mut Thread| {
                crate::system::process::collect_garbage(thread);
                deliver_references(thread);
            },
            // The specification lets a VM ignore these.
            "traceInstructions" => nothing,
            "traceMethodCalls" => nothing,
        }),
        // These do nothing unless the property `java.compiler` names a library.
        natives!("java/lang/Compiler" {
            "registerNatives" => nothing,
            "initialize" => nothing,
            "enable" => nothing,
            "disable" => nothing,
            "compileClass" => |_: &mut Thread| false,
            "compileClasses" => |_: &mut Thread| false,
            "command" => |_: &mut Thread| None::<Local>,
        }),
        natives!("java/lang/invoke/MethodHandleNatives" {
            "resolve" => |thread: &mut Thread, member: Local, caller: Option<ClassRef>| {
                member_name::resolve(thread, member, caller, 0, false)
            },
            "getConstant" => |_: &mut Thread, which: i32| i32::from(which == COUNTS_GUARDS),
        }),
        natives!("sun/reflect/Reflection" { "getCallerClass" "(I)Ljava/lang/Class;" => caller_at }),
        // The cache is part of a class data archive, which the VM does not have.
        natives!("sun/misc/URLClassPath" {
            "getLookupCacheURLs" => |_: &mut Thread| None::<Local>,
            "getLookupCacheForClassLoader" => |_: &mut Thread| None::<Local>,
            "knownToNotExist0" => |_: &mut Thread| false,
        }),
        natives!("sun/management/VMManagementImpl" {
            "getVmArguments0" => |thread: &mut Thread, _: Local| crate::system::process::runtime_arguments(thread),
        }),
        security::MANAGER,
        unsafe_access::TABLE,
    ],
    aliases: &[
        Alias {
            class: "sun/misc/Signal",
            usual_class: "jdk/internal/misc/Signal",
            methods: &[("findSignal", "findSignal0")],
        },
        Alias {
            class: "sun/management/GarbageCollectorImpl",
            usual_class: "sun/management/GarbageCollectorImpl",
            methods: &[("getCollectionCount", "getCollectionCount"), ("getCollectionTime", "getCollectionTime")],
        },
        unsafe_access::ALIASES,
    ],
};

/// The library's number for the question whether it should profile `guardWithTest`.
const COUNTS_GUARDS: i32 = 4;

fn define_without_source(
    thread: &mut Thread,
    loader: Object,
    name: Object,
    bytes: Local,
    start: i32,
    length: i32,
    domain: Object,
) -> Result<ClassRef> {
    define_from_array(thread, loader, name, bytes, start, length, domain, None)
}

/// The name of a package ends with a slash here.
fn package_location(thread: &mut Thread, package: Local) -> Result<Object> {
    let name = thread.obj(package).to_mutf8();
    let location = name.strip_suffix(b"/").and_then(|name| vm().registry.boot_package_location(name));
    location.map(|location| memory::new_string(thread, &location)).transpose()
}

fn packages(thread: &mut Thread) -> Result<Local> {
    let string = STRING.load(thread)?;
    memory::collect_array(thread, string, vm().registry.boot_packages(), |thread, name| {
        memory::new_string_mutf8(thread, &[&name[..], b"/"].concat()).map(Some)
    })
}

fn stack_trace_element(thread: &mut Thread, throwable: Local, index: i32) -> Result<Object> {
    let frame = Backtrace::frame_of(thread.obj(throwable), index as usize);
    let frame = frame.ok_or_else(|| throw::empty(thread, &INDEX_OUT_OF_BOUNDS))?;
    stack_trace_elements(thread, &[frame]).map(|elements| thread.element(elements, 0))
}

fn caller_at(thread: &mut Thread, depth: i32) -> Option<ClassRef> {
    let mut methods = thread.methods().filter(|method| !method.is_plumbing());
    methods.nth(usize::try_from(depth).ok()?).map(|method| method.class())
}
