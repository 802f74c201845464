//! Keeps the long-lived numbers of a crowded method in the frame.
//!
//! The register allocator's work is the sum of all live ranges, and a deoptimisation pad stores every number that is
//! live. Both grow with the square of a method that has hundreds of variables. Most of those would be spilled anyway, so
//! each is stored once in a *home*, where pads leave it and distant uses load it.

use cranelift_codegen::ir::{self as clif, InstBuilder, types::I64};

use super::lower::{Lowering, clif_type};
use super::slots::SlotPlan;
use crate::analysis::Cfg;
use crate::ir::*;

/// A graph with fewer nodes is never crowded.
const MIN_NODES: usize = 1000;
/// The sum of its numbers' live ranges, in nodes, from which a method is crowded.
const CROWDED: usize = 200_000;
/// For how many nodes after its definition a number stays in a register.
const NEAR: u32 = 128;
/// A number that more jumps pass on is a variable of a state machine. The allocator passes those for free.
const MAX_JUMPS: u32 = 3;

pub(super) struct Homes {
    plan: SlotPlan,

    /// Each node's place in the order of translation.
    positions: Vec<u32>,
}

impl Homes {
    /// `None` unless the method is crowded.
    pub(super) fn new(graph: &Graph, cfg: &Cfg) -> Option<Homes> {
        if graph.nodes.len() < MIN_NODES {
            return None;
        }
        let order = cfg.order.iter().flat_map(|&block| graph[block].params.iter().chain(&graph[block].nodes));
        let order: Vec<Value> = order.copied().collect();
        let [mut positions, mut last_uses, mut jumps] = [(); 3].map(|()| vec![0; graph.nodes.len()]);
        let mut seen = vec![false; graph.states.len()];
        for (position, &value) in (0..order.len() as u32).zip(&order).rev() {
            let node = &graph[value];
            positions[value.index()] = position;
            let unseen =
                graph.frames(node.state).take_while(|state| !std::mem::replace(&mut seen[state.index()], true));
            for used in unseen.flat_map(|state| graph[state].values()).chain(node.args.iter().copied()) {
                last_uses[used.index()] = position.max(last_uses[used.index()]);
                jumps[used.index()] += u32::from(node.op == Op::Jump);
            }
        }
        let (mut chosen, mut crowding) = (vec![false; graph.nodes.len()], 0);
        for index in order.iter().map(|value| value.index()) {
            let range = last_uses[index].saturating_sub(positions[index]);
            let is_number = graph.nodes[index].ty.is_integer() || graph.nodes[index].ty.is_float();
            if is_number && range > NEAR && jumps[index] <= MAX_JUMPS {
                chosen[index] = true;
                crowding += range as usize;
            }
        }
        (crowding >= CROWDED).then(|| Homes { plan: SlotPlan::for_chosen(graph, cfg, &chosen), positions })
    }

    pub(super) fn count(&self) -> u32 {
        self.plan.count
    }
}

impl Lowering<'_> {
    /// The word of the stack area that holds the number for as long as it is live, if it has one.
    pub(super) fn home(&self, value: Value) -> Option<u32> {
        let homes = self.homes.as_ref().filter(|homes| homes.plan.has_slot(value))?;
        Some(self.plan.count + homes.plan.slot(value))
    }

    pub(super) fn store_at_home(&mut self, value: Value, number: clif::Value) {
        if let Some(word) = self.home(value) {
            self.builder.ins().stack_store(I64, number, self.area, 8 * word as i32);
        }
    }

    /// Loads the number, if it has a home and the current node is far from its definition.
    pub(super) fn load_from_home(&mut self, value: Value) -> Option<clif::Value> {
        let (word, positions) = (self.home(value)?, &self.homes.as_ref()?.positions);
        let is_far = positions[self.node.index()] > positions[value.index()] + NEAR;
        is_far.then(|| self.builder.ins().stack_load(I64, clif_type(self.graph[value].ty), self.area, 8 * word as i32))
    }
}
