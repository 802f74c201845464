//! The modules that a command line resolves, worked out from the files alone.

mod descriptor;
mod faults;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use jvm_loader::Source;

use self::descriptor::MODULE_INFO;
pub(crate) use self::descriptor::{Descriptor, unversioned};
pub(crate) use self::faults::{Owner, advise_on_owned_package};
use crate::entry::{self, Entry, Location, Role};
use crate::parallel::in_parallel;
use crate::settings::Launch;

pub(crate) struct Module {
    pub(crate) descriptor: Descriptor,
    /// Its index in [`Graph::entries`], or `None` for one of the JDK's.
    pub(crate) entry: Option<usize>,
    /// Those of the JDK's modules are not listed.
    pub(crate) packages: BTreeSet<String>,
}

pub(crate) struct Graph {
    /// All that the module path holds, in order.
    pub(crate) entries: Vec<Entry>,
    /// The modules that can be found, by name.
    pub(crate) modules: BTreeMap<String, Module>,
    pub(crate) resolved: BTreeSet<String>,
    /// The JDK's classes, if it has modules.
    pub(crate) image: Option<Source>,
    /// Pairs of entries in one folder that are modules of one name.
    twice: Vec<(String, usize, usize)>,
    /// Each module that was not found, with the one that requires it, if it is not a root.
    missing: Vec<(String, Option<String>)>,
}

/// What one element of the module path holds.
fn candidates(path: &Path) -> Vec<PathBuf> {
    if !path.is_dir() || path.join(MODULE_INFO).exists() {
        return path.exists().then(|| path.to_owned()).into_iter().collect();
    }
    let children = std::fs::read_dir(path).into_iter().flatten().flatten().map(|child| child.path());
    let mut found: Vec<_> = children.filter(|child| child.join(MODULE_INFO).exists()).collect();
    found.sort();
    found.extend(entry::jars_in(path));
    found
}

fn elements(launch: &Launch) -> impl Iterator<Item = &str> {
    launch.module_option("path").next_back().into_iter().flat_map(|path| path.split(':'))
}

/// The jars and folders of the module path.
pub(crate) fn locations(launch: &Launch) -> Vec<Location> {
    let paths = elements(launch).flat_map(|element| candidates(Path::new(element)));
    paths.map(|path| Location { path, role: Role::Module, is_url: false }).collect()
}

fn modules_of(image: &Source) -> Vec<Descriptor> {
    let names = image.as_image().into_iter().flat_map(|image| image.names()).flatten();
    let files = names.filter(|name| name.ends_with("/module-info.class"));
    files.filter_map(|name| Descriptor::parse(&image.find_resource(&name[1..]).ok()??)).collect()
}

impl Graph {
    pub(crate) fn resolve(launch: &Launch) -> Graph {
        let image = Source::image(launch.java_home.join("lib/modules")).ok();
        let own = image.iter().flat_map(modules_of);
        let own = own.map(|it| (it.name.clone(), Module { descriptor: it, entry: None, packages: BTreeSet::new() }));
        let (entries, resolved, twice, missing) = Default::default();
        let mut graph = Graph { entries, modules: own.collect(), resolved, image, twice, missing };
        for element in elements(launch) {
            graph.find_in(Path::new(element), launch.release);
        }
        let mut pending: Vec<_> = graph.roots(launch).into_iter().map(|name| (name, None)).collect();
        while !pending.is_empty() {
            graph.add(pending);
            pending = graph.providers().into_iter().map(|name| (name, None)).collect();
        }
        graph
    }

    fn find_in(&mut self, element: &Path, release: u16) {
        let mut here = BTreeMap::new();
        for entry in in_parallel(&candidates(element), |path| Entry::open(path.clone(), Role::Module, release)) {
            let index = self.entries.len();
            if let Some(descriptor) = Descriptor::of(&entry) {
                let name = descriptor.name.clone();
                if let Some(first) = here.insert(name.clone(), index) {
                    self.twice.push((name.clone(), first, index));
                }
                let packages = descriptor::packages(&entry);
                self.modules.entry(name).or_insert(Module { descriptor, entry: Some(index), packages });
            }
            self.entries.push(entry);
        }
    }

    fn roots(&self, launch: &Launch) -> Vec<String> {
        let main = launch.module_option("main").next_back();
        let added = launch.module_option("addmods").flat_map(|names| names.split(','));
        let all = |is_root: fn(&Module) -> bool| {
            self.modules.iter().filter(|(_, module)| is_root(module)).map(|(name, _)| name.clone()).collect()
        };
        let expand = |name: &str| match name {
            "ALL-MODULE-PATH" => all(|it| it.entry.is_some()),
            "ALL-SYSTEM" => all(|it| it.entry.is_none()),
            "ALL-DEFAULT" => all(|Module { descriptor, entry, .. }| {
                let has_api = descriptor.exports.iter().any(|(_, to)| to.is_empty());
                entry.is_none() && has_api && !descriptor.name.starts_with("jdk.incubator.")
            }),
            "" => Vec::new(),
            name => vec![name.to_owned()],
        };
        [main.unwrap_or("ALL-DEFAULT")].into_iter().chain(added).flat_map(expand).collect()
    }

    fn add(&mut self, mut pending: Vec<(String, Option<String>)>) {
        let mut automatic = Some(self.modules.iter().filter(|(_, module)| module.descriptor.is_automatic));
        while let Some((name, user)) = pending.pop() {
            let Some(Module { descriptor, .. }) = self.modules.get(&name) else {
                self.missing.push((name, user));
                continue;
            };
            if self.resolved.insert(name.clone()) {
                let needed = descriptor.requires.iter().filter(|it| !it.is_static);
                pending.extend(needed.map(|it| (it.name.clone(), Some(name.clone()))));
                // One automatic module brings all the others.
                let others = automatic.take_if(|_| descriptor.is_automatic).into_iter().flatten();
                pending.extend(others.map(|(other, _)| (other.clone(), None)));
            }
        }
    }

    /// The modules that are not resolved yet, and provide a service that a resolved one uses.
    fn providers(&self) -> Vec<String> {
        let used: BTreeSet<_> = self.in_use().flat_map(|module| &module.descriptor.uses).collect();
        let others = self.modules.iter().filter(|(name, _)| !self.resolved.contains(*name));
        let providers =
            others.filter(|(_, it)| it.descriptor.provides.iter().any(|(service, _)| used.contains(service)));
        providers.map(|(name, _)| name.clone()).collect()
    }

    pub(crate) fn in_use(&self) -> impl Iterator<Item = &Module> {
        self.resolved.iter().map(|name| &self.modules[name])
    }

    /// The JDK's module that has a package, whose name is in internal form. It may not be resolved.
    pub(crate) fn jdk_module_of(&self, package: &[u8]) -> Option<&Module> {
        self.modules.get(self.image.as_ref()?.as_image()?.module_of_package(package).ok()??)
    }

    /// The modules whose exports `module` may use, or `None` for all.
    pub(crate) fn read_by<'a>(&'a self, module: &'a Module) -> Option<BTreeSet<&'a str>> {
        if module.descriptor.is_automatic {
            return None;
        }
        let mut pending: Vec<_> = module.descriptor.requires.iter().map(|it| it.name.as_str()).collect();
        let mut read = BTreeSet::from([module.descriptor.name.as_str()]);
        while let Some(name) = pending.pop() {
            let Some(other) = self.modules.get(name).filter(|_| read.insert(name)) else { continue };
            pending.extend(other.descriptor.requires.iter().filter(|it| it.is_transitive).map(|it| it.name.as_str()));
            if other.descriptor.is_automatic {
                read.extend(
                    self.in_use().filter(|it| it.descriptor.is_automatic).map(|it| it.descriptor.name.as_str()),
                );
            }
        }
        Some(read)
    }
}
