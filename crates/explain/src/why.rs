//! One class's story, for `--why` and the report.

use std::collections::BTreeMap;
use std::sync::Arc;

use jvm_loader::{Cause, Source};
use jvm_runtime::Thread;
use rustc_hash::FxHashMap;
use wildmatch::WildMatch;

use crate::errors::{describe_failure, missing};
use crate::finding::{Finding, Severity};
use crate::record::incident::{Fact, Incident};
use crate::record::{Miss, Phase, Record, Story, Subject, describe_use, record};
use crate::scene::Scene;
use crate::settings::settings;
use crate::words;

/// How many classes a pattern tells of.
const MOST_STORIES: usize = 500;
/// How many enclosing initialisers are named.
const LONGEST_CHAIN: usize = 8;

/// Each class's name, and the serial number of the class whose initialisation led to its own.
pub(crate) type Chains = FxHashMap<u64, (String, u64)>;

pub(crate) fn chains(record: &Record) -> Chains {
    record.stories().filter_map(|it| Some((it.serial, (it.subject.name(), it.init.as_ref()?.within)))).collect()
}

/// A pattern is a name, in which `*` and `?` are wildcards. Without a package it also matches in any.
pub(crate) fn tell(thread: &mut Thread, pattern: &str) -> Vec<Finding> {
    let pattern = pattern.strip_suffix(".class").unwrap_or(pattern).replace('/', ".");
    let glob = WildMatch::new(&pattern);
    let matches = |name: &str| {
        glob.matches(&name.replace('/', ".")) || (!pattern.contains('.') && glob.matches(words::simple(name)))
    };
    Scene::visit(thread, |scene| {
        let record = record();
        let mut stories: Vec<Story> =
            record.stories().filter(|story| matches(&story.subject.name())).cloned().collect();
        stories.sort_by_key(|story| story.serial);
        let mut misses: BTreeMap<String, Vec<Arc<Miss>>> = BTreeMap::new();
        for (name, miss) in
            record.misses.iter().map(|miss| (words::dotted(&miss.name), miss)).filter(|it| matches(&it.0))
        {
            misses.entry(name).or_default().push(miss.clone());
        }
        let (chains, forgotten) = (chains(&record), record.unloaded.forgotten + record.misses.forgotten);
        let incidents: Vec<_> = record.incidents.iter().cloned().collect();
        drop(record);

        let told = stories.iter().map(|story| of_class(scene, story, &chains, &incidents));
        let missed = misses.iter().map(|(name, misses)| of_misses(scene, name, misses, &incidents));
        let mut findings: Vec<_> = told.chain(missed).take(MOST_STORIES).collect();
        match (stories.len() + misses.len()).saturating_sub(MOST_STORIES) {
            0 if findings.is_empty() => findings.push(of_nothing(scene, &pattern, forgotten > 0, &incidents)),
            0 => {}
            more => findings.push(note(format!("{pattern} matches {more} more; narrow it, or use --class-report"))),
        }
        findings
    })
}

fn note(title: String) -> Finding {
    Finding::new(Severity::Note, "why", title)
}

pub(crate) fn state(story: &Story) -> &'static str {
    match (&story.link, &story.init) {
        (_, Some(init)) if init.failure.is_some() => "failed to initialise",
        (_, Some(init)) if init.phase.total.is_none() => "being initialised",
        (_, Some(_)) => "initialised",
        (Some((_, true)), None) => "linked",
        (Some((_, false)), None) => "failed to link",
        (None, None) => "loaded",
    }
}

fn when(phase: &Phase) -> String {
    let length = match phase.total {
        Some(total) if total - phase.own >= 10_000 => {
            format!("in {} ({} without other classes)", words::milliseconds(total), words::milliseconds(phase.own))
        }
        Some(total) => format!("in {}", words::milliseconds(total)),
        None => "and has not finished".into(),
    };
    format!("at {} on thread \"{}\", {length}", words::milliseconds(phase.start), phase.who.name)
}

/// The lines of a story that hold no times.
pub(crate) fn describe_request(record: &Record, story: &Story) -> [(&'static str, String); 2] {
    let asked: Vec<_> = story.request.asked.iter().map(|&loader| record.loader_name(loader)).collect();
    [("needed by", story.request.describe()), ("loaders asked", asked.join(" -> "))]
}

pub(crate) fn describe_initialization(story: &Story, chains: &Chains) -> Vec<(&'static str, String)> {
    let Some(init) = &story.init else { return Vec::new() };
    let outer = std::iter::successors(chains.get(&init.within), |(_, within)| chains.get(within));
    let outer: Vec<&str> = outer.take(LONGEST_CHAIN).map(|(name, _)| name.as_str()).collect();
    let trigger = match outer.first() {
        Some(subtype) if init.cause == Cause::Supertype => format!("its subtype {subtype}, for {}", init.origin),
        _ => describe_use(&story.subject.name(), init.cause, &init.origin),
    };
    let mut rows = vec![("started by", trigger)];
    rows.extend(
        (!outer.is_empty()).then(|| ("inside", format!("the initialiser of {}", outer.join(", inside that of ")))),
    );
    if let Some(failure) = &init.failure {
        rows.extend(describe_failure(failure));
        rows.extend(failure.fate.get().map(|fate| ("caught by", fate.clone())));
    }
    rows
}

fn of_class(scene: &Scene, story: &Story, chains: &Chains, incidents: &[Arc<Incident>]) -> Finding {
    let class = story.subject.identity();
    let outcome = match state(story) {
        "loaded" => "was loaded, but never linked or initialised".into(),
        "linked" => "was loaded and linked, but never initialised".into(),
        "initialised" => "was loaded, linked and initialised".into(),
        "being initialised" => "is being initialised".into(),
        failure => format!("was loaded, but {failure}"),
    };
    let mut finding = note(format!("{} {outcome}", class.name));
    let (loader, request) = {
        let record = record();
        (record.describe_loader(class.loader), describe_request(&record, story))
    };
    finding.row("defined by", [loader]);
    let source = scene.describe_entry(class.loader, class.source.as_deref());
    finding.row("from", [format!("{source}: {}, CRC-32 {:08x}", words::count(class.size, "byte"), class.checksum)]);
    if let Subject::Loaded(loaded) = &story.subject {
        for copy in scene.hidden_copies(loaded, story.request.asked[0]) {
            finding.row(
                "hidden copy",
                [format!("{}: {}", copy.described, if copy.bytes == loaded.bytes() { "identical" } else { "differs" })],
            );
        }
    }
    request.into_iter().for_each(|(label, text)| finding.row(label, [text]));
    finding.row("loaded", [when(&story.load)]);
    if let Some((phase, succeeded)) = &story.link {
        let is_trusted =
            class.loader == 0 && !jvm_runtime::vm().options.arguments.iter().any(|it| it == "-Xverify:all");
        let label = if !succeeded {
            "not verified"
        } else if is_trusted {
            "prepared"
        } else {
            "verified, prepared"
        };
        finding.row(label, [when(phase)]);
    }
    story.init.iter().for_each(|init| {
        finding.row(if init.failure.is_some() { "initialiser ran" } else { "initialised" }, [when(&init.phase)])
    });
    describe_initialization(story, chains).into_iter().for_each(|(label, text)| finding.row(label, [text]));
    match &story.subject {
        Subject::Unloaded(_, time) => finding.row("unloaded", [format!("at {}", words::milliseconds(*time))]),
        Subject::Loaded(_) => {}
    }
    add_incidents(&mut finding, &class.name, incidents);
    finding
}

fn of_misses(scene: &Scene, name: &str, misses: &[Arc<Miss>], incidents: &[Arc<Incident>]) -> Finding {
    let times = if misses.len() == 1 { "once".into() } else { format!("{} times", misses.len()) };
    let mut finding = note(format!("{name} was looked for {times}, and not found"));
    if let Some(last) = misses.last() {
        finding.row(if misses.len() == 1 { "needed by" } else { "last by" }, [last.request.describe()]);
        finding.row("when", [when(&last.phase)]);
        missing::describe_search(scene, &mut finding, &last.name, &last.request);
    }
    add_incidents(&mut finding, name, incidents);
    finding
}

fn of_nothing(scene: &Scene, pattern: &str, has_forgotten: bool, incidents: &[Arc<Incident>]) -> Finding {
    let is_rejected = incidents.iter().any(|it| matches!(it.fact, Fact::Rejected { .. }) && is_about(it, pattern));
    let mut finding =
        note(format!("{pattern} was never loaded{}", if is_rejected { "" } else { ", and nothing asked for it" }));
    let (name, launch) = (pattern.replace('.', "/"), &settings().launch);
    let application = record().loaders.iter().find(|(_, story)| story.is_application()).map(|(&id, _)| id);
    for copy in scene.candidates(application.as_slice(), name.as_bytes()) {
        finding.row("it is in", [copy.described]);
    }
    let image = Source::image(launch.java_home.join("lib/modules"));
    if image.is_ok_and(|image| image.find_class(name.as_bytes()).is_ok_and(|found| found.is_some())) {
        finding.row("it is in", ["the JDK".into()]);
    }
    add_incidents(&mut finding, pattern, incidents);
    if has_forgotten {
        finding.note("the oldest unloaded classes and failed searches have been forgotten, and it may be among them");
    }
    finding
}

fn is_about(incident: &Incident, name: &str) -> bool {
    match &incident.fact {
        Fact::Missing { name: own, .. } | Fact::Refused { name: own, .. } | Fact::Rejected { name: Some(own), .. } => {
            words::dotted(own) == name
        }
        Fact::Unverified(class)
        | Fact::Erroneous(class)
        | Fact::Unresolved { class, .. }
        | Fact::Unbound { class, .. } => class.external_name() == name,
        Fact::Unselected { receiver: class, .. } | Fact::Cast { from: class, .. } => class.external_name() == name,
        Fact::Violated(constraint) => words::dotted(&constraint.name) == name,
        _ => false,
    }
}

fn add_incidents(finding: &mut Finding, name: &str, incidents: &[Arc<Incident>]) {
    const MOST: usize = 5;
    let relevant =
        incidents.iter().filter(|incident| is_about(incident, name) && incident.error.origin.involves_program());
    relevant.take(MOST).for_each(|incident| finding.row("error", [incident.error.describe()]));
}
