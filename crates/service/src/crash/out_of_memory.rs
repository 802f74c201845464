//! The options that act on the first `OutOfMemoryError`, in HotSpot's order and words.

use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};

use jvm_runtime::log::print;
use jvm_runtime::{Thread, vm};

use crate::flags;
use crate::heap_dump::{self, Existing, Gzip};

const EXIT_STATUS: i32 = 3;

pub(crate) fn out_of_memory(thread: &mut Thread, message: &str) {
    static SEEN: AtomicBool = AtomicBool::new(false);
    if SEEN.swap(true, Ordering::Relaxed) {
        return;
    }
    let (options, error) = (&vm().options.troubleshooting, format!("java.lang.OutOfMemoryError: {message}"));
    if flags::DUMP_ON_OUT_OF_MEMORY.is_on() {
        let gzip = Gzip::parse(&flags::DUMP_GZIP_LEVEL.value().to_string()).ok();
        let outcome = heap_dump::write_and_describe(thread, &dump_path(gzip), Existing::Keep, gzip);
        thread.parked(|| print(&format!("{error}\n{outcome}")));
    }
    if let Some(commands) = &options.on_out_of_memory {
        thread.parked(|| {
            print(&format!("#\n# {error}\n# -XX:OnOutOfMemoryError=\"{commands}\"\n"));
            super::each_command(commands).for_each(execute);
        });
    }
    if options.crash_on_out_of_memory {
        print(&format!("Aborting due to {error}\n"));
        super::fatal(&format_args!("OutOfMemory encountered: {message}"));
    }
    if options.exit_on_out_of_memory {
        print(&format!("Terminating due to {error}\n"));
        crate::attach::remove_files();
        // No shutdown hook or exit handler is meant to run.
        jvm_sys::process::exit_at_once(EXIT_STATUS)
    }
}

/// `-XX:HeapDumpPath` names a file, or the folder for the default name.
fn dump_path(gzip: Option<Gzip>) -> PathBuf {
    let name = if gzip.is_some() { "java_pid%p.hprof.gz" } else { "java_pid%p.hprof" };
    let given = PathBuf::from(expand(&flags::DUMP_PATH.value().to_string()));
    if given.is_dir() || given.as_os_str().is_empty() { given.join(expand(name)) } else { given }
}

fn execute(command: &str) {
    let command = expand(command);
    print(&format!("#   Executing /bin/sh -c \"{command}\"...\n"));
    if let Err(error) = Command::new("/bin/sh").args(["-c", &command]).status() {
        print(&format!("# The command could not be run: {error}\n"));
    }
}

fn expand(pattern: &str) -> String {
    super::WithProcessId(pattern).to_string()
}
