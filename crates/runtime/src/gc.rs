//! The VM's side of garbage collection: roots, what classes keep alive, and what dies with them.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use jvm_heap::{Collection, ObjPtr, Request, SoftClock, Tlab, Visitor, World};
use parking_lot::{Condvar, Mutex};

use crate::monitor::BusyMonitors;
use crate::{ClassRef, KnownClass, KnownField, Local, Obj, Thread, vm};

/// In stress mode, every this many collections one is full.
const STRESS_FULL_INTERVAL: u32 = 32;
/// How long a thread that finds the heap full waits for the end of another's critical section, which may be waiting for it.
const PATIENCE_WITH_CRITICAL_SECTIONS: Duration = Duration::from_secs(10);
const ALLOCATION: &str = "Allocation Failure";

pub(crate) static SOFT_REFERENCE: KnownClass = KnownClass::new("java/lang/ref/SoftReference");
/// The time of the last collection, which `SoftReference.get` copies into its reference.
static SOFT_CLOCK: KnownField<i64> = KnownField::new(&SOFT_REFERENCE, "clock");
static SOFT_TIMESTAMP: KnownField<i64> = KnownField::new(&SOFT_REFERENCE, "timestamp");
const DEFAULT_SOFT_MILLIS_PER_MEGABYTE: u32 = 1000;

#[derive(Default)]
pub(crate) struct Collector {
    /// The `Reference`s that wait for the library's handler thread.
    pending: AtomicU32,
    pending_lock: Mutex<()>,
    pending_grew: Condvar,
    stress_collections: AtomicU32,
    pressure: Mutex<crate::pressure::Pressure>,
}

struct Stopped<'a> {
    threads: &'a [&'a Thread],
    monitors: BusyMonitors,
    suspended: crate::continuation::SuspendedRoots,
    dead: Vec<ClassRef>,
}

impl Thread {
    /// A full collection. The cause is for logs and notifications, in HotSpot's words.
    pub fn collect_garbage(&mut self, cause: &'static str) {
        self.stop_the_world(|threads| collect(threads, Request { full: true, ..Request::default() }, cause));
    }

    /// Calls `visit` on every live object, with the world stopped.
    pub fn for_each_object(&mut self, mut visit: impl FnMut(Obj<'_>)) {
        self.inspect_heap(|heap| heap.for_each_object(&mut visit));
    }

    /// A full collection that also clears soft references: the last resort before an `OutOfMemoryError`.
    pub(crate) fn collect_all_garbage(&mut self, cause: &'static str) {
        self.stop_the_world(|threads| {
            collect(threads, Request { full: true, clear_soft: true, ..Request::default() }, cause)
        });
    }

    /// Collects, and makes the `attempt` before any other thread can take the room.
    pub(crate) fn collect_and_retry(
        &mut self,
        request: Request,
        attempt: impl Fn(&Thread) -> Option<ObjPtr>,
    ) -> Option<ObjPtr> {
        if self.out_of_memory.get() {
            return None;
        }
        let overdue = || vm().heap.allocate_overdue(request.needed, request.pinned);
        if self.forbids_moving() {
            return overdue();
        }
        let (id, start) = (self.id, Instant::now());
        loop {
            let (memory, is_put_off) = self.stop_the_world(|threads| {
                let own = threads.iter().find(|thread| thread.id == id).expect("the caller is listed");
                // Another thread may have collected while this one waited its turn.
                if let Some(memory) = attempt(own) {
                    return (Some(memory), false);
                }
                match collect(threads, request, ALLOCATION) {
                    Some(collection) => (collection.satisfied.then(|| attempt(own)).flatten(), false),
                    None => (overdue(), true),
                }
            });
            if memory.is_some() || !is_put_off || start.elapsed() > PATIENCE_WITH_CRITICAL_SECTIONS {
                return memory;
            }
            self.parked(|| std::thread::sleep(Duration::from_millis(1)));
        }
    }

    /// Whether the thread is in the VM while its C code holds the address of an array, which JNI forbids.
    fn forbids_moving(&self) -> bool {
        self.with_carriers().any(|thread| thread.calls_from_critical.get() != 0)
    }

    /// In stress mode, counts an allocation and collects if it is time.
    pub(crate) fn stress_point(&mut self) {
        let Some(interval) = vm().options.gc_stress_interval.filter(|_| vm().is_booted()) else { return };
        let (count, end) = self.stress.get();
        self.stress.set(((count + 1) % interval, end));
        if count + 1 == interval {
            let full = vm().collector.stress_collections.fetch_add(1, Ordering::Relaxed) % STRESS_FULL_INTERVAL == 1;
            self.stop_the_world(|threads| collect(threads, Request { full, ..Request::default() }, ALLOCATION));
        }
    }

    /// Stress mode keeps the allocation buffer looking full, so that every allocation reaches the runtime. This gives
    /// `with` the true one.
    pub(crate) fn with_open_tlab<R>(&self, with: impl FnOnce(&Tlab) -> R) -> R {
        let with = |tlab: &Tlab| {
            let room = || tlab.end.get() - tlab.top.get();
            let (before, result) = (room(), with(tlab));
            self.usage.granted.update(|granted| granted.wrapping_add(room()).wrapping_sub(before));
            result
        };
        if vm().options.gc_stress_interval.is_none() {
            return with(&self.tlab);
        }
        let (count, end) = self.stress.get();
        self.tlab.end.set(end);
        let result = with(&self.tlab);
        self.stress.set((count, self.tlab.end.replace(self.tlab.top.get())));
        result
    }

    pub fn has_pending_references(&self) -> bool {
        vm().collector.pending.load(Ordering::Relaxed) != 0
    }

    pub fn take_pending_references(&self) -> Option<Local> {
        let head = ObjPtr::decode(vm().collector.pending.swap(0, Ordering::Relaxed))?;
        // SAFETY: the word was a root until just now.
        Some(self.local(unsafe { Obj::new(head) }))
    }

    pub fn wait_for_pending_references(&mut self) {
        let collector = &vm().collector;
        let is_empty = |(): &mut ()| collector.pending.load(Ordering::Relaxed) == 0;
        self.parked(|| collector.pending_grew.wait_while(&mut collector.pending_lock.lock(), is_empty));
    }

    pub(crate) fn visit(&self, visitor: &mut dyn Visitor) {
        for root in [&self.object, &self.current, &self.scoped_values, &self.mount.continuation] {
            visitor.wide(root.as_ptr());
        }
        visitor.wide(self.exception.as_ptr());
        self.handles.visit(visitor);
        self.locks.visit(visitor);
        self.visit_frames(visitor);
    }
}

/// `None` means that a critical section has put the collection off.
pub(crate) fn collect(threads: &[&Thread], request: Request, cause: &'static str) -> Option<Collection> {
    let vm = vm();
    threads.iter().for_each(|thread| thread.with_open_tlab(|tlab| vm.heap.retire(tlab)));
    if threads.iter().any(|thread| thread.forbids_moving()) {
        return None;
    }
    let (start, before) = (vm.started.elapsed(), vm.heap.stats());
    let pressure = (!request.full).then(|| vm.collector.pressure.lock().cause(&before)).flatten();
    let (request, cause) = pressure.map_or((request, cause), |cause| (Request { full: true, ..request }, cause));
    let mut world =
        Stopped { threads, monitors: vm.monitors.deflate(), suspended: Default::default(), dead: Vec::new() };
    // SAFETY: every thread is stopped, with its buffer retired.
    let collection = unsafe { vm.heap.collect(request, &mut world) };
    vm.monitors.restore(world.monitors);
    vm.code.sweep(collection.full);
    vm.stacks.trim(collection.full);
    if collection.full {
        vm.collector.pressure.lock().collected_all();
        jvm_sys::allocator::fill_reserve();
        vm.strings.sweep();
        crate::define::unload(&world.dead);
    }
    if collection.pending {
        let _lock = vm.collector.pending_lock.lock();
        vm.collector.pending_grew.notify_all();
    }
    let (full, end, after) = (collection.full, vm.started.elapsed(), vm.heap.stats());
    if let Some(statics) = soft_reference_statics() {
        statics.set(&SOFT_CLOCK, end.as_millis() as i64);
    }
    vm.collections.lock().add(crate::usage::CollectionRecord { full, cause, start, end, before, after });
    report(&collection, cause);
    if full {
        crate::witness::tell(|witness| witness.collected(threads));
    }
    Some(collection)
}

/// Before the library is up, the class may be missing or half made.
fn soft_reference_statics() -> Option<Obj<'static>> {
    let class = vm().is_booted().then(|| SOFT_REFERENCE.loaded())??;
    // SAFETY: the mirror of a boot class neither moves nor dies.
    Some(unsafe { Obj::new(class.mirror()) })
}

fn report(&Collection { full, before, after, committed, pause, .. }: &Collection, cause: &str) {
    tracing::debug!(full, before, after, ?pause, "collected");
    if vm().collections.lock().is_verbose() {
        let kind = if full { "Full" } else { "Young" };
        let ([before, after, committed], pause) =
            ([before, after, committed].map(|size| size >> 20), pause.as_secs_f64() * 1e3);
        let line = format_args!("Pause {kind} ({cause}) {before}M->{after}M({committed}M) {pause:.3}ms");
        vm().options.gc_log.line("gc", line);
    }
}

impl World for Stopped<'_> {
    fn roots(&mut self, visitor: &mut dyn Visitor) {
        self.threads.iter().flat_map(|thread| thread.with_carriers()).for_each(|thread| thread.visit(visitor));
        self.suspended.visit(visitor);
        self.monitors.visit(visitor);
        if visitor.is_full() && visitor.is_marking() {
            let permanent = vm().classes.lock().permanent.clone();
            permanent.iter().for_each(|class| visitor.wide(class.mirror.as_ptr()));
        }
    }

    fn mirror_marked(&mut self, mirror: ObjPtr, visitor: &mut dyn Visitor) {
        // SAFETY: nothing moves during marking.
        let Some(class) = unsafe { Obj::new(mirror) }.as_class() else { return };
        if !class.is_permanent() {
            let related = class.superclass().into_iter().chain(class.interfaces()).chain(class.array_class());
            let host = class.definition().hidden().and_then(|hidden| hidden.nest_host.as_ref()).map(ClassRef::of);
            related.chain(host).for_each(|related| related.visit_mirror(visitor));
        }
        class.later_versions().iter().chain([&class]).for_each(|version| version.linkage.lock().visit(visitor));
    }

    fn dependent_roots(&mut self, is_live: &dyn Fn(ObjPtr) -> bool, visitor: &mut dyn Visitor) -> bool {
        self.suspended.visit_reached(is_live, visitor)
    }

    fn marked(&mut self, is_live: &dyn Fn(ObjPtr) -> bool) {
        self.suspended.drop_unreached();
        let mut classes = vm().classes.lock();
        self.dead.extend(classes.unloadable.extract_if(.., |class| !is_live(class.mirror())));
        self.dead.iter().for_each(|class| class.dead.store(true, Ordering::Relaxed));
    }

    fn pending_list(&mut self) -> *mut u32 {
        vm().collector.pending.as_ptr()
    }

    fn soft_clock(&self) -> Option<SoftClock> {
        let now = soft_reference_statics()?.get(&SOFT_CLOCK);
        let millis_per_free_megabyte =
            vm().options.soft_millis_per_megabyte.unwrap_or(DEFAULT_SOFT_MILLIS_PER_MEGABYTE);
        Some(SoftClock { timestamp_offset: SOFT_TIMESTAMP.offset(), now, millis_per_free_megabyte })
    }
}

impl ClassRef {
    /// Keeps the class alive. Only for the marking pass.
    pub(crate) fn visit_mirror(self, visitor: &mut dyn Visitor) {
        if !self.is_permanent() {
            visitor.wide(self.mirror.as_ptr());
        }
    }
}
