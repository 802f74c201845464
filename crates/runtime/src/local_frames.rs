//! JNI's local references: handles that C code makes in frames, and may delete in any order.
//!
//! Deleting one only clears it. A frame that is at least half vacant is swept for places to use again, so both making
//! and deleting take constant time on average, and a frame is at most four times as long as its live references need.

use std::cell::{Cell, RefCell};

use crate::frame::Frame;
use crate::{Local, Obj, Thread};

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
pub struct LocalFrame {
    /// The index of its first handle.
    start: usize,
    /// The indices that are still to be searched for a vacancy.
    sweep: (usize, usize),
    /// The length of the frame when it was last found too full to sweep.
    full_at: usize,
    /// How many frames the same call into C has pushed, this one included.
    depth: usize,
}

impl Thread {
    /// Starts the frame of a call into C. The result is for [`Thread::close_local_frame`].
    #[inline(always)]
    pub fn open_local_frame(&self) -> LocalFrame {
        self.local_frames.current.replace(LocalFrame { start: self.handle_mark(), ..LocalFrame::default() })
    }

    /// Ends a call into C, and the frames that it has not popped. The handles last until the enclosing scope ends.
    #[inline(always)]
    pub fn close_local_frame(&self, outer: LocalFrame) {
        let depth = self.local_frames.current.replace(outer).depth;
        if depth != 0 {
            let mut covered = self.local_frames.covered.borrow_mut();
            let remaining = covered.len() - depth;
            covered.truncate(remaining);
        }
    }

    pub fn push_local_frame(&self) {
        let outer = self.open_local_frame();
        self.local_frames.current.update(|frame| LocalFrame { depth: outer.depth + 1, ..frame });
        self.local_frames.covered.borrow_mut().push(outer);
    }

    /// Releases the innermost frame's handles. It does nothing, and says so, unless C code has pushed that frame.
    pub fn pop_local_frame(&self) -> bool {
        let frame = self.local_frames.current.get();
        if frame.depth == 0 {
            return false;
        }
        self.local_frames.current.set(self.local_frames.covered.borrow_mut().pop().expect("a frame was pushed"));
        self.release_handles(frame.start);
        true
    }

    /// A handle for C code. It may take the place of a deleted one, and so outlast the enclosing scope.
    #[inline]
    pub fn local_reference(&self, object: Obj<'_>) -> Local {
        let is_short = self.handle_mark() < self.local_frames.current.get().start + SHORTEST_SWEEP;
        match if is_short { None } else { self.find_vacancy() } {
            Some(index) => self.handles.set(index, object.address()),
            None => self.local(object),
        }
    }

    fn find_vacancy(&self) -> Option<usize> {
        let (mut frame, end) = (self.local_frames.current.get(), self.handle_mark());
        let is_vacant = |index: &usize| self.handles.is_vacant(*index);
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
        self.local_frames.current.set(frame);
        found
    }

    /// `DeleteLocalRef`. It ignores what is not a handle, such as a native method's argument.
    pub fn delete_local(&self, root: *const usize) {
        if let Some(index) = self.handles.index_of(root) {
            self.handles.set(index, 0);
        }
    }

    /// Whether `root` is one of this thread's handles, or an argument of one of its native methods.
    pub fn is_local_reference(&self, root: *const usize) -> bool {
        // SAFETY: the top frame is live.
        let end = unsafe { Frame::next(self.top_frame()) };
        (self.frames.start()..end.addr()).contains(&root.addr()) || self.handles.index_of(root).is_some()
    }
}
