//! Packs a release build into a tarball.

use std::collections::HashSet;
use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::cache::{read_tree, write_tree};
use crate::options::Options;
use crate::project::{self, PRODUCT, Target};

pub(crate) fn run(options: &Options) -> Result<bool> {
    let launcher = project::launcher_for(options.target, options.vm.as_deref(), true)?;
    let Target(platform) = options.target.unwrap_or_else(Target::host);
    let name = format!("jvm-{}-{platform}", env!("CARGO_PKG_VERSION"));
    let staging = tempfile::tempdir()?;
    let top = staging.path().join(&name);

    let texts = ["README.md", "ARCHITECTURE.md", "LICENSE-APACHE", "LICENSE-MIT"]
        .map(|file| (project::root().join(file), file));
    let binaries = [(launcher.with_file_name("libjvm.so"), "lib/libjvm.so"), (launcher, "bin/jvm")];
    for (from, to) in binaries.into_iter().chain(texts) {
        fs::create_dir_all(top.join(to).with_file_name(""))?;
        fs::copy(&from, top.join(to)).with_context(|| format!("cannot copy {}", from.display()))?;
    }
    write_tree(&top.join("docs"), &read_tree(&project::root().join("docs"))?)?;
    fs::write(top.join("LICENSES-THIRD-PARTY"), third_party_licences(platform)?)?;

    let tarball = project::target_dir()?.join(format!("dist/{name}.tar.gz"));
    fs::create_dir_all(tarball.with_file_name(""))?;
    let mut tar = Command::new("tar");
    tar.args(["--create", "--gzip", "--sort=name", "--owner=0", "--group=0", "--numeric-owner", "--file"]);
    output(tar.arg(&tarball).arg("--directory").arg(staging.path()).arg(name))?;
    println!("{}", tarball.display());
    Ok(true)
}

/// The licence files of every crate that is linked into the product.
fn third_party_licences(platform: &str) -> Result<String> {
    let mut tree = project::cargo("tree", false);
    tree.args(PRODUCT).args(["--locked", "--edges", "normal,no-proc-macro", "--prefix", "none", "--target", platform]);
    let tree = output(&mut tree)?;
    let linked: HashSet<Vec<_>> = tree.lines().map(|line| line.split(' ').take(2).collect()).collect();

    let mut metadata = project::cargo("metadata", false);
    metadata.args(["--locked", "--format-version", "1", "--filter-platform", platform]);
    let metadata: serde_json::Value = serde_json::from_str(&output(&mut metadata)?)?;
    let mut text = String::from("jvm contains these crates, and Rust's standard library (MIT OR Apache-2.0).\n");
    for package in metadata["packages"].as_array().context("cargo lists no packages")? {
        let field = |key: &str| package[key].as_str().unwrap_or_default();
        let (name, version) = (field("name"), format!("v{}", field("version")));
        if package["source"].is_null() || !linked.contains(&vec![name, &version]) {
            continue;
        }
        writeln!(text, "\n{}\n{name} {version}: {}\n{}", "=".repeat(80), field("license"), field("repository"))?;
        let folder = Path::new(field("manifest_path")).with_file_name("");
        for file in walkdir::WalkDir::new(folder).max_depth(1).sort_by_file_name() {
            let file = file?;
            let name = file.file_name().to_string_lossy().to_uppercase();
            if file.path().is_file()
                && ["LICEN", "COPY", "NOTICE", "UNLICENSE"].iter().any(|start| name.starts_with(start))
            {
                writeln!(text, "\n{}", String::from_utf8_lossy(&fs::read(file.path())?).trim_end())?;
            }
        }
    }
    Ok(text)
}

fn output(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot run {}", command.get_program().display()))?;
    ensure!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}
