//! Counted loops: one check in front of the loop replaces the range checks inside it. An innermost one then loses its
//! poll, and later is replaced, vectorised or unrolled.

use super::hoist::{LoopEntry, hoist};
use super::linear::{Linear, MAX_MAGNITUDE};
use super::polls::remove_poll;
use super::ranges::remove_range_checks;
use crate::analysis::{Cfg, Dominators, Loop, Loops};
use crate::ir::*;

/// The largest stride of a `long` counter, and of a parameter that follows a counter.
const MAX_STRIDE: i64 = 1 << 10;

/// A loop that steps a counter by an invariant stride until it passes an invariant limit.
pub(super) struct Counted {
    pub(super) counter: Value,
    /// Which parameter of the header the counter is.
    pub(super) position: usize,
    pub(super) first: Value,
    pub(super) stride: Value,
    pub(super) limit: Value,
    pub(super) ascending: bool,
    /// Whether the body still runs when the counter equals the limit.
    pub(super) inclusive: bool,
    /// The block that the exit test leads to while the loop goes on.
    pub(super) inside: Block,
    pub(super) latch: Block,
}

/// Gives the headers of the loops that have lost their polls. Their counters do not overflow.
pub(super) fn optimise_counted_loops(graph: &mut Graph) -> Vec<Block> {
    let cfg = Cfg::new(graph);
    let dominators = Dominators::new(&cfg);
    let loops = Loops::new(&cfg, &dominators);
    let mut innermost = Vec::new();
    for body in &loops.all {
        let Some(mut entry) = LoopEntry::new(graph, body) else { continue };
        order_inequality(graph, body, &mut entry);
        move_offset_to_limit(graph, &dominators, body, &mut entry);
        let Some(counted) = Counted::of(graph, &dominators, body, &entry) else { continue };
        if !forbid_overflow(graph, &mut entry, &counted) {
            continue;
        }
        let ((low, high), (min, max)) =
            (graph[counted.first].stamp.range(), Stamp::of(graph[counted.first].ty).range());
        graph[counted.counter].stamp = if counted.ascending { Stamp::Range(low, max) } else { Stamp::Range(min, high) };
        if entry.speculate {
            remove_range_checks(graph, &dominators, body, &mut entry, &counted);
        }
        if body.is_innermost && !loops.irreducible {
            let indexes = indexes_array(graph, &dominators, body, &entry, &counted);
            innermost.push((body, entry, counted, indexes));
        }
    }
    let mut without_polls = Vec::new();
    for (body, mut entry, mut counted, indexes) in innermost {
        if only_counts(graph, body, &entry, &counted) {
            graph[body.header].nodes.remove(0);
            without_polls.push(body.header);
        } else if remove_poll(graph, body, &mut entry, &mut counted, indexes) {
            hoist(graph, body, &mut entry);
            without_polls.push(body.header);
        }
    }
    without_polls
}

/// Whether the loop does nothing but step its parameters, so that it is sure to be replaced by their last values.
fn only_counts(graph: &Graph, body: &Loop, entry: &LoopEntry, counted: &Counted) -> bool {
    let header = &graph[body.header];
    graph.as_const(counted.stride) == Some(1)
        && body.blocks == [body.header, counted.inside]
        && graph[graph.terminator(counted.inside)].op == Op::Jump
        && (header.nodes.len(), graph[counted.inside].nodes.len()) == (2, header.params.len() + 1)
        && header.params.iter().all(|&param| step_of(graph, entry, counted.latch, param).is_some())
}

/// Whether every iteration goes to another element of an array, so that there are no more than it has.
fn indexes_array(graph: &Graph, dominators: &Dominators, body: &Loop, entry: &LoopEntry, counted: &Counted) -> bool {
    let always = body.blocks.iter().filter(|&&block| dominators.dominates(block, counted.latch));
    let steps = |node: &Node| {
        let place = match node.op {
            Op::Load(Access { place, .. }) | Op::Store(Access { place, .. }) => place,
            Op::VectorLoad(place) | Op::VectorStore(place) => place,
            _ => return false,
        };
        (place == Place::Element || (place == Place::Bytes && graph[counted.counter].ty == Ty::Int))
            && counted.linear(graph, entry, node.args[1]).is_some_and(|index| index.scale != 0)
    };
    graph[counted.limit].op == Op::Length
        || always.flat_map(|&block| &graph[block].nodes).any(|&value| steps(&graph[value]))
}

/// What a loop with one latch adds to this parameter of its header in each iteration, if that is invariant.
pub(super) fn step_of(graph: &Graph, entry: &LoopEntry, latch: Block, param: Value) -> Option<Value> {
    let next = &graph[graph.passed(latch, param)?];
    let own = next.args.iter().position(|&arg| arg == param).filter(|_| next.op == Op::Binary(Binary::Add))?;
    Some(next.args[1 - own]).filter(|step| next.ty.is_integer() && !entry.variant.contains(step))
}

/// Makes a header's `i != limit` into `i < limit`, which is the same if a counter that steps by one starts below it.
fn order_inequality(graph: &mut Graph, body: &Loop, entry: &mut LoopEntry) {
    let end = graph.terminator(body.header);
    let (Op::Branch(Test { relation: Relation::Eq, negated }), &[latch]) = (graph[end].op, &body.latches[..]) else {
        return;
    };
    let side = usize::from(entry.variant.contains(&graph[end].args[1]));
    let (counter, limit) = (graph[end].args[side], graph[end].args[1 - side]);
    let Some(step @ (1 | -1)) = step_of(graph, entry, latch, counter).and_then(|step| graph.as_const(step)) else {
        return;
    };
    if entry.speculate
        && !entry.variant.contains(&limit)
        && !body.blocks.contains(&graph[body.header].successors[usize::from(negated)])
    {
        let first = entry.first_value(graph, counter);
        entry.guard(graph, !if step > 0 { Relation::Lt.of(limit, first) } else { Relation::Lt.of(first, limit) });
        graph[end].op = Op::Branch(Test { relation: Relation::Lt, negated: !negated });
        graph[end].args.copy_from_slice(&if step > 0 { [counter, limit] } else { [limit, counter] });
    }
}

/// Makes an exit test of `i + c` with a limit into one of `i` with `limit - c`, if neither can overflow.
fn move_offset_to_limit(graph: &mut Graph, dominators: &Dominators, body: &Loop, entry: &mut LoopEntry) {
    let &[latch] = &body.latches[..] else { return };
    if !entry.speculate || Counted::of(graph, dominators, body, entry).is_some() {
        return;
    }
    for &block in body.blocks.iter().filter(|&&block| dominators.dominates(block, latch)) {
        let end = graph.terminator(block);
        let Node { op: Op::Branch(Test { relation: Relation::Lt, .. }), args, .. } = graph[end].clone() else {
            continue;
        };
        let side = usize::from(entry.variant.contains(&args[1]));
        let (Node { op: Op::Binary(Binary::Add), ty: Ty::Int, args: terms, .. }, limit) =
            (graph[args[side]].clone(), args[1 - side])
        else {
            continue;
        };
        let own = usize::from(entry.variant.contains(&terms[1]));
        let (counter, offset) = (terms[own], terms[1 - own]);
        let stride = step_of(graph, entry, latch, counter).filter(|&stride| graph.as_const(stride).is_some());
        let Some(stride) = stride.filter(|_| !entry.variant.contains(&offset) && !entry.variant.contains(&limit))
        else {
            continue;
        };
        graph[end].args[side] = counter;
        if Counted::of(graph, dominators, body, entry)
            .is_none_or(|counted| !graph[block].successors.contains(&counted.inside))
        {
            graph[end].args[side] = args[side];
            continue;
        }
        let (first, [wide_limit, wide_offset]) =
            (entry.first_value(graph, counter), [limit, offset].map(|it| entry.wide_sum(graph, &[it])));
        let nearer = entry.long(graph, Binary::Sub, wide_limit, wide_offset);
        for exact in [nearer, entry.wide_sum(graph, &[first, offset]), entry.wide_sum(graph, &[limit, stride])] {
            let narrow = entry.add(graph, Op::Unary(Unary::Convert), Ty::Int, &[exact]);
            let again = entry.add(graph, Op::Unary(Unary::Convert), Ty::Long, &[narrow]);
            entry.guard(graph, Relation::Eq.of(again, exact));
        }
        graph[end].args[1 - side] = entry.add(graph, Op::Binary(Binary::Sub), Ty::Int, &[limit, offset]);
        return;
    }
}

impl Counted {
    pub(super) fn of(graph: &Graph, dominators: &Dominators, body: &Loop, entry: &LoopEntry) -> Option<Counted> {
        let &[latch] = &body.latches[..] else { return None };
        body.blocks.iter().filter(|&&block| dominators.dominates(block, latch)).find_map(|&block| {
            let branch = &graph[graph.terminator(block)];
            let Op::Branch(Test { relation: Relation::Lt, negated }) = branch.op else { return None };
            let side = usize::from(entry.variant.contains(&branch.args[1]));
            let (counter, limit) = (branch.args[side], branch.args[1 - side]);
            let stride = step_of(graph, entry, latch, counter)?;
            let stays = [0, 1].map(|side| body.blocks.contains(&graph[block].successors[side]));
            let strict = stays[0] != negated;
            let ascending = strict == (side == 0);
            let heads_for_limit = match (graph.as_const(stride), graph[counter].ty) {
                (Some(by), ty) => {
                    by != 0 && (by > 0) == ascending && (ty == Ty::Int || by.unsigned_abs() <= MAX_STRIDE as u64)
                }
                (None, ty) => ascending && ty == Ty::Int,
            };
            (stays[0] != stays[1] && heads_for_limit && !entry.variant.contains(&limit)).then_some(Counted {
                counter,
                position: graph[body.header].params.iter().position(|&param| param == counter)?,
                first: entry.first_value(graph, counter),
                stride,
                limit,
                ascending,
                inclusive: !strict,
                inside: graph[block].successors[usize::from(stays[1])],
                latch,
            })
        })
    }

    /// The furthest value that the limit lets the counter have in the body, as a `long`.
    pub(super) fn bound(&self, graph: &mut Graph, entry: &LoopEntry) -> Value {
        let adjustment = graph.long(self.adjustment());
        entry.wide_sum(graph, &[self.limit, adjustment])
    }

    /// How far that is from the limit.
    pub(super) fn adjustment(&self) -> i64 {
        i64::from(!self.inclusive) * if self.ascending { -1 } else { 1 }
    }

    pub(super) fn linear(&self, graph: &Graph, entry: &LoopEntry, value: Value) -> Option<Linear> {
        Linear::of(graph, value, &|value| match value {
            _ if value == self.counter => Some(Linear::counter()),
            _ if !entry.variant.contains(&value) => Some(Linear::invariant(graph, value)),
            _ => {
                let done = Linear::counter()
                    .minus(Linear::invariant(graph, self.first))
                    .times(self.pace_of(graph, entry, value)?);
                let mut follower = Linear::invariant(graph, entry.first_value(graph, value)).plus(done);
                follower.widened.extend((graph[value].ty == Ty::Int).then(|| follower.clone()));
                Some(follower)
            }
        })
    }

    /// How many times as far as the counter another parameter moves, if that is a small whole number.
    pub(super) fn pace_of(&self, graph: &Graph, entry: &LoopEntry, param: Value) -> Option<i64> {
        let (step, stride) = (graph.as_const(step_of(graph, entry, self.latch, param)?)?, graph.as_const(self.stride)?);
        (step.unsigned_abs() <= MAX_STRIDE as u64 && step % stride == 0).then(|| step / stride)
    }
}

/// Makes sure that the counter does not wrap, and that exact arithmetic on it fits a `long`. Returns whether it could.
fn forbid_overflow(graph: &mut Graph, entry: &mut LoopEntry, counted: &Counted) -> bool {
    if graph[counted.counter].ty == Ty::Long {
        let is_small = |value: Value| {
            graph[value].stamp.range().0 < MAX_MAGNITUDE && graph[value].stamp.range().1 > -MAX_MAGNITUDE
        };
        if !entry.speculate || !is_small(counted.first) || !is_small(counted.limit) {
            return false;
        }
        for end in [counted.first, counted.limit] {
            let (half, whole) = (graph.long(MAX_MAGNITUDE), graph.long(2 * MAX_MAGNITUDE));
            let biased = entry.long(graph, Binary::Add, end, half);
            entry.guard(graph, Relation::Below.of(biased, whole));
        }
        return true;
    }
    if matches!(graph.as_const(counted.stride), Some(1 | -1)) && !counted.inclusive {
        return true;
    }
    if entry.speculate {
        let bound = counted.bound(graph, entry);
        let beyond = entry.wide_sum(graph, &[bound, counted.stride]);
        let (zero, min, max) = (graph.int(0), graph.long(i32::MIN.into()), graph.long(i32::MAX.into()));
        if counted.ascending {
            entry.guard(graph, Relation::Lt.of(zero, counted.stride));
            entry.guard(graph, !Relation::Lt.of(max, beyond));
        } else {
            entry.guard(graph, !Relation::Lt.of(beyond, min));
        }
    }
    entry.speculate
}
