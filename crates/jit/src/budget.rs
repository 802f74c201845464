//! The limits that bound the time and the memory of one compilation.
//!
//! They count work, not seconds, so that a method is compiled in the same way on every run.

use jvm_runtime::MethodRef;

use crate::Bailout;
use crate::ir::Graph;

/// The bytes of bytecode from which a method is compiled apart from the others.
const LARGE_METHOD: usize = 4000;
/// The most nodes that the front end may make.
const MAX_NODES: usize = 400_000;
/// The most values in frame states, and in the paths that wait at one merge.
const MAX_VALUES: usize = 2_000_000;
/// The values in frame states from which the passes that copy states are left out.
const HEAVY_STATES: usize = 400_000;
/// With so few in all its states, a graph is not worth counting.
const LIGHT_STATES: usize = 10_000;
/// The most instructions that Cranelift is given, and how many arguments of jumps cost it as much as one.
const MAX_INSTRUCTIONS: usize = 300_000;
const ARGUMENTS_PER_INSTRUCTION: usize = 4;

pub(crate) fn is_large(method: MethodRef) -> bool {
    method.code_size() >= LARGE_METHOD
}

/// For a graph that is being built.
pub(crate) fn check_graph(graph: &Graph) -> Result<(), Bailout> {
    check(graph.nodes.len() <= MAX_NODES, "graph")?;
    check(graph.state_values <= MAX_VALUES, "frame states")
}

/// Each path that waits at a merge has a copy of the locals.
pub(crate) fn check_merge(paths: usize, locals: usize) -> Result<(), Bailout> {
    check(paths * locals <= MAX_VALUES, "merge")
}

pub(crate) fn has_heavy_states(graph: &Graph) -> bool {
    graph.state_values > LIGHT_STATES && described_values(graph) > HEAVY_STATES
}

/// For a graph that is about to be lowered.
pub(crate) fn check_states(graph: &Graph) -> Result<(), Bailout> {
    check(described_values(graph) <= 4 * MAX_VALUES, "frame states")
}

pub(crate) fn check_instructions(instructions: usize, arguments: usize) -> Result<(), Bailout> {
    check(instructions + arguments / ARGUMENTS_PER_INSTRUCTION <= MAX_INSTRUCTIONS, "machine code")
}

/// How many values the nodes' states name, counting a shared state or caller each time.
fn described_values(graph: &Graph) -> usize {
    let states = graph.blocks.iter().flat_map(|block| &block.nodes).flat_map(|&value| graph.frames(graph[value].state));
    states.map(|state| graph[state].size()).sum()
}

fn check(fits: bool, what: &'static str) -> Result<(), Bailout> {
    if fits { Ok(()) } else { Err(Bailout::TooLarge(what)) }
}
