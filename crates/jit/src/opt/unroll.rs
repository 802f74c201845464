//! Puts a loop that does several iterations at a time in front of a small counted loop, which is left with the last few.

use super::copy::Copier;
use super::counted::{Counted, last_value, wide_sum};
use super::hoist::LoopEntry;
use crate::analysis::Loop;
use crate::ir::*;

/// The most nodes in the unrolled body.
const MAX_NODES: usize = 64;
const MAX_FACTOR: usize = 4;
/// Iterations for each entry, below which the extra test in front costs more than unrolling gains.
const MIN_TRIPS: f32 = 12.0;

/// A long counted loop with a constant stride and no branch but its test. It has lost its poll, and its counter is
/// known not to overflow.
pub(super) struct Straight<'a> {
    pub(super) entry: &'a LoopEntry,
    pub(super) counted: &'a Counted,
    latch: Block,
    /// One iteration, without the terminators.
    pub(super) nodes: Vec<Value>,
    pub(super) stride: i64,
    pub(super) trips: f32,
}

/// The loop in front. Its maker ends `body` with a jump to `test`, and `exit` with one to the original loop.
pub(super) struct Front {
    pub(super) test: Block,
    pub(super) body: Block,
    pub(super) exit: Block,
    pub(super) params: Args,
}

impl<'a> Straight<'a> {
    pub(super) fn of(graph: &Graph, body: &Loop, entry: &'a LoopEntry, counted: &'a Counted) -> Option<Self> {
        let &[header, latch] = &body.blocks[..] else { return None };
        let without_terminator = |block: Block| &graph[block].nodes[..graph[block].nodes.len() - 1];
        let nodes = [without_terminator(header), without_terminator(latch)].concat();
        let calls = nodes.iter().any(|&value| graph[value].op.is_safepoint() || matches!(graph[value].op, Op::Leaf(_)));
        let (stride, trips) = (graph.as_const(counted.stride)?, entry.trips(graph));
        let suits = !calls && counted.inside == latch && trips > MIN_TRIPS;
        suits.then_some(Straight { entry, counted, latch, nodes, stride, trips })
    }

    /// What the header's parameters become for the next iteration.
    pub(super) fn next_values(&self, graph: &Graph) -> Args {
        graph[graph.terminator(self.latch)].args.clone()
    }

    /// The exclusive bound for a counter from which `count` iterations remain.
    pub(super) fn limit_for(&self, graph: &mut Graph, count: usize) -> Value {
        let Straight { entry, counted, .. } = self;
        let (op, edge, beyond) =
            if counted.ascending { (Binary::Max, i32::MIN, 1) } else { (Binary::Min, i32::MAX, -1) };
        let (distance, edge) = (graph.long(beyond - self.stride * (count as i64 - 1)), graph.long(edge.into()));
        let last = last_value(graph, entry, counted);
        let exact = wide_sum(graph, entry, &[last, distance]);
        let clamped = entry.add(graph, Op::Binary(op), Ty::Long, &[exact, edge]);
        entry.add(graph, Op::Unary(Unary::Convert), Ty::Int, &[clamped])
    }

    /// Makes a loop that starts with `first` for the header's parameters, and does `count` iterations at a time.
    pub(super) fn put_in_front(&self, graph: &mut Graph, first: &[Value], limit: Value, count: usize) -> Front {
        let LoopEntry { preheader, header, .. } = *self.entry;
        let (entries, iterations) = (graph[preheader].frequency, graph[header].frequency);
        let [test, body, exit] = [iterations, iterations, entries].map(|frequency| graph.add_block(frequency));
        graph[preheader].nodes.pop();
        graph.jump(preheader, test, first);
        graph[header].frequency = entries * count as f32 / 2.0;
        graph[self.latch].frequency = graph[header].frequency;

        let originals = graph[header].params.clone();
        let like_original = |(&original, &first): (&Value, &Value)| {
            let Node { ty, stamp, .. } = graph[if graph[first].ty == graph[original].ty { original } else { first }];
            graph.add_param(test, ty, stamp)
        };
        let params: Args = originals.iter().zip(first).map(like_original).collect();
        let counter = params[self.counted.position];
        let operands = if self.counted.ascending { [counter, limit] } else { [limit, counter] };
        let less = Test { relation: Relation::Lt, negated: false };
        graph.terminate(test, Node::new(Op::Branch(less), Ty::Void, &operands), &[body, exit]);
        Front { test, body, exit, params }
    }
}

pub(super) fn unroll(graph: &mut Graph, straight: &Straight<'_>) {
    let (header, factor) = (straight.entry.header, (MAX_NODES / straight.nodes.len()).min(MAX_FACTOR));
    if factor < 2 {
        return;
    }
    let (limit, first) = (straight.limit_for(graph, factor), straight.entry.first_values(graph));
    let front = straight.put_in_front(graph, &first, limit, factor);
    graph.jump(front.exit, header, &front.params);
    let mut current = front.params;
    for _ in 0..factor {
        let mut copier = Copier::new(graph[header].params.iter().copied().zip(current));
        copier.append(graph, front.body, &straight.nodes);
        current = copier.values(&straight.next_values(graph));
    }
    graph.jump(front.body, front.test, &current);
}
