//! References to members that only a hidden copy of their class has. They are looked for in unreached code too.

use std::collections::BTreeSet;

use bytes::Bytes;
use jvm_classfile::{ClassFile, access};
use rustc_hash::FxHashSet;

use super::effects::{self, Deed, GUARDED, UNREACHED};
use super::flow::{Answers, Runner};
use super::index::{Index, Name, Pairs, package_of};
use super::reach::Broken;
use super::universe::Universe;
use crate::entry::{Content, is_class_file};
use crate::parallel::in_parallel;
use crate::words;

/// How many bytes of other classes are searched. Large class paths all have a few stray duplicates, while two versions of
/// a library differ in many members.
const LEAST_EFFORT: u64 = 32 << 20;
const EFFORT_FOR_MEMBER: u64 = 1 << 20;

/// The members of hidden copies that the winners do not have.
#[derive(Default)]
struct Lost {
    /// Names and descriptors.
    members: FxHashSet<(Name, Name)>,
    names: FxHashSet<Name>,
    /// The entries that have a package of such a member.
    entries: BTreeSet<usize>,
    /// How many of the members code in other packages could use.
    public: u64,
}

impl Lost {
    /// Those that have such a package, and the program's own. Then the others, the smallest first, as far as the effort goes.
    fn entries_to_search(&self, index: &Index<'_>, home: Option<usize>) -> Vec<usize> {
        let mut near = self.entries.clone();
        near.extend(home.filter(|_| self.public > 0));
        let size = |entry: usize| match &index.entries[entry].content {
            Content::Jar(jar) => {
                jar.files.iter().filter(|(name, _)| is_class_file(name)).map(|(_, item)| item.size).sum()
            }
            _ => 0,
        };
        let others = (0..index.entries.len()).filter(|entry| self.public > 0 && !near.contains(entry));
        let mut others: Vec<(u64, usize)> = others.map(|entry| (size(entry), entry)).collect();
        others.sort_unstable();
        let mut left = LEAST_EFFORT + EFFORT_FOR_MEMBER * self.public;
        let affordable = others.into_iter().map_while(|(size, entry)| {
            left = left.checked_sub(size)?;
            Some(entry)
        });
        near.iter().copied().chain(affordable).collect()
    }
}

fn parse(index: &Index<'_>, entry: usize, name: &[u8]) -> Option<ClassFile<Bytes>> {
    ClassFile::parse(index.read(entry, name)?).ok()
}

fn lost(universe: &Universe<'_>, pairs: &Pairs) -> Lost {
    let index = universe.index;
    let differing = pairs.iter().filter(|((winner, _), _)| winner.is_some());
    let classes: Vec<_> =
        differing.flat_map(|(&(_, hidden), pair)| pair.different.iter().map(move |name| (hidden, name))).collect();
    let missing = in_parallel(&classes, |&(hidden, name)| {
        let name = words::internal(name);
        let (own, other) = (universe.resolver().class(&name).ok()?, parse(index, hidden, &name)?);
        let is_there = |member: &jvm_classfile::Member<'_>| match (member.name(), member.descriptor()) {
            (name @ [b'<', ..], descriptor) => name == b"<clinit>" || own.find_method(name, descriptor).is_some(),
            (name, descriptor @ [b'(', ..]) => own.lookup_method(name, descriptor).is_some(),
            (name, descriptor) => own.lookup_field(name, descriptor).is_some(),
        };
        let members =
            other.methods().chain(other.fields()).filter(|it| it.access() & access::PRIVATE == 0 && !is_there(it));
        let is_public =
            |flags: u16| flags & (access::PUBLIC | access::PROTECTED) != 0 && other.access() & access::PUBLIC != 0;
        Some((
            members
                .map(|it| (it.name().into(), it.descriptor().into(), is_public(it.access())))
                .collect::<Vec<(Name, Name, _)>>(),
            name,
        ))
    });
    let mut lost = Lost::default();
    for (members, class) in missing.into_iter().flatten().filter(|(members, _)| !members.is_empty()) {
        lost.entries.extend(index.packages[package_of(&class)].entries.iter().map(|&entry| entry as usize));
        for (name, descriptor, is_public) in members {
            lost.public += u64::from(is_public);
            lost.names.insert(name.clone());
            lost.members.insert((name, descriptor));
        }
    }
    lost
}

pub(super) fn find<'a>(
    universe: &'a Universe<'a>,
    answers: &'a Answers,
    pairs: &Pairs,
    home: Option<usize>,
) -> Vec<Broken> {
    let (index, lost) = (universe.index, lost(universe, pairs));
    let entries = lost.entries_to_search(index, home);
    let is_suspect = |bytes: Bytes| {
        ClassFile::parse(bytes).is_ok_and(|file| {
            let mut members = (1..file.pool().len() as u16).filter_map(|index| file.pool().name_and_type(index).ok());
            members.any(|(name, descriptor)| {
                lost.names.contains(name) && lost.members.contains(&(name.into(), descriptor.into()))
            })
        })
    };
    let scan = |&entry: &usize| {
        let name = |file: &str| words::internal(&file[..file.len() - ".class".len()]);
        let files =
            index.entries[entry].read_all(|file| is_class_file(file) && index.winner(&name(file)) == Some(entry));
        let suspects = files.filter_map(|(file, bytes)| is_suspect(bytes.ok()?).then(|| name(&file)));
        let mut runner = Runner { resolver: universe.resolver(), answers };
        suspects.flat_map(|name| clashes_in(&mut runner, entry, &name)).collect::<Vec<_>>()
    };
    in_parallel(&entries, scan).into_iter().flatten().collect()
}

fn clashes_in(runner: &mut Runner<'_>, entry: usize, name: &[u8]) -> Vec<Broken> {
    let mut found = Vec::new();
    for method in runner.resolver.class(name).iter().flat_map(|class| class.methods()) {
        for effect in effects::of(runner, &method).into_iter().filter(|effect| effect.doubt < GUARDED) {
            if let Deed::Fail(problem) = effect.deed
                && problem.better.is_some()
            {
                let (place, source) = super::reach::describe(&method, effect.bci);
                found.push(Broken {
                    from: words::dotted(name),
                    entry,
                    problem,
                    doubt: UNREACHED,
                    route: vec![place],
                    source,
                });
            }
        }
    }
    found
}
