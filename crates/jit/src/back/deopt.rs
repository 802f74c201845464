//! The cold pads that hand a frame to the interpreter.
//!
//! A pad loads its point's number and runs through a chain of links, one for each inlined frame, to a tail that calls
//! the runtime. A link stores only what is in neither a constant, a reference slot nor a home. Links are shared, so a caller's
//! values are stored by one piece of code for every point in its inlined callees.

use std::sync::Arc;

use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{self as clif, InstBuilder};
use jvm_heap::layout::ELEMENTS_OFFSET;
use jvm_runtime::base::interests;
use jvm_runtime::code::{DeoptPoint, DeoptReason as Cause, FrameLayout, Source};
use jvm_runtime::meta::Trap;
use jvm_runtime::{BasicType, Thread, code};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Target;
use super::lower::Lowering;
use crate::ir::*;

/// How many of a pad's last values are searched for one that its state names twice.
const MAX_SEARCH: usize = 64;

#[derive(Default)]
pub(super) struct Pads {
    /// How many instructions the links will have.
    pub(super) stores: usize,
    pub(super) points: Vec<DeoptPoint>,
    /// Each pad's block, its number, and its first link.
    entries: Vec<(clif::Block, u32, Option<u32>)>,
    links: Vec<(clif::Block, Link)>,
    link_indices: FxHashMap<Link, u32>,
    layouts: FxHashSet<Arc<FrameLayout>>,
    unwind: Option<clif::Block>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Link {
    first_word: u32,
    values: Vec<clif::Value>,
    next: Option<u32>,
}

/// The values that one pad stores, outermost frame first.
struct Buffer<'a> {
    values: Vec<clif::Value>,
    /// How many of them are in links already.
    linked: usize,
    link: Option<u32>,
    objects: &'a [VirtualObject],
}

impl Lowering<'_> {
    /// The pad for a failed speculation.
    pub(super) fn trap_pad(&mut self, node: &Node, reason: Reason) -> clif::Block {
        let site = self.graph[node.site];
        let trap = |trap| Cause::Trap { method: site.method.get(), pc: site.pc, trap };
        let cause = match reason {
            Reason::Check => trap(Trap::Check),
            Reason::Untaken => trap(Trap::Unreached),
            Reason::Class => trap(Trap::Class),
            Reason::Loop => trap(Trap::Hoisted),
            Reason::LongLoop => trap(Trap::Other),
            // Neither is a wrong guess that the profile must remember.
            Reason::Unresolved | Reason::Hot => Cause::Unresolved,
            Reason::Watched => Cause::Barrier,
        };
        self.pad(node.state.expect("a node that deoptimises has a state"), cause, None, false)
    }

    /// A pad for `state`, with `result` pushed on the innermost frame. If `unwinds`, the pad just returns unless the
    /// frame is invalid.
    pub(super) fn pad(
        &mut self,
        state: StateId,
        reason: Cause,
        result: Option<(Ty, clif::Value)>,
        unwinds: bool,
    ) -> clif::Block {
        let mut buffer = Buffer { values: Vec::new(), linked: 0, link: None, objects: &self.graph[state].objects };
        let point = self.point(&mut buffer, state, reason, result);
        if let (Some(last), Some(&(block, number, link))) = (self.pads.points.last(), self.pads.entries.last())
            && (last, link, number & 1 == 1) == (&point, buffer.link, unwinds)
        {
            return block;
        }
        let block = self.cold_block();
        self.pads.entries.push((block, (self.pads.points.len() as u32) << 1 | u32::from(unwinds), buffer.link));
        self.pads.points.push(point);
        block
    }

    /// Stores all of the node's state in the frame, where a debugger finds it during the call that follows.
    pub(super) fn view(&mut self, node: &Node) -> Option<DeoptPoint> {
        let state = node.state.filter(|_| interests::is_debuggable())?;
        // With all values counted as linked, no link is made.
        let mut buffer =
            Buffer { values: Vec::new(), linked: usize::MAX, link: None, objects: &self.graph[state].objects };
        let point = self.point(&mut buffer, state, Cause::Barrier, None);
        for (word, &value) in (self.buffer_start..).zip(&buffer.values) {
            self.builder.ins().stack_store(I64, value, self.area, 8 * word as i32);
        }
        self.area_words = self.area_words.max(self.buffer_start + buffer.values.len() as u32);
        Some(point)
    }

    fn point(
        &mut self,
        buffer: &mut Buffer<'_>,
        state: StateId,
        reason: Cause,
        result: Option<(Ty, clif::Value)>,
    ) -> DeoptPoint {
        let graph = self.graph;
        let chain: Vec<StateId> = graph.frames(Some(state)).collect();
        let mut frames = Vec::with_capacity(chain.len());
        for &id in chain.iter().rev() {
            self.close_link(buffer);
            let (frame, site) = (&graph[id], graph[graph[id].site]);
            let mut layout = FrameLayout {
                method: site.method.get(),
                pc: site.pc,
                locals: frame.locals.iter().map(|&(index, value)| (index, self.source(buffer, value))).collect(),
                stack: frame.stack.iter().map(|&value| self.source(buffer, value)).collect(),
                lock: frame.lock.map(|value| self.source(buffer, value)),
            };
            if let Some((ty, word)) = result.filter(|_| id == state && frame.resume == Resume::After) {
                layout.stack.push(self.buffered(buffer, ty, word));
            }
            frames.push(self.pads.layouts.get(&layout).cloned().unwrap_or_else(|| {
                let layout = Arc::new(layout);
                self.pads.layouts.insert(layout.clone());
                layout
            }));
        }
        let objects = graph[state].objects.iter().map(|object| self.describe(buffer, object)).collect();
        self.close_link(buffer);

        DeoptPoint { reason, resume: graph[state].resume, frames, objects }
    }

    /// The block that returns with an exception pending.
    pub(super) fn unwind_pad(&mut self) -> clif::Block {
        let block = self.pads.unwind.unwrap_or_else(|| self.cold_block());
        *self.pads.unwind.insert(block)
    }

    fn describe(&self, buffer: &mut Buffer<'_>, object: &VirtualObject) -> code::VirtualObject {
        let mut values = Vec::new();
        for &(key, mem, value) in &object.fields {
            let offset = if object.length.is_some() { ELEMENTS_OFFSET as u32 + (key << mem.log2_size()) } else { key };
            let of_size = |bytes| match bytes {
                1 => BasicType::Byte,
                2 => BasicType::Short,
                4 => BasicType::Int,
                _ => BasicType::Long,
            };
            match (self.graph[value].op, self.graph[value].ty) {
                (Op::Home(home), Ty::Vector(shape)) => {
                    values.extend((0..shape.bytes().div_ceil(8) as u32).map(|word| {
                        (offset + 8 * word, of_size(shape.bytes()), Source::Word(self.routine_start + home + word))
                    }))
                }
                _ if mem == Mem::Ref => values.push((offset, BasicType::Reference, self.source(buffer, value))),
                _ => values.push((offset, of_size(1 << mem.log2_size()), self.source(buffer, value))),
            }
        }
        let &VirtualObject { length, locks, is_box, .. } = object;
        code::VirtualObject { class: object.class.get(), length, values, locks, is_box }
    }

    fn source(&self, buffer: &mut Buffer<'_>, value: Value) -> Source {
        match (self.graph[value].op, self.graph[value].ty) {
            (Op::Const(bits), _) => Source::Constant(bits as u64),
            (Op::Object(object), _) => self.symbols.source(object),
            (Op::Virtual, _) => {
                let index = buffer.objects.iter().position(|object| object.id == value);
                Source::Virtual(index.expect("a state describes the virtual objects that it names") as u32)
            }
            (_, ty) if self.plan.tracks(value) => match self.location(value) {
                location if location.stored && ty == Ty::Ref => Source::Reference(self.plan.slot(value)),
                location if location.stored => Source::Word(self.plan.slot(value)),
                location => self.buffered(buffer, ty, location.register.expect("a live value is somewhere")),
            },
            _ if let Some(word) = self.home(value) => Source::Word(word),
            (_, ty) => self.buffered(buffer, ty, self.number(value)),
        }
    }

    fn buffered(&self, buffer: &mut Buffer<'_>, ty: Ty, value: clif::Value) -> Source {
        let mut recent = buffer.values.len().saturating_sub(MAX_SEARCH)..buffer.values.len();
        let index = recent.find(|&index| buffer.values[index] == value).unwrap_or_else(|| {
            buffer.values.push(value);
            buffer.values.len() - 1
        });
        let word = self.buffer_start + index as u32;
        if ty == Ty::Ref { Source::Reference(word) } else { Source::Word(word) }
    }

    fn close_link(&mut self, buffer: &mut Buffer<'_>) {
        if buffer.linked >= buffer.values.len() {
            return;
        }
        let first_word = self.buffer_start + buffer.linked as u32;
        let link = Link { first_word, values: buffer.values[buffer.linked..].to_vec(), next: buffer.link };
        self.area_words = self.area_words.max(first_word + link.values.len() as u32);
        buffer.linked = buffer.values.len();
        buffer.link = self.pads.link_indices.get(&link).copied().or_else(|| {
            let (block, index) = (self.cold_block(), self.pads.links.len() as u32);
            self.pads.stores += 2 * link.values.len();
            self.pads.link_indices.insert(link.clone(), index);
            self.pads.links.push((block, link));
            Some(index)
        });
    }

    pub(super) fn emit_pads(&mut self) {
        let (entries, links) = (std::mem::take(&mut self.pads.entries), std::mem::take(&mut self.pads.links));
        if !entries.is_empty() {
            let tail = self.cold_block();
            let block_of = |link: Option<u32>| link.map_or(tail, |index| links[index as usize].0);
            for &(block, number, link) in &entries {
                self.builder.switch_to_block(block);
                let number = self.int(number);
                self.builder.ins().jump(block_of(link), &[number.into()]);
            }
            for (block, link) in &links {
                let number = self.builder.append_block_param(*block, I32);
                self.builder.switch_to_block(*block);
                for (word, &value) in (link.first_word..).zip(&link.values) {
                    self.builder.ins().stack_store(I64, value, self.area, 8 * word as i32);
                }
                self.builder.ins().jump(block_of(link.next), &[number.into()]);
            }
            self.emit_tail(tail, entries.iter().any(|entry| entry.1 & 1 == 1));
        }
        if let Some(unwind) = self.pads.unwind {
            self.builder.switch_to_block(unwind);
            let nothing = self.builder.ins().iconst(self.result_type, 0);
            self.builder.ins().return_(&[nothing]);
        }
    }

    fn emit_tail(&mut self, tail: clif::Block, may_unwind: bool) {
        let number = self.builder.append_block_param(tail, I32);
        self.builder.switch_to_block(tail);
        if may_unwind {
            let (deoptimise, unwind) = (self.cold_block(), self.unwind_pad());
            let invalid = self.is_past(Thread::DEOPT_BARRIER_OFFSET);
            self.leave_if(invalid, deoptimise);
            let unwinds = self.builder.ins().band_imm_u(number, 1);
            self.builder.ins().brif(unwinds, unwind, &[], deoptimise, &[]);
            self.builder.switch_to_block(deoptimise);
        }
        let point = self.builder.ins().ushr_imm_u(number, 1);
        let buffer = self.builder.ins().stack_addr(I64, self.area, 0);
        let call = self.call_target(Target::Helper(Helper::Deoptimize), &[point, buffer], Some(self.result_type));
        self.record_site(call, None, Vec::new(), None);
        let result = self.builder.inst_results(call)[0];
        self.builder.ins().return_(&[result]);
    }
}
