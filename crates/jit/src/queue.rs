//! The methods that wait to be compiled, and the threads that take them.

use std::time::Duration;

use jvm_runtime::Global;
use parking_lot::{Condvar, Mutex};

use crate::policy::{self, Job};

/// Another thread starts when so many methods wait for each one that there is.
const BACKLOG: usize = 8;
/// All threads but one end when they have been idle for so long.
const PATIENCE: Duration = Duration::from_secs(5);

pub(crate) struct Task {
    pub(crate) job: Job,
    /// Keeps the method's class loaded.
    pub(crate) _mirror: Global,
}

#[derive(Default)]
pub(crate) struct Queue {
    state: Mutex<State>,
    grew: Condvar,
}

#[derive(Default)]
struct State {
    waiting: Vec<Task>,
    threads: usize,
}

impl Queue {
    /// Adds the task, and calls `start` if another thread should serve the queue, up to `most`. Gives the task back if
    /// there is none.
    pub(crate) fn push(&self, task: Task, most: impl FnOnce() -> usize, start: impl FnOnce() -> bool) -> Option<Task> {
        let mut state = self.state.lock();
        if state.threads == 0 || (state.waiting.len() >= BACKLOG * state.threads && state.threads < most()) {
            state.threads += usize::from(start());
        }
        if state.threads == 0 {
            return Some(task);
        }
        state.waiting.push(task);
        self.grew.notify_one();
        None
    }

    /// Waits for a task. `None` tells the thread to end.
    ///
    /// The interpreter goes on counting while a method waits, so the hottest is the one that is needed most. Code from the
    /// cache goes first, as it costs little.
    pub(crate) fn take(&self) -> Option<Task> {
        let urgency = |task: &Task| (!task.job.may_compile, policy::heat(task.job.request.method));
        let mut state = self.state.lock();
        loop {
            if let Some(hottest) = (0..state.waiting.len()).max_by_key(|&index| urgency(&state.waiting[index])) {
                return Some(state.waiting.swap_remove(hottest));
            }
            if state.threads == 1 {
                self.grew.wait(&mut state);
            } else if self.grew.wait_for(&mut state, PATIENCE).timed_out()
                && state.waiting.is_empty()
                && state.threads > 1
            {
                state.threads -= 1;
                return None;
            }
        }
    }
}
