//! Replaces branches with selects.

use crate::analysis::Cfg;
use crate::ir::*;

/// A branch this biased is predicted well enough to beat a conditional move.
const PREDICTABLE: f32 = 0.12;
/// How many nodes of one arm may be computed when the other arm is taken.
const MAX_ARM_NODES: usize = 2;

/// Turns a small diamond whose branch is hard to predict, or that only chooses between constants, into selects. Returns
/// whether there was any.
pub(super) fn convert_diamonds(graph: &mut Graph) -> bool {
    let (cfg, mut has_changed) = (Cfg::new(graph), false);
    for &block in cfg.order.iter().rev() {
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
        let is_extreme = |&(x, y): &(&Value, &Value)| graph[branch].args.contains(x) && graph[branch].args.contains(y);
        let is_min_or_max = test.relation == Relation::Lt && choices.iter().all(is_extreme);
        let is_empty = arms.iter().all(|&arm| graph[arm].nodes.len() == 1);
        let worthwhile = (is_empty && (constants || is_min_or_max)) || rarer > PREDICTABLE * graph[block].frequency;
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
        has_changed = true;
    }
    has_changed
}

fn is_cheap(graph: &Graph, arm: Block) -> bool {
    let Some((&last, rest)) = graph[arm].nodes.split_last() else { return false };
    let is_fast = |&value: &Value| match graph[value].op {
        Op::Binary(op) => graph[value].ty.is_integer() && !op.divides(),
        Op::Unary(_) => graph[value].ty.is_integer(),
        _ => false,
    };
    graph[last].op == Op::Jump && rest.len() <= MAX_ARM_NODES && rest.iter().all(is_fast)
}
