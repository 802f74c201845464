//! The optimiser: small passes over the IR, and the order in which they run.

mod boxes;
mod branches;
mod clean;
mod conditions;
mod copy;
mod counted;
mod editor;
mod escape;
mod fold;
mod hoist;
mod loads;
mod locks;
mod polls;
mod rotate;
mod simplify;
#[cfg(test)]
mod tests;
mod unroll;
mod vectorise;

pub(crate) use conditions::Decision;
pub(crate) use editor::{Editor, narrowing};

use crate::analysis::verify;
use crate::budget::has_heavy_states;
use crate::ir::{Graph, Op, Poll, Types};

/// How deeply objects that hold each other are taken apart.
const ESCAPE_ROUNDS: usize = 4;

/// Optimises `graph`, and shows it to `observe` after each pass.
pub(crate) fn optimise(graph: &mut Graph, types: &dyn Types, observe: &mut dyn FnMut(&str, &Graph)) {
    let mut run = |graph: &mut Graph, name: &str, pass: &mut dyn FnMut(&mut Graph)| {
        pass(graph);
        clean::clean(graph);
        observe(name, graph);
        debug_assert_eq!(verify(graph), Ok(()), "after the pass \"{name}\"");
    };
    run(graph, "build", &mut |_| {});
    run(graph, "thread jumps", &mut |graph| branches::thread_jumps(graph, types));
    run(graph, "eliminate loads", &mut loads::eliminate_loads);
    run(graph, "simplify", &mut |graph| simplify::simplify(graph, types));
    for _ in 0..ESCAPE_ROUNDS {
        if has_heavy_states(graph) || !escape::replace_scalars(graph) {
            break;
        }
        run(graph, "replace scalars", &mut |_| {});
        run(graph, "simplify", &mut |graph| simplify::simplify(graph, types));
    }
    if graph.nodes.iter().any(|node| matches!(node.op, Op::Box(_))) {
        run(graph, "expand boxes", &mut boxes::expand_boxes);
    }
    let has_loops = graph.nodes.iter().any(|node| matches!(node.op, Op::Poll(Poll::Loop { .. })));
    let changes_loops = has_loops && !has_heavy_states(graph);
    if changes_loops {
        run(graph, "hoist invariants", &mut hoist::hoist_invariants);
        run(graph, "eliminate loads", &mut loads::eliminate_loads);
        run(graph, "simplify", &mut |graph| simplify::simplify(graph, types));
        run(graph, "counted loops", &mut counted::optimise_counted_loops);
    }
    run(graph, "convert diamonds", &mut branches::convert_diamonds);
    if changes_loops {
        run(graph, "rotate loops", &mut rotate::rotate_loops);
    }
    run(graph, "expand", &mut |graph| simplify::expand(graph, types));
}
