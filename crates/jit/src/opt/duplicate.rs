//! Copies blocks, and afterwards gives each use of their values the definition that reaches it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::copy::Copier;
use crate::analysis::{Cfg, Liveness};
use crate::ir::*;

/// A change to a reducible graph, in which paths move to copies of their blocks.
pub(super) struct Duplication {
    /// Of the values that may be copied, before any is.
    liveness: Liveness,

    /// For a new block, the old one that has the same values live on entry.
    models: FxHashMap<Block, Block>,
    /// The original of each copy of a value.
    originals: FxHashMap<Value, Value>,
}

/// Each block, and its copy.
pub(super) type Copies = FxHashMap<Block, Block>;

impl Duplication {
    /// Only `blocks` may be copied.
    pub(super) fn new(graph: &Graph, cfg: &Cfg, blocks: impl Iterator<Item = Block>) -> Duplication {
        let values: FxHashSet<Value> =
            blocks.flat_map(|block| graph[block].params.iter().chain(&graph[block].nodes)).copied().collect();
        let (liveness, (models, originals)) =
            (Liveness::new(graph, cfg, |it| values.contains(&it)), Default::default());
        Duplication { liveness, models, originals }
    }

    /// The copies lead to each other, and take over this `share` of the originals' frequency. Nothing leads to them yet.
    pub(super) fn copy(&mut self, graph: &mut Graph, blocks: &[Block], share: f32) -> Copies {
        let copies: Copies =
            blocks.iter().map(|&block| (block, graph.add_block(graph[block].frequency * share))).collect();
        for &block in blocks {
            let mut data = BlockData { frequency: graph[copies[&block]].frequency, ..graph[block].clone() };
            for value in data.params.iter_mut().chain(&mut data.nodes) {
                let copy = graph.add(graph[*value].clone());
                self.originals.insert(copy, std::mem::replace(value, copy));
            }
            data.successors.iter_mut().for_each(|next| *next = *copies.get(next).unwrap_or(next));
            graph[block].frequency *= 1.0 - share;
            graph[copies[&block]] = data;
            self.models.insert(copies[&block], block);
        }
        copies
    }

    /// Notes that a block which the caller has added needs the values that `model` does.
    pub(super) fn add_like(&mut self, block: Block, model: Block) -> Block {
        self.models.insert(block, model);
        block
    }

    pub(super) fn finish(mut self, graph: &mut Graph) {
        self.split_critical_edges(graph);
        let cfg = Cfg::new(graph);
        let mut at_end: Vec<Option<Copier>> = graph.blocks.iter().map(|_| None).collect();
        let reaching =
            |at_end: &[Option<Copier>], from: Block, value| at_end[from.index()].as_ref().map(|it| it.value(value));
        let mut merges = Vec::new();
        for &block in &cfg.order {
            let mut copier = Copier::new([]);
            for &value in self.liveness.live_in(self.model(block)) {
                // No loop defines a value that is live on entry to its header.
                let mut definitions = cfg.predecessors(block).iter().filter_map(|&from| reaching(&at_end, from, value));
                let first = definitions.next().expect("a live value comes from somewhere");
                if definitions.all(|other| other == first) {
                    copier.insert(value, first);
                } else {
                    copier.insert(value, graph.add_param(block, graph[value].ty, graph[value].stamp));
                    merges.push((block, value));
                }
            }
            for value in [graph[block].params.clone(), graph[block].nodes.clone()].concat() {
                copier.rename(graph, value);
                self.originals.get(&value).inspect(|&&original| copier.insert(original, value));
            }
            at_end[block.index()] = Some(copier);
        }
        for (block, value) in merges {
            for &from in cfg.predecessors(block) {
                let jump = graph.terminator(from);
                graph[jump].args.extend(reaching(&at_end, from, value));
            }
        }
    }

    fn model(&self, block: Block) -> Block {
        *self.models.get(&block).unwrap_or(&block)
    }

    fn split_critical_edges(&mut self, graph: &mut Graph) {
        let cfg = Cfg::new(graph);
        for &block in cfg.order.iter().filter(|&&block| cfg.predecessors(block).len() > 1) {
            let total: f32 = cfg.predecessors(block).iter().map(|&from| graph[from].frequency).sum();
            for &from in cfg.predecessors(block) {
                if graph[graph.terminator(from)].op != Op::Jump {
                    let share = graph[from].frequency / total.max(f32::MIN_POSITIVE);
                    let edge = graph.add_block_before(block, graph[block].frequency * share);
                    graph.redirect(from, block, edge);
                    self.models.insert(edge, self.model(block));
                }
            }
        }
    }
}
