//! JNI's local references: handles that C code makes in frames, and may delete in any order.
//!
//! Deleting one only clears it. A frame that is at least half vacant is swept for places to use again, so both making
//! and deleting take constant time on average, and a frame is at most four times as long as its live references need.

use std::cell::{Cell, RefCell};

use jvm_runtime::{Local, Obj, Thread};

/// No shorter frame is swept. As on HotSpot, code that deletes a reference twice then seldom hits a newer one.
const SHORTEST_SWEEP: usize = 32;

#[derive(Default)]
pub(crate) struct LocalFrames {
    current: Cell<LocalFrame>,
    /// The frames that `PushLocalFrame` has covered.
    covered: RefCell<Vec<LocalFrame>>,
}

/// The handles of one call into C, or of one `PushLocalFrame`.
#[derive(Clone, Copy, Default)]
pub(crate) struct LocalFrame {
    /// The index of its first handle.
    start: usize,
    /// The indices that are still to be searched for a vacancy.
    sweep: (usize, usize),
    /// The length of the frame when it was last found too full to sweep.
    full_at: usize,
    /// How many frames the same call into C has pushed, this one included.
    depth: usize,
}

impl LocalFrames {
    /// Starts the frame of a call into C. The result is for [`LocalFrames::close`].
    #[inline(always)]
    pub(crate) fn open(&self, thread: &Thread) -> LocalFrame {
        self.current.replace(LocalFrame { start: thread.handle_mark(), ..LocalFrame::default() })
    }

    /// Ends a call into C, and the frames that it has not popped. The handles last until the enclosing scope ends.
    #[inline(always)]
    pub(crate) fn close(&self, outer: LocalFrame) {
        let depth = self.current.replace(outer).depth;
        if depth != 0 {
            let mut covered = self.covered.borrow_mut();
            let remaining = covered.len() - depth;
            covered.truncate(remaining);
        }
    }

    pub(crate) fn push(&self, thread: &Thread) {
        let outer = self.open(thread);
        self.current.update(|frame| LocalFrame { depth: outer.depth + 1, ..frame });
        self.covered.borrow_mut().push(outer);
    }

    /// Releases the innermost frame's handles. It does nothing, and says so, unless C code has pushed that frame.
    pub(crate) fn pop(&self, thread: &Thread) -> bool {
        let frame = self.current.get();
        if frame.depth == 0 {
            return false;
        }
        self.current.set(self.covered.borrow_mut().pop().expect("a frame was pushed"));
        thread.release_handles(frame.start);
        true
    }

    /// A handle for C code. It may take the place of a deleted one, and so outlast the enclosing scope.
    #[inline]
    pub(crate) fn reference(&self, thread: &Thread, object: Obj<'_>) -> Local {
        let is_short = thread.handle_mark() < self.current.get().start + SHORTEST_SWEEP;
        match if is_short { None } else { self.find_vacancy(thread) } {
            Some(index) => thread.handles().set(index, Some(object)).expect("it is not null"),
            None => thread.local(object),
        }
    }

    fn find_vacancy(&self, thread: &Thread) -> Option<usize> {
        let (mut frame, end) = (self.current.get(), thread.handle_mark());
        let is_vacant = |index: &usize| thread.handles().is_vacant(*index);
        let mut found = (frame.sweep.0..frame.sweep.1.min(end)).find(is_vacant);
        let length = end - frame.start;
        if found.is_none() && length >= 2 * frame.full_at {
            if 2 * (frame.start..end).filter(is_vacant).count() >= length {
                found = (frame.start..end).find(is_vacant);
            } else {
                frame.full_at = length;
            }
        }
        frame.sweep = found.map_or((0, 0), |index| (index + 1, end));
        self.current.set(frame);
        found
    }
}
