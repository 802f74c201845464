//! Decides where each value with a [location](super::locations) dies, and gives a stack slot to those that need one. The
//! numbers that have [homes](super::homes) get their slots in the same way.

use super::locations::MAX_IN_REGISTERS;
use crate::analysis::{Cfg, Liveness, Loops};
use crate::ir::*;

pub(super) struct SlotPlan {
    pub(super) liveness: Liveness,
    tracked: Vec<bool>,
    /// For each node, where in `dead` its lists start and end.
    deaths: Vec<[u32; 3]>,
    dead: Vec<Value>,
    slots: Vec<Option<u32>>,
    /// How many slots there are. Values whose lives do not overlap share one.
    pub(super) count: u32,
}

/// The state of a backward walk through a block.
struct Walk {
    live: Vec<Value>,
    /// For each live value, its position in `live`.
    positions: Vec<u32>,
    /// For each frame state, the last block in which it was seen.
    seen_in: Vec<Option<Block>>,
}

impl Walk {
    fn new(graph: &Graph) -> Walk {
        Walk { live: Vec::new(), positions: vec![0; graph.nodes.len()], seen_in: vec![None; graph.states.len()] }
    }

    fn is_live(&self, value: Value) -> bool {
        self.live.get(self.positions[value.index()] as usize) == Some(&value)
    }

    /// Returns whether it was not live.
    fn insert(&mut self, value: Value) -> bool {
        let is_new = !self.is_live(value);
        if is_new {
            self.positions[value.index()] = self.live.len() as u32;
            self.live.push(value);
        }
        is_new
    }

    /// Returns whether it was live.
    fn remove(&mut self, value: Value) -> bool {
        let (was_live, position) = (self.is_live(value), self.positions[value.index()]);
        if was_live {
            self.positions[self.live[self.live.len() - 1].index()] = position;
            self.live.swap_remove(position as usize);
        }
        was_live
    }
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
fn choose(graph: &Graph, cfg: &Cfg, with_numbers: bool, walk: &mut Walk) -> Vec<bool> {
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
            numbers.find_deaths(graph, block, walk, |node, live| {
                if clobbers_registers(node.op) {
                    live.iter().for_each(|value| chosen[value.index()] = true);
                }
            });
        }
        walk.seen_in.fill(None);
    }
    chosen
}

impl SlotPlan {
    pub(super) fn for_locations(graph: &Graph, cfg: &Cfg, loops: &Loops, with_numbers: bool) -> SlotPlan {
        let mut walk = Walk::new(graph);
        let mut plan = SlotPlan::without_slots(graph, cfg, choose(graph, cfg, with_numbers, &mut walk));
        let mut needs_slot = vec![false; graph.nodes.len()];
        for &block in &cfg.order {
            plan.find_deaths(graph, block, &mut walk, |node, live| {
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
        let mut walk = Walk::new(graph);
        for &block in &cfg.order {
            plan.find_deaths(graph, block, &mut walk, |_, _| {});
            plan.assign_slots(graph, block, chosen);
        }
        plan
    }

    fn without_slots(graph: &Graph, cfg: &Cfg, tracked: Vec<bool>) -> SlotPlan {
        let liveness = Liveness::new(graph, cfg, |value| tracked[value.index()]);
        let (deaths, slots) = (vec![[0; 3]; graph.nodes.len()], vec![None; graph.nodes.len()]);
        SlotPlan { liveness, tracked, deaths, dead: Vec::new(), slots, count: 0 }
    }

    pub(super) fn tracks(&self, value: Value) -> bool {
        self.tracked[value.index()]
    }

    pub(super) fn slot(&self, value: Value) -> u32 {
        self.slots[value.index()].expect("a value that leaves its register has a slot")
    }

    pub(super) fn has_slot(&self, value: Value) -> bool {
        self.slots[value.index()].is_some()
    }

    /// The values whose last use is that the node reads them, before it can reach a safepoint.
    pub(super) fn dead_operands(&self, node: Value) -> &[Value] {
        let [_, start, end] = self.deaths[node.index()];
        &self.dead[start as usize..end as usize]
    }

    /// The values whose last use is in the node's state, and its result if that is unused.
    pub(super) fn dead_after(&self, node: Value) -> &[Value] {
        let [start, end, _] = self.deaths[node.index()];
        &self.dead[start as usize..end as usize]
    }

    /// Shows `across` each node, and the values that are live while it runs.
    fn find_deaths(&mut self, graph: &Graph, block: Block, walk: &mut Walk, mut across: impl FnMut(&Node, &[Value])) {
        let SlotPlan { liveness, tracked, deaths, dead, .. } = self;
        walk.live.clear();
        for &value in graph[block].successors.iter().flat_map(|&next| liveness.live_in(next)) {
            walk.insert(value);
        }
        let note_use = |walk: &mut Walk, dead: &mut Vec<Value>, used: Value| {
            if tracked[used.index()] && walk.insert(used) {
                dead.push(used);
            }
        };
        for &value in graph[block].params.iter().chain(&graph[block].nodes).rev() {
            let (node, start) = (&graph[value], dead.len());
            if tracked[value.index()] && !walk.remove(value) {
                dead.push(value);
            }
            for state in graph.frames(node.state) {
                if walk.seen_in[state.index()].replace(block) == Some(block) {
                    break;
                }
                graph[state].values().for_each(|used| note_use(walk, dead, used));
            }
            let middle = dead.len();
            if !matches!(node.op, Op::Param) {
                across(node, &walk.live);
            }
            for &used in &node.args {
                note_use(walk, dead, used);
            }
            deaths[value.index()] = [start, middle, dead.len()].map(|position| position as u32);
        }
    }

    /// In SSA form it is enough that a slot is free where its value is defined.
    fn assign_slots(&mut self, graph: &Graph, block: Block, needs_slot: &[bool]) {
        let mut is_taken = vec![false; self.count as usize];
        for slot in self.liveness.live_in(block).iter().filter_map(|value| self.slots[value.index()]) {
            is_taken[slot as usize] = true;
        }
        for &value in graph[block].params.iter().chain(&graph[block].nodes) {
            let dead = self.dead_operands(value).iter().chain(self.dead_after(value));
            for slot in dead.filter_map(|dead| self.slots[dead.index()]) {
                is_taken[slot as usize] = false;
            }
            if needs_slot[value.index()] {
                let slot = is_taken.iter().position(|&is_taken| !is_taken).unwrap_or(is_taken.len());
                is_taken.resize(is_taken.len().max(slot + 1), false);
                is_taken[slot] = true;
                self.slots[value.index()] = Some(slot as u32);
            }
        }
        self.count = is_taken.len() as u32;
    }
}
