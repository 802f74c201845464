//! The VM-owned stack of interpreted frames, native frames, and markers for runs of compiled frames.

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::Ordering;

use jvm_sys::Mapping;

use super::record::Thread;
use super::stack::RESERVED_STACK;
use crate::MethodRef;

/// Room past the limit, for frames that are pushed without a check: a callee's arguments, markers, and the frames that
/// deoptimisation rebuilds.
pub(crate) const SLACK: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(u32)]
pub enum FrameKind {
    /// The bottom of the stack.
    Base,
    Interpreted,
    /// A native method. Its words are its arguments.
    Native,
    /// Compiled frames start here. Its words are the previous `Anchor`.
    Compiled,
}

/// A frame's header. Its words follow it, and then the next frame.
#[repr(C)]
pub struct Frame {
    pub caller: *mut Frame,
    pub method: Option<MethodRef>,
    /// The interpreter's own: the code that the frame runs, and where it stopped.
    pub code: *const (),
    pub ip: *const (),
    pub kind: FrameKind,
    pub word_count: u32,
}

/// Where compiled code last called the runtime: the return address, and its stack and frame pointers.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct Anchor {
    pub(crate) pc: usize,
    pub(crate) sp: usize,
    pub(crate) fp: usize,
}

impl Frame {
    /// The address of the frame's first word.
    #[inline(always)]
    pub fn words(frame: *mut Frame) -> *mut u64 {
        frame.wrapping_add(1).cast()
    }

    /// The inverse of [`Frame::words`].
    #[inline(always)]
    pub fn of_words(words: *mut u64) -> *mut Frame {
        words.cast::<Frame>().wrapping_sub(1)
    }

    /// Where the frame after this one goes.
    ///
    /// # Safety
    /// `frame` is on a thread's stack.
    #[inline(always)]
    pub unsafe fn next(frame: *mut Frame) -> *mut Frame {
        // SAFETY: the header is initialised, and its words are inside the stack.
        unsafe { Frame::words(frame).add((*frame).word_count as usize).cast() }
    }
}

#[repr(C)]
pub(crate) struct FrameStack {
    pub(crate) top: Cell<*mut Frame>,
    limit: usize,
    range: Range<usize>,
    /// A stack may be part of its thread's native stack, or of another's frame stack, instead.
    _memory: Option<Mapping>,
}

impl FrameStack {
    pub(crate) fn new(size: usize) -> Option<FrameStack> {
        let memory = Mapping::new(size.checked_add(SLACK)?).ok()?;
        // SAFETY: the stack keeps the fresh mapping.
        let stack = unsafe { FrameStack::within(memory.start()..memory.start() + memory.len()) };
        Some(FrameStack { _memory: Some(memory), ..stack })
    }

    /// # Safety
    /// The range is zeroed, and the stack's alone for as long as that exists. It is longer than [`SLACK`], unless no frame
    /// is ever pushed.
    pub(crate) unsafe fn within(range: Range<usize>) -> FrameStack {
        // Zeroed memory is a `Base` frame with no words.
        FrameStack { top: Cell::new(range.start as *mut Frame), limit: range.end - SLACK, range, _memory: None }
    }

    /// # Safety
    /// As for [`FrameStack::within`], but the range may have any content.
    pub(crate) unsafe fn over(range: Range<usize>) -> FrameStack {
        // SAFETY: the caller's promise. No frame but the first is read before it is written.
        unsafe {
            (range.start as *mut Frame).write_bytes(0, 1);
            FrameStack::within(range)
        }
    }

    /// A stack with no room, for a thread that is to get another before it runs.
    pub(crate) fn none() -> FrameStack {
        FrameStack { top: Cell::new(std::ptr::null_mut()), limit: 0, range: 0..0, _memory: None }
    }

    /// A stack in the part of this one that lies above its top frame, with the same limit.
    ///
    /// # Safety
    /// This one gets no frame while that one is in use.
    #[inline]
    pub(super) unsafe fn rest(&self) -> FrameStack {
        // SAFETY: the caller's promise, and the slack has room for a base.
        unsafe { FrameStack::over(Frame::next(self.top.get()).addr()..self.range.end) }
    }

    /// How many bytes of frames it could take, limit or no limit.
    pub(super) fn room(&self) -> usize {
        // SAFETY: the top frame is on this stack.
        self.range.end - unsafe { Frame::next(self.top.get()) }.addr()
    }

    pub(crate) fn start(&self) -> usize {
        self.range.start
    }

    pub(super) fn end(&self) -> usize {
        self.range.end
    }

    /// Whether a frame's header could lie at `frame`.
    #[inline]
    pub(super) fn could_hold(&self, frame: *mut Frame) -> bool {
        frame.is_aligned() && (self.range.start..self.range.end - size_of::<Frame>()).contains(&frame.addr())
    }
}

impl Thread {
    /// The newest interpreted, native or marker frame.
    #[inline(always)]
    pub fn top_frame(&self) -> *mut Frame {
        self.stack.frames.top.get()
    }

    /// Whether `address` lies in an interpreted or native frame.
    pub fn has_in_frames(&self, address: usize) -> bool {
        // SAFETY: the top frame is on this thread's stack.
        let end = unsafe { Frame::next(self.top_frame()) };
        (self.stack.frames.start()..end.addr()).contains(&address)
    }

    /// No frame may start above this address, unless [`Thread::has_room_for`] allows it. Any one frame fits above it.
    #[inline(always)]
    pub fn frame_limit(&self) -> usize {
        self.stack.frames.limit
    }

    /// Whether a Java call may push a frame at `frame`.
    #[inline(always)]
    pub fn has_room_for(&self, frame: *mut Frame) -> bool {
        let start = frame as usize;
        start <= self.stack.frames.limit || self.may_use_reserved_frames(start)
    }

    #[cold]
    fn may_use_reserved_frames(&self, start: usize) -> bool {
        start <= self.stack.frames.limit + RESERVED_STACK && self.in_reserved_section()
    }

    /// Whether `bytes` of frames fit above the top frame at all, limit or no limit.
    pub fn can_hold_frames(&self, bytes: usize) -> bool {
        bytes + RESERVED_STACK <= self.stack.frames.room()
    }

    /// Makes `frame` the newest frame, which pushes or pops.
    ///
    /// # Safety
    /// `frame` is an initialised frame on this thread's stack.
    #[inline(always)]
    pub unsafe fn set_top_frame(&self, frame: *mut Frame) {
        // A signal handler on this thread sees the frame whole.
        std::sync::atomic::compiler_fence(Ordering::Release);
        self.stack.frames.top.set(frame);
    }
}
