//! Looking at other threads' stacks, and the thread dump that SIGQUIT prints.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use jvm_runtime::inspect::{OWNER, Owners, PARK_BLOCKER, SYNCHRONIZER, Wait};
use jvm_runtime::memory::max_trace_depth;
use jvm_runtime::meta::THREAD;
use jvm_runtime::thread::{Activation, NAME, STATUS, Status};
use jvm_runtime::{Global, KnownField, Local, Obj, Thread, inspect, library, vm};

pub static JAVA_ID: KnownField<i64> = KnownField::new(&THREAD, "tid");
static PRIORITY: KnownField<i32> = KnownField::new(&THREAD, "priority");

const STATES: [(Status, &str); 7] = [
    (Status::Runnable, "RUNNABLE"),
    (Status::Sleeping, "TIMED_WAITING (sleeping)"),
    (Status::Waiting, "WAITING (on object monitor)"),
    (Status::TimedWaiting, "TIMED_WAITING (on object monitor)"),
    (Status::Parked, "WAITING (parking)"),
    (Status::TimedParked, "TIMED_WAITING (parking)"),
    (Status::Blocked, "BLOCKED (on object monitor)"),
];

/// The `java.lang.Thread` of every platform thread. One is alive as soon as `start` returns, so this gives those that are on
/// their way some time to reach the VM.
pub fn await_arrivals(thread: &mut Thread) -> Vec<Local> {
    const PATIENCE: Duration = Duration::from_millis(200);
    let (since, mark) = (Instant::now(), thread.handle_mark());
    loop {
        let (live, arrived) = (library::census().counts().live, thread.platform_threads());
        if arrived.len() >= live || since.elapsed() > PATIENCE {
            return arrived;
        }
        thread.release_handles(mark);
        thread.aside(|| std::thread::sleep(Duration::from_micros(100)));
    }
}

/// [`Thread::stop_the_world`], once the threads that have been started have arrived.
pub fn stopped<R>(thread: &mut Thread, operation: impl FnOnce(&Thread, &[&Thread]) -> R) -> R {
    thread.scope(|thread| drop(await_arrivals(thread)));
    thread.stop_the_world(operation)
}

/// The frames that a stack trace of a stopped platform thread shows. Handles of `own` keep their classes loaded.
pub fn visible_frames(own: &Thread, other: &Thread, limit: usize) -> Vec<Activation> {
    frames_to_show(own, other.platform_thread(), limit)
}

/// The same for one stack, which may be a virtual thread's.
pub(crate) fn frames_to_show(own: &Thread, other: &Thread, limit: usize) -> Vec<Activation> {
    let frames: Vec<_> =
        other.activations().filter(|frame| !frame.method.is_hidden()).take(limit.min(max_trace_depth())).collect();
    for frame in frames.iter().filter(|frame| !frame.method.class().is_permanent()) {
        own.mirror(frame.method.class());
    }
    frames
}

/// The monitors that a stopped thread owns, each with the index of its frame in a stack trace if that is known.
pub fn visible_locks(thread: &Thread) -> Vec<(Option<usize>, Obj<'_>)> {
    let (mut frames, mut passed, mut visible) = (thread.activations(), 0, 0);
    let mut index_of = |depth: usize| {
        let step = depth - std::mem::replace(&mut passed, depth);
        visible += frames.by_ref().take(step).filter(|frame| !frame.method.is_hidden()).count();
        visible
    };
    inspect::locks_by_frame(thread).into_iter().map(|(depth, lock)| (depth.map(&mut index_of), lock)).collect()
}

/// The `java.util.concurrent` locks that have an owner. Finding them takes a full collection.
#[derive(Default)]
pub struct Synchronizers(Vec<Global>);

impl Synchronizers {
    pub fn find(thread: &mut Thread) -> Synchronizers {
        let mut found = Vec::new();
        inspect::for_each_object(thread, |object| {
            if object.is_a(&SYNCHRONIZER) && object.get_ref(&OWNER).is_some() {
                found.push(Global::strong(Some(object)));
            }
        });
        Synchronizers(found)
    }

    /// By the `java.lang.Thread` that owns them now.
    pub fn by_owner<'t>(&self, thread: &'t Thread) -> HashMap<Option<Obj<'t>>, Vec<Obj<'t>>> {
        let mut owned = HashMap::<_, Vec<_>>::new();
        for lock in self.0.iter().filter_map(|lock| lock.get(thread)) {
            owned.entry(lock.get_ref(&OWNER)).or_default().push(lock);
        }
        owned
    }
}

/// Prints a thread dump on standard output.
pub fn print(thread: &mut Thread) {
    let dump = text(thread, false);
    thread.aside(|| jvm_runtime::base::log::print(&dump));
}

/// Every Java thread's state and stack, and any deadlocks, in HotSpot's form.
pub fn text(thread: &mut Thread, with_synchronizers: bool) -> String {
    let [name, version] = ["java.vm.name", "java.vm.version"].map(|key| vm().property(key).unwrap_or_default());
    let synchronizers = if with_synchronizers { Synchronizers::find(thread) } else { Synchronizers::default() };
    let mut text = format!("Full thread dump {name} ({version}):\n\n");
    stopped(thread, |own, threads| {
        // Threads join the VM in whichever order the system runs them.
        let mut threads = threads.to_vec();
        threads.sort_by_key(|other| other.object().map(|object| object.get(&JAVA_ID)));
        let (owners, synchronizers) = (Owners::new(&threads), synchronizers.by_owner(own));
        for other in &threads {
            let Some(description) = describe(other) else { continue };
            text += &description;
            if with_synchronizers {
                let owned = synchronizers.get(&other.object()).into_iter().flatten();
                let owned: String = owned.map(|&lock| format!("\t- {}\n", identify(lock))).collect();
                let owned = if owned.is_empty() { "\t- None\n" } else { &owned };
                text += &format!("   Locked ownable synchronizers:\n{owned}\n");
            }
        }
        text += &describe_deadlocks(&owners);
    });
    text
}

fn describe_deadlocks(owners: &Owners<'_>) -> String {
    let threads = owners.threads;
    let name =
        |index: usize| threads[index].object().and_then(|it| it.get_ref(&NAME)).map(Obj::to_text).unwrap_or_default();
    let (cycles, mut text) = (owners.deadlocks(true), String::new());
    for cycle in &cycles {
        text += "\nFound one Java-level deadlock:\n=============================\n";
        for &index in cycle {
            let Some(Wait { lock, is_monitor, owner: Some(owner) }) = owners.wait_of(threads[index]) else {
                continue;
            };
            let (address, class) = (lock.address(), lock.class());
            let awaited = if is_monitor {
                format!("to lock monitor {address:#018x} (object {address:#018x}, a {class:?})")
            } else {
                format!("for ownable synchronizer {address:#018x}, (a {class:?})")
            };
            text += &format!("\"{}\":\n  waiting {awaited},\n  which is held by \"{}\"\n\n", name(index), name(owner));
        }
        text += &format!("Java stack information for the threads listed above:\n{}\n", "=".repeat(51));
        text.extend(cycle.iter().map(|&index| format!("\"{}\":\n{}", name(index), stack_and_locks(threads[index]))));
    }
    let initializing = jvm_explain::initialization_deadlocks(threads);
    for cycle in &initializing {
        text += &format!("\nFound one class initialization deadlock:\n{}\n{cycle}", "=".repeat(40));
    }
    match cycles.len() + initializing.len() {
        0 => text,
        1 => text + "\nFound 1 deadlock.\n\n",
        count => format!("{text}\nFound {count} deadlocks.\n\n"),
    }
}

fn identify(lock: Obj<'_>) -> String {
    let class = lock.as_class().map(|class| format!(" for {class:?}")).unwrap_or_default();
    format!("<{:#018x}> (a {:?}{class})", lock.address(), lock.class())
}

fn describe(thread: &Thread) -> Option<String> {
    let object = thread.object()?;
    let name = object.get_ref(&NAME).map(Obj::to_text).unwrap_or_default();
    let (id, priority, status) = (object.get(&JAVA_ID), object.get(&PRIORITY), object.get(&STATUS));
    let daemon = if thread.carrier().is_daemon() { " daemon" } else { "" };
    let state = STATES.iter().find(|&&(known, _)| known as i32 == status).map_or("UNKNOWN", |&(_, name)| name);
    let cpu = thread.carrier().usage.cpu_clock.nanoseconds().unwrap_or_default() as f64 / 1e6;
    let (address, os_id) = (std::ptr::from_ref(thread) as usize, thread.carrier().usage.cpu_clock.thread_id());
    let awaits_class = || !jvm_explain::initialization_locks(thread)[0].is_empty();
    let activity = match state.split_once(" (") {
        None if awaits_class() => "in Object.wait()",
        None => "runnable",
        Some(("BLOCKED", _)) => "waiting for monitor entry",
        Some((_, "on object monitor)")) => "in Object.wait()",
        Some(_) => "waiting on condition",
    };
    let page = thread.top_frame().addr() & !(jvm_sys::page_size() - 1);
    let system = format!("os_prio=0 cpu={cpu:.2}ms tid={address:#018x} nid={os_id:#x} {activity}  [{page:#018x}]");
    if let Some(mounted) = thread.current_object().filter(|_| !std::ptr::eq(thread, thread.platform_thread())) {
        let (number, outer, inner) =
            (mounted.get(&JAVA_ID), stack_and_locks(thread.platform_thread()), stack_and_locks(thread));
        let stacks =
            format!("   Carrying virtual thread #{number}\n{outer}   Mounted virtual thread #{number}\n{inner}");
        return Some(format!("\"{name}\" #{id}{daemon} prio={priority} {system}\n{stacks}\n"));
    }
    let stack = stack_and_locks(thread);
    Some(format!("\"{name}\" #{id}{daemon} prio={priority} {system}\n   java.lang.Thread.State: {state}\n{stack}\n"))
}

pub fn stack_and_locks(thread: &Thread) -> String {
    let is_blocked = thread.object().is_some_and(|object| object.get(&STATUS) == Status::Blocked as i32);
    let awaited = match (thread.contended_object(), thread.object().and_then(|object| object.get_ref(&PARK_BLOCKER))) {
        (Some(lock), _) if is_blocked => Some(("waiting to lock", lock)),
        (Some(lock), _) => Some(("waiting on", lock)),
        (None, blocker) => blocker.map(|blocker| ("parking to wait for ", blocker)),
    };
    let line = |verb: &str, lock: Obj| format!("\t- {verb} {}\n", identify(lock));
    let mut locked = HashMap::<_, String>::new();
    for (depth, lock) in visible_locks(thread) {
        *locked.entry(depth).or_default() += &line("locked", lock);
    }
    let [initializer, initializing] = jvm_explain::initialization_locks(thread);
    let mut text = String::new();
    for (depth, frame) in
        thread.activations().filter(|frame| !frame.method.is_hidden()).take(max_trace_depth()).enumerate()
    {
        text += &format!("\tat {frame}\n");
        text.extend(awaited.filter(|_| depth == 0).map(|(verb, lock)| line(verb, lock)));
        text.extend((depth == 0).then_some(initializer.as_str()));
        text.extend(locked.remove(&Some(depth)));
    }
    text.extend(locked.remove(&None));
    text + &initializing
}
