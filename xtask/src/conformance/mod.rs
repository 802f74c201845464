//! `cargo xtask conformance`: every fixture, on the reference VM and in each mode of ours.

pub(crate) mod compile_server;
mod coverage;
mod diff;
mod emulator;
mod launch;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{OnceLock, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use self::compile_server::CompileServer;
use self::emulator::Emulator;
use self::launch::Launcher;
use crate::fixture::{self, Fixture, Mode};
use crate::javac;
use crate::options::Options;
use crate::process::{Output, quote};
use crate::project::{self, Jdk, Target};

/// Concatenating with `invokedynamic` would make every failure look like one of method handles, and would cost each
/// `-Xcomp` run seconds. Fixtures that test it ask for it.
const JAVAC_OPTIONS: [&str; 1] = ["-XDstringConcat=inline"];

/// One fixture in one mode.
struct Run<'a> {
    fixture: &'a Fixture,
    mode: Mode,
    /// Shared by the modes of the fixture; the first to need it runs the reference.
    expected: &'a OnceLock<Result<Output>>,
}

pub(crate) fn run(options: &Options) -> Result<bool> {
    let jdk = Jdk::find(options.java_home.as_deref())?;
    let mut fixtures = fixture::find(&project::root().join("java-tests"), &options.filters)?;
    let target = options.target.unwrap_or_else(Target::host);
    let is_for_other =
        |fixture: &Fixture| Target::ALL.iter().any(|it| *it != target && fixture.name.starts_with(it.processor()));
    fixtures.retain(|fixture| fixture.applies_to(&jdk) && !is_for_other(fixture));
    let emulator = options.target.map(|target| Emulator::new(target, &jdk)).transpose()?;
    if let Some(emulator) = &emulator {
        emulator.select(&mut fixtures)?;
    }
    let expected: Vec<_> = fixtures.iter().map(|_| OnceLock::new()).collect();
    // Mode by mode, so that the cheap modes report first and workers seldom wait for the same reference.
    let mut runs = Vec::new();
    for &mode in &options.modes {
        let all = fixtures.iter().zip(&expected).map(|(fixture, expected)| Run { fixture, mode, expected });
        runs.extend(all.filter(|run| run.fixture.settings.modes.contains(&mode)));
    }
    ensure!(!runs.is_empty(), "none of the selected fixtures runs on JDK {} in the selected modes", jdk.feature);

    let vm = project::launcher_for(options.target, options.vm.as_deref(), options.release)?;
    let built = javac::build(&jdk, &fixtures, &JAVAC_OPTIONS)?;
    let start_up_cache = tempfile::Builder::new().prefix("jvm-cache-").tempdir()?;
    let compile_server = &CompileServer::start(&jdk)?;
    let launcher = Launcher {
        jdk: &jdk,
        vm: &vm,
        built: &built,
        options,
        start_up_cache: start_up_cache.path(),
        compile_server,
        emulator: emulator.as_ref(),
    };

    let start = Instant::now();
    let mut total = runs.len();
    let mut failures = run_all(&launcher, &runs);
    if jdk.has_assembler() && options.filters.iter().all(|filter| filter.trim_end_matches('/') == coverage::GROUP) {
        total += 1;
        match coverage::missing_opcodes(&built)?.join(" ") {
            missing if missing.is_empty() => println!("ok   every opcode occurs in {}/", coverage::GROUP),
            missing => failures.push(format!("opcodes that no fixture in {}/ holds: {missing}", coverage::GROUP)),
        }
    }

    println!("\nfinished in {:.0} s", start.elapsed().as_secs_f64());
    for failure in &failures {
        println!("FAIL {failure}");
    }
    println!("{} passed, {} failed", total - failures.len(), failures.len());
    Ok(failures.is_empty())
}

/// Reports each run as it ends, and returns the names of those that failed.
fn run_all(launcher: &Launcher, runs: &[Run]) -> Vec<String> {
    let next = AtomicUsize::new(0);
    let (sender, results) = mpsc::channel();
    thread::scope(|scope| {
        for _ in 0..launcher.options.jobs {
            let (next, sender) = (&next, sender.clone());
            scope.spawn(move || {
                while let Some(run) = runs.get(next.fetch_add(1, Ordering::Relaxed)) {
                    let result = check(launcher, run).unwrap_or_else(|e| (Duration::ZERO, Some(format!("{e:#}"))));
                    sender.send((run, result)).expect("the receiver outlives the workers");
                }
            });
        }
        drop(sender);

        let mut failures = Vec::new();
        for (index, (run, (time, problem))) in results.iter().enumerate() {
            let (name, mode, seconds) = (&run.fixture.name, run.mode, time.as_secs_f64());
            let verdict = if problem.is_some() { "FAIL" } else { "ok  " };
            println!("{verdict} [{:>3}/{}] {name:<44} {mode:<9} {seconds:>5.1} s", index + 1, runs.len());
            if let Some(problem) = problem {
                problem.lines().for_each(|line| println!("    {line}"));
                println!("    rerun: {}\n", rerun_command(launcher.options, run));
                failures.push(format!("{name} ({mode})"));
            }
        }
        failures.sort();
        failures
    })
}

/// How long our VM took, and what is wrong with its result, if anything.
fn check(launcher: &Launcher, &Run { fixture, mode, expected }: &Run) -> Result<(Duration, Option<String>)> {
    let expected = match expected.get_or_init(|| launcher.expected(fixture)) {
        Ok(expected) => expected,
        Err(error) => return Ok((Duration::ZERO, Some(format!("{error:#}")))),
    };
    let attempt = || {
        let (actual, time) = launcher.actual(fixture, mode)?;
        let differs_from = |expected: &Output| diff::explain(expected, &actual, fixture.settings.compare_stderr);
        // The target's JDK may be another update, and its own HotSpot then has the last word.
        let agrees_on_target = |emulator: &Emulator| {
            actual.end == expected.end
                && launcher.expected_on(&emulator.jdk, fixture).is_ok_and(|it| differs_from(&it).is_none())
        };
        anyhow::Ok((time, differs_from(expected).filter(|_| !launcher.emulator.is_some_and(agrees_on_target))))
    };
    let (time, problem) = match attempt()? {
        (_, None) if mode == Mode::Cached => attempt()?,
        outcome => outcome,
    };
    let direct = launcher.direct_command(fixture, mode).map(|line| format!("direct: {line}")).unwrap_or_default();
    Ok((time, problem.map(|problem| problem + &direct)))
}

fn rerun_command(options: &Options, run: &Run) -> String {
    let mut words = vec![format!("cargo xtask conformance {} --mode {}", run.fixture.name, run.mode)];
    words.extend(options.release.then(|| "--release".to_owned()));
    words.extend(options.target.map(|target| format!("--target {}", target.0)));
    words.extend(options.vm.iter().map(|vm| format!("--vm {}", quote(vm))));
    words.extend(options.java_home.iter().map(|home| format!("--java-home {}", quote(home))));
    words.extend(options.vm_options.iter().map(|option| format!("--vm-option {}", quote(option))));
    words.extend(options.reference_options.iter().map(|option| format!("--reference-option {}", quote(option))));
    words.join(" ")
}
