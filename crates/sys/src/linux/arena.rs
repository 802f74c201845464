//! A part of Rust's heap that is at the same address in every process, so that one can fill it and another take it over.
//!
//! It works only under the [`Allocator`](crate::allocator::Allocator), which never passes a block of it to `free`.

use std::alloc::Layout;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering::Relaxed};

use crate::{Mapping, memory};

pub const START: usize = 64 << 20;
const CAPACITY: usize = 192 << 20;
/// Every block's size and address are multiples of this.
const GRAIN: usize = 16;
/// Free blocks are listed by their number of grains, which is below this. Larger ones are cut up.
const SIZES: usize = 2048;

/// The allocator has not been called, and so may not be the program's.
const UNSEEN: u8 = 0;
const IDLE: u8 = 1;
const FILLING: u8 = 2;

static STATE: AtomicU8 = AtomicU8::new(UNSEEN);
/// The bytes from [`START`] on that are the arena's.
static SIZE: AtomicUsize = AtomicUsize::new(0);
static BOOKS: Mutex<Books> = Mutex::new(Books { used: 0, free: [0; SIZES], has_free: [0; SIZES / 64] });

struct Books {
    used: usize,
    /// The first free block of each size, whose first word is the next.
    free: [usize; SIZES],
    has_free: [u64; SIZES / 64],
}

impl Books {
    /// The smallest free block that is large enough gives its start, so that little is left unused in the end.
    fn take(&mut self, size: usize, alignment: usize) -> Option<usize> {
        let Some(grains) = self.smallest_from(size / GRAIN).filter(|_| alignment <= GRAIN) else {
            let offset = self.used.next_multiple_of(alignment);
            self.used = offset.checked_add(size).filter(|&end| end <= CAPACITY)?;
            return Some(START + offset);
        };
        let block = self.free[grains];
        // SAFETY: the block is free, and so is what is left of it.
        unsafe {
            self.free[grains] = (block as *mut usize).replace(0);
            if self.free[grains] == 0 {
                self.has_free[grains / 64] &= !(1 << (grains % 64));
            }
            self.list(block + size..block + grains * GRAIN);
        }
        Some(block)
    }

    fn smallest_from(&self, grains: usize) -> Option<usize> {
        (grains / 64..SIZES / 64).find_map(|word| {
            let bits = self.has_free[word] & u64::MAX << grains.saturating_sub(word * 64);
            (bits != 0).then(|| word * 64 + bits.trailing_zeros() as usize)
        })
    }

    /// # Safety
    /// The range is a part of the arena that nothing uses.
    unsafe fn list(&mut self, mut range: Range<usize>) {
        while !range.is_empty() {
            let grains = (range.len() / GRAIN).min(SIZES - 1);
            // SAFETY: the caller's promise.
            unsafe { (range.start as *mut usize).write(self.free[grains]) };
            self.free[grains] = range.start;
            self.has_free[grains / 64] |= 1 << (grains % 64);
            range.start += grains * GRAIN;
        }
    }
}

/// Whether the allocator has to ask [`allocate`] first.
#[inline(always)]
pub(crate) fn wants_requests() -> bool {
    STATE.load(Relaxed) != IDLE
}

/// A zeroed block while the arena is being filled, which is null if it is full.
#[cold]
pub(crate) fn allocate(layout: Layout) -> Option<*mut u8> {
    if STATE.compare_exchange(UNSEEN, IDLE, Relaxed, Relaxed) != Err(FILLING) {
        return None;
    }
    let block = BOOKS.lock().ok().and_then(|mut it| it.take(layout.size().next_multiple_of(GRAIN), layout.align()));
    Some(block.unwrap_or(0) as *mut u8)
}

#[inline(always)]
pub(crate) fn contains(block: *mut u8) -> bool {
    block.addr().wrapping_sub(START) < SIZE.load(Relaxed)
}

/// A block is used again only while the arena is being filled.
///
/// # Safety
/// The block is the arena's, has this layout, and is not used again.
#[cold]
pub(crate) unsafe fn release(block: *mut u8, layout: Layout) {
    if let Some(Ok(mut books)) = (STATE.load(Relaxed) == FILLING).then(|| BOOKS.lock()) {
        let range = block.addr()..block.addr() + layout.size().next_multiple_of(GRAIN);
        // SAFETY: the caller's promise.
        unsafe {
            memory::fill(range.clone(), 0);
            books.list(range);
        }
    }
}

/// Whether the program has the allocator that an arena needs.
pub fn is_available() -> bool {
    drop(std::hint::black_box(Box::new(0_u8)));
    STATE.load(Relaxed) != UNSEEN
}

/// A process has one arena at most, as its addresses are then taken.
fn map(size: usize) -> Option<Mapping> {
    (size <= CAPACITY && is_available()).then(|| Mapping::if_free(START, size).ok()?)?
}

/// Runs `work`, while all that Rust allocates comes from the arena. Returns the part of it that has been used too.
pub fn fill<R>(work: impl FnOnce() -> R) -> Option<(R, Range<usize>)> {
    SIZE.store(ManuallyDrop::new(map(CAPACITY)?).len(), Relaxed);
    STATE.store(FILLING, Relaxed);
    let result = work();
    STATE.store(IDLE, Relaxed);
    Some((result, START..START + BOOKS.lock().ok()?.used))
}

/// The memory for an arena that another process has filled. It is unmapped again unless it is [kept](Blank::keep).
pub struct Blank(Mapping);

impl Blank {
    pub fn new(size: usize) -> Option<Blank> {
        let mapping = map(size)?;
        memory::prefer_huge_pages(START..START + size);
        Some(Blank(mapping))
    }

    /// It has been given its contents.
    pub fn keep(self) {
        SIZE.store(ManuallyDrop::new(self.0).len(), Relaxed);
    }
}
