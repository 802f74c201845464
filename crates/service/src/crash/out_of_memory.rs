//! The options that act on the first `OutOfMemoryError`, in HotSpot's order and words.

use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};

use jvm_runtime::base::log::print;
use jvm_runtime::{Thread, flags};

use crate::heap_dump::{self, Existing, Gzip};

const EXIT_STATUS: i32 = 3;

pub(crate) fn out_of_memory(thread: &mut Thread, message: &str) {
    static SEEN: AtomicBool = AtomicBool::new(false);
    if SEEN.swap(true, Ordering::Relaxed) {
        return;
    }
    let (options, error) = (flags(), format!("java.lang.OutOfMemoryError: {message}"));
    if options.heap_dump_on_out_of_memory_error.get() {
        let gzip = Gzip::parse(&options.heap_dump_gzip_level.get().0.to_string()).ok();
        let outcome = heap_dump::write_and_describe(thread, &dump_path(gzip), Existing::Keep, gzip);
        thread.aside(|| print(&format!("{error}\n{outcome}")));
    }
    let commands = &options.on_out_of_memory_error.0;
    if !commands.is_empty() {
        thread.aside(|| {
            print(&format!("#\n# {error}\n# -XX:OnOutOfMemoryError=\"{commands}\"\n"));
            super::each_command(commands).for_each(execute);
        });
    }
    if options.crash_on_out_of_memory_error {
        print(&format!("Aborting due to {error}\n"));
        super::fatal(&format_args!("OutOfMemory encountered: {message}"));
    }
    if options.exit_on_out_of_memory_error {
        print(&format!("Terminating due to {error}\n"));
        crate::attach::remove_files();
        // No shutdown hook or exit handler is meant to run.
        jvm_sys::process::exit_at_once(EXIT_STATUS)
    }
}

/// `-XX:HeapDumpPath` names a file, or the folder for the default name.
fn dump_path(gzip: Option<Gzip>) -> PathBuf {
    let name = if gzip.is_some() { "java_pid%p.hprof.gz" } else { "java_pid%p.hprof" };
    let given = PathBuf::from(expand(&flags().heap_dump_path.get()));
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
