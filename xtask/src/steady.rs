//! `cargo xtask bench steady`: warmed-up kernels on our VM and on the reference, side by side.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use anyhow::{Result, bail, ensure};

use crate::bench::geometric_mean;
use crate::fixture::{self, Fixture};
use crate::javac;
use crate::options::Options;
use crate::process::{self, End};
use crate::project::{self, Jdk};

/// The folder below `benches`, and the word that selects it.
pub(crate) const SUITE: &str = "steady";
/// Given more, G1 grows by gigabytes, and the page faults of that would outlast the warm-up.
const HEAP_LIMIT: &str = "-Xmx512m";
/// The summary counts the kernels whose ratio is above this.
const SLOW: f64 = 1.5;

/// One process on each side.
struct Group {
    program: Fixture,
    kernels: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Timing {
    nanoseconds: f64,
    checksum: i64,
}

pub(crate) fn run(options: &Options, filters: &[String]) -> Result<bool> {
    let suite = project::root().join("benches").join(SUITE);
    let jdk = Jdk::find(options.java_home.as_deref())?;
    let (groups, skipped): (Vec<_>, Vec<_>) =
        select(&suite, filters)?.into_iter().partition(|group| group.program.applies_to(&jdk));
    ensure!(!groups.is_empty(), "none of the selected kernels runs on JDK {}", jdk.feature);
    let vm = project::launcher(options.vm.as_deref(), true)?;
    let programs = groups.iter().map(|group| &group.program);
    let built = javac::build_against(&jdk, programs, &[], &suite, fs::read(suite.join("Harness.java"))?)?;

    println!("JDK {}. Nanoseconds per operation, and VM / reference: lower is better.", jdk.feature);
    println!("{:<40}{:>13}{:>13}{:>9}", "kernel", "ref ns", "vm ns", "ratio");
    let mut ratios = Vec::new();
    let mut passed = true;
    for group in &groups {
        let side = |launcher: &Path, vm_options: &[String]| {
            measure(&jdk, launcher, vm_options, group, &built[&group.program.name], options)
        };
        let (expected, reference_failure) = side(&jdk.tool("java"), &options.reference_options)?;
        let (actual, failure) = side(&vm, &options.vm_options)?;
        for kernel in &group.kernels {
            let name = format!("{}.{kernel}", group.program.main_class());
            match compare(expected.get(kernel), actual.get(kernel)) {
                Ok([reference, ours]) => {
                    println!("{name:<40}{reference:>13.3}{ours:>13.3}{:>9.2}", ours / reference);
                    ratios.push((name, ours / reference));
                }
                Err(problem) => {
                    println!("{name:<40}FAILED: {problem}");
                    passed = false;
                }
            }
        }
        for failure in [reference_failure, failure].into_iter().flatten() {
            println!("{:<40}FAILED: {failure}", group.program.main_class());
            passed = false;
        }
    }
    for group in &skipped {
        println!("{:<40}skipped: needs a newer JDK", group.program.main_class());
    }
    Ok(summarise(&ratios, options) && passed)
}

/// The kernels whose `Group.kernel` contains one of the filters; all, if there is no filter.
fn select(suite: &Path, filters: &[String]) -> Result<Vec<Group>> {
    let mut groups = Vec::new();
    for program in fixture::find(suite, &[])? {
        groups.push(Group { kernels: kernel_names(&fs::read_to_string(&program.path)?), program });
    }
    let matches = |program: &Fixture, kernel: &str, filter: &str| {
        format!("{}.{kernel}", program.main_class()).to_lowercase().contains(&filter.to_lowercase())
    };
    for filter in filters {
        let used = |group: &Group| group.kernels.iter().any(|kernel| matches(&group.program, kernel, filter));
        ensure!(groups.iter().any(used), "no kernel's name contains `{filter}`");
    }
    for Group { program, kernels } in &mut groups {
        kernels.retain(|kernel| filters.is_empty() || filters.iter().any(|filter| matches(program, kernel, filter)));
    }
    groups.retain(|group| !group.kernels.is_empty());
    Ok(groups)
}

/// The first argument of each call of `harness.time` or `harness.timeThreads`.
fn kernel_names(source: &str) -> Vec<String> {
    source.split("harness.time").skip(1).filter_map(|call| call.split('"').nth(1)).map(str::to_owned).collect()
}

/// The kernels that one process finished, and why it ended badly if it did.
fn measure(
    jdk: &Jdk,
    launcher: &Path,
    vm_options: &[String],
    group: &Group,
    classes: &Path,
    options: &Options,
) -> Result<(HashMap<String, Timing>, Option<String>)> {
    let folder = tempfile::tempdir()?;
    let mut command = jdk.command(launcher);
    command.current_dir(folder.path()).arg(HEAP_LIMIT).args(vm_options).args(&group.program.settings.vm_options);
    command.arg(format!("-Djava.library.path={}", classes.display())).arg("-cp").arg(classes);
    command.arg(group.program.main_class()).arg(if options.cpu_time { "cpu" } else { "wall" }).args(&group.kernels);
    let (output, _) = process::run(&mut command, options.timeout)?;
    let failure = (output.end != End::Exited(0))
        .then(|| format!("{}: {}\n{}", output.end, process::display(&command), output.stderr.trim_end()));
    Ok((output.stdout.lines().filter_map(parse_result).collect(), failure))
}

/// Reads `result NAME NANOSECONDS CHECKSUM`.
fn parse_result(line: &str) -> Option<(String, Timing)> {
    let ["result", name, nanoseconds, checksum] = line.split(' ').collect::<Vec<_>>()[..] else { return None };
    Some((name.to_owned(), Timing { nanoseconds: nanoseconds.parse().ok()?, checksum: checksum.parse().ok()? }))
}

/// Both times, if both sides computed the same.
fn compare(reference: Option<&Timing>, ours: Option<&Timing>) -> Result<[f64; 2]> {
    let (Some(reference), Some(ours)) = (reference, ours) else { bail!("not measured") };
    ensure!(ours.checksum == reference.checksum, "checksum {}, expected {}", ours.checksum, reference.checksum);
    Ok([reference.nanoseconds, ours.nanoseconds])
}

/// Prints the last lines, and tells whether the ratios are within the limits that the options set.
fn summarise(ratios: &[(String, f64)], options: &Options) -> bool {
    let Some((name, worst)) = ratios.iter().max_by(|a, b| a.1.total_cmp(&b.1)) else { return false };
    let mean = geometric_mean(ratios.iter().map(|&(_, ratio)| ratio));
    let slow = ratios.iter().filter(|&&(_, ratio)| ratio > SLOW).count();
    println!("\ngeometric mean of {}: {mean:.3}; worst: {worst:.2} ({name}); above {SLOW}: {slow}", ratios.len());
    let mut within = true;
    for (option, value, limit) in [("--max-ratio", mean, options.max_ratio), ("--max-worst", *worst, options.max_worst)]
    {
        if value > limit {
            println!("FAILED: {value:.3} is above {option} {limit}");
            within = false;
        }
    }
    within
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn filters_select_kernels_by_group_or_name() {
        let suite = project::root().join("benches").join(SUITE);
        let groups = select(&suite, &["patterns.".into(), "Locks.forkJoin".into()]).unwrap();
        let kernels: Vec<_> = groups.iter().flat_map(|group| &group.kernels).collect();
        assert_eq!(kernels, ["forkJoin", "typeSwitch", "recordPatterns"]);
        assert!(select(&suite, &["Locks".into(), "no such kernel".into()]).is_err());
    }

    #[test]
    fn a_kernel_counts_only_with_the_same_checksum_on_both_sides() {
        let timing = |line| parse_result(line).map(|(_, timing)| timing);
        let against = |line| compare(timing("result sum 2.0 -7").as_ref(), timing(line).as_ref()).ok();
        assert_eq!(against("result sum 5.0E-1 -7"), Some([2.0, 0.5]));
        assert_eq!(against("result sum 0.5 7"), None);
        assert_eq!(against("result sum 0.5"), None);
    }

    #[test]
    fn either_limit_can_fail_a_run() {
        let ratios = [("a".to_owned(), 0.25), ("b".to_owned(), 4.0)];
        let within = |line: &str| summarise(&ratios, &Options::parse(line.split_whitespace().map(Into::into)).unwrap());
        assert!(within("") && within("--max-ratio 1.1 --max-worst 4"));
        assert!(!within("--max-ratio 0.9") && !within("--max-worst 3.9"));
    }
}
