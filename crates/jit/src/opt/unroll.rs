//! Puts an unrolled copy in front of a small counted loop, which is left with the last few iterations.

use rustc_hash::FxHashMap;

use super::counted::{Counted, last_value, wide_sum};
use super::hoist::LoopEntry;
use crate::analysis::Loop;
use crate::ir::*;

/// The most nodes in the unrolled body.
const MAX_NODES: usize = 64;
const MAX_FACTOR: usize = 4;
/// Iterations for each entry, below which the extra test in front costs more than unrolling gains.
const MIN_TRIPS: f32 = 12.0;

/// The loop must have lost its poll, and its counter must be known not to overflow.
pub(super) fn unroll(graph: &mut Graph, body: &Loop, entry: &LoopEntry, counted: &Counted) {
    let (&[header, latch], Some(preheader)) = (&body.blocks[..], body.preheader) else { return };
    let Some(stride) = graph.as_const(counted.stride) else { return };
    let without_terminator = |block: Block| graph[block].nodes[..graph[block].nodes.len() - 1].to_vec();
    let nodes = [without_terminator(header), without_terminator(latch)].concat();
    let factor = (MAX_NODES / nodes.len()).min(MAX_FACTOR);
    let calls = nodes.iter().any(|&value| graph[value].op.is_safepoint() || matches!(graph[value].op, Op::Leaf(_)));
    let (entries, iterations) = (graph[preheader].frequency, graph[header].frequency);
    if factor < 2 || calls || counted.inside != latch || iterations <= MIN_TRIPS * entries {
        return;
    }
    let limit = unrolled_limit(graph, entry, counted, stride * (factor as i64 - 1));
    let [test, copies, exit] = [iterations, iterations, entries].map(|frequency| graph.add_block(frequency));
    graph[preheader].successors[0] = test;
    graph[header].frequency = entries * factor as f32 / 2.0;
    graph[latch].frequency = graph[header].frequency;

    let originals = graph[header].params.clone();
    let params: Args =
        originals.iter().map(|&param| graph.add_param(test, graph[param].ty, graph[param].stamp)).collect();
    let counter =
        params[originals.iter().position(|&param| param == counted.counter).expect("the counter is a parameter")];
    let operands = if counted.ascending { [counter, limit] } else { [limit, counter] };
    let less = Test { relation: Relation::Lt, negated: false };
    graph.terminate(test, Node::new(Op::Branch(less), Ty::Void, &operands), &[copies, exit]);
    graph.jump(exit, header, &params);

    let mut current = params;
    for _ in 0..factor {
        let mut copy =
            Iteration { values: originals.iter().copied().zip(current).collect(), states: FxHashMap::default() };
        for &value in &nodes {
            let mut node = graph[value].clone();
            node.args = node.args.iter().map(|&arg| copy.value(arg)).collect();
            node.state = node.state.map(|state| copy.state(graph, state));
            copy.values.insert(value, graph.append(copies, node));
        }
        current = graph[graph.terminator(latch)].args.iter().map(|&arg| copy.value(arg)).collect();
    }
    graph.jump(copies, test, &current);
}

/// The exclusive bound for a counter that must be able to advance by `reach` and still be in the loop.
fn unrolled_limit(graph: &mut Graph, entry: &LoopEntry, counted: &Counted, reach: i64) -> Value {
    let (op, edge, beyond) = if counted.ascending { (Binary::Max, i32::MIN, 1) } else { (Binary::Min, i32::MAX, -1) };
    let (last, distance, edge) =
        (last_value(graph, entry, counted), graph.long(beyond - reach), graph.long(edge.into()));
    let exact = wide_sum(graph, entry, &[last, distance]);
    let clamped = entry.add(graph, Op::Binary(op), Ty::Long, &[exact, edge]);
    entry.add(graph, Op::Unary(Unary::Convert), Ty::Int, &[clamped])
}

/// What stands for the loop's values and states in one copy of its body.
struct Iteration {
    values: FxHashMap<Value, Value>,
    states: FxHashMap<StateId, StateId>,
}

impl Iteration {
    fn value(&self, value: Value) -> Value {
        self.values.get(&value).copied().unwrap_or(value)
    }

    fn state(&mut self, graph: &mut Graph, id: StateId) -> StateId {
        if let Some(&copied) = self.states.get(&id) {
            return copied;
        }
        let mut state = graph[id].clone();
        state.parent = state.parent.map(|parent| self.state(graph, parent));
        state.map_values(|value| self.value(value));
        *self.states.entry(id).or_insert(graph.add_state(state))
    }
}
