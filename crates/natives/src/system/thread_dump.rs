//! Looking at other threads' stacks, and the thread dump that SIGQUIT prints.

use std::fmt::Write as _;
use std::io::Write as _;
use std::time::{Duration, Instant};

use jvm_classfile::mutf8::to_string_lossy;
use jvm_runtime::backtrace::MAX_DEPTH;
use jvm_runtime::known::THREAD;
use jvm_runtime::lifecycle::NAME;
use jvm_runtime::park::{STATUS, Status};
use jvm_runtime::walk::Activation;
use jvm_runtime::{KnownField, MethodKind, Obj, Reference, Thread, vm};

pub(crate) static JAVA_ID: KnownField<i64> = KnownField::new(&THREAD, "tid");
pub(crate) static PARK_BLOCKER: KnownField<Reference> = KnownField::new(&THREAD, "parkBlocker");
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

/// Runs `operation` on the calling thread and on all threads, with the world stopped. A thread is alive as soon as
/// `start` returns, so this first gives those that are on their way some time to reach the VM.
pub(crate) fn stopped<R>(thread: &mut Thread, operation: impl FnOnce(&Thread, &[&Thread]) -> R) -> R {
    const PATIENCE: Duration = Duration::from_millis(200);
    let (id, since, mut operation) = (thread.id(), Instant::now(), Some(operation));
    loop {
        let result = thread.stop_the_world(|threads| {
            let arrived = threads.iter().filter(|thread| thread.object().is_some()).count();
            let operation =
                operation.take_if(|_| arrived >= vm().census.counts().live || since.elapsed() > PATIENCE)?;
            Some(operation(threads.iter().find(|thread| thread.id() == id).expect("the caller is listed"), threads))
        });
        match result {
            Some(result) => return result,
            None => thread.parked(|| std::thread::sleep(Duration::from_micros(100))),
        }
    }
}

/// The frames that a stack trace of a stopped thread shows. Handles of `own` keep their classes loaded.
pub(crate) fn visible_frames(own: &Thread, other: &Thread, limit: usize) -> Vec<Activation> {
    let frames: Vec<_> =
        other.activations().filter(|frame| !frame.method.is_hidden()).take(limit.min(MAX_DEPTH)).collect();
    for frame in frames.iter().filter(|frame| !frame.method.class().is_permanent()) {
        own.mirror(frame.method.class());
    }
    frames
}

/// Prints every Java thread's state and stack on standard output, in HotSpot's form.
pub(super) fn print(thread: &mut Thread) {
    let [name, version] = ["java.vm.name", "java.vm.version"].map(|key| vm().property(key).unwrap_or_default());
    let threads: String = stopped(thread, |_, threads| threads.iter().filter_map(|other| describe(other)).collect());
    // A closed standard output must not end the program.
    let _ = thread.parked(|| write!(std::io::stdout(), "Full thread dump {name} ({version}):\n\n{threads}"));
}

fn describe(thread: &Thread) -> Option<String> {
    let object = thread.object()?;
    let name = object.get_ref(&NAME).map(Obj::to_text).unwrap_or_default();
    let (id, priority, status) = (object.get(&JAVA_ID), object.get(&PRIORITY), object.get(&STATUS));
    let daemon = if thread.is_daemon() { " daemon" } else { "" };
    let state = STATES.iter().find(|&&(known, _)| known as i32 == status).map_or("UNKNOWN", |&(_, name)| name);
    let awaited = match (thread.contended_object(), object.get_ref(&PARK_BLOCKER)) {
        (Some(lock), _) if status == Status::Blocked as i32 => Some(("waiting to lock", lock)),
        (Some(lock), _) => Some(("waiting on", lock)),
        (None, blocker) => blocker.map(|blocker| ("parking to wait for ", blocker)),
    };
    let line = |verb: &str, lock: Obj| format!("\t- {verb} <{:#018x}> (a {:?})\n", lock.address(), lock.class());
    let mut stack = frames(thread);
    if let Some((verb, lock)) = awaited {
        stack.insert_str(stack.find('\n').map_or(0, |end| end + 1), &line(verb, lock));
    }
    for lock in thread.locked_objects() {
        stack += &line("locked", lock);
    }
    Some(format!("\"{name}\" #{id}{daemon} prio={priority}\n   java.lang.Thread.State: {state}\n{stack}\n"))
}

/// One line for each frame of the calling thread, or of a stopped one. It runs no Java code.
pub(crate) fn frames(thread: &Thread) -> String {
    let mut text = String::new();
    for Activation { method, bci } in thread.activations().filter(|frame| !frame.method.is_hidden()).take(MAX_DEPTH) {
        let class = method.class();
        let place =
            match (class.file().and_then(|file| file.source_file()).map(to_string_lossy), method.line_number(bci)) {
                _ if method.kind() == MethodKind::Native => "Native Method".into(),
                (Some(file), Some(line)) => format!("{file}:{line}").into(),
                (file, _) => file.unwrap_or("Unknown Source".into()),
            };
        writeln!(text, "\tat {class:?}.{}({place})", to_string_lossy(method.name()))
            .expect("a string accepts any text");
    }
    text
}
