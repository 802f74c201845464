//! Builds programs into cached class folders, with one Java process for all that are out of date.

use std::collections::HashMap;
use std::fs;
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::cache::{Entry, read_tree};
use crate::fixture::{Fixture, Kind};
use crate::project::{self, Jdk};

/// HotSpot options that suit a process that lives for a second or two.
pub(crate) const QUICK_START: [&str; 2] = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"];

/// The class folder of each program, by its name. It also holds the program's native library.
pub(crate) type Built = HashMap<String, PathBuf>;

pub(crate) fn build(jdk: &Jdk, fixtures: &[Fixture], javac_options: &[&str]) -> Result<Built> {
    let tests = project::root().join("java-tests");
    build_against(jdk, fixtures, javac_options, &tests, read_tree(&tests.join("support"))?)
}

/// Builds programs that use sources below `source_path`, whose content is `library`.
pub(crate) fn build_against<'a>(
    jdk: &Jdk,
    fixtures: impl IntoIterator<Item = &'a Fixture>,
    javac_options: &[&str],
    source_path: &Path,
    library: impl Hash,
) -> Result<Built> {
    let shared = (read_tree(&project::root().join("java-tests/tools"))?, library);

    let mut built = Built::new();
    let mut stale = Vec::new();
    for fixture in fixtures.into_iter().filter(|fixture| fixture.kind == Kind::Program) {
        let sources = ["java", "jasm", "c"].map(|extension| fixture.companion(extension).map(fs::read).transpose());
        let sources = sources.into_iter().collect::<Result<Vec<_>, _>>()?;
        let options = [javac_options.join(" "), fixture.settings.javac_options.join(" ")].join(" ");
        let entry = Entry::new("classes", &fixture.name, (jdk, &shared, sources, &options))?;
        built.insert(fixture.name.clone(), entry.path().to_owned());
        if !entry.exists() {
            stale.push((fixture, options, entry.draft()?, entry));
        }
    }
    if stale.is_empty() {
        return Ok(built);
    }

    eprintln!("compiling {} Java program(s)", stale.len());
    let mut builder = helper(jdk, "Builder")?;
    builder.arg(source_path);
    for (fixture, options, draft, _) in &stale {
        builder.arg(&fixture.path).arg(draft.path()).arg(options);
    }
    succeed(&mut builder)?;

    for (fixture, _, draft, entry) in stale {
        if let Some(source) = fixture.companion("c") {
            build_library("cc", jdk, fixture, &source, draft.path())?;
        }
        if fixture.settings.generator {
            let mut java = jdk.command(&jdk.tool("java"));
            java.current_dir(draft.path()).args(QUICK_START).args(["-cp", ".", fixture.main_class(), "generate"]);
            succeed(java.args(&fixture.settings.args))?;
        }
        entry.publish(draft)?;
    }
    Ok(built)
}

pub(crate) fn build_library(compiler: &str, jdk: &Jdk, fixture: &Fixture, source: &Path, folder: &Path) -> Result<()> {
    let mut cc = Command::new(compiler);
    cc.args(["-shared", "-fPIC", "-O1", "-Wall", "-pthread"]).arg(source);
    cc.arg("-I").arg(jdk.home().join("include")).arg("-I").arg(jdk.home().join("include/linux"));
    succeed(cc.arg("-o").arg(folder.join(format!("lib{}.so", fixture.main_class()))))
}

const EXPORT_ASM: &str = "--add-exports=java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED";

/// The command that runs a class of `java-tests/tools`.
pub(crate) fn helper(jdk: &Jdk, class: &str) -> Result<Command> {
    let mut java = jdk.command(&jdk.tool("java"));
    java.args(QUICK_START).args(jdk.has_assembler().then_some(EXPORT_ASM));
    java.arg("-cp").arg(tools(jdk, &project::root().join("java-tests/tools"))?).arg(class);
    Ok(java)
}

/// The class folder of the helpers.
fn tools(jdk: &Jdk, folder: &Path) -> Result<PathBuf> {
    let sources = read_tree(folder)?;
    let entry = Entry::new("classes", "tools", (jdk, &sources))?;
    if !entry.exists() {
        let draft = entry.draft()?;
        let mut javac = jdk.command(&jdk.tool("javac"));
        javac.args(QUICK_START.map(|option| format!("-J{option}"))).arg("-d").arg(draft.path());
        javac.args(jdk.has_assembler().then_some(EXPORT_ASM));
        let wanted = sources.keys().filter(|name| jdk.has_assembler() || !name.ends_with("Assembler.java"));
        succeed(javac.current_dir(folder).args(wanted))?;
        entry.publish(draft)?;
    }
    Ok(entry.path().to_owned())
}

fn succeed(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let status = command.status().with_context(|| format!("cannot run {program}"))?;
    ensure!(status.success(), "the programs do not build: {program} ended with {status}");
    Ok(())
}
