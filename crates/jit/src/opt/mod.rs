//! The optimiser: small passes over the IR, and the order in which they run.

mod boxes;
mod branches;
mod clean;
mod conditions;
mod copy;
mod counted;
mod duplicate;
mod editor;
mod escape;
mod fold;
mod hoist;

mod linear;
mod loads;
mod outline;
mod polls;
mod ranges;
mod reshape;
mod rotate;
mod simple_loops;
mod simplify;
#[cfg(test)]
mod tests;
mod threading;
mod unroll;
mod vectorise;

pub(crate) use conditions::Decision;
pub(crate) use editor::{Editor, narrowing};

use crate::budget::has_heavy_states;
use crate::ir::{Graph, Op, Poll, Types};
use crate::vectors::Vectors;

/// How deeply objects that hold each other are taken apart.
const ESCAPE_ROUNDS: usize = 6;
const THREADING_ROUNDS: usize = 3;
/// How often loops are reshaped, and how many nodes that may copy in all.
const RESHAPING_ROUNDS: usize = 4;
const RESHAPED_NODES: usize = 1000;

struct Pipeline<'a> {
    graph: &'a mut Graph,
    types: &'a dyn Types,
    observe: &'a mut dyn FnMut(&str, &Graph),
}

/// Optimises `graph`, and shows it to `observe` after each pass.
pub(crate) fn optimise(graph: &mut Graph, types: &dyn Types, vectors: Vectors, observe: &mut dyn FnMut(&str, &Graph)) {
    let mut pipeline = Pipeline { graph, types, observe };
    pipeline.run("build", |_| {});
    pipeline.tidy("simplify");
    for _ in 0..THREADING_ROUNDS {
        if !pipeline.attempt("thread jumps", |graph| threading::thread_jumps(graph, types)) {
            break;
        }
    }
    for _ in 0..ESCAPE_ROUNDS {
        if !pipeline.attempt("replace scalars", escape::replace_scalars) {
            break;
        }
    }
    if pipeline.has(|op| matches!(op, Op::Box(_) | Op::Checkpoint)) {
        pipeline.run("expand boxes", boxes::expand_boxes);
    }
    let changes_loops =
        pipeline.has(|op| matches!(op, Op::Poll(Poll::Loop { .. }))) && !has_heavy_states(pipeline.graph);
    if changes_loops {
        pipeline.optimise_loops(vectors);
    }
    if vectors.0.is_some() && pipeline.has(Op::is_on_vectors) {
        pipeline.run("outline", |graph| outline::outline(graph, vectors));
    }
    pipeline.run("convert diamonds", branches::convert_diamonds);
    if changes_loops {
        pipeline.run("rotate loops", rotate::rotate_loops);
    }
    pipeline.run("expand", |graph| simplify::expand(graph, types));
}

impl Pipeline<'_> {
    fn has(&self, wanted: impl Fn(Op) -> bool) -> bool {
        self.graph.placed().any(|node| wanted(node.op))
    }

    fn run<R>(&mut self, name: &str, pass: impl FnOnce(&mut Graph) -> R) -> R {
        let result = pass(self.graph);
        clean::clean(self.graph);
        (self.observe)(name, self.graph);
        result
    }

    /// Runs a pass that copies states, and says whether it changed anything.
    fn attempt(&mut self, name: &str, pass: impl FnOnce(&mut Graph) -> bool) -> bool {
        let has_changed = !has_heavy_states(self.graph) && pass(self.graph);
        if has_changed {
            self.run(name, |_| {});
            self.tidy("simplify");
        }
        has_changed
    }

    /// Ends the pass of this name.
    fn tidy(&mut self, name: &str) {
        let types = self.types;
        self.run(name, |graph| {
            loads::eliminate_loads(graph);
            simplify::simplify(graph, types);
        });
    }

    fn optimise_loops(&mut self, vectors: Vectors) {
        let (types, mut allowance) = (self.types, RESHAPED_NODES);
        self.run("convert diamonds", branches::convert_diamonds);
        for round in 0..=RESHAPING_ROUNDS {
            hoist::hoist_invariants(self.graph);
            self.tidy("hoist invariants");
            if round == RESHAPING_ROUNDS
                || !self.attempt("reshape loops", |graph| reshape::reshape_loops(graph, &mut allowance))
            {
                break;
            }
        }
        let headers = self.run("counted loops", counted::optimise_counted_loops);
        if headers.is_empty() {
            return;
        }
        self.run("replace followers", |graph| simple_loops::replace_followers(graph, &headers));
        self.run("expand", |graph| simplify::expand(graph, types));
        self.run("widen loops", |graph| simple_loops::widen_loops(graph, &headers, vectors));
        self.run("simplify", |graph| simplify::simplify(graph, types));
    }
}
