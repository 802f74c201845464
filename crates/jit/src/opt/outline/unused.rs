//! Removes from routines what nothing needs, and lays out their area.

use jvm_sys::vectors::{Id, Step};
use rustc_hash::FxHashSet;

use super::Area;
use crate::ir::*;

pub(super) fn defined_by(step: &Step) -> Option<Id> {
    match *step {
        Step::Input(id, _) | Step::Constant(id, _) | Step::Counter(id) | Step::Compute(id, ..) | Step::Load(id, ..) => {
            Some(id)
        }
        Step::Output(..) | Step::Store(..) | Step::Loop(_) => None,
    }
}

/// Removes the outputs that nothing reads and the steps that lead to them.
pub(super) fn remove_unused(graph: &mut Graph, area: &Area) {
    let states = graph.states.iter().flat_map(FrameState::values).map(|value| &graph[value]);
    let reads = |node: &Node| if let Op::Output(word) | Op::Home(word) = node.op { Some(word) } else { None };
    let mut read: FxHashSet<u32> =
        graph.placed().chain(states).filter_map(reads).chain(area.passed.iter().copied()).collect();
    for (routine, _) in graph.routines.iter_mut().rev() {
        retain_needed(&mut routine.steps, &mut FxHashSet::default(), &mut read);
    }
    for block in (0..graph.blocks.len() as u32).map(Block) {
        for value in std::mem::take(&mut graph[block].nodes) {
            if let Op::Routine(index) = graph[value].op {
                let (routine, words) = &mut graph.routines[index as usize];
                if routine.steps.is_empty() {
                    continue;
                }
                let inputs = words.iter().copied().zip(graph.nodes[value.index()].args.clone());
                (*words, graph.nodes[value.index()].args) = inputs.filter(|input| read.contains(&input.0)).unzip();
            }
            graph[block].nodes.push(value);
        }
    }
    let mut place = |(number, &size): (u32, &u32)| {
        let start = graph.routine_words;
        graph.routine_words += if read.contains(&number) { size } else { 0 };
        start
    };
    let starts: Vec<u32> = (0..).zip(&area.sizes).map(&mut place).collect();
    let renumber = |word: &mut u32| *word = starts[*word as usize];
    for node in &mut graph.nodes {
        if let Op::Output(word) | Op::Home(word) = &mut node.op {
            renumber(word);
        }
    }
    for (routine, words) in &mut graph.routines {
        words.iter_mut().for_each(renumber);
        for_each_word(&mut routine.steps, &renumber);
    }
}

fn retain_needed(steps: &mut Vec<Step>, needed: &mut FxHashSet<Id>, read: &mut FxHashSet<u32>) {
    steps.reverse();
    steps.retain_mut(|step| {
        match step {
            _ if defined_by(step).is_some_and(|id| !needed.contains(&id)) => return false,
            Step::Output(_, word) if !read.contains(word) => return false,
            Step::Output(id, _) => _ = needed.insert(*id),
            Step::Input(_, word) => _ = read.insert(*word),
            Step::Constant(..) | Step::Counter(_) => {}
            Step::Compute(_, _, operands) => needed.extend(operands.iter().copied()),
            Step::Load(id, address, mask) | Step::Store(id, address, mask) => {
                needed.extend(mask.iter().copied().chain([*id]));
                read.insert(address.word);
            }
            Step::Loop(repeated) => {
                needed.extend(repeated.carried.iter().flat_map(|carried| [carried.first, carried.next]));
                read.insert(repeated.limit);
                retain_needed(&mut repeated.body, needed, read);
            }
        }
        true
    });
    steps.reverse();
}

fn for_each_word(steps: &mut [Step], visit: &dyn Fn(&mut u32)) {
    for step in steps {
        match step {
            Step::Input(_, word) | Step::Output(_, word) => visit(word),
            Step::Load(_, address, _) | Step::Store(_, address, _) => visit(&mut address.word),
            Step::Loop(repeated) => {
                visit(&mut repeated.limit);
                for_each_word(&mut repeated.body, visit);
            }
            Step::Constant(..) | Step::Counter(_) | Step::Compute(..) => {}
        }
    }
}
