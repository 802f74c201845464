//! Does for a vector of iterations what a simple loop does for one.
//!
//! An integer is computed in lanes as narrow as its user needs. They hold its low bits, which is enough for the
//! operations whose low bits depend on nothing else. Both sides of a branch are computed, under masks.

use rustc_hash::FxHashMap;

use super::reductions::Reduction;
use crate::ir::*;
use crate::opt::simple_loops::Simple;
use crate::vectors::{Vectors, lanewise};

pub(super) struct Iteration<'a> {
    graph: &'a mut Graph,
    simple: &'a Simple<'a>,
    target: Vectors,
    count: u8,
    /// The nodes so far, which are in no block.
    pub(super) nodes: Vec<Value>,
    /// The scalars of the first lane's iteration.
    scalars: FxHashMap<Value, Value>,
    vectors: FxHashMap<(Value, Lane), Value>,
    /// The lanes that reach each block, unless all do.
    masks: FxHashMap<Block, Option<Value>>,
}

fn wider(lane: Lane) -> Lane {
    match lane {
        Lane::I8 => Lane::I16,
        Lane::I16 => Lane::I32,
        _ => Lane::I64,
    }
}

impl<'a> Iteration<'a> {
    /// For `count` iterations from `counter` on.
    pub(super) fn new(
        graph: &'a mut Graph,
        simple: &'a Simple<'a>,
        target: Vectors,
        count: u8,
        counter: Value,
    ) -> Self {
        let (scalars, (nodes, vectors, masks)) =
            (FxHashMap::from_iter([(simple.counted.counter, counter)]), Default::default());
        Iteration { graph, simple, target, count, nodes, scalars, vectors, masks }
    }

    /// Takes a vector for each reduction, and gives their next values. Only the first `active` lanes run, if that is
    /// given. `None` means that the loop has no such form.
    pub(super) fn run(&mut self, reductions: &[Reduction], sums: &[Value], active: Option<Value>) -> Option<Args> {
        for (reduction, &sum) in reductions.iter().zip(sums) {
            self.vectors.insert((reduction.param, self.lane_of(sum)?), sum);
        }
        let active = match active {
            Some(active) => Some(self.first_lanes(active)?),
            None => None,
        };
        for &block in &self.simple.body.blocks {
            let mask = if self.simple.dominators.dominates(block, self.simple.counted.latch) {
                active
            } else {
                Some(self.reaching(block)?)
            };
            self.masks.insert(block, mask);
            for value in self.graph[block].nodes.clone() {
                match self.graph[value].op {
                    Op::Load(access) if access.order == Order::Plain => _ = self.access(value, access, mask),
                    Op::Store(access) if access.order == Order::Plain => self.access(value, access, mask)?,
                    // The loop itself comes afterwards, and keeps the object alive.
                    Op::KeepAlive if !self.is_variant(self.graph[value].args[0]) => {}
                    Op::Jump | Op::Branch(_) => {}
                    op => op.is_pure().then_some(())?,
                }
            }
        }
        let next = |(reduction, &sum): (&Reduction, &Value)| {
            let next = self.natural(reduction.next)?;
            active.map_or(Some(next), |active| self.blend(active, next, sum))
        };
        reductions.iter().zip(sums).map(next).collect()
    }

    fn is_variant(&self, value: Value) -> bool {
        self.simple.entry.variant.contains(&value)
    }

    fn lane_of(&self, value: Value) -> Option<Lane> {
        Some(self.graph[value].ty.shape()?.lane)
    }

    fn add(&mut self, node: Node) -> Option<Value> {
        (!node.op.is_on_vectors() || self.target.can_do(self.graph, &node)).then(|| {
            self.nodes.push(self.graph.add(node));
            self.nodes[self.nodes.len() - 1]
        })
    }

    fn compute(&mut self, operation: Operation, lane: Lane, args: &[Value]) -> Option<Value> {
        self.add(Node::new(Op::Vector(operation), Ty::Vector(Shape { lane, count: self.count }), args))
    }

    fn lanewise(&mut self, op: Lanewise, args: &[Value]) -> Option<Value> {
        self.compute(Operation::Lanewise(op), self.lane_of(args[0])?, args)
    }

    fn constant(&mut self, lane: Lane, bits: i64) -> Option<Value> {
        let scalar = self.graph.long(bits);
        self.compute(Operation::Splat, lane, &[scalar])
    }

    fn resize(&mut self, vector: Value, lane: Lane, is_signed: bool) -> Option<Value> {
        match self.lane_of(vector)? {
            own if own == lane => Some(vector),
            own if !is_signed && own.bytes() < lane.bytes() => self.compute(Operation::ZeroExtend, lane, &[vector]),
            _ => self.compute(Operation::Convert, lane, &[vector]),
        }
    }

    /// The value in the first lane's iteration, for one that depends only on the counter.
    pub(super) fn scalar(&mut self, value: Value) -> Option<Value> {
        if !self.is_variant(value) || self.scalars.contains_key(&value) {
            return Some(*self.scalars.get(&value).unwrap_or(&value));
        }
        let Node { op, ty, args, .. } = self.graph[value].clone();
        let args: Args = args.iter().map(|&arg| self.scalar(arg)).collect::<Option<_>>().filter(|_| op.is_pure())?;
        self.add(Node::new(op, ty, &args)).inspect(|&copy| _ = self.scalars.insert(value, copy))
    }

    /// The address of a load or a store in the first lane's iteration.
    pub(super) fn address(&mut self, value: Value) -> Option<Value> {
        let Node { op: Op::Load(access) | Op::Store(access), args, .. } = self.graph[value].clone() else {
            return None;
        };
        let args = [args[0], self.scalar(args[1])?];
        self.add(Node::new(Op::Address(access.place, 1 << access.mem.log2_size()), Ty::Long, &args))
    }

    /// Loads or stores the lanes, if they lie side by side.
    fn access(&mut self, value: Value, access: Access, mask: Option<Value>) -> Option<()> {
        let (lane, args) = (access.mem.lane()?, self.graph[value].args.clone());
        if !super::is_contiguous(self.graph, self.simple, value) {
            return None;
        }
        let mut operands = vec![args[0], self.scalar(args[1])?];
        if let Some(&stored) = args.get(2) {
            operands.push(self.vector(stored, lane)?);
        }
        if let Some(mask) = mask {
            operands.push(self.mask_for(mask, lane)?);
        }
        if args.len() > 2 {
            return self.add(Node::new(Op::VectorStore(access.place), Ty::Void, &operands)).map(drop);
        }
        let loaded = self.add(Node::new(
            Op::VectorLoad(access.place),
            Ty::Vector(Shape { lane, count: self.count }),
            &operands,
        ))?;
        self.vectors.insert((value, lane), loaded);
        Some(())
    }

    fn first_lanes(&mut self, count: Value) -> Option<Value> {
        let size = self.target.bytes() / usize::from(self.count);
        let lane = [Lane::I8, Lane::I16, Lane::I32].into_iter().find(|lane| lane.bytes() == size).unwrap_or(Lane::I64);
        let args = [self.compute(Operation::Iota, lane, &[])?, self.compute(Operation::Splat, lane, &[count])?];
        self.compute(Operation::Compare { comparison: Comparison::Lt, negated: false }, lane, &args)
    }

    fn mask_for(&mut self, mask: Value, lane: Lane) -> Option<Value> {
        if self.lane_of(mask)? == lane.as_integer() {
            Some(mask)
        } else {
            self.compute(Operation::ConvertMask, lane.as_integer(), &[mask])
        }
    }

    fn combine(&mut self, op: Lanewise, a: Value, b: Value) -> Option<Value> {
        let b = self.mask_for(b, self.lane_of(a)?)?;
        self.lanewise(op, &[a, b])
    }

    fn blend(&mut self, mask: Value, yes: Value, no: Value) -> Option<Value> {
        let lane = self.lane_of(yes)?;
        let mask = self.mask_for(mask, lane)?;
        self.compute(Operation::Blend, lane, &[mask, yes, no])
    }

    /// The mask of a block that not every iteration reaches.
    fn reaching(&mut self, block: Block) -> Option<Value> {
        let mut all = None;
        for &from in self.simple.cfg.predecessors(block) {
            let (end, mut mask) = (self.graph[self.graph.terminator(from)].clone(), self.masks[&from]);
            if let Op::Branch(test) = end.op {
                let taken = self.condition(test.on(&end.args).negated_if(self.graph[from].successors[0] != block))?;
                mask = Some(mask.map_or(Some(taken), |mask| self.combine(Lanewise::And, taken, mask))?);
            }
            all = Some(all.map_or(mask, |all| self.combine(Lanewise::Or, all, mask?))?);
        }
        all
    }

    /// Whether lanes of this size hold the whole of the value: as a signed number, and as an unsigned one.
    fn fits(&self, value: Value, lane: Lane) -> [bool; 2] {
        let ((low, high), max) = (self.graph[value].stamp.range(), i64::MAX >> (64 - lane.bits()));
        let is_natural = self.lane_of(value) == Some(lane);
        [is_natural || (low >= !max && high <= max), low >= 0 && high >> 1 <= max]
    }

    fn condition(&mut self, Condition { test, a, b }: Condition) -> Option<Value> {
        let natural = self.lane_of(a)?;
        let narrow = [Lane::I8, Lane::I16, Lane::I32]
            .into_iter()
            .filter(|lane| !natural.is_float() && lane.bytes() < natural.bytes());
        let both = |lane: Lane, sign: usize| {
            (self.fits(a, lane)[sign] && self.fits(b, lane)[sign]).then_some((lane, sign == 0))
        };
        let (lane, is_signed) =
            narrow.into_iter().find_map(|lane| both(lane, 0).or(both(lane, 1))).unwrap_or((natural, true));
        let comparison = match test.relation {
            Relation::Eq => Comparison::Eq,
            Relation::Lt if is_signed => Comparison::Lt,
            Relation::Le => Comparison::Le,
            Relation::Lt | Relation::Below => Comparison::Below,
            _ => return None,
        };
        let args = [self.vector(a, lane)?, self.vector(b, lane)?];
        self.compute(Operation::Compare { comparison, negated: test.negated }, lane.as_integer(), &args)
    }

    fn natural(&mut self, value: Value) -> Option<Value> {
        self.vector(value, self.lane_of(value)?)
    }

    /// The value in lanes that are no wider than its type.
    fn vector(&mut self, value: Value, lane: Lane) -> Option<Value> {
        if let Some(&known) = self.vectors.get(&(value, lane)) {
            return Some(known);
        }
        let vector = match self.graph[value].clone() {
            _ if !self.is_variant(value) => self.compute(Operation::Splat, lane, &[value])?,
            _ if value == self.simple.counted.counter => {
                let (numbers, stride) =
                    (self.compute(Operation::Iota, lane, &[])?, self.constant(lane, self.simple.stride)?);
                let steps =
                    if self.simple.stride == 1 { numbers } else { self.lanewise(Lanewise::Mul, &[numbers, stride])? };
                let first = self.compute(Operation::Splat, lane, &[self.scalars[&value]])?;
                self.lanewise(Lanewise::Add, &[first, steps])?
            }
            Node { op: Op::Param, .. } => self.merged(value, lane)?,
            Node { op: Op::Load(Access { mem, .. }), .. } => {
                let loaded = *self.vectors.get(&(value, mem.lane()?))?;
                self.resize(loaded, lane, !matches!(mem, Mem::U8 | Mem::U16))?
            }
            node if self.needs_wider(&node, lane) => {
                self.vector(value, wider(lane)).and_then(|wide| self.resize(wide, lane, true))?
            }
            node => self.computed(&node, lane)?,
        };
        self.vectors.insert((value, lane), vector);
        Some(vector)
    }

    fn merged(&mut self, param: Value, lane: Lane) -> Option<Value> {
        let home = |&block: &Block| Some((block, self.graph[block].params.iter().position(|&other| other == param)?));
        let (block, position) = self.simple.body.blocks[1..].iter().find_map(home)?;
        let mut result = None;
        for &from in self.simple.cfg.predecessors(block).iter().rev() {
            let input = self.vector(self.graph[self.graph.terminator(from)].args[position], lane)?;
            result = Some(result.map_or(Some(input), |others| self.blend(self.masks[&from]?, input, others))?);
        }
        result
    }

    /// Whether the node's low bits depend on more of its operands than such lanes hold.
    fn needs_wider(&self, node: &Node, lane: Lane) -> bool {
        let is_small_count = || self.graph.as_const(node.args[1]).is_some_and(|count| count < lane.bits());
        node.ty.shape().is_some_and(|shape| shape.lane != lane)
            && match node.op {
                Op::Binary(Binary::Add | Binary::Sub | Binary::Mul | Binary::And | Binary::Or | Binary::Xor) => false,
                Op::Binary(Binary::Shl) => !is_small_count(),
                Op::Binary(Binary::Shr) => !is_small_count() || !self.fits(node.args[0], lane).contains(&true),
                Op::Binary(Binary::Ushr) => !is_small_count() || !self.fits(node.args[0], lane)[1],
                Op::Binary(Binary::Min | Binary::Max) | Op::Unary(Unary::Abs) => {
                    !node.args.iter().all(|&it| self.fits(it, lane)[0])
                }
                Op::Unary(Unary::Convert) => self.graph[node.args[0]].ty.is_float(),
                Op::Unary(Unary::Neg | Unary::ToByte | Unary::ToChar | Unary::ToShort)
                | Op::Select(_)
                | Op::Test(_) => false,
                _ => true,
            }
    }

    fn computed(&mut self, node: &Node, lane: Lane) -> Option<Value> {
        let first = *node.args.first()?;
        let mut extended = |narrow: Lane, is_signed| {
            let low = self.vector(first, if narrow.bytes() < lane.bytes() { narrow } else { lane })?;
            self.resize(low, lane, is_signed)
        };
        match node.op {
            Op::Unary(Unary::ToByte) => extended(Lane::I8, true),
            Op::Unary(Unary::ToShort) => extended(Lane::I16, true),
            Op::Unary(Unary::ToChar) => extended(Lane::I16, false),
            Op::Unary(Unary::Convert) => match self.lane_of(first)? {
                from if from.is_float() || lane.is_float() || from.bytes() < lane.bytes() => {
                    self.natural(first).and_then(|operand| self.resize(operand, lane, true))
                }
                _ => self.vector(first, lane),
            },
            Op::Unary(Unary::Bits) => {
                self.natural(first).and_then(|operand| self.compute(Operation::Reinterpret, lane, &[operand]))
            }
            Op::Unary(Unary::BitCount | Unary::LeadingZeros | Unary::TrailingZeros) => {
                let operand = self.natural(first)?;
                self.lanewise(lanewise(node.op)?, &[operand]).and_then(|counts| self.resize(counts, lane, true))
            }
            Op::Test(test) => {
                let mask = self.condition(test.on(&node.args)).and_then(|mask| self.mask_for(mask, lane))?;
                self.lanewise(Lanewise::Neg, &[mask])
            }
            Op::Select(test) => {
                let (mask, yes, no) = (
                    self.condition(test.on(&node.args))?,
                    self.vector(node.args[2], lane)?,
                    self.vector(node.args[3], lane)?,
                );
                self.blend(mask, yes, no)
            }
            Op::Binary(op) if op.shifts() => {
                let is_unsigned = op == Binary::Shr && !self.fits(first, lane)[0];
                let args = [self.vector(first, lane)?, self.shift_count(node.args[1], lane)?];
                self.lanewise(if is_unsigned { Lanewise::Ushr } else { lanewise(node.op)? }, &args)
            }
            op => {
                let (op, args) = (lanewise(op)?, node.args.iter().map(|&arg| self.vector(arg, lane)));
                args.collect::<Option<Args>>().and_then(|args| self.lanewise(op, &args))
            }
        }
    }

    fn shift_count(&mut self, count: Value, lane: Lane) -> Option<Value> {
        if let Some(count) = self.graph.as_const(count) {
            return self.constant(lane, count & (lane.bits() - 1));
        }
        let mask = self.graph.int(lane.bits() as i32 - 1);
        if self.is_variant(count) {
            let args = [self.natural(count).filter(|_| self.target.0.is_some())?, self.natural(mask)?];
            return self.lanewise(Lanewise::And, &args).and_then(|counts| self.resize(counts, lane, true));
        }
        let masked = self.add(Node::new(Op::Binary(Binary::And), Ty::Int, &[count, mask]))?;
        let wide = self.add(Node::new(Op::Unary(Unary::Convert), Ty::Long, &[masked]))?;
        self.compute(Operation::Splat, lane, &[wide])
    }
}
