//! Why the launcher gave up. It catches its errors itself, prints a line and exits.

use std::path::Path;

use bytes::Bytes;
use jvm_classfile::{ClassFile, access};

use super::{explain, missing};
use crate::entry::{self, Entry, Role};
use crate::finding::{Finding, Severity};
use crate::record::incident::Fact;
use crate::record::record;
use crate::scene::Scene;
use crate::settings::settings;
use crate::words;

const MAIN: &[u8] = b"([Ljava/lang/String;)V";

/// The class path entry under which the file at `path` is the class `name`.
pub(super) fn root_for(path: &Path, name: &[u8]) -> Option<String> {
    let (path, file) = (entry::canonical(path), entry::class_file(name));
    let root = path.ancestors().nth(file.split('/').count()).filter(|_| path.ends_with(&file))?;
    let above = std::env::current_dir().ok().and_then(|here| Some(here.strip_prefix(root).ok()?.components().count()));
    Some(above.filter(|&levels| levels > 0).map_or_else(|| entry::show(root), |levels| vec![".."; levels].join("/")))
}

pub(super) fn command_for(path: &Path, name: &[u8]) -> Option<String> {
    Some(format!("run: jvm -cp {} {}", words::quoted(&root_for(path, name)?), words::quoted(&words::dotted(name))))
}

fn has_main(file: &ClassFile<Bytes>) -> bool {
    let wanted = access::PUBLIC | access::STATIC;
    file.methods().any(|it| it.name() == b"main" && it.descriptor() == MAIN && it.access() & wanted == wanted)
}

fn main_classes(entry: &Entry) -> Vec<String> {
    let files = entry.read_all(crate::entry::is_class_file);
    let files = files.filter_map(|(_, bytes)| ClassFile::parse(bytes.ok()?).ok());
    files.filter(has_main).map(|file| words::dotted(file.name())).collect()
}

fn finding(title: String) -> Finding {
    Finding::new(Severity::Error, "launcher", title)
}

pub(crate) fn explain_failure(scene: &Scene, thread: u64) -> Vec<Finding> {
    let launch = &settings().launch;
    let is_relevant = |fact: &Fact| !matches!(fact, Fact::Cast { .. } | Fact::Unresolved { .. });
    let incident = record().incidents.iter().rfind(|it| it.who.id == thread && is_relevant(&it.fact)).cloned();
    if let Some(incident) = incident.filter(|incident| !incident.error.origin.involves_program()) {
        incident.settle();
        return explain(scene, &incident, &crate::heap::Holding::default());
    }
    let jar = launch.archive.as_ref().map(|path| Entry::open(path.clone(), Role::Other, launch.release));
    let named = jar.as_ref().map_or(launch.main_class.as_deref(), |jar| jar.attribute("main-class"));
    match (named, &jar) {
        (Some(name), _) => about_main_class(scene, name).into_iter().collect(),
        (None, Some(jar)) => vec![without_main_class(jar)],
        (None, None) => Vec::new(),
    }
}

fn about_main_class(scene: &Scene, name: &str) -> Option<Finding> {
    let internal = words::internal(name);
    let Some(class) = record().classes_named(&internal).pop() else {
        let miss = record().latest_miss(&internal)?;
        let mut finding = finding(format!("the main class {name} was not found"));
        missing::describe_search(scene, &mut finding, &internal, &miss.request);
        return Some(finding);
    };
    let mut finding = finding(format!("{class:?} was found, but has no public static void main(String[])"));
    let offer = |file: &ClassFile<Bytes>| {
        let mains = file.methods().filter(|method| method.name() == b"main").map(|method| {
            let (flags, signature) = (method.access(), words::typed_member(b"main", method.descriptor()));
            format!(
                "{}{} {signature}",
                words::visibility(flags),
                if flags & access::STATIC != 0 { " static" } else { "" }
            )
        });
        Some(words::list(mains, 3))
            .filter(|list| !list.is_empty())
            .map_or("has no main".into(), |list| format!("has {list}"))
    };
    finding.row("loaded from", [scene.origin(&class), offer(class.file().filter(|file| !has_main(file))?)]);
    for copy in scene.hidden_copies(&class, class.loader().id()) {
        let Some(file) = copy.file() else { continue };
        finding.row("hidden copy", [copy.described, offer(&file)]);
        if has_main(&file) && !finding.has_fix() {
            finding.fix(format!("remove {}, or put {} before it", scene.place(&class), copy.shown));
        }
    }
    if !finding.has_fix() {
        let own = class.source().and_then(crate::scene::source_path);
        let others = own.map(|path| main_classes(&Entry::open(path, Role::Other, settings().launch.release)));
        let others = others.filter(|others| !others.is_empty()).map(|others| words::list(others, 5));
        others.into_iter().for_each(|others| finding.note(format!("a main method is in {others}")));
        finding.fix("declare that method, or start another class");
    }
    Some(finding)
}

fn without_main_class(jar: &Entry) -> Finding {
    let (shown, mains) = (jar.shown(), main_classes(jar));
    let mut finding = finding(format!("the manifest of {shown} has no Main-Class"));
    match mains.first() {
        Some(first) => {
            let [jar, first] = [&shown, first].map(|word| words::quoted(word));
            finding.note(format!("a main method is in {}", words::list(&mains, 5)));
            finding.fix(format!("run: jvm -cp {jar} {first}"));
            finding.fix(format!("or name it in the manifest: jar --update --file {jar} --main-class {first}"));
        }
        None => finding.note("none of its classes has a main method, so it is a library"),
    }
    finding
}
