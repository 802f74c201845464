//! Finds fixtures and reads the settings in their header comments.

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::{fmt, fs};

use anyhow::{Context, Result, bail, ensure};

use crate::project::Jdk;

/// Folders that hold code for fixtures rather than fixtures. The programs of the last two are a level further down.
const NOT_GROUPS: [&str; 4] = ["support", "tools", "steady", "latency"];

pub(crate) const SCRIPT: &str = "case.sh";

pub(crate) struct Fixture {
    /// `group/Name`.
    pub(crate) name: String,
    pub(crate) kind: Kind,
    /// The source file of a program, or the folder of a scripted case.
    pub(crate) path: PathBuf,
    pub(crate) settings: Settings,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// `Name.java`, perhaps with `Name.jasm` and `Name.c` beside it.
    Program,
    /// A folder with a `case.sh`.
    Script,
}

/// The fixtures in the groups below `root` whose names contain one of the filters; all, if there is no filter.
pub(crate) fn find(root: &Path, filters: &[String]) -> Result<Vec<Fixture>> {
    let mut fixtures = Vec::new();
    for entry in walkdir::WalkDir::new(root).min_depth(2).max_depth(2).sort_by_file_name() {
        let path = entry?.into_path();
        let name = path.strip_prefix(root)?.with_extension("");
        let (kind, header, marker) = if NOT_GROUPS.iter().any(|folder| name.starts_with(folder)) {
            continue;
        } else if path.extension().is_some_and(|extension| extension == "java") {
            (Kind::Program, path.clone(), "//")
        } else if path.join(SCRIPT).is_file() {
            (Kind::Script, path.join(SCRIPT), "#")
        } else {
            continue;
        };
        let settings = Settings::parse(&fs::read_to_string(&header)?, marker);
        let settings = settings.with_context(|| format!("in the header of {}", header.display()))?;
        fixtures.push(Fixture { name: name.to_string_lossy().into_owned(), kind, path, settings });
    }

    let matches = |fixture: &Fixture, filter: &str| fixture.name.to_lowercase().contains(&filter.to_lowercase());
    for filter in filters {
        let used = fixtures.iter().any(|fixture| matches(fixture, filter));
        ensure!(used, "no name under {} contains `{filter}`", root.display());
    }
    fixtures.retain(|fixture| filters.is_empty() || filters.iter().any(|filter| matches(fixture, filter)));
    Ok(fixtures)
}

impl Fixture {
    pub(crate) fn main_class(&self) -> &str {
        self.name.rsplit('/').next().expect("a split has a last part")
    }

    pub(crate) fn applies_to(&self, jdk: &Jdk) -> bool {
        self.settings.jdks.contains(&jdk.feature) && (jdk.has_assembler() || self.companion("jasm").is_none())
    }

    /// The file beside a program that shares its name, if there is one.
    pub(crate) fn companion(&self, extension: &str) -> Option<PathBuf> {
        Some(self.path.with_extension(extension)).filter(|path| path.is_file())
    }
}

#[derive(Debug, Hash)]
pub(crate) struct Settings {
    pub(crate) vm_options: Vec<String>,
    pub(crate) javac_options: Vec<String>,
    pub(crate) args: Vec<String>,
    /// Whether the program writes more classes for itself when it is built.
    pub(crate) generator: bool,
    pub(crate) exit_status: i32,
    pub(crate) compare_stderr: bool,
    pub(crate) modes: Vec<Mode>,
    /// The feature releases that it runs on.
    jdks: Vec<u16>,
    gc_stress_interval: u32,
    verify_heap: bool,
}

impl Settings {
    /// Reads the `key: value` lines of the comment that opens a file. Keys are in lower case; other lines are prose.
    fn parse(text: &str, marker: &str) -> Result<Settings> {
        let mut settings = Settings {
            vm_options: Vec::new(),
            javac_options: Vec::new(),
            args: Vec::new(),
            generator: false,
            exit_status: 0,
            compare_stderr: false,
            modes: Mode::ALL.to_vec(),
            jdks: vec![17, 21, 25],
            gc_stress_interval: 1000,
            verify_heap: false,
        };
        for line in text.lines().map_while(|line| line.strip_prefix(marker)) {
            let Some((key, value)) = line.trim().split_once(": ") else { continue };
            let words = || value.split_whitespace().map(str::to_owned);
            let bad_value = || format!("bad value for `{key}`");
            match key {
                "vm-options" => settings.vm_options.extend(words()),
                "javac-options" => settings.javac_options.extend(words()),
                "args" => settings.args.extend(words()),
                "generator" => settings.generator = value.parse().with_context(bad_value)?,
                "exit-status" => settings.exit_status = value.parse().with_context(bad_value)?,
                "compare-stderr" => settings.compare_stderr = value.parse().with_context(bad_value)?,
                "modes" => settings.modes = words().map(|mode| mode.parse()).collect::<Result<_>>()?,
                "jdks" => {
                    settings.jdks = words().map(|jdk| jdk.parse()).collect::<Result<_, _>>().with_context(bad_value)?
                }
                "jdk" => {
                    let oldest = value.parse().with_context(bad_value)?;
                    settings.jdks = [8, 11, 17, 21, 25].into_iter().filter(|&jdk| jdk >= oldest).collect();
                }
                "gc-stress-interval" => settings.gc_stress_interval = value.parse().with_context(bad_value)?,
                "verify-heap" => settings.verify_heap = value.parse().with_context(bad_value)?,
                _ if key.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-') => bail!("no setting `{key}`"),
                _ => {}
            }
        }
        Ok(settings)
    }

    /// The options that put our VM into `mode`.
    pub(crate) fn mode_options(&self, mode: Mode) -> Vec<String> {
        match mode {
            Mode::Default | Mode::Cached => Vec::new(),
            Mode::Int => vec!["-Xint".into()],
            Mode::Comp => vec!["-Xcomp".into(), "-XX:MaxVectorSize=16".into()],
            Mode::GcStress => {
                let interval = format!("-XX:GCStressInterval={}", self.gc_stress_interval);
                let mut options = vec![interval, "-XX:+StressGCCycles".into()];
                options.extend(
                    ["-XX:HeapBaseMinAddress=64g", "-XX:CompressedClassSpaceBaseAddress=96g", "-XX:MaxVectorSize=32"]
                        .map(String::from),
                );
                options.extend(self.verify_heap.then(|| "-XX:+VerifyHeap".into()));
                options
            }
        }
    }
}

#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq)]
pub(crate) enum Mode {
    Default,
    Int,
    Comp,
    GcStress,
    /// The only one with the start-up cache: a run that fills it, and then one that uses it.
    Cached,
}

impl Mode {
    pub(crate) const ALL: [Mode; 5] = [Mode::Default, Mode::Int, Mode::Comp, Mode::GcStress, Mode::Cached];

    fn name(self) -> &'static str {
        match self {
            Mode::Default => "default",
            Mode::Int => "int",
            Mode::Comp => "comp",
            Mode::GcStress => "gc-stress",
            Mode::Cached => "cached",
        }
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Mode {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> Result<Mode> {
        let found = Mode::ALL.into_iter().find(|mode| mode.name() == name);
        found.with_context(|| format!("no mode `{name}`; there are {}", Mode::ALL.map(Mode::name).join(", ")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::project;

    #[test]
    fn settings_come_from_the_opening_comment_only() {
        let text = "// Some prose: not a setting.\n// gc-stress-interval: 7\n// verify-heap: true\n\n// args: late";
        let settings = Settings::parse(text, "//").unwrap();
        let options = settings.mode_options(Mode::GcStress);
        assert_eq!([&options[0], &options[options.len() - 1]], ["-XX:GCStressInterval=7", "-XX:+VerifyHeap"]);
        assert!(settings.args.is_empty());
    }

    #[test]
    fn a_misspelt_setting_is_an_error() {
        for text in ["# vm-option: -Xmx1g", "# modes: default fast", "# exit-status: one"] {
            assert!(Settings::parse(text, "#").is_err(), "{text}");
        }
    }

    #[test]
    fn a_filter_must_select_something() {
        let root = project::root().join("java-tests");
        let found = find(&root, &["DEMO/".into()]).unwrap();
        assert_eq!(found.iter().map(Fixture::main_class).collect::<Vec<_>>(), ["Demo"]);
        assert!(find(&root, &["demo/".into(), "no such fixture".into()]).is_err());
    }
}
