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
mod saved;
mod transfer;
mod translate;
mod translation;
mod unwind;

use jvm_heap::Visitor;
use jvm_runtime::thread::{Frame, FrameState, Locals};
use jvm_runtime::{Bci, MethodRef, Result, Thread, throw};

use crate::calls::Entered;
use crate::translation::InterpretedFrame;

pub struct Interpreter;

impl jvm_runtime::thread::Interpreter for Interpreter {
    unsafe fn run(&self, thread: &mut Thread, method: MethodRef, arguments: *const u64) -> Result<u64> {
        throw::check_stack(thread)?;
        // SAFETY: the stack's slack has room for the arguments, and the caller vouches for them.
        unsafe {
            let registers = Frame::words(Frame::next(thread.top_frame()));
            (0..method.argument_count()).for_each(|index| *registers.add(index) = *arguments.add(index));
            match calls::enter(thread, method, registers)? {
                Entered::Returned(result) => Ok(result),
                Entered::Frame(frame) => execute::run(thread, frame, frame),
            }
        }
    }

    unsafe fn resume(&self, thread: &mut Thread, frames: &[FrameState]) -> Result<u64> {
        // SAFETY: the caller vouches for the states.
        unsafe {
            let (base, top) = transfer::rebuild(thread, frames)?;
            let top = if thread.has_exception() { unwind::find_handler(thread, base, top)? } else { top };
            execute::run(thread, base, top)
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
}
