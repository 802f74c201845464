//! The image of a suspended continuation's stacks, which can be put back at any address.
//!
//! It holds the frame stack whole and, of the native stack, each run of compiled frames with the registers that its stub has
//! saved. The Rust frames between the runs are left out. No upcall is among them, as that pins. So all that they would do
//! is to pass a result on and to interpret, which the frame stack tells.
//!
//! An image is words, and a list of references beside them. The words are a [`Header`], then [`Record`]s with the frames from
//! the innermost on, and then a bit for each word of those, which is set where a reference belongs.

use jvm_sys::stack;
use jvm_sys::transitions::{ALL_SAVED_BYTES, SAVED_BYTES, SAVED_REGISTERS};

use super::frames::{Anchor, Frame, FrameKind, FrameStack};
use super::locks::RECURSIVE;
use super::mount::Sequel;
use super::pieces::barrier;
use super::record::Thread;
use super::stack::{JavaStack, RESERVED_STACK};
use crate::{Obj, upward};

pub(super) const WORD: usize = size_of::<usize>();

pub(super) const BITS: usize = usize::BITS as usize;

pub(crate) const HEADER_WORDS: usize = size_of::<Header>() / WORD;

pub(super) const ANCHOR_WORDS: usize = size_of::<Anchor>() / WORD;

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Header {
    pub(super) sequel: Sequel,
    pub(super) id: u64,
    pub(super) invalidations: u64,
    pub(super) record_words: u32,
    /// What it takes of the two stacks.
    pub(super) frame_words: u32,
    pub(super) native_words: u32,
    pub(super) references: u32,
}

/// The first word of a record.
#[derive(Clone, Copy)]
#[repr(C, align(8))]
pub(super) struct Record {
    pub(super) kind: Kind,
    /// The words that follow.
    pub(super) length: u32,
}

#[derive(Clone, Copy)]
#[repr(u32)]
pub(super) enum Kind {
    /// An interpreted or native frame, without its first word, which leads to its caller.
    Frame,
    /// An anchor, the registers that its stub has saved, and the native stack from there to the adapter that was entered,
    /// or to its first frozen piece.
    Run,
    /// The same, from a stub that saves every register.
    PreservingRun,
    /// The same with no registers. It is the one record of a [piece](super::pieces).
    Piece,
    /// The first of the frozen pieces.
    Pieces,
    /// The entries of the lock stack.
    Locks,
    /// The context and the caller of a `doPrivileged`.
    Privilege,
    /// The monitor that the thread waits for.
    BlockedOn,
}

const _: () = assert!(std::mem::offset_of!(Frame, caller) == 0);

impl Kind {
    /// For a run: how far below the anchor's stack pointer the saved registers start, and how many words they are.
    #[inline(always)]
    pub(super) fn saved(self) -> (usize, usize) {
        match self {
            Kind::PreservingRun => (ALL_SAVED_BYTES, ALL_SAVED_BYTES / WORD),
            Kind::Piece => (0, 0),
            _ => (SAVED_BYTES, SAVED_REGISTERS),
        }
    }
}

#[inline(always)]
pub(super) fn for_each_bit(bits: &[usize], mut visit: impl FnMut(usize)) {
    for (index, &(mut word)) in bits.iter().enumerate() {
        while word != 0 {
            visit(index * BITS + word.trailing_zeros() as usize);
            word &= word - 1;
        }
    }
}

/// What [`Survey::write`] has written.
#[derive(Clone, Copy)]
pub(crate) struct Image(*mut usize);

impl Image {
    /// # Safety
    /// `words` hold an image for as long as the result is used.
    #[inline]
    pub(crate) unsafe fn new(words: *mut usize) -> Image {
        Image(words)
    }

    #[inline(always)]
    fn header(self) -> Header {
        // SAFETY: an image starts with one.
        unsafe { *self.0.cast() }
    }

    pub(crate) fn reference_count(self) -> usize {
        self.header().references as usize
    }

    /// The bytes that it takes of a native stack, which are a multiple of 16.
    pub(crate) fn native_size(self) -> usize {
        self.header().native_words as usize * WORD
    }

    /// Whether it fits the stacks of `thread`, which has no frames, or is the calling one and would have a guest.
    ///
    /// Frames that have come close to the limits of one carrier must fit another, so a virtual thread's may pass them.
    pub(crate) fn fits(self, thread: &Thread, is_virtual: bool) -> bool {
        let JavaStack { frames, native_limit, native_end, .. } = &thread.stack;
        let top = if thread.carrier.get().is_null() { *native_end } else { stack::pointer() };
        let allowance = if is_virtual { 2 * RESERVED_STACK } else { 0 };
        native_limit + self.native_size() <= top + allowance
            && self.header().frame_words as usize * WORD + RESERVED_STACK / 2 <= frames.room()
    }

    /// Puts the frames back, with their locks and handles. `next` gives each reference
    /// of the list. The last of the handles is that of the monitor that the thread waits for, if there is one.
    ///
    /// # Safety
    /// `thread` has no frames, and room for these. `native` is the address of [`Image::native_size`] bytes of its stack.
    /// Nothing else uses the image meanwhile.
    #[inline]
    pub(crate) unsafe fn restore<'t>(
        self,
        thread: &mut Thread,
        mut native: usize,
        mut next: impl FnMut() -> Option<Obj<'t>>,
    ) {
        let Header { sequel, id, invalidations, record_words, frame_words, .. } = self.header();
        let (stack, mut top) = (&thread.stack, std::ptr::null_mut());
        let base = stack.frames.start() as *mut Frame;
        // The frames are placed from the innermost down. Each is linked in where the one before has left off.
        let (mut link, mut anchor) = (&raw mut top, stack.anchor.as_ptr());
        let mut above = base.cast::<usize>().wrapping_add(frame_words as usize);
        // SAFETY: the caller's promise, and the survey has made the records.
        unsafe {
            let mut words = self.0.add(HEADER_WORDS);
            let end = words.add(record_words as usize);
            for_each_bit(std::slice::from_raw_parts(end, (record_words as usize).div_ceil(BITS)), |position| {
                *words.add(position) = *words.add(position) & RECURSIVE | next().map_or(0, Obj::address);
            });
            let mut place_frame = |word_count: usize| {
                above = above.sub(word_count);
                *link = above.cast();
                link = above.cast();
                above
            };
            while words < end {
                let Record { kind, length } = *words.cast();
                let record = std::slice::from_raw_parts(words.add(1), length as usize);
                words = words.add(1 + record.len());
                let local = |index: usize| thread.local_from_word(record[index] as u64);
                match kind {
                    Kind::Frame => {
                        place_frame(1 + record.len()).add(1).copy_from_nonoverlapping(record.as_ptr(), record.len());
                    }
                    Kind::Run | Kind::PreservingRun | Kind::Piece => {
                        (*anchor, native) = restore_run(kind, record, native);
                        let marker = place_frame(size_of::<Frame>() / WORD + ANCHOR_WORDS).cast::<Frame>();
                        ((*marker).kind, (*marker).word_count) = (FrameKind::Compiled, ANCHOR_WORDS as u32);
                        anchor = Frame::words(marker).cast();
                    }
                    Kind::Pieces => stack.pieces.set(record[0]),
                    Kind::Locks => {
                        for &entry in record {
                            stack.locks.push(entry);
                        }
                    }
                    Kind::Privilege => {
                        let caller = Obj::from_word(record[1] as u64).and_then(Obj::as_class);
                        stack.privileges.borrow_mut().push((local(0), caller));
                    }
                    Kind::BlockedOn => stack.blocked_on.set(local(0)),
                }
            }
            *link = base;
            thread.set_top_frame(top);
        }
        thread.id = id;
        thread.mount.sequel.set(Some(sequel));
        thread.mount.invalidations.set(invalidations);
        thread.notice_invalidations();
    }

    /// The frames in a thread that never runs, for those that only look.
    pub(crate) fn copy(self, references: Obj<'_>) -> Copied<'_> {
        let Header { record_words, frame_words, native_words, .. } = self.header();
        let length = HEADER_WORDS + record_words as usize + (record_words as usize).div_ceil(BITS);
        // The walker wants room for a frame past the last.
        let frame_words = frame_words as usize + size_of::<Frame>() / WORD;
        let mut memory = vec![0_usize; frame_words + native_words as usize];
        let all = memory.as_mut_ptr_range();
        let (native, mut indices) = (all.start.wrapping_add(frame_words).addr(), 0..);
        // SAFETY: the memory is zeroed, is as large as the frames, and lives as long as the thread.
        let thread = unsafe {
            let mut image = std::slice::from_raw_parts(self.0, length).to_vec();
            let frames = FrameStack::within(all.start.addr()..native);
            let mut thread = Box::from_raw(Thread::new(JavaStack::new(frames, native..all.end.addr())).as_ptr());
            Image(image.as_mut_ptr()).restore(&mut thread, native, || references.element(indices.next()?));
            thread
        };
        Copied { thread, _memory: memory, _references: references }
    }
}

/// Copies a run to the native stack from `start` up, and returns its anchor and its end. It leaves room for the
/// pieces that stay frozen.
///
/// # Safety
/// `record` is a run of this kind, and there is room for it.
#[inline]
pub(super) unsafe fn restore_run(kind: Kind, record: &[usize], start: usize) -> (Anchor, usize) {
    let (below, saved) = kind.saved();
    let (registers, frames) = record[ANCHOR_WORDS..].split_at(saved);
    let (sp, end) = (start + below, start + below + size_of_val(frames));
    // SAFETY: the caller's promise. The frame pointers lead up to the run's end.
    unsafe {
        (start as *mut usize).copy_from_nonoverlapping(registers.as_ptr(), saved);
        (sp as *mut usize).copy_from_nonoverlapping(frames.as_ptr(), frames.len());
        let old = *record.as_ptr().cast::<Anchor>();
        let moved = |address: usize| address.wrapping_add(sp.wrapping_sub(old.sp));
        let mut link = moved(old.fp) as *mut [usize; 2];
        loop {
            (*link)[0] = moved((*link)[0]);
            if (*link)[0] == end {
                (*link)[1] = upward::landing();
            }
            if (*link)[0] == end || (*link)[1] == barrier() {
                return (Anchor { pc: old.pc, sp, fp: moved(old.fp) }, (*link)[0]);
            }
            link = (*link)[0] as *mut [usize; 2];
        }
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
