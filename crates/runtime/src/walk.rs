//! The one stack walker, over interpreted, native and compiled frames.

use std::fmt;

use jvm_classfile::mutf8::to_string_lossy;
use jvm_heap::Visitor;

use crate::code::{CallSite, Code, Scope};
use crate::frame::{Anchor, Frame, FrameKind};
use crate::{BasicType, Bci, MethodKind, MethodRef, Thread, vm};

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

pub(crate) struct CompiledFrame<'t> {
    pub(crate) code: &'t Code,
    pub(crate) site: &'t CallSite,
    sp: usize,
    pub(crate) fp: usize,
}

pub(crate) enum Physical<'t> {
    /// An interpreted or native frame.
    Managed(*mut Frame),
    Compiled(CompiledFrame<'t>),
}

impl Thread {
    /// The Java calls in progress, innermost first. The thread is the calling one, or is stopped.
    pub fn activations(&self) -> impl Iterator<Item = Activation> {
        // SAFETY: the walk passes an interpreted frame of this thread.
        self.walk(|frame| unsafe { vm().interpreter.bci(frame) })
    }

    /// The methods of [`Thread::activations`], which are quicker to find.
    pub fn methods(&self) -> impl Iterator<Item = MethodRef> {
        self.walk(|_| 0).map(|activation| activation.method)
    }

    #[inline]
    fn walk(&self, bci_of: impl Fn(*mut Frame) -> Bci) -> impl Iterator<Item = Activation> {
        let (mut thread, mut frames) = (self, self.physical_frames());
        let mut inlined: Option<(&[Scope], u32)> = None;
        std::iter::from_fn(move || {
            loop {
                if let Some((scopes, index)) = inlined {
                    let Scope { method, bci, caller } = scopes[index as usize];
                    inlined = caller.map(|caller| (scopes, caller));
                    return Some(Activation { method, bci });
                }
                let Some(frame) = frames.next() else {
                    thread = thread.outer_frames()?;
                    frames = thread.physical_frames();
                    continue;
                };
                match frame {
                    Physical::Compiled(frame) => {
                        inlined = frame.site.scope.map(|scope| (&frame.code.compilation.scopes[..], scope));
                    }
                    // SAFETY: the frame is on this thread's stack, which is not changing.
                    Physical::Managed(frame) => unsafe {
                        let bci = if (*frame).kind == FrameKind::Interpreted { bci_of(frame) } else { 0 };
                        return Some(Activation { method: (*frame).method?, bci });
                    },
                }
            }
        })
    }

    pub(crate) fn compiled_frames(&self) -> impl Iterator<Item = CompiledFrame<'_>> {
        self.physical_frames()
            .filter_map(|frame| if let Physical::Compiled(frame) = frame { Some(frame) } else { None })
    }

    fn physical_frames(&self) -> impl Iterator<Item = Physical<'_>> {
        let (mut frame, mut anchor) = (self.top_frame(), self.anchor.get());
        // SAFETY: frames are linked down to the base. Below a marker, compiled code has left an anchor and keeps frame
        // pointers, until a return address leads back to the adapter that entered it.
        std::iter::from_fn(move || unsafe {
            loop {
                match (*frame).kind {
                    FrameKind::Base => return None,
                    FrameKind::Interpreted | FrameKind::Native => {
                        let caller = (*frame).caller;
                        return Some(Physical::Managed(std::mem::replace(&mut frame, caller)));
                    }
                    FrameKind::Compiled => {
                        let Anchor { pc, sp, fp } = anchor;
                        if let Some(code) = Code::containing(pc) {
                            let [caller_fp, caller_pc] = *(fp as *const [usize; 2]);
                            anchor = Anchor { pc: caller_pc, sp: fp + 16, fp: caller_fp };
                            return Some(Physical::Compiled(CompiledFrame { code, site: code.site(pc), sp, fp }));
                        }
                        anchor = *Frame::words(frame).cast::<Anchor>();
                        frame = (*frame).caller;
                    }
                }
            }
        })
    }

    /// Reports the references in the frames of this stopped thread, and the classes whose code they run.
    pub(crate) fn visit_frames(&self, visitor: &mut dyn Visitor) {
        let keeps_classes = visitor.is_full() && visitor.is_marking();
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

    /// Visits the frames of this stopped thread, each with the index of its innermost activation.
    pub(crate) fn for_each_frame(&self, mut visit: impl FnMut(usize, &Physical<'_>)) {
        let mut depth = 0;
        for physical in self.physical_frames() {
            visit(depth, &physical);
            depth += match physical {
                Physical::Compiled(CompiledFrame { code, site, .. }) => {
                    std::iter::successors(site.scope, |&scope| code.compilation.scopes[scope as usize].caller).count()
                }
                Physical::Managed(_) => 1,
            };
        }
    }

    /// Makes the stack walkable after a fault in compiled code, from the caller of the frame at `fp`.
    ///
    /// # Safety
    /// `fp` is the frame pointer of this thread's innermost compiled frame, and the thread never resumes.
    pub unsafe fn abandon_compiled_frame(&self, fp: usize) {
        // SAFETY: the caller's promise.
        let [caller_fp, caller_pc] = unsafe { *(fp as *const [usize; 2]) };
        self.anchor.set(Anchor { pc: caller_pc, sp: fp + 16, fp: caller_fp });
    }
}

impl Physical<'_> {
    /// The frame's thread is stopped.
    #[inline]
    pub(crate) fn visit_references(&self, visitor: &mut dyn Visitor) {
        match *self {
            Physical::Compiled(CompiledFrame { code, site, sp, .. }) => {
                let range = site.references.start as usize..site.references.end as usize;
                for &offset in &code.compilation.reference_offsets[range] {
                    visitor.wide((sp + offset as usize) as *mut usize);
                }
            }
            // SAFETY: the frame is on the stack of a stopped thread.
            Physical::Managed(frame) => unsafe {
                if (*frame).kind == FrameKind::Interpreted {
                    return vm().interpreter.visit(frame, visitor);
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
