//! The compiler's SSA form.
//!
//! A [`Graph`] is a list of blocks, each with parameters and an ordered list of nodes that ends in a terminator.
//! Constants belong to no block. Only [`Op::Jump`] passes arguments, and there are no critical edges: a block that
//! follows any other terminator has one predecessor and no parameters.

mod op;
mod print;
mod stamp;
mod state;

use std::ops::{Index, IndexMut};

use jvm_sys::vectors::Routine;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

pub(crate) use op::*;
pub(crate) use stamp::{Stamp, Types};
pub(crate) use state::{FrameState, Resume, Site, VirtualObject};

macro_rules! index {
    ($($(#[$doc:meta])* $name:ident),*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Default)]
        pub(crate) struct $name(pub(crate) u32);

        impl $name {
            pub(crate) fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

index! {
    /// A node, and the value that it defines.
    Value,
    /// A basic block.
    Block,
    /// A frame state.
    StateId,
    /// A position in the bytecode, with the calls that were inlined to reach it.
    SiteId,
    /// An object constant.
    ObjectId,
    /// A class that the compilation refers to.
    ClassId,
    /// A method that the compilation refers to.
    MethodId
}

pub(crate) type Args = SmallVec<[Value; 4]>;

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub(crate) op: Op,
    pub(crate) ty: Ty,
    pub(crate) args: Args,
    /// Where the interpreter takes over if this node deoptimises.
    pub(crate) state: Option<StateId>,
    pub(crate) site: SiteId,
    /// What holds for the value wherever it is computed.
    pub(crate) stamp: Stamp,
}

impl Node {
    pub(crate) fn new(op: Op, ty: Ty, args: &[Value]) -> Node {
        Node { op, ty, args: Args::from_slice(args), state: None, site: SiteId(0), stamp: Stamp::of(ty) }
    }

    pub(crate) fn with_stamp(self, stamp: Stamp) -> Node {
        Node { stamp, ..self }
    }

    /// Changes the test of a node that has one, and its operands.
    pub(crate) fn set_condition(&mut self, Condition { test, a, b }: Condition) {
        if let Op::Test(own) | Op::Select(own) | Op::Guard(own, _) | Op::Branch(own) = &mut self.op {
            *own = test;
            self.args[..2].copy_from_slice(&[a, b]);
        }
    }

    pub(crate) fn with_state(self, state: StateId, site: SiteId) -> Node {
        Node { state: Some(state), site, ..self }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct BlockData {
    pub(crate) params: Vec<Value>,
    pub(crate) nodes: Vec<Value>,
    pub(crate) successors: SmallVec<[Block; 2]>,
    /// Estimated executions for each entry to the compiled method. Zero marks a cold block.
    pub(crate) frequency: f32,
}

#[derive(Default)]
pub(crate) struct Graph {
    /// The type that the method returns.
    pub(crate) result: Ty,
    pub(crate) nodes: Vec<Node>,
    pub(crate) blocks: Vec<BlockData>,
    pub(crate) states: Vec<FrameState>,
    /// The total size of the states that have been added.
    pub(crate) state_values: usize,
    pub(crate) sites: Vec<Site>,
    /// For each [`Op::Switch`], its keys in ascending order, each with the index of its successor.
    pub(crate) switches: Vec<Vec<(i32, u32)>>,
    /// For each [`Op::Routine`], its steps and the word of the area that each operand goes to.
    pub(crate) routines: Vec<(Routine, Vec<u32>)>,
    /// How many words their area has.
    pub(crate) routine_words: u32,
    /// The fields that only the stores of a constructor change, so that they keep their values across a call.
    pub(crate) final_fields: FxHashSet<Place>,
    /// Whether even an object that no other thread can reach must be locked, as a debugger lists what a thread owns.
    pub(crate) keeps_locks: bool,
    constants: FxHashMap<(Op, Ty), Value>,
}

impl Graph {
    pub(crate) const ENTRY: Block = Block(0);

    pub(crate) fn add_block(&mut self, frequency: f32) -> Block {
        self.blocks.push(BlockData { frequency, ..BlockData::default() });
        Block(self.blocks.len() as u32 - 1)
    }

    /// Adds a node that is in no block yet.
    pub(crate) fn add(&mut self, node: Node) -> Value {
        self.nodes.push(node);
        Value(self.nodes.len() as u32 - 1)
    }

    pub(crate) fn append(&mut self, block: Block, node: Node) -> Value {
        let value = self.add(node);
        self[block].nodes.push(value);
        value
    }

    pub(crate) fn add_param(&mut self, block: Block, ty: Ty, stamp: Stamp) -> Value {
        let value = self.add(Node::new(Op::Param, ty, &[]).with_stamp(stamp));
        self[block].params.push(value);
        value
    }

    pub(crate) fn add_state(&mut self, state: FrameState) -> StateId {
        self.state_values += state.size();
        self.states.push(state);
        StateId(self.states.len() as u32 - 1)
    }

    pub(crate) fn add_site(&mut self, site: Site) -> SiteId {
        self.sites.push(site);
        SiteId(self.sites.len() as u32 - 1)
    }

    pub(crate) fn terminate(&mut self, block: Block, node: Node, successors: &[Block]) {
        self.append(block, node);
        self[block].successors = SmallVec::from_slice(successors);
    }

    pub(crate) fn jump(&mut self, from: Block, to: Block, args: &[Value]) {
        self.terminate(from, Node::new(Op::Jump, Ty::Void, args), &[to]);
    }

    pub(crate) fn terminator(&self, block: Block) -> Value {
        *self[block].nodes.last().expect("every block has a terminator")
    }

    /// What the jump that ends `from` passes to `param`, if that is a parameter of its target.
    pub(crate) fn passed(&self, from: Block, param: Value) -> Option<Value> {
        let position = self[self[from].successors[0]].params.iter().position(|&other| other == param)?;
        Some(self[self.terminator(from)].args[position])
    }

    /// The nodes of all blocks.
    pub(crate) fn placed(&self) -> impl Iterator<Item = &Node> {
        self.blocks.iter().flat_map(|block| &block.nodes).map(|&value| &self[value])
    }

    /// A block with parameters like those of `model`, which it passes on to that.
    pub(crate) fn add_block_before(&mut self, model: Block, frequency: f32) -> Block {
        let block = self.add_block(frequency);
        let models = self[model].params.clone();
        let params: Args = models.iter().map(|&it| self.add_param(block, self[it].ty, self[it].stamp)).collect();
        self.jump(block, model, &params);
        block
    }

    /// Removes the other parameters of `block`, and their arguments in the jumps that end its `predecessors`.
    pub(crate) fn retain_params(&mut self, block: Block, predecessors: &[Block], keep: impl Fn(&Graph, Value) -> bool) {
        if self[block].params.iter().all(|&param| keep(self, param)) {
            return;
        }
        let keeps: Vec<bool> = self[block].params.iter().map(|&param| keep(self, param)).collect();
        for &from in predecessors {
            let (jump, mut kept) = (self.terminator(from), keeps.iter());
            self[jump].args.retain(|_| kept.next() == Some(&true));
        }
        let mut kept = keeps.iter();
        self[block].params.retain(|_| kept.next() == Some(&true));
    }

    /// Makes the edges from `from` to `old` lead to `new`.
    pub(crate) fn redirect(&mut self, from: Block, old: Block, new: Block) {
        self[from].successors.iter_mut().filter(|next| **next == old).for_each(|next| *next = new);
    }

    /// Inserts `value` just before the terminator of `block`.
    pub(crate) fn insert_last(&mut self, block: Block, value: Value) {
        let nodes = &mut self[block].nodes;
        nodes.insert(nodes.len() - 1, value);
    }

    /// The index of the successor that a switch takes.
    pub(crate) fn case_of(&self, table: u32, key: i64) -> usize {
        self.switches[table as usize].iter().find(|case| i64::from(case.0) == key).map_or(0, |case| case.1 as usize)
    }

    /// The one node for a constant `op`.
    pub(crate) fn intern(&mut self, op: Op, ty: Ty, stamp: Stamp) -> Value {
        if let Some(&value) = self.constants.get(&(op, ty)) {
            return value;
        }
        let value = self.add(Node::new(op, ty, &[]).with_stamp(stamp));
        self.constants.insert((op, ty), value);
        value
    }

    /// A number given by its bits, or null.
    pub(crate) fn constant(&mut self, ty: Ty, bits: i64) -> Value {
        let bits = if matches!(ty, Ty::Int | Ty::Float) { i64::from(bits as i32) } else { bits };
        let stamp = if ty.is_integer() { Stamp::Range(bits, bits) } else { Stamp::of(ty) };
        self.intern(Op::Const(bits), ty, stamp)
    }

    pub(crate) fn int(&mut self, value: i32) -> Value {
        self.constant(Ty::Int, value.into())
    }

    pub(crate) fn long(&mut self, value: i64) -> Value {
        self.constant(Ty::Long, value)
    }

    pub(crate) fn null(&mut self) -> Value {
        self.constant(Ty::Ref, 0)
    }

    pub(crate) fn class(&mut self, class: ClassId) -> Value {
        self.intern(Op::Class(class), Ty::Long, Stamp::Range(1, i32::MAX.into()))
    }

    pub(crate) fn as_const(&self, value: Value) -> Option<i64> {
        match self[value].op {
            Op::Const(bits) => Some(bits),
            _ => None,
        }
    }

    pub(crate) fn as_class(&self, value: Value) -> Option<ClassId> {
        match self[value].op {
            Op::Class(class) => Some(class),
            _ => None,
        }
    }

    /// Makes `old` stand for `new`. The caller takes `old` out of its block, and ends with [`Graph::resolve_all`] or by cleaning.
    pub(crate) fn replace(&mut self, old: Value, new: Value) {
        debug_assert_ne!(old, self.resolve(new));
        self[old].op = Op::Alias(new);
    }

    pub(crate) fn resolve(&self, value: Value) -> Value {
        resolve(&self.nodes, value)
    }

    pub(crate) fn resolve_args(&mut self, value: Value) {
        for index in 0..self[value].args.len() {
            let arg = self[value].args[index];
            if let Op::Alias(_) = self[arg].op {
                self[value].args[index] = Graph::shorten(&mut self.nodes, arg);
            }
        }
    }

    /// Like [`Graph::resolve`], and shortens the way for the next time.
    pub(crate) fn shorten(nodes: &mut [Node], mut value: Value) -> Value {
        let end = resolve(nodes, value);
        while let Op::Alias(next) = &mut nodes[value.index()].op {
            value = std::mem::replace(next, end);
        }
        end
    }

    /// Rewrites every use of a replaced value.
    pub(crate) fn resolve_all(&mut self) {
        for block in 0..self.blocks.len() {
            for index in 0..self.blocks[block].nodes.len() {
                self.resolve_args(self.blocks[block].nodes[index]);
            }
        }
        for state in &mut self.states {
            state.map_values(|value| Graph::shorten(&mut self.nodes, value));
        }
    }

    /// The frames of `state`, innermost first.
    pub(crate) fn frames(&self, state: Option<StateId>) -> impl Iterator<Item = StateId> {
        std::iter::successors(state, |&state| self[state].parent)
    }
}

fn resolve(nodes: &[Node], mut value: Value) -> Value {
    while let Op::Alias(target) = nodes[value.index()].op {
        value = target;
    }
    value
}

macro_rules! indexed {
    ($($key:ty => $field:ident: $item:ty),*) => {$(
        impl Index<$key> for Graph {
            type Output = $item;

            fn index(&self, key: $key) -> &$item {
                &self.$field[key.index()]
            }
        }

        impl IndexMut<$key> for Graph {
            fn index_mut(&mut self, key: $key) -> &mut $item {
                &mut self.$field[key.index()]
            }
        }
    )*};
}

indexed!(Value => nodes: Node, Block => blocks: BlockData, StateId => states: FrameState, SiteId => sites: Site);
