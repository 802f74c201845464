//! Where each loader looks for classes. It is copied out of the heap, so that files can be read while the thread is
//! standing aside.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use bytes::Bytes;
use jvm_classfile::ClassFile;
use jvm_loader::Class;
use jvm_runtime::inspect::Edge;
use jvm_runtime::meta::STRING;
use jvm_runtime::{Obj, Thread, inspect, link};
use rustc_hash::FxHashMap;

use crate::entry::{self, Content, Entry, Location, Role};
use crate::modules::{self, Graph};
use crate::record::record;
use crate::settings::settings;
use crate::words;

#[derive(Default)]
pub(crate) struct Scene {
    urls: FxHashMap<u64, Vec<String>>,
    /// The native libraries of each loader.
    pub(crate) libraries: Vec<(u64, String)>,
    opened: RefCell<FxHashMap<u64, Rc<[Entry]>>>,
    graph: OnceCell<Graph>,
}

/// A class file on some loader's path.
pub(crate) struct Candidate {
    pub(crate) loader: u64,
    /// The entry's path, and its longer description.
    pub(crate) shown: String,
    pub(crate) described: String,
    pub(crate) path: PathBuf,
    pub(crate) bytes: Bytes,
}

impl Candidate {
    pub(crate) fn file(&self) -> Option<ClassFile<Bytes>> {
        ClassFile::parse(self.bytes.clone()).ok()
    }
}

impl Scene {
    /// Runs `body` with the thread standing aside.
    pub(crate) fn visit<R>(thread: &mut Thread, body: impl FnOnce(&Scene) -> R) -> R {
        let mut scene = Scene::default();
        let loaders: Vec<_> = record().loaders.values().filter_map(|story| story.loader.clone()).collect();
        for (id, object) in
            loaders.iter().filter_map(|loader| Some((loader.id(), link::loader_object(thread, loader)?)))
        {
            scene.urls.insert(id, urls(object));
            let mut libraries = BTreeSet::new();
            let holder = ["libraries", "nativeLibraries"].into_iter().find_map(|field| object.reference_named(field));
            holder.into_iter().for_each(|holder| find_paths(holder, 5, &mut libraries));
            scene.libraries.extend(libraries.into_iter().map(|library| (id, library)));
        }
        thread.aside(|| body(&scene))
    }

    pub(crate) fn locations(&self, loader: u64) -> Vec<Location> {
        let urls = self.urls.get(&loader).map_or(&[][..], Vec::as_slice);
        let from_url =
            |url: &String, role| Location { path: entry::url_path(url).unwrap_or(url.into()), role, is_url: true };
        let record = record();
        let Some(story) = record.loaders.get(&loader).filter(|_| loader != 0) else { return Vec::new() };
        if story.is_application() {
            // Its URLs have lost their spelling. Those past the class path are agents' jars.
            let mut locations = entry::listed(settings().launch.effective_class_path());
            locations.extend(urls.iter().skip(locations.len()).map(|url| from_url(url, Role::Other)));
            locations.splice(..0, modules::locations(&settings().launch));
            return locations;
        }
        if !urls.is_empty() {
            return urls.iter().map(|url| from_url(url, Role::Other)).collect();
        }
        let sources = story.loader.iter().flat_map(|loader| loader.defined_classes());
        let paths: BTreeSet<_> = sources.filter_map(|class| source_path(class.source()?)).collect();
        paths.into_iter().map(|path| Location { path, role: Role::Seen, is_url: false }).collect()
    }

    /// In the order of the search, with what manifests add.
    pub(crate) fn entries(&self, loader: u64) -> Rc<[Entry]> {
        let open = || {
            let mut entries = entry::open_all(self.locations(loader), settings().launch.release);
            let is_remote = |entry: &&mut Entry| entry.path.is_relative() && entry.shown().contains(":/");
            for entry in entries.iter_mut().filter(is_remote) {
                entry.content = Content::Unusable("is no local file, so what it holds is unknown".into());
            }
            entries.into()
        };
        self.opened.borrow_mut().entry(loader).or_insert_with(open).clone()
    }

    /// Those of a loader and of its ancestors, the ancestors' first.
    pub(crate) fn visible_entries(&self, loader: u64) -> Vec<Rc<[Entry]>> {
        let lineage = record().lineage(loader);
        lineage.into_iter().rev().map(|loader| self.entries(loader)).collect()
    }

    /// Those of the loaders that are alive, or of as many as it is worth opening.
    pub(crate) fn all_entries(&self) -> Vec<(u64, Rc<[Entry]>)> {
        const MOST_LOADERS: usize = 50;
        let is_searchable =
            |story: &crate::record::LoaderStory| story.loader.as_ref().is_some_and(|it| !it.options().reflection);
        let live: Vec<u64> =
            record().loaders.iter().filter(|(_, story)| is_searchable(story)).map(|(id, _)| *id).collect();
        live.into_iter().take(MOST_LOADERS).map(|loader| (loader, self.entries(loader))).collect()
    }

    pub(crate) fn graph(&self) -> &Graph {
        self.graph.get_or_init(|| Graph::resolve(&settings().launch))
    }

    /// Every class file for `name` on the paths of these loaders and their ancestors, the ancestors' first.
    pub(crate) fn candidates(&self, loaders: &[u64], name: &[u8]) -> Vec<Candidate> {
        let lineage: BTreeSet<u64> = loaders.iter().flat_map(|&loader| record().lineage(loader)).collect();
        let (file, mut candidates) = (entry::class_file(name), Vec::new());
        for loader in lineage {
            candidates.extend(self.entries(loader).iter().filter_map(|entry| {
                let (bytes, path) = (entry.read(&file)?, entry::canonical(&entry.path));
                Some(Candidate { loader, shown: entry.shown(), described: entry.describe(), path, bytes })
            }));
        }
        candidates
    }

    /// The copies of a loaded class that were passed over, as `viewer` or its own loader could have found them.
    pub(crate) fn hidden_copies(&self, class: &Class, viewer: u64) -> Vec<Candidate> {
        let own = class.source().and_then(source_path).map(|path| entry::canonical(&path));
        let mut copies = self.candidates(&[class.loader().id(), viewer], class.name());
        copies.retain(|copy| Some(&copy.path) != own.as_ref());
        copies
    }

    /// Where a class came from, such as `text-1.jar (class path entry 2)`.
    pub(crate) fn origin(&self, class: &Class) -> String {
        self.describe_source(class.loader().id(), class.element().source())
    }

    pub(crate) fn describe_entry(&self, loader: u64, source: Option<&str>) -> String {
        self.with_entry(loader, source, Entry::describe).unwrap_or_else(|| show_source(source))
    }

    fn describe_source(&self, loader: u64, source: Option<&str>) -> String {
        let described = self.describe_entry(loader, source);
        let record = record();
        let is_usual = |story: &crate::record::LoaderStory| story.is_application() || story.birth.is_none();
        match record.loaders.get(&loader) {
            Some(story) if !is_usual(story) => format!("{described}, by {}", story.name),
            _ => described,
        }
    }

    /// The same in as few words as may be, spelt as on the class path.
    pub(crate) fn place(&self, class: &Class) -> String {
        self.short_source(class.loader().id(), class.element().source())
    }

    pub(crate) fn short_source(&self, loader: u64, source: Option<&str>) -> String {
        self.with_entry(loader, source, Entry::shown).unwrap_or_else(|| show_source(source))
    }

    fn with_entry<R>(&self, loader: u64, source: Option<&str>, read: impl FnOnce(&Entry) -> R) -> Option<R> {
        let path = entry::canonical(&source_path(source?)?);
        self.entries(loader).iter().find(|entry| entry::canonical(&entry.path) == path).map(read)
    }
}

/// The jar or folder that a class's source names.
pub(crate) fn source_path(source: &str) -> Option<PathBuf> {
    if source.starts_with('/') { Some(source.into()) } else { entry::url_path(source) }
}

/// Whether a class is the project's own, and not a library's: it comes from a folder, from a source file, or from the main
/// class's jar. A large jar has libraries merged into it, or is a finished product.
pub(crate) fn is_own_code(class: &Class) -> bool {
    const LARGEST_JAR: u64 = 512 << 10;
    let is_unpacked = |path: &Path| path.is_dir() || path.extension().is_some_and(|it| it == "java");
    let launch = &settings().launch;
    let Some(path) = class.source().and_then(source_path) else {
        // A project's own loader reads the project's code.
        let maker =
            record().loaders.get(&class.loader().id()).map(|story| words::internal(&story.class)).unwrap_or_default();
        let maker = record().classes_named(&maker).into_iter().next();
        return maker.and_then(|maker| source_path(maker.source()?)).is_some_and(|path| is_unpacked(&path));
    };
    let is_main = || match (&launch.archive, &launch.main_class) {
        (Some(jar), _) => entry::canonical(jar) == path,
        (None, Some(main)) => jvm_runtime::vm()
            .registry
            .find_loaded(class.loader(), &words::internal(main))
            .is_some_and(|it| it.source() == class.source()),
        (None, None) => false,
    };
    is_unpacked(&path) || (is_main() && path.metadata().is_ok_and(|it| it.len() < LARGEST_JAR))
}

pub(crate) const UNKNOWN_PLACE: &str = "an unknown place";

pub(crate) fn show_source(source: Option<&str>) -> String {
    match source {
        Some(source) if let Some(module) = source.strip_prefix("jrt:/") => format!("the JDK's {module}"),
        Some(source) if let Some(path) = source_path(source) => entry::show(&path),
        None | Some("__JVM_DefineClass__") => UNKNOWN_PLACE.into(),
        // A URL that is only a scheme is a loader's way of not saying.
        Some(source) if source.ends_with(':') => UNKNOWN_PLACE.into(),
        Some(source) if source.contains(':') || Path::new(source).exists() => source.into(),
        Some(_) => "code generated at run time".into(),
    }
}

/// The JDK's own loaders and `URLClassLoader` keep their URLs in a `URLClassPath`.
fn urls(loader: Obj<'_>) -> Vec<String> {
    let list =
        loader.reference_named("ucp").and_then(|path| path.reference_named("path")?.reference_named("elementData"));
    let Some(list) = list.filter(|list| list.class().is_reference_array()) else { return Vec::new() };
    let describe = |url: Obj<'_>| {
        let part = |name| url.reference_named(name).and_then(as_text).unwrap_or_default();
        let host = Some(part("host")).filter(|host| !host.is_empty()).map(|host| format!("//{host}"));
        format!("{}:{}{}", part("protocol"), host.unwrap_or_default(), part("file"))
    };
    (0..list.length()).filter_map(|index| list.element(index)).map(describe).collect()
}

pub(crate) fn as_text(object: Obj<'_>) -> Option<String> {
    object.is_a(&STRING).then(|| object.to_text())
}

/// Each release of the JDK keeps a loader's libraries in another structure, and all have the paths as strings.
fn find_paths(object: Obj<'_>, depth: u32, paths: &mut BTreeSet<String>) {
    if let Some(text) = as_text(object) {
        paths.extend(text.starts_with('/').then_some(text));
    } else if depth > 0 && !object.class().is_loader() && object.as_class().is_none() {
        inspect::for_each_strong_reference(object, |edge, target| {
            if edge != Edge::Class {
                find_paths(target, depth - 1, paths);
            }
        });
    }
}
