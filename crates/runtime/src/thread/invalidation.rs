//! Making the frames of code deoptimise, once its assumptions are false.

use std::sync::Arc;

use super::record::Thread;
use super::stack::JavaStack;
use crate::base::interests;
use crate::code::{CODE_CACHE, Code};

impl Thread {
    /// Retires `codes`, and makes each of their frames deoptimise when control next reaches it.
    pub(crate) fn invalidate(&mut self, codes: &[Arc<Code>]) {
        if codes.is_empty() {
            return;
        }
        self.stop_the_world(|_, threads| {
            for code in codes {
                tracing::debug!(method = ?code.compilation.method, "invalidated");
                code.abandon();
            }
            for thread in threads {
                thread.stack.update_deopt_barrier();
            }
        });
    }

    /// The same for a debugger, which also outdates the compilations in progress.
    pub(crate) fn invalidate_where(&mut self, is_affected: impl Fn(&Code) -> bool) {
        interests::next_epoch();
        let codes = self.stop_the_world(|_, _| CODE_CACHE.select(is_affected));
        self.invalidate(&codes);
    }
}

impl JavaStack {
    pub(crate) fn update_deopt_barrier(&self) {
        let invalid = self.compiled_frames().find(|frame| frame.site.scope.is_some() && frame.code.is_invalid());
        let missing = if self.is_exception_reported.get() { interests::CATCHES } else { interests::EXCEPTIONS };
        let is_watched = self.exception.get() != 0 && interests::any(missing);
        self.is_barrier_for_watch.set(is_watched && invalid.is_none());
        self.deopt_barrier.set(if is_watched { 0 } else { invalid.map_or(usize::MAX, |frame| frame.fp) });
        self.return_barrier.set(if self.exception.get() != 0 { 0 } else { self.deopt_barrier.get() });
    }
}
