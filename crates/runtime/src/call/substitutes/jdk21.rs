//! For JDK 21, and for those after it.

use super::Upcall;
use crate::Value;
use crate::call::known::KnownMethod;
use crate::object::NATIVES;
use crate::{KnownClass, Result, Thread};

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
