//! Natural loops and how they nest.

use super::{Cfg, Dominators};
use crate::ir::Block;

pub(crate) struct Loops {
    /// Inner loops come before the loops that contain them.
    pub(crate) all: Vec<Loop>,
    /// Whether some cycle has more than one entry. Such a cycle is not among the loops.
    pub(crate) irreducible: bool,
    innermost: Vec<Option<u32>>,
}

pub(crate) struct Loop {
    pub(crate) header: Block,
    /// The only block that enters the loop, if there is just one.
    pub(crate) preheader: Option<Block>,
    /// The blocks that jump back to the header.
    pub(crate) latches: Vec<Block>,
    /// In reverse postorder, those of inner loops included.
    pub(crate) blocks: Vec<Block>,
    pub(crate) is_innermost: bool,
    parent: Option<u32>,
}

impl Loops {
    pub(crate) fn new(cfg: &Cfg, dominators: &Dominators) -> Loops {
        let mut loops = Loops { all: Vec::new(), irreducible: false, innermost: vec![None; cfg.block_count()] };
        for &header in cfg.order.iter().rev().filter(|&&block| cfg.is_header(block)) {
            let (latches, entries): (Vec<Block>, Vec<Block>) =
                cfg.predecessors(header).iter().partition(|&&from| cfg.retreats(from, header));
            if latches.iter().all(|&latch| dominators.dominates(header, latch)) {
                loops.discover(cfg, header, latches, &entries);
            } else {
                loops.irreducible = true;
            }
        }
        for &block in &cfg.order {
            let mut next = loops.innermost[block.index()];
            while let Some(index) = next {
                loops.all[index as usize].blocks.push(block);
                next = loops.all[index as usize].parent;
            }
        }
        loops
    }

    /// Walks back from the latches, stepping over the inner loops found so far.
    fn discover(&mut self, cfg: &Cfg, header: Block, latches: Vec<Block>, entries: &[Block]) {
        let index = self.all.len() as u32;
        let mut work = latches.clone();
        let preheader = (entries.len() == 1).then(|| entries[0]);
        self.all.push(Loop { header, preheader, latches, blocks: Vec::new(), is_innermost: true, parent: None });
        self.innermost[header.index()] = Some(index);
        while let Some(block) = work.pop() {
            match self.enclosing(block).last() {
                None => {
                    self.innermost[block.index()] = Some(index);
                    work.extend(cfg.predecessors(block));
                }
                Some(inner) if inner != index as usize => {
                    self.all[inner].parent = Some(index);
                    self.all[index as usize].is_innermost = false;
                    work.extend(cfg.predecessors(self.all[inner].header));
                }
                Some(_) => {}
            }
        }
    }

    /// The indices of the loops that contain `block`, innermost first.
    pub(crate) fn enclosing(&self, block: Block) -> impl Iterator<Item = usize> {
        let first = self.innermost.get(block.index()).copied().flatten();
        std::iter::successors(first, |&index| self.all[index as usize].parent).map(|index| index as usize)
    }

    pub(crate) fn contains(&self, index: usize, block: Block) -> bool {
        self.enclosing(block).any(|enclosing| enclosing == index)
    }

    /// The index of the loop that `block` heads.
    pub(crate) fn headed_by(&self, block: Block) -> Option<usize> {
        self.enclosing(block).next().filter(|&index| self.all[index].header == block)
    }
}
