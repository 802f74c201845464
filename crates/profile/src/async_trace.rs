//! `AsyncGetCallTrace`, which native profilers call from their own signal handlers.

use std::ffi::c_void;

use jvm_runtime::Thread;
use jvm_runtime::meta::MemberId;
use jvm_runtime::thread::Tier;
use jvm_sys::Context;

/// What `count` is when there are no frames.
const NO_JAVA_FRAME: i32 = 0;
const NOT_WALKABLE: i32 = -6;
const NO_THREAD: i32 = -8;
/// The `bci` of a native method.
const NATIVE: i32 = -3;

#[repr(C)]
struct Frame {
    bci: i32,
    /// Null unless the profiler has asked for the ids of the class's methods.
    method: u64,
}

#[repr(C)]
struct Trace {
    environment: *mut c_void,
    count: i32,
    frames: *mut Frame,
}

jvm_jni::list_exports!(AsyncGetCallTrace);

/// # Safety
/// The trace has room for `depth` frames, and `context` is that of the signal which the calling thread is handling.
#[unsafe(no_mangle)]
unsafe extern "C" fn AsyncGetCallTrace(trace: &mut Trace, depth: i32, context: Option<&Context>) {
    let Some(thread) = Thread::current() else {
        trace.count = NO_THREAD;
        return;
    };
    trace.count = NO_JAVA_FRAME;
    if depth <= 0 {
        return;
    }
    // SAFETY: it is the calling thread, whose state is all in cells.
    let thread = unsafe { thread.as_ref() };
    let outcome = context.map(|context| {
        thread.visit_interrupted_calls(context, &mut |call| {
            let bci = if call.tier == Tier::Native { NATIVE } else { call.bci as i32 };
            let method = MemberId::given_to(call.method).map_or(0, |id| id.0);
            // SAFETY: the count is below the depth.
            unsafe { trace.frames.add(trace.count as usize).write(Frame { bci, method }) };
            trace.count += 1;
            trace.count < depth
        })
    });
    if !matches!(outcome, Some(Ok(_))) {
        trace.count = NOT_WALKABLE;
    }
}
