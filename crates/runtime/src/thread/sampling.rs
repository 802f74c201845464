//! Stacks as profilers see them: with the tier of each call, and from any instruction.

use jvm_sys::Context;
use jvm_sys::transitions::Link;

use super::frames::{Anchor, FrameKind};
use super::interpreter::interpreter;
use super::record::Thread;
use super::stack::STACK_MARGIN;
use super::walk::{BrokenStack, Frames, Physical};
use crate::code::{Code, Scope};
use crate::{Bci, MethodRef};

const WORD: usize = size_of::<usize>();
/// The stack pointer is a multiple of this in the body of a compiled method.
const STACK_ALIGNMENT: usize = 2 * WORD;
/// The most stack that a function uses which compiled code calls without leaving an anchor.
const DEEPEST_LEAF: usize = 4 << 10;

/// How a method is being run.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Tier {
    Interpreted,
    Compiled,
    Inlined,
    Native,
}

/// An [`Activation`](super::Activation) and its tier.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Call {
    pub method: MethodRef,
    pub bci: Bci,
    pub tier: Tier,
}

/// Takes a call, and says whether it wants the next.
type Visit<'a> = &'a mut dyn FnMut(Call) -> bool;

impl Thread {
    /// Visits the calls in progress, innermost first. The thread is the calling one, or is stopped.
    pub fn visit_calls(&self, visit: Visit<'_>) {
        let outcome = self.visit_from(self.stack.all_frames(), visit);
        debug_assert_eq!(outcome, Ok(()));
    }

    /// The same in the handler of a signal that has interrupted this thread, wherever that was. It takes no lock and
    /// allocates nothing. Returns whether the thread was in compiled code.
    pub fn visit_interrupted_calls(&self, context: &Context, visit: Visit<'_>) -> Result<bool, BrokenStack> {
        let (pc, sp, fp) = (context.pc(), context.stack_pointer(), context.frame_pointer());
        let top = self.top_frame();
        let stack = self.stack.native_limit.saturating_sub(STACK_MARGIN)..self.stack.native_end;
        // A continuation that is being mounted has its carrier before it has the stack pointer.
        if !self.stack.frames.could_hold(top) || !stack.contains(&sp) || self.carrier.get().is_null() {
            return Err(BrokenStack);
        }
        let mut frames = Frames { readable: sp..stack.end, ..self.stack.frames() };
        // SAFETY: the top frame is whole.
        if unsafe { (*top).kind } != FrameKind::Compiled || !self.carrier().is_running() {
            return self.visit_from(frames, visit).map(|()| false);
        }
        let live = LiveStack(sp..stack.end);
        let running = live.code(pc);
        let place = match (running, context.link_register()) {
            (Some(code), None) => Some(live.place_in(code, Anchor { pc, sp, fp })?),
            (None, None) => live.caller_of_leaf(frames.anchor)?,
            (Some(code), Some(link)) => Some(live.linked_place_in(code, context, link)?),
            (None, Some(link)) => live.linked_caller(Anchor { pc: link, sp, fp }, frames.anchor)?,
        };
        if let Some(Place { code, pc, caller }) = place {
            if !visit_position(code, pc, visit) {
                return Ok(running.is_some());
            }
            frames.anchor = caller;
        }
        self.visit_from(frames, visit).map(|()| running.is_some())
    }

    fn visit_from<'t>(&'t self, mut frames: Frames<'t>, visit: Visit<'_>) -> Result<(), BrokenStack> {
        let mut thread = self;
        loop {
            let wants_more = match frames.next().transpose()? {
                None => {
                    let Some(outer) = thread.outer_frames() else { return Ok(()) };
                    (thread, frames) = (outer, Frames { thaws: frames.thaws, ..outer.stack.frames() });
                    true
                }
                Some(Physical::Compiled(frame)) => {
                    let scopes = &frame.code.compilation.scopes;
                    frame.site.scope.is_none_or(|scope| visit_scopes(scopes, scopes[scope as usize], visit))
                }
                // SAFETY: the frame is on this thread's stack, which is not changing.
                Some(Physical::Managed(frame)) => unsafe {
                    let method = (*frame).method.ok_or(BrokenStack)?;
                    visit(match (*frame).kind {
                        FrameKind::Native => Call { method, bci: 0, tier: Tier::Native },
                        _ => Call { method, bci: interpreter().bci(frame).unwrap_or(0), tier: Tier::Interpreted },
                    })
                },
            };
            if !wants_more {
                return Ok(());
            }
        }
    }
}

fn visit_scopes(scopes: &[Scope], innermost: Scope, visit: Visit<'_>) -> bool {
    std::iter::successors(Some(innermost), |scope| Some(scopes[scope.caller? as usize])).all(|scope| {
        let tier = if scope.caller.is_some() { Tier::Inlined } else { Tier::Compiled };
        visit(Call { method: scope.method, bci: scope.bci, tier })
    })
}

fn visit_position(code: &Code, pc: usize, visit: Visit<'_>) -> bool {
    let (compilation, offset) = (&code.compilation, (pc - code.start()) as u32);
    let before = compilation.positions.partition_point(|position| position.offset <= offset);
    let scope = match compilation.positions[..before].last() {
        Some(position) => Scope { bci: position.bci.into(), ..compilation.scopes[usize::from(position.scope)] },
        None => Scope { method: compilation.method, bci: 0, caller: None },
    };
    visit_scopes(&compilation.scopes, scope, visit)
}

/// An instruction of compiled code that is running, and the anchor that its caller would have left.
struct Place<'a> {
    code: &'a Code,
    pc: usize,
    caller: Anchor,
}

/// The part of its native stack that the calling thread was using when a signal came. The thread is running.
struct LiveStack(std::ops::Range<usize>);

impl LiveStack {
    fn word(&self, address: usize) -> Result<usize, BrokenStack> {
        let is_inside = address.is_multiple_of(WORD) && (self.0.start..=self.0.end - WORD).contains(&address);
        // SAFETY: it is in the stack.
        is_inside.then(|| unsafe { (address as *const usize).read_volatile() }).ok_or(BrokenStack)
    }

    fn code(&self, address: usize) -> Option<&Code> {
        // SAFETY: no other thread frees code while this one is running.
        unsafe { Code::containing(address) }
    }

    fn caller_of(&self, fp: usize) -> Result<Anchor, BrokenStack> {
        let caller_fp = self.word(fp)?;
        Ok(Anchor { pc: self.word(fp + WORD)?, sp: fp + 2 * WORD, fp: caller_fp })
    }

    /// The frame may be half built or half gone.
    fn place_in<'a>(&self, code: &'a Code, Anchor { pc, sp, fp }: Anchor) -> Result<Place<'a>, BrokenStack> {
        let top = self.word(sp)?;
        if sp.is_multiple_of(STACK_ALIGNMENT) {
            let has_only_pushed = top == fp && fp != sp + code.compilation.frame_size as usize;
            return Ok(Place { code, pc, caller: self.caller_of(if has_only_pushed { sp } else { fp })? });
        }
        // A return address is on top: that of the method, or of one of its vector routines.
        if self.code(top).is_some_and(|other| std::ptr::eq(other, code)) && code.site(top).is_none() {
            return Ok(Place { code, pc: top - 1, caller: self.caller_of(fp)? });
        }
        Ok(Place { code, pc, caller: Anchor { pc: top, sp: sp + WORD, fp } })
    }

    /// [`Self::place_in`] where a call leaves its return address in a register, which holds `link`.
    fn linked_place_in<'a>(&self, code: &'a Code, context: &Context, link: usize) -> Result<Place<'a>, BrokenStack> {
        let (pc, sp, fp) = (context.pc(), context.stack_pointer(), context.frame_pointer());
        // SAFETY: the code is running.
        Ok(match unsafe { context.link(code.start()..code.start() + code.size()) }.ok_or(BrokenStack)? {
            Link::Register => Place { code, pc, caller: Anchor { pc: link, sp, fp } },
            Link::Pushed => Place { code, pc, caller: self.caller_of(sp)? },
            Link::Frame => Place { code, pc, caller: self.caller_of(fp)? },
            Link::Routine(call) => Place { code, pc: call, caller: self.caller_of(fp)? },
        })
    }

    /// [`Self::caller_of_leaf`] there. Every function that calls another keeps a frame pointer, and `from` has the
    /// register's return address for one that does not.
    fn linked_caller(&self, mut from: Anchor, anchor: Anchor) -> Result<Option<Place<'_>>, BrokenStack> {
        let mut code = self.code(from.pc).filter(|_| self.word(from.fp.wrapping_add(WORD)) != Ok(from.pc));
        while code.is_none() {
            from = self.caller_of(from.fp).ok().filter(|caller| caller.fp > from.fp).ok_or(BrokenStack)?;
            code = self.code(from.pc);
        }
        match code {
            _ if (from.pc, from.fp) == (anchor.pc, anchor.fp) => Ok(None),
            Some(code) if from.pc > code.start() && code.site(from.pc).is_none() => {
                Ok(Some(Place { code, pc: from.pc - 1, caller: self.caller_of(from.fp)? }))
            }
            _ => Err(BrokenStack),
        }
    }

    /// Compiled code has called the VM. `None` means that it has left `anchor` for this call. A leaf leaves none and keeps
    /// no frame pointer, so its return address is looked for: one that is no call site, in a frame that links to a caller.
    fn caller_of_leaf(&self, anchor: Anchor) -> Result<Option<Place<'_>>, BrokenStack> {
        let may_hold = self.word(anchor.sp.wrapping_sub(WORD)) == Ok(anchor.pc);
        // A compiled callee of the same site would have pushed the frame pointer.
        if may_hold && self.word(anchor.sp - 2 * WORD) != Ok(anchor.fp) {
            return Ok(None);
        }
        let end = (self.0.start + DEEPEST_LEAF).min(if may_hold { anchor.sp } else { self.0.end });
        let found = (self.0.start | WORD..end).step_by(STACK_ALIGNMENT).find_map(|address| {
            let pc = self.word(address).ok()?;
            let code = self.code(pc).filter(|code| pc > code.start() && code.site(pc).is_none())?;
            let caller = self.caller_of(address + WORD + code.compilation.frame_size as usize).ok()?;
            let is_linked = match self.code(caller.pc) {
                Some(outer) => {
                    outer.site(caller.pc).is_some() && caller.fp == caller.sp + outer.compilation.frame_size as usize
                }
                None => caller.fp >= caller.sp && self.word(caller.fp).is_ok(),
            };
            is_linked.then_some(Place { code, pc: pc - 1, caller })
        });
        if found.is_some() || may_hold { Ok(found) } else { Err(BrokenStack) }
    }
}
