//! Copies parts of hot loops, so that what remains of each can be simplified.

use rustc_hash::FxHashSet;

use super::duplicate::Duplication;
use super::hoist::{FREQUENT, LoopEntry};
use crate::analysis::{Cfg, Dominators, Loop, Loops};
use crate::ir::*;

/// Iterations for each call of the method, and for each entry to the loop, from which it is worth the code.
const MIN_FREQUENCY: f32 = 8.0;
const MIN_TRIPS: f32 = 4.0;
/// With fewer, the first iteration is usually the only one.
const FEW_TRIPS: f32 = 1.3;
/// A block that runs in less than this share of the iterations is cold.
const COLD: f32 = 0.02;
/// The most nodes that are copied for one loop.
const MAX_NODES: usize = 200;

enum Change {
    /// The cold paths that start at these blocks finish their iteration in a copy, and then enter the loop anew. The
    /// calls on them no longer keep loads and checks in the loop, nor its values out of registers.
    SplitOff(Vec<Block>),
    /// The branch at the end of this block is invariant. It is made once, and chooses between the loop and a copy.
    Unswitch(Block),
    /// The first iteration is a copy, after which a parameter is invariant, or an invariant check has been made, or
    /// the loop is seldom entered at all.
    Peel,
}

/// Makes one change to each loop that has one, out of an `allowance` of nodes. Returns whether there was any.
pub(super) fn reshape_loops(graph: &mut Graph, allowance: &mut usize) -> bool {
    let cfg = Cfg::new(graph);
    let dominators = Dominators::new(&cfg);
    let loops = Loops::new(&cfg, &dominators);
    let mut by_heat: Vec<&Loop> = loops.all.iter().filter(|_| !loops.irreducible).collect();
    by_heat.sort_by(|a, b| graph[b.header].frequency.total_cmp(&graph[a.header].frequency));
    let (mut plans, mut taken) = (Vec::new(), FxHashSet::default());
    for body in by_heat.into_iter() {
        let Some(entry) = LoopEntry::new(graph, body) else { continue };
        let frequency = graph[body.header].frequency;
        let starts_known = || entry.first_values(graph).iter().any(|&first| graph[first].op.is_constant());
        let planned = match entry.trips(graph) {
            MIN_TRIPS.. if frequency >= MIN_FREQUENCY => plan(graph, &cfg, &dominators, body, &entry),
            ..FEW_TRIPS if frequency >= MIN_FREQUENCY || (frequency >= FREQUENT && starts_known()) => {
                Some((Change::Peel, body.blocks.clone()))
            }
            _ => None,
        };
        let Some((change, mut blocks)) = planned else { continue };
        add_handlers(graph, &mut blocks);
        let size: usize = blocks.iter().map(|&block| graph[block].nodes.len()).sum();
        let touched = || body.blocks.iter().chain(&blocks).chain([&entry.preheader]);
        if size <= MAX_NODES.min(*allowance) && !touched().any(|block| taken.contains(block)) {
            *allowance -= size;
            taken.extend(touched().copied());
            plans.push((body, entry, change, blocks));
        }
    }
    if plans.is_empty() {
        return false;
    }
    let mut duplication = Duplication::new(graph, &cfg, plans.iter().flat_map(|plan| plan.3.iter().copied()));
    for (body, entry, change, blocks) in plans {
        apply(graph, &cfg, &mut duplication, (body, &entry), change, &blocks);
    }
    duplication.finish(graph);
    true
}

/// The block that takes a call's exception cannot be shared with a copy of the call.
fn add_handlers(graph: &Graph, blocks: &mut Vec<Block>) {
    let mut index = 0;
    while let Some(&block) = blocks.get(index).filter(|_| index <= MAX_NODES) {
        if graph[graph.terminator(block)].op == Op::Catch && !blocks.contains(&graph[block].successors[1]) {
            blocks.push(graph[block].successors[1]);
        }
        index += 1;
    }
}

/// The blocks of the loop that `starts` lead to within one iteration, through those that `passes` accepts.
fn reachable(graph: &Graph, body: &Loop, starts: &[Block], passes: impl Fn(Block) -> bool) -> Vec<Block> {
    let mut reached: FxHashSet<Block> = starts.iter().copied().collect();
    let visit = |block: &Block| {
        let is_reached = reached.contains(block) && passes(*block);
        reached.extend(graph[*block].successors.iter().filter(|&&next| is_reached && next != body.header));
        is_reached
    };
    body.blocks.iter().copied().filter(visit).collect()
}

/// A change, and the blocks that it copies.
fn plan(
    graph: &Graph,
    cfg: &Cfg,
    dominators: &Dominators,
    body: &Loop,
    entry: &LoopEntry,
) -> Option<(Change, Vec<Block>)> {
    let iterations = graph[body.header].frequency;
    let nodes = |block: Block| graph[block].nodes.iter().map(|&value| &graph[value]);
    let is_inner_header = |block: Block| block != body.header && cfg.is_header(block);
    let disturbs = |&block: &Block| is_inner_header(block) || nodes(block).any(|node| node.op.clobbers_memory());
    let hot = reachable(graph, body, &[body.header], |block| graph[block].frequency >= COLD * iterations);
    if hot.len() > MAX_NODES
        || hot.iter().any(|&block| is_inner_header(block) || nodes(block).any(|it| it.op.is_call()))
    {
        return None;
    }
    if body.latches.iter().any(|latch| hot.contains(latch)) {
        let exits = hot.iter().flat_map(|&block| graph[block].successors.iter().copied());
        let is_cold = |block: Block| !hot.contains(&block);
        let starts: Vec<Block> = exits
            .filter(|&start| is_cold(start) && reachable(graph, body, &[start], is_cold).iter().any(disturbs))
            .collect();
        if !starts.is_empty() {
            let tail = reachable(graph, body, &starts, |_| true);
            return Some((Change::SplitOff(starts), tail));
        }
    }
    let is_invariant = |node: &Node| node.args.iter().all(|arg| !entry.variant.contains(arg));
    let switches = |&&block: &&Block| {
        let end = &graph[graph.terminator(block)];
        matches!(end.op, Op::Branch(_)) && is_invariant(end) && graph[block].frequency > FREQUENT * iterations
    };
    if let Some(&block) = hot.iter().find(switches).filter(|_| body.is_innermost) {
        return Some((Change::Unswitch(block), body.blocks.clone()));
    }
    let &[latch] = &body.latches[..] else { return None };
    let settles = graph[graph.terminator(latch)].args.iter().any(|next| !entry.variant.contains(next));
    let mut always = hot.iter().filter(|&&block| dominators.dominates(block, latch)).flat_map(|&block| nodes(block));
    let checks = always.any(|node| matches!(node.op, Op::Guard(..)) && is_invariant(node));
    ((settles || checks) && body.is_innermost).then(|| (Change::Peel, body.blocks.clone()))
}

fn apply(
    graph: &mut Graph,
    cfg: &Cfg,
    duplication: &mut Duplication,
    (body, entry): (&Loop, &LoopEntry),
    change: Change,
    blocks: &[Block],
) {
    let (header, preheader, entries) = (body.header, entry.preheader, graph[entry.preheader].frequency);
    match change {
        Change::SplitOff(starts) => {
            let cold: f32 = starts.iter().map(|&start| graph[start].frequency).sum();
            let copies = duplication.copy(graph, blocks, cold / graph[header].frequency);
            let outer = duplication.add_like(graph.add_block_before(header, entries + cold), header);
            for &block in blocks {
                let is_only_cold = graph[block].frequency <= cold;
                graph[copies[&block]].frequency = if is_only_cold { graph[block].frequency } else { cold };
                graph.redirect(copies[&block], header, outer);
            }
            graph.redirect(preheader, header, outer);
            for start in starts {
                cfg.predecessors(start).iter().for_each(|&from| graph.redirect(from, start, copies[&start]));
            }
        }
        Change::Unswitch(block) => {
            let share = (graph[graph[block].successors[1]].frequency / graph[block].frequency).clamp(0.01, 0.99);
            let chooser = duplication.add_like(graph.add_block_before(header, entries), header);
            let (test, first) = (graph[graph.terminator(block)].clone(), graph[chooser].params.clone());
            let copies = duplication.copy(graph, blocks, share);
            let sides = [(header, 1.0 - share), (copies[&header], share)].map(|(header, share)| {
                let side = duplication.add_like(graph.add_block(entries * share), body.header);
                graph.jump(side, header, &first);
                side
            });
            graph.redirect(preheader, header, chooser);
            graph[chooser].nodes.pop();
            graph.terminate(chooser, test, &sides);
        }
        Change::Peel => {
            let share = (1.0 / entry.trips(graph)).min(0.999);
            let (copies, repeats) = (duplication.copy(graph, blocks, share), entries * (1.0 - share));
            let (first, rest) =
                (copies[&header], duplication.add_like(graph.add_block_before(header, repeats), header));
            body.latches.iter().for_each(|latch| graph.redirect(copies[latch], first, rest));
            graph.redirect(preheader, header, first);
            graph[first].nodes.remove(0);
        }
    }
}
