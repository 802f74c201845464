//! Counted loops: one check in front of the loop replaces the bounds checks inside it. An innermost one then loses its
//! poll, and is vectorised or unrolled.

use super::hoist::{FREQUENT, LoopEntry};
use super::polls::remove_poll;
use super::unroll::{Straight, unroll};
use super::vectorise::vectorise;
use crate::analysis::{Cfg, Dominators, Loop, Loops};
use crate::ir::*;

/// A loop that steps an `int` by an invariant stride until it passes an invariant limit.
pub(super) struct Counted {
    pub(super) counter: Value,
    /// Which parameter of the header the counter is.
    pub(super) position: usize,
    pub(super) first: Value,
    pub(super) stride: Value,
    pub(super) limit: Value,
    pub(super) ascending: bool,
    /// Whether the body still runs when the counter equals the limit.
    inclusive: bool,
    /// The block that the exit test leads to while the loop goes on.
    pub(super) inside: Block,
}

pub(super) fn optimise_counted_loops(graph: &mut Graph) {
    let cfg = Cfg::new(graph);
    let dominators = Dominators::new(&cfg);
    let loops = Loops::new(&cfg, &dominators);
    let mut innermost = Vec::new();
    for (index, body) in loops.all.iter().enumerate() {
        let Some(mut entry) = LoopEntry::new(graph, body) else { continue };
        let Some(counted) = recognise(graph, &dominators, &loops, index, &entry) else { continue };
        let unit_stride = matches!(graph.as_const(counted.stride), Some(1 | -1));
        if !unit_stride || counted.inclusive {
            if !entry.speculate {
                continue;
            }
            forbid_overflow(graph, &mut entry, &counted);
        }
        let (low, high) = graph[counted.first].stamp.range();
        let (min, max) = Stamp::of(Ty::Int).range();
        graph[counted.counter].stamp = if counted.ascending { Stamp::Range(low, max) } else { Stamp::Range(min, high) };
        if entry.speculate {
            remove_bounds_checks(graph, &dominators, body, &mut entry, &counted);
        }
        if body.is_innermost && !loops.irreducible {
            let indexes = indexes_array(graph, &dominators, body, &entry, &counted);
            innermost.push((body, entry, counted, indexes));
        }
    }
    for (body, mut entry, mut counted, indexes) in innermost {
        if remove_poll(graph, body, &mut entry, &mut counted, indexes)
            && let Some(straight) = Straight::of(graph, body, &entry, &counted)
            && !vectorise(graph, &straight)
        {
            unroll(graph, &straight);
        }
    }
}

/// Whether every iteration goes to another element of an array, so that there are no more than it has.
fn indexes_array(graph: &Graph, dominators: &Dominators, body: &Loop, entry: &LoopEntry, counted: &Counted) -> bool {
    let always = body.blocks.iter().filter(|&&block| dominators.dominates(block, body.latches[0]));
    let steps = |node: &Node| {
        matches!(node.op, Op::Load(access) | Op::Store(access) if access.place == Place::Element)
            && Linear::of(graph, entry, counted.counter, node.args[1], 0).is_some_and(|index| index.scale != 0)
    };
    graph[counted.limit].op == Op::Length
        || always.flat_map(|&block| &graph[block].nodes).any(|&value| steps(&graph[value]))
}

fn recognise(
    graph: &Graph,
    dominators: &Dominators,
    loops: &Loops,
    index: usize,
    entry: &LoopEntry,
) -> Option<Counted> {
    let body = &loops.all[index];
    let &[latch] = &body.latches[..] else { return None };
    body.blocks.iter().filter(|&&block| dominators.dominates(block, latch)).find_map(|&block| {
        let branch = &graph[graph.terminator(block)];
        let Op::Branch(Test { relation: Relation::Lt, negated }) = branch.op else { return None };
        let stays = [0, 1].map(|side| loops.contains(index, graph[block].successors[side]));
        let side = usize::from(entry.variant.contains(&branch.args[1]));
        let (counter, limit) = (branch.args[side], branch.args[1 - side]);
        let position = graph[body.header].params.iter().position(|&param| param == counter)?;
        let step = &graph[graph[graph.terminator(latch)].args[position]];
        if stays[0] == stays[1] || graph[counter].ty != Ty::Int || step.op != Op::Binary(Binary::Add) {
            return None;
        }
        let stride = step.args[1 - step.args.iter().position(|&arg| arg == counter)?];
        let strict = stays[0] != negated;
        let ascending = strict == (side == 0);
        let heads_for_limit = graph.as_const(stride).map_or(ascending, |by| by != 0 && (by > 0) == ascending);
        (heads_for_limit && !entry.variant.contains(&stride) && !entry.variant.contains(&limit)).then_some(Counted {
            counter,
            position,
            first: graph[graph.terminator(body.preheader?)].args[position],
            stride,
            limit,
            ascending,
            inclusive: !strict,
            inside: graph[block].successors[usize::from(stays[1])],
        })
    })
}

/// The furthest value that the counter can have in the body, as a `long`.
pub(super) fn last_value(graph: &mut Graph, entry: &LoopEntry, counted: &Counted) -> Value {
    let adjustment = graph.int(if counted.inclusive {
        0
    } else if counted.ascending {
        -1
    } else {
        1
    });
    wide_sum(graph, entry, &[counted.limit, adjustment])
}

pub(super) fn wide_sum(graph: &mut Graph, entry: &LoopEntry, terms: &[Value]) -> Value {
    terms.iter().fold(graph.long(0), |sum, &term| {
        let wide = entry.add(graph, Op::Unary(Unary::Convert), Ty::Long, &[term]);
        entry.add(graph, Op::Binary(Binary::Add), Ty::Long, &[sum, wide])
    })
}

fn forbid_overflow(graph: &mut Graph, entry: &mut LoopEntry, counted: &Counted) {
    let last = last_value(graph, entry, counted);
    let beyond = wide_sum(graph, entry, &[last, counted.stride]);
    let (zero, min, max) = (graph.int(0), graph.long(i32::MIN.into()), graph.long(i32::MAX.into()));
    if counted.ascending {
        entry.guard(graph, Relation::Lt.of(zero, counted.stride));
        entry.guard(graph, !Relation::Lt.of(max, beyond));
    } else {
        entry.guard(graph, !Relation::Lt.of(beyond, min));
    }
}

fn remove_bounds_checks(
    graph: &mut Graph,
    dominators: &Dominators,
    body: &Loop,
    entry: &mut LoopEntry,
    counted: &Counted,
) {
    let threshold = FREQUENT * graph[body.header].frequency;
    for &block in &body.blocks {
        if !dominators.dominates(counted.inside, block) || graph[block].frequency <= threshold {
            continue;
        }
        for value in std::mem::take(&mut graph[block].nodes) {
            let node = graph[value].clone();
            let index = match node.op {
                Op::Guard(Test { relation: Relation::Below, negated: false }, _)
                    if !entry.variant.contains(&node.args[1]) =>
                {
                    Linear::of(graph, entry, counted.counter, node.args[0], 0)
                }
                _ => None,
            };
            match index {
                Some(index) => check_extremes(graph, entry, counted, &index, node.args[1]),
                None => graph[block].nodes.push(value),
            }
        }
    }
}

/// Checks the index for the first and the last iteration, unless there are none.
fn check_extremes(graph: &mut Graph, entry: &mut LoopEntry, counted: &Counted, index: &Linear, length: Value) {
    let (first, last) = (wide_sum(graph, entry, &[counted.first]), last_value(graph, entry, counted));
    let (least, greatest) = if counted.ascending { (first, last) } else { (last, first) };
    let highest_index = graph.int(-1);
    let highest_index = wide_sum(graph, entry, &[length, highest_index]);
    let scale = graph.long(index.scale);
    let mut binary = |op, a, b| entry.add(graph, Op::Binary(op), Ty::Long, &[a, b]);
    let span = binary(Binary::Sub, greatest, least);
    let mut ends = [least, greatest].map(|end| binary(Binary::Mul, end, scale));
    for &(term, factor) in &index.terms {
        let (term, factor) = (wide_sum(graph, entry, &[term]), graph.long(factor));
        let scaled = entry.add(graph, Op::Binary(Binary::Mul), Ty::Long, &[term, factor]);
        ends = ends.map(|end| entry.add(graph, Op::Binary(Binary::Add), Ty::Long, &[end, scaled]));
    }
    let [low, high] = if index.scale > 0 { ends } else { [ends[1], ends[0]] };
    let (zero, ones) = (graph.long(0), graph.long(-1));
    let mut binary = |op, a, b| entry.add(graph, Op::Binary(op), Ty::Long, &[a, b]);
    // Each of these is negative if its condition holds.
    let too_high = binary(Binary::Sub, highest_index, high);
    let outside = binary(Binary::Or, low, too_high);
    let runs = binary(Binary::Xor, span, ones);
    let fails = binary(Binary::And, outside, runs);
    entry.guard(graph, !Relation::Lt.of(fails, zero));
}

/// An index of the form `scale * counter + factor * term + ...` with invariant terms. If its exact value is a valid
/// index, then so is the one computed with wrapping, since the two agree modulo 2^32.
pub(super) struct Linear {
    pub(super) scale: i64,
    terms: Vec<(Value, i64)>,
}

impl Linear {
    const MAX_DEPTH: u32 = 4;
    const MAX_FACTOR: i64 = 64;

    pub(super) fn of(graph: &Graph, entry: &LoopEntry, counter: Value, value: Value, depth: u32) -> Option<Linear> {
        if value == counter {
            return Some(Linear { scale: 1, terms: Vec::new() });
        }
        if !entry.variant.contains(&value) {
            return (depth > 0).then(|| Linear { scale: 0, terms: vec![(value, 1)] });
        }
        let node = &graph[value];
        let Op::Binary(op) = node.op else { return None };
        let operand = |index: usize| Linear::of(graph, entry, counter, node.args[index], depth + 1);
        let result = match (op, graph.as_const(node.args[1])) {
            _ if depth == Linear::MAX_DEPTH => return None,
            (Binary::Add, _) => operand(0)?.plus(operand(1)?),
            (Binary::Sub, _) => operand(0)?.plus(operand(1)?.times(-1)),
            (Binary::Shl, Some(by @ 0..=6)) => operand(0)?.times(1 << by),
            (Binary::Mul, Some(by)) if by.abs() <= Linear::MAX_FACTOR => operand(0)?.times(by),
            _ => return None,
        };
        Some(result)
    }

    /// Computes the invariant part in front of the loop.
    pub(super) fn offset(&self, graph: &mut Graph, entry: &LoopEntry) -> Value {
        self.terms.iter().fold(graph.int(0), |sum, &(term, factor)| {
            let factor = graph.constant(Ty::Int, factor);
            let scaled = entry.add(graph, Op::Binary(Binary::Mul), Ty::Int, &[term, factor]);
            entry.add(graph, Op::Binary(Binary::Add), Ty::Int, &[sum, scaled])
        })
    }

    fn plus(mut self, other: Linear) -> Linear {
        self.terms.extend(other.terms);
        Linear { scale: self.scale + other.scale, terms: self.terms }
    }

    fn times(self, by: i64) -> Linear {
        Linear {
            scale: self.scale * by,
            terms: self.terms.into_iter().map(|(term, factor)| (term, factor * by)).collect(),
        }
    }
}
