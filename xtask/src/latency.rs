//! `cargo xtask bench latency`: servers with much live data, on our VM and on HotSpot's collectors.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::bench::geometric_mean;
use crate::fixture::{self, Fixture};
use crate::javac;
use crate::options::Options;
use crate::process::{self, End};
use crate::project::{self, Jdk};

/// The folder below `benches`, and the word that selects it.
pub(crate) const SUITE: &str = "latency";
/// The ratios are to this collector.
const REFERENCE: &str = "G1";
pub(crate) const OTHER_COLLECTORS: [&str; 4] = ["ZGC", "Shenandoah", "Parallel", "Serial"];
/// A run's time grows with the live data: the paced phase alone takes 20 ms for each megabyte.
const TIME_FOR_A_MEGABYTE: Duration = Duration::from_millis(500);

#[derive(Debug, PartialEq)]
struct Sample {
    checksum: i64,
    /// The 99th percentile and the longest latency in milliseconds, the seconds flat out, and the peak resident megabytes.
    figures: [f64; 4],
}

pub(crate) fn run(options: &Options, filters: &[String]) -> Result<bool> {
    let suite = project::root().join("benches").join(SUITE);
    let programs = fixture::find(&suite, filters)?;
    let jdk = Jdk::find(options.java_home.as_deref())?;
    let (java, vm) = (jdk.tool("java"), project::launcher(options.vm.as_deref(), true)?);
    let built = javac::build_against(&jdk, &programs, &[], &suite, fs::read(suite.join("Service.java"))?)?;

    println!("JDK {}, {} MB live, {}. Lower is better.", jdk.feature, options.live, heap_option(options));
    println!(
        "{:<14}{:<12}{:>9}{:>12}{:>12}{:>9}",
        "program", "collector", "p99 ms", "longest ms", "flat out s", "rss MB"
    );
    let mut ratios = Vec::new();
    for program in &programs {
        let side = |name: &str, launcher: &Path, vm_options: &[String]| {
            let sample = measure(&jdk, launcher, vm_options, program, &built[&program.name], options);
            let row = match &sample {
                Ok(Sample { figures: [p99, longest, time, rss], .. }) => {
                    format!("{p99:>9.1}{longest:>12.1}{time:>12.2}{rss:>9.0}")
                }
                Err(error) => format!("FAILED: {error:#}"),
            };
            println!("{:<14}{name:<12}{row}", program.main_class());
            sample.ok()
        };
        let hotspot = |name: &str| side(name, &java, &[&options.reference_options[..], &[selector(name)]].concat());
        let reference = hotspot(REFERENCE);
        for name in &options.also {
            hotspot(name);
        }
        match compare(reference, side("jvm", &vm, &options.vm_options)) {
            Ok(row) => ratios.push(row),
            Err(problem) => println!("{:<26}FAILED: {problem}", program.main_class()),
        }
    }
    let [p99, longest, time, rss] = [0, 1, 2, 3].map(|column| geometric_mean(ratios.iter().map(|row| row[column])));
    let passed = format!("{}/{}", ratios.len(), programs.len());
    println!("of {REFERENCE}: p99={p99:.3} longest={longest:.3} time={time:.3} rss={rss:.3} passed={passed}");
    Ok(ratios.len() == programs.len())
}

/// HotSpot's option for a collector.
fn selector(name: &str) -> String {
    format!("-XX:+Use{}GC", name.trim_end_matches("GC"))
}

fn heap_option(options: &Options) -> String {
    format!("-Xmx{}m", (options.live as f64 * options.heap) as usize)
}

fn measure(
    jdk: &Jdk,
    launcher: &Path,
    vm_options: &[String],
    program: &Fixture,
    classes: &Path,
    options: &Options,
) -> Result<Sample> {
    let folder = tempfile::tempdir()?;
    let mut command = jdk.command(launcher);
    command.current_dir(folder.path()).arg(heap_option(options)).args(vm_options);
    command.arg("-cp").arg(classes).arg(program.main_class()).arg(options.live.to_string());
    let timeout = options.timeout + TIME_FOR_A_MEGABYTE.mul_f64(options.live as f64);
    let (output, usage) = process::run(&mut command, timeout)?;
    let line = process::display(&command);
    ensure!(output.end == End::Exited(0), "{}: {line}\n{}", output.end, output.stderr.trim_end());
    parse_result(&output.stdout, usage.peak_rss_kb).with_context(|| format!("no result: {line}"))
}

/// Finds `CHECKSUM P99 LONGEST TIME`, in nanoseconds, among the lines that a VM may log.
fn parse_result(stdout: &str, peak_rss_kb: u64) -> Option<Sample> {
    stdout.lines().rev().find_map(|line| {
        let numbers = line.split(' ').map(|word| word.parse().ok()).collect::<Option<Vec<i64>>>()?;
        let [checksum, p99, longest, time] = numbers[..] else { return None };
        let figures = [p99 as f64 / 1e6, longest as f64 / 1e6, time as f64 / 1e9, peak_rss_kb as f64 / 1024.0];
        Some(Sample { checksum, figures })
    })
}

/// Our figures over the reference's, if both sides computed the same.
fn compare(reference: Option<Sample>, ours: Option<Sample>) -> Result<[f64; 4]> {
    let (reference, ours) = reference.zip(ours).context("not measured")?;
    ensure!(ours.checksum == reference.checksum, "checksum {}, expected {}", ours.checksum, reference.checksum);
    Ok(std::array::from_fn(|column| ours.figures[column] / reference.figures[column]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_counts_only_with_the_same_checksum_on_both_sides() {
        let against = |stdout| compare(parse_result("-7 400 800 90", 2048), parse_result(stdout, 1024)).ok();
        assert_eq!(against("-7 100 800 180\n[0.1s][info][gc] Pause Young"), Some([0.25, 1.0, 2.0, 0.5]));
        assert_eq!(against("7 100 800 180"), None);
        assert_eq!(against("-7 100 800"), None);
    }

    #[test]
    fn collectors_go_by_their_usual_names() {
        assert_eq!([REFERENCE, "ZGC"].map(selector), ["-XX:+UseG1GC", "-XX:+UseZGC"]);
    }
}
