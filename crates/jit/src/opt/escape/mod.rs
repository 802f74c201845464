//! Partial escape analysis: an object becomes its fields wherever it is only read, written, compared and locked.
//!
//! It may be passed on to a merge or round a loop. If it escapes on rare paths, those allocate it; and if it is named
//! in a frame state, deoptimisation does.

mod candidates;
mod locks;

use rustc_hash::FxHashSet;

use self::candidates::{Candidate, Candidates, Field, examined};
use self::locks::{Held, held_on_entry};
use super::copy::Copier;
use super::editor::narrowing;
use crate::analysis::Cfg;
use crate::ir::*;

/// For each live candidate its fields, in the order of [`Candidate::fields`], or else the object that has been made.
type Contents = Vec<(Value, Vec<Value>)>;

/// A parameter has been added to `block` for this entry of an object's contents.
struct Merge {
    block: Block,
    object: Value,
    index: usize,
}

/// Returns whether anything changed. An object held only by a replaced one is found by the next round.
pub(super) fn replace_scalars(graph: &mut Graph) -> bool {
    if !graph.placed().any(|node| node.op.is_new() || matches!(node.op, Op::Box(_))) {
        return false;
    }
    let cfg = Cfg::new(graph);
    let Some((mut candidates, liveness)) = candidates::find(graph, &cfg) else { return false };
    let mut held = held_on_entry(graph, &cfg, |object| candidates.contains_key(&object)).unwrap_or_else(|locked| {
        candidates.retain(|object, _| !locked.contains(object));
        vec![Held::default(); graph.blocks.len()]
    });
    let mut at_end: Vec<Contents> = vec![Vec::new(); graph.blocks.len()];
    let mut merges = Vec::new();
    // What a predecessor has for an entry. A parameter's entries are those of its input there.
    let arriving = |graph: &Graph, at_end: &[Contents], &Merge { block, object, index }: &Merge, from: Block| {
        let Some(position) = graph[block].params.iter().position(|&param| param == object) else {
            return entries_of(&at_end[from.index()], object)[index];
        };
        let input = graph[graph.terminator(from)].args[position];
        entries_of(&at_end[from.index()], input)[candidates[&input].index_of(candidates[&object].fields[index])]
    };
    for &block in &cfg.order {
        let (mut contents, sources) = (Contents::new(), cfg.predecessors(block));
        let live = [liveness.live_in(block), &graph[block].params].concat();
        for (object, candidate) in live.into_iter().filter_map(|object| Some((object, candidates.get(&object)?))) {
            let is_made = candidate.real.contains(&block) && !candidate.is_made_in(&cfg, block);
            let mut entries = Vec::new();
            for index in 0..if is_made { 1 } else { candidate.fields.len() } {
                let merge = Merge { block, object, index };
                let first = arriving(graph, &at_end, &merge, sources[0]);
                if !cfg.is_header(block) && sources.iter().all(|&from| arriving(graph, &at_end, &merge, from) == first)
                {
                    entries.push(first);
                    continue;
                }
                let (ty, stamp) =
                    if is_made { (Ty::Ref, candidate.maker.stamp) } else { candidate.fields[index].kind() };
                entries.push(graph.add_param(block, ty, stamp));
                merges.push(merge);
            }
            contents.push((object, entries));
        }
        let mut rewriter = Rewriter {
            graph,
            candidates: &candidates,
            block,
            contents,
            held: &mut held[block.index()],
            made: Vec::new(),
        };
        rewriter.rewrite_block(&cfg);
        at_end[block.index()] = rewriter.contents;
    }
    for merge in &merges {
        for &from in cfg.predecessors(merge.block) {
            let (jump, value) = (graph.terminator(from), arriving(graph, &at_end, merge, from));
            graph[jump].args.push(value);
        }
    }
    for &block in &cfg.order {
        graph.retain_params(block, cfg.predecessors(block), |_, param| !candidates.contains_key(&param));
    }
    for &object in candidates.keys() {
        graph[object] = Node::new(Op::Virtual, Ty::Ref, &[]);
    }
    true
}

fn entries_of(contents: &Contents, object: Value) -> &[Value] {
    &contents.iter().find(|entry| entry.0 == object).expect("a live object has contents").1
}

impl Field {
    fn kind(self) -> (Ty, Stamp) {
        (self.ty, if self.ty.is_vector() { Stamp::Any } else { Stamp::loaded(self.access.mem) })
    }
}

impl Candidate {
    fn index_of(&self, field: Field) -> usize {
        self.fields.iter().position(|&other| other == field).expect("every access was recorded")
    }
}

struct Rewriter<'a> {
    graph: &'a mut Graph,
    candidates: &'a Candidates,
    block: Block,
    contents: Contents,
    held: &'a mut Held,
    /// Each live candidate that exists, and the object.
    made: Vec<(Value, Value)>,
}

impl Rewriter<'_> {
    fn rewrite_block(&mut self, cfg: &Cfg) {
        let real = self.contents.iter().filter(|entry| self.candidates[&entry.0].real.contains(&self.block));
        let (mut to_make, made): (Vec<_>, Vec<_>) =
            real.map(|entry| entry.0).partition(|it| self.candidates[it].is_made_in(cfg, self.block));
        self.made = made.into_iter().map(|object| (object, entries_of(&self.contents, object)[0])).collect();
        let mut copier = Copier::new(self.made.clone());
        // Guards in a row share a state, and still do afterwards.
        let mut last_state = None;
        for value in std::mem::take(&mut self.graph[self.block].nodes) {
            copier.rename(self.graph, value);
            if self.absorb(value) {
                last_state = None;
                continue;
            }
            let state = self.graph[value].state;
            if let Some(state) = state {
                let described =
                    last_state.filter(|&(old, _)| old == state).map_or_else(|| self.describe(state), |it| it.1);
                last_state = Some((state, described));
                self.graph[value].state = Some(described);
            }
            self.graph[self.block].nodes.push(value);
            // They follow the checkpoint that the block starts with.
            if !to_make.is_empty() {
                to_make.drain(..).for_each(|object| self.make(object, value, state.expect("a checkpoint has a state")));
                (copier, last_state) = (Copier::new(self.made.clone()), None);
            }
        }
    }

    /// Does to the contents what the node does, and returns whether it goes.
    fn absorb(&mut self, value: Value) -> bool {
        let (node, graph) = (self.graph[value].clone(), &mut *self.graph);
        if let Some(candidate) = self.candidates.get(&value) {
            // A vector is stored before anything reads it.
            let zeros = candidate.fields.iter().map(|it| graph.constant(it.access.mem.ty(), 0));
            self.contents.push((value, if candidate.is_box() { vec![node.args[0]] } else { zeros.collect() }));
            return true;
        }
        let subjects = &node.args[..node.args.len().min(examined(&node).max(1))];
        let Some(candidate) = subjects.iter().find_map(|arg| self.candidates.get(arg)).filter(|_| node.op != Op::Jump)
        else {
            return false;
        };
        if let Some(test) = node.op.test() {
            let (relation, a, b) = match test.relation {
                Relation::Eq => (Relation::Eq, graph.int(0), graph.int((node.args[0] != node.args[1]).into())),
                _ => (Relation::Subtype, graph.class(candidate.class()), node.args[1]),
            };
            graph[value].set_condition(relation.of(a, b).negated_if(test.negated));
            return false;
        }
        let result = match node.op {
            Op::ClassOf => Some(graph.class(candidate.class())),
            Op::Length => candidate.length.map(|length| graph.int(length as i32)),
            Op::KeepAlive => None,
            Op::Lock | Op::Unlock => {
                self.held.apply(&node);
                None
            }
            _ => {
                let field = candidate.field_of(graph, &node).expect("nothing else is done to a candidate");
                let entries =
                    self.contents.iter_mut().find(|entry| entry.0 == node.args[0]).expect("a live object has contents");
                let entry = &mut entries.1[candidate.index_of(field)];
                let previous = *entry;
                if let Some(&stored) = node.args.get(field.access.operands()) {
                    let narrow = narrowing(graph, field.access.mem, stored).filter(|_| !field.ty.is_vector());
                    *entry = narrow.map_or(stored, |narrow| graph.append(self.block, narrow));
                }
                Some(previous).filter(|_| node.ty != Ty::Void)
            }
        };
        result.inspect(|&result| graph.replace(value, result));
        true
    }

    /// Allocates and fills the object.
    fn make(&mut self, object: Value, checkpoint: Value, state: StateId) {
        let (candidate, entries) = (&self.candidates[&object], entries_of(&self.contents, object).to_vec());
        let state = Copier::new(self.made.clone()).state(self.graph, state);
        let mut maker = candidate.maker.clone().with_state(self.describe(state), self.graph[checkpoint].site);
        if candidate.is_box() {
            maker.args[0] = entries[0];
        }
        let (graph, block) = (&mut *self.graph, self.block);
        let made = graph.append(block, maker);
        for (&Field { key, access, ty }, value) in candidate.fields.iter().zip(entries).filter(|_| !candidate.is_box())
        {
            let store = match access.place {
                _ if graph.as_const(value) == Some(0) => continue,
                place if ty.is_vector() => Node::new(Op::VectorStore(place), Ty::Void, &[made, value]),
                Place::Element => Node::new(Op::Store(access), Ty::Void, &[made, graph.int(key as i32), value]),
                _ => Node::new(Op::Store(access), Ty::Void, &[made, value]),
            };
            graph.append(block, store);
        }
        self.made.push((object, made));
        self.contents.retain(|entry| entry.0 != object);
        self.contents.push((object, vec![made]));
    }

    /// A copy of `state` that lists the content of each candidate that it names.
    fn describe(&mut self, state: StateId) -> StateId {
        let (graph, mut seen) = (&*self.graph, FxHashSet::default());
        let named = graph.frames(Some(state)).flat_map(|frame| graph[frame].values());
        let objects: Vec<_> = named
            .filter(|value| self.candidates.contains_key(value) && seen.insert(*value))
            .map(|id| {
                let candidate = &self.candidates[&id];
                let fields = candidate.fields.iter().zip(entries_of(&self.contents, id));
                let fields = fields.map(|(field, &value)| (field.key, field.access.mem, value)).collect();
                let (class, length, is_box) = (candidate.class(), candidate.length, candidate.is_box());
                VirtualObject { id, class, length, fields, locks: self.held.count(id), is_box }
            })
            .collect();
        if objects.is_empty() {
            return state;
        }
        let mut copy = graph[state].clone();
        copy.objects.extend(objects);
        self.graph.add_state(copy)
    }
}
