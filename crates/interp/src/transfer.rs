//! Moving a running method between the tiers: on-stack replacement, and frames rebuilt by deoptimisation.

use std::cell::RefCell;

use jvm_runtime::thread::{Frame, FrameState};
use jvm_runtime::{Pc, Result, Thread, call, code, debug, throw};

use crate::translation::{InterpretedFrame, NONE, Style, Translation};

thread_local! {
    /// The words for the code of a loop, which reads them before its first safepoint. If the thread is frozen later, a vector
    /// on its stack would never be dropped.
    static LOOP_STATE: RefCell<Vec<u64>> = const { RefCell::new(Vec::new()) };
}

/// Reports a hot loop. If there is code for it, pops the frame, runs the rest of the method there, and gives its outcome.
///
/// # Safety
/// `frame` is the top frame, and is about to jump to `pc` with an empty operand stack.
#[cold]
pub(crate) unsafe fn replace_frame(thread: &mut Thread, frame: InterpretedFrame, pc: Pc) -> Option<Result<u64>> {
    let (method, translation) = (frame.method(), frame.translation());
    let compiler =
        call::compiler().filter(|_| translation.style != Style::Probed || debug::may_replace_frame(thread, method))?;
    thread.scope(|thread| compiler.loop_repeated(thread, method, pc));
    let entry = code::installed_code(method, Some(pc))?.start();
    let registers = translation.locals.iter().copied().chain([translation.lock.unwrap_or(NONE)]);
    let words = LOOP_STATE.with_borrow_mut(|words| {
        words.clear();
        words.extend(registers.map(|register| if register == NONE { 0 } else { frame.get(register) }));
        words.as_ptr()
    });
    let arguments = [words as u64, 0, 0, 0, 0];
    // SAFETY: the code takes this one argument, and the thread has not polled since it was looked up. The marker takes the
    // place of a frame that had room.
    unsafe {
        thread.set_top_frame(frame.caller());
        Some(call::enter_compiled(thread, method, entry, arguments.as_ptr(), 1))
    }
}

/// Pushes a frame for each state, and returns the outermost and the innermost.
///
/// # Safety
/// Each state is one that its method can have, and there is at least one.
pub(crate) unsafe fn rebuild(
    thread: &mut Thread,
    states: &[FrameState],
    style: Style,
) -> Result<(InterpretedFrame, InterpretedFrame)> {
    let plain = |state: &FrameState| Translation::of(state.method, style).expect("compiled methods can be translated");
    let size = |state| size_of::<Frame>() + plain(state).register_count as usize * size_of::<u64>();
    if !thread.can_hold_frames(states.iter().map(size).sum()) {
        return Err(throw::stack_overflow(thread));
    }
    let push = |index: usize| {
        let (state, caller) = (&states[index], thread.top_frame());
        let translation = plain(state);
        // SAFETY: there is room. Zeroing makes every register that the state leaves out a valid null.
        let frame = unsafe {
            let frame = InterpretedFrame::create(Frame::next(caller), caller, state.method, translation);
            frame.registers().write_bytes(0, translation.register_count as usize);
            thread.set_top_frame(frame.frame());
            frame
        };
        let locals = translation.locals.iter().copied().zip(&state.locals).filter(|&(register, _)| register != NONE);
        let stack =
            (translation.stack..).zip(&state.stack).filter(|_| index + 1 < states.len() || !thread.has_exception());
        let lock = translation.lock.map(|register| (register, &state.lock));
        locals.chain(stack).chain(lock).for_each(|(register, &word)| frame.set(register, word));
        // A caller stops at the second slot of its call.
        let in_call = if index + 1 < states.len() { 1 + u32::from(style == Style::Probed) } else { 0 };
        frame.jump_to(translation.starts()[state.pc as usize] + in_call);
        frame
    };
    let base = push(0);
    Ok((base, (1..states.len()).fold(base, |_, index| push(index))))
}
