//! For JDK 8.

use super::{Upcall, jdk21};
use crate::Value;
use crate::call::known::KnownMethod;
use crate::meta::LAUNCHER_HELPER;
use crate::{KnownClass, Result, Thread};

pub(super) const UPCALLS: &[Upcall] = &[
    jdk21::UNINDEXED_CALL_SITE,
    Upcall("java/lang/VersionProps", "print", "(Z)", |thread, _| PRINT_VERSION.call(thread, &[])),
    Upcall("sun/launcher/LauncherHelper", "showSettings", "(ZLjava/lang/String;JJJ)", show_settings),
    Upcall("jdk/internal/module/Modules", "loadModule", "", |_, _| Ok(Value::NULL)),
    Upcall("sun/instrument/InstrumentationImpl", "transform", "(Ljava/lang/Module;", transform),
    Upcall("com/sun/management/GcInfo", "<init>", "(Lcom/", new_gc_info),
    Upcall(EXTENDED_COLLECTOR, "createGarbageCollector", "", |thread, arguments| NEW_COLLECTOR.call(thread, arguments)),
    Upcall(EXTENDED_COLLECTOR, "getGcInfoBuilder", "", |thread, arguments| INFO_BUILDER.call(thread, arguments)),
];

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
    static SHOW: KnownMethod = KnownMethod::new(&LAUNCHER_HELPER, "showSettings", "(ZLjava/lang/String;JJJZ)V");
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
