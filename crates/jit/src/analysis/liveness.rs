//! Which values are live on entry to each block.

use super::Cfg;
use crate::ir::{Block, Graph, Value};

pub(crate) struct Liveness {
    live_in: Vec<Vec<Value>>,
}

impl Liveness {
    /// Follows each `tracked` value back from its uses, frame states included, to its definition. The time taken is
    /// the size of the result.
    pub(crate) fn new(graph: &Graph, cfg: &Cfg, tracked: impl Fn(Value) -> bool) -> Liveness {
        let mut defined_in = vec![None; graph.nodes.len()];
        let mut last_used_in = vec![Graph::ENTRY; graph.nodes.len()];
        let mut state_seen_in = vec![None; graph.states.len()];
        let mut uses = Vec::new();
        for &block in &cfg.order {
            for &value in graph[block].params.iter().chain(&graph[block].nodes) {
                if tracked(value) {
                    defined_in[value.index()] = Some(block);
                }
                let mut record = |used: Value| {
                    if defined_in[used.index()].is_some_and(|home| home != block)
                        && std::mem::replace(&mut last_used_in[used.index()], block) != block
                    {
                        uses.push((used, block));
                    }
                };
                graph[value].args.iter().copied().for_each(&mut record);
                for state in graph.frames(graph[value].state) {
                    if state_seen_in[state.index()].replace(block) == Some(block) {
                        break;
                    }
                    graph[state].values().for_each(&mut record);
                }
            }
        }
        uses.sort_unstable_by_key(|&(value, _)| value);
        let mut live_in = vec![Vec::new(); graph.blocks.len()];
        let mut work = Vec::new();
        for (value, block) in uses {
            work.push(block);
            while let Some(block) = work.pop() {
                let live: &mut Vec<Value> = &mut live_in[block.index()];
                if defined_in[value.index()] != Some(block) && live.last() != Some(&value) {
                    live.push(value);
                    work.extend(cfg.predecessors(block));
                }
            }
        }
        Liveness { live_in }
    }

    /// In ascending order, and without the block's own parameters.
    pub(crate) fn live_in(&self, block: Block) -> &[Value] {
        &self.live_in[block.index()]
    }
}
