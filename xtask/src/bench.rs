//! `cargo xtask bench`: whole processes on our VM and on the reference, side by side.

use std::path::Path;

use anyhow::{Result, ensure};

use crate::fixture::{self, Fixture};
use crate::javac;
use crate::options::Options;
use crate::process::{self, End, Usage};
use crate::project::{self, CACHE_VARIABLE, Jdk};

pub(crate) fn run(options: &Options) -> Result<bool> {
    let programs = fixture::find(&project::root().join("benches"), &options.filters)?;
    let jdk = Jdk::find(options.java_home.as_deref())?;
    let vm = project::launcher(options.vm.as_deref(), true)?;
    let built = javac::build(&jdk, &programs, &[])?;

    println!("Best of {} at scale {}. Ratios are VM / reference: lower is better.", options.runs, options.scale);
    println!("{:<28}{:>9}{:>9}{:>8}{:>8}{:>8}", "program", "ref s", "vm s", "wall", "cpu", "rss");
    let mut passed = true;
    for group in programs.chunk_by(|a, b| a.path.parent() == b.path.parent()) {
        let mut rows = Vec::new();
        for program in group {
            match compare(&jdk, &vm, program, &built[&program.name], options) {
                Ok([reference, ours]) => {
                    let ratios @ [wall, cpu, rss] = [0, 1, 2].map(|column| ours[column] / reference[column]);
                    let times = format!("{:>9.3}{:>9.3}", reference[0], ours[0]);
                    println!("{:<28}{times}{wall:>8.2}{cpu:>8.2}{rss:>8.2}", program.name);
                    rows.push(ratios);
                }
                Err(error) => {
                    println!("{:<28}FAILED: {error:#}", program.name);
                    passed = false;
                }
            }
        }
        if !rows.is_empty() {
            let [wall, cpu, rss] = [0, 1, 2].map(|column| geometric_mean(rows.iter().map(|row| row[column])));
            let label = format!("geometric mean ({} of {})", rows.len(), group.len());
            println!("{label:<46}{wall:>8.2}{cpu:>8.2}{rss:>8.2}\n");
        }
    }
    Ok(passed)
}

/// The lowest wall time, CPU time and peak resident size of the reference and of our VM. The two take turns, so that
/// a change in the machine's load meets both.
fn compare(jdk: &Jdk, vm: &Path, program: &Fixture, classes: &Path, options: &Options) -> Result<[[f64; 3]; 2]> {
    let java = jdk.tool("java");
    let sides = [(&*java, &options.reference_options), (vm, &options.vm_options)];
    let mut best = [[f64::INFINITY; 3]; 2];
    let mut expected = None;
    let start_up_cache = tempfile::tempdir()?;
    for _ in 0..options.runs {
        for ((launcher, vm_options), best) in sides.iter().zip(&mut best) {
            let folder = tempfile::tempdir()?;
            let mut command = jdk.command(launcher);
            command.env(CACHE_VARIABLE, start_up_cache.path());
            command.current_dir(folder.path()).args(*vm_options).args(&program.settings.vm_options);
            command.arg("-cp").arg(classes).arg(program.main_class()).arg(options.scale.to_string());
            let (output, Usage { wall, cpu, peak_rss_kb }) = process::run(&mut command, options.timeout)?;

            let line = process::display(&command);
            ensure!(output.end == End::Exited(0), "{}: {line}\n{}", output.end, output.stderr.trim_end());
            ensure!(*expected.get_or_insert_with(|| output.stdout.clone()) == output.stdout, "wrong output: {line}");
            for (best, sample) in best.iter_mut().zip([wall.as_secs_f64(), cpu.as_secs_f64(), peak_rss_kb as f64]) {
                *best = best.min(sample);
            }
        }
    }
    Ok(best)
}

pub(crate) fn geometric_mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    (values.map(f64::ln).sum::<f64>() / count).exp()
}
