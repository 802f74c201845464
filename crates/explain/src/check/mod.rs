//! `--check-classpath`: what would go wrong on a class path, found without running anything.

mod output;
mod reach;
mod universe;

use std::collections::BTreeMap;
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};

use bytes::Bytes;
use jvm_classfile::peek_version;
use rustc_hash::FxHashMap;

use self::universe::{Broken, Library, Universe};
use crate::entry::{self, Entry, Role, is_class_file};
use crate::settings::Launch;
use crate::words;

/// Defining a class recurses through its supertypes.
const STACK_SIZE: usize = 64 << 20;
/// What a servlet container gives a web application.
const PROVIDED: [&str; 8] = [
    "javax.servlet.",
    "jakarta.servlet.",
    "javax.el.",
    "jakarta.el.",
    "javax.websocket.",
    "jakarta.websocket.",
    "javax.annotation.",
    "jakarta.annotation.",
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CheckOptions {
    pub json: bool,
    /// Warnings fail the check too.
    pub strict: bool,
    /// The text goes to standard output, and may be in colour if that is a terminal.
    pub for_standard_output: bool,
}

pub struct Verdict {
    pub text: String,
    pub has_passed: bool,
}

/// All that the check has found.
struct Survey {
    entries: Vec<Entry>,
    release: u16,
    /// How many distinct classes there are.
    classes: usize,
    main_class: Option<String>,
    /// Why the main class cannot start.
    main_problem: Option<String>,
    /// What the search for reachable code started from.
    roots: String,
    /// By the winning entry, or `None` for the JDK, and the hidden one.
    duplicates: BTreeMap<(Option<usize>, usize), Duplicates>,
    /// For each entry, its classes that are too new, with their major versions.
    too_new: BTreeMap<usize, Vec<(String, u16)>>,
    /// Files that could not be extracted, with their entry and the reason.
    unreadable: Vec<(usize, String, String)>,
    broken: Vec<Broken>,
}

#[derive(Default)]
struct Duplicates {
    identical: usize,
    different: Vec<String>,
}

/// Every copy of a class, in class path order, each with its entry.
type Copies = FxHashMap<Box<[u8]>, Vec<(usize, Bytes)>>;

pub fn check_class_path(launch: &Launch, options: CheckOptions) -> Verdict {
    let check = || output::verdict(&survey(launch), options);
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, check);
        thread.map_or_else(|_| check(), |thread| thread.join().expect("a panic aborts the process"))
    })
}

/// Maps on every processor, and keeps the order.
fn in_parallel<T: Sync, R: Send>(items: &[T], map: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let work = || {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        indices.map_while(|index| Some((index, map(items.get(index)?)))).collect::<Vec<_>>()
    };
    let mut results = std::thread::scope(|scope| {
        let others = std::thread::available_parallelism().map_or(1, usize::from).min(8) - 1;
        let spawn = |_| std::thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, work).ok();
        let helpers: Vec<_> = (0..others).filter_map(spawn).collect();
        let mut results = work();
        results.extend(helpers.into_iter().flat_map(|helper| helper.join().expect("a panic aborts the process")));
        results
    });
    results.sort_unstable_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// The entries, the main class, and whether a container will run them.
fn layout(launch: &Launch) -> (Vec<Entry>, Option<String>, bool) {
    let mut entries = entry::open_all(entry::listed(launch.effective_class_path()), launch.release);
    let Some(archive) = entries.first().filter(|_| launch.archive.is_some()) else {
        return (entries, launch.main_class.as_ref().map(|name| name.replace('/', ".")), false);
    };
    let files = archive.files();
    let is_packed = |folder: &&str| {
        ["classes/", "lib/"].iter().any(|it| files.iter().any(|file| file.starts_with(&format!("{folder}{it}"))))
    };
    let Some(folder) = ["WEB-INF/", "BOOT-INF/"].into_iter().find(is_packed) else {
        let main = archive.attribute("main-class").map(|name| name.replace('/', "."));
        return (entries, main, false);
    };
    let main = archive.attribute("start-class").map(String::from);
    let classes = Some(archive.subfolder(&format!("{folder}classes/"))).filter(|classes| classes.fault().is_none());
    let mut packed: Vec<_> = classes.into_iter().collect();
    packed.extend(
        ["lib/", "lib-provided/"].iter().flat_map(|lib| archive.nested_jars(&format!("{folder}{lib}"), launch.release)),
    );
    entries = packed;
    // With a web archive, the class path is the container's.
    let is_web = folder == "WEB-INF/";
    if is_web {
        entries.extend(entry::open_all(entry::listed(&launch.class_path), launch.release));
    }
    (entries, main, is_web && launch.class_path.is_empty())
}

fn survey(launch: &Launch) -> Survey {
    let (entries, main_class, is_in_container) = layout(launch);
    let (mut copies, mut unreadable, mut too_new) = (Copies::default(), Vec::new(), BTreeMap::<_, Vec<_>>::new());
    let contents: Vec<Vec<(String, io::Result<Bytes>)>> = in_parallel(&entries, |entry| entry.read_all(is_class_file));
    for (index, (file, bytes)) in
        contents.into_iter().enumerate().flat_map(|(index, files)| files.into_iter().map(move |it| (index, it)))
    {
        let name = jvm_classfile::mutf8::from_str(&file[..file.len() - ".class".len()]);
        match bytes {
            Ok(bytes) => {
                if let Some((major, _)) = peek_version(&bytes).ok().filter(|&(major, _)| major > launch.max_version()) {
                    too_new.entry(index).or_default().push((words::dotted(&name), major));
                }
                copies.entry(name.into()).or_default().push((index, bytes));
            }
            Err(error) => unreadable.push((index, file.clone(), error.to_string())),
        }
    }

    let mut exports = launch.exports.clone();
    let main_jar = entries.first().filter(|entry| launch.archive.is_some() && entry.role == Role::Listed(1));
    let attributes = ["add-exports", "add-opens"].into_iter().filter_map(|key| main_jar?.attribute(key));
    exports.extend(attributes.flat_map(str::split_whitespace).map(String::from));
    let library = Library::open(&launch.java_home, &exports);
    let duplicates = duplicates(&copies, &library);
    let universe = Universe::new(launch, &library, &copies);

    let mut broken = universe.all_broken();
    let (roots, main_problem) = match &main_class {
        Some(main) => (main.clone(), reach::from_main(&universe, main, &mut broken).err()),
        None => {
            let first = entries.iter().position(|entry| entry.fault().is_none()).unwrap_or(0);
            reach::from_entry(&universe, first, &mut broken);
            (format!("the classes of {}", entries.get(first).map(Entry::shown).unwrap_or_default()), None)
        }
    };
    let is_provided =
        |it: &Broken| it.problem.is_missing_class() && PROVIDED.iter().any(|start| it.problem.class.starts_with(start));
    broken.retain(|it| !(is_in_container && is_provided(it)));
    let (release, classes) = (launch.release, copies.len());
    Survey { entries, release, classes, main_class, main_problem, roots, duplicates, too_new, unreadable, broken }
}

fn duplicates(copies: &Copies, library: &Library) -> BTreeMap<(Option<usize>, usize), Duplicates> {
    let mut all = BTreeMap::<_, Duplicates>::new();
    for (name, copies) in copies {
        let jdks = library.find(name);
        let (winner, bytes, hidden) = match &jdks {
            Some(bytes) => (None, bytes, &copies[..]),
            None => (Some(copies[0].0), &copies[0].1, &copies[1..]),
        };
        for (entry, other) in hidden {
            let pair = all.entry((winner, *entry)).or_default();
            if other == bytes { pair.identical += 1 } else { pair.different.push(words::dotted(name)) }
        }
    }
    all.values_mut().for_each(|pair| pair.different.sort());
    all
}
