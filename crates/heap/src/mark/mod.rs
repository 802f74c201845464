//! Finding the live old objects, in slices that any running thread may take.
//!
//! The program needs no barrier for this but the card that it dirties anyway. Each young collection passes on the dirty cards
//! and root slots, and those are scanned again. Objects that become old meanwhile start unmarked. So at the end of a young
//! collection that leaves nothing young, all that is reachable is marked, or is reached from a thread or from the work that
//! is listed here. The marking is complete if that pause gets through both.

mod card_set;
mod clearing;
mod marker;

use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use crossbeam::utils::Backoff;
use parking_lot::Mutex;
use rustc_hash::FxHashSet;

use self::card_set::CardSet;
use self::marker::{LARGEST_MARKED_AT_ONCE, Marker};

use self::clearing::Cleared;
use crate::encoding::compress;
use crate::references::{self, Discovered, ReferenceOffsets, Settlement, SoftRule};
use crate::slots::Finding;
use crate::work::{Work, with_helpers};
use crate::{Classes, Heap, Hold, ObjPtr, Strength, World};

/// The sizes of a slice. Each takes tens of microseconds, or a few hundred if every access misses the cache.
const STEPS: usize = 4096;
const CARDS: usize = 256;
const MIRRORS: usize = 32;
const CHUNKS: usize = 8;
const REFERENCES: usize = 1024;
/// A pause clears no more references than this. It takes about half a millisecond.
const MOST_CLEARED_IN_A_PAUSE: usize = 16_384;
/// After this many rounds of clearing beside the program, a pause does the rest, so that the marking ends.
const MOST_CLEARINGS: u32 = 4;
/// How many slices use atomic operations after two threads have met.
const SLICES_SHARED: u32 = 8;
/// Only a pause whose marking outlasts this gets helpers.
const TIME_ALONE: Duration = Duration::from_millis(1);

pub(crate) struct Marking {
    pool: Mutex<Pool>,
    marked_bytes: AtomicUsize,
    is_clearing: AtomicBool,
}

/// All that is left to do, and all that has been found, while no slice is being worked on.
struct Pool {
    packets: Vec<Work<u32>>,
    unfinished: Vec<Range<usize>>,
    changed_cards: CardSet,
    changed_mirrors: FxHashSet<ObjPtr>,
    /// For each kind of root slot, the first chunk that has not been looked at.
    next_chunks: [usize; Hold::ALL.len()],
    /// References whose referents may have been marked since, and those for which that has been looked into.
    discovered: Discovered,
    doubtful: Discovered,
    /// References that are to be cleared beside the program, and those that have been.
    to_clear: Vec<ObjPtr>,
    cleared: Option<Cleared>,
    /// How often this marking has done that.
    clearings: u32,
    kept_soft: bool,
    /// How many slices are being worked on.
    busy: usize,
    /// Whether the one that is uses no atomic operations, and how many more will use them.
    is_exclusive: bool,
    shared_for: u32,
    /// Whether a thread has found nothing to do meanwhile.
    is_wanted: bool,
    /// Whether the work has run out since the last pause that tried to complete it.
    has_run_dry: bool,
}

enum Task {
    Trace(Work<u32>),
    Finish(Range<usize>),
    Cards(Vec<usize>),
    Mirrors(Vec<ObjPtr>),
    Slots(Hold, Range<usize>),
    References(Discovered),
    Clear(Vec<ObjPtr>),
}

#[derive(Copy, Clone, PartialEq, Eq)]
pub(crate) enum Slice {
    Done,
    /// Others have all the work.
    NoneFree,
    NoneLeft,
}

impl Marking {
    pub(crate) fn new(heap: &Range<usize>) -> io::Result<Marking> {
        let nothing = || Discovered::new(ReferenceOffsets::default(), SoftRule::None);
        let pool = Pool {
            packets: Vec::new(),
            unfinished: Vec::new(),
            changed_cards: CardSet::new(heap)?,
            changed_mirrors: FxHashSet::default(),
            next_chunks: [0; _],
            discovered: nothing(),
            doubtful: nothing(),
            to_clear: Vec::new(),
            cleared: None,
            clearings: 0,
            kept_soft: false,
            busy: 0,
            is_exclusive: false,
            shared_for: 0,
            is_wanted: false,
            has_run_dry: false,
        };
        Ok(Marking { pool: Mutex::new(pool), marked_bytes: AtomicUsize::new(0), is_clearing: AtomicBool::new(false) })
    }

    pub(crate) fn marked_bytes(&self) -> usize {
        self.marked_bytes.load(Ordering::Relaxed)
    }

    /// Whether a soft reference was left uncleared by choice.
    pub(crate) fn kept_soft(&self) -> bool {
        self.pool.lock().kept_soft
    }

    /// Whether a pause stands a good chance of completing it.
    pub(crate) fn is_ripe(&self) -> bool {
        self.pool.lock().has_run_dry
    }

    /// A young collection has found these dirty.
    pub(crate) fn note_changes(&self, cards: Vec<Range<usize>>, mirrors: Vec<ObjPtr>) {
        let pool = &mut *self.pool.lock();
        for range in cards {
            pool.changed_cards.add(range);
        }
        pool.changed_mirrors.extend(mirrors);
    }
}

/// Begins a marking, in a pause, and drops what is left of an earlier one. The bitmap must be clear.
pub(crate) fn begin(heap: &Heap, rules: Discovered) {
    let pool = &mut *heap.marking.pool.lock();
    pool.changed_cards.take(usize::MAX);
    pool.changed_mirrors.clear();
    pool.clearings = 0;
    (pool.packets, pool.unfinished) = (Vec::new(), Vec::new());
    (pool.doubtful, pool.discovered, pool.kept_soft) = (rules.emptied(), rules, false);
    heap.marking.marked_bytes.store(0, Ordering::Relaxed);
    heap.slots.unsettle();
}

/// Does a little of the marking beside the program.
///
/// # Safety
/// A marking is under way, and no pause begins before this returns.
pub(crate) unsafe fn advance(heap: &Heap, classes: &dyn Classes) -> Slice {
    // SAFETY: the caller's promise.
    unsafe { slice(heap, classes, false) }
}

/// Marks from the threads until the deadline, and says whether that completed the marking. If so, it has processed
/// references, and [`conclude`] must follow.
///
/// # Safety
/// The contract of [`Heap::collect`]. A marking is under way, nothing is young, and no card is dirty that it has not been
/// told of.
pub(crate) unsafe fn try_to_complete(heap: &Heap, world: &mut dyn World, deadline: Option<Instant>) -> bool {
    let pool = &heap.marking.pool;
    let new_marker = || Marker::<false>::new(heap, pool.lock().discovered.emptied());
    let mut marker = new_marker();
    world.roots(&mut marker);
    crate::Visitor::narrow(&mut marker, world.pending_list());
    {
        let pool = &mut *pool.lock();
        (pool.next_chunks, pool.has_run_dry) = ([0; _], false);
        pool.put_back(heap, marker);
    }
    // SAFETY: the caller's promise.
    unsafe {
        loop {
            if !drain(heap, world.classes(), deadline) {
                return false;
            }
            let mut marker = new_marker();
            {
                let Pool { discovered, doubtful, .. } = &mut *pool.lock();
                marker.discovered = std::mem::replace(doubtful, doubtful.emptied());
                marker.discovered.merge(std::mem::replace(discovered, discovered.emptied()));
            }
            let most = match deadline {
                Some(_) if pool.lock().clearings < MOST_CLEARINGS => {
                    if heap.config.always_cycling {
                        2
                    } else {
                        MOST_CLEARED_IN_A_PAUSE
                    }
                }
                _ => usize::MAX,
            };
            let settlement = references::settle(&mut marker, world.pending_list(), most);
            if matches!(settlement, Settlement::TooMany(Strength::Phantom, _)) {
                // Or else C code could take an object back while its cleaner runs.
                clear_slots(heap, Hold::Fleeting, &mut marker);
            }
            let pool = &mut *pool.lock();
            pool.doubtful = std::mem::replace(&mut marker.discovered, pool.doubtful.emptied());
            pool.put_back(heap, marker);
            match settlement {
                Settlement::Complete => return true,
                Settlement::KeptForFinalizers => {}
                Settlement::TooMany(_, references) => {
                    (pool.to_clear, pool.clearings) = (references, pool.clearings + 1);
                    heap.marking.is_clearing.store(true, Ordering::Relaxed);
                    return false;
                }
            }
        }
    }
}

/// At the start of a pause: puts the references that have been cleared beside the program on the pending list, and says whether
/// that was all. With `must_finish`, it clears the rest first.
///
/// # Safety
/// The contract of [`Heap::collect`], and references are being cleared.
pub(crate) unsafe fn deliver_cleared(heap: &Heap, world: &mut dyn World, must_finish: bool) -> bool {
    // SAFETY: the caller's promise.
    while must_finish && unsafe { slice(heap, world.classes(), true) } == Slice::Done {}
    let pool = &mut *heap.marking.pool.lock();
    if let Some(cleared) = pool.cleared.take() {
        // SAFETY: the caller's promise.
        unsafe { clearing::make_pending(cleared, pool.discovered.offsets, world.pending_list()) };
    }
    let is_done = pool.to_clear.is_empty();
    heap.marking.is_clearing.store(!is_done, Ordering::Relaxed);
    pool.has_run_dry |= is_done;
    is_done
}

/// While references are being cleared, a new pinned object is marked at once. Its region is judged, and it must not be condemned.
///
/// # Safety
/// The range has just been allocated, and no pause begins before it is an object.
pub(crate) unsafe fn note_pinned(heap: &Heap, object: Range<usize>) {
    if heap.is_clearing() {
        // SAFETY: the range is in the heap. Its card has it scanned.
        unsafe {
            heap.bitmap.claim::<true>(object.start, object.len());
            crate::cards::dirty(object.start);
        }
        heap.marking.marked_bytes.fetch_add(object.len(), Ordering::Relaxed);
    }
}

/// After a complete marking: clears weak slots, and tells the world.
pub(crate) fn conclude(heap: &Heap, world: &mut dyn World) {
    let mut marker = Marker::<false>::new(heap, heap.marking.pool.lock().discovered.emptied());
    for hold in [Hold::Weak, Hold::Fleeting] {
        clear_slots(heap, hold, &mut marker);
    }
    // SAFETY: the address is in the heap.
    world.marked(&|object| heap.contains(object.address()) && unsafe { heap.bitmap.is_set(object.address()) });
}

fn clear_slots(heap: &Heap, hold: Hold, marker: &mut Marker<'_, false>) {
    heap.slots.for_each_unsettled(hold, 0..usize::MAX, |slot| {
        if !marker.is_marked_or_null(compress(slot.load(Ordering::Relaxed))) {
            slot.store(0, Ordering::Relaxed);
        }
        Finding { is_settled: true, ..marker.visit_slot(hold, slot) }
    });
}

/// In a pause: works until the deadline, and says whether the work ran out.
unsafe fn drain(heap: &Heap, classes: &dyn Classes, deadline: Option<Instant>) -> bool {
    let has_passed = |time: Option<Instant>| time.is_some_and(|time| Instant::now() >= time);
    let time_alone = if heap.config.always_parallel { Duration::ZERO } else { TIME_ALONE };
    let help_comes = (heap.config.workers > 1).then(|| Instant::now() + time_alone);
    while !has_passed(deadline) && !has_passed(help_comes) {
        // SAFETY: the caller's promise.
        if unsafe { slice(heap, classes, true) } == Slice::NoneLeft {
            return true;
        }
    }
    let work = || {
        let backoff = Backoff::new();
        while !has_passed(deadline) {
            // SAFETY: the pause lasts until the helpers have ended.
            match unsafe { slice(heap, classes, true) } {
                Slice::Done => backoff.reset(),
                Slice::NoneFree if backoff.is_completed() => std::thread::sleep(crate::work::NAP),
                Slice::NoneFree => backoff.snooze(),
                Slice::NoneLeft => return true,
            }
        }
        false
    };
    let mut has_run_out = false;
    !has_passed(deadline)
        && (with_helpers(heap.config.workers, || has_run_out = work(), work).contains(&true) || has_run_out)
}

/// Sharing the bitmap costs an atomic operation for each object, so a thread has it to itself unless others have lately come.
unsafe fn slice(heap: &Heap, classes: &dyn Classes, in_pause: bool) -> Slice {
    let mut pool = heap.marking.pool.lock();
    if pool.busy > 0 {
        pool.shared_for = SLICES_SHARED;
    }
    let Some(task) = (!pool.is_exclusive).then(|| pool.take(heap, in_pause)).flatten() else {
        pool.is_wanted |= pool.busy > 0;
        pool.has_run_dry |= pool.busy == 0 && !in_pause;
        return if pool.busy > 0 { Slice::NoneFree } else { Slice::NoneLeft };
    };
    pool.busy += 1;
    pool.is_exclusive = pool.shared_for == 0;
    pool.shared_for = pool.shared_for.saturating_sub(1);
    let (is_exclusive, discovered) = (pool.is_exclusive, pool.discovered.emptied());
    drop(pool);
    // SAFETY: the caller's promise. No other slice begins during an exclusive one.
    unsafe {
        match is_exclusive {
            true => perform(Marker::<false>::new(heap, discovered), task, heap, classes),
            false => perform(Marker::<true>::new(heap, discovered), task, heap, classes),
        }
    }
    Slice::Done
}

unsafe fn perform<const SHARED: bool>(mut marker: Marker<'_, SHARED>, task: Task, heap: &Heap, classes: &dyn Classes) {
    let (mut doubtful, mut cleared, offsets) = (None, None, marker.discovered.offsets);
    // SAFETY: what the pool lists is valid, and marked unless it is in a packet.
    unsafe {
        match task {
            Task::Trace(work) => marker.work = work,
            Task::Finish(range) => _ = heap.bitmap.claim::<SHARED>(range.start, range.len()),
            Task::Cards(cards) => marker.revisit(&cards),
            Task::Mirrors(mirrors) => {
                for mirror in mirrors {
                    marker.scan_special(mirror, mirror.shape());
                }
            }
            Task::Slots(hold, chunks) => {
                heap.slots.for_each_unsettled(hold, chunks, |slot| marker.visit_slot(hold, slot))
            }
            Task::Clear(references) => cleared = clearing::clear(heap, &references, offsets, &mut marker.referrers),
            Task::References(mut references) => {
                references.forget_if(|referent| marker.is_marked_or_null(referent));
                doubtful = Some(references);
            }
        }
        marker.drain(STEPS);
    }
    marker.report_mirrors(classes);

    let pool = &mut *heap.marking.pool.lock();
    (pool.busy, pool.is_exclusive) = (pool.busy - 1, false);
    // SAFETY: both are chains of cleared references.
    pool.cleared = unsafe { clearing::join(heap, cleared, pool.cleared, offsets, &mut marker.referrers) };
    if let Some(references) = doubtful {
        pool.doubtful.merge(references);
    }
    pool.put_back(heap, marker);
}

impl Pool {
    /// What changes often comes late, so that it is done less often. Beside the program, references and weak slots are looked
    /// at last, which leaves to the pause only those that are likely to be cleared.
    fn take(&mut self, heap: &Heap, in_pause: bool) -> Option<Task> {
        if heap.is_clearing() {
            let some = self.to_clear.split_off(self.to_clear.len().saturating_sub(REFERENCES));
            return (!some.is_empty()).then_some(Task::Clear(some));
        }
        if let Some(work) = self.packets.pop() {
            return Some(Task::Trace(work));
        }
        if let Some(range) = self.unfinished.pop() {
            let end = range.end.min((range.start + 1).next_multiple_of(LARGEST_MARKED_AT_ONCE));
            self.unfinished.extend((end < range.end).then_some(end..range.end));
            return Some(Task::Finish(range.start..end));
        }
        if let Some(task) = self.take_chunks(heap, Hold::Strong) {
            return Some(task);
        }
        if !self.changed_mirrors.is_empty() {
            return Some(Task::Mirrors(self.changed_mirrors.extract_if(|_| true).take(MIRRORS).collect()));
        }
        if !self.changed_cards.is_empty() {
            return Some(Task::Cards(self.changed_cards.take(CARDS)));
        }
        if in_pause || self.busy > 0 {
            return None;
        }
        if !self.discovered.is_empty() {
            return Some(Task::References(self.discovered.take_some(REFERENCES)));
        }
        self.take_chunks(heap, Hold::Weak).or_else(|| self.take_chunks(heap, Hold::Fleeting))
    }

    fn take_chunks(&mut self, heap: &Heap, hold: Hold) -> Option<Task> {
        let next = &mut self.next_chunks[hold as usize];
        (*next < heap.slots.chunk_count(hold)).then(|| {
            *next += CHUNKS;
            Task::Slots(hold, *next - CHUNKS..*next)
        })
    }

    fn put_back<const SHARED: bool>(&mut self, heap: &Heap, mut marker: Marker<'_, SHARED>) {
        if std::mem::take(&mut self.is_wanted) {
            self.packets.extend(marker.work.split());
        }
        self.packets.extend((!marker.work.is_empty()).then_some(marker.work));
        self.unfinished.extend(marker.unfinished);
        self.discovered.merge(marker.discovered);
        self.kept_soft |= marker.kept_soft;
        marker.referrers.hand_in(heap);
        heap.marking.marked_bytes.fetch_add(marker.marked_bytes, Ordering::Relaxed);
    }
}
