//! Removes what other passes leave behind: dead blocks, needless jumps and parameters, and unused nodes.

use crate::analysis::Cfg;
use crate::ir::*;

pub(super) fn clean(graph: &mut Graph) {
    let cfg = Cfg::new(graph);
    for (index, block) in graph.blocks.iter_mut().enumerate() {
        if !cfg.is_reachable(Block(index as u32)) {
            *block = BlockData::default();
        }
    }
    replace_redundant_params(graph, &cfg);
    remove_unused(graph, &cfg);
    join_blocks(graph, &cfg);
}

/// A parameter that only ever receives itself and one other value is that value.
pub(super) fn replace_redundant_params(graph: &mut Graph, cfg: &Cfg) {
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in &cfg.order[1..] {
            for index in 0..graph[block].params.len() {
                let param = graph[block].params[index];
                if graph[param].op != Op::Param {
                    continue;
                }
                let argument = |&from: &Block| graph.resolve(graph[graph.terminator(from)].args[index]);
                let mut others = cfg.predecessors(block).iter().map(argument).filter(|&value| value != param);
                if let Some(only) = others.next().filter(|&first| others.all(|value| value == first)) {
                    graph.replace(param, only);
                    changed = true;
                }
            }
        }
    }
}

/// The values that are known to be used, and those among them whose operands have yet to be marked.
struct Marks {
    used: Vec<bool>,
    work: Vec<Value>,
}

impl Marks {
    /// Marks what `value` stands for, and gives that.
    #[inline]
    fn mark(&mut self, nodes: &mut [Node], value: Value) -> Value {
        if self.used[value.index()] {
            return value;
        }
        let value = Graph::shorten(nodes, value);
        if !std::mem::replace(&mut self.used[value.index()], true) {
            self.work.push(value);
        }
        value
    }

    fn mark_operand(&mut self, nodes: &mut [Node], user: Value, index: usize) {
        let operand = nodes[user.index()].args[index];
        let resolved = self.mark(nodes, operand);
        if resolved != operand {
            nodes[user.index()].args[index] = resolved;
        }
    }
}

/// Also rewrites the remaining uses of replaced values.
fn remove_unused(graph: &mut Graph, cfg: &Cfg) {
    let mut origin = vec![(Graph::ENTRY, 0); graph.nodes.len()];
    let mut marks = Marks { used: vec![false; graph.nodes.len()], work: Vec::with_capacity(graph.nodes.len()) };
    for &block in &cfg.order {
        let BlockData { params, nodes, .. } = &graph.blocks[block.index()];
        for (index, &param) in (0u32..).zip(params) {
            origin[param.index()] = (block, index);
            if block == Graph::ENTRY {
                marks.mark(&mut graph.nodes, param);
            }
        }
        for &value in nodes {
            if !graph.nodes[value.index()].op.is_removable() {
                marks.mark(&mut graph.nodes, value);
            }
        }
    }
    let mut state_used = vec![false; graph.states.len()];
    while let Some(value) = marks.work.pop() {
        match graph[value].op {
            Op::Jump | Op::Virtual | Op::Home(_) => continue,
            Op::Param => {
                let (block, index) = origin[value.index()];
                for &from in cfg.predecessors(block) {
                    let jump = graph.terminator(from);
                    marks.mark_operand(&mut graph.nodes, jump, index as usize);
                }
            }
            _ => {
                for index in 0..graph[value].args.len() {
                    marks.mark_operand(&mut graph.nodes, value, index);
                }
            }
        }
        let mut next = graph[value].state;
        while let Some(state) = next.filter(|state| !std::mem::replace(&mut state_used[state.index()], true)) {
            graph.states[state.index()].map_values(|value| marks.mark(&mut graph.nodes, value));
            next = graph[state].parent;
        }
    }
    let used = marks.used;
    for (state, _) in graph.states.iter_mut().zip(state_used).filter(|&(_, used)| !used) {
        state.locals.clear();
        state.stack.clear();
        state.objects = Vec::new();
    }
    for &block in &cfg.order {
        graph[block].nodes.retain(|value| used[value.index()]);
        graph.retain_params(block, cfg.predecessors(block), |_, param| used[param.index()]);
    }
}

/// Appends a block to its only predecessor when that just jumps to it.
fn join_blocks(graph: &mut Graph, cfg: &Cfg) {
    for &block in &cfg.order {
        while let &[next] = &graph[block].successors[..]
            && graph[graph.terminator(block)].op == Op::Jump
            && cfg.predecessors(next).len() == 1
        {
            let joined = std::mem::take(&mut graph[next]);
            let data = &mut graph[block];
            data.nodes.pop();
            data.nodes.extend(joined.nodes);
            data.successors = joined.successors;
        }
    }
}
