//! Takes the poll out of an innermost counted loop, without making a safepoint wait long.

use super::copy::Copier;
use super::counted::Counted;
use super::hoist::{FREQUENT, LoopEntry};
use crate::analysis::Loop;
use crate::ir::*;

/// About how many nodes run between two polls, and the fewest iterations.
const STRIP_NODES: i64 = 1 << 19;
const MIN_STRIP: i64 = 4096;
/// How many strips' worth of iterations a loop may have that was expected to be short.
const SHORT_STRIPS: i64 = 4;
/// Iterations for each entry, from which setting up a strip costs less than polling.
const MIN_TRIPS: f32 = 48.0;

/// Returns whether the loop is left without a poll. `indexes` says that it walks an array, and so may be worth vectorising.
pub(super) fn remove_poll(
    graph: &mut Graph,
    body: &Loop,
    entry: &mut LoopEntry,
    counted: &mut Counted,
    indexes: bool,
) -> bool {
    let frequent =
        body.blocks.iter().filter(|&&block| graph[block].frequency > FREQUENT * graph[body.header].frequency);
    let is_slow = |&value: &Value| graph[value].op.is_call() || matches!(graph[value].op, Op::Leaf(Leaf::Kernel(_)));
    if frequent.flat_map(|&block| &graph[block].nodes).any(is_slow) {
        return false;
    }
    let (first, limit) = (graph[counted.first].stamp.range(), graph[counted.limit].stamp.range());
    let span = if counted.ascending { limit.1.saturating_sub(first.0) } else { first.1.saturating_sub(limit.0) };
    let strip = (STRIP_NODES / entry.variant.len() as i64).max(MIN_STRIP);
    let is_long = entry.trips(graph) >= MIN_TRIPS;
    let is_short = matches!(graph[graph[body.header].nodes[0]].op, Op::Poll(Poll::Loop { is_short: true, .. }));
    if span <= strip {
        // It is short enough as it is.
    } else if is_short && let Some(stride) = graph.as_const(counted.stride) {
        let ends = [counted.first, counted.limit].map(|end| entry.wide_sum(graph, &[end]));
        let (low, high) = if counted.ascending { (ends[0], ends[1]) } else { (ends[1], ends[0]) };
        let (distance, most) =
            (entry.long(graph, Binary::Sub, high, low), graph.long(SHORT_STRIPS * strip * stride.abs()));
        entry.guard_for(graph, Relation::Lt.of(distance, most), Reason::LongLoop);
    } else if (is_long || indexes) && can_repeat_header(graph, body.header, counted) {
        mine_strips(graph, entry, counted, strip);
    } else {
        return false;
    }
    graph[body.header].nodes.remove(0);
    true
}

/// The header runs once more at the end of each strip.
fn can_repeat_header(graph: &Graph, header: Block, counted: &Counted) -> bool {
    let is_harmless = |&value: &Value| graph[value].op.is_removable() || matches!(graph[value].op, Op::Guard(..));
    let nodes = &graph[header].nodes;
    graph[header].successors.contains(&counted.inside) && nodes[1..nodes.len() - 1].iter().all(is_harmless)
}

/// Wraps the loop in one that polls, and gives it a nearer limit each time. That loop's header becomes the preheader.
fn mine_strips(graph: &mut Graph, entry: &mut LoopEntry, counted: &mut Counted, strip: i64) {
    let (header, entries) = (entry.header, graph[entry.preheader].frequency);
    let [outer, ended, again] = [1.02, 1.02, 0.02].map(|share| graph.add_block(share * entries));
    graph[entry.preheader].successors[0] = outer;
    let inner = graph[header].params.clone();
    let params: Args = inner.iter().map(|&param| graph.add_param(outer, graph[param].ty, graph[param].stamp)).collect();
    let poll = graph[header].nodes[0];
    Copier::new(inner.iter().copied().zip(params.iter().copied())).append(graph, outer, &[poll]);
    graph.jump(outer, header, &params);
    entry.preheader = outer;

    let [first, stride, limit] =
        [params[counted.position], counted.stride, counted.limit].map(|value| entry.wide_sum(graph, &[value]));
    let (strip, nearer) = (graph.long(strip), if counted.ascending { Binary::Min } else { Binary::Max });
    let mut binary = |op, a, b| entry.add(graph, Op::Binary(op), Ty::Long, &[a, b]);
    let length = binary(Binary::Mul, stride, strip);
    let end = binary(Binary::Add, first, length);
    let end = binary(nearer, end, limit);
    let end = entry.add(graph, Op::Unary(Unary::Convert), graph[counted.counter].ty, &[end]);

    let (test, mut sides) = (graph.terminator(header), graph[header].successors.clone());
    let inside = usize::from(sides[1] == counted.inside);
    sides[inside] = again;
    graph.terminate(ended, graph[test].clone(), &sides);
    graph.jump(again, outer, &inner);
    graph[header].successors[1 - inside] = ended;
    let limit_side = usize::from(graph[test].args[0] == counted.counter);
    graph[test].args[limit_side] = end;
    (counted.first, counted.limit) = (params[counted.position], end);
}
