//! The runtime with no JDK and no engine.

mod handles;
mod records;
mod support;
mod threads;

use jvm_heap::Visitor;
use jvm_runtime::library::Attached;
use jvm_runtime::thread::{Frame, FrameState, Interpreter, Locals};
use jvm_runtime::{Bci, MethodRef, Result, Thread};

/// The library's methods all return at once, so no frame is ever pushed.
struct EmptyMethods;

impl Interpreter for EmptyMethods {
    unsafe fn set_local(&self, _: *mut Frame, _: u16, _: u64) {
        unreachable!("the methods have no frames")
    }

    fn set_breakpoint(&self, _: MethodRef, _: Bci, _: bool) {
        unreachable!("the VM is not debuggable")
    }

    unsafe fn run(&self, _: &mut Thread, method: MethodRef, _: *const u64) -> Result<u64> {
        assert_eq!(method.code_size(), 1);
        Ok(0)
    }

    unsafe fn resume(&self, _: &mut Thread, _: Vec<FrameState>) -> Result<u64> {
        unreachable!()
    }

    unsafe fn go_on(&self, _: &mut Thread, _: Option<Result<u64>>) -> Result<u64> {
        unreachable!()
    }

    unsafe fn bci(&self, _: *mut Frame) -> Option<Bci> {
        unreachable!()
    }

    unsafe fn visit(&self, _: *mut Frame, _: &mut dyn Visitor) {
        unreachable!()
    }

    unsafe fn locals(&self, _: *mut Frame) -> Locals {
        unreachable!()
    }
}

fn attach() -> Attached {
    support::attach(EmptyMethods)
}
