//! Puts vector loops in front of a simple loop over arrays, buffers or segments.
//!
//! Where masks are cheap, a masked iteration first aligns one access, and another does the last few. Otherwise the loop
//! itself does those. It also does all of them if there are very few, or if the accesses overlap.

mod lanes;
mod reductions;

use rustc_hash::FxHashSet;

use self::lanes::Iteration;
use self::reductions::Reduction;
use super::simple_loops::Simple;
use crate::ir::*;
use crate::vectors::{Vectors, lanewise};

/// The most nodes in a loop that is vectorised.
const MAX_LOOP_NODES: usize = 250;
/// The most nodes in the new body, up to which it is repeated.
const MAX_NODES: usize = 48;
const MAX_REPEATS: usize = 4;
/// Each pair of a store and another access may need a test in front of the loop.
const MAX_OVERLAP_TESTS: usize = 24;
/// The fewest iterations for which vectors are quicker.
const MIN_TRIPS: i64 = 8;
/// The vectors for each entry, from which aligning pays.
const ALIGNED_FROM: f32 = 6.0;

/// Whether the node is a load or a store that moves to the next element in each iteration.
fn is_contiguous(graph: &Graph, simple: &Simple<'_>, value: Value) -> bool {
    let Node { op: Op::Load(access) | Op::Store(access), ref args, .. } = graph[value] else { return false };
    let step = match access.place {
        Place::Element => 1,
        Place::Bytes => 1 << access.mem.log2_size(),
        _ => return false,
    };
    let index = simple.counted.linear(graph, &simple.entry, args[1]);
    access.mem != Mem::Ref
        && !simple.entry.variant.contains(&args[0])
        && index.is_some_and(|index| index.scale * simple.stride == step)
}

fn access_of(graph: &Graph, value: Value) -> Access {
    let (Op::Load(access) | Op::Store(access)) = graph[value].op else { unreachable!("it is an access") };
    access
}

struct Plan<'a> {
    simple: &'a Simple<'a>,
    target: Vectors,
    reductions: Vec<Reduction>,
    /// The contiguous loads and stores, in their order.
    accesses: Vec<Value>,
    /// The lanes of a vector.
    count: u8,
    /// The nodes of one iteration.
    size: usize,
    has_masked_ends: bool,
}

/// The counter, and a vector for each reduction, at the end of a block that has no terminator yet.
struct Progress {
    block: Block,
    counter: Value,
    sums: Args,
}

/// Returns whether the loop got a vector form.
pub(super) fn vectorise(graph: &mut Graph, simple: &Simple<'_>, target: Vectors) -> bool {
    let Some((plan, hazards)) =
        Plan::of(graph, simple, target).and_then(|plan| plan.hazards(graph).map(|it| (plan, it)))
    else {
        return false;
    };
    let Simple { entry, counted, .. } = simple;
    let (count, scalars) = (usize::from(plan.count), entry.first_values(graph));
    let repeats = (MAX_NODES / plan.size).min(simple.trips as usize / (3 * count));
    let repeats = 1 << repeats.clamp(1, MAX_REPEATS).ilog2();
    let limits = [repeats * count, count, 1].map(|iterations| simple.limit_for(graph, iterations));
    let remaining = plan.remaining(graph, &hazards, limits[2]);
    let first_sum = |reduction: &Reduction| {
        let neutral = reduction.neutral(graph, entry.first_value(graph, reduction.param));
        entry.add(graph, Op::Vector(Operation::Splat), plan.vector_ty(graph[neutral].ty), &[neutral])
    };
    let neutral: Args = plan.reductions.iter().map(first_sum).collect();

    let entries = graph[entry.preheader].frequency;
    let ([wide, narrow], rest) =
        ([0.95, 0.05].map(|share| graph.add_block(entries * share)), graph.add_block_before(entry.header, entries));
    let (less, few) = (Test { relation: Relation::Lt, negated: false }, graph.long(MIN_TRIPS * simple.stride));
    graph[entry.preheader].nodes.pop();
    graph.terminate(entry.preheader, Node::new(Op::Branch(less), Ty::Void, &[remaining, few]), &[narrow, wide]);
    graph.jump(narrow, rest, &scalars);

    let mut progress = Progress { block: wide, counter: counted.first, sums: neutral.clone() };
    if plan.has_masked_ends && simple.trips >= ALIGNED_FROM * count as f32 {
        plan.align(graph, &mut progress, remaining);
    }
    if repeats > 1 {
        plan.add_loop(graph, &mut progress, limits[0], &vec![neutral; repeats - 1], false);
    }
    plan.add_loop(graph, &mut progress, limits[1], &[], false);
    if plan.has_masked_ends {
        plan.add_loop(graph, &mut progress, limits[2], &[], true);
        progress.counter = limits[2];
    }
    let mut results = scalars;
    let others = (0..results.len()).filter(|&position| position != counted.position);
    for ((position, reduction), sums) in others.zip(&plan.reductions).zip(progress.sums) {
        let (op, ty) = (Op::Binary(reduction.op), graph[reduction.param].ty);
        let total =
            graph.append(progress.block, Node::new(Op::Vector(Operation::Reduce(combiner(reduction))), ty, &[sums]));
        results[position] = graph.append(progress.block, Node::new(op, ty, &[results[position], total]));
    }
    results[counted.position] = progress.counter;
    graph.jump(progress.block, rest, &results);
    simple.leave_trips(graph, if plan.has_masked_ends { 1.0 } else { count as f32 / 2.0 });
    true
}

fn combiner(reduction: &Reduction) -> Lanewise {
    lanewise(Op::Binary(reduction.op)).expect("a reduction works on lanes")
}

impl<'a> Plan<'a> {
    fn of(graph: &mut Graph, simple: &'a Simple<'a>, target: Vectors) -> Option<Plan<'a>> {
        let Simple { entry, counted, body, .. } = simple;
        if !counted.ascending || simple.trips < MIN_TRIPS as f32 || entry.variant.len() > MAX_LOOP_NODES {
            return None;
        }
        let others = (0..graph[body.header].params.len()).filter(|&position| position != counted.position);
        let reductions = others.map(|position| Reduction::of(graph, simple, position)).collect::<Option<_>>()?;
        let nodes = body.blocks.iter().flat_map(|&block| &graph[block].nodes).copied();
        let accesses: Vec<Value> = nodes.filter(|&value| is_contiguous(graph, simple, value)).collect();
        let mut plan = Plan { simple, target, reductions, accesses, count: 0, size: 0, has_masked_ends: false };
        let accessed = plan.accesses.iter().map(|&value| 1 << access_of(graph, value).mem.log2_size());
        let summed = plan.reductions.iter().map(|reduction| graph[reduction.param].ty.bits() as usize / 8);
        // What lies between the accesses may need wider lanes.
        let most = target.bytes() / accessed.chain(summed).max()?;
        for count in [most, most / 2, most / 4, most / 8].into_iter().filter(|&count| count >= 2) {
            plan.count = count as u8;
            if let Some(size) = plan.try_iteration(graph, None) {
                let has_masked_ends = target.has_cheap_masks() && simple.stride == 1;
                let has_masked_ends = has_masked_ends && plan.try_iteration(graph, Some(counted.first)).is_some();
                return (has_masked_ends || simple.trips > 2.0 * count as f32).then_some(Plan {
                    size,
                    has_masked_ends,
                    ..plan
                });
            }
        }
        None
    }

    fn vector_ty(&self, scalar: Ty) -> Ty {
        Ty::Vector(Shape { count: self.count, ..scalar.shape().expect("it is a number") })
    }

    /// How many operations on vectors an iteration takes, if it can be done.
    fn try_iteration(&self, graph: &mut Graph, active: Option<Value>) -> Option<usize> {
        let mut sums = Args::new();
        for reduction in &self.reductions {
            let ty = graph[reduction.param].ty;
            sums.push(graph.add(Node::new(Op::Param, self.vector_ty(ty), &[])));
            let total = Node::new(Op::Vector(Operation::Reduce(combiner(reduction))), ty, &sums[sums.len() - 1..]);
            self.target.can_do(graph, &total).then_some(())?;
        }
        let mut iteration = Iteration::new(graph, self.simple, self.target, self.count, self.simple.counted.first);
        iteration.run(&self.reductions, &sums, active)?;
        let nodes = iteration.nodes;
        Some(1 + nodes.iter().filter(|&&value| graph[value].op.is_on_vectors()).count())
    }

    /// The pairs of an earlier and a later access of which one may change what the other touches. `None` means that
    /// comparing their addresses would not tell.
    fn hazards(&self, graph: &Graph) -> Option<Vec<[Value; 2]>> {
        let mut pairs = Vec::new();
        for (index, &later) in self.accesses.iter().enumerate() {
            for &earlier in &self.accesses[..index] {
                let [a, b] = [earlier, later].map(|value| access_of(graph, value));
                let writes = [earlier, later].iter().any(|&value| matches!(graph[value].op, Op::Store(_)));
                let is_same = a == b && graph[earlier].args[..2] == graph[later].args[..2];
                if writes && !is_same && (a.mem == b.mem || a.place == Place::Bytes || b.place == Place::Bytes) {
                    pairs.push([earlier, later]);
                }
            }
        }
        (pairs.len() <= MAX_OVERLAP_TESTS).then_some(pairs)
    }

    /// Appends the address that an access has in the first iteration.
    fn first_address(&self, graph: &mut Graph, access: Value, append: impl Fn(&mut Graph, Value)) -> Value {
        let mut iteration = Iteration::new(graph, self.simple, self.target, self.count, self.simple.counted.first);
        let address = iteration.address(access).expect("a contiguous access has a linear index");
        iteration.nodes.into_iter().for_each(|value| append(graph, value));
        address
    }

    /// How far the counter has to go, as a `long`. It is zero if an access would overtake one of an earlier iteration,
    /// or if the counter could overflow.
    fn remaining(&self, graph: &mut Graph, hazards: &[[Value; 2]], end: Value) -> Value {
        let (entry, zero) = (&self.simple.entry, graph.long(0));
        let [end, first] = [end, self.simple.counted.first].map(|value| entry.wide_sum(graph, &[value]));
        let mut whole = entry.long(graph, Binary::Sub, end, first);
        if self.has_masked_ends && graph[self.simple.counted.counter].ty == Ty::Int {
            let (less, last) = (
                Test { relation: Relation::Lt, negated: false },
                graph.long(i64::from(i32::MAX) - i64::from(self.count)),
            );
            whole = entry.add(graph, Op::Select(less), Ty::Long, &[end, last, whole, zero]);
        }
        hazards.iter().fold(whole, |remaining, pair| {
            let [a, b] =
                pair.map(|it| self.first_address(graph, it, |graph, value| graph.insert_last(entry.preheader, value)));
            let [a_size, b_size] = pair.map(|access| 1 << access_of(graph, access).mem.log2_size());
            // With one size, the later access must not be ahead by less than a vector. With two, the ranges must be apart.
            let (before, after) = if a_size == b_size {
                (graph.long(-1), graph.long(a_size * i64::from(self.count) - 1))
            } else {
                let size = graph.long(a_size.max(b_size));
                let reach = entry.long(graph, Binary::Mul, whole, size);
                (reach, entry.long(graph, Binary::Add, reach, reach))
            };
            let distance = entry.long(graph, Binary::Sub, b, a);
            let biased = entry.long(graph, Binary::Add, distance, before);
            let below = Test { relation: Relation::Below, negated: false };
            entry.add(graph, Op::Select(below), Ty::Long, &[biased, after, zero, remaining])
        })
    }

    /// Appends an iteration, and gives the next sums. What is the same in all iterations goes in front of the loops.
    fn add_iteration(
        &self,
        graph: &mut Graph,
        block: Block,
        counter: Value,
        sums: &[Value],
        active: Option<Value>,
    ) -> Args {
        let mut iteration = Iteration::new(graph, self.simple, self.target, self.count, counter);
        let next = iteration.run(&self.reductions, sums, active).expect("it has been tried");
        let mut varying: FxHashSet<Value> = sums.iter().copied().chain([counter]).chain(active).collect();
        for value in iteration.nodes {
            if graph[value].op.is_pure() && !graph[value].args.iter().any(|arg| varying.contains(arg)) {
                graph.insert_last(self.simple.entry.preheader, value);
            } else {
                varying.insert(value);
                graph[block].nodes.push(value);
            }
        }
        next
    }

    /// Does the iterations up to the one in which the first store, or else the first load, starts a vector.
    fn align(&self, graph: &mut Graph, progress: &mut Progress, remaining: Value) {
        let store = self.accesses.iter().find(|&&access| matches!(graph[access].op, Op::Store(_)));
        let Some(&access) = store.or(self.accesses.first()) else { return };
        let (block, ty, shift) = (progress.block, graph[progress.counter].ty, access_of(graph, access).mem.log2_size());
        let address = self.first_address(graph, access, |graph, value| graph[block].nodes.push(value));
        let (mask, shift) = (graph.long((i64::from(self.count) << shift) - 1), graph.int(shift.into()));
        let mut add = |op, ty, args: &[Value]| graph.append(block, Node::new(op, ty, args));
        let negated = add(Op::Unary(Unary::Neg), Ty::Long, &[address]);
        let bytes = add(Op::Binary(Binary::And), Ty::Long, &[negated, mask]);
        let elements = add(Op::Binary(Binary::Shr), Ty::Long, &[bytes, shift]);
        let active = add(Op::Binary(Binary::Min), Ty::Long, &[elements, remaining]);
        let step = add(Op::Unary(Unary::Convert), ty, &[active]);
        let next = add(Op::Binary(Binary::Add), ty, &[progress.counter, step]);
        progress.sums = self.add_iteration(graph, block, progress.counter, &progress.sums, Some(active));
        progress.counter = next;
    }

    /// Adds a loop that does an iteration for the sums so far, and one for each of `more`, so that none waits for another.
    /// If it `is_masked`, its last iteration may pass the limit.
    fn add_loop(&self, graph: &mut Graph, progress: &mut Progress, limit: Value, more: &[Args], is_masked: bool) {
        let (ty, sums) = (graph[progress.counter].ty, self.reductions.len());
        let first: Args =
            [progress.counter].iter().chain(&progress.sums).chain(more.iter().flatten()).copied().collect();
        let front = self.simple.add_front(graph, progress.block, &first, 0, limit);
        let share = |repeat: usize| &front.params[1 + repeat * sums..][..sums];
        let (mut next, step) =
            (Args::from_slice(&front.params[..1]), graph.constant(ty, self.simple.stride * i64::from(self.count)));
        for repeat in 0..=more.len() {
            let left =
                is_masked.then(|| graph.append(front.body, Node::new(Op::Binary(Binary::Sub), ty, &[limit, next[0]])));
            next.extend(self.add_iteration(graph, front.body, next[0], share(repeat), left));
            next[0] = graph.append(front.body, Node::new(Op::Binary(Binary::Add), ty, &[next[0], step]));
        }
        graph.jump(front.body, front.test, &next);
        *progress = Progress { block: front.exit, counter: front.params[0], sums: share(0).into() };
        for repeat in 1..=more.len() {
            for ((sum, &part), reduction) in progress.sums.iter_mut().zip(share(repeat)).zip(&self.reductions) {
                let op = Op::Vector(Operation::Lanewise(combiner(reduction)));
                *sum = graph.append(front.exit, Node::new(op, graph[part].ty, &[*sum, part]));
            }
        }
    }
}
