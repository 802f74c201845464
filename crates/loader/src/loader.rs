//! A class loader's records: the classes it has loaded, and those it is working on.

use std::fmt;
use std::mem::{Discriminant, discriminant};
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Weak};

use bytes::Bytes;
use parking_lot::{Condvar, Mutex, RwLock};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::dictionary::Dictionary;
use crate::handle::handle;
use crate::module::ModuleTable;
use crate::registry::Policy;
use crate::{Class, Host, Module, ThreadId};

pub(crate) const BOOT_ID: u64 = 0;

/// A class loader.
#[derive(Clone)]
pub struct Loader(pub(crate) Arc<LoaderData>);
handle!(Loader);

/// What the registry must know about a new loader.
#[derive(Clone, Debug, Default)]
pub struct LoaderOptions {
    /// Several threads may load through it at once.
    pub parallel_capable: bool,
    /// It is the platform or the application loader, whose parents messages leave out.
    pub builtin: bool,
    /// It is the platform loader, which may define classes in `java.*`.
    pub trusted: bool,
    /// It is a `DelegatingClassLoader`: it holds a generated reflection accessor, and its parent loads for it.
    pub reflection: bool,
    /// Its parent. `None` stands for the boot loader.
    pub parent: Option<Loader>,
}

pub(crate) struct LoaderData {
    tag: AtomicUsize,
    id: u64,
    description: Box<str>,
    pub(crate) options: LoaderOptions,
    pub(crate) policy: Arc<Policy>,
    unnamed: Module,
    pub(crate) modules: RwLock<ModuleTable>,
    pub(crate) classes: RwLock<Classes>,
    /// The other loaders that have recorded a class of this one. Not kept for the boot loader, which never dies.
    pub(crate) initiators: Mutex<FxHashMap<u64, Weak<LoaderData>>>,
    pending: Mutex<Vec<Pending>>,
    pending_ended: Condvar,
}

#[derive(Default)]
pub(crate) struct Classes {
    /// Every class that this loader is an initiating loader of (JVMS §5.3).
    pub(crate) initiated: Dictionary,
    pub(crate) hidden: FxHashSet<Class>,
}

struct Pending {
    name: Bytes,
    thread: ThreadId,
    step: Step,
}

/// What a thread is doing to a class that its loader has no record of yet.
#[derive(Clone)]
pub(crate) enum Step {
    /// Calling `loadClass` on a loader that is not parallel capable.
    Asking,
    /// Loading the supertype that has this name.
    Supertype(Bytes),
    /// Having the host create it. Only one thread at a time gets this far.
    Publishing,
}

/// Who is working on a class, as one thread sees it.
pub(crate) enum Activity {
    Nobody,
    /// That thread is, so asking again would never end.
    Own,
    /// Other threads are. One of them may be loading the supertype that has this name.
    Others(Option<Bytes>),
}

/// Ends a [`Step`] when dropped. It holds no lock.
pub(crate) struct Placeholder<'a> {
    loader: &'a Loader,
    name: Bytes,
    thread: ThreadId,
    step: Discriminant<Step>,
}

impl Loader {
    pub(crate) fn new(id: u64, description: String, options: LoaderOptions, policy: Arc<Policy>) -> Loader {
        Loader(Arc::new_cyclic(|this| LoaderData {
            tag: AtomicUsize::new(0),
            id,
            description: description.into(),
            options,
            policy,
            unnamed: Module::new(None, this.clone(), id),
            modules: RwLock::default(),
            classes: RwLock::default(),
            initiators: Mutex::default(),
            pending: Mutex::default(),
            pending_ended: Condvar::new(),
        }))
    }

    /// A number that no other loader of this registry has had. The boot loader's is zero.
    pub fn id(&self) -> u64 {
        self.0.id
    }

    /// How messages name this loader, such as `'app'` or `'bootstrap'`.
    pub fn description(&self) -> &str {
        &self.0.description
    }

    /// Whether this is the boot loader.
    pub fn is_boot(&self) -> bool {
        self.0.id == BOOT_ID
    }

    /// The options that it was created with.
    pub fn options(&self) -> &LoaderOptions {
        &self.0.options
    }

    /// Its parent, if it was given one.
    pub fn parent(&self) -> Option<&Loader> {
        self.0.options.parent.as_ref()
    }

    /// Its unnamed module.
    pub fn unnamed_module(&self) -> &Module {
        &self.0.unnamed
    }

    /// The named module of this loader that has `package`, which is in internal form.
    pub fn module_of_package(&self, package: &[u8]) -> Option<Module> {
        self.0
            .modules
            .read()
            .packages
            .get(package)
            .map(|entry| &entry.module)
            .filter(|module| module.is_named())
            .cloned()
    }

    /// The classes that this loader has defined, hidden ones included and array classes not.
    pub fn defined_classes(&self) -> Vec<Class> {
        let classes = self.0.classes.read();
        let named = classes.initiated.iter().filter(|class| class.loader() == self);
        named.chain(&classes.hidden).cloned().collect()
    }

    /// The classes that this loader is recorded as an initiating loader of.
    pub fn initiated_classes(&self) -> Vec<Class> {
        self.0.classes.read().initiated.iter().cloned().collect()
    }

    pub(crate) fn downgrade(&self) -> Weak<LoaderData> {
        Arc::downgrade(&self.0)
    }

    pub(crate) fn recorded(&self, name: &[u8]) -> Option<Class> {
        self.0.classes.read().initiated.get(name).cloned()
    }

    /// Whether `package` is reserved for the platform's own loaders.
    pub(crate) fn prohibits(&self, package: &[u8]) -> bool {
        !self.0.options.trusted && (package == b"java" || package.starts_with(b"java/"))
    }

    /// Whether `other` is this loader or one of its ancestors.
    pub(crate) fn descends_from(&self, other: &Loader) -> bool {
        other.is_boot() || std::iter::successors(Some(self), |loader| loader.parent()).any(|loader| loader == other)
    }

    pub(crate) fn activity(&self, name: &[u8], thread: ThreadId) -> Activity {
        let mut activity = Activity::Nobody;
        for pending in self.0.pending.lock().iter().filter(|pending| pending.name == name) {
            match (&pending.step, &activity) {
                _ if pending.thread == thread => return Activity::Own,
                (Step::Supertype(supertype), _) => activity = Activity::Others(Some(supertype.clone())),
                (_, Activity::Nobody) => activity = Activity::Others(None),
                _ => {}
            }
        }
        activity
    }

    /// Blocks until no thread is working on `name`, or the loader has a record of it.
    pub(crate) fn wait_for(&self, name: &[u8]) {
        let is_unfinished =
            |all: &mut Vec<Pending>| all.iter().any(|pending| pending.name == name) && self.recorded(name).is_none();
        self.0.pending_ended.wait_while(&mut self.0.pending.lock(), is_unfinished);
    }

    /// How many classes `thread` is loading supertypes for.
    pub(crate) fn nesting(&self, thread: ThreadId) -> usize {
        self.0
            .pending
            .lock()
            .iter()
            .filter(|pending| pending.thread == thread && matches!(pending.step, Step::Supertype(_)))
            .count()
    }

    /// Starts a step, unless the calling thread is already in that step for that name.
    pub(crate) fn begin<H: Host>(&self, host: &mut H, name: &Bytes, step: Step) -> Option<Placeholder<'_>> {
        let (thread, kind) = (host.thread(), discriminant(&step));
        let same = |pending: &Pending| discriminant(&pending.step) == kind && pending.name == name;
        loop {
            let mut pending = self.0.pending.lock();
            if pending.iter().any(|pending| same(pending) && pending.thread == thread) {
                return None;
            }
            if !matches!(step, Step::Publishing) || !pending.iter().any(same) {
                pending.push(Pending { name: name.clone(), thread, step });
                return Some(Placeholder { loader: self, name: name.clone(), thread, step: kind });
            }
            drop(pending);
            host.blocking(|| self.0.pending_ended.wait_while(&mut self.0.pending.lock(), |all| all.iter().any(same)));
        }
    }
}

impl Drop for Placeholder<'_> {
    fn drop(&mut self) {
        let data = &self.loader.0;
        data.pending.lock().retain(|other| {
            other.thread != self.thread || discriminant(&other.step) != self.step || other.name != self.name
        });
        data.pending_ended.notify_all();
    }
}

impl fmt::Debug for Loader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.description())
    }
}
