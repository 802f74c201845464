//! The outer frames of a deep continuation, which stay frozen while it runs.
//!
//! A long run of compiled frames is cut into *pieces*, so that a yield copies only the frames that are in use. Their room on
//! the native stack is left empty. The frame before that room returns to the [`barrier`], and has the end of the run for its
//! caller's frame pointer. A piece is thawed when a return or a stack trace reaches it. The collector's walks pass it over.
//!
//! A piece is an `Object[]` that never changes: its words, the next piece outward, its references, and what keeps its code.

use super::frames::Anchor;
use super::image::{ANCHOR_WORDS, Kind, Record, WORD, for_each_bit, restore_run};
use super::record::Thread;
use super::stack::JavaStack;
use super::walk::CompiledFrame;
use crate::Obj;

/// The least bytes of a run that are left on the stack, and of a piece but the last.
const LEAST_LEFT: usize = 512;
const LEAST_PIECE: usize = 768;

/// This leaves room for a piece, so that a thread which returns into one at each turn does not cut it off at each yield.
pub(super) const LONGEST_WHOLE_RUN: usize = 1536;

/// The elements of a piece.
pub(crate) const PIECE_WORDS: usize = 0;
const NEXT_PIECE: usize = 1;
pub(crate) const PIECE_REFERENCES: usize = 2;

jvm_sys::barrier_stub!(barrier_stub => returned);

#[inline(always)]
pub(super) fn barrier() -> usize {
    barrier_stub as *const () as usize
}

unsafe extern "C" fn returned(thread: &Thread, sp: usize) -> jvm_sys::transitions::Return {
    let stack = &thread.stack;
    // SAFETY: a frame has returned to the barrier, with this stack pointer.
    let (anchor, is_invalid) = unsafe { stack.thaw_piece(sp) };
    stack.anchor.set(anchor);
    if is_invalid {
        stack.update_deopt_barrier();
    }
    jvm_sys::transitions::Return { pc: anchor.pc, fp: anchor.fp }
}

/// The frame pointer and the return address that lead to the frame with this stack pointer.
fn link_to(sp: usize) -> *mut [usize; 2] {
    (sp as *mut [usize; 2]).wrapping_sub(1)
}

impl Anchor {
    /// Where to cut the run that starts here, from the innermost place on, and where the run ends.
    ///
    /// # Safety
    /// It is the anchor of a run on a stack that is not changing.
    pub(crate) unsafe fn cuts(mut self) -> (Vec<Anchor>, usize) {
        let (mut cuts, mut next) = (Vec::new(), self.sp + LEAST_LEFT);
        // SAFETY: the caller's promise.
        while let Some(frame) = unsafe { CompiledFrame::at(self) } {
            if self.sp >= next {
                cuts.push(self);
                next = self.sp + LEAST_PIECE;
            }
            self = frame.caller();
        }
        (cuts, self.fp)
    }
}

impl JavaStack {
    /// Replaces the frames from `cut` on with `piece`. Their run ends at `end`.
    ///
    /// # Safety
    /// The piece has all but its link, and holds those frames up to the first piece of this stack, or up to the end.
    pub(crate) unsafe fn cut_off(&self, cut: Anchor, end: usize, piece: Obj<'_>) {
        // SAFETY: the word is a root of this stack.
        piece.set_element(NEXT_PIECE, unsafe { Obj::from_word(self.pieces.replace(piece.address()) as u64) });
        // SAFETY: it is in the frame that the one at the cut has called.
        unsafe { link_to(cut.sp).write([end, barrier()]) };
    }

    /// The anchor of the frame at `sp`, to which a walk has found the barrier leading.
    ///
    /// # Safety
    /// The walk has passed no other barrier, and the stack is the calling thread's or a stopped one's.
    #[cold]
    pub(super) unsafe fn walk_into_piece(&self, sp: usize) -> Anchor {
        // SAFETY: the caller's promise. Another walk may have come by since.
        unsafe {
            if (*link_to(sp))[1] == barrier() {
                let (anchor, is_invalid) = self.thaw_piece(sp);
                link_to(sp).write([anchor.fp, anchor.pc]);
                if is_invalid {
                    self.update_deopt_barrier();
                }
            }
            let [fp, pc] = *link_to(sp);
            Anchor { pc, sp, fp }
        }
    }

    /// Puts the first piece in its room. Returns its anchor, and whether any of its code is invalid.
    ///
    /// # Safety
    /// That room starts at `sp`.
    unsafe fn thaw_piece(&self, sp: usize) -> (Anchor, bool) {
        // SAFETY: the caller's promise. The word is a root of this stack, and a survey has written the piece.
        unsafe {
            let piece = Obj::from_word(self.pieces.get() as u64).expect("each barrier has a piece");
            let words = &*(piece.element(PIECE_WORDS).expect("it is whole").raw_elements::<i64>() as *const [usize]);
            let (record, bits) = words[1..].split_at((*words.as_ptr().cast::<Record>()).length as usize);
            let (anchor, _) = restore_run(Kind::Piece, record, sp);
            let mut indices = PIECE_REFERENCES..;
            for_each_bit(bits, |position| {
                let object = indices.next().and_then(|index| piece.element(index));
                *((sp + (position - 1 - ANCHOR_WORDS) * WORD) as *mut usize) = object.map_or(0, Obj::address);
            });
            self.pieces.set(piece.element(NEXT_PIECE).map_or(0, Obj::address));
            self.pieces_thawed.update(|count| count.wrapping_add(1));
            let mut frames =
                std::iter::successors(CompiledFrame::at(anchor), |frame| CompiledFrame::at(frame.caller()));
            (anchor, frames.any(|frame| frame.code.is_invalid()))
        }
    }
}
