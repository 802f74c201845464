//! The record as an HTML page, and as a Chrome trace. The page's script sets the program's text only as text.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use crate::finding::Finding;
use crate::record::{Phase, Record, Story, Subject, Time, now, record};
use crate::scene::{Scene, show_source};
use crate::settings::settings;
use crate::{entry, why, words};

/// Numbers the distinct strings, as most lines of most stories are the same.
#[derive(Default)]
struct Strings {
    numbers: FxHashMap<String, usize>,
    all: Vec<String>,
}

impl Strings {
    fn number(&mut self, text: &str) -> usize {
        self.numbers.get(text).copied().unwrap_or_else(|| {
            self.numbers.insert(text.into(), self.all.len());
            self.all.push(text.into());
            self.all.len() - 1
        })
    }
}

/// What the page and the trace show, copied so that the program need not wait while they are written.
fn stories(record: &Record) -> Vec<Story> {
    let mut stories: Vec<_> = record.stories().cloned().collect();
    stories.sort_by_key(|story| story.serial);
    stories
}

fn length(phase: &Phase, end: Time) -> Time {
    phase.total.unwrap_or(end.saturating_sub(phase.start))
}

/// The waits that are over, and those that are not.
fn waits(record: &Record) -> Vec<(String, Phase)> {
    let open = record.waiting.values().map(|wait| {
        (
            wait.class.external_name(),
            Phase { who: wait.who.clone(), start: wait.since, total: None, own: now() - wait.since },
        )
    });
    record.waits.iter().cloned().chain(open).collect()
}

pub(crate) fn page(scene: &Scene, findings: &[Finding]) -> String {
    let (end, mut strings, mut threads) = (now(), Strings::default(), FxHashMap::default());
    let (stories, chains, loaders, misses, waits, forgotten) = {
        let record = record();
        let misses: Vec<_> = record.misses.iter().cloned().collect();
        let forgotten = record.unloaded.forgotten + record.misses.forgotten + record.waits.forgotten;
        (stories(&record), why::chains(&record), record.loaders.clone(), misses, waits(&record), forgotten)
    };
    let mut span = |phase: &Phase| {
        threads.insert(phase.who.id.to_string(), Value::from(phase.who.name.as_str()));
        json!([phase.who.id, phase.start / 1000, length(phase, end) / 1000, phase.own / 1000])
    };
    let mut sources = FxHashMap::default();
    let mut classes = Vec::new();
    for story in &stories {
        let class = story.subject.identity();
        let source = *sources
            .entry(class.source.clone())
            .or_insert_with(|| strings.number(&show_source(class.source.as_deref())));
        let request = why::describe_request(&record(), story);
        let lines = request.into_iter().chain(why::describe_initialization(story, &chains));
        let lines: Vec<_> = lines.flat_map(|(label, text)| [strings.number(label), strings.number(&text)]).collect();
        let unloaded = if let Subject::Unloaded(_, time) = story.subject { Some(time / 1000) } else { None };
        let (link, init) =
            (story.link.as_ref().map(|(phase, _)| span(phase)), story.init.as_ref().map(|it| span(&it.phase)));
        let (state, is_nested) =
            (strings.number(why::state(story)), story.init.as_ref().is_some_and(|init| init.within != 0));
        classes.push(json!([
            class.name,
            class.loader,
            source,
            state,
            class.size,
            class.checksum,
            span(&story.load),
            link,
            init,
            is_nested,
            unloaded,
            lines
        ]));
    }
    let misses = misses.iter().map(|miss| {
        json!([
            words::dotted(&miss.name),
            miss.request.asked[0],
            span(&miss.phase),
            strings.number(&miss.request.describe())
        ])
    });
    let misses = Value::from_iter(misses);
    let waits = Value::from_iter(waits.iter().map(|(name, phase)| json!([name, span(phase)])));
    let loaders = loaders.iter().map(|(&id, story)| {
        let path: Vec<_> = scene.locations(id).iter().map(|location| entry::show(&location.path)).collect();
        json!({
            "id": id, "name": story.name, "type": story.class, "parent": story.parent, "classes": story.classes, "path": path,
            "made": story.birth.as_ref().map(|birth| birth.origin.to_string()),
            "closed": story.closed.as_ref().map(|closed| closed.origin.to_string()),
            "unloaded": story.unloaded.is_some(),
        })
    });
    // The program's arguments may be secrets, and a report gets passed around.
    let launch = &settings().launch;
    let program = launch.main_class.clone().or(launch.archive.as_deref().map(entry::show));
    let data = json!({
        "program": program, "release": launch.release, "end": end / 1000, "forgotten": forgotten,
        "findings": Value::from_iter(findings.iter().map(Finding::to_json)), "loaders": Value::from_iter(loaders),
        "threads": Value::from_iter(threads), "classes": classes, "misses": misses, "waits": waits, "strings": strings.all,
    });
    // Inside a script element only `<` means anything, and JSON has it only in strings.
    let data = data.to_string().replace('<', "\\u003c");
    let (head, tail) = include_str!("page.html").split_once("/*DATA*/").expect("the page has a place for its data");
    let scripts = [include_str!("page.js"), include_str!("timeline.js"), "start();"].concat();
    [head.replace("/*STYLE*/", include_str!("page.css")), data, tail.replace("/*SCRIPT*/", &scripts)].concat()
}

/// Complete events in the Trace Event Format, which Perfetto and `chrome://tracing` open.
pub(crate) fn trace() -> String {
    let (end, process) = (now(), std::process::id());
    let (stories, chains, misses, waits) = {
        let record = record();
        (stories(&record), why::chains(&record), record.misses.iter().cloned().collect::<Vec<_>>(), waits(&record))
    };
    let (mut events, mut threads, mut sources) = (Vec::new(), BTreeSet::new(), FxHashMap::default());
    let microseconds = |time: Time| time as f64 / 1e3;
    let mut add = |category: &str, name: &str, phase: &Phase, lines: Vec<(&str, String)>| {
        threads.insert((phase.who.id, phase.start, phase.who.name.clone()));
        let event = json!({
            "ph": "X", "cat": category, "name": format!("{category} {name}"), "pid": process, "tid": phase.who.id,
            "ts": microseconds(phase.start), "dur": microseconds(length(phase, end)), "args": Value::from_iter(lines),
        });
        events.push((phase.start, event.to_string()));
    };
    let mut unloads = Vec::new();
    for story in &stories {
        let class = story.subject.identity();
        let source =
            sources.entry(class.source.clone()).or_insert_with(|| show_source(class.source.as_deref())).clone();
        let mut lines = vec![("defined by", record().loader_name(class.loader)), ("from", source)];
        lines.extend(why::describe_request(&record(), story));
        add("load", &class.name, &story.load, lines);
        story.link.iter().for_each(|(phase, _)| add("link", &class.name, phase, Vec::new()));
        story
            .init
            .iter()
            .for_each(|init| add("initialise", &class.name, &init.phase, why::describe_initialization(story, &chains)));
        if let Subject::Unloaded(_, time) = story.subject {
            let name = format!("unload {}", class.name);
            unloads.push((time, json!({ "ph": "i", "s": "p", "cat": "unload", "name": name, "pid": process, "tid": 0, "ts": microseconds(time) }).to_string()));
        }
    }
    for miss in &misses {
        add("miss", &words::dotted(&miss.name), &miss.phase, vec![("needed by", miss.request.describe())]);
    }
    waits.iter().for_each(|(name, phase)| add("wait", name, phase, Vec::new()));
    events.extend(unloads);
    events.sort_by_key(|(start, _)| *start);

    // A thread keeps the last name that it had.
    let names: std::collections::BTreeMap<_, _> = threads.into_iter().map(|(id, _, name)| (id, name)).collect();
    let names = names.into_iter().map(
        |(id, name)| json!({ "ph": "M", "name": "thread_name", "pid": process, "tid": id, "args": { "name": name } }),
    );
    let lines: Vec<_> =
        names.map(|event| event.to_string()).chain(events.into_iter().map(|(_, event)| event)).collect();
    format!("{{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n{}\n]}}\n", lines.join(",\n"))
}
