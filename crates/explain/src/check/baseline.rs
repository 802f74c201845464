//! The file of findings that a team has accepted. `docs/explain.md` describes its format.

use std::collections::BTreeSet;
use std::path::Path;

use crate::finding::{Finding, Severity, printable};

const HEADER: &str = "class path baseline, version ";
const VERSION: &str = "1";

#[derive(Default)]
pub(super) struct Baseline {
    lines: BTreeSet<String>,
}

fn lines(finding: &Finding, severity: Severity) -> impl Iterator<Item = String> {
    finding
        .subjects
        .iter()
        .map(move |subject| printable(format!("{} {} {subject}", severity.name(), finding.kind).trim()))
}

impl Baseline {
    pub(super) fn read(path: &Path) -> Result<Baseline, String> {
        let text = std::fs::read_to_string(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
        match lines.next().and_then(|first| first.strip_prefix(HEADER)) {
            Some(VERSION) => Ok(Baseline { lines: lines.map(String::from).collect() }),
            Some(other) => Err(format!(
                "reads baselines of version {VERSION}, and {} has version {}",
                path.display(),
                printable(other)
            )),
            None => Err(format!("cannot use {}, which does not start with \"{HEADER}{VERSION}\"", path.display())),
        }
    }

    pub(super) fn of(findings: &[Finding]) -> Baseline {
        let grave = findings.iter().filter(|finding| finding.severity != Severity::Note);
        Baseline { lines: grave.flat_map(|finding| lines(finding, finding.severity)).collect() }
    }

    pub(super) fn write(&self, path: &Path) -> Result<(), String> {
        let text: String = self.lines.iter().flat_map(|line| [line, "\n"]).collect();
        std::fs::write(path, format!("{HEADER}{VERSION}\n{text}"))
            .map_err(|error| format!("cannot write {}: {error}", path.display()))
    }

    /// The subjects of a finding that are not accepted. An accepted error may have become a warning, but not the reverse.
    pub(super) fn news<'a>(&self, finding: &'a Finding) -> Vec<&'a String> {
        let forms = lines(finding, finding.severity).zip(lines(finding, Severity::Error));
        let is_new = forms.map(|(own, grave)| !self.lines.contains(&own) && !self.lines.contains(&grave));
        finding.subjects.iter().zip(is_new).filter(|(_, is_new)| *is_new).map(|(subject, _)| subject).collect()
    }

    /// How many of its lines match none of the findings.
    pub(super) fn unused(&self, findings: &[Finding]) -> usize {
        let forms = findings.iter().flat_map(|it| lines(it, it.severity).chain(lines(it, Severity::Error)));
        self.lines.difference(&forms.collect()).count()
    }
}
