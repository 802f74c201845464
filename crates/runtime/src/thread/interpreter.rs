//! What the runtime asks of the interpreter.

use std::sync::OnceLock;

use jvm_heap::Visitor;

use super::exception::Result;
use super::frames::Frame;
use super::record::Thread;
use crate::{Bci, MethodRef, Pc};

/// A continuation may be frozen while it runs Java code, and then no destructor of these calls runs.
pub trait Interpreter: Send + Sync {
    /// Runs a bytecode method, or enters its compiled code if that turns up. It copies the arguments before it can
    /// collect.
    ///
    /// # Safety
    /// `arguments` holds one valid word for each of the method's arguments, and five words can be read from it.
    unsafe fn run(&self, thread: &mut Thread, method: MethodRef, arguments: *const u64) -> Result<u64>;

    /// Rebuilds `frames`, outermost first, and runs them until the outermost returns. The innermost executes its
    /// instruction or, if an exception is pending, handles that there. The others are in their calls. It copies the
    /// states before it can collect.
    ///
    /// # Safety
    /// Each state is one that its method can have at that instruction.
    unsafe fn resume(&self, thread: &mut Thread, frames: Vec<FrameState>) -> Result<u64>;

    /// Runs the interpreted frames on top of a stack that has been thawed, until the outermost returns. `outcome` is that of
    /// the call that the innermost has made. `None` means that it has entered a monitor.
    ///
    /// # Safety
    /// The top frame is interpreted, and has stopped at such an instruction.
    unsafe fn go_on(&self, thread: &mut Thread, outcome: Option<Result<u64>>) -> Result<u64>;

    /// `None` means that the frame is at no instruction of its code. A signal handler may call it.
    ///
    /// # Safety
    /// `frame` is an interpreted frame of the calling thread or of a stopped one.
    unsafe fn bci(&self, frame: *mut Frame) -> Option<Bci>;

    /// Reports the frame's references.
    ///
    /// # Safety
    /// `frame` is an interpreted frame of a stopped thread.
    unsafe fn visit(&self, frame: *mut Frame, visitor: &mut dyn Visitor);

    /// # Safety
    /// `frame` is an interpreted frame of the calling thread or of a stopped one.
    unsafe fn locals(&self, frame: *mut Frame) -> Locals;

    /// # Safety
    /// As for [`Interpreter::locals`]. The variable holds a value of the kind that `word` is.
    unsafe fn set_local(&self, frame: *mut Frame, index: u16, word: u64);

    /// Makes the instruction at `bci` report a breakpoint, or no longer. The VM is debuggable.
    fn set_breakpoint(&self, method: MethodRef, bci: Bci, is_set: bool);
}

pub(crate) static INTERPRETER: OnceLock<Box<dyn Interpreter>> = OnceLock::new();

#[inline(always)]
pub(crate) fn interpreter() -> &'static dyn Interpreter {
    &**INTERPRETER.get().expect("the VM has been created")
}

/// What an interpreted frame holds. It has raw references, so nothing may collect while it is in use.
pub struct Locals {
    /// By index. A `long` or `double` is in its first slot.
    pub variables: Vec<FrameValue>,
    /// The object that a synchronized method has locked.
    pub lock: FrameValue,
}

#[derive(Clone, Copy)]
pub enum FrameValue {
    /// A primitive. A variable that is out of scope has any value.
    Word(u64),
    Reference(u64),
}

/// A frame in bytecode terms. Its words may be raw references, so nothing may collect while one exists.
pub struct FrameState {
    pub method: MethodRef,
    pub pc: Pc,
    /// By local variable index. A `long` or `double` is in its first slot. Dead locals are zero, and so are missing ones.
    pub locals: Vec<u64>,
    /// The operand stack from the bottom, with one word for each value, even a `long`. It has the operands of an
    /// instruction that is to be executed, but not the arguments of a call in progress. It is ignored when throwing.
    pub stack: Vec<u64>,
    /// The object that a synchronized method has locked.
    pub lock: u64,
}
