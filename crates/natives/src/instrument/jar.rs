//! An agent's jar, and what its manifest asks for.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use jvm_loader::Source;

pub(super) const PREMAIN_CLASS: &str = "Premain-Class";
pub(super) const REDEFINE: &str = "Can-Redefine-Classes";
pub(super) const RETRANSFORM: &str = "Can-Retransform-Classes";
pub(super) const SET_PREFIX: &str = "Can-Set-Native-Method-Prefix";

/// The jar of a Java agent, with the options that it is given.
#[derive(Clone, Debug)]
pub struct AgentJar {
    path: PathBuf,
    options: Option<String>,
    attributes: Vec<(String, String)>,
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
        let manifest = Source::jar(path).ok()?.find_resource("META-INF/MANIFEST.MF").ok()??;
        Some(AgentJar { path: path.to_owned(), options: None, attributes: main_attributes(&manifest) })
    }

    /// The entries of `Boot-Class-Path`, which are URI paths. A relative one starts at the jar's real folder.
    pub fn boot_class_path(&self) -> Vec<PathBuf> {
        let jar = self.path.canonicalize().unwrap_or_else(|_| self.path.clone());
        let entries = self.attribute("Boot-Class-Path").unwrap_or_default().split_whitespace();
        let paths = entries.map(|entry| entry.split('?').next().unwrap_or_default());
        let decoded = paths.map(|path| percent_encoding::percent_decode_str(path).collect::<Vec<u8>>());
        decoded.map(|path| jar.parent().unwrap_or(&jar).join(OsStr::from_bytes(&path))).collect()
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
        self.attributes.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }

    pub(super) fn can(&self, capability: &str) -> bool {
        self.attribute(capability).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }
}

/// The attributes that have a value, up to the first empty line. A line that starts with a space continues the one before,
/// and may do so in the middle of a character.
fn main_attributes(manifest: &[u8]) -> Vec<(String, String)> {
    let mut joined: Vec<Vec<u8>> = Vec::new();
    let lines = manifest.split(|&byte| byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line));
    for line in lines.flat_map(|line| line.split(|&byte| byte == b'\r')).take_while(|line| !line.is_empty()) {
        match (line.strip_prefix(b" "), joined.last_mut()) {
            (Some(rest), Some(last)) => last.extend(rest),
            _ => joined.push(line.to_vec()),
        }
    }
    let attribute = |line: &Vec<u8>| {
        let line = String::from_utf8_lossy(line);
        let (name, value) = line.split_once(':')?;
        Some((name.to_owned(), value.trim().to_owned())).filter(|(_, value)| !value.is_empty())
    };
    joined.iter().filter_map(attribute).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_main_section_is_unfolded_and_trimmed() {
        let manifest = b"A: one\r\n  two \r\nEmpty: \nB: \xc3\n \xa9\rC: x\n\nName: entry\nD: y\n";
        let expected = [("A", "one two"), ("B", "é"), ("C", "x")].map(|(name, value)| (name.into(), value.into()));
        assert_eq!(main_attributes(manifest), expected);
    }
}
