//! `cargo xtask layout`: lists the functions that most programs run, for the linker to put side by side.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};

use crate::options::Options;
use crate::process::{self, End};
use crate::project::{self, CACHE_VARIABLE, Jdk, Target};
use crate::{fixture, javac};

const LIST: &str = "crates/jvm-cli/layout/functions.txt";
/// Benchmarks in the order of their needs, and which of their runs counts. A fourth run has all that it needs in the cache, and
/// a first one compiles.
const PROGRAMS: [(&str, usize); 3] = [("startup/", 4), ("peak/JsonParser", 1), ("peak/Streams", 1)];

pub(crate) fn run(options: &Options) -> Result<bool> {
    let (mut programs, mut runs) = (Vec::new(), Vec::new());
    for (filter, count) in PROGRAMS {
        programs.extend(fixture::find(&project::root().join("benches"), &[filter.into()])?);
        runs.resize(programs.len(), count);
    }
    let jdk = Jdk::find(options.java_home.as_deref())?;
    let vm = project::launcher(options.vm.as_deref(), true)?;
    let (built, folder) = (javac::build(&jdk, &programs, &[])?, tempfile::tempdir()?);
    let (mut known, mut list) = (HashSet::new(), String::new());
    for (program, runs) in programs.iter().zip(runs) {
        let log = folder.path().join("log");
        // QEMU logs each piece of code when it first runs. A run takes so long there that a second processor would be put to work.
        let mut command = jdk.command(Path::new(&format!("qemu-{}", Target::host().processor())));
        command.args(["-cpu", "max", "-d", "in_asm", "-D"]).args([&log, &vm]).arg("-XX:ActiveProcessorCount=1");
        command.arg("-cp").arg(&built[&program.name]).arg(program.main_class()).arg(options.scale.to_string());
        command.env(CACHE_VARIABLE, folder.path().join("cache"));
        for _ in 0..runs {
            let (output, _) = process::run(&mut command, options.timeout)?;
            ensure!(output.end == End::Exited(0), "{}: {}", process::display(&command), output.stderr);
        }
        for name in functions_in(&fs::read_to_string(log)?) {
            if known.insert(name.to_owned()) {
                list += &format!("{name}\n");
            }
        }
    }
    fs::write(project::root().join(LIST), list)?;
    println!("{LIST}: {} functions", known.len());
    Ok(true)
}

/// The Rust functions that a log names, without the suffix that link-time optimisation gives some.
fn functions_in(log: &str) -> impl Iterator<Item = &str> {
    let names = log.lines().filter_map(|line| line.strip_prefix("IN: "));
    names
        .filter(|name| name.starts_with("_ZN") || name.starts_with("_R"))
        .map(|name| name.split_once(".llvm.").map_or(name, |it| it.0))
}
