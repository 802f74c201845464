//! Counted loops that call nothing and leave only at their test: each is replaced by its result, vectorised or unrolled.

use super::copy::Copier;
use super::counted::{Counted, step_of};
use super::hoist::LoopEntry;
use super::unroll::unroll;
use super::vectorise::vectorise;
use crate::analysis::{Cfg, Dominators, Loop, Loops};
use crate::ir::*;
use crate::vectors::Vectors;

pub(super) struct Simple<'a> {
    pub(super) body: &'a Loop,
    pub(super) dominators: &'a Dominators,
    pub(super) cfg: &'a Cfg,
    pub(super) entry: LoopEntry,
    pub(super) counted: Counted,
    pub(super) stride: i64,
    pub(super) trips: f32,
}

/// A loop that does several iterations at a time, in front of a simple one. Its maker ends `body` with a jump to `test`,
/// and goes on from `exit`.
pub(super) struct Front {
    pub(super) test: Block,
    pub(super) body: Block,
    pub(super) exit: Block,
    pub(super) params: Args,
}

/// Visits those of the loops with these headers that are simple. They have lost their polls.
fn for_each(graph: &mut Graph, headers: &[Block], mut visit: impl FnMut(&mut Graph, Simple<'_>)) {
    let cfg = Cfg::new(graph);
    let dominators = Dominators::new(&cfg);
    for body in Loops::new(&cfg, &dominators).all.iter().filter(|body| headers.contains(&body.header)) {
        if let Some(simple) = Simple::of(graph, &cfg, &dominators, body) {
            visit(graph, simple);
        }
    }
}

/// Computes the parameters that only count from the counter.
pub(super) fn replace_followers(graph: &mut Graph, headers: &[Block]) {
    for_each(graph, headers, |graph, simple| simple.replace_followers(graph));
}

/// Returns whether anything may have changed.
pub(super) fn widen_loops(graph: &mut Graph, headers: &[Block], vectors: Vectors) -> bool {
    let nodes = graph.nodes.len();
    for_each(graph, headers, |graph, simple| {
        if !simple.skip_if_empty(graph) && !vectorise(graph, &simple, vectors) {
            unroll(graph, &simple);
        }
    });
    graph.nodes.len() > nodes
}

impl<'a> Simple<'a> {
    fn of(graph: &Graph, cfg: &'a Cfg, dominators: &'a Dominators, body: &'a Loop) -> Option<Self> {
        let entry = LoopEntry::without_checks(graph, body)?;
        let counted = Counted::of(graph, dominators, body, &entry)?;
        let calls = entry.variant.iter().any(|&value| graph[value].op.enters_vm());
        let stays = |&block: &Block| graph[block].successors.iter().all(|next| body.blocks.contains(next));
        let (stride, trips) = (graph.as_const(counted.stride)?, entry.trips(graph));
        let suits =
            !calls && graph[body.header].successors.contains(&counted.inside) && body.blocks[1..].iter().all(stays);
        suits.then_some(Simple { body, dominators, cfg, entry, counted, stride, trips })
    }

    /// What the header's parameters become for the next iteration.
    pub(super) fn next_values(&self, graph: &Graph) -> Args {
        graph[graph.terminator(self.counted.latch)].args.clone()
    }

    /// The exclusive bound for a counter from which `count` iterations remain.
    pub(super) fn limit_for(&self, graph: &mut Graph, count: usize) -> Value {
        let Simple { entry, counted, .. } = self;
        let (ty, (min, max)) = (graph[counted.counter].ty, Stamp::of(graph[counted.counter].ty).range());
        let (op, edge, beyond) = if counted.ascending { (Binary::Max, min, 1) } else { (Binary::Min, max, -1) };
        let (distance, edge) = (graph.long(beyond - self.stride * (count as i64 - 1)), graph.long(edge));
        let bound = counted.bound(graph, entry);
        let exact = entry.long(graph, Binary::Add, bound, distance);
        let clamped = entry.long(graph, op, exact, edge);
        entry.add(graph, Op::Unary(Unary::Convert), ty, &[clamped])
    }

    /// Ends `from` with a loop whose parameters start as `first`, of which the one at `position` counts up to `limit`.
    pub(super) fn add_front(
        &self,
        graph: &mut Graph,
        from: Block,
        first: &[Value],
        position: usize,
        limit: Value,
    ) -> Front {
        let (entries, iterations) = (graph[from].frequency, graph[from].frequency * self.trips);
        let [test, body, exit] = [iterations, iterations, entries].map(|frequency| graph.add_block(frequency));
        graph.jump(from, test, first);
        let params: Args =
            first.iter().map(|&it| graph.add_param(test, graph[it].ty, Stamp::of(graph[it].ty))).collect();
        let counter = params[position];
        graph[counter].stamp = graph[self.counted.counter].stamp;
        let operands = if self.counted.ascending { [counter, limit] } else { [limit, counter] };
        let less = Test { relation: Relation::Lt, negated: false };
        graph.terminate(test, Node::new(Op::Branch(less), Ty::Void, &operands), &[body, exit]);
        Front { test, body, exit, params }
    }

    /// Says that the loop itself is left with about so many iterations.
    pub(super) fn leave_trips(&self, graph: &mut Graph, trips: f32) {
        self.body.blocks.iter().for_each(|&block| graph[block].frequency *= trips / self.trips);
    }

    fn replace_followers(&self, graph: &mut Graph) {
        let Simple { entry, counted, body, .. } = self;
        if graph[body.header].nodes.len() != 1 {
            return;
        }
        let inner: Vec<Value> = body.blocks[1..].iter().flat_map(|&block| graph[block].nodes.clone()).collect();
        // All are found first: what replaces one would pass for an invariant step of another.
        let others = graph[body.header].params.iter().filter(|&&param| param != counted.counter);
        let with_step =
            |&param| Some((param, step_of(graph, entry, counted.latch, param)?, counted.pace_of(graph, entry, param)));
        let followers: Vec<_> = others.filter_map(with_step).collect();
        for (param, step, pace) in followers {
            let (ty, first) = (graph[param].ty, entry.first_value(graph, param));
            let pace = match pace {
                Some(pace) => graph.constant(ty, pace),
                None if self.stride == 1
                    && inner.iter().filter(|&&it| graph[it].args.contains(&param)).count() == 1 =>
                {
                    step
                }
                None => continue,
            };
            let start = entry.add(graph, Op::Unary(Unary::Convert), ty, &[counted.first]);
            let skipped = entry.add(graph, Op::Binary(Binary::Mul), ty, &[start, pace]);
            let base = entry.add(graph, Op::Binary(Binary::Sub), ty, &[first, skipped]);
            // It is computed inside the loop for the uses there, and after it for the others.
            for side in graph[body.header].successors.clone() {
                let counter = graph.add(Node::new(Op::Unary(Unary::Convert), ty, &[counted.counter]));
                let moved = graph.add(Node::new(Op::Binary(Binary::Mul), ty, &[counter, pace]));
                let value = graph.add(Node::new(Op::Binary(Binary::Add), ty, &[moved, base]));
                graph[side].nodes.splice(0..0, [counter, moved, value]);
                if side == counted.inside {
                    let mut copier = Copier::new([(param, value)]);
                    inner.iter().for_each(|&node| copier.rename(graph, node));
                } else {
                    graph.replace(param, value);
                }
            }
        }
        if graph[body.header].params.iter().any(|&param| graph[param].op != Op::Param) {
            graph.retain_params(body.header, &[entry.preheader, counted.latch], |graph, param| {
                graph[param].op == Op::Param
            });
            graph.resolve_all();
        }
    }

    /// A loop that does nothing but count starts at its end.
    fn skip_if_empty(&self, graph: &mut Graph) -> bool {
        let is_idle = |&value: &Value| {
            matches!(graph[value].op, Op::Param | Op::Jump | Op::Branch(_)) || graph[value].op.is_removable()
        };
        if self.stride.abs() != 1
            || graph[self.body.header].params.len() != 1
            || !self.entry.variant.iter().all(is_idle)
        {
            return false;
        }
        let (end, further) = (self.limit_for(graph, 1), if self.counted.ascending { Binary::Max } else { Binary::Min });
        let last = self.entry.add(graph, Op::Binary(further), graph[end].ty, &[self.counted.first, end]);
        let jump = graph.terminator(self.entry.preheader);
        graph[jump].args[0] = last;
        true
    }
}
