//! An agent's jar, and what its manifest asks for.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use jvm_loader::{Manifest, Source};

pub(super) const PREMAIN_CLASS: &str = "Premain-Class";
pub(super) const REDEFINE: &str = "Can-Redefine-Classes";
pub(super) const RETRANSFORM: &str = "Can-Retransform-Classes";
pub(super) const SET_PREFIX: &str = "Can-Set-Native-Method-Prefix";

/// The jar of a Java agent, with the options that it is given.
#[derive(Clone, Debug)]
pub struct AgentJar {
    path: PathBuf,
    options: Option<String>,
    manifest: Manifest,
}

impl AgentJar {
    /// Reads the argument of `-javaagent`, before there is a VM. The error is `java`'s message.
    pub fn for_launch(argument: &[u8]) -> Result<AgentJar, String> {
        let jar = AgentJar::open(argument)
            .map_err(|path| format!("Error opening zip file or JAR manifest missing : {path}"))?;
        if jar.attribute(PREMAIN_CLASS).is_none() {
            return Err(format!("Failed to find Premain-Class manifest attribute in {}", jar.name()));
        }
        Ok(jar)
    }

    /// Reads `JAR[=OPTIONS]`. The error is the jar's path.
    pub(super) fn open(argument: &[u8]) -> Result<AgentJar, String> {
        let mut parts = argument.splitn(2, |&byte| byte == b'=');
        let path = Path::new(OsStr::from_bytes(parts.next().unwrap_or_default()));
        let options = parts.next().map(|options| String::from_utf8_lossy(options).into_owned());
        AgentJar::at(path).map(|jar| AgentJar { options, ..jar }).ok_or_else(|| path.display().to_string())
    }

    pub(super) fn at(path: &Path) -> Option<AgentJar> {
        let manifest = Source::jar(path).ok()?.manifest().ok()??;
        Some(AgentJar { path: path.to_owned(), options: None, manifest })
    }

    /// The entries of `Boot-Class-Path`, which are URI paths. A relative one starts at the jar's real folder.
    pub fn boot_class_path(&self) -> Vec<PathBuf> {
        let jar = self.path.canonicalize().unwrap_or_else(|_| self.path.clone());
        self.manifest.paths("Boot-Class-Path", &jar)
    }

    /// Whether the agent may redefine or retransform classes.
    pub fn can_change_classes(&self) -> bool {
        self.can(REDEFINE) || self.can(RETRANSFORM)
    }

    pub(super) fn name(&self) -> String {
        self.path.display().to_string()
    }

    pub(super) fn options(&self) -> Option<&str> {
        self.options.as_deref()
    }

    pub(super) fn attribute(&self, name: &str) -> Option<&str> {
        self.manifest.attribute(name)
    }

    pub(super) fn can(&self, capability: &str) -> bool {
        self.attribute(capability).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }
}
