//! Each loader's story: where it was made and closed, and what it must agree on with others.

use std::collections::VecDeque;

use jvm_loader::{Class, Loader};
use jvm_runtime::{Global, Obj, Thread, link};
use rustc_hash::FxHashMap;

use super::site::Origin;
use super::{Record, Time, hash, history, now, record};
use crate::words;

/// How many loaders may wait for their first use before the oldest's birthplace is forgotten.
const MOST_UNUSED: usize = 1_000;
/// How many names and birthplaces are counted.
const MOST_COUNTERS: usize = 10_000;

#[derive(Clone)]
pub(crate) struct LoaderStory {
    /// `None` once it is unloaded, and for the boot loader.
    pub(crate) loader: Option<Loader>,
    /// Unlike any other's, such as `'app'` or `URLClassLoader #2`.
    pub(crate) name: String,
    pub(crate) class: String,
    pub(crate) parent: Option<u64>,
    pub(crate) birth: Option<Birth>,
    pub(crate) closed: Option<Closed>,
    pub(crate) unloaded: Option<Time>,
    pub(crate) classes: usize,
    /// Those with an older loader.
    pub(crate) constraints: Vec<Constraint>,
}

#[derive(Clone)]
pub(crate) struct Birth {
    pub(crate) origin: Origin,
    /// Stands for the place.
    pub(crate) key: u64,
    /// How many loaders the place had made, with this one.
    ordinal: u32,
}

#[derive(Clone)]
pub(crate) struct Closed {
    pub(crate) origin: Origin,
    /// The count of markings at that time.
    pub(crate) collections: u32,
    pub(crate) is_reported: bool,
}

/// Why two loaders must agree on a class (JVMS §5.3.4).
#[derive(Clone)]
pub(crate) struct Constraint {
    pub(crate) name: Box<[u8]>,
    pub(crate) user: Class,
    pub(crate) holder: Class,
    pub(crate) member: (Box<[u8]>, Box<[u8]>),
    /// Where `user` linked to the member. `None` means that it overrides it.
    pub(crate) origin: Option<Origin>,
}

#[derive(Default)]
pub(crate) struct Births {
    /// Loaders that the registry has not met. The references are weak.
    unused: VecDeque<(Global, Birth)>,
    counters: FxHashMap<u64, u32>,
}

impl Births {
    fn count(&mut self, key: u64) -> Option<u32> {
        let has_room = self.counters.len() < MOST_COUNTERS || self.counters.contains_key(&key);
        has_room.then(|| *self.counters.entry(key).and_modify(|count| *count += 1).or_insert(1))
    }
}

pub(crate) fn loader_allocated(thread: &Thread, object: Obj<'_>) {
    if object.class().is_boot() && (!jvm_runtime::vm().is_booted() || is_for_reflection(object)) {
        return;
    }
    let origin = Origin::of(thread.activations());
    let key = hash(origin.best().map(|frame| frame.to_string()));
    let weak = Global::weak(Some(object));
    let births = &mut record().births;
    if births.unused.len() == MOST_UNUSED {
        births.unused.pop_front();
    }
    let ordinal = births.count(key).unwrap_or(0);
    births.unused.push_back((weak, Birth { origin, key, ordinal }));
}

fn is_for_reflection(object: Obj<'_>) -> bool {
    object.class().name().ends_with(b"reflect/DelegatingClassLoader")
}

pub(crate) fn loader_tied(thread: &Thread, object: Obj<'_>, loader: &Loader) {
    let class = object.class().external_name();
    let given = loader.description().strip_prefix('\'').and_then(|rest| rest.rsplit_once('\'')).map(|(name, _)| name);
    let name = match (given, class.as_str()) {
        (Some(name), _) => format!("'{name}'"),
        (None, "sun.misc.Launcher$AppClassLoader") => "'app'".into(),
        (None, "sun.misc.Launcher$ExtClassLoader") => "'ext'".into(),
        (None, _) => words::simple(&class).to_owned(),
    };
    let mut record = record();
    let name = match record.births.count(hash(&name)) {
        Some(1) => name,
        Some(ordinal) => format!("{name} #{ordinal}"),
        None => format!("{name} #{}", loader.id()),
    };
    let unused = &mut record.births.unused;
    let birth = unused.iter().rposition(|(weak, _)| weak.get(thread) == Some(object)).and_then(|at| unused.remove(at));
    let story = LoaderStory {
        loader: Some(loader.clone()),
        name,
        class,
        parent: Some(loader.parent().map_or(0, Loader::id)),
        birth: birth.map(|(_, birth)| birth),
        ..LoaderStory::boot()
    };
    record.loaders.insert(loader.id(), story);
}

pub(crate) fn loader_closing(thread: &Thread, object: Obj<'_>) {
    let (id, origin) = (link::loader_of(thread, Some(object)).id(), Origin::of(thread.activations()));
    let mut record = record();
    let collections = record.markings;
    if let Some(story) = record.loaders.get_mut(&id) {
        story.closed.get_or_insert(Closed { origin, collections, is_reported: false });
    }
}

impl LoaderStory {
    pub(super) fn boot() -> LoaderStory {
        LoaderStory {
            loader: None,
            name: "'bootstrap'".into(),
            class: String::new(),
            parent: None,
            birth: None,
            closed: None,
            unloaded: None,
            classes: 0,
            constraints: Vec::new(),
        }
    }

    pub(crate) fn is_application(&self) -> bool {
        matches!(&*self.class, "jdk.internal.loader.ClassLoaders$AppClassLoader" | "sun.misc.Launcher$AppClassLoader")
    }
}

impl Record {
    pub(crate) fn loader_name(&self, id: u64) -> String {
        self.loaders.get(&id).map_or_else(|| "a loader that was unloaded long ago".into(), |story| story.name.clone())
    }

    /// Such as `2nd loader made at Main.java:13`.
    pub(crate) fn birthplace(&self, id: u64) -> Option<String> {
        let Birth { origin, key, ordinal } = self.loaders.get(&id)?.birth.as_ref()?;
        let has_siblings = *ordinal > 0 && self.births.counters.get(key) > Some(&1);
        let which = if has_siblings { format!("{} loader ", words::ordinal(*ordinal)) } else { String::new() };
        Some(format!("{which}made at {}", origin.location()))
    }

    /// The name, and the birthplace if it is known.
    pub(crate) fn describe_loader(&self, id: u64) -> String {
        let name = self.loader_name(id);
        self.birthplace(id).map_or_else(|| name.clone(), |place| format!("{name} ({place})"))
    }

    /// The loader, then its ancestors.
    pub(crate) fn lineage(&self, id: u64) -> Vec<u64> {
        std::iter::successors(Some(id), |id| self.loaders.get(id)?.parent).collect()
    }

    pub(crate) fn loader_unloaded(&mut self, id: u64) {
        let Some(story) = self.loaders.get_mut(&id) else { return };
        (story.loader, story.constraints, story.unloaded) = (None, Vec::new(), Some(now()));
        self.unloaded_loaders.push_back(id);
        if self.unloaded_loaders.len() > history() {
            self.unloaded_loaders.pop_front().and_then(|oldest| self.loaders.remove(&oldest));
        }
    }
}
