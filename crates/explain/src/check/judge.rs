//! Telling the problems that will make the program fail from those of optional dependencies.
//!
//! Nearly every large class path has references that do not resolve. What counts is how likely the code is to run, how
//! many classes have the same need, and whether their library shows that it can do without.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::declared::{Declared, Stance};
use super::effects::{BRANCH, Doubt, GUARDED, UNREACHED};
use super::index::{Index, Pairs};
use super::reach::{Broken, HORIZON};
use crate::finding::Severity;
use crate::words;

/// In files.
const LARGEST_HOME: usize = 5_000;
/// From this many entries, a class path has whole parts that a program does not use.
const MANY_ENTRIES: usize = 100;
/// The packages of other platforms, whose absence libraries expect.
const PLATFORMS: [&str; 2] = ["android.", "dalvik."];
/// These only name who has made a library.
const MAKERS: [&str; 7] =
    ["org.apache", "org.eclipse", "org.codehaus", "com.google", "com.github", "com.sun", "io.github"];

/// The problems of one entry that have one cause.
pub(super) struct Group {
    /// The likeliest first.
    pub(super) broken: Vec<Broken>,
    /// A note is for an optional dependency.
    pub(super) severity: Severity,
    /// The package that is missing, with all below it, if that is the cause.
    pub(super) library: Option<String>,
    /// The dependencies that the entry declares, which are absent and may have that package.
    pub(super) artifacts: Vec<String>,
    /// Two versions of a library that meet in it: the entry that wins, and the hidden one.
    pub(super) versions: Option<(usize, usize)>,
}

/// The largest missing package that a class lies below, or the class itself if it has no package.
fn library(tree: &BTreeSet<String>, class: &str) -> String {
    let package = words::package(class);
    let mut starts = package.match_indices('.').map(|(at, _)| &package[..at]).skip(1);
    let missing = starts.find(|start| !tree.contains(*start) && !MAKERS.contains(start));
    missing.unwrap_or(if package.is_empty() { class } else { package }).to_owned()
}

/// The start of a class's name that names its project, such as `org.gradle` or `org.apache.spark`.
fn project(class: &str) -> Option<&str> {
    class.match_indices('.').map(|(at, _)| &class[..at]).skip(1).find(|start| !MAKERS.contains(start))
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

/// What the verdict on the problems of one cause rests on.
struct Evidence<'a> {
    first: &'a Broken,
    stance: Stance,
    /// The entry names a class of the missing library in a string, as a test for it would.
    is_probed: bool,
    /// The code is in the entry that the program starts in, which is not a whole distribution merged into one jar.
    is_at_home: bool,
    /// What is needed belongs in the JDK.
    is_jdks: bool,
    /// What is missing belongs to the same project as its user.
    is_sibling: bool,
    has_two_versions: bool,
    /// It is a clash between copies that the program is not likely to meet.
    is_remote: bool,
    /// How many top-level classes have that need.
    users: usize,
}

impl Evidence<'_> {
    /// How many branches may lie before code that is called an error.
    fn branches(&self) -> Doubt {
        let (problem, least) = (&self.first.problem, if self.is_at_home { 10 } else { 0 });
        // Each further class is another chance to fail.
        let many = (self.users.max(2) - 1).ilog2() * 5 / 2;
        match self.stance {
            _ if self.is_remote => 12,
            _ if self.has_two_versions => 25 + many,
            Stance::Optional => 0,
            _ if self.is_probed => many,
            // Libraries test the version of Java, or the kind of VM, in ways that are not followed.
            _ if self.is_jdks || problem.error == "NoSuchMethodException" => least.max(2),
            // Code that loads a class by its name is often ready for less.
            _ if problem.error == "ClassNotFoundException" => least.max(4),
            Stance::Required => 19 + many,
            Stance::Wanted => 11 + many,
            Stance::Unknown if self.is_sibling => 12 + many,
            Stance::Unknown if problem.is_missing_class() || problem.entry.is_none_or(|it| it == self.first.entry) => {
                least.max(6) + many
            }
            // Whether that very class meets that very call is a guess, and so is what a class for a newer Java is for.
            Stance::Unknown if matches!(problem.error, "AbstractMethodError" | "UnsupportedClassVersionError") => {
                least.max(8)
            }
            Stance::Unknown => 15 + many,
        }
    }

    fn will_fail(&self) -> bool {
        let Broken { doubt, problem, .. } = self.first;
        (*doubt < GUARDED && problem.better.is_some() && !self.is_remote)
            || *doubt <= self.branches() * BRANCH + BRANCH / 2
    }
}

/// What is known of the class path, apart from the problems.
pub(super) struct Court<'a> {
    pub(super) index: &'a Index<'a>,
    pub(super) pairs: &'a Pairs,
    pub(super) declared: &'a [Declared],
    pub(super) probes: &'a FxHashSet<(usize, String)>,
    /// For each entry, the least doubt of its classes.
    pub(super) doubts: &'a [Doubt],
    /// The entry that the program starts in.
    pub(super) home: Option<usize>,
}

impl Court<'_> {
    /// Whether the code needs a class of its own jar, of which an unrelated jar has a few copies. Shading leaves those
    /// behind.
    fn is_stray(&self, &Broken { entry, ref problem, .. }: &Broken) -> bool {
        let Some((winner, pair)) = problem.entry.zip(self.pairs.get(&(problem.entry, entry))) else { return false };
        let is_much_larger =
            |it: usize| self.index.entries[it].files().len() > 10 * (pair.identical + pair.different.len());
        problem.better == Some(entry) && is_much_larger(winner) && is_much_larger(entry)
    }

    /// Whether a clash lies in a part of a large class path that the program is not seen to use.
    fn is_unused(&self, Broken { entry, problem, doubt, .. }: &Broken) -> bool {
        let is_far = |it: usize| self.doubts[it] > HORIZON;
        *doubt == UNREACHED && self.doubts.len() >= MANY_ENTRIES && is_far(*entry) && problem.entry.is_some_and(is_far)
    }

    /// `broken` has the likeliest first, and so has the result.
    pub(super) fn judge(&self, broken: Vec<Broken>) -> Vec<Group> {
        let (index, tree) = (self.index, self.index.package_tree());
        let (mut causes, mut users) = (BTreeMap::<_, Vec<Broken>>::new(), BTreeMap::<_, BTreeSet<String>>::new());
        for broken in broken {
            let problem = &broken.problem;
            let library =
                (problem.is_missing_class() && problem.service.is_none()).then(|| library(&tree, &problem.class));
            let cause = match (&library, &problem.option, problem.better) {
                (Some(library), ..) => library.clone(),
                (_, Some(option), _) => option.clone(),
                (.., Some(better)) => better.to_string(),
                _ => format!("{} {}", problem.error, problem.class),
            };
            if broken.doubt < UNREACHED {
                users.entry(cause.clone()).or_default().extend(broken.from.split('$').next().map(String::from));
            }
            causes.entry((broken.entry, cause, library)).or_default().push(broken);
        }
        let probed: BTreeSet<_> = self.probes.iter().map(|(entry, class)| (*entry, library(&tree, class))).collect();
        let home = self.home.filter(|&home| index.entries[home].files().len() < LARGEST_HOME);
        let mut groups = Vec::new();
        for ((entry, cause, library), broken) in causes {
            let (first, is_at_home) = (&broken[0], Some(entry) == home);
            let package = words::package(&first.problem.class);
            let heirs = first
                .problem
                .heir
                .as_ref()
                .and_then(|heir| index.winner(&words::internal(heir)))
                .map(|it| &self.declared[it]);
            let own = &self.declared[entry];
            let declared = heirs.filter(|_| own.stance(package) == Stance::Unknown).unwrap_or(own);
            let versions = broken.iter().filter(|it| it.doubt < GUARDED).find_map(|it| versions(index, self.pairs, it));
            // Both versions may have the same optional dependency, and a class is too new whatever else is there.
            let versions = versions.filter(|_| {
                (library.is_none() || tree.contains(package)) && first.problem.error != "UnsupportedClassVersionError"
            });
            let stance = match &library {
                Some(library) if PLATFORMS.iter().any(|start| library.starts_with(start)) => Stance::Optional,
                Some(_) if is_at_home => own.stance(package),
                Some(_) => declared.stance(package),
                None => Stance::Unknown,
            };
            // A call of `Class.forName` that lets its exception out is no test.
            let is_probed = library.is_some()
                && probed.contains(&(entry, cause.clone()))
                && !first.problem.error.ends_with("Exception");
            let evidence = Evidence {
                first,
                stance,
                is_probed,
                is_at_home,
                is_remote: self.is_stray(first) || self.is_unused(first),
                is_jdks: index.graph.jdk_module_of(&words::internal(package)).is_some() || package.starts_with("java."),
                has_two_versions: versions.is_some(),
                is_sibling: library.is_some()
                    && project(&first.from).is_some_and(|own| Some(own) == project(&first.problem.class)),
                users: users.get(&cause).map_or(0, BTreeSet::len),
            };
            let is_woven = library.is_some() && !is_probed && broken.iter().any(|it| it.doubt == UNREACHED);
            let will_fail = evidence.will_fail() || is_woven;
            let severity = match () {
                () if will_fail => Severity::Error,
                () if first.doubt < GUARDED && first.problem.better.is_some() => Severity::Warning,
                () => Severity::Note,
            };
            let artifacts = declared.artifacts(package).into_iter().map(String::from).collect();
            groups.push(Group { broken, severity, library, artifacts, versions });
        }
        groups.sort_by_key(|group| group.broken[0].doubt);
        join_neighbours(groups)
    }
}

/// One missing jar leaves many gaps in a package that other jars share.
fn join_neighbours(groups: Vec<Group>) -> Vec<Group> {
    const SHARED_PARTS: usize = 3;
    let (mut joined, mut places) = (Vec::<Group>::new(), BTreeMap::new());
    for group in groups {
        let library = group.library.as_ref().filter(|_| group.severity == Severity::Error);
        let key = library.map(|it| {
            (
                group.broken[0].entry,
                it.split('.').take(SHARED_PARTS).collect::<Vec<_>>().join("."),
                group.artifacts.clone(),
            )
        });
        match key.map(|key| *places.entry(key).or_insert(joined.len())) {
            Some(at) if at < joined.len() => joined[at].broken.extend(group.broken),
            _ => joined.push(group),
        }
    }
    joined
}
