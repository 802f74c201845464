//! Making the [image](super::image) of a stack, or a [piece](super::pieces) of one.

use std::ops::Range;
use std::ptr::NonNull;

use jvm_heap::Visitor;

use super::frames::{Anchor, Frame, FrameKind};
use super::image::{BITS, HEADER_WORDS, Header, Kind, Record, WORD, for_each_bit};
use super::locks::RECURSIVE;
use super::pieces::{LONGEST_WHOLE_RUN, barrier};
use super::record::Thread;
use super::stack::JavaStack;
use super::walk::{CompiledFrame, Physical};
use crate::code::Code;
use crate::{ClassRef, Obj};

/// All that goes into the image of a stack. It holds no reference, only places, so collections may follow it.
#[derive(Default)]
pub(crate) struct Survey {
    /// The position of each record, and its first word.
    records: Vec<(usize, Record)>,
    /// Positions, and the memory that is to be copied there.
    spans: Vec<(usize, Range<usize>)>,
    record_words: usize,
    frame_words: usize,
    native_words: usize,
    /// What to add to an address in the newest span, to get its offset among the records.
    shift: usize,
    bits: Vec<usize>,
    /// What must stay alive for the frames to go on. There may be repeats.
    pub(crate) codes: Vec<NonNull<Code>>,
    pub(crate) classes: Vec<ClassRef>,
    /// The runs that are worth cutting, from the innermost on. None lies beyond a piece that is frozen already.
    pub(crate) long_runs: Vec<Anchor>,
    has_met_piece: bool,
}

impl Survey {
    fn clear(&mut self) {
        self.records.clear();
        self.spans.clear();
        self.bits.clear();
        self.codes.clear();
        self.classes.clear();
        (self.record_words, self.frame_words, self.native_words) = (0, size_of::<Frame>() / WORD, 0);
        self.long_runs.clear();
        self.has_met_piece = false;
    }

    /// Forgets the last survey, and makes one of the compiled frames from `anchor` to the next piece or the end of their run.
    ///
    /// # Safety
    /// It is that of a frame on a stack that is not changing, and stays in place until the piece is written.
    pub(crate) unsafe fn take_piece(&mut self, anchor: &Anchor) {
        self.clear();
        // SAFETY: the caller's promise.
        self.record(Kind::Piece, |this| unsafe { this.take_run(Kind::Piece, anchor) });
        self.bits.resize(self.record_words.div_ceil(BITS), 0);
    }

    /// Forgets the last survey, and makes one of `thread`, which is suspended or about to yield.
    pub(crate) fn take(&mut self, thread: &Thread) {
        self.clear();
        let stack = &thread.stack;
        // SAFETY: the thread's stack is whole, and is not changing.
        unsafe { self.take_frames(stack) };
        if self.has_met_piece {
            self.record(Kind::Pieces, |this| this.take_root(stack.pieces.as_ptr()));
        }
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

    /// Makes the memory from `start` on the newest span, whose end is not known yet.
    #[inline(always)]
    fn begin_span(&mut self, start: usize) {
        self.shift = (self.record_words * WORD).wrapping_sub(start);
    }

    #[inline(always)]
    fn add_span(&mut self, span: Range<usize>) {
        self.begin_span(span.start);
        self.spans.push((self.record_words, span.clone()));
        self.record_words += span.len() / WORD;
    }

    fn take_root(&mut self, root: *const usize) {
        self.add_span(root.addr()..root.addr() + WORD);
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
                    self.record(Kind::Frame, |this| this.add_span(frame.addr() + WORD..Frame::next(frame).addr()));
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
            self.add_span(place.addr()..place.add(1).addr());
            self.add_span(start - below..start - below + saved * WORD);
            self.begin_span(start);
            while let Some(frame) = CompiledFrame::at(anchor) {
                if self.codes.last() != Some(&frame.code.into()) {
                    self.codes.push(frame.code.into());
                }
                for slot in frame.references() {
                    self.wide(slot);
                }
                anchor = frame.caller();
            }
            // The arguments that the adapter has pushed lie below its frame pointer.
            let end = if anchor.pc == barrier() { anchor.sp } else { anchor.fp };
            self.add_span(start..end);
            if end - start > LONGEST_WHOLE_RUN && !self.has_met_piece {
                self.long_runs.push(*place);
            }
            self.has_met_piece |= anchor.pc == barrier();
            self.native_words += (anchor.fp - start + below) / WORD;
        }
    }

    /// The length of a piece. An image is [`HEADER_WORDS`] longer.
    pub(crate) fn word_count(&self) -> usize {
        self.record_words + self.bits.len()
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
        list: impl FnMut(Obj<'_>),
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
        // SAFETY: the caller's promise, and that is the length of a header.
        unsafe {
            start.as_mut_ptr().cast::<Header>().write(header);
            self.write_records(rest, list);
        }
    }

    /// Writes all but a header, and passes `list` each reference.
    ///
    /// # Safety
    /// The surveyed stack has not changed but by collections.
    #[inline]
    pub(crate) unsafe fn write_records(&self, words: &mut [usize], mut list: impl FnMut(Obj<'_>)) {
        let (records, bits) = words.split_at_mut(self.record_words);
        bits[..self.bits.len()].copy_from_slice(&self.bits);
        // SAFETY: the positions are among the records, the spans are the thread's, and the bits are those of its references.
        unsafe {
            let records = records.as_mut_ptr();
            for &(position, record) in &self.records {
                records.add(position).cast::<Record>().write(record);
            }
            for (position, span) in &self.spans {
                records.add(*position).copy_from_nonoverlapping(span.start as *const usize, span.len() / WORD);
            }
            for_each_bit(&self.bits, |position| {
                list(Obj::from_word((*records.add(position) & !RECURSIVE) as u64).unwrap_unchecked());
            });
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

    fn is_marking(&self) -> bool {
        false
    }
}
