//! Look-ups of a service that found no provider. Most are routine, so one is told of only if an uncaught exception
//! seems to follow from it, or if a provider is there that was plainly meant to be found.

use jvm_classfile::{ClassFile, access};

use crate::entry::{self, Entry, Role, is_class_file};
use crate::finding::{Finding, Severity};
use crate::modules::Descriptor;
use crate::record::incident::Thrown;
use crate::record::{Lookup, record};
use crate::scene::Scene;
use crate::settings::settings;
use crate::{services, words};

const KIND: &str = "no-provider";
const DRIVER: &str = "java.sql.Driver";

/// The look-up on this thread that an exception, given with its causes, seems to complain of.
pub(crate) fn suspect(thread: u64, chain: &[Thrown]) -> Option<Lookup> {
    /// How many of the latest are considered.
    const RECENT: usize = 4;
    const COMPLAINTS: [&str; 4] = ["provider", "implementation", "service", "registered"];
    let lookups: Vec<_> = record().lookups.iter().rev().cloned().collect();
    if chain.iter().any(|it| it.message.starts_with("No suitable driver")) {
        return lookups.into_iter().find(|lookup| lookup.service == DRIVER);
    }
    let follows = |lookup: &Lookup, thrown: &Thrown| {
        let (asker, thrower) = lookup.origin.best().zip(thrown.origin.best()).unzip();
        let is_same_class = asker.as_ref().map(|it| &it.class) == thrower.as_ref().map(|it| &it.class);
        let message = thrown.message.to_lowercase();
        message.contains(&words::simple(&lookup.service).to_lowercase())
            || lookup.origin.location() == thrown.origin.location()
            || (is_same_class
                && (thrown.kind() == "NoSuchElementException" || COMPLAINTS.iter().any(|it| message.contains(it))))
    };
    let recent = lookups.into_iter().filter(|lookup| lookup.thread == thread && !lookup.is_jdks).take(RECENT);
    recent.into_iter().find(|lookup| chain.iter().any(|thrown| follows(lookup, thrown)))
}

/// `has_failed` says that the program seems to have failed for it.
pub(crate) fn explain(scene: &Scene, lookup: &Lookup, has_failed: bool) -> Option<Finding> {
    let (service, paths) = (&lookup.service, scene.visible_entries(lookup.loader));
    let entries: Vec<_> = paths.iter().flat_map(|entries| entries.iter()).collect();
    let search = Search { scene, lookup, entries: &entries, has_failed };
    let is_driver = has_failed && service == DRIVER;
    if !is_driver && search.has_found() {
        return None;
    }
    let severity = if has_failed { Severity::Error } else { Severity::Warning };
    let adjective = if is_driver { "suitable " } else { "" };
    let mut finding =
        Finding::new(severity, KIND, format!("{} found no {adjective}provider of {service}", lookup.origin));
    let asked = record().describe_loader(lookup.loader);
    let listed: Vec<_> = entries.iter().flat_map(|entry| services::providers(entry, service)).collect();
    let has_file = entries.iter().any(|it| it.has(&services::file(service)));
    let verdict = match has_file {
        true if listed.is_empty() => format!("whose {} is empty", services::file(service)),
        true => format!("whose files list {}", words::list(listed, 3)),
        false => format!("which has no {}", services::file(service)),
    };
    finding.row("asked", [format!("{asked}, {verdict}")]);
    let clues = [
        Search::misnamed,
        Search::in_module,
        Search::in_another_loader,
        Search::stale,
        Search::nearby,
        Search::unlisted,
    ];
    if !clues
        .into_iter()
        .take(if has_failed { usize::MAX } else { 3 })
        .any(|clue| clue(&search, &mut finding).is_some())
    {
        finding.fix(format!("add the jar of a provider, which has the file {}", services::file(service)));
        return has_failed.then_some(finding);
    }
    Some(finding)
}

/// The look-ups by the program's own code that missed a provider, of services that no other look-up has found.
pub(crate) fn oversights(scene: &Scene) -> Vec<Finding> {
    let lookups: Vec<_> = record().lookups.iter().cloned().collect();
    let has_found = |lookup: &Lookup| {
        let paths = scene.visible_entries(lookup.loader);
        let entries: Vec<_> = paths.iter().flat_map(|entries| entries.iter()).collect();
        Search { scene, lookup, entries: &entries, has_failed: false }.has_found()
    };
    let is_in_vain =
        |lookup: &&Lookup| !lookups.iter().any(|other| other.service == lookup.service && has_found(other));
    lookups.iter().filter(|it| !it.is_jdks).filter(is_in_vain).filter_map(|it| explain(scene, it, false)).collect()
}

/// Each clue adds what it has found, or gives `None`.
struct Search<'a> {
    scene: &'a Scene,
    lookup: &'a Lookup,
    entries: &'a [&'a Entry],
    has_failed: bool,
}

fn is_declared_module(entry: &Entry) -> bool {
    entry.role == Role::Module && entry.has("module-info.class")
}

impl Search<'_> {
    fn service(&self) -> &str {
        &self.lookup.service
    }

    fn lists(&self, entry: &Entry) -> bool {
        !services::providers(entry, self.service()).is_empty()
    }

    fn declares(&self, module: &Descriptor) -> bool {
        module.provides.iter().any(|(service, _)| service == self.service())
    }

    fn has_found(&self) -> bool {
        let name = words::internal(self.service());
        // A loader may read files that the VM knows nothing of.
        let has_loaded_one = || {
            record().classes.iter().any(|(class, story)| {
                super::supertypes(class).skip(1).any(|own| own.name() == name)
                    && story.load.start >= self.lookup.at
                    && story
                        .request
                        .origin
                        .innermost()
                        .is_some_and(|at| at.class.starts_with("java.util.ServiceLoader"))
            })
        };
        let is_opaque = self.entries.iter().any(|entry| entry.role == Role::Seen);
        self.entries.iter().any(|entry| entry.role != Role::Module && self.lists(entry))
            || self.scene.graph().in_use().any(|module| self.declares(&module.descriptor))
            || (is_opaque && !self.has_failed)
            || has_loaded_one()
    }

    /// Whether a class of these entries has the service among its supertypes.
    fn implements(&self, entries: &[&Entry], name: &str) -> bool {
        const MOST_SUPERTYPES: usize = 100;
        let (mut names, mut next) = (vec![name.to_owned()], 0);
        while let Some(name) = names.get(next).filter(|_| next < MOST_SUPERTYPES) {
            let file = entries
                .iter()
                .find_map(|entry| ClassFile::parse(entry.read(&entry::class_file(&words::internal(name)))?).ok());
            names.extend(file.iter().flat_map(|file| file.interfaces().chain(file.super_name()).map(words::dotted)));
            next += 1;
        }
        names[1..].iter().any(|name| name == self.service())
    }

    fn asker(&self) -> String {
        self.scene.short_source(self.lookup.askers_loader.unwrap_or(0), self.lookup.askers_source.as_deref())
    }

    fn misnamed(&self, finding: &mut Finding) -> Option<()> {
        let is_meant = |stray: &services::Stray<'_>| {
            let providers = services::providers(stray.entry, &stray.service);
            let renamed =
                providers.iter().filter_map(|name| Some(crate::moved::twins(&[stray.entry], name).pop()?.name));
            !stray.is_other_service
                && providers.iter().cloned().chain(renamed).any(|name| self.implements(self.entries, &name))
        };
        let strays = services::strays(self.entries, self.service());
        let stray = strays
            .iter()
            .find(|stray| is_meant(stray))
            .or(strays.iter().find(|it| self.has_failed && it.is_other_service))?;
        stray.advise(finding, self.service(), &self.asker());
        Some(())
    }

    /// A module's providers are those that it declares, and those of a jar on the class path are those of its files.
    fn in_module(&self, finding: &mut Finding) -> Option<()> {
        let (graph, service) = (self.scene.graph(), self.service());
        let unresolved = graph.modules.values().filter(|it| it.entry.is_some() && self.declares(&it.descriptor));
        let names: Vec<_> = unresolved.map(|module| module.descriptor.name.as_str()).collect();
        if !names.is_empty() {
            finding.note(format!(
                "module {} provides it, but is not in use: no module requires it, and none declares \"uses {service}\"",
                words::choice(names.iter().copied())
            ));
            finding.fix(format!("run with --add-modules {}", names.join(",")));
        } else if let Some(entry) = self.entries.iter().find(|it| is_declared_module(it) && self.lists(it)) {
            let providers = services::providers(entry, service).join(", ").replace('$', ".");
            finding.note(format!(
                "{} has that file, but is a module, of which only module-info.class counts",
                entry.shown()
            ));
            finding.fix(format!("add \"provides {service} with {providers};\" to its module-info.java"));
        } else {
            let mut others = self.entries.iter().filter(|entry| entry.role != Role::Module);
            let (entry, module) =
                others.find_map(|it| Some((it, Descriptor::declared_by(it).filter(|it| self.declares(it))?)))?;
            let providers =
                module.provides.iter().filter(|(own, _)| own == service).flat_map(|(_, providers)| providers);
            finding.note(format!(
                "{} provides it in its module-info.class, which counts only on the module path",
                entry.shown()
            ));
            finding.fix(format!(
                "add {} to {}, and write {} in it",
                services::file(service),
                entry.shown(),
                words::list(providers, 5)
            ));
        }
        Some(())
    }

    fn in_another_loader(&self, finding: &mut Finding) -> Option<()> {
        let (asked, own) = (record().lineage(self.lookup.loader), entry::class_file(&words::internal(self.service())));
        let askers = self.lookup.askers_loader.map(|loader| record().lineage(loader)).unwrap_or_default();
        let mut paths = self.scene.all_entries();
        paths.sort_by_key(|(loader, _)| !askers.contains(loader));
        // A loader with a copy of the service has providers for that copy.
        let others = paths.iter().filter(|(loader, entries)| {
            !asked.contains(loader) && (askers.contains(loader) || !entries.iter().any(|entry| entry.has(&own)))
        });
        let (loader, entry) =
            others.into_iter().find_map(|(loader, all)| Some((*loader, all.iter().find(|it| self.lists(it))?)))?;
        let [name, asked] = [loader, self.lookup.loader].map(|loader| record().loader_name(loader));
        let described = record().describe_loader(loader);
        finding.row("not asked", [format!("{described}, which has that file in {}", entry.shown())]);
        finding.note(format!("ServiceLoader.load asks the thread's context class loader unless it is given one, and {asked} does not see {name}"));
        finding.fix(format!("pass {name} to ServiceLoader.load, or make it the thread's context class loader"));
        Some(())
    }

    /// `DriverManager` swallows the error for a driver that is listed and missing, and loads no more.
    fn stale(&self, finding: &mut Finding) -> Option<()> {
        let is_missing =
            |name: &String| !self.entries.iter().any(|it| it.has(&entry::class_file(&words::internal(name))));
        let (holder, name) = self
            .entries
            .iter()
            .find_map(|it| Some((it, services::providers(it, self.service()).into_iter().find(is_missing)?)))?;
        finding.note(format!("{} lists {name}, which was not found, and that ended the search", holder.shown()));
        if !services::advise_renaming(finding, self.entries, holder, self.service(), &name) {
            finding.fix(format!(
                "take {name} out of {} of {}, or add the jar that has it",
                services::file(self.service()),
                holder.shown()
            ));
        }
        Some(())
    }

    fn nearby(&self, finding: &mut Finding) -> Option<()> {
        let jars = entry::neighbours(self.entries, settings().launch.release);
        let jars: Vec<_> = jars.filter(|jar| self.lists(jar)).map(|jar| jar.shown()).collect();
        jars.first()?;
        finding.note(format!("there is a provider in {}, which that loader does not search", words::list(&jars, 8)));
        finding.fix(format!("add {} to its path", words::choice(&jars)));
        Some(())
    }

    /// Of the files of one name, merging jars keeps one, unless it is told to join them.
    fn unlisted(&self, finding: &mut Finding) -> Option<()> {
        const MOST_CLASSES: usize = 50_000;
        let (name, listed) = (
            words::internal(self.service()),
            self.entries.iter().flat_map(|it| services::providers(it, self.service())),
        );
        let listed: Vec<_> = listed.collect();
        let files =
            self.entries.iter().flat_map(|entry| entry.read_all(is_class_file).map(move |(_, bytes)| (entry, bytes)));
        let providers = files.take(MOST_CLASSES).filter_map(|(entry, bytes)| {
            let file = ClassFile::parse(bytes.ok()?).ok()?;
            let is_usable = file.access() & (access::PUBLIC | access::ABSTRACT) == access::PUBLIC
                && file
                    .methods()
                    .any(|it| it.name() == b"<init>" && it.descriptor() == b"()V" && it.access() & access::PUBLIC != 0);
            let mut supertypes = file.interfaces().chain(file.super_name());
            let exists = |own: &[u8]| {
                own == name
                    || own.starts_with(b"java/")
                    || self.entries.iter().any(|it| it.has(&entry::class_file(own)))
            };
            let is_one = is_usable && supertypes.clone().any(|own| own == name) && supertypes.all(exists);
            is_one.then(|| (entry, words::dotted(file.name()))).filter(|(_, name)| !listed.contains(name))
        });
        let providers: Vec<_> = providers.take(4).collect();
        let (holder, _) = providers.first()?;
        let names =
            words::choice(providers.iter().filter(|(entry, _)| std::ptr::eq(**entry, **holder)).map(|(_, name)| name));
        finding.note(format!(
            "{} has {names}, which no file lists; merging jars may have lost or overwritten the file",
            holder.shown()
        ));
        finding.fix(match is_declared_module(holder) {
            true => format!(
                "add \"provides {} with {names};\" to the module-info.java of {}",
                self.service(),
                holder.shown()
            ),
            false => format!("write {names} in {} of {}", services::file(self.service()), holder.shown()),
        });
        Some(())
    }
}
