//! The findings in SARIF 2.1.0, which code scanning tools read.

use std::collections::BTreeSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::finding::Finding;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'!');

fn location(path: &str, line: Option<u16>) -> Value {
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    let mut place = json!({ "artifactLocation": { "uri": format!("{scheme}{}", utf8_percent_encode(path, ESCAPED)) } });
    if let Some(line) = line.filter(|&line| line > 0) {
        place["region"] = json!({ "startLine": line });
    }
    json!({ "physicalLocation": place })
}

/// Each finding comes with whether the baseline accepts it. One that has no place of its own is shown at `home`.
pub(super) fn log(findings: &[(Finding, bool)], home: &str) -> Value {
    let kinds: BTreeSet<_> = findings.iter().map(|(finding, _)| &finding.kind).collect();
    let results = findings.iter().map(|(finding, is_accepted)| {
        let (path, line) = finding.place.as_ref().map_or((home, None), |(path, line)| (path, *line));
        let subjects = Sha256::digest(finding.subjects.join("\n"));
        // Brackets would start a link, and braces a placeholder.
        let text = finding.render(false).split_once("]: ").unwrap_or_default().1.trim_end().replace('[', "\\[").replace(']', "\\]");
        json!({
            "ruleId": finding.kind,
            "level": finding.severity.name(),
            "message": { "text": text.replace('{', "{{").replace('}', "}}") },
            "locations": [location(path, line)],
            "partialFingerprints": { "subjects/v1": subjects[..8].iter().map(|byte| format!("{byte:02x}")).collect::<String>() },
            "suppressions": Value::from_iter(is_accepted.then(|| json!({ "kind": "external" }))),
        })
    });
    let rules = Value::from_iter(kinds.into_iter().map(|kind| json!({ "id": kind })));
    let driver = json!({ "name": "jvm --check-classpath", "version": env!("CARGO_PKG_VERSION"), "rules": rules });
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{ "tool": { "driver": driver }, "results": Value::from_iter(results) }],
    })
}
