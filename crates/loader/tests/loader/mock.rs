//! A host whose loaders serve class files from memory, and which logs what it is asked.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use jvm_classfile::access::*;
use jvm_loader::*;

use crate::builder::{OBJECT, Spec, class, interface};

pub type Outcome<T> = Result<T, LinkError>;
type Hook<'a> = Arc<dyn Fn(&mut Mock<'a>, &str) -> Outcome<()> + Send + Sync + 'a>;

pub struct World {
    pub registry: Registry,
    files: Mutex<HashMap<(u64, Vec<u8>), Bytes>>,
    log: Mutex<Vec<String>>,
    threads: AtomicU64,
}

impl World {
    pub fn new() -> World {
        World::with(Config::default())
    }

    /// Without boot sources, it makes the few boot classes that are always needed.
    pub fn with(config: Config) -> World {
        let is_bare = config.boot_sources.is_empty();
        let registry = Registry::new(config);
        let world = World { registry, files: Mutex::default(), log: Mutex::default(), threads: AtomicU64::new(1) };
        let object = class(OBJECT).method(PROTECTED | NATIVE, "clone", "()Ljava/lang/Object;");
        for spec in
            [object, interface("java/lang/Cloneable"), interface("java/io/Serializable")].iter().filter(|_| is_bare)
        {
            world.host().define(world.registry.boot_loader(), spec).unwrap();
        }
        world.take_log("");
        world
    }

    /// A loader that serves `specs` itself, and asks its parent for the rest.
    pub fn loader(&self, name: &str, parent: Option<&Loader>, specs: &[Spec]) -> Loader {
        let options = LoaderOptions { parallel_capable: true, parent: parent.cloned(), ..LoaderOptions::default() };
        let loader = self.registry.new_loader(format!("'{name}'"), options);
        for spec in specs {
            self.serve(&loader, &spec.name, spec.bytes());
        }
        loader
    }

    pub fn serve(&self, loader: &Loader, name: &str, bytes: Vec<u8>) {
        self.files.lock().unwrap().insert((loader.id(), name.into()), bytes.into());
    }

    pub fn host(&self) -> Mock<'_> {
        Mock {
            world: self,
            thread: ThreadId(self.threads.fetch_add(1, Ordering::Relaxed)),
            hook: Arc::new(|_, _| Ok(())),
        }
    }

    /// Empties the log, and gives the subjects of its entries that start with `verb`.
    pub fn take_log(&self, verb: &str) -> Vec<String> {
        let log = std::mem::take(&mut *self.log.lock().unwrap());
        log.iter().filter_map(|entry| Some(entry.strip_prefix(verb)?.trim().to_owned())).collect()
    }
}

pub struct Mock<'a> {
    world: &'a World,
    thread: ThreadId,
    hook: Hook<'a>,
}

impl<'a> Mock<'a> {
    /// Runs `hook` after each log entry. It stands for the Java code that the host would run.
    pub fn on(self, hook: impl Fn(&mut Mock<'a>, &str) -> Outcome<()> + Send + Sync + 'a) -> Mock<'a> {
        Mock { hook: Arc::new(hook), ..self }
    }

    pub fn define(&mut self, loader: &Loader, spec: &Spec) -> Outcome<Class> {
        self.world.registry.define(self, loader, Definition { bytes: spec.bytes().into(), ..Definition::default() })
    }

    pub fn define_hidden(&mut self, loader: &Loader, spec: &Spec, nest_host: Option<&Class>) -> Class {
        let hidden = Some(Hidden { nest_host: nest_host.cloned(), strong: false, anonymous: false });
        let definition = Definition { bytes: spec.bytes().into(), hidden, ..Definition::default() };
        self.world.registry.define(self, loader, definition).unwrap()
    }

    pub fn load(&mut self, loader: &Loader, name: &str) -> Outcome<Class> {
        let class = self.world.registry.load(self, loader, name.as_bytes(), Cause::Vm)?;
        class.ok_or_else(|| self.missing_class(name.as_bytes(), None))
    }

    pub fn initialize(&mut self, loader: &Loader, name: &str) -> Outcome<Class> {
        let class = self.load(loader, name)?;
        self.world.registry.initialize(self, &class, Cause::New).map(|()| class)
    }

    fn note(&mut self, verb: &str, subject: &[u8]) -> Outcome<()> {
        let entry = format!("{verb} {}", subject.escape_ascii());
        self.world.log.lock().unwrap().push(entry.clone());
        self.hook.clone()(self, &entry)
    }
}

impl Host for Mock<'_> {
    type Error = LinkError;

    fn thread(&self) -> ThreadId {
        self.thread
    }

    fn raise(&mut self, error: LinkError) -> LinkError {
        error
    }

    fn load_class(&mut self, loader: &Loader, name: &[u8]) -> Outcome<Option<Class>> {
        self.note("ask", name)?;
        let registry = &self.world.registry;
        let file = self.world.files.lock().unwrap().get(&(loader.id(), name.to_vec())).cloned();
        match (registry.find_loaded(loader, name), file, loader.parent()) {
            (Some(class), ..) => Ok(Some(class)),
            (_, Some(bytes), _) => {
                registry.define(self, loader, Definition { name: Some(name), bytes, ..Definition::default() }).map(Some)
            }
            (.., Some(parent)) => self.load_class(parent, name),
            _ => registry.load(self, registry.boot_loader(), name, Cause::Reflection),
        }
    }

    fn missing_class(&mut self, name: &[u8], cause: Option<LinkError>) -> LinkError {
        cause.unwrap_or_else(|| LinkError::new(ErrorKind::NoClassDefFound, String::from_utf8_lossy(name)))
    }

    fn class_created(&mut self, class: &Class, _: usize) -> Outcome<()> {
        self.note("created", class.name())
    }

    fn class_defined(&mut self, class: &Class) -> Outcome<()> {
        self.note("defined", class.name())
    }

    fn class_initiated(&mut self, _: &Loader, class: &Class) -> Outcome<()> {
        self.note("initiated", class.name())
    }

    fn verify(&mut self, class: &Class) -> Outcome<()> {
        self.note("verify", class.name())
    }

    fn prepare(&mut self, class: &Class) -> Outcome<()> {
        self.note("prepare", class.name())
    }

    fn run_initializer(&mut self, class: &Class) -> Outcome<()> {
        self.note("clinit", class.name())
    }

    fn initialization_ended(&mut self, class: &Class, error: Option<&LinkError>) {
        self.note(if error.is_some() { "failed" } else { "ready" }, class.name()).unwrap();
    }

    fn initialization_failed_earlier(&mut self, class: &Class) -> LinkError {
        LinkError::new(ErrorKind::NoClassDefFound, format!("Could not initialize class {class:?}"))
    }

    fn blocking<R>(&mut self, wait: impl FnOnce() -> R) -> R {
        self.note("block", b"").unwrap();
        wait()
    }

    fn dismiss(&mut self, error: LinkError) -> Outcome<String> {
        Ok(error.to_string())
    }
}
