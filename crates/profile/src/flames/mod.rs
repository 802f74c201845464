//! `--profile` and `VM.profile`: flame graphs of processor time, allocation and waits for locks, on one page.

mod page;
mod symbols;
mod tree;

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Once;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use jvm_runtime::events::{self, Event, EventKind};
use jvm_runtime::{ClassRef, Thread};
use parking_lot::Mutex;

use self::tree::{Graph, Profile, Tip};
use crate::sampler::allocation::Meter;
use crate::sampler::cpu::{self, Client, Sample};
use crate::sampler::{MOST_CALLS, Stack, awaited_lock, system_name};

const PERIOD: Duration = Duration::from_millis(5);
const BYTES_PER_SAMPLE: usize = 512 << 10;
/// Shorter waits are added up, and the one that reaches this stands for them.
const SHORTEST_WAIT: Duration = Duration::from_micros(200);

static CLIENT: Client = Client::new(add_sample);
/// The profiles that are being made, each with its number.
static PROFILES: Mutex<Vec<(u64, Profile)>> = Mutex::new(Vec::new());
/// The number of the oldest profile since there last was none, or zero.
static FIRST: AtomicU64 = AtomicU64::new(0);

/// Profiles the program from now on, and writes the page when it ends.
pub(crate) fn profile_until_exit(thread: &mut Thread, path: &'static Path) -> Result<(), String> {
    let file = File::create(path).map_err(|error| cannot_write(path, &error))?;
    let number = begin(thread);
    events::listen(&[EventKind::Exiting], move |event| {
        if let Event::Exiting { thread } = event
            && let Err(error) = finish(thread, number, &file)
        {
            eprintln!("warning: {}", cannot_write(path, &error));
        }
    });
    Ok(())
}

/// Profiles the program for so long, and writes the page.
pub fn profile_for(thread: &mut Thread, path: &Path, duration: Duration) -> Result<(), String> {
    let file = thread.aside(|| File::create(path)).map_err(|error| cannot_write(path, &error))?;
    let number = begin(thread);
    thread.aside(|| std::thread::sleep(duration));
    finish(thread, number, &file).map_err(|error| cannot_write(path, &error))
}

fn cannot_write(path: &Path, error: &io::Error) -> String {
    format!("Could not write the profile {}: {error}", path.display())
}

fn begin(thread: &mut Thread) -> u64 {
    static LISTENING: Once = Once::new();
    static NEXT: AtomicU64 = AtomicU64::new(1);
    let number = NEXT.fetch_add(1, Relaxed);
    {
        let mut profiles = PROFILES.lock();
        profiles.push((number, Profile::new()));
        let _ = FIRST.compare_exchange(0, number, Relaxed, Relaxed);
    }
    CLIENT.set_period(thread, PERIOD);
    // The sampler must hear of unloading first, as it hands over samples that name the classes.
    LISTENING.call_once(|| {
        _ = events::listen(&[EventKind::BufferOverflowed, EventKind::Waited, EventKind::Unloading], hear)
    });
    number
}

/// It does nothing for a profile that has been finished before.
fn finish(thread: &mut Thread, number: u64, mut file: &File) -> io::Result<()> {
    cpu::hand_over(thread);
    let mut profiles = PROFILES.lock();
    let Some((_, profile)) = profiles.extract_if(.., |it| it.0 == number).next() else { return Ok(()) };
    if profiles.is_empty() {
        FIRST.store(0, Relaxed);
    }
    drop(profiles);
    // Another profile may begin while the timers are being stopped.
    while let period = if FIRST.load(Relaxed) == 0 { Duration::ZERO } else { PERIOD }
        && period != CLIENT.period()
    {
        CLIENT.set_period(thread, period);
    }
    thread.aside(|| file.write_all(page::render(&profile).as_bytes()))
}

fn add_sample(_: &Thread, sample: &Sample) {
    let root = match sample.is_broken {
        true => Some("[stack not readable]".into()),
        false => sample.stack.calls.is_empty().then(|| format!("[{} thread]", system_name(&sample.carrier_name))),
    };
    let tip = sample.pc.map_or(Tip::None, Tip::Instruction);
    add(Graph::Cpu, root.as_deref(), &sample.stack, tip, sample.weight.as_nanos() as u64);
}

fn hear(event: &mut Event<'_>) {
    thread_local! {
        static METER: Meter = const { Meter::new() };
        static UNREPORTED: Cell<Duration> = const { Cell::new(Duration::ZERO) };
    }
    let add_here = |graph, thread: &Thread, class: ClassRef, weight: u64| {
        add(graph, None, &Stack::of(thread, MOST_CALLS, |_| false), Tip::Class(class), weight);
    };
    match (&*event, FIRST.load(Relaxed)) {
        (_, 0) => {}
        (&Event::BufferOverflowed { thread, class, size, .. }, period) => {
            let weight = METER.with(|meter| meter.weigh(thread, size, period, BYTES_PER_SAMPLE));
            if weight != 0 {
                add_here(Graph::Allocation, thread, class, weight as u64);
            }
        }
        (&Event::Waited { ref thread, wait, since }, _) => {
            let Some((class, since)) = awaited_lock(thread, wait).zip(since) else { return };
            UNREPORTED.set(UNREPORTED.get() + since.elapsed());
            if UNREPORTED.get() >= SHORTEST_WAIT {
                add_here(Graph::Locks, thread, class, UNREPORTED.take().as_nanos() as u64);
            }
        }
        _ => {
            for (_, profile) in &mut *PROFILES.lock() {
                profile.forget_methods();
            }
        }
    }
}

fn add(graph: Graph, root: Option<&str>, stack: &Stack, tip: Tip, weight: u64) {
    for (_, profile) in &mut *PROFILES.lock() {
        profile.add(graph, root, stack, tip, weight);
    }
}
