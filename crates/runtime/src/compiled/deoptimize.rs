//! Turning a compiled frame back into interpreted ones.

use crate::base::interests;
use crate::code::{Code, DeoptPoint, DeoptReason, Resume};
use crate::debug::{Rooted, gather, materialize, take_shadow};
use crate::thread::{Frame, FrameState};
use crate::{Local, Result, Thread, Thrown, sync, thread};

/// Runs the rest of the calling compiled frame in the interpreter, and returns what that frame should return.
///
/// # Safety
/// Compiled code has just called the runtime at a site with no scope, and `buffer` has the words that the point names.
pub(crate) unsafe fn deoptimize(thread: &mut Thread, point: u32, buffer: *const u64) -> Result<u64> {
    // SAFETY: the caller's frame keeps its code alive.
    let code = unsafe { Code::containing(thread.stack.anchor.get().pc) }.expect("only compiled code deoptimises");
    let point = &code.compilation.deopt_points[point as usize];
    tracing::debug!(method = ?code.compilation.method, reason = ?point.reason, "deoptimised");
    if let DeoptReason::Trap { method, pc, trap } = point.reason {
        let profile = method.profile().or_else(|| Some(method.profile_for(&method.flat_code().ok()?)));
        profile.inspect(|profile| profile.record(pc, trap));
    }
    if !matches!(point.reason, DeoptReason::Barrier) {
        code.retire();
    }
    // A barrier further up stays. Looking for it again would make unwinding a deep stack quadratic.
    if !thread.stack.is_barrier_for_watch.get()
        && thread.stack.compiled_frames().next().is_none_or(|frame| thread.stack.deopt_barrier.get() <= frame.fp)
    {
        thread.stack.update_deopt_barrier();
    }

    let mut frames = thread.scope(|thread| {
        // SAFETY: by the caller's promise.
        let mut values = unsafe { gather(thread, code, point, buffer) };
        let shadowed = interests::is_debuggable().then(|| take_shadow(thread, code, point, &mut values)).flatten();
        let objects = shadowed.map_or_else(|| materialize(thread, point, &mut values), Ok)?;
        Ok::<_, Thrown>(rebuild(thread, point, &objects, values))
    })?;
    let innermost = frames.last_mut().expect("a point has a frame");
    match point.resume {
        Resume::After if !thread.has_exception() => innermost.pc += 1,
        Resume::Entry if thread.has_exception() => return Err(Thrown::pending()),
        Resume::Entry => {
            // SAFETY: the frame stack's slack has room for the method's arguments.
            unsafe {
                // If the thread is frozen in the call, no vector would be dropped.
                let (method, arguments) = (innermost.method, Frame::words(Frame::next(thread.top_frame())));
                arguments.copy_from_nonoverlapping(innermost.stack.as_ptr(), innermost.stack.len());
                drop(frames);
                return thread::interpreter().run(thread, method, arguments);
            }
        }
        Resume::At | Resume::After => {}
    }
    // SAFETY: the compiler's frame states are ones that the bytecode can have.
    unsafe { thread::interpreter().resume(thread, frames) }
}

/// `values` has one entry for each source of the point's frames, in order.
fn rebuild(thread: &mut Thread, point: &DeoptPoint, objects: &[Local], values: Vec<Rooted>) -> Vec<FrameState> {
    for (layout, &object) in point.objects.iter().zip(objects) {
        for _ in 0..layout.locks {
            sync::monitor_enter(thread, object);
        }
    }
    let mut words = values.into_iter().map(|value| value.word(thread, objects));
    let mut next = || words.next().expect("every source has a value");
    let frames = point.frames.iter().map(|frame| {
        let mut locals = vec![0; frame.locals.iter().map(|&(index, _)| usize::from(index) + 1).max().unwrap_or(0)];
        frame.locals.iter().for_each(|&(index, _)| locals[usize::from(index)] = next());
        let stack = frame.stack.iter().map(|_| next()).collect();
        FrameState { method: frame.method, pc: frame.pc, locals, stack, lock: frame.lock.map_or(0, |_| next()) }
    });
    frames.collect()
}
