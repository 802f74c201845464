//! Where the workers of a parallel young collection put their copies.
//!
//! Each takes a buffer at a time from the survivor space and from old space. What it leaves unused is a *gap*: zeroes,
//! which every walk over a space skips.

use std::ops::Range;

use parking_lot::Mutex;

use jvm_sys::memory;

use crate::KB;
use crate::cards::Starts;
use crate::young::COPY_UNIT;

const BUFFER_SIZE: usize = 32 * KB;
/// A larger object goes straight into its space, so that a gap stays a small part of its buffer.
pub(crate) const LARGEST_BUFFERED: usize = KB;

/// Free memory, after whose end [`COPY_UNIT`] more bytes may be overwritten.
#[derive(Copy, Clone, Default)]
pub(crate) struct Buffer {
    pub(crate) top: usize,
    pub(crate) end: usize,
}

/// What is free in the two spaces.
pub(crate) struct Spaces {
    pub(crate) survivor: Buffer,
    pub(crate) old: Buffer,
}

pub(crate) struct Buffers<'a> {
    pub(crate) spaces: Mutex<Spaces>,
    pub(crate) starts: &'a Starts,
}

/// The most that gaps add to `bytes` of copies.
pub(crate) fn most_waste(bytes: usize, workers: usize) -> usize {
    bytes / (BUFFER_SIZE / LARGEST_BUFFERED / 2) + 2 * workers * BUFFER_SIZE
}

impl Buffer {
    #[inline(always)]
    pub(crate) fn fits(self, size: usize) -> bool {
        self.top + size <= self.end
    }

    /// Takes a buffer from this space, or an empty one if too little is left.
    fn take(&mut self) -> Buffer {
        let size = BUFFER_SIZE.min((self.end - self.top) & !(COPY_UNIT - 1));
        if size < LARGEST_BUFFERED + COPY_UNIT {
            return Buffer::default();
        }
        self.top += size;
        Buffer { top: self.top - size, end: self.top - COPY_UNIT }
    }

    /// Takes back the rest of `buffer` if that is the last in this space, and otherwise makes it a gap.
    unsafe fn take_back(&mut self, buffer: Buffer) -> Range<usize> {
        let rest = buffer.top..buffer.end + COPY_UNIT;
        if buffer.end == 0 {
            0..0
        } else if rest.end == self.top {
            self.top = rest.start;
            0..0
        } else {
            // SAFETY: the caller's promise that it is done with the buffer, which came from this space.
            unsafe { memory::fill(rest.clone(), 0) };
            rest
        }
    }
}

impl Buffers<'_> {
    /// Swaps a buffer in the survivor space for a new one, which is empty if the space is full.
    ///
    /// # Safety
    /// `used` is empty or came from this method, and is not used again.
    #[cold]
    pub(crate) unsafe fn next_survivor(&self, used: Buffer) -> Buffer {
        let survivor = &mut self.spaces.lock().survivor;
        // SAFETY: the caller's promise.
        unsafe { survivor.take_back(used) };
        survivor.take()
    }

    /// The same for old space, which the collection has checked to have room.
    #[cold]
    pub(crate) unsafe fn next_old(&self, used: Buffer) -> Buffer {
        let old = &mut self.spaces.lock().old;
        // SAFETY: the caller's promise.
        unsafe { self.take_back_old(old, used) };
        old.take()
    }

    /// Takes back a worker's last buffers.
    pub(crate) unsafe fn retire(&self, used: Spaces) {
        let spaces = &mut *self.spaces.lock();
        // SAFETY: as for `next_survivor`.
        unsafe {
            spaces.survivor.take_back(used.survivor);
            self.take_back_old(&mut spaces.old, used.old);
        }
    }

    unsafe fn take_back_old(&self, old: &mut Buffer, used: Buffer) {
        // SAFETY: the buffer, and so its gap, is in old space.
        unsafe {
            let gap = old.take_back(used);
            self.starts.record(gap.start, gap.len());
        }
    }
}
