//! Classes that no loader had: where they were looked for, and where they are.

use std::collections::BTreeSet;
use std::path::PathBuf;

use jvm_classfile::ClassFile;
use jvm_loader::Source;

use super::Case;
use crate::entry::{self, Content, Entry, Role};
use crate::finding::Finding;
use crate::record::{Need, Request, record};
use crate::scene::Scene;
use crate::settings::settings;
use crate::{modules, moved, words};

/// Past this many entries, only the faulty ones get a line each.
const MOST_ROWS: usize = 8;

impl Case<'_> {
    pub(super) fn missing(&self, name: &[u8], request: Option<&Request>) -> Finding {
        let needer = request.map_or_else(|| self.incident.error.origin.to_string(), Request::describe);
        let mut finding = self.finding(format!("{} was not found; it is needed by {needer}", words::dotted(name)));
        match request {
            Some(request) => describe_search(self.scene, &mut finding, name, request),
            None => {
                finding.note("the loader asked no other and does not show its search, so where it looked is unknown")
            }
        }
        finding
    }
}

/// Adds what each loader searched, and how to make one find the class.
pub(crate) fn describe_search(scene: &Scene, finding: &mut Finding, name: &[u8], request: &Request) {
    let (file, first) = (entry::class_file(name), request.asked[0]);
    let mut asked = request.asked.to_vec();
    // A loader's parent is the older one, and has searched first.
    asked.sort_unstable();
    let is_jdks = |&loader: &u64| {
        let record = record();
        loader == 0
            || record.loaders.get(&loader).and_then(|it| it.loader.as_ref()).is_some_and(|it| it.options().trusted)
    };
    let (jdks, others): (Vec<u64>, Vec<u64>) = asked.iter().copied().partition(is_jdks);
    if !jdks.is_empty() {
        let names: Vec<_> = jdks.iter().map(|&loader| record().loader_name(loader)).collect();
        finding.row(&words::list(names, 2), ["the JDK".into(), "no such class".into()]);
    }
    let mut entries = Vec::new();
    for &loader in &others {
        let own = scene.entries(loader);
        describe_entries(finding, loader, &own, &file);
        entries.push(own);
    }
    let entries: Vec<&Entry> = entries.iter().flat_map(|entries| entries.iter()).collect();
    let search = Search { scene, name, file: &file, entries: &entries, asked: &asked, first, request };

    let launch = &settings().launch;
    let clues = [
        Search::in_a_module,
        Search::on_the_path,
        Search::split_in_manifest,
        Search::moved,
        Search::in_ignored_class_path,
        Search::in_another_loader,
        Search::in_the_jdk,
        Search::as_typed,
        Search::inside_an_entry,
        Search::nearby,
        Search::copied,
        Search::under_another_name,
    ];
    clues.into_iter().any(|clue| clue(&search, finding).is_some());
    if launch.archive.is_some() && !launch.class_path.is_empty() {
        finding.note("the class path that -cp or CLASSPATH gives is ignored because of -jar");
    }
    if let Some(subtype) =
        request.on_behalf.as_deref().filter(|_| request.need == Need::Vm(jvm_loader::Cause::Supertype))
        && let Some(copy) = scene.candidates(&[first], subtype).first()
    {
        finding.note(format!("{} is in {}, which depends on the missing class", words::dotted(subtype), copy.shown));
        let services: BTreeSet<_> = record().lookups.iter().map(|lookup| lookup.service.clone()).collect();
        for service in services {
            super::service::describe_listing(scene, finding, &service, &words::dotted(subtype));
        }
    }
    if !finding.has_fix() {
        let faulty: Vec<_> =
            entries.iter().filter(|entry| entry.fault().is_some()).map(|entry| entry.shown()).collect();
        let add = format!("add the jar or folder that has {file} to {}", search.path_name());
        finding.fix(if faulty.is_empty() { add } else { format!("correct {}, or {add}", words::list(faulty, 3)) });
    }
}

fn describe_entries(finding: &mut Finding, loader: u64, entries: &[Entry], file: &str) {
    let mut label = format!("{} searched", record().loader_name(loader));
    let is_opaque = entries.iter().all(|entry| entry.role == Role::Seen);
    let is_notable = |entry: &&Entry| entries.len() <= MOST_ROWS || entry.fault().is_some() || entry.has(file);
    let shown: Vec<_> = entries.iter().filter(is_notable).take(2 * MOST_ROWS).collect();
    for entry in &shown {
        let verdict = entry
            .fault()
            .map_or_else(|| format!("{} {file}", if entry.has(file) { "has" } else { "no" }), String::from);
        let role = entry.role.describe().filter(|_| matches!(entry.role, Role::Manifest(_)));
        let role = role.map(|role| format!("({role})")).unwrap_or_default();
        finding.row(&std::mem::take(&mut label), [entry.shown(), verdict, role]);
    }
    if shown.len() < entries.len() {
        let rest = words::count(entries.len() - shown.len(), if shown.is_empty() { "entry" } else { "more entry" });
        finding.row(&std::mem::take(&mut label), [rest, format!("no {file}")]);
    }
    if is_opaque {
        let is_application = record().loaders.get(&loader).is_some_and(|story| story.is_application());
        finding.row(
            &label,
            [if is_application { "its modules" } else { "unknown places: it reads its own bytes" }.into()],
        );
    }
}

/// Each clue adds what it has found, or gives `None`.
struct Search<'a> {
    scene: &'a Scene,
    name: &'a [u8],
    file: &'a str,
    entries: &'a [&'a Entry],
    asked: &'a [u64],
    first: u64,
    request: &'a Request,
}

impl Search<'_> {
    fn open(&self, path: PathBuf) -> Entry {
        Entry::open(path, Role::Other, settings().launch.release)
    }

    fn dotted(&self) -> String {
        words::dotted(self.name)
    }

    fn path_name(&self) -> String {
        let record = record();
        match (record.loaders.get(&self.first).is_some_and(|story| story.is_application()), &settings().launch.archive)
        {
            (true, Some(jar)) => format!("the Class-Path of {}", entry::show(jar)),
            (true, None) => "the class path".into(),
            (false, _) => format!("the path of {}", record.loader_name(self.first)),
        }
    }

    /// A package of a module is looked for only in that module, and a module is used only if something requires it.
    fn in_a_module(&self, finding: &mut Finding) -> Option<()> {
        let (name, holder) = (self.dotted(), self.entries.iter().find(|entry| entry.has(self.file))?);
        let (graph, package) = (self.scene.graph(), words::package(&name));
        let owner = graph.in_use().find(|module| module.packages.contains(package));
        let owner = owner.or(graph
            .jdk_module_of(&words::internal(package))
            .filter(|it| graph.resolved.contains(&it.descriptor.name)));
        let place = |module: &modules::Module| {
            module.entry.map_or_else(|| "the JDK".into(), |entry| graph.entries[entry].shown())
        };
        match owner {
            Some(owner) if holder.role == Role::Module => {
                finding.note(format!(
                    "{} has it, but its package is taken from {}, which comes first",
                    holder.shown(),
                    place(owner)
                ));
                finding.fix(format!(
                    "remove {} from the module path, or put {} before it",
                    place(owner),
                    holder.shown()
                ));
            }
            Some(module) => {
                let exports_it = module.descriptor.exports_to(package, None);
                let owner = modules::Owner { name: &module.descriptor.name, place: place(module), exports_it };
                modules::advise_on_owned_package(finding, holder, &name, &owner);
            }
            None => {
                let module = modules::Descriptor::of(holder).filter(|_| holder.role == Role::Module)?.name;
                if let Some(first) = graph.modules.get(&module).filter(|first| place(first) != holder.shown()) {
                    finding.note(format!(
                        "{} has it, but {} is module {module} too, and comes first",
                        holder.shown(),
                        place(first)
                    ));
                    finding.fix(format!(
                        "remove {} from the module path, or put {} before it",
                        place(first),
                        holder.shown()
                    ));
                } else {
                    finding.note(format!("{} has it, but nothing requires its module, {module}", holder.shown()));
                    finding.fix(format!("run with --add-modules {module}"));
                }
            }
        }
        Some(())
    }

    /// The class file of the code that needs the class, and its entry.
    fn user(&self) -> Option<crate::scene::Candidate> {
        let name = self
            .request
            .on_behalf
            .as_deref()
            .map(Vec::from)
            .or_else(|| Some(words::internal(&self.request.origin.best()?.class)))?;
        self.scene.candidates(&[self.first], &name).into_iter().next()
    }

    /// The class is there under another package.
    fn moved(&self, finding: &mut Finding) -> Option<()> {
        let (name, launch) = (self.dotted(), &settings().launch);
        let twin = moved::twins(self.entries, &name).into_iter().next()?;
        let named = launch
            .main_class
            .as_deref()
            .or_else(|| self.entries.iter().find_map(|entry| entry.attribute("main-class")));
        let Some(user) = self.user() else {
            named.filter(|main| main.replace('/', ".") == name)?;
            moved::advise_main_class(finding, &twin, launch);
            return Some(());
        };
        twin.meets(&user.bytes, self.name).then(|| twin.advise(finding, &user.shown, &name))
    }

    /// As [`Self::moved`], when nothing shows that the two meet.
    fn copied(&self, finding: &mut Finding) -> Option<()> {
        let (name, user) = (self.dotted(), self.user()?);
        let twin = moved::twins(self.entries, &name).into_iter().next()?;
        twin.advise(finding, &user.shown, &name);
        finding.fix(format!(
            "or add the jar that has {name}, but only if {} and {} pass each other no such objects",
            user.shown,
            twin.entry.shown()
        ));
        Some(())
    }

    fn on_the_path(&self, finding: &mut Finding) -> Option<()> {
        let closed = self.asked.iter().find_map(|&id| Some((id, record().loaders.get(&id)?.closed.clone()?)));
        if let Some((loader, closed)) = closed {
            let name = record().loader_name(loader);
            finding.note(format!("{name} was closed by {}, and finds no more classes", closed.origin));
            finding.fix("close the loader only once its code has stopped running");
            return Some(());
        }
        let holder = self.entries.iter().find(|entry| entry.has(self.file))?.shown();
        finding.note(format!("{holder} has it now; why the loader did not take it is unknown"));
        finding.fix(format!(
            "check whether {holder} changed after it was opened, or the loader or a module hides the package"
        ));
        Some(())
    }

    /// `Class-Path` is split at spaces, so a path that has one falls apart.
    fn split_in_manifest(&self, finding: &mut Finding) -> Option<()> {
        const MOST_SPACES: usize = 6;
        let (jar, path) = self.entries.iter().find_map(|jar| {
            let parts: Vec<_> = jar.attribute("class-path")?.split_whitespace().collect();
            let mut runs = (2..=MOST_SPACES).flat_map(|length| parts.windows(length)).map(|run| run.join(" "));
            runs.find(|path| self.open(jar.base().join(entry::decode(path))).has(self.file)).map(|path| (jar, path))
        })?;
        finding.note(format!("\"{path}\" has it, but Class-Path is a list of URLs and is split at spaces"));
        finding.fix(format!("write {} in the manifest of {}", path.replace(' ', "%20"), jar.shown()));
        Some(())
    }

    fn in_ignored_class_path(&self, finding: &mut Finding) -> Option<()> {
        let launch = &settings().launch;
        let jar = entry::show(launch.archive.as_ref()?);
        let holder = launch.class_path.iter().map(|path| self.open(path.clone())).find(|entry| entry.has(self.file))?;
        let main = self.entries.iter().find_map(|entry| entry.attribute("main-class")).unwrap_or("MAIN-CLASS");
        let (holder, main) = (holder.shown(), words::quoted(main));
        finding.note(format!("{holder} has it"));
        let path = words::quoted(&format!("{jar}:{holder}"));
        finding.fix(format!("add {holder} to the Class-Path of {jar}, or run: jvm -cp {path} {main}"));
        Some(())
    }

    fn in_another_loader(&self, finding: &mut Finding) -> Option<()> {
        let loaded =
            record().classes_named(self.name).pop().map(|class| (class.loader().id(), self.scene.place(&class)));
        let (owner, place) = loaded.filter(|(owner, _)| !self.asked.contains(owner)).or_else(|| {
            let mut others = self.scene.all_entries().into_iter().filter(|(id, _)| !self.asked.contains(id));
            others.find_map(|(id, entries)| Some((id, entries.iter().find(|entry| entry.has(self.file))?.shown())))
        })?;
        let record = record();
        let (asker, other) = (record.loader_name(self.first), record.describe_loader(owner));
        if record.lineage(owner).contains(&self.first) {
            finding.note(format!(
                "{other} has it, in {place}, but is a child of {asker}, and no loader sees its children"
            ));
            finding.fix(format!("put {place} on the path of {asker}, or move the code that needs it into the child"));
        } else if record.lineage(self.first).contains(&owner) {
            finding.note(format!("{other} has it, in {place}, but {asker} did not ask that ancestor"));
            finding.fix(format!("let {asker} delegate the class to its parent"));
        } else {
            finding.note(format!("{other} has it, in {place}, but {asker} does not delegate to that loader"));
            finding.fix(format!("make that loader the parent of {asker}, or put {place} where both can see it"));
        }
        Some(())
    }

    fn in_the_jdk(&self, finding: &mut Finding) -> Option<()> {
        let (launch, name) = (&settings().launch, self.dotted());
        if let Some((since, instead)) = moved::removed_from_jdk(&name, launch.release) {
            finding.note(format!("it was removed from the JDK in Java {since}, and {}", super::this_release()));
            finding.fix(format!("use {instead}"));
            return Some(());
        }
        let package = words::package(&name).replace('.', "/");
        let image = Source::image(launch.java_home.join("lib/modules")).ok();
        let module = image.as_ref().and_then(|it| it.as_image()?.module_of_package(package.as_bytes()).ok()?);
        match module {
            Some(module) if image.as_ref()?.find_class(self.name).is_ok_and(|found| found.is_some()) => {
                finding.note(format!(
                    "the JDK's {module} has it, but that module is not in use, or its loader was not asked"
                ));
                finding.fix(format!("run with --add-modules {module}"));
            }
            _ if module.is_some() || name.starts_with("java.") => {
                finding.note(format!(
                    "its package belongs to the JDK, which has no such class; {}",
                    super::this_release()
                ));
                finding.fix("use the JDK that the code was written for, or a version of the code for this one");
            }
            _ => return None,
        }
        Some(())
    }

    /// A file's name was given in place of a class's.
    fn as_typed(&self, finding: &mut Finding) -> Option<()> {
        let typed = settings().launch.main_class.as_deref().filter(|typed| typed.replace('/', ".") == self.dotted());
        if let Some(jar) = typed.filter(|typed| typed.ends_with(".jar")) {
            finding.fix(format!("run: jvm -jar {}", words::quoted(jar)));
            return Some(());
        }
        let stem = self.file.strip_suffix("/class.class").or_else(|| self.file.strip_suffix("/java.class"));
        let file = format!("{}.class", stem?);
        finding.note("the name of a class has no .class or .java at its end");
        let found = self.entries.iter().find_map(|entry| Some((entry.path.join(&file), entry.read(&file)?)));
        let command =
            found.and_then(|(path, bytes)| super::launcher::command_for(&path, ClassFile::parse(bytes).ok()?.name()));
        finding.fix(
            command
                .filter(|_| typed.is_some())
                .unwrap_or_else(|| format!("ask for {}", stem.unwrap_or_default().replace('/', "."))),
        );
        Some(())
    }

    /// The entry is one level too high.
    fn inside_an_entry(&self, finding: &mut Finding) -> Option<()> {
        let (ending, release) = (format!("/{}", self.file), settings().launch.release);
        for entry in self.entries {
            let files = entry.files();
            let is_it = |file: &&String| {
                let bytes = file.ends_with(&ending).then(|| entry.read(file)).flatten();
                bytes.and_then(|bytes| ClassFile::parse(bytes).ok()).is_some_and(|class| class.name() == self.name)
            };
            if let Some(prefix) = files.iter().find(is_it).and_then(|file| file.strip_suffix(&ending)) {
                finding.note(format!("{} has it, but below {prefix}/", entry.shown()));
                finding.fix(match entry.content {
                    Content::Folder => format!("put {} on {}", entry::show(&entry.path.join(prefix)), self.path_name()),
                    _ if prefix.starts_with("META-INF/versions/") => {
                        "use that release, with Multi-Release: true".into()
                    }
                    _ if prefix.ends_with("-INF/classes") => "start the archive with -jar, or in its container".into(),
                    _ => format!("build the jar from inside {prefix}, as with jar -C {} .", words::quoted(prefix)),
                });
                return Some(());
            }
            let jars = files.iter().filter(|file| file.ends_with(".jar") && matches!(entry.content, Content::Jar(_)));
            let folders: BTreeSet<_> = jars.map(|jar| &jar[..jar.rfind('/').map_or(0, |slash| slash + 1)]).collect();
            let mut nested = folders.into_iter().flat_map(|folder| entry.nested_jars(folder, release));
            if let Some(inner) = nested.find(|inner| inner.has(self.file)) {
                finding
                    .note(format!("{} has it, but the JDK's loaders do not look into a jar in a jar", inner.shown()));
                finding.fix(format!("unpack that jar and put it on {}", self.path_name()));
                return Some(());
            }
        }
        None
    }

    /// Jars beside the entries, or in the usual folders.
    fn nearby(&self, finding: &mut Finding) -> Option<()> {
        let here = Some(self.open(".".into())).filter(|here| here.has(self.file));
        let jars = entry::neighbours(self.entries, settings().launch.release).filter(|jar| jar.has(self.file));
        let holders: Vec<_> = here.into_iter().chain(jars).collect();
        let (holder, folder) = (holders.first()?, entry::canonical(&holders[0].base()));
        let names: Vec<_> = holders.iter().take(MOST_ROWS).map(|it| entry::show(&entry::canonical(&it.path))).collect();
        let (shown, verbs) =
            (words::choice(&names), if names.len() == 1 { "has it, but is" } else { "have it, but are" });
        finding.note(format!("{} {verbs} not on {}", words::list(&names, MOST_ROWS), self.path_name()));
        let is_listed =
            |entry: &&&Entry| matches!(entry.role, Role::Listed(_)) && entry::canonical(&entry.path) == folder;
        finding.fix(
            match self
                .entries
                .iter()
                .find(is_listed)
                .filter(|_| names.len() == 1 && matches!(holder.content, Content::Jar(_)))
            {
                Some(folder) => {
                    format!("a folder's jars are not searched: add {}", words::quoted(&(folder.shown() + "/*")))
                }
                None => format!("add {shown} to {}", self.path_name()),
            },
        );
        Some(())
    }

    /// Another package, another case, or a source file.
    fn under_another_name(&self, finding: &mut Finding) -> Option<()> {
        let last = |file: &str| file.rsplit('/').next().unwrap_or_default().to_lowercase();
        let (wanted, source) = (last(self.file), self.file.strip_suffix("class")?.to_owned() + "java");
        if let Some(entry) = self.entries.iter().find(|entry| entry.has(&source)) {
            finding.note(format!("{} has only its source, {source}", entry.shown()));
            finding.fix("compile it, and put the compiler's output on the class path");
            return Some(());
        }
        let shared = |file: &str| {
            file.rsplit('/').zip(self.file.rsplit('/')).take_while(|(a, b)| a.eq_ignore_ascii_case(b)).count()
        };
        let files = self.entries.iter().flat_map(|entry| entry.files().into_iter().map(move |file| (entry, file)));
        let (entry, file) = files.filter(|(_, file)| last(file) == wanted).max_by_key(|(_, file)| shared(file))?;
        let (other, name) = (words::dotted(ClassFile::parse(entry.read(&file)?).ok()?.name()), self.dotted());
        finding.note(format!("{} has {other}", entry.shown()));
        if other.eq_ignore_ascii_case(&name) || !name.contains('.') {
            finding.fix(format!("write {other}: a class's name has its package, and case matters"));
        }
        Some(())
    }
}
