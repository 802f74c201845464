//! `--verify JAR|DIR|FILE...`

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use jvm_loader::{Config, Registry, Source, Verify};

use super::contents::{Contents, Entry};
use super::linker::{Index, Linker, Problem};
use super::progress::Progress;
use super::{open_class_path, printable};
use crate::failure::Stream;
use crate::jdk::Jdk;
use crate::platform::path;

/// A class file's major version is this much above the number of its Java release.
const VERSION_OFFSET: u16 = 44;

/// Returns whether every class passed.
pub(super) fn run(targets: &[Vec<u8>], config: Config, mut class_path: Vec<PathBuf>, jdk: &Jdk) -> bool {
    let mut contents = Contents::gather(targets.iter().map(|target| path(target)), config.max_version - VERSION_OFFSET);
    class_path.append(&mut contents.class_path);
    for (place, error) in &contents.unreadable {
        say(&format!("{place}: cannot be read: {error}"));
    }

    // A loader has one class of each name. Those that the first of their name hides get a loader for each root.
    let mut all = Index::new();
    let mut containers: HashMap<usize, Index> = HashMap::new();
    let mut hidden: BTreeMap<_, Vec<&Entry>> = BTreeMap::new();
    let mut first = Vec::new();
    for entry in &contents.classes {
        let is_first = entry.name.as_deref().is_none_or(|name| {
            // In a multi-release jar the base version has the shortest prefix.
            let kept = containers.entry(entry.root.0).or_default().entry(name).or_insert(entry);
            *kept = std::cmp::min_by_key(*kept, entry, |entry| entry.root.1.len());
            std::ptr::eq(*all.entry(name).or_insert(entry), entry)
        });
        if is_first { first.push(entry) } else { hidden.entry(&entry.root).or_default().push(entry) }
    }
    let roots: Vec<Index> = hidden.values().map(|entries| index(entries)).collect();

    let registry = Registry::new(Config { verify: Verify::Remote, ..config });
    let image = Source::image(jdk.home.join("lib/modules")).ok();
    let mut linker = Linker::new(&registry, image, open_class_path(class_path));
    let mut report = Report::new(contents.classes.len());
    linker.link_all(&first, vec![&all], |entry, outcome| report.add(entry, outcome));
    for (((container, _), entries), root) in hidden.iter().zip(&roots) {
        linker.link_all(entries, vec![root, &containers[container], &all], |entry, outcome| report.add(entry, outcome));
    }
    report.finish(&contents)
}

fn index<'a>(entries: &[&'a Entry]) -> Index<'a> {
    entries.iter().filter_map(|&entry| Some((entry.name.as_deref()?, entry))).collect()
}

fn say(line: &str) {
    Stream::Out.line(&printable(line.trim_end()));
}

struct Report {
    progress: Progress,
    passed: usize,
    failed: usize,
    /// For each missing class, the first file that needs it, and how many more do.
    missing: BTreeMap<String, (String, usize)>,
}

impl Report {
    fn new(total: usize) -> Report {
        Report { progress: Progress::new(total), passed: 0, failed: 0, missing: BTreeMap::new() }
    }

    fn add(&mut self, entry: &Entry, outcome: Result<(), Problem>) {
        match outcome {
            Ok(()) => self.passed += 1,
            Err(Problem::Missing(class)) => {
                self.missing.entry(class).and_modify(|users| users.1 += 1).or_insert((entry.place.clone(), 0));
            }
            Err(Problem::Invalid(error)) => {
                self.failed += 1;
                self.progress.clear();
                say(&format!("{}: {error}", entry.place));
            }
        }
        self.progress.advance();
    }

    fn finish(mut self, contents: &Contents) -> bool {
        self.progress.clear();
        for (class, (place, others)) in &self.missing {
            let others = if *others == 0 { String::new() } else { format!(" (and {others} more)") };
            say(&format!("{place}{others}: needs {class}, which is missing"));
        }
        let total = contents.classes.len();
        if total == 0 && contents.unreadable.is_empty() && contents.skipped == 0 {
            say("No class files were found.");
            return false;
        }
        let details = [
            (self.failed, "failed"),
            (total - self.passed - self.failed, "not checked for want of a class (add it with -cp)"),
            (contents.unreadable.len(), "unreadable"),
            (contents.skipped, "skipped as meant for a later JDK"),
        ];
        let details = details.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!(", {count} {what}"));
        say(&format!("{} of {total} classes verified{}", self.passed, details.collect::<String>()));
        self.passed == total && contents.unreadable.is_empty()
    }
}
