//! What a client of the attach socket can ask for.

use std::path::Path;

use jvm_runtime::{KnownClass, KnownMethod, Thread, vm};

use super::{Reply, Request, THREAD_NAME, census, commands};
use crate::heap_dump::{self, Existing, Gzip};
use crate::management::flags;
use crate::system::thread_dump;

static SUPPORT: KnownClass = KnownClass::new("jdk/internal/vm/VMSupport");
pub(super) static PROPERTIES: KnownMethod = KnownMethod::new(&SUPPORT, "serializePropertiesToByteArray", "()[B");
static AGENT_PROPERTIES: KnownMethod = KnownMethod::new(&SUPPORT, "serializeAgentPropertiesToByteArray", "()[B");

pub(super) fn perform(thread: &mut Thread, Request { operation, arguments }: &Request) -> Reply {
    let [first, second, third] = arguments;
    match operation.as_str() {
        "properties" => serialized(thread, &PROPERTIES),
        "agentProperties" => serialized(thread, &AGENT_PROPERTIES),
        "threaddump" => Ok(thread_dump::text(thread, first.contains('l')).into()),
        "datadump" => {
            thread_dump::print(thread);
            Ok(Vec::new())
        }
        "inspectheap" if second.is_empty() => Ok(census::class_histogram(thread).into()),
        "inspectheap" => match std::fs::write(second, census::class_histogram(thread)) {
            Ok(()) => Ok(format!("Heap inspection file created: {second}\n").into()),
            Err(error) => Err(format!("Failed to write {second}: {error}")),
        },
        "dumpheap" if first.is_empty() => Err("No dump file specified".into()),
        "dumpheap" => {
            let gzip = (!third.is_empty()).then(|| Gzip::parse(third)).transpose()?;
            Ok(heap_dump::write_and_describe(thread, Path::new(first), Existing::Keep, gzip).into())
        }
        "printflag" => Ok((flags::as_option(first).unwrap_or_else(|| format!("no such flag '{first}'")) + "\n").into()),
        "setflag" => flags::set(first, second).map(|()| Vec::new()),
        "jcmd" => commands::run(thread, first),
        "load" if first == "instrument" => load_agent(thread, third),
        "load" => Err(format!("{first} was not loaded: this VM has no JVMTI, and so no native agents")),
        _ => Err(format!("Operation {operation} not recognized!")),
    }
}

/// Runs Java code. Only this gives the thread a `java.lang.Thread`, so that the other operations work in a full heap.
pub(super) fn in_java<R>(
    thread: &mut Thread,
    body: impl FnOnce(&mut Thread) -> jvm_runtime::Result<R>,
) -> Result<R, String> {
    let group = vm().census.system_group(thread);
    let named =
        if thread.object().is_none() { thread.create_thread_object(Some(THREAD_NAME), group, true) } else { Ok(()) };
    let result = named.and_then(|()| body(thread));
    result.map_err(|_| thread.take_exception().map(|exception| thread.describe(exception)).unwrap_or_default())
}

pub(super) fn serialized(thread: &mut Thread, serialize: &KnownMethod) -> Reply {
    in_java(thread, |thread| {
        let bytes = serialize.call(thread, &[])?.object();
        let bytes = thread.non_null(bytes)?;
        Ok(thread.obj(bytes).as_slice::<u8>().to_vec())
    })
}

/// The operation succeeds even if the agent fails, and the client then reads why from the return code.
fn load_agent(thread: &mut Thread, agent: &str) -> Reply {
    let outcome = in_java(thread, |thread| Ok(crate::instrument::load_agent(thread, agent)))?;
    Ok(format!("return code: {}\n", outcome.map_or_else(|failure| failure.code(), |()| 0)).into())
}
