//! Libraries in use that lack a dependency on which much of their code is built. A framework may run a library in ways
//! that no call shows, so this does not ask whether the code is reached.

use std::collections::BTreeMap;

use jvm_classfile::ClassFile;

use super::declared::{Declared, Stance};
use super::effects::UNREACHED;
use super::reach::Broken;
use super::universe::Universe;
use crate::entry::is_class_file;
use crate::parallel::in_parallel;
use crate::words;

/// How many classes of an entry are looked at.
const SAMPLES: usize = 400;
/// How many of them must need what is missing, and one in how many.
const FEWEST_USERS: usize = 10;
const SMALLEST_SHARE: usize = 12;

/// `is_used` says for each entry whether the program reaches it. What such an entry requires is in use too.
pub(super) fn find<'a>(universe: &'a Universe<'a>, declared: &[Declared], mut is_used: Vec<bool>) -> Vec<Broken> {
    let mut pending: Vec<_> = (0..is_used.len()).filter(|&entry| is_used[entry]).collect();
    while let Some(entry) = pending.pop() {
        pending.extend(declared[entry].present.iter().filter(|&&other| !std::mem::replace(&mut is_used[other], true)));
    }
    let suspects: Vec<_> =
        (0..is_used.len()).filter(|&entry| is_used[entry] && declared[entry].lacks_a_few()).collect();
    in_parallel(&suspects, |&entry| needs(universe, entry, &declared[entry])).into_iter().flatten().collect()
}

fn needs<'a>(universe: &'a Universe<'a>, entry: usize, declared: &Declared) -> Vec<Broken> {
    let (index, mut stances) = (universe.index, BTreeMap::new());
    let files: Vec<_> =
        index.entries[entry].files().into_iter().filter(|it| is_class_file(it) && !it.contains('$')).collect();
    let sample = files.iter().step_by(files.len() / SAMPLES + 1);
    let (size, mut found) = (sample.len(), Vec::new());
    for file in sample.filter_map(|file| ClassFile::parse(index.entries[entry].read(file)?).ok()) {
        let mut names = (1..file.pool().len() as u16).filter_map(|at| file.pool().class_name(at).ok());
        let mut is_required = |name: &&[u8]| {
            let package = words::dotted(super::index::package_of(name));
            *stances.entry(package).or_insert_with_key(|package| declared.stance(package)) == Stance::Required
        };
        let missing = names.find(|name| {
            !name.starts_with(b"[") && !name.starts_with(b"java/") && !index.has(name) && is_required(name)
        });
        if let Some(problem) = missing.and_then(|name| universe.resolver().class(name).err()) {
            let from = words::dotted(file.name());
            found.push(Broken { route: vec![from.clone()], from, entry, problem, doubt: UNREACHED, source: None });
        }
    }
    if found.len() >= FEWEST_USERS.max(size / SMALLEST_SHARE) { found } else { Vec::new() }
}
