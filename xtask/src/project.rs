//! Where things are: the checkout, the JDK and the VM under test.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};

/// The packages of `jvm` and `libjvm.so`.
pub(crate) const PRODUCT: [&str; 4] = ["--package", "jvm-cli", "--package", "jvm-libjvm"];

/// Names the folder of the start-up cache. Empty, it turns the cache off.
pub(crate) const CACHE_VARIABLE: &str = "JVM_CACHE_DIR";

pub(crate) fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}

/// Cargo's target folder, wherever it is configured to be: this program is `TARGET/PROFILE/xtask`.
pub(crate) fn target_dir() -> Result<PathBuf> {
    Ok(env::current_exe()?.ancestors().nth(2).context("xtask is not in a target folder")?.to_owned())
}

pub(crate) fn cargo(subcommand: &str, release: bool) -> Command {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.current_dir(root()).arg(subcommand).args(release.then_some("--release"));
    // `cargo run` describes xtask in these. Build scripts that watch them would otherwise rerun on every switch
    // between a plain `cargo build` and ours.
    for (name, _) in env::vars_os() {
        if name.to_str().is_some_and(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")) {
            cargo.env_remove(name);
        }
    }
    cargo
}

/// A platform that the VM runs on, as Rust names it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Target(pub(crate) &'static str);

impl Target {
    pub(crate) const ALL: [Target; 2] = [Target("x86_64-unknown-linux-gnu"), Target("aarch64-unknown-linux-gnu")];

    pub(crate) fn host() -> Target {
        Target::ALL.into_iter().find(|it| it.processor() == env::consts::ARCH).expect("xtask builds only for these")
    }

    pub(crate) fn named(name: &str) -> Result<Target> {
        let all = Target::ALL.map(|it| it.0).join(" and ");
        Target::ALL.into_iter().find(|it| it.0 == name).with_context(|| format!("no target `{name}`; there are {all}"))
    }

    pub(crate) fn processor(self) -> &'static str {
        self.0.split('-').next().expect("a split has a first part")
    }

    /// Debian's name for the cross compiler.
    pub(crate) fn c_compiler(self) -> String {
        format!("{}-linux-gnu-gcc", self.processor())
    }
}

/// The launcher that the user named, or else a fresh build of ours.
pub(crate) fn launcher(named: Option<&Path>, release: bool) -> Result<PathBuf> {
    launcher_for(None, named, release)
}

/// Likewise, perhaps for another processor than this machine's.
pub(crate) fn launcher_for(foreign: Option<Target>, named: Option<&Path>, release: bool) -> Result<PathBuf> {
    if let Some(named) = named {
        let found = if named.components().count() == 1 { on_path(named) } else { None };
        let path = std::path::absolute(found.as_deref().unwrap_or(named))?;
        ensure!(path.is_file(), "no launcher at {}", named.display());
        return Ok(path);
    }
    let (mut build, mut folder) = (cargo("build", release), target_dir()?);
    if let Some(target) = foreign {
        let linker = format!("CARGO_TARGET_{}_LINKER", target.0.to_uppercase().replace('-', "_"));
        build.args(["--target", target.0]).env(&linker, env::var(&linker).unwrap_or_else(|_| target.c_compiler()));
        folder.push(target.0);
    }
    ensure!(build.args(PRODUCT).status()?.success(), "the VM does not build");
    Ok(folder.join(if release { "release/jvm" } else { "debug/jvm" }))
}

pub(crate) fn on_path(program: &Path) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(program)).find(|path| path.is_file())
}

/// The JDK that supplies the compiler, the reference VM and the class library. Its hash changes when it is updated.
#[derive(Hash)]
pub(crate) struct Jdk {
    home: PathBuf,
    built: SystemTime,
    /// Such as 17.
    pub(crate) feature: u16,
}

/// Not every build has a release file.
fn feature_of(home: &Path) -> Option<u16> {
    let text = std::fs::read(home.join("release")).ok().or_else(|| {
        let output = Command::new(home.join("bin/java")).arg("-fullversion").output().ok()?;
        Some(output.stderr)
    })?;
    let text = String::from_utf8_lossy(&text);
    let (_, version) = text.split_once("JAVA_VERSION=\"").or_else(|| text.split_once("full version \""))?;
    version.strip_prefix("1.").unwrap_or(version).split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

impl Jdk {
    pub(crate) fn find(named: Option<&Path>) -> Result<Jdk> {
        let home = named
            .map(Path::to_owned)
            .or_else(|| env::var_os("JAVA_HOME").filter(|home| !home.is_empty()).map(PathBuf::from))
            .or_else(|| Some(on_path("javac".as_ref())?.canonicalize().ok()?.ancestors().nth(2)?.to_owned()))
            .context("no JDK found: install OpenJDK 17, or name one with --java-home or JAVA_HOME")?;
        let javac = home.join("bin/javac").metadata();
        let javac = javac.with_context(|| format!("{} is not a JDK: it has no bin/javac", home.display()))?;
        let feature = feature_of(&home).with_context(|| format!("{} does not tell its version", home.display()))?;
        Ok(Jdk { home: home.canonicalize()?, built: javac.modified()?, feature })
    }

    /// Whether it has the copy of ASM that assembles `.jasm` files.
    pub(crate) fn has_assembler(&self) -> bool {
        (17..=21).contains(&self.feature)
    }

    pub(crate) fn home(&self) -> &Path {
        &self.home
    }

    pub(crate) fn tool(&self, name: &str) -> PathBuf {
        self.home.join("bin").join(name)
    }

    /// A command whose environment names this JDK and holds nothing else that changes what a JVM does or prints.
    pub(crate) fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.env("JAVA_HOME", &self.home).env("LC_ALL", "C.UTF-8").env("TZ", "UTC").env(CACHE_VARIABLE, "");
        for name in [
            "CLASSPATH",
            "JVM_CLASSPATH_APPEND",
            "JVM_LOG",
            "JAVA_TOOL_OPTIONS",
            "JDK_JAVA_OPTIONS",
            "JDK_JAVAC_OPTIONS",
            "_JAVA_OPTIONS",
            "LD_LIBRARY_PATH",
        ] {
            command.env_remove(name);
        }
        command
    }
}
