//! Telling the problems that will make the program fail from those of optional dependencies.
//!
//! Nearly every large class path has references that do not resolve. What counts is how likely the code is to run, how
//! many classes have the same need, and whether their library shows that it can do without.

use std::collections::{BTreeMap, BTreeSet};

use super::declared::{self, Declared, Stance};
use super::effects::{BRANCH, Doubt, GUARDED};
use super::index::{Index, Pairs};
use super::reach::{Broken, Reached};
use crate::parallel::in_parallel;
use crate::words;

/// The problems of one entry that have one cause.
pub(super) struct Group {
    /// The likeliest first.
    pub(super) broken: Vec<Broken>,
    pub(super) will_fail: bool,
    /// The package that is missing, with all below it, if that is the cause.
    pub(super) library: Option<String>,
    /// The dependencies that the entry declares, which are absent and may have that package.
    pub(super) artifacts: Vec<String>,
    /// Two versions of a library that meet in it: the entry that wins, and the hidden one.
    pub(super) versions: Option<(usize, usize)>,
}

/// The largest missing package that a class lies below, or the class itself if it has no package.
fn library(tree: &BTreeSet<String>, class: &str) -> String {
    /// These only name who has made a library.
    const MAKERS: [&str; 7] =
        ["org.apache", "org.eclipse", "org.codehaus", "com.google", "com.github", "com.sun", "io.github"];
    let package = words::package(class);
    let mut starts = package.match_indices('.').map(|(at, _)| &package[..at]).skip(1);
    let missing = starts.find(|start| !tree.contains(*start) && !MAKERS.contains(start));
    missing.unwrap_or(if package.is_empty() { class } else { package }).to_owned()
}

/// Whether the class that is at fault, or the one that uses it, is one of two versions.
fn versions(index: &Index<'_>, pairs: &Pairs, broken: &Broken) -> Option<(usize, usize)> {
    let differs = |class: &String| {
        let name = words::internal(class);
        let winner = index.winner(&name)?;
        let hides = |hidden: &usize| {
            pairs.get(&(Some(winner), *hidden)).is_some_and(|it| it.different.binary_search(class).is_ok())
        };
        index.copies(&name).find(hides).map(|hidden| (winner, hidden))
    };
    // A class that only the hidden version has may not fit the classes of the other.
    let is_left_over = || {
        let is_over = |(&(winner, hidden), pair): (&(Option<usize>, usize), &super::index::Duplicates)| {
            (Some(hidden) == broken.problem.entry && !pair.different.is_empty()).then_some((winner?, hidden))
        };
        pairs.iter().find_map(is_over)
    };
    differs(&broken.problem.class).or_else(|| differs(&broken.from)).or_else(is_left_over)
}

/// `home` is the entry that the program starts in.
pub(super) fn judge(
    index: &Index<'_>,
    pairs: &Pairs,
    reached: &Reached,
    broken: Vec<Broken>,
    home: Option<usize>,
) -> Vec<Group> {
    let tree = index.package_tree();
    let mut causes = BTreeMap::<_, Vec<Broken>>::new();
    for broken in broken {
        let problem = &broken.problem;
        let library = (problem.is_missing_class() && problem.service.is_none()).then(|| library(&tree, &problem.class));
        let cause = match (&library, &problem.option, problem.better) {
            (Some(_), ..) => String::new(),
            (_, Some(option), _) => option.clone(),
            (.., Some(better)) => better.to_string(),
            _ => format!("{} {}", problem.error, problem.class),
        };
        causes.entry((broken.entry, library, cause)).or_default().push(broken);
    }
    let present: BTreeSet<_> =
        in_parallel(&index.entries, |entry| declared::names_of(entry)).into_iter().flatten().collect();
    let probed: BTreeSet<_> = reached.probes.iter().map(|(entry, class)| (*entry, library(&tree, class))).collect();
    let mut sizes = vec![0usize; index.entries.len()];
    for entry in reached.classes.keys().filter_map(|class| index.winner(class.name())) {
        sizes[entry] += 1;
    }
    let (mut declarations, mut groups) = (BTreeMap::new(), Vec::new());
    for ((entry, library, _), broken) in causes {
        let declared = declarations.entry(entry).or_insert_with(|| Declared::by(index.entries[entry], &present));
        let (guarded, open): (Vec<_>, Vec<_>) = broken.iter().partition(|it| it.doubt >= GUARDED);
        let first = *open.first().unwrap_or(&&broken[0]);
        let package = words::package(&first.problem.class);
        let versions = open.iter().find_map(|it| versions(index, pairs, it));
        let is_probed = library.as_ref().is_some_and(|it| probed.contains(&(entry, it.clone())));
        let stance = if library.is_some() { declared.stance(package) } else { Stance::Unknown };
        let users: BTreeSet<_> = open.iter().map(|it| it.from.split('$').next()).collect();
        let doubt: Doubt = first.doubt;
        let is_jdks = index.graph.jdk_module_of(&words::internal(package)).is_some();
        if std::env::var_os("DUMP").is_some() {
            eprintln!(
                "G\t{}\t{}\t{}\t{doubt}\t{stance:?}\t{is_probed}\t{}\t{}\t{}\t{}\t{}\t{}\t{}\t{}\t{}",
                index.entries[entry].file_name(),
                library.clone().unwrap_or_else(|| first.problem.subject()),
                first.problem.error,
                users.len(),
                sizes[entry],
                guarded.len(),
                Some(entry) == home,
                is_jdks,
                versions.is_some(),
                first.problem.better.is_some(),
                tree.contains(package),
                first.route.join(" > ")
            );
        }
        let will_fail = doubt <= BRANCH;
        let artifacts = declared.artifacts(package).into_iter().map(String::from).collect();
        groups.push(Group { broken, will_fail, library, artifacts, versions });
    }
    groups.sort_by_key(|group| group.broken[0].doubt);
    groups
}
