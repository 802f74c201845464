//! The image of a suspended continuation's stacks, which can be put back at any address.
//!
//! It holds the frame stack whole and, of the native stack, each run of compiled frames with the registers that its stub has
//! saved. The Rust frames between the runs are left out. No upcall is among them, as that pins. So all that they would do
//! is to pass a result on and to interpret, which the frame stack tells.
//!
//! An image is words, and a list of references beside them. The words are a [`Header`], then [`Record`]s with the frames from
//! the innermost on, and then a bit for each word of those, which is set where a reference belongs.

use std::ops::Range;
use std::ptr::NonNull;

use jvm_heap::Visitor;
use jvm_sys::stack;
use jvm_sys::transitions::{ALL_SAVED_BYTES, SAVED_BYTES, SAVED_REGISTERS};

use super::frames::{Anchor, Frame, FrameKind, FrameStack};
use super::locks::RECURSIVE;
use super::mount::Sequel;
use super::record::Thread;
use super::stack::{JavaStack, RESERVED_STACK};
use super::walk::{CompiledFrame, Physical};
use crate::code::Code;
use crate::{ClassRef, Obj};

const WORD: usize = size_of::<usize>();

const BITS: usize = usize::BITS as usize;

const HEADER_WORDS: usize = size_of::<Header>() / WORD;

const ANCHOR_WORDS: usize = size_of::<Anchor>() / WORD;

#[derive(Clone, Copy)]
#[repr(C)]
struct Header {
    sequel: Sequel,
    id: u64,
    invalidations: u64,
    record_words: u32,
    /// What it takes of the two stacks.
    frame_words: u32,
    native_words: u32,
    references: u32,
}

/// The first word of a record.
#[derive(Clone, Copy)]
#[repr(C, align(8))]
struct Record {
    kind: Kind,
    /// The words that follow.
    length: u32,
}

#[derive(Clone, Copy)]
#[repr(u32)]
enum Kind {
    /// An interpreted or native frame, without its first word, which leads to its caller.
    Frame,
    /// An anchor, the registers that its stub has saved, and the native stack from there to the adapter that was entered.
    Run,
    /// The same, from a stub that saves every register.
    PreservingRun,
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
    fn saved(self) -> (usize, usize) {
        match self {
            Kind::PreservingRun => (ALL_SAVED_BYTES, ALL_SAVED_BYTES / WORD),
            _ => (SAVED_BYTES, SAVED_REGISTERS),
        }
    }
}

/// All that goes into the image of a stack. It holds no reference, only places, so collections may follow it.
#[derive(Default)]
pub(crate) struct Survey {
    /// The position of each record, and its first word.
    records: Vec<(usize, Record)>,
    /// Positions, and the memory that is to be copied there.
    pieces: Vec<(usize, Range<usize>)>,
    record_words: usize,
    frame_words: usize,
    native_words: usize,
    /// What to add to an address in the newest piece, to get its offset among the records.
    shift: usize,
    bits: Vec<usize>,
    /// What must stay alive for the frames to go on. There may be repeats.
    pub(crate) codes: Vec<NonNull<Code>>,
    pub(crate) classes: Vec<ClassRef>,
}

impl Survey {
    /// Forgets the last survey, and makes one of `thread`, which is suspended or about to yield.
    pub(crate) fn take(&mut self, thread: &Thread) {
        self.records.clear();
        self.pieces.clear();
        self.bits.clear();
        self.codes.clear();
        self.classes.clear();
        (self.record_words, self.frame_words, self.native_words) = (0, size_of::<Frame>() / WORD, 0);
        let stack = &thread.stack;
        // SAFETY: the thread's stack is whole, and is not changing.
        unsafe { self.take_frames(stack) };
        if thread.owns_monitors() {
            self.record(Kind::Locks, |this| {
                for entry in stack.locks.entries() {
                    this.take_root(entry.as_ptr());
                }
            });
        }
        for &(context, caller) in stack.privileges.borrow().iter() {
            static NULL: usize = 0;
            self.record(Kind::Privilege, |this| {
                this.take_root(context.map_or(&NULL, |context| context.root()));
                this.take_root(caller.map_or(&NULL, |caller| caller.mirror.as_ptr()));
            });
        }
        if let Some(monitor) = stack.blocked_on.get() {
            self.record(Kind::BlockedOn, |this| this.take_root(monitor.root()));
        }
        self.bits.resize(self.record_words.div_ceil(BITS), 0);
    }

    #[inline(always)]
    fn record(&mut self, kind: Kind, fill: impl FnOnce(&mut Survey)) {
        let position = self.record_words;
        self.record_words += 1;
        fill(self);
        self.records.push((position, Record { kind, length: (self.record_words - position - 1) as u32 }));
    }

    /// Makes the memory from `start` on the newest piece, whose end is not known yet.
    #[inline(always)]
    fn begin_piece(&mut self, start: usize) {
        self.shift = (self.record_words * WORD).wrapping_sub(start);
    }

    #[inline(always)]
    fn add_piece(&mut self, piece: Range<usize>) {
        self.begin_piece(piece.start);
        self.pieces.push((self.record_words, piece.clone()));
        self.record_words += piece.len() / WORD;
    }

    fn take_root(&mut self, root: *const usize) {
        self.add_piece(root.addr()..root.addr() + WORD);
        self.wide(root.cast_mut());
    }

    unsafe fn take_frames(&mut self, stack: &JavaStack) {
        let top = stack.frames.top.get();
        let (mut frame, mut anchor) = (top, stack.anchor.as_ptr());
        // SAFETY: frames are linked down to the base, and a marker's words are the anchor of the run before.
        unsafe {
            while (*frame).kind != FrameKind::Base {
                if (*frame).kind == FrameKind::Compiled {
                    // Compiled code has the top frame only while it enters a monitor.
                    let kind = if frame == top { Kind::PreservingRun } else { Kind::Run };
                    self.record(kind, |this| this.take_run(kind, anchor));
                    anchor = Frame::words(frame).cast();
                } else {
                    self.record(Kind::Frame, |this| this.add_piece(frame.addr() + WORD..Frame::next(frame).addr()));
                    Physical::Managed(frame).visit_references(self);
                    let class = (*frame).method.expect("a Java frame has a method").class();
                    if !class.is_permanent() && self.classes.last() != Some(&class) {
                        self.classes.push(class);
                    }
                }
                self.frame_words += (Frame::next(frame).addr() - frame.addr()) / WORD;
                frame = (*frame).caller;
            }
        }
    }

    unsafe fn take_run(&mut self, kind: Kind, place: *const Anchor) {
        // SAFETY: compiled frames keep frame pointers, until one leads to the adapter that has entered them.
        unsafe {
            let ((below, saved), mut anchor, start) = (kind.saved(), *place, (*place).sp);
            self.add_piece(place.addr()..place.add(1).addr());
            self.add_piece(start - below..start - below + saved * WORD);
            self.begin_piece(start);
            while let Some(frame) = CompiledFrame::at(anchor) {
                if self.codes.last() != Some(&frame.code.into()) {
                    self.codes.push(frame.code.into());
                }
                for slot in frame.references() {
                    self.wide(slot);
                }
                let [fp, pc] = *(anchor.fp as *const [usize; 2]);
                anchor = Anchor { pc, sp: anchor.fp + 2 * WORD, fp };
            }
            // The arguments that the adapter has pushed lie below its frame pointer.
            self.add_piece(start..anchor.fp);
            self.native_words += (anchor.fp - start + below) / WORD;
        }
    }

    /// The length of the image, unless that is more than an array can have.
    pub(crate) fn word_count(&self) -> Option<usize> {
        Some(HEADER_WORDS + self.record_words + self.bits.len()).filter(|&count| count < 1 << 30)
    }

    pub(crate) fn reference_count(&self) -> usize {
        self.bits.iter().map(|bits| bits.count_ones() as usize).sum()
    }

    /// Writes the image, and passes `list` each of its references. `references` is the length that the list will have.
    ///
    /// # Safety
    /// This is a survey of `thread`, whose stack has not changed but by collections.
    #[inline]
    pub(crate) unsafe fn write(
        &self,
        thread: &Thread,
        references: usize,
        image: &mut [usize],
        mut list: impl FnMut(Obj<'_>),
    ) {
        let has_barrier = thread.stack.deopt_barrier.get() != usize::MAX;
        let header = Header {
            sequel: thread.mount.sequel.get().expect("it yields"),
            id: thread.id,
            // A count that is out of date has the barrier looked for again.
            invalidations: if has_barrier { u64::MAX } else { thread.mount.invalidations.get() },
            record_words: self.record_words as u32,
            frame_words: self.frame_words as u32,
            native_words: self.native_words as u32,
            references: references as u32,
        };
        let (start, rest) = image.split_at_mut(HEADER_WORDS);
        let (records, bits) = rest.split_at_mut(self.record_words);
        bits[..self.bits.len()].copy_from_slice(&self.bits);
        // SAFETY: the positions are among the records, the pieces are the thread's, and the bits are those of its references.
        unsafe {
            start.as_mut_ptr().cast::<Header>().write(header);
            let records = records.as_mut_ptr();
            for &(position, record) in &self.records {
                records.add(position).cast::<Record>().write(record);
            }
            for (position, piece) in &self.pieces {
                records.add(*position).copy_from_nonoverlapping(piece.start as *const usize, piece.len() / WORD);
            }
            for_each_bit(&self.bits, |position| {
                list(Obj::from_word((*records.add(position) & !RECURSIVE) as u64).unwrap_unchecked());
            });
        }
    }
}

#[inline(always)]
fn for_each_bit(bits: &[usize], mut visit: impl FnMut(usize)) {
    for (index, &(mut word)) in bits.iter().enumerate() {
        while word != 0 {
            visit(index * BITS + word.trailing_zeros() as usize);
            word &= word - 1;
        }
    }
}

impl Visitor for Survey {
    #[inline(always)]
    fn wide(&mut self, slot: *mut usize) {
        // SAFETY: a reported slot is readable.
        if unsafe { *slot } != 0 {
            let position = slot.addr().wrapping_add(self.shift) / WORD;
            while position / BITS >= self.bits.len() {
                self.bits.push(0);
            }
            self.bits[position / BITS] |= 1 << (position % BITS);
        }
    }

    fn narrow(&mut self, _: *mut u32) {
        unreachable!("frames hold plain addresses")
    }

    fn is_full(&self) -> bool {
        false
    }

    fn is_marking(&self) -> bool {
        false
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

    /// Puts the frames back, with their locks and handles, and makes each run return to `landing`. `next` gives each reference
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
        landing: usize,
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
                    Kind::Run | Kind::PreservingRun => {
                        (*anchor, native) = restore_run(kind, record, native, landing);
                        let marker = place_frame(size_of::<Frame>() / WORD + ANCHOR_WORDS).cast::<Frame>();
                        ((*marker).kind, (*marker).word_count) = (FrameKind::Compiled, ANCHOR_WORDS as u32);
                        anchor = Frame::words(marker).cast();
                    }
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
            Image(image.as_mut_ptr()).restore(&mut thread, native, 0, || references.element(indices.next()?));
            thread
        };
        Copied { thread, _memory: memory, _references: references }
    }
}

/// Copies a run to the native stack from `start` up, and returns its anchor and its end.
///
/// # Safety
/// `record` is a run of this kind, and there is room for it.
#[inline]
unsafe fn restore_run(kind: Kind, record: &[usize], start: usize, landing: usize) -> (Anchor, usize) {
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
                (*link)[1] = landing;
                return (Anchor { pc: old.pc, sp, fp: moved(old.fp) }, end);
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
