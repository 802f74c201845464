//! Which calls are inlined, and how.

use std::rc::Rc;

use super::flow::Flow;
use super::{Builder, Step, survive};
use crate::ir::*;
use crate::knowledge::{Annotation, Method, MethodKind, layout};

/// Bytecode sizes up to which a method is inlined anywhere, where it runs at all, and where it is hot.
const TRIVIAL_SIZE: usize = 10;
const SMALL_SIZE: usize = 35;
const HOT_SIZE: usize = 325;
/// Calls for each entry to the compiled method that make a site warm, and hot.
const WARM: f32 = 0.01;
const HOT: f32 = 0.15;
/// A method whose own compilation took more nodes than this is called.
const BIG_CALLEE: usize = 500;
/// Graph sizes up to which hot, small and forced methods are inlined.
const HOT_BUDGET: usize = 2500;
const SMALL_BUDGET: usize = 5000;
const FORCED_BUDGET: usize = 20_000;
/// The first two for a draft.
const DRAFT_HOT_BUDGET: usize = 120;
const DRAFT_SMALL_BUDGET: usize = 400;
/// Depths, without and with the methods whose inlining is forced.
const MAX_DEPTH: usize = 14;
const MAX_FORCED_DEPTH: usize = 48;
/// How often a method may be inlined into itself.
const MAX_RECURSION: usize = 1;
/// A small method may be inlined into itself this often, while the graph is tiny.
const MAX_SMALL_RECURSION: usize = 3;
const RECURSION_BUDGET: usize = 250;
/// What each argument that is constant or new adds to the sizes for a hot call, as a share of them.
const ARGUMENT_BONUS: f32 = 0.5;
const MAX_BONUS_ARGUMENTS: usize = 3;

/// Method handles and lambdas only cost nothing if all their plumbing is inlined.
fn is_forced(method: Method) -> bool {
    let is_lambda = method.class().is_hidden() && method.code_size() <= SMALL_SIZE;
    method.has(Annotation::ForceInline) || method.has(Annotation::LambdaForm) || is_lambda
}

fn makes_exception(method: Method) -> bool {
    let mut ancestry = std::iter::successors(Some(method.class()), |class| class.superclass());
    method.is_constructor() && ancestry.any(|class| class.name() == b"java/lang/Throwable")
}

impl Builder<'_, '_> {
    /// `share` is the part of the current block's executions that reach the call.
    pub(super) fn is_worth_inlining(&self, method: Method, args: &[Value], share: f32) -> bool {
        let is_barred = method.has(Annotation::DontInline) || method.has(Annotation::ReservedStackAccess);
        if method.kind() != MethodKind::Bytecode
            || is_barred
            || self.scopes.len() > MAX_FORCED_DEPTH
            || !self.knowledge.has_stack()
        {
            return false;
        }
        let (size, nodes, frequency) = (method.code_size(), self.editor.graph.nodes.len(), self.frequency() * share);
        let recursion = self.scopes.iter().filter(|scope| scope.method == method).count();
        if is_forced(method)
            && (recursion <= MAX_RECURSION || method.has(Annotation::LambdaForm) || method.class().is_hidden())
        {
            return nodes < FORCED_BUDGET;
        }
        let most = if size <= 2 * SMALL_SIZE && nodes < RECURSION_BUDGET { MAX_SMALL_RECURSION } else { MAX_RECURSION };
        if recursion > most || self.scopes.iter().filter(|scope| !is_forced(scope.method)).count() > MAX_DEPTH {
            return false;
        }
        if size <= TRIVIAL_SIZE && nodes < FORCED_BUDGET && !makes_exception(method) {
            return true;
        }
        // Inlining may let a new object stay unallocated, and a constant decide branches and calls.
        let gains = |&&arg: &&Value| self.editor.graph[arg].op.is_new() || self.editor.graph[arg].op.is_constant();
        let bonus = 1.0 + ARGUMENT_BONUS * args.iter().filter(gains).count().min(MAX_BONUS_ARGUMENTS) as f32;
        let [limit, hot_size] = [BIG_CALLEE, HOT_SIZE].map(|size| (size as f32 * bonus) as usize);
        let is_hot = frequency >= HOT && method.is_profiled();
        if frequency < WARM || method.compiled_size() > limit || (makes_exception(method) && !is_hot) {
            return false;
        }
        (size <= SMALL_SIZE && nodes < SMALL_BUDGET) || (is_hot && size <= hot_size && nodes < HOT_BUDGET)
    }

    /// Whether a draft has no room for a method that is worth inlining.
    fn exceeds_draft(&self, method: Method) -> bool {
        let budget = if method.code_size() <= SMALL_SIZE { DRAFT_SMALL_BUDGET } else { DRAFT_HOT_BUDGET };
        self.knowledge.draft_until().is_some()
            && !self.has_long_loop
            && self.editor.graph.nodes.len() >= budget
            && method.code_size() > TRIVIAL_SIZE
            && !is_forced(method)
    }

    /// Makes a draft count its calls as the interpreter does, and deoptimise when it has had enough of them.
    pub(super) fn count_calls_of_draft(&mut self) {
        let Some(limit) = self.knowledge.draft_until().filter(|_| self.is_draft) else { return };
        let record = self.method(self.knowledge.entry().0);
        let graph = &mut self.editor.graph;
        let Node { state, site, .. } = graph[graph[Graph::ENTRY].nodes[0]];
        let (one, limit) = (graph.int(1), graph.int(limit as i32));
        let counter = Access::plain(Place::Vm(layout::INVOCATIONS as i32), Mem::I32);
        let calls = graph.add(Node::new(Op::Load(counter), Ty::Int, &[record]));
        let below = Op::Guard(Test { relation: Relation::Below, negated: false }, Reason::Hot);
        let guard = graph.add(Node { state, site, ..Node::new(below, Ty::Void, &[calls, limit]) });
        let more = graph.add(Node::new(Op::Binary(Binary::Add), Ty::Int, &[calls, one]));
        let store = graph.add(Node::new(Op::Store(counter), Ty::Void, &[record, more]));
        graph[Graph::ENTRY].nodes.splice(1..1, [calls, guard, more, store]);
    }

    pub(super) fn flow_to_inline(&mut self, method: Method, args: &[Value]) -> Option<Rc<Flow>> {
        if !self.is_worth_inlining(method, args, 1.0) {
            return None;
        }
        if self.exceeds_draft(method) {
            self.is_draft = true;
            return None;
        }
        self.flows.entry(method).or_insert_with(|| Flow::new(method, None).ok().map(Rc::new)).clone()
    }

    pub(super) fn inline(&mut self, method: Method, flow: Rc<Flow>, args: &[Value]) -> Step<Option<Value>> {
        self.knowledge.note_inlined(method);
        self.knowledge.note_absorbed(method);
        let during_call = self.state(Resume::After);
        let frame = self.push_scope(method, flow, Some(during_call));
        if !method.is_static() {
            let stamp = self.receiver_stamp(method);
            self.editor.refine(args[0], stamp);
        }
        self.start_method(args)?;
        let scope = self.read_scope(0)?;
        self.frame = frame;
        if let Some(Some(exception)) = survive(self.join(scope.throws))? {
            survive(self.throw(exception))?;
        }
        self.join(scope.returns)
    }
}
