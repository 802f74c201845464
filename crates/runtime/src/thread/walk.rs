//! The one stack walker, over interpreted, native and compiled frames.

use std::fmt;
use std::ops::Range;

use jvm_classfile::mutf8::to_string_lossy;
use jvm_heap::Visitor;

use super::frames::{Anchor, Frame, FrameKind};
use super::interpreter::interpreter;
use super::pieces::barrier;
use super::record::Thread;
use super::stack::{JavaStack, RESERVED_STACK};
use crate::code::{CallSite, Code, Scope};
use crate::{BasicType, Bci, MethodKind, MethodRef};

/// A call of a Java method that is in progress. Inlined calls count.
#[derive(Clone, Copy)]
pub struct Activation {
    pub method: MethodRef,
    /// Zero in a native method.
    pub bci: Bci,
}

/// As in HotSpot's thread dumps. It runs no Java code.
impl fmt::Display for Activation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let class = self.method.class();
        write!(f, "{class:?}.{}(", to_string_lossy(self.method.name()))?;
        let module = class.definition().module();
        match (module.name(), module.version()) {
            (Some(name), Some(version)) => write!(f, "{name}@{version}/")?,
            (Some(name), None) => write!(f, "{name}/")?,
            (None, _) => {}
        }
        let file = class.file().and_then(|file| file.source_file()).map(to_string_lossy);
        match (file, self.method.line_number(self.bci)) {
            _ if self.method.kind() == MethodKind::Native => write!(f, "Native Method)"),
            (Some(file), Some(line)) => write!(f, "{file}:{line})"),
            (file, _) => write!(f, "{})", file.as_deref().unwrap_or("Unknown Source")),
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct CompiledFrame<'t> {
    pub(crate) code: &'t Code,
    pub(crate) site: &'t CallSite,
    pub(crate) sp: usize,
    pub(crate) fp: usize,
}

impl<'t> CompiledFrame<'t> {
    /// The frame that `anchor` is in, or `None` if that is no compiled code's.
    ///
    /// # Safety
    /// The anchor is one of a stack that is whole, and that stays as it is for `'t`.
    #[inline]
    pub(super) unsafe fn at(Anchor { pc, sp, fp }: Anchor) -> Option<CompiledFrame<'t>> {
        // SAFETY: the frame keeps its code.
        unsafe { Code::containing(pc) }.map(|code| CompiledFrame { code, site: code.site(pc).expect(WHOLE), sp, fp })
    }

    #[inline]
    pub(super) fn caller(&self) -> Anchor {
        // SAFETY: compiled code keeps frame pointers.
        let [fp, pc] = unsafe { *(self.fp as *const [usize; 2]) };
        Anchor { pc, sp: self.fp + size_of::<[usize; 2]>(), fp }
    }

    /// The words of the frame that hold references.
    #[inline]
    pub(super) fn references(&self) -> impl Iterator<Item = *mut usize> {
        let range = self.site.references.start as usize..self.site.references.end as usize;
        self.code.compilation.reference_offsets[range].iter().map(|&offset| (self.sp + offset as usize) as *mut usize)
    }
}

/// A walk has met something that is not a frame. Only a thread that a signal has interrupted can be in such a state.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct BrokenStack;

const WHOLE: &str = "a thread that is in the VM or stopped has a whole stack";

#[derive(Clone, Copy)]
pub(crate) enum Physical<'t> {
    /// An interpreted or native frame.
    Managed(*mut Frame),
    Compiled(CompiledFrame<'t>),
}

impl Thread {
    /// The Java calls in progress, innermost first. The thread is the calling one, or is stopped.
    #[inline]
    pub fn activations(&self) -> impl Iterator<Item = Activation> {
        self.walk(self.stack.all_frames(), bci_of).map(|activation| activation.expect(WHOLE))
    }

    /// The methods of [`Thread::activations`], which are quicker to find.
    pub fn methods(&self) -> impl Iterator<Item = MethodRef> {
        self.walk(self.stack.all_frames(), |_| Some(0)).map(|activation| activation.expect(WHOLE).method)
    }

    /// [`Thread::activations`] for a handler of a signal that has interrupted this thread. It takes no lock, allocates
    /// nothing, and follows no pointer out of the thread's stacks.
    ///
    /// If the signal came in compiled code, `frame_pointer` is that code's, and the walk starts at its caller.
    pub fn interrupted_activations(
        &self,
        frame_pointer: Option<usize>,
    ) -> impl Iterator<Item = Result<Activation, BrokenStack>> {
        let mut frames = Frames {
            readable: self.stack.native_limit.saturating_sub(RESERVED_STACK)..self.stack.native_end,
            ..self.stack.frames()
        };
        let start = frame_pointer.map(|frame_pointer| frames.step_out_of(frame_pointer));
        start
            .and_then(|start| start.err())
            .map(Err)
            .into_iter()
            .chain(self.walk(frames, bci_of))
            .scan(false, |has_failed, activation| {
                (!std::mem::replace(has_failed, activation.is_err())).then_some(activation)
            })
    }

    #[inline]
    fn walk<'t>(
        &'t self,
        mut frames: Frames<'t>,
        bci_of: impl Fn(*mut Frame) -> Option<Bci>,
    ) -> impl Iterator<Item = Result<Activation, BrokenStack>> {
        let mut thread = self;
        let mut inlined: Option<(&[Scope], u32)> = None;
        std::iter::from_fn(
            #[inline(always)]
            move || {
                loop {
                    if let Some((scopes, index)) = inlined {
                        let Scope { method, bci, caller } = scopes[index as usize];
                        inlined = caller.map(|caller| (scopes, caller));
                        return Some(Ok(Activation { method, bci }));
                    }
                    match frames.next() {
                        None => {
                            thread = thread.outer_frames()?;
                            frames = Frames { thaws: frames.thaws, ..thread.stack.frames() };
                        }
                        Some(Ok(Physical::Compiled(frame))) => {
                            inlined = frame.site.scope.map(|scope| (&frame.code.compilation.scopes[..], scope));
                        }
                        Some(Ok(Physical::Managed(frame))) => {
                            // SAFETY: the frame is on this thread's stack, which is not changing.
                            let (method, kind) = unsafe { ((*frame).method, (*frame).kind) };
                            let bci = if kind == FrameKind::Interpreted { bci_of(frame) } else { Some(0) };
                            return Some(
                                method.zip(bci).map(|(method, bci)| Activation { method, bci }).ok_or(BrokenStack),
                            );
                        }
                        Some(Err(broken)) => return Some(Err(broken)),
                    }
                }
            },
        )
    }
}

fn bci_of(frame: *mut Frame) -> Option<Bci> {
    // SAFETY: the walk passes an interpreted frame of its thread.
    unsafe { interpreter().bci(frame) }
}

/// The frames of one stack, innermost first. An error repeats.
pub(super) struct Frames<'t> {
    pub(super) stack: &'t JavaStack,
    pub(super) frame: *mut Frame,
    pub(super) anchor: Anchor,
    /// Where a compiled frame may lie.
    pub(super) readable: Range<usize>,
    /// Whether it goes into frozen pieces, or passes them over.
    pub(super) thaws: bool,
}

impl Frames<'_> {
    /// Moves the anchor to the caller of a compiled frame.
    #[inline]
    fn step_out_of(&mut self, fp: usize) -> Result<(), BrokenStack> {
        const LINK: usize = size_of::<[usize; 2]>();
        if !fp.is_multiple_of(align_of::<usize>()) || !(self.readable.start..=self.readable.end - LINK).contains(&fp) {
            return Err(BrokenStack);
        }
        // SAFETY: it is in the native stack.
        let [caller_fp, caller_pc] = unsafe { *(fp as *const [usize; 2]) };
        self.anchor = Anchor { pc: caller_pc, sp: fp + LINK, fp: caller_fp };
        // Callers lie higher up, so a walk always ends.
        self.readable.start = fp + LINK;
        Ok(())
    }
}

impl<'t> Iterator for Frames<'t> {
    type Item = Result<Physical<'t>, BrokenStack>;

    /// Frames are linked down to the base. Below a marker, compiled code has left an anchor and keeps frame pointers, until
    /// a return address leads back to the adapter that entered it.
    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let (frame, Anchor { pc, sp, fp }) = (self.frame, self.anchor);
            if !self.stack.frames.could_hold(frame) {
                return Some(Err(BrokenStack));
            }
            // SAFETY: the top frame is whole, and so are those that it links to.
            let (kind, caller) = unsafe { ((*frame).kind, (*frame).caller) };
            match kind {
                FrameKind::Base => return None,
                _ if caller >= frame => return Some(Err(BrokenStack)),
                FrameKind::Interpreted | FrameKind::Native => {
                    self.frame = caller;
                    return Some(Ok(Physical::Managed(frame)));
                }
                // SAFETY: code is freed only while every thread is stopped, and not if it has a frame.
                FrameKind::Compiled => match unsafe { Code::containing(pc) } {
                    Some(code) => {
                        let Some(site) = code.site(pc) else { return Some(Err(BrokenStack)) };
                        return Some(
                            self.step_out_of(fp).map(|()| Physical::Compiled(CompiledFrame { code, site, sp, fp })),
                        );
                    }
                    // SAFETY: the walk has come here from the top.
                    None if pc == barrier() && self.thaws => self.anchor = unsafe { self.stack.walk_into_piece(sp) },
                    // SAFETY: a marker's words are an anchor.
                    None => (self.frame, self.anchor) = (caller, unsafe { *Frame::words(frame).cast::<Anchor>() }),
                },
            }
        }
    }
}

impl JavaStack {
    #[inline]
    pub(super) fn frames(&self) -> Frames<'_> {
        Frames {
            stack: self,
            frame: self.frames.top.get(),
            anchor: self.anchor.get(),
            readable: 0..usize::MAX,
            thaws: false,
        }
    }

    #[inline]
    pub(super) fn all_frames(&self) -> Frames<'_> {
        Frames { thaws: true, ..self.frames() }
    }

    fn physical_frames(&self) -> impl Iterator<Item = Physical<'_>> {
        self.frames().map(|frame| frame.expect(WHOLE))
    }

    pub(crate) fn compiled_frames(&self) -> impl Iterator<Item = CompiledFrame<'_>> {
        self.physical_frames()
            .filter_map(|frame| if let Physical::Compiled(frame) = frame { Some(frame) } else { None })
    }

    /// Reports the references in the frames of this stack, and the classes whose code they run.
    pub(crate) fn visit_frames(&self, visitor: &mut dyn Visitor) {
        let keeps_classes = visitor.is_marking();
        for physical in self.physical_frames() {
            match &physical {
                Physical::Compiled(frame) => frame.code.visit_active(visitor),
                &Physical::Managed(frame) if keeps_classes => {
                    // SAFETY: the frame is on the stack of a stopped thread.
                    unsafe { (*frame).method }.expect("a Java frame has a method").class().visit_mirror(visitor);
                }
                Physical::Managed(_) => {}
            }
            physical.visit_references(visitor);
        }
    }

    /// Visits the frames of this stack, each with the index of its innermost activation. Returns how many activations
    /// they have.
    pub(crate) fn for_each_frame<'t>(&'t self, mut visit: impl FnMut(usize, &Physical<'t>)) -> usize {
        let mut depth = 0;
        for physical in self.all_frames().map(|frame| frame.expect(WHOLE)) {
            visit(depth, &physical);
            depth += match physical {
                Physical::Compiled(CompiledFrame { code, site, .. }) => {
                    std::iter::successors(site.scope, |&scope| code.compilation.scopes[scope as usize].caller).count()
                }
                Physical::Managed(_) => 1,
            };
        }
        depth
    }
}

impl Physical<'_> {
    /// The frame's thread is stopped.
    #[inline]
    pub(crate) fn visit_references(&self, visitor: &mut dyn Visitor) {
        match *self {
            Physical::Compiled(ref frame) => {
                for slot in frame.references() {
                    visitor.wide(slot);
                }
            }
            // SAFETY: the frame is on the stack of a stopped thread.
            Physical::Managed(frame) => unsafe {
                if (*frame).kind == FrameKind::Interpreted {
                    return interpreter().visit(frame, visitor);
                }
                let method = (*frame).method.expect("a Java frame has a method");
                for (index, &basic_type) in method.argument_types().iter().enumerate() {
                    if basic_type == BasicType::Reference {
                        visitor.wide(Frame::words(frame).add(index).cast());
                    }
                }
            },
        }
    }
}
