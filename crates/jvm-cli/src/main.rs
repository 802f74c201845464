//! The `jvm` command: arguments in, exit status out.

use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

#[global_allocator]
static ALLOCATOR: jvm_sys::allocator::Allocator = jvm_sys::allocator::Allocator;

fn main() {
    start_logging();
    // Nothing is worth freeing.
    std::process::exit(jvm_vm::main())
}

/// `JVM_LOG` is a list such as `info,jvm_loader=debug`. Without it there is no subscriber, and every event is skipped.
fn start_logging() {
    let Some(filter) = std::env::var_os("JVM_LOG").filter(|filter| !filter.is_empty()) else { return };
    match filter.to_string_lossy().parse::<Targets>() {
        Ok(targets) => {
            let lines = tracing_subscriber::fmt::layer()
                .with_writer(std::io::stderr)
                .with_ansi(false)
                .with_timer(tracing_subscriber::fmt::time::uptime());
            tracing_subscriber::registry().with(lines).with(targets).init();
        }
        Err(error) => eprintln!("Warning: ignoring JVM_LOG: {error}"),
    }
}
