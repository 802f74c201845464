//! Moves the operations on vectors into routines, which work at a width that Cranelift lacks.
//!
//! A routine takes as long a run of a block as it can, with the straight counted loops that follow. Between routines a
//! vector has a *home* in the frame, so that neither Cranelift nor a safepoint ever sees one.

mod builder;
mod unused;

use rustc_hash::{FxHashMap, FxHashSet};

use self::builder::{Absorbed, Builder};
use crate::analysis::Cfg;
use crate::ir::*;
use crate::vectors::Vectors;

/// The most steps that a routine gets from one block.
const MAX_STEPS: usize = 400;

/// The words through which the routines of a graph pass their values.
struct Area {
    target: Vectors,
    /// The number of words of each place. Places are numbered until those that are needed get their words.
    sizes: Vec<u32>,
    homes: FxHashMap<Value, u32>,
    /// The homes of blocks' parameters.
    passed: FxHashSet<u32>,
    /// The vectors that each routine makes anew.
    cheap: FxHashMap<Value, Node>,
}

impl Area {
    fn add_words(&mut self, count: usize) -> u32 {
        self.sizes.push(count as u32);
        self.sizes.len() as u32 - 1
    }

    fn home_of(&mut self, graph: &Graph, vector: Value) -> u32 {
        let bytes = graph[vector].ty.shape().map_or(0, Shape::bytes);
        let word = self.homes.get(&vector).copied().unwrap_or_else(|| self.add_words(bytes.div_ceil(8)));
        *self.homes.entry(vector).or_insert(word)
    }
}

pub(super) fn outline(graph: &mut Graph, target: Vectors) {
    let cfg = Cfg::new(graph);
    let (homes, passed, cheap) = Default::default();
    let mut area = Area { target, sizes: Vec::new(), homes, passed, cheap };
    for &block in &cfg.order {
        if !graph[block].nodes.is_empty() {
            Outliner { graph, area: &mut area, cfg: &cfg, block, builder: Builder::default(), steps: 0 }.run();
        }
    }
    let cfg = Cfg::new(graph);
    for &block in &cfg.order {
        for param in graph[block].params.clone() {
            if graph[param].ty.is_vector() {
                graph[param].op = Op::Home(area.home_of(graph, param));
            }
        }
        graph.retain_params(block, cfg.predecessors(block), |graph, param| !graph[param].ty.is_vector());
    }
    super::clean::clean(graph);
    unused::remove_unused(graph, &area);
}

struct Outliner<'a> {
    graph: &'a mut Graph,
    area: &'a mut Area,
    cfg: &'a Cfg,
    block: Block,
    builder: Builder,
    steps: usize,
}

impl Outliner<'_> {
    fn run(&mut self) {
        let mut nodes = std::mem::take(&mut self.graph[self.block].nodes);
        let end = loop {
            let end = nodes.pop().expect("every block has a terminator");
            nodes.into_iter().for_each(|value| self.visit(value));
            let Some(exit) = self.absorb_loop(end) else { break end };
            let exit = std::mem::take(&mut self.graph[exit]);
            (nodes, self.graph[self.block].successors) = (exit.nodes, exit.successors);
        };
        if let Node { op: Op::Jump, args, .. } = &self.graph[end] {
            let pairs =
                args.iter().copied().zip(self.graph[self.graph[self.block].successors[0]].params.iter().copied());
            let pairs: Vec<_> = pairs.filter(|&(arg, param)| self.graph[arg].ty.is_vector() && arg != param).collect();
            self.builder.pass(self.graph, self.area, &pairs).expect("any vector can be fetched");
        }
        self.flush();
        self.graph[self.block].nodes.push(end);
    }

    fn flush(&mut self) {
        if !self.builder.is_empty() {
            std::mem::take(&mut self.builder).finish(self.graph, self.area, self.block);
        }
        self.steps = 0;
    }

    fn visit(&mut self, value: Value) {
        let (graph, node) = (&*self.graph, self.graph[value].clone());
        if node.op.is_on_vectors() {
            self.steps += 1;
            if self.steps > MAX_STEPS || self.builder.add(self.graph, self.area, value).is_none() {
                self.flush();
                self.builder.add(self.graph, self.area, value).expect("the unit can do each node by itself");
            }
            if matches!(node.op, Op::Vector(Operation::Splat | Operation::Iota)) {
                self.area.cheap.insert(value, node);
            }
            return;
        }
        let depends = node.args.iter().any(|&arg| self.builder.is_inner(arg));
        let touches = self.builder.reads || self.builder.writes;
        if (depends && node.op.is_pure()) || (touches && node.op == Op::KeepAlive) {
            return self.builder.defer(value);
        }
        // Anything else goes in front of the routine, or ends it.
        let is_named =
            || graph.frames(node.state).flat_map(|state| graph[state].values()).any(|it| self.builder.is_inner(it));
        let only_reads = matches!(node.op, Op::Guard(..) | Op::Load(_)) && !node.op.clobbers_memory();
        let may_precede = node.op.is_pure() || (only_reads && !self.builder.writes);
        if !self.builder.is_empty() && (depends || !may_precede || is_named()) {
            self.flush();
        }
        self.graph[self.block].nodes.push(value);
    }

    /// Takes in the loop that `end` jumps to, if it can, and gives the block after that.
    fn absorb_loop(&mut self, end: Value) -> Option<Block> {
        let absorbed = self.loop_after(end)?;
        let first = self.graph[end].args.clone();
        let mut trial = self.builder.clone();
        if trial.add_loop(self.graph, self.area, &absorbed, &first).is_none() {
            self.flush();
            trial = Builder::default();
            trial.add_loop(self.graph, self.area, &absorbed, &first)?;
        }
        self.builder = trial;
        self.graph[absorbed.latch] = BlockData::default();
        std::mem::take(&mut self.graph[absorbed.header]).successors.into_iter().find(|&next| next != absorbed.latch)
    }

    fn loop_after(&self, end: Value) -> Option<Absorbed> {
        let graph = &*self.graph;
        let header = *graph[self.block].successors.first().filter(|_| graph[end].op == Op::Jump)?;
        let (&[_, latch], &[ref shared @ .., branch]) = (self.cfg.predecessors(header), &graph[header].nodes[..])
        else {
            return None;
        };
        if !shared.iter().all(|&value| graph[value].op.is_pure() && !graph[value].op.is_on_vectors()) {
            return None;
        }
        let (Op::Branch(Test { relation: Relation::Lt, negated }), &[a, b]) =
            (graph[branch].op, &graph[branch].args[..])
        else {
            return None;
        };
        let is_inclusive = negated != (graph[header].successors.iter().position(|&next| next == latch)? == 1);
        let (counter, limit) = if is_inclusive { (b, a) } else { (a, b) };
        let position = graph[header].params.iter().position(|&param| param == counter)?;
        let step = &graph[*graph[*graph[latch].nodes.last()?].args.get(position)?];
        let stride =
            (step.op == Op::Binary(Binary::Add) && step.args[0] == counter).then(|| graph.as_const(step.args[1]))??;
        let suits = graph[latch].nodes.iter().any(|&value| graph[value].op.is_on_vectors())
            && !graph[header].params.contains(&limit)
            && !shared.contains(&limit);
        let stride = i32::try_from(stride).ok().filter(|&stride| stride > 0 && suits)?;
        Some(Absorbed { header, latch, position, limit, is_inclusive, stride })
    }
}
