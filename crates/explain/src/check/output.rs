//! The check's verdict, for people and as JSON.

use serde_json::{Value, json};

use super::baseline::Baseline;
use super::effects::GUARDED;
use super::reach::Broken;
use super::{CheckOptions, Format, Survey, Verdict, sarif};
use crate::entry::{Content, Role};
use crate::finding::{Finding, Severity, printable, wants_colour};
use crate::words;

/// How many findings of one kind the text shows. The other formats have all.
const MOST_SHOWN: usize = 25;

/// A finding, and whether the baseline accepts it.
type Judged = (Finding, bool);

fn judge(mut finding: Finding, baseline: &Baseline) -> Judged {
    let news: Vec<String> = baseline.news(&finding).into_iter().cloned().collect();
    if !news.is_empty() && news.len() < finding.subjects.len() {
        finding.row("not in baseline", [words::list(&news, 3)]);
    }
    let is_accepted = news.is_empty() && !finding.subjects.is_empty();
    (finding, is_accepted)
}

pub(super) fn verdict(
    survey: &Survey<'_>,
    options: &CheckOptions,
    baseline: Option<Baseline>,
) -> Result<Verdict, String> {
    let sections = survey.findings();
    let mut baseline = baseline.unwrap_or_default();
    if let Some(path) = &options.new_baseline {
        baseline = Baseline::of(&sections.concat());
        baseline.write(path)?;
    }
    let unused = baseline.unused(&sections.concat());
    let sections: Vec<Vec<_>> =
        sections.into_iter().map(|all| all.into_iter().map(|it| judge(it, &baseline)).collect()).collect();
    let all = sections.concat();
    let count =
        |severity| all.iter().filter(|(finding, is_accepted)| finding.severity == severity && !is_accepted).count();
    let (errors, warnings, accepted) =
        (count(Severity::Error), count(Severity::Warning), all.iter().filter(|it| it.1).count());
    let has_passed = errors == 0 && !(options.strict && warnings > 0);
    let text = match options.format {
        Format::Sarif => format!("{:#}\n", sarif::log(&all, &survey.shown(survey.home))),
        Format::Json => {
            let mut json = survey.to_json(&all);
            (json["passed"], json["errors"], json["warnings"]) = (has_passed.into(), errors.into(), warnings.into());
            format!("{json:#}\n")
        }
        Format::Text => {
            let colour = options.for_standard_output && wants_colour(&std::io::stdout());
            let mut text: String = sections.iter().map(|section| render(section, colour)).collect();
            text += &survey.summary(errors, warnings);
            if options.baseline.is_some() || options.new_baseline.is_some() {
                let stale =
                    if unused > 0 { format!("; {} of it can go", words::count(unused, "line")) } else { String::new() };
                text += &format!("The baseline accepts {}{stale}.\n", words::count(accepted, "finding"));
            }
            text
        }
    };
    Ok(Verdict { text, has_passed })
}

fn render(section: &[Judged], colour: bool) -> String {
    let new: Vec<_> = section.iter().filter(|(_, is_accepted)| !is_accepted).collect();
    let mut text: String = new.iter().take(MOST_SHOWN).map(|(finding, _)| finding.render(colour)).collect();
    if new.len() > MOST_SHOWN {
        text +=
            &format!("... and {} more of that kind, which --check-classpath=json lists\n\n", new.len() - MOST_SHOWN);
    }
    text
}

impl Survey<'_> {
    fn summary(&self, errors: usize, warnings: usize) -> String {
        let sizes = [(self.index.classes.len(), "class"), (self.index.entries.len(), "entry")];
        let [classes, entries] = sizes.map(|(number, noun)| words::count(number, noun));
        let [errors, warnings] =
            [(errors, "error"), (warnings, "warning")].map(|(number, noun)| words::count(number, noun));
        let home = self.home.map(|home| format!("the classes of {}", self.shown(Some(home))));
        let start = printable(&self.layout.main_class.clone().or(home).unwrap_or("nothing".into()));
        format!(
            "Checked {classes} in {entries} for Java {}, starting from {start}: {errors}, {warnings}.\n",
            self.launch.release
        )
    }

    fn to_json(&self, findings: &[Judged]) -> Value {
        let path = |entry: Option<usize>| entry.map(|entry| self.index.entries[entry].shown());
        let entries = self.index.entries.iter().map(|entry| {
            let manifest = if let Role::Manifest(jar) = &entry.role { Some(jar) } else { None };
            json!({ "path": entry.shown(), "manifestOf": manifest, "exists": !matches!(entry.content, Content::Absent), "fault": entry.fault() })
        });
        let duplicates = self.duplicates.iter().map(|(&(winner, hidden), pair)| {
            json!({ "winner": self.shown(winner), "hidden": path(Some(hidden)), "different": pair.different, "identical": pair.identical })
        });
        let too_new = self.too_new.iter().flat_map(|(&entry, classes)| {
            classes.iter().map(move |(class, major)| json!({ "class": class, "entry": path(Some(entry)), "version": major, "release": major - words::VERSION_OFFSET }))
        });
        let broken = self.groups.iter().flat_map(|group| {
            group.broken.iter().map(|it| (it, group.severity == Severity::Error && it.doubt < GUARDED))
        });
        let unresolved = broken.map(|(Broken { from, entry, problem, route, .. }, is_error)| {
            json!({
                "from": from, "fromEntry": path(Some(*entry)), "error": problem.error, "class": problem.class,
                "member": problem.member, "message": problem.message, "entry": path(problem.entry),
                "hiddenCopyWithMember": path(problem.better), "reachable": is_error, "route": is_error.then_some(route),
            })
        });
        let findings = findings.iter().map(|(finding, is_accepted)| {
            let mut json = finding.to_json();
            json["accepted"] = (*is_accepted).into();
            json
        });
        json!({
            "release": self.launch.release, "classes": self.index.classes.len(), "mainClass": self.layout.main_class,
            "mainClassProblem": self.main_problem.as_ref().map(|(_, problem)| &problem.message),
            "entries": Value::from_iter(entries), "duplicates": Value::from_iter(duplicates), "tooNew": Value::from_iter(too_new),
            "unresolved": Value::from_iter(unresolved), "findings": Value::from_iter(findings),
        })
    }
}
