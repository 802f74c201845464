//! `--check-classpath`: what would go wrong on a class path, found without running anything.

mod baseline;
mod body;
mod clash;
mod declared;
mod describe;
mod effects;
mod flow;
mod index;
mod judge;
mod layout;
mod output;
mod reach;
mod sarif;
mod signing;
mod universe;
mod woven;

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use self::baseline::Baseline;
use self::declared::Declared;
use self::flow::Answers;
use self::index::{Index, Pairs};
use self::judge::{Court, Group};
use self::layout::Layout;
use self::reach::{Broken, Reach};
use self::universe::{Problem, Universe};
use crate::entry::{Entry, Role};
use crate::finding::Finding;
use crate::parallel::STACK_SIZE;
use crate::settings::Launch;
use crate::words;

/// What a servlet container gives a web application, below `javax` or `jakarta`.
const PROVIDED: [&str; 4] = ["servlet.", "el.", "websocket.", "annotation."];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    #[default]
    Text,
    Json,
    Sarif,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CheckOptions {
    pub format: Format,
    /// Warnings fail the check too.
    pub strict: bool,
    /// The text goes to standard output, and may be in colour if that is a terminal.
    pub for_standard_output: bool,
    /// The file of accepted findings.
    pub baseline: Option<PathBuf>,
    /// Where to write all findings, as accepted.
    pub new_baseline: Option<PathBuf>,
}

pub struct Verdict {
    pub text: String,
    pub has_passed: bool,
}

/// All that the check has found.
struct Survey<'a> {
    launch: &'a Launch,
    layout: &'a Layout,
    index: &'a Index<'a>,
    /// The entry that the program starts in.
    home: Option<usize>,
    /// The class that cannot start, and why.
    main_problem: Option<(String, Arc<Problem>)>,
    duplicates: Pairs,
    /// For each entry, its classes that are too new, with their major versions.
    too_new: BTreeMap<usize, Vec<(String, u16)>>,
    groups: Vec<Group>,
    signing: Vec<Finding>,
    /// Jars that are on no path.
    neighbours: OnceCell<Vec<Entry>>,
}

/// Fails if a baseline cannot be read or written.
pub fn check_class_path(launch: &Launch, options: &CheckOptions) -> Result<Verdict, String> {
    let check = || {
        let baseline = options.baseline.as_deref().map(Baseline::read).transpose()?;
        let layout = Layout::of(launch);
        let index = Index::new(launch, &layout);
        output::verdict(&survey(launch, &layout, &index), options, baseline)
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, check);
        thread.map_or_else(|_| check(), |thread| thread.join().expect("a panic aborts the process"))
    })
}

fn survey<'a>(launch: &'a Launch, layout: &'a Layout, index: &'a Index<'a>) -> Survey<'a> {
    let (universe, answers) = (Universe::new(launch, index, &layout.exports), Answers::default());
    let (mut reach, mut main_problem) = (Reach::new(&universe, &answers), None);
    let is_start = |it: &&Entry| it.fault().is_none() && (layout.archive.is_some() || it.role != Role::Other);
    let home = match &layout.main_class {
        Some(main) => index.winner(&words::internal(main)),
        None => index.entries.iter().position(is_start),
    };
    let launcher = layout
        .archive
        .iter()
        .filter(|it| it.attribute("start-class").is_some())
        .filter_map(|it| it.attribute("main-class"));
    for main in launcher.chain(layout.main_class.as_deref()) {
        main_problem = main_problem.or(reach.start_at_main(main).err().map(|problem| (main.to_owned(), problem)));
    }
    if let Some(home) = home.filter(|_| layout.main_class.is_none() || layout.archive.is_some()) {
        reach.start_in(home, layout.main_class.is_some());
    }
    let mut reached = reach.finish();

    let (duplicates, mut broken) = (index.duplicates(), std::mem::take(&mut reached.broken));
    let key = |it: &Broken| (it.from.clone(), it.problem.clone());
    let mut known: FxHashSet<_> = broken.iter().filter(|it| it.doubt < effects::GUARDED).map(key).collect();
    broken.extend(clash::find(&universe, &answers, &duplicates, home).into_iter().filter(|it| known.insert(key(it))));
    let (declared, mut doubts) = (Declared::by_each(&index.entries), vec![effects::GUARDED; index.entries.len()]);
    for (class, &doubt) in &reached.classes {
        if let Some(entry) = index.winner(class.name()) {
            doubts[entry] = doubts[entry].min(doubt);
        }
    }
    broken.extend(woven::find(&universe, &declared, doubts.iter().map(|&doubt| doubt < effects::GUARDED).collect()));
    let is_provided = |problem: &Problem| {
        let rest = problem.class.strip_prefix("javax.").or(problem.class.strip_prefix("jakarta."));
        problem.is_missing_class() && rest.is_some_and(|rest| PROVIDED.iter().any(|start| rest.starts_with(start)))
    };
    broken.retain(|it| !(layout.is_in_container && is_provided(&it.problem)));
    broken.sort_by_key(|it| it.doubt);
    let groups =
        Court { index, pairs: &duplicates, declared: &declared, probes: &reached.probes, doubts: &doubts, home }
            .judge(broken);
    let (too_new, signing) = (index.too_new(launch.max_version()), signing::faults(index, &reached));
    Survey {
        launch,
        layout,
        index,
        home,
        main_problem,
        duplicates,
        too_new,
        groups,
        signing,
        neighbours: OnceCell::new(),
    }
}
