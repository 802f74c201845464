//! What the user has asked to be explained, and to be run.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::OnceLock;

use crate::words;

/// What is explained on standard error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    Off,
    /// Uncaught errors, launcher failures and deadlocks.
    Errors,
    /// Also caught errors, long waits, risky initialisation and leaked loaders.
    All,
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// `None` means [`Mode::Errors`] if standard error is a terminal, and otherwise [`Mode::Off`].
    pub mode: Option<Mode>,
    /// Patterns for the classes whose stories are told at exit.
    pub why: Vec<String>,
    pub report: Option<PathBuf>,
    pub trace: Option<PathBuf>,
    /// The findings that the class path check accepts.
    pub baseline: Option<PathBuf>,
    /// Where the check writes all of its findings, as accepted.
    pub new_baseline: Option<PathBuf>,
}

/// What the command line asks to run, and on which JDK.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    /// As it was typed.
    pub main_class: Option<String>,
    /// The operand of `-jar`, or a web archive.
    pub archive: Option<PathBuf>,
    /// With wildcards expanded. `-jar` makes the VM ignore it.
    pub class_path: Vec<PathBuf>,
    /// What `-Xbootclasspath/a:` adds.
    pub boot_path: Vec<PathBuf>,
    /// The jars of `-javaagent:`.
    pub agents: Vec<PathBuf>,
    /// The system properties that options set. Those of the module system stand for its options.
    pub properties: Vec<(String, String)>,
    pub preview: bool,
    pub java_home: PathBuf,
    /// Such as 17.
    pub release: u16,
}

pub(crate) struct Settings {
    pub(crate) mode: Mode,
    pub(crate) options: Options,
    pub(crate) launch: Launch,
    /// Has the watchdog look at the record soon. It is the one call that goes upward.
    pub(crate) wake_watchdog: fn(),
}

static SETTINGS: OnceLock<Settings> = OnceLock::new();

pub(crate) fn install(options: Options, launch: Launch, wake_watchdog: fn()) {
    let default = || if std::io::stderr().is_terminal() { Mode::Errors } else { Mode::Off };
    SETTINGS.get_or_init(|| Settings { mode: options.mode.unwrap_or_else(default), options, launch, wake_watchdog });
}

pub(crate) fn settings() -> &'static Settings {
    SETTINGS.get().expect("the record is installed before the VM is created")
}

impl Settings {
    /// Whether to look for trouble that throws nothing.
    pub(crate) fn is_thorough(&self) -> bool {
        self.mode == Mode::All || self.options.report.is_some()
    }
}

impl Options {
    /// Whether something at exit will want the past, and not only what is still loaded.
    pub fn wants_history(&self) -> bool {
        self.report.is_some() || self.trace.is_some() || !self.why.is_empty()
    }
}

impl Launch {
    /// The application loader's entries.
    pub(crate) fn effective_class_path(&self) -> &[PathBuf] {
        self.archive.as_ref().map_or(&self.class_path, std::slice::from_ref)
    }

    /// The values of a module option, such as `addopens`, in order.
    pub(crate) fn module_option<'a>(&'a self, name: &'a str) -> impl DoubleEndedIterator<Item = &'a str> {
        let is_it =
            move |key: &str| key.strip_prefix("jdk.module.").is_some_and(|it| it.split('.').next() == Some(name));
        self.properties.iter().filter(move |(key, _)| is_it(key)).map(|(_, value)| value.as_str())
    }

    /// The newest major class-file version that the JDK runs.
    pub(crate) fn max_version(&self) -> u16 {
        self.release + words::VERSION_OFFSET
    }
}
