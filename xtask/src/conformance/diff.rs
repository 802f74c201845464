//! Says how a result differs from the expected one, briefly enough to read.

use std::time::Duration;

use similar::TextDiff;

use crate::process::Output;

const DIFF_LINES: usize = 40;
const TAIL_LINES: usize = 20;
const LINE_WIDTH: usize = 400;

/// `None` if the results agree.
pub(super) fn explain(expected: &Output, actual: &Output, compare_stderr: bool) -> Option<String> {
    let mut report = String::new();
    if actual.end != expected.end {
        report += &format!("expected {}, got: {}\n", expected.end, actual.end);
    }
    report += &unified("stdout", &expected.stdout, &actual.stdout);
    if compare_stderr {
        report += &unified("stderr", &expected.stderr, &actual.stderr);
    } else if !report.is_empty() {
        report += &tail("stderr", &actual.stderr);
    }
    (!report.is_empty()).then_some(report)
}

fn unified(stream: &str, expected: &str, actual: &str) -> String {
    if expected == actual {
        return String::new();
    }
    let diff = TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(expected, actual);
    let (old, new) = (format!("expected {stream}"), format!("actual {stream}"));
    let text = diff.unified_diff().context_radius(2).header(&old, &new).to_string();
    let mut shown: String = text.lines().take(DIFF_LINES).map(clip).collect();
    if let hidden @ 1.. = text.lines().skip(DIFF_LINES).count() {
        shown += &format!("... and {hidden} more lines\n");
    }
    shown
}

/// The last lines of a stream, each marked with its name.
pub(super) fn tail(stream: &str, text: &str) -> String {
    let skipped = text.lines().count().saturating_sub(TAIL_LINES);
    text.lines().skip(skipped).map(|line| format!("{stream}: {}", clip(line))).collect()
}

fn clip(line: &str) -> String {
    match line.char_indices().nth(LINE_WIDTH) {
        Some((end, _)) => format!("{}...\n", &line[..end]),
        None => format!("{line}\n"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::process::End;

    fn output(stdout: &str, stderr: &str, status: i32) -> Output {
        Output { stdout: stdout.into(), stderr: stderr.into(), end: End::Exited(status) }
    }

    #[test]
    fn stderr_counts_only_on_request() {
        let (expected, actual) = (output("a\n", "", 0), output("a\n", "warning\n", 0));
        assert_eq!(explain(&expected, &actual, false), None);
        assert!(explain(&expected, &actual, true).unwrap().contains("+warning"));
    }

    #[test]
    fn status_and_a_missing_newline_are_differences() {
        assert!(explain(&output("a\n", "", 0), &output("a\n", "", 1), false).unwrap().contains("exit status 1"));
        assert!(explain(&output("a\n", "", 0), &output("a", "", 0), false).is_some());
    }

    #[test]
    fn a_long_diff_is_cut_but_keeps_stderr() {
        let report = explain(&output(&"line\n".repeat(500), "", 0), &output("", "panicked\n", 0), false).unwrap();
        assert_eq!(report.lines().count(), DIFF_LINES + 2);
        assert!(report.ends_with("more lines\nstderr: panicked\n"));
    }
}
