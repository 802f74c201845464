//! `cargo xtask bench apps`: real programs from Debian's packages, cold and warm, beside the reference.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, os};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::bench::geometric_mean;
use crate::cache::{Entry, read_tree, write_tree};
use crate::options::Options;
use crate::process::{self, End, Usage};
use crate::project::{self, CACHE_VARIABLE, Jdk};

pub(crate) const SUITE: &str = "apps";

/// A workload's `case.toml`, which `benches/README.md` describes.
#[derive(Deserialize, Hash)]
#[serde(deny_unknown_fields)]
struct Case {
    description: String,
    args: Vec<String>,
    #[serde(default)]
    packages: Vec<String>,
    #[serde(default)]
    jars: Vec<String>,
    #[serde(default)]
    setup: Vec<Vec<String>>,
}

pub(crate) fn run(options: &Options, filters: &[String]) -> Result<bool> {
    let mut folders: Vec<PathBuf> = fs::read_dir(project::root().join("benches").join(SUITE))?
        .map(|entry| Ok(entry?.path()))
        .collect::<Result<_>>()?;
    folders.retain(|folder| filters.is_empty() || filters.iter().any(|filter| name_of(folder).contains(filter)));
    folders.sort();
    ensure!(!folders.is_empty(), "no application's name contains {filters:?}");
    let jdk = Jdk::find(options.java_home.as_deref())?;
    let vm = project::launcher(options.vm.as_deref(), true)?;

    println!("The first and the last of {} runs, over the reference's median: lower is better.", options.runs);
    println!(
        "{:<20}{:>9}{:>11}{:>11}{:>11}{:>11}",
        "program", "ref s", "cold wall", "cold rss", "warm wall", "warm rss"
    );
    let columns = |ratios: [f64; 4]| ratios.map(|ratio| format!("{ratio:>11.2}")).concat();
    let mut rows = Vec::new();
    for folder in &folders {
        match compare(&jdk, &vm, folder, options) {
            Ok((seconds, ratios)) => {
                println!("{:<20}{seconds:>9.2}{}", name_of(folder), columns(ratios));
                rows.push(ratios);
            }
            Err(error) => println!("{:<20}FAILED: {error:#}", name_of(folder)),
        }
    }
    let means = [0, 1, 2, 3].map(|column| geometric_mean(rows.iter().map(|row| row[column])));
    println!("{:<29}{}", format!("geometric mean ({} of {})", rows.len(), folders.len()), columns(means));
    Ok(rows.len() == folders.len())
}

fn name_of(folder: &Path) -> String {
    folder.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// The reference's seconds, and our ratios of wall time and memory: cold, and then warm.
fn compare(jdk: &Jdk, vm: &Path, folder: &Path, options: &Options) -> Result<(f64, [f64; 4])> {
    let arguments = prepare(jdk, folder)?;
    let files = read_tree(&folder.join("files")).unwrap_or_default();
    let start_up_cache = tempfile::tempdir()?;
    succeed(jdk.command(vm).env(CACHE_VARIABLE, start_up_cache.path()).arg("-version"))?;

    let (mut usages, mut expected) = ([Vec::new(), Vec::new()], None);
    for _ in 0..options.runs {
        let sides = [(jdk.tool("java"), &options.reference_options), (vm.into(), &options.vm_options)];
        for ((launcher, vm_options), usages) in sides.into_iter().zip(&mut usages) {
            let work = tempfile::tempdir()?;
            write_tree(work.path(), &files)?;
            let mut command = jdk.command(&launcher);
            command.env(CACHE_VARIABLE, start_up_cache.path()).env("TZ", "UTC").current_dir(&work);
            let (output, Usage { wall, peak_rss_kb, .. }) =
                process::run(command.args(vm_options).args(&arguments), options.timeout)?;
            ensure!(
                output.end == End::Exited(0),
                "{}: {}\n{}",
                launcher.display(),
                output.end,
                output.stderr.trim_end()
            );
            ensure!(*expected.get_or_insert_with(|| output.stdout.clone()) == output.stdout, "wrong output");
            usages.push([wall.as_secs_f64(), peak_rss_kb as f64]);
        }
    }
    let [mut reference, ours] = usages;
    reference.sort_by(|a, b| a[0].total_cmp(&b[0]));
    let ([seconds, memory], cold, warm) = (reference[reference.len() / 2], ours[0], ours[ours.len() - 1]);
    Ok((seconds, [cold[0] / seconds, cold[1] / memory, warm[0] / seconds, warm[1] / memory]))
}

/// Unpacks the packages, compiles the driver, and gives the launcher's arguments.
fn prepare(jdk: &Jdk, folder: &Path) -> Result<Vec<String>> {
    let case: Case = toml::from_str(&fs::read_to_string(folder.join("case.toml"))?)?;
    let root = filled(Entry::new("packages", &name_of(folder), &case.packages)?, |root| unpack(&case.packages, root))?;
    let root_text = root.to_string_lossy();
    let jars: Vec<String> = case.jars.iter().map(|jar| format!("{root_text}/{jar}")).collect();
    let sources = read_tree(&folder.join("src")).unwrap_or_default();
    let built = filled(Entry::new("apps", &name_of(folder), (jdk, &case, &sources))?, |built| {
        if !sources.is_empty() {
            let mut javac = jdk.command(&jdk.tool("javac"));
            javac.args(["-encoding", "UTF-8", "-proc:none", "-parameters", "-g", "-d", ".", "-cp", &jars.join(":")]);
            succeed(javac.args(sources.keys().map(|source| folder.join("src").join(source))).current_dir(built))?;
        }
        case.setup.iter().filter_map(|line| line.split_first()).try_for_each(|(tool, arguments)| {
            let arguments = arguments.iter().map(|argument| argument.replace("{root}", &root_text));
            succeed(jdk.command(&jdk.tool(tool)).args(arguments).current_dir(built))
        })
    })?;
    let built = built.to_string_lossy().into_owned();
    let values = [
        ("{classpath}", [&[built.clone()][..], &jars].concat().join(":")),
        ("{jni}", format!("{root_text}/usr/lib/{}-linux-gnu/jni", std::env::consts::ARCH)),
        ("{root}", root_text.into_owned()),
        ("{built}", built),
    ];
    Ok(case.args.into_iter().map(|it| values.iter().fold(it, |it, (name, value)| it.replace(name, value))).collect())
}

fn filled(entry: Entry, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    if !entry.exists() {
        let draft = entry.draft()?;
        fill(draft.path())?;
        entry.publish(draft)?;
    }
    Ok(entry.path().into())
}

/// Nothing is installed. A link to an absolute path comes to lead to the same path under `root`.
fn unpack(packages: &[String], root: &Path) -> Result<()> {
    for package in packages {
        let download = tempfile::tempdir()?;
        succeed(Command::new("apt-get").args(["download", package]).current_dir(&download))?;
        let file = fs::read_dir(&download)?.next().context("apt-get has left no file")??;
        succeed(Command::new("dpkg").arg("-x").arg(file.path()).arg(root))?;
    }
    for entry in walkdir::WalkDir::new(root).into_iter().collect::<Result<Vec<_>, _>>()? {
        if let Some(target) = entry.path().read_link().ok().filter(|target| target.is_absolute()) {
            fs::remove_file(entry.path())?;
            os::unix::fs::symlink(format!("{}.{}", "../".repeat(entry.depth() - 1), target.display()), entry.path())?;
        }
    }
    Ok(())
}

fn succeed(command: &mut Command) -> Result<()> {
    let output = command.output().with_context(|| format!("cannot run {}", command.get_program().display()))?;
    ensure!(output.status.success(), "{}\n{}", process::display(command), String::from_utf8_lossy(&output.stderr));
    Ok(())
}
