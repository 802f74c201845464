//! JDK 21: virtual threads, and instance `main` methods as a preview.

use super::{Choice, JDK_17, MainMethod, Release, Upcall};
use crate::BasicType::{Long, Reference};
use crate::invoke::NATIVES;
use crate::{KnownClass, KnownField, KnownMethod, Result, Thread, Value};

pub(crate) static JDK_21: Release = Release {
    feature: 21,
    jni_version: 0x0015_0000,
    main_method,
    choices: &[FINALIZATION],
    // Until then, reflection does without method handles.
    early_classes: &["java/lang/invoke/MethodHandleNatives"],
    injected_fields: &[
        ("java/lang/Class", "protectionDomain", Reference),
        ("java/lang/Class", "signers", Reference),
        ("java/lang/invoke/ResolvedMethodName", "vmholder", Reference),
        ("jdk/internal/vm/Continuation", "vmstack", Long),
    ],
    thread_holder: Some(&FIELD_HOLDER),
    upcalls: &[UPCALLS],
    waits_for_serial_loaders: false,
    ..JDK_17
};

pub(super) const FINALIZATION: Choice = Choice { option: "--finalization", values: "enabled disabled", property: None };
pub(super) static LAUNCHER: KnownClass = KnownClass::new("sun/launcher/LauncherHelper");
static FIELD_HOLDER: KnownClass = KnownClass::new("java/lang/Thread$FieldHolder");

pub(super) const UPCALLS: &[Upcall] = &[
    UNINDEXED_CALL_SITE,
    Upcall("java/lang/invoke/MethodHandleNatives", "linkDynamicConstant", "(Ljava/lang/Object;I", link_constant),
    // A group finds its threads by asking the VM for all of them.
    Upcall("java/lang/ThreadGroup", "add", "(Ljava/lang/Thread;)", |_, _| Ok(Value::Void)),
    Upcall("java/nio/DirectByteBuffer", "<init>", "(JI)", wrap_memory),
    Upcall("sun/instrument/InstrumentationImpl", "<init>", "(JZZ)", new_instrumentation),
];

/// Only JDK 17 is told the index of the constant that it links.
pub(super) const UNINDEXED_CALL_SITE: Upcall =
    Upcall("java/lang/invoke/MethodHandleNatives", "linkCallSite", "(Ljava/lang/Object;I", link_call_site);

fn link_call_site(thread: &mut Thread, arguments: &[Value]) -> Result<Value> {
    static LINK: KnownMethod = KnownMethod::new(
        &NATIVES,
        "linkCallSite",
        "(Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;\
         [Ljava/lang/Object;)Ljava/lang/invoke/MemberName;",
    );
    LINK.call(thread, &[&arguments[..1], &arguments[2..]].concat())
}

fn link_constant(thread: &mut Thread, arguments: &[Value]) -> Result<Value> {
    static LINK: KnownMethod = KnownMethod::new(
        &NATIVES,
        "linkDynamicConstant",
        "(Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;)Ljava/lang/Object;",
    );
    LINK.call(thread, &[&arguments[..1], &arguments[2..]].concat())
}

fn wrap_memory(thread: &mut Thread, arguments: &[Value]) -> Result<Value> {
    static BUFFER: KnownClass = KnownClass::new("java/nio/DirectByteBuffer");
    static NEW: KnownMethod = KnownMethod::new(&BUFFER, "<init>", "(JJ)V");
    let capacity = arguments[1].int().map_or(0, i64::from);
    NEW.construct(thread, &[arguments[0], capacity.into()]).map(Value::from)
}

/// The last argument would have the library warn of an agent that joins a running VM.
fn new_instrumentation(thread: &mut Thread, arguments: &[Value]) -> Result<Value> {
    static IMPLEMENTATION: KnownClass = KnownClass::new("sun/instrument/InstrumentationImpl");
    static NEW: KnownMethod = KnownMethod::new(&IMPLEMENTATION, "<init>", "(JZZZ)V");
    NEW.call(thread, &[arguments, &[false.into()]].concat())
}

fn main_method(thread: &mut Thread) -> Result<MainMethod> {
    static TYPE: KnownField<i32> = KnownField::new(&LAUNCHER, "mainType");
    static NO_ARGUMENTS: KnownField<i32> = KnownField::new(&LAUNCHER, "MAIN_WITHOUT_ARGS");
    static INSTANCE: KnownField<i32> = KnownField::new(&LAUNCHER, "MAIN_NONSTATIC");
    let launcher = LAUNCHER.load(thread)?;
    let launcher = thread.mirror_obj(launcher);
    let lacks = |flag| launcher.get(&TYPE) & launcher.get(flag) == 0;
    Ok(MainMethod { is_static: lacks(&INSTANCE), takes_arguments: lacks(&NO_ARGUMENTS) })
}
