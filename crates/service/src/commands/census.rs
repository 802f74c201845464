//! Counting objects by class, and classes by loader.

use std::collections::BTreeMap;
use std::fmt::Write;

use jvm_loader::Loader;
use jvm_runtime::meta::all_classes;
use jvm_runtime::{ClassRef, Thread, inspect, link};
use rustc_hash::FxHashMap;

/// The live objects of each class, largest total first.
pub(crate) fn class_histogram(thread: &mut Thread) -> String {
    let mut rows: Vec<_> = inspect::inspect_heap(thread, |heap| {
        let mut totals = FxHashMap::<ClassRef, (usize, usize)>::default();
        heap.for_each_object(|object| {
            let (count, bytes) = totals.entry(object.class()).or_default();
            (*count, *bytes) = (*count + 1, *bytes + object.size());
        });
        totals.into_iter().map(|(class, (count, bytes))| (count, bytes, name_and_module(class))).collect()
    });
    rows.sort_by(|one, other| other.1.cmp(&one.1).then_with(|| one.2.cmp(&other.2)));
    let mut text = format!(" num     #instances         #bytes  class name (module)\n{}\n", "-".repeat(55));
    for (rank, (count, bytes, name)) in (1..).zip(&rows) {
        let _ = writeln!(text, "{rank:4}: {count:13} {bytes:14}  {name}");
    }
    let (count, bytes) = rows.iter().fold((0, 0), |(count, bytes), row| (count + row.0, bytes + row.1));
    format!("{text}Total {count:13} {bytes:14}\n")
}

fn name_and_module(class: ClassRef) -> String {
    let module = class.definition().module();
    match (module.name(), module.version()) {
        (Some(name), Some(version)) => format!("{class:?} ({name}@{version})"),
        (Some(name), None) => format!("{class:?} ({name})"),
        (None, _) => class.external_name(),
    }
}

/// The loaders that have classes, each below its parent.
pub(crate) fn class_loaders(thread: &Thread, with_classes: bool) -> String {
    // A loader's key is the ids of its ancestors and then its own, so the map is in the order of the tree.
    let mut tree = BTreeMap::<Vec<u64>, (String, Vec<ClassRef>)>::new();
    for class in all_classes(thread).into_iter().filter(|class| class.file().is_some()) {
        let lineage = std::iter::successors(Some(class.definition().loader()), |loader| loader.parent());
        let lineage: Vec<_> = lineage.filter(|loader| !loader.is_boot()).collect();
        let mut key = Vec::new();
        for loader in lineage.into_iter().rev() {
            key.push(loader.id());
            tree.entry(key.clone()).or_insert_with(|| (title(thread, loader), Vec::new()));
        }
        tree.entry(key).or_insert_with(|| ("<bootstrap>".into(), Vec::new())).1.push(class);
    }
    let mut text = String::new();
    for (key, (title, classes)) in tree {
        let indent = " ".repeat(6 * key.len());
        let _ = writeln!(text, "{indent}+-- {title} ({} classes)", classes.len());
        text.extend(classes.iter().filter(|_| with_classes).map(|class| format!("{indent}      {class:?}\n")));
    }
    text
}

fn title(thread: &Thread, loader: &Loader) -> String {
    match link::loader_object(thread, loader) {
        Some(object) if loader.description().starts_with('\'') => {
            format!("{}, {:?}", loader.description(), object.class())
        }
        _ => loader.description().into(),
    }
}
