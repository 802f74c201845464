//! Enforcing structured locking (JVMS §2.11.10), in the methods where it could not be proved.
//!
//! A register of such a frame holds the monitors that the frame has entered, as a chain of `Object[] { monitor, rest }`.

use jvm_runtime::meta::OBJECT;
use jvm_runtime::throw::ILLEGAL_MONITOR_STATE;
use jvm_runtime::{Load, Local, Result, Thread, memory, sync, throw};

use crate::op::{Opcode, Register};
use crate::translation::InterpretedFrame;

fn reference(thread: &Thread, frame: InterpretedFrame, register: Register) -> Option<Local> {
    // SAFETY: these instructions name only registers that hold references.
    unsafe { thread.local_from_word(frame.get(register)) }
}

/// Runs the instruction at which `frame` has stopped.
#[cold]
#[inline(never)]
pub(crate) fn execute(thread: &mut Thread, frame: InterpretedFrame, opcode: Opcode) -> Result<()> {
    let (held, operand) = (frame.op().a, frame.op().b);
    thread.scope(|thread| {
        let chain = reference(thread, frame, held);
        if opcode == Opcode::CheckReleased {
            return chain.map_or(Ok(()), |_| Err(throw::empty(thread, &ILLEGAL_MONITOR_STATE)));
        }
        let object = reference(thread, frame, operand);
        let object = throw::if_null(thread, object)?;
        if opcode == Opcode::CheckedEnter {
            let class = OBJECT.load(thread)?;
            let link = memory::collect_array(thread, class, [Some(object), chain], |_, element| Ok(element))?;
            frame.set(held, thread.obj(link).word());
            sync::monitor_enter_unpinned(thread, object);
            return Ok(());
        }
        let (mut previous, mut next) = (None, chain);
        while let Some(link) = next {
            next = thread.element(link, 1);
            if thread.obj(link).element(0) == Some(thread.obj(object)) {
                match previous {
                    Some(previous) => thread.set_element(previous, 1, next),
                    None => frame.set(held, thread.word(next)),
                }
                return sync::monitor_exit(thread, object);
            }
            previous = Some(link);
        }
        if frame.translation().lock.is_some_and(|lock| frame.get(lock) == frame.get(operand)) {
            return sync::monitor_exit(thread, object);
        }
        Err(throw::empty(thread, &ILLEGAL_MONITOR_STATE))
    })
}

/// An exception is ending `frame`: exits its monitors. If they are not the ones it should hold,
/// `IllegalMonitorStateException` takes the exception's place.
pub(crate) fn release(thread: &mut Thread, frame: InterpretedFrame) {
    let translation = frame.translation();
    thread.scope(|thread| {
        let chain = translation.held.and_then(|held| reference(thread, frame, held));
        let lock = translation.lock.and_then(|lock| reference(thread, frame, lock));
        let links = std::iter::successors(chain.map(|link| thread.obj(link)), |link| link.element(1));
        for object in links.filter_map(|link| link.element(0)) {
            sync::try_monitor_exit(thread, object);
        }
        if !lock.is_none_or(|lock| sync::try_monitor_exit(thread, thread.obj(lock))) || chain.is_some() {
            throw::empty(thread, &ILLEGAL_MONITOR_STATE);
        }
    });
}
