//! What a tracer has left to do, and the threads that help in a pause.

use std::ops::Range;
use std::time::Duration;

use crate::KB;
use crate::object::PIECE_SIZE;

/// How long a worker sleeps between looks for work, once spinning has brought nothing.
pub(crate) const NAP: Duration = Duration::from_micros(20);

pub(crate) struct Work<T> {
    pub(crate) stack: Vec<T>,
    /// Parts of arrays that have not been looked at.
    pub(crate) arrays: Vec<Range<usize>>,
}

impl<T> Work<T> {
    pub(crate) fn new() -> Self {
        Self { stack: Vec::new(), arrays: Vec::new() }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.stack.is_empty() && self.arrays.is_empty()
    }

    /// Takes out the oldest work, which in a depth-first trace leads furthest.
    pub(crate) fn split(&mut self) -> Option<Self> {
        let mut part = Self::new();
        if self.arrays.len() > 1 {
            part.arrays.extend(self.arrays.drain(..self.arrays.len() / 2));
        } else if let Some(array) = self.arrays.first_mut().filter(|array| array.len() >= 2 * PIECE_SIZE) {
            let middle = array.start + (array.len() / 2).next_multiple_of(PIECE_SIZE);
            part.arrays.push(middle..std::mem::replace(&mut array.end, middle));
        } else if self.stack.len() > 1 {
            part.stack.extend(self.stack.drain(..self.stack.len() / 2));
        } else {
            return None;
        }
        Some(part)
    }
}

/// Runs `lead` here and `help` on `workers - 1` new threads. One that cannot start leaves its share to the others.
pub(crate) fn with_helpers<R: Send>(workers: usize, lead: impl FnOnce(), help: impl Fn() -> R + Sync) -> Vec<R> {
    const STACK_SIZE: usize = 256 * KB;
    jvm_sys::thread::with_helpers("gc-worker", STACK_SIZE, workers.saturating_sub(1), lead, help)
}
