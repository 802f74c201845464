//! Gives a path its own copy of the few blocks after a merge, if the values that it brings decide what those do.
//!
//! That is what an inlined method leaves when it returns a `boolean`, a case number, or either null or a new object.

use super::duplicate::Duplication;
use super::{Decision, Editor};
use crate::analysis::{Cfg, Dominators, Loops};
use crate::ir::*;

/// The most nodes that one path copies, and that all do.
const MAX_NODES: usize = 14;
const MAX_TOTAL_NODES: usize = 2000;

struct Thread {
    from: Block,
    blocks: Vec<Block>,
    /// The successor that the last of them takes, if that is known.
    outcome: Option<usize>,
}

/// Returns whether anything changed.
pub(super) fn thread_jumps(graph: &mut Graph, types: &dyn Types) -> bool {
    if graph.blocks[1..].iter().all(|block| block.params.is_empty()) {
        return false;
    }
    let cfg = Cfg::new(graph);
    let mut editor = Editor::new(std::mem::take(graph), Dominators::default(), types);
    // What deciding adds goes to a block that nothing leads to.
    editor.block = editor.graph.add_block(0.0);
    let (mut threads, mut allowance) = (Vec::new(), MAX_TOTAL_NODES);
    for &from in &cfg.order {
        threads.extend(follow(&mut editor, &cfg, from, &mut allowance));
    }
    *graph = editor.graph;
    if threads.is_empty() || Loops::new(&cfg, &Dominators::new(&cfg)).irreducible {
        return false;
    }
    let mut duplication = Duplication::new(graph, &cfg, threads.iter().flat_map(|it| it.blocks.iter().copied()));
    // Blocks are copied before their own jumps change.
    for Thread { from, blocks, outcome } in threads {
        let (frequency, last) = (graph[from].frequency, blocks[blocks.len() - 1]);
        let copies = duplication.copy(graph, &blocks, 0.0);
        for block in &blocks {
            let share = (graph[*block].frequency - frequency).max(graph[*block].frequency * 0.001);
            (graph[copies[block]].frequency, graph[*block].frequency) = (frequency, share);
        }
        graph.redirect(from, blocks[0], copies[&blocks[0]]);
        if let Some(index) = outcome {
            graph[copies[&last]].nodes.pop();
            graph.jump(copies[&last], graph[last].successors[index], &[]);
        }
    }
    duplication.finish(graph);
    true
}

fn follow(editor: &mut Editor<'_>, cfg: &Cfg, from: Block, allowance: &mut usize) -> Option<Thread> {
    let (mut thread, mut block, mut size) = (Thread { from, blocks: Vec::new(), outcome: None }, from, 0);
    let mut brought: Vec<(Value, Value)> = Vec::new();
    let find = |brought: &[(Value, Value)], value| brought.iter().find(|it| it.0 == value).map(|it| it.1);
    // Whether a copy would read a new object, or know the outcome of a check.
    let mut gains = false;
    while let Node { op: Op::Jump, args, .. } = editor.graph[editor.graph.terminator(block)].clone()
        && !gains
    {
        let graph = &editor.graph;
        block = graph[block].successors[0];
        let BlockData { params, nodes, .. } = &graph[block];
        size += nodes.len();
        let is_small = size <= MAX_NODES.min(*allowance) && !nodes.iter().any(|&it| graph[it].op.is_call());
        if cfg.is_header(block) || !is_small || (thread.blocks.is_empty() && args.is_empty()) {
            return None;
        }
        for (&param, arg) in params.iter().zip(args) {
            brought.extend(find(&brought, arg).or(thread.blocks.is_empty().then_some(arg)).map(|arg| (param, arg)));
        }
        gains = nodes.iter().map(|&value| &graph[value]).any(|node| {
            let is_allocated = |object: Value| graph[object].op.is_new() || matches!(graph[object].op, Op::Box(_));
            matches!(node.op, Op::Load(_)) && find(&brought, node.args[0]).is_some_and(is_allocated)
        });
        for value in nodes.clone() {
            let node = editor.graph[value].clone();
            if let (Op::ClassOf, Some(object)) = (node.op, node.args.first().and_then(|&arg| find(&brought, arg))) {
                brought.push((value, editor.class_of(object)));
            } else if let Op::Guard(test, _) = node.op {
                let args: Args = node.args.iter().map(|&arg| find(&brought, arg).unwrap_or(arg)).collect();
                gains |= args != node.args
                    && args.iter().all(|&arg| editor.graph[arg].op.is_constant())
                    && matches!(editor.decide(test.on(&args)), Decision::Known(_));
            }
        }
        thread.blocks.push(block);
    }
    let end = editor.graph[editor.graph.terminator(block)].clone();
    let args: Args = end.args.iter().map(|&arg| find(&brought, arg).unwrap_or(arg)).collect();
    thread.outcome = match end.op {
        _ if args == end.args => None,
        Op::Branch(test) => match editor.decide(test.on(&args)) {
            Decision::Known(holds) => Some(usize::from(!holds)),
            Decision::Open(_) => None,
        },
        Op::Switch(table) => editor.graph.as_const(args[0]).map(|key| editor.graph.case_of(table, key)),
        _ => None,
    };
    // A second way back would keep a loop from being counted.
    let repeats = end.op == Op::Jump && cfg.is_header(editor.graph[block].successors[0]);
    (thread.outcome.is_some() || (gains && !repeats)).then(|| {
        *allowance -= size;
        thread
    })
}
