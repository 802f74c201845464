//! Replaces the checks of linear values inside a counted loop with one check in front of it.
//!
//! Each becomes some values that must not be negative in any iteration. A linear value is least in the first or the last.

use super::counted::Counted;
use super::hoist::{FREQUENT, LoopEntry};
use super::linear::{Linear, MAX_MAGNITUDE};
use crate::analysis::{Dominators, Loop};
use crate::ir::*;

pub(super) fn remove_range_checks(
    graph: &mut Graph,
    dominators: &Dominators,
    body: &Loop,
    entry: &mut LoopEntry,
    counted: &Counted,
) {
    let threshold = FREQUENT * graph[body.header].frequency;
    // A loop that tests at its end has run its body with the value that fails the test.
    let tests_last = counted.inside == counted.latch
        && graph[counted.latch].nodes.iter().all(|&it| graph[it].op.is_removable() || graph[it].op == Op::Jump)
        && !counted.inclusive
        && matches!(graph.as_const(counted.stride), Some(1 | -1));
    let counted = &Counted { inclusive: counted.inclusive || tests_last, ..*counted };
    let mut demands = Vec::new();
    for &block in &body.blocks {
        if !(tests_last || dominators.dominates(counted.inside, block)) || graph[block].frequency <= threshold {
            continue;
        }
        let mut kept = Vec::new();
        for value in graph[block].nodes.clone() {
            let condition =
                if let Op::Guard(test, _) = graph[value].op { Some(test.on(&graph[value].args)) } else { None };
            match condition.and_then(|condition| demands_of(graph, entry, counted, condition)) {
                Some(more) => demands.extend(more),
                None => kept.push(value),
            }
        }
        graph[block].nodes = kept;
    }
    if !demands.is_empty() {
        if tests_last {
            let (first, limit) = (counted.first, counted.limit);
            entry.guard(
                graph,
                !if counted.ascending { Relation::Lt.of(limit, first) } else { Relation::Lt.of(first, limit) },
            );
        }
        check(graph, entry, counted, &demands);
    }
}

enum Demand {
    NotNegative(Linear),
    /// These low bits are zero.
    Aligned(Linear, i64),
}

fn demands_of(
    graph: &mut Graph,
    entry: &LoopEntry,
    counted: &Counted,
    Condition { test, a, b }: Condition,
) -> Option<Vec<Demand>> {
    let linear = |graph: &Graph, value| counted.linear(graph, entry, value);
    let (left, one) = (graph[a].clone(), Linear::constant(1));
    let mut demands = Vec::new();
    let positive = match (test.relation, test.negated, left.op, graph.as_const(b)) {
        (Relation::Lt, true, Op::Binary(Binary::Or), Some(0)) if entry.variant.contains(&a) => {
            let [x, y] =
                [0, 1].map(|side| demands_of(graph, entry, counted, Condition { test, a: left.args[side], b }));
            return Some(x?.into_iter().chain(y?).collect());
        }
        (Relation::Eq, false, Op::Binary(Binary::And), Some(0)) => {
            let mask = graph.as_const(left.args[1]).filter(|&mask| mask > 0 && mask < 256 && mask & (mask + 1) == 0)?;
            let (address, stride) = (linear(graph, left.args[0])?, graph.as_const(counted.stride).unwrap_or(1));
            return ((address.scale * stride) & mask == 0).then(|| vec![Demand::Aligned(address, mask)]);
        }
        (Relation::Below, false, ..) if !entry.variant.contains(&b) => {
            let index = linear(graph, a)?;
            let most = graph.long(MAX_MAGNITUDE);
            let length =
                if graph[b].stamp.range().1 > MAX_MAGNITUDE { entry.long(graph, Binary::Min, b, most) } else { b };
            demands.push(Demand::NotNegative(index.clone()));
            Linear::invariant(graph, length).minus(Linear { widened: Vec::new(), ..index })
        }
        (Relation::Lt, ..) => {
            let (x, y) = (linear(graph, a)?, linear(graph, b)?);
            let mut difference =
                if test.negated { x.clone().minus(y.clone()).plus(one.clone()) } else { y.clone().minus(x.clone()) };
            let computed = [(a, x), (b, y)]
                .into_iter()
                .filter(|&(value, _)| entry.variant.contains(&value) && value != counted.counter);
            for (_, side) in computed {
                let has_term = |&(term, _): &(Value, i64)| difference.terms.iter().any(|other| other.0 == term);
                if left.ty == Ty::Int {
                    difference.widened.push(side);
                } else if !side.terms.iter().all(has_term) || side.scale != 0 && difference.scale == 0 {
                    // What cancels out may be so large that the side wraps. Checking any demand on it bounds that.
                    demands.push(Demand::NotNegative(side.plus(Linear::constant(4 * MAX_MAGNITUDE))));
                }
            }
            difference
        }
        _ => return None,
    };
    demands.push(Demand::NotNegative(positive.minus(one)));
    Some(demands)
}

/// Checks the demands, unless the loop has no iteration.
fn check(graph: &mut Graph, entry: &mut LoopEntry, counted: &Counted, demands: &[Demand]) {
    let (first, bound) = (entry.wide_sum(graph, &[counted.first]), counted.bound(graph, entry));
    let (low, high) = if counted.ascending { (first, bound) } else { (bound, first) };
    let span = entry.long(graph, Binary::Sub, high, low);
    let mut last = Linear::invariant(graph, counted.limit).plus(Linear::constant(counted.adjustment()));
    if let Some(stride) = graph.as_const(counted.stride).map(i64::abs).filter(|&stride| stride > 1) {
        let is_power = stride.count_ones() == 1;
        let (op, by) = if is_power { (Binary::And, graph.long(stride - 1)) } else { (Binary::Rem, graph.long(stride)) };
        let excess = entry.long(graph, op, span, by);
        graph[excess].stamp = Stamp::Range(if is_power { 0 } else { -stride }, stride - 1);
        last = last.plus(Linear::invariant(graph, excess).times(if counted.ascending { -1 } else { 1 }));
    }
    let ends = [Linear::invariant(graph, counted.first), last];
    let mut failures = Failures { entry, ends, ascending: counted.ascending, bits: graph.long(0), bounded: Vec::new() };
    for demand in demands {
        match demand {
            Demand::NotNegative(linear) => {
                failures.if_negative(graph, linear.clone());
                for part in &linear.widened {
                    failures.if_negative(graph, part.clone().minus(Linear::constant(i32::MIN.into())));
                    failures.if_negative(graph, Linear::constant(i32::MAX.into()).minus(part.clone()));
                }
            }
            Demand::Aligned(linear, mask) => {
                let (address, mask) = (failures.evaluate(graph, &linear.at(&failures.ends[0])), graph.long(*mask));
                let low_bits = entry.long(graph, Binary::And, address, mask);
                let negated = entry.add(graph, Op::Unary(Unary::Neg), Ty::Long, &[low_bits]);
                failures.add(graph, negated);
            }
        }
    }
    let (bits, zero, ones) = (failures.bits, graph.long(0), graph.long(-1));
    let runs = entry.long(graph, Binary::Xor, span, ones);
    let fails = entry.long(graph, Binary::And, bits, runs);
    entry.guard(graph, !Relation::Lt.of(fails, zero));
}

/// A `long` that is negative if any demand is not met.
struct Failures<'a> {
    entry: &'a LoopEntry,
    /// The counter's first and last values.
    ends: [Linear; 2],
    ascending: bool,
    bits: Value,
    /// The terms whose size is checked.
    bounded: Vec<Value>,
}

impl Failures<'_> {
    fn add(&mut self, graph: &mut Graph, value: Value) {
        self.bits = self.entry.long(graph, Binary::Or, self.bits, value);
    }

    fn if_negative(&mut self, graph: &mut Graph, linear: Linear) {
        let least = linear.at(&self.ends[usize::from((linear.scale < 0) == self.ascending)]);
        let (low, high) = least.range(graph);
        // A larger one may wrap.
        if low >= 0 && high <= (i64::MAX / 2).into() {
            return;
        }
        let value = self.evaluate(graph, &least);
        self.add(graph, value);
        for &(term, _) in &least.terms {
            let (low, high) = graph[term].stamp.range();
            if (low < -MAX_MAGNITUDE || high > MAX_MAGNITUDE) && !self.bounded.contains(&term) {
                self.bounded.push(term);
                let most = graph.long(MAX_MAGNITUDE);
                for op in [Binary::Add, Binary::Sub] {
                    let room = self.entry.long(graph, op, most, term);
                    self.add(graph, room);
                }
            }
        }
    }

    fn evaluate(&self, graph: &mut Graph, linear: &Linear) -> Value {
        let mut parts = Args::new();
        for &(term, factor) in &linear.terms {
            let (term, factor) = (self.entry.wide_sum(graph, &[term]), graph.long(factor));
            parts.push(self.entry.long(graph, Binary::Mul, term, factor));
        }
        parts.push(graph.long(linear.constant));
        self.entry.wide_sum(graph, &parts)
    }
}
