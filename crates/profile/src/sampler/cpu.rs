//! Samples of processor time. Each thread has a timer on its own clock, whose signal stops it at any instruction.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};

use jvm_runtime::events::{self, Event, EventKind};
use jvm_runtime::library::Attached;
use jvm_runtime::meta::THREAD;
use jvm_runtime::{KnownField, Thread, flags};
use jvm_sys::signal::Info;
use jvm_sys::{Clock, Context, CpuTimer, Semaphore};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::{MOST_CALLS, Stack, on_this_thread};

pub(crate) static THREAD_ID: KnownField<i64> = KnownField::new(&THREAD, "tid");

const SHORTEST_PERIOD: Duration = Duration::from_millis(1);
/// The slots are emptied once in so many periods.
const PERIODS_PER_ROUND: u32 = 8;
const SLOTS_PER_PROCESSOR: usize = 4 * PERIODS_PER_ROUND as usize;
const STACK_SIZE: usize = 1 << 20;

pub(crate) struct Sample {
    pub(crate) time: Instant,
    /// The processor time that it stands for.
    pub(crate) weight: Duration,
    /// The system's number and name for the thread.
    pub(crate) carrier: i32,
    pub(crate) carrier_name: [u8; 16],
    /// The id of the virtual thread that it was running.
    pub(crate) virtual_thread: Option<i64>,
    /// The instruction, unless it was in compiled Java code.
    pub(crate) pc: Option<usize>,
    /// Whether the thread was away from the heap: in C code, or in the system.
    pub(crate) is_aside: bool,
    /// Whether the walk failed, so that outer calls are missing.
    pub(crate) is_broken: bool,
    pub(crate) stack: Stack,
}

/// One who takes samples. It gets them on a running thread, at the shortest period that any client wants.
pub(crate) struct Client {
    take: fn(&Thread, &Sample),
    /// In nanoseconds. Zero is off.
    period: AtomicU64,
}

/// Handlers and emptiers only ever try the lock, so that neither waits for the other in the kernel.
struct Slot {
    is_full: AtomicBool,
    sample: Mutex<Sample>,
}

struct Timers {
    clients: Vec<&'static Client>,
    /// By the system's number for the thread.
    running: FxHashMap<i32, CpuTimer>,
}

static SLOTS: OnceLock<Box<[Slot]>> = OnceLock::new();
/// The period of the timers, in nanoseconds. Zero is off.
static PERIOD: AtomicU64 = AtomicU64::new(0);
static THREAD_ID_OFFSET: AtomicUsize = AtomicUsize::new(0);
static TIMERS: Mutex<Timers> =
    Mutex::new(Timers { clients: Vec::new(), running: FxHashMap::with_hasher(rustc_hash::FxBuildHasher) });

impl Client {
    pub(crate) const fn new(take: fn(&Thread, &Sample)) -> Client {
        Client { take, period: AtomicU64::new(0) }
    }

    pub(crate) fn period(&self) -> Duration {
        Duration::from_nanos(self.period.load(Relaxed))
    }

    /// Asks for a sample in each `period` of a thread's processor time, or for none if that is zero.
    pub(crate) fn set_period(&'static self, thread: &mut Thread, period: Duration) {
        let period = if period.is_zero() { period } else { period.max(SHORTEST_PERIOD) };
        if period == self.period() {
            return;
        }
        let woken = prepare();
        hand_over(thread);
        thread.stop_the_world(|_, threads| {
            let timers = &mut *TIMERS.lock();
            self.period.store(period.as_nanos().try_into().unwrap_or(u64::MAX), Relaxed);
            timers.clients.retain(|&client| !std::ptr::eq(client, self));
            timers.clients.extend((!period.is_zero()).then_some(self));
            let shortest = timers.clients.iter().map(|client| client.period.load(Relaxed)).min().unwrap_or(0);
            if PERIOD.swap(shortest, Relaxed) != shortest {
                timers.running.clear();
                for thread in threads {
                    timers.start(thread.carrier().usage.cpu_clock);
                }
            }
        });
        woken.post();
    }
}

impl Timers {
    fn start(&mut self, clock: Clock) {
        let period = PERIOD.load(Relaxed);
        if period != 0 && !self.running.contains_key(&clock.thread_id()) {
            // A thread that lives for less than a period has its fair chance of a sample.
            let [first, period] = [fastrand::u64(1..=period), period].map(Duration::from_nanos);
            self.running.extend(CpuTimer::start(clock, first, period).map(|timer| (clock.thread_id(), timer)));
        }
    }
}

/// Makes the slots, the handler and the thread that empties the slots. Gives what wakes that thread.
fn prepare() -> &'static Semaphore {
    static WOKEN: OnceLock<&Semaphore> = OnceLock::new();
    WOKEN.get_or_init(|| {
        THREAD_ID_OFFSET.store(THREAD_ID.offset(), Relaxed);
        let count = SLOTS_PER_PROCESSOR * flags().processor_count().max(jvm_sys::machine::processors(false));
        SLOTS.get_or_init(|| (0..count).map(|_| Slot::new()).collect());
        // SAFETY: the handler allocates nothing and waits for nothing.
        unsafe { CpuTimer::set_handler(on_signal) };
        let kinds = [EventKind::CarrierArrived, EventKind::CarrierLeaving, EventKind::Unloading];
        events::listen(&kinds, |event| match *event {
            Event::CarrierArrived { thread } => TIMERS.lock().start(thread.carrier().usage.cpu_clock),
            Event::CarrierLeaving { thread } => {
                TIMERS.lock().running.remove(&thread.carrier().usage.cpu_clock.thread_id());
            }
            _ => on_this_thread(hand_over),
        });
        let woken = Semaphore::leak();
        let serve = move || {
            let Some(mut thread) = Attached::new() else { return };
            loop {
                match Duration::from_nanos(PERIOD.load(Relaxed)) {
                    Duration::ZERO => thread.aside(|| woken.wait()),
                    period => {
                        thread.aside(|| woken.wait_at_most(period.min(Duration::from_millis(50)) * PERIODS_PER_ROUND))
                    }
                }
                hand_over(&thread);
            }
        };
        if let Err(error) = jvm_sys::thread::spawn("sampler", STACK_SIZE, serve) {
            jvm_runtime::base::log::warn(
                "os,thread",
                &format!("Samples will be lost, as no thread could be started: {error}"),
            );
        }
        woken
    })
}

impl Slot {
    fn new() -> Slot {
        let sample = Sample {
            time: Instant::now(),
            weight: Duration::ZERO,
            carrier: 0,
            carrier_name: [0; _],
            virtual_thread: None,
            pc: None,
            is_aside: false,
            is_broken: false,
            stack: Stack { calls: Vec::with_capacity(MOST_CALLS), is_truncated: false },
        };
        Slot { is_full: AtomicBool::new(false), sample: Mutex::new(sample) }
    }
}

extern "C" fn on_signal(_: i32, info: &Info, context: &mut Context) {
    let (Some(periods), Some(thread), Some(slots)) = (info.periods(), Thread::current(), SLOTS.get()) else { return };
    // SAFETY: it is the calling thread, whose state is all in cells.
    let thread = unsafe { thread.as_ref() };
    let is_free = |slot: &&Slot| !slot.is_full.load(Acquire);
    let claimed =
        slots.iter().filter(is_free).find_map(|slot| Some((slot, slot.sample.try_lock().filter(|_| is_free(&slot))?)));
    let Some((slot, mut sample)) = claimed else { return };
    sample.stack.calls.clear();
    sample.stack.is_truncated = false;
    let outcome = thread.visit_interrupted_calls(context, &mut |call| sample.stack.add(call, MOST_CALLS));
    sample.time = Instant::now();
    sample.weight = Duration::from_nanos(PERIOD.load(Relaxed)).saturating_mul(periods);
    (sample.carrier, sample.carrier_name) = (jvm_sys::thread::id(), jvm_sys::thread::name());
    (sample.is_broken, sample.is_aside) = (outcome.is_err(), outcome.is_ok() && !thread.carrier().is_running());
    sample.pc = (outcome != Ok(true)).then(|| context.pc());
    let object = thread.current_object().filter(|_| thread.is_virtual());
    // SAFETY: the address is in the heap. If a collection is moving the object just now, the number may be wrong.
    sample.virtual_thread = object.map(|object| unsafe { object.load(THREAD_ID_OFFSET.load(Relaxed)) });
    slot.is_full.store(true, Release);
}

/// Gives the clients the samples that have been taken so far.
pub(crate) fn hand_over(thread: &Thread) {
    static EMPTYING: Mutex<()> = Mutex::new(());
    let Some(slots) = SLOTS.get() else { return };
    let (_emptying, clients) = (EMPTYING.lock(), TIMERS.lock().clients.clone());
    for slot in slots.iter().filter(|slot| slot.is_full.load(Acquire)) {
        let sample = loop {
            match slot.sample.try_lock() {
                Some(sample) => break sample,
                None => std::thread::yield_now(),
            }
        };
        for client in &clients {
            (client.take)(thread, &sample);
        }
        slot.is_full.store(false, Release);
    }
}
