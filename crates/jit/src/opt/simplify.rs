//! Value numbering, folding, and the removal of checks and branches whose outcome is known.

use super::{Decision, Editor};
use crate::analysis::{Cfg, Dominators};
use crate::ir::*;

pub(super) fn simplify(graph: &mut Graph, types: &dyn Types) {
    run(graph, types, false);
}

/// Like [`simplify`], and also turns division by a constant into multiplication.
pub(super) fn expand(graph: &mut Graph, types: &dyn Types) {
    run(graph, types, true);
}

fn run(graph: &mut Graph, types: &dyn Types, expand: bool) {
    let cfg = Cfg::new(graph);
    let mut editor = Editor::new(std::mem::take(graph), Dominators::new(&cfg), types);
    editor.expand = expand;
    for &block in &cfg.order {
        editor.block = block;
        if let &[from] = cfg.predecessors(block) {
            let branch = &editor.graph[editor.graph.terminator(from)];
            if let Op::Branch(test) = branch.op {
                editor.assume(test.on(&branch.args).negated_if(editor.graph[from].successors[0] != block));
            }
        }
        for value in std::mem::take(&mut editor.graph[block].nodes) {
            editor.graph.resolve_args(value);
            revisit(&mut editor, value);
            if matches!(editor.graph[value].op, Op::Deoptimise(_)) {
                break;
            }
        }
    }
    *graph = editor.graph;
    graph.resolve_all();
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
            set_condition(&mut editor.graph[value], Op::Guard(condition.test, reason), condition);
            editor.assume(condition);
        }
        Op::Branch(test) => match editor.decide(test.on(&node.args)) {
            Decision::Known(holds) => return take_successor(editor, usize::from(!holds)),
            Decision::Open(condition) => set_condition(&mut editor.graph[value], Op::Branch(condition.test), condition),
        },
        Op::Switch(table) => {
            if let Some(key) = editor.graph.as_const(node.args[0]) {
                let case = editor.graph.switches[table as usize].iter().find(|case| i64::from(case.0) == key);
                return take_successor(editor, case.map_or(0, |case| case.1 as usize));
            }
        }
        _ => {}
    }
    let result = editor.place(value);
    if result != value {
        editor.graph.replace(value, result);
    }
}

fn set_condition(node: &mut Node, op: Op, condition: Condition) {
    node.op = op;
    node.args.copy_from_slice(&[condition.a, condition.b]);
}

fn take_successor(editor: &mut Editor<'_>, index: usize) {
    let target = editor.graph[editor.block].successors[index];
    editor.graph[target].frequency = editor.graph[editor.block].frequency;
    editor.graph.jump(editor.block, target, &[]);
}
