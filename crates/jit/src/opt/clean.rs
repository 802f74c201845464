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
    graph.resolve_all();
    remove_unused(graph, &cfg);
    join_blocks(graph, &cfg);
}

/// A parameter that only ever receives itself and one other value is that value.
fn replace_redundant_params(graph: &mut Graph, cfg: &Cfg) {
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

fn remove_unused(graph: &mut Graph, cfg: &Cfg) {
    let mut origin = vec![(Graph::ENTRY, 0); graph.nodes.len()];
    let mut work = graph[Graph::ENTRY].params.clone();
    for &block in &cfg.order {
        for (index, &param) in graph[block].params.iter().enumerate() {
            origin[param.index()] = (block, index);
        }
        work.extend(graph[block].nodes.iter().filter(|&&value| !graph[value].op.is_removable()));
    }
    let mut used = vec![false; graph.nodes.len()];
    let mut state_used = vec![false; graph.states.len()];
    while let Some(value) = work.pop() {
        if std::mem::replace(&mut used[value.index()], true) {
            continue;
        }
        match graph[value].op {
            Op::Jump | Op::Virtual | Op::Home(_) => continue,
            Op::Param => {
                let (block, index) = origin[value.index()];
                work.extend(cfg.predecessors(block).iter().map(|&from| graph[graph.terminator(from)].args[index]));
            }
            _ => work.extend(&graph[value].args),
        }
        for state in graph.frames(graph[value].state) {
            if std::mem::replace(&mut state_used[state.index()], true) {
                break;
            }
            work.extend(graph[state].values());
        }
    }
    for (state, _) in graph.states.iter_mut().zip(state_used).filter(|&(_, used)| !used) {
        (state.locals, state.stack, state.objects) = Default::default();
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
