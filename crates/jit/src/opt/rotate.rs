//! Moves an innermost loop's test from its top to its bottom, so that an iteration takes one branch instead of two.
//!
//! The header stays as the test in front of the loop, and a copy of it ends each iteration.

use rustc_hash::FxHashMap;

use super::copy::Copier;
use crate::analysis::{Cfg, Dominators, Liveness, Loop, Loops};
use crate::ir::*;

const MAX_HEADER_NODES: usize = 8;
const MIN_TRIPS: f32 = 3.0;
/// How many nodes and values of states all rotations together may rewrite.
const MAX_REWRITTEN: usize = 300_000;

struct Rotation<'a> {
    body: &'a Loop,
    /// For each successor of the header, the blocks behind it that need a value of the header.
    regions: [Vec<Block>; 2],
    /// Whether such a value is also needed where the two sides meet, or the regions cost too much to rewrite.
    is_dropped: bool,
}

/// Returns whether any loop was suitable.
pub(super) fn rotate_loops(graph: &mut Graph) -> bool {
    let cfg = Cfg::new(graph);
    let dominators = Dominators::new(&cfg);
    let loops = Loops::new(&cfg, &dominators);
    let suitable = loops.all.iter().filter(|body| !loops.irreducible && suits(graph, body));
    let mut rotations: Vec<_> =
        suitable.map(|body| Rotation { body, regions: Default::default(), is_dropped: false }).collect();
    if rotations.is_empty() {
        return false;
    }
    // A loop's values are renamed in later loops before those get new blocks.
    rotations.sort_by_key(|rotation| cfg.position(rotation.body.header));
    let mut owners = FxHashMap::default();
    for (index, rotation) in rotations.iter().enumerate() {
        let header = &graph[rotation.body.header];
        owners.extend(header.params.iter().chain(&header.nodes).map(|&value| (value, index)));
    }
    let liveness = Liveness::new(graph, &cfg, |value| owners.contains_key(&value));
    for &block in &cfg.order {
        for value in liveness.live_in(block) {
            let rotation = &mut rotations[owners[value]];
            match graph[rotation.body.header].successors.iter().position(|&side| dominators.dominates(side, block)) {
                Some(side) if rotation.regions[side].last() == Some(&block) => {}
                Some(side) => rotation.regions[side].push(block),
                None => rotation.is_dropped = true,
            }
        }
    }
    drop_coldest(graph, &mut rotations);
    for (index, rotation) in rotations.iter().enumerate().filter(|(_, rotation)| !rotation.is_dropped) {
        let passed = [0, 1].map(|side| {
            let live = liveness.live_in(graph[rotation.body.header].successors[side]);
            live.iter().copied().filter(|value| owners[value] == index).collect()
        });
        rotate(graph, rotation, &passed);
    }
    true
}

/// A loop's result may live to the end of the method, so that each of many loops has most of it as a region.
fn drop_coldest(graph: &Graph, rotations: &mut [Rotation<'_>]) {
    let size = |&value: &Value| 1 + graph[value].state.map_or(0, |state| graph[state].size());
    let sizes: Vec<usize> = graph.blocks.iter().map(|block| block.nodes.iter().map(size).sum()).collect();
    let mut by_heat: Vec<_> = rotations.iter_mut().filter(|rotation| !rotation.is_dropped).collect();
    by_heat.sort_by(|a, b| graph[b.body.header].frequency.total_cmp(&graph[a.body.header].frequency));
    let mut allowance = MAX_REWRITTEN;
    for rotation in by_heat {
        match allowance.checked_sub(rotation.regions.iter().flatten().map(|block| sizes[block.index()]).sum()) {
            Some(rest) => allowance = rest,
            None => rotation.is_dropped = true,
        }
    }
}

fn suits(graph: &Graph, body: &Loop) -> bool {
    let (Some(preheader), &[latch], header) = (body.preheader, &body.latches[..], &graph[body.header]) else {
        return false;
    };
    let is_small = |&value: &Value| match graph[value].op {
        Op::Poll(_) => true,
        op => !op.is_safepoint() && !matches!(op, Op::Leaf(_) | Op::Unlock),
    };
    let tests_last = header.successors.contains(&latch) && graph[latch].nodes.len() == 1;
    body.is_innermost
        && matches!(graph[graph.terminator(body.header)].op, Op::Branch(_))
        && header.successors.iter().any(|next| !body.blocks.contains(next))
        && header.nodes.len() <= MAX_HEADER_NODES
        && header.nodes.iter().all(is_small)
        && header.frequency >= MIN_TRIPS * graph[preheader].frequency
        && !tests_last
}

/// `passed` has, for each successor of the header, the header's values that it needs.
fn rotate(graph: &mut Graph, Rotation { body, regions, .. }: &Rotation<'_>, passed: &[Args; 2]) {
    let (header, latch) = (body.header, body.latches[0]);
    let sides = graph[header].successors.clone();
    for ((&side, region), passed) in sides.iter().zip(regions).zip(passed) {
        let pairs = passed.iter().map(|&value| (value, graph.add_param(side, graph[value].ty, graph[value].stamp)));
        let mut copier = Copier::new(pairs);
        for &block in region {
            for value in graph[block].nodes.clone() {
                copier.rename(graph, value);
            }
        }
    }
    let jump = graph[latch].nodes.pop().expect("a latch jumps");
    let mut copier = Copier::new(graph[header].params.iter().copied().zip(graph[jump].args.clone()));
    copier.append(graph, latch, &graph[header].nodes.clone());
    let repeats = (graph[latch].frequency / graph[header].frequency).min(0.999);
    for (from, copier, share) in [(latch, copier, repeats), (header, Copier::new([]), 1.0 - repeats)] {
        let edge = |(&side, passed): (&Block, &Args)| {
            let edge = graph.add_block(graph[side].frequency * share);
            graph.jump(edge, side, &copier.values(passed));
            edge
        };
        graph[from].successors = sides.iter().zip(passed).map(edge).collect();
    }
    graph[header].frequency *= 1.0 - repeats;
    if matches!(graph[graph[header].nodes[0]].op, Op::Poll(_)) {
        graph[header].nodes.remove(0);
    }
}
