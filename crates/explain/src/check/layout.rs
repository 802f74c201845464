//! Which entries a command line puts to use, and where its program starts.

use jvm_loader::Manifest;

use crate::entry::{self, Content, Entry, Location, Role};
use crate::finding::{Finding, Severity};
use crate::modules::{Graph, Module};
use crate::settings::Launch;

const BOOT: &str = "BOOT-INF/";
const WEB: &str = "WEB-INF/";

pub(super) struct Layout {
    /// In the order of the search.
    class_path: Vec<Entry>,
    /// Each with the module that it is added to.
    patches: Vec<(Entry, String)>,
    pub(super) graph: Graph,
    pub(super) main_class: Option<String>,
    /// The archive whose insides are the class path.
    pub(super) archive: Option<Entry>,
    /// Whether a servlet container will add its own classes.
    pub(super) is_in_container: bool,
    /// The values of `--add-exports` and `--add-opens`, and of their like in the manifest.
    pub(super) exports: Vec<String>,
}

fn unlisted(paths: impl IntoIterator<Item = std::path::PathBuf>) -> Vec<Location> {
    paths.into_iter().map(|path| Location { path, role: Role::Other, is_url: false }).collect()
}

/// What the boot loader is given. It passes over what does not exist.
fn boot_path(launch: &Launch) -> Vec<Entry> {
    let open = |path| Entry::open(path, Role::Other, launch.release);
    let added = launch.agents.iter().flat_map(|jar| {
        let manifest = open(jar.clone()).read(crate::jar::MANIFEST);
        manifest.map(|it| Manifest::parse(&it).paths("Boot-Class-Path", jar)).unwrap_or_default()
    });
    launch.boot_path.iter().cloned().chain(added).map(open).filter(|entry| entry.fault().is_none()).collect()
}

/// The classes and jars inside a web archive or one of Spring Boot's.
fn unpack(archive: &Entry, folder: &str, release: u16) -> Vec<Entry> {
    let mut jars: Vec<_> = ["lib/", "lib-provided/"]
        .iter()
        .flat_map(|lib| archive.nested_jars(&format!("{folder}{lib}"), release))
        .collect();
    if folder == WEB && archive.attribute("start-class").is_none() {
        // Containers search in the order of the names.
        jars.sort_by(|one, other| one.path.cmp(&other.path));
    }
    let classes = Some(archive.subfolder(&format!("{folder}classes/"))).filter(|classes| classes.fault().is_none());
    classes.into_iter().chain(jars).collect()
}

impl Layout {
    pub(super) fn of(launch: &Launch) -> Layout {
        let mut listed = entry::listed(launch.effective_class_path());
        listed.extend(unlisted(launch.agents.iter().cloned()));
        let mut entries = entry::open_all(listed, launch.release);
        let mut exports: Vec<_> =
            ["addexports", "addopens"].iter().flat_map(|it| launch.module_option(it)).map(String::from).collect();
        let (mut main_class, mut archive, mut is_in_container) = (launch.main_class.clone(), None, false);
        if let Some(jar) = entries.first().filter(|_| launch.archive.is_some()) {
            let granted = ["add-exports", "add-opens"].into_iter().filter_map(|key| jar.attribute(key));
            exports.extend(granted.flat_map(str::split_whitespace).map(|it| format!("{it}=ALL-UNNAMED")));
            let has = |folder: &&str| {
                ["classes/", "lib/"].iter().any(|it| !jar.files_in(&format!("{folder}{it}")).is_empty())
            };
            let folder = [WEB, BOOT].into_iter().find(has);
            main_class = jar.attribute(if folder.is_some() { "start-class" } else { "main-class" }).map(String::from);
            if let Some(folder) = folder {
                let packed = unpack(jar, folder, launch.release);
                archive = std::mem::replace(&mut entries, packed).into_iter().next();
                // With a web archive, the class path is the container's.
                if folder == WEB {
                    entries.extend(entry::open_all(entry::listed(&launch.class_path), launch.release));
                    is_in_container = launch.class_path.is_empty();
                }
            }
        }
        let graph = Graph::resolve(launch);
        let main_module = launch.module_option("main").next_back().and_then(|name| graph.modules.get(name));
        let main_class = main_class.or_else(|| main_module?.descriptor.main_class.clone());
        let patches =
            launch.module_option("patch").filter_map(|value| value.split_once('=')).flat_map(|(module, paths)| {
                paths
                    .split(':')
                    .map(move |path| (Entry::open(path.into(), Role::Other, launch.release), module.to_owned()))
            });
        Layout {
            class_path: boot_path(launch).into_iter().chain(entries).collect(),
            patches: patches.collect(),
            graph,
            main_class: main_class.map(|name| name.replace('/', ".")),
            archive,
            is_in_container,
            exports,
        }
    }

    /// Every entry that classes can come from, each with its module.
    pub(super) fn entries(&self) -> Vec<(&Entry, Option<&Module>)> {
        let patches = self.patches.iter().map(|(entry, module)| (entry, self.graph.modules.get(module)));
        let modules = self.graph.in_use().filter_map(|it| Some((&self.graph.entries[it.entry?], Some(it))));
        let launcher = self.archive.iter().filter(|archive| archive.attribute("start-class").is_some());
        patches.chain(modules).chain(self.class_path.iter().chain(launcher).map(|entry| (entry, None))).collect()
    }

    /// What keeps Spring Boot's launcher from opening the jars of its archive.
    pub(super) fn archive_faults(&self) -> Option<Finding> {
        let archive = self.archive.as_ref().filter(|archive| archive.attribute("start-class").is_some())?;
        let Content::Jar(jar) = &archive.content else { return None };
        let is_nested =
            |name: &str| name.ends_with(".jar") && [BOOT, WEB].iter().any(|it| name.starts_with(&format!("{it}lib")));
        let has_launcher = archive.attribute("main-class")?.starts_with("org.springframework.boot.loader.");
        let packed: Vec<_> =
            jar.files.iter().filter(|(name, item)| is_nested(name) && !item.is_stored).map(|it| it.0).collect();
        if packed.is_empty() || !has_launcher {
            return None;
        }
        let title = format!("{} has compressed jars, and Spring Boot's launcher needs them stored", archive.shown());
        let mut finding = Finding::new(Severity::Error, "entry", title).about(["compressed nested jars".into()]);
        finding.row("compressed", [crate::words::list(packed, 3)]);
        finding.fix("pack it without compression, as with jar -0 or zip -n .jar");
        Some(finding.in_file(archive.shown()))
    }
}
