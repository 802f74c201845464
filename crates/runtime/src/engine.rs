//! What the runtime asks of the parts that `jvm-vm` plugs into it.

use bytes::Bytes;
use jvm_heap::Visitor;
use jvm_loader::Rewritten;

use crate::frame::Frame;
use crate::native::NativeFn;
use crate::redefine::Loading;
use crate::{Bci, MethodRef, Pc, Result, Thread};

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
    unsafe fn resume(&self, thread: &mut Thread, frames: &[FrameState]) -> Result<u64>;

    /// # Safety
    /// `frame` is an interpreted frame of the calling thread or of a stopped one.
    unsafe fn bci(&self, frame: *mut Frame) -> Bci;

    /// Reports the frame's references.
    ///
    /// # Safety
    /// `frame` is an interpreted frame of a stopped thread.
    unsafe fn visit(&self, frame: *mut Frame, visitor: &mut dyn Visitor);

    /// # Safety
    /// `frame` is an interpreted frame of the calling thread or of a stopped one.
    unsafe fn locals(&self, frame: *mut Frame) -> Locals;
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

/// The interpreter reports a method at its first call and after every this many calls.
pub const CALLS_BETWEEN_REPORTS: u32 = 64;
/// The interpreter reports a method after every this many backward branches.
pub const BACK_EDGES_BETWEEN_REPORTS: u32 = 512;

pub trait Compiler: Send + Sync {
    /// An interpreted method is about to be called: the compiler may queue it, or compile it now. The arguments are
    /// rooted, so this may collect. Afterwards the call enters compiled code if there is any.
    ///
    /// In [`crate::Mode::Compiled`] every interpreted call is reported.
    fn method_called(&self, thread: &mut Thread, method: MethodRef);

    /// An interpreted frame has branched back to `pc`, with an empty operand stack. Afterwards the frame moves to the
    /// code that is installed for that `pc`, if there is any.
    ///
    /// Such code takes one argument: the address of `max_locals + 1` words, which are the locals by index and then a
    /// synchronized method's locked object. It reads them before its first safepoint, and the interpreted frame is gone.
    fn loop_repeated(&self, thread: &mut Thread, method: MethodRef, pc: Pc);
}

pub trait Natives: Send + Sync {
    /// Finds a native method's implementation, or throws `UnsatisfiedLinkError`.
    fn bind(&self, thread: &mut Thread, method: MethodRef) -> Result<NativeFn>;

    /// The address of the JNI function table.
    fn jni_functions(&self) -> usize;
}

pub trait Services: Send + Sync {
    /// Shows a class file to the Java agents, if there are any.
    fn transform(&self, thread: &mut Thread, class: Loading<'_>, bytes: Bytes) -> Rewritten;

    /// The VM is about to throw an `OutOfMemoryError` for the heap or for classes. This may collect, but not allocate.
    fn out_of_memory(&self, thread: &mut Thread, message: &str);
}
