//! Where a program spends its processor time, allocates and waits. Flame graphs and the flight recorder share this.

pub(crate) mod allocation;
pub(crate) mod cpu;

use jvm_runtime::events::Wait;
use jvm_runtime::inspect::PARK_BLOCKER;
use jvm_runtime::thread::Call;
use jvm_runtime::{ClassRef, Thread};

/// No stack is recorded deeper than this.
pub(crate) const MOST_CALLS: usize = 2048;

/// The innermost calls of a thread. Their classes must not be unloaded while it is in use.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Stack {
    pub(crate) calls: Vec<Call>,
    pub(crate) is_truncated: bool,
}

impl Stack {
    /// The calling thread's, without the calls that are to be `skipped`.
    pub(crate) fn of(thread: &Thread, depth: usize, mut skipped: impl FnMut(&Call) -> bool) -> Stack {
        let mut stack = Stack { calls: Vec::with_capacity(depth.min(64)), is_truncated: false };
        thread.visit_calls(&mut |call| skipped(&call) || stack.add(call, depth));
        stack
    }

    /// Returns whether there was room.
    fn add(&mut self, call: Call, depth: usize) -> bool {
        self.is_truncated = self.calls.len() >= depth;
        if !self.is_truncated {
            self.calls.push(call);
        }
        !self.is_truncated
    }
}

/// For listeners that are handed no thread. Theirs is running, if it is attached at all.
pub(crate) fn on_this_thread(body: impl FnOnce(&Thread)) {
    if let Some(thread) = Thread::current() {
        // SAFETY: it is the calling thread, whose state is all in cells.
        body(unsafe { thread.as_ref() });
    }
}

/// The class of the lock that a thread has waited for. Waiting for a condition or for work is no wait for a lock.
pub(crate) fn awaited_lock(thread: &Thread, wait: Wait) -> Option<ClassRef> {
    const LOCKS: [&[u8]; 3] = [
        b"java/util/concurrent/locks/Reentrant",
        b"java/util/concurrent/locks/Stamped",
        b"java/util/concurrent/Semaphore",
    ];
    match wait {
        Wait::Monitor(object) => Some(thread.class_of(object)),
        Wait::Park { .. } => {
            let class = thread.current_object()?.get_ref(&PARK_BLOCKER)?.class();
            LOCKS.iter().any(|lock| class.name().starts_with(lock)).then_some(class)
        }
        Wait::Notification { .. } | Wait::Sleep(_) => None,
    }
}

/// The system's name for the calling thread.
pub(crate) fn system_name(name: &[u8; 16]) -> String {
    String::from_utf8_lossy(name.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned()
}
