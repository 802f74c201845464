//! Where code goes: rare blocks apart from the others, and the hottest loop at a cache line. Cranelift aligns no block, so
//! the whole method moves instead.

use crate::analysis::{Cfg, Loops};
use crate::ir::{Block, Graph, Op};

/// A block is laid out apart if it runs in less than this share of its loop's iterations, or of the method's calls.
const COLD: f32 = 0.004;
/// So is the side of a branch that is taken in less than this share of the cases, up to where it rejoins the other.
const DETOUR: f32 = 0.15;
/// The same for a side that starts with a call, which dwarfs the extra jump.
const DETOUR_WITH_CALL: f32 = 0.5;
/// Installed code starts at a multiple of this.
const LINE: u32 = 64;
/// Iterations for each call of the method, from which alignment is worth the jump over the padding.
const MIN_FREQUENCY: f32 = 32.0;

/// Which blocks are laid out apart. In line, a detour would make the usual path jump over it.
pub(super) fn cold_blocks(graph: &Graph, cfg: &Cfg, loops: &Loops) -> Vec<bool> {
    let innermost = |block: Block| loops.enclosing(block).next();
    let [mut is_cold, mut is_detour, mut rejoins] = [(); 3].map(|()| vec![false; graph.blocks.len()]);
    // What leads to no merge is placed after the usual path anyway.
    for &block in cfg.order.iter().rev() {
        let merges = |&next: &Block| rejoins[next.index()] || cfg.predecessors(next).len() > 1;
        rejoins[block.index()] = graph[block].successors.iter().any(merges);
    }
    for &block in &cfg.order[1..] {
        let frequency = graph[block].frequency;
        let calls = graph[block].nodes.iter().any(|&value| graph[value].op.is_call());
        let share = if calls { DETOUR_WITH_CALL } else { DETOUR };
        let leads_aside = |&from: &Block| {
            let branches = matches!(graph[graph.terminator(from)].op, Op::Branch(_));
            let is_rare = branches && rejoins[block.index()] && frequency < share * graph[from].frequency;
            innermost(from) == innermost(block) && (is_rare || is_detour[from.index()])
        };
        is_detour[block.index()] = cfg.predecessors(block).iter().all(leads_aside);
        let scale = innermost(block).map_or(1.0, |index| graph[loops.all[index].header].frequency);
        is_cold[block.index()] = is_detour[block.index()] || frequency <= COLD * scale;
    }
    is_cold
}

pub(super) fn hottest_header(graph: &Graph, loops: &Loops) -> Option<Block> {
    let headers = loops.all.iter().filter(|body| body.is_innermost).map(|body| body.header);
    let hottest = headers.max_by(|&a, &b| graph[a].frequency.total_cmp(&graph[b].frequency));
    hottest.filter(|&header| graph[header].frequency >= MIN_FREQUENCY)
}

/// What to put in front of code that must itself keep `alignment`, so that its byte at `offset` is early in a line.
pub(super) fn padding(offset: u32, alignment: u32) -> Vec<u8> {
    let length = (LINE - offset % LINE).next_multiple_of(alignment.max(1)) % LINE.max(alignment);
    jvm_sys::code::padding(length as usize).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn padding_aligns_the_loop_and_keeps_the_constants_aligned() {
        for (offset, alignment) in (0..200).flat_map(|offset| [1, 16, 32].map(|alignment| (offset, alignment))) {
            let length = padding(offset, alignment).len() as u32;
            assert!(length < LINE && length.is_multiple_of(alignment));
            assert!((offset + length) % LINE < alignment || jvm_sys::code::padding(0).is_none());
        }
    }
}
