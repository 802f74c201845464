//! What the graph builder must know about a method before it reads it: blocks, loops and live locals.

use jvm_classfile::bytecode::{Instruction, Kind};
use jvm_classfile::flat::FlatCode;
use rustc_hash::FxHashMap;

use crate::Bailout;
use crate::analysis::{Cfg, Dominators, Loops};
use crate::ir::Block;
use crate::knowledge::{Method, Pc, Profile};

/// The most bits that a method's table of live locals may have.
const MAX_LIVENESS_BITS: usize = 1 << 27;
/// The most pairs of an instruction and a handler that covers it.
const MAX_COVERAGE: usize = 1 << 21;
/// The most blocks, with the copies that entering a nested loop needs.
const MAX_BLOCKS: usize = 1 << 16;
/// How far into a case of a switch a count is looked for.
const MAX_CASE_SCAN: usize = 64;
const MAX_TRIPS: f32 = 1000.0;
/// How often a branch without a profile stays in its loop.
const STAYS_IN_LOOP: f32 = 0.9;

pub(super) struct Flow {
    pub(super) code: FlatCode,
    /// Block 0 is empty, and leads to the first instruction.
    pub(super) blocks: Vec<FlowBlock>,
    pub(super) cfg: Cfg,
    pub(super) loops: Loops,
    /// For each loop, its estimated iterations for each entry.
    pub(super) trips: Vec<f32>,
    pub(super) live: LiveLocals,
}

#[derive(Clone, Default)]
pub(super) struct FlowBlock {
    pub(super) start: Pc,
    pub(super) end: Pc,
    /// Handlers included, ordered by their first instruction.
    successors: Vec<Block>,
}

impl Flow {
    pub(super) fn new(method: Method, osr_pc: Option<Pc>) -> Result<Flow, Bailout> {
        let code = method.recall().ok_or(Bailout::Malformed)?;
        if !method.has_balanced_monitors(&code) {
            return Err(Bailout::UnbalancedMonitors);
        }
        let coverage: usize = code.handlers.iter().map(|handler| (handler.end - handler.start) as usize).sum();
        if code.instructions.len() * usize::from(code.max_locals) > MAX_LIVENESS_BITS || coverage > MAX_COVERAGE {
            return Err(Bailout::TooLarge("locals or handlers"));
        }
        let mut blocks = find_blocks(&code, osr_pc)?;
        if let Some(pc) = osr_pc {
            blocks = enter_at(&blocks, pc)?;
        }
        let (cfg, loops) = analyse(&blocks);
        let live = LiveLocals::new(method, &code, |_| true)?;
        let mut flow = Flow { code, blocks, cfg, loops, trips: Vec::new(), live };
        flow.estimate_trips(method.profile());
        Ok(flow)
    }

    /// The successor of `from` that starts at `pc`.
    pub(super) fn successor(&self, from: Block, pc: Pc) -> Option<Block> {
        let successors = &self.blocks[from.index()].successors;
        successors.binary_search_by_key(&pc, |next| self.blocks[next.index()].start).ok().map(|index| successors[index])
    }

    /// How likely the branch that ends `block` is to be taken.
    pub(super) fn probability(&self, block: Block, profile: Option<&Profile>) -> f32 {
        let pc = self.blocks[block.index()].end - 1;
        if let Some(site) = profile.and_then(|profile| profile.site(pc)).filter(|site| site.total() > 0) {
            return ((site.taken() as f32 + 0.1) / (site.total() as f32 + 0.2)).min(1.0);
        }
        let depth = |pc| self.successor(block, pc).map_or(0, |next| self.loops.enclosing(next).count());
        match self.code.instructions[pc as usize].target().map_or(0, depth).cmp(&depth(pc + 1)) {
            std::cmp::Ordering::Less => 1.0 - STAYS_IN_LOOP,
            std::cmp::Ordering::Equal => 0.5,
            std::cmp::Ordering::Greater => STAYS_IN_LOOP,
        }
    }

    /// How likely a switch is to go to each of `targets`. It has no counts itself, but a case's first call or branch has.
    pub(super) fn case_shares(&self, targets: &[Pc], profile: Option<&Profile>) -> Vec<f32> {
        let count = |&target: &Pc| {
            let ends = |&pc: &Pc| {
                let instruction = &self.code.instructions[pc as usize];
                Profile::has_site(instruction) || !instruction.falls_through()
            };
            let end = (target..self.code.instructions.len() as Pc).take(MAX_CASE_SCAN).find(ends)?;
            Some(profile?.site(end)?.total() as f32 + 0.1)
        };
        let counts: Vec<Option<f32>> = targets.iter().map(count).collect();
        let known = counts.iter().flatten();
        let average = (known.clone().sum::<f32>() + 1.0) / (known.count() + 1) as f32;
        let total: f32 = counts.iter().map(|count| count.unwrap_or(average)).sum();
        counts.iter().map(|count| count.unwrap_or(average) / total).collect()
    }

    /// Whether the loop has had clearly fewer iterations than the estimates reach.
    pub(super) fn is_short(&self, index: usize) -> bool {
        self.trips[index] < 0.9 * MAX_TRIPS
    }

    /// Which locals the loop writes.
    pub(super) fn assigned_in(&self, index: usize) -> Vec<bool> {
        let mut assigned = vec![false; self.code.max_locals.into()];
        for block in &self.loops.all[index].blocks {
            let FlowBlock { start, end, .. } = self.blocks[block.index()];
            for instruction in &self.code.instructions[start as usize..end as usize] {
                if let Instruction::Store(_, local) | Instruction::Increment(local, _) = *instruction {
                    assigned[usize::from(local)] = true;
                }
            }
        }
        assigned
    }

    /// After Wu and Larus: a loop that comes back to its header with probability `p` runs `1 / (1 - p)` times.
    fn estimate_trips(&mut self, profile: Option<&Profile>) {
        for body in &self.loops.all {
            let mut reached = FxHashMap::from_iter([(body.header, 1.0)]);
            let mut returns = 0.0;
            for &block in &body.blocks {
                let inner = self.loops.headed_by(block).and_then(|index| self.trips.get(index));
                let frequency = reached.get(&block).unwrap_or(&0.0) * inner.unwrap_or(&1.0);
                let last = self.blocks[block.index()].end - 1;
                let targets: Vec<Pc> = self.code.successors(last).collect();
                let branches = self.code.instructions[last as usize].target().is_some() && targets.len() == 2;
                let shares = match self.code.instructions[last as usize] {
                    _ if branches => [self.probability(block, profile)].map(|taken| vec![1.0 - taken, taken]).concat(),
                    Instruction::Switch(_) => self.case_shares(&targets, profile),
                    _ => vec![1.0],
                };
                for (index, next) in targets.iter().filter_map(|&pc| self.successor(block, pc)).enumerate() {
                    *if next == body.header { &mut returns } else { reached.entry(next).or_insert(0.0) } +=
                        frequency * shares[index];
                }
            }
            self.trips.push(1.0 / (1.0 - returns).max(1.0 / MAX_TRIPS));
        }
    }
}

fn analyse(blocks: &[FlowBlock]) -> (Cfg, Loops) {
    let cfg = Cfg::from_successors(blocks.len(), |block| &blocks[block.index()].successors);
    let loops = Loops::new(&cfg, &Dominators::new(&cfg));
    (cfg, loops)
}

fn find_blocks(code: &FlatCode, osr_pc: Option<Pc>) -> Result<Vec<FlowBlock>, Bailout> {
    let len = code.instructions.len() as Pc;
    let mut starts: Vec<Pc> =
        code.handlers.iter().flat_map(|handler| [handler.start, handler.end, handler.target]).collect();
    starts.extend([0, len].into_iter().chain(osr_pc));
    for (pc, instruction) in (0..).zip(&code.instructions) {
        if instruction.target().is_some() || !instruction.falls_through() {
            starts.extend(code.successors(pc).chain([pc + 1]));
        }
    }
    starts.sort_unstable();
    starts.dedup();
    if len == 0 {
        return Err(Bailout::Malformed);
    }
    let block_at = |pc: Pc| Block(starts.partition_point(|&start| start <= pc) as u32);
    let mut blocks = vec![FlowBlock { successors: vec![Block(1)], ..FlowBlock::default() }];
    for pair in starts.windows(2) {
        blocks.push(FlowBlock {
            start: pair[0],
            end: pair[1],
            successors: code.successors(pair[1] - 1).map(block_at).collect(),
        });
    }
    for handler in &code.handlers {
        for covered in &mut blocks[block_at(handler.start).index()..block_at(handler.end).index()] {
            covered.successors.push(block_at(handler.target));
        }
    }
    for block in &mut blocks {
        block.successors.sort_unstable();
        block.successors.dedup();
    }
    Ok(blocks)
}

/// The blocks of a method that is entered at `pc`, inside a nest of loops. The rest of each outer loop's current
/// iteration is a copy, so that every loop keeps its one entry. Layer `n` holds the whole of the `n`th loop of the nest.
fn enter_at(blocks: &[FlowBlock], pc: Pc) -> Result<Vec<FlowBlock>, Bailout> {
    let (_, loops) = analyse(blocks);
    let entry = Block(blocks.iter().rposition(|block| block.start == pc).ok_or(Bailout::Malformed)? as u32);
    let mut nest: Vec<usize> = loops.enclosing(entry).collect();
    nest.reverse();
    let layer_of = |block: Block, from: usize| {
        let inside = nest.iter().filter(|&&index| loops.contains(index, block)).count();
        let is_header = inside > 0 && loops.all[nest[inside - 1]].header == block;
        from.min(if is_header { inside } else { inside + 1 })
    };
    let mut origins = vec![(entry, layer_of(entry, nest.len() + 1))];
    let mut copies = FxHashMap::from_iter([(origins[0], Block(1))]);
    let mut result = vec![FlowBlock { successors: vec![Block(1)], ..FlowBlock::default() }];
    while let Some(&(block, layer)) = origins.get(result.len() - 1) {
        let mut copy = blocks[block.index()].clone();
        for next in &mut copy.successors {
            *next = *copies.entry((*next, layer_of(*next, layer))).or_insert_with_key(|&key| {
                origins.push(key);
                Block(origins.len() as u32)
            });
        }
        result.push(copy);
        if result.len() > MAX_BLOCKS {
            return Err(Bailout::TooLarge("loop nest"));
        }
    }
    Ok(result)
}

/// For each instruction, the locals that it or a later one may read before they are written.
pub(super) struct LiveLocals {
    words: usize,
    bits: Vec<u64>,
}

impl LiveLocals {
    /// Counts only the reads of a kind that `counts` accepts.
    pub(super) fn new(method: Method, code: &FlatCode, counts: impl Fn(Kind) -> bool) -> Result<LiveLocals, Bailout> {
        let visible = method.visible_locals(code);
        let (words, len) = (usize::from(code.max_locals).div_ceil(64), code.instructions.len());
        let mut handlers = vec![Vec::new(); if code.handlers.is_empty() { 0 } else { len }];
        for handler in &code.handlers {
            handlers[handler.start as usize..handler.end as usize]
                .iter_mut()
                .for_each(|list| list.push(handler.target));
        }
        let mut live = LiveLocals { words, bits: vec![0; words * len] };
        let mut row = vec![0; words];
        let has_back_edge = (0..len as Pc).any(|pc| code.successors(pc).any(|next| next <= pc)) || !handlers.is_empty();
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for pc in (0..len).rev() {
                row.fill(0);
                code.successors(pc as Pc).for_each(|next| live.add_to(&mut row, next));
                let access = match code.instructions[pc] {
                    Instruction::Store(_, local) => Some((local, false)),
                    Instruction::Load(kind, local) => Some((local, counts(kind))),
                    Instruction::Increment(local, _) => Some((local, counts(Kind::Int))),
                    _ => None,
                };
                if let Some((local, reads)) = access {
                    if local >= code.max_locals {
                        return Err(Bailout::Malformed);
                    }
                    let word = &mut row[usize::from(local / 64)];
                    *word = *word & !(1 << (local % 64)) | u64::from(reads) << (local % 64);
                }
                for &(local, _) in visible.get(pc).into_iter().flatten().filter(|local| counts(local.1)) {
                    row[usize::from(local / 64)] |= 1 << (local % 64);
                }
                handlers.get(pc).into_iter().flatten().for_each(|&handler| live.add_to(&mut row, handler));
                changed |= has_back_edge && live.row(pc as Pc) != row;
                live.bits[pc * words..][..words].copy_from_slice(&row);
            }
        }
        Ok(live)
    }

    fn row(&self, pc: Pc) -> &[u64] {
        &self.bits[pc as usize * self.words..][..self.words]
    }

    fn add_to(&self, row: &mut [u64], pc: Pc) {
        row.iter_mut().zip(self.row(pc)).for_each(|(word, other)| *word |= other);
    }

    pub(super) fn at(&self, pc: Pc) -> impl Iterator<Item = usize> {
        self.row(pc).iter().enumerate().flat_map(|(index, &word)| {
            let rests = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
            rests.take_while(|&rest| rest != 0).map(move |rest| index * 64 + rest.trailing_zeros() as usize)
        })
    }
}
