//! The table that tells a profiler which bytecode each stretch of machine code stands for.

use cranelift_codegen::ir::SourceLoc;
use jvm_runtime::code::{Position, Scope};
use rustc_hash::FxHashMap;

use super::calls::Calls;
use crate::ir::{Graph, SiteId};

/// Marks the source location that is the number of a site of the graph, and not that of a call site.
const IS_SITE: u32 = 1 << 29;
/// Marks the instructions that start the hottest loop.
const IS_HOT: u32 = 1 << 30;
/// Within one inlined method, entries are at least this many bytes apart.
const SHORTEST_STRETCH: u32 = 24;

pub(super) fn location(site: SiteId, starts_hot_loop: bool) -> SourceLoc {
    SourceLoc::new(site.0 | IS_SITE | if starts_hot_loop { IS_HOT } else { 0 })
}

pub(super) fn starts_hot_loop(location: SourceLoc) -> bool {
    !location.is_default() && location.bits() & IS_HOT != 0
}

/// `starts` has the offset of each stretch, in order. It adds a scope for each inlined method that has none.
pub(super) fn table(graph: &Graph, calls: &mut Calls, starts: impl Iterator<Item = (u32, SourceLoc)>) -> Vec<Position> {
    let frame_of = |scope: Scope| (scope.method, scope.caller);
    let mut frames: FxHashMap<_, _> = calls.scopes.iter().copied().map(frame_of).zip(0_usize..).collect();
    let (mut positions, mut previous) = (Vec::<Position>::new(), SourceLoc::default());
    for (offset, location) in starts {
        if std::mem::replace(&mut previous, location) == location || location.is_default() {
            continue;
        }
        let scope = if location.bits() & IS_SITE != 0 {
            calls.describe(graph, SiteId(location.bits() % IS_SITE))
        } else {
            let Some(scope) = calls.sites[location.bits() as usize].scope else { continue };
            calls.scopes[scope as usize]
        };
        let index = *frames.entry(frame_of(scope)).or_insert_with(|| {
            calls.scopes.push(scope);
            calls.scopes.len() - 1
        });
        let (Ok(scope), Ok(bci)) = (u16::try_from(index), u16::try_from(scope.bci)) else { continue };
        let is_near = |last: &Position| last.bci == bci || offset - last.offset < SHORTEST_STRETCH;
        if !positions.last().is_some_and(|last| last.scope == scope && is_near(last)) {
            positions.push(Position { offset, scope, bci });
        }
    }
    positions.shrink_to_fit();
    positions
}
