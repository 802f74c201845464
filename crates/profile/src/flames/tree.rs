//! Call trees, to which samples are added.

use std::time::Instant;

use jvm_classfile::mutf8::to_string_lossy;
use jvm_runtime::thread::Tier;
use jvm_runtime::{ClassRef, MethodRef};
use rustc_hash::FxHashMap;

use crate::sampler::Stack;

/// A tree that has this many nodes gets no more, and a sample goes to the deepest of its callers that has one.
const MOST_NODES: usize = 250_000;

#[derive(Clone, Copy)]
pub(super) enum Graph {
    Cpu,
    Allocation,
    Locks,
}

/// What a frame is. The page knows these by number.
#[derive(Clone, Copy, PartialEq, Debug)]
pub(super) enum Kind {
    Interpreted,
    Compiled,
    Inlined,
    Native,
    Vm,
    /// The class of an object that was allocated or waited for.
    Class,
}

/// What follows the innermost call.
#[derive(Clone, Copy)]
pub(super) enum Tip {
    None,
    Instruction(usize),
    Class(ClassRef),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Label {
    /// An index into the profile's names.
    Name(u32),
    /// It gets its name when the page is written, as looking for that is slow and takes the linker's lock.
    Instruction(usize),
}

pub(super) struct Node {
    pub(super) parent: u32,
    pub(super) label: Label,
    /// By [`Kind`], with the callees'.
    pub(super) weights: [u64; 6],
}

/// The first node is the root, and each comes after its parent.
pub(super) struct Tree {
    pub(super) nodes: Vec<Node>,
    children: FxHashMap<(u32, Label), u32>,
}

#[derive(Clone, Default)]
pub(super) struct Names {
    pub(super) all: Vec<String>,
    numbers: FxHashMap<String, u32>,
}

pub(super) struct Profile {
    pub(super) started: Instant,
    /// By [`Graph`].
    pub(super) trees: [Tree; 3],
    pub(super) names: Names,
    methods: FxHashMap<MethodRef, u32>,
}

impl Names {
    /// Once there are too many, new names are all one.
    pub(super) fn number(&mut self, name: &str) -> u32 {
        let name = if self.all.len() < MOST_NODES || self.numbers.contains_key(name) { name } else { "[other]" };
        if let Some(&number) = self.numbers.get(name) {
            return number;
        }
        self.all.push(name.into());
        *self.numbers.entry(name.into()).or_insert(self.all.len() as u32 - 1)
    }
}

impl Tree {
    /// The root has the first name.
    pub(super) fn new() -> Tree {
        Tree { nodes: vec![Node { parent: 0, label: Label::Name(0), weights: [0; _] }], children: FxHashMap::default() }
    }

    pub(super) fn child(&mut self, parent: u32, label: Label) -> Option<u32> {
        let known = self.children.get(&(parent, label)).copied();
        known.or_else(|| {
            let index = Some(self.nodes.len()).filter(|&count| count < MOST_NODES)? as u32;
            self.nodes.push(Node { parent, label, weights: [0; _] });
            self.children.insert((parent, label), index);
            Some(index)
        })
    }

    /// `path` starts with the outermost frame.
    fn add(&mut self, path: impl Iterator<Item = (Label, Kind)>, weight: u64) {
        let mut at = 0;
        self.nodes[0].weights[Kind::Vm as usize] += weight;
        for (label, kind) in path {
            let Some(child) = self.child(at, label) else { return };
            self.nodes[child as usize].weights[kind as usize] += weight;
            at = child;
        }
    }
}

impl Profile {
    pub(super) fn new() -> Profile {
        let mut names = Names::default();
        names.number("all");
        Profile { started: Instant::now(), trees: [(); _].map(|()| Tree::new()), names, methods: FxHashMap::default() }
    }

    /// `root` names a frame that comes before the outermost call.
    pub(super) fn add(&mut self, graph: Graph, root: Option<&str>, stack: &Stack, tip: Tip, weight: u64) {
        let Profile { trees, names, methods, .. } = self;
        let root = root.or(stack.is_truncated.then_some("[deeper than recorded]"));
        let root = root.map(|name| (Label::Name(names.number(name)), Kind::Vm));
        let tip = match tip {
            Tip::None => None,
            Tip::Instruction(pc) => Some((Label::Instruction(pc), Kind::Vm)),
            Tip::Class(class) => Some((Label::Name(names.number(&class.source_name())), Kind::Class)),
        };
        // As in a stack trace, the plumbing of lambdas and method handles is left out.
        let calls = stack.calls.iter().rev().filter(|call| !call.method.is_hidden()).map(|call| {
            let name = || format!("{:?}.{}", call.method.class(), to_string_lossy(call.method.name()));
            let kind = match call.tier {
                Tier::Interpreted => Kind::Interpreted,
                Tier::Compiled => Kind::Compiled,
                Tier::Inlined => Kind::Inlined,
                Tier::Native => Kind::Native,
            };
            (Label::Name(*methods.entry(call.method).or_insert_with(|| names.number(&name()))), kind)
        });
        trees[graph as usize].add(root.into_iter().chain(calls).chain(tip), weight);
    }

    /// Some of them are about to be unloaded.
    pub(super) fn forget_methods(&mut self) {
        self.methods.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_tree_keeps_each_weight_at_the_deepest_known_caller() {
        let mut tree = Tree::new();
        let count = MOST_NODES + 1000;
        for pc in 0..count {
            tree.add([(Label::Name(1), Kind::Compiled), (Label::Instruction(pc), Kind::Vm)].into_iter(), 2);
        }
        assert_eq!(tree.nodes.len(), MOST_NODES);
        assert_eq!(tree.nodes[1].weights, [0, 2 * count as u64, 0, 0, 0, 0]);
    }
}
