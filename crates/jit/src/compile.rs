//! One compilation, from bytecode to installed code.

use std::sync::Arc;
use std::time::Instant;

use jvm_archive::code::Unplaced;

use jvm_runtime::code::{Code, Compilation, Debugging, InstallError};
use jvm_runtime::{Thread, debug, flags};

use crate::analysis::verify;
use crate::back::Backend;
use crate::front;
use crate::ir::{Graph, OnThrow, Op, Poll};
use crate::knowledge::Knowledge;
use crate::opt;
use crate::policy::Request;
use crate::symbols::Hierarchy;

/// Why a method stays interpreted.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Bailout {
    #[error("the bytecode would not pass verification")]
    Malformed,
    #[error("its monitors are not balanced")]
    UnbalancedMonitors,
    #[error("too large: {0}")]
    TooLarge(&'static str),
    #[error("Cranelift: {0}")]
    Backend(String),
    #[error("a class that it assumed absent was loaded")]
    Outdated,
    #[error("the code cache is full")]
    CodeCacheFull,
}

impl Bailout {
    pub(crate) fn backend(error: impl ToString) -> Bailout {
        Bailout::Backend(error.to_string())
    }
}

/// Gives the installed code, and the number of nodes in its graph.
pub(crate) fn compile(thread: &mut Thread, backend: &Backend, request: Request) -> Result<(Arc<Code>, usize), Bailout> {
    let Request { method, osr_pc, .. } = request;
    let (prints, started) = (crate::selection::prints(method), Instant::now());
    let mut knowledge = Knowledge::new(thread, request);
    if debug::has_breakpoint(method) {
        return Err(Bailout::Outdated);
    }
    let mut graph = front::build(&mut knowledge)?;
    let vectors = knowledge.vectors();
    let mut symbols = knowledge.into_symbols();
    let verifies = cfg!(debug_assertions) || flags().verify_compilation;
    let can_be_invalidated = symbols.has_assumptions();
    thread.aside(|| {
        if !can_be_invalidated {
            drop_states(&mut graph, |op| matches!(op, Op::Call(on) | Op::Runtime(_, on) if on != OnThrow::Deoptimise));
        }
        opt::optimise(&mut graph, &Hierarchy, vectors, &mut |pass, graph| {
            if verifies {
                assert_eq!(verify(graph), Ok(()), "{method:?} after the pass \"{pass}\"");
            }
            if prints && flags().print_passes {
                eprintln!("{method:?} after {pass}\n{graph}");
            }
        });
        if !can_be_invalidated {
            drop_states(&mut graph, |op| {
                matches!(op, Op::Poll(Poll::Entry | Poll::Loop { covered: false, .. }) | Op::Lock)
            });
        }
        drop_entry_poll_of_leaf(&mut graph);
    });
    crate::budget::check_states(&graph)?;
    symbols.assign_slots(&graph, thread);
    if prints {
        eprintln!("{method:?}\n{graph}");
    }
    let code = thread.aside(|| backend.compile(&graph, &symbols, vectors, prints));
    if verifies && let Err(error @ Bailout::Backend(_)) = &code {
        panic!("{method:?} would stay interpreted: {error}");
    }
    let code = code?;
    code.listing.iter().for_each(|listing| eprintln!("{listing}"));

    let (constants, classes, assumptions) = symbols.hand_over();
    let compilation = Compilation {
        method,
        osr_pc,
        sites: code.sites,
        scopes: code.scopes,
        positions: code.positions,
        frame_size: code.frame_size,
        reference_offsets: code.reference_offsets,
        deopt_points: code.deopt_points.into(),
        constants,
        classes,
        assumptions,
        inlined: std::mem::take(&mut symbols.inlined),
        can_be_invalidated,
        debugging: symbols.debugging.take().map(|it| {
            let (viewed_calls, views): (_, Vec<_>) = code.views.into_iter().unzip();
            Box::new(Debugging { viewed_calls, views: views.into(), buffer: code.buffer, ..*it })
        }),
    };
    let unplaced = Unplaced { bytes: &code.bytes, relocations: &code.relocations };
    // SAFETY: the back end has just made both from the method.
    let installed = unsafe { unplaced.install(thread, compilation) }.map_err(|error| match error {
        InstallError::Outdated => Bailout::Outdated,
        InstallError::CodeCacheFull => Bailout::CodeCacheFull,
    })?;
    let nodes = graph.blocks.iter().map(|block| block.nodes.len()).sum();
    if let Some(cache) = jvm_archive::cache().filter(|_| crate::versions::are_kept()) {
        let (evidence, time) = (symbols.take_evidence(), started.elapsed());
        crate::policy::with_versions(request, |versions| {
            versions.add(cache, &installed.compilation, &unplaced, evidence, nodes, time)
        });
    }
    Ok((installed, nodes))
}

/// Code that assumes nothing deoptimises only where it chooses to, so its other safepoints need no state.
fn drop_states(graph: &mut Graph, applies: impl Fn(Op) -> bool) {
    graph.nodes.iter_mut().filter(|node| applies(node.op)).for_each(|node| node.state = None);
}

/// A method that calls nothing cannot recurse, and its loops have their own polls.
fn drop_entry_poll_of_leaf(graph: &mut Graph) {
    let calls = graph.placed().any(|node| node.op.is_call());
    if !calls && graph[graph[Graph::ENTRY].nodes[0]].op == Op::Poll(Poll::Entry) {
        graph[Graph::ENTRY].nodes.remove(0);
    }
}
