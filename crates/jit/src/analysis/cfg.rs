//! Block order and predecessors.

use smallvec::SmallVec;

use crate::ir::{Block, Graph};

/// The shape of a control-flow graph, of IR or of bytecode. Block 0 is the entry.
pub(crate) struct Cfg {
    /// The reachable blocks in reverse postorder.
    pub(crate) order: Vec<Block>,
    position: Vec<u32>,
    predecessors: Vec<SmallVec<[Block; 2]>>,
}

impl Cfg {
    pub(crate) fn new(graph: &Graph) -> Cfg {
        Cfg::from_successors(graph.blocks.len(), |block| &graph[block].successors)
    }

    pub(crate) fn from_successors<'a>(count: usize, successors: impl Fn(Block) -> &'a [Block]) -> Cfg {
        let mut order = Vec::with_capacity(count);
        let mut seen = vec![false; count];
        let mut stack = vec![(Graph::ENTRY, successors(Graph::ENTRY).iter().rev())];
        seen[0] = true;
        while let Some((block, rest)) = stack.last_mut() {
            match rest.next() {
                Some(&next) if !seen[next.index()] => {
                    seen[next.index()] = true;
                    stack.push((next, successors(next).iter().rev()));
                }
                Some(_) => {}
                None => {
                    order.push(*block);
                    stack.pop();
                }
            }
        }
        order.reverse();
        let mut position = vec![u32::MAX; count];
        let mut predecessors = vec![SmallVec::new(); count];
        for (index, &block) in order.iter().enumerate() {
            position[block.index()] = index as u32;
            for next in successors(block) {
                predecessors[next.index()].push(block);
            }
        }
        Cfg { order, position, predecessors }
    }

    /// How many blocks there are, reachable or not.
    pub(crate) fn block_count(&self) -> usize {
        self.position.len()
    }

    pub(crate) fn position(&self, block: Block) -> u32 {
        self.position[block.index()]
    }

    pub(crate) fn is_reachable(&self, block: Block) -> bool {
        self.position(block) != u32::MAX
    }

    /// The reachable predecessors, in reverse postorder.
    pub(crate) fn predecessors(&self, block: Block) -> &[Block] {
        &self.predecessors[block.index()]
    }

    pub(crate) fn retreats(&self, from: Block, to: Block) -> bool {
        self.position(from) >= self.position(to)
    }

    /// Whether an edge leads back to `block`: it heads a loop, or is one entry of an irreducible one.
    pub(crate) fn is_header(&self, block: Block) -> bool {
        self.predecessors(block).last().is_some_and(|&last| self.retreats(last, block))
    }
}
