//! Starts a method's hottest loop at a cache line. Cranelift aligns no block, so the whole method moves instead.

use cranelift_codegen::ir::SourceLoc;

use crate::analysis::Loops;
use crate::ir::{Block, Graph};

/// Installed code starts at a multiple of this.
const LINE: u32 = 64;
/// Iterations for each call of the method, from which alignment is worth the jump over the padding.
const MIN_FREQUENCY: f32 = 32.0;
const SHORT_JUMP: u8 = 0xeb;
const NOP: u8 = 0x90;

/// The source location of the instructions that start the loop. It is no call site's number.
pub(super) fn hot_loop_mark() -> SourceLoc {
    SourceLoc::new(1 << 30)
}

pub(super) fn hottest_header(graph: &Graph, loops: &Loops) -> Option<Block> {
    let headers = loops.all.iter().filter(|body| body.is_innermost).map(|body| body.header);
    let hottest = headers.max_by(|&a, &b| graph[a].frequency.total_cmp(&graph[b].frequency));
    hottest.filter(|&header| graph[header].frequency >= MIN_FREQUENCY)
}

/// What to put in front of code that must itself keep `alignment`, so that its byte at `offset` is early in a line.
pub(super) fn padding(offset: u32, alignment: u32) -> Vec<u8> {
    let length = (LINE - offset % LINE).next_multiple_of(alignment.max(1)) % LINE.max(alignment);
    let mut bytes = vec![NOP; length as usize];
    if let [first, second, rest @ ..] = &mut bytes[..] {
        (*first, *second) = (SHORT_JUMP, rest.len() as u8);
    }
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn padding_aligns_the_loop_and_keeps_the_constants_aligned() {
        for (offset, alignment) in (0..200).flat_map(|offset| [1, 16, 32].map(|alignment| (offset, alignment))) {
            let length = padding(offset, alignment).len() as u32;
            assert!(length < LINE && length.is_multiple_of(alignment) && (offset + length) % LINE < alignment);
        }
        assert_eq!(padding(60, 1), [SHORT_JUMP, 2, NOP, NOP]);
    }
}
