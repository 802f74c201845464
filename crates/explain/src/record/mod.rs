//! What is kept for each class and loader. It refers to no Java object strongly, and what is over sits in rings.

pub(crate) mod incident;
mod loaders;
mod lookups;
pub(crate) mod site;
pub(crate) mod track;

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, LazyLock};

use jvm_loader::{Cause, Class};
use parking_lot::{Mutex, MutexGuard};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use self::incident::{Failure, Incident};
pub(crate) use self::loaders::{Births, Constraint, LoaderStory, loader_allocated, loader_closing, loader_tied};
pub(crate) use self::lookups::{Lookup, service_lookup};
use self::site::Origin;
use crate::finding::Finding;
use crate::settings::{Mode, settings};

/// How many unloaded classes, unloaded loaders, failed searches and waits are remembered, of each.
const HISTORY: usize = 2_000;
/// The same, when an option asks for them at exit.
const LONG_HISTORY: usize = 100_000;
/// How many errors, findings and look-ups of services are remembered, of each.
const MOST_FINDINGS: usize = 200;
/// How many findings are known not to be news. Past it, one may be repeated.
const MOST_KNOWN: usize = 20_000;

/// Nanoseconds since the VM was created.
pub(crate) type Time = u64;

#[derive(Default)]
pub(crate) struct Record {
    pub(crate) classes: FxHashMap<Class, Box<Story>>,
    pub(crate) unloaded: Ring<Box<Story>>,
    pub(crate) loaders: BTreeMap<u64, LoaderStory>,
    unloaded_loaders: VecDeque<u64>,
    pub(crate) births: Births,
    pub(crate) misses: Ring<Arc<Miss>>,
    /// The initialisations in progress, each with its thread.
    pub(crate) initializing: Vec<(Arc<Who>, Class)>,
    /// By the waiting thread.
    pub(crate) waiting: BTreeMap<u64, Wait>,
    pub(crate) waits: Ring<(String, Phase)>,
    pub(crate) incidents: VecDeque<Arc<Incident>>,
    pub(crate) findings: VecDeque<Finding>,
    /// The latest for each service and loader. Kept only when something is explained.
    pub(crate) lookups: VecDeque<Lookup>,
    known: FxHashSet<u64>,
    /// Where JNI made each global reference, by its slot. Kept only when leaks are looked for.
    pub(crate) globals: FxHashMap<usize, Origin>,
    pub(crate) markings: u32,
    pub(crate) defined: u64,
}

/// The latest of many.
pub(crate) struct Ring<T> {
    items: VecDeque<T>,
    pub(crate) forgotten: usize,
}

/// A thread, under the name that it had at the time.
pub(crate) struct Who {
    pub(crate) id: u64,
    pub(crate) name: String,
}

/// A stretch of one thread's time.
#[derive(Clone)]
pub(crate) struct Phase {
    pub(crate) who: Arc<Who>,
    pub(crate) start: Time,
    /// `None` while it lasts.
    pub(crate) total: Option<Time>,
    /// Without the phases inside it.
    pub(crate) own: Time,
}

/// One class's life.
#[derive(Clone)]
pub(crate) struct Story {
    /// Counts from one, in order of definition.
    pub(crate) serial: u64,
    pub(crate) subject: Subject,
    pub(crate) request: Request,
    pub(crate) load: Phase,
    /// The latest attempt, and whether it succeeded.
    pub(crate) link: Option<(Phase, bool)>,
    pub(crate) init: Option<Initialization>,
}

#[derive(Clone)]
pub(crate) enum Subject {
    Loaded(Class),
    Unloaded(Arc<Identity>, Time),
}

pub(crate) struct Identity {
    pub(crate) name: String,
    pub(crate) loader: u64,
    pub(crate) source: Option<String>,
    pub(crate) size: usize,
    /// The CRC-32 that a jar lists for it.
    pub(crate) checksum: u32,
}

/// Who asked for a class, and which loaders heard of it.
#[derive(Clone)]
pub(crate) struct Request {
    pub(crate) need: Need,
    /// The subclass that is being defined, or the class that is being verified.
    pub(crate) on_behalf: Option<Box<[u8]>>,
    pub(crate) origin: Origin,
    /// In order. It is never empty.
    pub(crate) asked: SmallVec<[u64; 3]>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Need {
    Vm(Cause),
    /// Java code called `loadClass`.
    LoadClass,
    /// Java code handed over a class file.
    Define,
}

#[derive(Clone)]
pub(crate) struct Initialization {
    pub(crate) phase: Phase,
    pub(crate) cause: Cause,
    pub(crate) origin: Origin,
    /// The serial number of the class whose initialisation led to this one, or zero.
    pub(crate) within: u64,
    pub(crate) failure: Option<Arc<Failure>>,
}

/// A search that found no class.
pub(crate) struct Miss {
    pub(crate) name: Box<[u8]>,
    pub(crate) request: Request,
    pub(crate) phase: Phase,
}

/// A thread that is blocked until another has initialised a class.
#[derive(Clone)]
pub(crate) struct Wait {
    pub(crate) who: Arc<Who>,
    pub(crate) class: Class,
    pub(crate) cause: Cause,
    pub(crate) origin: Origin,
    pub(crate) since: Time,
    /// The static field whose value the thread's innermost initialiser is computing.
    pub(crate) assigning: Option<String>,
}

/// Never hold it across anything that takes `&mut Thread`.
pub(crate) fn record() -> MutexGuard<'static, Record> {
    static RECORD: LazyLock<Mutex<Record>> = LazyLock::new(|| {
        let mut record = Record::default();
        record.classes.reserve(800);
        record.loaders.insert(0, LoaderStory::boot());
        Mutex::new(record)
    });
    RECORD.lock()
}

pub(crate) fn now() -> Time {
    let elapsed = jvm_runtime::vm().started.elapsed();
    elapsed.as_secs() * 1_000_000_000 + u64::from(elapsed.subsec_nanos())
}

pub(crate) fn hash(value: impl std::hash::Hash) -> u64 {
    std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, value)
}

/// Keeps a finding unless it is an old one, and prints it if the mode is at least `threshold`.
pub(crate) fn publish(finding: Finding, threshold: Mode) {
    if record().keep(&finding) && settings().mode >= threshold {
        finding.print();
    }
}

fn history() -> usize {
    if settings().options.wants_history() { LONG_HISTORY } else { HISTORY }
}

impl Record {
    /// Whether this is the first time that `key` is given.
    pub(crate) fn is_news(&mut self, key: impl std::hash::Hash) -> bool {
        if self.known.len() == MOST_KNOWN {
            self.known.clear();
        }
        self.known.insert(hash(key))
    }

    /// Gives whether the finding is news.
    pub(crate) fn keep(&mut self, finding: &Finding) -> bool {
        let is_news = self.is_news((&finding.kind, &finding.title));
        if is_news {
            self.findings.drain(..self.findings.len().saturating_sub(MOST_FINDINGS - 1));
            self.findings.push_back(finding.clone());
        }
        is_news
    }

    /// Keeps a finding in place of a milder one that says the same.
    pub(crate) fn escalate(&mut self, finding: &Finding) {
        if !self.keep(finding) {
            let same = self.findings.iter_mut().filter(|kept| kept.title == finding.title);
            same.for_each(|kept| kept.severity = finding.severity);
        }
    }

    pub(crate) fn story(&self, class: &Class) -> Option<Story> {
        self.classes.get(class).map(|story| Story::clone(story))
    }

    /// Of loaded and unloaded classes, in no order.
    pub(crate) fn stories(&self) -> impl Iterator<Item = &Story> {
        self.classes.values().chain(self.unloaded.iter()).map(Box::as_ref)
    }

    /// The loaded classes that have this internal name, oldest first.
    pub(crate) fn classes_named(&self, name: &[u8]) -> Vec<Class> {
        let mut named: Vec<_> = self.classes.iter().filter(|(class, _)| class.name() == name).collect();
        named.sort_by_key(|(_, story)| story.serial);
        named.into_iter().map(|(class, _)| class.clone()).collect()
    }

    pub(crate) fn latest_miss(&self, name: &[u8]) -> Option<Arc<Miss>> {
        self.misses.iter().rfind(|miss| *miss.name == *name).cloned()
    }
}

impl<T> Ring<T> {
    pub(crate) fn push(&mut self, item: T) {
        if self.items.len() >= history() {
            self.items.pop_front();
            self.forgotten += 1;
        }
        self.items.push_back(item);
    }

    /// Oldest first.
    pub(crate) fn iter(&self) -> impl DoubleEndedIterator<Item = &T> {
        self.items.iter()
    }
}

impl<T> Default for Ring<T> {
    fn default() -> Ring<T> {
        Ring { items: VecDeque::new(), forgotten: 0 }
    }
}

impl Subject {
    pub(crate) fn name(&self) -> String {
        match self {
            Subject::Loaded(class) => class.external_name(),
            Subject::Unloaded(identity, _) => identity.name.clone(),
        }
    }

    pub(crate) fn identity(&self) -> Arc<Identity> {
        match self {
            Subject::Loaded(class) => Arc::new(Identity {
                name: class.external_name(),
                loader: class.loader().id(),
                source: class.source().map(String::from),
                size: class.bytes().len(),
                checksum: crc32fast::hash(class.bytes()),
            }),
            Subject::Unloaded(identity, _) => identity.clone(),
        }
    }
}

impl Request {
    /// Such as `Main.main (Main.java:4), at invokestatic`.
    pub(crate) fn describe(&self) -> String {
        let Request { need, on_behalf, origin, .. } = self;
        let other = on_behalf.as_deref().map(crate::words::dotted);
        match (*need, other) {
            (Need::Vm(Cause::Supertype), Some(other)) => format!("its subtype {other}, loaded for {origin}"),
            (Need::Vm(Cause::Verification), Some(other)) => format!("the verifier, checking {other} for {origin}"),
            (Need::Vm(Cause::NestHost), _) => format!("an access check in {origin}"),
            (Need::Vm(Cause::Vm), _) if origin.at.is_some() => format!("the VM, during {origin}"),
            (Need::Vm(Cause::Reflection), _) => format!("{origin}, by reflection"),
            (Need::LoadClass, _) => format!("{origin}, with loadClass"),
            (Need::Define, _) => format!("{origin}, which supplied its bytes"),
            (Need::Vm(_), _) => match origin.innermost().filter(|_| origin.caller.is_none()).and_then(|at| at.mnemonic)
            {
                Some(mnemonic) => format!("{origin}, at {mnemonic}"),
                None => origin.to_string(),
            },
        }
    }
}

/// The active use that makes a thread initialise `class`, such as `new Metre() in Unit.<clinit> (Main.java:54)`.
pub(crate) fn describe_use(class: &str, cause: Cause, origin: &Origin) -> String {
    let member = origin.innermost().and_then(|at| at.member.clone());
    match (cause, member) {
        (Cause::New, _) => format!("new {class}() in {origin}"),
        (Cause::StaticCall, Some(method)) => format!("the call of {class}.{method} in {origin}"),
        (Cause::StaticField, Some(field)) => format!("the use of {class}.{field} in {origin}"),
        (Cause::Supertype, _) => format!("a subtype's initialisation, which {origin} started"),
        (Cause::MainClass, _) => "the launcher, as it is the main class".into(),
        (Cause::Reflection, _) => format!("reflection in {origin}"),
        (Cause::MethodHandle, _) => format!("a method handle in {origin}"),
        (Cause::Vm, _) if origin.at.is_some() => format!("the VM, during {origin}"),
        _ => origin.to_string(),
    }
}
