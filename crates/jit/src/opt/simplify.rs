//! Value numbering, folding, and the removal of checks and branches whose outcome is known.

use super::clean::replace_redundant_params;
use super::loads::eliminate_loads;
use super::{Decision, Editor};
use crate::analysis::{Cfg, Dominators};
use crate::ir::*;

/// The caller cleans up.
pub(super) fn simplify(graph: &mut Graph, types: &dyn Types) {
    let cfg = Cfg::new(graph);
    run(graph, &cfg, Dominators::new(&cfg), types, false);
}

/// Like [`simplify`], after removing needless parameters and loads. The graph need not be clean.
pub(super) fn simplify_with_loads(graph: &mut Graph, types: &dyn Types) {
    let cfg = Cfg::new(graph);
    let dominators = Dominators::new(&cfg);
    replace_redundant_params(graph, &cfg);
    eliminate_loads(graph, &cfg, &dominators);
    run(graph, &cfg, dominators, types, false);
}

pub(super) fn divides_by_constant(graph: &Graph) -> bool {
    graph.placed().any(|node| {
        matches!(node.op, Op::Binary(Binary::Div | Binary::Rem))
            && node.ty.is_integer()
            && graph.as_const(node.args[1]).is_some()
    })
}

/// Like [`simplify`], and also turns division by a constant into multiplication.
pub(super) fn expand(graph: &mut Graph, types: &dyn Types) {
    let cfg = Cfg::new(graph);
    run(graph, &cfg, Dominators::new(&cfg), types, true);
}

fn run(graph: &mut Graph, cfg: &Cfg, dominators: Dominators, types: &dyn Types, expand: bool) {
    let mut editor = Editor::new(std::mem::take(graph), dominators, types);
    editor.expand = expand;
    let mut nodes = Vec::new();
    for &block in &cfg.order {
        if !cfg.is_header(block) {
            refine_params(&mut editor, block, cfg.predecessors(block));
        }
        editor.block = block;
        if let &[from] = cfg.predecessors(block) {
            let branch = &editor.graph[editor.graph.terminator(from)];
            if let Op::Branch(test) = branch.op {
                editor.assume(test.on(&branch.args).negated_if(editor.graph[from].successors[0] != block));
            }
        }
        nodes.clear();
        nodes.append(&mut editor.graph[block].nodes);
        for &value in &nodes {
            editor.graph.resolve_args(value);
            revisit(&mut editor, value);
            if matches!(editor.graph[value].op, Op::Deoptimise(_)) {
                break;
            }
        }
    }
    *graph = editor.graph;
}

fn revisit(editor: &mut Editor<'_>, value: Value) {
    let node = &editor.graph[value];
    match node.op {
        Op::Guard(test, reason) => {
            let condition = match editor.decide(test.on(&node.args)) {
                Decision::Known(true) => return,
                // What follows may read a null or wrongly typed constant, so no later pass must see it and move it.
                Decision::Known(false) => {
                    editor.graph[value].op = Op::Deoptimise(reason);
                    editor.graph[value].args.clear();
                    editor.graph[editor.block].successors.clear();
                    return editor.graph[editor.block].nodes.push(value);
                }
                Decision::Open(condition) => condition,
            };
            editor.graph[value].set_condition(condition);
            editor.assume(condition);
        }
        Op::Branch(test) => match editor.decide(test.on(&node.args)) {
            Decision::Known(holds) => return take_successor(editor, usize::from(!holds)),
            Decision::Open(condition) => editor.graph[value].set_condition(condition),
        },
        Op::Switch(table) => {
            if let Some(key) = editor.graph.as_const(node.args[0]) {
                let case = editor.graph.case_of(table, key);
                return take_successor(editor, case);
            }
        }
        _ => {}
    }
    let result = editor.place(value);
    if result != value {
        editor.graph.replace(value, result);
    }
}

/// A parameter of a merge has what holds for each of its arguments.
fn refine_params(editor: &mut Editor<'_>, block: Block, predecessors: &[Block]) {
    let types = editor.types;
    for index in 0..editor.graph[block].params.len() {
        let param = editor.graph[block].params[index];
        if editor.graph[param].op != Op::Param {
            continue;
        }
        let arriving = |&from: &Block| {
            editor.block = from;
            let jump = &editor.graph[editor.graph.terminator(from)];
            (jump.op == Op::Jump).then(|| editor.stamp(jump.args[index]))
        };
        if let Some(stamp) = predecessors.iter().filter_map(arriving).reduce(|a, b| a.or(b, types)) {
            editor.graph[param].stamp = editor.graph[param].stamp.and(stamp, editor.types);
        }
    }
}

fn take_successor(editor: &mut Editor<'_>, index: usize) {
    let target = editor.graph[editor.block].successors[index];
    editor.graph[target].frequency = editor.graph[editor.block].frequency;
    editor.graph.jump(editor.block, target, &[]);
}
