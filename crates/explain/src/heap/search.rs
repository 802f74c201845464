//! Shortest paths from the roots into groups of objects.

use jvm_runtime::inspect::{Root, for_each_root};
use jvm_runtime::{Obj, Thread, inspect};
use rustc_hash::FxHashSet;

/// The search needs about 40 bytes for each object.
pub(super) const MOST_OBJECTS: usize = 20_000_000;
/// How many paths into a group are kept.
const MOST_PATHS: usize = 32;
const NONE: u32 = u32::MAX;

pub(super) struct Path<'t> {
    pub(super) root: Root<'t>,
    /// From the root's object to the first that is in the group.
    pub(super) objects: Vec<Obj<'t>>,
}

/// The ways into one group.
#[derive(Default)]
pub(super) struct Found<'t> {
    /// Those from lasting roots first, then the shortest.
    pub(super) paths: Vec<Path<'t>>,
    /// How many references enter the group.
    pub(super) references: usize,
    /// How many of its objects they lead to.
    pub(super) targets: usize,
    pub(super) is_complete: bool,
}

#[derive(Clone, Copy)]
struct Node<'t> {
    object: Obj<'t>,
    parent: Parent,
    /// The last group that the path has passed through.
    group: u32,
}

#[derive(Clone, Copy)]
enum Parent {
    Root(u32),
    Node(u32),
}

struct Search<'t, F> {
    group_of: F,
    roots: Vec<Root<'t>>,
    nodes: Vec<Node<'t>>,
    /// How many of them have been looked into.
    done: usize,
    seen: FxHashSet<Obj<'t>>,
    /// Objects in groups wait until all else is done, so that a path passes through a group only if it must.
    deferred: Vec<Node<'t>>,
    found: Vec<Found<'t>>,
}

/// `group_of` gives a number below `groups` for each object that is looked for.
pub(super) fn search<'t>(
    threads: &[&'t Thread],
    groups: usize,
    group_of: impl Fn(Obj<'t>) -> Option<usize>,
) -> Vec<Found<'t>> {
    let (mut roots, mut objects) = (Vec::new(), Vec::new());
    for_each_root(threads, |root, object| {
        roots.push(root);
        objects.push(object);
    });
    let found = (0..groups).map(|_| Found::default()).collect();
    let (nodes, seen, deferred) = Default::default();
    let mut search = Search { group_of, roots, nodes, done: 0, seen, deferred, found };
    // A variable in a frame is a poor explanation of what a static field also holds.
    for wants_lasting in [true, false] {
        for (index, &object) in objects.iter().enumerate() {
            if matches!(search.roots[index], Root::Thread(_) | Root::Class | Root::Global(_)) == wants_lasting {
                search.reach(object, Parent::Root(index as u32), NONE);
            }
        }
        search.spread();
    }
    while !search.deferred.is_empty() {
        search.nodes.append(&mut search.deferred);
        search.spread();
    }
    let is_complete = search.done == search.nodes.len();
    search.found.into_iter().map(|found| Found { is_complete, ..found }).collect()
}

impl<'t, F: Fn(Obj<'t>) -> Option<usize>> Search<'t, F> {
    fn spread(&mut self) {
        while let Some(&Node { object, group, .. }) =
            self.nodes.get(self.done).filter(|_| self.nodes.len() < MOST_OBJECTS)
        {
            let parent = Parent::Node(self.done as u32);
            self.done += 1;
            inspect::for_each_strong_reference(object, |_, target| self.reach(target, parent, group));
        }
    }

    fn reach(&mut self, object: Obj<'t>, parent: Parent, from: u32) {
        let (is_new, group) = (self.seen.insert(object), (self.group_of)(object));
        let Some(group) = group.filter(|&group| group as u32 != from) else {
            return self.nodes.extend(is_new.then_some(Node { object, parent, group: from }));
        };
        self.deferred.extend(is_new.then_some(Node { object, parent, group: group as u32 }));
        // What another group holds matters only if nothing else does.
        if from != NONE && self.found[group].references > 0 {
            return;
        }
        let path = (self.found[group].paths.len() < MOST_PATHS).then(|| self.path(object, parent));
        let found = &mut self.found[group];
        found.paths.extend(path);
        found.references += 1;
        found.targets += usize::from(is_new);
    }

    fn path(&self, last: Obj<'t>, mut parent: Parent) -> Path<'t> {
        let mut objects = vec![last];
        loop {
            match parent {
                Parent::Node(index) => {
                    objects.push(self.nodes[index as usize].object);
                    parent = self.nodes[index as usize].parent;
                }
                Parent::Root(index) => {
                    objects.reverse();
                    return Path { root: self.roots[index as usize], objects };
                }
            }
        }
    }
}
