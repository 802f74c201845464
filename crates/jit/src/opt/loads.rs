//! Replaces a load with the value that an earlier load or store of the same place had.

use rustc_hash::FxHashSet;

use super::editor::narrowing;
use crate::analysis::{Cfg, Dominators, Loop, Loops};
use crate::ir::*;

/// The most places whose content is remembered at once, which keeps the pass linear.
const MAX_KNOWN: usize = 48;

/// Two accesses can touch the same memory only if they agree in this.
type Alias = (Place, Mem);

#[derive(Clone, Copy, PartialEq)]
struct Known {
    alias: Alias,
    object: Value,
    index: Option<Value>,
    value: Value,
}

impl Known {
    fn is_number_in_field(&self) -> bool {
        self.index.is_none() && self.alias.1 != Mem::Ref
    }

    /// The value that `others` have for the same field.
    fn among(&self, others: &[Known]) -> Option<Value> {
        others.iter().find(|other| (other.alias, other.object) == (self.alias, self.object)).map(|other| other.value)
    }
}

/// What a loop may write.
#[derive(Default)]
pub(super) struct Writes {
    pub(super) everything: bool,
    elements: bool,
    numbers: bool,
    aliases: FxHashSet<Alias>,
}

impl Writes {
    pub(super) fn of(graph: &Graph, body: &Loop) -> Writes {
        let mut writes = Writes::default();
        for op in body.blocks.iter().flat_map(|&block| &graph[block].nodes).map(|&value| graph[value].op) {
            writes.add_clobbers(op);
            if let Op::Store(access) = op {
                writes.aliases.insert((access.place, access.mem));
            }
        }
        writes
    }

    fn add_clobbers(&mut self, op: Op) {
        self.everything |= op.clobbers_memory();
        self.elements |= op.clobbers_elements();
        self.numbers |= op.clobbers_numbers();
    }

    pub(super) fn includes(&self, graph: &Graph, alias @ (place, mem): Alias) -> bool {
        (self.everything && !graph.final_fields.contains(&place))
            || (place == Place::Element && (self.elements || (self.numbers && mem != Mem::Ref)))
            || self.aliases.contains(&alias)
    }
}

/// The caller resolves the uses of the loads that it replaces.
pub(super) fn eliminate_loads(graph: &mut Graph, cfg: &Cfg, dominators: &Dominators) {
    let has_loops = cfg.order.iter().any(|&block| cfg.is_header(block));
    let loops = has_loops.then(|| Loops::new(cfg, dominators));
    let mut at_end: Vec<Vec<Known>> = vec![Vec::new(); graph.blocks.len()];
    let mut carried = Vec::new();
    for &block in &cfg.order {
        let mut earlier = cfg.predecessors(block).iter().filter(|&&from| !cfg.retreats(from, block));
        let mut known = earlier.next().map_or(Vec::new(), |&from| {
            // Only the last successor of a branch can do without a copy: what ends in a jump may be asked again.
            let sides = &graph[from].successors;
            let is_last = sides.len() == 2 && sides.iter().all(|&side| cfg.position(side) <= cfg.position(block));
            if is_last { std::mem::take(&mut at_end[from.index()]) } else { at_end[from.index()].clone() }
        });
        let is_in_loop = loops.as_ref().is_some_and(|loops| loops.enclosing(block).next().is_some());
        if cfg.predecessors(block).len() > 1 {
            known.retain_mut(|entry| {
                earlier.clone().all(|from| at_end[from.index()].contains(entry))
                    || (is_in_loop
                        && !cfg.is_header(block)
                        && merge(graph, (block, cfg.predecessors(block)), &at_end, entry))
            });
        }
        if let Some(body) = loops.as_ref().and_then(|loops| Some(&loops.all[loops.headed_by(block)?])) {
            let writes = Writes::of(graph, body);
            // A number in a field that only the loop's own stores change goes round it as a parameter.
            known.retain_mut(|entry| {
                let is_carried =
                    !writes.everything && entry.is_number_in_field() && writes.aliases.contains(&entry.alias);
                if is_carried {
                    entry.value = graph.add_param(block, entry.alias.1.ty(), Stamp::loaded(entry.alias.1));
                    carried.push((block, *entry));
                }
                is_carried || !writes.includes(graph, entry.alias)
            });
        } else if cfg.is_header(block) {
            known.clear();
        }
        let mut nodes = std::mem::take(&mut graph[block].nodes);
        nodes.retain(|&value| visit(graph, &mut known, value));
        graph[block].nodes = nodes;
        at_end[block.index()] = known;
    }
    for (header, entry @ Known { alias: (place, mem), object, .. }) in carried {
        for &from in cfg.predecessors(header) {
            let value = entry.among(&at_end[from.index()]).unwrap_or_else(|| {
                let load = graph.add(Node::new(Op::Load(Access::plain(place, mem)), mem.ty(), &[object]));
                graph.insert_last(from, load);
                load
            });
            let jump = graph.terminator(from);
            graph[jump].args.push(value);
        }
    }
}

/// Gives a merge a parameter for a number in a field, if each predecessor knows one, and returns whether it did.
fn merge(
    graph: &mut Graph,
    (block, predecessors): (Block, &[Block]),
    at_end: &[Vec<Known>],
    entry: &mut Known,
) -> bool {
    let values = predecessors.iter().map(|from| entry.among(&at_end[from.index()]));
    let Some(values) = entry.is_number_in_field().then(|| values.collect::<Option<Args>>()).flatten() else {
        return false;
    };
    for (&from, value) in predecessors.iter().zip(values) {
        let jump = graph.terminator(from);
        graph[jump].args.push(value);
    }
    entry.value = graph.add_param(block, entry.alias.1.ty(), Stamp::loaded(entry.alias.1));
    true
}

/// Returns whether the node stays.
fn visit(graph: &mut Graph, known: &mut Vec<Known>, value: Value) -> bool {
    graph.resolve_args(value);
    let op = graph[value].op;
    if op.clobbers_memory() || op.clobbers_elements() || op.clobbers_numbers() {
        let mut writes = Writes::default();
        writes.add_clobbers(op);
        known.retain(|entry| !writes.includes(graph, entry.alias));
        return true;
    }
    let (Op::Load(access) | Op::Store(access)) = op else { return true };
    let args = &graph[value].args;
    if !matches!(access.place, Place::Field(..) | Place::Element) && graph[args[0]].op != Op::Thread {
        return true;
    }
    let index = (access.place == Place::Element).then(|| args[1]);
    let mut entry = Known { alias: (access.place, access.mem), object: args[0], index, value };
    if let Op::Store(_) = op {
        entry.value = args[access.operands()];
        known.retain(|other| !may_overlap(graph, other, &entry));
        if narrowing(graph, access.mem, entry.value).is_some() {
            return true;
        }
    } else if let Some(earlier) = known.iter().find(|other| Known { value, ..**other } == entry) {
        graph.replace(value, earlier.value);
        return false;
    }
    if known.len() == MAX_KNOWN {
        known.remove(0);
    }
    known.push(entry);
    true
}

fn may_overlap(graph: &Graph, a: &Known, b: &Known) -> bool {
    // An object that was made after the method's arguments came is none of them, nor a constant.
    let is_new = |value: Value| graph[value].op.is_new();
    let is_other =
        |value: Value| is_new(value) || graph[value].op.is_constant() || graph[Graph::ENTRY].params.contains(&value);
    let distinct_objects =
        a.object != b.object && ((is_new(a.object) && is_other(b.object)) || (is_new(b.object) && is_other(a.object)));
    let distinct_indices = a.index.zip(b.index).is_some_and(|(i, j)| {
        let (i, j) = (split_offset(graph, i), split_offset(graph, j));
        i.0 == j.0 && i.1 != j.1
    });
    a.alias == b.alias && !distinct_objects && !distinct_indices
}

/// An index as a variable part and a constant.
fn split_offset(graph: &Graph, index: Value) -> (Option<Value>, i64) {
    let node = &graph[index];
    match node.op {
        Op::Const(offset) => (None, offset),
        Op::Binary(Binary::Add) if let Some(offset) = graph.as_const(node.args[1]) => (Some(node.args[0]), offset),
        _ => (Some(index), 0),
    }
}
