//! Root slots: references outside the heap, at fixed addresses.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use parking_lot::Mutex;

use crate::{ObjPtr, Strength};

const CHUNK_SIZE: usize = 4096;
const CHUNK_SLOTS: usize = CHUNK_SIZE / size_of::<usize>() - 1;

/// A heap's root slots. A young collection treats weak slots as strong; a full one clears those whose objects are
/// dead, after finalizers have had their claim.
#[derive(Default)]
pub struct Slots {
    strong: Mutex<Pool>,
    weak: Mutex<Pool>,
}

/// One word that holds a plain address, or zero. Once it has been freed, it may hold any other.
#[repr(transparent)]
#[derive(Copy, Clone, Debug, PartialEq, Eq, Hash)]
pub struct Slot(std::num::NonZeroUsize);

#[derive(Default)]
struct Pool {
    /// Addresses of leaked boxes. They are never freed, so that reading a slot is always safe.
    chunks: Vec<usize>,
    free: Vec<Slot>,
}

/// Aligned to its size, so that a slot finds its chunk by masking.
#[repr(C, align(4096))]
struct Chunk {
    may_hold_young: AtomicBool,
    weak: bool,
    words: [AtomicUsize; CHUNK_SLOTS],
}

const _: () = assert!(size_of::<Chunk>() == CHUNK_SIZE);

impl Slots {
    /// A slot that keeps its object alive.
    ///
    /// # Safety
    /// The object is valid, and no collection is under way.
    pub unsafe fn strong(&self, object: Option<ObjPtr>) -> Slot {
        self.strong.lock().take(false, object)
    }

    /// A slot that is cleared when its object dies.
    ///
    /// # Safety
    /// The object is valid, and no collection is under way.
    pub unsafe fn weak(&self, object: Option<ObjPtr>) -> Slot {
        self.weak.lock().take(true, object)
    }

    /// Gives a slot back. Unlike the other operations, this is safe to call during a collection.
    ///
    /// # Safety
    /// The slot came from this value, and is not used or freed again.
    pub unsafe fn free(&self, slot: Slot) {
        let mut pool = if slot.is_weak() { self.weak.lock() } else { self.strong.lock() };
        slot.word().store(0, Ordering::Relaxed);
        pool.free.push(slot);
    }

    /// Visits the strong slots that are not null. They stay as they are only while the world is stopped.
    pub fn for_each_strong(&self, visit: impl FnMut(*mut usize)) {
        self.for_each(Strength::Strong, visit);
    }

    /// Visits the non-null slots of one strength, `Strong` or `Weak`. The world must be stopped.
    pub(crate) fn for_each(&self, strength: Strength, mut visit: impl FnMut(*mut usize)) {
        let pool = if strength == Strength::Strong { self.strong.lock() } else { self.weak.lock() };
        pool.chunks().flat_map(Chunk::occupied).for_each(|word| visit(word.as_ptr()));
    }

    /// Visits the non-null slots that may hold young objects. `visit` says whether a slot still does.
    pub(crate) fn for_each_young(&self, mut visit: impl FnMut(*mut usize) -> bool) {
        for pool in [&self.strong, &self.weak] {
            for chunk in pool.lock().chunks().filter(|chunk| chunk.may_hold_young.load(Ordering::Relaxed)) {
                let young = chunk.occupied().fold(false, |young, word| visit(word.as_ptr()) | young);
                chunk.may_hold_young.store(young, Ordering::Relaxed);
            }
        }
    }
}

impl Pool {
    fn take(&mut self, weak: bool, object: Option<ObjPtr>) -> Slot {
        let slot = loop {
            if let Some(slot) = self.free.pop() {
                break slot;
            }
            let words = [const { AtomicUsize::new(0) }; CHUNK_SLOTS];
            let chunk = Box::into_raw(Box::new(Chunk { may_hold_young: AtomicBool::new(false), weak, words })) as usize;
            self.chunks.push(chunk);
            let words = (chunk + std::mem::offset_of!(Chunk, words)..chunk + CHUNK_SIZE).step_by(size_of::<usize>());
            // SAFETY: each address is a word of the new chunk.
            self.free.extend(words.rev().map(|address| unsafe { Slot::from_address(address) }));
        };
        if object.is_some() {
            slot.store(object);
        }
        slot
    }

    fn chunks(&self) -> impl Iterator<Item = &Chunk> {
        // SAFETY: the pool owns its chunks.
        self.chunks.iter().map(|&chunk| unsafe { &*(chunk as *const Chunk) })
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
    /// The slot has not been freed, the object is valid, and no collection is under way.
    #[inline]
    pub unsafe fn set(self, object: Option<ObjPtr>) {
        self.store(object);
    }

    #[inline]
    fn store(self, object: Option<ObjPtr>) {
        self.word().store(object.map_or(0, ObjPtr::address), Ordering::Release);
        self.chunk().may_hold_young.store(true, Ordering::Relaxed);
    }

    /// Whether the slot came from [`Slots::weak`].
    #[inline]
    pub fn is_weak(self) -> bool {
        self.chunk().weak
    }

    /// Whether the next young collection will visit the slot.
    pub(crate) fn is_remembered(self) -> bool {
        self.chunk().may_hold_young.load(Ordering::Relaxed)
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
