//! Inlines `jsr` subroutines (JVMS §4.10.2.5).
//!
//! An instruction is copied once for each *context*, the chain of calls that may still return. A call leaves the
//! context as soon as its `ret` is out of reach, so code after an exit by `goto` or exception is not copied.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use crate::bytecode::Instruction;
use crate::flat::{FlatCode, Handler, MAX_INLINED_SIZE};
use crate::{ConstantPool, Error, ErrorKind, Result};

/// The most steps that the analysis of one method may take.
const MAX_STEPS: usize = 16 * MAX_INLINED_SIZE;

pub(crate) fn inline(code: &FlatCode, pool: ConstantPool) -> Result<FlatCode> {
    let mut inliner = Inliner {
        code,
        pool,
        steps: 0,
        owners: BTreeMap::new(),
        bodies: HashSet::new(),
        calls: vec![Call { caller: Context::METHOD, entry: 0, site: 0 }],
        contexts: HashMap::new(),
    };
    let entries: BTreeSet<u32> = (0..code.instructions.len() as u32).filter_map(|pc| inliner.callee(pc)).collect();
    for entry in entries {
        inliner.find_returns(entry)?;
    }
    inliner.find_bodies()?;
    let nodes = inliner.find_nodes()?;
    inliner.emit(&nodes)
}

/// An index into [`Inliner::calls`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Context(u32);

impl Context {
    const METHOD: Self = Self(0);
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Call {
    caller: Context,
    entry: u32,
    /// The pc of the `jsr`.
    site: u32,
}

/// One copy of an instruction.
type Node = (Context, u32);

/// Where a return address is kept.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    /// This many slots below the top of the stack.
    Stack(u32),
    Local(u16),
}

struct Inliner<'a> {
    code: &'a FlatCode,
    pool: ConstantPool<'a>,
    steps: usize,
    /// The entry of the subroutine that each `ret` leaves.
    owners: BTreeMap<u32, u32>,
    /// Pairs of an entry and a pc from which the running call of that subroutine can still return.
    bodies: HashSet<(u32, u32)>,
    calls: Vec<Call>,
    contexts: HashMap<Call, Context>,
}

impl Inliner<'_> {
    /// Follows the return address from `entry` to every `ret` that uses it.
    fn find_returns(&mut self, entry: u32) -> Result<()> {
        let code = self.code;
        let mut seen = HashSet::new();
        let mut pending = vec![(entry, Place::Stack(0))];
        while let Some((pc, place)) = pending.pop() {
            if !seen.insert((pc, place)) {
                continue;
            }
            self.check_size(seen.len())?;
            let places = match (place, code.instructions[pc as usize]) {
                (Place::Local(local), Instruction::Ret(used)) if local == used => {
                    self.owners.entry(pc).or_insert(entry);
                    vec![]
                }
                (Place::Local(local), Instruction::Store(_, stored)) if local == stored => vec![],
                (Place::Local(_), _) => vec![place],
                (Place::Stack(0), Instruction::Store(_, local)) => vec![Place::Local(local)],
                (Place::Stack(depth), instruction) => self.move_on_stack(depth as usize, instruction)?,
            };
            if self.callee(pc) != Some(entry) {
                for next in code.successors(pc) {
                    pending.extend(places.iter().map(|&place| (next, place)));
                    self.spend(1)?;
                }
                pending.extend(self.return_point(pc).map(|next| (next, place)));
            }
            if let Place::Local(_) = place {
                pending.extend(self.catchers(pc)?.into_iter().map(|target| (target, place)));
            }
        }
        Ok(())
    }

    fn move_on_stack(&self, depth: usize, instruction: Instruction) -> Result<Vec<Place>> {
        let (popped, pushed) = instruction.stack_effect(self.pool)?;
        let depths = if depth >= popped {
            vec![depth - popped + pushed]
        } else {
            let copies = instruction.shuffle().map_or(&[][..], |shuffle| shuffle.1).iter().rev().enumerate();
            copies.filter(|&(_, &source)| source == popped - 1 - depth).map(|(depth, _)| depth).collect()
        };
        let fits = |&depth: &usize| depth < self.code.max_stack.into();
        Ok(depths.into_iter().filter(fits).map(|depth| Place::Stack(depth as u32)).collect())
    }

    /// Walks back from each `ret` to the calls of its subroutine.
    fn find_bodies(&mut self) -> Result<()> {
        let code = self.code;
        let mut predecessors = vec![Vec::new(); code.instructions.len()];
        for pc in 0..code.instructions.len() as u32 {
            for next in code.successors(pc).chain(self.return_point(pc)).chain(self.catchers(pc)?) {
                predecessors[next as usize].push(pc);
            }
        }
        let mut pending: Vec<_> = self.owners.iter().map(|(&pc, &entry)| (entry, pc)).collect();
        while let Some((entry, pc)) = pending.pop() {
            if self.callee(pc) != Some(entry) && self.bodies.insert((entry, pc)) {
                self.check_size(self.bodies.len())?;
                self.spend(predecessors[pc as usize].len())?;
                pending.extend(predecessors[pc as usize].iter().map(|&before| (entry, before)));
            }
        }
        Ok(())
    }

    /// Every reachable copy, in output order.
    fn find_nodes(&mut self) -> Result<Vec<Node>> {
        let code = self.code;
        let mut nodes = BTreeSet::new();
        let mut pending = vec![(Context::METHOD, 0)];
        while let Some(node @ (context, pc)) = pending.pop() {
            if !nodes.insert(node) {
                continue;
            }
            self.check_size(nodes.len())?;
            match self.transfer(node)? {
                Some(next) => pending.push(next),
                None => {
                    for next in code.successors(pc) {
                        pending.push(self.enter(context, next)?);
                    }
                }
            }
            for target in self.catchers(pc)? {
                pending.push(self.enter(context, target)?);
            }
        }
        Ok(nodes.into_iter().collect())
    }

    fn emit(mut self, nodes: &[Node]) -> Result<FlatCode> {
        let code = self.code;
        let number = |node: Node| nodes.partition_point(|&other| other < node) as u32;
        let mut out = FlatCode { max_locals: code.max_locals, max_stack: code.max_stack, ..FlatCode::default() };
        let mut starts = Vec::with_capacity(nodes.len() + 1);
        let mut cases = 0;

        // Targets are node numbers until every node has its place.
        for (index, &node @ (context, pc)) in nodes.iter().enumerate() {
            starts.push(out.instructions.len() as u32);
            let mut instruction = code.instructions[pc as usize];
            if let Some(next) = self.transfer(node)? {
                out.instructions.extend(self.callee(pc).map(|_| Instruction::Null));
                instruction = Instruction::Goto(number(next));
            } else if let Some(target) = instruction.target_mut() {
                *target = number(self.enter(context, *target)?);
            } else if let Instruction::Switch(table) = &mut instruction {
                let mut switch = code.switches[*table as usize].clone();
                for target in switch.cases.iter_mut().map(|case| &mut case.1).chain([&mut switch.default]) {
                    *target = number(self.enter(context, *target)?);
                }
                cases += switch.cases.len();
                *table = out.switches.len() as u32;
                out.switches.push(switch);
            }
            out.instructions.push(instruction);
            if instruction.falls_through() {
                let next = self.enter(context, pc + 1)?;
                if nodes.get(index + 1) != Some(&next) {
                    out.instructions.push(Instruction::Goto(number(next)));
                }
            }
            out.bcis.resize(out.instructions.len(), code.bcis[pc as usize]);
            self.check_size(out.instructions.len() + cases)?;
        }
        starts.push(out.instructions.len() as u32);

        let branches = out.instructions.iter_mut().filter_map(Instruction::target_mut);
        let switches = out
            .switches
            .iter_mut()
            .flat_map(|switch| switch.cases.iter_mut().map(|case| &mut case.1).chain([&mut switch.default]));
        for target in branches.chain(switches) {
            *target = starts[*target as usize];
        }

        let place = |node| starts[number(node) as usize];
        for handler in &code.handlers {
            self.spend(self.calls.len())?;
            for context in (0..self.calls.len() as u32).map(Context) {
                let (start, end) = (place((context, handler.start)), place((context, handler.end)));
                if start < end {
                    let target = place(self.enter(context, handler.target)?);
                    out.handlers.push(Handler { start, end, target, ..*handler });
                }
            }
            self.check_size(out.instructions.len() + cases + out.handlers.len())?;
        }
        Ok(out)
    }

    /// Where a `jsr` or `ret` goes.
    fn transfer(&mut self, (mut context, pc): Node) -> Result<Option<Node>> {
        match self.code.instructions[pc as usize] {
            Instruction::Jsr(entry) => {
                // Subroutines do not recurse, so an earlier call of this one was abandoned.
                if let Some(abandoned) = self.find_call(context, entry)? {
                    context = abandoned.caller;
                }
                let call = Call { caller: context, entry, site: pc };
                let callee = *self.contexts.entry(call).or_insert_with(|| {
                    self.calls.push(call);
                    Context(self.calls.len() as u32 - 1)
                });
                self.enter(callee, entry).map(Some)
            }
            Instruction::Ret(_) => {
                let stray = Error::new(ErrorKind::Subroutine, self.code.bcis[pc as usize] as usize);
                let call = self.find_call(context, *self.owners.get(&pc).ok_or(stray)?)?.ok_or(stray)?;
                self.enter(call.caller, call.site + 1).map(Some)
            }
            _ => Ok(None),
        }
    }

    fn find_call(&mut self, mut context: Context, entry: u32) -> Result<Option<Call>> {
        while context != Context::METHOD {
            self.spend(1)?;
            let call = self.calls[context.0 as usize];
            if call.entry == entry {
                return Ok(Some(call));
            }
            context = call.caller;
        }
        Ok(None)
    }

    /// The copy of `pc` that control reaches from `context`.
    fn enter(&mut self, mut context: Context, pc: u32) -> Result<Node> {
        if pc as usize >= self.code.instructions.len() {
            return Err(Error::new(ErrorKind::Target, self.code.bcis.last().map_or(0, |&bci| bci as usize)));
        }
        loop {
            self.spend(1)?;
            let call = self.calls[context.0 as usize];
            if context == Context::METHOD || self.bodies.contains(&(call.entry, pc)) {
                return Ok((context, pc));
            }
            context = call.caller;
        }
    }

    fn callee(&self, pc: u32) -> Option<u32> {
        if let Instruction::Jsr(entry) = self.code.instructions[pc as usize] { Some(entry) } else { None }
    }

    /// The pc after a `jsr`.
    fn return_point(&self, pc: u32) -> Option<u32> {
        self.callee(pc).map(|_| pc + 1).filter(|&next| (next as usize) < self.code.instructions.len())
    }

    /// The handlers that cover `pc`.
    fn catchers(&mut self, pc: u32) -> Result<Vec<u32>> {
        self.spend(1 + self.code.handlers.len())?;
        Ok(self.code.handlers.iter().filter(|handler| handler.covers(pc)).map(|handler| handler.target).collect())
    }

    fn spend(&mut self, steps: usize) -> Result<()> {
        self.steps += steps;
        if self.steps > MAX_STEPS { Err(Error::new(ErrorKind::TooLarge, 0)) } else { Ok(()) }
    }

    fn check_size(&self, size: usize) -> Result<()> {
        if size > MAX_INLINED_SIZE { Err(Error::new(ErrorKind::TooLarge, 0)) } else { Ok(()) }
    }
}
