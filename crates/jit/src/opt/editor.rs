//! Appends nodes to a block, folding and reusing them as it goes.
//!
//! The graph builder and the `simplify` pass both work through an [`Editor`]. Each visits a block after its
//! dominators, so whatever was computed or checked in a dominator can be used again.

use super::learnt::Learnt;
use crate::analysis::Dominators;
use crate::ir::*;

/// A graph that is still to be built gets room for so many nodes.
const USUAL_NODES: usize = 128;

pub(crate) struct Editor<'a> {
    pub(crate) graph: Graph,
    pub(crate) types: &'a dyn Types,
    pub(crate) dominators: Dominators,
    /// The block that receives new nodes.
    pub(crate) block: Block,
    /// What the nodes get that have no site of their own, for profilers.
    pub(crate) site: SiteId,
    /// Whether to expand operations that later passes would no longer recognise.
    pub(super) expand: bool,
    computed: Learnt<(Op, Ty, Args), Value>,
    pub(super) outcomes: Learnt<(Relation, Value, Value), bool>,
    pub(super) stamps: Learnt<Value, Stamp>,
}

impl<'a> Editor<'a> {
    pub(crate) fn new(graph: Graph, dominators: Dominators, types: &'a dyn Types) -> Editor<'a> {
        let room = graph.blocks.iter().map(|block| block.nodes.len()).sum::<usize>().max(USUAL_NODES) / 3;
        let (computed, outcomes, stamps) =
            (Learnt::with_capacity(room), Learnt::with_capacity(room), Learnt::with_capacity(room));
        Editor {
            graph,
            types,
            dominators,
            block: Graph::ENTRY,
            site: SiteId(0),
            expand: false,
            computed,
            outcomes,
            stamps,
        }
    }

    /// Appends `node`, unless its value is already at hand.
    pub(crate) fn emit(&mut self, mut node: Node) -> Value {
        if node.site == SiteId(0) {
            node.site = self.site;
        }
        let value = self.graph.add(node);
        let result = self.place(value);
        if result != value && value.index() + 1 == self.graph.nodes.len() {
            self.graph.nodes.pop();
        }
        result
    }

    /// Appends a node that is in no block, or returns another with the same value.
    pub(super) fn place(&mut self, value: Value) -> Value {
        if self.graph[value].op.is_pure() {
            if let Some(simpler) = self.fold(value) {
                return simpler;
            }
            let node = &self.graph[value];
            let key = (node.op, node.ty, Args::from_slice(&node.args));
            if let Some(earlier) = self.computed.recall(&key, self.block, &self.dominators) {
                return earlier;
            }
            let stamp = node.stamp.and(self.infer_stamp(node), self.types);
            if let Stamp::Range(low, high) = stamp
                && low == high
            {
                return self.graph.constant(key.1, low);
            }
            self.graph[value].stamp = stamp;
            self.computed.add(key, self.block, value);
        }
        self.graph[self.block].nodes.push(value);
        value
    }

    pub(crate) fn unary(&mut self, op: Unary, ty: Ty, a: Value) -> Value {
        self.emit(Node::new(Op::Unary(op), ty, &[a]))
    }

    pub(crate) fn convert(&mut self, ty: Ty, a: Value) -> Value {
        self.unary(Unary::Convert, ty, a)
    }

    pub(crate) fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.emit(Node::new(Op::Binary(op), self.graph[a].ty, &[a, b]))
    }

    /// A binary operation with a constant right operand.
    pub(crate) fn binary_const(&mut self, op: Binary, a: Value, b: i64) -> Value {
        let b = self.graph.constant(if op.shifts() { Ty::Int } else { self.graph[a].ty }, b);
        self.binary(op, a, b)
    }

    /// The condition as 0 or 1.
    pub(crate) fn test(&mut self, condition: Condition) -> Value {
        self.emit(Node::new(Op::Test(condition.test), Ty::Int, &[condition.a, condition.b]))
    }

    pub(crate) fn select(&mut self, condition: Condition, x: Value, y: Value) -> Value {
        self.emit(Node::new(Op::Select(condition.test), self.graph[x].ty, &[condition.a, condition.b, x, y]))
    }

    pub(crate) fn class_of(&mut self, object: Value) -> Value {
        self.emit(Node::new(Op::ClassOf, Ty::Long, &[object]))
    }

    pub(crate) fn length(&mut self, array: Value) -> Value {
        self.emit(Node::new(Op::Length, Ty::Int, &[array]).with_stamp(Stamp::LENGTH))
    }

    pub(crate) fn load(&mut self, access: Access, place: &[Value]) -> Value {
        self.emit(Node::new(Op::Load(access), access.mem.ty(), place).with_stamp(Stamp::loaded(access.mem)))
    }

    /// The condition that `value` is zero or null.
    pub(crate) fn is_zero(&mut self, value: Value) -> Condition {
        Relation::Eq.of(value, self.graph.constant(self.graph[value].ty, 0))
    }
}

/// The conversion that storing an `int` as `mem` and loading it again performs.
pub(crate) fn narrowing(graph: &mut Graph, mem: Mem, value: Value) -> Option<Node> {
    let ((low, high), (min, max)) = (graph[value].stamp.range(), Stamp::loaded(mem).range());
    let op = match mem {
        _ if low >= min && high <= max => return None,
        Mem::I8 => Unary::ToByte,
        Mem::I16 => Unary::ToShort,
        Mem::U16 => Unary::ToChar,
        Mem::U8 => return Some(Node::new(Op::Binary(Binary::And), Ty::Int, &[value, graph.int(0xff)])),
        _ => return None,
    };
    Some(Node::new(Op::Unary(op), Ty::Int, &[value]))
}
