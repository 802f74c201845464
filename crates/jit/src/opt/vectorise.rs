//! Turns a straight counted loop over arrays into one that works on 128-bit vectors.
//!
//! All lanes have one width: that of the widest element or sum. Lanes narrower than an `int` hold its low bits, which is
//! enough for the operations whose low bits depend on nothing else. Floating-point sums keep their order, and so stay scalar.

use rustc_hash::{FxHashMap, FxHashSet};

use super::counted::Linear;
use super::hoist::LoopEntry;
use super::unroll::Straight;
use crate::ir::*;

const VECTOR_BYTES: usize = 16;
/// The most vector operations in the new body, up to which it is repeated.
const MAX_NODES: usize = 24;
const MAX_REPEATS: usize = 4;
/// Each pair of accesses may need a test in front of the loop.
const MAX_ACCESSES: usize = 8;

struct Plan {
    /// The logarithm of a lane's size in bytes.
    width: u8,
    /// The values that become vectors.
    needed: FxHashSet<Value>,
    /// The loads and stores in their order, with their indices.
    accesses: Vec<(Value, Linear)>,
    reductions: Vec<Reduction>,
}

/// A parameter of the header into which each iteration combines some values, in any order.
struct Reduction {
    position: usize,
    op: Binary,
    terms: Vec<Value>,
}

/// Returns whether the loop got a vector form.
pub(super) fn vectorise(graph: &mut Graph, straight: &Straight<'_>) -> bool {
    let Some(plan) = Plan::of(graph, straight) else { return false };
    let (entry, counted, lanes) = (straight.entry, straight.counted, VECTOR_BYTES >> plan.width);
    let repeats = (MAX_NODES / (plan.needed.len() + 1)).min(straight.trips as usize / (8 * lanes));
    let repeats = 1 << repeats.clamp(1, MAX_REPEATS).ilog2();
    let offsets: Vec<Value> = plan.accesses.iter().map(|access| access.1.offset(graph, entry)).collect();
    let limit = straight.limit_for(graph, lanes * repeats);
    let limit = plan.unless_overlapping(graph, entry, &offsets, limit);

    let mut vectors = FxHashMap::default();
    let mut invariants: Vec<Value> = plan.needed.iter().copied().filter(|v| !entry.variant.contains(v)).collect();
    invariants.sort_unstable();
    for value in invariants {
        vectors.insert(value, entry.add(graph, Op::Vector(VectorOp::Splat), plan.ty(graph[value].ty), &[value]));
    }
    let scalars = entry.first_values(graph);
    let mut first = scalars.clone();
    for &Reduction { position, op, .. } in &plan.reductions {
        let ty = graph[scalars[position]].ty;
        let neutral = if matches!(op, Binary::Add | Binary::Xor) { graph.constant(ty, 0) } else { scalars[position] };
        first[position] = entry.add(graph, Op::Vector(VectorOp::Splat), plan.ty(ty), &[neutral]);
    }
    let front = straight.put_in_front(graph, &first, limit, lanes * repeats);

    let mut current = front.params.clone();
    for _ in 0..repeats {
        let counter = current[counted.position];
        plan.append_iteration(graph, straight, front.body, (counter, &offsets), &mut vectors);
        for &Reduction { position, op, ref terms } in &plan.reductions {
            for term in terms {
                let (sum, op) = (current[position], Op::Vector(VectorOp::Binary(op)));
                current[position] = graph.append(front.body, Node::new(op, graph[sum].ty, &[sum, vectors[term]]));
            }
        }
        let step = graph.int(lanes as i32);
        current[counted.position] =
            graph.append(front.body, Node::new(Op::Binary(Binary::Add), Ty::Int, &[counter, step]));
    }
    graph.jump(front.body, front.test, &current);

    let mut results = front.params;
    for &Reduction { position, op, .. } in &plan.reductions {
        let (vector, ty) = (results[position], graph[scalars[position]].ty);
        results[position] = (0..lanes as u8).fold(scalars[position], |sum, lane| {
            let part = graph.append(front.exit, Node::new(Op::Vector(VectorOp::Lane(lane)), ty, &[vector]));
            graph.append(front.exit, Node::new(Op::Binary(op), ty, &[sum, part]))
        });
    }
    graph.jump(front.exit, entry.header, &results);
    true
}

impl Plan {
    fn of(graph: &Graph, straight: &Straight<'_>) -> Option<Plan> {
        let (entry, counter) = (straight.entry, straight.counted.counter);
        let mut plan = Plan { width: 0, needed: FxHashSet::default(), accesses: Vec::new(), reductions: Vec::new() };
        for (position, (&param, next)) in graph[entry.header].params.iter().zip(straight.next_values(graph)).enumerate()
        {
            if param != counter {
                let reduction = Reduction::of(graph, entry, position, param, next)?;
                plan.width = plan.width.max(if graph[param].ty == Ty::Int { 2 } else { 3 });
                plan.needed.extend(&reduction.terms);
                plan.reductions.push(reduction);
            }
        }
        for &value in straight.nodes.iter().rev() {
            let node = &graph[value];
            let operands = match node.op {
                Op::Load(access) | Op::Store(access) if !node.op.is_removable() || plan.needed.contains(&value) => {
                    let is_element = access.place == Place::Element && !entry.variant.contains(&node.args[0]);
                    let index = is_element.then(|| Linear::of(graph, entry, counter, node.args[1], 0))??;
                    plan.accesses.insert(0, (value, index));
                    plan.width = plan.width.max(access.mem.log2_size());
                    &node.args[2..]
                }
                op if !op.is_removable() => return None,
                _ if !plan.needed.contains(&value) => continue,
                Op::Binary(Binary::Shl | Binary::Shr | Binary::Ushr) => &node.args[..1],
                _ => &node.args[..],
            };
            plan.needed.extend(operands);
        }
        let accesses_suit = plan.accesses.iter().all(|(value, index)| {
            let is_whole = |access: Access| access.mem.log2_size() == plan.width && access.mem != Mem::Ref;
            index.scale == 1 && !matches!(graph[*value].op, Op::Store(access) if !is_whole(access))
        });
        let sums_suit = plan.reductions.iter().all(|sum| plan.has_binary(sum.op, graph[sum.terms[0]].ty));
        let is_long_enough = straight.trips > ((2 * VECTOR_BYTES) >> plan.width) as f32;
        let suits = straight.stride == 1 && (1..=MAX_ACCESSES).contains(&plan.accesses.len()) && is_long_enough;
        (suits
            && accesses_suit
            && sums_suit
            && plan.needed.iter().all(|&value| plan.can_compute(graph, straight, value)))
        .then_some(plan)
    }

    fn lane(&self, ty: Ty) -> Option<Mem> {
        match (ty, self.width) {
            (Ty::Int, 0) => Some(Mem::I8),
            (Ty::Int, 1) => Some(Mem::I16),
            (Ty::Int, 2) => Some(Mem::I32),
            (Ty::Float, 2) => Some(Mem::F32),
            (Ty::Long, 3) => Some(Mem::I64),
            (Ty::Double, 3) => Some(Mem::F64),
            _ => None,
        }
    }

    fn ty(&self, scalar: Ty) -> Ty {
        Ty::Vector(self.lane(scalar).expect("the plan has lanes for its values"))
    }

    fn can_compute(&self, graph: &Graph, straight: &Straight<'_>, value: Value) -> bool {
        let (Node { op, ty, args, .. }, variant) = (&graph[value], &straight.entry.variant);
        self.lane(*ty).is_some()
            && match *op {
                _ if !variant.contains(&value) || value == straight.counted.counter => true,
                Op::Load(_) | Op::Unary(Unary::Neg | Unary::Sqrt) => true,
                Op::Binary(Binary::Shl | Binary::Shr | Binary::Ushr) if variant.contains(&args[1]) => false,
                Op::Binary(op) => self.has_binary(op, *ty),
                Op::Unary(Unary::Abs) => ty.is_float() || self.width == 2,
                Op::Unary(Unary::Convert) => self.width == 2,
                Op::Unary(Unary::ToByte) => self.width == 0,
                Op::Unary(Unary::ToChar | Unary::ToShort) => self.width <= 1,
                _ => false,
            }
    }

    /// Whether lanes give Java's result, with an instruction that the processor has.
    fn has_binary(&self, op: Binary, ty: Ty) -> bool {
        match op {
            _ if ty.is_float() => true,
            Binary::Add | Binary::Sub | Binary::And | Binary::Or | Binary::Xor => true,
            Binary::Mul => matches!(self.width, 1 | 2),
            Binary::Shl | Binary::Ushr => self.width >= 2,
            Binary::Shr | Binary::Min | Binary::Max => self.width == 2,
            _ => false,
        }
    }

    /// `limit`, or one that skips the vector loop if an access would overtake a later one of an earlier iteration.
    fn unless_overlapping(&self, graph: &mut Graph, entry: &LoopEntry, offsets: &[Value], mut limit: Value) -> Value {
        let (never, minus_one, reach) =
            (graph.int(i32::MIN), graph.int(-1), graph.int((VECTOR_BYTES as i32 >> self.width) - 1));
        let select = |relation| Op::Select(Test { relation, negated: false });
        for (later, earlier) in (0..offsets.len()).flat_map(|later| (0..later).map(move |earlier| (later, earlier))) {
            let [a, b] = [earlier, later].map(|index| &graph[self.accesses[index].0]);
            let arrays = match (a.op, b.op) {
                (Op::Store(x), Op::Load(y) | Op::Store(y)) | (Op::Load(x), Op::Store(y)) if x == y => {
                    [a.args[0], b.args[0]]
                }
                _ => continue,
            };
            let distance = entry.add(graph, Op::Binary(Binary::Sub), Ty::Int, &[offsets[later], offsets[earlier]]);
            let between = entry.add(graph, Op::Binary(Binary::Add), Ty::Int, &[distance, minus_one]);
            let if_near = entry.add(graph, select(Relation::Eq), Ty::Int, &[arrays[0], arrays[1], never, limit]);
            limit = entry.add(graph, select(Relation::Below), Ty::Int, &[between, reach, if_near, limit]);
        }
        limit
    }

    /// Does for a lane of iterations, starting at `counter`, what the loop does for one.
    fn append_iteration(
        &self,
        graph: &mut Graph,
        straight: &Straight<'_>,
        block: Block,
        (counter, offsets): (Value, &[Value]),
        vectors: &mut FxHashMap<Value, Value>,
    ) {
        if self.needed.contains(&straight.counted.counter) {
            let node = Node::new(Op::Vector(VectorOp::Count), self.ty(Ty::Int), &[counter]);
            vectors.insert(straight.counted.counter, graph.append(block, node));
        }
        for &value in &straight.nodes {
            let Node { op, ty, args, .. } = graph[value].clone();
            let access = self.accesses.iter().position(|access| access.0 == value);
            let index = access
                .map(|at| graph.append(block, Node::new(Op::Binary(Binary::Add), Ty::Int, &[counter, offsets[at]])));
            let (op, args) = match (op, index) {
                (Op::Load(access), Some(index)) => (VectorOp::Load(access.mem), vec![args[0], index]),
                (Op::Store(access), Some(index)) => {
                    (VectorOp::Store(access.mem), vec![args[0], index, vectors[&args[2]]])
                }
                _ if !self.needed.contains(&value) => continue,
                (Op::Unary(Unary::ToByte | Unary::ToChar | Unary::ToShort), _) => {
                    vectors.insert(value, vectors[&args[0]]);
                    continue;
                }
                (Op::Unary(op), _) => (VectorOp::Unary(op), vec![vectors[&args[0]]]),
                (Op::Binary(op @ (Binary::Shl | Binary::Shr | Binary::Ushr)), _) => {
                    (VectorOp::Binary(op), vec![vectors[&args[0]], args[1]])
                }
                (Op::Binary(op), _) => (VectorOp::Binary(op), vec![vectors[&args[0]], vectors[&args[1]]]),
                (op, _) => unreachable!("the plan has no {op:?}"),
            };
            let ty = if ty == Ty::Void { ty } else { self.ty(ty) };
            vectors.insert(value, graph.append(block, Node::new(Op::Vector(op), ty, &args)));
        }
    }
}

impl Reduction {
    fn of(graph: &Graph, entry: &LoopEntry, position: usize, param: Value, next: Value) -> Option<Reduction> {
        use Binary::*;
        let Op::Binary(op @ (Add | And | Or | Xor | Min | Max)) = graph[next].op else { return None };
        let (mut terms, mut work) = (Vec::new(), vec![next]);
        while let Some(value) = work.pop().filter(|_| terms.len() < MAX_NODES) {
            if graph[value].op == Op::Binary(op) && entry.variant.contains(&value) {
                work.extend(&graph[value].args);
            } else {
                terms.push(value);
            }
        }
        // Any other use of the parameter is refused later, as a value that has no vector.
        terms.swap_remove(terms.iter().position(|&term| term == param).filter(|_| terms.len() < MAX_NODES)?);
        graph[param].ty.is_integer().then_some(Reduction { position, op, terms })
    }
}
