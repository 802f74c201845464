//! Finding the handler for the pending exception (JVMS §2.10).

use jvm_classfile::flat::Handler;
use jvm_runtime::meta::Trap;
use jvm_runtime::{Cause, Result, Thread, Thrown, emit, link};

use crate::translation::InterpretedFrame;
use crate::{locking, probes};

/// Pops frames, from `frame` down to `base`, until one catches the exception. That one is left at its handler.
///
/// # Safety
/// `frame` is the top frame, and those from there down to `base` are interpreted.
#[cold]
pub(crate) unsafe fn find_handler<const DEBUG: bool>(
    thread: &mut Thread,
    base: InterpretedFrame,
    mut frame: InterpretedFrame,
) -> Result<InterpretedFrame> {
    loop {
        // A handler may cover its own `athrow`, which makes a loop with no backward branch.
        thread.poll();
        if DEBUG && probes::is_unwinding_ended(thread, frame) {
            return Ok(frame);
        }
        let (method, translation, pc) = (frame.method(), frame.translation(), frame.source().pc);
        method.profile().inspect(|profile| profile.record(pc, Trap::Exception));
        for (handler, slot) in translation.handlers().iter().filter(|(handler, _)| handler.covers(pc)) {
            if catches(thread, frame, handler) {
                if handler.catch_type != 0 {
                    emit!(Catching { thread, catch_type: handler.catch_type });
                }
                method.profile().inspect(|profile| profile.record(handler.target, Trap::Handler));
                frame.set(translation.stack, thread.exception().map_or(0, |exception| exception.word()));
                frame.jump_to(*slot);
                thread.clear_exception();
                if DEBUG {
                    probes::report_catch(thread, frame);
                }
                return Ok(frame);
            }
        }
        if DEBUG && probes::is_exit_refused(thread, frame) {
            return Ok(frame);
        }
        locking::release(thread, frame);
        // SAFETY: it is the frame below the top one.
        unsafe { thread.set_top_frame(frame.caller()) };
        if frame == base {
            return Err(Thrown::pending());
        }
        // SAFETY: the caller's promise.
        frame = unsafe { InterpretedFrame::new(frame.caller()) };
    }
}

/// If the caught class fails to resolve, that error takes the exception's place.
fn catches(thread: &mut Thread, frame: InterpretedFrame, handler: &Handler) -> bool {
    if handler.catch_type == 0 {
        return true;
    }
    thread.scope(|thread| {
        let Some(exception) = thread.take_exception() else { return false };
        link::resolve_class(thread, *frame.method().origin(), handler.catch_type, Cause::Resolution).is_ok_and(
            |class| {
                thread.throw(exception);
                thread.obj(exception).is_instance_of(class)
            },
        )
    })
}
