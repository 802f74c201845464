//! What the interpreter's probes tell a debugger, and ask for.

use crate::base::interests::{self, CATCHES, ENTRIES, EXCEPTIONS, EXITS, FRAME_EXITS, ORDERS, TRACING};
use crate::call::{Arguments, NativeFn};
use crate::sync::VIRTUAL_THREAD;
use crate::thread::Order;
use crate::{MethodRef, Result, Thread, Value, emit};

/// Whether a virtual thread is being mounted or unmounted. A debugger sees none of that code, which belongs to neither thread.
pub fn is_in_transition(thread: &Thread) -> bool {
    /// No callee of those methods is nested more deeply.
    const DEEPEST: usize = 8;
    if VIRTUAL_THREAD.loaded().is_none() {
        return false;
    }
    let is_virtual = thread.with_parents().any(Thread::is_virtual);
    let moves = |(depth, method): (usize, MethodRef)| match (method.class().name(), method.name()) {
        (b"java/lang/VirtualThread", b"mount" | b"unmount" | b"yieldContinuation") => true,
        (b"java/lang/VirtualThread", name) => depth == 0 && name.starts_with(b"notifyJvmti"),
        (b"java/lang/VirtualThread$VThreadContinuation$1" | b"jdk/internal/vm/Continuation", _) => {
            is_virtual && depth == 0
        }
        _ => false,
    };
    thread.current_object().is_some_and(|current| current.is_a(&VIRTUAL_THREAD) != is_virtual)
        || thread.methods().take(DEEPEST).enumerate().any(moves)
}

/// Runs `body`, whose steps are not reported.
pub fn hiding_steps<R>(thread: &mut Thread, body: impl FnOnce(&mut Thread) -> R) -> R {
    let before = thread.stack.hides_steps.replace(true);
    let result = body(thread);
    thread.stack.hides_steps.set(before);
    result
}

pub fn hides_steps(thread: &Thread) -> bool {
    thread.stack.hides_steps.get()
}

/// The order for the top frame, if it has one.
pub fn take_order(thread: &Thread) -> Option<Order> {
    let owner = thread.owner().filter(|_| interests::any(ORDERS))?;
    let ordered = thread.read_control(owner, |control| Some(control.order.as_ref()?.0))??;
    let height = Some(thread.height()).filter(|&height| height <= ordered)?;
    thread.ask_to_serve();
    // An exception may have ended the frame that it was for.
    thread.change_control(owner, |control| control.order.take()).filter(|_| height == ordered).map(|(_, order)| order)
}

/// Leaves an order for the frame at `depth`.
pub fn give_order(thread: &Thread, depth: usize, order: Order) {
    if let Some(owner) = thread.owner() {
        let height = thread.height() - depth;
        thread.change_control(owner, |control| control.order = Some((height, order)));
    }
}

/// Whether the exit of the top frame, which runs `method`, is wanted for its own sake.
fn is_exit_wanted(thread: &Thread, method: MethodRef) -> bool {
    let Some(owner) = thread.owner().filter(|_| interests::any(FRAME_EXITS)) else { return false };
    let has = |wanted: &dyn Fn(usize) -> bool| {
        thread.read_control(owner, |control| control.exits.iter().any(|exit| exit.1 == method && wanted(exit.0)))
            == Some(true)
    };
    has(&|_| true) && {
        let height = thread.height();
        has(&|wanted| wanted == height)
    }
}

/// The top frame is about to end: with a result, with the pending exception, or else because it is dropped.
pub fn report_exit(thread: &mut Thread, method: MethodRef, result: Option<Value>) {
    if thread.interests() & EXITS == 0 && !is_exit_wanted(thread, method) {
        return;
    }
    if result.is_some() || thread.has_exception() {
        emit!(MethodExiting { thread, result });
    } else {
        emit!(FrameDropping { thread: &*thread });
    }
    if interests::any(FRAME_EXITS) {
        thread.forget_exits_from(thread.height());
    }
}

/// Reports the pending exception, unless that has been done in a frame that it has unwound.
pub fn report_exception(thread: &mut Thread) {
    if interests::any(EXCEPTIONS) && !thread.stack.is_exception_reported.get() {
        emit!(ExceptionArisen { thread });
    }
}

/// The pending exception leaves a frame. Those that it goes on to stay compiled, unless its handler must be reported too.
pub fn note_exception_reported(thread: &Thread) {
    thread.stack.is_exception_reported.set(true);
    if !interests::any(CATCHES) && thread.stack.is_barrier_for_watch.take() {
        thread.stack.deopt_barrier.set(usize::MAX);
    }
}

/// Runs a native method with the events of an interpreted one.
pub fn around_native(thread: &mut Thread, arguments: Arguments, function: NativeFn) -> Result<u64> {
    let method = arguments.method();
    if thread.interests() & ENTRIES != 0 {
        emit!(MethodEntered { thread });
    }
    match function(thread, arguments) {
        Ok(word) => {
            // SAFETY: the method has just returned it.
            let result = unsafe { Value::from_word(thread, method.return_type(), word) };
            report_exit(thread, method, Some(result));
            Ok(result.object().map_or(word, |object| thread.obj(object).word()))
        }
        Err(thrown) => {
            report_exception(thread);
            report_exit(thread, method, None);
            note_exception_reported(thread);
            Err(thrown)
        }
    }
}

/// Whether the top frame, which runs `method`, may move to the compiled code of its loop.
pub fn may_replace_frame(thread: &Thread, method: MethodRef) -> bool {
    /// Code that leaves for a watch stays valid. A loop that entered it again each time would nest without end.
    const MOST_NESTED: usize = 32;
    let nested = thread.stack.compiled_frames().take_while(|frame| frame.site.scope.is_none()).take(MOST_NESTED);
    thread.interests() & (TRACING | ORDERS) == 0 && !is_exit_wanted(thread, method) && nested.count() < MOST_NESTED
}
