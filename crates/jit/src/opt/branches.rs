//! Passes that remove branches by changing the shape of the graph.

use super::{Decision, Editor};
use crate::analysis::{Cfg, Dominators};
use crate::ir::*;

/// A branch this biased is predicted well enough to beat a conditional move.
const PREDICTABLE: f32 = 0.12;
/// How many nodes of one arm may be computed when the other arm is taken.
const MAX_ARM_NODES: usize = 2;

/// Sends a jump that passes a constant to a block that only branches on it straight to the outcome. This is what an
/// inlined method that returns a `boolean` leaves.
pub(super) fn thread_jumps(graph: &mut Graph, types: &dyn Types) {
    let cfg = Cfg::new(graph);
    let uses = count_uses(graph, &cfg);
    let mut editor = Editor::new(std::mem::take(graph), Dominators::default(), types);
    for &block in cfg.order[1..].iter().filter(|&&block| !cfg.is_header(block)) {
        let graph = &editor.graph;
        let (&[param], &[branch]) = (&graph[block].params[..], &graph[block].nodes[..]) else { continue };
        let Op::Branch(test) = graph[branch].op else { continue };
        let condition = test.on(&graph[branch].args);
        if uses[param.index()] != 1 || condition.a != param || graph.as_const(condition.b).is_none() {
            continue;
        }
        let targets = graph[block].successors.clone();
        let mut sources = Vec::new();
        find_constant_sources(graph, &cfg, &uses, block, &mut sources);
        for (from, constant) in sources {
            let Decision::Known(holds) = editor.decide(Condition { a: constant, ..condition }) else { continue };
            let (graph, side) = (&mut editor.graph, usize::from(!holds));
            if graph[block].successors[side] == targets[side] {
                let edge = graph.add_block(graph[targets[side]].frequency);
                graph.jump(edge, targets[side], &[]);
                graph[block].successors[side] = edge;
            }
            graph[from].nodes.pop();
            graph.jump(from, targets[side], &[]);
        }
    }
    *graph = editor.graph;
}

/// The jumps that pass a constant to the one parameter of `block`, directly or through blocks that only pass it on.
fn find_constant_sources(graph: &Graph, cfg: &Cfg, uses: &[u32], block: Block, sources: &mut Vec<(Block, Value)>) {
    for &from in cfg.predecessors(block) {
        let argument = graph[graph.terminator(from)].args[0];
        let passes_on = graph[from].nodes.len() == 1 && graph[from].params == [argument] && uses[argument.index()] == 1;
        if graph.as_const(argument).is_some() {
            sources.push((from, argument));
        } else if passes_on && !cfg.is_header(from) {
            find_constant_sources(graph, cfg, uses, from, sources);
        }
    }
}

fn count_uses(graph: &Graph, cfg: &Cfg) -> Vec<u32> {
    let mut uses = vec![0; graph.nodes.len()];
    let mut seen = vec![false; graph.states.len()];
    for &value in cfg.order.iter().flat_map(|&block| &graph[block].nodes) {
        let frames =
            graph.frames(graph[value].state).take_while(|state| !std::mem::replace(&mut seen[state.index()], true));
        for used in frames.flat_map(|state| graph[state].values()).chain(graph[value].args.iter().copied()) {
            uses[used.index()] += 1;
        }
    }
    uses
}

/// Turns a small diamond whose branch is hard to predict, or that only chooses between constants, into selects.
pub(super) fn convert_diamonds(graph: &mut Graph) {
    let cfg = Cfg::new(graph);
    for &block in &cfg.order {
        let Some(&branch) = graph[block].nodes.last() else { continue };
        let Op::Branch(test) = graph[branch].op else { continue };
        let arms = [graph[block].successors[0], graph[block].successors[1]];
        let compares = matches!(test.relation, Relation::Eq | Relation::Lt | Relation::Le | Relation::Below);
        if !compares
            || !arms.iter().all(|&arm| is_cheap(graph, arm))
            || graph[arms[0]].successors != graph[arms[1]].successors
        {
            continue;
        }
        let [yes, no] = arms.map(|arm| graph[graph.terminator(arm)].args.clone());
        let choices: Vec<_> = yes.iter().zip(&no).filter(|(x, y)| x != y).collect();
        let constants = choices.iter().all(|&(&x, &y)| graph[x].op.is_constant() && graph[y].op.is_constant());
        let rarer = graph[arms[0]].frequency.min(graph[arms[1]].frequency);
        let worthwhile = constants || rarer > PREDICTABLE * graph[block].frequency;
        if !worthwhile || choices.len() > 2 || !choices.iter().all(|&(&x, _)| graph[x].ty.is_integer()) {
            continue;
        }
        let merge = graph[arms[0]].successors[0];
        let condition = test.on(&graph[branch].args);
        graph[block].nodes.pop();
        for arm in arms {
            let mut nodes = std::mem::take(&mut graph[arm]).nodes;
            nodes.pop();
            graph[block].nodes.extend(nodes);
        }
        let choose = |(&x, &y): (&Value, &Value)| match x == y {
            true => x,
            false => graph.append(block, Node::new(Op::Select(test), graph[x].ty, &[condition.a, condition.b, x, y])),
        };
        let args: Args = yes.iter().zip(&no).map(choose).collect();
        graph.jump(block, merge, &args);
    }
}

fn is_cheap(graph: &Graph, arm: Block) -> bool {
    let Some((&last, rest)) = graph[arm].nodes.split_last() else { return false };
    let is_fast = |&value: &Value| match graph[value].op {
        Op::Binary(op) => graph[value].ty.is_integer() && !matches!(op, Binary::Div | Binary::Rem),
        Op::Unary(_) => graph[value].ty.is_integer(),
        _ => false,
    };
    graph[last].op == Op::Jump && rest.len() <= MAX_ARM_NODES && rest.iter().all(is_fast)
}
