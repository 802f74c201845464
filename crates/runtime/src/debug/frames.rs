//! Reading, changing and ending the frames of a thread.

use jvm_classfile::bytecode::{self, Instruction};

use super::shadows::{Rooted, Sketch, gather, view_of};
use crate::base::interests::{self, Interests, TRACING};
use crate::code::{CODE_CACHE, Code, DeoptPoint, Resume, Source};
use crate::thread::{Activation, CompiledFrame, Frame, FrameKind, FrameValue, Held, Order, Physical};
use crate::{Local, MethodKind, Obj, Thread, Vm, thread};

/// Why a frame cannot be read or changed.
pub enum Denial {
    NoFrame,
    Opaque,
    /// It has been told to end already.
    Ending,
    /// It can, once this is [finished](Sketch::finish).
    Unshadowed(Sketch),
}

/// A thread that is stopped, or is the calling one.
#[derive(Clone, Copy)]
pub struct Target<'t> {
    /// The thread that is looking.
    pub own: &'t Thread,
    pub stack: &'t Thread,
    /// Its `java.lang.Thread`.
    pub owner: Obj<'t>,
    /// Whether `stack` is a copy of frozen frames.
    pub is_copy: bool,
}

/// Where an activation has its variables.
enum Home<'t> {
    Interpreted(*mut Frame),
    Compiled(InCode<'t>),
}

struct InCode<'t> {
    code: &'t Code,
    view: usize,
    buffer: *const u64,
    /// The height of the physical frame's caller.
    base: usize,
    /// The index among the view's frames.
    frame: usize,
}

impl<'t> Target<'t> {
    /// Calls `look` on the physical frame of an activation, with how many inlined calls lie above that activation.
    fn find<R>(self, depth: usize, look: impl FnOnce(&Physical<'t>, usize) -> R) -> Option<R> {
        let (mut found, mut passed) = (None, 0);
        for thread in std::iter::successors(Some(self.stack), |thread| thread.outer_frames()) {
            let first = passed;
            passed += thread.stack.for_each_frame(|start, frame| {
                if first + start <= depth {
                    found = Some((*frame, depth - first - start));
                }
            });
        }
        found.filter(|_| depth < passed).map(|(frame, above)| look(&frame, above))
    }

    fn home(self, depth: usize) -> Result<Home<'t>, Denial> {
        let home = self.find(depth, |frame, above| match *frame {
            Physical::Managed(frame) => {
                // SAFETY: the frame is on a stack that is not changing.
                let kind = unsafe { (*frame).kind };
                (kind == FrameKind::Interpreted).then_some(Home::Interpreted(frame))
            }
            Physical::Compiled(CompiledFrame { code, site, sp, .. }) => {
                let (debugging, scopes) = (code.compilation.debugging.as_ref()?, &code.compilation.scopes);
                let view = debugging.viewed_calls.binary_search(&site.return_offset).ok()?;
                let frames = &view_of(code, view).frames;
                // An allocation may have the state of an earlier instruction, in another method.
                let methods = std::iter::successors(site.scope, |&it| scopes[it as usize].caller)
                    .map(|it| scopes[it as usize].method);
                methods.eq(frames.iter().rev().map(|frame| frame.method)).then(|| {
                    let (frame, buffer) = (frames.len() - 1 - above, (sp + debugging.buffer as usize) as *const u64);
                    Home::Compiled(InCode { code, view, buffer, base: self.stack.height() - depth - frame - 1, frame })
                })
            }
        });
        home.ok_or(Denial::NoFrame)?.ok_or(Denial::Opaque)
    }

    /// The variable of the activation at `depth`. It must have a value there.
    pub fn local(self, depth: usize, index: u16) -> Result<FrameValue, Denial> {
        let place = match self.home(depth)? {
            Home::Interpreted(frame) => {
                // SAFETY: the frame is interpreted, and its thread is stopped or is this one.
                let locals = unsafe { thread::interpreter().locals(frame) };
                return locals.variables.get(usize::from(index)).copied().ok_or(Denial::Opaque);
            }
            Home::Compiled(place) => place,
        };
        let (position, source) = place.variable(index).ok_or(Denial::Opaque)?;
        let shadowed = self.own.read_control(self.owner, |control| {
            let shadow = control.shadows.iter().find(|shadow| place.is_shadowed_by(shadow))?;
            Some(shadow.values[position].value(self.own))
        });
        if let Some(value) = shadowed.flatten() {
            return Ok(value);
        }
        // SAFETY: the view describes the frame during its call.
        match unsafe { Rooted::read(self.own, place.code, source, place.buffer) } {
            Rooted::Word(word) => Ok(FrameValue::Word(word)),
            Rooted::Object(object) => Ok(FrameValue::Reference(self.own.obj(object).word())),
            Rooted::Virtual(_) => Err(place.unshadowed(self.own)),
        }
    }

    /// The receiver of the activation at `depth`, whose method is not static. It may be a native one.
    pub fn receiver(self, depth: usize) -> Result<FrameValue, Denial> {
        let in_native = self.find(depth, |frame, _| match *frame {
            // SAFETY: the frame is on a stack that is not changing, and a native one's words are its arguments.
            Physical::Managed(frame) => unsafe { ((*frame).kind == FrameKind::Native).then(|| *Frame::words(frame)) },
            Physical::Compiled(_) => None,
        });
        in_native.flatten().map_or_else(|| self.local(depth, 0), |word| Ok(FrameValue::Reference(word)))
    }

    /// # Safety
    /// The variable holds a value of the same kind there, and the code may use `value` as it would that.
    pub unsafe fn set_local(self, depth: usize, index: u16, value: Held) -> Result<(), Denial> {
        match self.home(depth)? {
            Home::Interpreted(_) if self.is_copy => Err(Denial::Opaque),
            Home::Interpreted(frame) => {
                // SAFETY: by the caller's promise.
                unsafe { thread::interpreter().set_local(frame, index, value.word(self.own)) };
                Ok(())
            }
            Home::Compiled(place) => {
                let (position, _) = place.variable(index).ok_or(Denial::Opaque)?;
                let changed = self.own.change_control(self.owner, |control| {
                    let shadow = control.shadows.iter_mut().find(|shadow| place.is_shadowed_by(shadow));
                    shadow.map(|shadow| shadow.values[position] = value)
                });
                changed.ok_or_else(|| place.unshadowed(self.own))
            }
        }
    }

    /// The address of the code that the activation at `depth` runs, if it is compiled.
    fn code_at(self, depth: usize) -> Option<usize> {
        self.find(
            depth,
            |frame, _| if let Physical::Compiled(frame) = frame { Some(frame.code.start()) } else { None },
        )?
    }

    /// Has [`Event::MethodExiting`](crate::events::Event) report the activation at `depth`. Gives its height.
    pub fn want_exit(self, depth: usize) -> Result<(usize, Doomed), Denial> {
        let Activation { method, .. } = self.stack.activations().nth(depth).ok_or(Denial::NoFrame)?;
        if method.kind() != MethodKind::Bytecode {
            return Err(Denial::Opaque);
        }
        let height = self.stack.height() - depth;
        self.own.change_control(self.owner, |control| {
            control.exits.retain(|&(other, _)| other != height);
            control.exits.push((height, method));
        });
        Ok((height, Doomed(Vec::from_iter(self.code_at(depth)))))
    }

    /// Makes the top frame end before its next instruction.
    ///
    /// # Safety
    /// A value that is to be returned is of the method's type.
    pub unsafe fn order(self, order: Order) -> Result<Doomed, Denial> {
        let mut activations = self.stack.activations();
        let top = activations.next().ok_or(Denial::NoFrame)?;
        let pops = matches!(order, Order::Pop);
        let caller = if pops { Some(activations.next().ok_or(Denial::NoFrame)?) } else { None };
        if self.is_copy
            || top.method.kind() != MethodKind::Bytecode
            || caller.is_some_and(|caller| !is_calling(caller, top))
        {
            return Err(Denial::Opaque);
        }
        let height = self.stack.height();
        self.own.change_control(self.owner, |control| {
            if control.order.is_some() {
                return Err(Denial::Ending);
            }
            control.order = Some((height, order));
            Ok(())
        })?;
        Ok(Doomed((0..=usize::from(pops)).filter_map(|depth| self.code_at(depth)).collect()))
    }

    /// The code of all frames.
    pub fn all_code(self) -> Doomed {
        let mut starts = Vec::new();
        for thread in std::iter::successors(Some(self.stack), |thread| thread.outer_frames()) {
            thread.stack.for_each_frame(|_, frame| {
                if let Physical::Compiled(frame) = frame {
                    starts.push(frame.code.start());
                }
            });
        }
        Doomed(starts)
    }
}

/// Code whose frames must deoptimise before their thread goes on.
#[must_use]
pub struct Doomed(Vec<usize>);

impl Doomed {
    pub fn invalidate(mut self, thread: &mut Thread) {
        self.0.sort_unstable();
        if !self.0.is_empty() {
            thread.invalidate_where(|code| self.0.binary_search(&code.start()).is_ok());
        }
    }
}

/// Whether an instruction of `caller` has made the call, and not the VM or a method handle on its behalf.
fn is_calling(caller: Activation, callee: Activation) -> bool {
    let named = || {
        let code = caller.method.member().code().filter(|_| caller.method.kind() == MethodKind::Bytecode)?;
        let (Instruction::Invoke(_, index), _) = bytecode::decode(code.bytecode, caller.bci).ok()? else { return None };
        code.pool().member_ref(index).ok()
    };
    named().is_some_and(|named| named.name == callee.method.name() && named.descriptor == callee.method.descriptor())
}

impl InCode<'_> {
    fn point(&self) -> &DeoptPoint {
        view_of(self.code, self.view)
    }

    /// A variable's position among the sources of the view's frames, and its source.
    fn variable(&self, index: u16) -> Option<(usize, Source)> {
        let frames = &self.point().frames;
        let sizes =
            frames[..self.frame].iter().map(|it| it.locals.len() + it.stack.len() + usize::from(it.lock.is_some()));
        let (first, frame) = (sizes.sum::<usize>(), &frames[self.frame]);
        if self.point().resume == Resume::Entry {
            let mut slots = frame
                .method
                .argument_types()
                .iter()
                .scan(0, |next, it| Some(std::mem::replace(next, *next + it.slots())));
            let position = slots.position(|slot| slot == usize::from(index))?;
            return Some((first + position, frame.stack[position]));
        }
        let position = frame.locals.iter().position(|local| local.0 == index)?;
        Some((first + position, frame.locals[position].1))
    }

    fn is_shadowed_by(&self, shadow: &thread::Shadow) -> bool {
        (shadow.base, shadow.view) == (self.base, self.view) && std::ptr::eq(self.code, &*shadow.code)
    }

    fn unshadowed(&self, own: &Thread) -> Denial {
        let Some(code) = CODE_CACHE.select(|code| std::ptr::eq(code, self.code)).pop() else { return Denial::Opaque };
        // SAFETY: the view describes the frame during its call.
        let values = unsafe { gather(own, self.code, self.point(), self.buffer) };
        Denial::Unshadowed(Sketch { base: self.base, code, view: self.view, values })
    }
}

/// Undoes every [`Target::want_exit`] for a thread.
pub fn forget_exits(thread: &Thread, owner: Obj<'_>) {
    thread.change_control(owner, |control| control.exits.clear());
}

/// Sets what is traced in one thread. If it says that tracing has begun, the thread's frames must deoptimise.
pub fn trace(thread: &Thread, owner: Local, tracing: Interests) -> bool {
    let before =
        thread.change_control(thread.obj(owner), |control| std::mem::replace(&mut control.tracing, tracing & TRACING));
    before == 0 && tracing != 0
}

/// The same for all threads, after which [`drop_all_code`] must follow.
pub fn trace_all(tracing: Interests) -> bool {
    thread::trace_everywhere(tracing & TRACING) == 0 && tracing != 0
}

pub fn drop_all_code(thread: &mut Thread) {
    thread.invalidate_where(|_| true);
}

/// From now on, virtual threads announce their transitions from compiled code too.
pub fn report_mounts() {
    if interests::start_reporting_mounts() && Vm::get().is_some() {
        let is_affected = |code: &Code| {
            let mut methods = code.compilation.inlined.iter().chain([&code.compilation.method]);
            methods.any(|method| method.class().name().starts_with(b"java/lang/VirtualThread"))
        };
        for code in CODE_CACHE.select(is_affected) {
            code.retire();
        }
    }
}
