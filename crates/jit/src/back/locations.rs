//! Tracks where each reference is, and each number that lives across a call: in a Cranelift value, in its slot, or both.
//!
//! Such a value is stored once, before its first call, and loaded again when it is next used. The collector updates only
//! slots; and Cranelift's allocator, given a value that spans a few calls, soon keeps it on the stack between all its
//! uses. A rare call stores and reloads on its own path, so that hot code keeps its registers.

use cranelift_codegen::ir::{self as clif, InstBuilder, types::I64};
use rustc_hash::FxHashSet;

use super::lower::{Edge, Lowering, clif_type};
use super::slots::clobbers_registers;
use crate::ir::*;

/// A block counts as part of a loop's hot path if it runs in this share of the iterations.
const HOT: f32 = 0.1;
/// With so many calls in an iteration, a loop keeps nothing in registers.
const MANY_CALLS: f32 = 0.6;
/// With more than this in Cranelift's values, all are stored. Every cold path would store them otherwise.
pub(super) const MAX_IN_REGISTERS: usize = 32;

#[derive(Clone, Copy)]
pub(super) struct Location {
    pub(super) value: Value,
    pub(super) register: Option<clif::Value>,
    pub(super) stored: bool,
}

/// What every edge into a block must do for one live value.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Demand {
    value: Value,
    store: bool,
    /// Pass it as an extra block argument.
    pub(super) pass: bool,
}

fn index_of(locations: &[Location], value: Value) -> usize {
    locations.binary_search_by_key(&value, |location| location.value).expect("a value that is used is live")
}

fn find(locations: &[Location], value: Value) -> Location {
    locations[index_of(locations, value)]
}

impl Lowering<'_> {
    pub(super) fn location(&self, value: Value) -> Location {
        find(&self.locations, value)
    }

    fn location_mut(&mut self, value: Value) -> &mut Location {
        let index = index_of(&self.locations, value);
        &mut self.locations[index]
    }

    /// Whether the value can be had without loading it.
    pub(super) fn is_at_hand(&self, value: Value) -> bool {
        let location =
            self.locations.binary_search_by_key(&value, |location| location.value).map(|index| self.locations[index]);
        !self.plan.tracks(value) || location.is_ok_and(|location| location.register.is_some())
    }

    pub(super) fn add_location(&mut self, value: Value, register: clif::Value) {
        let index = self.locations.partition_point(|location| location.value < value);
        self.locations.insert(index, Location { value, register: Some(register), stored: false });
    }

    pub(super) fn relieve_registers(&mut self) {
        let in_registers = self.locations.iter().filter(|location| location.register.is_some());
        if self.locations.len() > MAX_IN_REGISTERS && in_registers.count() > MAX_IN_REGISTERS {
            let plan = self.plan;
            self.spill(|value| plan.has_slot(value));
        }
    }

    /// The number, or the reference's current address.
    pub(super) fn fetch(&mut self, value: Value) -> clif::Value {
        self.location(value).register.unwrap_or_else(|| {
            let (ty, offset) = (clif_type(self.graph[value].ty), 8 * self.plan.slot(value) as i32);
            let loaded = self.builder.ins().stack_load(I64, ty, self.area, offset);
            *self.location_mut(value).register.insert(loaded)
        })
    }

    fn store_in_slot(&mut self, value: Value) {
        if !self.location(value).stored {
            let register = self.fetch(value);
            self.builder.ins().stack_store(I64, register, self.area, 8 * self.plan.slot(value) as i32);
            self.location_mut(value).stored = true;
        }
    }

    pub(super) fn forget(&mut self, dead: &[Value]) {
        if !dead.is_empty() {
            self.locations.retain(|location| !dead.contains(&location.value));
        }
    }

    /// Leaves the live values that are `chosen` in their slots alone.
    pub(super) fn spill(&mut self, chosen: impl Fn(Value) -> bool) {
        self.widened.clear();
        for index in 0..self.locations.len() {
            let Location { value, register, .. } = self.locations[index];
            if register.is_some() && chosen(value) {
                self.store_in_slot(value);
                self.locations[index].register = None;
            }
        }
    }

    /// Does that for the references, and returns their slots.
    pub(super) fn spill_references(&mut self) -> Vec<u32> {
        let is_reference = |value: Value| self.graph[value].ty == Ty::Ref;
        let references = self.locations.iter().map(|location| location.value).filter(|&value| is_reference(value));
        let (slots, graph) = (references.map(|value| self.plan.slot(value)).collect(), self.graph);
        self.fresh_object = None;
        self.spill(|value| graph[value].ty == Ty::Ref);
        slots
    }

    /// Meets the demands of a block, and returns the extra arguments for it.
    pub(super) fn satisfy(&mut self, demands: &[Demand]) -> Vec<clif::Value> {
        demands.iter().filter(|demand| demand.store).for_each(|demand| self.store_in_slot(demand.value));
        demands.iter().filter(|demand| demand.pass).map(|demand| self.fetch(demand.value)).collect()
    }

    /// Where the values are at the start of `target`, which gets a parameter for each one that is passed.
    pub(super) fn locations_at(
        &mut self,
        target: clif::Block,
        demands: &[Demand],
        common: &[Location],
    ) -> Vec<Location> {
        let demanded = demands.iter().map(|demand| Location {
            value: demand.value,
            register: demand
                .pass
                .then(|| self.builder.append_block_param(target, clif_type(self.graph[demand.value].ty))),
            stored: demand.store,
        });
        let mut locations: Vec<Location> = demanded.chain(common.iter().copied()).collect();
        locations.sort_by_key(|location| location.value);
        locations
    }

    /// For a merge: the demands, which cost the hottest edge nothing, and the locations that all edges agree on.
    pub(super) fn plan_merge(&self, block: Block, edges: &[Edge]) -> (Vec<Demand>, Vec<Location>) {
        let hottest = edges.iter().max_by(|a, b| a.frequency.total_cmp(&b.frequency)).expect("the block is reachable");
        let around = self
            .loops
            .enclosing(block)
            .next()
            .and_then(|index| self.headers[self.loops.all[index].header.index()].as_ref());
        let is_carried =
            |value| around.is_some_and(|(_, demands)| demands.iter().any(|it| it.pass && it.value == value));
        let (mut demands, mut common) = (Vec::new(), Vec::new());
        for &value in self.plan.liveness.live_in(block) {
            let best = find(&hottest.locations, value);
            let mut all = edges.iter().map(|edge| find(&edge.locations, value));
            if best.register.is_some() && all.clone().all(|location| location.register == best.register) {
                common.push(Location { stored: all.all(|location| location.stored), ..best });
            } else {
                demands.push(Demand {
                    value,
                    store: best.stored,
                    pass: !best.stored || (best.register.is_some() && is_carried(value)),
                });
            }
        }
        (demands, common)
    }

    /// For a loop header: a value is in a register if the hot path uses it and seldom makes it leave. Gives the demands
    /// of every edge, and those of the entry for the values that nothing in the loop disturbs.
    pub(super) fn plan_loop(&self, header: Block) -> (Vec<Demand>, Vec<Demand>) {
        let (graph, live) = (self.graph, self.plan.liveness.live_in(header));
        let Some(body) =
            self.loops.headed_by(header).map(|index| &self.loops.all[index]).filter(|it| it.preheader.is_some())
        else {
            return (live.iter().map(|&value| Demand { value, store: true, pass: false }).collect(), Vec::new());
        };
        let (mut used, mut calls, mut has_calls, mut has_safepoints, mut allocates) =
            (FxHashSet::default(), 0.0, false, false, false);
        for &block in &body.blocks {
            let share = graph[block].frequency / graph[header].frequency;
            for node in graph[block].nodes.iter().map(|&value| &graph[value]) {
                if clobbers_registers(node.op) {
                    (calls, has_calls) = (calls + share, true);
                }
                has_safepoints |= node.op.is_safepoint();
                if share > HOT {
                    allocates |= node.op.is_new() || node.op == Op::Lock;
                    used.extend(node.args.iter().copied());
                }
            }
        }
        let (mut each, mut once) = (Vec::new(), Vec::new());
        for &value in live {
            let is_reference = graph[value].ty == Ty::Ref;
            let pass = used.contains(&value) && calls < MANY_CALLS && !(is_reference && allocates);
            if has_calls || (is_reference && has_safepoints) {
                each.push(Demand { value, store: true, pass });
            } else {
                once.push(Demand { value, store: !pass && self.plan.has_slot(value), pass });
            }
        }
        (each, once)
    }

    /// Meets the demands in front of a loop, and gives the locations, which stay valid through it.
    pub(super) fn settle(&mut self, demands: &[Demand]) -> Vec<Location> {
        self.satisfy(demands);
        let settled = |demand: &Demand| Location {
            register: self.location(demand.value).register.filter(|_| !demand.store),
            ..self.location(demand.value)
        };
        demands.iter().map(settled).collect()
    }

    /// For the end of a cold safepoint: what keeps the fast path's locations true, and those that it leaves alone. Unless
    /// `keep_registers`, references that are stored give up their registers.
    pub(super) fn plan_rejoin(&self, keep_registers: bool) -> (Vec<Demand>, Vec<Location>) {
        let (references, numbers): (Vec<Location>, _) =
            self.locations.iter().partition(|it| self.graph[it.value].ty == Ty::Ref);
        let demand = |location: Location| Demand {
            value: location.value,
            store: location.stored,
            pass: location.register.is_some() && (keep_registers || !location.stored),
        };
        (references.into_iter().map(demand).collect(), numbers)
    }
}
