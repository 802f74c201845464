//! Running Java code for a tool.

use jvm_runtime::{KnownClass, KnownMethod, Thread, library, throw};

use super::Reply;

/// The thread that serves tools.
pub(crate) const THREAD_NAME: &str = "Attach Listener";

static SUPPORT: KnownClass = KnownClass::new("jdk/internal/vm/VMSupport");
pub(crate) static PROPERTIES: KnownMethod = KnownMethod::new(&SUPPORT, "serializePropertiesToByteArray", "()[B");
pub(crate) static AGENT_PROPERTIES: KnownMethod =
    KnownMethod::new(&SUPPORT, "serializeAgentPropertiesToByteArray", "()[B");

/// Runs Java code. Only this gives the thread a `java.lang.Thread`, so that the other operations work in a full heap.
pub(crate) fn in_java<R>(
    thread: &mut Thread,
    body: impl FnOnce(&mut Thread) -> jvm_runtime::Result<R>,
) -> Result<R, String> {
    let group = library::census().system_group(thread);
    let named = if thread.object().is_none() {
        library::create_thread_object(thread, Some(THREAD_NAME), group, true)
    } else {
        Ok(())
    };
    let result = named.and_then(|()| body(thread));
    result.map_err(|_| thread.take_exception().map(|exception| thread.describe(exception)).unwrap_or_default())
}

pub(crate) fn serialized(thread: &mut Thread, serialize: &KnownMethod) -> Reply {
    in_java(thread, |thread| {
        let bytes = serialize.call(thread, &[])?.object();
        let bytes = throw::if_null(thread, bytes)?;
        Ok(thread.obj(bytes).to_vec::<u8>())
    })
}
