//! A dominator tree that can grow while the graph is built.

use super::Cfg;
use crate::ir::{Block, Graph};

/// Each block has a skew-binary jump pointer, so queries take logarithmic time and adding a leaf is constant.
#[derive(Clone, Default)]
pub(crate) struct Dominators {
    entries: Vec<Entry>,
    /// For a tree that has not grown, each block's number in preorder, and how many blocks it dominates.
    spans: Vec<(u32, u32)>,
}

#[derive(Clone, Copy, Default)]
struct Entry {
    parent: Block,
    jump: Block,
    depth: u32,
}

impl Dominators {
    /// Cooper, Harvey and Kennedy's iteration. One round settles a reducible graph.
    pub(crate) fn new(cfg: &Cfg) -> Dominators {
        let mut tree = Dominators { entries: vec![Entry::default(); cfg.block_count()], spans: Vec::new() };
        for &block in &cfg.order[1..] {
            let forward = cfg.predecessors(block).iter().copied().filter(|&from| !cfg.retreats(from, block));
            let parent = forward.reduce(|a, b| tree.common(a, b));
            tree.add(block, parent.expect("a reachable block has an earlier predecessor"));
        }
        let reducible = |&block: &Block| {
            cfg.predecessors(block).iter().all(|&from| !cfg.retreats(from, block) || tree.dominates(block, from))
        };
        if !cfg.order.iter().all(reducible) {
            tree.settle(cfg);
        }
        tree.number(cfg);
        tree
    }

    fn number(&mut self, cfg: &Cfg) {
        let mut spans = vec![(0, 1); cfg.block_count()];
        // A block first gets its distance from its parent.
        for &block in cfg.order[1..].iter().rev() {
            let parent = self.parent(block).index();
            spans[block.index()].0 = spans[parent].1;
            spans[parent].1 += spans[block.index()].1;
        }
        for &block in &cfg.order[1..] {
            spans[block.index()].0 += spans[self.parent(block).index()].0;
        }
        for (index, span) in spans.iter_mut().enumerate() {
            span.1 *= u32::from(cfg.is_reachable(Block(index as u32)));
        }
        self.spans = spans;
    }

    fn settle(&mut self, cfg: &Cfg) {
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in &cfg.order[1..] {
                let parent = cfg.predecessors(block).iter().fold(self.parent(block), |mut a, &(mut b)| {
                    while a != b {
                        if cfg.position(a) > cfg.position(b) { a = self.parent(a) } else { b = self.parent(b) }
                    }
                    a
                });
                changed |= std::mem::replace(&mut self.entries[block.index()].parent, parent) != parent;
            }
        }
        for &block in &cfg.order[1..] {
            self.add(block, self.parent(block));
        }
    }

    /// Makes `block` a leaf under `parent`.
    pub(crate) fn add(&mut self, block: Block, parent: Block) {
        debug_assert_ne!(block, Graph::ENTRY);
        self.spans.clear();
        if self.entries.len() <= block.index() {
            self.entries.resize(block.index() + 1, Entry::default());
        }
        let above = self.entry(parent);
        let far = self.entry(above.jump);
        let even = above.depth - far.depth == far.depth - self.entry(far.jump).depth;
        self.entries[block.index()] =
            Entry { parent, jump: if even { far.jump } else { parent }, depth: above.depth + 1 };
    }

    pub(crate) fn parent(&self, block: Block) -> Block {
        self.entry(block).parent
    }

    pub(crate) fn dominates(&self, above: Block, below: Block) -> bool {
        above == below
            || match (self.spans.get(above.index()), self.spans.get(below.index())) {
                (Some(&(start, count)), Some(&(number, _))) => number.wrapping_sub(start) < count,
                _ => self.ancestor(below, self.entry(above).depth) == above,
            }
    }

    /// The nearest block that dominates both.
    pub(crate) fn common(&self, a: Block, b: Block) -> Block {
        let depth = self.entry(a).depth.min(self.entry(b).depth);
        let (mut a, mut b) = (self.ancestor(a, depth), self.ancestor(b, depth));
        while a != b {
            let (x, y) = (self.entry(a), self.entry(b));
            (a, b) = if x.jump == y.jump { (x.parent, y.parent) } else { (x.jump, y.jump) };
        }
        a
    }

    fn ancestor(&self, mut block: Block, depth: u32) -> Block {
        while self.entry(block).depth > depth {
            let entry = self.entry(block);
            block = if self.entry(entry.jump).depth >= depth { entry.jump } else { entry.parent };
        }
        block
    }

    fn entry(&self, block: Block) -> Entry {
        self.entries.get(block.index()).copied().unwrap_or_default()
    }
}
