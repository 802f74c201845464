//! Root slots: references outside the heap, at fixed addresses.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use parking_lot::Mutex;

use crate::ObjPtr;

const CHUNK_SIZE: usize = 4096;
const CHUNK_SLOTS: usize = CHUNK_SIZE / size_of::<usize>() - 1;

/// How firmly a slot holds its object. One that is not strong is cleared after finalizers have had their claim.
#[derive(Copy, Clone, Debug, PartialEq, Eq)]
pub enum Hold {
    Strong,
    /// Cleared only by a marking. It suits a slot whose owner, such as a class, reports it then.
    Weak,
    /// Cleared by young collections too.
    Fleeting,
}

/// A heap's root slots.
#[derive(Default)]
pub struct Slots {
    pools: [Mutex<Pool>; Hold::ALL.len()],
}

/// What a marking makes of a slot.
#[derive(Copy, Clone)]
pub(crate) struct Finding {
    /// The marking need not look again, unless the slot changes.
    pub(crate) is_settled: bool,
    /// A young collection may move the object.
    pub(crate) may_move: bool,
}

/// One word that holds a plain address, or zero. Once it has been freed, it may hold any other.
#[repr(transparent)]
#[derive(Copy, Clone, Debug, PartialEq, Eq, Hash)]
pub struct Slot(std::num::NonZeroUsize);

#[derive(Default)]
struct Pool {
    /// They are never freed, so that reading a slot is always safe.
    chunks: Vec<&'static Chunk>,
    free: Vec<Slot>,
}

/// Aligned to its size, so that a slot finds its chunk by masking.
#[repr(C, align(4096))]
struct Chunk {
    /// Young collections look here.
    is_remembered: AtomicBool,
    /// The marking has no need to look here.
    is_settled: AtomicBool,
    hold: Hold,
    words: [AtomicUsize; CHUNK_SLOTS],
}

const _: () = assert!(size_of::<Chunk>() == CHUNK_SIZE);

impl Hold {
    pub(crate) const ALL: [Hold; 3] = [Hold::Strong, Hold::Weak, Hold::Fleeting];
}

impl Slots {
    /// # Safety
    /// The object is valid, and no pause is under way.
    pub unsafe fn take(&self, hold: Hold, object: Option<ObjPtr>) -> Slot {
        self.pools[hold as usize].lock().take(hold, object)
    }

    /// Gives a slot back. Unlike the other operations, this is safe to call during a pause.
    ///
    /// # Safety
    /// The slot came from this value, and is not used or freed again.
    pub unsafe fn free(&self, slot: Slot) {
        let mut pool = self.pools[slot.chunk().hold as usize].lock();
        slot.word().store(0, Ordering::Relaxed);
        pool.free.push(slot);
    }

    /// Visits the slots of one kind that are not null. They stay as they are only while the world is stopped.
    pub fn for_each(&self, hold: Hold, mut visit: impl FnMut(*mut usize)) {
        for word in self.pools[hold as usize].lock().chunks().flat_map(Chunk::occupied) {
            visit(word.as_ptr());
        }
    }

    /// Visits the non-null slots whose objects a young collection may move. `visit` says whether the next one still may.
    pub(crate) fn for_each_remembered(&self, hold: Hold, mut visit: impl FnMut(*mut usize) -> bool) {
        let pool = self.pools[hold as usize].lock();
        for chunk in pool.chunks().filter(|chunk| chunk.is_remembered.load(Ordering::Relaxed)) {
            let may_move = chunk.occupied().fold(false, |may_move, word| visit(word.as_ptr()) | may_move);
            chunk.is_remembered.store(may_move, Ordering::Relaxed);
            chunk.is_settled.store(false, Ordering::Relaxed);
        }
    }

    pub(crate) fn chunk_count(&self, hold: Hold) -> usize {
        self.pools[hold as usize].lock().chunks.len()
    }

    /// For a new marking.
    pub(crate) fn unsettle(&self) {
        for pool in &self.pools {
            for chunk in pool.lock().chunks() {
                chunk.is_settled.store(false, Ordering::Relaxed);
            }
        }
    }

    /// Visits the non-null slots of these chunks that the marking has to look at. The program may be changing them.
    pub(crate) fn for_each_unsettled(
        &self,
        hold: Hold,
        chunks: Range<usize>,
        mut visit: impl FnMut(&AtomicUsize) -> Finding,
    ) {
        let pool = self.pools[hold as usize].lock();
        let chunks = pool.chunks().skip(chunks.start).take(chunks.len());
        for chunk in chunks.filter(|chunk| !chunk.is_settled.load(Ordering::Relaxed)) {
            let mut is_settled = true;
            for finding in chunk.occupied().map(&mut visit) {
                is_settled &= finding.is_settled;
                if finding.may_move {
                    chunk.is_remembered.store(true, Ordering::Relaxed);
                }
            }
            chunk.is_settled.store(is_settled, Ordering::Relaxed);
        }
    }
}

impl Pool {
    fn take(&mut self, hold: Hold, object: Option<ObjPtr>) -> Slot {
        let slot = loop {
            if let Some(slot) = self.free.pop() {
                break slot;
            }
            let [is_remembered, is_settled] = [false; 2].map(AtomicBool::new);
            let words = [const { AtomicUsize::new(0) }; CHUNK_SLOTS];
            let chunk = Box::leak(Box::new(Chunk { is_remembered, is_settled, hold, words }));
            self.chunks.push(chunk);
            // SAFETY: each is a word of the new chunk.
            self.free
                .extend(chunk.words.iter().rev().map(|word| unsafe { Slot::from_address(word.as_ptr() as usize) }));
        };
        if object.is_some() {
            slot.store(object);
        }
        slot
    }

    fn chunks(&self) -> impl Iterator<Item = &Chunk> {
        self.chunks.iter().copied()
    }
}

impl Chunk {
    fn occupied(&self) -> impl Iterator<Item = &AtomicUsize> {
        self.words.iter().filter(|word| word.load(Ordering::Relaxed) != 0)
    }
}

impl Slot {
    /// The address of the word.
    #[inline]
    pub fn address(self) -> usize {
        self.0.get()
    }

    /// The inverse of [`address`](Self::address).
    ///
    /// # Safety
    /// `address` is that of a slot which has not been freed.
    #[inline]
    pub unsafe fn from_address(address: usize) -> Slot {
        // SAFETY: a slot's address is not zero.
        Slot(unsafe { std::num::NonZeroUsize::new_unchecked(address) })
    }

    /// The object in the slot.
    #[inline]
    pub fn get(self) -> Option<ObjPtr> {
        ObjPtr::from_address(self.word().load(Ordering::Acquire))
    }

    /// Stores an object, and tells the next young collection to look here.
    ///
    /// # Safety
    /// The slot has not been freed, the object is valid, and no pause is under way.
    #[inline]
    pub unsafe fn set(self, object: Option<ObjPtr>) {
        self.store(object);
    }

    #[inline]
    fn store(self, object: Option<ObjPtr>) {
        self.word().store(object.map_or(0, ObjPtr::address), Ordering::Release);
        self.chunk().is_remembered.store(true, Ordering::Relaxed);
    }

    /// Whether the slot is cleared when its object dies.
    #[inline]
    pub fn is_weak(self) -> bool {
        self.chunk().hold != Hold::Strong
    }

    /// Whether the next young collection will visit the slot.
    pub(crate) fn is_remembered(self) -> bool {
        self.chunk().is_remembered.load(Ordering::Relaxed)
    }

    #[inline]
    fn word(&self) -> &AtomicUsize {
        // SAFETY: a slot is a word of a chunk, and chunks are never freed.
        unsafe { &*(self.address() as *const AtomicUsize) }
    }

    #[inline]
    fn chunk(&self) -> &Chunk {
        // SAFETY: as in `word`; a chunk is aligned to its size.
        unsafe { &*((self.address() & !(CHUNK_SIZE - 1)) as *const Chunk) }
    }
}
