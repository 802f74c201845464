//! Follows control flow: the order in which blocks are read, merges, loops and branches.

use rustc_hash::FxHashMap;

use super::{Builder, Checkpoint, Frame, MALFORMED, Scope, Step, Stop, survive};
use crate::budget;
use crate::ir::*;
use crate::knowledge::{Pc, Trap};
use crate::opt::Decision;

/// Keeps the frequencies of deeply nested loops finite.
const MAX_FREQUENCY: f32 = 1e20;
/// Iterations for each call of the compiled method from which a draft, which counts only calls, would last too long.
const LONG_LOOP: f32 = 24.0;
/// A case that takes this share of a switch gets a test of its own, in front.
const USUAL_CASE: f32 = 0.6;

/// The open end of a path, with the value that it carries and what was known about that value there.
#[derive(Clone, Copy)]
pub(super) struct Exit {
    pub(super) block: Block,
    pub(super) value: Option<(Value, Stamp)>,
    checkpoint: Option<Checkpoint>,
}

/// A block that was read before all its predecessors were. Its parameters are these locals, then the stack.
pub(super) struct Header {
    block: Block,
    locals: Vec<usize>,
}

/// The two sides of a branch. A side that cannot be taken is missing.
pub(super) struct Fork {
    pub(super) yes: Option<Side>,
    pub(super) no: Option<Side>,
}

#[derive(Clone, Copy)]
pub(super) struct Side {
    block: Block,
    checkpoint: Option<Checkpoint>,
}

impl Builder<'_, '_> {
    /// Reads the innermost scope's method from `pc`, and hands back the scope with its returns and throws.
    pub(super) fn read_scope(&mut self, pc: Pc) -> Step<Scope> {
        survive::<()>(Err(self.go_to(pc)))?;
        let flow = self.scope().flow.clone();
        while let Some((position, paths)) = self.scope_mut().waiting.pop_first() {
            let block = flow.cfg.order[position as usize];
            survive(self.read_block(block, paths))?;
        }
        Ok(self.scopes.pop().expect("a method is being read"))
    }

    fn read_block(&mut self, block: Block, paths: Vec<(Exit, Frame)>) -> Step {
        let flow = self.scope().flow.clone();
        let (start, end) = (flow.blocks[block.index()].start, flow.blocks[block.index()].end);
        self.scope_mut().block = block;
        self.merge_paths(start, paths)?;
        self.move_to(start);
        // Where a cycle has several entries, any block can get another edge after it has been read.
        if flow.cfg.is_header(block) || flow.loops.irreducible {
            self.open_header(block)?;
        } else if self.has_allocated
            && self.editor.graph[self.editor.block].nodes.is_empty()
            && flow.cfg.predecessors(block).len() == 1
        {
            let state = self.checkpoint.map(|checkpoint| checkpoint.state).unwrap_or_else(|| self.state(Resume::At));
            let checkpoint = Node::new(Op::Checkpoint, Ty::Void, &[]).with_state(state, self.site());
            self.editor.emit(checkpoint);
        }
        for pc in start..end {
            budget::check_graph(&self.editor.graph).map_err(Stop::Bailout)?;
            self.move_to(pc);
            self.editor.site = self.site();
            self.read_instruction(flow.code.instructions[pc as usize])?;
        }
        Err(self.go_to(end))
    }

    /// Continues the path at the block that starts at `pc`.
    pub(super) fn go_to(&mut self, pc: Pc) -> Stop {
        let scope = self.scope();
        let Some(target) = scope.flow.successor(scope.block, pc) else { return MALFORMED };
        if let Some(header) = scope.headers.get(&target) {
            let locals = header.locals.iter().filter_map(|&index| self.frame.locals[index]);
            let (block, mut args): (Block, Args) =
                (header.block, locals.chain(self.frame.stack.iter().copied()).collect());
            if let Err(stop) = self.pass_vectors_back(block, pc, &mut args) {
                return stop;
            }
            let graph = &self.editor.graph;
            if !args.iter().map(|&arg| graph[arg].ty).eq(graph[block].params.iter().map(|&param| graph[param].ty)) {
                return MALFORMED;
            }
            self.editor.graph.jump(self.editor.block, block, &args);
        } else {
            let (position, path) = (scope.flow.cfg.position(target), (self.exit(None), self.frame.clone()));
            let paths = self.scope_mut().waiting.entry(position).or_default();
            if let Err(bailout) = budget::check_merge(paths.len(), path.1.locals.len()) {
                return Stop::Bailout(bailout);
            }
            paths.push(path);
        }
        Stop::Ended
    }

    pub(super) fn exit(&self, value: Option<Value>) -> Exit {
        Exit { block: self.editor.block, value: value.map(|v| (v, self.editor.stamp(v))), checkpoint: self.checkpoint }
    }

    /// Merges paths that differ only in the value that they carry, and goes on from there.
    pub(super) fn join(&mut self, exits: Vec<Exit>) -> Step<Option<Value>> {
        self.meet(&exits)?;
        let values: Option<Vec<_>> = exits.iter().map(|exit| exit.value).collect();
        values.map(|values| self.merge_values(&exits, &values).ok_or(MALFORMED)).transpose()
    }

    fn meet(&mut self, exits: &[Exit]) -> Step {
        let first = exits.first().ok_or(Stop::Ended)?;
        self.checkpoint = first.checkpoint.filter(|_| exits.iter().all(|exit| exit.checkpoint == first.checkpoint));
        self.editor.block = first.block;
        if exits.len() > 1 {
            let editor = &mut self.editor;
            let merge = editor.graph.add_block(exits.iter().map(|exit| editor.graph[exit.block].frequency).sum());
            let dominator = exits.iter().fold(first.block, |common, exit| editor.dominators.common(common, exit.block));
            editor.dominators.add(merge, dominator);
            exits.iter().for_each(|exit| editor.graph.jump(exit.block, merge, &[]));
            editor.block = merge;
        }
        Ok(())
    }

    /// The value after a merge that has one of `values` from each exit, unless their types differ.
    fn merge_values(&mut self, exits: &[Exit], values: &[(Value, Stamp)]) -> Option<Value> {
        let (graph, first) = (&mut self.editor.graph, values[0].0);
        let ty = graph[first].ty;
        let is_null = |value: Value| ty == Ty::Ref && graph.as_const(value).is_some();
        let stamps = values.iter().filter(|value| !is_null(value.0)).map(|value| value.1);
        let mut stamp = stamps.reduce(|a, b| a.or(b, self.editor.types)).unwrap_or(Stamp::of(ty));
        if let Stamp::Ref(reference) = &mut stamp {
            reference.non_null &= !values.iter().any(|value| is_null(value.0));
        }
        if values.iter().all(|value| value.0 == first) {
            self.editor.refine(first, stamp);
            return Some(first);
        }
        if values.iter().any(|value| graph[value.0].ty != ty) {
            return None;
        }
        for (exit, value) in exits.iter().zip(values) {
            let jump = graph.terminator(exit.block);
            graph[jump].args.push(value.0);
        }
        Some(graph.add_param(self.editor.block, ty, stamp))
    }

    fn merge_paths(&mut self, pc: Pc, paths: Vec<(Exit, Frame)>) -> Step {
        let (exits, mut frames): (Vec<Exit>, Vec<Frame>) = paths.into_iter().unzip();
        self.meet(&exits)?;
        if frames.len() == 1 {
            self.frame = frames.swap_remove(0);
            return Ok(());
        }
        let (flow, merge) = (self.scope().flow.clone(), self.editor.block);
        let merge_slot = |this: &mut Self, slot: &dyn Fn(&Frame) -> Option<Value>| {
            let stamped = exits.iter().zip(&frames).map(|(exit, frame)| {
                this.editor.block = exit.block;
                slot(frame).map(|value| (value, this.editor.stamp(value)))
            });
            let values: Option<Vec<_>> = stamped.collect();
            this.editor.block = merge;
            this.merge_values(&exits, &values?)
        };
        let mut frame = Frame { locals: vec![None; frames[0].locals.len()], ..Frame::default() };
        for index in flow.live.at(pc) {
            frame.locals[index] = merge_slot(self, &|frame| frame.locals[index]);
        }
        for index in 0..frames.iter().map(|frame| frame.stack.len()).max().unwrap_or(0) {
            frame.stack.push(merge_slot(self, &|frame| frame.stack.get(index).copied()).ok_or(MALFORMED)?);
        }
        self.frame = frame;
        Ok(())
    }

    fn open_header(&mut self, target: Block) -> Step {
        let Scope { pc, entry, ref flow, .. } = *self.scope();
        let flow = flow.clone();
        let natural = flow.loops.headed_by(target).filter(|_| !flow.loops.irreducible);
        let assigned = natural.map(|index| flow.assigned_in(index));
        let changes = |index: usize| assigned.as_ref().is_none_or(|assigned| assigned[index]);
        let locals: Vec<usize> =
            flow.live.at(pc).filter(|&index| changes(index) && self.frame.locals[index].is_some()).collect();

        let frequency = self.frequency() * natural.map_or(1.0, |index| flow.trips[index]);
        self.has_long_loop |= frequency > LONG_LOOP;
        let vectors = if natural.is_some() { self.renew_vectors(&locals)? } else { Vec::new() };
        let (graph, from) = (&mut self.editor.graph, self.editor.block);
        let block = graph.add_block(frequency.min(MAX_FREQUENCY));
        let mut args = Args::new();
        let mut make_param = |value: &mut Value| {
            args.push(*value);
            let Node { ty, stamp, .. } = graph[*value];
            *value = graph.add_param(block, ty, if vectors.contains(value) { stamp } else { Stamp::of(ty) });
        };
        locals.iter().for_each(|&index| self.frame.locals[index].iter_mut().for_each(&mut make_param));
        self.frame.stack.iter_mut().for_each(make_param);
        graph.jump(from, block, &args);
        self.editor.dominators.add(block, if natural.is_some() { from } else { entry });
        self.editor.block = block;
        self.checkpoint = None;
        self.scope_mut().headers.insert(target, Header { block, locals });
        if flow.cfg.is_header(target) {
            let speculate = natural.is_some() && !self.has_trapped(Trap::Hoisted);
            let covered = self.on_throw() != OnThrow::Return;
            let is_short = natural.is_some_and(|index| flow.is_short(index))
                && self.scope().method.is_profiled()
                && self.may_speculate(Trap::Other);
            let poll = self.resumable(Node::new(Op::Poll(Poll::Loop { speculate, covered, is_short }), Ty::Void, &[]));
            self.editor.emit(poll);
        }
        Ok(())
    }

    /// Ends the block with `terminator`, and makes a successor for each share of its frequency.
    pub(super) fn split(&mut self, terminator: Node, shares: &[f32]) -> Vec<Side> {
        let (from, frequency, checkpoint) = (self.editor.block, self.frequency(), self.checkpoint);
        let blocks: Vec<Block> = shares.iter().map(|share| self.editor.graph.add_block(frequency * share)).collect();
        blocks.iter().for_each(|&block| self.editor.dominators.add(block, from));
        self.editor.graph.terminate(from, terminator, &blocks);
        blocks.into_iter().map(|block| Side { block, checkpoint }).collect()
    }

    /// Branches on a condition that holds with `probability`. The caller [enters](Builder::enter) each side.
    pub(super) fn fork(&mut self, condition: Condition, probability: f32) -> Fork {
        match self.editor.decide(condition) {
            Decision::Known(holds) => {
                let here = self.here();
                Fork { yes: holds.then_some(here), no: (!holds).then_some(here) }
            }
            Decision::Open(condition) => {
                let branch = Node::new(Op::Branch(condition.test), Ty::Void, &[condition.a, condition.b]);
                let sides = self.split(branch, &[probability, 1.0 - probability]);
                for (side, condition) in sides.iter().zip([condition, !condition]) {
                    self.editor.block = side.block;
                    self.editor.assume(condition);
                }
                Fork { yes: Some(sides[0]), no: Some(sides[1]) }
            }
        }
    }

    pub(super) fn here(&self) -> Side {
        Side { block: self.editor.block, checkpoint: self.checkpoint }
    }

    pub(super) fn enter(&mut self, side: Option<Side>) -> Step {
        let side = side.ok_or(Stop::Ended)?;
        (self.editor.block, self.checkpoint) = (side.block, side.checkpoint);
        Ok(())
    }

    /// Runs `body` on one side of a branch, and adds the end of that path to `exits` unless it has none.
    pub(super) fn arm(
        &mut self,
        side: Option<Side>,
        exits: &mut Vec<Exit>,
        body: impl FnOnce(&mut Self) -> Step<Option<Value>>,
    ) -> Step {
        if let Some(value) = survive(self.enter(side).and_then(|()| body(self)))? {
            exits.push(self.exit(value));
        }
        Ok(())
    }

    pub(super) fn if_else(
        &mut self,
        (condition, probability): (Condition, f32),
        yes: impl FnOnce(&mut Self) -> Step<Option<Value>>,
        no: impl FnOnce(&mut Self) -> Step<Option<Value>>,
    ) -> Step<Option<Value>> {
        let (fork, mut exits) = (self.fork(condition, probability), Vec::new());
        self.arm(fork.yes, &mut exits, yes)?;
        self.arm(fork.no, &mut exits, no)?;
        self.join(exits)
    }

    /// A conditional branch of the bytecode.
    pub(super) fn branch(&mut self, condition: Condition, target: Pc) -> Step {
        let Scope { pc, block, ref flow, .. } = *self.scope();
        let mut probability = flow.probability(block, self.profile());
        let mut counts = self.profile_site().map(|site| [site.not_taken(), site.taken()]).filter(|_| self.may_prune());
        if let Some(&[no, yes]) = self.profiled_booleans.get(&condition.a) {
            let [stays, goes] = if condition.test.negated { [no, yes] } else { [yes, no] };
            (counts, probability) = (None, (goes as f32 + 0.1) / (stays as f32 + goes as f32 + 0.2));
        }
        if let Some(counts @ ([0, _] | [_, 0])) = counts
            && let Decision::Open(condition) = self.editor.decide(condition)
        {
            if counts == [0, 0] {
                return Err(self.deoptimise(Reason::Untaken));
            }
            self.guard(condition.negated_if(counts[1] == 0), Reason::Untaken)?;
            return Err(self.go_to(if counts[1] == 0 { pc + 1 } else { target }));
        }
        let fork = self.fork(condition, probability);
        self.arm(fork.yes, &mut Vec::new(), |this| Err(this.go_to(target)))?;
        self.enter(fork.no)?;
        Err(self.go_to(pc + 1))
    }

    pub(super) fn switch(&mut self, key: Value, table: u32) -> Step {
        let flow = self.scope().flow.clone();
        let table = &flow.code.switches[table as usize];
        if let Some(key) = self.editor.graph.as_const(key) {
            return Err(self.go_to(table.target(key as i32)));
        }
        let mut targets = vec![table.default];
        let mut indices = FxHashMap::from_iter([(table.default, 0)]);
        let cases = table.cases.iter().filter(|case| case.1 != table.default).map(|&(key, target)| {
            let index = *indices.entry(target).or_insert_with(|| {
                targets.push(target);
                targets.len() as u32 - 1
            });
            (key, index)
        });
        let mut cases: Vec<_> = cases.collect();
        cases.dedup_by_key(|case| case.0);
        let profile = self.profile().filter(|_| self.scope().method.is_profiled());
        let mut shares = flow.case_shares(&targets, profile);
        let is_usual = |case: &(i32, u32)| {
            shares[case.1 as usize] > USUAL_CASE && cases.iter().filter(|it| it.1 == case.1).count() == 1
        };
        if let Some(&(usual, index)) = cases.iter().find(|case| is_usual(case)) {
            let (is_usual, share) =
                (Relation::Eq.of(key, self.editor.graph.int(usual)), shares[index as usize].min(0.999));
            let fork = self.fork(is_usual, share);
            self.arm(fork.yes, &mut Vec::new(), |this| Err(this.go_to(targets[index as usize])))?;
            self.enter(fork.no)?;
            shares.iter_mut().for_each(|other| *other /= 1.0 - share);
            shares.remove(index as usize);
            targets.remove(index as usize);
            cases.retain(|case| case.1 != index);
            cases.iter_mut().for_each(|case| case.1 -= u32::from(case.1 > index));
        }
        self.editor.graph.switches.push(cases);
        let node = Node::new(Op::Switch(self.editor.graph.switches.len() as u32 - 1), Ty::Void, &[key]);
        let sides = self.split(node, &shares);
        for (side, target) in sides.into_iter().zip(targets) {
            self.arm(Some(side), &mut Vec::new(), |this| Err(this.go_to(target)))?;
        }
        Err(Stop::Ended)
    }
}
