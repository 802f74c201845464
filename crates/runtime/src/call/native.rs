//! Calling native methods.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::meta::PerMethod;
use crate::thread::{Frame, FrameKind};
use crate::{Local, MethodRef, Result, Thread, sync, throw};

pub trait Natives: Send + Sync {
    /// Finds a native method's implementation, or throws `UnsatisfiedLinkError`.
    fn bind(&self, thread: &mut Thread, method: MethodRef) -> Result<NativeFn>;
}

pub(crate) static BINDER: OnceLock<Box<dyn Natives>> = OnceLock::new();

/// The [`NativeFn`] that each native method is bound to, or zero.
static BINDINGS: PerMethod<AtomicUsize> = PerMethod::new();

/// A native method's implementation. It runs in a handle scope of its own, and returns the result word, with
/// `boolean`, `byte`, `char` and `short` widened to `int`.
pub type NativeFn = fn(&mut Thread, Arguments) -> Result<u64>;

/// The arguments of a running native method, the receiver first. Its frame roots them.
#[derive(Clone, Copy)]
pub struct Arguments(*mut Frame);

impl Arguments {
    #[inline(always)]
    pub fn method(self) -> MethodRef {
        // SAFETY: a native frame has its method.
        unsafe { (*self.0).method.unwrap_unchecked() }
    }

    /// The address of an argument's word.
    #[inline(always)]
    pub fn slot(self, index: usize) -> *mut u64 {
        // SAFETY: the frame is live.
        assert!(index < unsafe { (*self.0).word_count } as usize);
        Frame::words(self.0).wrapping_add(index)
    }

    #[inline(always)]
    pub fn word(self, index: usize) -> u64 {
        // SAFETY: `slot` checks the index.
        unsafe { *self.slot(index) }
    }

    /// # Safety
    /// This argument is a reference.
    #[inline(always)]
    pub unsafe fn object(self, thread: &Thread, index: usize) -> Option<Local> {
        // SAFETY: the collector updates a native frame's references.
        unsafe { thread.local_from_word(self.word(index)) }
    }
}

/// Binds a native method, as `RegisterNatives` does, or unbinds it.
pub fn bind_native(method: MethodRef, function: Option<NativeFn>) {
    assert_eq!(method.kind(), crate::MethodKind::Native);
    BINDINGS.of(&method).store(function.map_or(0, |function| function as usize), Ordering::Release);
}

/// # Safety
/// `arguments` holds one valid word for each of the method's arguments.
#[inline]
pub(crate) unsafe fn call_native(thread: &mut Thread, method: MethodRef, arguments: *const u64) -> Result<u64> {
    let caller = thread.top_frame();
    // SAFETY: the stack's slack has room for any method's arguments, which may be in place already.
    let frame = unsafe { Frame::next(caller) };
    if !thread.has_room_for(frame) || !thread.has_stack() {
        return Err(throw::stack_overflow(thread));
    }
    // SAFETY: as above.
    unsafe {
        if arguments != Frame::words(frame) {
            std::ptr::copy(arguments, Frame::words(frame), method.argument_count());
        }
        (*frame).caller = caller;
        (*frame).method = Some(method);
        (*frame).kind = FrameKind::Native;
        (*frame).word_count = method.argument_count() as u32;
        thread.set_top_frame(frame);
    }
    let result = thread.scope(|thread| match BINDINGS.of(&method).load(Ordering::Acquire) {
        function if function != 0 && !method.is_synchronized() => {
            // SAFETY: only `bind_native` stores this word.
            unsafe { std::mem::transmute::<usize, NativeFn>(function)(thread, Arguments(frame)) }
        }
        function => bind_and_call(thread, function, Arguments(frame)),
    });
    let result = if thread.safepoint_requested() { sync::serve_after_native(thread, method, result) } else { result };
    // SAFETY: it was the top frame before the call.
    unsafe { thread.set_top_frame(caller) };
    result
}

#[cold]
fn bind_and_call(thread: &mut Thread, bound: usize, arguments: Arguments) -> Result<u64> {
    let method = arguments.method();
    let function = match bound {
        0 => {
            let binder = BINDER.get().expect("the VM has been created");
            binder.bind(thread, method).inspect(|&function| bind_native(method, Some(function)))?
        }
        // SAFETY: only `bind_native` stores this word.
        _ => unsafe { std::mem::transmute::<usize, NativeFn>(bound) },
    };
    if !method.is_synchronized() {
        return function(thread, arguments);
    }
    // SAFETY: an instance method's first argument is its receiver.
    let receiver = (!method.is_static()).then(|| unsafe { arguments.object(thread, 0) }).flatten();
    let lock = receiver.unwrap_or_else(|| thread.mirror(method.class()));
    sync::monitor_enter(thread, lock);
    let result = function(thread, arguments);
    sync::monitor_exit(thread, lock).and(result)
}
