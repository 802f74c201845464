//! The events that happen in the VM: samples, collections, classes, compilations and threads.

use std::cell::{Cell, RefCell};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI64, AtomicU32, AtomicU64};
use std::time::{Duration, Instant};

use jvm_heap::{Pause, Stats};
use jvm_runtime::events::{self, CollectionRecord, Event, EventKind};
use jvm_runtime::thread::Tier;
use jvm_runtime::{ClassRef, Thread, link, vm};
use parking_lot::Mutex;

use super::event::{wanted, wanted_since};
use super::settings::{self, STACK_DEPTH};
use super::tape::{TAPE, Value};
use super::threads::{self, Description};
use super::{schema, waits};
use crate::sampler::allocation::Meter;
use crate::sampler::cpu::{self, Client, Sample};
use crate::sampler::{Stack, on_this_thread};

pub(super) const YOUNG_COLLECTOR: &str = "G1New";
pub(super) const OLD_COLLECTOR: &str = "G1Old";
const BYTES_PER_SAMPLE: usize = 128 << 10;

/// One of the events that samples of processor time become.
pub(super) struct SampleKind {
    pub(super) name: &'static str,
    /// In nanoseconds. Zero is off.
    period: AtomicU64,
    /// The processor time that no event stands for yet.
    unreported: AtomicU64,
}

pub(super) static SAMPLE_KINDS: [SampleKind; 3] = {
    const fn kind(name: &'static str) -> SampleKind {
        SampleKind { name, period: AtomicU64::new(0), unreported: AtomicU64::new(0) }
    }
    [kind("jdk.ExecutionSample"), kind("jdk.NativeMethodSample"), kind("jdk.CPUTimeSample")]
};

static CLIENT: Client = Client::new(write_sample);
pub(super) static UNLOADED_EVENT_CLASSES: AtomicI64 = AtomicI64::new(0);
/// Counts the times that recording has begun.
pub(super) static BEGINNINGS: AtomicU64 = AtomicU64::new(0);
pub(super) static ALLOCATION_THROTTLE: Mutex<Throttle> = Mutex::new(Throttle::OFF);

/// Lets through so many events in a period. What one period leaves unused may come in a burst.
pub(super) struct Throttle {
    /// The period, and the part of it that an event costs.
    limit: Option<(Duration, Duration)>,
    /// The time up to which the allowance is used, since the VM started.
    spent_until: Option<Duration>,
}

impl Throttle {
    const OFF: Throttle = Throttle { limit: None, spent_until: None };

    /// A negative count is no limit.
    pub(super) fn new(count: i64, period: Duration) -> Throttle {
        let cost = u32::try_from(count).ok().map(|count| period.checked_div(count).unwrap_or(Duration::MAX));
        Throttle { limit: cost.map(|cost| (period, cost)), spent_until: None }
    }

    fn admits(&mut self, now: Duration) -> bool {
        let Some((period, cost)) = self.limit else { return true };
        let until = self.spent_until.map_or(now, |until| until.max(now)).saturating_add(cost);
        let is_admitted = until <= now.saturating_add(period);
        self.spent_until = if is_admitted { Some(until) } else { self.spent_until };
        is_admitted
    }
}

impl SampleKind {
    pub(super) fn set_period(&self, thread: &mut Thread, period: Duration) {
        cpu::hand_over(thread);
        self.period.store(period.as_nanos().try_into().unwrap_or(u64::MAX), Relaxed);
        if let Some(settings) = schema::named(self.name).and_then(|of| settings::of(of.id)) {
            settings.is_enabled.store(!period.is_zero(), Relaxed);
        }
        let shortest = SAMPLE_KINDS.iter().map(|kind| kind.period.load(Relaxed)).filter(|&period| period != 0).min();
        CLIENT.set_period(thread, Duration::from_nanos(shortest.unwrap_or(0)));
    }

    /// Whether a sample makes an event, as the timers may run faster than this kind wants.
    fn is_due(&self, sample: &Sample) -> bool {
        let (period, time) =
            (self.period.load(Relaxed), self.unreported.load(Relaxed) + sample.weight.as_nanos() as u64);
        self.unreported.store(time.checked_rem(period).unwrap_or(0), Relaxed);
        period != 0 && time >= period
    }
}

/// Call it once.
pub(super) fn listen(thread: &mut Thread) {
    use EventKind::*;
    let kinds = [BufferOverflowed, Waited, Collected, Compilation, Class, Unloading, ThreadBegun, CarrierLeaving];
    events::listen(&kinds, |event| match *event {
        Event::BufferOverflowed { thread, class, size, new_buffer } => allocated(thread, class, size, new_buffer),
        Event::Waited { ref thread, wait, since: Some(since) } => waits::record(thread, wait, since),
        Event::Collected { record, .. } => on_this_thread(|thread| collected(thread, record)),
        Event::Compilation { .. } => compiled(event),
        Event::Class { step } => class_step(step),
        Event::Unloading { classes } => on_this_thread(|thread| unloading(thread, classes)),
        Event::ThreadBegun { ref thread } => arrived(thread),
        Event::CarrierLeaving { thread } if thread.object().is_some() => leaving(thread),
        _ => {}
    });
    thread.stop_the_world(|own, all| {
        let describe = |other: &&Thread| Some(Description::of(own, other.object()?, threads::system_id(other)));
        TAPE.lock().threads.extend(all.iter().filter_map(describe).map(|it| (it.system_id, it)));
    });
}

fn arrived(thread: &Thread) {
    let description = Description::of_calling(thread);
    if let Some(event) = wanted("jdk.ThreadStart") {
        event.write(thread, &[("thread", Value::Thread(&description))]);
    }
    TAPE.lock().threads.insert(description.system_id, description);
}

fn leaving(thread: &Thread) {
    cpu::hand_over(thread);
    if let Some(event) = wanted("jdk.ThreadEnd") {
        event.write(thread, &[("thread", Value::Thread(&Description::of_calling(thread)))]);
    }
    let tape = &mut *TAPE.lock();
    tape.threads.remove(&threads::system_id(thread));
    tape.excluded.remove(&threads::current_id(thread));
}

fn write_sample(thread: &Thread, sample: &Sample) {
    let Some(top) = sample.stack.calls.first().filter(|_| !sample.is_broken) else { return };
    let [java, native, any] = &SAMPLE_KINDS;
    for kind in [if top.tier == Tier::Native && sample.is_aside { native } else { java }, any] {
        let Some(event) = kind.is_due(sample).then(|| wanted(kind.name)).flatten() else { continue };
        let description = {
            let tape = TAPE.lock();
            let virtual_thread = sample.virtual_thread.map(|id| Description::of_virtual(id as u64));
            virtual_thread
                .or_else(|| tape.threads.get(&sample.carrier).cloned())
                .filter(|it| !tape.excluded.contains(&it.id))
        };
        let Some(description) = description else { return };
        let (calls, depth) = (&sample.stack.calls, STACK_DEPTH.load(Relaxed));
        let is_truncated = sample.stack.is_truncated || calls.len() > depth;
        let stack = Stack { calls: calls[..calls.len().min(depth)].to_vec(), is_truncated };
        let fields = [
            ("sampledThread", Value::Thread(&description)),
            ("eventThread", Value::Thread(&description)),
            ("stackTrace", Value::Stack(&stack)),
            ("state", "STATE_RUNNABLE".into()),
            ("samplingPeriod", sample.weight.as_nanos().max(kind.period.load(Relaxed).into()).into()),
        ];
        event.at(sample.time).write(thread, &fields);
    }
}

fn allocated(thread: &Thread, class: ClassRef, size: usize, buffer: Option<usize>) {
    thread_local! {
        static METER: Meter = const { Meter::new() };
        /// The weight of the samples that the throttle has held back.
        static UNREPORTED: Cell<usize> = const { Cell::new(0) };
    }
    let class = ("objectClass", Value::Class(class));
    let name = if buffer.is_some() { "jdk.ObjectAllocationInNewTLAB" } else { "jdk.ObjectAllocationOutsideTLAB" };
    if let Some(event) = wanted(name) {
        event.write(thread, &[class, ("allocationSize", size.into()), ("tlabSize", buffer.into())]);
    }
    let weight = METER.with(|meter| meter.weigh(thread, size, BEGINNINGS.load(Relaxed), BYTES_PER_SAMPLE));
    if weight == 0 {
        return;
    }
    let Some(event) = wanted("jdk.ObjectAllocationSample") else { return UNREPORTED.set(0) };
    UNREPORTED.set(UNREPORTED.get() + weight);
    if ALLOCATION_THROTTLE.lock().admits(vm().started.elapsed()) {
        event.write(thread, &[class, ("weight", UNREPORTED.take().into())]);
    }
}

fn collected(thread: &Thread, record: &CollectionRecord) {
    let CollectionRecord { pause, marking_time, cause, before, after, .. } = *record;
    let (start, end) = (vm().started + record.start, vm().started + record.end);
    let id = ("gcId", (after.young.count + after.cycles.count + after.full.count).saturating_sub(1).into());
    let (collector, particular) = match pause {
        Pause::Full => ("G1Full", "jdk.OldGarbageCollection"),
        Pause::Remark => (OLD_COLLECTOR, "jdk.OldGarbageCollection"),
        Pause::Cards | Pause::Young | Pause::Start | Pause::Mixed => (YOUNG_COLLECTOR, "jdk.YoungGarbageCollection"),
    };
    let write = |name, start, fields: &[_]| {
        if let Some(event) = wanted(name).and_then(|event| event.during(start, end)) {
            event.write(thread, fields);
        }
    };
    let length = (end - start).as_nanos().into();
    let fields =
        [id, ("name", collector.into()), ("cause", cause.into()), ("sumOfPauses", length), ("longestPause", length)];
    write("jdk.GarbageCollection", start, &fields);
    write(particular, start, &[id]);
    if cause == "System.gc()" && matches!(pause, Pause::Full | Pause::Start) {
        write("jdk.SystemGC", start, &[("invokedConcurrent", (pause != Pause::Full).into())]);
    }
    write("jdk.GCPhasePause", start, &[id, ("name", "GC Pause".into())]);
    if let Some(marked_since) = marking_time.filter(|_| pause == Pause::Remark).and_then(|time| end.checked_sub(time)) {
        write("jdk.GCPhaseConcurrent", marked_since, &[id, ("name", "Concurrent Mark".into())]);
    }
    let Some(summary) = wanted("jdk.GCHeapSummary") else { return };
    for (when, time, Stats { used, committed, max, .. }) in [("Before GC", start, before), ("After GC", end, after)] {
        let base = jvm_heap::encoding::heap_base();
        let space = [
            ("start", base.into()),
            ("committedEnd", (base + committed).into()),
            ("committedSize", committed.into()),
            ("reservedEnd", (base + max).into()),
            ("reservedSize", max.into()),
        ];
        let fields = [id, ("when", when.into()), ("heapSpace", Value::Struct(&space)), ("heapUsed", used.into())];
        summary.at(time).write(thread, &fields);
    }
}

fn compiled(event: &Event<'_>) {
    /// That of HotSpot's optimising compiler.
    const LEVEL: i32 = 4;
    static CACHED: AtomicU32 = AtomicU32::new(1 << 30);
    let Event::Compilation { thread, method, is_loop, number, started, outcome } = *event else { return };
    let id = ("compileId", number.unwrap_or_else(|| CACHED.fetch_add(1, Relaxed)).into());
    if let Some(event) = wanted_since("jdk.Compilation", started) {
        let fields = [
            id,
            ("compiler", if number.is_some() { "Cranelift" } else { "cache" }.into()),
            ("method", Value::Method(method)),
            ("compileLevel", LEVEL.into()),
            // The JDK spells it so.
            ("succeded", outcome.is_ok().into()),
            ("isOsr", is_loop.into()),
            ("codeSize", outcome.unwrap_or(0).into()),
        ];
        event.write(thread, &fields);
    }
    if let Err(reason) = outcome
        && let Some(event) = wanted("jdk.CompilationFailure")
    {
        event.write(thread, &[id, ("failureMessage", Value::Text(&reason.to_string()))]);
    }
}

fn class_step(step: &jvm_loader::Event<'_>) {
    thread_local!(static LOADS: RefCell<Vec<Instant>> = const { RefCell::new(Vec::new()) });
    match *step {
        jvm_loader::Event::LoadStarted { .. } => _ = LOADS.try_with(|loads| loads.borrow_mut().push(Instant::now())),
        jvm_loader::Event::LoadEnded { loader, class, .. } => {
            let start = LOADS.try_with(|loads| loads.borrow_mut().pop()).ok().flatten();
            if let Some((class, start)) = class.zip(start)
                && let Some(event) = wanted_since("jdk.ClassLoad", start)
            {
                let fields = [
                    ("loadedClass", Value::Class(ClassRef::of(class))),
                    ("definingClassLoader", Value::Loader(class.loader())),
                    ("initiatingClassLoader", Value::Loader(loader)),
                ];
                on_this_thread(|thread| event.write(thread, &fields));
            }
        }
        jvm_loader::Event::Defined { class, .. } if class.file().is_some() => {
            if let Some(event) = wanted("jdk.ClassDefine") {
                let fields = [
                    ("definedClass", Value::Class(ClassRef::of(class))),
                    ("definingClassLoader", Value::Loader(class.loader())),
                ];
                on_this_thread(|thread| event.write(thread, &fields));
            }
        }
        _ => {}
    }
}

fn unloading(thread: &Thread, classes: &[ClassRef]) {
    cpu::hand_over(thread);
    TAPE.lock().forget_methods();
    let event = wanted("jdk.ClassUnload");
    for &class in classes.iter().filter(|class| class.file().is_some()) {
        UNLOADED_EVENT_CLASSES.fetch_add(link::is_event_class(class.definition()).into(), Relaxed);
        let fields = [
            ("unloadedClass", Value::Class(class)),
            ("definingClassLoader", Value::Loader(class.definition().loader())),
        ];
        if let Some(event) = event {
            event.write(thread, &fields);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_throttle_admits_one_periods_events_at_once_and_then_keeps_its_rate() {
        let admitted = |count, milliseconds: u64| {
            let mut throttle = Throttle::new(count, Duration::from_secs(1));
            (0..milliseconds * 10).filter(|tick| throttle.admits(Duration::from_micros(100 * tick + 5))).count()
        };
        assert_eq!([admitted(20, 10), admitted(20, 10_001), admitted(0, 100), admitted(-2, 100)], [20, 220, 0, 1000]);
    }
}
