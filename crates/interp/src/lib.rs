//! Internal to `jvm`: the profiling interpreter. It promises no stable API.
//!
//! `translate` turns a method into register instructions (`op`), `execute` runs them, `link` rewrites them as
//! their references resolve, and `maps` tells the collector which registers hold references.

mod calls;
mod emit;
mod execute;
mod link;
mod locking;
mod maps;
mod op;
mod probes;
mod saved;
mod selection;
mod transfer;
mod translate;
mod translation;
mod unwind;

use jvm_heap::Visitor;
use jvm_runtime::thread::{Frame, FrameKind, FrameState, Locals};
use jvm_runtime::{Bci, MethodRef, Result, Thread, throw};

use crate::calls::Entered;
use crate::translation::{InterpretedFrame, Style, Translation};

/// The one with `DEBUG` is for a debuggable VM. It is a type of its own so that the other does no work for debuggers.
pub struct Interpreter<const DEBUG: bool = false>;

/// Call it once it is settled whether the VM is debuggable.
pub fn for_this_vm() -> Box<dyn jvm_runtime::thread::Interpreter> {
    if jvm_runtime::base::interests::is_debuggable() {
        Box::new(Interpreter::<true>)
    } else {
        Box::new(Interpreter::<false>)
    }
}

/// Translates a method of a prepared class, and links as much of it as can be. The VM has a compiler.
pub fn prepare(method: MethodRef) {
    if let Ok(translation) = Translation::of(method, Style::Folded) {
        link::link_ahead(method, translation);
    }
}

impl<const DEBUG: bool> jvm_runtime::thread::Interpreter for Interpreter<DEBUG> {
    unsafe fn run(&self, thread: &mut Thread, method: MethodRef, arguments: *const u64) -> Result<u64> {
        throw::check_stack(thread)?;
        // SAFETY: the stack's slack has room for the arguments, and the caller vouches for them.
        unsafe {
            let registers = Frame::words(Frame::next(thread.top_frame()));
            (0..method.argument_count()).for_each(|index| *registers.add(index) = *arguments.add(index));
            match calls::enter::<DEBUG>(thread, method, registers)? {
                Entered::Returned(result) => Ok(result),
                Entered::Frame(frame) => execute::run::<DEBUG>(thread, frame, frame),
            }
        }
    }

    unsafe fn resume(&self, thread: &mut Thread, frames: Vec<FrameState>) -> Result<u64> {
        // SAFETY: the caller vouches for the states.
        unsafe {
            let (base, top) = transfer::rebuild(thread, &frames, if DEBUG { Style::Probed } else { Style::Plain })?;
            drop(frames);
            let top = if thread.has_exception() { unwind::find_handler::<DEBUG>(thread, base, top)? } else { top };
            execute::run::<DEBUG>(thread, base, top)
        }
    }

    unsafe fn go_on(&self, thread: &mut Thread, outcome: Option<Result<u64>>) -> Result<u64> {
        // SAFETY: the caller's promise. Each stack has a base that is not interpreted.
        unsafe {
            let mut top = InterpretedFrame::new(thread.top_frame());
            let mut base = top;
            while (*base.caller()).kind == FrameKind::Interpreted {
                base = InterpretedFrame::new(base.caller());
            }
            match outcome {
                None => top.set_ip(top.ip().add(1)),
                Some(Ok(result)) => {
                    let call = top.ip().sub(1);
                    top.registers().add((*call).a.into()).write(result);
                    top.set_ip(call.add((*call).c.into()));
                }
                Some(Err(_)) => top = unwind::find_handler::<DEBUG>(thread, base, top)?,
            }
            execute::run::<DEBUG>(thread, base, top)
        }
    }

    unsafe fn bci(&self, frame: *mut Frame) -> Option<Bci> {
        // SAFETY: it is an interpreted frame.
        let frame = unsafe { InterpretedFrame::new(frame) };
        frame.translation().sources.get(frame.slot()).map(|source| source.bci.into())
    }

    unsafe fn visit(&self, frame: *mut Frame, visitor: &mut dyn Visitor) {
        // SAFETY: it is an interpreted frame.
        maps::visit(unsafe { InterpretedFrame::new(frame) }, visitor);
    }

    unsafe fn locals(&self, frame: *mut Frame) -> Locals {
        // SAFETY: it is an interpreted frame.
        maps::locals(unsafe { InterpretedFrame::new(frame) })
    }

    unsafe fn set_local(&self, frame: *mut Frame, index: u16, word: u64) {
        // SAFETY: by the caller's promise.
        let frame = unsafe { InterpretedFrame::new(frame) };
        frame.set(frame.translation().locals[usize::from(index)], word);
    }

    fn set_breakpoint(&self, method: MethodRef, bci: Bci, is_set: bool) {
        assert!(DEBUG);
        probes::set_breakpoint(method, bci, is_set);
    }
}
