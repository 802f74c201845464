//! Parameters into which a loop combines values in any order, so that each lane can have a share of its own.

use rustc_hash::FxHashSet;

use crate::ir::*;
use crate::opt::simple_loops::Simple;

#[derive(Clone, Copy)]
pub(super) struct Reduction {
    pub(super) param: Value,
    pub(super) next: Value,
    pub(super) op: Binary,
}

impl Reduction {
    /// The parameter may pass through one kind of operation, and through choices. Nothing else may see any stage of it.
    pub(super) fn of(graph: &Graph, simple: &Simple<'_>, position: usize) -> Option<Reduction> {
        use Binary::*;
        let (param, nexts) = (graph[simple.body.header].params[position], simple.next_values(graph));
        let (mut stages, mut ops) = (FxHashSet::from_iter([param]), FxHashSet::default());
        for &block in &simple.body.blocks {
            for (index, &merged) in graph[block].params.iter().enumerate().filter(|_| block != simple.body.header) {
                let mut inputs =
                    simple.cfg.predecessors(block).iter().map(|&from| graph[graph.terminator(from)].args[index]);
                if inputs.clone().any(|input| stages.contains(&input)) {
                    inputs.all(|input| stages.contains(&input)).then(|| stages.insert(merged))?;
                }
            }
            for &value in &graph[block].nodes {
                let uses: Vec<bool> = graph[value].args.iter().map(|arg| stages.contains(arg)).collect();
                match (graph[value].op, &uses[..]) {
                    (op, _) if op == Op::Jump || !uses.contains(&true) => continue,
                    (Op::Binary(Sub), [true, false]) => _ = ops.insert(Add),
                    (Op::Binary(op @ (Add | Mul | And | Or | Xor | Min | Max)), [true, false] | [false, true]) => {
                        _ = ops.insert(op)
                    }
                    (Op::Select(_), [false, false, true, true]) => {}
                    _ => return None,
                }
                stages.insert(value);
            }
        }
        let op = ops.iter().copied().next().filter(|_| ops.len() == 1)?;
        let is_own = nexts.iter().enumerate().all(|(index, next)| stages.contains(next) == (index == position));
        // The order of a floating-point sum or product shows in its rounding.
        let is_exact = graph[param].ty.is_integer() || matches!(op, Min | Max);
        (is_own && is_exact).then_some(Reduction { param, next: nexts[position], op })
    }

    /// What each lane starts with, if the parameter does with `first`.
    pub(super) fn neutral(self, graph: &mut Graph, first: Value) -> Value {
        match self.op {
            Binary::Add | Binary::Xor => graph.constant(graph[first].ty, 0),
            Binary::Mul => graph.constant(graph[first].ty, 1),
            _ => first,
        }
    }
}
