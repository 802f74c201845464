//! The page: its data is JSON, which its script draws.

use jvm_runtime::vm;
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::symbols::Symbols;
use super::tree::{Kind, Label, Profile, Tree};

const TEMPLATE: &str = include_str!("page.html");

pub(super) fn render(profile: &Profile) -> String {
    let seconds = profile.started.elapsed().as_secs_f64();
    let (mut names, mut symbols, mut places) = (profile.names.clone(), Symbols::default(), FxHashMap::default());
    let mut name_of =
        |pc| *places.entry(pc).or_insert_with(|| symbols.name(pc).map(|(name, kind)| (names.number(&name), kind)));
    let graphs = profile.trees.each_ref().map(|tree| rows(&named(tree, &mut name_of)));
    // The program's arguments may be secret.
    let program = vm().property("sun.java.command").and_then(|command| command.split(' ').next()).unwrap_or("Java");
    let data = json!({ "program": program, "seconds": seconds, "names": names.all, "graphs": graphs });
    // With no `<`, nothing in a name can end the element.
    TEMPLATE.replacen("DATA", &data.to_string().replace('<', "\\u003c"), 1)
}

/// The same tree with functions in the place of instructions. One that has no name is left to its caller.
fn named(tree: &Tree, name_of: &mut dyn FnMut(usize) -> Option<(u32, Kind)>) -> Tree {
    let (mut result, mut indices) = (Tree::new(), vec![0]);
    result.nodes[0].weights = tree.nodes[0].weights;
    for node in &tree.nodes[1..] {
        let frame = match node.label {
            Label::Name(name) => Some((name, node.weights)),
            Label::Instruction(pc) => name_of(pc).map(|(name, kind)| {
                (name, std::array::from_fn(|index| if index == kind as usize { node.weights.iter().sum() } else { 0 }))
            }),
        };
        let parent = indices[node.parent as usize];
        let index = frame.and_then(|(name, weights)| {
            let index = result.child(parent, Label::Name(name))?;
            for (sum, weight) in result.nodes[index as usize].weights.iter_mut().zip(weights) {
                *sum += weight;
            }
            Some(index)
        });
        indices.push(index.unwrap_or(parent));
    }
    result
}

/// For each node its parent, its name and its weights, without the zeroes at the end.
fn rows(tree: &Tree) -> Value {
    let row = |node: &super::tree::Node| {
        let Label::Name(name) = node.label else { unreachable!("the instructions have been named") };
        let count = node.weights.iter().rposition(|&weight| weight != 0).map_or(0, |last| last + 1);
        [node.parent.into(), name.into()].into_iter().chain(node.weights[..count].iter().copied()).collect::<Value>()
    };
    tree.nodes.iter().map(row).collect()
}
