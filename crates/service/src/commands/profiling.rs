//! The commands that measure a program.

use std::path::Path;
use std::time::Duration;

use jvm_profile::{flames, native_memory, recorder};
use jvm_runtime::Thread;

use super::java::in_java;
use super::{Arguments, Reply, illegal};

const USUAL_DURATION: Duration = Duration::from_secs(10);

/// `JFR.start` and the like, whose arguments the library reads.
pub(super) fn recorder(thread: &mut Thread, arguments: &Arguments) -> Reply {
    let name = arguments.command.trim_start_matches("JFR.");
    in_java(thread, |thread| recorder::commands::run(thread, name, &arguments.operands.concat()).map(Vec::from))
}

/// The library's description of one of those. `None` if it has none.
pub(super) fn recorder_help(thread: &mut Thread, command: &str) -> Option<String> {
    let name = command.strip_prefix("JFR.")?;
    in_java(thread, |thread| recorder::commands::help(thread, name)).ok()
}

pub(super) fn profile(thread: &mut Thread, arguments: &Arguments) -> Reply {
    let path = std::path::absolute(Path::new(arguments.required("filename")?)).map_err(|error| error.to_string())?;
    let duration = arguments.value("duration").map_or(Ok(USUAL_DURATION), |text| {
        parse_duration(text)
            .ok_or_else(|| illegal(&format!("The duration must be like 500ms, 30s or 2m, not '{text}'.")))
    })?;
    flames::profile_for(thread, &path, duration)?;
    Ok(format!("Wrote {}\n", path.display()).into())
}

fn parse_duration(text: &str) -> Option<Duration> {
    let (number, unit) = text.split_at(text.find(|it: char| !it.is_ascii_digit()).unwrap_or(text.len()));
    let milliseconds = match unit {
        "ms" => 1,
        "s" | "" => 1000,
        "m" => 60_000,
        _ => return None,
    };
    number.parse::<u32>().ok().map(|number| Duration::from_millis(milliseconds) * number)
}

pub(super) fn memory(_: &mut Thread, arguments: &Arguments) -> Reply {
    native_memory::summary(arguments.value("scale").unwrap_or("KB")).map(Vec::from).map_err(|reason| illegal(&reason))
}
