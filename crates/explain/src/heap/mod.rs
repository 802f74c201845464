//! What keeps an object alive. Everything here runs with the world stopped, and collects nothing, as a collection would
//! change what the program sees of its weak references.

mod path;
mod search;

use jvm_loader::Class;
use jvm_runtime::inspect::Root;
use jvm_runtime::{Obj, Thread, link};
use rustc_hash::FxHashMap;

use self::path::Story;
use self::search::{Found, MOST_OBJECTS, search};
use crate::finding::{Finding, Severity};
use crate::record::{LoaderStory, publish, record};
use crate::settings::Mode;
use crate::words;

pub(crate) const LEAK: &str = "loader-leak";
/// How many markings a closed loader may survive.
const GRACE: u32 = 2;
const MOST_PATHS: usize = 3;

/// What holds the object of a failed cast.
pub(crate) struct Holder {
    pub(crate) path: String,
    /// The static field that the path starts at.
    pub(crate) field: Option<String>,
    /// Whether the class has no other instance that the path could be to.
    pub(crate) is_only: bool,
}

/// One way in which a loader is held.
pub(crate) struct Keeper {
    steps: Vec<String>,
    note: Option<String>,
    pub(crate) fix: String,
}

/// What the heap tells about an error.
#[derive(Default)]
pub(crate) struct Holding {
    /// Of a failed cast.
    pub(crate) object: Option<Holder>,
    /// Of the loader that has a native library.
    pub(crate) loader: Option<Vec<Keeper>>,
}

pub(crate) fn keepers_of_loader(threads: &[&Thread], id: u64) -> Option<Vec<Keeper>> {
    let loader = record().loaders.get(&id).filter(|story| story.birth.is_some())?.loader.clone()?;
    let object = link::loader_object(threads.first()?, &loader)?;
    Some(keepers(threads, id, object, &search_loaders(threads, &[(id, object)]).pop()?))
}

fn search_loaders<'t>(threads: &[&'t Thread], loaders: &[(u64, Obj<'t>)]) -> Vec<Found<'t>> {
    let by_id: FxHashMap<u64, usize> = loaders.iter().enumerate().map(|(index, it)| (it.0, index)).collect();
    let by_object: FxHashMap<Obj<'_>, usize> = loaders.iter().enumerate().map(|(index, it)| (it.1, index)).collect();
    let owner = |object: Obj<'t>| {
        let class = object.as_class().unwrap_or(object.class());
        let as_loader = object.class().is_loader().then(|| by_object.get(&object)).flatten();
        as_loader.or_else(|| by_id.get(&class.definition().loader().id()).filter(|_| !class.is_permanent())).copied()
    };
    search(threads, loaders.len(), owner)
}

fn keepers<'t>(threads: &[&'t Thread], id: u64, loader: Obj<'t>, found: &Found<'t>) -> Vec<Keeper> {
    let mut keepers: Vec<Keeper> = Vec::new();
    for Story { steps, note, fix, .. } in found.paths.iter().map(|path| Story::of(threads, path, Some((id, loader)))) {
        // A running thread has many ways into its own code, and one says it all.
        if keepers.len() < MOST_PATHS && keepers.iter().all(|keeper| keeper.fix != fix) {
            keepers.push(Keeper { steps, note, fix });
        }
    }
    keepers
}

pub(crate) fn describe_keepers(finding: &mut Finding, keepers: &[Keeper]) {
    for (number, Keeper { steps, note, .. }) in keepers.iter().enumerate() {
        for (index, step) in steps.iter().enumerate() {
            let label = if number == 0 { "held by" } else { "and by" };
            if index == 0 { finding.row(label, [step.clone()]) } else { finding.row("", [format!("-> {step}")]) }
        }
        if let Some(note) = note {
            finding.note(note);
        }
    }
}

pub(crate) fn holder_of_instance(threads: &[&Thread], class: &Class) -> Option<Holder> {
    let found = search(threads, 1, |object| (object.class().definition() == class).then_some(0)).pop()?;
    let path = found
        .paths
        .iter()
        .find(|path| matches!(path.root, Root::Class | Root::Thread(_) | Root::Global(_)) || path.objects.len() > 1)?;
    let story = Story::of(threads, path, None);
    Some(Holder { path: story.steps.join(" -> "), field: story.field, is_only: found.targets == 1 })
}

/// After a marking. A loader that only soft references or finalizers keep is looked at again ever more seldom.
pub(crate) fn report_leaks(threads: &[&Thread]) {
    let is_due = |story: &LoaderStory, age: u32| {
        story.closed.as_ref().is_some_and(|closed| !closed.is_reported) && age >= GRACE && age.is_power_of_two()
    };
    for (id, finding) in leaks(threads, is_due) {
        let closed =
            record().loaders.get_mut(&id).and_then(|story| story.closed.as_mut()).map(|it| it.is_reported = true);
        closed.into_iter().for_each(|()| publish(finding.clone(), Mode::All));
    }
}

/// Every closed loader that is strongly reachable now.
pub(crate) fn closed_but_held(threads: &[&Thread]) -> Vec<Finding> {
    leaks(threads, |_, _| true).into_iter().map(|(_, finding)| finding).collect()
}

/// `is_wanted` is given each closed loader, and how many markings it has survived.
fn leaks(threads: &[&Thread], is_wanted: impl Fn(&LoaderStory, u32) -> bool) -> Vec<(u64, Finding)> {
    let suspects: Vec<(u64, Obj<'_>, u32)> = {
        let record = record();
        let suspects = record.loaders.iter().filter_map(|(&id, story)| {
            let age = record.markings - story.closed.as_ref()?.collections;
            let object = link::loader_object(threads.first()?, story.loader.as_ref()?)?;
            is_wanted(story, age).then_some((id, object, age))
        });
        suspects.collect()
    };
    if suspects.is_empty() {
        return Vec::new();
    }
    let found = search_loaders(threads, &suspects.iter().map(|it| (it.0, it.1)).collect::<Vec<_>>());
    let leaks = suspects.iter().zip(found).filter(|(_, found)| !found.paths.is_empty() || !found.is_complete);
    leaks.map(|(&(id, object, age), found)| (id, describe_leak(threads, id, object, age, &found))).collect()
}

fn describe_leak<'t>(threads: &[&'t Thread], id: u64, loader: Obj<'t>, age: u32, found: &Found<'t>) -> Finding {
    let (name, birthplace, story) = {
        let record = record();
        (record.loader_name(id), record.birthplace(id), record.loaders.get(&id).cloned())
    };
    let classes = words::count(story.as_ref().map_or(0, |story| story.classes), "class");
    let details: Vec<_> = birthplace.into_iter().chain([classes]).collect();
    let state = if age == 0 {
        "is still held".into()
    } else {
        format!("has survived {}", words::count(age as usize, "full collection"))
    };
    let title = format!("loader {name} ({}) was closed, but {state}", details.join(", "));
    let mut finding = Finding::new(Severity::Warning, LEAK, title);
    story
        .and_then(|story| story.closed)
        .into_iter()
        .for_each(|closed| finding.row("closed by", [closed.origin.to_string()]));

    let told = keepers(threads, id, loader, found);
    describe_keepers(&mut finding, &told);
    finding.note(match found.references - told.len() {
        _ if !found.is_complete => {
            format!("the search stopped after {MOST_OBJECTS} objects, so other paths are unknown")
        }
        0 => "no other path exists".into(),
        1 => "1 more reference leads to its objects".into(),
        more => format!("{more} more references lead to its objects"),
    });
    for keeper in told {
        finding.fix(keeper.fix);
    }
    finding
}
