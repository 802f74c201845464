//! Project chores. See `docs/testing.md`.

mod apps;
mod bench;
mod cache;
mod conformance;
mod dist;
mod fixture;
mod javac;
mod latency;
mod layout;
mod options;
#[cfg(test)]
mod order;
mod process;
mod project;
mod steady;

use std::process::ExitCode;

use anyhow::{Result, bail};

use crate::conformance::compile_server;
use crate::options::Options;

const USAGE: &str = "\
usage: cargo xtask COMMAND [OPTION...]

  test                      run the workspace's Rust tests, then conformance
  conformance [FILTER...]   compare the VM with the JDK's own on the fixtures in java-tests/
  bench [FILTER...]         time the programs in benches/ on a release build, beside the JDK's own VM
  bench steady [FILTER...]  likewise time the kernels in benches/steady/, once both VMs are warm
  bench apps [FILTER...]    time the applications in benches/apps/, cold and warm
  bench latency [FILTER...] compare the latency, speed and memory of the servers in benches/latency/ with G1's
  dist                      pack a release build of jvm and libjvm.so, with docs and licences, into target/dist/
  layout                    list anew the functions that most programs run, which the linker puts side by side

A filter selects the names that contain it, in any case: `opcodes/`, `monitors`.

  --vm PATH                 use this launcher instead of building one
  --vm-option OPTION        pass an option to the VM under test; repeatable
  --reference-option OPTION pass an option to the reference VM; repeatable
  --java-home DIR           the JDK to use (default: JAVA_HOME, then that of javac on PATH)
  --timeout SECONDS         for each run (default: 120)

conformance and dist:
  --target TRIPLE           build for aarch64-unknown-linux-gnu; conformance then runs the VM under QEMU

test and conformance:
  --mode MODE               default, int, comp, gc-stress or cached; repeatable (default: all)
  --release                 build with the release profile
  --jobs N                  runs at a time (default: 2)

bench:
  --scale N                 size of the work (default: 100)
  --runs N                  keep the best of this many runs (default: 3)

bench steady:
  --max-ratio R             fail if the geometric mean is above this
  --max-worst R             fail if any kernel's ratio is above this
  --cpu-time                time single-threaded kernels by their thread's CPU time, for a busy machine

bench latency:
  --live MEGABYTES          the live data (default: 1000); each adds half a second to the timeout
  --heap X                  -Xmx as a multiple of that (default: 2.5)
  --also COLLECTOR          run ZGC, Shenandoah, Parallel or Serial too; repeatable
";

fn main() -> ExitCode {
    match run() {
        Ok(code) => code,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(2)
        }
    }
}

fn run() -> Result<ExitCode> {
    let mut args = std::env::args_os().skip(1);
    let command = args.next().unwrap_or_else(|| "help".into());
    let passed = match &*command.to_string_lossy() {
        "test" => test(&Options::parse(args)?)?,
        "conformance" => conformance::run(&Options::parse(args)?)?,
        "bench" => bench(&Options::parse(args)?)?,
        "dist" => dist::run(&Options::parse(args)?)?,
        "layout" => layout::run(&Options::parse(args)?)?,
        cache::MEMOISE_COMMAND => cache::memoise_tool(&args.collect::<Vec<_>>())?,
        compile_server::COMMAND => compile_server::compile(&args.collect::<Vec<_>>())?,
        "help" | "--help" | "-h" => {
            print!("{USAGE}");
            true
        }
        other => bail!("no command `{other}`\n\n{USAGE}"),
    };
    Ok(if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn bench(options: &Options) -> Result<bool> {
    match options.filters.split_first() {
        Some((first, filters)) if first.trim_end_matches('/') == steady::SUITE => steady::run(options, filters),
        Some((first, filters)) if first.trim_end_matches('/') == latency::SUITE => latency::run(options, filters),
        Some((first, filters)) if first.trim_end_matches('/') == apps::SUITE => apps::run(options, filters),
        _ => bench::run(options),
    }
}

fn test(options: &Options) -> Result<bool> {
    let jdk = project::Jdk::find(options.java_home.as_deref())?;
    let mut cargo = project::cargo("test", options.release);
    // The benchmarks have no tests, and their dependencies take a minute to build.
    cargo.args(["--workspace", "--exclude", "jvm-benches", "--no-fail-fast"]).env("JAVA_HOME", jdk.home());
    // Loom adds features to crates that the VM uses, which would then be built twice.
    let rust_passed = cargo.args(["--exclude", "jvm-lockfree"]).status()?.success()
        & project::cargo("test", options.release).args(["--package", "jvm-lockfree"]).status()?.success();
    let java_passed = conformance::run(options)?;
    if !rust_passed {
        eprintln!("error: Rust tests failed; see above the conformance results");
    }
    Ok(rust_passed && java_passed)
}
