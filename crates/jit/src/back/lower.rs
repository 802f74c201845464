//! Translates the graph block by block. The other files of this module add the translations of single nodes.

use cranelift_codegen::ir::{self as clif, AbiParam, BlockArg, InstBuilder, MemFlagsData, types};
use cranelift_codegen::ir::{Signature, StackSlot, StackSlotData, StackSlotKind};
use cranelift_codegen::isa::{CallConv, TargetIsa};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext, Switch};
use jvm_runtime::code::DeoptPoint;
use smallvec::SmallVec;

use super::calls::Calls;
use super::deopt::Pads;
use super::homes::Homes;
use super::locations::{Demand, Location};
use super::slots::{SlotPlan, clobbers_registers};
use super::{Target, layout, positions};
use crate::analysis::{Cfg, Dominators, Loops};
use crate::ir::*;
use crate::symbols::Symbols;
use crate::{Bailout, budget};

pub(super) const TRUSTED: MemFlagsData = MemFlagsData::new().with_notrap();

pub(super) type Operands = SmallVec<[clif::Value; 6]>;

pub(super) struct Lowered {
    /// The stack area whose first words are the slots and the homes, and whose rest is a buffer.
    pub(super) area: StackSlot,
    pub(super) calls: Calls,
    pub(super) deopt_points: Vec<DeoptPoint>,
}

pub(super) struct Lowering<'a> {
    pub(super) graph: &'a Graph,
    pub(super) symbols: &'a Symbols,
    pub(super) builder: FunctionBuilder<'a>,
    pub(super) loops: &'a Loops,
    pub(super) plan: &'a SlotPlan,
    pub(super) area: StackSlot,
    pub(super) homes: Option<Homes>,
    /// The word of the area where the part for routines starts.
    pub(super) routine_start: u32,
    /// The word of the area where the buffer starts, for deoptimisation and for [`Op::Buffer`].
    pub(super) buffer_start: u32,
    /// How many words of the area are in use.
    pub(super) area_words: u32,
    /// In ascending order of their values.
    pub(super) locations: Vec<Location>,
    /// An object allocated since the last safepoint, into which stores need no card mark.
    pub(super) fresh_object: Option<Value>,
    /// Whether a reference to that object may have been stored since.
    pub(super) has_published: bool,
    /// Whether the code has an atomic update, and so probably runs in several threads at once.
    pub(super) is_concurrent: bool,
    /// The last array indices of this block, and their 64-bit forms.
    pub(super) widened: Vec<(clif::Value, clif::Value)>,
    /// The last operation of this block whose overflow was tested, and its result.
    pub(super) checked: Option<((Binary, clif::Value, clif::Value), clif::Value)>,
    pub(super) calls: Calls,
    pub(super) pads: Pads,
    pub(super) result_type: clif::Type,
    /// The block being translated, and whether it is cold.
    pub(super) block: Block,
    cold: bool,
    cold_blocks: Vec<bool>,
    /// The node being translated.
    pub(super) node: Value,
    /// Where in the bytecode the last block ended.
    site: SiteId,
    /// How many arguments the jumps so far have.
    passed: usize,
    hottest_header: Option<Block>,
    cfg: &'a Cfg,
    values: Vec<Option<clif::Value>>,
    /// The edges that lead to each block that is still to be translated.
    edges: Vec<Vec<Edge>>,
    /// The loop headers that have been translated.
    pub(super) headers: Vec<Option<(clif::Block, Vec<Demand>)>>,
}

/// A Cranelift block that control has reached, and that is filled once its destination has been planned.
pub(super) struct Edge {
    from: Block,
    start: clif::Block,
    pub(super) frequency: f32,
    pub(super) locations: Vec<Location>,
}

pub(super) fn lower(
    graph: &Graph,
    symbols: &Symbols,
    isa: &dyn TargetIsa,
    function: &mut clif::Function,
    context: &mut FunctionBuilderContext,
) -> Result<Lowered, Bailout> {
    let cfg = Cfg::new(graph);
    let loops = Loops::new(&cfg, &Dominators::new(&cfg));
    let homes = Homes::new(graph, &cfg);
    let plan = SlotPlan::for_locations(graph, &cfg, &loops, homes.is_none());
    let routine_start = plan.count + homes.as_ref().map_or(0, Homes::count);
    let buffer_start = routine_start + graph.routine_words;
    let result_type = word_type(graph.result);
    function.signature = Signature::new(CallConv::SystemV);
    function.signature.params =
        graph[Graph::ENTRY].params.iter().map(|&p| AbiParam::new(word_type(graph[p].ty))).collect();
    function.signature.returns.push(AbiParam::new(result_type));
    let area = function.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, 0, 3));
    let mut lowering = Lowering {
        graph,
        symbols,
        builder: FunctionBuilder::new(function, context),
        loops: &loops,
        plan: &plan,
        area,
        homes,
        routine_start,
        buffer_start,
        area_words: buffer_start,
        locations: Vec::new(),
        fresh_object: None,
        has_published: false,
        is_concurrent: cfg
            .order
            .iter()
            .flat_map(|&block| &graph[block].nodes)
            .any(|&value| matches!(graph[value].op, Op::Atomic(..))),
        widened: Vec::new(),
        checked: None,
        calls: Calls::default(),
        pads: Pads::default(),
        result_type,
        block: Graph::ENTRY,
        cold: false,
        cold_blocks: layout::cold_blocks(graph, &cfg, &loops),
        node: Value(0),
        site: SiteId(0),
        passed: 0,
        hottest_header: layout::hottest_header(graph, &loops),
        cfg: &cfg,
        values: vec![None; graph.nodes.len()],
        edges: graph.blocks.iter().map(|_| Vec::new()).collect(),
        headers: vec![None; graph.blocks.len()],
    };
    for &block in &cfg.order {
        lowering.lower_block(block)?;
    }
    lowering.emit_pads();
    let Lowering { mut builder, calls, pads, area_words, .. } = lowering;
    builder.func.sized_stack_slots[area].size = 8 * area_words;
    builder.seal_all_blocks();
    builder.finalize(isa.frontend_config());
    Ok(Lowered { area, calls, deopt_points: pads.points })
}

pub(super) fn clif_type(ty: Ty) -> clif::Type {
    match ty {
        Ty::Int => types::I32,
        Ty::Float => types::F32,
        Ty::Double => types::F64,
        Ty::Long | Ty::Ref | Ty::Void => types::I64,
        Ty::Vector(shape) => super::vectors::vector_type(shape.lane),
    }
}

/// The type in which a value is passed and returned.
pub(super) fn word_type(ty: Ty) -> clif::Type {
    clif_type(ty).as_int()
}

pub(super) fn block_args(values: &[clif::Value]) -> SmallVec<[BlockArg; 8]> {
    values.iter().map(|&value| value.into()).collect()
}

impl Lowering<'_> {
    fn lower_block(&mut self, block: Block) -> Result<(), Bailout> {
        let graph = self.graph;
        (self.block, self.fresh_object, self.checked) = (block, None, None);
        self.widened.clear();
        self.cold = self.cold_blocks[block.index()];
        let mut edges = std::mem::take(&mut self.edges[block.index()]);
        if block == Graph::ENTRY {
            self.enter_function();
        } else if graph[graph.terminator(edges[0].from)].op == Op::Jump {
            self.merge(block, edges);
        } else {
            let mut edge = edges.swap_remove(0);
            let live = self.plan.liveness.live_in(block);
            edge.locations.retain(|location| live.binary_search(&location.value).is_ok());
            if self.cold {
                self.builder.set_cold_block(edge.start);
            }
            if let (&[_], &[next]) = (&graph[block].nodes[..], &graph[block].successors[..])
                && self.headers[next.index()].is_none()
            {
                self.edges[next.index()].push(Edge { from: block, ..edge });
                return Ok(());
            }
            self.builder.switch_to_block(edge.start);
            self.locations = edge.locations;
        }
        // A node that a pass has made goes with its neighbours.
        let site_of = |&value: &Value| Some(graph[value].site).filter(|&site| site != SiteId(0));
        let mut site = graph[block].nodes.iter().find_map(site_of).unwrap_or(self.site);
        for &value in &graph[block].nodes {
            site = site_of(&value).unwrap_or(site);
            self.builder.set_srcloc(positions::location(site, self.hottest_header == Some(block)));
            budget::check_instructions(self.builder.func.dfg.num_insts() + self.pads.stores, self.passed)?;
            self.lower_node(value);
        }
        self.site = site;
        self.builder.set_srcloc(Default::default());
        Ok(())
    }

    fn enter_function(&mut self) {
        let entry = self.builder.create_block();
        self.builder.append_block_params_for_function_params(entry);
        self.builder.switch_to_block(entry);
        for (index, &param) in self.graph[Graph::ENTRY].params.iter().enumerate() {
            let value = self.word_as(self.graph[param].ty, self.builder.block_params(entry)[index]);
            self.define(param, value);
        }
    }

    fn merge(&mut self, block: Block, edges: Vec<Edge>) {
        let target = self.new_block();
        let params = &self.graph[block].params;
        let phis: Operands =
            params.iter().map(|&p| self.builder.append_block_param(target, clif_type(self.graph[p].ty))).collect();
        let is_header = self.cfg.is_header(block);
        let ((demands, mut common), settled) = match is_header {
            true => {
                let (each, once) = self.plan_loop(block);
                ((each, Vec::new()), Some(once))
            }
            false => (self.plan_merge(block, &edges), None),
        };
        for edge in edges {
            self.builder.switch_to_block(edge.start);
            self.locations = edge.locations;
            common.extend(settled.iter().flat_map(|demands| self.settle(demands)));
            self.jump(edge.from, target, &demands);
        }
        self.locations = self.locations_at(target, &demands, &common);
        self.builder.switch_to_block(target);
        params.iter().zip(phis).for_each(|(&param, phi)| self.define(param, phi));
        self.headers[block.index()] = is_header.then_some((target, demands));
    }

    fn jump(&mut self, from: Block, target: clif::Block, demands: &[Demand]) {
        let mut args = self.operands(&self.graph[self.graph.terminator(from)].args);
        args.extend(self.satisfy(demands));
        self.passed += args.len();
        self.builder.ins().jump(target, &block_args(&args));
    }

    /// Records an edge to `next` with the locations as they are now, and returns the block to branch to.
    pub(super) fn edge_to(&mut self, next: Block) -> clif::Block {
        let (start, from) = (self.builder.create_block(), self.block);
        let frequency = self.graph[if self.graph[from].successors.len() == 1 { from } else { next }].frequency;
        self.edges[next.index()].push(Edge { from, start, frequency, locations: self.locations.clone() });
        start
    }

    fn lower_node(&mut self, value: Value) {
        let (node, successors) = (&self.graph[value], &self.graph[self.block].successors);
        self.node = value;
        if node.op == Op::Jump {
            if let Some((target, demands)) = self.headers[successors[0].index()].clone() {
                return self.jump(self.block, target, &demands);
            }
            let edge = self.edge_to(successors[0]);
            if self.cold {
                self.builder.set_cold_block(edge);
            }
            self.builder.ins().jump(edge, &[]);
            return;
        }
        self.relieve_registers();
        let args = self.operands(&node.args);
        self.forget(self.plan.dead_operands(value));
        if clobbers_registers(node.op) {
            self.spill(|_| true);
        }
        let result = match node.op {
            Op::Unary(op) => Some(self.unary(op, self.graph[node.args[0]].ty, node, args[0])),
            Op::Binary(op) => Some(self.binary(op, node, args[0], args[1])),
            Op::Vector(operation) => Some(self.vector(operation, node, &args)),
            Op::VectorLoad(place) => Some(self.load_vector(node, place, &args)),
            Op::Address(place, size) => Some(self.address_value(node, place, size, &args)),
            Op::Output(word) => Some(self.routine_output(node.ty, word)),

            Op::Fma => Some(self.builder.ins().fma(args[0], args[1], args[2])),
            Op::Compare(unordered) => Some(self.compare(unordered, args[0], args[1])),
            Op::Test(_) | Op::Select(_) => Some(self.choose(node, &args)),
            Op::Length | Op::ClassOf | Op::Thread | Op::Buffer | Op::Load(_) => Some(self.read(node, &args)),
            Op::FindInterfaceMethod(method) => Some(self.find_interface_method(args[0], method)),
            Op::Atomic(access, update) => Some(self.atomic(node, access, update, &args)),
            Op::New(class) => Some(self.allocate(value, class, None)),
            Op::NewArray(class, mem) => Some(self.allocate(value, class, Some((mem, args[0])))),
            Op::Call(_) | Op::Runtime(..) => self.call(node, &args),
            Op::Leaf(leaf) => self.call_leaf(leaf, node.ty, &args),
            Op::Caught => Some(self.take_exception()),
            _ => {
                self.lower_statement(node, &args);
                None
            }
        };
        match result {
            Some(result) => self.define(value, result),
            None => self.forget(self.plan.dead_after(value)),
        }
    }

    /// The nodes that have no value.
    fn lower_statement(&mut self, node: &Node, args: &[clif::Value]) {
        let successors = &self.graph[self.block].successors;
        match node.op {
            Op::Store(access) => self.store(node, access, args),
            Op::Fence(order) => self.fence(order),
            Op::VectorStore(place) => self.store_vector(node, place, args),
            Op::Routine(index) => self.run_routine(index, args),
            Op::KeepAlive => {}
            Op::Lock => self.lock(node, args[0]),
            Op::Unlock => self.unlock(node, args[0]),
            Op::Raise => self.raise(args[0]),
            Op::Poll(poll) => self.poll(node, poll),
            Op::Guard(_, reason) => {
                let (passed, failed) = (self.new_block(), self.trap_pad(node, reason));
                self.branch(node, args, [passed, failed], true);
                self.builder.switch_to_block(passed);
            }
            Op::Branch(_) => {
                let targets = [successors[0], successors[1]].map(|next| self.edge_to(next));
                self.branch(node, args, targets, self.weight(successors[0]) >= self.weight(successors[1]));
            }
            Op::Switch(table) => {
                let targets: Vec<_> = successors.iter().map(|&next| self.edge_to(next)).collect();
                let mut switch = Switch::new();
                for &(key, index) in &self.graph.switches[table as usize] {
                    switch.set_entry((key as u32).into(), targets[index as usize]);
                }
                switch.emit(&mut self.builder, args[0], targets[0]);
            }
            Op::Catch => {
                let next = self.edge_to(successors[0]);
                self.builder.ins().jump(next, &[]);
            }
            Op::Return => {
                let word = match args.first() {
                    Some(&result) => self.as_word(result),
                    None => self.builder.ins().iconst(self.result_type, 0),
                };
                self.builder.ins().return_(&[word]);
            }
            Op::Deoptimise(reason) => {
                let pad = self.trap_pad(node, reason);
                self.builder.ins().jump(pad, &[]);
            }
            Op::Unreachable => drop(self.builder.ins().trap(clif::TrapCode::unwrap_user(1))),
            op => unreachable!("{op:?} is not a statement"),
        }
    }

    /// Orders the successors of a branch. Staying in a loop comes first, which keeps the loop in one piece.
    fn weight(&self, block: Block) -> (usize, f32) {
        (self.loops.enclosing(block).count(), self.graph[block].frequency)
    }

    fn define(&mut self, value: Value, result: clif::Value) {
        if self.plan.tracks(value) {
            self.add_location(value, result);
        } else {
            self.store_at_home(value, result);
            self.values[value.index()] = Some(result);
        }
        self.forget(self.plan.dead_after(value));
    }

    /// A value that is not a constant and has no location.
    pub(super) fn number(&self, value: Value) -> clif::Value {
        self.values[value.index()].expect("a value is defined before it is used")
    }

    fn operands(&mut self, values: &[Value]) -> Operands {
        values.iter().map(|&value| self.operand(value)).collect()
    }

    pub(super) fn operand(&mut self, value: Value) -> clif::Value {
        match (self.graph[value].op, self.graph[value].ty) {
            (Op::Const(bits), Ty::Float) => {
                self.builder.ins().f32const(clif::immediates::Ieee32::with_bits(bits as u32))
            }
            (Op::Const(bits), Ty::Double) => {
                self.builder.ins().f64const(clif::immediates::Ieee64::with_bits(bits as u64))
            }
            (Op::Const(bits), Ty::Int) => self.int(bits as u32),
            (Op::Const(bits), _) => self.word(bits as usize),
            (Op::Class(class), _) => self.word(class.get().address()),
            (Op::Method(method), _) => self.word(method.get().address()),
            (Op::Object(object), _) => match self.symbols.pinned_address(object) {
                Some(address) => self.word(address),
                None => {
                    let slot = self.address_of(Target::Constant(self.symbols.slot(object)));
                    self.builder.ins().load(types::I64, TRUSTED, slot, 0)
                }
            },
            (Op::Thread, _) => self.builder.ins().get_pinned_reg(types::I64),
            _ if self.plan.tracks(value) => self.fetch(value),
            _ => self.load_from_home(value).unwrap_or_else(|| self.number(value)),
        }
    }

    pub(super) fn int(&mut self, value: u32) -> clif::Value {
        self.builder.ins().iconst(types::I32, i64::from(value))
    }

    pub(super) fn word(&mut self, value: usize) -> clif::Value {
        self.builder.ins().iconst(types::I64, value as i64)
    }

    pub(super) fn type_of(&self, value: clif::Value) -> clif::Type {
        self.builder.func.dfg.value_type(value)
    }

    pub(super) fn as_word(&mut self, value: clif::Value) -> clif::Value {
        let ty = self.type_of(value);
        if ty.is_float() { self.builder.ins().bitcast(ty.as_int(), MemFlagsData::new(), value) } else { value }
    }

    pub(super) fn word_as(&mut self, ty: Ty, word: clif::Value) -> clif::Value {
        if ty.is_float() { self.builder.ins().bitcast(clif_type(ty), MemFlagsData::new(), word) } else { word }
    }

    /// A block as hot or cold as the one being translated.
    pub(super) fn new_block(&mut self) -> clif::Block {
        if self.cold { self.cold_block() } else { self.builder.create_block() }
    }

    pub(super) fn cold_block(&mut self) -> clif::Block {
        let block = self.builder.create_block();
        self.builder.set_cold_block(block);
        block
    }

    /// A block as hot or cold as the one being filled.
    pub(super) fn following_block(&mut self) -> clif::Block {
        let current = self.builder.current_block().expect("a block is being filled");
        if self.builder.func.layout.is_cold(current) { self.cold_block() } else { self.builder.create_block() }
    }

    /// Branches to `target` if `flag` is set, and goes on in a new block otherwise. Cranelift lays the second
    /// successor out first.
    pub(super) fn leave_if(&mut self, flag: clif::Value, target: clif::Block) {
        let next = self.following_block();
        self.builder.ins().brif(flag, target, &[], next, &[]);
        self.builder.switch_to_block(next);
    }
}
