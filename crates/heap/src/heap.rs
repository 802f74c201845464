//! The heap and its state.

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use jvm_sys::{HUGE_PAGE, memory};
use parking_lot::Mutex;

use crate::bitmap::Bitmap;
use crate::candidates::Candidates;
use crate::cards::{self, Starts};
use crate::collect::Clock;
use crate::cycle::Cycle;
use crate::geometry::Geometry;
use crate::layout::LEAST_ALIGNMENT;
use crate::mark::Marking;
use crate::old::Old;
use crate::pacer::Pacer;
use crate::pinned::PinnedSpace;
use crate::policy::{Policy, Staffing};
use crate::references::{ReferenceOffsets, SoftRule};
use crate::regions::{Kind, Regions};
use crate::stats::Counters;
use crate::walk::walk;
use crate::young::Young;
use crate::{MB, ObjPtr, ReserveError, Slots};

/// The tables of the regions beyond this have huge pages.
const SMALL_PAGED_TABLES: usize = 256 * MB;

/// The sizes and modes of a heap.
#[derive(Clone, Debug)]
pub struct Config {
    /// The most that all objects together may take (`-Xmx`).
    pub max_size: usize,
    /// How far the heap fills before old space is first collected, and the least it shrinks to (`-Xms`).
    pub initial_size: Option<usize>,
    /// A fixed size for eden and the survivors together (`-Xmn`), up to half of the heap.
    pub young_size: Option<usize>,
    /// How long a pause should take at most.
    pub pause_goal: Duration,
    /// Check the whole heap around each collection, and poison freed memory.
    pub verify: bool,
    /// How many threads may share a pause, the collecting one included.
    pub workers: usize,
    /// Use all of them in every pause, however small.
    pub always_parallel: bool,
    /// Begin a cycle as soon as the last has ended, never mark it in one pause, and evacuate whatever can be.
    pub always_cycling: bool,
    /// The machine's memory and swap space. References need not reach further.
    pub machine_memory: usize,
    /// Objects are aligned to at least this power of two. Only the first heap of a process can choose.
    pub least_alignment: usize,
    /// The lowest address that the heap may take. Only the first heap of a process can choose its base.
    pub lowest_address: usize,
}

impl Config {
    /// A heap of this size with one worker, and no other demands.
    pub fn new(max_size: usize) -> Config {
        Config {
            max_size,
            initial_size: None,
            young_size: None,
            pause_goal: Duration::from_millis(10),
            verify: false,
            workers: 1,
            always_parallel: false,
            always_cycling: false,
            machine_memory: usize::MAX,
            least_alignment: LEAST_ALIGNMENT,
            lowest_address: 0,
        }
    }
}

/// A garbage-collected heap.
///
/// Its locks are taken in this order: `state`, `marking`, those of `slots`, `candidates`. A pause holds the first throughout.
pub struct Heap {
    pub(crate) config: Config,
    pub(crate) geometry: Geometry,
    pub(crate) starts: Starts,
    pub(crate) bitmap: Bitmap,
    pub(crate) state: Mutex<State>,
    pub(crate) marking: Marking,
    pub(crate) slots: Slots,
    pub(crate) candidates: Mutex<Candidates>,
    /// Whether threads that allocate should look in on the cycle.
    pub(crate) wants_help: AtomicBool,
}

/// What allocation and collection change.
pub(crate) struct State {
    pub(crate) regions: Regions,
    pub(crate) young: Young,
    pub(crate) old: Old,
    pub(crate) pinned: PinnedSpace,
    pub(crate) offsets: ReferenceOffsets,
    /// For the pause that is under way.
    pub(crate) soft_rule: SoftRule,
    pub(crate) cycle: Cycle,
    pub(crate) policy: Policy,
    pub(crate) pacer: Pacer,
    pub(crate) staffing: Staffing,
    pub(crate) counters: Counters,
    pub(crate) clock: Clock,
}

impl Heap {
    /// Reserves the address space for a heap, and touches none of it.
    pub fn new(config: Config) -> Result<Heap, ReserveError> {
        let config = Config { workers: config.workers.max(1), ..config };
        let geometry = Geometry::reserve(&config)?;
        geometry.kinds.set(geometry.pinned.clone(), Kind::Old);
        let policy = Policy::new(&config, geometry.max_eden, geometry.region_size);
        let state = State {
            regions: Regions::new(&geometry),
            young: Young::default(),
            old: Old::new(&geometry),
            pinned: PinnedSpace::new(geometry.pinned.clone()),
            offsets: ReferenceOffsets::default(),
            soft_rule: SoftRule::None,
            cycle: Cycle::default(),
            pacer: Pacer::new(geometry.capacity, config.initial_size.unwrap_or(0).saturating_sub(policy.eden_size)),
            policy,
            staffing: Staffing::default(),
            counters: Counters::default(),
            clock: Clock::start(),
        };
        let heap = Heap {
            starts: Starts::new(&geometry.regions)?,
            bitmap: Bitmap::new(&geometry.whole)?,
            marking: Marking::new(&geometry.whole)?,
            config,
            geometry,
            state: Mutex::new(state),
            slots: Slots::default(),
            candidates: Mutex::default(),
            wants_help: AtomicBool::new(false),
        };
        // They are read at random.
        let regions = &heap.geometry.regions;
        for table in heap.tables(&(regions.end.min(regions.start + SMALL_PAGED_TABLES)..regions.end)) {
            memory::prefer_huge_pages(table.start.next_multiple_of(HUGE_PAGE)..table.end);
        }
        Ok(heap)
    }

    /// Faults in the pages of a [`Progress::Touch`](crate::Progress::Touch), and those of their tables. It may run during a pause.
    pub fn touch(&self, regions: Range<usize>) {
        for range in self.tables(&regions).into_iter().chain([regions]) {
            memory::populate(range);
        }
    }

    /// Where these regions have their cards, starts and marks.
    fn tables(&self, regions: &Range<usize>) -> [Range<usize>; 3] {
        [cards::cards(regions), self.starts.entries(regions), self.bitmap.words(regions)]
    }

    /// Whether `address` lies in the heap's reservation.
    #[inline(always)]
    pub fn contains(&self, address: usize) -> bool {
        self.geometry.whole.contains(&address)
    }

    /// Whether the next young collection decides about `object`.
    #[inline(always)]
    pub fn is_young(&self, object: ObjPtr) -> bool {
        self.geometry.kinds.at(object.address()) == Kind::Young
    }

    /// Whether `object` never moves.
    #[inline(always)]
    pub fn is_pinned(&self, object: ObjPtr) -> bool {
        self.geometry.pinned.contains(&object.address())
    }

    /// The root slots.
    #[inline]
    pub fn slots(&self) -> &Slots {
        &self.slots
    }

    /// In bytes.
    pub fn region_size(&self) -> usize {
        self.geometry.region_size
    }

    /// The most threads that share a pause.
    pub fn workers(&self) -> usize {
        self.config.workers
    }

    /// Tells where `java.lang.ref.Reference` keeps these fields. Until then, every referent is held strongly.
    pub fn set_reference_offsets(&self, referent: u32, discovered: u32) {
        let offsets = &mut self.state.lock().offsets;
        (offsets.referent, offsets.discovered) = (referent as usize, discovered as usize);
    }

    /// Tells where `java.lang.ref.Reference` keeps `next`. Until then, nothing is finalized.
    pub fn set_reference_next_offset(&self, next: u32) {
        self.state.lock().offsets.next = next as usize;
    }

    /// Visits every object. Right after a full collection, those are the live ones.
    ///
    /// # Safety
    /// The world is stopped, and `visit` does not collect.
    pub unsafe fn for_each_object(&self, mut visit: impl FnMut(ObjPtr)) {
        let census = self.state.lock().census();
        // SAFETY: the caller's promise.
        unsafe { self.walk_all(&census, &mut visit) };
    }

    /// # Safety
    /// The world has been stopped since the census.
    pub(crate) unsafe fn walk_all(&self, census: &Census, visit: &mut dyn FnMut(ObjPtr)) {
        // SAFETY: the books list valid objects, and regions that hold only those and gaps.
        unsafe {
            for &object in &census.objects {
                visit(ObjPtr::at(object));
            }
            for &region in &census.old {
                // One that starts earlier has been visited with its first region.
                let visit_own = |object: ObjPtr| _ = (object.address() >= region).then(|| visit(object));
                self.walk_old(self.geometry.region_of(region), visit_own);
            }
            for &region in &census.young {
                walk(self.geometry.region_of(region), &mut *visit);
            }
        }
    }
}

/// Where all the objects are.
pub(crate) struct Census {
    /// Pinned ones, and large young ones.
    objects: Vec<usize>,
    old: Vec<usize>,
    young: Vec<usize>,
}

impl State {
    pub(crate) fn used(&self) -> usize {
        self.young.used().iter().sum::<usize>() + self.old.used + self.pinned.used()
    }

    /// The bytes of regions that may still be taken.
    pub(crate) fn free(&self) -> usize {
        self.pacer.capacity.saturating_sub(self.regions.taken_bytes() + self.pinned.used())
    }

    pub(crate) fn census(&mut self) -> Census {
        self.young.close_region();
        let objects =
            self.pinned.objects().chain(self.young.large.iter().cloned()).map(|object| object.start).collect();
        Census { objects, old: self.old.regions().collect(), young: self.young.regions.clone() }
    }
}
