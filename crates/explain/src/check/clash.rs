//! References to members that only a hidden copy of their class has. They are looked for in unreached code too.

use std::collections::BTreeSet;

use bytes::Bytes;
use jvm_classfile::{ClassFile, MemberRef, access};
use jvm_loader::Class;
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
    classes: FxHashSet<Name>,
    /// The entries that have a package of such a member.
    entries: BTreeSet<usize>,
    /// How many of the members code in other packages could use.
    public: u64,
}

impl Lost {
    /// Whether a class refers to a member of such a name that the class that it names does not have.
    fn may_concern<'a>(&self, universe: &'a Universe<'a>, file: &ClassFile<Bytes>) -> bool {
        let members = (1..file.pool().len() as u16).filter_map(|index| file.pool().member_ref(index).ok());
        let mut alike = members.filter(|it| {
            self.names.contains(it.name) && self.members.contains(&(it.name.into(), it.descriptor.into()))
        });
        alike.any(|MemberRef { class_name, name, descriptor, .. }| {
            // A class may also inherit the member, which takes defining it to find out.
            let may_inherit = || {
                name != b"<init>"
                    && universe.index.winner(class_name).is_some()
                    && !(class_name == file.name() && declares(file, name, descriptor))
            };
            (self.classes.contains(class_name) || may_inherit())
                && universe.resolver().class(class_name).is_ok_and(|class| !has(&class, name, descriptor))
        })
    }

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

fn declares(file: &ClassFile<Bytes>, name: &[u8], descriptor: &[u8]) -> bool {
    file.methods().chain(file.fields()).any(|it| it.name() == name && it.descriptor() == descriptor)
}

fn has(class: &Class, name: &[u8], descriptor: &[u8]) -> bool {
    match (name, descriptor) {
        ([b'<', ..], _) => class.find_method(name, descriptor).is_some(),
        (_, [b'(', ..]) => class.lookup_method(name, descriptor).is_some(),
        _ => class.lookup_field(name, descriptor).is_some(),
    }
}

fn lost(universe: &Universe<'_>, pairs: &Pairs) -> Lost {
    let index = universe.index;
    let differing = pairs.iter().filter(|((winner, _), _)| winner.is_some());
    let classes: Vec<_> =
        differing.flat_map(|(&(_, hidden), pair)| pair.different.iter().map(move |name| (hidden, name))).collect();
    let missing = in_parallel(&classes, |&(hidden, name)| {
        let name = words::internal(name);
        let (own, other) = (parse(index, index.winner(&name)?, &name)?, parse(index, hidden, &name)?);
        let declared: FxHashSet<_> = own.methods().chain(own.fields()).map(|it| (it.name(), it.descriptor())).collect();
        let members = other.methods().chain(other.fields()).filter(|it| {
            it.access() & access::PRIVATE == 0
                && it.name() != b"<clinit>"
                && !declared.contains(&(it.name(), it.descriptor()))
                && universe.resolver().class(&name).is_ok_and(|class| !has(&class, it.name(), it.descriptor()))
        });
        let is_public =
            |flags: u16| flags & (access::PUBLIC | access::PROTECTED) != 0 && other.access() & access::PUBLIC != 0;
        let members: Vec<(Name, Name, _)> =
            members.map(|it| (it.name().into(), it.descriptor().into(), is_public(it.access()))).collect();
        Some((members, name))
    });
    let mut lost = Lost::default();
    for (members, class) in missing.into_iter().flatten().filter(|(members, _)| !members.is_empty()) {
        lost.entries.extend(index.packages[package_of(&class)].entries.iter().map(|&entry| entry as usize));
        lost.classes.insert(class.into());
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
    let is_suspect = |bytes: Bytes| ClassFile::parse(bytes).is_ok_and(|file| lost.may_concern(universe, &file));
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
