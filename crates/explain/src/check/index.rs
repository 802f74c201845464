//! Which entries have which classes, and which copy a loader finds. Only the jars' tables of files are read for it.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;
use std::path::Path;
use std::sync::OnceLock;

use bytes::Bytes;
use jvm_classfile::{mutf8, peek_version};
use jvm_loader::Source;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::layout::Layout;
use crate::entry::{self, Entry, is_class_file};
use crate::modules::{Graph, Module};
use crate::parallel::in_parallel;
use crate::settings::Launch;
use crate::{services, words};

pub(super) type Name = Box<[u8]>;

pub(super) struct Index<'a> {
    pub(super) entries: Vec<&'a Entry>,
    /// For each entry.
    pub(super) modules: Vec<Option<&'a Module>>,
    pub(super) graph: &'a Graph,
    /// The entries that have each class, in order.
    pub(super) classes: FxHashMap<Name, SmallVec<[u32; 4]>>,
    pub(super) packages: FxHashMap<Name, Package<'a>>,
    /// Each service's providers, with the entry that lists each. A provider's name is dotted.
    pub(super) services: FxHashMap<Name, Vec<(usize, String)>>,
    /// The classes of a JDK without modules.
    jdk_jars: Vec<Source>,
    /// The hash of each class's name without its package, and its entry, in order.
    simple_names: OnceLock<Vec<(u64, u32)>>,
}

#[derive(Default)]
pub(super) struct Package<'a> {
    pub(super) entries: SmallVec<[u32; 4]>,
    /// The resolved module that has it. Its classes are looked for nowhere else.
    pub(super) owner: Option<&'a Module>,
}

/// The classes that two places both have, or that only a module's ownership of their package hides.
#[derive(Default)]
pub(super) struct Duplicates {
    pub(super) identical: usize,
    pub(super) different: Vec<String>,
    pub(super) unreachable: Vec<String>,
}

/// By the winning entry, or `None` for the JDK, and the hidden one.
pub(super) type Pairs = BTreeMap<(Option<usize>, usize), Duplicates>;

pub(super) fn package_of(name: &[u8]) -> &[u8] {
    &name[..name.iter().rposition(|&byte| byte == b'/').unwrap_or(0)]
}

fn jdk_jars(home: &Path) -> Vec<Source> {
    let folders = ["lib", "lib/ext", "jre/lib", "jre/lib/ext"].map(|folder| home.join(folder));
    let jars = folders.iter().flat_map(|folder| entry::jars_in(folder)).filter(|path| !path.ends_with("tools.jar"));
    jars.filter_map(|path| Source::jar(path).ok()).collect()
}

fn class_names(entry: &Entry) -> Vec<Name> {
    let files = entry
        .files()
        .into_iter()
        .filter(|file| is_class_file(file) && !file.starts_with("BOOT-INF/") && !file.starts_with("WEB-INF/"));
    files.map(|file| mutf8::from_str(&file[..file.len() - ".class".len()]).into()).collect()
}

impl<'a> Index<'a> {
    pub(super) fn new(launch: &Launch, layout: &'a Layout) -> Index<'a> {
        let (graph, (entries, modules)): (_, (Vec<_>, Vec<_>)) = (&layout.graph, layout.entries().into_iter().unzip());
        let jdk_jars = if graph.image.is_none() { jdk_jars(&launch.java_home) } else { Vec::new() };
        let (classes, packages, services) = Default::default();
        let mut index =
            Index { entries, modules, graph, classes, packages, services, jdk_jars, simple_names: OnceLock::new() };
        let contents = in_parallel(&layout.entries(), |&(entry, module)| {
            let listed = |service: String| (services::providers(entry, &service), service);
            let listed =
                || services::named_in(entry).into_iter().map(listed).map(|(all, service)| (service, all)).collect();
            let is_own = |it: &&Module| it.entry.is_some_and(|own| std::ptr::eq(&graph.entries[own], entry));
            (class_names(entry), module.filter(is_own).map_or_else(listed, |it| it.descriptor.provides.clone()))
        });
        index.classes.reserve(contents.iter().map(|(names, _)| names.len()).sum());
        for (number, (names, provided)) in contents.into_iter().enumerate() {
            for run in names.chunk_by(|one, other| package_of(one) == package_of(other)) {
                index.add_package(package_of(&run[0]), number);
            }
            for name in names {
                index.classes.entry(name).or_default().push(number as u32);
            }
            for (service, providers) in provided {
                index
                    .services
                    .entry(words::internal(&service).into())
                    .or_default()
                    .extend(providers.into_iter().map(|name| (number, name)));
            }
        }
        index
    }

    fn add_package(&mut self, name: &[u8], entry: usize) {
        let jdks = self.graph.jdk_module_of(name).filter(|it| self.graph.resolved.contains(&it.descriptor.name));
        let package = self.packages.entry(name.into()).or_default();
        package.owner = package.owner.or(jdks).or(self.modules[entry]);
        if package.entries.last() != Some(&(entry as u32)) {
            package.entries.push(entry as u32);
        }
    }

    pub(super) fn copies(&self, name: &[u8]) -> impl Iterator<Item = usize> + use<'_> {
        self.classes.get(name).into_iter().flatten().map(|&entry| entry as usize)
    }

    /// The entry that a loader takes the class from, if that is not the JDK.
    pub(super) fn winner(&self, name: &[u8]) -> Option<usize> {
        let first = self.copies(name).next()?;
        match self.packages.get(package_of(name))?.owner {
            Some(owner) => self.copies(name).find(|&it| self.modules[it].is_some_and(|own| std::ptr::eq(own, owner))),
            None => Some(first).filter(|_| self.jdk_jars.is_empty() || self.in_jdk(name).is_none()),
        }
    }

    pub(super) fn in_jdk(&self, name: &[u8]) -> Option<Bytes> {
        let Some(image) = &self.graph.image else {
            return self.jdk_jars.iter().find_map(|jar| jar.find_class(name).ok()?);
        };
        let module = &self.graph.jdk_module_of(package_of(name))?.descriptor.name;
        image.as_image().filter(|_| self.graph.resolved.contains(module))?.find_class(module, name).ok()?
    }

    pub(super) fn has(&self, name: &[u8]) -> bool {
        self.winner(name).is_some() || self.in_jdk(name).is_some()
    }

    pub(super) fn read(&self, entry: usize, name: &[u8]) -> Option<Bytes> {
        self.entries[entry].read(&entry::class_file(name))
    }

    /// The entries that may have a class of that name in some package.
    pub(super) fn entries_with_namesake(&self, name: &[u8]) -> Vec<&'a Entry> {
        let hash = |name: &[u8]| FxBuildHasher.hash_one(name.rsplit(|&byte| byte == b'/').next());
        let all = self.simple_names.get_or_init(|| {
            let mut all: Vec<_> = self.classes.iter().map(|(name, copies)| (hash(name), copies[0])).collect();
            all.sort_unstable();
            all.dedup();
            all
        });
        let found = all[all.partition_point(|it| it.0 < hash(name))..].iter().take_while(|it| it.0 == hash(name));
        found.map(|&(_, entry)| self.entries[entry as usize]).collect()
    }

    pub(super) fn duplicates(&self) -> Pairs {
        let mut all = Pairs::new();
        let is_suspect =
            |package: &Package<'_>| package.entries.len() > 1 || package.owner.is_some() || !self.jdk_jars.is_empty();
        let suspects: FxHashSet<_> =
            self.packages.iter().filter(|(_, it)| is_suspect(it)).map(|(name, _)| &**name).collect();
        for name in self.classes.keys().filter(|name| suspects.contains(package_of(name))) {
            let (winner, file) = (self.winner(name), entry::class_file(name));
            let mut hidden = self.copies(name).filter(|&entry| Some(entry) != winner).peekable();
            if hidden.peek().is_none() {
                continue;
            }
            let own = match winner {
                Some(winner) => self.entries[winner].fingerprint(&file),
                None => self.in_jdk(name).map(|bytes| entry::fingerprint(&bytes)),
            };
            let winner = winner.or_else(|| self.owning_entry(package_of(name)));
            // A patch is there to replace classes.
            for entry in hidden.filter(|&it| self.modules[it].is_none()) {
                let pair = all.entry((winner, entry)).or_default();
                match own {
                    None => pair.unreachable.push(words::dotted(name)),
                    Some(own) if self.entries[entry].fingerprint(&file) == Some(own) => pair.identical += 1,
                    Some(_) => pair.different.push(words::dotted(name)),
                }
            }
        }
        for pair in all.values_mut() {
            pair.different.sort();
            pair.unreachable.sort();
        }
        all
    }

    /// The entry of the module that owns a package, if that is not one of the JDK's.
    fn owning_entry(&self, package: &[u8]) -> Option<usize> {
        let owner = &self.graph.entries[self.packages.get(package)?.owner?.entry?];
        self.entries.iter().position(|entry| std::ptr::eq(*entry, owner))
    }

    /// For each entry, its classes that are too new, with their major versions. One compiler has usually made all of an
    /// entry's classes, so a few are asked first.
    pub(super) fn too_new(&self, max_version: u16) -> BTreeMap<usize, Vec<(String, u16)>> {
        const SAMPLES: usize = 8;
        let newer = |(file, bytes): (String, std::io::Result<Bytes>)| {
            let (major, _) = peek_version(&bytes.ok()?).ok().filter(|&(major, _)| major > max_version)?;
            Some((file[..file.len() - ".class".len()].replace('/', "."), major))
        };
        let found = in_parallel(&self.entries, |entry| {
            let classes: Vec<_> = entry.files().into_iter().filter(|file| is_class_file(file)).collect();
            let mut sample = classes.iter().step_by(classes.len() / SAMPLES + 1);
            let is_suspect = sample.any(|file| newer((file.clone(), entry.try_read(file))).is_some());
            if is_suspect { entry.read_all(is_class_file).filter_map(newer).collect() } else { Vec::new() }
        });
        found.into_iter().enumerate().filter(|(_, classes)| !classes.is_empty()).collect()
    }

    /// The dotted names of all packages, and of all that they lie below.
    pub(super) fn package_tree(&self) -> BTreeSet<String> {
        let names = self.packages.keys().map(|name| words::dotted(name));
        let with_parents = |name: String| {
            let parents: Vec<_> = name.match_indices('.').map(|(at, _)| name[..at].to_owned()).collect();
            parents.into_iter().chain([name])
        };
        names.flat_map(with_parents).collect()
    }
}
