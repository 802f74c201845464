//! A VM with one mutator thread, a few classes, and an array of registers for its roots.
//!
//! An `ObjPtr` is stale after anything that allocates; the tests keep objects in registers across that.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use jvm_heap::layout::*;
use jvm_heap::*;
use parking_lot::{Mutex, RwLock};

pub const MB: usize = 1 << 20;
pub const REFERENT: usize = 8;
pub const NEXT: usize = 12;
pub const DISCOVERED: usize = 16;
/// The fields of `Vm::node`.
pub const LEFT: usize = 8;
pub const RIGHT: usize = 12;
pub const VALUE: usize = 16;
/// Where a mirror's statics start.
pub const STATICS: usize = 20;

pub struct Vm {
    pub heap: Arc<Heap>,
    /// Other threads hold it for reading while they use the heap.
    pub safepoint: Arc<RwLock<()>>,
    /// All that there have been.
    pub pauses: Vec<Pause>,
    pub tlab: Tlab,
    pub roots: Roots,
    pub node: &'static Shape,
    pub bytes: &'static Shape,
    pub array: &'static Shape,
    pub mirror: &'static Shape,
}

#[derive(Default)]
pub struct Roots {
    pub registers: Vec<Option<ObjPtr>>,
    pub narrow: Vec<u32>,
    /// Root slots that are reported as well, as the constants of running code are.
    pub reported: Vec<Slot>,
    pub classes: Arc<Constants>,
    /// Arrays that must not move.
    pub pinned: Vec<ObjPtr>,
    pub unloaded: Vec<ObjPtr>,
    pub pending: u32,
    pub soft_clock: Option<SoftClock>,
}

/// What each mirror keeps alive.
#[derive(Default)]
pub struct Constants(pub Mutex<HashMap<ObjPtr, Slot>>);

impl World for Roots {
    fn roots(&mut self, v: &mut dyn Visitor) {
        // Twice, which has to be harmless.
        for _ in 0..2 {
            self.registers.iter_mut().for_each(|register| v.wide((&raw mut *register).cast()));
            self.narrow.iter_mut().for_each(|slot| v.narrow(slot));
            self.reported.iter().for_each(|slot| v.wide(slot.address() as *mut usize));
            self.pinned.iter_mut().for_each(|array| v.wide((&raw mut *array).cast()));
            v.narrow(&mut self.pending);
        }
    }

    fn pinned(&self) -> Vec<ObjPtr> {
        self.pinned.clone()
    }

    fn classes(&self) -> &dyn Classes {
        &*self.classes
    }

    fn marked(&mut self, is_live: &dyn Fn(ObjPtr) -> bool) {
        let mut classes = self.classes.0.lock();
        self.unloaded.extend(classes.extract_if(|&mirror, _| !is_live(mirror)).map(|(mirror, _)| mirror));
    }

    fn pending_list(&mut self) -> *mut u32 {
        &mut self.pending
    }

    fn soft_clock(&self) -> Option<SoftClock> {
        self.soft_clock
    }
}

impl Classes for Constants {
    fn mirror_marked(&self, mirror: ObjPtr, v: &mut dyn Visitor) {
        assert!(v.is_marking());
        if let Some(slot) = self.0.lock().get(&mirror) {
            v.wide(slot.address() as *mut usize);
        }
    }
}

/// A process has one alignment, so a test that wants another sets this for a child.
pub const ALIGNMENT_VARIABLE: &str = "JVM_HEAP_ALIGNMENT";

/// The tests run far from address zero, where forgetting a base is a fault. Timing asks for the usual place.
const STEP: usize = if cfg!(test) { encoding::COMPACT_REACH } else { 0 };

/// Where the next shape goes.
static NEXT_SHAPE: LazyLock<AtomicUsize> = LazyLock::new(|| {
    let space = std::mem::ManuallyDrop::new(jvm_sys::Mapping::if_free(3 * STEP + 256 * MB, 64 * MB).unwrap().unwrap());
    // SAFETY: an object needs a shape, and this is the first.
    unsafe { encoding::set_shape_base(3 * STEP) };
    space.start().into()
});

pub fn config(max_size: usize) -> Config {
    let least_alignment = std::env::var(ALIGNMENT_VARIABLE).map_or(LEAST_ALIGNMENT, |value| value.parse().unwrap());
    Config { verify: true, workers: 2, least_alignment, lowest_address: 4 * STEP, ..Config::new(max_size) }
}

/// Every collection is shared between four threads.
pub fn parallel(config: Config) -> Config {
    Config { workers: 4, always_parallel: true, ..config }
}

/// No marking ends in the pause that begins it, and every old region is evacuated.
pub fn cycling(config: Config) -> Config {
    Config { always_cycling: true, ..config }
}

/// Moves a shape to where a header can name it.
pub fn define(shape: Shape) -> &'static Shape {
    let place = NEXT_SHAPE.fetch_add(SHAPE_ALIGNMENT, Ordering::Relaxed) as *mut Shape;
    // SAFETY: the place is unused, and never unmapped.
    unsafe {
        place.write(shape);
        &*place
    }
}

pub fn leak(offsets: &[u32]) -> &'static [u32] {
    offsets.to_vec().leak()
}

pub fn word<'a>(object: ObjPtr, offset: usize) -> &'a AtomicU32 {
    // SAFETY: the tests pass valid objects, and offsets inside them.
    unsafe { AtomicU32::from_ptr((object.address() + offset) as *mut u32) }
}

pub fn read(object: ObjPtr, offset: usize) -> u32 {
    word(object, offset).load(Ordering::Relaxed)
}

pub fn write(object: ObjPtr, offset: usize, value: u32) {
    word(object, offset).store(value, Ordering::Relaxed);
}

pub fn load(object: ObjPtr, offset: usize) -> Option<ObjPtr> {
    ObjPtr::decode(read(object, offset))
}

pub fn element(index: usize) -> usize {
    ELEMENTS_OFFSET + index * REF_SIZE
}

pub fn set_shape(object: ObjPtr, shape: &Shape) {
    write(object, SHAPE_OFFSET, std::ptr::from_ref(shape) as usize as u32);
}

impl Vm {
    pub fn new(config: Config) -> Self {
        let heap = Heap::new(config).unwrap();
        heap.set_reference_offsets(REFERENT as u32, DISCOVERED as u32);
        heap.set_reference_next_offset(NEXT as u32);
        Self {
            heap: Arc::new(heap),
            safepoint: Arc::default(),
            pauses: Vec::new(),
            tlab: Tlab::default(),
            roots: Roots { registers: vec![None; 32], ..Roots::default() },
            node: define(Shape::instance(20, &[LEFT as u32, RIGHT as u32], leak)),
            bytes: define(Shape::primitive_array(0)),
            array: define(Shape::ref_array()),
            mirror: define(Shape::mirror(STATICS as u32, &[MIRROR_FIELDS_OFFSET as u32], leak)),
        }
    }

    pub fn get(&self, register: usize) -> ObjPtr {
        self.roots.registers[register].unwrap()
    }

    pub fn set(&mut self, register: usize, object: impl Into<Option<ObjPtr>>) {
        self.roots.registers[register] = object.into();
    }

    pub fn store(&self, object: ObjPtr, offset: usize, value: impl Into<Option<ObjPtr>>) {
        // SAFETY: the tests pass valid objects, and offsets of references.
        unsafe { access::store(object.address() + offset, value.into(), Ordering::Relaxed) }
    }

    pub fn slot(&self, hold: Hold, object: Option<ObjPtr>) -> Slot {
        // SAFETY: the tests pass valid objects.
        unsafe { self.heap.slots().take(hold, object) }
    }

    pub fn collect(&mut self, request: Request) -> Collection {
        self.heap.retire(&self.tlab);
        let _stopped = self.safepoint.write();
        // SAFETY: other threads are kept out, and this one keeps its objects in `roots`.
        let collection = unsafe { self.heap.collect(request, &mut self.roots) };
        self.pauses.push(collection.pause);
        collection
    }

    /// The referent as the program sees it.
    pub fn referent(&self, reference: ObjPtr, strength: Strength) -> Option<ObjPtr> {
        let has_barrier = self.heap.is_clearing() && matches!(strength, Strength::Soft | Strength::Weak);
        load(reference, REFERENT).filter(|&referent| !has_barrier || !self.heap.is_condemned(reference, referent))
    }

    pub fn collect_scope(&mut self, scope: Scope) -> Collection {
        self.collect(Request { scope, ..Request::default() })
    }

    pub fn collect_young(&mut self) -> Collection {
        self.collect(Request::default())
    }

    pub fn collect_full(&mut self) -> Collection {
        self.collect_scope(Scope::Full)
    }

    /// Does a slice of the cycle's work, or makes the pause that it wants. False means that there is no cycle.
    pub fn work(&mut self) -> bool {
        let progress = self.slice();
        match progress {
            Progress::WantsPause(_) => _ = self.collect_young(),
            Progress::Waiting => std::thread::yield_now(),
            Progress::Touch(ref range) => self.heap.touch(range.clone()),
            Progress::Worked | Progress::Idle => {}
        }
        progress != Progress::Idle
    }

    pub fn slice(&self) -> Progress {
        // SAFETY: this is the only thread that makes pauses.
        unsafe { self.heap.work(self.roots.classes()) }
    }

    /// Ends the cycle that is under way, and runs a whole one.
    pub fn run_cycle(&mut self, scope: Scope) {
        while self.work() {}
        self.collect_scope(scope);
        while self.work() {}
    }

    pub fn finish_cycle(&mut self) {
        let cycles = self.heap.finished_cycles();
        while self.heap.finished_cycles() == cycles && self.work() {}
    }

    /// `None` stands for `OutOfMemoryError`.
    #[inline]
    pub fn allocate(&mut self, shape: &Shape, size: usize, pinned: bool) -> Option<ObjPtr> {
        let attempt = |vm: &Self| match pinned {
            true => vm.heap.allocate_pinned(size),
            false => vm
                .tlab
                .bump(encoding::align(size))
                .or_else(|| vm.heap.allocate(&vm.tlab, size, shape.kind != ShapeKind::PrimitiveArray)),
        };
        let mut request = Request { needed: size, pinned, ..Request::default() };
        let object = match attempt(self) {
            Some(object) => object,
            None => loop {
                match self.collect(request).verdict {
                    Verdict::Fits => break attempt(self).expect("the collection made room"),
                    Verdict::Wait => self.finish_cycle(),
                    Verdict::Exhausted => return None,
                }
                request.waits += 1;
            },
        };
        set_shape(object, shape);
        Some(object)
    }

    pub fn new_node(&mut self, value: u32) -> Option<ObjPtr> {
        let node = self.allocate(self.node, self.node.aligned_size(), false)?;
        write(node, VALUE, value);
        Some(node)
    }

    pub fn new_array(&mut self, shape: &Shape, length: usize) -> Option<ObjPtr> {
        let array = self.allocate(shape, shape.array_size(length as u32), false)?;
        write(array, LENGTH_OFFSET, length as u32);
        Some(array)
    }

    /// A mirror with `statics` references, and one primitive word after them.
    pub fn new_mirror(&mut self, statics: usize) -> Option<ObjPtr> {
        let size = STATICS + statics * REF_SIZE + 4;
        let mirror = self.allocate(self.mirror, size, true)?;
        write(mirror, MIRROR_SIZE_OFFSET, size as u32);
        write(mirror, MIRROR_STATIC_REFS_OFFSET, statics as u32);
        Some(mirror)
    }

    /// Puts a new node into a register.
    pub fn set_node(&mut self, register: usize, value: u32) {
        let node = self.new_node(value).unwrap();
        self.set(register, node);
    }

    /// Adds a node to the list in a register, unless memory is exhausted.
    pub fn prepend(&mut self, register: usize, value: u32) -> Option<()> {
        let node = self.new_node(value)?;
        self.store(node, LEFT, self.roots.registers[register]);
        self.set(register, node);
        Some(())
    }

    pub fn count_objects(&self) -> usize {
        let mut count = 0;
        let _stopped = self.safepoint.write();
        // SAFETY: other threads are kept out.
        unsafe { self.heap.for_each_object(|_| count += 1) };
        count
    }
}

pub fn set_slot(slot: Slot, object: Option<ObjPtr>) {
    // SAFETY: the tests pass valid objects, and slots that they own.
    unsafe { slot.set(object) }
}
