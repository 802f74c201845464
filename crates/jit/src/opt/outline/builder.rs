//! One routine in the making.

use jvm_sys::vectors::{Address, Carried, Id, Loop, Routine, Step};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::Area;
use crate::ir::*;
use crate::opt::linear::Linear;
use crate::vectors::{Vectors, lanewise};

/// What the addresses with one pointer have in common: their base, scale and invariant terms.
type Pointer = (Value, i64, SmallVec<[(Value, i64); 2]>);

/// A loop of two blocks whose header compares a counter with a limit, and otherwise only computes numbers.
pub(super) struct Absorbed {
    pub(super) header: Block,
    pub(super) latch: Block,
    pub(super) position: usize,
    pub(super) limit: Value,
    pub(super) is_inclusive: bool,
    pub(super) stride: i32,
}

#[derive(Clone, Default)]
pub(super) struct Builder {
    routine: Routine,
    /// The steps of the loop that is being added.
    body: Option<Vec<Step>>,
    ids: FxHashMap<Value, Id>,
    /// The values that exist only once the routine has run.
    inner: FxHashSet<Value>,
    /// Those of them that its steps define.
    defined: Vec<(Value, Id)>,
    /// The nodes to put in front of it, and behind it.
    before: Vec<Value>,
    after: Vec<Value>,
    inputs: Vec<(u32, Value)>,
    /// Each pointer's word, and the constant part of the address that it holds.
    pointers: FxHashMap<Pointer, (u32, i64)>,
    /// The parameter that the routine's counter stands for now, and its value at the start.
    counter: Option<(Value, Value)>,
    pub(super) reads: bool,
    pub(super) writes: bool,
}

impl Builder {
    pub(super) fn is_inner(&self, value: Value) -> bool {
        self.inner.contains(&value)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.routine.steps.is_empty()
    }

    /// Leaves a scalar node for after the routine. Steps that need its value compute that themselves.
    pub(super) fn defer(&mut self, value: Value) {
        self.inner.insert(value);
        self.after.push(value);
    }

    fn push(&mut self, step: Step) {
        self.body.as_mut().unwrap_or(&mut self.routine.steps).push(step);
    }

    fn define(&mut self, value: Value, id: Id) {
        self.ids.insert(value, id);
        self.inner.insert(value);
        self.defined.push((value, id));
    }

    fn add_before(&mut self, graph: &mut Graph, op: Op, ty: Ty, args: &[Value]) -> Value {
        self.before.push(graph.add(Node::new(op, ty, args)));
        self.before[self.before.len() - 1]
    }

    fn input(&mut self, area: &mut Area, value: Value) -> u32 {
        self.inputs.push((area.add_words(1), value));
        self.inputs[self.inputs.len() - 1].0
    }

    fn compute(&mut self, target: Vectors, operation: Operation, operands: Vec<Id>, shape: Shape) -> Option<Id> {
        let shapes: Vec<Shape> = operands.iter().map(|id| self.routine.shapes[id.0 as usize]).collect();
        let id = self.routine.add_value(shape);
        target.0?.can_compute(operation, &shapes, shape).then(|| self.push(Step::Compute(id, operation, operands)))?;
        Some(id)
    }

    /// The value within the routine. What comes from outside is fetched in front of any loop.
    fn id_of(&mut self, graph: &Graph, area: &mut Area, value: Value) -> Option<Id> {
        if let Some(&id) = self.ids.get(&value) {
            return Some(id);
        }
        let (node, shape) = (&graph[value], graph[value].ty.shape()?);
        let id = if self.is_inner(value) {
            self.scalar(graph, area, node)?
        } else if let Some(Node { op: Op::Vector(operation), args, .. }) = area.cheap.get(&value).cloned() {
            let body = self.body.take();
            let operands: Option<Vec<Id>> = args.iter().map(|&arg| self.id_of(graph, area, arg)).collect();
            let id = operands.and_then(|operands| self.compute(area.target, operation, operands, shape));
            self.body = body;
            id?
        } else {
            let id = self.routine.add_value(shape);
            let step = match node.op {
                Op::Const(bits) => Step::Constant(id, bits),
                _ if node.ty.is_vector() => Step::Input(id, area.home_of(graph, value)),
                _ => Step::Input(id, self.input(area, value)),
            };
            self.routine.steps.push(step);
            id
        };
        self.ids.insert(value, id);
        Some(id)
    }

    /// Computes a deferred node on vectors of one lane.
    fn scalar(&mut self, graph: &Graph, area: &mut Area, node: &Node) -> Option<Id> {
        let shape = node.ty.shape()?;
        let operation = match node.op {
            Op::Unary(Unary::Convert) => Operation::Convert,
            Op::Unary(Unary::Bits) => Operation::Reinterpret,
            Op::Binary(op) if op.shifts() && graph.as_const(node.args[1]).is_none() => return None,
            op => Operation::Lanewise(lanewise(op)?),
        };
        let mut operands = node.args.iter().map(|&arg| self.id_of(graph, area, arg)).collect::<Option<Vec<Id>>>()?;
        if matches!(node.op, Op::Binary(op) if op.shifts()) {
            operands[1] = self.compute(area.target, Operation::Splat, vec![operands[1]], shape)?;
        }
        let is_closed =
            graph[node.args[0]].ty == node.ty || matches!(operation, Operation::Convert | Operation::Reinterpret);
        self.compute(area.target, operation, operands, shape).filter(|_| is_closed)
    }

    /// The value as it is when the routine starts, for one that depends only on the counter.
    fn at_start(&mut self, graph: &mut Graph, value: Value) -> Value {
        match self.counter {
            Some((counter, start)) if counter == value => start,
            _ if !self.is_inner(value) => value,
            _ => {
                let Node { op, ty, args, .. } = graph[value].clone();
                let args: Args = args.iter().map(|&arg| self.at_start(graph, arg)).collect();
                self.add_before(graph, op, ty, &args)
            }
        }
    }

    fn address(
        &mut self,
        graph: &mut Graph,
        area: &mut Area,
        place: Place,
        lane: Lane,
        args: &[Value],
    ) -> Option<Address> {
        let leaf = |value| match self.counter {
            Some((counter, _)) if counter == value => Some(Linear::counter()),
            _ => (!self.is_inner(value)).then(|| Linear::invariant(graph, value)),
        };
        let offset = match place {
            Place::Fixed(offset) => Linear::constant(offset.into()),
            Place::Element => Linear::of(graph, args[1], &leaf)?.times(lane.bytes() as i64),
            _ => Linear::of(graph, args[1], &leaf)?,
        };
        let scale = u8::try_from(offset.scale)
            .ok()
            .filter(|scale| [0, 1, 2, 4, 8].contains(scale) && !self.is_inner(args[0]))?;
        // An index does not count the array's header.
        let constant =
            offset.constant + if place == Place::Element { jvm_heap::layout::ELEMENTS_OFFSET as i64 } else { 0 };
        let key = (args[0], offset.scale, offset.terms);
        let near = self
            .pointers
            .get(&key)
            .and_then(|&(word, known)| Some((word, i16::try_from(constant - known).ok()?.into())));
        let (word, displacement) = near.unwrap_or_else(|| {
            let operands: Args = args[..place.operands()].iter().map(|&arg| self.at_start(graph, arg)).collect();
            let pointer = self.add_before(graph, Op::Address(place, lane.bytes() as u8), Ty::Long, &operands);
            let word = self.input(area, pointer);
            self.pointers.insert(key, (word, constant));
            (word, 0)
        });
        Some(Address { word, scale, displacement })
    }

    /// Adds a node on vectors, or a load or a store of a whole word. After a failure, the steps so far still hold.
    pub(super) fn add(&mut self, graph: &mut Graph, area: &mut Area, value: Value) -> Option<()> {
        let Node { op, ty, args, .. } = graph[value].clone();
        let place = match op {
            Op::Vector(operation) => {
                let operands = args.iter().map(|&arg| self.id_of(graph, area, arg)).collect::<Option<_>>()?;
                let id = self.compute(area.target, operation, operands, ty.shape()?)?;
                self.define(value, id);
                return Some(());
            }
            Op::VectorLoad(place) | Op::VectorStore(place) => place,
            Op::Load(Access { place: place @ (Place::Element | Place::Bytes), mem, order: Order::Plain })
            | Op::Store(Access { place: place @ (Place::Element | Place::Bytes), mem, order: Order::Plain })
                if mem.log2_size() >= 2 =>
            {
                place
            }
            _ => return None,
        };
        let rest =
            args[place.operands()..].iter().map(|&arg| self.id_of(graph, area, arg)).collect::<Option<Vec<Id>>>()?;
        let shape = if ty == Ty::Void { self.routine.shapes[rest[0].0 as usize] } else { ty.shape()? };
        let address = self.address(graph, area, place, shape.lane, &args)?;
        if ty == Ty::Void {
            self.push(Step::Store(rest[0], address, rest.get(1).copied()));
            self.writes = true;
        } else {
            let id = self.routine.add_value(shape);
            self.push(Step::Load(id, address, rest.first().copied()));
            self.define(value, id);
            self.reads = true;
        }
        Some(())
    }

    /// Adds a loop that is entered with `first`. After a failure the builder is of no use.
    pub(super) fn add_loop(
        &mut self,
        graph: &mut Graph,
        area: &mut Area,
        absorbed: &Absorbed,
        first: &[Value],
    ) -> Option<()> {
        let &Absorbed { header, latch, position, limit, is_inclusive, stride } = absorbed;
        let (params, nexts) = (graph[header].params.clone(), graph[graph.terminator(latch)].args.clone());
        let start = match self.counter {
            Some((counter, start)) => (counter == first[position]).then_some(start)?,
            None => (!self.is_inner(first[position])).then_some(first[position])?,
        };
        let others: Vec<usize> = (0..params.len()).filter(|&index| index != position).collect();
        (!self.is_inner(limit)).then_some(())?;
        let firsts = others.iter().map(|&index| self.id_of(graph, area, first[index])).collect::<Option<Vec<Id>>>()?;
        for &index in &others {
            let id = self.routine.add_value(graph[params[index]].ty.shape()?);
            self.define(params[index], id);
        }
        graph[header].nodes.split_last().into_iter().flat_map(|it| it.1).for_each(|&shared| self.defer(shared));
        let (counter, defined, after) = (params[position], self.defined.len(), self.after.len());
        self.counter = Some((counter, start));
        self.inner.insert(counter);
        self.body = Some(Vec::new());
        self.count(graph, area, counter, start)?;
        let nodes = graph[latch].nodes.clone();
        let mut kept = Vec::new();
        for &value in &nodes[..nodes.len() - 1] {
            match graph[value].op {
                Op::KeepAlive if !self.is_inner(graph[value].args[0]) => kept.push(value),
                op if op.is_pure() && !op.is_on_vectors() => self.defer(value),
                _ => self.add(graph, area, value)?,
            }
        }
        let carry = |(&index, first)| {
            Some(Carried { id: self.ids[&params[index]], first, next: self.id_of(graph, area, nexts[index])? })
        };
        let carried = others.iter().zip(firsts).map(carry).collect::<Option<_>>()?;
        // What the body has computed of values from before the loop is not there if it never runs.
        let body = self.body.take()?;
        let in_body: FxHashSet<Id> = body.iter().filter_map(super::unused::defined_by).collect();
        self.ids.retain(|_, id| !in_body.contains(id));
        self.defined.truncate(defined);
        self.after.truncate(after);
        self.after.extend(kept);

        let [limit, start_wide] =
            [limit, start].map(|end| self.add_before(graph, Op::Unary(Unary::Convert), Ty::Long, &[end]));
        let (span, extra) = (
            self.add_before(graph, Op::Binary(Binary::Sub), Ty::Long, &[limit, start_wide]),
            graph.long(is_inclusive.into()),
        );
        let span = self.add_before(graph, Op::Binary(Binary::Add), Ty::Long, &[span, extra]);
        let limit = self.input(area, span);
        self.push(Step::Loop(Loop { limit, stride, carried, body }));
        self.count(graph, area, counter, start).map(|id| self.define(counter, id))
    }

    /// Computes the parameter from the routine's counter.
    fn count(&mut self, graph: &Graph, area: &mut Area, counter: Value, start: Value) -> Option<Id> {
        let (start, shape) = (self.id_of(graph, area, start)?, graph[counter].ty.shape()?);
        let done = self.routine.add_value(shape);
        self.push(Step::Counter(done));
        self.compute(area.target, Operation::Lanewise(Lanewise::Add), vec![start, done], shape)
            .inspect(|&id| _ = self.ids.insert(counter, id))
    }

    /// Stores each vector in its parameter's home. All are read first, as one may be another of those parameters.
    pub(super) fn pass(&mut self, graph: &Graph, area: &mut Area, pairs: &[(Value, Value)]) -> Option<()> {
        let ids = pairs.iter().map(|pair| self.id_of(graph, area, pair.0)).collect::<Option<Vec<Id>>>()?;
        for (id, &(_, param)) in ids.into_iter().zip(pairs) {
            let word = area.home_of(graph, param);
            area.passed.insert(word);
            self.push(Step::Output(id, word));
        }
        Some(())
    }

    /// Appends the routine to `block`, with an output for each value that it defines.
    pub(super) fn finish(mut self, graph: &mut Graph, area: &mut Area, block: Block) {
        graph[block].nodes.extend(&self.before);
        let (words, args): (Vec<u32>, Args) = self.inputs.iter().copied().unzip();
        graph.append(block, Node::new(Op::Routine(graph.routines.len() as u32), Ty::Void, &args));
        for (value, id) in self.defined {
            let Node { ty, stamp, .. } = graph[value];
            let word = if ty.is_vector() { area.home_of(graph, value) } else { area.add_words(1) };
            self.routine.steps.push(Step::Output(id, word));
            graph[value] =
                Node::new(if ty.is_vector() { Op::Home(word) } else { Op::Output(word) }, ty, &[]).with_stamp(stamp);
            graph[block].nodes.extend((!ty.is_vector()).then_some(value));
        }
        graph[block].nodes.extend(self.after);
        graph.routines.push((self.routine, words));
    }
}
