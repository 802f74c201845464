//! Decides where each value with a [location](super::locations) dies, and gives a stack slot to those that need one. The
//! numbers that have [homes](super::homes) get their slots in the same way.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::locations::MAX_IN_REGISTERS;
use crate::analysis::{Cfg, Liveness, Loops};
use crate::ir::*;

pub(super) struct SlotPlan {
    pub(super) liveness: Liveness,
    tracked: Vec<bool>,
    deaths: FxHashMap<Value, Deaths>,
    slots: FxHashMap<Value, u32>,
    /// How many slots there are. Values whose lives do not overlap share one.
    pub(super) count: u32,
}

/// The values whose last use is one node.
#[derive(Default)]
pub(super) struct Deaths {
    /// Those that the node only reads, before it can reach a safepoint.
    pub(super) operands: SmallVec<[Value; 2]>,
    /// Those that its state needs, and its result if that is unused.
    pub(super) after: SmallVec<[Value; 2]>,
}

/// Whether the node always makes a call that keeps only a few registers.
pub(super) fn clobbers_registers(op: Op) -> bool {
    op.is_call() || matches!(op, Op::Leaf(_) | Op::Routine(_))
}

/// Constants are made anew for each use.
fn is_computed(node: &Node) -> bool {
    !node.op.is_constant()
        && !matches!(node.op, Op::Virtual | Op::Home(_) | Op::Thread)
        && node.ty != Ty::Void
        && !node.ty.is_vector()
}

/// The references and, if `with_numbers`, the numbers that live across a call.
fn choose(graph: &Graph, cfg: &Cfg, with_numbers: bool) -> Vec<bool> {
    let mut chosen: Vec<bool> = graph.nodes.iter().map(|node| node.ty == Ty::Ref && is_computed(node)).collect();
    if with_numbers && graph.placed().any(|node| clobbers_registers(node.op)) {
        let mut numbers = SlotPlan::without_slots(
            graph,
            cfg,
            graph.nodes.iter().map(|node| node.ty != Ty::Ref && is_computed(node)).collect(),
        );
        for &block in
            cfg.order.iter().filter(|&&block| graph[block].nodes.iter().any(|&it| clobbers_registers(graph[it].op)))
        {
            numbers.find_deaths(graph, block, |node, live| {
                live.iter().filter(|_| clobbers_registers(node.op)).for_each(|value| chosen[value.index()] = true);
            });
        }
    }
    chosen
}

impl SlotPlan {
    pub(super) fn for_locations(graph: &Graph, cfg: &Cfg, loops: &Loops, with_numbers: bool) -> SlotPlan {
        let mut plan = SlotPlan::without_slots(graph, cfg, choose(graph, cfg, with_numbers));
        let mut needs_slot = vec![false; graph.nodes.len()];
        for &block in &cfg.order {
            plan.find_deaths(graph, block, |node, live| {
                if node.op.is_safepoint() || clobbers_registers(node.op) || live.len() > MAX_IN_REGISTERS {
                    live.iter().for_each(|value| needs_slot[value.index()] = true);
                }
            });
            if cfg.is_header(block) && loops.headed_by(block).is_none_or(|index| loops.all[index].preheader.is_none()) {
                plan.liveness.live_in(block).iter().for_each(|value| needs_slot[value.index()] = true);
            }
        }
        for &block in &cfg.order {
            plan.assign_slots(graph, block, &needs_slot);
        }
        plan
    }

    /// Gives a slot to each value that is `chosen`.
    pub(super) fn for_chosen(graph: &Graph, cfg: &Cfg, chosen: &[bool]) -> SlotPlan {
        let mut plan = SlotPlan::without_slots(graph, cfg, chosen.into());
        for &block in &cfg.order {
            plan.find_deaths(graph, block, |_, _| {});
            plan.assign_slots(graph, block, chosen);
        }
        plan
    }

    fn without_slots(graph: &Graph, cfg: &Cfg, tracked: Vec<bool>) -> SlotPlan {
        let liveness = Liveness::new(graph, cfg, |value| tracked[value.index()]);
        SlotPlan { liveness, tracked, deaths: FxHashMap::default(), slots: FxHashMap::default(), count: 0 }
    }

    pub(super) fn tracks(&self, value: Value) -> bool {
        self.tracked[value.index()]
    }

    pub(super) fn slot(&self, value: Value) -> u32 {
        self.slots[&value]
    }

    pub(super) fn has_slot(&self, value: Value) -> bool {
        self.slots.contains_key(&value)
    }

    pub(super) fn deaths(&self, node: Value) -> Option<&Deaths> {
        self.deaths.get(&node)
    }

    /// Shows `across` each node, and the values that are live while it runs.
    fn find_deaths(&mut self, graph: &Graph, block: Block, mut across: impl FnMut(&Node, &FxHashSet<Value>)) {
        let tracked = |value: Value| self.tracked[value.index()];
        let live_out = graph[block].successors.iter().flat_map(|&next| self.liveness.live_in(next));
        let mut live: FxHashSet<Value> = live_out.copied().collect();
        let mut seen = FxHashSet::default();
        for &value in graph[block].nodes.iter().rev() {
            let (node, mut deaths) = (&graph[value], Deaths::default());
            if tracked(value) && !live.remove(&value) {
                deaths.after.push(value);
            }
            let in_state = graph
                .frames(node.state)
                .take_while(|&state| seen.insert(state))
                .flat_map(|state| graph[state].values());
            deaths.after.extend(in_state.filter(|&used| tracked(used) && live.insert(used)));
            across(node, &live);
            deaths.operands.extend(node.args.iter().copied().filter(|&used| tracked(used) && live.insert(used)));
            if !deaths.after.is_empty() || !deaths.operands.is_empty() {
                self.deaths.insert(value, deaths);
            }
        }
        for &param in graph[block].params.iter().filter(|&&param| tracked(param) && !live.contains(&param)) {
            self.deaths.entry(param).or_default().after.push(param);
        }
    }

    /// In SSA form it is enough that a slot is free where its value is defined.
    fn assign_slots(&mut self, graph: &Graph, block: Block, needs_slot: &[bool]) {
        let mut owners = vec![None; self.count as usize];
        for value in self.liveness.live_in(block) {
            if let Some(&slot) = self.slots.get(value) {
                owners[slot as usize] = Some(*value);
            }
        }
        for &value in graph[block].params.iter().chain(&graph[block].nodes) {
            for dead in
                self.deaths.get(&value).into_iter().flat_map(|deaths| deaths.operands.iter().chain(&deaths.after))
            {
                if let Some(&slot) = self.slots.get(dead) {
                    owners[slot as usize] = None;
                }
            }
            if needs_slot[value.index()] {
                let slot = owners.iter().position(Option::is_none).unwrap_or(owners.len());
                owners.resize(owners.len().max(slot + 1), None);
                owners[slot] = Some(value);
                self.slots.insert(value, slot as u32);
            }
        }
        self.count = owners.len() as u32;
    }
}
