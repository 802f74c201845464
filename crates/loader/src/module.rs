//! Run-time modules: their packages, and who reads and exports what (JVMS §5.3.6).

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::error::link_error;
use crate::handle::handle;
use crate::loader::LoaderData;
use crate::{LinkError, Loader, Registry, names};

pub(crate) const JAVA_BASE: &str = "java.base";

/// A named module, or a loader's unnamed module.
#[derive(Clone)]
pub struct Module(pub(crate) Arc<ModuleData>);
handle!(Module);

pub(crate) struct ModuleData {
    tag: AtomicUsize,
    name: Option<Box<str>>,
    loader: Weak<LoaderData>,
    pub(crate) loader_id: u64,
    /// Set when the module is defined, which for `java.base` is long after it is created.
    details: OnceLock<Details>,
    /// `jrt:/name`, shared by all classes that the boot loader reads from the image.
    image_url: OnceLock<Arc<str>>,
    reads_all_unnamed: AtomicBool,
    edges: Mutex<Edges>,
}

struct Details {
    open: bool,
    version: Option<Box<str>>,
    location: Option<Box<str>>,
}

#[derive(Default)]
struct Edges {
    /// What this module has to do with each other module.
    outgoing: FxHashMap<Module, Edge>,
    /// The modules whose `outgoing` mentions this one, so that unloading need not search for them.
    incoming: FxHashSet<Module>,
}

#[derive(Default)]
struct Edge {
    reads: bool,
    exports: Vec<Arc<[u8]>>,
}

/// A loader's named modules, and every package that it has a module or a class for.
#[derive(Default)]
pub(crate) struct ModuleTable {
    pub(crate) named: Vec<Module>,
    pub(crate) packages: FxHashMap<Arc<[u8]>, Package>,
}

pub(crate) struct Package {
    pub(crate) module: Module,
    exported_to_all: bool,
    exported_to_unnamed: bool,
    /// Where the boot loader found the package's first class.
    pub(crate) boot_source: Option<Arc<str>>,
}

impl Package {
    pub(crate) fn new(module: Module) -> Package {
        Package { module, exported_to_all: false, exported_to_unnamed: false, boot_source: None }
    }
}

/// Whom a package is exported to.
#[derive(Clone, Copy, Debug)]
pub enum ExportTo<'a> {
    /// Every module.
    All,
    /// Every unnamed module.
    AllUnnamed,
    /// One module.
    Module(&'a Module),
}

impl Registry {
    /// Defines a named module, with the checks of `JVM_DefineModule`. Package names may use dots or slashes.
    ///
    /// The module `java.base` exists from the start. Defining it completes and returns that same module.
    ///
    /// # Errors
    /// If a name is not allowed, or the loader already has the module or one of its packages.
    pub fn define_module(
        &self,
        loader: &Loader,
        name: &str,
        open: bool,
        version: Option<&str>,
        location: Option<&str>,
        packages: impl IntoIterator<Item = impl AsRef<[u8]>>,
    ) -> Result<Module, LinkError> {
        let is_base = name == JAVA_BASE;
        if loader.0.options.reflection {
            return Err(link_error!(IllegalArgument, "Class loader is an invalid delegating class loader"));
        }
        if is_base && !loader.is_boot() {
            return Err(link_error!(IllegalArgument, "Class loader must be the boot class loader"));
        }
        let packages: Vec<Arc<[u8]>> = packages.into_iter().map(|package| internal(package.as_ref())).collect();
        for package in &packages {
            if !jvm_classfile::descriptor::is_class_name(package) {
                let package = names::text(package);
                return Err(link_error!(IllegalArgument, "Invalid package name: {package} for module: {name}"));
            }
            if loader.prohibits(package) {
                return Err(link_error!(
                    IllegalArgument,
                    "Class loader (instance of): {} tried to define prohibited package name: {}",
                    loader.description(),
                    names::external(package)
                ));
            }
        }

        let mut table = loader.0.modules.write();
        if table.named.iter().any(|module| module.name() == Some(name)) {
            let kind = if is_base { crate::ErrorKind::Internal } else { crate::ErrorKind::IllegalState };
            return Err(LinkError::new(kind, format!("Module {name} is already defined")));
        }
        let early = self.early_modules.iter().find(|module| loader.is_boot() && module.name() == Some(name));
        let module = early.cloned().unwrap_or_else(|| Module::new(Some(name), loader.downgrade(), loader.id()));
        for package in &packages {
            let Some(existing) = table.packages.get(package).filter(|existing| existing.module != module) else {
                continue;
            };
            let place = match existing.module.name() {
                Some(other) => format!("another module, {other},"),
                None => "the unnamed module".to_owned(),
            };
            return Err(link_error!(
                IllegalState,
                "Package {} for module {name} is already in {place} defined to the class loader",
                names::text(package)
            ));
        }
        module.0.details.get_or_init(|| Details {
            open,
            version: version.map(Box::from),
            location: location.map(Box::from),
        });
        table.packages.reserve(packages.len());
        for package in packages {
            table.packages.entry(package).or_insert_with(|| Package::new(module.clone()));
        }
        table.named.push(module.clone());
        Ok(module)
    }

    /// Makes `from` read `to`, or every unnamed module if `to` is `None`.
    pub fn add_reads(&self, from: &Module, to: Option<&Module>) {
        match to {
            None => from.0.reads_all_unnamed.store(true, Ordering::Release),
            Some(to) if !from.reads(to) => from.update_edge(to, |edge| edge.reads = true),
            Some(_) => {}
        }
    }

    /// Exports one of `from`'s packages, whose name may use dots or slashes. Unnamed and open modules already export all.
    ///
    /// # Errors
    /// `IllegalArgumentException` if the package is not in `from`.
    pub fn add_exports(&self, from: &Module, package: &[u8], to: ExportTo<'_>) -> Result<(), LinkError> {
        let (Some(name), false, Some(loader)) = (from.name(), from.is_open(), from.loader()) else { return Ok(()) };
        let package = internal(package);
        let role = if matches!(to, ExportTo::AllUnnamed) { "module" } else { "from_module" };
        let mut table = loader.0.modules.write();
        let Some(entry) = table.packages.get_mut(&package) else {
            return Err(link_error!(IllegalArgument, "Package {} not found in {role} {name}", names::text(&package)));
        };
        if entry.module != *from {
            return Err(link_error!(
                IllegalArgument,
                "Package: {} found in module {}, not in {role}: {name}",
                names::text(&package),
                entry.module.name().unwrap_or("unnamed module")
            ));
        }
        match to {
            ExportTo::All => entry.exported_to_all = true,
            ExportTo::AllUnnamed => entry.exported_to_unnamed = true,
            ExportTo::Module(to) if to == from || entry.exported_to_all => {}
            ExportTo::Module(to) => from.update_edge(to, |edge| {
                if !edge.exports.contains(&package) {
                    edge.exports.push(package);
                }
            }),
        }
        Ok(())
    }

    /// Ends the start-up phase in which the boot loader sees no module but `java.base`, and no module access is checked.
    pub fn finish_module_boot(&self) {
        self.boot.0.policy.modules_booted.store(true, Ordering::Release);
    }

    pub(crate) fn modules_booted(&self) -> bool {
        self.boot.0.policy.modules_booted.load(Ordering::Acquire)
    }

    /// The module `java.base`.
    pub fn java_base(&self) -> &Module {
        &self.java_base
    }
}

impl Module {
    pub(crate) fn new(name: Option<&str>, loader: Weak<LoaderData>, loader_id: u64) -> Module {
        Module(Arc::new(ModuleData {
            tag: AtomicUsize::new(0),
            name: name.map(Box::from),
            loader,
            loader_id,
            details: OnceLock::new(),
            image_url: OnceLock::new(),
            reads_all_unnamed: AtomicBool::new(false),
            edges: Mutex::default(),
        }))
    }

    /// The module's name, unless it is an unnamed module.
    pub fn name(&self) -> Option<&str> {
        self.0.name.as_deref()
    }

    /// Whether the module has a name.
    pub fn is_named(&self) -> bool {
        self.0.name.is_some()
    }

    /// The version that the module was defined with.
    pub fn version(&self) -> Option<&str> {
        self.0.details.get()?.version.as_deref()
    }

    /// The location that the module was defined with.
    pub fn location(&self) -> Option<&str> {
        self.0.details.get()?.location.as_deref()
    }

    /// Whether the module was defined as open.
    pub fn is_open(&self) -> bool {
        self.0.details.get().is_some_and(|details| details.open)
    }

    /// The module's loader, unless that has been unloaded and dropped.
    pub fn loader(&self) -> Option<Loader> {
        self.0.loader.upgrade().map(Loader)
    }

    /// Whether this module reads `other`.
    pub fn reads(&self, other: &Module) -> bool {
        self == other
            || !self.is_named()
            || other.name() == Some(JAVA_BASE)
            || (!other.is_named() && self.0.reads_all_unnamed.load(Ordering::Acquire))
            || self.0.edges.lock().outgoing.get(other).is_some_and(|edge| edge.reads)
    }

    /// Whether this module exports `package`, in internal form, to `other`.
    pub fn exports(&self, package: &[u8], other: &Module) -> bool {
        if self == other || !self.is_named() || self.is_open() {
            return true;
        }
        let unqualified = self.loader().is_some_and(|loader| {
            loader.0.modules.read().packages.get(package).is_some_and(|entry| {
                entry.module == *self && (entry.exported_to_all || (entry.exported_to_unnamed && !other.is_named()))
            })
        });
        let names_package = |edge: &Edge| edge.exports.iter().any(|exported| **exported == *package);
        unqualified || self.0.edges.lock().outgoing.get(other).is_some_and(names_package)
    }

    pub(crate) fn is_defined(&self) -> bool {
        self.0.details.get().is_some()
    }

    pub(crate) fn image_url(&self) -> Arc<str> {
        self.0.image_url.get_or_init(|| format!("jrt:/{}", self.name().unwrap_or_default()).into()).clone()
    }

    fn update_edge(&self, to: &Module, update: impl FnOnce(&mut Edge)) {
        update(self.0.edges.lock().outgoing.entry(to.clone()).or_default());
        to.0.edges.lock().incoming.insert(self.clone());
    }

    /// Removes every edge to and from this module.
    pub(crate) fn disconnect(&self) {
        let edges = std::mem::take(&mut *self.0.edges.lock());
        for other in edges.outgoing.keys() {
            other.0.edges.lock().incoming.remove(self);
        }
        for other in &edges.incoming {
            other.0.edges.lock().outgoing.remove(self);
        }
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name().unwrap_or("unnamed module"))
    }
}

fn internal(package: &[u8]) -> Arc<[u8]> {
    package.iter().map(|&byte| if byte == b'.' { b'/' } else { byte }).collect()
}
