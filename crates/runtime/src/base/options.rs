//! What the command line says, besides the [flags](super::Flags).

use std::path::PathBuf;

use super::flag::Flags;
use super::release::Release;

#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum Mode {
    /// Interpret, and compile what is hot.
    #[default]
    Mixed,
    /// `-Xint`
    Interpreted,
    /// `-Xcomp`: once the library has booted, compile every method before it runs.
    Compiled,
}

#[derive(Default)]
pub struct Options {
    pub java_home: PathBuf,
    pub release: &'static Release,
    pub flags: Flags,
    /// `--enable-preview`
    pub preview: bool,
    /// `--finalization=disabled`
    pub no_finalization: bool,
    /// The system properties that the VM supplies, `-D` ones included. A later one overrides an earlier one.
    pub properties: Vec<(String, String)>,
    /// The VM options as they were given, for `RuntimeMXBean.getInputArguments`.
    pub arguments: Vec<String>,
    pub mode: Mode,
    /// In bytes, as `-Xss` gives it.
    pub stack_size: usize,
    pub assertions: Assertions,
}

/// The `-ea`, `-da`, `-esa` and `-dsa` options. Names are dotted, and in the order given.
#[derive(Clone, Debug, Default)]
pub struct Assertions {
    pub user_default: bool,
    pub system_default: bool,
    pub classes: Vec<(String, bool)>,
    /// The unnamed package is the empty string.
    pub packages: Vec<(String, bool)>,
}
