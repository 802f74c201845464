//! The methods that wait to be compiled, and the threads that take them.

use std::time::{Duration, Instant};

use jvm_runtime::{Global, Obj};
use parking_lot::{Condvar, Mutex};

use crate::policy::{self, Job};

/// The threads are behind when so many methods wait for each. Another starts then, if it may.
const BACKLOG: usize = 8;
/// All threads but one end when they have been idle for so long.
const PATIENCE: Duration = Duration::from_secs(5);
/// The time in which heat loses half of its weight.
const HALF_LIFE: Duration = Duration::from_millis(50);

pub(crate) struct Task {
    pub(crate) job: Job,
    /// Keeps the method's class loaded.
    _mirror: Global,
}

impl Task {
    /// The thread has reached no safepoint since it knew the method's class to be loaded.
    pub(crate) fn new(job: Job) -> Task {
        // SAFETY: so the mirror is alive, and a mirror never moves.
        Task { job, _mirror: Global::strong(Some(unsafe { Obj::new(job.request.method.class().mirror()) })) }
    }
}

#[derive(Default)]
pub(crate) struct Queue {
    state: Mutex<State>,
    grew: Condvar,
}

#[derive(Default)]
struct State {
    waiting: Vec<Waiting>,
    threads: usize,
    /// When the methods' heat was last read.
    read_at: Option<Instant>,
}

struct Waiting {
    task: Task,
    heat: u64,
    /// The heat, of which each part counts the less the older it is.
    urgency: f32,
}

impl State {
    fn has_backlog(&self) -> bool {
        self.waiting.len() >= BACKLOG * self.threads
    }

    /// The interpreter goes on counting while a method waits, so the one that has gained most lately is needed most.
    /// Another's phase may be over, or its callers may have inlined it.
    fn take_most_urgent(&mut self) -> Option<Task> {
        let now = Instant::now();
        let elapsed = self.read_at.replace(now).map_or(Duration::ZERO, |then| now - then);
        let fading = (-elapsed.div_duration_f32(HALF_LIFE)).exp2();
        for waiting in &mut self.waiting {
            let heat = policy::heat(waiting.task.job.request.method);
            waiting.urgency = waiting.urgency * fading + heat.saturating_sub(waiting.heat) as f32;
            waiting.heat = heat;
        }
        let (index, _) = self.waiting.iter().enumerate().max_by(|(_, a), (_, b)| a.urgency.total_cmp(&b.urgency))?;
        Some(self.waiting.swap_remove(index).task)
    }
}

impl Queue {
    /// Adds the task, and calls `start` if another thread should serve the queue, up to `most`. Gives the task back if
    /// there is none.
    pub(crate) fn push(&self, task: Task, most: impl FnOnce() -> usize, start: impl FnOnce() -> bool) -> Option<Task> {
        let mut state = self.state.lock();
        if state.threads == 0 || (state.has_backlog() && state.threads < most()) {
            state.threads += usize::from(start());
        }
        if state.threads == 0 {
            return Some(task);
        }
        state.waiting.push(Waiting { task, heat: 0, urgency: 0.0 });
        self.grew.notify_one();
        None
    }

    /// Whether the threads are falling behind.
    pub(crate) fn has_backlog(&self) -> bool {
        self.state.lock().has_backlog()
    }

    /// Calls `start` if no thread serves the queue yet.
    pub(crate) fn ensure_thread(&self, start: impl FnOnce() -> bool) {
        let mut state = self.state.lock();
        if state.threads == 0 {
            state.threads += usize::from(start());
        }
    }

    /// For a thread that has other work too, and never ends. Without a `limit` it waits until there is a task, or it is
    /// [woken](Queue::wake).
    pub(crate) fn take_within(&self, limit: Option<Duration>) -> Option<Task> {
        let mut state = self.state.lock();
        match limit {
            _ if !state.waiting.is_empty() => {}
            Some(Duration::ZERO) => return None,
            Some(limit) => _ = self.grew.wait_for(&mut state, limit),
            None => self.grew.wait(&mut state),
        }
        state.take_most_urgent()
    }

    pub(crate) fn wake(&self) {
        self.grew.notify_all();
    }

    /// Waits for a task. `None` tells the thread to end.
    pub(crate) fn take(&self) -> Option<Task> {
        let mut state = self.state.lock();
        loop {
            if let Some(task) = state.take_most_urgent() {
                return Some(task);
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
