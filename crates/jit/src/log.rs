//! Reports what was compiled: to the user, to `tracing`, and to `perf`.

use std::fs::File;
use std::io::Write;
use std::time::Instant;

use jvm_runtime::base::Flags;
use jvm_runtime::code::Code;

use crate::Bailout;
use crate::policy::Request;

pub(crate) struct Log {
    started: Instant,
    print: bool,
    perf_map: Option<File>,
}

impl Log {
    pub(crate) fn new(flags: &Flags) -> Log {
        let perf_map = flags.perf_map.then(|| File::create(format!("/tmp/perf-{}.map", std::process::id())));
        let perf_map =
            perf_map.and_then(|file| file.inspect_err(|error| eprintln!("cannot write the perf map: {error}")).ok());
        Log { started: Instant::now(), print: flags.print_compilation, perf_map }
    }

    /// The line starts as HotSpot's does: milliseconds, the compilation's number, `%` for a loop entry, and the method.
    /// Code from the cache has no number.
    pub(crate) fn record(
        &self,
        number: Option<u32>,
        request: Request,
        began: Instant,
        result: Result<&Code, &Bailout>,
    ) {
        let Request { method, osr_pc, .. } = request;
        tracing::debug!(number, ?method, ?osr_pc, size = ?result.map(Code::size), time = ?began.elapsed(), "compiled");
        let entry = || {
            osr_pc.and_then(|pc| Some(format!(" @ {}", method.flat_code().ok()?.bcis[pc as usize]))).unwrap_or_default()
        };
        if let (Some(mut map), Ok(code)) = (self.perf_map.as_ref(), result) {
            // A profiler's map is not worth stopping the program for.
            let _ = map.write_all(format!("{:x} {:x} {method:?}{}\n", code.start(), code.size(), entry()).as_bytes());
        }
        if self.print {
            let outcome = match result {
                Ok(code) if number.is_none() => format!("{} bytes of code from the cache", code.size()),
                Ok(code) => format!("{} bytes of code in {} us", code.size(), began.elapsed().as_micros()),
                Err(bailout) => format!("COMPILE SKIPPED: {bailout}"),
            };
            let (now, kind) = (self.started.elapsed().as_millis(), if osr_pc.is_some() { '%' } else { ' ' });
            let number = number.map_or("-".into(), |number| number.to_string());
            let line = format!(
                "{now:7} {number:>5} {kind}  {method:?}{} ({} bytes)   {outcome}\n",
                entry(),
                method.code_size()
            );
            // Nor is a closed standard output.
            let _ = std::io::stdout().write_all(line.as_bytes());
        }
    }
}
