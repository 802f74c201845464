//! The check's results, for people and as JSON.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::universe::{Broken, Problem};
use super::{CheckOptions, Survey, Verdict};
use crate::entry::{Content, Role};
use crate::errors::missing::removed_from_jdk;
use crate::finding::{Finding, Severity, printable, wants_colour};
use crate::words;

/// How many findings of one kind the text shows. The JSON has all.
const MOST_SHOWN: usize = 25;
/// A longer chain of calls loses its middle.
const LONGEST_ROUTE: usize = 6;

pub(super) fn verdict(survey: &Survey, options: CheckOptions) -> Verdict {
    let groups =
        [survey.faulty_entries(), survey.reachable(), survey.too_new(), survey.duplicates(), survey.optional()];
    let count = |severity| groups.iter().flatten().filter(|finding| finding.severity == severity).count();
    let (errors, warnings) = (count(Severity::Error), count(Severity::Warning));
    let has_passed = errors == 0 && !(options.strict && warnings > 0);
    if options.json {
        return Verdict { text: format!("{:#}\n", survey.to_json(has_passed, errors, warnings)), has_passed };
    }
    let (mut text, colour) = (String::new(), options.for_standard_output && wants_colour(&std::io::stdout()));
    for group in &groups {
        text.extend(group.iter().take(MOST_SHOWN).map(|finding| finding.render(colour)));
        if group.len() > MOST_SHOWN {
            text += &format!(
                "... and {} more of that kind, which --check-classpath=json lists\n\n",
                group.len() - MOST_SHOWN
            );
        }
    }
    let [classes, entries, errors, warnings] =
        [(survey.classes, "class"), (survey.entries.len(), "entry"), (errors, "error"), (warnings, "warning")]
            .map(|(number, noun)| words::count(number, noun));
    text += &format!(
        "Checked {classes} in {entries} for Java {}, starting from {}: {errors}, {warnings}.\n",
        survey.release,
        printable(&survey.roots)
    );
    Verdict { text, has_passed }
}

impl Problem {
    fn subject(&self) -> String {
        self.member.as_ref().map_or_else(|| self.class.clone(), |member| format!("{}.{member}", self.class))
    }
}

impl Survey {
    fn shown(&self, entry: Option<usize>) -> String {
        entry.map_or_else(|| "the JDK".into(), |entry| self.entries[entry].shown())
    }

    fn described(&self, entry: Option<usize>) -> String {
        entry.map_or_else(|| "the JDK".into(), |entry| self.entries[entry].describe())
    }

    fn faulty_entries(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        for (entry, fault) in self.entries.iter().filter_map(|entry| Some((entry, entry.fault()?))) {
            // Libraries list their optional dependencies in their manifests.
            let is_optional = matches!((&entry.role, &entry.content), (Role::Manifest(jar), Content::Absent) if *jar != self.shown(Some(0)));
            let severity = if is_optional { Severity::Warning } else { Severity::Error };
            let mut finding = Finding::new(severity, "entry", format!("{} {fault}", entry.describe()));
            let jar = self.entries.iter().find(|jar| entry.role == Role::Manifest(jar.shown()));
            let split = jar.and_then(|jar| {
                let parts: Vec<_> = jar.attribute("class-path")?.split_whitespace().collect();
                let mut runs = (2..=parts.len().min(6)).flat_map(|length| parts.windows(length));
                runs.find(|run| jar.base().join(run[0]) == entry.path && jar.base().join(run.join(" ")).exists())
                    .map(|run| run.join("%20"))
            });
            split.into_iter().for_each(|path| finding.fix(format!("Class-Path is split at spaces: write {path}")));
            findings.push(finding);
        }
        for (entry, file, reason) in &self.unreadable {
            findings.push(Finding::new(
                Severity::Error,
                "entry",
                format!("{file} in {} cannot be read: {reason}", self.shown(Some(*entry))),
            ));
        }
        if let Some((main, problem)) = self.main_class.as_ref().zip(self.main_problem.as_ref()) {
            findings.push(Finding::new(Severity::Error, "main-class", format!("{main} cannot start: {problem}")));
        }
        findings.sort_by_key(|finding| finding.severity);
        findings
    }

    fn reachable(&self) -> Vec<Finding> {
        let mut by_problem: BTreeMap<&Problem, Vec<(&Broken, &Vec<String>)>> = BTreeMap::new();
        for (broken, route) in self.broken.iter().filter_map(|it| Some((it, it.route.as_ref()?))) {
            by_problem.entry(&broken.problem).or_default().push((broken, route));
        }
        let mut groups: Vec<_> = by_problem.into_iter().collect();
        groups.iter_mut().for_each(|(_, users)| users.sort_by_key(|(_, route)| route.len()));
        groups.sort_by_key(|(_, users)| users[0].1.len());
        groups.into_iter().map(|(problem, users)| self.describe_problem(problem, &users)).collect()
    }

    fn describe_problem(&self, problem: &Problem, users: &[(&Broken, &Vec<String>)]) -> Finding {
        let (nearest, route) = users[0];
        let site = route.last().unwrap_or(&nearest.from);
        let reason = match problem.error {
            "UnsupportedClassVersionError" => "it is for another release of Java",
            "ClassCircularityError" => "it is its own supertype",
            _ => &problem.message,
        };
        let mut finding =
            Finding::new(Severity::Error, problem.error, format!("{site} needs {}, but {reason}", problem.subject()));
        finding.row("user is in", [self.described(Some(nearest.entry))]);
        if !problem.is_missing_class() {
            finding.row("class is in", [self.described(problem.entry)]);
        }
        problem
            .better
            .into_iter()
            .for_each(|better| finding.row("hidden copy", [format!("{}, which has it", self.described(Some(better)))]));
        let mut callers = route[..route.len() - 1].to_vec();
        if callers.len() > LONGEST_ROUTE {
            let middle = LONGEST_ROUTE / 2..callers.len() - LONGEST_ROUTE / 2;
            let gap = format!("({})", words::count(middle.len(), "more call"));
            callers.splice(middle, [gap]);
        }
        for (index, caller) in callers.into_iter().enumerate() {
            if index == 0 { finding.row("reached from", [caller]) } else { finding.row("", [format!("-> {caller}")]) }
        }
        if users.len() > 1 {
            finding.row("also needed by", [words::list(users[1..].iter().map(|(user, _)| &user.from), 3)]);
        }
        let [own, user] = [problem.entry, Some(nearest.entry)].map(|entry| self.shown(entry));
        finding.fix(match (problem.better, removed_from_jdk(&problem.class, self.release)) {
            (Some(better), _) => format!("remove {own}, or put {} before it", self.shown(Some(better))),
            (_, Some((since, instead))) if problem.is_missing_class() => {
                format!("it left the JDK in Java {since}: use {instead}")
            }
            _ if problem.is_missing_class() => "add the jar that has it".into(),
            _ if problem.message.starts_with("the JDK does not export") => {
                "run with --add-exports, or use a public API".into()
            }
            _ if problem.error == "UnsupportedClassVersionError" => {
                format!("use a newer JDK, or a build of {own} for Java {}", self.release)
            }
            _ if own == user => format!("build {own} again"),
            _ => format!("use versions of {user} and {own} that were built for each other"),
        });
        finding
    }

    fn too_new(&self) -> Vec<Finding> {
        let describe = |(&entry, classes): (&usize, &Vec<(String, u16)>)| {
            let newest = words::release(classes.iter().map(|(_, major)| *major).max().unwrap_or_default());
            let title = format!(
                "{} has {} for {newest}; this is Java {}",
                self.described(Some(entry)),
                words::count(classes.len(), "class"),
                self.release
            );
            let mut finding = Finding::new(Severity::Warning, "too-new", title);
            finding.row("classes", [words::list(classes.iter().map(|(name, _)| name), 4)]);
            finding
        };
        self.too_new.iter().map(describe).collect()
    }

    fn duplicates(&self) -> Vec<Finding> {
        let differing = self.duplicates.iter().filter(|(_, pair)| !pair.different.is_empty());
        let describe = |(&(winner, hidden), pair): (&(Option<usize>, usize), &super::Duplicates)| {
            let verb = if pair.different.len() == 1 { "differs" } else { "differ" };
            let title = format!(
                "{} {verb} between {} and {}",
                words::count(pair.different.len(), "class"),
                self.shown(winner),
                self.shown(Some(hidden))
            );
            let mut finding = Finding::new(Severity::Warning, "duplicate", title);
            finding.row("wins", [self.described(winner)]);
            finding.row("is hidden", [self.described(Some(hidden))]);
            finding.row("classes", [words::list(&pair.different, 4)]);
            if pair.identical > 0 {
                finding.row("identical", [words::count(pair.identical, "more class")]);
            }
            finding.fix(if winner.is_some() {
                "keep only one of the two"
            } else {
                "drop the copy, which is never used"
            });
            finding
        };
        differing.map(describe).collect()
    }

    /// One note, with a line for each entry.
    fn optional(&self) -> Vec<Finding> {
        let mut by_entry: BTreeMap<usize, (BTreeSet<&str>, BTreeSet<String>)> = BTreeMap::new();
        for Broken { from, entry, problem, .. } in self.broken.iter().filter(|it| it.route.is_none()) {
            let package = words::package(&problem.class).split('.').take(3).collect::<Vec<_>>().join(".");
            let needed =
                if problem.is_missing_class() && !package.is_empty() { package + ".*" } else { problem.subject() };
            let (users, needs) = by_entry.entry(*entry).or_default();
            users.insert(from);
            needs.insert(needed);
        }
        let title = "these will not resolve either, but are guarded or not reached, as with optional dependencies";
        let mut finding = Finding::new(Severity::Note, "optional", title);
        for (&entry, (users, needs)) in &by_entry {
            finding.row(
                &self.shown(Some(entry)),
                [format!("{}, for {}", words::list(needs, 3), words::count(users.len(), "class"))],
            );
        }
        finding.note("reflection and service loading are not followed, and may reach them");
        if by_entry.is_empty() { Vec::new() } else { vec![finding] }
    }

    fn to_json(&self, has_passed: bool, errors: usize, warnings: usize) -> Value {
        let path = |entry: Option<usize>| entry.map(|entry| self.entries[entry].shown());
        let entries = self.entries.iter().map(|entry| {
            let manifest = if let Role::Manifest(jar) = &entry.role { Some(jar) } else { None };
            json!({ "path": entry.shown(), "manifestOf": manifest, "exists": !matches!(entry.content, Content::Absent), "fault": entry.fault() })
        });
        let duplicates = self.duplicates.iter().map(|(&(winner, hidden), pair)| {
            json!({ "winner": self.shown(winner), "hidden": path(Some(hidden)), "different": pair.different, "identical": pair.identical })
        });
        let too_new = self.too_new.iter().flat_map(|(&entry, classes)| {
            classes.iter().map(move |(class, major)| json!({ "class": class, "entry": path(Some(entry)), "version": major, "release": major - words::VERSION_OFFSET }))
        });
        let unresolved = self.broken.iter().map(|Broken { from, entry, problem, route }| {
            json!({
                "from": from, "fromEntry": path(Some(*entry)), "error": problem.error, "class": problem.class,
                "member": problem.member, "message": problem.message, "entry": path(problem.entry),
                "hiddenCopyWithMember": path(problem.better), "reachable": route.is_some(), "route": route,
            })
        });
        let unreadable = self
            .unreadable
            .iter()
            .map(|(entry, file, reason)| json!({ "entry": path(Some(*entry)), "file": file, "reason": reason }));
        json!({
            "passed": has_passed, "errors": errors, "warnings": warnings, "release": self.release, "classes": self.classes,
            "mainClass": self.main_class, "mainClassProblem": self.main_problem,
            "entries": Value::from_iter(entries), "duplicates": Value::from_iter(duplicates), "tooNew": Value::from_iter(too_new),
            "unresolved": Value::from_iter(unresolved), "unreadable": Value::from_iter(unreadable),
        })
    }
}
