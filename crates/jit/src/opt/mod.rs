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
mod learnt;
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
    /// Whether the passes that copy states are left out.
    is_heavy: bool,
    /// Whether no pass has changed the graph since it was simplified.
    is_simplified: bool,
}

/// Optimises `graph`, and shows it to `observe` after each pass.
pub(crate) fn optimise(graph: &mut Graph, types: &dyn Types, vectors: Vectors, observe: &mut dyn FnMut(&str, &Graph)) {
    let mut pipeline = Pipeline { graph, types, observe, is_heavy: false, is_simplified: false };
    pipeline.tidy("build");
    for _ in 0..THREADING_ROUNDS {
        if !pipeline.attempt("thread jumps", |graph| threading::thread_jumps(graph, types)) {
            break;
        }
    }
    pipeline.replace_scalars();
    let changes_loops = pipeline.has(|op| matches!(op, Op::Poll(Poll::Loop { .. }))) && !pipeline.is_heavy;
    // An object often escapes only on a cold path that has now left the loop's hot one.
    if changes_loops && pipeline.reshape_loops() && pipeline.replace_scalars() {
        pipeline.hoist();
    }
    if pipeline.has(|op| matches!(op, Op::Box(_) | Op::Checkpoint)) {
        let has_boxes = boxes::expand_boxes(pipeline.graph);
        pipeline.finish("expand boxes", pipeline.is_simplified && !has_boxes);
        if changes_loops && pipeline.run_if("convert diamonds", branches::convert_diamonds) {
            pipeline.hoist();
        }
    }
    if changes_loops {
        pipeline.optimise_counted_loops(vectors);
    }
    if vectors.0.is_some() && pipeline.has(Op::is_on_vectors) {
        pipeline.run("outline", |graph| outline::outline(graph, vectors));
    }
    pipeline.run_if("convert diamonds", branches::convert_diamonds);
    if changes_loops {
        pipeline.run_if("rotate loops", rotate::rotate_loops);
    }
    if !pipeline.is_simplified || simplify::divides_by_constant(pipeline.graph) {
        pipeline.run("expand", |graph| simplify::expand(graph, types));
    }
}

impl Pipeline<'_> {
    fn has(&self, wanted: impl Fn(Op) -> bool) -> bool {
        self.graph.placed().any(|node| wanted(node.op))
    }

    /// Ends the pass of this name.
    fn finish(&mut self, name: &str, is_simplified: bool) {
        clean::clean(self.graph);
        (self.observe)(name, self.graph);
        self.is_simplified = is_simplified;
    }

    /// Ends the pass of this name by simplifying what it has left.
    fn tidy(&mut self, name: &str) {
        simplify::simplify_with_loads(self.graph, self.types);
        self.finish(name, true);
        self.is_heavy = has_heavy_states(self.graph);
    }

    fn run<R>(&mut self, name: &str, pass: impl FnOnce(&mut Graph) -> R) -> R {
        let result = pass(self.graph);
        self.finish(name, false);
        result
    }

    /// Runs a pass that says whether it changed anything.
    fn run_if(&mut self, name: &str, pass: impl FnOnce(&mut Graph) -> bool) -> bool {
        pass(self.graph) && self.run(name, |_| true)
    }

    /// Runs a pass that copies states, and says whether it changed anything.
    fn attempt(&mut self, name: &str, pass: impl FnOnce(&mut Graph) -> bool) -> bool {
        let has_changed = !self.is_heavy && pass(self.graph);
        if has_changed {
            self.tidy(name);
        }
        has_changed
    }

    /// Says whether any object was taken apart.
    fn replace_scalars(&mut self) -> bool {
        (0..ESCAPE_ROUNDS).take_while(|_| self.attempt("replace scalars", escape::replace_scalars)).count() > 0
    }

    fn hoist(&mut self) {
        if hoist::hoist_invariants(self.graph) || !self.is_simplified {
            self.tidy("hoist invariants");
        }
    }

    /// Says whether any loop was copied.
    fn reshape_loops(&mut self) -> bool {
        let mut allowance = RESHAPED_NODES;
        self.run_if("convert diamonds", branches::convert_diamonds);
        for round in 0..=RESHAPING_ROUNDS {
            self.hoist();
            if round == RESHAPING_ROUNDS
                || !self.attempt("reshape loops", |graph| reshape::reshape_loops(graph, &mut allowance))
            {
                break;
            }
        }
        allowance < RESHAPED_NODES
    }

    fn optimise_counted_loops(&mut self, vectors: Vectors) {
        let types = self.types;
        let headers = self.run("counted loops", counted::optimise_counted_loops);
        if headers.is_empty() {
            return;
        }
        self.run("replace followers", |graph| {
            simple_loops::replace_followers(graph, &headers);
            simplify::expand(graph, types);
        });
        if self.run_if("widen loops", |graph| simple_loops::widen_loops(graph, &headers, vectors)) {
            self.run("simplify", |graph| simplify::simplify(graph, types));
        }
    }
}
