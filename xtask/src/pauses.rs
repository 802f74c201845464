//! `cargo xtask pauses`: what `-verbose:gc` reports on our VM and on two of HotSpot's collectors.

use anyhow::{Context, Result, ensure};

use crate::options::Options;
use crate::process::{self, End};
use crate::project::{self, Jdk};
use crate::{fixture, javac};

const PROGRAM: &str = "gc/LiveHeap";
/// The program prints this once its live data is built.
const STEADY: &str = "built";

pub(crate) fn run(options: &Options) -> Result<bool> {
    let sizes =
        options.filters.iter().map(|size| size.parse().with_context(|| format!("`{size}` is not a size in MB")));
    let sizes: Vec<usize> = if options.filters.is_empty() { vec![100, 1000] } else { sizes.collect::<Result<_>>()? };
    let programs = fixture::find(&project::root().join("benches"), &[PROGRAM.into()])?;
    let jdk = Jdk::find(options.java_home.as_deref())?;
    let (java, vm) = (jdk.tool("java"), project::launcher(options.vm.as_deref(), true)?);
    let classes = &javac::build(&jdk, &programs, &[])?[PROGRAM];
    let hotspot = |collector: &str| [&options.reference_options[..], &[collector.into()]].concat();
    let sides = [
        ("Serial", &java, hotspot("-XX:+UseSerialGC")),
        ("G1", &java, hotspot("-XX:+UseG1GC")),
        ("jvm", &vm, options.vm_options.clone()),
    ];

    println!("live MB  collector  pauses  median ms    99% ms  longest ms  paused s   run s  rss MB");
    for live in sizes {
        let mut expected = None;
        for (name, launcher, vm_options) in &sides {
            let mut command = jdk.command(launcher);
            command.arg(format!("-Xmx{}m", (3 * live).max(32))).args(vm_options).arg("-verbose:gc");
            command.arg("-cp").arg(classes).arg(programs[0].main_class());
            command.args([options.scale, live].map(|number| number.to_string()));
            let (output, usage) = process::run(&mut command, options.timeout)?;
            let line = process::display(&command);
            ensure!(output.end == End::Exited(0), "{}: {line}\n{}", output.end, output.stderr.trim_end());
            let result = output.stdout.lines().rfind(|line| !line.starts_with('[')).map(str::to_owned);
            ensure!(*expected.get_or_insert_with(|| result.clone()) == result, "wrong output: {line}");

            let pauses = sorted_pauses(&output.stdout);
            let [median, high, longest] = [50, 99, 100].map(|rank| percentile(&pauses, rank));
            let (count, paused) = (pauses.len(), pauses.iter().sum::<f64>() / 1e3);
            let (run, rss) = (usage.wall.as_secs_f64(), usage.peak_rss_kb >> 10);
            println!(
                "{live:>7}  {name:<9}{count:>8}{median:>11.1}{high:>10.1}{longest:>12.1}{paused:>10.2}{run:>8.2}{rss:>8}"
            );
        }
    }
    Ok(true)
}

/// In milliseconds.
fn sorted_pauses(log: &str) -> Vec<f64> {
    let lines = log.lines().skip_while(|line| *line != STEADY).filter(|line| line.contains(" Pause "));
    let mut pauses: Vec<f64> =
        lines.filter_map(|line| line.strip_suffix("ms")?.rsplit(' ').next()?.parse().ok()).collect();
    pauses.sort_by(f64::total_cmp);
    pauses
}

/// By nearest rank.
fn percentile(sorted: &[f64], rank: usize) -> f64 {
    sorted.get((sorted.len() * rank).div_ceil(100).saturating_sub(1)).copied().unwrap_or(0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_pauses_of_the_steady_state_count() {
        let log = "[0.1s][info][gc] Pause Young 4M->1M(30M) 9.000ms\nbuilt\n\
            [0.2s][info][gc] GC(3) Pause Young (Normal) (G1 Evacuation Pause) 23M->4M(64M) 2.500ms\n\
            [0.3s][info][gc] GC(4) Concurrent Mark Cycle 70.000ms\n\
            [0.4s][info][gc] Pause Full 4M->1M(30M) 1.000ms\n";
        let pauses = sorted_pauses(log);
        assert_eq!(pauses, [1.0, 2.5]);
        assert_eq!([50, 99].map(|rank| percentile(&pauses, rank)), [1.0, 2.5]);
    }
}
