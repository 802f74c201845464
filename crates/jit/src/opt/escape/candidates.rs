//! Which objects can be taken apart, and from which blocks on each must exist after all.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use crate::analysis::{Cfg, Liveness};
use crate::ir::*;

/// The longest array that is replaced by its elements.
const MAX_LENGTH: i64 = 64;
/// An allocation moves to at most so many places, which together run at most this share as often.
const MAX_SITES: usize = 6;
const MAX_SHARE: f32 = 0.75;

/// A field, an element, or all the elements as one vector.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Field {
    /// The offset of a field, or the index of an element.
    pub(super) key: u32,
    pub(super) access: Access,
    pub(super) ty: Ty,
}

/// An allocation, or a parameter that takes over one from each of its block's predecessors.
pub(super) struct Candidate {
    /// A node that makes such an object.
    pub(super) maker: Node,
    pub(super) length: Option<u32>,
    /// Those that the code touches.
    pub(super) fields: Vec<Field>,
    /// The blocks in which it exists.
    pub(super) real: FxHashSet<Block>,
    home: Block,
    /// The blocks that need the object itself.
    escapes: Vec<Block>,
    is_locked: bool,
}

pub(super) type Candidates = BTreeMap<Value, Candidate>;

/// An argument of the jump that ends a block, and its parameter.
struct Flow {
    from: Block,
    input: Value,
    param: Value,
}

impl Candidate {
    fn new(graph: &Graph, maker: &Node, home: Block) -> Option<Candidate> {
        let (length, fields) = match maker.op {
            Op::New(_) => (None, Vec::new()),
            Op::Box(access @ Access { place: Place::Field(_, key), mem, .. }) => {
                (None, vec![Field { key, access, ty: mem.ty() }])
            }
            Op::NewArray(..) => {
                (Some(graph.as_const(maker.args[0]).filter(|it| (0..=MAX_LENGTH).contains(it))? as u32), Vec::new())
            }
            _ => return None,
        };
        let (real, escapes) = Default::default();
        Some(Candidate { maker: maker.clone(), length, fields, real, home, escapes, is_locked: false })
    }

    pub(super) fn class(&self) -> ClassId {
        match self.maker.op {
            Op::New(class) | Op::NewArray(class, _) | Op::Box(Access { place: Place::Field(class, _), .. }) => class,
            op => unreachable!("{op:?} makes nothing"),
        }
    }

    pub(super) fn is_box(&self) -> bool {
        matches!(self.maker.op, Op::Box(_))
    }

    /// The field that a node touches, given that its first operand is the object.
    pub(super) fn field_of(&self, graph: &Graph, node: &Node) -> Option<Field> {
        let (access, ty) = match (node.op, self.maker.op) {
            (Op::Load(access) | Op::Store(access) | Op::Atomic(access, Update::Exchange), _) => {
                (access, access.mem.ty())
            }
            (Op::VectorLoad(place @ Place::Fixed(_)), Op::NewArray(_, mem)) => (Access::plain(place, mem), node.ty),
            (Op::VectorStore(place @ Place::Fixed(_)), Op::NewArray(_, mem)) => {
                (Access::plain(place, mem), graph[node.args[1]].ty)
            }
            _ => return None,
        };
        let key = match (access.place, self.length) {
            (Place::Field(_, offset), None) => offset,
            (Place::Element, Some(length)) => {
                u32::try_from(graph.as_const(node.args[1])?).ok().filter(|&index| index < length)?
            }
            _ if ty.is_vector() => 0,
            _ => return None,
        };
        Some(Field { key, access: Access::plain(access.place, access.mem), ty })
    }

    /// Returns false if the field overlaps another.
    fn add_field(&mut self, field: Field) -> bool {
        let overlaps = |other: &Field| other.key == field.key || other.ty.is_vector() || field.ty.is_vector();
        match self.fields.iter().find(|other| overlaps(other)) {
            Some(other) => *other == field,
            // It is read as another class, on a path that a test of its class will rule out.
            None if self.is_box() => false,
            None => {
                self.fields.push(field);
                true
            }
        }
    }

    /// Whether it is made at the start of this block.
    pub(super) fn is_made_in(&self, cfg: &Cfg, block: Block) -> bool {
        self.real.contains(&block) && !self.real.contains(&cfg.predecessors(block)[0])
    }

    /// Works out where it must exist: from the last checkpoint before each escape, for as long as it is live. Returns
    /// whether that is worth it.
    fn spread(&mut self, graph: &Graph, cfg: &Cfg, is_live: impl Fn(Block) -> bool) -> bool {
        if self.escapes.is_empty() {
            return true;
        }
        while let Some(block) = self.escapes.pop() {
            if block == self.home || self.is_locked {
                return false;
            }
            if self.real.insert(block) {
                for &next in graph[block].successors.iter().filter(|&&next| is_live(next)) {
                    self.escapes.extend(cfg.predecessors(next).iter().chain([&next]));
                }
                if graph[graph[block].nodes[0]].op != Op::Checkpoint || cfg.is_header(block) {
                    self.escapes.extend(cfg.predecessors(block));
                }
            }
        }
        let mut sites: Vec<Block> = self.real.iter().copied().filter(|&block| self.is_made_in(cfg, block)).collect();
        sites.sort_unstable();
        let frequency: f32 = sites.iter().map(|&block| graph[block].frequency).sum();
        sites.len() <= MAX_SITES && frequency <= MAX_SHARE * graph[self.home].frequency
    }
}

/// The operands of a node that only asks which object each is, or of what class.
pub(super) fn examined(node: &Node) -> usize {
    match (node.op, node.op.test().map(|test| test.relation)) {
        (_, Some(Relation::Eq)) => 2,
        (Op::ClassOf | Op::Length | Op::KeepAlive, _) | (_, Some(Relation::InstanceOf | Relation::Castable)) => 1,
        _ => 0,
    }
}

pub(super) fn find(graph: &Graph, cfg: &Cfg) -> Option<(Candidates, Liveness)> {
    let (mut candidates, mut flows) = (Candidates::new(), Vec::new());
    for &block in &cfg.order {
        for &value in &graph[block].nodes {
            candidates.extend(Candidate::new(graph, &graph[value], block).map(|candidate| (value, candidate)));
            note_uses(graph, &mut candidates, block, &graph[value]);
        }
        let Node { op: Op::Jump, args, .. } = &graph[graph.terminator(block)] else { continue };
        let next = graph[block].successors[0];
        for (&input, &param) in args.iter().zip(&graph[next].params).filter(|it| graph[*it.0].ty == Ty::Ref) {
            flows.push(Flow { from: block, input, param });
            if let Some(first) = candidates.get(&input).filter(|_| cfg.predecessors(next)[0] == block) {
                candidates.extend(Candidate::new(graph, &first.maker, next).map(|candidate| (param, candidate)));
            }
        }
    }
    candidates.retain(|_, candidate| !candidate.escapes.contains(&candidate.home));
    if candidates.is_empty() {
        return None;
    }
    let liveness = Liveness::new(graph, cfg, |value| candidates.contains_key(&value));
    let is_live = |object, block| liveness.live_in(block).binary_search(&object).is_ok();
    loop {
        let (count, mut has_grown) = (candidates.len(), false);
        for &Flow { from, input, param } in &flows {
            // The parameter must be the only name that the object goes on under.
            let (jump, next) = (&graph[graph.terminator(from)], graph[from].successors[0]);
            let is_alone = !is_live(input, next) && jump.args.iter().filter(|&&arg| arg == input).count() == 1;
            match is_alone.then(|| share_fields(&mut candidates, from, input, param)).flatten() {
                Some(grew) => has_grown |= grew,
                None => {
                    candidates.remove(&param);
                    candidates.entry(input).and_modify(|input| input.escapes.push(from));
                }
            }
        }
        let real = |candidates: &Candidates| candidates.values().map(|it| it.real.len()).sum::<usize>();
        let before = real(&candidates);
        candidates.retain(|&object, candidate| candidate.spread(graph, cfg, |block| is_live(object, block)));
        if candidates.len() == count && real(&candidates) == before && !has_grown {
            return (count > 0).then_some((candidates, liveness));
        }
    }
}

fn note_uses(graph: &Graph, candidates: &mut Candidates, block: Block, node: &Node) {
    let is_compared_with_null = || node.args[..2].iter().any(|&arg| graph.as_const(arg).is_some());
    for (index, arg) in node.args.iter().enumerate().filter(|_| node.op != Op::Jump) {
        let Some(candidate) = candidates.get_mut(arg) else { continue };
        // A box may be one from the cache, which other threads can lock.
        let stays = match (node.op, candidate.field_of(graph, node).filter(|_| index == 0)) {
            (_, Some(field)) if candidate.add_field(field) => true,
            (_, Some(_)) => {
                candidate.escapes.push(candidate.home);
                false
            }
            (Op::Lock | Op::Unlock, _) => {
                candidate.is_locked = true;
                !candidate.is_box() && !graph.keeps_locks
            }
            _ => index < examined(node) && (!candidate.is_box() || examined(node) == 1 || is_compared_with_null()),
        };
        candidate.escapes.extend((!stays).then_some(block));
    }
}

/// Gives a parameter and its input the same fields, and says whether either gained any. `None` means that the one
/// cannot take the other over.
fn share_fields(candidates: &mut Candidates, from: Block, input: Value, param: Value) -> Option<bool> {
    let (source, target) = (candidates.get(&input)?, candidates.get(&param)?);
    let is_alike = source.maker.op == target.maker.op && source.length == target.length;
    if !is_alike || source.real.contains(&from) || source.is_locked || target.is_locked {
        return None;
    }
    let (fields, mut has_grown) = ([&source.fields[..], &target.fields].concat(), false);
    for object in [param, input] {
        let candidate = candidates.get_mut(&object)?;
        let count = candidate.fields.len();
        fields.iter().all(|&field| candidate.add_field(field)).then_some(())?;
        has_grown |= candidate.fields.len() > count;
    }
    Some(has_grown)
}
