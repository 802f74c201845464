//! Puts a loop that does several iterations at a time in front of a small simple loop, which is left with the last few.

use super::copy::Copier;
use super::simple_loops::Simple;
use crate::ir::*;

/// The most nodes in the unrolled body.
const MAX_NODES: usize = 72;
const MAX_FACTOR: usize = 4;
/// Iterations for each entry, below which the extra test in front costs more than unrolling gains.
const MIN_TRIPS: f32 = 12.0;

pub(super) fn unroll(graph: &mut Graph, simple: &Simple<'_>) {
    let &[header, latch] = &simple.body.blocks[..] else { return };
    let nodes = [header, latch].map(|block| &graph[block].nodes[..graph[block].nodes.len() - 1]).concat();
    let factor = (MAX_NODES / nodes.len()).min(MAX_FACTOR);
    if factor < 2 || simple.trips <= MIN_TRIPS {
        return;
    }
    let (limit, first) = (simple.limit_for(graph, factor), simple.entry.first_values(graph));
    graph[simple.entry.preheader].nodes.pop();
    let front = simple.add_front(graph, simple.entry.preheader, &first, simple.counted.position, limit);
    for (&param, original) in front.params.iter().zip(graph[header].params.clone()) {
        graph[param].stamp = graph[original].stamp;
    }
    graph.jump(front.exit, header, &front.params);
    simple.leave_trips(graph, factor as f32 / 2.0);
    let mut current = front.params;
    for _ in 0..factor {
        let mut copier = Copier::new(graph[header].params.iter().copied().zip(current));
        copier.append(graph, front.body, &nodes);
        current = copier.values(&simple.next_values(graph));
    }
    graph.jump(front.body, front.test, &current);
}
