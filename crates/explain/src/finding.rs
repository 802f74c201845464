//! The form of an explanation: a headline, a table of what was seen, notes, and what to do.

use std::fmt::Write as _;
use std::io::{IsTerminal, Write as _};

use serde_json::{Value, json};

/// A cell that is longer does not widen its column.
const WIDEST_COLUMN: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(crate) enum Severity {
    Error,
    Warning,
    Note,
}

#[derive(Clone, Debug)]
pub(crate) struct Finding {
    pub(crate) severity: Severity,
    /// An error's class, or a name such as `loader-leak`.
    pub(crate) kind: String,
    pub(crate) title: String,
    /// What it is about, in words that stay the same from build to build. A baseline holds these.
    pub(crate) subjects: Vec<String>,
    /// The file that a tool should show it at, with a line if it is a source file.
    pub(crate) place: Option<(String, Option<u16>)>,
    rows: Vec<Vec<String>>,
    notes: Vec<String>,
    fixes: Vec<String>,
}

impl Severity {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Note => "note",
        }
    }
}

impl Finding {
    pub(crate) fn new(severity: Severity, kind: &str, title: impl Into<String>) -> Finding {
        let (subjects, place, rows, notes, fixes) = Default::default();
        Finding { severity, kind: kind.into(), title: title.into(), subjects, place, rows, notes, fixes }
    }

    pub(crate) fn about(mut self, subjects: impl IntoIterator<Item = String>) -> Finding {
        self.subjects.extend(subjects);
        self
    }

    pub(crate) fn in_file(self, path: String) -> Finding {
        Finding { place: Some((path, None)), ..self }
    }

    /// Adds a labelled line. The details of neighbouring lines are set in columns.
    pub(crate) fn row<const N: usize>(&mut self, label: &str, cells: [String; N]) {
        self.rows.push([label.to_owned()].into_iter().chain(cells).collect());
    }

    pub(crate) fn note(&mut self, note: impl Into<String>) {
        self.notes.push(note.into());
    }

    pub(crate) fn fix(&mut self, fix: impl Into<String>) {
        self.fixes.push(fix.into());
    }

    pub(crate) fn has_fix(&self) -> bool {
        !self.fixes.is_empty()
    }

    /// What a further fix starts with.
    pub(crate) fn lead(&self) -> &'static str {
        if self.has_fix() { "or " } else { "" }
    }

    pub(crate) fn to_json(&self) -> Value {
        let Finding { severity, kind, title, rows, notes, fixes, .. } = self;
        json!({ "severity": severity.name(), "kind": kind, "title": title, "rows": rows, "notes": notes, "fixes": fixes })
    }

    /// It ends with an empty line.
    pub(crate) fn render(&self, colour: bool) -> String {
        let paint = |code: &str, text: &str| if colour { format!("\x1b[{code}m{text}\x1b[0m") } else { text.into() };
        let tint = ["1;31", "1;33", "1;36"][self.severity as usize];
        let heading = format!("{}[{}]", self.severity.name(), printable(&self.kind));
        let mut text = format!("{}: {}\n", paint(tint, &heading), paint("1", &printable(&self.title)));

        let rows: Vec<Vec<_>> = self.rows.iter().map(|row| row.iter().map(|cell| printable(cell)).collect()).collect();
        let width = |column: usize| {
            let inner = rows.iter().filter(|row| column + 1 < row.len()).map(|row| row[column].chars().count());
            inner.filter(|&width| width <= WIDEST_COLUMN).max().unwrap_or(0)
        };
        for row in &rows {
            let mut line = String::new();
            for (column, cell) in row.iter().enumerate() {
                let cell = format!("{cell:0$}", if column + 1 < row.len() { width(column) } else { 0 });
                let _ = write!(line, "  {}", if column == 0 { paint("34", &cell) } else { cell });
            }
            let _ = writeln!(text, "{}", line.trim_end());
        }
        for (label, code, lines) in [("note:", "1", &self.notes), ("fix:", "1;32", &self.fixes)] {
            text.extend(lines.iter().map(|line| format!("  {} {}\n", paint(code, label), printable(line))));
        }
        text + "\n"
    }

    pub(crate) fn print(&self) {
        print(&self.render(wants_colour(&std::io::stderr())));
    }
}

pub(crate) fn wants_colour(stream: &impl IsTerminal) -> bool {
    let variable = |name| std::env::var_os(name).unwrap_or_default();
    stream.is_terminal() && variable("NO_COLOR").is_empty() && variable("TERM") != "dumb"
}

pub(crate) fn print(text: &str) {
    // A closed standard error must not end the program.
    let _ = std::io::stderr().write_all(text.as_bytes());
}

/// Names and messages are the program's own text, and must not steer a terminal or forge a line.
pub(crate) fn printable(text: &str) -> String {
    let steers =
        |letter: char| letter.is_control() || matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars().fold(String::new(), |mut safe, letter| {
        if steers(letter) {
            safe.extend(letter.escape_default())
        } else {
            safe.push(letter)
        }
        safe
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_line_up_and_control_characters_stay_text() {
        let mut finding = Finding::new(Severity::Warning, "kind", "a\x1b[2Jb\nc");
        finding.row("one", ["a.jar".into(), "x".into()]);
        finding.row("another", ["longer.jar".into(), "y".into()]);
        finding.row("last", ["a cell that ends its row widens nothing".into()]);
        finding.fix("mend it");
        let expected = "warning[kind]: a\\u{1b}[2Jb\\nc\n  one      a.jar       x\n  another  longer.jar  y\n  \
            last     a cell that ends its row widens nothing\n  fix: mend it\n\n";
        assert_eq!(finding.render(false), expected);
    }
}
