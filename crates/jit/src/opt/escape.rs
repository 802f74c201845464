//! Escape analysis: an object that is only read, written, locked and named in frame states becomes its fields.
//!
//! The analysis ignores control flow. That loses little, because paths that never ran are not in the graph: an object
//! that escapes only on such a path is allocated when the code deoptimises.

use rustc_hash::{FxHashMap, FxHashSet};

use super::editor::narrowing;
use super::locks::{Held, held_on_entry};
use crate::analysis::{Cfg, Liveness};
use crate::ir::*;

/// The longest array that is replaced by its elements.
const MAX_LENGTH: i64 = 16;

struct Candidate {
    class: ClassId,
    length: Option<u32>,
    /// The fields or elements that the code touches.
    fields: Vec<(u32, Mem)>,
    is_box: bool,
}

impl Candidate {
    fn new(class: ClassId, length: Option<u32>) -> Candidate {
        Candidate { class, length, fields: Vec::new(), is_box: false }
    }
}

/// The fields of each live candidate, in the order of [`Candidate::fields`].
type Contents = Vec<(Value, Vec<Value>)>;

/// Returns whether anything changed. An object held only by a replaced one is found by the next round.
pub(super) fn replace_scalars(graph: &mut Graph) -> bool {
    let cfg = Cfg::new(graph);
    let mut candidates = find_candidates(graph, &cfg);
    if candidates.is_empty() {
        return false;
    }
    let mut held = held_on_entry(graph, &cfg, |object| candidates.contains_key(&object)).unwrap_or_else(|locked| {
        candidates.retain(|object, _| !locked.contains(object));
        vec![Held::default(); graph.blocks.len()]
    });
    let liveness = Liveness::new(graph, &cfg, |value| candidates.contains_key(&value));
    let mut at_end: Vec<Contents> = vec![Vec::new(); graph.blocks.len()];
    let mut merges = Vec::new();
    for &block in &cfg.order {
        let mut contents = Contents::new();
        for &object in liveness.live_in(block) {
            let mut fields = fields_of(&at_end[cfg.predecessors(block)[0].index()], object).to_vec();
            for (index, field) in fields.iter_mut().enumerate() {
                let differs = |from: &Block| fields_of(&at_end[from.index()], object)[index] != *field;
                if cfg.is_header(block) || cfg.predecessors(block).iter().any(differs) {
                    let mem = candidates[&object].fields[index].1;
                    *field = graph.add_param(block, mem.ty(), Stamp::loaded(mem));
                    merges.push((block, object, index));
                }
            }
            contents.push((object, fields));
        }
        rewrite_block(graph, &candidates, block, &mut contents, &mut held[block.index()]);
        at_end[block.index()] = contents;
    }
    for (block, object, index) in merges {
        for &from in cfg.predecessors(block) {
            let jump = graph.terminator(from);
            graph[jump].args.push(fields_of(&at_end[from.index()], object)[index]);
        }
    }
    for &object in candidates.keys() {
        graph[object] = Node::new(Op::Virtual, Ty::Ref, &[]);
    }
    graph.resolve_all();
    true
}

fn fields_of(contents: &Contents, object: Value) -> &[Value] {
    &contents.iter().find(|entry| entry.0 == object).expect("a live object has contents").1
}

fn find_candidates(graph: &Graph, cfg: &Cfg) -> FxHashMap<Value, Candidate> {
    let mut candidates = FxHashMap::default();
    for &value in cfg.order.iter().flat_map(|&block| &graph[block].nodes) {
        let node = &graph[value];
        let mut escaping = &node.args[..];
        match node.op {
            Op::New(class) => drop(candidates.insert(value, Candidate::new(class, None))),
            Op::Box(Access { place: Place::Field(class, offset), mem, .. }) => {
                candidates.insert(value, Candidate { class, length: None, fields: vec![(offset, mem)], is_box: true });
            }
            // Other threads can lock a cached box.
            Op::Lock | Op::Unlock if candidates.get(&node.args[0]).is_some_and(|object| !object.is_box) => {
                escaping = &[]
            }
            Op::NewArray(class, _) if let Some(length @ 0..=MAX_LENGTH) = graph.as_const(node.args[0]) => {
                candidates.insert(value, Candidate::new(class, Some(length as u32)));
            }
            Op::Load(access) | Op::Store(access) => {
                if let Some(candidate) = candidates.get_mut(&node.args[0])
                    && let Some(key) = field_key(graph, node, access, candidate)
                {
                    if !candidate.fields.contains(&(key, access.mem)) {
                        candidate.fields.push((key, access.mem));
                    }
                    escaping = &node.args[access.operands()..];
                }
            }
            _ => {}
        }
        for value in escaping {
            candidates.remove(value);
        }
    }
    candidates
}

fn field_key(graph: &Graph, node: &Node, access: Access, candidate: &Candidate) -> Option<u32> {
    match (access.place, candidate.length) {
        (Place::Field(_, offset), None) => Some(offset),
        (Place::Element, Some(length)) => {
            u32::try_from(graph.as_const(node.args[1])?).ok().filter(|&index| index < length)
        }
        _ => None,
    }
}

fn rewrite_block(
    graph: &mut Graph,
    candidates: &FxHashMap<Value, Candidate>,
    block: Block,
    contents: &mut Contents,
    held: &mut Held,
) {
    // Guards in a row share a state, and still do afterwards.
    let mut last_state = None;
    for value in std::mem::take(&mut graph[block].nodes) {
        let node = graph[value].clone();
        if let Some(candidate) = candidates.get(&value) {
            let zeros = candidate.fields.iter().map(|field| graph.constant(field.1.ty(), 0));
            contents.push((value, if candidate.is_box { vec![node.args[0]] } else { zeros.collect() }));
        } else if matches!(node.op, Op::Lock | Op::Unlock) && candidates.contains_key(&node.args[0]) {
            held.apply(&node);
            last_state = None;
        } else if let Op::Load(access) | Op::Store(access) = node.op
            && let Some(candidate) = candidates.get(&node.args[0])
        {
            let key = field_key(graph, &node, access, candidate);
            let index = candidate.fields.iter().position(|&field| Some(field.0) == key && field.1 == access.mem);
            let fields = contents.iter_mut().find(|entry| entry.0 == node.args[0]).expect("a live object has contents");
            let field = &mut fields.1[index.expect("every access was recorded")];
            if let Some(&stored) = node.args.get(access.operands()) {
                *field = narrowing(graph, access.mem, stored).map_or(stored, |narrow| graph.append(block, narrow));
                last_state = None;
            } else {
                graph.replace(value, *field);
            }
        } else {
            if let Some(state) = node.state {
                let described = match last_state {
                    Some((old, new)) if old == state => new,
                    _ => describe(graph, candidates, contents, held, state),
                };
                last_state = Some((state, described));
                graph[value].state = Some(described);
            }
            graph[block].nodes.push(value);
        }
    }
}

/// A copy of `state` that lists the content of each candidate that it names.
fn describe(
    graph: &mut Graph,
    candidates: &FxHashMap<Value, Candidate>,
    contents: &Contents,
    held: &Held,
    state: StateId,
) -> StateId {
    let mut seen = FxHashSet::default();
    let named = graph.frames(Some(state)).flat_map(|frame| graph[frame].values());
    let objects: Vec<_> = named
        .filter(|value| candidates.contains_key(value) && seen.insert(*value))
        .map(|id| {
            let Candidate { class, length, ref fields, is_box } = candidates[&id];
            let fields = fields.iter().zip(fields_of(contents, id)).map(|(&(key, mem), &value)| (key, mem, value));
            VirtualObject { id, class, length, fields: fields.collect(), locks: held.count(id), is_box }
        })
        .collect();
    if objects.is_empty() {
        return state;
    }
    let mut copy = graph[state].clone();
    copy.objects.extend(objects);
    graph.add_state(copy)
}
