//! The image of a suspended continuation's stacks, which can be put back at any address.
//!
//! It holds the frame stack whole and, of the native stack, each run of compiled frames with the registers that its stub has
//! saved. The Rust frames between the runs are left out. No upcall is among them, as that pins. So all that they would do
//! is to pass a result on and to interpret, which the frame stack tells.
//!
//! An image is words, and a list of references beside them. The words are a [`Header`], the frames, the runs from the
//! innermost on, and then [`Step`]s, which mend what depends on addresses.

use std::ops::Range;
use std::ptr::NonNull;

use jvm_heap::Visitor;
use jvm_sys::stack;
use jvm_sys::transitions::{ALL_SAVED_BYTES, SAVED_BYTES};

use super::frames::{Anchor, Frame, FrameKind, FrameStack};
use super::locks::RECURSIVE;
use super::mount::Sequel;
use super::record::Thread;
use super::stack::{JavaStack, RESERVED_STACK};
use super::walk::{CompiledFrame, Physical};
use crate::code::Code;
use crate::{ClassRef, Obj};

const WORD: usize = size_of::<usize>();

#[derive(Clone, Copy)]
#[repr(C)]
struct Header {
    sequel: Sequel,
    id: u64,
    invalidations: u64,
    frame_words: u32,
    native_words: u32,
    steps: u32,
    references: u32,
}

/// It follows the frames, so that steps can mend it as they do those.
#[repr(C)]
struct Trailer {
    top: *mut Frame,
    anchor: Anchor,
}

/// What to do with an operand, which for the first four is the position of a word among the frames and runs.
#[derive(Clone, Copy)]
enum Step {
    /// Stores the next reference.
    Reference,
    /// Adds the address of the frames.
    InFrames,
    /// Adds the address of the runs.
    InRuns,
    /// Stores the address that a run returns to.
    Landing,
    /// The next reference is an entry of the lock stack, with the operand added.
    Lock,
    /// The next two references are the context and the caller of a `doPrivileged`.
    Privilege,
    /// The next reference is the monitor that the thread waits for.
    BlockedOn,
}

const STEP_BITS: u32 = 3;

impl Step {
    #[inline(always)]
    fn with(self, operand: usize) -> u32 {
        (operand as u32) << STEP_BITS | self as u32
    }

    #[inline(always)]
    fn decode(coded: u32) -> (Step, usize) {
        use Step::*;
        let steps = [Reference, InFrames, InRuns, Landing, Lock, Privilege, BlockedOn, BlockedOn];
        (steps[coded as usize % (1 << STEP_BITS)], (coded >> STEP_BITS) as usize)
    }
}

/// All that goes into the image of a stack. It holds no reference, only places, so collections may follow it.
#[derive(Default)]
pub(crate) struct Survey {
    /// The frames, and then each run.
    pieces: Vec<Range<usize>>,
    /// The words of the pieces so far, and of the trailer.
    words: usize,
    frame_words: usize,
    /// What to add to an address in the piece at hand to get its offset in the image.
    shift: usize,
    steps: Vec<u32>,
    /// Positions, and the offsets that replace the addresses there.
    patches: Vec<(usize, usize)>,
    /// The roots that hold the references.
    roots: Vec<*const usize>,
    /// What must stay alive for the frames to go on. There may be repeats.
    pub(crate) codes: Vec<NonNull<Code>>,
    pub(crate) classes: Vec<ClassRef>,
}

static NULL: usize = 0;

impl Survey {
    /// Forgets the last survey, and makes one of `thread`, which is suspended or about to yield.
    pub(crate) fn take(&mut self, thread: &Thread) {
        let Survey { pieces, steps, patches, roots, codes, classes, .. } = self;
        _ = (pieces.clear(), steps.clear(), patches.clear(), roots.clear(), codes.clear(), classes.clear());
        // SAFETY: the thread's stack is whole, and is not changing.
        unsafe { self.take_frames(&thread.stack) };
        for entry in thread.stack.locks.entries() {
            self.steps.push(Step::Lock.with(entry.get() & RECURSIVE));
            self.roots.push(entry.as_ptr());
        }
        for &(context, caller) in thread.stack.privileges.borrow().iter() {
            self.steps.push(Step::Privilege.with(0));
            self.roots.push(context.map_or(&NULL, |context| context.root()));
            self.roots.push(caller.map_or(&NULL, |caller| caller.mirror.as_ptr()));
        }
        if let Some(monitor) = thread.stack.blocked_on.get() {
            self.steps.push(Step::BlockedOn.with(0));
            self.roots.push(monitor.root());
        }
    }

    unsafe fn take_frames(&mut self, stack: &JavaStack) {
        let (start, top) = (stack.frames.start(), stack.frames.top.get());
        // SAFETY: frames are linked down to the base, and a marker's words are the anchor of the run before.
        unsafe {
            let end = Frame::next(top).addr();
            self.pieces.push(start..end);
            self.frame_words = (end - start + size_of::<Trailer>()) / WORD;
            self.words = self.frame_words;
            let trailer = end as *const Trailer;
            self.point(Step::InFrames, (&raw const (*trailer).top).addr() - start, top.addr() - start);
            let (mut frame, mut anchor, mut place) = (top, stack.anchor.get(), &raw const (*trailer).anchor);
            while (*frame).kind != FrameKind::Base {
                let caller = (*frame).caller;
                self.point(Step::InFrames, (&raw const (*frame).caller).addr() - start, caller.addr() - start);
                if (*frame).kind == FrameKind::Compiled {
                    // Compiled code has the top frame only while it enters a monitor.
                    let saved = if frame == top { ALL_SAVED_BYTES } else { SAVED_BYTES };
                    self.take_run(anchor, saved, place.addr() - start);
                    place = Frame::words(frame).cast();
                    anchor = *place;
                } else {
                    self.shift = start.wrapping_neg();
                    Physical::Managed(frame).visit_references(self);
                    let class = (*frame).method.expect("a Java frame has a method").class();
                    if !class.is_permanent() && self.classes.last() != Some(&class) {
                        self.classes.push(class);
                    }
                }
                frame = caller;
            }
        }
    }

    /// The image has the run's `anchor` at offset `place`.
    unsafe fn take_run(&mut self, mut anchor: Anchor, saved: usize, place: usize) {
        let start = anchor.sp - saved;
        let shift = (self.words * WORD).wrapping_sub(start);
        let among_runs = shift.wrapping_sub(self.frame_words * WORD);
        self.shift = shift;
        self.point(Step::InRuns, place + std::mem::offset_of!(Anchor, sp), anchor.sp.wrapping_add(among_runs));
        self.point(Step::InRuns, place + std::mem::offset_of!(Anchor, fp), anchor.fp.wrapping_add(among_runs));
        // SAFETY: compiled frames keep frame pointers, until one leads to the adapter that has entered them.
        unsafe {
            while let Some(frame) = CompiledFrame::at(anchor) {
                if self.codes.last() != Some(&frame.code.into()) {
                    self.codes.push(frame.code.into());
                }
                Physical::Compiled(frame).visit_references(self);
                let [fp, pc] = *(anchor.fp as *const [usize; 2]);
                self.point(Step::InRuns, anchor.fp.wrapping_add(shift), fp.wrapping_add(among_runs));
                anchor = Anchor { pc, sp: anchor.fp + 2 * WORD, fp };
            }
        }
        self.steps.push(Step::Landing.with(anchor.sp.wrapping_add(shift) / WORD - 1));
        // The arguments that the adapter has pushed lie below its frame pointer.
        self.pieces.push(start..anchor.fp);
        self.words += (anchor.fp - start) / WORD;
    }

    #[inline(always)]
    fn point(&mut self, step: Step, place: usize, target: usize) {
        self.steps.push(step.with(place / WORD));
        self.patches.push((place / WORD, target));
    }

    /// The length of the image, unless that is more than steps can reach.
    pub(crate) fn word_count(&self) -> Option<usize> {
        let count = size_of::<Header>() / WORD + self.words + self.steps.len().div_ceil(2);
        (count < 1 << (u32::BITS - STEP_BITS)).then_some(count)
    }

    pub(crate) fn reference_count(&self) -> usize {
        self.roots.len()
    }

    /// # Safety
    /// The surveyed stack has not changed but by collections, and nothing collects for `'t`.
    pub(crate) unsafe fn references<'t>(&self) -> impl Iterator<Item = Option<Obj<'t>>> {
        // SAFETY: the caller's promise. Only an entry of the lock stack has that bit.
        self.roots.iter().map(|&root| unsafe { Obj::from_word((*root & !RECURSIVE) as u64) })
    }

    /// Writes the image. `references` is the length of the list that goes with it.
    ///
    /// # Safety
    /// This is a survey of `thread`, whose stack has not changed but by collections.
    pub(crate) unsafe fn write(&self, thread: &Thread, references: usize, image: &mut [u64]) {
        assert!(self.word_count().is_some_and(|count| count <= image.len()));
        let has_barrier = thread.stack.deopt_barrier.get() != usize::MAX;
        let header = Header {
            sequel: thread.mount.sequel.get().expect("it yields"),
            id: thread.id,
            // A count that is out of date has the barrier looked for again.
            invalidations: if has_barrier { u64::MAX } else { thread.mount.invalidations.get() },
            frame_words: self.frame_words as u32,
            native_words: (self.words - self.frame_words) as u32,
            steps: self.steps.len() as u32,
            references: references as u32,
        };
        // SAFETY: the length has been checked, and the pieces are parts of the stacks.
        unsafe {
            let start = image.as_mut_ptr().cast::<Header>();
            start.write(header);
            let body = start.add(1).cast::<usize>();
            let mut next = body.cast::<u8>();
            for (index, piece) in self.pieces.iter().enumerate() {
                next.copy_from_nonoverlapping(piece.start as *const u8, piece.len());
                next = next.add(piece.len());
                if index == 0 {
                    let trailer = Trailer { top: thread.top_frame(), anchor: thread.stack.anchor.get() };
                    next.cast::<Trailer>().write(trailer);
                    next = next.add(size_of::<Trailer>());
                }
            }
            next.cast::<u32>().copy_from_nonoverlapping(self.steps.as_ptr(), self.steps.len());
            for &(position, offset) in &self.patches {
                body.add(position).write(offset);
            }
        }
    }
}

impl Visitor for Survey {
    #[inline]
    fn wide(&mut self, slot: *mut usize) {
        // SAFETY: a reported slot is readable.
        if unsafe { *slot } != 0 {
            self.steps.push(Step::Reference.with(slot.addr().wrapping_add(self.shift) / WORD));
            self.roots.push(slot);
        }
    }

    fn narrow(&mut self, _: *mut u32) {
        unreachable!("frames hold plain addresses")
    }

    fn is_marking(&self) -> bool {
        false
    }
}

/// What [`Survey::write`] has written, and its references.
#[derive(Clone, Copy)]
pub(crate) struct Image<'t> {
    header: &'t Header,
    body: *const usize,
    references: Obj<'t>,
}

impl<'t> Image<'t> {
    /// # Safety
    /// `words` hold an image, and `references` is an array that starts with its list.
    #[inline]
    pub(crate) unsafe fn new(words: &'t [u64], references: Obj<'t>) -> Image<'t> {
        let start = words.as_ptr().cast::<Header>();
        // SAFETY: the caller's promise.
        unsafe { Image { header: &*start, body: start.add(1).cast(), references } }
    }

    pub(crate) fn reference_count(self) -> usize {
        self.header.references as usize
    }

    /// The bytes that it takes of a native stack, which are a multiple of 16.
    pub(crate) fn native_size(self) -> usize {
        self.header.native_words as usize * WORD
    }

    /// Whether it fits the stacks of `thread`, which has no frames, or is the calling one and would have a guest.
    ///
    /// Frames that have come close to the limits of one carrier must fit another, so a virtual thread's may pass them.
    pub(crate) fn fits(self, thread: &Thread, is_virtual: bool) -> bool {
        let JavaStack { frames, native_limit, native_end, .. } = &thread.stack;
        let top = if thread.carrier.get().is_null() { *native_end } else { stack::pointer() };
        let allowance = if is_virtual { 2 * RESERVED_STACK } else { 0 };
        native_limit + self.native_size() <= top + allowance
            && self.header.frame_words as usize * WORD + RESERVED_STACK / 2 <= frames.room()
    }

    /// Puts the frames back, with their locks and handles, and makes each run return to `landing`. The last of those handles
    /// is that of the monitor that the thread waits for, if there is one.
    ///
    /// # Safety
    /// `thread` has no frames, and room for these. `native` is the address of [`Image::native_size`] bytes of its stack.
    pub(crate) unsafe fn restore(self, thread: &mut Thread, native: usize, landing: usize) {
        let Header { sequel, id, invalidations, frame_words, native_words, steps, .. } = *self.header;
        let (frame_words, native_words) = (frame_words as usize, native_words as usize);
        let (stack, frames, runs) = (&thread.stack, thread.stack.frames.start() as *mut usize, native as *mut usize);
        let mut references = (0..).map(|index| self.references.element(index));
        let mut next = || references.next().flatten();
        // SAFETY: the caller's promise, and the survey has made each position.
        unsafe {
            frames.copy_from_nonoverlapping(self.body, frame_words);
            runs.copy_from_nonoverlapping(self.body.add(frame_words), native_words);
            let steps = std::slice::from_raw_parts(self.body.add(frame_words + native_words).cast(), steps as usize);
            let word = |position| {
                if position < frame_words { frames } else { runs.wrapping_sub(frame_words) }.wrapping_add(position)
            };
            for &step in steps {
                match Step::decode(step) {
                    (Step::Reference, position) => *word(position) = next().map_or(0, Obj::address),
                    (Step::InFrames, position) => *word(position) += frames.addr(),
                    (Step::InRuns, position) => *word(position) += native,
                    (Step::Landing, position) => *word(position) = landing,
                    (Step::Lock, tag) => stack.locks.push(next().map_or(0, Obj::address) + tag),
                    (Step::Privilege, _) => {
                        let context = next().map(|context| thread.local(context));
                        stack.privileges.borrow_mut().push((context, next().and_then(Obj::as_class)));
                    }
                    (Step::BlockedOn, _) => stack.blocked_on.set(next().map(|monitor| thread.local(monitor))),
                }
            }
            let Trailer { top, anchor } = frames.add(frame_words).cast::<Trailer>().sub(1).read();
            stack.anchor.set(anchor);
            thread.set_top_frame(top);
        }
        thread.id = id;
        thread.mount.sequel.set(Some(sequel));
        thread.mount.invalidations.set(invalidations);
        thread.notice_invalidations();
    }

    /// The frames in a thread that never runs, for those that only look.
    pub(crate) fn copy(self) -> Copied<'t> {
        let frame_words = self.header.frame_words as usize;
        let mut memory = vec![0; frame_words + self.header.native_words as usize];
        let all = memory.as_mut_ptr_range();
        let native = all.start.wrapping_add(frame_words).addr();
        // SAFETY: the memory is zeroed, is as large as the image, and lives as long as the thread.
        let thread = unsafe {
            let frames = FrameStack::within(all.start.addr()..native);
            let mut thread = Box::from_raw(Thread::new(JavaStack::new(frames, native..all.end.addr())).as_ptr());
            self.restore(&mut thread, native, 0);
            thread
        };
        Copied { thread, _memory: memory, _references: self.references }
    }
}

/// A copy of frozen frames. No collection would update it, so it borrows the thread that looks.
pub struct Copied<'t> {
    thread: Box<Thread>,
    _memory: Vec<usize>,
    _references: Obj<'t>,
}

impl std::ops::Deref for Copied<'_> {
    type Target = Thread;

    fn deref(&self) -> &Thread {
        &self.thread
    }
}
