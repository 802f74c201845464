//! Moves loop-invariant computations, loads and checks in front of their loop.
//!
//! A check that moves may fail where the loop would never have reached it. The code then deoptimises to the loop's
//! entry, and the next compilation leaves that loop's checks alone.

use rustc_hash::FxHashSet;

use super::copy::Copier;
use super::loads::Writes;
use crate::analysis::{Cfg, Dominators, Loop, Loops};
use crate::ir::*;

/// Code that runs in fewer of the iterations than this stays where it is.
pub(super) const FREQUENT: f32 = 0.2;

/// Returns whether anything changed.
pub(super) fn hoist_invariants(graph: &mut Graph) -> bool {
    let (cfg, mut has_changed) = (Cfg::new(graph), false);
    for body in &Loops::new(&cfg, &Dominators::new(&cfg)).all {
        if let Some(mut entry) = LoopEntry::new(graph, body) {
            let before = graph[entry.preheader].nodes.len();
            hoist(graph, body, &mut entry);
            has_changed |= graph[entry.preheader].nodes.len() > before;
        }
    }
    has_changed
}

/// The place in front of a loop, and the means to deoptimise there.
pub(super) struct LoopEntry {
    pub(super) preheader: Block,
    pub(super) header: Block,
    poll: Value,
    /// The state for checks, and the preheader that it is for.
    state: Option<(Block, StateId)>,
    /// Whether checks may be made here.
    pub(super) speculate: bool,
    /// The values that the loop defines.
    pub(super) variant: FxHashSet<Value>,
}

impl LoopEntry {
    pub(super) fn new(graph: &Graph, body: &Loop) -> Option<LoopEntry> {
        let Op::Poll(Poll::Loop { speculate, .. }) = graph[graph[body.header].nodes[0]].op else { return None };
        Some(LoopEntry { speculate, ..LoopEntry::without_checks(graph, body)? })
    }

    /// For a loop that may have lost its poll.
    pub(super) fn without_checks(graph: &Graph, body: &Loop) -> Option<LoopEntry> {
        let defined = body.blocks.iter().flat_map(|&block| [&graph[block].params, &graph[block].nodes]);
        let (poll, mut variant) = (graph[body.header].nodes[0], FxHashSet::default());
        variant.reserve(defined.clone().map(Vec::len).sum());
        variant.extend(defined.flatten());
        Some(LoopEntry {
            preheader: body.preheader?,
            header: body.header,
            poll,
            state: None,
            speculate: false,
            variant,
        })
    }

    /// Estimated iterations for each entry.
    pub(super) fn trips(&self, graph: &Graph) -> f32 {
        graph[self.header].frequency / graph[self.preheader].frequency.max(f32::MIN_POSITIVE)
    }

    /// What the header's parameters are on entry.
    pub(super) fn first_values(&self, graph: &Graph) -> Args {
        graph[graph.terminator(self.preheader)].args.clone()
    }

    pub(super) fn first_value(&self, graph: &Graph, param: Value) -> Value {
        graph.passed(self.preheader, param).expect("it is a parameter of the header")
    }

    pub(super) fn add(&self, graph: &mut Graph, op: Op, ty: Ty, args: &[Value]) -> Value {
        let value = graph.add(Node::new(op, ty, args));
        graph.insert_last(self.preheader, value);
        value
    }

    pub(super) fn long(&self, graph: &mut Graph, op: Binary, a: Value, b: Value) -> Value {
        self.add(graph, Op::Binary(op), Ty::Long, &[a, b])
    }

    /// The sum of `int`s and `long`s, as a `long`.
    pub(super) fn wide_sum(&self, graph: &mut Graph, terms: &[Value]) -> Value {
        terms.iter().fold(graph.long(0), |sum, &term| {
            let wide = self.add(graph, Op::Unary(Unary::Convert), Ty::Long, &[term]);
            self.long(graph, Binary::Add, sum, wide)
        })
    }

    pub(super) fn guard(&mut self, graph: &mut Graph, condition: Condition) {
        self.guard_for(graph, condition, Reason::Loop);
    }

    pub(super) fn guard_for(&mut self, graph: &mut Graph, condition: Condition, reason: Reason) {
        let state = self.state.filter(|it| it.0 == self.preheader).map(|it| it.1).unwrap_or_else(|| {
            // The poll's state is that of the header, whose parameters have their first values here.
            let mut copier = Copier::new(graph[self.header].params.iter().copied().zip(self.first_values(graph)));
            copier.state(graph, graph[self.poll].state.expect("a poll has a state"))
        });
        self.state = Some((self.preheader, state));
        let guard = self.add(graph, Op::Guard(condition.test, reason), Ty::Void, &[condition.a, condition.b]);
        graph[guard].state = Some(state);
        graph[guard].site = graph[self.poll].site;
    }
}

pub(super) fn hoist(graph: &mut Graph, body: &Loop, entry: &mut LoopEntry) {
    let writes = Writes::of(graph, body);
    // What the VM changes, it changes at a safepoint or in a call.
    let is_undisturbed =
        !body.blocks.iter().flat_map(|&block| &graph[block].nodes).any(|&value| graph[value].op.enters_vm());
    let threshold = FREQUENT * graph[body.header].frequency;
    // Across a call a value would be spilled and reloaded, which costs as much as computing a cheap one again.
    let calls = |&block: &Block| {
        graph[block].frequency > threshold && graph[block].nodes.iter().any(|&value| graph[value].op.is_call())
    };
    let has_calls = body.blocks.iter().any(calls);

    let mut examined = Examined::default();

    for &block in &body.blocks {
        let frequent = graph[block].frequency > threshold;
        for value in std::mem::take(&mut graph[block].nodes) {
            let (op, ty, args) = (graph[value].op, graph[value].ty, Args::from_slice(&graph[value].args));
            let invariant = frequent && args.iter().all(|arg| !entry.variant.contains(arg));
            let readable = invariant && !has_calls && !args.iter().any(|&arg| examined.includes(graph, arg));
            let moves = invariant
                && match op {
                    Op::Binary(op) if op.divides() => {
                        ty.is_float() || graph.as_const(args[1]).is_some_and(|by| by != 0)
                    }
                    Op::Binary(_) | Op::Unary(_) | Op::Fma | Op::Compare(_) | Op::Test(_) | Op::Select(_) => !has_calls,
                    Op::Vector(_) | Op::Thread => true,
                    Op::Leaf(_) => op.is_pure(),
                    Op::Length | Op::ClassOf | Op::VectorLoad(Place::Fixed(_)) => readable,
                    Op::Guard(..) => {
                        entry.speculate
                            && args.iter().all(|&arg| graph[arg].op.is_constant() || !examined.includes(graph, arg))
                    }

                    Op::Load(Access { place, mem, order: Order::Plain }) if readable => match place {
                        Place::Field(..) => !writes.includes(graph, (place, mem)),
                        Place::Element => entry.speculate && !writes.includes(graph, (place, mem)),
                        Place::Fixed(_) => graph[args[0]].op == Op::ClassOf && mem != Mem::Record,
                        Place::Vm(_) => {
                            let is_thread_root = graph[args[0]].op == Op::Thread;
                            (is_thread_root || (is_undisturbed && graph[args[0]].ty == Ty::Ref))
                                && !writes.includes(graph, (place, mem))
                        }
                        Place::Raw | Place::Bytes => false,
                    },
                    _ => false,
                };
            if !moves {
                // With its value on entry at hand, the elimination of loads can carry it round the loop.
                if readable
                    && !writes.everything
                    && matches!(op, Op::Load(Access { place: Place::Field(..), order: Order::Plain, .. }))
                {
                    let copy = graph.add(graph[value].clone());
                    graph.insert_last(entry.preheader, copy);
                }
                if let Some(test) = op.test().filter(|_| !is_index_or_identity(graph, op, &args)) {
                    examined.note(graph, test.on(&args));
                }
                graph[block].nodes.push(value);
                continue;
            }
            if let Op::Guard(test, _) = op {
                entry.guard(graph, test.on(&args));
                continue;
            }
            if let Op::Load(Access { place: Place::Element, .. }) = op {
                // The bounds check may have been proved by a branch inside the loop.
                let length = entry.add(graph, Op::Length, Ty::Int, &args[..1]);
                graph[length].stamp = Stamp::LENGTH;
                entry.guard(graph, Relation::Below.of(args[1], length));
            }
            entry.variant.remove(&value);
            graph.insert_last(entry.preheader, value);
        }
    }
}

/// The objects that a check still inside the loop has examined. Reading them may be safe only after that check.
#[derive(Default)]
struct Examined {
    objects: FxHashSet<Value>,
    /// Whether a check was of a class that no longer shows whose it is, as when two copies of a `ClassOf` merge.
    may_be_any: bool,
}

impl Examined {
    fn includes(&self, graph: &Graph, value: Value) -> bool {
        self.objects.contains(&value) || (self.may_be_any && graph[value].ty == Ty::Ref)
    }

    fn note(&mut self, graph: &Graph, Condition { test, a, b }: Condition) {
        let is_of_record = |value: Value| {
            matches!(graph[value].op, Op::Class(_) | Op::Method(_) | Op::Load(Access { place: Place::Fixed(_), .. }))
        };
        let is_about_class = test.relation == Relation::Subtype || is_of_record(a) || is_of_record(b);
        for operand in [a, b] {
            match subject(graph, operand) {
                Some(object) => _ = self.objects.insert(object),
                None => self.may_be_any |= is_about_class && is_merged_record(graph, operand),
            }
        }
    }
}

fn is_merged_record(graph: &Graph, value: Value) -> bool {
    match graph[value].op {
        Op::Load(Access { place: Place::Fixed(_), .. }) => is_merged_record(graph, graph[value].args[0]),
        op => graph[value].ty == Ty::Long && matches!(op, Op::Param | Op::Select(_)),
    }
}

/// Whether a test compares numbers or two objects, which tells nothing about what an object is.
fn is_index_or_identity(graph: &Graph, op: Op, args: &[Value]) -> bool {
    let compares = op.test().is_some_and(|test| test.relation == Relation::Eq);
    compares && graph[args[0]].ty == Ty::Ref && graph.as_const(args[1]).is_none()
}

/// The object that a test of `value` tells something about.
fn subject(graph: &Graph, value: Value) -> Option<Value> {
    match graph[value].op {
        Op::ClassOf => Some(graph[value].args[0]),
        Op::Load(Access { place: Place::Fixed(_), .. }) => subject(graph, graph[value].args[0]),
        _ => (graph[value].ty == Ty::Ref).then_some(value),
    }
}
