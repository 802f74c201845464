//! Which monitors of objects that do not escape are held where. Escape analysis removes their locking, and
//! deoptimisation enters them again.

use crate::analysis::Cfg;
use crate::ir::*;

/// The objects that are locked, once for each entry, innermost last.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Held(Vec<Value>);

impl Held {
    /// Follows a lock or an unlock. Returns false for an unlock of another than the innermost monitor.
    pub(super) fn apply(&mut self, node: &Node) -> bool {
        if node.op == Op::Lock {
            self.0.push(node.args[0]);
            return true;
        }
        self.0.pop() == Some(node.args[0])
    }

    pub(super) fn count(&self, object: Value) -> u32 {
        self.0.iter().filter(|&&held| held == object).count() as u32
    }
}

/// The `tracked` objects that are held on entry to each block. If that depends on the path, gives all that are ever locked.
pub(super) fn held_on_entry(
    graph: &Graph,
    cfg: &Cfg,
    tracked: impl Fn(Value) -> bool,
) -> Result<Vec<Held>, Vec<Value>> {
    let locking = |block: Block| {
        let nodes = graph[block].nodes.iter().map(|&value| &graph[value]);
        nodes.filter(|node| matches!(node.op, Op::Lock | Op::Unlock) && tracked(node.args[0]))
    };
    let mut on_entry = vec![None; graph.blocks.len()];
    for &block in &cfg.order {
        let mut held: Held = on_entry[block.index()].clone().unwrap_or_default();
        let nests = locking(block).all(|node| held.apply(node));
        let mut successors = graph[block].successors.iter();
        if !nests || successors.any(|next| *on_entry[next.index()].get_or_insert_with(|| held.clone()) != held) {
            return Err(cfg.order.iter().flat_map(|&block| locking(block)).map(|node| node.args[0]).collect());
        }
    }
    Ok(on_entry.into_iter().map(Option::unwrap_or_default).collect())
}
