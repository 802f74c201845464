//! JNI's local references: handles that C code makes in frames, and may delete in any order.
//!
//! Deleting one only clears it. A frame that is at least half vacant is swept for places to use again, so both making
//! and deleting take constant time on average, and a frame is at most four times as long as its live references need.
//!
//! Most calls into C make a few references at most, so a call gets its frame only when it needs one.

use std::cell::{Cell, RefCell};

use jvm_runtime::{Local, Obj, Thread};

/// No shorter frame is swept. As on HotSpot, code that deletes a reference twice then seldom hits a newer one.
const SHORTEST_SWEEP: usize = 32;

#[derive(Default)]
pub(crate) struct LocalFrames {
    current: Cell<LocalFrame>,
    /// The frames that later ones have covered.
    covered: RefCell<Vec<LocalFrame>>,
}

/// The handles of one call into C, or of one `PushLocalFrame`.
#[derive(Clone, Copy, Default)]
struct LocalFrame {
    /// The address of the Java frame that has called C.
    caller: usize,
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
    #[inline(always)]
    fn is_open(&self, thread: &Thread) -> bool {
        self.current.get().caller == thread.top_frame().addr()
    }

    fn open(&self, thread: &Thread, depth: usize) {
        let (caller, start) = (thread.top_frame().addr(), thread.handle_mark());
        self.covered.borrow_mut().push(self.current.replace(LocalFrame {
            caller,
            start,
            depth,
            ..LocalFrame::default()
        }));
    }

    #[cold]
    fn uncover(&self) {
        self.current.set(self.covered.borrow_mut().pop().expect("a frame was opened"));
    }

    /// Ends a call into C, and the frames that it has not popped. The handles last until the enclosing scope ends.
    #[inline(always)]
    pub(crate) fn close(&self, thread: &Thread) {
        while self.is_open(thread) {
            self.uncover();
        }
    }

    pub(crate) fn depth(&self, thread: &Thread) -> usize {
        if self.is_open(thread) { self.current.get().depth } else { 0 }
    }

    pub(crate) fn push(&self, thread: &Thread) {
        self.open(thread, self.depth(thread) + 1);
    }

    /// Releases the innermost frame's handles. It does nothing, and says so, unless C code has pushed that frame.
    pub(crate) fn pop(&self, thread: &Thread) -> bool {
        if self.depth(thread) == 0 {
            return false;
        }
        thread.release_handles(self.current.get().start);
        self.uncover();
        true
    }

    /// A handle for C code. It may take the place of a deleted one, and so outlast the enclosing scope.
    #[inline]
    pub(crate) fn reference(&self, thread: &Thread, object: Obj<'_>) -> Local {
        if thread.handle_mark() < SHORTEST_SWEEP {
            thread.local(object)
        } else {
            self.reference_in_frame(thread, object)
        }
    }

    fn reference_in_frame(&self, thread: &Thread, object: Obj<'_>) -> Local {
        if !self.is_open(thread) {
            self.open(thread, 0);
        }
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
