//! What a client of the attach socket can ask for.

use std::path::Path;

use jvm_natives::system::thread_dump;
use jvm_runtime::Thread;

use super::Request;
use crate::commands::java::{AGENT_PROPERTIES, PROPERTIES, serialized};
use crate::commands::{self, Reply, census};
use crate::flags;
use crate::heap_dump::{self, Existing, Gzip};

pub(super) fn perform(thread: &mut Thread, Request { operation, arguments }: &Request) -> Reply {
    let [first, second, third] = arguments;
    match operation.as_str() {
        "properties" => serialized(thread, &PROPERTIES),
        "agentProperties" => serialized(thread, &AGENT_PROPERTIES),
        "threaddump" => Ok(thread_dump::text(thread, first.contains('l')).into()),
        "datadump" => {
            thread_dump::print(thread);
            jvm_runtime::emit!(DumpRequested { thread });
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
        "printflag" => {
            Ok((flags::find(first).map_or_else(|| format!("no such flag '{first}'"), flags::as_option) + "\n").into())
        }
        "setflag" => flags::set(first, second).map(|()| Vec::new()),
        "jcmd" => commands::run(thread, first),
        "load" => commands::agents::load(thread, first, second == "true", third),
        _ => Err(format!("Operation {operation} not recognized!")),
    }
}
