//! Calling native methods.

use std::sync::atomic::Ordering;

use crate::frame::{Frame, FrameKind};
use crate::walk::Activation;
use crate::{Local, MethodRef, Result, Thread, vm};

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
    pub unsafe fn object(self, index: usize) -> Option<Local> {
        // SAFETY: the collector updates a native frame's references.
        unsafe { Local::from_root(self.slot(index).cast()) }
    }
}

impl MethodRef {
    /// Binds a native method, as `RegisterNatives` does, or unbinds it.
    pub fn bind(self, function: Option<NativeFn>) {
        assert_eq!(self.kind(), crate::MethodKind::Native);
        self.details().native_function.store(function.map_or(0, |function| function as usize), Ordering::Release);
    }
}

impl Thread {
    /// Whether this stopped thread is in C code: a JNI method, a foreign function, or what attached it.
    pub fn is_in_foreign_code(&self) -> bool {
        self.activations().next().is_none_or(|Activation { method, .. }| {
            let is_bound_to_c = method.details().foreign_function.load(Ordering::Relaxed) != 0;
            method.kind() == crate::MethodKind::Native && (is_bound_to_c || method.name() == b"linkToNative")
        })
    }

    /// # Safety
    /// `arguments` holds one valid word for each of the method's arguments.
    #[inline]
    pub(crate) unsafe fn call_native(&mut self, method: MethodRef, arguments: *const u64) -> Result<u64> {
        let caller = self.top_frame();
        // SAFETY: the stack's slack has room for any method's arguments, which may be in place already.
        let frame = unsafe { Frame::next(caller) };
        if !self.has_room_for(frame) || !self.has_stack() {
            return Err(self.throw_stack_overflow());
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
            self.set_top_frame(frame);
        }
        let result = self.scope(|thread| match method.details().native_function.load(Ordering::Acquire) {
            function if function != 0 && !method.is_synchronized() => {
                // SAFETY: only `bind` stores this word.
                unsafe { std::mem::transmute::<usize, NativeFn>(function)(thread, Arguments(frame)) }
            }
            function => thread.bind_and_call(function, Arguments(frame)),
        });
        let result = if self.safepoint_requested() { self.serve_after_native(method, result) } else { result };
        // SAFETY: it was the top frame before the call.
        unsafe { self.set_top_frame(caller) };
        result
    }

    #[cold]
    fn bind_and_call(&mut self, bound: usize, arguments: Arguments) -> Result<u64> {
        let method = arguments.method();
        let function = match bound {
            0 => vm().natives.bind(self, method).inspect(|&function| method.bind(Some(function)))?,
            // SAFETY: only `bind` stores this word.
            _ => unsafe { std::mem::transmute::<usize, NativeFn>(bound) },
        };
        if !method.is_synchronized() {
            return function(self, arguments);
        }
        // SAFETY: an instance method's first argument is its receiver.
        let receiver = (!method.is_static()).then(|| unsafe { arguments.object(0) }).flatten();
        let lock = receiver.unwrap_or_else(|| self.mirror(method.class()));
        self.monitor_enter(lock);
        let result = function(self, arguments);
        self.monitor_exit(lock).and(result)
    }
}
