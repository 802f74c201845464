//! Tracks where the live references are: in a Cranelift value, in their stack slot, or both.
//!
//! The collector updates only slots. A reference is stored once, before its first safepoint, and loaded again when it
//! is next used. A cold safepoint stores and reloads on its own path, so that hot code keeps its registers.

use cranelift_codegen::ir::{self as clif, InstBuilder, types::I64};
use rustc_hash::FxHashSet;

use super::lower::{Edge, Lowering};
use crate::ir::*;

/// A block counts as part of a loop's hot path if it runs in this share of the iterations.
const HOT: f32 = 0.1;
/// With more references than this in Cranelift's values, all are stored. Every cold path would store them otherwise.
pub(super) const MAX_IN_REGISTERS: usize = 32;

#[derive(Clone, Copy)]
pub(super) struct Location {
    pub(super) value: Value,
    pub(super) register: Option<clif::Value>,
    pub(super) stored: bool,
}

/// What every edge into a block must do for one live reference.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Demand {
    value: Value,
    store: bool,
    /// Pass it as an extra block argument.
    pub(super) pass: bool,
}

fn index_of(locations: &[Location], value: Value) -> usize {
    locations.binary_search_by_key(&value, |location| location.value).expect("a reference that is used is live")
}

fn find(locations: &[Location], value: Value) -> Location {
    locations[index_of(locations, value)]
}

impl Lowering<'_> {
    pub(super) fn location(&self, value: Value) -> Location {
        find(&self.references, value)
    }

    fn location_mut(&mut self, value: Value) -> &mut Location {
        let index = index_of(&self.references, value);
        &mut self.references[index]
    }

    pub(super) fn add_reference(&mut self, value: Value, address: clif::Value) {
        let index = self.references.partition_point(|location| location.value < value);
        self.references.insert(index, Location { value, register: Some(address), stored: false });
    }

    pub(super) fn relieve_registers(&mut self) {
        let in_registers = self.references.iter().filter(|location| location.register.is_some());
        if self.references.len() <= MAX_IN_REGISTERS || in_registers.count() <= MAX_IN_REGISTERS {
            return;
        }
        for index in 0..self.references.len() {
            let Location { value, register, .. } = self.references[index];
            if register.is_some() && self.plan.has_slot(value) {
                self.store_reference(value);
                self.references[index].register = None;
            }
        }
    }

    /// The reference's current address.
    pub(super) fn reference(&mut self, value: Value) -> clif::Value {
        self.location(value).register.unwrap_or_else(|| {
            let loaded = self.builder.ins().stack_load(I64, I64, self.area, 8 * self.plan.slot(value) as i32);
            *self.location_mut(value).register.insert(loaded)
        })
    }

    fn store_reference(&mut self, value: Value) {
        if !self.location(value).stored {
            let address = self.reference(value);
            self.builder.ins().stack_store(I64, address, self.area, 8 * self.plan.slot(value) as i32);
            self.location_mut(value).stored = true;
        }
    }

    pub(super) fn forget(&mut self, dead: &[Value]) {
        if !dead.is_empty() {
            self.references.retain(|location| !dead.contains(&location.value));
        }
    }

    /// Leaves every live reference in its slot alone, and returns those slots.
    pub(super) fn spill_references(&mut self) -> Vec<u32> {
        (self.fresh_object, self.widened) = (None, None);
        for index in 0..self.references.len() {
            if !self.references[index].stored {
                self.store_reference(self.references[index].value);
            }
            self.references[index].register = None;
        }
        self.references.iter().map(|location| self.plan.slot(location.value)).collect()
    }

    /// Meets the demands of a block, and returns the extra arguments for it.
    pub(super) fn satisfy(&mut self, demands: &[Demand]) -> Vec<clif::Value> {
        demands.iter().filter(|demand| demand.store).for_each(|demand| self.store_reference(demand.value));
        demands.iter().filter(|demand| demand.pass).map(|demand| self.reference(demand.value)).collect()
    }

    /// Where the references are at the start of `target`, which gets a parameter for each one that is passed.
    pub(super) fn locations_at(
        &mut self,
        target: clif::Block,
        demands: &[Demand],
        common: &[Location],
    ) -> Vec<Location> {
        let demanded = demands.iter().map(|demand| Location {
            value: demand.value,
            register: demand.pass.then(|| self.builder.append_block_param(target, I64)),
            stored: demand.store,
        });
        let mut locations: Vec<Location> = demanded.chain(common.iter().copied()).collect();
        locations.sort_by_key(|location| location.value);
        locations
    }

    /// For a merge: the demands, which cost the hottest edge nothing, and the locations that all edges agree on.
    pub(super) fn plan_merge(&self, block: Block, edges: &[Edge]) -> (Vec<Demand>, Vec<Location>) {
        let hottest = edges.iter().max_by(|a, b| a.frequency.total_cmp(&b.frequency)).expect("the block is reachable");
        let (mut demands, mut common) = (Vec::new(), Vec::new());
        for &value in self.plan.liveness.live_in(block) {
            let best = find(&hottest.references, value);
            let mut all = edges.iter().map(|edge| find(&edge.references, value));
            if best.register.is_some() && all.clone().all(|location| location.register == best.register) {
                common.push(Location { stored: all.all(|location| location.stored), ..best });
            } else {
                demands.push(Demand { value, store: best.stored, pass: !best.stored });
            }
        }
        (demands, common)
    }

    /// For a loop header: a reference stays in a register if the hot path uses it and has no safepoint but polls.
    pub(super) fn plan_loop(&self, header: Block) -> Vec<Demand> {
        let mut used = FxHashSet::default();
        if let Some(index) = self.loops.headed_by(header) {
            let (graph, threshold) = (self.graph, HOT * self.graph[header].frequency);
            let hot = self.loops.all[index].blocks.iter().filter(|&&block| graph[block].frequency > threshold);
            let nodes = hot.flat_map(|&block| &graph[block].nodes).map(|&value| &graph[value]);
            if !nodes.clone().any(|node| node.op.is_safepoint() && !matches!(node.op, Op::Poll(_))) {
                used.extend(nodes.flat_map(|node| &node.args).copied());
            }
        }
        let store = self.loop_has_safepoint(header);
        let demand = |&value: &Value| Demand { value, store, pass: used.contains(&value) };
        self.plan.liveness.live_in(header).iter().map(demand).filter(|demand| store || demand.pass).collect()
    }

    pub(super) fn loop_has_safepoint(&self, header: Block) -> bool {
        self.loops.headed_by(header).is_none_or(|index| {
            let body = &self.loops.all[index];
            let mut nodes = body.blocks.iter().flat_map(|&block| &self.graph[block].nodes);
            body.preheader.is_none() || nodes.any(|&value| self.graph[value].op.is_safepoint())
        })
    }

    /// For the end of a cold safepoint: what keeps the fast path's locations true. Unless `keep_registers`, references
    /// that are stored give up their registers.
    pub(super) fn plan_rejoin(&self, keep_registers: bool) -> Vec<Demand> {
        let demand = |location: &Location| Demand {
            value: location.value,
            store: location.stored,
            pass: location.register.is_some() && (keep_registers || !location.stored),
        };
        self.references.iter().map(demand).collect()
    }
}
