//! Running frames that have been thawed.
//!
//! The Rust frames that lay between them are gone. Each run of compiled frames returns to [`landed`] instead, and [`descend`]
//! does their work from what the frame stack tells.

use jvm_sys::transitions::{return_preserving, return_to_compiled};

use crate::memory::Chunk;
use crate::thread::{Anchor, Frame, FrameKind, Sequel, interpreter};
use crate::{Obj, Result, Thread, Thrown};

/// The first function of a continuation that was frozen.
///
/// # Safety
/// The thread has no frames, and room for the frozen ones. Those of the native stack are to go at `native`.
pub(super) unsafe extern "C" fn thaw_and_run(thread: &mut Thread, native: usize) -> ! {
    // SAFETY: the caller's promise. Nothing collects during the thaw, and then the stack is as it was at the yield.
    unsafe {
        let continuation = Obj::from_word(thread.mount.continuation.get() as u64);
        let id = thread.id;
        continuation.and_then(Chunk::of).expect("it is frozen").thaw(thread, native);
        if !thread.is_virtual() {
            thread.id = id;
        }
        let Sequel { finish, word } = thread.mount.sequel.get().expect("it has yielded");
        let (outcome, top) = (finish(thread, word), thread.top_frame());
        // Java code yields by entering a monitor, or else by calling a native method.
        let outcome = match (*top).kind {
            FrameKind::Compiled => {
                let Anchor { sp, fp, .. } = thread.stack.anchor.get();
                return_preserving(sp, fp, std::ptr::from_mut(thread).addr())
            }
            FrameKind::Interpreted => interpreter().go_on(thread, None),
            FrameKind::Native | FrameKind::Base => {
                thread.set_top_frame((*top).caller);
                outcome
            }
        };
        descend(thread, outcome)
    }
}

jvm_sys::landing_stub!(landing_stub => landed);

/// The address that a thawed run returns to.
#[inline(always)]
pub(crate) fn landing() -> usize {
    landing_stub as *const () as usize
}

/// Does what [`enter_compiled`](super::enter_compiled) does once the code has returned.
unsafe extern "C" fn landed(thread: &mut Thread, result: u64) -> ! {
    let marker = thread.top_frame();
    // SAFETY: the top frame is the marker of the run that has returned, and its words are the anchor of the run before.
    unsafe {
        thread.stack.anchor.set(*Frame::words(marker).cast::<Anchor>());
        thread.set_top_frame((*marker).caller);
        descend(thread, if thread.has_exception() { Err(Thrown::pending()) } else { Ok(result) })
    }
}

/// Gives the top frame the outcome of the call that it has made, and so on down the stack.
///
/// # Safety
/// The top frame has been thawed, and is in a call that has just ended.
unsafe fn descend(thread: &mut Thread, mut outcome: Result<u64>) -> ! {
    loop {
        let top = thread.top_frame();
        // SAFETY: the caller's promise, which holds for each frame in turn.
        unsafe {
            match (*top).kind {
                FrameKind::Base => thread.end_continuation(),
                FrameKind::Interpreted => outcome = interpreter().go_on(thread, Some(outcome)),
                FrameKind::Compiled => {
                    let Anchor { pc, sp, fp } = thread.stack.anchor.get();
                    return_to_compiled(pc, sp, fp, std::ptr::from_mut(thread).addr(), outcome.unwrap_or(0))
                }
                // Only `doPrivileged` calls Java code without pinning.
                FrameKind::Native => {
                    thread.stack.privileges.borrow_mut().pop();
                    thread.set_top_frame((*top).caller);
                }
            }
        }
    }
}
